#include "host/reduce.h"

#include <complex.h>
#include <string.h>

#include "base/element.h"
#include "base/narrow_float.h"

// Small enough that the running result stays in the first-level cache.
enum {
  BLOCK = 1024
};

typedef union block {
  uint8_t u8[BLOCK];
  uint16_t u16[BLOCK];
  uint32_t u32[BLOCK];
  uint64_t u64[BLOCK];
  float f32[2 * BLOCK];
  double f64[2 * BLOCK];
} block;

typedef void fold_function(rh_reduction op, void *restrict into, const void *restrict from,
                           size_t count);

// `wide` is what sums and products are taken in: for integers an unsigned type, which may wrap.
// `a != a` makes min and max pass over a NaN, as CUDA's do.
#define DEFINE_FOLD(name, element, wide)                                            \
  static void name(rh_reduction op, void *restrict into, const void *restrict from, \
                   size_t count) {                                                  \
    typedef element item;                                                           \
    item *a = into;                                                                 \
    const item *b = from;                                                           \
    if (op == RH_MIN)                                                               \
      for (size_t i = 0; i < count; i++)                                            \
        a[i] = b[i] < a[i] || a[i] != a[i] ? b[i] : a[i];                           \
    else if (op == RH_MAX)                                                          \
      for (size_t i = 0; i < count; i++)                                            \
        a[i] = b[i] > a[i] || a[i] != a[i] ? b[i] : a[i];                           \
    else if (op == RH_PROD)                                                         \
      for (size_t i = 0; i < count; i++)                                            \
        a[i] = (item)((wide)a[i] * (wide)b[i]);                                     \
    else                                                                            \
      for (size_t i = 0; i < count; i++)                                            \
        a[i] = (item)((wide)a[i] + (wide)b[i]);                                     \
  }

#define DEFINE_COMPLEX_FOLD(name, part)                                             \
  static void name(rh_reduction op, void *restrict into, const void *restrict from, \
                   size_t count) {                                                  \
    typedef part complex item;                                                      \
    item *a = into;                                                                 \
    const item *b = from;                                                           \
    for (size_t i = 0; i < count; i++)                                              \
      a[i] = op == RH_PROD ? a[i] * b[i] : a[i] + b[i];                             \
  }

DEFINE_FOLD(fold_i8, int8_t, uint32_t)
DEFINE_FOLD(fold_u8, uint8_t, uint32_t)
DEFINE_FOLD(fold_i16, int16_t, uint32_t)
DEFINE_FOLD(fold_u16, uint16_t, uint32_t)
DEFINE_FOLD(fold_i32, int32_t, uint32_t)
DEFINE_FOLD(fold_u32, uint32_t, uint32_t)
DEFINE_FOLD(fold_i64, int64_t, uint64_t)
DEFINE_FOLD(fold_u64, uint64_t, uint64_t)
DEFINE_FOLD(fold_f32, float, float)
DEFINE_FOLD(fold_f64, double, double)
DEFINE_COMPLEX_FOLD(fold_c64, float)
DEFINE_COMPLEX_FOLD(fold_c128, double)

// The average of ones and zeros, rounded toward zero, is their "and".
static void fold_pred(rh_reduction op, void *restrict into, const void *restrict from,
                      size_t count) {
  fold_u8(op == RH_SUM || op == RH_MAX ? RH_MAX : RH_MIN, into, from, count);
}

static fold_function *const folds[RH_TYPE_COUNT] = {
    [RH_PRED] = fold_pred, [RH_I8] = fold_i8,      [RH_U8] = fold_u8,      [RH_I16] = fold_i16,
    [RH_U16] = fold_u16,   [RH_I32] = fold_i32,    [RH_U32] = fold_u32,    [RH_I64] = fold_i64,
    [RH_U64] = fold_u64,   [RH_F16] = fold_f32,    [RH_BF16] = fold_f32,   [RH_F32] = fold_f32,
    [RH_F64] = fold_f64,   [RH_F8E4M3] = fold_f32, [RH_F8E5M2] = fold_f32, [RH_C64] = fold_c64,
    [RH_C128] = fold_c128,
};

static bool is_narrow(rh_type type) {
  return rh_type_precision(type) && rh_type_size(type) <= 2;
}

static double reciprocal(rh_type type, size_t count) {
  rh_element element;
  rh_element_store(type, &element, 0, rh_real(1 / (double)count));
  return rh_element_load(type, &element, 0).real;
}

static void premultiply(const rh_reduce_task *task, block *values, size_t count) {
  const double factor = reciprocal(task->type, task->input_count);
  const size_t parts = rh_type_is_complex(task->type) ? 2 * count : count;
  if (task->type == RH_F64 || task->type == RH_C128)
    for (size_t i = 0; i < parts; i++)
      values->f64[i] *= factor;
  else
    for (size_t i = 0; i < parts; i++)
      values->f32[i] *= (float)factor;
}

// An input's elements as they are folded: where they lie, or else converted into `room`.
static const void *stage(const rh_reduce_task *task, size_t input, uint64_t first, size_t count,
                         block *room) {
  const rh_type type = task->type;
  const void *source =
      (const char *)task->inputs[input] + (task->input_offset + first) * rh_type_size(type);
  const bool is_scaled = task->op == RH_AVG && rh_type_precision(type);
  if (is_narrow(type)) {
    const bool is_byte = rh_type_size(type) == 1;
    for (size_t i = 0; i < count; i++)
      room->f32[i] = rh_narrow_decode(type, is_byte ? ((const uint8_t *)source)[i]
                                                    : ((const uint16_t *)source)[i]);
  } else if (is_scaled || input == 0) {
    memcpy(room, source, count * rh_type_size(type));
  } else {
    return source;
  }
  if (is_scaled)
    premultiply(task, room, count);
  return room;
}

// Turns the running result into elements of the type, in `total` or in `room`.
static const void *finish(const rh_reduce_task *task, block *total, size_t count, block *room) {
  const rh_type type = task->type;
  if (is_narrow(type)) {
    for (size_t i = 0; i < count; i++)
      rh_element_store(type, room, i, rh_real(total->f32[i]));
    return room;
  }
  for (size_t i = 0; task->op == RH_AVG && !rh_type_precision(type) && type != RH_PRED && i < count;
       i++) {
    const int64_t sum = rh_element_load(type, total, i).integer;
    rh_element_store(type, total, i,
                     type == RH_U64 ? rh_unsigned((uint64_t)sum / task->input_count)
                                    : rh_integer(sum / (int64_t)task->input_count));
  }
  return total;
}

void rh_reduce(const rh_reduce_task *task) {
  const size_t size = rh_type_size(task->type);
  block total;
  block room;
  for (uint64_t first = 0; first < task->count; first += BLOCK) {
    const size_t count = RH_LESSER(task->count - first, BLOCK);
    stage(task, 0, first, count, &total);
    for (size_t input = 1; input < task->input_count; input++)
      folds[task->type](task->op, &total, stage(task, input, first, count, &room), count);
    const void *result = finish(task, &total, count, &room);
    for (size_t output = 0; output < task->output_count; output++)
      memcpy((char *)task->outputs[output] + first * size, result, count * size);
  }
}
