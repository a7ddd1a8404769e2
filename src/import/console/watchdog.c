// Reads the messages of ProcessGroupNCCL's watchdog and monitor, in PyTorch 1.8 and later.
#include "import/console/internal.h"
#include "import/flight_recorder/torch_names.h"

enum {
  LONGEST_PREFIX = 256, // from "[PG " to the message
  LONGEST_STATUS = 256, // from a message's first words to its counts
  MOST_FRAMES = 64
};

typedef struct watchdog {
  rh_map timeouts; // the number of each writer's latest
  rh_map tagged;   // the messages that were seen with a global rank
} watchdog;

// Reads "[Rank 1]", "[PG 2 (tp) Rank 1]" or "[PG ID 2 PG GUID 7(tp) Rank 1]", before `message`.
// The rank is that within the group.
static void read_prefix(const rh_console *c, const char *message, rh_fact *fact,
                        rh_short_string *group) {
  const char *start = c->record.body.start;
  const rh_text_span before = {message - RH_MIN_OF(message - start, LONGEST_PREFIX), message};
  const char *at = rh_span_after_last(before, "[PG ");
  rh_short_string name;
  uint64_t number;
  if (at && !rh_span_after((rh_text_span){at, message}, "WorkNCCL(")) {
    // In release 2.3, whose lines have no time, the number counts only this process's groups.
    const bool is_shared =
        rh_scan(&at, "ID %u PG GUID ", &number) || !rh_span_after(before, "[E ProcessGroup");
    if (rh_scan(&at, "%w", &name) && (is_shared || strcmp(name.text, "0") == 0)) {
      *group = rh_format("group %s", name.text);
      fact->group = group->text;
      fact->is_world = strcmp(name.text, "0") == 0 || rh_scan(&at, " (default_pg)");
    }
    at = rh_span_after((rh_text_span){at, message}, "Rank ");
  } else {
    at = rh_span_after_last(before, "[Rank ");
  }
  if (at && rh_scan(&at, "%u]", &number))
    fact->position = rh_rank_or_none(number);
}

static rh_status find_timeout(rh_console *c, watchdog *w, const rh_fact *fact, size_t **number) {
  const rh_key writer = c->record.writer;
  const rh_key key = {writer.high, writer.low + (fact->rank == RH_NONE ? fact->position : 0)};
  return RH_ENSURE(&w->timeouts, &c->scratch, key, *number);
}

// Reads what follows "WorkNCCL(". Old releases give no sequence number or sizes.
static void read_work(const char *at, rh_fact *fact) {
  rh_short_string name;
  uint64_t sequence, in, out;
  if (rh_scan(&at, "SeqNum=%u, ", &sequence))
    fact->sequence = sequence;
  if (!rh_scan(&at, "OpType=%w, ", &name))
    return;
  fact->has_call = true;
  fact->call = rh_torch_call_of(name).signature;
  // The sizes of a batch are -1, or those of one of its calls.
  if (!rh_scan(&at, "NumelIn=%u, NumelOut=%u,", &in, &out) || strstr(name.text, "COALESCED") ||
      strstr(name.text, "coalesced") || (in | out) >> RH_TRACE_LARGEST_COUNT_BITS)
    return;
  const uint64_t block = RH_MIN_OF(in, out), count = RH_MAX_OF(in, out);
  fact->call.count = count;
  const rh_thunk_kind kind = fact->call.kind;
  if ((kind == RH_THUNK_ALL_GATHER || kind == RH_THUNK_REDUCE_SCATTER) && block && count > block &&
      count % block == 0 && count / block <= RH_MAX_DEVICES)
    fact->group_size = (uint32_t)(count / block);
}

static rh_status read_timeout(rh_console *c, watchdog *w, const char *message) {
  const char *at = message;
  rh_fact fact = rh_console_fact(c, RH_FACT_TIMED_OUT);
  rh_short_string group;
  size_t *latest;
  if (!rh_scan(&at, " caught collective operation timeout"))
    return RH_OK;
  read_prefix(c, message, &fact, &group);
  if (rh_scan(&at, ": WorkNCCL("))
    read_work(at, &fact);
  // The C++ runtime repeats the message without the tag when it ends the process.
  const char *end = rh_span_after(rh_span_ahead(at, LONGEST_STATUS), "milliseconds");
  const rh_key key = rh_key_of_bytes(at, end ? (size_t)(end - at) : 0, fact.position);
  if (fact.rank == RH_NONE && rh_map_get(&w->tagged, key))
    return RH_OK;
  if (fact.rank != RH_NONE)
    RH_TRY(rh_map_put(&w->tagged, &c->scratch, key, w));
  RH_TRY(find_timeout(c, w, &fact, &latest));
  // A process keeps the "[Rank 1]" of its first message for all its groups.
  if (*latest && !fact.group && fact.rank != RH_NONE)
    fact.position = RH_NONE;
  // Where other lines have tags, one that has lost its own may be of any group.
  if (c->has_ranks && !fact.group && fact.rank == RH_NONE)
    fact.position = RH_NONE;
  RH_TRY(rh_trace_add_fact(c->trace, &fact));
  *latest = rh_console_last_fact(c);
  return RH_OK;
}

static rh_status add_progress(rh_console *c, rh_fact fact, rh_fact_kind kind, uint64_t sequence) {
  fact.kind = kind;
  fact.sequence = sequence == UINT64_MAX ? 0 : sequence;
  return rh_trace_add_fact(c->trace, &fact);
}

