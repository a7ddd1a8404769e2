// Leaves out what console output says about a job's earlier attempts.
#ifndef RH_IMPORT_TRACE_FILES_STALE_FACTS_H
#define RH_IMPORT_TRACE_FILES_STALE_FACTS_H

#include "import/nccl_log/internal.h"

// A text file that gave facts.
typedef struct rh_console_file {
  const char *path;
  rh_nanoseconds modified;
  const rh_log_file *log;      // if it has lines of NCCL's too
  size_t first_fact, end_fact; // among those of the logs' trace
  uint32_t restart;            // the last line in which a launcher announces one, or 0
  bool ends_before_restart;    // none of its facts is of the latest attempt
  bool has_error;              // among the facts that count
} rh_console_file;

uint32_t rh_find_last_restart(const rh_source *source);

// Moves `restart` past a stop that the job long outlived, or a host's end that is not its last.
rh_status rh_find_relaunch(const rh_trace *trace, rh_console_file *file);

// `logs` are joined, and their trace has the facts of `files`, which are in order. `stale_path`
// is that of the first that loses any, or NULL.
rh_status rh_remove_stale_facts(const rh_logs *logs, rh_console_file *files, size_t count,
                                bool has_dumps, const char **stale_path);

#endif
