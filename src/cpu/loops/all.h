// Every loop of the table, for the file that compiles them for one instruction set.
#ifndef RH_CPU_LOOPS_ALL_H
#define RH_CPU_LOOPS_ALL_H

#include "cpu/loops/compare.h"
#include "cpu/loops/evaluate.h"
#include "cpu/loops/reduce.h"

static void survey(const rh_batch *batch, rh_value_range *all) {
  rh_value_range sum = *all;
  EACH(i, RH_BATCH)
    rh_value_range_add(&sum, rh_value_range_of(batch->values[i]));
  *all = sum;
}

#endif
