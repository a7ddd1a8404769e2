// The contents of a set of clique requests.
#ifndef RH_RUNTIME_EXECUTOR_CLIQUE_REQUESTS_H
#define RH_RUNTIME_EXECUTOR_CLIQUE_REQUESTS_H

#include "base/map.h"
#include "rehearse/clique_requests.h"

typedef struct rh_request_entry {
  rh_clique_request request;
  size_t number;    // how many keys were added before it
  const char *name; // in a program, the first under which it was asked for
} rh_request_entry;

// Start with `{.arena = arena}`.
struct rh_clique_requests {
  rh_arena *arena;
  rh_map by_key;
  RH_VECTOR(rh_request_entry *) entries;
  bool is_ordered;
};

// For maps of cliques. `owner` tells apart equal keys, as of two implementations.
static inline rh_key rh_key_of_clique(const rh_clique_key *key, const void *owner) {
  return (rh_key){rh_clique_key_hash(key), rh_mix((uintptr_t)owner) + key->local_count};
}

#endif
