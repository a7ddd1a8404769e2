// The compute thunk: a kernel that is known by its time, its amount of work or its shape.
#ifndef RH_RUNTIME_THUNKS_COMPUTE_H
#define RH_RUNTIME_THUNKS_COMPUTE_H

#include "runtime/job/thunk.h"

// The shape of a thunk that has one, for a device and iteration.
rh_status rh_compute_shape(const rh_thunk *thunk, const int64_t *variables, rh_kernel_shape *shape);

#endif
