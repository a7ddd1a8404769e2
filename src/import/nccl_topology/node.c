#include "import/nccl_topology/node.h"

#include <expat.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "base/map.h"

#define NVIDIA 0x10de
#define AMD 0x1002
#define NVLINK_TO_CPU "0x068001"

// 16 lanes at 16 GT/s carry a NIC of 200 Gb/s.
#define LANE_RATE (25e9 / 16 / 16)

enum {
  DEEPEST = 64,
  MOST_NVLINKS = 1024
};

typedef struct reader {
  rh_arena *arena;
  const char *path;
  XML_Parser parser;
  rh_status status;
  rh_topology_node *node;
  const char **attributes;
  rh_pci_device *open[DEEPEST]; // the device that each open element is or belongs to, or NULL
  size_t depth;
  size_t device_count;
  rh_key first_host;
  rh_map hosts;
  rh_map ports;
  rh_pci_devices functions; // of network cards
} reader;

#define FAIL_HERE(r, ...)                                           \
  RH_FAIL_IN_FILE((r)->path, XML_GetCurrentLineNumber((r)->parser), \
                  XML_GetCurrentColumnNumber((r)->parser) + 1, __VA_ARGS__)

static const char *attribute(const reader *r, const char *name) {
  for (const char **pair = r->attributes; *pair; pair += 2)
    if (strcmp(pair[0], name) == 0)
      return pair[1];
  return "";
}

// Gives 0 for an attribute that is absent or empty, and for the -1 of a speed that is unknown.
static rh_status read_number(const reader *r, const char *name, double most, double *number) {
  const char *text = attribute(r, name);
  char *end;
  *number = strtod(text, &end);
  if (end[strspn(end, " ")] || !(*number >= -1 && *number <= most))
    return FAIL_HERE(r, "%s=\"%s\" is not a number up to %.0f", name, rh_one_line(text).text, most);
  *number = fmax(*number, 0);
  return RH_OK;
}

static rh_status read_count(const reader *r, const char *name, double most, uint32_t *count) {
  double number;
  RH_TRY(read_number(r, name, most, &number));
  *count = (uint32_t)number;
  return RH_OK;
}

static rh_status add_device(reader *r, const rh_pci_device *parent, rh_pci_device **device) {
  if (++r->device_count > RH_MOST_PCI_DEVICES)
    return FAIL_HERE(r, "the node is past the limit of %d devices", RH_MOST_PCI_DEVICES);
  RH_TRY(RH_NEW(r->arena, *device, 1));
  **device = (rh_pci_device){parent, ""};
  return RH_OK;
}

static rh_status read_cpu(reader *r, rh_pci_device **cpu) {
  rh_topology_node *node = r->node;
  const char *hash = attribute(r, "host_hash");
  const rh_key host = rh_key_of_text(hash);
  if (*hash && !r->hosts.count)
    r->first_host = host;
  if (*hash)
    RH_TRY(rh_map_put(&r->hosts, r->arena, host, r));
  if (*hash && host.low != r->first_host.low)
    return RH_OK;
  node->names_cpu |= *attribute(r, "vendor") || strcmp(attribute(r, "arch"), "arm64") == 0;
  node->is_amd |= strcmp(attribute(r, "vendor"), "AuthenticAMD") == 0;
  node->is_arm |= strcmp(attribute(r, "arch"), "arm64") == 0;
  return add_device(r, NULL, cpu);
}

static rh_status make_gpu(reader *r, rh_pci_device *device) {
  const bool is_new = !device->is_gpu;
  device->is_gpu = true;
  return is_new ? RH_PUSH(r->arena, r->node->gpus, device) : RH_OK;
}

static rh_status read_pci(reader *r, const rh_pci_device *parent, rh_pci_device **added) {
  const char *class = attribute(r, "class");
  const double transfers = strtod(attribute(r, "link_speed"), NULL);
  uint32_t vendor, lanes;
  RH_TRY(add_device(r, parent, added));
  rh_pci_device *device = *added;
  RH_TRY(
      rh_arena_copy_string(r->arena, rh_lower_case(attribute(r, "busid")).text, &device->bus_id));
  RH_TRY(read_count(r, "vendor", UINT16_MAX, &vendor));
  RH_TRY(read_count(r, "link_width", UINT8_MAX, &lanes));
  if (vendor == NVIDIA)
    RH_TRY(read_count(r, "device", UINT16_MAX, &device->product));
  if (transfers >= 1 && transfers <= 1024)
    device->link_rate = (lanes ? lanes : 16) * transfers * LANE_RATE;
  if (vendor == AMD && (rh_starts_with(class, "0x03") || rh_starts_with(class, "0x12")))
    return FAIL_HERE(r, "this GPU is AMD's, and the presets are all NVIDIA's");
  if (rh_starts_with(class, "0x03") && (!vendor || vendor == NVIDIA || vendor == UINT16_MAX))
    return make_gpu(r, device);
  if (!rh_starts_with(class, "0x02"))
    return RH_OK;
  device->transport = rh_starts_with(class, "0x0207") ? RH_RDMA : RH_SOCKETS_OR_RDMA;
  return RH_PUSH(r->arena, r->functions, device);
}

