// A reduction in one pass: a strip of each input is accumulated into a total that never leaves the
// first-level cache, and the total is written to each output.
#ifndef RH_CPU_LOOPS_REDUCE_H
#define RH_CPU_LOOPS_REDUCE_H

#include <complex.h>

#include "base/element.h"
#include "base/narrow_float.h"
#include "cpu/loops/bits.h"
#include "cpu/loops/loops.h"
#include "cpu/loops/streaming_store.h"

// Short strips keep reads and writes of all the buffers in flight at once. The processor's own
// prefetcher loses track of so many.
enum {
  STRIP = 256, // bytes
  AHEAD = 4 * STRIP
};

typedef union strip {
  _Alignas(RH_CACHE_LINE) uint8_t u8[STRIP];
  uint16_t u16[STRIP / 2];
  uint32_t u32[STRIP / 4];
  uint64_t u64[STRIP / 8];
  float f32[STRIP]; // of narrow floats, up to four times the strip's size
  double f64[STRIP / 8];
} strip;

typedef struct reduce_step {
  rh_reduction op;
  bool is_first;
  double factor; // 1, but in an average of floats
  size_t input_count;
} reduce_step;

typedef void accumulate_function(const reduce_step *step, void *restrict total,
                                 const void *restrict from);

// Turns the total into elements, and returns it or `buffer`.
typedef const void *finish_function(const reduce_step *step, strip *restrict total,
                                    strip *restrict buffer);

// `b` is the input's element `i`. `wide` is what sums and products are taken in: for integers an
// unsigned type, which may wrap. `a != a` makes min and max pass over a NaN, as CUDA's do.
#define ACCUMULATE(item, wide, count, b)                   \
  typedef item kept;                                       \
  kept *a = total;                                         \
  const wide factor = (wide)step->factor;                  \
  if (step->is_first)                                      \
    EACH(i, count)                                         \
      a[i] = (item)((wide)(b)*factor);                     \
  else if (step->op == RH_AVG)                             \
    EACH(i, count)                                         \
      a[i] = (item)((wide)a[i] + (wide)(b)*factor);        \
  else if (step->op == RH_MIN)                             \
    EACH(i, count)                                         \
      a[i] = (((b) < a[i]) | (a[i] != a[i])) ? (b) : a[i]; \
  else if (step->op == RH_MAX)                             \
    EACH(i, count)                                         \
      a[i] = (((b) > a[i]) | (a[i] != a[i])) ? (b) : a[i]; \
  else if (step->op == RH_PROD)                            \
    EACH(i, count)                                         \
      a[i] = (item)((wide)a[i] * (wide)(b));               \
  else                                                     \
    EACH(i, count)                                         \
    a[i] = (item)((wide)a[i] + (wide)(b))

#define DEFINE_ACCUMULATE(name, item, wide)                                                    \
  static void name(const reduce_step *step, void *restrict total, const void *restrict from) { \
    ACCUMULATE(item, wide, STRIP / sizeof(item), ((const item *)from)[i]);                     \
  }

#define DEFINE_INTEGER(name, item, wide, quotient)                                 \
  DEFINE_ACCUMULATE(accumulate_##name, item, wide)                                 \
  static const void *finish_##name(const reduce_step *step, strip *restrict total, \
                                   strip *restrict buffer) {                       \
    (void)buffer;                                                                  \
    typedef item kept;                                                             \
    kept *a = (void *)total;                                                       \
    for (size_t i = 0; step->op == RH_AVG && i < STRIP / sizeof(item); i++)        \
      a[i] = (item)(a[i] / (quotient)step->input_count);                           \
    return total;                                                                  \
  }

#define DEFINE_COMPLEX(name, part, accumulate_parts)                                           \
  static void name(const reduce_step *step, void *restrict total, const void *restrict from) { \
    typedef part complex item;                                                                 \
    if (step->op == RH_PROD && !step->is_first)                                                \
      EACH(i, STRIP / sizeof(item))                                                            \
        ((item *)total)[i] *= ((const item *)from)[i];                                         \
    else                                                                                       \
      accumulate_parts(step, total, from);                                                     \
  }

