#include "rehearse/run.h"

#include "host/digest.h"
#include "runner/judge.h"

// How many bytes of distinct contents a run keeps whole, and the most that SQLite takes in one
// value.
enum {
  USUAL_ROOM = 16 << 20,
  LARGEST_KEPT = 512 << 20
};

typedef struct keeper {
  rh_cluster *cluster;
  rh_map by_digest;
  uint64_t room;
} keeper;

static rh_status keep_buffer(keeper *k, const rh_buffer *buffer, uint32_t flattened_id) {
  rh_result *result = k->cluster->result;
  rh_arena *arena = rh_result_arena(result);
  const rh_cluster_device *device = &k->cluster->devices[flattened_id];
  const rh_region *region = &device->buffers[buffer->index];
  const void *elements;
  RH_TRY(rh_cluster_view(k->cluster, flattened_id, region, &elements));
  const rh_key digest = rh_digest(buffer->type, elements, region->count);
  rh_contents *contents;
  RH_TRY(RH_ENSURE(&k->by_digest, arena, digest, contents));
  if (!contents->kept) {
    const uint64_t bytes = region->count * rh_type_size(buffer->type);
    const bool fits = bytes <= RH_LESSER(k->room, LARGEST_KEPT);
    k->room -= fits ? bytes : 0;
    RH_TRY(rh_summarize(arena, buffer->type, elements, region->count, digest, fits, contents));
  }
  return RH_PUSH(
      arena, result->buffers,
      (rh_buffer_record){buffer->name, device->device->id, rh_buffer_bound(buffer), contents});
}

// What buffers hold after a run that stopped early depends on the schedule, and is not kept.
static rh_status keep_buffers(rh_cluster *cluster, bool record_all) {
  const rh_job *job = cluster->job;
  keeper k = {cluster, .room = record_all ? UINT64_MAX : USUAL_ROOM};
  for (size_t b = 0; cluster->result->outcome == RH_OUTCOME_COMPLETED && b < job->buffers.count;
       b++)
    for (uint32_t d = 0;
         rh_cluster_holds(cluster, job->buffers.items[b]) && d < job->assignment.devices->count;
         d++)
      RH_TRY(keep_buffer(&k, job->buffers.items[b], d));
  return RH_OK;
}

static rh_status run_on(rh_cluster *cluster, const rh_run_options *options, bool record_all) {
  const rh_job *job = cluster->job;
  for (size_t i = 0; i < job->programs.count; i++)
    rh_cluster_start(cluster, job->programs.items[i], options);
  rh_cluster_drive(cluster);
  RH_TRY(rh_judge_buffers(cluster));
  RH_TRY(rh_judge_run(&job->expected, cluster->result));
  return keep_buffers(cluster, record_all);
}

rh_status rh_run(rh_job *job, rh_backend *backend, const rh_cluster_options *cluster_options,
                 const rh_run_options *run_options, rh_result **result) {
  rh_cluster *cluster;
  RH_TRY(rh_cluster_create(job, backend, cluster_options, &cluster));
  const rh_status status =
      run_on(cluster, run_options, cluster_options && cluster_options->record_all);
  if (!rh_failed(status)) {
    *result = cluster->result;
    cluster->result = NULL;
  }
  rh_cluster_destroy(cluster);
  return status;
}
