// This machine's cores and vector instructions. Results never depend on either: work is cut into
// parts by its size alone, and each element is computed by one rule.
#ifndef RH_CPU_CPU_H
#define RH_CPU_CPU_H

#include "rehearse/status.h"
#include "rehearse/types.h"

// An rh_cpu is used by one thread at a time. Wherever one is asked for, NULL means the caller's
// thread with portable code, and any number of threads may pass that.
typedef struct rh_cpu rh_cpu;

typedef struct rh_cpu_options {
  uint32_t threads; // counts the caller's; 0 for every core that the process may use
  bool is_portable; // no AVX2
} rh_cpu_options;

// Reads REHEARSE_THREADS and REHEARSE_VECTORS.
rh_status rh_cpu_options_from_environment(rh_cpu_options *options);

// Threads start when there is first enough work for them.
rh_status rh_cpu_create(rh_cpu_options options, rh_cpu **cpu);

// Accepts NULL.
void rh_cpu_destroy(rh_cpu *cpu);

const struct rh_loops *rh_cpu_loops(const rh_cpu *cpu);

typedef void rh_part_function(void *job, uint64_t first, uint64_t count);

// Calls `run` on the items from 0 to `count`, `grain` at a time, in any order and on any thread,
// and returns when all are done.
void rh_parallel_for(rh_cpu *cpu, rh_part_function *run, void *job, uint64_t count, uint64_t grain);

// Returns the grain for elements that each cost as much as touching `bytes`. It is a multiple of
// every loop's step, and large enough to be worth waking a thread.
uint64_t rh_grain_of(uint64_t bytes);

// Atomically sets `*least` to the minimum of itself and `value`.
void rh_atomic_min(_Atomic uint64_t *least, uint64_t value);

#endif
