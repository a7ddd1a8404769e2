// A search under the job's own assumptions, and then under harsher ones.
#include "rehearse/search.h"

#include <stdlib.h>

#include "base/units.h"
#include "rehearse/mock.h"
#include "runtime/job/site.h"
#include "runtime/job/thunk.h"
#include "runtime/result/result.h"
#include "search/explorer.h"
#include "search/replay.h"

#define DEFAULT_BUDGET (30 * RH_SECOND)

// Each schedule fills the buffers anew, so with larger ones a search without them comes first.
#define CHEAP_BYTES_OF_VALUES 256e6

// CUDA's launch queue holds about a thousand. A job that turns `runtime_connect` off is believed,
// since NCCL has a setting for that.
static const rh_assumptions harshest = {{[RH_FIRST_USE_BLOCKS_HOST] = true,
                                         [RH_LAUNCH_QUEUE] = 1024,
                                         [RH_ABORT_WAITS_FOR_DEVICE] = true}};

typedef struct searcher {
  rh_search search;
  rh_arena arena;
  rh_explorer blank;     // what all its explorers start from
  bool is_settled;       // see rh_explorer
  const char *shortfall; // why schedules are left that could change the verdict, or NULL
  rh_reason shortfall_reason;
} searcher;

static rh_short_string format_action(const rh_host_action *action) {
  static const char *const plain[] = {[RH_ACTION_GPU_LOCK] = "takes the GPU's lock",
                                      [RH_ACTION_END] = "lets go of its locks",
                                      [RH_ACTION_ACQUIRE] = "comes to its next clique",
                                      [RH_ACTION_FINISH] = "finishes",
                                      [RH_ACTION_LOSS] = "loses its device"};
  if (plain[action->kind])
    return rh_format("%s", plain[action->kind]);
  if (action->kind == RH_ACTION_CLIQUE_LOCK)
    return rh_format("asks for the lock of clique %s", action->name);
  const rh_thunk *thunk = action->thunk;
  const bool is_mutex = thunk->info.kind == RH_THUNK_LOCK;
  return rh_format("%s%s%s (%s)", rh_site_thunk(thunk).text, is_mutex ? " " : "",
                   is_mutex ? thunk->subject : "", rh_site_line(thunk).text);
}

static rh_short_string format_decision(const rh_job *job, const rh_decision *decision) {
  const rh_turn *turn = &decision->turn;
  if (turn->kind == RH_TURN_FAULT)
    return rh_format("the %s strikes", rh_fault_name(job->faults.items[turn->number].kind));
  return rh_format("%s%s", format_action(&decision->action).text,
                   turn->kind == RH_TURN_TRANSFER ? " takes place"
                   : turn->kind == RH_TURN_LAUNCH ? " starts"
                                                  : "");
}

// A failure is run once more, as `run --schedule` would, which also explains a hang.
static rh_status take_witness(searcher *s, rh_explorer *e, rh_witness *witness) {
  rh_turn *turns;
  RH_TRY(RH_NEW(&s->arena, turns, e->witness.count));
  for (size_t i = 0; i < e->witness.count; i++) {
    const rh_decision *decision = &e->witness.items[i];
    turns[i] = decision->turn;
    RH_TRY(
        rh_arena_copy_string(&s->arena, format_decision(e->job, decision).text, &turns[i].action));
  }
  witness->schedule =
      (rh_schedule){e->witness_assumptions, turns, e->witness.count, e->run_mode.orders_teardown};
  if (!e->has_failed || e->result->outcome == RH_OUTCOME_LIMIT) {
    witness->result = e->result;
    e->result = NULL;
    return RH_OK;
  }
  const rh_run_mode run_mode = {.payload_policy = s->blank.run_mode.payload_policy,
                                .no_reduction = e->run_mode.no_reduction};
  return rh_replay_in_mode(
      (rh_run_request){e->job, e->backend, {e->options->limits}, .mode = &run_mode},
      &witness->schedule, &witness->result);
}

static rh_status close_explorer(rh_explorer *e, rh_status status) {
  rh_result_destroy(e->result);
  rh_arena_free(&e->arena);
  return status;
}

// A host that waits for a connection cannot get ahead of its peers, which rules out schedules that
// the job has once it is warmed up.
static bool do_connections_hide_schedules(const rh_explorer *e) {
  const uint64_t *assumed = e->run_mode.assumptions.values;
  return (rh_job_has_contention(e->job) || rh_job_has_teardown(e->job)) &&
         ((assumed[RH_RUNTIME_CONNECT] && rh_job_depends_on(e->job, RH_RUNTIME_CONNECT)) ||
          (assumed[RH_FIRST_USE_BLOCKS_HOST] &&
           rh_job_depends_on(e->job, RH_FIRST_USE_BLOCKS_HOST)));
}

