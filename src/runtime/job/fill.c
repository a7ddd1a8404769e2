#include "runtime/job/fill.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/element.h"
#include "cpu/copy.h"
#include "cpu/loops/loops.h"
#include "cpu/loops/streaming_store.h"
#include "expression/index_pattern.h"

enum {
  SHORTEST_PATTERNED = 8 * RH_BATCH // elements, below which looking for a pattern does not pay
};

typedef struct fill_task {
  const rh_loops *loops;
  const rh_value_reader *reader;
  rh_type type;
  char *destination;
  _Atomic uint64_t first_fault;
  rh_value_range *survey; // or NULL
  pthread_mutex_t surveying;
  bool is_streaming;
  double batch_drift; // if not 0, each value exceeds by this the one that is a batch before it
} fill_task;

static rh_status store(rh_value_reader *reader, uint64_t index, rh_type type, void *element,
                       rh_number *stored) {
  RH_TRY(rh_value_reader_get(reader, index, stored));
  if (!rh_element_store(type, element, 0, *stored))
    return RH_FAIL(RH_OUT_OF_RANGE, "element %" PRIu64 " is to be %s, which %s cannot hold",
                   reader->offset + index, rh_format_number(*stored, 17).text, rh_type_name(type));
  return RH_OK;
}

rh_status rh_fill_check(const rh_fill *fill, rh_type type, const rh_region *region) {
  rh_value_reader reader;
  rh_element element;
  RH_TRY(rh_value_reader_open(&reader, fill, region));
  for (uint64_t i = 0; i < (reader.list ? region->count : RH_MIN_OF(region->count, 1)); i++)
    RH_TRY(store(&reader, i, type, &element, &(rh_number){0}));
  return RH_OK;
}

static void survey_number(rh_value_range *survey, rh_number number) {
  const double parts[] = {rh_number_real(number), number.imaginary};
  for (size_t i = 0; i < RH_LENGTH(parts); i++)
    if (isfinite(parts[i]))
      rh_value_range_add(survey, rh_value_range_of(parts[i]));
}

static bool store_batch(const fill_task *f, const rh_batch *batch, uint64_t at) {
  const size_t size = rh_type_size(f->type);
  char *to = f->destination + at * size;
  if (!f->is_streaming)
    return f->loops->store(f->type, batch, to);
  _Alignas(RH_CACHE_LINE) char elements[RH_BATCH * sizeof(rh_element)];
  if (!f->loops->store(f->type, batch, elements))
    return false;
  rh_streaming_store(to, elements, RH_BATCH * size);
  return true;
}

// `batch` is the one before if `follows`.
static bool fill_batch(const fill_task *f, rh_value_reader *reader, uint64_t at, bool follows,
                       rh_batch *batch, rh_value_range *survey) {
  if (follows && f->batch_drift != 0)
    f->loops->add(batch, f->batch_drift);
  else if (!rh_value_reader_get_batch(reader, f->loops, at, batch))
    return false;
  if (f->destination && !store_batch(f, batch, at))
    return false;
  if (f->survey)
    f->loops->survey(batch, survey);
  return true;
}

static void fill_part(void *job, uint64_t first, uint64_t count) {
  fill_task *f = job;
  const size_t size = rh_type_size(f->type);
  rh_value_reader reader = *f->reader;
  rh_value_range survey = {0};
  rh_batch batch;
  bool has_batch = false;
  for (uint64_t at = first; at < first + count; at += RH_BATCH) {
    const uint64_t end = RH_MIN_OF(at + RH_BATCH, first + count);
    has_batch = end - at == RH_BATCH && fill_batch(f, &reader, at, has_batch, &batch, &survey);
    if (has_batch)
      continue;
    for (uint64_t i = at; i < end; i++) {
      rh_element spare;
      rh_number number;
      void *element = f->destination ? (void *)(f->destination + i * size) : &spare;
      if (!rh_succeeds(store(&reader, i, f->type, element, &number))) {
        rh_atomic_min(&f->first_fault, i);
        return;
      }
      if (f->survey)
        survey_number(&survey, number);
    }
  }
  if (f->is_streaming)
    rh_streaming_fence();
  if (!f->survey)
    return;
  pthread_mutex_lock(&f->surveying);
  rh_value_range_add(f->survey, survey);
  pthread_mutex_unlock(&f->surveying);
}

