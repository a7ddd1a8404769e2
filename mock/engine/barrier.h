// Barriers between hosts, which involve no stream or communicator.
#ifndef RH_MOCK_ENGINE_BARRIER_H
#define RH_MOCK_ENGINE_BARRIER_H

#include "mock/engine/engine.h"

// One round of a barrier. A second program of a device that is already there opens the next.
typedef struct rh_barrier_round {
  struct rh_barrier_round *next;
  rh_clique_key key;
  const rh_folded_group *folded; // or NULL
  uint32_t size;
  uint32_t arrived;
  const rh_virtual_host *latest;
  rh_virtual_host *hosts[]; // by position
} rh_barrier_round;

// The backend table's `barrier`.
rh_status rh_barrier_enter(rh_host *host, const rh_clique_key *key, rh_completion *done);

#endif
