#include "host/digest.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/element.h"

enum {
  SAMPLE_SIZE = 256,
  MOST_STRETCHES = 64
};

rh_key rh_digest(rh_type type, const void *elements, uint64_t count) {
  // Seeded by name, since digests are stored and the numbering of types is not.
  return rh_key_of_bytes(elements, count * rh_type_size(type),
                         rh_key_of_text(rh_type_name(type)).low);
}

static rh_stretch measure(rh_contents *contents, const void *elements, uint64_t count) {
  rh_stretch stretch = {0};
  for (uint64_t i = 0; i < count; i++) {
    const rh_number number = rh_element_load(contents->type, elements, i);
    const double real = rh_number_real(number);
    if (real < contents->least || isnan(contents->least))
      contents->least = real;
    if (real > contents->most || isnan(contents->most))
      contents->most = real;
    contents->sum += real;
    stretch.sum += real + number.imaginary;
    stretch.magnitude += fabs(real) + fabs(number.imaginary);
  }
  return stretch;
}

static rh_status keep_sample(rh_arena *arena, const char *elements, rh_contents *contents) {
  const size_t size = rh_type_size(contents->type);
  // Odd, so that the sample does not keep step with blocks whose size is a power of two.
  contents->stride = (contents->count + SAMPLE_SIZE - 1) / SAMPLE_SIZE | 1;
  contents->kept_count = (contents->count + contents->stride - 1) / contents->stride;
  char *kept;
  RH_TRY(RH_NEW(arena, kept, contents->kept_count * size));
  for (uint64_t i = 0; i < contents->kept_count; i++)
    memcpy(kept + i * size, elements + i * contents->stride * size, size);
  contents->kept = kept;

  const uint64_t length = (contents->count + MOST_STRETCHES - 1) / MOST_STRETCHES;
  rh_stretch *stretches;
  contents->stretch_length = length;
  contents->stretch_count = (contents->count + length - 1) / length;
  RH_TRY(RH_NEW(arena, stretches, contents->stretch_count));
  for (size_t s = 0; s < contents->stretch_count; s++) {
    const char *first = elements + s * length * size;
    const uint64_t count = RH_LESSER(length, contents->count - s * length);
    stretches[s] = measure(contents, first, count);
    stretches[s].digest = rh_digest(contents->type, first, count).low;
  }
  contents->stretches = stretches;
  return RH_OK;
}

rh_status rh_summarize(rh_arena *arena, rh_type type, const void *elements, uint64_t count,
                       rh_key digest, bool keeps_all, rh_contents *contents) {
  *contents = (rh_contents){
      .type = type, .count = count, .least = NAN, .most = NAN, .stride = 1, .kept_count = count};
  snprintf(contents->digest, sizeof contents->digest, "%016" PRIx64 "%016" PRIx64, digest.high,
           digest.low);
  if (!keeps_all && count > SAMPLE_SIZE)
    return keep_sample(arena, elements, contents);
  measure(contents, elements, count);
  return rh_allocated(contents->kept =
                          rh_arena_copy_text(arena, elements, count * rh_type_size(type)));
}
