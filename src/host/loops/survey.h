#ifndef RH_HOST_LOOPS_SURVEY_H
#define RH_HOST_LOOPS_SURVEY_H

#include "host/loops.h"
#include "host/loops/bits.h"

static void survey(const rh_batch *batch, rh_survey *all) {
  rh_survey sum = *all;
  EACH(i, RH_BATCH)
    rh_survey_add(&sum, rh_survey_of(batch->values[i]));
  *all = sum;
}

#endif
