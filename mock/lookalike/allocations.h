// The table of the memory that a process's GPUs can reach, by address.
#ifndef RH_MOCK_LOOKALIKE_ALLOCATIONS_H
#define RH_MOCK_LOOKALIKE_ALLOCATIONS_H

#include "mock/lookalike/process.h"

// Returns how many allocations start at or before `address`.
size_t rh_allocation_count_up_to(const rh_client_process *process, const void *address);

// Returns the allocation that holds `address`, or NULL.
const rh_allocation *rh_allocation_find(const rh_client_process *process, const void *address);

// Returns false if the bytes start in an allocation and run past its end.
bool rh_allocation_fits(const rh_client_process *process, const void *address, size_t bytes);

// Returns whether the server has that memory too.
bool rh_is_shared(const rh_client_process *process, const void *address);

// Gives the allocation its numbers, and adds it to the caller's process.
void rh_allocation_add(rh_lookalike *state, rh_allocation added);

// Frees the memory too, unless it is the program's own.
void rh_allocation_remove(rh_lookalike *state, rh_client_process *process, void *start);

#endif
