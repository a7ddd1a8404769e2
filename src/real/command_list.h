// A `repeat` whose turns all make the same transfers, and nothing else, is interpreted for two
// turns only. The second is recorded as a command list, which the host then submits for each
// further turn, without the executor or the lock. That is only for calls that are not timed one by
// one.
#ifndef RH_REAL_COMMAND_LIST_H
#define RH_REAL_COMMAND_LIST_H

#include "real/internal.h"
#include "runtime/executor.h"

// The first turn makes the cliques and opens the spans.
#define RH_RECORDED_TURN 1

static inline bool rh_command_list_may_want(const rh_real_host *host, const rh_site *site) {
  return site->iterations[0] == RH_RECORDED_TURN &&
         (site->thunk == site->thunk->home->first || site->thunk == host->list.next);
}

// After such a call was made as one transfer. If it ends the turn, this runs the rest of the loop.
rh_status rh_command_list_add(rh_real_backend *real, rh_real_host *host, const rh_site *site,
                              const rh_transfer *transfer);

// Brings a host's progress up to date, if it is submitting a list.
void rh_command_list_locate(const rh_real_host *host, rh_host_progress *progress);

#endif