// A GPU that several ranks share is there once for each, with all its NVLinks.
static rh_status read_gpu(reader *r, rh_pci_device *gpu) {
  if (*attribute(r, "gcn"))
    return FAIL_HERE(r, "this GPU is AMD's, and the presets are all NVIDIA's");
  gpu->nvlinks.count = 0;
  gpu->is_detected = *attribute(r, "rank") != '\0';
  RH_TRY(read_count(r, "sm", UINT16_MAX, &gpu->sm));
  RH_TRY(read_count(r, "dev", UINT16_MAX, &gpu->ordinal));
  return make_gpu(r, gpu);
}

static rh_status read_nvlink(reader *r, rh_pci_device *gpu) {
  const char *class = attribute(r, "tclass");
  rh_nvlinks links = {0};
  gpu->is_detected = true;
  RH_TRY(read_count(r, "count", MOST_NVLINKS, &links.count));
  if (gpu->nvlinks.count == MOST_NVLINKS)
    return FAIL_HERE(r, "the GPU is past the limit of %d NVLinks", MOST_NVLINKS);
  if (rh_starts_with(class, "0x03") || !*class)
    RH_TRY(
        rh_arena_copy_string(r->arena, rh_lower_case(attribute(r, "target")).text, &links.target));
  return strcmp(class, NVLINK_TO_CPU) == 0 ? RH_OK : RH_PUSH(r->arena, gpu->nvlinks, links);
}

static rh_status read_nic(reader *r, rh_pci_device **nic) {
  if (!(*nic)->parent)
    RH_TRY(add_device(r, *nic, nic));
  if ((*nic)->transport)
    return RH_OK;
  (*nic)->transport = RH_SOCKETS_OR_RDMA;
  return RH_PUSH(r->arena, r->functions, *nic);
}

// A port that was fused into another has net="0". One that is on no bus is under each CPU.
static rh_status read_net(reader *r, rh_pci_device *nic) {
  const rh_key name = rh_key_of_text(
      rh_format("%s %s %s", attribute(r, "dev"), nic->bus_id, attribute(r, "name")).text);
  double megabits, latency_us, port, gdr;
  RH_TRY(read_number(r, "speed", 1e8, &megabits));
  RH_TRY(read_number(r, "latency", 1e6, &latency_us));
  RH_TRY(read_number(r, "port", INT_MAX, &port));
  RH_TRY(read_number(r, "gdr", INT_MAX, &gdr));
  if (strcmp(attribute(r, "net"), "0") == 0 || strcmp(attribute(r, "keep"), "0") == 0 ||
      (!*nic->bus_id && rh_map_get(&r->ports, name))) {
    nic->transport = nic->ports ? nic->transport : RH_NO_TRANSPORT;
    return RH_OK;
  }
  if (port > 0 || gdr > 0 || rh_starts_with(attribute(r, "name"), "mlx"))
    nic->transport = RH_RDMA;
  else if (!nic->ports)
    nic->transport = *attribute(r, "port") ? RH_SOCKETS : RH_MAX_OF(nic->transport, RH_SOCKETS);
  nic->ports++;
  // NCCL takes a port that names no speed for one of 10 Gb/s.
  nic->speed += (megabits >= 1 ? megabits : *attribute(r, "speed") ? 10000 : 0) * 1e6 / 8;
  nic->latency = fmax(nic->latency, latency_us * 1e3);
  return rh_map_put(&r->ports, r->arena, name, nic);
}

