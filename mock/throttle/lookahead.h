// Whether all that a host has yet to enqueue must wait for work that is still pending. Only then
// can the host fall behind the simulated clock without starting anything late.
//
// A stream is pending while it has work, and an event until its stream reaches it. For each point
// of a program and each stream, a guard is the set of streams and events of which any one, if it is
// pending at that point, delays all later work on that stream: through the stream's own order, a
// chain of waits, or a sync. Guards are found by a backward dataflow analysis.
#ifndef RH_MOCK_THROTTLE_LOOKAHEAD_H
#define RH_MOCK_THROTTLE_LOOKAHEAD_H

#include "mock/engine/engine.h"

// Analyzes the job of the host's program, unless that was done for another host.
rh_status rh_lookahead_prepare(rh_map *lookaheads, rh_virtual_host *host);

// The host is prepared and not running. In doubt the answer is no.
bool rh_lookahead_is_guarded(const rh_virtual_host *host);

#endif
