// The top level of a scenario file.
#include <stdlib.h>
#include <string.h>

#include "base/suggest.h"
#include "base/units.h"
#include "runtime/context/context.h"
#include "scenario/reader.h"
#include "yaml/confusables.h"

enum {
  LEAST_JOB_MEMORY = 256 << 20
};

static rh_status refuse_at(const rh_document *document, const rh_node *node, rh_reason reason,
                           const char *message) {
  const rh_status status = RH_FAIL_BECAUSE(RH_INVALID_ARGUMENT, reason, "%s", message);
  return RH_LOCATE(status, document->path, node->line, node->column);
}

static rh_status check_top_level(const rh_document *document) {
  static const char *const keys[] = {"scenario", "name",      "description", "params",  "require",
                                     "devices",  "processes", "machine",     "cliques", "buffers",
                                     "thunks",   "programs",  "acquire",     "expect",  "faults",
                                     "assume",   "memory",    "let",         NULL};
  const rh_node *root = document->root;
  if (root->form != RH_MAP)
    return RH_FAIL_NODE(document, root,
                        "this is no scenario: one is a map that starts with 'scenario: 1'");
  const char *version = NULL;
  RH_TRY(rh_node_get_text(document, root, "scenario", &version));
  if (!version && (rh_node_get(root, "preset") || rh_node_get(root, "gpus_per_node")))
    return refuse_at(document, root, RH_REASON_MACHINE_FILE, "this is a machine file");
  // The version comes first, since a later format may have keys that this one lacks.
  if (version && !rh_is_version_1(version))
    return RH_FAIL_NODE(document, rh_node_get(root, "scenario"),
                        "the format version is '%s', but this release reads 'scenario: 1'",
                        version);
  RH_TRY(rh_node_check_keys(document, root, "the scenario", keys));
  return version ? RH_OK
                 : RH_FAIL_NODE(document, root, "the format version is missing; add 'scenario: 1'");
}

static rh_status read_heading(rh_scenario *scenario) {
  rh_document *document = &scenario->document;
  const rh_node *description = rh_node_get(document->root, "description");
  RH_TRY(check_top_level(document));
  if (description && description->form != RH_NULL)
    RH_TRY(rh_node_expect(document, description, RH_SCALAR, "'description'"));
  RH_TRY(rh_node_get_text(document, document->root, "name", &scenario->name));
  if (scenario->name)
    return RH_OK;
  const char *file = basename(document->path);
  const char *dot = strrchr(file, '.');
  return rh_allocated(
      scenario->name = rh_arena_copy_text(&document->arena, file,
                                          dot && dot > file ? (size_t)(dot - file) : strlen(file)));
}

static rh_status finish_reading(rh_scenario *read, rh_status status, rh_scenario **scenario) {
  if (!rh_failed(status))
    status = read_heading(read);
  if (rh_failed(status))
    rh_scenario_destroy(read);
  else
    *scenario = read;
  return status;
}

rh_status rh_scenario_read(const char *path, rh_scenario **scenario) {
  rh_scenario *read = calloc(1, sizeof *read);
  RH_TRY(rh_allocated(read));
  return finish_reading(read, rh_document_read(&read->document, path), scenario);
}

rh_status rh_scenario_parse(const char *path, const char *text, size_t size,
                            rh_scenario **scenario) {
  rh_scenario *read = calloc(1, sizeof *read);
  RH_TRY(rh_allocated(read));
  return finish_reading(read, rh_document_parse(&read->document, path, text, size), scenario);
}

void rh_scenario_destroy(rh_scenario *scenario) {
  if (scenario)
    rh_arena_free(&scenario->document.arena);
  free(scenario);
}

const char *rh_scenario_name(const rh_scenario *scenario) {
  return scenario->name;
}

bool rh_scenario_has_parameter(const rh_scenario *scenario, const char *name) {
  return rh_node_get(rh_node_get(scenario->document.root, "params"), name) != NULL;
}

// Names a confusable character in `text`, to follow a mention of it in a message.
static rh_short_string confusable_note(const char *text) {
  const char *odd = rh_find_confusable(text);
  return odd ? rh_format(" (which holds %s)", odd) : (rh_short_string){""};
}

static rh_status refuse_setting(const rh_reader *reader, const rh_node *params, const char *name) {
  rh_suggester suggester = {.word = name};
  for (size_t i = 0; params && i < params->count; i++)
    rh_suggester_offer(&suggester, rh_node_key(params, i)->text);
  return RH_FAIL_NODE(reader->document, params ? params : reader->root,
                      "there is no parameter '%s'%s to set; %s", name, confusable_note(name).text,
                      rh_suggester_hint(&suggester).text);
}

