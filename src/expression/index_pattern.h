// Finds from an expression's form whether its values repeat, or rise evenly, as the index `i`
// grows.
#ifndef RH_EXPRESSION_INDEX_PATTERN_H
#define RH_EXPRESSION_INDEX_PATTERN_H

#include "expression/expression.h"

// The value at `i + period` is that at `i`, plus `drift`. Only integers drift.
typedef struct rh_index_pattern {
  int64_t period; // 0 if no such pattern was found
  int64_t drift;
} rh_index_pattern;

// Each part of an expression that has a pattern also changes by a constant over the period. So if
// no part overflows in the first and last period of a range, none does in between.
rh_index_pattern rh_index_pattern_of(const rh_expression *expression, const int64_t *variables);

#endif
