#ifndef RH_CPU_LOOPS_SURVEY_H
#define RH_CPU_LOOPS_SURVEY_H

#include "cpu/loops.h"
#include "cpu/loops/bits.h"

static void survey(const rh_batch *batch, rh_survey *all) {
  rh_survey sum = *all;
  EACH(i, RH_BATCH)
    rh_survey_add(&sum, rh_survey_of(batch->values[i]));
  *all = sum;
}

#endif
