#include "cpu/cpu.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "cpu/loops/loops.h"
#include "cpu/thread_pool.h"
#include "expression/expression.h"

enum {
  PART_BYTES = 1 << 20,
  FINEST_GRAIN = 4096
};

struct rh_cpu {
  const rh_loops *loops;
  rh_thread_pool pool;
};

static const rh_loops *fastest_loops(void) {
#ifdef __x86_64__
  // Not every compiler's builtin knows of F16C.
  unsigned a, b, c, d;
  if (__builtin_cpu_supports("avx2") && __get_cpuid(1, &a, &b, &c, &d) && c & bit_F16C)
    return &rh_avx2_loops;
#endif
  return &rh_portable_loops;
}

static uint32_t usable_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint32_t)CPU_COUNT(&cores) : 1;
}

rh_status rh_cpu_options_from_environment(rh_cpu_options *options) {
  const char *threads = getenv("REHEARSE_THREADS");
  const char *vectors = getenv("REHEARSE_VECTORS");
  int64_t count = 0;
  const rh_status status =
      threads && *threads
          ? rh_read_whole(NULL, threads, (rh_integer_range){"it", 1, RH_MOST_THREADS}, &count)
          : RH_OK;
  if (rh_failed(status))
    return RH_PREFIX(status, "REHEARSE_THREADS=%s: ", threads);
  *options = (rh_cpu_options){(uint32_t)count, vectors && *vectors};
  if (vectors && *vectors && strcasecmp(vectors, "portable") != 0)
    return RH_FAIL(RH_INVALID_ARGUMENT, "REHEARSE_VECTORS=%s: it must be 'portable', or unset",
                   vectors);
  return RH_OK;
}

rh_status rh_cpu_create(rh_cpu_options options, rh_cpu **cpu) {
  *cpu = malloc(sizeof **cpu);
  RH_TRY(rh_allocated(*cpu));
  (*cpu)->loops = options.is_portable ? &rh_portable_loops : fastest_loops();
  rh_thread_pool_open(&(*cpu)->pool, options.threads ? options.threads : usable_cores());
  return RH_OK;
}

void rh_cpu_destroy(rh_cpu *cpu) {
  if (cpu)
    rh_thread_pool_close(&cpu->pool);
  free(cpu);
}

const rh_loops *rh_cpu_loops(const rh_cpu *cpu) {
  return cpu ? cpu->loops : &rh_portable_loops;
}

void rh_parallel_for(rh_cpu *cpu, rh_part_function *run, void *job, uint64_t count,
                     uint64_t grain) {
  if (cpu && count / 2 >= grain) {
    rh_thread_pool_run(&cpu->pool, (rh_parts){run, job, count, grain});
    return;
  }
  for (uint64_t first = 0; first < count; first += grain)
    run(job, first, RH_MIN_OF(grain, count - first));
}

uint64_t rh_grain_of(uint64_t bytes) {
  return bytes > PART_BYTES / FINEST_GRAIN
             ? FINEST_GRAIN
             : (uint32_t)(PART_BYTES / FINEST_GRAIN) / (uint32_t)bytes * (uint64_t)FINEST_GRAIN;
}

void rh_atomic_min(_Atomic uint64_t *least, uint64_t value) {
  uint64_t seen = *least;
  while (value < seen && !atomic_compare_exchange_weak(least, &seen, value))
    continue;
}