static rh_status explore_cold_and_warm(rh_explorer *e) {
  if (!do_connections_hide_schedules(e))
    return rh_explore(e);
  e->reserve = (e->deadline - rh_monotonic_time()) / 2;
  RH_TRY(rh_explore(e));
  const bool is_exhausted_cold = e->is_exhausted;
  e->reserve = 0;
  // Hosts that never competed have one schedule, warm or cold.
  const bool has_one_schedule = e->schedules == 1 && !e->witness.count;
  if ((e->is_settled && !e->options->sees_all) || has_one_schedule)
    return RH_OK;
  e->run_mode.assumptions.values[RH_RUNTIME_CONNECT] = false;
  e->run_mode.assumptions.values[RH_FIRST_USE_BLOCKS_HOST] = false;
  e->is_exhausted = e->is_random = false;
  e->path.count = 0;
  e->states = (rh_map){0};
  RH_TRY(rh_explore(e));
  e->is_exhausted &= is_exhausted_cold;
  return RH_OK;
}

static rh_status search_as_assumed(searcher *s, rh_explorer *e) {
  rh_search *search = &s->search;
  RH_TRY(explore_cold_and_warm(e));
  search->verdict = e->has_failed ? RH_FAILS : RH_CLEAN;
  search->schedules = e->schedules;
  search->outcomes = e->outcomes;
  search->findings = e->findings;
  s->is_settled = e->is_settled;
  s->shortfall = NULL;
  const bool has_met_limit =
      e->limit && (e->limit_reason != RH_REASON_TIME_LIMIT || rh_monotonic_time() < e->deadline);
  s->shortfall_reason = has_met_limit ? e->limit_reason : RH_REASON_SEARCH_BUDGET;
  if (!e->is_settled && !e->is_exhausted)
    RH_TRY(rh_arena_copy_string(&s->arena, has_met_limit ? e->limit : "the budget ran out",
                                &s->shortfall));
  rh_result_destroy(search->witness.result);
  search->witness.result = NULL;
  return take_witness(s, e, &search->witness);
}

// `harsher` is a set of `1U << assumption`. A failure becomes a warning if `is_kept`.
static rh_status search_harsher(searcher *s, uint32_t harsher, bool is_kept, bool *fails) {
  rh_explorer e = s->blank;
  e.run_mode.payload_policy = RH_PAYLOAD_CONTROL_FLOW;
  e.run_mode.asks_only_if_it_hangs = true;
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++)
    if (harsher & 1U << a)
      e.run_mode.assumptions.values[a] = harshest.values[a];
  rh_status status = explore_cold_and_warm(&e);
  *fails = e.has_failed;
  s->search.are_warnings_exhaustive &= e.has_failed || e.is_exhausted;
  if (!rh_failed(status) && e.has_failed && is_kept)
    status = take_witness(s, &e, &s->search.warnings[s->search.warning_count++]);
  return close_explorer(&e, status);
}

// This tries all harsher assumptions together, and each alone only if that fails.
static rh_status find_warnings(searcher *s) {
  const rh_job *job = s->blank.job;
  uint32_t all = 0;
  bool fails = false;
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++) {
    const uint64_t own = job->assumptions.values[a];
    const bool blocks_if_set =
        a == RH_FIRST_USE_BLOCKS_HOST || a == RH_RUNTIME_CONNECT || a == RH_ABORT_WAITS_FOR_DEVICE;
    const bool is_harsher = blocks_if_set ? own < harshest.values[a] : own > harshest.values[a];
    all |= is_harsher && rh_job_depends_on(job, a) ? 1U << a : 0;
  }
  const bool is_one = !(all & (all - 1));
  if (all)
    RH_TRY(search_harsher(s, all, is_one, &fails));
  if (!fails || is_one)
    return RH_OK;
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++)
    if (all & 1U << a)
      RH_TRY(search_harsher(s, 1U << a, true, &fails));
  return s->search.warning_count ? RH_OK : search_harsher(s, all, true, &fails);
}

static bool are_values_cheap(const rh_job *job) {
  double bytes = 0;
  for (size_t i = 0; i < job->buffers.count; i++)
    if (job->buffers.items[i]->is_observed && !job->buffers.items[i]->affects_control_flow)
      bytes += job->buffers.items[i]->total_bytes;
  return bytes <= CHEAP_BYTES_OF_VALUES;
}

static rh_status search_with_payload(searcher *s, rh_payload_policy payload_policy) {
  s->blank.run_mode.payload_policy = payload_policy;
  rh_explorer e = s->blank;
  return close_explorer(&e, search_as_assumed(s, &e));
}

