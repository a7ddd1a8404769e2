// An expression as the table of its values on each device, and a short expression for a table.
#ifndef RH_SHRINK_EXPRESSION_TABLE_H
#define RH_SHRINK_EXPRESSION_TABLE_H

#include "runtime/job/job.h"
#include "shrink/expression_tokens.h"

// In a table, where any value will do.
#define RH_ANY_VALUE INT64_MIN

// The clique of the thunk that the part is in, or else the world.
const rh_clique_def *rh_clique_def_around(const rh_job *job, const rh_part *part);

// The group in `clique_def` of the device with that flattened id, or NULL.
const rh_device_list *rh_group_of(const rh_job *job, const rh_clique_def *clique_def,
                                  uint32_t device);

// Fills in `values` by flattened id. False unless the term is a whole number, with no unit of time,
// that depends on nothing but the device and its rank in `clique_def`.
bool rh_tabulate(const rh_job *job, const rh_clique_def *clique_def, rh_token term,
                 int64_t *values);

// Whether `values` has all that `wanted` asks for.
bool rh_table_fits(const int64_t *wanted, const int64_t *values, uint32_t count);

// For a term of `part`, on devices that count up from 0. NULL if it would be long.
const char *rh_table_text(rh_tree *tree, const rh_part *part, const int64_t *values,
                          uint32_t count);

#endif
