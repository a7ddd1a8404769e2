#include "runtime/job/job.h"

#include <assert.h>
#include <string.h>

#include "base/suggest.h"
#include "runtime/context/context.h"
#include "runtime/devices/replica_groups.h"
#include "runtime/job/dataflow.h"
#include "runtime/job/fill.h"
#include "runtime/job/program.h"
#include "runtime/job/race_candidates.h"

enum {
  DEEPEST_SPLIT = 64
};

// Far past any memory, and small enough that no size in bytes overflows.
#define LARGEST_COUNT (INT64_C(1) << 56)

rh_status rh_job_create(rh_context *context, rh_job **job) {
  RH_TRY(RH_NEW(&context->arena, *job, 1));
  **job = (rh_job){
      .context = context,
      .arena = &context->arena,
      .expected = {.outcomes = 1U << RH_OUTCOME_COMPLETED,
                   .least_time = RH_NEVER,
                   .most_time = RH_NEVER},
      .assumptions = rh_default_assumptions(),
  };
  return RH_OK;
}

rh_key rh_key_of_name(rh_namespace space, const char *name, size_t length) {
  return rh_key_of_bytes(name, length, space);
}

rh_status rh_job_name(rh_job *job, rh_namespace space, const char *name, void *object,
                      const char **copy) {
  if (!name || !*name)
    return RH_FAIL_AT(name, "a name is needed here");
  const rh_key key = rh_key_of_name(space, name, strlen(name));
  if (rh_map_get(&job->by_name, key))
    return RH_FAIL_AT(name, "'%s' is defined already; choose another name", name);
  RH_TRY(rh_arena_copy_string(job->arena, name, copy));
  return rh_map_put(&job->by_name, job->arena, key, object);
}

rh_status rh_job_check_open(const rh_job *job) {
  if (!job->assignment.devices)
    return RH_FAIL(RH_FAILED_PRECONDITION, "the job has no devices yet");
  if (job->is_sealed)
    return RH_FAIL(RH_FAILED_PRECONDITION, "a job cannot change once it has run");
  return RH_OK;
}

rh_scope rh_job_names(const rh_job *job) {
  return (rh_scope){.constants = &job->constants, .variables = RH_BY_DEVICE};
}

void rh_job_bind_device(const rh_job *job, uint32_t flattened_id,
                        int64_t variables[RH_VARIABLE_LOOPS]) {
  memset(variables, 0, RH_VARIABLE_LOOPS * sizeof *variables);
  variables[RH_VARIABLE_DEVICE] = job->assignment.devices->ids[flattened_id].value;
  variables[RH_VARIABLE_REPLICA] = flattened_id / job->assignment.partitions;
  variables[RH_VARIABLE_PARTITION] = flattened_id % job->assignment.partitions;
}

rh_status rh_job_add_parameter(rh_job *job, const char *name, const char *expression) {
  if (job->assignment.devices)
    return RH_FAIL(RH_FAILED_PRECONDITION, "parameters come before devices");
  if (!name || !expression)
    return RH_FAIL_AT(name, "a parameter needs a name and an expression");
  RH_TRY(rh_name_check(name));
  if (rh_constants_have(&job->constants, name))
    return RH_FAIL_AT(name, "the parameter '%s' is defined already", name);
  rh_number value;
  RH_TRY(rh_read_number(&job->constants, expression, &value));
  RH_TRY(rh_constants_add(&job->constants, job->arena, name, value));
  job->parameter_count++;
  return RH_OK;
}

static rh_status add_unless_shadowed(rh_job *job, const char *name, uint32_t value) {
  if (rh_constants_have(&job->constants, name))
    return RH_OK;
  return rh_constants_add(&job->constants, job->arena, name, rh_integer(value));
}

