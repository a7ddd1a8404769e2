#include "runtime/job/slice.h"

#include <inttypes.h>

#include "expression/cursor.h"
#include "runtime/job/job.h"

rh_status rh_slice_parse(const rh_job *job, const rh_scope *names, const char *text,
                         rh_access access, rh_slice *slice) {
  const char *at = text + strcspn(text, "[");
  size_t length = (size_t)(at - text);
  while (*at && length && text[length - 1] == ' ')
    length--;
  *slice = (rh_slice){0};
  RH_TRY(rh_job_find_buffer(job, text, length, &slice->buffer));
  slice->use = (rh_buffer_use){slice->buffer->index, access};
  if (!rh_accept(&at, "["))
    return RH_OK;
  if (*at != ':')
    RH_TRY(rh_expression_parse_part(job->arena, names, &at, &slice->low));
  if (*at == ']')
    return RH_FAIL_AT(at, "a slice is a range; for one element, write \"%.*s[k:k+1]\"", (int)length,
                      text);
  RH_TRY(rh_expect(&at, ":"));
  if (*at != ']')
    RH_TRY(rh_expression_parse_part(job->arena, names, &at, &slice->high));
  RH_TRY(rh_expect(&at, "]"));
  return *at ? rh_expected(at, "the end of the slice") : RH_OK;
}

rh_status rh_slice_narrow(const rh_slice *slice, const int64_t *variables, rh_region *region) {
  static const rh_integer_range bound = {"a slice's bound", INT64_MIN, INT64_MAX};
  const uint64_t count = region->count;
  int64_t low = 0;
  int64_t high = (int64_t)count;
  if (slice->low && !rh_evaluate_quickly(slice->low, variables, &low))
    RH_TRY(rh_evaluate_whole(slice->low, variables, bound, &low));
  if (slice->high && !rh_evaluate_quickly(slice->high, variables, &high))
    RH_TRY(rh_evaluate_whole(slice->high, variables, bound, &high));
  if (low < 0 || low > high || (uint64_t)high > count)
    return RH_FAIL(RH_OUT_OF_RANGE,
                   "the slice %s[%" PRId64 ":%" PRId64 "] is out of range: %s has %" PRIu64
                   " element%s",
                   slice->buffer->name, low, high, slice->buffer->name, count, rh_plural(count));
  if (region->address)
    region->address = (char *)region->address + (size_t)low * rh_type_size(slice->buffer->type);
  region->count = (uint64_t)(high - low);
  region->offset = (uint64_t)low;
  return RH_OK;
}

static bool is_fixed(const rh_expression *expression, uint64_t *value) {
  if (expression->form != RH_FORM_CONSTANT)
    return false;
  rh_number number = expression->constant;
  const bool is_whole = rh_number_make_whole(&number);
  *value = (uint64_t)number.integer;
  return is_whole;
}

bool rh_slice_fixed_count(const rh_slice *slice, uint64_t *count) {
  uint64_t low = 0;
  if ((slice->low && !is_fixed(slice->low, &low)) ||
      !is_fixed(slice->high ? slice->high : slice->buffer->count, count))
    return false;
  *count -= low;
  return true;
}
