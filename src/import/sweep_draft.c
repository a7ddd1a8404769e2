#include "import/sweep_draft.h"

#define SHORTEST_TIME_US 1e-6

// Whether its type is known, and its size a multiple of its count of elements.
static bool has_sizes(const rh_measured_row *row) {
  return row->type < RH_TYPE_COUNT &&
         (!row->bytes || (row->count && row->bytes % row->count == 0 &&
                          row->bytes / row->count % rh_type_size(row->type) == 0));
}

// A row of no bytes can take no time. Any other gets a bandwidth from it.
static rh_timing if_usable(rh_timing timing, uint64_t bytes) {
  return timing.time_us >= (bytes ? SHORTEST_TIME_US : 0) ? timing : RH_NO_TIMING;
}

rh_status rh_sweep_draft_add(rh_arena *arena, rh_sweep_draft *draft, rh_measured_row row,
                             bool *is_added) {
  row.out_of_place = if_usable(row.out_of_place, row.bytes);
  row.in_place = if_usable(row.in_place, row.bytes);
  *is_added = has_sizes(&row) && !(isnan(row.out_of_place.time_us) && isnan(row.in_place.time_us));
  if (*is_added)
    return RH_PUSH(arena, draft->sweep.rows, row);
  if (draft->lost_rows++ == 0)
    draft->first_lost_line = row.line;
  return RH_OK;
}

rh_phrase rh_nccl_version_phrase(uint32_t code) {
  // Up to 2.8 the minor number had one digit.
  const uint32_t major = code < 10000 ? 1000 : 10000;
  return rh_phrase_of("%u.%u.%u", code / major, code % major / 100, code % 100);
}
