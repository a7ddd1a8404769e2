#include "run/compare_elements.h"

#include <math.h>

#include "base/element.h"
#include "cpu/loops/loops.h"
#include "rehearse/verdict.h"

// Expected values are themselves worked out in f64, in some order. This error is relative, so it
// excuses nothing against 0.
#define ERROR_OF_EXPRESSIONS 0x1p-50

typedef struct comparison {
  const rh_loops *loops;
  const rh_expectation *expectation;
  const char *elements;
  uint64_t start;
  rh_batch everywhere;
  _Atomic uint64_t checked;
  _Atomic uint64_t wrong;
  _Atomic uint64_t doubtful;
  _Atomic uint64_t first_wrong;
  _Atomic uint64_t first_doubtful;
  _Atomic uint64_t first_error;
} comparison;

// What an element should be compared with, if the scenario says `stated`.
static rh_number reference_of(const rh_expectation *expectation, rh_number stated) {
  rh_number whole = stated;
  const bool is_whole = rh_number_make_whole(&whole);
  if (expectation->type == RH_PRED)
    return rh_integer(rh_number_is_true(stated));
  if (!rh_type_precision(expectation->type))
    return expectation->type == RH_U64 && is_whole ? rh_unsigned((uint64_t)whole.integer) : whole;
  // A float is rounded to the type, so that 0.1 can be met. But overflow and underflow are faults
  // to be found, and so, under a tolerance of the user's own, is a whole number that the type
  // cannot hold.
  rh_element element;
  if ((is_whole && expectation->is_users_bound) ||
      !rh_element_store(expectation->type, &element, 0, stated))
    return stated;
  const rh_number rounded = rh_element_load(expectation->type, &element, 0);
  return isfinite(rounded.real) && isfinite(rounded.imaginary) && rh_number_is_true(rounded)
             ? rounded
             : stated;
}

static bool is_within_tolerance(const rh_expectation *expectation, rh_number value,
                                rh_number reference) {
  // Around 0 a tolerance is absolute, however wide: there is no other way to allow for
  // cancellation.
  if (!rh_number_is_true(reference))
    return hypot(rh_number_real(value), value.imaginary) <= expectation->error_bound.bound;
  return rh_number_is_near(value, reference, expectation->error_bound.bound);
}

static rh_verdict verdict_on(const rh_expectation *expectation, rh_number value, rh_number stated) {
  const rh_error_bound *error_bound = &expectation->error_bound;
  const rh_number reference = reference_of(expectation, stated);
  if (!rh_type_precision(expectation->type))
    return rh_number_is_near(value, reference, 0) ? RH_PASSED : RH_FAILED;
  if (expectation->is_users_bound)
    return is_within_tolerance(expectation, value, reference) ? RH_PASSED : RH_FAILED;
  const double size = hypot(rh_number_real(stated), stated.imaginary);
  const double own_error = size == 0 ? 0 : ERROR_OF_EXPRESSIONS;
  if (rh_number_is_near(value, reference, own_error))
    return RH_PASSED;
  const double error =
      hypot(rh_number_real(value) - rh_number_real(stated), value.imaginary - stated.imaginary);
  if (!rh_number_is_near(value, stated, error_bound->bound + own_error) ||
      error > error_bound->absolute + own_error * size)
    return RH_FAILED;
  if (size == 0)
    return error < error_bound->term / 2 ? RH_PASSED : RH_UNDECIDED;
  if (error <= (error_bound->sure + own_error) * size)
    return RH_PASSED;
  if (isnan(error_bound->truth))
    return RH_UNDECIDED;
  return rh_number_is_near(rh_real(error_bound->truth), stated, error_bound->share / 2) ? RH_PASSED
                                                                                        : RH_FAILED;
}

