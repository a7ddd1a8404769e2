// Loads one job's NCCL logs and Flight Recorder dumps as a trace.
#ifndef RH_IMPORT_TRACE_FILES_LOAD_H
#define RH_IMPORT_TRACE_FILES_LOAD_H

#include "import/input_file.h"
#include "trace/trace.h"

typedef struct rh_trace_file {
  rh_source source; // with a text only if it cannot be read again
  bool is_named;    // by the user, so it is listed if it is neither a log nor a dump
  bool is_used;     // it proved to be one, whole or not
} rh_trace_file;

bool rh_dump_recognise(const rh_source *source);

// Whether the file has lines of NCCL's. With `needs_calls`, only the lines of calls count.
bool rh_log_recognise(const rh_source *source, bool needs_calls);

// Only the latest attempt counts. Files that cannot be read are listed in the trace. Of logs and
// dumps together, the dumps count, and the logs name the hosts. It fails with RH_NOT_FOUND if there
// is neither.
rh_status rh_trace_load(rh_arena *arena, rh_trace_file *files, size_t count, rh_trace *trace);

#endif
