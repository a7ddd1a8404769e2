// Builds a trace from facts alone, such as the lines that PyTorch's watchdog leaves in a job's
// console output.
#ifndef RH_TRACE_CONSOLE_H
#define RH_TRACE_CONSOLE_H

#include "trace/trace.h"

extern const rh_trace_source rh_console_source;

// The trace comes with its facts, and the `rank_count` that other inputs show. This gives the facts
// the ranks and groups that follow from each other, and the trace the calls that ranks were in.
rh_status rh_console_build(rh_trace *trace);

#endif
