#include "cpu/digest.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/element.h"
#include "cpu/copy.h"
#include "cpu/loops/loops.h"

enum {
  SAMPLE_SIZE = 256,
  MAX_STRETCHES = 64
};

// The statistics of a stretch of elements. The first three are of their real parts.
typedef struct statistics {
  double least; // +inf, and `most` -inf, until there is a number
  double most;
  double sum;
  rh_stretch stretch;
} statistics;

typedef struct summary_job {
  const rh_loops *loops;
  const rh_contents *contents;
  const char *elements;
  uint64_t length; // of a stretch
  statistics stretches[MAX_STRETCHES];
} summary_job;

static rh_key digest_of(const rh_loops *loops, rh_type type, const void *elements, uint64_t count) {
  // Seeded by name, since digests are stored and the numbering of types is not.
  return loops->hash(elements, count * rh_type_size(type), rh_key_of_text(rh_type_name(type)).low);
}

typedef struct digest_job {
  const rh_loops *loops;
  rh_typed_array *arrays;
} digest_job;

static void digest_part(void *job, uint64_t first, uint64_t count) {
  const digest_job *d = job;
  for (rh_typed_array *array = d->arrays + first; array < d->arrays + first + count; array++)
    array->digest = digest_of(d->loops, array->type, array->elements, array->count);
}

// The grain for items that cost about `bytes` each.
static uint64_t grain_of_items(uint64_t bytes) {
  return rh_grain_of(1) / (bytes + 1) + 1;
}

void rh_digest(rh_cpu *cpu, rh_typed_array *arrays, size_t count) {
  rh_parallel_for(cpu, digest_part, &(digest_job){rh_cpu_loops(cpu), arrays}, count,
                  grain_of_items(arrays->count * rh_type_size(arrays->type)));
}

// Sums run in order, so that they can be compared with stored ones.
static inline void add(statistics *f, double real, double imaginary) {
  f->least = real < f->least ? real : f->least;
  f->most = real > f->most ? real : f->most;
  f->sum += real;
  f->stretch.sum += real + imaginary;
  f->stretch.magnitude += fabs(real) + fabs(imaginary);
}

static statistics measure(const rh_loops *loops, rh_type type, const char *elements,
                          uint64_t count) {
  statistics f = {INFINITY, -INFINITY};
  double values[RH_BATCH];
  uint64_t at = 0;
  for (; count - at >= RH_BATCH && loops->load(type, elements + at * rh_type_size(type), values);
       at += RH_BATCH)
    for (size_t i = 0; i < RH_BATCH; i++)
      add(&f, values[i], -0.0);
  for (; at < count; at++) {
    const rh_number number = rh_element_load(type, elements, at);
    add(&f, rh_number_real(number), number.imaginary);
  }
  // Which NaN a sum ends in depends on the instruction set, and stretches are stored as bytes.
  f.stretch.sum = isnan(f.stretch.sum) ? NAN : f.stretch.sum;
  f.stretch.magnitude = isnan(f.stretch.magnitude) ? NAN : f.stretch.magnitude;
  return f;
}

static void summarize_part(void *job, uint64_t first, uint64_t count) {
  summary_job *s = job;
  const rh_type type = s->contents->type;
  for (uint64_t i = first; i < first + count; i++) {
    const char *elements = s->elements + i * s->length * rh_type_size(type);
    const uint64_t length = RH_MIN_OF(s->length, s->contents->count - i * s->length);
    s->stretches[i] = measure(s->loops, type, elements, length);
    if (s->contents->stride > 1)
      s->stretches[i].stretch.digest = digest_of(s->loops, type, elements, length).low;
  }
}

static rh_status store_statistics(rh_cpu *cpu, rh_arena *arena, const void *elements,
                                  rh_contents *contents) {
  const uint64_t count = contents->count;
  summary_job s = {rh_cpu_loops(cpu), contents, elements,
                   count > SAMPLE_SIZE ? (count + MAX_STRETCHES - 1) / MAX_STRETCHES : SAMPLE_SIZE};
  const size_t stretch_count = (count + s.length - 1) / s.length;
  rh_parallel_for(cpu, summarize_part, &s, stretch_count,
                  grain_of_items(s.length * sizeof(double)));
  statistics all = {INFINITY, -INFINITY};
  for (const statistics *f = s.stretches; f < s.stretches + stretch_count; f++)
    all = (statistics){f->least < all.least ? f->least : all.least,
                       f->most > all.most ? f->most : all.most, all.sum + f->sum};
  contents->least = all.least <= all.most ? all.least : NAN;
  contents->most = all.least <= all.most ? all.most : NAN;
  contents->sum = all.sum;
  if (contents->stride == 1)
    return RH_OK;
  rh_stretch *stretches;
  RH_TRY(RH_NEW(arena, stretches, stretch_count));
  for (size_t i = 0; i < stretch_count; i++)
    stretches[i] = s.stretches[i].stretch;
  contents->stretch_length = s.length;
  contents->stretches = stretches;
  contents->stretch_count = stretch_count;
  return RH_OK;
}

rh_status rh_summarize(rh_cpu *cpu, rh_arena *arena, rh_typed_array array, bool keeps_all,
                       rh_contents *contents) {
  const size_t size = rh_type_size(array.type);
  // Odd, so that the sample does not keep step with blocks whose size is a power of two.
  const uint64_t stride = keeps_all ? 1 : (array.count + SAMPLE_SIZE - 1) / SAMPLE_SIZE | 1;
  *contents = (rh_contents){.type = array.type,
                            .count = array.count,
                            .stride = stride,
                            .kept_count = (array.count + stride - 1) / stride};
  snprintf(contents->digest, sizeof contents->digest, "%016" PRIx64 "%016" PRIx64,
           array.digest.high, array.digest.low);
  char *kept;
  RH_TRY(RH_NEW(arena, kept, contents->kept_count * size));
  if (stride == 1)
    rh_move_bytes(cpu, kept, array.elements, array.count * size);
  for (uint64_t i = 0; stride > 1 && i < contents->kept_count; i++)
    memcpy(kept + i * size, (const char *)array.elements + i * stride * size, size);
  contents->kept = kept;
  return store_statistics(cpu, arena, array.elements, contents);
}
