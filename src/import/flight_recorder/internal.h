// The reader of PyTorch's Flight Recorder dumps, of which there is one for each rank.
#ifndef RH_IMPORT_FLIGHT_RECORDER_INTERNAL_H
#define RH_IMPORT_FLIGHT_RECORDER_INTERNAL_H

#include "import/flight_recorder/value.h"
#include "trace/trace.h"

extern const rh_trace_source rh_dump_source;

typedef struct rh_dump_group {
  rh_trace_group group;
  bool is_default;   // it has all ranks
  bool is_listed;    // a pg_config gave its members
  bool has_messages; // so pg_status may count those
  rh_device_set users;
  uint64_t number; // of its last entry in the dump being read
} rh_dump_group;

// What a dump shows to have ended in a group, whether or not it has the entries.
typedef struct rh_dump_count {
  rh_dump_group *group;
  uint64_t finished; // one more than the number of a collective
  bool is_from_status;
} rh_dump_count;

typedef struct rh_dump {
  const char *path;
  rh_trace_rank rank;                // with no path, if the file could not be read
  RH_VECTOR(rh_dump_group *) groups; // that its calls use
  uint32_t index;                    // of its rank once they are joined, or RH_NONE
  RH_VECTOR(rh_dump_count) counts;
  rh_nanoseconds first_time, last_time; // of all in its entries, or 0
  rh_nanoseconds modified;              // of its file
  bool is_copy;
  bool is_stale;
} rh_dump;

// Start with `{trace}`.
typedef struct rh_dumps {
  rh_trace *trace;
  RH_VECTOR(rh_dump *) all; // those that could not be read too
  rh_map groups;
  rh_map locations;
} rh_dumps;

bool rh_is_dump(rh_dump_value root);

// `size` is the file's. A failure's message starts with its position in the file.
rh_status rh_dump_read(rh_dumps *dumps, rh_dump *dump, rh_arena *scratch, rh_dump_value root,
                       size_t size);

// Marks the dumps that must be left out. They have left their groups and notes in the trace, so
// the others must then be read anew.
rh_status rh_dumps_find_stale(rh_dumps *dumps);

// Whether some dump was written long before one that has no entries.
bool rh_dumps_have_older(const rh_dumps *dumps);

// Returns NULL if no dump has an entry with a time.
const rh_dump *rh_dump_that_begins_last(const rh_dumps *dumps);

// Whether a file of that time was written well before all calls of the dump, which may be NULL.
bool rh_predates_dump(const rh_dump *dump, rh_nanoseconds modified);

// Gives the trace its ranks and groups.
rh_status rh_dumps_join(rh_dumps *dumps);

#endif
