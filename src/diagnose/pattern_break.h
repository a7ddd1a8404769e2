// A training loop repeats itself, so of ranks that block each other the one at fault is likely the
// one that did something new.
#ifndef RH_DIAGNOSE_PATTERN_BREAK_H
#define RH_DIAGNOSE_PATTERN_BREAK_H

#include "trace/trace.h"

// Whether the rank made another call than this when it last stood where it stands now. Sizes
// count only if `minds_sizes`.
bool rh_breaks_pattern(const rh_trace *trace, const rh_trace_call *call, bool minds_sizes);

#endif