static rh_status read_parameters(const rh_reader *reader, const rh_setting *settings,
                                 size_t setting_count) {
  const rh_node *params = rh_node_get(reader->root, "params");
  if (params)
    RH_TRY(rh_node_expect(reader->document, params, RH_MAP, "'params'"));
  for (size_t s = 0; s < setting_count; s++)
    if (!rh_node_get(params, settings[s].name))
      return refuse_setting(reader, params, settings[s].name);
  for (size_t i = 0; params && i < params->count; i++) {
    const rh_node *key = rh_node_key(params, i);
    const rh_node *value = rh_node_value(params, i);
    const rh_setting *setting = NULL;
    for (size_t s = 0; s < setting_count; s++)
      setting = strcmp(settings[s].name, key->text) == 0 ? &settings[s] : setting;
    RH_TRY(rh_node_check_comma(reader->document, params, i));
    RH_TRY(rh_node_expect(reader->document, value, RH_SCALAR, "a parameter"));
    rh_status status =
        rh_job_add_parameter(reader->job, key->text, setting ? setting->value : value->text);
    if (rh_failed(status) && setting)
      status = RH_PREFIX(status, "as set by %s=%s%s: ", setting->name, setting->value,
                         confusable_note(setting->value).text);
    RH_TRY_AT(reader, key, status);
    rh_constant *added = rh_constants_find(&reader->job->constants, key->text);
    added->is_set = setting != NULL;
    added->is_derived =
        !setting && rh_next_constant(&reader->job->constants, &(const char *){value->text});
  }
  return RH_OK;
}

// Gives " with heads=32, tp=3" for the parameters that `text` names.
static rh_short_string format_values(const rh_constants *constants, const char *text) {
  rh_short_string values = {""};
  for (const rh_constant *named; (named = rh_next_constant(constants, &text));) {
    const rh_short_string value =
        rh_format(" %s=%s", named->name, rh_format_number(named->value, 17).text);
    if (!strstr(values.text, value.text))
      values = rh_format("%s%s%s", values.text, *values.text ? "," : " with", value.text);
  }
  return values;
}

static rh_status check_requirements(rh_reader *reader) {
  const rh_node *list = rh_node_get(reader->root, "require");
  for (size_t i = 0; list && i < rh_node_item_count(list); i++) {
    const rh_node *entry = rh_node_item(list, i);
    rh_number value = {0};
    RH_TRY(rh_node_expect(reader->document, entry, RH_SCALAR, "a requirement"));
    RH_TRY_AT(reader, entry, rh_read_number(&reader->job->constants, entry->text, &value));
    if (rh_number_is_true(value))
      continue;
    rh_string_builder message = {.arena = &reader->scratch};
    const char *text;
    rh_append(&message, "the requirement '%s' is false%s", entry->text,
              format_values(&reader->job->constants, entry->text).text);
    RH_TRY(rh_string_finish(&message, &text));
    return refuse_at(reader->document, entry, RH_REASON_REQUIREMENT, text);
  }
  return RH_OK;
}

static rh_status read_definitions(const rh_reader *reader) {
  const rh_node *map = rh_node_get(reader->root, "let");
  if (map)
    RH_TRY(rh_node_expect(reader->document, map, RH_MAP, "'let'"));
  for (size_t i = 0; map && i < map->count; i++) {
    const rh_node *key = rh_node_key(map, i);
    const rh_node *value = rh_node_value(map, i);
    RH_TRY(rh_node_check_comma(reader->document, map, i));
    RH_TRY(rh_node_expect(reader->document, value, RH_SCALAR, "a definition"));
    RH_TRY_AT(
        reader, key,
        rh_constants_define(&reader->job->constants, reader->job->arena, key->text, value->text));
  }
  return RH_OK;
}

static rh_status read_job(rh_reader *reader, const rh_setting *settings, size_t setting_count) {
  RH_TRY(read_parameters(reader, settings, setting_count));
  RH_TRY(check_requirements(reader));
  RH_TRY(rh_read_devices(reader));
  RH_TRY(read_definitions(reader));
  RH_TRY(rh_read_cliques(reader));
  RH_TRY(rh_read_buffers(reader));
  RH_TRY(rh_read_programs(reader));
  RH_TRY(rh_read_conditions(reader));
  return rh_read_expectations(reader);
}

rh_status rh_scenario_build(const rh_scenario *scenario, rh_context *context,
                            const rh_setting *settings, size_t setting_count, rh_job **job) {
  RH_TRY(rh_job_create(context, job));
  rh_reader reader = {&scenario->document, scenario->document.root, .job = *job};
  const rh_status status = read_job(&reader, settings, setting_count);
  rh_arena_free(&reader.scratch);
  return status;
}

rh_status rh_scenario_build_within(const rh_scenario *scenario, rh_context *context,
                                   const rh_setting *settings, size_t setting_count,
                                   uint64_t memory, rh_job **job) {
  const uint64_t limit = RH_MAX_OF(memory, LEAST_JOB_MEMORY);
  rh_budget budget = {.memory = limit};
  context->arena.budget = memory ? &budget : NULL;
  const rh_status status = rh_scenario_build(scenario, context, settings, setting_count, job);
  context->arena.budget = NULL;
  if (!budget.memory_ran_out)
    return status;
  rh_status_free(status);
  return refuse_at(&scenario->document, scenario->document.root, RH_REASON_MEMORY_LIMIT,
                   rh_format("the scenario alone is past the memory limit of %s",
                             rh_format_size((double)limit).text)
                       .text);
}
