// Aligns lists that are nearly equal, as `diff` does, by Myers' algorithm.
#ifndef RH_IMPORT_JOURNAL_ALIGNMENT_H
#define RH_IMPORT_JOURNAL_ALIGNMENT_H

#include "base/arena.h"

typedef RH_VECTOR(uint64_t) rh_form_list;

typedef struct rh_column {
  uint64_t form;
  uint64_t lists; // a bit for each that has it
} rh_column;

typedef RH_VECTOR(rh_column) rh_column_list;

// Adds a list, so that the columns with `bit` have its forms in order. If the list differs too much
// for that to be easier to read than two lists, the columns stay as they are.
rh_status rh_align_forms(rh_arena *arena, rh_column_list *columns, const rh_form_list *forms,
                         uint64_t bit, bool *is_aligned);

#endif
