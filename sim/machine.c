// Machine files, and a scenario's `machine`.
#include "sim/machine.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/embedded_file.h"
#include "base/spelling.h"
#include "document/fields.h"
#include "expression/expression.h"
#include "runtime/context.h"
#include "sim/wiring.h"

#define DEFAULT_PRESET "h100"

// The files of machines/.
extern const rh_embedded_file rh_presets[];

typedef enum figure_form {
  COUNT,
  COUNT_OR_ZERO,
  RATIO, // at least 1
  SWITCH,
  TIME,
  RATE,
  RATE_OR_ZERO
} figure_form;

#define FIGURE(section, key, form, field) \
  { section, key, form, offsetof(rh_machine, field) }

// Those of one section stand together.
static const struct figure {
  const char *section; // NULL at the top level
  const char *key;
  figure_form form;
  size_t offset;
} figures[] = {
    FIGURE(NULL, "gpus_per_node", COUNT, gpus_per_node),
    FIGURE(NULL, "gpus_in_use", COUNT_OR_ZERO, gpus_in_use),
    FIGURE("host", "launch_time", TIME, launch_time),
    FIGURE("host", "gpus_per_thread", COUNT, gpus_per_thread),
    FIGURE("gpu", "flops", RATE, flops),
    FIGURE("gpu", "memory_bandwidth", RATE, memory_bandwidth),
    FIGURE("gpu", "kernel_time", TIME, kernel_time),
    FIGURE("nvlink", "latency", TIME, latency),
    FIGURE("nvlink", "hop_latency", TIME, nvlink_hop_latency),
    FIGURE("nvlink", "bandwidth", RATE, nvlink_bandwidth),
    FIGURE("nvlink", "switch_reduction_bandwidth", RATE_OR_ZERO, switch_reduction_bandwidth),
    FIGURE("nvlink", "switch_reduction_latency", TIME, switch_reduction_latency),
    FIGURE("nvlink", "nodes_per_domain", COUNT, nodes_per_domain),
    FIGURE("nic", "count", COUNT, nic_count),
    FIGURE("nic", "hop_latency", TIME, nic_hop_latency),
    FIGURE("nic", "bandwidth", RATE, nic_bandwidth),
    FIGURE("network", "nodes_per_leaf", COUNT, nodes_per_leaf),
    FIGURE("network", "rails", SWITCH, has_rails),
    FIGURE("network", "oversubscription", RATIO, oversubscription),
    FIGURE("measured", "devices", COUNT, measured_devices),
    FIGURE("measured", "nodes", COUNT, measured_nodes),
};

typedef rh_machine_reader reader;

static rh_status read_map(const reader *r, const rh_node *map, bool is_preset);

static const rh_embedded_file *find_preset(const char *name) {
  for (const rh_embedded_file *preset = rh_presets; preset->name; preset++)
    if (strcasecmp(preset->name, name) == 0)
      return preset;
  return NULL;
}

static rh_phrase preset_hint(const char *name) {
  rh_speller speller = {.word = name};
  for (const rh_embedded_file *preset = rh_presets; preset->name; preset++)
    rh_speller_offer(&speller, preset->name);
  return rh_phrase_of("the presets are: %s", speller.known.text);
}

// Reads the preset, or if that is NULL the file at `path`.
static rh_status read_file(const reader *outer, const rh_embedded_file *preset, const char *path) {
  rh_document document = {0};
  const reader r = {outer->arena, &document, NULL, outer->machine};
  rh_status status =
      preset ? rh_document_parse(&document, preset->name, preset->text, strlen(preset->text))
             : rh_document_read(&document, path);
  if (!rh_failed(status))
    status = read_map(&r, document.root, preset != NULL);
  rh_arena_free(&document.arena);
  return status;
}

