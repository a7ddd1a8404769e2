// Decides how far a cause can be trusted. What looks like a hang may come only from the way in
// which the logs or dumps were taken.
#include "diagnose/diagnosis.h"

static size_t count_culprits(const rh_diagnosis *d, bool (*holds)(const rh_trace_rank *rank)) {
  size_t count = 0;
  for (size_t i = 0; i < d->culprits.count; i++)
    count += holds(&d->trace->ranks[d->culprits.items[i].value]);
  return count;
}

static bool is_stale(const rh_trace_rank *rank) {
  return rank->is_stale;
}

static bool is_damaged(const rh_trace_rank *rank) {
  return rank->is_damaged;
}

// Gloo lets the program go on, and so take a dump, just before it retires a call.
static bool is_about_to_retire(const rh_trace_rank *rank) {
  const rh_trace_event *last = rh_last_event(rank);
  return rank->hides_failure && last && last->match && last->match->is_settled;
}

static bool has_stale_rank(const rh_trace *trace) {
  for (uint32_t i = 0; i < trace->rank_count; i++)
    if (trace->ranks[i].is_stale)
      return true;
  return false;
}

// The ranks of a hung communicator stop at two places, before the call and at their next wait. A
// job that is ended while it runs stops anywhere.
static bool stops_at_many_calls(const rh_trace *trace) {
  for (size_t g = 0; g < trace->groups.count; g++) {
    const rh_trace_group *group = trace->groups.items[g];
    uint64_t least = UINT64_MAX, most = 0;
    for (int pass = 0; pass < 2; pass++)
      for (size_t i = 0; i < group->members.count; i++) {
        const rh_trace_member *member = &group->members.items[i];
        if (!trace->ranks[member->rank].path)
          continue;
        if (pass == 1 && member->passed > least && member->passed < most)
          return true;
        least = RH_MIN_OF(least, member->passed);
        most = RH_MAX_OF(most, member->passed);
      }
  }
  return false;
}

static bool went_on_after_mismatch(const rh_diagnosis *d) {
  RH_EACH_MATCHED(call, d->mismatch) {
    const rh_trace_event *last = rh_last_event(&d->trace->ranks[call->rank]);
    if (!rh_event_is_finished(last) ||
        (d->trace->source->has_completion && (!last->match || !last->match->is_settled)))
      return false;
  }
  return !d->trace->has_timeout;
}

static const char *doubt_of_waits(const rh_diagnosis *d) {
  const rh_trace *trace = d->trace;
  bool is_guessed = false, is_any_doubtful = false, is_any_sure = false;
  for (size_t i = 0; i < trace->matches.count; i++) {
    const rh_trace_match *match = trace->matches.items[i];
    if (!rh_dry_run_is_open(&d->run, match))
      continue;
    is_guessed |= match->group->is_guessed;
    is_any_doubtful |= match->is_doubtful;
    RH_EACH_MATCHED(call, match)
      is_any_sure |= !rh_event_is_finished(call);
  }
  if (is_guessed)
    return "the logs do not say who is in which communicator, so that is a guess";
  if (count_culprits(d, is_damaged))
    return "calls are lost to torn lines, or a log breaks off";
  if (d->cause == RH_CAUSE_MISMATCH)
    return went_on_after_mismatch(d) ? "the job went on and did not hang, but its data may be wrong"
                                     : NULL;
  if (trace->source->is_snapshot && has_stale_rank(trace) &&
      (!trace->has_timeout || count_culprits(d, is_stale)))
    return "the dumps were taken at different moments, between which the job was running";
  if (trace->has_timeout)
    return NULL;
  if (is_any_doubtful && !is_any_sure)
    return "Gloo shows the waiting calls as over, which it also does after a timeout; or the "
           "dumps were taken at different moments";
  if (!trace->source->has_completion && d->cause == RH_CAUSE_ABSENT && stops_at_many_calls(trace))
    return "the logs stop at many different calls, as when a running job is ended";
  if (trace->is_cut && d->cause == RH_CAUSE_ABSENT && d->culprits.count > 1)
    return "a log breaks off in the middle of a line";
  return trace->is_partial ? "some calls could not be placed, and the culprits may be in those"
                           : NULL;
}

static const char *doubt_of_health(const rh_diagnosis *d) {
  const rh_trace *trace = d->trace;
  const size_t present = trace->rank_count - d->missing.count;
  if (trace->has_timeout)
    return "a call timed out, and nothing here shows why";
  if (trace->is_partial)
    return "some calls could not be placed";
  if (trace->source->has_completion || d->unfinished.count == 0)
    return NULL;
  if (d->missing.count)
    return "some ranks have no log, and logs do not show whether a call ended";
  for (size_t i = 0; i < trace->groups.count; i++)
    if (trace->groups.items[i]->unnamed)
      return "some members of a communicator have no log, and logs do not show whether a call "
             "ended";
  return d->unfinished.count < present && !trace->is_mixed
             ? "some ranks closed their communicators, and others did not"
             : NULL;
}

static const char *doubt_of_input(const rh_diagnosis *d) {
  const rh_trace *trace = d->trace;
  if (rh_trace_event_count(trace) == 0)
    return trace->source->is_snapshot ? "the dumps have no entries"
                                      : "the logs have no lines of calls";
  if (trace->rank_count - d->missing.count < 2)
    return "there is only one rank's side of the story";
  return 2 * d->missing.count > trace->rank_count ? "most ranks left nothing to read" : NULL;
}

// Whether the awaited ranks only seem late because their dumps were taken earlier.
static bool was_dumped_early(const rh_diagnosis *d) {
  const size_t all = d->culprits.count;
  if (d->trace->has_timeout || !d->trace->source->is_snapshot)
    return false;
  if (d->cause == RH_CAUSE_UNFINISHED)
    return has_stale_rank(d->trace) || count_culprits(d, is_about_to_retire) == all;
  return d->cause == RH_CAUSE_ABSENT && count_culprits(d, is_stale) == all;
}

void rh_diagnosis_weigh(rh_diagnosis *d) {
  if (was_dumped_early(d)) {
    d->cause = RH_CAUSE_NONE;
    d->culprits.count = 0;
    d->is_reproducible = false;
  }
  if (d->cause == RH_CAUSE_NONE && d->trace->has_timeout && d->missing.count) {
    d->cause = RH_CAUSE_MISSING;
    d->culprits = d->missing;
  }
  if (d->cause == RH_CAUSE_NONE && d->trace->has_timeout && d->unfinished.count &&
      d->trace->matches.count) {
    d->cause = RH_CAUSE_UNFINISHED;
    d->culprits = d->unfinished;
  }
  const char *thin = doubt_of_input(d);
  if (thin)
    d->doubt = thin;
  else if (!d->doubt)
    d->doubt = d->cause == RH_CAUSE_NONE ? doubt_of_health(d) : doubt_of_waits(d);
  d->verdict = d->doubt                    ? RH_TRACE_INCONCLUSIVE
               : d->cause == RH_CAUSE_NONE ? RH_TRACE_HEALTHY
                                           : RH_TRACE_HANG;
}
