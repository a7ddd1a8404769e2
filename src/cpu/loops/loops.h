// The inner loops of the CPU data path. They are written once, as plain C for the compiler to
// vectorize, and avx2.c and portable.c each compile them into a table.
#ifndef RH_CPU_LOOPS_LOOPS_H
#define RH_CPU_LOOPS_LOOPS_H

#include "base/map.h"
#include "cpu/loops/survey.h"
#include "expression/expression.h"
#include "rehearse/types.h"

#define RH_BATCH 128

// Whole numbers below this add, multiply and divide in doubles as they do in integers, or visibly
// leave the range.
#define RH_LARGEST_EXACT 0x1p51

// The values of an expression at consecutive indices. All are finite.
typedef struct rh_batch {
  double values[RH_BATCH];
  bool is_integer;
} rh_batch;

// What a batch of elements is expected to be.
typedef struct rh_batch_expectation {
  const rh_batch *stated;
  const rh_batch *applies; // an element counts where this is not 0
  double bound;            // relative
  double absolute;         // a further bound
  bool is_rounded;         // whether it is enough to be `stated` as the type rounds it
} rh_batch_expectation;

typedef struct rh_reduce_task {
  rh_type type;
  rh_reduction op;
  uint64_t count;
  const void *const *inputs;
  size_t input_count;
  uint64_t input_offset; // elements to skip in each input
  void *const *outputs;  // each gets the whole result
  size_t output_count;
  size_t sibling_count; // other tasks of this size that write the same collective's outputs
} rh_reduce_task;

// A loop that returns false has met something unusual, such as a complex number, a huge integer or
// a fault. The caller then takes that batch element by element, by the rules that define it.
typedef struct rh_loops {
  void (*reduce)(const rh_reduce_task *task, uint64_t first, uint64_t count);

  // Evaluates at RH_BATCH consecutive indices, from the index in `variables`.
  bool (*evaluate)(const rh_expression *expression, const int64_t *variables, rh_batch *batch);

  // Adds to each value. The caller knows that the sums are exact.
  void (*add)(rh_batch *batch, double amount);

  // rh_element_store and rh_element_load, of a whole batch.
  bool (*store)(rh_type type, const rh_batch *batch, void *elements);
  bool (*load)(rh_type type, const void *elements, double values[RH_BATCH]);

  // Returns true only if every element that counts is certainly right, and then adds them to
  // `*count`.
  bool (*pass)(rh_type type, const void *elements, const rh_batch_expectation *expected,
               uint64_t *count);

  // Adds the batch's values to the survey.
  void (*survey)(const rh_batch *batch, rh_value_range *all);

  // The same as rh_key_of_bytes.
  rh_key (*hash)(const void *bytes, size_t size, uint64_t seed);
} rh_loops;

extern const rh_loops rh_portable_loops;
extern const rh_loops rh_avx2_loops;

#endif
