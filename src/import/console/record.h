// A record is one process's part of a line of console output, less the prefixes that launchers and
// log collectors put before it.
#ifndef RH_IMPORT_CONSOLE_RECORD_H
#define RH_IMPORT_CONSOLE_RECORD_H

#include "import/console/scan.h"
#include "trace/evidence.h"

typedef struct rh_console_record {
  rh_text_span body;
  uint32_t line;
  uint32_t rank; // from PyTorch's "[rank3]:", or RH_NONE
  // Equal for the records of one process. A launcher's label gives no rank, since a task of srun's
  // may be a whole host, and torchrun counts on each host from 0.
  rh_key writer;
  rh_short_string host; // or empty
  uint32_t process;     // or 0
  int64_t time;         // or 0
} rh_console_record;

// Takes the first record off what is left of a line. It keeps the line's number and any time.
void rh_console_record_take(rh_text_span *line, rh_console_record *record);

// Reads "2026-03-12 04:15:23.5" or the "E0312 04:15:23.5" of glog.
bool rh_scan_time(const char **at, int64_t *time);

// Gives RH_NONE for a number that no rank has.
static inline uint32_t rh_rank_or_none(uint64_t number) {
  return number < RH_MAX_DEVICES ? (uint32_t)number : RH_NONE;
}

#endif
