// Runs a job on any backend of the table: a virtual one in this process, a real one in workers.
#ifndef RH_BACKENDS_DISPATCH_DISPATCH_H
#define RH_BACKENDS_DISPATCH_DISPATCH_H

#include "workers/supervisor.h"

// Fails with RH_UNAVAILABLE if the backend cannot run the job here; another is never used instead.
// The caller frees the report's result and environment whatever happens.
rh_status rh_dispatch_run(const rh_backend_entry *backend, const rh_prepared_run *run,
                          rh_run_report *report);

#endif
