// Writes a scenario's values into memory.
#ifndef RH_RUNTIME_JOB_FILL_H
#define RH_RUNTIME_JOB_FILL_H

#include "cpu/cpu.h"
#include "runtime/job/rounding.h"
#include "runtime/job/values.h"

// Like rh_fill_write, on all threads of `cpu`. For floats it can tell their `rounding`, and then
// needs no `destination`.
rh_status rh_fill_write_on(rh_cpu *cpu, const rh_fill *fill, rh_type type, const rh_region *region,
                           void *destination, rh_rounding *rounding);

// Fails as that would, for all of a list and for the first element of an expression.
rh_status rh_fill_check(const rh_fill *fill, rh_type type, const rh_region *region);

#endif
