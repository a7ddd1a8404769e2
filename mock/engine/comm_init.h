// The initialization of communicators. A new clique needs all its own ranks, under one id. A split
// also needs every other rank of its parent to be in a split of that parent.
#ifndef RH_MOCK_ENGINE_COMM_INIT_H
#define RH_MOCK_ENGINE_COMM_INIT_H

#include "mock/engine/engine.h"

typedef struct rh_comm_init {
  rh_virtual_clique *clique; // a rank that has not come has no device yet
  rh_virtual_clique *parent;
  uint32_t arrived;
  uint32_t round; // the number of the parent's split, once all its own ranks have come
  RH_VECTOR(rh_completion *) waiting;
} rh_comm_init;

// The collectives table's `create` and `split`.
rh_status rh_comm_init_create(rh_collectives *collectives, const rh_clique_plan *plan,
                              rh_completion *done);
rh_status rh_comm_init_split(rh_collectives *collectives, const rh_clique_plan *plan,
                             rh_completion *done);

// Creates a clique that no rank has joined.
rh_status rh_virtual_clique_create(rh_engine *engine, const rh_clique_key *key,
                                   rh_virtual_clique **clique);

rh_communicator *rh_virtual_clique_join(rh_engine *engine, rh_virtual_clique *clique,
                                        const rh_clique_key *key, rh_rank rank, rh_device *device);

// Returns the initialization that the completion waits for, or NULL.
const rh_comm_init *rh_comm_init_awaited(const rh_engine *engine, const void *completion);

#endif