// Counts element `index` as if there were `copies` of it.
static rh_status compare_element(const comparison *c, rh_value_reader *reader, uint64_t index,
                                 uint64_t copies, rh_compare_counts *counts) {
  const rh_expectation *expectation = c->expectation;
  bool applies;
  rh_number stated;
  rh_value_reader_seek(reader, index);
  RH_TRY(rh_evaluate_condition(expectation->where, reader->variables, &applies));
  if (!applies)
    return RH_OK;
  RH_TRY(rh_value_reader_get(reader, index, &stated));
  const rh_number found = rh_element_load(expectation->type, c->elements, index);
  counts->checked += copies;
  const rh_verdict verdict = verdict_on(expectation, found, stated);
  if (verdict == RH_PASSED)
    return RH_OK;
  if (counts->wrong == 0 && (verdict == RH_FAILED || counts->doubtful == 0))
    *counts = (rh_compare_counts){counts->checked, 0, counts->doubtful, index, found, stated};
  *(verdict == RH_FAILED ? &counts->wrong : &counts->doubtful) += copies;
  return RH_OK;
}

static bool batch_passes(const comparison *c, rh_value_reader *reader, uint64_t first,
                         rh_compare_counts *counts) {
  const rh_expectation *expectation = c->expectation;
  rh_batch stated;
  rh_batch applies;
  const rh_batch_expectation batch = {
      &stated, expectation->where ? &applies : &c->everywhere,
      expectation->is_users_bound ? expectation->error_bound.bound : expectation->error_bound.sure,
      expectation->error_bound.absolute, !expectation->is_users_bound};
  return rh_value_reader_get_batch(reader, c->loops, first, &stated) &&
         (!expectation->where ||
          c->loops->evaluate(expectation->where, reader->variables, &applies)) &&
         c->loops->pass(expectation->type, c->elements + first * rh_type_size(expectation->type),
                        &batch, &counts->checked);
}

// Leaves `*at` on the element that it fails at.
static rh_status compare_range(const comparison *c, uint64_t *at, uint64_t end,
                               rh_compare_counts *counts) {
  rh_value_reader reader = c->expectation->equals;
  const size_t size = rh_type_size(c->expectation->type);
  const char *first = c->elements + *at * size;
  // Most buffers hold one value throughout, and are expected to.
  if (rh_value_reader_is_uniform(&reader) && !c->expectation->where &&
      memcmp(first, first + size, (end - *at - 1) * size) == 0)
    return compare_element(c, &reader, *at, end - *at, counts);
  while (*at < end) {
    const uint64_t batch_end = RH_MIN_OF(*at + RH_BATCH, end);
    if (batch_end - *at == RH_BATCH && batch_passes(c, &reader, *at, counts))
      *at = batch_end;
    for (; *at < batch_end; ++*at)
      RH_TRY(compare_element(c, &reader, *at, 1, counts));
  }
  return RH_OK;
}

static void compare_part(void *job, uint64_t first, uint64_t count) {
  comparison *c = job;
  rh_compare_counts counts = {0};
  uint64_t at = c->start + first;
  if (!rh_succeeds(compare_range(c, &at, at + count, &counts)))
    rh_atomic_min(&c->first_error, at);
  if (counts.wrong || counts.doubtful)
    rh_atomic_min(counts.wrong ? &c->first_wrong : &c->first_doubtful, counts.first);
  c->doubtful += counts.doubtful;
  c->checked += counts.checked;
  c->wrong += counts.wrong;
}

rh_status rh_compare_elements(rh_cpu *cpu, const rh_expectation *expectation, const void *elements,
                              uint64_t first, uint64_t count, rh_compare_counts *counts) {
  const uint64_t end = first + count;
  comparison c = {rh_cpu_loops(cpu),  expectation,           elements,          first,
                  .first_wrong = end, .first_doubtful = end, .first_error = end};
  for (size_t i = 0; i < RH_BATCH; i++)
    c.everywhere.values[i] = 1;
  rh_parallel_for(cpu, compare_part, &c, count, rh_grain_of(RH_COST_OF_VALUE));

  // The first error or wrong element is compared again, so that the report does not depend on
  // threads.
  rh_value_reader reader = expectation->equals;
  const uint64_t shown = c.first_error < end ? c.first_error
                         : c.wrong           ? c.first_wrong
                                             : c.first_doubtful;
  *counts = (rh_compare_counts){0};
  if (shown < end)
    RH_TRY(compare_element(&c, &reader, shown, 1, counts));
  counts->checked = c.checked;
  counts->wrong = c.wrong;
  counts->doubtful = c.doubtful;
  return RH_OK;
}
