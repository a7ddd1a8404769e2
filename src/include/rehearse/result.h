// Everything that a run yields.
#ifndef REHEARSE_RESULT_H
#define REHEARSE_RESULT_H

#include "rehearse/answers.h"
#include "rehearse/operation.h"
#include "rehearse/outcome.h"
#include "rehearse/verdict.h"

RH_BEGIN_DECLARATIONS

// One thunk on one device. Times that had not come when the run stopped are RH_NEVER.
typedef struct rh_op {
  rh_site site;
  rh_device_id device;
  uint32_t ranks;     // of its clique, or 0
  const char *stream; // NULL for what a host does
  uint64_t bytes;     // the larger of its input and output, which is nccl-tests' size
  rh_nanoseconds enqueued;
  rh_nanoseconds started;
  rh_nanoseconds arrived; // when the last of its ranks had started, which real backends cannot see
  rh_nanoseconds finished;
} rh_op;

// All the finished ops of one thunk.
typedef struct rh_thunk_total {
  const rh_thunk *thunk;
  uint64_t calls;
  double bytes;
  double time;    // nanoseconds from started to finished, summed
  double waiting; // of which, before all ranks had arrived
  rh_nanoseconds shortest;
  rh_nanoseconds longest;
} rh_thunk_total;

// All the finished calls of one device that had other ranks to wait for.
typedef struct rh_device_total {
  rh_device_id device;
  uint64_t calls;
  double waiting; // nanoseconds before all ranks had arrived
} rh_device_total;

// A thunk that is at fault.
typedef struct rh_suspect {
  uint32_t line; // 0 at the start or end of a program
  uint32_t way;  // equal for two that are stuck or wrong in the same way; it has no other meaning
} rh_suspect;

// Of a `wrong_value`.
typedef struct rh_wrongness {
  double found; // the real parts of the first wrong element, and of what it should be
  double expected;
  bool is_partial; // other elements are right
} rh_wrongness;

typedef struct rh_finding {
  rh_finding_kind kind;
  const rh_device_list *devices;  // all that are involved, ascending
  const rh_device_list *culprits; // those to look at first
  uint32_t line;                  // or 0
  const char *message;            // a headline, then lines of detail

  // What tells this failure from another of its kind. With no causes, `line` does.
  const rh_suspect *causes;
  size_t cause_count;
  uint32_t conditions; // the assumptions without which it would not hang, as `1U << assumption`
  rh_wrongness wrongness;

  const char *source; // that of the thunk at `line`, or NULL
} rh_finding;

// A node of a deadlock's wait graph: hosts or streams that are stuck in one way, or absent devices.
typedef struct rh_wait_group {
  const rh_device_list *devices;
  const char *actor; // "host" or "stream comm"; NULL for absent devices, as is `doing`
  const char *doing; // "all_reduce on dp (line 12)"
  const char *state; // "waits for device 3" or "was killed"
  uint32_t line;     // or 0
  uint32_t awaits;   // the groups that it waits for, as `1U << index`
  bool is_cause;     // it is absent, or on the cycle
} rh_wait_group;

// Stands in for a stretch of a buffer that is too large to keep.
typedef struct rh_stretch {
  uint64_t digest;
  double sum;
  double magnitude; // the sum of absolute values
} rh_stretch;

// What a buffer held at the end. Buffers that held the same share one.
typedef struct rh_contents {
  char digest[33]; // XXH3-128 of the type and bytes, in hex
  rh_type type;
  uint64_t count;
  double least; // of the real parts, leaving out NaNs
  double most;
  double sum;
  uint64_t stride; // `kept` has the elements at 0, stride, 2 * stride...
  const void *kept;
  uint64_t kept_count;
  uint64_t stretch_length; // if stride is not 1, all elements are summed up in stretches
  const rh_stretch *stretches;
  size_t stretch_count;
  const void *every_element; // beside a sample, under `keeps_values`; or NULL
} rh_contents;

typedef struct rh_buffer_record {
  const char *name;
  rh_device_id device;
  double bound; // the relative error that rounding can explain
  const rh_contents *contents;
} rh_buffer_record;

// Read-only to callers. It points into the job, so destroy it before the context.
typedef struct rh_result {
  rh_outcome outcome;
  rh_code code; // for an error or a limit, with the message
  const char *message;
  bool passed; // its checks do: see rh_result_verdict
  rh_clock clock;
  bool holds_values;
  uint32_t device_count;
  rh_nanoseconds first_start; // set-up lies before this; RH_NEVER if no thunk ran
  rh_nanoseconds last_end;

  uint64_t op_total;      // past RH_OP_ROWS, `ops` keeps only some:
  uint32_t device_stride; // those of devices whose flattened id is a multiple of this, with the
                          // unfinished ones of a few culprits;
  bool ops_cut_short;     // or, if one device alone has too many, its first
  struct {
    rh_op *items;
    size_t count;
  } ops;
  struct {
    rh_thunk_total *items;
    size_t count;
  } thunks;
  struct {
    rh_finding *items;
    size_t count;
  } findings;
  struct {
    rh_check *items;
    size_t count;
  } checks;
  struct {
    rh_buffer_record *items;
    size_t count;
  } buffers;
  const rh_answers *answers; // NULL unless the run was simulated
  struct {
    const rh_wait_group *items; // the causes first; in a large graph the last sums up the rest
    size_t count;
  } waits;                              // of a deadlock on virtual GPUs
  const rh_device_total *device_totals; // by flattened id, and NULL unless `ops` is a sample
  rh_reason reason;                     // goes with `code` and `message`
  struct {
    uint32_t *items;
    size_t count;
  } involved_lines; // of the scenario: the first few that `message` and the findings name
  uint32_t classes; // how many devices really ran; each stands for all that behave like it
  // In a folded run, by flattened id: that of the device that ran for it. A sample then has the ops
  // of just those, and `device_stride` counts classes. NULL if every device ran.
  const uint32_t *representatives;
} rh_result;

#define RH_OP_ROWS 100000

// From the first thunk's start to the last one's end.
rh_nanoseconds rh_result_time(const rh_result *result);

// Tells a run that failed from one that is undecided.
rh_verdict rh_result_verdict(const rh_result *result);

// Accepts NULL.
void rh_result_destroy(rh_result *result);

// For backends. The texts and the causes are copied.
rh_status rh_result_add_op(rh_result *result, const rh_op *op);
rh_status rh_result_add_finding(rh_result *result, const rh_finding *finding);

RH_END_DECLARATIONS

#endif
