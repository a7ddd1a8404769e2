// Finds the ranks that are on every wait cycle. If one rank's order of calls is at fault, it is one
// of those, since the others' orders agree.
#ifndef RH_DIAGNOSE_WAIT_CYCLES_H
#define RH_DIAGNOSE_WAIT_CYCLES_H

#include "trace/dry_run.h"

// The set is sorted, and lives in the trace's arena. It is empty if no rank is on every cycle, or
// if the cycles are too long to try each of their ranks.
rh_status rh_ranks_on_every_cycle(const rh_dry_run *run, rh_device_set *ranks);

#endif