// A hang needs no values, and is found even if they do not fit in memory.
static rh_status search_with_values(searcher *s) {
  if (are_values_cheap(s->blank.job))
    return search_with_payload(s, RH_PAYLOAD_OBSERVED);
  RH_TRY(search_with_payload(s, RH_PAYLOAD_CONTROL_FLOW));
  const bool has_stopped = s->search.witness.result->outcome != RH_OUTCOME_COMPLETED;
  return (s->is_settled && has_stopped) || s->shortfall
             ? RH_OK
             : search_with_payload(s, RH_PAYLOAD_OBSERVED);
}

// The first warning becomes the search's failure.
static void promote_warning(rh_search *search) {
  rh_result_destroy(search->witness.result);
  search->witness = search->warnings[0];
  search->verdict = RH_FAILS;
  memmove(search->warnings, search->warnings + 1,
          --search->warning_count * sizeof *search->warnings);
}

static rh_status add_caveat_check(const rh_search *search, const char *subject) {
  rh_result *result = search->witness.result;
  RH_TRY(rh_result_add_check(result, subject, RH_UNDECIDED, search->caveat));
  result->checks.items[result->checks.count - 1].reason = search->reason;
  return RH_OK;
}

// A failure that the job expects, and that has not shown, may lie in the schedules that are left.
static rh_status leave_open(searcher *s) {
  rh_result *result = s->search.witness.result;
  s->search.caveat = s->shortfall;
  s->search.reason = s->shortfall_reason;
  for (size_t i = 0; i < result->checks.count; i++)
    if (result->checks.items[i].verdict == RH_FAILED)
      result->checks.items[i].verdict = RH_UNDECIDED;
  return add_caveat_check(&s->search, "schedules");
}

// Adds what the search itself established to the checks of its witness, from which all else
// follows.
static rh_status conclude(searcher *s) {
  rh_search *search = &s->search;
  const bool is_strict = s->blank.options->is_strict;
  const bool is_promoted = is_strict && search->warning_count;
  if (is_promoted)
    promote_warning(search);
  rh_result *result = search->witness.result;
  if (s->shortfall)
    RH_TRY(leave_open(s));
  else if (!s->is_settled && !is_promoted)
    RH_TRY(rh_result_add_check(result, "schedules", RH_PASSED, "all were searched"));
  if (!search->are_warnings_exhaustive && !is_promoted) {
    search->caveat = "under harsher assumptions the search did not finish";
    search->reason = RH_REASON_SEARCH_BUDGET;
    if (is_strict)
      RH_TRY(add_caveat_check(search, "harsher assumptions"));
  }
  if (search->verdict != RH_CLEAN || rh_result_verdict(result) != RH_UNDECIDED)
    return RH_OK;
  search->verdict = RH_INCONCLUSIVE;
  for (const rh_check *check = result->checks.items; !search->caveat; check++)
    if (check->verdict == RH_UNDECIDED)
      RH_TRY(rh_arena_copy_string(
          &s->arena, rh_format("%s: %s", check->subject, check->detail).text, &search->caveat));
  return RH_OK;
}

static rh_status search_job(searcher *s) {
  rh_job *job = s->blank.job;
  const rh_search_options *options = s->blank.options;
  RH_TRY(rh_job_seal(job));
  RH_TRY(rh_mock_create(job->context, &s->blank.backend));
  s->blank.deadline =
      rh_time_after(rh_monotonic_time(), options->budget ? options->budget : DEFAULT_BUDGET);
  s->blank.run_mode =
      (rh_run_mode){job->assumptions, .is_brief = true, .no_reduction = options->is_plain};
  RH_TRY(search_with_values(s));
  s->search.are_warnings_exhaustive = true;
  if (!s->shortfall && !s->is_settled && s->search.outcomes == 1U << RH_OUTCOME_COMPLETED &&
      !options->skips_harsher)
    RH_TRY(find_warnings(s));
  return conclude(s);
}

rh_status rh_search_job(rh_job *job, const rh_search_options *options, rh_search **search) {
  const rh_search_options chosen = options ? *options : (rh_search_options){0};
  searcher *s = calloc(1, sizeof *s);
  RH_TRY(rh_allocated(s));
  s->blank = (rh_explorer){job, .options = &chosen};
  const rh_status status = search_job(s);
  rh_backend_destroy(s->blank.backend);
  s->blank = (rh_explorer){0};
  if (rh_failed(status))
    rh_search_destroy(&s->search);
  else
    *search = &s->search;
  return status;
}

void rh_search_destroy(rh_search *search) {
  if (!search)
    return;
  searcher *s = RH_CONTAINER(search, searcher, search);
  rh_result_destroy(search->witness.result);
  for (size_t i = 0; i < search->warning_count; i++)
    rh_result_destroy(search->warnings[i].result);
  rh_arena_free(&s->arena);
  free(s);
}
