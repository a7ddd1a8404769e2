#include "import/nccl_topology/machine.h"

#include <math.h>

#include "base/utf8.h"
#include "import/nccl_topology/nics.h"
#include "runtime/context/context.h"
#include "sim/machine/parameters.h"
#include "yaml/emitter.h"

// This preset was fitted on 16 lanes of PCIe 4.
#define PCIE_PRESET "l40s"
#define PCIE_PRESET_LINK_RATE 25e9

typedef struct generation {
  uint32_t least_sm;
  const char *preset;
  double nvlinks;   // so many of them give the preset's bandwidth
  double link_rate; // of the PCIe that came with it, if that tells it from the others
} generation;

// NCCL rates a link of sm 86 at 3/5 of an A100's.
static const generation generations[] = {
    {0, "v100", 6, 12.5e9}, {80, "a100", 12, 25e9},   {86, "a100", 20}, {89, "l40s", 1},
    {90, "h100", 18, 50e9}, {100, "b200", 18, 100e9}, {120, "l40s", 1}};

typedef struct product {
  uint32_t id;
  uint32_t sm;
  const char *preset; // NULL for a PCIe card, which is slower than its generation's preset
  double memory;      // these two are 0 where the preset has them right
  double memory_bandwidth;
} product;

// An id is the `device` of a card on PCI.
static const product products[] = {{0x1db1, 70, "v100", 16 * 0x1p30},
                                   {0x1db5, 70, "v100", 32 * 0x1p30},
                                   {0x20b0, 80, "a100", 40 * 0x1p30, 1555e9},
                                   {0x20b2, 80, "a100"},
                                   {0x20b5, 80},
                                   {0x20f1, 80, NULL, 40 * 0x1p30, 1555e9},
                                   {0x26b9, 89, "l40s"},
                                   {0x2330, 90, "h100"},
                                   {0x2331, 90},
                                   {0x2335, 90, "h200"},
                                   {0x2901, 100, "b200"},
                                   {0x2941, 100, "gb200"}};

typedef struct converter {
  rh_arena *arena;
  rh_context *context;
  rh_topology_machine *result;
  rh_topology_node node;
  const generation *generation;
  const product *product; // or NULL
  const char *preset;
  bool is_preset_guessed;
  const rh_machine *base;
  rh_machine machine;
  bool is_told[sizeof(rh_machine) / sizeof(double)]; // by a parameter's offset
  rh_nic_choice nics;
} converter;

// Sets a parameter, which is then written even if the preset has the same.
#define TELL(c, field, value) \
  ((c)->is_told[offsetof(rh_machine, field) / sizeof(double)] = true, (c)->machine.field = (value))

static rh_status add_note(const converter *c, rh_short_string note) {
  const char *copy;
  RH_TRY(rh_arena_copy_string(c->arena, note.text, &copy));
  return RH_PUSH(c->arena, c->result->notes, copy);
}

#define NOTE(c, ...) add_note((c), rh_format(__VA_ARGS__))

static const generation *generation_of(uint32_t sm, double link_rate) {
  const generation *found = generations;
  for (const generation *g = generations; g < generations + RH_LENGTH(generations); g++)
    if (sm ? g->least_sm <= sm : g->link_rate > 0 && g->link_rate <= link_rate)
      found = g;
  return found;
}

static rh_status choose_preset(converter *c, const char *path) {
  const rh_pci_device *gpu = c->node.gpus.items[0];
  for (size_t i = 1; i < c->node.gpus.count; i++)
    if (gpu->sm && c->node.gpus.items[i]->sm && c->node.gpus.items[i]->sm != gpu->sm)
      return RH_FAIL(RH_INVALID_ARGUMENT,
                     "%s: it has GPUs of both sm %u and sm %u, but a machine has one kind", path,
                     gpu->sm, c->node.gpus.items[i]->sm);
  for (size_t i = 0; i < RH_LENGTH(products); i++)
    if (products[i].id == gpu->product && (!gpu->sm || gpu->sm == products[i].sm))
      c->product = &products[i];
  const uint32_t sm = c->product ? c->product->sm : gpu->sm;
  c->generation = generation_of(sm, gpu->link_rate > 0 ? gpu->link_rate : 50e9);
  c->is_preset_guessed = !c->product || !c->product->preset;
  c->preset = c->is_preset_guessed ? c->generation->preset : c->product->preset;
  if (c->node.is_arm && strcmp(c->preset, "b200") == 0)
    c->preset = "gb200";
  RH_TRY(rh_machine_load(c->context, c->preset, &c->base));
  c->machine = *c->base;
  if (c->product && c->product->memory > 0)
    TELL(c, memory, c->product->memory);
  if (c->product && c->product->memory_bandwidth > 0)
    TELL(c, memory_bandwidth, c->product->memory_bandwidth);
  if (!c->is_preset_guessed)
    return RH_OK;
  if (sm)
    return NOTE(c, "The GPU is of sm %u, but not known to be a preset's; %s is the nearest.", sm,
                c->preset);
  return NOTE(c,
              "The XML does not name the GPU; %s is assumed%s. Change 'preset' if that is wrong.",
              c->preset, gpu->link_rate > 0 ? " from the speed of its PCIe" : "");
}