#define DEFINE_F8(name, type)                                                      \
  static void accumulate_##name(const reduce_step *step, void *restrict total,     \
                                const void *restrict from) {                       \
    strip wide;                                                                    \
    EACH(i, STRIP)                                                                 \
      wide.f32[i] = widen(type, ((const uint8_t *)from)[i]);                       \
    for (size_t i = 0; i < STRIP; i += STRIP / 4)                                  \
      accumulate_f32(step, (float *)total + i, wide.f32 + i);                      \
    if (!step->is_first)                                                           \
      EACH(i, STRIP)                                                               \
        ((float *)total)[i] = rh_f8_saturate(type, ((float *)total)[i]);           \
  }                                                                                \
  static const void *finish_##name(const reduce_step *step, strip *restrict total, \
                                   strip *restrict buffer) {                       \
    (void)step;                                                                    \
    EACH(i, STRIP)                                                                 \
      buffer->u8[i] = (uint8_t)narrow(type, total->f32[i]);                        \
    return buffer;                                                                 \
  }

DEFINE_INTEGER(i8, int8_t, uint32_t, int32_t)
DEFINE_INTEGER(u8, uint8_t, uint32_t, uint32_t)
DEFINE_INTEGER(i16, int16_t, uint32_t, int32_t)
DEFINE_INTEGER(u16, uint16_t, uint32_t, uint32_t)
DEFINE_INTEGER(i32, int32_t, uint32_t, int32_t)
DEFINE_INTEGER(u32, uint32_t, uint32_t, uint32_t)
DEFINE_INTEGER(i64, int64_t, uint64_t, int64_t)
DEFINE_INTEGER(u64, uint64_t, uint64_t, uint64_t)
DEFINE_ACCUMULATE(accumulate_f32, float, float)
DEFINE_ACCUMULATE(accumulate_f64, double, double)
DEFINE_COMPLEX(accumulate_c64, float, accumulate_f32)
DEFINE_COMPLEX(accumulate_c128, double, accumulate_f64)
DEFINE_F8(f8e4m3, RH_F8E4M3)
DEFINE_F8(f8e5m2, RH_F8E5M2)

// The total has the even elements and then the odd ones, which takes no shuffling.
static void accumulate_bf16(const reduce_step *step, void *restrict total,
                            const void *restrict from) {
  typedef uint32_t __attribute__((may_alias, aligned(2))) pair;
  const pair *pairs = from;
  { ACCUMULATE(float, float, STRIP / 4, widen(RH_BF16, (int32_t)pairs[i])); }
  total = (float *)total + STRIP / 4;
  ACCUMULATE(float, float, STRIP / 4, float_of((int32_t)(pairs[i] & 0xffff0000)));
}

static const void *finish_bf16(const reduce_step *step, strip *restrict total,
                               strip *restrict buffer) {
  (void)step;
  EACH(i, STRIP / 4)
    buffer->u32[i] =
        narrow(RH_BF16, total->f32[i]) | (uint32_t)narrow(RH_BF16, total->f32[STRIP / 4 + i]) << 16;
  return buffer;
}

// A line at a time, which fits in registers.
static void accumulate_f16(const reduce_step *step, void *restrict total,
                           const void *restrict from) {
  for (size_t at = 0; at < STRIP / 2;
       at += RH_CACHE_LINE / 2, total = (float *)total + RH_CACHE_LINE / 2) {
    float wide[RH_CACHE_LINE / 2];
    widen_halves(wide, (const uint16_t *)from + at, RH_CACHE_LINE / 2);
    ACCUMULATE(float, float, RH_CACHE_LINE / 2, wide[i]);
  }
}

static const void *finish_f16(const reduce_step *step, strip *restrict total,
                              strip *restrict buffer) {
  (void)step;
  narrow_halves(buffer->u16, total->f32, STRIP / 2);
  return buffer;
}

static const void *finish_f32(const reduce_step *step, strip *restrict total,
                              strip *restrict buffer) {
  (void)step;
  EACH(i, STRIP / 4)
    buffer->f32[i] = canonical_nan(total->f32[i]);
  return buffer;
}

