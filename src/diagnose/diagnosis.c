#include "diagnose/diagnosis.h"

#include <string.h>

#include "diagnose/pattern_break.h"
#include "rehearse/run.h"
#include "rehearse/scenario.h"
#include "rehearse/sim.h"
#include "trace/to_scenario/convert.h"

enum {
  // A host that is held up stops within about this many calls, when its launch queue is full.
  MOST_CALLS_AHEAD = 1024,
  // Each takes a few KiB in the simulator, and one line of a log can claim a million.
  MOST_MISSING_SIMULATED = 1 << 17
};

typedef struct simulation {
  rh_context *context;
  rh_scenario *scenario;
  rh_backend *backend;
  rh_result *result;
} simulation;

static rh_status add_rank(const rh_diagnosis *d, rh_device_set *set, uint32_t rank) {
  return RH_PUSH(d->trace->arena, *set, (rh_device_id){(int32_t)rank});
}

bool rh_ranks_have(const rh_device_set *ranks, uint32_t rank) {
  size_t low = 0;
  for (size_t high = ranks->count; low < high;) {
    const size_t middle = (low + high) / 2;
    if ((uint32_t)ranks->items[middle].value < rank)
      low = middle + 1;
    else
      high = middle;
  }
  return low < ranks->count && (uint32_t)ranks->items[low].value == rank;
}

const rh_trace_call *rh_unfinished_call(const rh_trace *trace, uint32_t rank) {
  for (size_t i = 0; i < trace->ranks[rank].calls.count; i++) {
    const rh_trace_call *call = &trace->ranks[rank].calls.items[i];
    if (call->meeting && !call->is_finished &&
        (trace->is_dumps || call->shape->kind == RH_TRACE_INIT))
      return call;
  }
  return NULL;
}

static rh_status simulate(simulation *s, rh_diagnosis *d) {
  const rh_machine *machine;
  rh_job *job;
  RH_TRY(rh_context_create(&s->context));
  RH_TRY(rh_scenario_parse("reproducer", d->reproducer, strlen(d->reproducer), &s->scenario));
  RH_TRY(rh_scenario_build(s->scenario, s->context, NULL, 0, &job));
  RH_TRY(rh_machine_load(s->context, "h100", &machine));
  RH_TRY(rh_sim_create(s->context, machine, &s->backend));
  RH_TRY(rh_run(job, s->backend, NULL, NULL, &s->result));
  for (size_t i = 0; i < s->result->findings.count; i++) {
    const rh_finding *finding = &s->result->findings.items[i];
    if (finding->kind != RH_FINDING_DEADLOCK && finding->kind != RH_FINDING_MISMATCH)
      continue;
    d->line = finding->line;
    d->cause = finding->kind == RH_FINDING_MISMATCH ? RH_CAUSE_MISMATCH : RH_CAUSE_ABSENT;
    for (uint32_t c = 0; c < finding->culprits->count; c++)
      RH_TRY(RH_PUSH(d->trace->arena, d->culprits, finding->culprits->ids[c]));
    rh_device_set_sort(&d->culprits);
    if (d->culprits.count)
      return RH_OK;
  }
  return RH_FAIL(RH_INTERNAL, "some calls cannot end, but their scenario's outcome is '%s' %s",
                 rh_outcome_name(s->result->outcome), s->result->message ? s->result->message : "");
}

// Under one reading, asks the wait graph about the calls that cannot end.
static rh_status consult(rh_diagnosis *d, rh_interpretation reading) {
  rh_trace *trace = d->trace;
  bool is_stuck = false;
  *d =
      (rh_diagnosis){trace, .reading = reading, .missing = d->missing, .unfinished = d->unfinished};
  RH_TRY(rh_trace_replay(trace, reading, false));
  for (size_t i = 0; i < trace->meetings.count; i++)
    is_stuck |= rh_matched_call_is_open(trace->meetings.items[i]);
  if (!is_stuck)
    return RH_OK;
  if (d->missing.count > MOST_MISSING_SIMULATED)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "the job is past the limit of %d ranks that left nothing to read; give every "
                   "rank's file",
                   MOST_MISSING_SIMULATED);
  RH_TRY(rh_script_write(trace, reading, false, &d->reproducer));
  simulation s = {0};
  const rh_status status = simulate(&s, d);
  rh_result_destroy(s.result);
  rh_backend_destroy(s.backend);
  rh_scenario_destroy(s.scenario);
  rh_context_destroy(s.context);
  RH_TRY(status);
  if (d->cause == RH_CAUSE_ABSENT && rh_rank_stuck_call(&trace->ranks[d->culprits.items[0].value]))
    d->cause = RH_CAUSE_CYCLE;
  return RH_OK;
}

