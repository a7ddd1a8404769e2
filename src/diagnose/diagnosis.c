#include "diagnose/diagnosis.h"

#include <assert.h>

#include "diagnose/pattern_break.h"
#include "diagnose/wait_analysis.h"
#include "diagnose/wait_cycles.h"
#include "trace/to_scenario/convert.h"

enum {
  // A host that is held up stops within about this many calls, when its launch queue is full.
  MOST_CALLS_AHEAD = 1024,
  // Each takes a few KiB in the engine, and one line of a log can claim a million.
  MOST_MISSING_RANKS = 1 << 17
};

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

const rh_trace_event *rh_unfinished_call(const rh_trace *trace, uint32_t rank) {
  for (size_t i = 0; i < trace->ranks[rank].events.count; i++) {
    const rh_trace_event *call = &trace->ranks[rank].events.items[i];
    if (call->match && !rh_event_is_finished(call) &&
        (trace->source->has_completion || call->signature->variant == RH_CALL_INIT))
      return call;
  }
  return NULL;
}

// Gloo lets a program go on, and so take a dump, just before it retires a call.
const rh_trace_event *rh_lagging_call(const rh_trace *trace, uint32_t rank) {
  const rh_trace_rank *own = &trace->ranks[rank];
  for (size_t i = 0; trace->source->has_completion && !own->hides_failure && i < own->events.count;
       i++) {
    const rh_trace_event *call = &own->events.items[i];
    if (!rh_event_is_finished(call) && call->match && call->match->is_settled &&
        (rh_call_needs_all_ranks(call->match->usual) ||
         call->match->usual->kind == RH_THUNK_ALL_TO_ALL))
      return call;
  }
  return NULL;
}

// In logs only the end of a communicator shows that its calls ended, and those before them on
// their streams.
static bool has_unended_call(const rh_trace *trace, uint32_t rank) {
  const rh_trace_rank *own = &trace->ranks[rank];
  uint64_t ended = 0;
  if (trace->source->has_completion)
    return rh_unfinished_call(trace, rank) != NULL;
  for (size_t i = own->events.count; i-- > 0;) {
    const rh_trace_event *call = &own->events.items[i];
    const uint64_t stream = call->stream < 64 ? (uint64_t)1 << call->stream : 0;
    if (rh_event_is_finished(call))
      ended |= stream;
    else if (!(ended & stream))
      return true;
  }
  return !own->has_closed;
}

// Under one interpretation, asks the engine about the calls that cannot end.
static rh_status consult_engine(rh_diagnosis *d, rh_interpretation interpretation) {
  const rh_trace *trace = d->trace;
  d->cause = RH_CAUSE_NONE;
  d->culprits.count = 0;
  d->is_reproducible = false;
  RH_TRY(rh_dry_run_unsettled(&d->run, interpretation));
  for (size_t i = 0; i < trace->matches.count; i++)
    d->is_reproducible |= rh_dry_run_is_open(&d->run, trace->matches.items[i]);
  if (!d->is_reproducible)
    return RH_OK;
  if (d->missing.count > MOST_MISSING_RANKS)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "the job is past the limit of %d ranks that left nothing to read; give every "
                   "rank's file",
                   MOST_MISSING_RANKS);
  rh_wait_analysis analysis;
  RH_TRY(rh_analyse_waits(&d->run, &analysis));
  if (!analysis.culprits.count) {
    d->is_reproducible = false;
    d->doubt = "the earliest calls are lost, and the rest can be paired in more than one way";
    return RH_OK;
  }
  d->culprits = analysis.culprits;
  d->site = analysis.site;
  d->cause = analysis.is_mismatch ? RH_CAUSE_MISMATCH
             : rh_dry_run_stuck_call(&d->run, (uint32_t)d->culprits.items[0].value)
                 ? RH_CAUSE_CYCLE
                 : RH_CAUSE_ABSENT;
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

// Whether others have finished the call that the rank is in.
static bool lags(const rh_diagnosis *d, uint32_t rank) {
  const rh_trace_event *call = rh_unfinished_call(d->trace, rank);
  return call && call->match->is_settled;
}

