// Replays a `repeat` whose iterations all make the same transfers and nothing else. The executor
// interprets two iterations, and the second is recorded as a command list. The host then submits
// the list for each further iteration, without the executor or the lock. This applies only where
// calls are not timed one by one.
#ifndef RH_REAL_COMMAND_LIST_H
#define RH_REAL_COMMAND_LIST_H

#include "real/internal.h"
#include "runtime/executor/executor.h"

// The first iteration makes the cliques and opens the spans.
#define RH_RECORDED_ITERATION 1

static inline bool rh_command_list_may_want(const rh_real_host *host, const rh_site *site) {
  return site->iterations[0] == RH_RECORDED_ITERATION &&
         (site->thunk == site->thunk->parent_block->first || site->thunk == host->list.next);
}

// Records a call that was made as one transfer. If it ends the iteration, this runs the rest of the
// loop.
rh_status rh_command_list_add(rh_real_backend *real, rh_real_host *host, const rh_site *site,
                              const rh_transfer *transfer);

// Brings a host's progress up to date, if it is submitting a list.
void rh_command_list_locate(const rh_real_host *host, rh_host_progress *progress);

#endif