// Keeps the culprits of which `holds` is true, and says if there are any. Otherwise keeps all.
static bool narrow(rh_diagnosis *d, bool (*holds)(const rh_diagnosis *d, uint32_t rank)) {
  size_t kept = 0;
  for (size_t i = 0; i < d->culprits.count; i++)
    if (holds(d, (uint32_t)d->culprits.items[i].value))
      d->culprits.items[kept++] = d->culprits.items[i];
  d->culprits.count = kept ? kept : d->culprits.count;
  return kept > 0;
}

static bool is_missing(const rh_diagnosis *d, uint32_t rank) {
  return !d->trace->ranks[rank].path;
}

static bool is_idle(const rh_diagnosis *d, uint32_t rank) {
  return !rh_unfinished_call(d->trace, rank);
}

// Its fellows have finished the call that it is in.
static bool lags(const rh_diagnosis *d, uint32_t rank) {
  const rh_trace_call *call = rh_unfinished_call(d->trace, rank);
  return call && call->meeting->is_settled;
}

// Its GPU never reached a call that a fellow's has begun.
static bool has_not_begun(const rh_diagnosis *d, uint32_t rank) {
  const rh_trace_call *call = rh_unfinished_call(d->trace, rank);
  return call && !call->is_started && call->meeting->has_begun;
}

// Nothing keeps any rank from the call that it is in.
static bool is_in_front(const rh_diagnosis *d, uint32_t rank) {
  const rh_trace_call *call = rh_unfinished_call(d->trace, rank);
  return call && call->meeting->foremost == call->meeting->arrived;
}

static bool may_wait_for_missing(const rh_diagnosis *d, uint32_t rank) {
  const rh_trace_call *call = rh_unfinished_call(d->trace, rank);
  return d->missing.count && call && !call->meeting->is_settled &&
         (call->meeting->has_missing || call->group->is_inferred || call->group->unnamed);
}

static rh_status copy_ranks(rh_diagnosis *d, const rh_device_set *ranks) {
  d->culprits.count = 0;
  for (size_t i = 0; i < ranks->count; i++)
    RH_TRY(RH_PUSH(d->trace->arena, d->culprits, ranks->items[i]));
  return RH_OK;
}

// The culprits so far are in calls to which all their known fellows have come. A rank that dies
// leaves no trace, so such ranks are the likelier cause.
static rh_status blame_unfinished(rh_diagnosis *d) {
  if (narrow(d, lags))
    return RH_OK;
  if (!narrow(d, may_wait_for_missing)) {
    if (!narrow(d, has_not_begun))
      narrow(d, is_in_front);
    return RH_OK;
  }
  RH_TRY(consult(d, (rh_interpretation){.blames_missing = true}));
  if (!narrow(d, is_missing))
    RH_TRY(copy_ranks(d, &d->missing));
  d->cause = RH_CAUSE_MISSING;
  return RH_OK;
}

// The wait graph shows one cycle, and blames those on it whose wait is the rarest. Better evidence
// is that a few ranks, on any cycle, left their usual order.
static rh_status blame_cycle(rh_diagnosis *d, bool *has_evidence) {
  rh_device_set novel = {0};
  size_t stuck = 0;
  for (uint32_t i = 0; i < d->trace->rank_count; i++) {
    const rh_trace_call *call = rh_rank_stuck_call(&d->trace->ranks[i]);
    stuck += call != NULL;
    if (call && rh_breaks_pattern(d->trace, call, false))
      RH_TRY(add_rank(d, &novel, i));
  }
  *has_evidence = novel.count && 2 * novel.count <= stuck;
  d->culprits = *has_evidence ? novel : d->culprits;
  return RH_OK;
}

