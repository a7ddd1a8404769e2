#include "search/explorer.h"

#include "base/units.h"
#include "run/run.h"
#include "runtime/job/thunk.h"

// Past this many states, more are not remembered; they are only searched again.
enum {
  MOST_STATES = 1 << 22
};

// Each host gets a random priority, and the highest goes first. Some runs draw the priorities anew
// at each choice point, and others keep them for longer, which lets one host get far ahead of
// another.
static size_t choose_at_random(const rh_explorer *e, const rh_choice_point *point) {
  static const size_t lifetimes[] = {1, SIZE_MAX, 3, 8, 1, SIZE_MAX, 5, 64};
  const uint64_t draws = point->depth / lifetimes[e->schedules % RH_LENGTH(lifetimes)];
  const uint64_t seed = rh_mix(rh_mix(rh_mix(e->options->seed + 1) + e->schedules) + draws);
  size_t best = 0;
  uint64_t highest = 0;
  for (size_t i = 0; i < point->count; i++) {
    const rh_turn *turn = &point->actions[i].turn;
    const uint64_t who = (uint64_t)turn->device.value << 32 | turn->kind << 30 | turn->program;
    const uint64_t priority = rh_mix(seed + who + rh_mix(turn->number) + turn->peer);
    best = priority > highest ? i : best;
    highest = RH_MAX_OF(highest, priority);
  }
  return best;
}

static rh_status choose(const rh_run_mode *run_mode, const rh_choice_point *point, size_t *choice) {
  rh_explorer *e = run_mode->state;
  const bool is_new = point->depth == e->path.count;
  if (is_new && !e->is_random && !run_mode->no_reduction) {
    e->met_known_state = rh_map_get(&e->states, point->state);
    if (e->met_known_state)
      return RH_FAIL(RH_RESOURCE_EXHAUSTED, "the rest of this run has been searched");
    if (e->states.count < MOST_STATES)
      RH_TRY(rh_map_put(&e->states, &e->arena, point->state, e));
  }
  if (is_new)
    RH_TRY(RH_PUSH(&e->arena, e->path,
                   (rh_decision){.choice = e->is_random ? choose_at_random(e, point) : 0}));
  *choice = e->path.items[point->depth].choice;
  if (*choice >= point->count)
    return RH_FAIL(RH_INTERNAL, "the same choices led to another run");
  const rh_enabled_action *chosen = &point->actions[*choice];
  e->path.items[point->depth] =
      (rh_decision){chosen->turn, chosen->action, *choice, point->persistent_set_size};
  return RH_OK;
}

static rh_status keep_as_witness(rh_explorer *e, rh_result **result) {
  rh_result_destroy(e->result);
  e->result = *result;
  *result = NULL;
  e->witness_assumptions = e->run_mode.assumptions;
  e->witness.count = 0;
  for (size_t i = 0; i < e->path.count; i++)
    RH_TRY(RH_PUSH(&e->arena, e->witness, e->path.items[i]));
  return RH_OK;
}

static size_t count_undecided(const rh_result *result) {
  size_t count = 0;
  for (size_t i = 0; i < result->checks.count; i++)
    count += result->checks.items[i].verdict == RH_UNDECIDED;
  return count;
}

// An unexpected failure ends the search. An expected one ends it only if the job must fail and
// passed all its checks; a job that may also complete is searched on for other failures.
static bool settles_search(const rh_explorer *e, const rh_result *failure) {
  const bool may_complete = e->job->expected.outcomes & 1U << RH_OUTCOME_COMPLETED;
  return rh_result_verdict(failure) == RH_FAILED || (failure->passed && !may_complete);
}

// A failure is a better witness than a success. Otherwise the better run is one that settles the
// search, or that left fewer checks undecided.
static bool is_better_witness(const rh_explorer *e, const rh_result *result, bool fails) {
  if (!e->result || fails != e->has_failed)
    return !e->result || fails;
  return !e->is_settled && ((fails && settles_search(e, result)) ||
                            count_undecided(result) < count_undecided(e->result));
}

static rh_status assess(rh_explorer *e, rh_result **ran) {
  const rh_result *result = *ran;
  if (e->observe)
    RH_TRY(e->observe(e, result));
  uint32_t findings = 0;
  for (size_t i = 0; i < result->findings.count; i++)
    findings |= 1U << result->findings.items[i].kind;
  const bool is_limit = result->outcome == RH_OUTCOME_LIMIT;
  if (is_limit && !e->limit) {
    e->limit_reason = result->reason;
    RH_TRY(rh_arena_copy_string(&e->arena, result->message, &e->limit));
  }
  e->outcomes |= is_limit ? 0 : 1U << result->outcome;
  e->findings |= findings;
  // A fault that was asked for is no failure, if the job gets over it.
  findings &= ~(1U << RH_FINDING_DEVICE_LOST);
  const bool fails = (!is_limit && result->outcome != RH_OUTCOME_COMPLETED) ||
                     (findings && !e->run_mode.asks_only_if_it_hangs);
  const bool is_kept = is_better_witness(e, result, fails);
  e->has_failed |= fails;
  e->is_settled |= fails && settles_search(e, result);
  return is_kept ? keep_as_witness(e, ran) : RH_OK;
}

// The default budget limits how many schedules are tried, and not how long a finite job may be.
static bool is_exempt_from_deadline(const rh_explorer *e) {
  if (e->options->budget || e->path.count || e->is_random)
    return false;
  for (size_t i = 0; i < e->job->thunks.count; i++)
    if (e->job->thunks.items[i]->info.kind == RH_THUNK_WHILE)
      return false;
  return true;
}

static rh_status run_once(rh_explorer *e) {
  rh_cluster_options options = {e->options->limits, .no_fold = e->options->no_fold};
  const rh_nanoseconds left = RH_MAX_OF(e->deadline - rh_monotonic_time(), 1);
  if (!is_exempt_from_deadline(e))
    options.limits.time = options.limits.time ? RH_MIN_OF(options.limits.time, left) : left;
  rh_result *result;
  e->met_known_state = false;
  RH_TRY(rh_run_in_mode(&(rh_run_request){e->job, e->backend, options, .mode = &e->run_mode},
                        &result));
  e->schedules++;
  const rh_status status = e->met_known_state ? RH_OK : assess(e, &result);
  rh_result_destroy(result);
  return status;
}

// Cuts the path back to the last choice point that has an untried action, and chooses that.
static bool backtrack(rh_explorer *e) {
  for (; e->path.count; e->path.count--) {
    rh_decision *last = &e->path.items[e->path.count - 1];
    if (++last->choice < last->persistent_set_size)
      return true;
  }
  return false;
}

rh_status rh_explore(rh_explorer *e) {
  const uint64_t most = e->options->most_schedules ? e->options->most_schedules : UINT64_MAX;
  const rh_nanoseconds start = rh_monotonic_time();
  const rh_nanoseconds end = e->deadline - e->reserve;
  e->run_mode.choose = choose;
  e->run_mode.state = e;
  e->run_mode.orders_teardown = rh_job_has_teardown(e->job);
  for (;;) {
    RH_TRY(run_once(e));
    if (e->is_settled && !e->options->sees_all)
      return RH_OK;
    if (!e->is_random && !backtrack(e)) {
      e->is_exhausted = !e->limit;
      return RH_OK;
    }
    const rh_nanoseconds now = rh_monotonic_time();
    if (now >= end || e->schedules >= most)
      return RH_OK;
    e->is_random |= now - start > (end - start) / 2 || e->schedules > most / 2;
    if (e->is_random)
      e->path.count = 0;
  }
}
