// One element of a reduction. cpu/reduce.h has the rules, and tests compare the two.
#ifndef RH_REAL_KERNELS_REDUCE_H
#define RH_REAL_KERNELS_REDUCE_H

#include "real/kernels/elements.h"

RH_DEVICE uint64_t input_bits(const rh_reduce_arguments *task, uint32_t input, uint32_t size,
                              uint64_t index) {
  return load_bits((const void *)(task->first_input + input * task->stride), size, index);
}

// Shifted to the top of 64 bits, integers of every width wrap and compare alike.
RH_DEVICE void reduce_integer(const rh_reduce_arguments *task, rh_reduction op, uint32_t size,
                              bool is_signed, uint64_t index) {
  const uint32_t shift = 64 - 8 * size;
  uint64_t total = input_bits(task, 0, size, index) << shift;
  for (uint32_t input = 1; input < task->input_count; input++) {
    const uint64_t bits = input_bits(task, input, size, index);
    const uint64_t value = bits << shift;
    const bool is_less = is_signed ? (int64_t)value < (int64_t)total : value < total;
    if (op == RH_MIN || op == RH_MAX)
      total = is_less == (op == RH_MIN) ? value : total;
    else
      total = op == RH_PROD ? total * bits : total + value;
  }
  total = is_signed ? (uint64_t)((int64_t)total >> shift) : total >> shift;
  if (op == RH_AVG)
    total = is_signed ? (uint64_t)((int64_t)total / task->input_count) : total / task->input_count;
  store_bits(task->out, size, index, total);
}

// Min and max pass over a NaN.
#define RH_DEFINE_STEP(real)                                            \
  RH_DEVICE real step_##real(rh_reduction op, real total, real value) { \
    if (op == RH_MIN)                                                   \
      return value < total || isnan(total) ? value : total;             \
    if (op == RH_MAX)                                                   \
      return value > total || isnan(total) ? value : total;             \
    return op == RH_PROD ? total * value : total + value;               \
  }

RH_DEFINE_STEP(float)
RH_DEFINE_STEP(double)

RH_DEVICE uint64_t float_result(float total) {
  return isnan(total) ? (uint32_t)F32_NAN : float_to_bits(total);
}

RH_DEVICE uint64_t double_result(double total) {
  return isnan(total) ? F64_NAN : double_to_bits(total);
}

RH_DEVICE float float_input(const rh_reduce_arguments *task, uint32_t input, rh_type type,
                            uint32_t size, uint64_t index) {
  const uint32_t bits = (uint32_t)input_bits(task, input, size, index);
  return type == RH_F32 ? float_from_bits(bits) : decode_narrow(type, bits);
}

// For f32 and the narrower floats, which are reduced in f32 and rounded once. As in NCCL, each step
// of an 8-bit float saturates.
RH_DEVICE void reduce_float(const rh_reduce_arguments *task, rh_type type, uint32_t size,
                            uint64_t index) {
  const float factor = (float)task->factor;
  const float largest = type == RH_F8E4M3 ? 448.0F : 57344.0F;
  float total = float_input(task, 0, type, size, index) * factor;
  for (uint32_t input = 1; input < task->input_count; input++) {
    total = step_float(task->op, total, float_input(task, input, type, size, index) * factor);
    if (size == 1)
      total = total > largest ? largest : total < -largest ? -largest : total;
  }
  store_bits(task->out, size, index,
             type == RH_F32 ? float_result(total) : encode_narrow(type, total));
}

RH_DEVICE void reduce_double(const rh_reduce_arguments *task, uint64_t index) {
  double total = double_from_bits(input_bits(task, 0, 8, index)) * task->factor;
  for (uint32_t input = 1; input < task->input_count; input++)
    total = step_double(task->op, total,
                        double_from_bits(input_bits(task, input, 8, index)) * task->factor);
  store_bits(task->out, 8, index, double_result(total));
}

// The other ops on complex numbers are those on their parts.
#define RH_DEFINE_PRODUCT_OF_INPUTS(real, bits)                                                 \
  RH_DEVICE void multiply_inputs_##real(const rh_reduce_arguments *task, uint64_t index) {      \
    real total[2] = {real##_from_bits((bits)input_bits(task, 0, sizeof(real), 2 * index)),      \
                     real##_from_bits((bits)input_bits(task, 0, sizeof(real), 2 * index + 1))}; \
    for (uint32_t input = 1; input < task->input_count; input++)                                \
      multiply_complex_##real(                                                                  \
          total, real##_from_bits((bits)input_bits(task, input, sizeof(real), 2 * index)),      \
          real##_from_bits((bits)input_bits(task, input, sizeof(real), 2 * index + 1)));        \
    store_bits(task->out, sizeof(real), 2 * index, real##_result(total[0]));                    \
    store_bits(task->out, sizeof(real), 2 * index + 1, real##_result(total[1]));                \
  }

RH_DEFINE_PRODUCT_OF_INPUTS(float, uint32_t)
RH_DEFINE_PRODUCT_OF_INPUTS(double, uint64_t)

RH_DEVICE void reduce_complex(const rh_reduce_arguments *task, uint64_t index) {
  if (task->op == RH_PROD && task->type == RH_C64)
    multiply_inputs_float(task, index);
  else if (task->op == RH_PROD)
    multiply_inputs_double(task, index);
  for (uint64_t part = 2 * index; task->op != RH_PROD && part < 2 * index + 2; part++) {
    if (task->type == RH_C64)
      reduce_float(task, RH_F32, 4, part);
    else
      reduce_double(task, part);
  }
}

RH_DEVICE void reduce_element(const rh_reduce_arguments *task, uint64_t index) {
  const rh_type type = task->type;
  const rh_reduction op = task->op;
  if (type == RH_F32)
    reduce_float(task, RH_F32, 4, index);
  else if (type == RH_BF16)
    reduce_float(task, RH_BF16, 2, index);
  else if (type == RH_F16)
    reduce_float(task, RH_F16, 2, index);
  else if (type == RH_F8E4M3 || type == RH_F8E5M2)
    reduce_float(task, type, 1, index);
  else if (type == RH_F64)
    reduce_double(task, index);
  else if (type == RH_C64 || type == RH_C128)
    reduce_complex(task, index);
  else if (type == RH_PRED)
    reduce_integer(task, op == RH_SUM || op == RH_MAX ? RH_MAX : RH_MIN, 1, false, index);
  else if (type == RH_I8 || type == RH_U8)
    reduce_integer(task, op, 1, type == RH_I8, index);
  else if (type == RH_I16 || type == RH_U16)
    reduce_integer(task, op, 2, type == RH_I16, index);
  else if (type == RH_I32 || type == RH_U32)
    reduce_integer(task, op, 4, type == RH_I32, index);
  else
    reduce_integer(task, op, 8, type == RH_I64, index);
}

#endif
