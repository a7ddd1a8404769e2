// Finds how far one dump's calls really came, which their `state` does not always say.
#ifndef RH_IMPORT_FLIGHT_RECORDER_PROGRESS_H
#define RH_IMPORT_FLIGHT_RECORDER_PROGRESS_H

#include "import/flight_recorder/entry.h"

// One group's row of pg_status. A number is that of a collective or of a message, or -1.
typedef struct rh_group_status {
  int64_t id; // an entry's `local_group`
  int64_t enqueued;
  int64_t completed;
} rh_group_status;

// Start with `{entries, count}`.
typedef struct rh_dump_progress {
  rh_dump_entry *entries;
  uint32_t count;
  rh_group_status *statuses; // by rising id
  uint32_t status_count;
  const rh_dump_entry *launching; // the last, if it never reached the GPU; `count` leaves it out
  bool has_only_active;           // finished calls were left out
  bool has_waited_long;           // a call's timeout had run out when the dump was written
  bool is_fresh;                  // its first unfinished call had only just been issued then
} rh_dump_progress;

// Corrects the entries' states, and fills in the rest.
rh_status rh_dump_progress_find(rh_entry_reader *reader, rh_dump_value root, const char *path,
                                rh_dump_progress *progress);

#endif
