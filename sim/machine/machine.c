#include "sim/machine/machine.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/embedded_file.h"
#include "base/suggest.h"
#include "expression/expression.h"
#include "runtime/context/context.h"
#include "sim/machine/link_overrides.h"
#include "sim/machine/machine_file.h"
#include "sim/machine/parameters.h"
#include "yaml/fields.h"

#define DEFAULT_PRESET "h100"

// The build embeds the files of sim/machines.
extern const rh_embedded_file rh_presets[];

typedef rh_machine_reader reader;

static rh_status read_map(const reader *r, const rh_node *map, bool is_root);

static const rh_embedded_file *find_preset(const char *name) {
  for (const rh_embedded_file *preset = rh_presets; preset->name; preset++)
    if (strcasecmp(preset->name, name) == 0)
      return preset;
  return NULL;
}

bool rh_machine_is_preset(const char *name) {
  return find_preset(name) != NULL;
}

static rh_short_string preset_hint(const char *name) {
  rh_suggester suggester = {.word = name};
  for (const rh_embedded_file *preset = rh_presets; preset->name; preset++)
    rh_suggester_offer(&suggester, preset->name);
  return rh_format("the presets are: %s", suggester.known.text);
}

// Reads the preset, or if that is NULL the file at `path`.
static rh_status read_file(const reader *outer, const rh_embedded_file *preset, const char *path) {
  rh_document document = {0};
  const reader r = {outer->arena, &document, NULL, outer->machine, outer->context};
  rh_status status =
      preset ? rh_document_parse(&document, preset->name, preset->text, strlen(preset->text))
             : rh_machine_file_read(r.context, path, &document);
  if (!rh_failed(status))
    status = read_map(&r, document.root, preset == find_preset(DEFAULT_PRESET));
  rh_arena_free(&document.arena);
  return status;
}

static rh_status read_amount(const rh_constants *constants, const rh_parameter *parameter,
                             const char *text, const char *what, double *value) {
  RH_TRY(rh_read_amount(constants, text, what, value));
  if (parameter->form == RH_PARAMETER_RATIO && *value < 1)
    return RH_FAIL_AT(text, "%s must be at least 1", what);
  if (parameter->form == RH_PARAMETER_FRACTION && (*value < 1e-6 || *value > 1))
    return RH_FAIL_AT(text, "%s must be above 0 and at most 1, as in 0.9", what);
  if (parameter->form == RH_PARAMETER_FACTOR && *value > RH_LARGEST_FACTOR)
    return RH_FAIL_AT(text, "%s must be at most %d", what, RH_LARGEST_FACTOR);
  return RH_OK;
}

rh_status rh_parameter_parse(const rh_constants *constants, const rh_parameter *parameter,
                             const char *text, double *value) {
  const rh_short_string what = rh_format("'%s'", parameter->key);
  int64_t whole = 0;
  size_t position = 0;
  switch (parameter->form) {
  case RH_PARAMETER_RATE:
  case RH_PARAMETER_RATE_OR_ZERO:
    return rh_read_rate(constants, text, what.text, parameter->form != RH_PARAMETER_RATE, value);
  case RH_PARAMETER_COUNT:
  case RH_PARAMETER_COUNT_OR_ZERO:
    RH_TRY(rh_read_whole(
        constants, text,
        (rh_integer_range){what.text, parameter->form == RH_PARAMETER_COUNT, RH_MAX_DEVICES},
        &whole));
    break;
  case RH_PARAMETER_TIME:
    RH_TRY(rh_read_time(constants, text, &whole));
    break;
  case RH_PARAMETER_CHOICE:
    while (parameter->choices[position])
      position++;
    // A spelling suggestion would answer 'yes' with 'false'.
    if (parameter->choices == rh_boolean_names && strcasecmp(text, "true") != 0 &&
        strcasecmp(text, "false") != 0)
      return RH_FAIL_AT(text, "%s is true or false", what.text);
    RH_TRY(rh_choose(text, "value", parameter->choices, position, &position));
    whole = (int64_t)position;
    break;
  default:
    return read_amount(constants, parameter, text, what.text, value);
  }
  *value = (double)whole;
  return RH_OK;
}

// Checks the keys of the section that `first` opens, or with NULL those of the top level.
static rh_status check_keys(const reader *r, const rh_node *map, const rh_parameter *first) {
  const char *keys[RH_MAX_PARAMETERS] = {0};
  size_t count = 0;
  if (!first) {
    static const char *const others[] = {"machine", "name", "preset", "links"};
    for (; count < RH_LENGTH(others); count++)
      keys[count] = others[count];
    for (const rh_parameter *parameter = rh_parameters; parameter->key; parameter++)
      if (!parameter->section || rh_parameter_opens_section(parameter))
        keys[count++] = parameter->section ? parameter->section : parameter->key;
    return rh_node_check_keys(r->document, map, "the machine", keys);
  }
  do
    keys[count] = first[count].key;
  while (!rh_parameter_closes_section(&first[count++]));
  if (strcmp(first->section, "nic") == 0)
    keys[count] = "of_gpu";
  if (strcmp(first->section, "nccl") == 0) {
    keys[count] = "algorithm";
    keys[count + 1] = "protocol";
  }
  return rh_node_check_keys(r->document, map, rh_format("'%s'", first->section).text, keys);
}

