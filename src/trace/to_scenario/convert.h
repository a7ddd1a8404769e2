// Writes a trace's calls as a scenario.
#ifndef RH_TRACE_TO_SCENARIO_CONVERT_H
#define RH_TRACE_TO_SCENARIO_CONVERT_H

#include "trace/to_scenario/programs.h"

// Writes all matched calls. The text lives in the trace's arena.
rh_status rh_trace_write_scenario(rh_dry_run *run, const char **text);

// Writes only the calls that cannot end, and gives the line of `site`.
rh_status rh_trace_write_reproducer(rh_dry_run *run, const rh_trace_site *site, const char **text,
                                    uint32_t *line);

// Starts a zeroed tree with what every scenario of a traced job has, and returns its root.
rh_part *rh_trace_begin_scenario(rh_tree *tree, const rh_trace *trace);

#endif