static rh_status parse_figure(const reader *r, const struct figure *figure, const char *text,
                              double *value) {
  static const char *const switches[] = {"false", "true"};
  const rh_phrase what = rh_phrase_of("'%s'", figure->key);
  int64_t whole = 0;
  size_t position = 0;
  switch (figure->form) {
  case RATE:
  case RATE_OR_ZERO:
    return rh_read_rate(r->constants, text, what.text, figure->form == RATE_OR_ZERO, value);
  case RATIO:
    RH_TRY(rh_read_amount(r->constants, text, what.text, value));
    return *value >= 1 ? RH_OK : RH_FAIL_AT(text, "%s must be at least 1", what.text);
  case SWITCH:
    RH_TRY(rh_choose(text, "value", switches, RH_LENGTH(switches), &position));
    whole = (int64_t)position;
    break;
  case TIME:
    RH_TRY(rh_read_time(r->constants, text, &whole));
    break;
  default:
    RH_TRY(rh_read_whole(r->constants, text,
                         (rh_span){what.text, figure->form == COUNT, RH_MAX_DEVICES}, &whole));
  }
  *value = (double)whole;
  return RH_OK;
}

static bool same_section(const struct figure *a, const struct figure *b) {
  return a->section && b->section && strcmp(a->section, b->section) == 0;
}

static rh_status read_figure(const reader *r, const rh_node *map, const struct figure *figure) {
  const rh_node *section = figure->section ? rh_node_get(map, figure->section) : map;
  if (section && figure->section) {
    const char *keys[RH_LENGTH(figures) + 1] = {0};
    size_t count = 0;
    for (size_t i = 0; i < RH_LENGTH(figures); i++)
      if (same_section(figure, &figures[i]))
        keys[count++] = figures[i].key;
    keys[count] = strcmp(figure->section, "nic") == 0 ? "of_gpu" : NULL;
    RH_TRY(
        rh_node_check_keys(r->document, section, rh_phrase_of("'%s'", figure->section).text, keys));
  }
  const char *text = NULL;
  RH_TRY(rh_node_get_text(r->document, section, figure->key, &text));
  void *field = (char *)r->machine + figure->offset;
  return text ? rh_document_place(r->document, section, parse_figure(r, figure, text, field))
              : RH_OK;
}

static rh_status read_forced(const reader *r, const rh_node *nccl) {
  static const char *const keys[] = {"algorithm", "protocol", NULL};
  const char *algorithm = NULL;
  const char *protocol = NULL;
  if (!nccl)
    return RH_OK;
  RH_TRY(rh_node_check_keys(r->document, nccl, "'nccl'", keys));
  RH_TRY(rh_node_get_text(r->document, nccl, "algorithm", &algorithm));
  RH_TRY(rh_node_get_text(r->document, nccl, "protocol", &protocol));
  return rh_document_place(r->document, nccl,
                           rh_method_parse(algorithm, protocol, &r->machine->forced));
}

// A preset gives every figure. Anything else starts from one, so files stay valid as figures are
// added.
static rh_status read_map(const reader *r, const rh_node *map, bool is_preset) {
  static const char *const keys[] = {
      "machine", "name", "preset",  "gpus_per_node", "gpus_in_use", "host",     "gpu",
      "nvlink",  "nic",  "network", "links",         "nccl",        "measured", NULL};
  const char *version = "1";
  const char *base = DEFAULT_PRESET;
  const char *name = NULL;
  RH_TRY(rh_node_get_text(r->document, map, "machine", &version));
  if (strcmp(version, "1") != 0)
    return RH_FAIL_NODE(r->document, rh_node_get(map, "machine"),
                        "the format version is '%s', but this release reads 'machine: 1'", version);
  RH_TRY(rh_node_check_keys(r->document, map, "the machine", keys));
  RH_TRY(rh_node_get_text(r->document, map, "preset", &base));
  if (!find_preset(base))
    return RH_FAIL_NODE(r->document, rh_node_get(map, "preset"), "unknown preset '%s'; %s", base,
                        preset_hint(base).text);
  if (!is_preset)
    RH_TRY(read_file(r, find_preset(base), NULL));
  RH_TRY(rh_node_get_text(r->document, map, "name", &name));
  RH_TRY(rh_arena_keep(r->arena, name ? name : rh_phrase_of("%s, modified", base).text,
                       &r->machine->name));
  for (size_t i = 0; i < RH_LENGTH(figures); i++)
    RH_TRY(read_figure(r, map, &figures[i]));
  if (r->machine->gpus_in_use > r->machine->gpus_per_node)
    return RH_FAIL_NODE(r->document, rh_node_get(map, "gpus_in_use"),
                        "'gpus_in_use' is more than the %.0f GPUs of a node",
                        r->machine->gpus_per_node);
  RH_TRY(read_forced(r, rh_node_get(map, "nccl")));
  return rh_wiring_read(r, map);
}

