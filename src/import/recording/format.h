// The recording, through which the look-alike tells `rehearse exec` of a program. It is a file of
// entries, each followed by its device ids and then by its texts, which end in NUL. Both sides come
// from one build, so the file has no version.
//
// A call that blocks is written once it returns, or never will. So each device's events are in an
// order that one host could have issued them in, however many threads did.
#ifndef RH_IMPORT_RECORDING_FORMAT_H
#define RH_IMPORT_RECORDING_FORMAT_H

#include <stdint.h>

#include "base/text.h"

#define RH_RECORDING_VARIABLE "REHEARSE_RECORDING"

// This stands for no stream, clique, CUDA event or device.
#define RH_RECORDED_NONE UINT32_MAX

// The stream through which a scenario's host waits for a CUDA event. It has no other work.
#define RH_EVENTS_STREAM (UINT32_MAX - 1)

typedef enum rh_entry_kind {
  RH_ENTRY_START,      // a process made its first call
  RH_ENTRY_ASSUMPTION, // the rh_assumption in `value` is false
  RH_ENTRY_CLIQUE,     // the devices of the process's next clique, by rank
  RH_ENTRY_EVENT,      // the process's next event, and perhaps the name of the program's call
  RH_ENTRY_OP,         // when an event ran
  RH_ENTRY_RACE,
  RH_ENTRY_FINDING,    // the engine's deadlock or mismatch: its devices, culprits and message
  RH_ENTRY_WAIT_GROUP, // a node of that deadlock's graph: its devices, actor, doing and state
  RH_ENTRY_NOTE,       // a text about a thread that was stuck at the end
  RH_ENTRY_MISUSE,     // a text about a mistake after which the program went on
  RH_ENTRY_END,  // the look-alike ended the process, with the rh_outcome in `value` and a text
  RH_ENTRY_EXIT, // the process exited with the status in `value`
} rh_entry_kind;

typedef enum rh_memory_kind {
  RH_MEMORY_NONE,
  RH_MEMORY_DEVICE,
  RH_MEMORY_PINNED,
  RH_MEMORY_PAGEABLE, // it is in no allocation
} rh_memory_kind;

typedef struct rh_recorded_range {
  uint32_t memory; // an rh_memory_kind
  uint16_t device;
  uint32_t allocation; // numbered for each device, and for the host
  uint64_t offset;
  uint64_t bytes;
} rh_recorded_range;

enum {
  RH_JOINS_GROUP = 1, // it is in one NCCL group with its device's event before
  RH_IN_GRAPH = 2     // it belongs to its device's latest event of the kind `graph`
};

// A copy, a memset and a host function are of the kind `compute`.
typedef struct rh_recorded_event {
  uint32_t kind; // an rh_thunk_kind
  uint32_t device;
  uint32_t stream;
  uint32_t clique;
  uint32_t cuda_event;
  uint32_t awaited_stream;
  uint32_t awaited_device;
  uint32_t flags;
  uint32_t type; // an rh_type
  uint32_t op;   // an rh_reduction
  uint32_t peer; // or the root
  rh_recorded_range in;
  rh_recorded_range out;
} rh_recorded_event;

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
  uint32_t writes;
  uint64_t low;
  uint64_t high;
} rh_recorded_access;

typedef struct rh_recorded_race {
  rh_recorded_access earlier;
  rh_recorded_access later;
} rh_recorded_race;

typedef struct rh_entry {
  uint32_t kind; // an rh_entry_kind
  uint32_t value;
  uint32_t device_count;
  uint32_t text_size;
  union {
    rh_recorded_event event;
    rh_recorded_op op;
    rh_recorded_race race;
    struct {
      uint32_t kind; // an rh_finding_kind
      uint32_t line;
      uint32_t culprit_count; // these are the last of its device ids
    } finding;
    struct {
      uint32_t line;
      uint32_t awaits;
      uint32_t is_cause;
    } wait_group;
  };
} rh_entry;

// An event that names nothing but its device and its stream.
static inline rh_recorded_event rh_plain_event(uint32_t kind, int device, uint32_t stream) {
  return (rh_recorded_event){kind,
                             (uint32_t)device,
                             stream,
                             RH_RECORDED_NONE,
                             RH_RECORDED_NONE,
                             RH_RECORDED_NONE,
                             .awaited_device = RH_RECORDED_NONE};
}

static inline rh_short_string rh_recorded_stream_name(uint32_t stream) {
  return stream == RH_EVENTS_STREAM ? rh_format("events")
         : stream                   ? rh_format("s%u", stream)
                                    : rh_format("main");
}

#endif
