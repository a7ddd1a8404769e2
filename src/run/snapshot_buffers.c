// Keeps a digest and the contents of each buffer in the result.
#include "base/element.h"
#include "cpu/digest.h"
#include "run/expect.h"
#include "runtime/context/context.h"

// How many bytes of distinct contents a run keeps whole, and the most that SQLite takes in one
// value.
enum {
  DEFAULT_KEPT_BYTES = 16 << 20,
  LARGEST_KEPT = 512 << 20
};

// How many devices' buffers are digested side by side.
enum {
  MOST_AT_ONCE = 256
};

typedef struct snapshot {
  const rh_finished_run *run;
  rh_map by_digest;
  uint64_t bytes_left;
  bool keeps_values;
} snapshot;

static rh_status view(const rh_finished_run *run, const rh_buffer *buffer, uint32_t flattened_id,
                      rh_typed_array *array) {
  int64_t variables[RH_VARIABLE_LOOPS];
  rh_region region;
  rh_job_bind_device(run->job, flattened_id, variables);
  RH_TRY(rh_buffer_region(buffer, variables, &region));
  *array = (rh_typed_array){buffer->type, .count = region.count};
  return run->view(run->state, flattened_id, &region, &array->elements);
}

// Finds the widest relative error in the buffer, from the true value as the type holds it.
static rh_status find_bound(const rh_finished_run *run, const rh_buffer *buffer,
                            uint32_t flattened_id, uint64_t count, double *bound) {
  *bound = 0;
  for (rh_region rest = {.use.buffer = buffer->index}; rest.offset < count;
       rest.offset += rest.count) {
    rh_error_bound error_bound;
    rest.count = count - rest.offset;
    RH_TRY(rh_find_error_bound(run, flattened_id, &rest, &error_bound));
    *bound = RH_MAX_OF(*bound, error_bound.bound);
  }
  if (*bound > 0)
    *bound = RH_MIN_OF(*bound + ldexp(1, -rh_type_precision(buffer->type)), RH_WIDEST_BOUND);
  return RH_OK;
}

static rh_status snapshot_on_device(snapshot *s, const rh_buffer *buffer, uint32_t flattened_id,
                                    rh_typed_array array) {
  const rh_finished_run *run = s->run;
  rh_arena *arena = rh_result_arena(run->result);
  rh_contents *contents;
  RH_TRY(RH_ENSURE(&s->by_digest, arena, array.digest, contents));
  if (!contents->kept) {
    const uint64_t bytes = array.count * rh_type_size(buffer->type);
    const bool fits = bytes <= RH_MIN_OF(s->bytes_left, LARGEST_KEPT);
    s->bytes_left -= fits ? bytes : 0;
    RH_TRY(rh_summarize(run->job->context->cpu, arena, array, fits, contents));
    // Without memory for a copy, a comparison has the sample to go by.
    if (s->keeps_values && contents->stride > 1)
      contents->every_element = rh_arena_copy_text(arena, array.elements, bytes);
  }
  double bound;
  RH_TRY(find_bound(run, buffer, flattened_id, array.count, &bound));
  const rh_device_id device = run->job->assignment.devices->ids[flattened_id];
  return RH_APPEND(arena, run->result->buffers,
                   (rh_buffer_record){buffer->name, device, bound, contents});
}

static rh_status snapshot_buffer(snapshot *s, const rh_buffer *buffer) {
  const rh_finished_run *run = s->run;
  const uint32_t devices = run->job->assignment.devices->count;
  const uint32_t at_once = run->keeps_views ? MOST_AT_ONCE : 1;
  for (uint32_t first = 0; first < devices; first += at_once) {
    const uint32_t count = RH_MIN_OF(at_once, devices - first);
    rh_typed_array arrays[MOST_AT_ONCE];
    for (uint32_t i = 0; i < count; i++)
      RH_TRY(view(run, buffer, first + i, &arrays[i]));
    rh_digest(run->job->context->cpu, arrays, count);
    for (uint32_t i = 0; i < count; i++)
      RH_TRY(snapshot_on_device(s, buffer, first + i, arrays[i]));
  }
  return RH_OK;
}

rh_status rh_check_and_snapshot(const rh_finished_run *run, const rh_cluster_options *options) {
  const rh_job *job = run->job;
  RH_TRY(rh_expect_buffers(run));
  RH_TRY(rh_expect_memory(run));
  RH_TRY(rh_expect_outcome(run));
  RH_TRY(rh_expect_faults(run));
  if (run->is_brief)
    return RH_OK;
  // What buffers hold after a run that stopped early depends on the schedule, and is not kept.
  snapshot s = {run, .bytes_left = options->record_all ? UINT64_MAX : DEFAULT_KEPT_BYTES,
                .keeps_values = options->keeps_values};
  for (size_t b = 0; run->result->outcome == RH_OUTCOME_COMPLETED && b < job->buffers.count; b++)
    if (rh_finished_run_holds(run, job->buffers.items[b]))
      RH_TRY(snapshot_buffer(&s, job->buffers.items[b]));
  return RH_OK;
}
