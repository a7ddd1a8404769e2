// Color refinement: each device takes in the colors of its blocks and its peers, round after round,
// until no class splits any more.
#ifndef RH_RUNTIME_FOLD_REFINEMENT_H
#define RH_RUNTIME_FOLD_REFINEMENT_H

#include "runtime/fold/fold.h"

// Sets `class_of` and gives the number of classes, or sets `is_refused`.
rh_status rh_refine(rh_fold *fold, rh_arena *scratch, uint32_t *class_count);

#endif
