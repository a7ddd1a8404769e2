// What the look-alike's server records of a program: its calls as a trace, and how its run ended.
//
// A call that blocks is added once it returns, or never will. So each device's events are in an
// order that one host could have issued them in, however many threads did.
#ifndef RH_IMPORT_RECORDING_RECORDING_H
#define RH_IMPORT_RECORDING_RECORDING_H

#include "rehearse/result.h"
#include "trace/trace.h"

// The stream through which a scenario's host waits for a CUDA event. It has no other work.
#define RH_EVENTS_STREAM (UINT32_MAX - 1)

typedef enum rh_memory_kind {
  RH_MEMORY_NONE,
  RH_MEMORY_DEVICE,
  RH_MEMORY_PINNED,
  RH_MEMORY_PAGEABLE, // it is in no allocation
} rh_memory_kind;

typedef struct rh_recorded_range {
  rh_memory_kind memory;
  uint32_t device;
  uint32_t allocation; // numbered for each device, and for each process's pinned memory
  uint64_t offset;
  uint64_t bytes;
} rh_recorded_range;

enum {
  RH_JOINS_GROUP = 1, // it is in one NCCL group with its device's event before
  RH_IN_GRAPH = 2     // it belongs to its device's latest event of the kind `graph`
};

// A copy, a memset and a host function are of the kind `compute`. A number that does not apply is
// RH_NONE.
typedef struct rh_recorded_event {
  rh_thunk_kind kind;
  uint32_t device;
  uint32_t stream;
  uint32_t clique;
  uint32_t cuda_event;
  uint32_t awaited_stream;
  uint32_t awaited_device;
  uint32_t flags;
  rh_type type;
  rh_reduction op;
  uint32_t peer; // or the root
  rh_recorded_range in;
  rh_recorded_range out;
  const char *name;   // of the program's call, or NULL
  const char *source; // or NULL
} rh_recorded_event;

// Events are numbered in the order in which they were added.
typedef struct rh_recorded_op {
  uint32_t event;
  rh_nanoseconds enqueued;
  rh_nanoseconds started;
  rh_nanoseconds arrived;
  rh_nanoseconds finished;
} rh_recorded_op;

// An event writes these bytes of the allocation of its `out`, or reads them of that of its `in`.
typedef struct rh_recorded_access {
  uint32_t event;
  bool writes;
  uint64_t low;
  uint64_t high;
} rh_recorded_access;

typedef struct rh_recorded_race {
  rh_recorded_access earlier;
  rh_recorded_access later;
} rh_recorded_race;

// A race that the program's adapter found and worded.
typedef struct rh_reported_race {
  const char *message;
  const char *source;
  rh_device_set devices;
} rh_reported_race;

typedef struct rh_event_position {
  uint32_t rank;
  uint32_t index;
} rh_event_position;

typedef struct rh_recording {
  rh_trace trace;                      // a rank is a device, and a group is a clique
  RH_VECTOR(rh_event_position) events; // by number
  uint32_t false_assumptions;          // as `1U << assumption`
  RH_VECTOR(rh_recorded_op) ops;
  RH_VECTOR(rh_recorded_race) races;
  RH_VECTOR(rh_reported_race) reported_races;
  const rh_result *diagnosis; // the engine's result, if that has a deadlock or a mismatch

  rh_outcome outcome;
  const char *message;       // why it did not complete, and where threads were stuck; or NULL
  const char *doubt;         // why a run that completed shows nothing, or NULL
  const char *program;       // the name of the first that called NCCL, or NULL
  rh_device_set failed;      // the rank of an adapter that failed first, or none
  const char *failed_source; // where that said it was, or NULL
  bool has_started;          // some process called the look-alike
  bool has_communicator;     // of NCCL's; a clique may stand for Gloo or a store

  rh_map texts;
  rh_map operands;
  rh_map clique_names;
} rh_recording;

// All that the recording holds lives in `arena`.
rh_status rh_recording_open(rh_recording *recording, rh_arena *arena, uint32_t device_count);

// Gives one copy for equal texts, and NULL for none or an empty one.
rh_status rh_recording_intern(rh_recording *recording, const char *text, const char **interned);

// The clique's number is its position among the trace's groups. Its name, which may be NULL, is
// made into one that a scenario accepts, and that no other has.
rh_status rh_recording_add_clique(rh_recording *recording, const char *name,
                                  const rh_device_set *devices);

rh_status rh_recording_add_event(rh_recording *recording, const rh_recorded_event *event);
rh_status rh_recording_add_op(rh_recording *recording, const rh_recorded_op *op);

// Devices that report the same race share it. Past a limit, new ones are dropped.
rh_status rh_recording_report_race(rh_recording *recording, rh_device_id device,
                                   const char *message, const char *source);

static inline rh_trace_event *rh_recording_event(const rh_recording *recording, uint32_t number) {
  const rh_event_position position = recording->events.items[number];
  return &recording->trace.ranks[position.rank].events.items[position.index];
}

// An event that names nothing but its device and its stream.
static inline rh_recorded_event rh_plain_event(rh_thunk_kind kind, int device, uint32_t stream) {
  return (rh_recorded_event){kind,    (uint32_t)device,         stream, RH_NONE, RH_NONE,
                             RH_NONE, .awaited_device = RH_NONE};
}

static inline rh_short_string rh_recorded_stream_name(uint32_t stream) {
  return stream == RH_EVENTS_STREAM ? rh_format("events")
         : stream                   ? rh_format("s%u", stream)
                                    : rh_format("main");
}

#endif