static rh_status read_parameter(const reader *r, const rh_node *map,
                                const rh_parameter *parameter) {
  const rh_node *section = parameter->section ? rh_node_get(map, parameter->section) : map;
  if (section && rh_parameter_opens_section(parameter))
    RH_TRY(check_keys(r, section, parameter));
  const char *text = NULL;
  RH_TRY(rh_node_get_text(r->document, section, parameter->key, &text));
  return text ? rh_document_locate(r->document, section,
                                   rh_parameter_parse(r->constants, parameter, text,
                                                      rh_parameter_in(r->machine, parameter)))
              : RH_OK;
}

static rh_status read_forced(const reader *r, const rh_node *nccl) {
  const char *algorithm = NULL;
  const char *protocol = NULL;
  if (!nccl)
    return RH_OK;
  RH_TRY(rh_node_get_text(r->document, nccl, "algorithm", &algorithm));
  RH_TRY(rh_node_get_text(r->document, nccl, "protocol", &protocol));
  return rh_document_locate(r->document, nccl,
                            rh_method_parse(algorithm, protocol, &r->machine->forced));
}

void rh_machine_follow(rh_machine *machine, double old_nvlink_bandwidth, bool moves_switch,
                       bool moves_nics) {
  // The switch gets its data over the same links.
  if (moves_switch)
    machine->switch_reduction_bandwidth *= machine->nvlink_bandwidth / old_nvlink_bandwidth;
  // A smaller node has only its own GPUs' NICs.
  if (moves_nics)
    machine->nic_count = RH_MIN_OF(machine->nic_count, machine->gpus_per_node);
}

// Overwrites the machine's parameters with those that the map gives.
static rh_status read_parameters(const reader *r, const rh_node *map) {
  const double old_bandwidth = r->machine->nvlink_bandwidth;
  for (const rh_parameter *parameter = rh_parameters; parameter->key; parameter++)
    RH_TRY(read_parameter(r, map, parameter));
  const rh_node *nic = rh_node_get(map, "nic");
  rh_machine_follow(r->machine, old_bandwidth,
                    !rh_node_get(rh_node_get(map, "nvlink"), "switch_reduction_bandwidth"),
                    rh_node_get(map, "gpus_per_node") && !rh_node_get(nic, "count") &&
                        !rh_node_get(nic, "of_gpu"));
  const rh_node *in_use = rh_node_get(map, "gpus_in_use");
  if (r->machine->gpus_in_use > r->machine->gpus_per_node)
    return RH_FAIL_NODE(r->document, in_use ? in_use : map,
                        "'gpus_in_use' is more than the %.0f GPUs of a node",
                        r->machine->gpus_per_node);
  RH_TRY(read_forced(r, rh_node_get(map, "nccl")));
  return rh_link_overrides_read(r, map);
}

// The preset is a name, or a whole machine that is written in its place.
static rh_status read_preset(const reader *r, const rh_node *map) {
  const rh_node *node = rh_node_get(map, "preset");
  const char *name = DEFAULT_PRESET;
  if (node && node->form == RH_MAP)
    return read_map(r, node, false);
  RH_TRY(rh_node_get_text(r->document, map, "preset", &name));
  if (!find_preset(name))
    return RH_FAIL_NODE(r->document, node, "unknown preset '%s'; %s", name, preset_hint(name).text);
  return read_file(r, find_preset(name), NULL);
}

// The default preset gives every parameter. Anything else starts from a preset, so files stay valid
// as parameters are added.
static rh_status read_map(const reader *r, const rh_node *map, bool is_root) {
  const char *version = "1";
  const char *name = NULL;
  if (rh_node_get(map, "scenario"))
    return RH_FAIL_NODE(r->document, map, "this is a scenario, where a machine is wanted");
  RH_TRY(rh_node_get_text(r->document, map, "machine", &version));
  if (!rh_is_version_1(version))
    return RH_FAIL_NODE(r->document, rh_node_get(map, "machine"),
                        "the format version is '%s', but this release reads 'machine: 1'", version);
  RH_TRY(check_keys(r, map, NULL));
  if (!is_root)
    RH_TRY(read_preset(r, map));
  RH_TRY(rh_node_get_text(r->document, map, "name", &name));
  RH_TRY(rh_arena_copy_string(
      r->arena, name ? name : rh_format("%s, modified", r->machine->name).text, &r->machine->name));
  return read_parameters(r, map);
}

