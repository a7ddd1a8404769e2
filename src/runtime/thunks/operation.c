#include "runtime/thunks/operation.h"

#include <inttypes.h>

#include "runtime/job/overlap.h"
#include "runtime/thunks/classes.h"

rh_status rh_refuse_types(const rh_thunk *thunk) {
  if (thunk->in && thunk->in->buffer->type != thunk->type)
    return RH_FAIL(RH_INVALID_ARGUMENT, "'in' is %s but 'out' is %s; they must have one type",
                   rh_type_name(thunk->in->buffer->type), rh_type_name(thunk->type));
  return RH_FAIL(RH_INVALID_ARGUMENT, "complex numbers have no %s", rh_reduction_name(thunk->op));
}

rh_status rh_operation_check_counts(const rh_operation *operation, uint64_t in_factor,
                                    uint64_t out_factor) {
  const uint64_t in = operation->in.count;
  const uint64_t out = operation->out.count;
  if (in_factor == out_factor
          ? in == out
          : in % out_factor == 0 && out % in_factor == 0 && in / out_factor == out / in_factor)
    return RH_OK;
  const rh_short_string counts =
      rh_format("'in' has %" PRIu64 " element%s and 'out' has %" PRIu64, in, rh_plural(in), out);
  if (in_factor == out_factor)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s; they must have the same count", counts.text);
  const uint64_t ranks = in_factor * out_factor;
  return RH_FAIL(RH_INVALID_ARGUMENT,
                 "%s; with %" PRIu64 " ranks, '%s' must be %" PRIu64 " times as long as the other",
                 counts.text, ranks, in_factor > 1 ? "out" : "in", ranks);
}

static rh_range bytes_of(const rh_region *region, rh_type type) {
  return (rh_range){(uintptr_t)region->address,
                    region->address ? region->count * rh_type_size(type) : 0};
}

bool rh_operation_overlaps(const rh_operation *operation, rh_rank rank) {
  return rh_overlap_is_undefined(rh_can_be_in_place(operation->kind, 0),
                                 bytes_of(&operation->in, operation->type),
                                 bytes_of(&operation->out, operation->type), rank);
}
