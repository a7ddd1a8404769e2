// What identifies a clique: XLA's GpuCliqueKey.
#ifndef REHEARSE_CLIQUE_KEY_H
#define REHEARSE_CLIQUE_KEY_H

#include "rehearse/context.h"

RH_BEGIN_DECLARATIONS

// A value, cheap to copy. `incarnations` must live as long as any copy.
typedef struct rh_clique_key {
  const rh_device_list *devices; // in rank order, never sorted: [0,1] and [1,0] are two cliques
  uint32_t local_count;          // how many of them this process drives
  uint32_t communication_id;     // tells apart cliques of the same devices
  const uint64_t *incarnations;  // lifetimes of the processes; ascending, without repeats
  uint32_t incarnation_count;
} rh_clique_key;

// False if the device is not in the clique.
bool rh_clique_key_rank(const rh_clique_key *key, rh_device_id device, rh_rank *rank);

bool rh_clique_key_is_local(const rh_clique_key *key);

// Like strcmp: by device count, devices, local count, communication id and incarnations in turn.
int rh_clique_key_compare(const rh_clique_key *a, const rh_clique_key *b);

// Leaves out the local count, so that every process gets the same hash.
uint64_t rh_clique_key_hash(const rh_clique_key *key);

// The colour for ncclCommSplit or MPI_Comm_split. Never negative.
int32_t rh_clique_key_color(const rh_clique_key *key);

RH_END_DECLARATIONS

#endif
