// The kernels, and what a host passes to them. This folder is both C and CUDA C++: nvcc compiles it
// for GPUs, and the C compiler for the look-alike and the mpi backend.
#ifndef RH_REAL_KERNELS_ARGUMENTS_H
#define RH_REAL_KERNELS_ARGUMENTS_H

#include "rehearse/operation.h"

// Each kernel takes one argument, the struct rh_NAME_arguments.
#define RH_KERNELS(X) X(spin, SPIN) X(repeat, REPEAT) X(evaluate, EVALUATE) X(reduce, REDUCE)

#define RH_KERNEL_NUMBER(name, NAME) RH_KERNEL_##NAME,
typedef enum rh_kernel {
  RH_KERNELS(RH_KERNEL_NUMBER) RH_KERNEL_COUNT
} rh_kernel;

enum {
  RH_BLOCK_THREADS = 256,
  RH_THREAD_ELEMENTS = 16,

  // The numbers that an expression may need at once. They fit in CUDA's default stack of 1 KiB a
  // thread; a launch that had to enlarge it would wait for the whole GPU.
  RH_STACK_DEPTH = 26
};

typedef struct rh_grid {
  uint32_t blocks;
  uint32_t threads; // of each block
} rh_grid;

// Keeps its stream busy for a time, with one thread, so that other kernels run beside it.
typedef struct rh_spin_arguments {
  rh_nanoseconds time;
} rh_spin_arguments;

// An element of any type. Only c128 uses `high`.
typedef struct rh_element_bits {
  uint64_t low;
  uint64_t high;
} rh_element_bits;

// Writes one element many times.
typedef struct rh_repeat_arguments {
  void *out;
  uint64_t count;
  rh_element_bits element;
  uint32_t size; // of an element
} rh_repeat_arguments;

// Reduces inputs that lie `stride` bytes apart, by the rules of cpu/reduce.h.
typedef struct rh_reduce_arguments {
  void *out; // may be one of the inputs
  uint64_t count;
  uintptr_t first_input;
  uintptr_t stride; // wraps, for inputs in descending order
  uint32_t input_count;
  rh_type type;
  rh_reduction op;
  double factor; // of each input, in an average of floats
} rh_reduce_arguments;

// An rh_number. The kinds are in the same order.
typedef enum rh_scalar_kind {
  RH_SCALAR_INTEGER,
  RH_SCALAR_UNSIGNED,
  RH_SCALAR_REAL,
  RH_SCALAR_COMPLEX,
} rh_scalar_kind;

typedef struct rh_scalar {
  rh_scalar_kind kind;
  uint64_t bits; // of the integer, or of the real part
  double imaginary;
} rh_scalar;

// The operators of expression/arithmetic.h, whose header is not C++.
// clang-format off
#define RH_BINARY_OPCODES(X) \
  X(ADD) X(SUBTRACT) X(MULTIPLY) X(DIVIDE) X(REMAINDER) X(SHIFT_LEFT) X(SHIFT_RIGHT) X(BIT_AND) \
  X(BIT_OR) X(BIT_XOR) X(LESS) X(LESS_OR_EQUAL) X(MORE) X(MORE_OR_EQUAL) X(EQUAL) X(UNEQUAL) \
  X(LEAST) X(MOST) X(POWER) X(FLOOR)

// The instructions of the stack machine that evaluates fills.
#define RH_OPCODE(NAME) RH_OPCODE_##NAME,
typedef enum rh_opcode {
  RH_BINARY_OPCODES(RH_OPCODE)
  RH_OPCODE_CONSTANT,
  RH_OPCODE_VARIABLE,
  RH_OPCODE_INDEX,
  RH_OPCODE_NEGATE,
  RH_OPCODE_JUMP,
  RH_OPCODE_JUMP_IF_FALSE,
} rh_opcode;
// clang-format on

typedef struct rh_instruction {
  rh_opcode opcode;
  uint32_t operand; // a variable, a jump's target, or 1 if the right operand was pushed first
  rh_scalar constant;
} rh_instruction;

// Writes the values of an expression in `i`, or of a list of expressions.
typedef struct rh_evaluate_arguments {
  void *out;
  uint64_t count;
  uint64_t offset; // `i` at the first element
  const rh_instruction *code;
  uint32_t table; // the operands from here on are where each expression starts, and the last ends
  uint32_t is_list;
  rh_type type;
  uint32_t size; // of an element
  uint32_t thunk;
  struct rh_fill_fault *fault;
  int64_t variables[RH_MAX_VARIABLES];
} rh_evaluate_arguments;

// Records a stream's first fill that met a value which it could not write. It is in pinned memory,
// and the host evaluates the fill again to say what was wrong.
typedef struct rh_fill_fault {
  uint32_t is_set; // written last
  uint32_t thunk;
  uint64_t count;
  uint64_t offset;
  int64_t variables[RH_MAX_VARIABLES];
} rh_fill_fault;

#endif