// Returns a pattern that spares work, or none. It needs batches at both ends of the region, which
// shows that nothing in between is near overflow.
static rh_index_pattern pattern_of(rh_value_reader *reader, const rh_loops *loops, uint64_t count) {
  const rh_index_pattern none = {0, 0};
  if (reader->list || count < SHORTEST_PATTERNED)
    return none;
  const rh_index_pattern found = rh_index_pattern_of(reader->expression, reader->variables);
  const uint64_t period = (uint64_t)found.period;
  if (period == 0 || period > count / 8 || (found.drift && RH_BATCH % period))
    return none;
  rh_batch batch;
  for (uint64_t at = 0; at < period; at += RH_BATCH)
    if (!rh_value_reader_get_batch(reader, loops, at, &batch) ||
        !rh_value_reader_get_batch(reader, loops, count - RH_BATCH - at, &batch))
      return none;
  return found;
}

// Leaves `f->first_fault` at the first element that has no value, if it is below `count`.
static void fill_elements(rh_cpu *cpu, fill_task *f, uint64_t count) {
  const uint64_t size = rh_type_size(f->type);
  rh_value_reader reader = *f->reader;
  const rh_index_pattern pattern = pattern_of(&reader, f->loops, count);
  const uint64_t distinct = pattern.period && !pattern.drift ? (uint64_t)pattern.period : count;
  const int64_t batch_drift = pattern.period ? RH_BATCH / pattern.period * pattern.drift : 0;
  f->batch_drift = (double)batch_drift;
  f->is_streaming =
      distinct * size >= RH_STREAMING_THRESHOLD && (uintptr_t)f->destination % RH_CACHE_LINE == 0;
  rh_parallel_for(cpu, fill_part, f, distinct, rh_grain_of(RH_COST_OF_VALUE));
  if (f->destination && distinct < count && f->first_fault == count)
    rh_repeat_prefix(cpu, f->destination, distinct * size, count * size);
}

rh_status rh_fill_write_on(rh_cpu *cpu, const rh_fill *fill, rh_type type, const rh_region *region,
                           void *destination, rh_rounding *rounding) {
  rh_value_reader reader;
  rh_element element;
  rh_number number = rh_real(NAN);
  rh_value_range survey = {0};
  RH_TRY(rh_value_reader_open(&reader, fill, region));
  if (region->count == 1 || (rh_value_reader_is_uniform(&reader) && region->count)) {
    RH_TRY(store(&reader, 0, type, &element, &number));
    survey_number(&survey, number);
    if (destination)
      rh_repeat_element(cpu, destination, &element, rh_type_size(type), region->count);
  } else {
    fill_task f = {rh_cpu_loops(cpu),
                   &reader,
                   type,
                   destination,
                   region->count,
                   rounding ? &survey : NULL,
                   PTHREAD_MUTEX_INITIALIZER};
    fill_elements(cpu, &f, region->count);
    // Only the first fault is reported, so the message does not depend on the threads.
    if (f.first_fault < region->count)
      return store(&reader, f.first_fault, type, &element, &number);
  }
  if (rounding)
    *rounding = rh_rounding_of_values(type, &survey,
                                      rh_type_is_complex(type) ? NAN : rh_number_real(number));
  return RH_OK;
}

rh_status rh_fill_write(const rh_fill *fill, rh_type type, const rh_region *region,
                        void *destination) {
  return rh_fill_write_on(NULL, fill, type, region, destination, NULL);
}