static size_t find_gpu(const rh_pci_devices *gpus, const char *bus_id) {
  size_t i = 0;
  while (i < gpus->count && strcmp(gpus->items[i]->bus_id, bus_id) != 0)
    i++;
  return i;
}

// What NVLinks lead from the first GPU, by way of others or of a switch.
typedef struct reach {
  size_t gpus;
  uint32_t fewest_links; // that one of those has
  uint32_t most_links;
  bool has_switch;
} reach;

static reach follow_nvlinks(const rh_pci_devices *gpus) {
  size_t queue[RH_MOST_PCI_DEVICES] = {0};
  bool is_reached[RH_MOST_PCI_DEVICES] = {true};
  reach found = {1, UINT32_MAX};
  for (size_t next = 0; next < found.gpus; next++) {
    const rh_pci_device *gpu = gpus->items[queue[next]];
    uint32_t count = 0;
    for (size_t i = 0; i < gpu->nvlinks.count; i++) {
      const rh_nvlinks *links = &gpu->nvlinks.items[i];
      const size_t peer = links->target ? find_gpu(gpus, links->target) : SIZE_MAX;
      if (!links->count || peer == gpus->count || peer == queue[next])
        continue;
      count += links->count;
      if (links->target && !is_reached[peer])
        is_reached[queue[found.gpus++] = peer] = true;
      for (size_t other = 0; !links->target && !found.has_switch && other < gpus->count; other++)
        if (!is_reached[other])
          is_reached[queue[found.gpus++] = other] = true;
      found.has_switch |= !links->target;
    }
    found.fewest_links = RH_MIN_OF(found.fewest_links, count);
    found.most_links = RH_MAX_OF(found.most_links, count);
  }
  return found;
}

static rh_status use_pcie(converter *c) {
  const rh_machine *fitted;
  double slowest = INFINITY;
  RH_TRY(rh_machine_load(c->context, PCIE_PRESET, &fitted));
  for (const rh_parameter *parameter = rh_parameters; parameter->key; parameter++)
    if (parameter->section && strcmp(parameter->section, "nvlink") == 0)
      *rh_parameter_in(&c->machine, parameter) = rh_parameter_of(fitted, parameter);
  for (size_t i = 0; i < c->node.gpus.count; i++)
    if (c->node.gpus.items[i]->link_rate > 0)
      slowest = fmin(slowest, c->node.gpus.items[i]->link_rate);
  TELL(c, fabric, RH_FABRIC_PCIE);
  if (isinf(slowest))
    return NOTE(c, "The XML does not give the speed of the GPUs' PCIe; PCIe 4 is assumed.");
  TELL(c, nvlink_bandwidth, fitted->nvlink_bandwidth * slowest / PCIE_PRESET_LINK_RATE);
  return RH_OK;
}

