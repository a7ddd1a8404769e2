// Whom the device that is being compiled meets: its cliques, its ports, and the hosts that it waits
// for to make a clique or a connection.
#ifndef RH_SIM_COMPILED_PEERS_H
#define RH_SIM_COMPILED_PEERS_H

#include "sim/compiled/compiler.h"

// Acquires the cliques that come before the first thunk.
rh_status rh_peers_prepare(rh_compiler *compiler);

// Acquires the clique of one of the program's slots, unless the device has it.
rh_status rh_peers_acquire(rh_compiler *compiler, uint32_t slot);

rh_status rh_peers_barrier(rh_compiler *compiler, const rh_clique_key *key);

// Finds a call's port, and notes the connection that it may need.
rh_status rh_peers_find_port(rh_compiler *compiler, rh_compiled_member *member, rh_thunk_kind kind,
                             rh_algorithm algorithm, rh_rank peer, uint32_t *port);

// Has the host wait for the connections that have been noted. It waits wherever the engine's would,
// and at times where that need not, so a job that does not hang here does not hang there.
rh_status rh_peers_connect(rh_compiler *compiler);

#endif
