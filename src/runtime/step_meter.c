#include "runtime/step_meter.h"

#include <assert.h>

#include "base/units.h"
#include "runtime/context/context.h"
#include "runtime/executor/executor.h"
#include "runtime/job/step_estimate.h"

enum {
  STEPS_PER_GRANT = 256
};

// This stops a job whose estimate missed a loop that is all but endless.
#define MOST_STEPS (10 * RH_MOST_KNOWN_STEPS)

#define LONGEST_GRACE_PERIOD (3 * RH_SECOND)

rh_status rh_step_meter_watch(rh_step_meter *meter, rh_arena *arena, const rh_executor *executor) {
  return RH_PUSH(arena, meter->executors, executor);
}

static double estimate(const rh_step_meter *meter) {
  const rh_program *known = NULL; // takes `each` on every device
  double each = 0;
  double total = 0;
  for (size_t i = 0; i < meter->executors.count; i++) {
    const rh_executor *executor = meter->executors.items[i];
    if (executor->program != known) {
      uint32_t reads = 0;
      each = rh_estimate_steps(executor->program, executor->variables, &reads);
      known = reads & RH_BY_DEVICE ? NULL : executor->program;
    }
    total += each;
  }
  return total;
}

// A job that is too long is tried for a moment, since most hangs show in the first turns. One that
// is meant to stop may use a huge `repeat` for "until it fails", so it is tried like a `while`.
static bool is_grace_period_over(const rh_step_meter *meter, uint64_t taken) {
  const rh_job *job = meter->job;
  if (job->faults.count || job->expected.outcomes & ~(1U << RH_OUTCOME_COMPLETED))
    return taken >= meter->limit;
  return taken >= meter->limit / 100 ||
         rh_monotonic_time() - meter->estimated_at > LONGEST_GRACE_PERIOD;
}

static uint64_t known_steps_taken(const rh_step_meter *meter, const rh_budget *budget) {
  return meter->granted - budget->steps - budget->steps_in_while - meter->known_before;
}

static rh_status check_default_limit(const rh_step_meter *meter, const rh_budget *budget) {
  const uint64_t taken = known_steps_taken(meter, budget);
  if (meter->estimate > RH_MOST_KNOWN_STEPS && is_grace_period_over(meter, taken))
    return RH_FAIL_BECAUSE(RH_RESOURCE_EXHAUSTED, RH_REASON_STEP_LIMIT,
                           "the job would take about %.3g steps, past the step limit of %.3g",
                           meter->estimate, RH_MOST_KNOWN_STEPS);
  return budget->steps_in_while >= meter->limit || (double)taken >= MOST_STEPS
             ? rh_step_limit_failure()
             : RH_OK;
}

rh_status rh_step_meter_renew(rh_step_meter *meter, rh_budget *budget) {
  assert(budget->steps == 0);
  const uint64_t taken = known_steps_taken(meter, budget);
  // The shortest runs, of which a search has many, are spared the estimate.
  if (taken && !meter->estimated_at) {
    meter->estimate = estimate(meter);
    meter->estimated_at = rh_monotonic_time();
  }
  if (meter->is_limit_given && meter->granted == meter->limit)
    return rh_step_limit_failure();
  if (!meter->is_limit_given)
    RH_TRY(check_default_limit(meter, budget));
  // The estimate says little of a run that is mostly in `while` loops.
  const bool is_known = meter->estimate > 0 && taken >= budget->steps_in_while;
  rh_context_report_progress(meter->job->context, is_known ? (double)taken / meter->estimate : 0);
  budget->steps = meter->is_limit_given ? RH_MIN_OF(meter->limit - meter->granted, STEPS_PER_GRANT)
                                        : STEPS_PER_GRANT;
  meter->granted += budget->steps;
  return RH_OK;
}

void rh_step_meter_end_drive(rh_step_meter *meter, const rh_budget *budget) {
  meter->known_before += known_steps_taken(meter, budget);
  meter->executors.count = 0;
  meter->estimated_at = 0;
  meter->estimate = 0;
}
