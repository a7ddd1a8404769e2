#include "backends/dispatch/dispatch.h"

#include <assert.h>

#include "run/run.h"
#include "runtime/job/job.h"

static rh_status run_in_process(const rh_prepared_run *run, rh_run_report *report) {
  const rh_cluster_options *options = &run->setup->options;
  rh_backend *backend;
  assert(report->backend->create);
  RH_TRY(report->backend->create(run->job->context, run->machine, &backend));
  const rh_status status =
      run->schedule ? rh_replay(run->job, backend, options, run->schedule, &report->result)
                    : rh_run_in_mode(&(rh_run_request){run->job, backend, *options,
                                                       &(rh_run_options){.collectives_name =
                                                                             report->backend->name},
                                                       run->mode},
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
