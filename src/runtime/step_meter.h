// Limits the steps of a virtual run, and reports how far it is. A limit that was given counts every
// step. The default counts only those in `while` loops: other work is known in advance, so it runs
// to its end or is refused at its start.
#ifndef RH_RUNTIME_STEP_METER_H
#define RH_RUNTIME_STEP_METER_H

#include "rehearse/executor.h"
#include "runtime/job/job.h"

// A job that is known to take more steps, which is an hour or so, is refused by default.
#define RH_MOST_KNOWN_STEPS 1e10

typedef struct rh_step_meter {
  const rh_job *job;
  uint64_t limit;
  bool is_limit_given;
  uint64_t granted;

  // The rest is of the latest drive.
  RH_VECTOR(const rh_executor *) executors;
  rh_nanoseconds estimated_at; // on this machine's clock, or 0 if not yet
  double estimate;
  uint64_t known_before; // the steps outside `while` loops that earlier drives took
} rh_step_meter;

// Counts the executor's work into the estimate for the next drive.
rh_status rh_step_meter_watch(rh_step_meter *meter, rh_arena *arena, const rh_executor *executor);

// Gives a few more steps to a budget that has none, or fails with RH_REASON_STEP_LIMIT.
rh_status rh_step_meter_renew(rh_step_meter *meter, rh_budget *budget);

void rh_step_meter_end_drive(rh_step_meter *meter, const rh_budget *budget);

#endif
