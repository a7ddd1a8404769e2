// A training loop repeats itself, so of ranks that block each other the one at fault is likely the
// one that did something new.
#ifndef RH_DIAGNOSE_PATTERN_BREAK_H
#define RH_DIAGNOSE_PATTERN_BREAK_H

#include "trace/trace.h"

// Whether this call differs from what followed the same preceding calls earlier on its rank. Sizes
// count only if `compares_sizes`.
bool rh_breaks_pattern(const rh_trace *trace, const rh_trace_event *call, bool compares_sizes);

#endif
