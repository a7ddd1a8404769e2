// The ways to run the data path, which must all give the same bits.
#ifndef TESTS_CPU_CPUS_H
#define TESTS_CPU_CPUS_H

#include "cpu/cpu.h"
#include "support/check.h"

enum {
  CPU_COUNT = 2
};

static rh_cpu *cpus[CPU_COUNT];

static int open_cpus(void **state) {
  assert_ok(rh_cpu_create((rh_cpu_options){.threads = 1, .is_portable = true}, &cpus[0]));
  assert_ok(rh_cpu_create((rh_cpu_options){.threads = 3}, &cpus[1]));
  if (rh_cpu_loops(cpus[0]) == rh_cpu_loops(cpus[1]))
    print_message("This processor has no AVX2, so only the portable loops are tested.\n");
  return 0;
}

static int close_cpus(void **state) {
  for (size_t i = 0; i < CPU_COUNT; i++)
    rh_cpu_destroy(cpus[i]);
  return 0;
}

#endif
