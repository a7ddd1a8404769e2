#include "backends/dispatch/dispatch.h"

#include <assert.h>

#include "run/run.h"
#include "runtime/job/memory.h"
#include "runtime/job/thunk.h"

#define MOST_UNDEFINED_BYTES 268435456.0

// A job that gives no buffer a value has none to check, and its buffers may be those of 512 GPUs.
static bool is_large_without_values(const rh_job *job) {
  for (size_t i = 0; i < job->buffers.count; i++)
    if (job->buffers.items[i]->init)
      return false;
  for (size_t i = 0; i < job->thunks.count; i++) {
    const rh_thunk_kind kind = job->thunks.items[i]->info.kind;
    if (kind == RH_THUNK_FILL || kind == RH_THUNK_REPLICA_ID || kind == RH_THUNK_PARTITION_ID ||
        kind == RH_THUNK_PERMUTE)
      return false;
  }
  const size_t count = job->assignment.devices->count;
  double *needs = job->memory && !job->expected.buffers.count ? calloc(count, sizeof *needs) : NULL;
  double total = 0;
  if (needs && rh_succeeds(rh_job_memory_needs(job, needs)))
    for (size_t i = 0; i < count; i++)
      total += needs[i];
  free(needs);
  return total > MOST_UNDEFINED_BYTES;
}

static rh_status run_in_process(const rh_prepared_run *run, rh_run_report *report) {
  const rh_cluster_options *options = &run->setup->options;
  const rh_run_mode light = {run->job->assumptions, RH_PAYLOAD_CONTROL_FLOW};
  rh_backend *backend;
  assert(report->backend->create);
  RH_TRY(report->backend->create(run->job->context, run->machine, &backend));
  const rh_run_mode *mode =
      !run->mode && backend->holds_values && is_large_without_values(run->job) ? &light : run->mode;
  const rh_status status =
      run->schedule ? rh_replay(run->job, backend, options, run->schedule, &report->result)
                    : rh_run_in_mode(&(rh_run_request){run->job, backend, *options,
                                                       &(rh_run_options){.collectives_name =
                                                                             report->backend->name},
                                                       mode},
                                     &report->result);
  rh_backend_destroy(backend);
  return status;
}

rh_status rh_dispatch_run(const rh_backend_entry *backend, const rh_prepared_run *run,
                          rh_run_report *report) {
  *report = (rh_run_report){backend};
  if (run->schedule && !rh_backend_has(backend, RH_FOLLOWS_SCHEDULES))
    return RH_FAIL(RH_INVALID_ARGUMENT, "only %s can follow a schedule, and %s cannot",
                   rh_format_backends(RH_FOLLOWS_SCHEDULES, " and ").text, backend->name);
  return rh_backend_has(backend, RH_IS_REAL) ? rh_supervise(backend, run, report)
                                             : run_in_process(run, report);
}
