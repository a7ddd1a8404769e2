// NCCL connects inside the first call that needs the connection, and that blocks the host until the
// peers make theirs: a pair for a send or a receive, and all ranks for a collective's algorithm.
// The wait moves no clock, since times stand for a job that is warmed up.
#ifndef RH_MOCK_ENGINE_CONNECTIONS_H
#define RH_MOCK_ENGINE_CONNECTIONS_H

#include "mock/engine/call.h"
#include "runtime/thunks/classes.h"

typedef enum rh_connect_kind {
  RH_CONNECT_PAIR,
  RH_CONNECT_PERMUTE,
  RH_CONNECT_COLLECTIVE,
} rh_connect_kind;

// A connection that a host waits for.
typedef struct rh_pending_connect {
  rh_connect_kind kind;
  const rh_virtual_communicator *communicator;
  const struct rh_pair_connection *pair;
  rh_rank peer;   // of a pair or a permute: its position in the clique
  uint32_t round; // of a collective: how many the rank had before
  rh_site site;
} rh_pending_connect;

// A quick test, which is false for most calls that need no new connection.
static inline bool rh_may_connect(const rh_virtual_communicator *communicator,
                                  const rh_operation *operation) {
  return !rh_is_message(operation->kind) ||
         communicator->latest_peers[operation->kind == RH_THUNK_SEND] != operation->peer.value + 1;
}

// Makes this host's side of the new connections of a launch that is being enqueued.
rh_status rh_connect_launch(const rh_call *launch);

// The same for a call that is being captured into a graph.
rh_status rh_connect_captured(rh_virtual_host *host, rh_communicator *communicator,
                              const rh_operation *operation);

// The connection that keeps the host from going on, or NULL.
const rh_pending_connect *rh_connection_awaited(const rh_virtual_host *host);

// Returns whether the host must wait now, and forgets the connections that are complete.
bool rh_connections_block(rh_virtual_host *host, bool is_in_group);

// Makes the hosts of the clique's devices check their connections again.
void rh_connections_wake(const rh_virtual_clique *clique);

#endif
