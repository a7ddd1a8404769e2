// Reads one entry of a Flight Recorder dump.
#ifndef RH_IMPORT_FLIGHT_RECORDER_ENTRY_H
#define RH_IMPORT_FLIGHT_RECORDER_ENTRY_H

#include "import/flight_recorder/value.h"
#include "trace/trace.h"

typedef struct rh_dump_entry {
  rh_dump_value group; // its name, a text or a number
  rh_dump_value description;
  rh_call_signature signature;
  const char *location;
  int64_t record;
  int64_t local_group;     // counts the process's groups in the order of their creation
  uint64_t number;         // PyTorch's count of collectives in the group,
  uint64_t message_number; // and of sends and receives
  int64_t created;         // in nanoseconds since 1970, or 0
  int64_t completed;       // when that was found out
  int64_t timeout;
  uint32_t caller; // the position that a send or a receive gives for its own rank
  rh_event_state state;
  bool is_closer; // it ends a batch, and has the state that the batch's entries lack
  bool is_gloo;
  bool is_retired;
  bool has_timed_out;
} rh_dump_entry;

enum {
  RH_ENTRY_KEYS_REMEMBERED = 32
};

// A reader serves one file. A pickle stores each key, name and frame once, so each is looked at
// once.
typedef struct rh_entry_reader {
  rh_trace *trace;
  rh_map *locations; // of all files; also the categories of unknown words that have a note
  rh_arena *scratch;
  size_t allowance; // of values to visit, since a pickle can refer to a long list many times
  rh_map parsed_by_key;
  const char *keys[RH_ENTRY_KEYS_REMEMBERED];
  uint8_t fields[RH_ENTRY_KEYS_REMEMBERED];
} rh_entry_reader;

rh_status rh_dump_entry_read(rh_entry_reader *reader, rh_dump_value value, rh_dump_entry *entry);

// Gives the innermost frame of the user's own, or else of a library other than PyTorch.
rh_status rh_dump_location_read(rh_entry_reader *r, rh_dump_value stack, const char **location);

// Fails once the allowance is used up.
rh_status rh_entry_reader_spend(rh_entry_reader *reader, size_t values);

#endif
