// A trace as a scenario.
#ifndef RH_TRACE_TO_SCENARIO_CONVERT_H
#define RH_TRACE_TO_SCENARIO_CONVERT_H

#include "trace/stuck_calls.h"

// The unsettled meetings must have been replayed last under `reading`. Unless `is_whole`, the
// scenario has only the calls that cannot end.
//
// A stuck rank never got to make the calls that others wait for. It makes them here, after a
// `sync`, so that the wait graph leads through it to the cause.
rh_status rh_script_write(rh_trace *trace, rh_interpretation reading, bool is_whole,
                          const char **scenario);

#endif
