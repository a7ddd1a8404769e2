// Runs a sweep's members side by side in child processes, and records and tells them in order.
#ifndef RH_SWEEP_SIDE_BY_SIDE_H
#define RH_SWEEP_SIDE_BY_SIDE_H

#include "sweep/events.h"
#include "workers/launcher.h"

// `jobs` is 0 for one on each core. With a step of several tasks, the members are divided among
// those that have the same `command`. A sweep with a real backend runs one member at a time, and
// whole, so that nothing disturbs its times.
rh_status rh_sweep_run(const rh_sweep *sweep, rh_store *store, rh_event_listener listener,
                       uint32_t jobs, rh_job_step step, uint64_t command);

#endif
