// Reads what PyTorch's checks say under TORCH_DISTRIBUTED_DEBUG=DETAIL: the fingerprints of calls
// that differ, and the ranks that missed a monitored barrier. Its ranks are those within the group.
#include "import/console/internal.h"
#include "import/flight_recorder/torch_names.h"

enum {
  LONGEST_FINGERPRINT = 2048
};

// The count is that of all the call's tensors, each of which is written as "[2, 3]".
static uint64_t read_count(const char **at) {
  uint64_t total = 0, length;
  while (rh_scan(at, " [")) {
    uint64_t count = 1;
    while (rh_scan(at, " %u", &length)) {
      if (__builtin_mul_overflow(count, length, &count))
        return 0;
      (void)rh_scan(at, ",");
    }
    if (!rh_scan(at, "]") || (count | total) >> RH_TRACE_LARGEST_COUNT_BITS)
      return 0;
    total += count;
  }
  return total >> RH_TRACE_LARGEST_COUNT_BITS ? 0 : total;
}

// Reads "3 is running collective: CollectiveFingerPrint(...". Releases before 2.1 have no sequence
// number, and a call with no tensors has no comma after it.
static bool read_fingerprint(const char **at, rh_fact *fact) {
  rh_short_string name;
  uint64_t position;
  if (!rh_scan(at, " %u is running", &position))
    return false;
  (void)rh_scan(at, " inconsistent");
  if (!rh_scan(at, " collective: CollectiveFingerPrint("))
    return false;
  (void)rh_scan(at, "SequenceNumber=%u", &fact->sequence);
  (void)rh_scan(at, ",");
  if (!rh_scan(at, " OpType=%w", &name) || !**at)
    return false;
  fact->position = rh_rank_or_none(position);
  fact->has_call = true;
  fact->call = rh_torch_call_of(name).signature;
  if (rh_scan(at, ", TensorShape=")) {
    fact->call.count = read_count(at);
    fact->has_type =
        rh_scan(at, ", TensorDtypes=%w", &name) && **at && rh_torch_type_of(name, &fact->call.type);
  }
  return true;
}

// This stands for a mismatch that the facts of calls cannot show.
static rh_status warn_of_mismatch(rh_console *c) {
  rh_fact warning = rh_console_fact(c, RH_FACT_WARNED);
  warning.text = "PyTorch found that the ranks' calls differ; compare their CollectiveFingerPrints";
  return rh_trace_add_fact(c->trace, &warning);
}

static rh_status read_mismatch(rh_console *c, const char *at) {
  rh_fact own = rh_console_fact(c, RH_FACT_ISSUED), other = own;
  other.rank = RH_NONE;
  other.host = NULL;
  other.process = 0;
  if (!rh_scan(&at, " between collectives"))
    return RH_OK;
  if (!rh_scan(&at, " on ranks. Rank") || !read_fingerprint(&at, &own))
    return warn_of_mismatch(c);
  const rh_text_span rest = rh_span_ahead(at, LONGEST_FINGERPRINT);
  const char *next = rh_span_after(rest, "Detected mismatch");
  at = rh_span_after((rh_text_span){at, next ? next : rest.end}, "but");
  // If two fingerprints differ in length, PyTorch decodes the other's length as if it were a call,
  // which then has no tensors and no sequence number but 0.
  const bool has_other =
      at && rh_scan(&at, " Rank") && read_fingerprint(&at, &other) &&
      (other.has_type || (other.sequence != 0 && other.sequence != RH_NO_SEQUENCE));
  // The calls met, whatever their numbers.
  if (has_other)
    own.sequence = other.sequence = RH_MIN_OF(own.sequence, other.sequence);
  RH_TRY(rh_trace_add_fact(c->trace, &own));
  if (has_other)
    RH_TRY(rh_trace_add_fact(c->trace, &other));
  return has_other && !rh_call_signatures_agree(&own.call, &other.call) ? RH_OK
                                                                        : warn_of_mismatch(c);
}

// Reads "[Rank 0]: Ranks 1, 3 failed to pass monitoredBarrier", from after the colon.
static rh_status read_barrier(rh_console *c, const char *list) {
  rh_fact waiter = rh_console_fact(c, RH_FACT_TIMED_OUT), absent = waiter;
  uint64_t position;
  list += *list == 's';
  const char *end = list + strspn(list, "0123456789, ");
  const rh_short_string text = rh_format("did not come to a monitored barrier (in its group: %s)",
                                         rh_format_span((rh_text_span){list, end}).text);
  if (!rh_scan(&end, " failed to pass monitoredBarrier"))
    return RH_OK;
  waiter.position = 0;
  waiter.has_call = true;
  waiter.call = (rh_call_signature){RH_THUNK_ALL_REDUCE, RH_CALL_BARRIER};
  RH_TRY(rh_trace_add_fact(c->trace, &waiter));
  absent.kind = RH_FACT_UNRESPONSIVE;
  absent.rank = RH_NONE;
  absent.host = NULL;
  absent.process = 0;
  absent.text = text.text;
  for (; rh_scan(&list, " %u", &position); list += *list == ',') {
    absent.position = rh_rank_or_none(position);
    RH_TRY(rh_trace_add_fact(c->trace, &absent));
  }
  return RH_OK;
}

static rh_status read_record(rh_console *c, void *state) {
  (void)state;
  for (rh_text_span rest = c->record.body; (rest.start = rh_span_after(rest, "Detected mismatch"));)
    RH_TRY(read_mismatch(c, rest.start));
  const char *list = rh_span_after(c->record.body, "[Rank 0]: Rank");
  return list ? read_barrier(c, list) : RH_OK;
}

const rh_console_reader rh_fingerprint_reader = {
    "PyTorch's checks", {"Detected mismatch", "monitoredBarrier"}, .read = read_record};