// Reads "last enqueued NCCL work: 9, last completed NCCL work: 7", near `at`.
static rh_status read_progress(rh_console *c, const rh_fact *fact, const char *at, uint64_t work) {
  uint64_t enqueued, completed;
  const char *next = rh_span_after(rh_span_ahead(at, LONGEST_STATUS), "Rank ");
  at = rh_span_after(rh_span_ahead(at, LONGEST_STATUS), "enqueued");
  if (!at || (next && next < at))
    return RH_OK;
  (void)rh_scan(&at, " NCCL");
  if (!rh_scan(&at, " work: %u, last completed", &enqueued))
    return RH_OK;
  RH_TRY(add_progress(c, *fact, RH_FACT_LAST_ISSUED, enqueued));
  (void)rh_scan(&at, " NCCL");
  // A number at the very end of a file may have lost digits.
  return rh_scan(&at, " work: %u", &completed) && (*at || completed + 1 == work)
             ? add_progress(c, *fact, RH_FACT_LAST_FINISHED, completed)
             : RH_OK;
}

// This follows a timeout or an error, and names the group that the first message lacks.
static rh_status read_failed_work(rh_console *c, watchdog *w, const char *at, bool is_timeout) {
  rh_fact fact = rh_console_fact(c, RH_FACT_ISSUED);
  rh_short_string group;
  size_t *latest;
  read_prefix(c, at, &fact, &group);
  (void)rh_scan(&at, " sequence id");
  if (!rh_scan(&at, ": %u", &fact.sequence) || !*at)
    return RH_OK;
  RH_TRY(find_timeout(c, w, &fact, &latest));
  const rh_fact *timeout = *latest ? rh_console_fact_at(c, *latest) : NULL;
  rh_fact work = fact;
  // A timeout that is minutes older is of an earlier attempt.
  if (timeout && timeout->sequence == fact.sequence &&
      (!timeout->time || fact.time - timeout->time < 120000000)) {
    work.has_call = timeout->has_call;
    work.call = timeout->call;
  } else if (is_timeout) {
    work.kind = RH_FACT_TIMED_OUT;
  }
  RH_TRY(rh_trace_add_fact(c->trace, &work));
  // Messages are numbered apart from collectives, and the counts are of whichever came last.
  return work.has_call && (rh_is_message(work.call.kind) || work.call.variant == RH_CALL_UNKNOWN)
             ? RH_OK
             : read_progress(c, &fact, at, fact.sequence);
}

// Every rank gets the signal to dump, and then tells how far it came in the default group.
static rh_status read_signal(rh_console *c, const char *at) {
  rh_fact fact = rh_console_fact(c, RH_FACT_PRESENT);
  rh_short_string group;
  if (!rh_scan(&at, "dump signal") && !rh_scan(&at, "global") && !rh_scan(&at, "timeout signal"))
    return RH_OK;
  read_prefix(c, at, &fact, &group);
  return fact.position == RH_NONE ? RH_OK : read_progress(c, &fact, at, 0);
}

// The frames follow on lines with no tag, the innermost first: "#2 step from train.py:88".
static rh_status read_stack(rh_console *c, const char *at) {
  rh_fact fact = rh_console_fact(c, RH_FACT_DOING);
  rh_short_string function, place, best;
  uint64_t number, expected = 0;
  int priority = 0;
  while (expected < MOST_FRAMES && (at = rh_span_after(rh_span_ahead(at, LONGEST_PREFIX), "#")) &&
         rh_scan(&at, "%u %w from %w", &number, &function, &place) && number == expected++) {
    if (rh_torch_frame_priority(place.text) > priority)
      best = rh_format("%s in %s", place.text, function.text);
    priority = RH_MAX_OF(priority, rh_torch_frame_priority(place.text));
  }
  fact.text = best.text;
  return priority ? rh_trace_add_fact(c->trace, &fact) : RH_OK;
}

static rh_status read_stuck_watchdog(rh_console *c, const char *at) {
  rh_fact fact = rh_console_fact(c, RH_FACT_WARNED);
  rh_short_string group;
  read_prefix(c, at, &fact, &group);
  fact.text = "PyTorch's watchdog got stuck itself, as when a CUDA call or Python's lock blocks it";
  return rh_trace_add_fact(c->trace, &fact);
}

static rh_status read_record(rh_console *c, void *state) {
  const rh_text_span body = c->record.body;
  const char *at;
  for (rh_text_span rest = body; (rest.start = rh_span_after(rest, "Watchdog"));)
    RH_TRY(read_timeout(c, state, rest.start));
  for (rh_text_span rest = body; (rest.start = rh_span_after(rest, "by watchdog at work"));)
    RH_TRY(read_failed_work(c, state, rest.start, false));
  if ((at = rh_span_after(body, "Timeout at NCCL work")))
    RH_TRY(read_failed_work(c, state, at, true));
  if ((at = rh_span_after(body, "Received a ")))
    RH_TRY(read_signal(c, at));
  if ((at = rh_span_after(body, "watchdog got stuck for")))
    RH_TRY(read_stuck_watchdog(c, at));
  at = rh_span_after(body, "Stack trace of the failed collective:");
  return at ? read_stack(c, at) : RH_OK;
}

const rh_console_reader rh_watchdog_reader = {
    "PyTorch's watchdog", {"atchdog", "NCCL work"}, sizeof(watchdog), read_record};
