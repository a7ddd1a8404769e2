#include "calibrate/profile_measurements.h"

#include "importers/torch_profiler.h"
#include "store/profile.h"
#include "store/read_runs.h"

static rh_status keep_unless_empty(rh_arena *arena, const char *text, const char **kept) {
  return rh_arena_keep(arena, text && *text ? text : NULL, kept);
}

// A kernel's time has no launch in it, and so no thread counts as launching.
static rh_status add_job(rh_arena *arena, rh_profiled_job job,
                         const rh_measured_transfers *transfers, rh_profiled_jobs *jobs) {
  if (!transfers->count)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s: no transfer is known apart from its waiting; that takes the trace of every "
                   "rank of a group, and the calls' sizes",
                   job.source);
  for (const rh_measured_transfer *t = transfers->items; t < transfers->items + transfers->count;
       t++)
    RH_TRY(RH_PUSH(arena, job.rows,
                   (rh_measurement){{t->kind, t->type, RH_SUM, (double)t->bytes},
                                    t->ranks,
                                    t->ranks_per_node,
                                    .time = (double)t->time,
                                    .job_gpus_per_node = t->gpus_per_node}));
  RH_TRY(keep_unless_empty(arena, job.source, &job.source));
  RH_TRY(keep_unless_empty(arena, job.gpu, &job.gpu));
  RH_TRY(keep_unless_empty(arena, job.nccl_version, &job.nccl_version));
  return RH_PUSH(arena, *jobs, job);
}

typedef struct collector {
  rh_arena *arena;
  rh_profiled_jobs *jobs;
} collector;

static rh_status add_traced_job(const void *state, const char *source, rh_profile_import *import) {
  const collector *c = state;
  return add_job(
      c->arena,
      (rh_profiled_job){source, import->machine.gpu, import->profile.traced.items[0]->nccl_version},
      &import->measured.transfers, c->jobs);
}

rh_status rh_measure_profiles(const rh_import_batch *batch, rh_profiled_jobs *jobs) {
  return rh_each_profile(batch, add_traced_job, &(collector){&batch->state->arena, jobs});
}

static rh_status add_stored_job(rh_import_state *state, const char *selector, const char *id,
                                json_t **run, rh_profiled_jobs *jobs) {
  rh_measured_transfers transfers = {0};
  RH_TRY(rh_run_describe(state->store, id, run));
  RH_TRY(rh_profile_read_transfers(state->store, id, &state->arena, &transfers));
  return add_job(&state->arena,
                 (rh_profiled_job){selector, rh_row_text(json_object_get(*run, "hardware"), "gpu"),
                                   rh_row_text(json_object_get(*run, "versions"), "nccl")},
                 &transfers, jobs);
}

rh_status rh_measure_stored_profiles(rh_import_state *state, const char *selector,
                                     rh_profiled_jobs *jobs) {
  json_t *runs = NULL;
  const bool was_open = state->store->db;
  RH_TRY(rh_store_ensure_open(state->store, RH_STORE_READ));
  if (!was_open && state->store->is_missing)
    rh_reporter_notify(&state->reporter, RH_NOTICE_SKIPPED, "nothing is recorded in %s yet",
                       state->store->path);
  rh_status status = rh_runs_select(state->store, selector, &runs, NULL);
  if (status.code == RH_NOT_FOUND) {
    rh_status_free(status);
    return RH_OK;
  }
  for (size_t i = 0; !rh_failed(status) && i < json_array_size(runs); i++) {
    json_t *run = NULL;
    if (rh_is_profiled(json_array_get(runs, i)))
      status =
          add_stored_job(state, selector, rh_row_text(json_array_get(runs, i), "run"), &run, jobs);
    json_decref(run);
  }
  json_decref(runs);
  return status;
}