// Whether the rank's GPU never reached a call that another's has started.
static bool has_not_started(const rh_diagnosis *d, uint32_t rank) {
  const rh_trace_event *call = rh_unfinished_call(d->trace, rank);
  return call && call->state == RH_EVENT_ISSUED && d->fronts[call->match->index].has_started;
}

// Whether the rank's call is the first unfinished one of every rank that made it.
static bool is_in_front(const rh_diagnosis *d, uint32_t rank) {
  const rh_trace_event *call = rh_unfinished_call(d->trace, rank);
  return call && d->fronts[call->match->index].ranks == call->match->arrived;
}

static bool may_wait_for_missing(const rh_diagnosis *d, uint32_t rank) {
  const rh_trace_event *call = rh_unfinished_call(d->trace, rank);
  return d->missing.count && call && !call->match->is_settled &&
         (call->match->has_missing || call->group->is_inferred || call->group->unnamed);
}

static rh_status copy_ranks(rh_diagnosis *d, const rh_device_set *ranks) {
  d->culprits.count = 0;
  for (size_t i = 0; i < ranks->count; i++)
    RH_TRY(RH_PUSH(d->trace->arena, d->culprits, ranks->items[i]));
  return RH_OK;
}

// The culprits so far are in calls that all known members have made. A rank that dies
// leaves no trace, so such ranks are the likelier cause.
static rh_status blame_unfinished(rh_diagnosis *d) {
  if (narrow(d, lags))
    return RH_OK;
  if (!narrow(d, may_wait_for_missing)) {
    if (!narrow(d, has_not_started))
      narrow(d, is_in_front);
    return RH_OK;
  }
  RH_TRY(consult_engine(d, (rh_interpretation){.blames_missing = true}));
  if (!narrow(d, is_missing))
    RH_TRY(copy_ranks(d, &d->missing));
  d->cause = RH_CAUSE_MISSING;
  return RH_OK;
}

// The culprit is on every cycle, and if some of those left their usual order, it is one of them. If
// no rank is on every cycle, several are at fault: the few that left their order, or else those
// whose wait is the rarest on the cycle that the wait graph shows.
static rh_status blame_cycle(rh_diagnosis *d, bool *has_evidence) {
  rh_device_set common, off_pattern = {0};
  size_t stuck = 0;
  RH_TRY(rh_ranks_on_every_cycle(&d->run, &common));
  for (uint32_t i = 0; i < d->trace->rank_count; i++) {
    const rh_trace_event *call = rh_dry_run_stuck_call(&d->run, i);
    stuck += call != NULL;
    if (call && (common.count == 0 || rh_ranks_have(&common, i)) &&
        rh_breaks_pattern(d->trace, call, false))
      RH_TRY(add_rank(d, &off_pattern, i));
  }
  *has_evidence = off_pattern.count && 2 * off_pattern.count <= stuck;
  d->culprits = *has_evidence ? off_pattern : common.count ? common : d->culprits;
  return RH_OK;
}

// With no majority, those who changed their call are to blame, if they are on one side only.
static rh_status blame_mismatch(rh_diagnosis *d) {
  const rh_trace_rank *rank = &d->trace->ranks[d->culprits.items[0].value];
  for (size_t i = 0; !d->mismatch && i < rank->events.count; i++)
    if (rh_dry_run_is_stuck(&d->run, &rank->events.items[i]) &&
        rank->events.items[i].match->disagrees)
      d->mismatch = rank->events.items[i].match;
  for (size_t i = 0; !d->mismatch && i < d->trace->matches.count; i++)
    if (d->trace->matches.items[i]->disagrees &&
        d->run.matches[d->trace->matches.items[i]->index].started)
      d->mismatch = d->trace->matches.items[i];
  if (!d->mismatch)
    return RH_FAIL(RH_INTERNAL, "calls that agree were written as a mismatch");
  rh_device_set odd = {0}, off_pattern = {0}, all = {0};
  RH_EACH_MATCHED(call, d->mismatch) {
    // An unknown call agrees with any other, so it has no vote.
    if (call->signature->variant == RH_CALL_UNKNOWN)
      continue;
    RH_TRY(add_rank(d, &all, call->rank));
    if (!rh_call_signatures_agree(call->signature, d->mismatch->usual))
      RH_TRY(add_rank(d, &odd, call->rank));
  }
  const bool has_majority = 2 * odd.count < all.count;
  bool has_usual_changed = false, has_odd_changed = false;
  for (const rh_trace_event *call = d->mismatch->calls; !has_majority && call;
       call = call->next_in_match) {
    if (call->signature->variant == RH_CALL_UNKNOWN || !rh_breaks_pattern(d->trace, call, true))
      continue;
    const bool is_usual = rh_call_signatures_agree(call->signature, d->mismatch->usual);
    has_usual_changed |= is_usual;
    has_odd_changed |= !is_usual;
    RH_TRY(add_rank(d, &off_pattern, call->rank));
  }
  d->is_tied = !has_majority && has_usual_changed == has_odd_changed;
  d->culprits = has_majority ? odd : d->is_tied ? all : off_pattern;
  rh_device_set_sort(&d->culprits);
  return RH_OK;
}

