// Memory that the server and one client have at the same address. It is in no file system, so it
// ends with them. What is freed stays mapped, so that work which still uses it cannot crash the
// server.
#ifndef RH_MOCK_LOOKALIKE_SHARED_MEMORY_H
#define RH_MOCK_LOOKALIKE_SHARED_MEMORY_H

#include "mock/lookalike/process.h"

// Takes memory for the caller's process, aligned as CUDA's is. Returns NULL if there is none. It
// may release the lock.
char *rh_shared_memory_take(rh_lookalike *state, size_t bytes);

void rh_shared_memory_give(rh_lookalike *state, rh_client_process *process, char *start,
                           size_t bytes);

// Unmaps all that a process has had, once it has gone and left no work.
void rh_shared_memory_release(rh_client_process *process);

#endif