static rh_status set_fabric(converter *c) {
  const rh_pci_devices *gpus = &c->node.gpus;
  for (size_t i = 0; i < gpus->count; i++)
    if (!gpus->items[i]->is_detected)
      return c->base->fabric == RH_FABRIC_PCIE || (c->product && !c->product->preset)
                 ? use_pcie(c)
                 : NOTE(c, "The XML does not list NVLinks; those of the preset are assumed.");
  const reach found = follow_nvlinks(gpus);
  if (found.gpus < gpus->count || !found.fewest_links || c->base->fabric == RH_FABRIC_PCIE) {
    if (found.most_links)
      RH_TRY(NOTE(c, "NVLinks join only some of the GPUs, so all traffic is priced as on PCIe."));
    return use_pcie(c);
  }
  TELL(c, fabric, found.has_switch ? RH_FABRIC_SWITCH : RH_FABRIC_MESH);
  c->machine.nvlink_bandwidth *= found.fewest_links / c->generation->nvlinks;
  if (!found.has_switch)
    c->machine.switch_reduction_bandwidth = 0;
  // A dump has only its job's part of an NVLink domain.
  c->machine.nodes_per_domain =
      found.has_switch ? fmax(c->base->nodes_per_domain, fmin(c->node.hosts, RH_MAX_DEVICES)) : 1;
  if (found.fewest_links == found.most_links)
    return RH_OK;
  return NOTE(c, "The GPUs have from %u to %u NVLinks; all are given the fewest.",
              found.fewest_links, found.most_links);
}

static rh_status set_nic_bandwidth(converter *c) {
  const rh_pci_device *slowest = c->nics.used.items[0];
  bool are_alike = true;
  for (size_t i = 1; i < c->nics.used.count; i++) {
    const rh_pci_device *nic = c->nics.used.items[i];
    are_alike &= rh_card_rate(nic) == rh_card_rate(slowest);
    slowest = rh_card_rate(nic) < rh_card_rate(slowest) ? nic : slowest;
  }
  const double rate =
      fmin(rh_card_rate(slowest), slowest->speed > 0 ? INFINITY : c->base->nic_bandwidth);
  TELL(c, nic_bandwidth, rate);
  c->machine.nic_reported_latency = round(slowest->latency);
  if (slowest->speed == 0)
    RH_TRY(NOTE(c, "The XML does not give the NICs' speed; %g Gb/s is assumed.", rate / 125e6));
  if (slowest->speed > rate)
    RH_TRY(
        NOTE(c, "PCIe holds a NIC of %g Gb/s to %g Gb/s.", slowest->speed / 125e6, rate / 125e6));
  if (slowest->ports > 1)
    RH_TRY(NOTE(c, "The %u ports of a card count as one NIC.", slowest->ports));
  if (slowest->transport == RH_SOCKETS)
    RH_TRY(NOTE(c, "NCCL found only sockets, which are slower than the preset's RDMA."));
  return are_alike ? RH_OK : NOTE(c, "The NICs differ in speed; all are given the slowest.");
}

static rh_status set_nics(converter *c) {
  RH_TRY(rh_choose_nics(c->arena, &c->node, &c->nics));
  const size_t used = c->nics.used.count, unused = c->node.nics.count - used;
  if (!used) {
    c->machine.nic_count = fmin(c->base->nic_count, c->machine.gpus_per_node);
    return NOTE(c, "The XML lists no NIC; those of the preset are assumed.");
  }
  TELL(c, nic_count, (double)used);
  // Grace's GPUs reach their NICs through the CPU, and NCCL allows LL128 there.
  if (!c->nics.shares_switch && !c->node.is_arm)
    c->machine.nic_has_ll128 = 0;
  if (unused)
    RH_TRY(NOTE(c, "NCCL would not use %zu more NIC%s: slower, farther or without RDMA.", unused,
                rh_plural(unused)));
  return set_nic_bandwidth(c);
}

static void emit_nic_of_gpu(const converter *c, rh_emitter *emitter) {
  // With more NICs than GPUs, a machine gives each GPU several.
  if (!c->nics.used.count || c->nics.used.count > c->node.gpus.count)
    return;
  for (size_t nic = 0; nic < c->nics.used.count; nic++) {
    size_t gpu = 0;
    while (gpu < c->node.gpus.count && c->nics.of_gpu[gpu] != nic)
      gpu++;
    if (gpu == c->node.gpus.count)
      return;
  }
  rh_emit_text(emitter, "of_gpu");
  rh_emit_open(emitter, RH_LIST, true);
  for (size_t gpu = 0; gpu < c->node.gpus.count; gpu++)
    rh_emit_text(emitter, rh_format("%u", c->nics.of_gpu[gpu]).text);
  rh_emit_close(emitter, RH_LIST);
}

