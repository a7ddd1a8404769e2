// Makes one verdict of what each kind of input shows, and of the errors that ranks reported.
#include "diagnose/failure.h"
#include "diagnose/message.h"

static size_t count_common(const rh_device_set *a, const rh_device_set *b) {
  size_t count = 0;
  for (size_t i = 0; i < a->count; i++)
    count += rh_ranks_have(b, (uint32_t)a->items[i].value);
  return count;
}

static bool shows_all_ended(const rh_diagnosis *d) {
  return d->cause == RH_CAUSE_NONE && !d->unfinished.count && !d->missing.count &&
         !d->trace->source->is_sparse && rh_trace_event_count(d->trace);
}

// Whether `b` blames ranks only for a lack that `a` explains: it sees that they wait themselves, or
// sees the ranks of which `b` has nothing.
static bool explains(const rh_diagnosis *a, const rh_diagnosis *b) {
  if (b->cause == RH_CAUSE_MISSING)
    return count_common(&b->culprits, &a->missing) == 0;
  return b->cause == RH_CAUSE_ABSENT && a->trace->source->has_completion && a->culprits.count &&
         count_common(&b->culprits, &a->waiting) == b->culprits.count;
}

static bool contradict(const rh_diagnosis *a, const rh_diagnosis *b) {
  if ((rh_trace_denies_timeout(a->trace) && b->cause != RH_CAUSE_NONE) ||
      (rh_trace_denies_timeout(b->trace) && a->cause != RH_CAUSE_NONE))
    return true;
  if (shows_all_ended(a) || shows_all_ended(b))
    return a->cause != RH_CAUSE_NONE || b->cause != RH_CAUSE_NONE;
  return a->verdict == RH_TRACE_HANG && b->verdict == RH_TRACE_HANG && a->culprits.count &&
         b->culprits.count && !count_common(&a->culprits, &b->culprits) && !explains(a, b) &&
         !explains(b, a);
}

// Whether `other`, which is of a less full input, says more.
static bool says_more(const rh_diagnosis *other, const rh_diagnosis *d) {
  if (shows_all_ended(d))
    return other->cause != RH_CAUSE_NONE;
  if (other->verdict != RH_TRACE_HANG || explains(d, other))
    return false;
  if (explains(other, d) || !d->culprits.count)
    return d->verdict != RH_TRACE_HANG || other->culprits.count;
  return d->verdict != RH_TRACE_HANG && count_common(&other->culprits, &d->culprits);
}

static rh_status note_other(rh_trace *trace, const rh_diagnosis *other) {
  const char *headline;
  RH_TRY(rh_diagnosis_headline(other, &headline));
  return rh_trace_note(trace, "by the %s%s alone, %s", other->trace->source->name,
                       rh_plural(other->trace->file_count), headline);
}

static rh_status compare_with(rh_diagnosis *d, rh_trace *trace, bool *is_any_contradicted) {
  rh_diagnosis other;
  RH_TRY(rh_diagnose(trace, &other));
  const bool is_contradicted = contradict(d, &other);
  const bool is_same = other.culprits.count == d->culprits.count &&
                       count_common(&other.culprits, &d->culprits) == d->culprits.count;
  if (says_more(&other, d)) {
    const rh_diagnosis fuller = *d;
    *d = other;
    other = fuller;
  }
  if (is_contradicted) {
    *is_any_contradicted = true;
    d->verdict = RH_TRACE_INCONCLUSIVE;
    d->doubt = "the files contradict each other, so some may be of another run";
  }
  return is_contradicted || (!is_same && other.verdict == RH_TRACE_HANG)
             ? note_other(d->trace, &other)
             : RH_OK;
}

// Makes a report the cause. What the calls show is kept as a note if it blames other ranks.
static rh_status blame_reported(rh_diagnosis *d, const rh_fact *fact, rh_device_set ranks) {
  const bool has_failed = fact->kind == RH_FACT_FAILED;
  rh_trace *trace = d->trace;
  // The error may be of a rank that only the console shows.
  while (ranks.count && (uint32_t)ranks.items[ranks.count - 1].value >= trace->rank_count)
    ranks.count--;
  if (d->verdict == RH_TRACE_HANG && d->culprits.count && !count_common(&d->culprits, &ranks))
    RH_TRY(note_other(trace, d));
  rh_device_set waiting = {0};
  for (size_t i = 0; i < d->waiting.count; i++)
    if (!rh_ranks_have(&ranks, (uint32_t)d->waiting.items[i].value))
      RH_TRY(RH_PUSH(trace->arena, waiting, d->waiting.items[i]));
  d->is_reproducible &= count_common(&d->culprits, &ranks) > 0;
  d->verdict = has_failed ? RH_TRACE_FAILED : RH_TRACE_HANG;
  d->cause = has_failed ? RH_CAUSE_ERROR : RH_CAUSE_MISSING;
  d->doubt = NULL;
  d->reported = fact;
  d->culprits = ranks;
  d->waiting = waiting;
  return RH_OK;
}

