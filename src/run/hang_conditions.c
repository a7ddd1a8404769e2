#include "run/hang_conditions.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/result.h"
#include "runtime/run_mode.h"

typedef struct inquiry {
  rh_job *job;
  rh_backend *backend;
  rh_cluster_options options;
  const rh_run_options *run_options;
  rh_experiment experiment; // as the hang was found
  bool has_lost_device;
  bool has_race;
} inquiry;

// `relaxed` is a set of `1U << assumption`.
static rh_status try_with(const inquiry *q, uint32_t relaxed, rh_outcome *outcome) {
  rh_experiment experiment = q->experiment;
  rh_cluster_options options = q->options;
  options.experiment = &experiment;
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++)
    if (relaxed & 1U << a)
      experiment.assumptions.values[a] = rh_kindest_assumptions().values[a];
  rh_result *result;
  RH_TRY(rh_run(q->job, q->backend, &options, q->run_options, &result));
  *outcome = result->outcome;
  rh_result_destroy(result);
  return RH_OK;
}

static rh_phrase condition_of(rh_assumption assumption, uint64_t value) {
  switch (assumption) {
  case RH_SEND_BUFFERING:
    return value ? rh_phrase_of("unless sends are buffered beyond %" PRIu64 " bytes", value)
                 : rh_phrase_of("unless sends are buffered");
  case RH_KERNEL_OVERLAP:
    return rh_phrase_of("if these two kernels cannot overlap");
  case RH_FIRST_USE_BLOCKS_HOST:
    return rh_phrase_of("if the first send or receive to a peer blocks the host");
  case RH_RUNTIME_CONNECT:
    return rh_phrase_of("if the first collective of a clique blocks the host");
  case RH_ABORT_WAITS_FOR_DEVICE:
    return rh_phrase_of("if an abort waits for the whole device");
  default:
    return rh_phrase_of("if the launch queue is full at %" PRIu64, value);
  }
}

// Takes back one relaxation after another, while the job still gets past the hang. Buffering goes
// first, since the others are the job's own choice.
static rh_status name_conditions(const inquiry *q, uint32_t relaxed, rh_text *text,
                                 uint32_t *named) {
  const char *joint = "";
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++) {
    const uint32_t rest = relaxed & ~(1U << a);
    rh_outcome outcome = RH_OUTCOME_DEADLOCK;
    if (rest == relaxed)
      continue;
    if (rest)
      RH_TRY(try_with(q, rest, &outcome));
    if (outcome == RH_OUTCOME_COMPLETED) {
      relaxed = rest;
      continue;
    }
    rh_text_add(text, "%s%s (assume: %s)", joint,
                condition_of(a, q->experiment.assumptions.values[a]).text, rh_assumption_name(a));
    *named |= 1U << a;
    joint = ", and ";
  }
  return RH_OK;
}

static rh_status refuse_to_choose(const rh_experiment *experiment, const rh_fork *fork,
                                  size_t *choice) {
  (void)experiment;
  *choice = fork->count;
  return RH_FAIL(RH_RESOURCE_EXHAUSTED, "the hosts could act in several orders");
}

// Which side wins a race can decide a branch or a loop.
static bool may_race_steer(const inquiry *q) {
  bool may = false;
  for (size_t i = 0; i < q->job->buffers.count; i++)
    may |= q->job->buffers.items[i]->steers && q->job->buffers.items[i]->races_across;
  return may && (q->has_race || q->options.skips_races);
}

// It does if it hangs before any two hosts have competed, or an abort or a fault has raced.
static rh_status hangs_in_any_order(const inquiry *q, uint32_t relaxed, bool *hangs) {
  inquiry unordered = *q;
  rh_outcome outcome = RH_OUTCOME_DEADLOCK;
  unordered.experiment.choose = refuse_to_choose;
  unordered.experiment.is_plain = false;
  unordered.experiment.orders_teardown = true;
  if (rh_job_has_contention(q->job) || rh_job_has_teardown(q->job))
    RH_TRY(try_with(&unordered, relaxed, &outcome));
  *hangs = outcome == RH_OUTCOME_DEADLOCK && !may_race_steer(q);
  return RH_OK;
}

static rh_status explain(const inquiry *q, rh_result *result, rh_finding *deadlock) {
  uint32_t relaxed = 0;
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++)
    if (q->experiment.assumptions.values[a] != rh_kindest_assumptions().values[a] &&
        rh_job_depends_on(q->job, a))
      relaxed |= 1U << a;
  rh_outcome outcome = RH_OUTCOME_DEADLOCK;
  if (relaxed)
    RH_TRY(try_with(q, relaxed, &outcome));
  // A lost device is cause enough, unless an assumption keeps the others from getting over it.
  if (outcome == RH_OUTCOME_LIMIT || (q->has_lost_device && outcome != RH_OUTCOME_COMPLETED))
    return RH_OK;
  bool is_certain;
  RH_TRY(hangs_in_any_order(q, outcome == RH_OUTCOME_DEADLOCK ? relaxed : 0, &is_certain));
  const char *order = rh_job_has_teardown(q->job) || may_race_steer(q)
                          ? "with this timing"
                          : "in this order of the hosts";
  rh_text text = {.arena = rh_result_arena(result)};
  rh_text_add(&text, "%s\n  verdict: hangs ", deadlock->message);
  if (outcome == RH_OUTCOME_COMPLETED)
    RH_TRY(name_conditions(q, relaxed, &text, &deadlock->conditions));
  else if (outcome != RH_OUTCOME_DEADLOCK)
    rh_text_add(&text, "as assumed here, and ends in %s otherwise", rh_outcome_name(outcome));
  else if (is_certain)
    rh_text_add(&text, "always");
  else
    rh_text_add(&text, "%s, whatever is assumed", order);
  if (outcome != RH_OUTCOME_DEADLOCK && !is_certain)
    rh_text_add(&text, ", %s", order);
  return rh_text_finish(&text, &deadlock->message);
}

rh_status rh_explain_hang(rh_job *job, rh_backend *backend, rh_cluster_options options,
                          const rh_run_options *run_options, rh_result *result) {
  inquiry q = {job, backend, options, run_options, {.assumptions = job->assumptions}};
  if (options.experiment)
    q.experiment = *options.experiment;
  q.experiment.holding = RH_HOLD_STEERING;
  q.experiment.asks_only_if_it_hangs = q.experiment.is_brief = true;
  q.options.record_all = false;
  rh_finding *deadlock = NULL;
  for (size_t i = 0; i < result->findings.count; i++) {
    q.has_lost_device |= result->findings.items[i].kind == RH_FINDING_DEVICE_LOST;
    q.has_race |= result->findings.items[i].kind == RH_FINDING_RACE;
    if (result->findings.items[i].kind == RH_FINDING_DEADLOCK)
      deadlock = &result->findings.items[i];
  }
  return deadlock ? explain(&q, result, deadlock) : RH_OK;
}