static rh_status create_machine(rh_context *context, reader *r, const rh_machine **machine) {
  r->context = context;
  r->arena = &context->arena;
  RH_TRY(RH_NEW(r->arena, r->machine, 1));
  *machine = r->machine;
  return RH_OK;
}

rh_status rh_machine_load(rh_context *context, const char *name, const rh_machine **machine) {
  reader r = {0};
  RH_TRY(create_machine(context, &r, machine));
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
  RH_TRY(create_machine(context, &r, machine));
  if (node->form != RH_SCALAR)
    return read_map(&r, node, false);

  const char *slash = *node->text == '/' ? NULL : strrchr(document->path, '/');
  rh_string_builder beside = {.arena = r.arena};
  const char *path;
  rh_append(&beside, "%.*s%s", slash ? (int)(slash + 1 - document->path) : 0, document->path,
            node->text);
  RH_TRY(rh_string_finish(&beside, &path));
  if (access(path, F_OK) != 0)
    return RH_FAIL_NODE(document, node,
                        "the machine '%s' is no preset, and there is no file %s; %s", node->text,
                        path, preset_hint(node->text).text);
  return read_file(&r, NULL, path);
}

bool rh_machine_has_own_parameters(const rh_node *node) {
  if (!node || node->form == RH_SCALAR)
    return false;
  for (const rh_parameter *parameter = rh_parameters; parameter->key; parameter++)
    if (rh_node_get(node, parameter->section ? parameter->section : parameter->key))
      return true;
  return rh_node_get(node, "links") != NULL;
}

// The scenario's own machine, the preset that it starts from, and the machine chosen in its place.
typedef struct machine_versions {
  const rh_machine *own;
  const rh_machine *preset;
  const rh_machine *chosen;
} machine_versions;

// The host's parameters depend on the job's framework, so the scenario's values never conflict.
static rh_status refuse_conflicts(const rh_document *document, const rh_node *map,
                                  machine_versions m, const char *chooser) {
  for (const rh_parameter *parameter = rh_parameters; parameter->key; parameter++) {
    const rh_node *node = rh_node_get(
        parameter->section ? rh_node_get(map, parameter->section) : map, parameter->key);
    const double chosen = rh_parameter_of(m.chosen, parameter);
    if (!node || (parameter->section && strcmp(parameter->section, "host") == 0) ||
        chosen == rh_parameter_of(m.preset, parameter) ||
        chosen == rh_parameter_of(m.own, parameter))
      continue;
    return RH_FAIL_NODE(document, node,
                        "the scenario makes %s %s, but %s makes it %s; remove it here, or "
                        "change the scenario's 'preset' instead of giving %s",
                        rh_parameter_name(parameter).text,
                        rh_format_parameter(m.own, parameter).text, chooser,
                        rh_format_parameter(m.chosen, parameter).text, chooser);
  }
  return RH_OK;
}

rh_status rh_machine_read_over(rh_context *context, const rh_document *document,
                               const rh_node *node, const rh_constants *constants, const char *name,
                               const char *chooser, const rh_machine **machine) {
  if (!rh_machine_has_own_parameters(node))
    return rh_machine_load(context, name, machine);
  machine_versions m;
  reader r = {.document = document, .constants = constants};
  RH_TRY(rh_machine_load(context, name, &m.chosen));
  RH_TRY(rh_machine_read(context, document, node, constants, &m.own));
  RH_TRY(create_machine(context, &r, &m.preset));
  RH_TRY(read_preset(&r, node));
  RH_TRY(refuse_conflicts(document, node, m, chooser));
  RH_TRY(create_machine(context, &r, machine));
  *r.machine = *m.chosen;
  // The scenario's own machine keeps its name, so that `compare` still pairs its runs.
  if (strcmp(m.chosen->name, m.preset->name) == 0)
    r.machine->name = m.own->name;
  else
    RH_TRY(rh_arena_copy_string(r.arena, rh_format("%s, modified", m.chosen->name).text,
                                &r.machine->name));
  return read_parameters(&r, node);
}

rh_status rh_machine_adapt(rh_context *context, const rh_machine *machine, rh_machine_use use,
                           const rh_machine **adapted) {
  reader r = {0};
  RH_TRY(create_machine(context, &r, adapted));
  *r.machine = *machine;
  if (use.gpus_per_node > machine->gpus_per_node)
    r.machine->gpus_per_node = use.gpus_per_node;
  if (use.gpus_per_node)
    r.machine->gpus_in_use = use.gpus_per_node;
  if (use.gpus_per_thread)
    r.machine->gpus_per_thread = use.gpus_per_thread;
  return rh_method_parse(use.algorithm, use.protocol, &r.machine->forced);
}