// With no majority, those who changed their call are to blame, or else all.
static rh_status blame_mismatch(rh_diagnosis *d) {
  const rh_trace_rank *rank = &d->trace->ranks[d->culprits.items[0].value];
  for (size_t i = 0; !d->mismatch && i < rank->calls.count; i++)
    if (rh_call_is_stuck(&rank->calls.items[i]) && rank->calls.items[i].meeting->disagrees)
      d->mismatch = rank->calls.items[i].meeting;
  for (size_t i = 0; !d->mismatch && i < d->trace->meetings.count; i++)
    if (d->trace->meetings.items[i]->disagrees && d->trace->meetings.items[i]->started)
      d->mismatch = d->trace->meetings.items[i];
  if (!d->mismatch)
    return RH_FAIL(RH_INTERNAL, "calls that agree were written as a mismatch");
  rh_device_set odd = {0}, novel = {0}, all = {0};
  for (const rh_trace_call *call = d->mismatch->calls; call; call = call->next_in_match) {
    RH_TRY(add_rank(d, &all, call->rank));
    if (!rh_shapes_agree(call->shape, d->mismatch->usual))
      RH_TRY(add_rank(d, &odd, call->rank));
  }
  const bool has_majority = 2 * odd.count < all.count;
  for (const rh_trace_call *call = d->mismatch->calls; !has_majority && call;
       call = call->next_in_match)
    if (rh_breaks_pattern(d->trace, call, true))
      RH_TRY(add_rank(d, &novel, call->rank));
  d->culprits = has_majority ? odd : novel.count ? novel : all;
  rh_device_set_sort(&d->culprits);
  return RH_OK;
}

static bool stops_soon(const rh_trace *trace) {
  for (uint32_t i = 0; i < trace->rank_count; i++) {
    const rh_trace_rank *rank = &trace->ranks[i];
    const rh_trace_call *call = rh_rank_stuck_call(rank);
    if (call && rank->calls.items + rank->calls.count - call > MOST_CALLS_AHEAD)
      return false;
  }
  return true;
}

// A log does not show that one stream waits for another, as PyTorch's do. So if the logs stop
// where ranks take communicators in opposite orders, that may be why.
static rh_status try_serial(rh_diagnosis *d) {
  bool has_evidence = false;
  RH_TRY(rh_trace_replay(d->trace, (rh_interpretation){.is_serial = true}, false));
  RH_TRY(consult(d, (rh_interpretation){.is_serial = stops_soon(d->trace)}));
  if (d->cause == RH_CAUSE_CYCLE)
    RH_TRY(blame_cycle(d, &has_evidence));
  if (d->cause == RH_CAUSE_CYCLE && !has_evidence && !d->trace->has_timeout)
    d->doubt =
        "the calls are on different streams, and hang only if one stream waits for the other "
        "or their kernels cannot overlap";
  return RH_OK;
}

static rh_status find_cause(rh_diagnosis *d) {
  bool has_evidence;
  RH_TRY(consult(d, (rh_interpretation){0}));
  if (d->cause == RH_CAUSE_MISMATCH)
    return blame_mismatch(d);
  if (d->cause == RH_CAUSE_CYCLE)
    return blame_cycle(d, &has_evidence);
  if (d->cause == RH_CAUSE_ABSENT)
    return narrow(d, is_idle) ? RH_OK : blame_unfinished(d);
  if (!d->trace->is_dumps)
    RH_TRY(try_serial(d));
  for (uint32_t i = 0; d->cause == RH_CAUSE_NONE && i < d->trace->rank_count; i++)
    if (!is_idle(d, i))
      RH_TRY(add_rank(d, &d->culprits, i));
  if (d->cause != RH_CAUSE_NONE || d->culprits.count == 0)
    return RH_OK;
  d->cause = RH_CAUSE_UNFINISHED;
  return blame_unfinished(d);
}

rh_status rh_diagnose(rh_trace *trace, rh_diagnosis *d) {
  *d = (rh_diagnosis){trace};
  for (uint32_t i = 0; i < trace->rank_count; i++) {
    const rh_trace_call *call = rh_unfinished_call(trace, i);
    if (is_missing(d, i))
      RH_TRY(add_rank(d, &d->missing, i));
    else if (trace->is_dumps ? call != NULL : !trace->ranks[i].has_closed)
      RH_TRY(add_rank(d, &d->unfinished, i));
    if (call) {
      call->meeting->foremost++;
      call->meeting->has_begun |= call->is_started;
    }
  }
  RH_TRY(find_cause(d));
  rh_diagnosis_weigh(d);
  for (uint32_t i = 0; d->cause != RH_CAUSE_NONE && i < trace->rank_count; i++)
    if (!rh_ranks_have(&d->culprits, i) && (rh_rank_stuck_call(&trace->ranks[i]) || !is_idle(d, i)))
      RH_TRY(add_rank(d, &d->waiting, i));
  return RH_OK;
}
