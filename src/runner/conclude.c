#include "host/digest.h"
#include "runner/judge.h"

// How many bytes of distinct contents a run keeps whole, and the most that SQLite takes in one
// value.
enum {
  USUAL_ROOM = 16 << 20,
  LARGEST_KEPT = 512 << 20
};

typedef struct keeper {
  const rh_evidence *evidence;
  rh_map by_digest;
  uint64_t room;
} keeper;

static rh_status keep_buffer(keeper *k, const rh_buffer *buffer, uint32_t flattened_id) {
  const rh_evidence *evidence = k->evidence;
  rh_arena *arena = rh_result_arena(evidence->result);
  int64_t variables[RH_VARIABLE_LOOPS];
  rh_region region;
  const void *elements;
  rh_job_bind_device(evidence->job, flattened_id, variables);
  RH_TRY(rh_buffer_region(buffer, variables, &region));
  RH_TRY(evidence->view(evidence->state, flattened_id, &region, &elements));
  const rh_key digest = rh_digest(buffer->type, elements, region.count);
  rh_contents *contents;
  RH_TRY(RH_ENSURE(&k->by_digest, arena, digest, contents));
  if (!contents->kept) {
    const uint64_t bytes = region.count * rh_type_size(buffer->type);
    const bool fits = bytes <= RH_LESSER(k->room, LARGEST_KEPT);
    k->room -= fits ? bytes : 0;
    RH_TRY(rh_summarize(arena, buffer->type, elements, region.count, digest, fits, contents));
  }
  const rh_device_id device = evidence->job->assignment.devices->ids[flattened_id];
  return RH_PUSH(arena, evidence->result->buffers,
                 (rh_buffer_record){buffer->name, device, rh_buffer_bound(buffer), contents});
}

rh_status rh_conclude(const rh_evidence *evidence, bool record_all) {
  const rh_job *job = evidence->job;
  RH_TRY(rh_judge_buffers(evidence));
  RH_TRY(rh_judge_run(evidence));
  if (evidence->is_brief)
    return RH_OK;
  // What buffers hold after a run that stopped early depends on the schedule, and is not kept.
  keeper k = {evidence, .room = record_all ? UINT64_MAX : USUAL_ROOM};
  for (size_t b = 0; evidence->result->outcome == RH_OUTCOME_COMPLETED && b < job->buffers.count;
       b++)
    for (uint32_t d = 0;
         rh_evidence_holds(evidence, job->buffers.items[b]) && d < job->assignment.devices->count;
         d++)
      RH_TRY(keep_buffer(&k, job->buffers.items[b], d));
  return RH_OK;
}