rh_status rh_job_set_devices(rh_job *job, const rh_assignment *assignment) {
  const rh_device_list *devices = assignment->devices;
  if (job->assignment.devices)
    return RH_FAIL(RH_FAILED_PRECONDITION, "the job has its devices already");
  if (devices->count == 0)
    return RH_FAIL(RH_INVALID_ARGUMENT, "a job needs at least one device");
  for (uint32_t i = 0; i < devices->count; i++)
    if (rh_device_list_find(devices, devices->ids[i]) != (int32_t)i)
      return RH_FAIL(RH_INVALID_ARGUMENT, "device %d appears twice in the assignment",
                     devices->ids[i].value);
  job->assignment = *assignment;
  job->process_count = devices->count;
  RH_TRY(add_unless_shadowed(job, "devices", devices->count));
  RH_TRY(add_unless_shadowed(job, "replicas", assignment->replicas));
  RH_TRY(add_unless_shadowed(job, "partitions", assignment->partitions));
  return rh_job_add_clique(job, &(rh_clique_spec){.name = "world"});
}

rh_status rh_job_set_processes(rh_job *job, uint32_t count) {
  RH_TRY(rh_job_check_open(job));
  const uint32_t device_count = job->assignment.devices->count;
  if (count == 0 || device_count % count != 0)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%u processes cannot share %u devices equally; choose a divisor", count,
                   device_count);
  job->process_count = count;
  return RH_OK;
}

rh_status rh_job_find_clique_def(const rh_job *job, const char *name,
                                 const rh_clique_def **clique_def) {
  *clique_def = rh_map_get(&job->by_name, rh_key_of_name(RH_NAMES_OF_CLIQUES, name, strlen(name)));
  if (*clique_def)
    return RH_OK;
  rh_suggester suggester = {.word = name};
  for (size_t i = 0; i < job->clique_defs.count; i++)
    rh_suggester_offer(&suggester, job->clique_defs.items[i]->name);
  return RH_FAIL_UNKNOWN(&suggester, "clique");
}

static rh_status expand_groups(rh_job *job, rh_arena *scratch, const rh_clique_spec *spec,
                               rh_clique_def *clique_def) {
  rh_replica_groups groups = spec->groups ? *spec->groups : (rh_replica_groups){0};
  rh_group_mode mode = spec->mode;
  if (spec->text)
    RH_TRY(rh_replica_groups_read(scratch, &job->constants, spec->text, &groups));
  // Given no groups, this other mode is all devices in flattened order.
  if (!spec->text && !spec->groups && mode == RH_FLATTENED_ID)
    mode = RH_CROSS_REPLICA_AND_PARTITION;
  return rh_device_groups_create(job->context, &job->assignment, &groups, mode,
                                 &clique_def->groups);
}

static rh_status set_parent(const rh_job *job, const char *name, rh_clique_def *clique_def) {
  RH_TRY(rh_job_find_clique_def(job, name, &clique_def->parent));
  assert(clique_def->parent);
  int depth = 0;
  for (const rh_clique_def *ancestor = clique_def->parent; ancestor; ancestor = ancestor->parent)
    if (++depth > DEEPEST_SPLIT)
      return RH_FAIL_AT(name, "this is past the limit of %d splits in a row", DEEPEST_SPLIT);
  for (uint32_t g = 0; g < clique_def->groups->count; g++) {
    const rh_device_list *group = clique_def->groups->groups[g];
    const rh_device_list *whole = rh_device_groups_find(clique_def->parent->groups, group->ids[0]);
    if (!whole || !rh_device_list_is_subset(group, whole))
      return RH_FAIL_AT(
          name,
          "the group of device %d does not lie within one group of '%s', so it cannot be "
          "split from it",
          group->ids[0].value, name);
  }
  return RH_OK;
}

rh_status rh_job_add_clique(rh_job *job, const rh_clique_spec *spec) {
  RH_TRY(rh_job_check_open(job));
  rh_clique_def *clique_def;
  RH_TRY(RH_NEW(job->arena, clique_def, 1));
  clique_def->id = spec->id;
  rh_arena scratch = {0};
  const rh_status status = expand_groups(job, &scratch, spec, clique_def);
  rh_arena_free(&scratch);
  RH_TRY(rh_blame(status, spec->text ? spec->text : spec->name));
  if (spec->split_from)
    RH_TRY(set_parent(job, spec->split_from, clique_def));
  RH_TRY(rh_job_name(job, RH_NAMES_OF_CLIQUES, spec->name, clique_def, &clique_def->name));
  return RH_PUSH(job->arena, job->clique_defs, clique_def);
}