bool rh_do_hosts_stop_soon(const rh_dry_run *run) {
  for (uint32_t i = 0; i < run->trace->rank_count; i++) {
    const rh_trace_rank *rank = &run->trace->ranks[i];
    const rh_trace_event *call = rh_dry_run_stuck_call(run, i);
    if (call && rank->events.items + rank->events.count - call > MOST_CALLS_AHEAD)
      return false;
  }
  return true;
}

// A log does not show that one stream waits for another, as PyTorch's do. So if the logs stop
// where ranks take communicators in opposite orders, that may be why. And a rank that seems absent
// may only be waiting for an earlier call on another stream.
static rh_status try_serial(rh_diagnosis *d) {
  bool has_evidence = false;
  RH_TRY(rh_dry_run_unsettled(&d->run, (rh_interpretation){.is_serial = true}));
  RH_TRY(consult_engine(d, (rh_interpretation){.is_serial = rh_do_hosts_stop_soon(&d->run)}));
  if (d->cause == RH_CAUSE_CYCLE)
    RH_TRY(blame_cycle(d, &has_evidence));
  if (d->cause == RH_CAUSE_CYCLE && !has_evidence && !d->trace->has_timeout)
    d->doubt =
        "the calls are on different streams, and hang only if one stream waits for the other "
        "or their kernels cannot overlap";
  return RH_OK;
}

// A rank that never ends a call that the others ended is at fault, whatever else it holds up. So is
// one that is in no call, while others wait for it.
static rh_status blame_lagging(rh_diagnosis *d, bool *is_blamed) {
  rh_device_set lagging = {0};
  for (uint32_t i = 0; i < d->trace->rank_count; i++)
    if (rh_lagging_call(d->trace, i))
      RH_TRY(add_rank(d, &lagging, i));
  *is_blamed = lagging.count > 0;
  if (!*is_blamed)
    return RH_OK;
  for (size_t i = 0;
       d->cause == RH_CAUSE_ABSENT && !d->trace->source->is_sparse && i < d->culprits.count; i++)
    if (is_idle(d, (uint32_t)d->culprits.items[i].value))
      RH_TRY(RH_PUSH(d->trace->arena, lagging, d->culprits.items[i]));
  rh_device_set_sort(&lagging);
  d->culprits = lagging;
  d->cause = RH_CAUSE_UNFINISHED;
  return RH_OK;
}

static bool is_free(const rh_diagnosis *d, uint32_t rank) {
  return !rh_dry_run_stuck_call(&d->run, rank);
}

// Whether the rank is stuck in a call that it did not make again. A group recurs in each step.
static bool is_stuck_in_last_step(const rh_diagnosis *d, uint32_t rank) {
  const rh_trace_event *stuck = rh_dry_run_stuck_call(&d->run, rank);
  for (const rh_trace_event *call = rh_last_event(&d->trace->ranks[rank]); stuck && call > stuck;
       call--)
    if (call->group == stuck->group && call->signature == stuck->signature)
      return false;
  return stuck != NULL;
}

// A log does not show groups either. A rank that seems absent may be waiting in a send or a receive
// that was taken to be in one, so the ranks that are free even with no groups are the culprits.
static rh_status spare_ungrouped(rh_diagnosis *d) {
  const rh_interpretation taken = d->run.interpretation;
  if (d->trace->source->has_completion)
    return RH_OK;
  RH_TRY(rh_dry_run_unsettled(&d->run, (rh_interpretation){taken.is_serial, .is_ungrouped = true}));
  if (!narrow(d, is_free) && is_stuck_in_last_step(d, (uint32_t)d->culprits.items[0].value))
    d->doubt = "the suspects are absent only if their last sends and receives were in groups";
  return rh_dry_run_unsettled(&d->run, taken);
}

