#include "mock/lookalike/allocations.h"

#include <stdlib.h>
#include <string.h>

size_t rh_allocation_count_up_to(const rh_lookalike *state, const void *address) {
  size_t low = 0;
  for (size_t high = state->allocations.count; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if ((uintptr_t)state->allocations.items[middle].start <= (uintptr_t)address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

const rh_allocation *rh_allocation_find(const rh_lookalike *state, const void *address) {
  const size_t count = rh_allocation_count_up_to(state, address);
  const rh_allocation *last = count ? &state->allocations.items[count - 1] : NULL;
  // A spare byte follows what was allocated here, so an address just past the end is caught too.
  return last && (uintptr_t)address - (uintptr_t)last->start < last->bytes + !last->is_registered
             ? last
             : NULL;
}

bool rh_allocation_fits(const rh_lookalike *state, const void *address, size_t bytes) {
  const rh_allocation *allocation = rh_allocation_find(state, address);
  return !allocation ||
         bytes <= allocation->bytes - (size_t)((const char *)address - allocation->start);
}

void rh_allocation_add(rh_lookalike *state, rh_allocation added) {
  const size_t at = rh_allocation_count_up_to(state, added.start);
  added.serial = state->allocation_count++;
  added.number = added.gpu ? added.gpu->allocation_count++ : state->host_allocation_count++;
  if (state->finds_races)
    RH_CHECK_OR_EXIT(state, rh_client_add_buffer(&state->client, "", &added.buffer));
  RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, state->allocations, added));
  rh_allocation *all = state->allocations.items;
  memmove(all + at + 1, all + at, (state->allocations.count - 1 - at) * sizeof *all);
  all[at] = added;
  if (added.gpu)
    added.gpu->bytes_in_use += added.bytes;
}

void rh_allocation_remove(rh_lookalike *state, void *start) {
  const size_t at = rh_allocation_count_up_to(state, start) - 1;
  rh_allocation *all = state->allocations.items;
  if (all[at].gpu)
    all[at].gpu->bytes_in_use -= all[at].bytes;
  if (!all[at].is_registered)
    free(start);
  memmove(all + at, all + at + 1, (--state->allocations.count - at) * sizeof *all);
}