static rh_status find_unresponsive(const rh_trace *trace, const rh_fact **first,
                                   rh_device_set *ranks) {
  RH_EACH_FACT(fact, trace) {
    // A timeout ends its process, so a rank that had one is silent for that reason.
    if (fact->kind != RH_FACT_UNRESPONSIVE ||
        (fact->rank < trace->rank_count && trace->ranks[fact->rank].has_timed_out))
      continue;
    *first = *first && (*first)->rank != RH_NONE ? *first : fact;
    if (fact->rank != RH_NONE)
      RH_TRY(RH_PUSH(trace->arena, *ranks, (rh_device_id){(int32_t)fact->rank}));
  }
  rh_device_set_sort(ranks);
  return RH_OK;
}

static rh_status judge(rh_trace *trace, rh_diagnosis *d) {
  const rh_fact *error, *silence = NULL;
  rh_device_set failed, silent = {0};
  bool is_contradicted = false;
  RH_TRY(rh_diagnose(trace, d));
  for (size_t i = 0; i < trace->others.count; i++)
    RH_TRY(compare_with(d, trace->others.items[i], &is_contradicted));
  RH_TRY(rh_first_error_find(d->trace, &error, &failed));
  RH_TRY(find_unresponsive(d->trace, &silence, &silent));
  // Calls that disagree lead to errors of many kinds, and a rank that dies to its peers' errors.
  if (d->verdict == RH_TRACE_HANG && d->cause == RH_CAUSE_MISMATCH)
    return RH_OK;
  // The error may be of another run too.
  if (is_contradicted)
    return RH_OK;
  if (error && !(silence && error->error == RH_ERROR_NETWORK))
    return blame_reported(d, error, failed);
  return silence ? blame_reported(d, silence, silent) : RH_OK;
}

// Whether the verdict would fall without the messages of the console.
static bool rests_on_messages(const rh_diagnosis *d) {
  return d->reported || d->trace->source->is_sparse || d->cause == RH_CAUSE_MISSING ||
         d->cause == RH_CAUSE_UNFINISHED;
}

static bool has_only_rendezvous_timed_out(const rh_trace *trace) {
  bool has_rendezvous = false;
  RH_EACH_FACT(fact, trace) {
    if (fact->kind == RH_FACT_TIMED_OUT && !fact->is_rendezvous)
      return false;
    has_rendezvous |= fact->is_rendezvous;
  }
  return has_rendezvous;
}

rh_status rh_diagnose_job(rh_trace *trace, rh_diagnosis *d) {
  RH_TRY(judge(trace, d));
  if (d->doubt && !rh_trace_event_count(d->trace) && has_only_rendezvous_timed_out(d->trace))
    d->doubt = "the rendezvous timed out: a process did not start or could not reach the others, "
               "and nothing here shows which";
  else if (d->doubt && d->cause == RH_CAUSE_NONE && !rh_trace_event_count(d->trace) &&
           !d->trace->has_timeout && rh_trace_has_fact(d->trace, RH_FACT_FAILED))
    d->doubt = rh_first_stop_find(d->trace)
                   ? "the job was stopped from outside, and nothing shows whether it had hung"
                   : "a process ended, and the error that caused it is not here";
  if (d->verdict == RH_TRACE_HANG && d->cause != RH_CAUSE_MISMATCH && rests_on_messages(d) &&
      rh_stop_precedes_timeouts(d->trace)) {
    d->verdict = RH_TRACE_INCONCLUSIVE;
    d->doubt = "the job was stopped from outside before any call timed out";
  }
  if (trace->mixes_attempts && !d->doubt && rests_on_messages(d)) {
    d->verdict = RH_TRACE_INCONCLUSIVE;
    d->doubt = "the job was started again, and the messages may be of an earlier attempt";
  }
  return RH_OK;
}
