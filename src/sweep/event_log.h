// A member's events as bytes, which carry them and their runs from one process to another. All
// processes run one build, so a struct is written as it is.
#ifndef RH_SWEEP_EVENT_LOG_H
#define RH_SWEEP_EVENT_LOG_H

#include <stdio.h>

#include "sweep/events.h"

// Opens an empty database in memory, which records a run as `store` would.
rh_status rh_scratch_store_open(rh_store *scratch, rh_store *store);

// Runs the member's series, and writes each event as it happens, with its run. The scratch store
// is left empty. It fails only if the log is not whole.
rh_status rh_event_log_series(const rh_sweep *sweep, rh_member *member, rh_store *scratch,
                              FILE *log);

// Writes an event whose run the reader's database has already.
rh_status rh_event_log_write(FILE *log, const rh_sweep_event *event);

typedef struct rh_log_reader {
  const rh_member *member;
  rh_store *store;
  rh_event_listener listener;
  bool is_other_tasks;
  size_t offset;
  bool has_told_result; // so the member cannot start anew
  bool has_ended;
} rh_log_reader;

// These bring the runs into the store and tell the events, up to the last that is whole.
rh_status rh_event_log_read(rh_log_reader *reader, const char *log, size_t size);
rh_status rh_event_log_read_file(rh_log_reader *reader, int file);

#endif
