// Reductions of whole arrays on the CPU.
#ifndef RH_CPU_REDUCE_H
#define RH_CPU_REDUCE_H

#include "cpu/cpu.h"
#include "cpu/loops/loops.h"

// Reduces the inputs in their order, so the bits of the result never vary. An output may be exactly
// what is read of an input, but may not otherwise overlap one.
//
// Integers wrap. Floats of 16 and 8 bits are reduced as f32 and rounded once. For pred, sum is
// "or". Averages are NCCL's: integers are summed and then divided, rounding toward zero; floats are
// first multiplied by 1/n, which is itself rounded to their type. A NaN comes out as the plain,
// positive one.
void rh_reduce(rh_cpu *cpu, const rh_reduce_task *task);

#endif