rh_status rh_job_find_buffer(const rh_job *job, const char *name, size_t length,
                             const rh_buffer **buffer) {
  *buffer = rh_map_get(&job->by_name, rh_key_of_name(RH_NAMES_OF_BUFFERS, name, length));
  if (*buffer)
    return RH_OK;
  const rh_short_string word = rh_format("%.*s", (int)length, name);
  rh_suggester suggester = {.word = word.text};
  for (size_t i = 0; i < job->buffers.count; i++)
    rh_suggester_offer(&suggester, job->buffers.items[i]->name);
  return RH_FAIL_AT(name, "unknown buffer '%s'; %s", word.text, rh_suggester_hint(&suggester).text);
}

rh_status rh_buffer_region(const rh_buffer *buffer, const int64_t *variables, rh_region *region) {
  int64_t count;
  RH_TRY(rh_evaluate_whole(buffer->count, variables,
                           (rh_integer_range){"the count", 0, LARGEST_COUNT}, &count));
  *region = (rh_region){.count = (uint64_t)count, .use = {buffer->index, RH_READ_WRITE}};
  return RH_OK;
}

static rh_status measure_buffer(const rh_job *job, const rh_buffer_spec *spec, rh_buffer *buffer) {
  const uint32_t device_count = job->assignment.devices->count;
  const bool varies = buffer->count->reads || spec->init.per_device;
  for (uint32_t device = 0; device < (varies ? device_count : 1); device++) {
    int64_t variables[RH_VARIABLE_LOOPS];
    rh_region region = {0};
    rh_job_bind_device(job, device, variables);
    RH_TRY(rh_blame(rh_buffer_region(buffer, variables, &region), spec->count));
    if (buffer->init)
      RH_TRY(rh_blame(rh_fill_check(&(rh_fill){buffer->init, variables, RH_VARIABLE_LOOPS},
                                    buffer->type, &region),
                      rh_values_spec_text(&spec->init, device)));
    buffer->total_bytes +=
        (double)(region.count * rh_type_size(buffer->type)) * (varies ? 1 : device_count);
  }
  return RH_OK;
}

rh_status rh_job_add_buffer(rh_job *job, const rh_buffer_spec *spec) {
  RH_TRY(rh_job_check_open(job));
  if (!spec->name || !spec->count || spec->type >= RH_TYPE_COUNT)
    return RH_FAIL_AT(spec->name, "a buffer needs a name, a type and a count");
  if (strchr(spec->name, '['))
    return RH_FAIL_AT(spec->name, "a buffer's name cannot hold '[', which starts a slice");
  const rh_scope names = rh_job_names(job);
  rh_buffer *buffer;
  RH_TRY(RH_NEW(job->arena, buffer, 1));
  *buffer = (rh_buffer){.index = (uint32_t)job->buffers.count, .type = spec->type};
  RH_TRY(rh_expression_parse(job->arena, &names, spec->count, &buffer->count));
  RH_TRY(rh_values_parse(job->arena, names, &job->assignment, &spec->init, &buffer->init));
  RH_TRY(measure_buffer(job, spec, buffer));
  RH_TRY(rh_job_name(job, RH_NAMES_OF_BUFFERS, spec->name, buffer, &buffer->name));
  return RH_PUSH(job->arena, job->buffers, buffer);
}

rh_status rh_job_seal(rh_job *job) {
  if (job->is_sealed)
    return RH_OK;
  RH_TRY(rh_job_check_open(job));
  rh_arena scratch = {0};
  rh_status status = rh_dataflow_analyze(job, &scratch);
  if (!rh_failed(status))
    status = rh_find_race_candidates(job, &scratch);
  for (size_t i = 0; !rh_failed(status) && i < job->programs.count; i++) {
    rh_arena_free(&scratch);
    status = rh_program_plan_splits(job->programs.items[i], &scratch);
  }
  rh_arena_free(&scratch);
  job->is_sealed = !rh_failed(status);
  return status;
}
