// Colors each device by the work that the program and the faults give it. No loop is unrolled: two
// devices do the same in every iteration if they agree on each part of an expression that depends
// on the device and on no loop.
#ifndef RH_RUNTIME_FOLD_SIGNATURE_H
#define RH_RUNTIME_FOLD_SIGNATURE_H

#include "runtime/fold/fold.h"

// The fold has its groupings already.
rh_status rh_color_by_work(rh_fold *fold, rh_arena *scratch);

#endif