static rh_status begin(rh_context *context, reader *r, const rh_machine **machine) {
  r->arena = &context->arena;
  RH_TRY(RH_NEW(r->arena, r->machine, 1));
  *machine = r->machine;
  return RH_OK;
}

rh_status rh_machine_load(rh_context *context, const char *name, const rh_machine **machine) {
  reader r = {0};
  RH_TRY(begin(context, &r, machine));
  if (!find_preset(name) && access(name, F_OK) != 0)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the machine '%s' is no file and no preset; %s", name,
                   preset_hint(name).text);
  return read_file(&r, find_preset(name), name);
}

rh_status rh_machine_read(rh_context *context, const rh_document *document, const rh_node *node,
                          const rh_constants *constants, const rh_machine **machine) {
  if (!node || (node->form == RH_SCALAR && find_preset(node->text)))
    return rh_machine_load(context, node ? node->text : DEFAULT_PRESET, machine);
  reader r = {.document = document, .constants = constants};
  RH_TRY(begin(context, &r, machine));
  if (node->form != RH_SCALAR)
    return read_map(&r, node, false);

  const char *slash = *node->text == '/' ? NULL : strrchr(document->path, '/');
  rh_text beside = {.arena = r.arena};
  const char *path;
  rh_text_add(&beside, "%.*s%s", slash ? (int)(slash + 1 - document->path) : 0, document->path,
              node->text);
  RH_TRY(rh_text_finish(&beside, &path));
  if (access(path, F_OK) != 0)
    return RH_FAIL_NODE(document, node,
                        "the machine '%s' is no preset, and there is no file %s; %s", node->text,
                        path, preset_hint(node->text).text);
  return read_file(&r, NULL, path);
}

rh_status rh_machine_adapt(rh_context *context, const rh_machine *machine, rh_machine_use use,
                           const rh_machine **adapted) {
  reader r = {0};
  RH_TRY(begin(context, &r, adapted));
  *r.machine = *machine;
  if (use.gpus_per_node > machine->gpus_per_node)
    r.machine->gpus_per_node = use.gpus_per_node;
  if (use.gpus_per_node)
    r.machine->gpus_in_use = use.gpus_per_node;
  if (use.gpus_per_thread)
    r.machine->gpus_per_thread = use.gpus_per_thread;
  return rh_method_parse(use.algorithm, use.protocol, &r.machine->forced);
}

rh_status rh_machine_describe(rh_context *context, const rh_machine *machine, const char **json) {
  rh_text text = {.arena = &context->arena};
  rh_text_add(&text, "{\"machine\": 1");
  for (size_t i = 0; i < RH_LENGTH(figures); i++) {
    const struct figure *figure = &figures[i];
    const double value = *(const double *)(const void *)((const char *)machine + figure->offset);
    rh_text_add(&text, ", ");
    if (figure->section && !same_section(figure, figure - 1))
      rh_text_add(&text, "\"%s\": {", figure->section);
    if (figure->form == TIME)
      rh_text_add(&text, "\"%s\": \"%.0fns\"", figure->key, value);
    else if (figure->form == SWITCH)
      rh_text_add(&text, "\"%s\": %s", figure->key, value ? "true" : "false");
    else
      rh_text_add(&text, "\"%s\": %.17g", figure->key, value);
    if (figure->offset == offsetof(rh_machine, nic_count))
      rh_wiring_describe_nics(&machine->wiring, &text);
    if (figure->section && (i + 1 == RH_LENGTH(figures) || !same_section(figure, figure + 1)))
      rh_text_add(&text, "}");
  }
  rh_wiring_describe_links(&machine->wiring, &text);
  rh_text_add(&text, ", \"nccl\": {\"algorithm\": \"%s\", \"protocol\": \"%s\"}}",
              rh_algorithm_name(machine->forced.algorithm),
              rh_protocol_name(machine->forced.protocol));
  return rh_text_finish(&text, json);
}