static void emit_parameters(const converter *c, rh_emitter *emitter) {
  bool is_open = false;
  for (const rh_parameter *parameter = rh_parameters; parameter->key; parameter++) {
    if (c->is_told[parameter->offset / sizeof(double)] ||
        rh_parameter_of(&c->machine, parameter) != rh_parameter_of(c->base, parameter)) {
      if (parameter->section && !is_open) {
        rh_emit_text(emitter, parameter->section);
        rh_emit_open(emitter, RH_MAP, false);
        is_open = true;
      }
      rh_emit_entry(emitter, parameter->key, rh_format_parameter(&c->machine, parameter).text);
      if (parameter->offset == offsetof(rh_machine, nic_count))
        emit_nic_of_gpu(c, emitter);
    }
    if (is_open && rh_parameter_closes_section(parameter)) {
      rh_emit_close(emitter, RH_MAP);
      is_open = false;
    }
  }
}

static rh_status write_file(const converter *c, const char *path) {
  rh_string_builder lines = {.arena = c->arena};
  const char *heading;
  const char *name =
      rh_utf8_repair(c->arena, rh_format("%s%s from %s", c->preset,
                                         c->is_preset_guessed ? " (assumed)" : "", basename(path))
                                   .text);
  RH_TRY(rh_allocated(name));
  rh_append(&lines, "Made from NCCL's topology. What is not given here is the preset's.");
  for (size_t i = 0; i < c->result->notes.count; i++)
    rh_append(&lines, "\n%s", c->result->notes.items[i]);
  RH_TRY(rh_string_finish(&lines, &heading));
  rh_emitter emitter;
  rh_emitter_start(&emitter, c->arena, heading);
  rh_emit_open(&emitter, RH_MAP, false);
  rh_emit_entry(&emitter, "machine", "1");
  rh_emit_entry(&emitter, "name", name);
  rh_emit_entry(&emitter, "preset", c->preset);
  emit_parameters(c, &emitter);
  rh_emit_close(&emitter, RH_MAP);
  return rh_emitter_finish(&emitter, &c->result->file);
}

static rh_status convert(converter *c, const char *path) {
  RH_TRY(RH_PUSH(c->arena, c->result->notes, ""));
  RH_TRY(choose_preset(c, path));
  c->result->gpus = (uint32_t)c->node.gpus.count;
  TELL(c, gpus_per_node, c->result->gpus);
  if (c->node.names_cpu)
    TELL(c, is_amd, c->node.is_amd);
  if (c->node.gpus.items[0]->is_detected && c->machine.gpus_per_node < c->base->gpus_per_node)
    RH_TRY(NOTE(c, "A dump lists only the GPUs of its job, so the node may have more."));
  RH_TRY(set_fabric(c));
  RH_TRY(set_nics(c));
  RH_TRY(NOTE(c, "The XML tells nothing of the network's switches or of achieved speeds; "
                 "'rehearse calibrate' fits the speeds."));
  const rh_machine *m = &c->machine;
  const char *const fabrics[] = {
      [RH_FABRIC_SWITCH] = "NVSwitch", [RH_FABRIC_MESH] = "NVLink", [RH_FABRIC_PCIE] = "PCIe"};
  RH_TRY(rh_arena_copy_string(c->arena,
                              rh_format("A node has %u x %s on %s, and %.0f x %g Gb/s of NICs.",
                                        c->result->gpus, c->preset, fabrics[(size_t)m->fabric],
                                        m->nic_count, m->nic_bandwidth / 125e6)
                                  .text,
                              &c->result->notes.items[0]));
  return write_file(c, path);
}

rh_status rh_topology_to_machine(rh_arena *arena, const char *path, const char *text, size_t size,
                                 rh_topology_machine *machine) {
  converter c = {arena, .result = machine};
  *machine = (rh_topology_machine){0};
  RH_TRY(rh_topology_node_read(arena, path, text, size, &c.node));
  RH_TRY(rh_context_create(&c.context));
  const rh_status status = convert(&c, path);
  rh_context_destroy(c.context);
  return status;
}

static rh_status convert_to_yaml(rh_arena *arena, const char *path, const char *text, size_t size,
                                 const char **yaml) {
  rh_topology_machine machine;
  RH_TRY(rh_topology_to_machine(arena, path, text, size, &machine));
  *yaml = machine.file;
  return RH_OK;
}

void rh_context_accept_topologies(rh_context *context) {
  context->machine_from_xml = convert_to_yaml;
}