static const void *finish_f64(const reduce_step *step, strip *restrict total,
                              strip *restrict buffer) {
  (void)step;
  EACH(i, STRIP / 8)
    buffer->f64[i] = total->f64[i] != total->f64[i] ? NAN : total->f64[i];
  return buffer;
}

static const struct {
  accumulate_function *accumulate;
  finish_function *finish;
} reducers[RH_TYPE_COUNT] = {
    [RH_PRED] = {accumulate_u8, finish_u8},
    [RH_I8] = {accumulate_i8, finish_i8},
    [RH_U8] = {accumulate_u8, finish_u8},
    [RH_I16] = {accumulate_i16, finish_i16},
    [RH_U16] = {accumulate_u16, finish_u16},
    [RH_I32] = {accumulate_i32, finish_i32},
    [RH_U32] = {accumulate_u32, finish_u32},
    [RH_I64] = {accumulate_i64, finish_i64},
    [RH_U64] = {accumulate_u64, finish_u64},
    [RH_F16] = {accumulate_f16, finish_f16},
    [RH_BF16] = {accumulate_bf16, finish_bf16},
    [RH_F32] = {accumulate_f32, finish_f32},
    [RH_F64] = {accumulate_f64, finish_f64},
    [RH_F8E4M3] = {accumulate_f8e4m3, finish_f8e4m3},
    [RH_F8E5M2] = {accumulate_f8e5m2, finish_f8e5m2},
    [RH_C64] = {accumulate_c64, finish_f32},
    [RH_C128] = {accumulate_c128, finish_f64},
};

static reduce_step first_step_of(const rh_reduce_task *task) {
  reduce_step step = {task->op,
                      .factor = rh_reduction_factor(task->type, task->op, task->input_count),
                      .input_count = task->input_count};
  // The average of ones and zeros, rounded toward zero, is their "and".
  if (task->type == RH_PRED)
    step.op = task->op == RH_SUM || task->op == RH_MAX ? RH_MAX : RH_MIN;
  return step;
}

// Past the end of a buffer a prefetch is harmless, but a pointer would not be.
static inline void prefetch(const char *bytes) {
  for (uintptr_t line = AHEAD; line < AHEAD + STRIP; line += RH_CACHE_LINE)
    __builtin_prefetch((const void *)((uintptr_t)bytes + line));
}

// An output that is also an input is in the cache already.
static bool should_stream(const rh_reduce_task *task, size_t size) {
  return task->count * size * (task->output_count + task->sibling_count) >=
             RH_STREAMING_THRESHOLD &&
         task->outputs[0] != (const char *)task->inputs[0] + task->input_offset * size;
}

static inline void write_strip(char *to, const char *result, bool is_streaming) {
  if (is_streaming && (uintptr_t)to % RH_CACHE_LINE == 0) {
    rh_streaming_store(to, result, STRIP);
    return;
  }
  prefetch(to);
  EACH(i, STRIP / 32)
    memcpy(to + 32 * i, result + 32 * i, 32);
}

static void reduce(const rh_reduce_task *task, uint64_t first, uint64_t count) {
  const size_t size = rh_type_size(task->type);
  const uint64_t end = (first + count) * size;
  const bool is_streaming = should_stream(task, size);
  reduce_step step = first_step_of(task);
  strip total;
  strip buffer;
  for (uint64_t at = first * size; at < end; at += STRIP) {
    const bool is_whole = end - at >= STRIP;
    if (!is_whole)
      memset(&buffer, 0, STRIP);
    EACH(input, task->input_count) {
      const char *from = (const char *)task->inputs[input] + task->input_offset * size + at;
      if (is_whole)
        prefetch(from);
      step.is_first = input == 0;
      reducers[task->type].accumulate(&step, &total,
                                      is_whole ? from : memcpy(&buffer, from, end - at));
    }
    const char *result = reducers[task->type].finish(&step, &total, &buffer);
    EACH(output, task->output_count) {
      char *to = (char *)task->outputs[output] + at;
      if (is_whole)
        write_strip(to, result, is_streaming);
      else
        memcpy(to, result, end - at);
    }
  }
  if (is_streaming)
    rh_streaming_fence();
}

#endif
