// Finds where lines are lost. Calls match by the order of their lines, which a gap shifts. opCount
// can mend that only where each call has its own, since it counts launches that use the network.
#include "import/nccl_log/internal.h"
#include "trace/evidence.h"

// What the members of a communicator show together.
typedef struct summary {
  const rh_log_handle *first;
  uint32_t jumpers; // members whose opCount jumps
  uint64_t resumed; // the highest opCount after a jump
  uint64_t most;    // the highest opCount
  bool skips_torn;  // an opCount is missing where a line is torn
  bool jumps_differ;
  bool counts_differ;
  bool is_uncountable; // some calls share an opCount, or are sends and receives
  bool has_steady;     // a member has a new opCount for each call
  bool has_copied;     // a member has few repeats, and all look like copies of a line
  bool has_late_init;  // a member made it after a call
  bool is_unsure;
} summary;

static void add_member(summary *s, const rh_log_handle *handle) {
  const rh_op_counts *counts = &handle->counts;
  s->first = s->first ? s->first : handle;
  s->jumpers += counts->jumps != 0;
  s->skips_torn |= counts->skips_torn;
  s->resumed = RH_MAX_OF(s->resumed, counts->resumed);
  s->most = RH_MAX_OF(s->most, counts->last);
  s->jumps_differ |= counts->jumps != s->first->counts.jumps;
  s->counts_differ |= counts->calls != s->first->counts.calls;
  s->is_uncountable |=
      counts->repeats || counts->has_messages || counts->last >= RH_TRACE_LAST_FINISHED;
  s->has_steady |= counts->calls > 1 && !counts->repeats;
  s->has_copied |= counts->twins && counts->twins == counts->repeats && !counts->has_messages &&
                   2 * counts->repeats < counts->calls;
  s->has_late_init |=
      !rh_log_handle_lacks_init(handle) && handle->first_call > handle->process->first_call;
}

static bool is_numbered_by_op_count(const summary *s) {
  return (s->jumpers || s->skips_torn) && !s->is_uncountable;
}

// Whether a gap in the handle's process may have taken calls of its without a jump in opCount.
static bool may_hide_loss(const summary *s, const rh_log_handle *handle) {
  const rh_op_counts *counts = &handle->counts;
  const size_t gap_end = handle->process->gap_end;
  if (!gap_end || (handle->first_call >= gap_end && !rh_log_handle_lacks_init(handle)))
    return false;
  if (counts->repeats)
    return !counts->last || s->jumps_differ || s->counts_differ;
  if (counts->calls && counts->last_index + 1 >= gap_end)
    return !s->most && s->counts_differ;
  return s->is_uncountable || (s->most ? counts->last < s->most : s->counts_differ);
}

static bool is_unsure(const summary *s, const rh_log_handle *handle) {
  const rh_op_counts *counts = &handle->counts;
  if (counts->has_gone_back || (s->has_copied && s->has_steady && s->counts_differ))
    return true;
  // A send and its receive that are both lost leave their ranks' opCounts ahead of the others'.
  if (s->jumps_differ && (s->is_uncountable || s->jumpers > 1))
    return true;
  // A member that stops in another's gap may be waiting there.
  return counts->last < s->resumed || may_hide_loss(s, handle);
}

// A process that begins with the init of a communicator which others made after
// some calls, has lost its start.
static void find_lost_start(const summary *s, rh_log_process *process) {
  if (s->has_late_init && !process->gap_end)
    process->gap_end = process->first_call + 1;
}

rh_status rh_logs_report_gaps(rh_logs *logs) {
  rh_trace *trace = logs->trace;
  bool has_gaps = false, is_deduplicated = false;
  for (size_t i = 0; i < logs->handles.count; i++) {
    const rh_log_handle *handle = logs->handles.items[i];
    rh_log_process *process = handle->process;
    process->is_damaged |= process->is_cut || process->is_deduplicated || logs->is_unsure;
    trace->ranks[handle->gpu->rank].is_damaged |= process->is_damaged;
    trace->ranks[handle->gpu->rank].breaks_off |= process->breaks_off;
    has_gaps |= handle->communicator && handle->communicator->is_numbered_by_op_count;
    is_deduplicated |= process->is_deduplicated;
    trace->is_cut |= process->is_cut;
    if (process->is_damaged && handle == process->handles)
      RH_TRY(rh_trace_add_fact(trace, &RH_FACT(process->is_cut ? RH_FACT_CUT_AT_END : RH_FACT_GAP,
                                               (uint32_t)handle->gpu->rank)));
  }
  trace->is_partial |= logs->is_unsure || is_deduplicated;
  if (logs->is_unsure && !logs->attempts_note)
    RH_TRY(rh_trace_note(trace, "processes share a host name and an id, so their lines cannot be "
                                "told apart; give each a file of its own"));
  if (is_deduplicated)
    return rh_trace_note(
        trace, "Ray merged lines of different ranks into one; next time set RAY_DEDUP_LOGS=0");
  return has_gaps
             ? rh_trace_note(
                   trace,
                   "the logs lack some calls, so call #n is the one with opCount n - 1, in hex")
             : RH_OK;
}

static bool any_lacks_member(const rh_logs *logs) {
  for (size_t i = 0; i < logs->communicators.count; i++)
    if (logs->communicators.items[i]->found < logs->communicators.items[i]->size)
      return true;
  return false;
}

rh_status rh_logs_find_gaps(rh_logs *logs) {
  rh_map by_communicator = {0};
  summary **summaries; // by handle
  rh_log_handle **handles = logs->handles.items;
  const size_t count = logs->handles.count;
  RH_TRY(RH_NEW(logs->trace->arena, summaries, count));
  for (size_t i = 0; i < count; i++) {
    const void *owner = handles[i]->communicator ? (void *)handles[i]->communicator : handles[i];
    RH_TRY(RH_ENSURE(&by_communicator, logs->trace->arena, rh_key_of(owner, 0), summaries[i]));
    add_member(summaries[i], handles[i]);
  }
  for (size_t i = 0; i < count; i++)
    if (handles[i] == handles[i]->process->handles)
      find_lost_start(summaries[i], handles[i]->process);
  for (size_t i = 0; i < count; i++)
    summaries[i]->is_unsure |= is_unsure(summaries[i], handles[i]);
  // A member that seems to have no log may be a process whose lines of that communicator are lost.
  const bool lacks_member = any_lacks_member(logs);
  for (size_t i = 0; i < count; i++) {
    rh_log_communicator *c = handles[i]->communicator;
    handles[i]->process->is_damaged |= lacks_member && handles[i]->process->gap_end;
    if (!c)
      continue;
    handles[i]->process->is_damaged |= summaries[i]->is_unsure;
    c->is_numbered_by_op_count = is_numbered_by_op_count(summaries[i]);
    const uint64_t end =
        1 + (c->is_numbered_by_op_count ? handles[i]->counts.last + 1 : handles[i]->collectives);
    if (handles[i]->process->is_deduplicated &&
        (!c->fewest_deduplicated || end < c->fewest_deduplicated))
      c->fewest_deduplicated = end;
  }
  return RH_OK;
}
