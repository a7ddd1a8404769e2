#include "run/compare_elements.h"

#include <math.h>

#include "base/element.h"
#include "cpu/loops/loops.h"
#include "rehearse/verdict.h"

// Expected values are themselves worked out in f64, in some order. This error is relative, so it
// excuses nothing against 0.
#define ERROR_OF_EXPRESSIONS 0x1p-50

typedef struct census {
  const rh_loops *loops;
  const rh_expectation *ruler;
  const char *elements;
  uint64_t start;
  rh_batch everywhere;
  _Atomic uint64_t checked;
  _Atomic uint64_t wrong;
  _Atomic uint64_t doubtful;
  _Atomic uint64_t first_wrong;
  _Atomic uint64_t first_doubtful;
  _Atomic uint64_t first_fault;
} census;

// What an element should be compared with, if the scenario says `stated`.
static rh_number reference_of(const rh_expectation *ruler, rh_number stated) {
  rh_number whole = stated;
  const bool is_whole = rh_number_make_whole(&whole);
  if (ruler->type == RH_PRED)
    return rh_integer(rh_number_is_true(stated));
  if (!rh_type_precision(ruler->type))
    return ruler->type == RH_U64 && is_whole ? rh_unsigned((uint64_t)whole.integer) : whole;
  // A float is rounded to the type, so that 0.1 can be met. But overflow and underflow are faults
  // to be found, and so, under a tolerance of the user's own, is a whole number that the type
  // cannot hold.
  rh_element element;
  if ((is_whole && ruler->is_users_bound) || !rh_element_store(ruler->type, &element, 0, stated))
    return stated;
  const rh_number rounded = rh_element_load(ruler->type, &element, 0);
  return isfinite(rounded.real) && isfinite(rounded.imaginary) && rh_number_is_true(rounded)
             ? rounded
             : stated;
}

static bool is_within_tolerance(const rh_expectation *ruler, rh_number value, rh_number reference) {
  // Around 0 a tolerance is absolute, however wide: there is no other way to allow for
  // cancellation.
  if (!rh_number_is_true(reference))
    return hypot(rh_number_real(value), value.imaginary) <= ruler->leeway.bound;
  return rh_number_is_near(value, reference, ruler->leeway.bound);
}

static rh_verdict verdict_on(const rh_expectation *ruler, rh_number value, rh_number stated) {
  const rh_allowed_change *leeway = &ruler->leeway;
  const rh_number reference = reference_of(ruler, stated);
  if (!rh_type_precision(ruler->type))
    return rh_number_is_near(value, reference, 0) ? RH_PASSED : RH_FAILED;
  if (ruler->is_users_bound)
    return is_within_tolerance(ruler, value, reference) ? RH_PASSED : RH_FAILED;
  const double size = hypot(rh_number_real(stated), stated.imaginary);
  const double own_error = size == 0 ? 0 : ERROR_OF_EXPRESSIONS;
  if (rh_number_is_near(value, reference, own_error))
    return RH_PASSED;
  const double error =
      hypot(rh_number_real(value) - rh_number_real(stated), value.imaginary - stated.imaginary);
  if (!rh_number_is_near(value, stated, leeway->bound + own_error) ||
      error > leeway->absolute + own_error * size)
    return RH_FAILED;
  if (size == 0)
    return error < leeway->term / 2 ? RH_PASSED : RH_UNDECIDED;
  if (error <= (leeway->sure + own_error) * size)
    return RH_PASSED;
  if (isnan(leeway->truth))
    return RH_UNDECIDED;
  return rh_number_is_near(rh_real(leeway->truth), stated, leeway->share / 2) ? RH_PASSED
                                                                              : RH_FAILED;
}

