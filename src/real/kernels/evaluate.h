// One element of a fill: runs its expression's code, and converts the value as base/element.c does.
#ifndef RH_REAL_KERNELS_EVALUATE_H
#define RH_REAL_KERNELS_EVALUATE_H

#include "real/kernels/arithmetic.h"

// The top of the stack is kept apart, in registers.
RH_DEVICE bool run_code(const rh_evaluate_arguments *task, uint64_t index, rh_scalar *top) {
  const rh_instruction *bounds = task->code + task->table + (task->is_list ? index : 0);
  rh_scalar stack[RH_STACK_DEPTH];
  uint32_t depth = 0;
  bool is_valid = true;
  for (uint32_t next = bounds[0].operand; is_valid && next < bounds[1].operand;) {
    const rh_instruction *instruction = &task->code[next++];
    const uint32_t operand = instruction->operand;
    if (instruction->opcode < RH_OPCODE_CONSTANT) {
      const rh_scalar below = stack[--depth];
      is_valid = apply(instruction->opcode, operand ? *top : below, operand ? below : *top, top);
    } else if (instruction->opcode == RH_OPCODE_CONSTANT) {
      stack[depth++] = *top;
      *top = instruction->constant;
    } else if (instruction->opcode == RH_OPCODE_VARIABLE) {
      stack[depth++] = *top;
      *top = integer_scalar(task->variables[operand]);
    } else if (instruction->opcode == RH_OPCODE_INDEX) {
      stack[depth++] = *top;
      *top = integer_scalar((int64_t)(task->offset + index));
    } else if (instruction->opcode == RH_OPCODE_NEGATE) {
      is_valid = negate(top);
    } else if (instruction->opcode == RH_OPCODE_JUMP) {
      next = operand;
    } else {
      next = is_true(*top) ? next : operand;
      *top = stack[--depth];
    }
  }
  return is_valid;
}

RH_DEVICE bool convert_to_integer(rh_scalar value, uint64_t *bits) {
  *bits = value.bits;
  if (value.kind <= RH_SCALAR_UNSIGNED)
    return true;
  const double real = real_part(value);
  if (real != floor(real) || real < -9223372036854775808.0 || real >= 18446744073709551616.0)
    return false;
  *bits = real < 0 ? (uint64_t)(int64_t)real : (uint64_t)real;
  return true;
}

// False for a fraction in an integer type, or an imaginary part in a real one.
RH_DEVICE bool convert(rh_type type, rh_scalar value, rh_element_bits *element) {
  switch (type) {
  case RH_PRED:
    element->low = is_true(value) ? 1 : 0;
    return true;
  case RH_C64:
    element->low = float_to_bits((float)real_part(value)) |
                   (uint64_t)float_to_bits((float)value.imaginary) << 32;
    return true;
  case RH_C128:
    element->low = double_to_bits(real_part(value));
    element->high = double_to_bits(value.imaginary);
    return true;
  case RH_F32:
    element->low = float_to_bits((float)real_part(value));
    break;
  case RH_F64:
    element->low = double_to_bits(real_part(value));
    break;
  case RH_F16:
  case RH_BF16:
  case RH_F8E4M3:
  case RH_F8E5M2:
    element->low = encode_narrow_double(type, real_part(value));
    break;
  default:
    if (!convert_to_integer(value, &element->low))
      return false;
  }
  return value.imaginary == 0;
}

// The threads of one launch all write the same, and a stream runs one launch at a time.
RH_DEVICE void report_fault(const rh_evaluate_arguments *task) {
  volatile rh_fill_fault *fault = task->fault;
  if (fault->is_set)
    return;
  fault->thunk = task->thunk;
  fault->count = task->count;
  fault->offset = task->offset;
  for (int i = 0; i < RH_MAX_VARIABLES; i++)
    fault->variables[i] = task->variables[i];
#ifdef __CUDACC__
  __threadfence_system();
  fault->is_set = 1;
#else
  __atomic_store_n(&fault->is_set, 1, __ATOMIC_RELEASE);
#endif
}

RH_DEVICE void evaluate_element(const rh_evaluate_arguments *task, uint64_t index) {
  rh_scalar value = integer_scalar(0);
  rh_element_bits element = {0, 0};
  if (run_code(task, index, &value) && convert(task->type, value, &element))
    store_element(task->out, task->size, index, element);
  else
    report_fault(task);
}

#endif
