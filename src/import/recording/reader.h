// Reads the look-alike's recording of a program into a trace, with the verdict of the engine on
// which that ran.
#ifndef RH_IMPORT_RECORDING_READER_H
#define RH_IMPORT_RECORDING_READER_H

#include <stdio.h>

#include "import/recording/format.h"
#include "rehearse/outcome.h"
#include "trace/trace.h"

typedef struct rh_event_position {
  uint32_t rank;
  uint32_t index;
} rh_event_position;

// An entry with its devices and its texts. Texts that it lacks are empty.
typedef struct rh_whole_entry {
  rh_entry entry;
  rh_device_set devices;
  const char *texts[3];
} rh_whole_entry;

// Of processes that follow each other, this is the first that failed, or else the last that made a
// communicator.
typedef struct rh_recording {
  rh_trace trace;                      // a rank is a device, and a group is a clique
  RH_VECTOR(rh_event_position) events; // by the number that ops and races give
  uint32_t false_assumptions;          // as `1U << assumption`
  RH_VECTOR(rh_recorded_op) ops;
  RH_VECTOR(rh_recorded_race) races;
  RH_VECTOR(rh_whole_entry) findings; // with their wait groups
  rh_outcome outcome;  // RH_OUTCOME_COMPLETED unless the look-alike ended it, or saw misuse
  const char *message; // why, and where threads were stuck
  bool has_started;    // some process called the look-alike
  bool has_exited;
  uint32_t exit_status;
  uint64_t unfinished_calls; // of NCCL's
  bool has_unknown_exit;     // an earlier process made a communicator, and ended without exit()
} rh_recording;

// All that the recording holds lives in `arena`.
rh_status rh_recording_read(rh_arena *arena, FILE *file, uint32_t device_count,
                            rh_recording *recording);

static inline rh_trace_event *rh_recording_event(const rh_recording *recording, uint32_t number) {
  const rh_event_position position = recording->events.items[number];
  return &recording->trace.ranks[position.rank].events.items[position.index];
}

#endif
