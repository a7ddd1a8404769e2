#include "import/torch_profiler/profile/profile.h"

#include <stdlib.h>

void rh_profile_rank_shift(rh_profile_rank *rank, rh_nanoseconds shift) {
  for (rh_profile_op *op = rank->ops; op < rank->ops + rank->op_count; op++) {
    op->timing.called += shift;
    op->timing.launched += shift;
    op->timing.started += shift;
    op->timing.finished += shift;
  }
}

rh_interval rh_profile_rank_extent(const rh_profile_rank *rank) {
  rh_interval extent = {INT64_MAX, INT64_MIN};
  for (const rh_profile_op *op = rank->ops; op < rank->ops + rank->op_count; op++) {
    if (op->kind == RH_PROFILE_SYNC)
      continue;
    extent.start = RH_MIN_OF(extent.start, RH_MIN_OF(op->timing.called, op->timing.launched));
    extent.end = RH_MAX_OF(extent.end, op->timing.finished);
  }
  return extent;
}

void rh_profile_hold_match(const rh_trace_match *match) {
  RH_EACH_MATCHED(call, match)
    rh_profile_call_of(call)->is_held = true;
}

static int compare_times(const void *a, const void *b) {
  return RH_ORDER(*(const rh_nanoseconds *)a, *(const rh_nanoseconds *)b);
}

rh_nanoseconds rh_quantile(rh_nanoseconds *times, size_t count, double share) {
  qsort(times, count, sizeof *times, compare_times);
  return times[(size_t)(share * (double)(count - 1) + 0.5)];
}

static int compare_intervals(const void *a, const void *b) {
  return RH_ORDER(((const rh_interval *)a)->start, ((const rh_interval *)b)->start);
}

rh_nanoseconds rh_covered_time(rh_intervals *list) {
  rh_nanoseconds total = 0, reached = 0;
  RH_SORT(*list, compare_intervals);
  for (const rh_interval *i = list->items; i < list->items + list->count; i++) {
    total += RH_MAX_OF(i->end - RH_MAX_OF(i->start, reached), 0);
    reached = RH_MAX_OF(reached, i->end);
  }
  return total;
}
