// What was not the same for two runs, and so may be why they differ.
#ifndef RH_COMPARE_CHANGES_H
#define RH_COMPARE_CHANGES_H

#include "base/arena.h"
#include "store/statement.h"

// Sets `changes` in `comparison`: a sentence for each. `a` and `b` describe runs.
rh_status rh_compare_changes(const rh_store *store, rh_arena *arena, const json_t *a,
                             const json_t *b, json_t *comparison);

#endif
