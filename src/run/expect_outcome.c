// Checks the outcome, the findings and the time.
#include "base/units.h"
#include "run/expect.h"
#include "runtime/job/program.h"

static rh_status add_comparison(rh_result *result, const char *subject, bool holds,
                                const char *found, const char *expected) {
  return rh_result_add_check(result, subject, holds ? RH_PASSED : RH_FAILED,
                             holds ? found : rh_format("%s, expected %s", found, expected).text);
}

static uint32_t kinds_found(const rh_result *result) {
  uint32_t found = 0;
  for (size_t i = 0; i < result->findings.count; i++)
    found |= 1U << result->findings.items[i].kind;
  return found;
}

static rh_status check_outcome(const rh_expectations *expected, rh_result *result) {
  rh_short_string allowed = {""};
  for (rh_outcome outcome = 0; outcome < RH_OUTCOME_COUNT; outcome++)
    if (expected->outcomes & 1U << outcome)
      rh_join(&allowed, " or ", rh_outcome_name(outcome));
  // A run that a limit cut short might have ended in any way.
  if (result->outcome == RH_OUTCOME_LIMIT && !(expected->outcomes & 1U << RH_OUTCOME_LIMIT))
    return rh_result_add_check(result, "outcome", RH_UNDECIDED,
                               rh_format("limit, expected %s", allowed.text).text);
  const uint32_t hangs = expected->outcomes & rh_outcomes_like(RH_OUTCOME_TIMEOUT);
  if (result->outcome == RH_OUTCOME_TIMEOUT && hangs == 1U << RH_OUTCOME_DEADLOCK &&
      !(kinds_found(result) & 1U << RH_FINDING_DEADLOCK))
    return rh_result_add_check(result, "outcome", RH_UNDECIDED,
                               "timeout, which was not shown to be a deadlock");
  return add_comparison(result, "outcome", expected->outcomes & rh_outcomes_like(result->outcome),
                        rh_outcome_name(result->outcome), allowed.text);
}

static rh_short_string format_kinds(uint32_t kinds) {
  rh_short_string list = {""};
  for (rh_finding_kind kind = 0; kind < RH_FINDING_KIND_COUNT; kind++)
    if (kinds & 1U << kind)
      rh_join(&list, " and ", rh_finding_kind_name(kind));
  return kinds ? list : rh_format("none");
}

// Whether it is a real run that no reference run has followed to its end.
static bool sees_only_values(const rh_finished_run *run) {
  return run->is_real && !run->reference && !(kinds_found(run->result) & 1U << RH_FINDING_DEADLOCK);
}

static rh_status check_findings(const rh_finished_run *run, uint32_t unobservable) {
  const rh_expectations *expected = &run->job->expected;
  rh_result *result = run->result;
  if (!expected->has_findings && result->outcome != RH_OUTCOME_COMPLETED)
    return RH_OK;
  const uint32_t found = kinds_found(result);
  if (result->outcome == RH_OUTCOME_LIMIT && found != expected->findings &&
      !(found & ~expected->findings))
    return rh_result_add_check(result, "findings", RH_UNDECIDED, "the run did not complete");
  // That nothing was seen establishes nothing about what cannot be seen.
  if (sees_only_values(run) && !found && !expected->findings)
    return expected->has_findings
               ? rh_result_add_check(result, "findings", RH_NOT_CHECKED,
                                     "this backend by itself observes only wrong values")
               : RH_OK;
  if (found != expected->findings && (found | 1U << RH_FINDING_DEVICE_LOST) == expected->findings &&
      rh_job_loses_device(run->job) && !(unobservable & 1U << RH_FINDING_DEVICE_LOST))
    return rh_result_add_check(result, "findings", RH_UNDECIDED, "no fault lost a device");
  const uint32_t excused = expected->findings & unobservable & ~found;
  if (excused && (found | excused) == expected->findings)
    return rh_result_add_check(
        result, "findings", RH_NOT_CHECKED,
        rh_format("this backend cannot observe %s", format_kinds(excused).text).text);
  return add_comparison(result, "findings", found == expected->findings, format_kinds(found).text,
                        format_kinds(expected->findings).text);
}