// Adds element `index` to the tally, as if there were `copies` of it.
static rh_status judge(const census *c, rh_value_reader *reader, uint64_t index, uint64_t copies,
                       rh_compare_counts *tally) {
  const rh_expectation *ruler = c->ruler;
  bool applies;
  rh_number stated;
  rh_value_reader_seek(reader, index);
  RH_TRY(rh_evaluate_condition(ruler->where, reader->variables, &applies));
  if (!applies)
    return RH_OK;
  RH_TRY(rh_value_reader_get(reader, index, &stated));
  const rh_number found = rh_element_load(ruler->type, c->elements, index);
  tally->checked += copies;
  const rh_verdict verdict = verdict_on(ruler, found, stated);
  if (verdict == RH_PASSED)
    return RH_OK;
  if (tally->wrong == 0 && (verdict == RH_FAILED || tally->doubtful == 0))
    *tally = (rh_compare_counts){tally->checked, 0, tally->doubtful, index, found, stated};
  *(verdict == RH_FAILED ? &tally->wrong : &tally->doubtful) += copies;
  return RH_OK;
}

static bool passes(const census *c, rh_value_reader *reader, uint64_t first,
                   rh_compare_counts *tally) {
  const rh_expectation *ruler = c->ruler;
  rh_batch stated;
  rh_batch applies;
  const rh_batch_expectation standard = {&stated, ruler->where ? &applies : &c->everywhere,
                                         ruler->is_users_bound ? ruler->leeway.bound
                                                               : ruler->leeway.sure,
                                         ruler->leeway.absolute, !ruler->is_users_bound};
  return rh_value_reader_get_batch(reader, c->loops, first, &stated) &&
         (!ruler->where || c->loops->evaluate(ruler->where, reader->variables, &applies)) &&
         c->loops->pass(ruler->type, c->elements + first * rh_type_size(ruler->type), &standard,
                        &tally->checked);
}

// Leaves `*at` on the element that it fails at.
static rh_status judge_all(const census *c, uint64_t *at, uint64_t end, rh_compare_counts *tally) {
  rh_value_reader reader = c->ruler->equals;
  const size_t size = rh_type_size(c->ruler->type);
  const char *first = c->elements + *at * size;
  // Most buffers hold one value throughout, and are expected to.
  if (rh_value_reader_is_uniform(&reader) && !c->ruler->where &&
      memcmp(first, first + size, (end - *at - 1) * size) == 0)
    return judge(c, &reader, *at, end - *at, tally);
  while (*at < end) {
    const uint64_t batch_end = RH_MIN_OF(*at + RH_BATCH, end);
    if (batch_end - *at == RH_BATCH && passes(c, &reader, *at, tally))
      *at = batch_end;
    for (; *at < batch_end; ++*at)
      RH_TRY(judge(c, &reader, *at, 1, tally));
  }
  return RH_OK;
}

static void tally_part(void *job, uint64_t first, uint64_t count) {
  census *c = job;
  rh_compare_counts tally = {0};
  uint64_t at = c->start + first;
  const rh_status status = judge_all(c, &at, at + count, &tally);
  if (rh_failed(status))
    rh_lower(&c->first_fault, at);
  rh_status_free(status);
  if (tally.wrong || tally.doubtful)
    rh_lower(tally.wrong ? &c->first_wrong : &c->first_doubtful, tally.first);
  c->doubtful += tally.doubtful;
  c->checked += tally.checked;
  c->wrong += tally.wrong;
}

rh_status rh_compare_elements(rh_cpu *cpu, const rh_expectation *ruler, const void *elements,
                              uint64_t first, uint64_t count, rh_compare_counts *tally) {
  const uint64_t end = first + count;
  census c = {rh_cpu_loops(cpu), ruler, elements, first, .first_wrong = end, .first_doubtful = end,
              .first_fault = end};
  for (size_t i = 0; i < RH_BATCH; i++)
    c.everywhere.values[i] = 1;
  rh_cpu_share(cpu, tally_part, &c, count, rh_grain_of(RH_COST_OF_VALUE));

  // The first fault or wrong element is judged again, so that no thread's timing shows.
  rh_value_reader reader = ruler->equals;
  const uint64_t shown = c.first_fault < end ? c.first_fault
                         : c.wrong           ? c.first_wrong
                                             : c.first_doubtful;
  *tally = (rh_compare_counts){0};
  if (shown < end)
    RH_TRY(judge(&c, &reader, shown, 1, tally));
  tally->checked = c.checked;
  tally->wrong = c.wrong;
  tally->doubtful = c.doubtful;
  return RH_OK;
}