// The awaited ranks are in calls that could end, and did not. Any rank in such a call may be at
// fault, whether or not another waits for it.
static rh_status blame_behind_absent(rh_diagnosis *d) {
  const rh_device_set awaited = d->culprits;
  d->culprits = (rh_device_set){0};
  for (uint32_t i = 0; i < d->trace->rank_count; i++) {
    const rh_trace_event *call = rh_unfinished_call(d->trace, i);
    if (rh_ranks_have(&awaited, i) || (call && !rh_dry_run_is_open(&d->run, call->match)))
      RH_TRY(add_rank(d, &d->culprits, i));
  }
  RH_TRY(blame_unfinished(d));
  for (size_t i = 0; d->cause == RH_CAUSE_ABSENT && i < d->culprits.count; i++)
    if (!rh_ranks_have(&awaited, (uint32_t)d->culprits.items[i].value))
      d->cause = RH_CAUSE_UNFINISHED;
  return RH_OK;
}

static rh_status find_cause(rh_diagnosis *d) {
  bool has_evidence;
  RH_TRY(consult_engine(d, (rh_interpretation){0}));
  if (d->cause == RH_CAUSE_MISMATCH)
    RH_TRY(blame_mismatch(d));
  // Messages are paired from the last that finished, which is wrong where a rank lags.
  if (d->cause == RH_CAUSE_MISMATCH && !rh_event_is_message(d->mismatch->calls))
    return RH_OK;
  RH_TRY(blame_lagging(d, &has_evidence));
  if (has_evidence || d->cause == RH_CAUSE_MISMATCH)
    return RH_OK;
  if (d->cause == RH_CAUSE_CYCLE)
    return blame_cycle(d, &has_evidence);
  if (d->cause != RH_CAUSE_MISMATCH && !d->trace->source->has_stream_edges)
    RH_TRY(try_serial(d));
  if (d->cause == RH_CAUSE_MISMATCH)
    return blame_mismatch(d);
  if (d->cause == RH_CAUSE_ABSENT)
    return narrow(d, is_idle) ? spare_ungrouped(d) : blame_behind_absent(d);
  for (uint32_t i = 0; d->cause == RH_CAUSE_NONE && i < d->trace->rank_count; i++)
    if (!is_idle(d, i))
      RH_TRY(add_rank(d, &d->culprits, i));
  if (d->cause != RH_CAUSE_NONE || d->culprits.count == 0)
    return RH_OK;
  d->cause = RH_CAUSE_UNFINISHED;
  return blame_unfinished(d);
}

static bool is_in_complete_call(const rh_diagnosis *d, uint32_t rank) {
  const rh_trace_event *call = rh_unfinished_call(d->trace, rank);
  return is_in_front(d, rank) && !call->group->is_inferred &&
         call->match->arrived == call->group->members.count;
}

static bool is_behind(const rh_diagnosis *d, uint32_t rank) {
  return is_idle(d, rank) && d->trace->ranks[rank].is_behind;
}

// A sparse source shows neither all of a group's members nor all of a rank's calls, so the lack of
// a call proves nothing. What is left to suspect is the ranks that are not known to be in one.
static rh_status blame_sparsely(rh_diagnosis *d) {
  const rh_trace *trace = d->trace;
  if (!d->culprits.count || d->cause == RH_CAUSE_MISMATCH ||
      rh_lagging_call(trace, (uint32_t)d->culprits.items[0].value) || narrow(d, is_behind) ||
      narrow(d, is_in_complete_call))
    return RH_OK;
  d->is_reproducible &= d->cause == RH_CAUSE_MISSING;
  d->culprits = (rh_device_set){0};
  for (uint32_t i = 0; i < trace->rank_count; i++)
    if (is_idle(d, i) && !trace->ranks[i].has_timed_out)
      RH_TRY(add_rank(d, &d->culprits, i));
  d->cause = d->culprits.count ? RH_CAUSE_MISSING : RH_CAUSE_UNFINISHED;
  if (d->culprits.count > 1)
    d->doubt = "several ranks say nothing, and some may have been ended before they could";
  else if (d->culprits.count == 0)
    d->doubt = "every rank that is seen waits, and nothing shows for whom";
  else if (trace->is_partial)
    d->doubt = "some messages give no rank, and may be the suspect's";
  else if (trace->rank_count % 2 && trace->groups.count && trace->groups.items[0]->is_inferred)
    d->doubt = "the ranks that are seen are odd in number, so more may say nothing";
  return RH_OK;
}

