// The facts that any source knows about a rank, beside its events. The verdict follows from all.
#ifndef RH_TRACE_EVIDENCE_H
#define RH_TRACE_EVIDENCE_H

#include "rehearse/tools/diagnose.h"
#include "trace/trace.h"

typedef enum rh_fact_kind {
  RH_FACT_PRESENT, // the rank exists: with its host and process, or as a member of the group
  // These are about the call `sequence` of `group`.
  RH_FACT_ISSUED,
  RH_FACT_LAST_ISSUED, // it had issued this call, and no later one in the group
  RH_FACT_STARTED,
  RH_FACT_FINISHED,
  RH_FACT_LAST_FINISHED, // it had finished this call, and no later one in the group
  RH_FACT_WAITING,       // it was in the call for long, which may yet have ended
  RH_FACT_TIMED_OUT,
  // These are about the rank.
  RH_FACT_UNRESPONSIVE, // others found that it does not answer, or never came
  RH_FACT_FAILED,       // with `error` and `text`
  RH_FACT_WARNED,       // `text` is a warning that a healthy job may give too
  RH_FACT_DOING,        // `text` is where its program was, as in "train.py:88 in step"
  // These are about its record, or about all ranks' if the rank is unknown. `text` may say why.
  RH_FACT_CUT_AT_START,
  RH_FACT_GAP,
  RH_FACT_CUT_AT_END,
} rh_fact_kind;

// Start with RH_FACT(kind, rank), and set what the source says.
typedef struct rh_fact {
  rh_fact_kind kind;
  uint32_t rank;      // global, or RH_NONE; then another fact with its host and process may give it
  const char *source; // what is counted in the report, as in "PyTorch's watchdog"; a constant
  const char *host;
  uint32_t process; // its id, or 0
  uint32_t device;  // one more than its number in that process, or 0

  const char *group;   // "group 0" for PyTorch's of that name; NULL if the source does not say
  uint32_t group_size; // or 0
  uint32_t position;   // of the rank in the group, or RH_NONE
  bool is_world;       // the group has all ranks, in their order
  uint64_t sequence;   // or RH_NO_SEQUENCE; a message's counts only messages
  bool has_call;
  rh_call_signature call; // a count of 0 is unknown
  bool has_type;          // else the counts of two calls cannot show a mismatch

  rh_error_kind error;
  bool is_stop; // the job was told to end, as by Ctrl-C or a scheduler; the error is secondary
  bool has_lost_peer; // the error is secondary, and came of a call that the rank was in
  bool is_rendezvous; // the timeout is of the wait for all processes to join the job
  const char *text;

  int64_t time;     // in microseconds on the job's wall clocks, or 0
  const char *path; // of the input
  uint32_t line;    // or 0
  uint32_t attempt; // only facts of the highest attempt count
} rh_fact;

#define RH_NO_SEQUENCE UINT64_MAX

#define RH_FACT(fact_kind, global_rank) \
  ((rh_fact){(fact_kind), (global_rank), .position = RH_NONE, .sequence = RH_NO_SEQUENCE})

// Copies the fact and its texts. Facts of one file must come in its order.
rh_status rh_trace_add_fact(rh_trace *trace, const rh_fact *fact);

bool rh_trace_has_fact(const rh_trace *trace, rh_fact_kind kind);

// Whether dumps count finished calls of which they have no entries.
bool rh_trace_has_counts(const rh_trace *trace);

// Whether dumps show all their calls as finished, even on a rank that is said to have timed out.
bool rh_trace_denies_timeout(const rh_trace *trace);

#define RH_EACH_FACT(fact, trace)            \
  for (rh_fact *fact = (trace)->facts.items; \
       fact && fact < (trace)->facts.items + (trace)->facts.count; fact++)

// Whether the fact is about a call.
static inline bool rh_fact_is_of_call(const rh_fact *fact) {
  return fact->kind >= RH_FACT_ISSUED && fact->kind <= RH_FACT_TIMED_OUT;
}

// Makes one trace of all that a job left, and matches its calls. `dumps` and `logs` are joined,
// and either may be empty. The calls are those of the fullest kind of input, and the rest are its
// `others`. It fails with RH_NOT_FOUND if there is nothing in both.
rh_status rh_trace_combine(rh_trace *dumps, rh_trace *logs, rh_trace *trace);

#endif
