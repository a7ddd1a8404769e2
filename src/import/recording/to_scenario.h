// Writes a recording's trace as a scenario, in which devices that made the same calls share a
// program.
#ifndef RH_IMPORT_RECORDING_TO_SCENARIO_H
#define RH_IMPORT_RECORDING_TO_SCENARIO_H

#include "import/recording/recording.h"

// The thunks that stand for events, with their lines. Blocks are left out.
typedef struct rh_recorded_scenario {
  const char *text;
  RH_VECTOR(rh_thunk_info) thunks;
  uint32_t *first_thunks; // by rank; a rank's events have the thunks from there on
} rh_recorded_scenario;

// All that the scenario holds lives in the recording's arena.
rh_status rh_recording_to_scenario(const rh_recording *recording, rh_recorded_scenario *scenario);

// Returns the index in `thunks` for the event with that number.
static inline uint32_t rh_thunk_of_event(const rh_recording *recording,
                                         const rh_recorded_scenario *scenario, uint32_t number) {
  const rh_event_position position = recording->events.items[number];
  return scenario->first_thunks[position.rank] + position.index;
}

// A scenario's buffer has one type, so an allocation is a buffer for each type that it is used as.
static inline rh_short_string rh_buffer_name(const char *allocation, rh_type type) {
  return rh_format("%s_%s", allocation, rh_type_name(type));
}

#endif