static size_t count_stale(const rh_diagnosis *d, const rh_device_set *ranks) {
  size_t count = 0;
  for (uint32_t i = 0; i < d->trace->rank_count; i++)
    count += d->trace->ranks[i].is_stale && (!ranks || rh_ranks_have(ranks, i));
  return count;
}

// Whether the awaited ranks only seem late because their dumps were taken earlier.
static bool was_dumped_early(const rh_diagnosis *d) {
  if (d->trace->has_timeout || !d->trace->source->is_snapshot)
    return false;
  return d->cause == RH_CAUSE_UNFINISHED
             ? count_stale(d, NULL) > 0
             : d->cause == RH_CAUSE_ABSENT && count_stale(d, &d->culprits) == d->culprits.count;
}

// A timeout proves a hang where the calls show none.
static void blame_for_timeout(rh_diagnosis *d) {
  if (d->missing.count) {
    d->cause = RH_CAUSE_MISSING;
    d->culprits = d->missing;
  } else if (d->unfinished.count && d->trace->matches.count) {
    d->cause = RH_CAUSE_UNFINISHED;
    d->culprits = d->unfinished;
  }
}

rh_status rh_diagnose(rh_trace *trace, rh_diagnosis *d) {
  *d = (rh_diagnosis){trace, {trace}};
  RH_TRY(RH_NEW(trace->arena, d->fronts, trace->matches.count));
  for (uint32_t i = 0; i < trace->rank_count; i++) {
    const rh_trace_event *call = rh_unfinished_call(trace, i);
    if (is_missing(d, i))
      RH_TRY(add_rank(d, &d->missing, i));
    else if (has_unended_call(trace, i))
      RH_TRY(add_rank(d, &d->unfinished, i));
    if (call) {
      d->fronts[call->match->index].ranks++;
      d->fronts[call->match->index].has_started |= call->state == RH_EVENT_STARTED;
    }
  }
  RH_TRY(find_cause(d));
  if (trace->source->is_sparse)
    RH_TRY(blame_sparsely(d));
  if (was_dumped_early(d)) {
    d->cause = RH_CAUSE_NONE;
    d->culprits.count = 0;
    d->is_reproducible = false;
  }
  if (d->cause == RH_CAUSE_NONE && trace->has_timeout && !trace->source->is_sparse)
    blame_for_timeout(d);
  if (d->cause == RH_CAUSE_UNFINISHED && d->culprits.count == trace->rank_count)
    d->culprits = (rh_device_set){0};
  for (uint32_t i = 0; d->cause != RH_CAUSE_NONE && i < trace->rank_count; i++)
    if (!rh_ranks_have(&d->culprits, i) && (rh_dry_run_stuck_call(&d->run, i) || !is_idle(d, i)))
      RH_TRY(add_rank(d, &d->waiting, i));
  rh_diagnosis_weigh(d);
  return RH_OK;
}

rh_status rh_diagnosis_write_reproducer(rh_diagnosis *d, const char **text) {
  assert(d->is_reproducible);
  return rh_trace_write_reproducer(&d->run, &d->site, text, &d->line);
}

rh_status rh_diagnosis_write_scenario(rh_diagnosis *d, const char **text) {
  rh_trace *trace = d->trace;
  for (size_t i = 0; i < trace->matches.count; i++)
    if (trace->matches.items[i]->is_settled &&
        trace->matches.items[i]->arrived < trace->matches.items[i]->expected)
      rh_trace_match_drop(trace->matches.items[i]);
  rh_trace_prune_matches(trace);
  if (d->cause == RH_CAUSE_NONE)
    rh_dry_run_drop_open(&d->run);
  return rh_trace_write_scenario(&d->run, text);
}
