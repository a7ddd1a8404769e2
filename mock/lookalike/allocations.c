#include "mock/lookalike/allocations.h"

#include "mock/lookalike/shared_memory.h"

size_t rh_allocation_count_up_to(const rh_client_process *process, const void *address) {
  size_t low = 0;
  for (size_t high = process->allocations.count; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if ((uintptr_t)process->allocations.items[middle].start <= (uintptr_t)address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

const rh_allocation *rh_allocation_find(const rh_client_process *process, const void *address) {
  const size_t count = rh_allocation_count_up_to(process, address);
  const rh_allocation *last = count ? &process->allocations.items[count - 1] : NULL;
  // A spare byte follows what was allocated here, so an address just past the end is caught too.
  return last && (uintptr_t)address - (uintptr_t)last->start < last->bytes + !last->is_registered
             ? last
             : NULL;
}

bool rh_allocation_fits(const rh_client_process *process, const void *address, size_t bytes) {
  const rh_allocation *allocation = rh_allocation_find(process, address);
  return !allocation ||
         bytes <= allocation->bytes - (size_t)((const char *)address - allocation->start);
}

bool rh_is_shared(const rh_client_process *process, const void *address) {
  const rh_allocation *allocation = rh_allocation_find(process, address);
  return allocation && !allocation->is_registered;
}

void rh_allocation_add(rh_lookalike *state, rh_allocation added) {
  rh_client_process *process = rh_this_process();
  const size_t at = rh_allocation_count_up_to(process, added.start);
  added.serial = state->allocation_count++;
  added.number =
      added.gpu ? added.gpu->device->allocation_count++ : process->host_allocation_count++;
  if (state->options.finds_races && !process->is_attached)
    RH_CHECK_OR_EXIT(state, rh_client_add_buffer(&state->client, "", &added.buffer));
  RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, process->allocations, added));
  rh_allocation *all = process->allocations.items;
  memmove(all + at + 1, all + at, (process->allocations.count - 1 - at) * sizeof *all);
  all[at] = added;
  if (added.gpu)
    added.gpu->device->bytes_in_use += added.bytes;
}

void rh_allocation_remove(rh_lookalike *state, rh_client_process *process, void *start) {
  const size_t at = rh_allocation_count_up_to(process, start) - 1;
  rh_allocation *all = process->allocations.items;
  if (all[at].gpu)
    all[at].gpu->device->bytes_in_use -= all[at].bytes;
  if (!all[at].is_registered)
    rh_shared_memory_give(state, process, start, all[at].bytes + 1);
  memmove(all + at, all + at + 1, (--process->allocations.count - at) * sizeof *all);
}
