// A process's cache of cliques, and those that one run has acquired: XLA's CollectiveCliques.
#ifndef REHEARSE_CLIQUES_H
#define REHEARSE_CLIQUES_H

#include "rehearse/collectives.h"

RH_BEGIN_DECLARATIONS

// What the devices of one operating-system process share: the clique cache, its locks and the
// mutexes. Cached cliques outlive runs. Virtual GPUs play many processes in one.
typedef struct rh_process rh_process;

// XLA's health monitor, once: aborts every cached clique that has a communicator in error, and
// drops it from the cache. Acquiring a clique does the same for that one. Returns how many it
// dropped.
uint32_t rh_process_drop_failed_cliques(rh_process *process);

typedef struct rh_cliques rh_cliques;

// RH_NOT_FOUND if the key was not acquired; RH_INTERNAL if the rank is not of this process.
rh_status rh_cliques_find(const rh_cliques *cliques, const rh_clique_key *key, rh_rank rank,
                          rh_communicator **communicator);

// True only for a local clique whose devices can all reach one another's memory.
rh_status rh_cliques_peer_access_enabled(const rh_cliques *cliques, const rh_clique_key *key,
                                         bool *enabled);

RH_END_DECLARATIONS

#endif