static rh_status check_time(const rh_finished_run *run) {
  const rh_expectations *expected = &run->job->expected;
  rh_result *result = run->result;
  if (expected->least_time == RH_NEVER && expected->most_time == RH_NEVER)
    return RH_OK;
  if (result->clock == RH_CLOCK_SHARED_GPU)
    return rh_result_add_check(result, "time", RH_NOT_CHECKED, "the ranks took turns on one GPU");
  if (result->clock == RH_CLOCK_HOST)
    return rh_result_add_check(result, "time", RH_NOT_CHECKED,
                               "the host's clock says nothing about GPUs");
  if (result->outcome != RH_OUTCOME_COMPLETED)
    return rh_result_add_check(result, "time", RH_UNDECIDED, "the run did not complete");
  if (run->follows_schedule)
    return rh_result_add_check(result, "time", RH_UNDECIDED, "a schedule held the hosts back");
  const rh_nanoseconds time = rh_result_time(result);
  const bool is_short = time < expected->least_time;
  const bool is_long = expected->most_time != RH_NEVER && time > expected->most_time;
  const rh_short_string bound =
      rh_format_time((double)(is_short ? expected->least_time : expected->most_time));
  return add_comparison(result, "time", !is_short && !is_long, rh_format_time((double)time).text,
                        rh_format("at %s %s", is_short ? "least" : "most", bound.text).text);
}

// A condition that cannot be evaluated has already ended the run as an error.
static bool runs_somewhere(const rh_job *job, const rh_program *program) {
  bool runs = false;
  for (uint32_t d = 0; !runs && d < job->assignment.devices->count; d++) {
    int64_t variables[RH_VARIABLE_LOOPS];
    rh_job_bind_device(job, d, variables);
    if (!rh_succeeds(rh_evaluate_condition(program->where, variables, &runs)))
      return true;
  }
  return runs;
}

// A job with no thunks still shows its buffers' first values, and whether they fit.
static rh_status check_some_program_ran(const rh_job *job, rh_result *result) {
  const bool needs_thunks = result->outcome == RH_OUTCOME_COMPLETED &&
                            !job->expected.buffers.count && !job->expected.has_findings;
  bool is_any_selected = false;
  for (size_t i = 0; i < job->programs.count; i++) {
    const rh_program *program = job->programs.items[i];
    if (!runs_somewhere(job, program))
      continue;
    if (program->block.first || !needs_thunks)
      return RH_OK;
    is_any_selected = true;
  }
  return job->programs.count == 0
             ? RH_OK
             : rh_result_add_check(result, "programs", RH_UNDECIDED,
                                   is_any_selected ? "no device has a thunk, so nothing ran"
                                                   : "no 'where' selects a device, so nothing ran");
}

rh_status rh_expect_outcome(const rh_finished_run *run) {
  const rh_expectations *expected = &run->job->expected;
  rh_result *result = run->result;
  uint32_t unobservable = sees_only_values(run) ? ~(1U << RH_FINDING_WRONG_VALUE) : 0;
  if (run->is_real)
    unobservable |= 1U << RH_FINDING_DEVICE_LOST | 1U << RH_FINDING_DEADLOCK;
  if (!result->answers)
    unobservable |= 1U << RH_FINDING_OUT_OF_MEMORY;
  for (size_t i = 0; i < expected->buffers.count; i++)
    if (!rh_finished_run_holds(run, expected->buffers.items[i].slice.buffer))
      unobservable |= 1U << RH_FINDING_WRONG_VALUE;
  RH_TRY(check_outcome(expected, result));
  RH_TRY(check_findings(run, unobservable));
  RH_TRY(check_some_program_ran(run->job, result));
  return check_time(run);
}
