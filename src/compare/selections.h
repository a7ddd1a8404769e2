// What the program needs of rh_compare beyond its public result.
#ifndef RH_COMPARE_SELECTIONS_H
#define RH_COMPARE_SELECTIONS_H

#include <jansson.h>

#include "rehearse/tools/compare.h"

typedef struct rh_pair_detail {
  rh_compared_pair pair;
  const json_t *run;    // side A's, or the only one, as rh_run_describe gives it
  json_t *comparison;   // as rh_compare_runs or rh_compare_with_nothing gives it
  rh_check cause;       // the check that decided the pair's verdict
  bool is_row_of_sweep; // it is of measurements that were not both named by id
} rh_pair_detail;

const rh_pair_detail *rh_pair_detail_of(const rh_compared_pair *pair);

#endif
