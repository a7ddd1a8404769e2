#include "runner/tally.h"

#include <math.h>

#include "base/element.h"
#include "host/loops.h"

typedef struct census {
  const rh_loops *loops;
  const rh_ruler *ruler;
  const char *elements;
  rh_batch everywhere;
  _Atomic uint64_t checked;
  _Atomic uint64_t wrong;
  _Atomic uint64_t first_wrong;
  _Atomic uint64_t first_fault;
} census;

// What an element should be compared with, if the scenario says `stated`.
static rh_number reference_of(const rh_ruler *ruler, rh_number stated) {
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

static bool is_right(const rh_ruler *ruler, rh_number value, rh_number reference) {
  // Around 0 a tolerance is absolute, however wide: there is no other way to allow for
  // cancellation.
  if (ruler->is_users_bound && !rh_number_is_true(reference))
    return hypot(rh_number_real(value), value.imaginary) <= ruler->bound;
  return rh_number_is_near(value, reference, ruler->bound);
}

// Adds element `index` to the tally, as if there were `copies` of it.
static rh_status judge(const census *c, rh_value_reader *reader, uint64_t index, uint64_t copies,
                       rh_tally *tally) {
  const rh_ruler *ruler = c->ruler;
  bool applies;
  rh_number stated;
  rh_value_reader_seek(reader, index);
  RH_TRY(rh_evaluate_condition(ruler->where, reader->variables, &applies));
  if (!applies)
    return RH_OK;
  RH_TRY(rh_value_reader_get(reader, index, &stated));
  const rh_number found = rh_element_load(ruler->type, c->elements, index);
  tally->checked += copies;
  if (is_right(ruler, found, reference_of(ruler, stated)))
    return RH_OK;
  if (tally->wrong == 0)
    *tally = (rh_tally){tally->checked, 0, index, found, stated};
  tally->wrong += copies;
  return RH_OK;
}

static bool passes(const census *c, rh_value_reader *reader, uint64_t first, rh_tally *tally) {
  const rh_ruler *ruler = c->ruler;
  rh_batch stated;
  rh_batch applies;
  const rh_standard standard = {&stated, ruler->where ? &applies : &c->everywhere, ruler->bound,
                                !ruler->is_users_bound};
  return rh_value_reader_get_batch(reader, c->loops, first, &stated) &&
         (!ruler->where || c->loops->evaluate(ruler->where, reader->variables, &applies)) &&
         c->loops->pass(ruler->type, c->elements + first * rh_type_size(ruler->type), &standard,
                        &tally->checked);
}

// Leaves `*at` on the element that it fails at.
static rh_status judge_all(const census *c, uint64_t *at, uint64_t end, rh_tally *tally) {
  rh_value_reader reader = c->ruler->equals;
  const size_t size = rh_type_size(c->ruler->type);
  const char *first = c->elements + *at * size;
  // Most buffers hold one value throughout, and are expected to.
  if (rh_value_reader_is_uniform(&reader) && !c->ruler->where &&
      memcmp(first, first + size, (end - *at - 1) * size) == 0)
    return judge(c, &reader, *at, end - *at, tally);
  while (*at < end) {
    const uint64_t batch_end = RH_LESSER(*at + RH_BATCH, end);
    if (batch_end - *at == RH_BATCH && passes(c, &reader, *at, tally))
      *at = batch_end;
    for (; *at < batch_end; ++*at)
      RH_TRY(judge(c, &reader, *at, 1, tally));
  }
  return RH_OK;
}

static void tally_part(void *job, uint64_t first, uint64_t count) {
  census *c = job;
  rh_tally tally = {0};
  uint64_t at = first;
  const rh_status status = judge_all(c, &at, first + count, &tally);
  if (rh_failed(status))
    rh_lower(&c->first_fault, at);
  rh_status_free(status);
  if (tally.wrong)
    rh_lower(&c->first_wrong, tally.first_wrong);
  c->checked += tally.checked;
  c->wrong += tally.wrong;
}

rh_status rh_tally_elements(rh_cpu *cpu, const rh_ruler *ruler, const void *elements,
                            uint64_t count, rh_tally *tally) {
  census c = {rh_cpu_loops(cpu), ruler, elements, .first_wrong = count, .first_fault = count};
  for (size_t i = 0; i < RH_BATCH; i++)
    c.everywhere.values[i] = 1;
  rh_cpu_share(cpu, tally_part, &c, count, rh_grain_of(RH_COST_OF_VALUE));

  // The first fault or wrong element is judged again, so that no thread's timing shows.
  rh_value_reader reader = ruler->equals;
  const uint64_t first = c.first_fault < count ? c.first_fault : c.first_wrong;
  *tally = (rh_tally){0};
  if (first < count)
    RH_TRY(judge(&c, &reader, first, 1, tally));
  tally->checked = c.checked;
  tally->wrong = c.wrong;
  return RH_OK;
}