static rh_status read_element(reader *r, const char *name) {
  if (r->depth == DEEPEST)
    return FAIL_HERE(r, "the XML is past the nesting limit of %d", DEEPEST);
  rh_pci_device *outer = r->depth ? r->open[r->depth - 1] : NULL;
  rh_pci_device **own = &r->open[r->depth++];
  *own = outer;
  if (r->depth == 1 && strcmp(name, "system") != 0)
    return FAIL_HERE(r,
                     "this is <%s>, but NCCL's topology, from NCCL_TOPO_DUMP_FILE, is a <system>",
                     rh_format("%s", name).text);
  if (r->depth == 2 && strcmp(name, "cpu") == 0)
    return read_cpu(r, own);
  if (!outer)
    return RH_OK;
  if (strcmp(name, "pci") == 0)
    return read_pci(r, outer, own);
  if (strcmp(name, "gpu") == 0 && outer->parent)
    return read_gpu(r, outer);
  if (strcmp(name, "nvlink") == 0 && outer->is_gpu)
    return read_nvlink(r, outer);
  if (strcmp(name, "nic") == 0)
    return read_nic(r, own);
  return strcmp(name, "net") == 0 && outer->parent ? read_net(r, outer) : RH_OK;
}

static void stop_if_failed(reader *r, rh_status status) {
  r->status = status;
  if (rh_failed(status))
    XML_StopParser(r->parser, XML_FALSE);
}

static void on_start(void *state, const char *name, const char **attributes) {
  reader *r = state;
  r->attributes = attributes;
  if (!rh_failed(r->status))
    stop_if_failed(r, read_element(r, name));
}

static void on_end(void *state, const char *name) {
  reader *r = state;
  (void)name;
  r->depth -= !rh_failed(r->status);
}

// Entities need a DOCTYPE, so none is ever expanded or fetched.
static void on_doctype(void *state, const char *name, const char *system_id, const char *public_id,
                       int has_subset) {
  reader *r = state;
  (void)name, (void)system_id, (void)public_id, (void)has_subset;
  if (!rh_failed(r->status))
    stop_if_failed(r, FAIL_HERE(r, "NCCL's topology has no DOCTYPE; remove it"));
}

static rh_status parse(reader *r, const char *text, size_t size) {
  XML_SetUserData(r->parser, r);
  XML_SetElementHandler(r->parser, on_start, on_end);
  XML_SetStartDoctypeDeclHandler(r->parser, on_doctype);
  if (size > INT_MAX)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: the file is past the limit of 2 GiB", r->path);
  if (XML_Parse(r->parser, text, (int)size, XML_TRUE) == XML_STATUS_OK || rh_failed(r->status))
    return r->status;
  const enum XML_Error error = XML_GetErrorCode(r->parser);
  if (error == XML_ERROR_NO_MEMORY)
    return RH_OUT_OF_MEMORY;
  return FAIL_HERE(r, "this is not valid XML: %s",
                   error == XML_ERROR_NO_ELEMENTS ? "it stops short" : XML_ErrorString(error));
}

static int compare_gpus(const void *first, const void *second) {
  const rh_pci_device *a = *(rh_pci_device *const *)first, *b = *(rh_pci_device *const *)second;
  return a->ordinal != b->ordinal ? RH_ORDER(a->ordinal, b->ordinal) : strcmp(a->bus_id, b->bus_id);
}

static bool is_same_card(const rh_pci_device *a, const rh_pci_device *b) {
  const size_t length = strcspn(a->bus_id, ".");
  return length && a->parent == b->parent && a->transport == b->transport &&
         strncmp(a->bus_id, b->bus_id, length + 1) == 0;
}

static rh_status gather_cards(const reader *r) {
  rh_pci_devices *nics = &r->node->nics;
  for (size_t i = 0; i < r->functions.count; i++) {
    rh_pci_device *function = r->functions.items[i];
    size_t card = 0;
    while (card < nics->count && !is_same_card(nics->items[card], function))
      card++;
    if (card < nics->count) {
      nics->items[card]->ports += function->ports;
      nics->items[card]->speed += function->speed;
    } else if (function->transport) {
      RH_TRY(RH_PUSH(r->arena, *nics, function));
    }
  }
  return RH_OK;
}

rh_status rh_topology_node_read(rh_arena *arena, const char *path, const char *text, size_t size,
                                rh_topology_node *node) {
  *node = (rh_topology_node){0};
  reader r = {arena, path, XML_ParserCreate(NULL), .node = node};
  RH_TRY(rh_allocated(r.parser));
  const rh_status status = parse(&r, text, size);
  XML_ParserFree(r.parser);
  RH_TRY(status);
  if (!node->gpus.count)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s: no device in it is marked as a GPU; run any NCCL job with "
                   "NCCL_TOPO_DUMP_FILE=topo.xml, and give that file",
                   path);
  node->hosts = RH_MAX_OF(r.hosts.count, 1);
  RH_SORT(node->gpus, compare_gpus);
  return gather_cards(&r);
}
