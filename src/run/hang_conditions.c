#include "run/hang_conditions.h"

#include <inttypes.h>

#include "runtime/result/result.h"

typedef struct hang_analysis {
  rh_job *job;
  rh_backend *backend;
  rh_cluster_options options;
  const rh_run_options *run_options;
  rh_run_mode run_mode; // as the hang was found
  bool has_lost_device;
  bool has_race;
} hang_analysis;

// `relaxed` is a set of `1U << assumption`.
static rh_status try_with(const hang_analysis *analysis, uint32_t relaxed, rh_outcome *outcome) {
  rh_run_mode run_mode = analysis->run_mode;
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++)
    if (relaxed & 1U << a)
      run_mode.assumptions.values[a] = rh_most_permissive_assumptions().values[a];
  rh_result *result;
  RH_TRY(rh_run_in_mode(&(rh_run_request){analysis->job, analysis->backend, analysis->options,
                                          analysis->run_options, &run_mode},
                        &result));
  *outcome = result->outcome;
  rh_result_destroy(result);
  return RH_OK;
}

static rh_short_string condition_of(rh_assumption assumption, uint64_t value) {
  switch (assumption) {
  case RH_SEND_BUFFERING:
    return value ? rh_format("unless sends are buffered beyond %" PRIu64 " bytes", value)
                 : rh_format("unless sends are buffered");
  case RH_KERNEL_OVERLAP:
    return rh_format("if these two kernels cannot overlap");
  case RH_FIRST_USE_BLOCKS_HOST:
    return rh_format("if the first send or receive to a peer blocks the host");
  case RH_RUNTIME_CONNECT:
    return rh_format("if the first collective of a clique blocks the host");
  case RH_ABORT_WAITS_FOR_DEVICE:
    return rh_format("if an abort waits for the whole device");
  default:
    return rh_format("if the launch queue is full at %" PRIu64, value);
  }
}

// Takes back one relaxation after another, while the job still gets past the hang. Buffering goes
// first, since the others are the job's own choice.
static rh_status name_conditions(const hang_analysis *analysis, uint32_t relaxed,
                                 rh_string_builder *text, uint32_t *named) {
  const char *separator = "";
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++) {
    const uint32_t rest = relaxed & ~(1U << a);
    rh_outcome outcome = RH_OUTCOME_DEADLOCK;
    if (rest == relaxed)
      continue;
    if (rest)
      RH_TRY(try_with(analysis, rest, &outcome));
    if (outcome == RH_OUTCOME_COMPLETED) {
      relaxed = rest;
      continue;
    }
    rh_append(text, "%s%s (assume: %s)", separator,
              condition_of(a, analysis->run_mode.assumptions.values[a]).text,
              rh_assumption_name(a));
    *named |= 1U << a;
    separator = ", and ";
  }
  return RH_OK;
}

static rh_status refuse_to_choose(const rh_run_mode *run_mode, const rh_choice_point *point,
                                  size_t *choice) {
  (void)run_mode;
  *choice = point->count;
  return RH_FAIL(RH_RESOURCE_EXHAUSTED, "the hosts could act in several orders");
}

// Which side wins a race can decide a branch or a loop.
static bool may_race_affect_control_flow(const hang_analysis *analysis) {
  bool may = false;
  for (size_t i = 0; i < analysis->job->buffers.count; i++)
    may |= analysis->job->buffers.items[i]->affects_control_flow &&
           analysis->job->buffers.items[i]->races_across;
  return may && (analysis->has_race || analysis->options.skips_races);
}

// A job hangs in any order if it hangs before any two hosts have competed, or an abort or a fault
// has raced.
static rh_status hangs_in_any_order(const hang_analysis *analysis, uint32_t relaxed, bool *hangs) {
  hang_analysis unordered = *analysis;
  rh_outcome outcome = RH_OUTCOME_DEADLOCK;
  unordered.run_mode.choose = refuse_to_choose;
  unordered.run_mode.no_reduction = false;
  unordered.run_mode.orders_teardown = true;
  if (rh_job_has_contention(analysis->job) || rh_job_has_teardown(analysis->job))
    RH_TRY(try_with(&unordered, relaxed, &outcome));
  *hangs = outcome == RH_OUTCOME_DEADLOCK && !may_race_affect_control_flow(analysis);
  return RH_OK;
}

static rh_status explain(const hang_analysis *analysis, rh_result *result, rh_finding *deadlock) {
  uint32_t relaxed = 0;
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++)
    if (analysis->run_mode.assumptions.values[a] != rh_most_permissive_assumptions().values[a] &&
        rh_job_depends_on(analysis->job, a))
      relaxed |= 1U << a;
  rh_outcome outcome = RH_OUTCOME_DEADLOCK;
  if (relaxed)
    RH_TRY(try_with(analysis, relaxed, &outcome));
  // A lost device is cause enough, unless an assumption keeps the others from getting over it.
  if (outcome == RH_OUTCOME_LIMIT || (analysis->has_lost_device && outcome != RH_OUTCOME_COMPLETED))
    return RH_OK;
  bool is_certain;
  RH_TRY(hangs_in_any_order(analysis, outcome == RH_OUTCOME_DEADLOCK ? relaxed : 0, &is_certain));
  const char *order = rh_job_has_teardown(analysis->job) || may_race_affect_control_flow(analysis)
                          ? "with this timing"
                          : "in this order of the hosts";
  rh_string_builder text = {.arena = rh_result_arena(result)};
  rh_append(&text, "%s\n  verdict: hangs ", deadlock->message);
  if (outcome == RH_OUTCOME_COMPLETED)
    RH_TRY(name_conditions(analysis, relaxed, &text, &deadlock->conditions));
  else if (outcome != RH_OUTCOME_DEADLOCK)
    rh_append(&text, "as assumed here, and ends in %s otherwise", rh_outcome_name(outcome));
  else if (is_certain)
    rh_append(&text, "always");
  else
    rh_append(&text, "%s, whatever is assumed", order);
  if (outcome != RH_OUTCOME_DEADLOCK && !is_certain)
    rh_append(&text, ", %s", order);
  return rh_string_finish(&text, &deadlock->message);
}

rh_status rh_explain_hang(const rh_run_request *request, rh_result *result) {
  hang_analysis analysis = {request->job,
                            request->backend,
                            request->options,
                            request->run_options,
                            {.assumptions = request->job->assumptions}};
  if (request->mode)
    analysis.run_mode = *request->mode;
  analysis.run_mode.payload_policy = RH_PAYLOAD_CONTROL_FLOW;
  analysis.run_mode.asks_only_if_it_hangs = analysis.run_mode.is_brief = true;
  analysis.options.record_all = false;
  analysis.options.no_fold = true; // most of these runs hang
  rh_finding *deadlock = NULL;
  for (size_t i = 0; i < result->findings.count; i++) {
    analysis.has_lost_device |= result->findings.items[i].kind == RH_FINDING_DEVICE_LOST;
    analysis.has_race |= result->findings.items[i].kind == RH_FINDING_RACE;
    if (result->findings.items[i].kind == RH_FINDING_DEADLOCK)
      deadlock = &result->findings.items[i];
  }
  return deadlock ? explain(&analysis, result, deadlock) : RH_OK;
}
