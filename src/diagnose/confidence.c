// Decides how far a cause can be trusted. What looks like a hang may come only from the way in
// which the logs or dumps were taken.
#include "diagnose/wait_groups.h"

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

static bool has_timed_out(const rh_trace_rank *rank) {
  return rank->has_timed_out;
}

static bool has_closed(const rh_trace_rank *rank) {
  return rank->has_closed;
}

static bool has_gap(const rh_trace_rank *rank) {
  return rank->has_gap;
}

static bool is_incomplete(const rh_trace_rank *rank) {
  return rank->has_gap || rank->is_cut;
}

static bool is_fresh(const rh_trace_rank *rank) {
  return rank->is_fresh;
}

static bool breaks_off(const rh_trace_rank *rank) {
  return rank->breaks_off;
}

static bool has_rank(const rh_trace *trace, bool (*holds)(const rh_trace_rank *rank)) {
  for (uint32_t i = 0; i < trace->rank_count; i++)
    if (holds(&trace->ranks[i]))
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

// Nothing comes back to the root of a call, so ranks can get past one on which they disagree.
static bool may_have_gone_on(const rh_diagnosis *d) {
  RH_EACH_MATCHED(call, d->mismatch)
    if (!rh_is_rooted(call->signature->kind) || call == rh_last_event(&d->trace->ranks[call->rank]))
      return false;
  return !d->trace->has_timeout && !d->trace->source->has_completion;
}

static bool is_anyone_calls_ahead(const rh_diagnosis *d) {
  for (size_t i = 0; i < d->waiting.count; i++) {
    const rh_trace_rank *rank = &d->trace->ranks[d->waiting.items[i].value];
    const rh_trace_event *first = rh_current_call(d, (uint32_t)d->waiting.items[i].value);
    if (first->launch != rh_last_event(rank)->launch)
      return true;
  }
  return false;
}

// Wherever a file that ranks share is cut, some of them lack its last call. It takes two calls of
// a rank to show that the ranks' lines do not alternate.
static bool does_culprit_share_file(const rh_diagnosis *d) {
  const char *shared = d->waiting.count ? d->trace->ranks[d->waiting.items[0].value].path : NULL;
  for (size_t i = 0; i < d->culprits.count; i++) {
    const rh_trace_rank *rank = &d->trace->ranks[d->culprits.items[i].value];
    if (rank->is_interleaved ||
        (rank->events.count < 2 && shared && rank->path && strcmp(shared, rank->path) == 0))
      return true;
  }
  return false;
}

// With no timeout, a hang shows only in that the whole job has come to wait for a few ranks. At
// any moment of a running job, too, some ranks are a call ahead of others.
static bool stands_still(const rh_diagnosis *d) {
  const rh_trace *trace = d->trace;
  const size_t culprits = d->culprits.count, waiting = d->waiting.count;
  if (culprits && count_culprits(d, has_closed) == culprits)
    return true;
  if (does_culprit_share_file(d))
    return false;
  for (uint32_t i = 0; i < trace->rank_count; i++)
    if (trace->ranks[i].path && !trace->ranks[i].has_closed && !rh_ranks_have(&d->culprits, i) &&
        !rh_ranks_have(&d->waiting, i))
      return false;
  const bool is_tie_enough = !trace->source->is_snapshot || is_anyone_calls_ahead(d);
  return culprits && (waiting > culprits || (waiting == culprits && is_tie_enough));
}

// Whether the culprits differ from the other members of the call that they are in.
static bool are_culprits_odd(const rh_diagnosis *d) {
  for (size_t i = 0; i < d->culprits.count; i++) {
    const rh_trace_event *call = rh_unfinished_call(d->trace, (uint32_t)d->culprits.items[i].value);
    if (call && !call->match->is_settled &&
        !(call->state == RH_EVENT_ISSUED && d->fronts[call->match->index].has_started))
      return false;
    // Gloo lets a program go on, and so take a dump, just before it retires a call.
    if (d->trace->ranks[d->culprits.items[i].value].hides_failure)
      return false;
  }
  return true;
}

static bool do_waiters_share_a_log(const rh_diagnosis *d) {
  const rh_trace_rank *ranks = d->trace->ranks;
  return !d->trace->source->has_completion && d->waiting.count > 1 &&
         strcmp(ranks[d->waiting.items[0].value].path, ranks[d->waiting.items[1].value].path) == 0;
}

static bool have_culprits_made_no_call(const rh_diagnosis *d) {
  for (size_t i = 0; i < d->culprits.count; i++)
    if (d->trace->ranks[d->culprits.items[i].value].events.count)
      return false;
  return true;
}

// A log that is cut at a line's end looks whole. Only the other logs can show that, by what their
// ranks could not have done without its rank: end a call, make a communicator, or get far ahead.
static bool have_others_gone_on(const rh_diagnosis *d) {
  for (size_t i = 0; !d->missing.count && i < d->trace->matches.count; i++) {
    const rh_trace_match *match = d->trace->matches.items[i];
    if (match->group->unnamed && match->usual->variant != RH_CALL_INIT)
      return true;
  }
  return count_culprits(d, is_stale) || !rh_do_hosts_stop_soon(&d->run);
}

static const char *doubt_without_timeout(const rh_diagnosis *d) {
  const rh_trace *trace = d->trace;
  if (trace->source->is_sparse)
    return "no call timed out, so the job may have gone on";
  if (!trace->source->has_completion && d->cause == RH_CAUSE_ABSENT && stops_at_many_calls(trace))
    return "the logs stop at many different calls, as when a running job is ended";
  if (d->cause == RH_CAUSE_ABSENT &&
      ((trace->is_cut && d->culprits.count > 1) || count_culprits(d, breaks_off)))
    return "a log breaks off in the middle of a line";
  if (!trace->source->has_completion && d->cause == RH_CAUSE_ABSENT && have_others_gone_on(d))
    return "the other ranks went on, so a suspect's log may lack its end";
  if (d->cause != RH_CAUSE_CYCLE && have_culprits_made_no_call(d) && do_waiters_share_a_log(d))
    return "no call timed out, and the log may stop before the other ranks' first calls";
  if (trace->is_partial)
    return "some calls could not be placed, and the culprits may be in those";
  if (d->cause == RH_CAUSE_CYCLE)
    return NULL;
  if (has_rank(trace, is_fresh))
    return "the dumps were written just after the calls were made, so the job may have gone on";
  return !stands_still(d) || (d->cause == RH_CAUSE_UNFINISHED && !are_culprits_odd(d))
             ? "no call timed out, and a running job can look the same"
             : NULL;
}

static bool has_idle_culprit_timed_out(const rh_diagnosis *d) {
  for (size_t i = 0; i < d->culprits.count; i++) {
    const uint32_t rank = (uint32_t)d->culprits.items[i].value;
    if (has_timed_out(&d->trace->ranks[rank]) && !rh_current_call(d, rank))
      return true;
  }
  // The watchdog's second line names the call too, and may be all that is left of a timeout.
  // A rank that lost its peer may have been waiting too.
  RH_EACH_FACT(fact, d->trace)
    if ((fact->kind == RH_FACT_ISSUED ||
         (fact->has_lost_peer && d->cause == RH_CAUSE_MISSING && d->trace->source->is_sparse)) &&
        fact->rank != RH_NONE && rh_ranks_have(&d->culprits, fact->rank) &&
        !rh_current_call(d, fact->rank))
      return true;
  return false;
}

// Lines that are lost may be all that a rank printed, or the timeout that clears a suspect.
static bool rests_on_lost_lines(const rh_diagnosis *d) {
  const rh_trace *trace = d->trace;
  if (!trace->has_lost_lines || trace->source->is_snapshot)
    return false;
  // A fingerprint has types, and names both sides in one line.
  if (trace->source->is_sparse)
    return d->cause != RH_CAUSE_MISMATCH || d->mismatch->usual->is_untyped ||
           2 * d->culprits.count >= d->mismatch->arrived;
  return d->cause == RH_CAUSE_MISSING ||
         (d->cause == RH_CAUSE_ABSENT && rh_trace_has_fact(trace, RH_FACT_FAILED));
}

// Whether a culprit made a call that needs a rank with no log, and that no other rank went on from.
static bool may_wait_for_missing(const rh_diagnosis *d) {
  for (size_t i = 0; i < d->culprits.count; i++) {
    const rh_trace_rank *rank = &d->trace->ranks[d->culprits.items[i].value];
    for (size_t e = rank->events.count; e-- > 0;) {
      const rh_trace_match *match = rank->events.items[e].match;
      if (!match || match->is_settled || !(match->has_missing || match->group->unnamed))
        continue;
      bool has_any_gone_on = false;
      RH_EACH_MATCHED(call, match)
        has_any_gone_on |= !rh_ranks_have(&d->culprits, call->rank);
      if (!has_any_gone_on)
        return true;
      break;
    }
  }
  return false;
}

// The watchdog's second line gives a call's number, and only its first what the call was.
static bool is_culprit_call_lost(const rh_diagnosis *d) {
  RH_EACH_FACT(fact, d->trace)
    if (fact->kind == RH_FACT_ISSUED && !fact->has_call && fact->rank != RH_NONE &&
        rh_ranks_have(&d->culprits, fact->rank) && !d->trace->ranks[fact->rank].has_timed_out)
      return true;
  return false;
}

// The watchdog numbers messages apart from collectives. If the line that names a rank's call is
// lost, and no other rank is in a call of that number, its counts may be of either.
static bool may_count_messages(const rh_diagnosis *d) {
  RH_EACH_FACT(fact, d->trace) {
    if (fact->kind != RH_FACT_ISSUED || fact->has_call || fact->rank == RH_NONE ||
        d->trace->ranks[fact->rank].has_timed_out)
      continue;
    const rh_trace_event *call = rh_unfinished_call(d->trace, fact->rank);
    if (call && call->group->present > 1 && d->fronts[call->match->index].ranks == 1)
      return true;
  }
  return false;
}

// Whether another source counts more calls of a culprit's than its log reaches.
static bool is_culprit_log_short(const rh_diagnosis *d) {
  for (size_t i = 0; i < d->culprits.count; i++) {
    const rh_trace_rank *rank = &d->trace->ranks[d->culprits.items[i].value];
    uint64_t reached = rank->events.count;
    for (size_t e = 0; e < rank->events.count; e++)
      reached = RH_MAX_OF(reached, rank->events.items[e].sequence);
    if (rank->path && rank->counted > reached)
      return true;
  }
  return false;
}

// Counts of launches do not show whether a rank's last call ended.
static bool have_culprits_only_launches(const rh_diagnosis *d) {
  RH_EACH_FACT(fact, d->trace)
    if (fact->kind == RH_FACT_LAST_FINISHED && rh_ranks_have(&d->culprits, fact->rank))
      return false;
  return true;
}

// Gloo shows a call that failed as over, so a rank that waited may look idle.
static bool is_any_dump_idle(const rh_diagnosis *d) {
  for (uint32_t i = 0; d->trace->source->is_snapshot && i < d->trace->rank_count; i++) {
    const rh_trace_rank *rank = &d->trace->ranks[i];
    if (rank->path && !rank->hides_failure && !rank->has_timed_out && !rh_current_call(d, i))
      return true;
  }
  return false;
}

// What the input has lost can make a rank look late, or set its calls against the wrong ones.
static const char *doubt_of_record(const rh_diagnosis *d) {
  const rh_trace *trace = d->trace;
  const bool is_by_absence = d->cause != RH_CAUSE_MISMATCH;
  const bool is_by_silence =
      d->cause == RH_CAUSE_MISSING || (is_by_absence && !trace->source->has_completion);
  if (count_culprits(d, is_damaged))
    return "lines of the logs are torn, lost or in doubt";
  if ((!trace->source->has_completion && has_rank(trace, has_gap)) ||
      (is_by_silence && count_culprits(d, is_incomplete)) || rests_on_lost_lines(d))
    return "a part of the logs is lost";
  if (is_by_silence && trace->unreadable.count)
    return "a file cannot be read, and may hold what is lacking";
  if (d->cause == RH_CAUSE_ABSENT && !trace->source->has_completion && may_wait_for_missing(d))
    return "a suspect may only be waiting for a rank that left no log";
  if ((d->cause == RH_CAUSE_ABSENT || d->cause == RH_CAUSE_MISSING) &&
      has_idle_culprit_timed_out(d))
    return "a suspect timed out itself, in a call that is not seen, so it may only be waiting";
  if (is_by_absence && !trace->source->has_completion && is_culprit_log_short(d))
    return "a suspect made more calls than its log has, so a part of the log is lost";
  if (d->cause == RH_CAUSE_MISSING && is_any_dump_idle(d))
    return "a suspect left no dump, and may only be waiting for a rank that is in no call";
  if (trace->source->is_sparse && d->cause == RH_CAUSE_ABSENT && d->culprits.count > 1 &&
      trace->has_timeout && have_culprits_only_launches(d))
    return "several ranks are behind, and some may only be waiting for another";
  if (trace->source->is_sparse && is_by_absence && d->culprits.count > 1 && is_culprit_call_lost(d))
    return "the line that names a suspect's call is lost, so the calls may differ";
  if (trace->source->is_sparse &&
      (d->cause == RH_CAUSE_ABSENT || d->cause == RH_CAUSE_UNFINISHED) && may_count_messages(d))
    return "the line that names a rank's call is lost, so its number may be that of a message";
  return NULL;
}

static const char *doubt_of_waits(const rh_diagnosis *d) {
  const rh_trace *trace = d->trace;
  bool is_guessed = false, is_any_doubtful = false, is_any_sure = false;
  for (size_t i = 0; i < trace->matches.count; i++) {
    const rh_trace_match *match = trace->matches.items[i];
    is_guessed |= trace->source->is_sparse && match->group->is_guessed;
    if (!rh_dry_run_is_open(&d->run, match))
      continue;
    is_guessed |= match->group->is_guessed;
    is_any_doubtful |= match->is_doubtful;
    RH_EACH_MATCHED(call, match)
      is_any_sure |= !rh_event_is_finished(call);
  }
  const char *lost = doubt_of_record(d);
  if (is_guessed)
    return "the logs do not say who is in which communicator, so that is a guess";
  if (lost)
    return lost;
  if (d->cause == RH_CAUSE_MISMATCH)
    return went_on_after_mismatch(d) ? "the job went on and did not hang, but its data may be wrong"
           : may_have_gone_on(d)
               ? "the ranks made later calls, so the job may have gone on, with wrong data"
               : NULL;
  if (trace->source->is_snapshot && has_rank(trace, is_stale) &&
      (!trace->has_timeout || count_culprits(d, is_stale)))
    return "the dumps were taken at different moments, between which the job was running";
  if (trace->has_timeout)
    return NULL;
  if (is_any_doubtful && !is_any_sure)
    return "Gloo shows the waiting calls as over, which it also does after a timeout; or the "
           "dumps were taken at different moments";
  return doubt_without_timeout(d);
}

// Whether a member's count stops short of what another has finished.
static bool have_counts_differed(const rh_trace *trace) {
  for (size_t g = 0; g < trace->groups.count; g++) {
    const rh_trace_group *group = trace->groups.items[g];
    if (group->present && group->by_progress[0]->passed < group->finished)
      return true;
  }
  return false;
}

// A job is healthy only if every call of every rank is shown to have ended.
static const char *doubt_of_health(const rh_diagnosis *d) {
  const rh_trace *trace = d->trace;
  bool has_unnamed = false;
  for (size_t i = 0; i < trace->groups.count; i++)
    has_unnamed |= trace->groups.items[i]->unnamed > 0;
  if (trace->has_timeout)
    return "a call timed out, and nothing here shows why";
  if (rh_trace_has_fact(trace, RH_FACT_FAILED) || rh_trace_has_fact(trace, RH_FACT_UNRESPONSIVE))
    return "a rank ended early, and nothing here shows why";
  if (trace->is_partial)
    return "some calls could not be placed";
  if (trace->unreadable.count)
    return "a file cannot be read";
  if (d->missing.count || has_unnamed)
    return "some ranks left nothing to read, and may be stuck";
  if (has_rank(trace, is_incomplete))
    return "a part of the logs is lost";
  if (has_rank(trace, is_stale) || have_counts_differed(trace))
    return "the ranks were last seen at different moments, between which the job was running";
  if (d->unfinished.count == 0 && !trace->source->is_sparse)
    return NULL;
  if (trace->source->has_completion)
    return "some calls had not ended, and nothing shows that they never did";
  return d->unfinished.count < trace->rank_count && !trace->is_mixed
             ? "some ranks closed their communicators, and others did not"
             : "the logs stop, and do not show that the last calls ended";
}

// Ranks that hang together time out together. One that seems to lag, and timed out long after
// the others, was more likely in another attempt.
static bool did_culprits_time_out_apart(const rh_diagnosis *d) {
  static const int64_t most_apart_us = INT64_C(1000000) * 60 * 30;
  int64_t latest[2] = {0}; // of the other ranks, and of the culprits
  RH_EACH_FACT(fact, d->trace)
    if (fact->kind == RH_FACT_TIMED_OUT && fact->rank != RH_NONE) {
      int64_t *own = &latest[rh_ranks_have(&d->culprits, fact->rank)];
      *own = RH_MAX_OF(*own, fact->time);
    }
  return latest[0] && latest[1] - latest[0] > most_apart_us;
}

static const char *doubt_of_input(const rh_diagnosis *d) {
  const rh_trace *trace = d->trace;
  if (trace->has_older_dump)
    return "some dumps were written long before others, and may be of another run";
  if (trace->predates_dump)
    return "the logs end long before the calls of a dump, and may be of another run";
  if (d->cause == RH_CAUSE_UNFINISHED && did_culprits_time_out_apart(d))
    return "a suspect timed out long after the other ranks, whose logs may be of another run";
  if (rh_trace_event_count(trace) == 0 && !rh_trace_has_counts(trace))
    return trace->source->is_snapshot ? "the dumps have no entries"
                                      : "the logs have no lines of calls";
  if (trace->rank_count - d->missing.count < 2)
    return "only one rank left anything to read";
  return 2 * d->missing.count > trace->rank_count ? "most ranks left nothing to read" : NULL;
}

void rh_diagnosis_weigh(rh_diagnosis *d) {
  const char *thin = doubt_of_input(d);
  if (thin)
    d->doubt = thin;
  else if (!d->doubt)
    d->doubt = d->cause == RH_CAUSE_NONE ? doubt_of_health(d) : doubt_of_waits(d);
  d->verdict = d->doubt                    ? RH_TRACE_INCONCLUSIVE
               : d->cause == RH_CAUSE_NONE ? RH_TRACE_HEALTHY
                                           : RH_TRACE_HANG;
}
