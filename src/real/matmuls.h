// Real matrix products, where the driver has them. Their operands are random numbers that all of a
// device's streams share, and their results go to the stream's scratch memory.
#ifndef RH_REAL_MATMULS_H
#define RH_REAL_MATMULS_H

#include "real/internal.h"

// Whether a compute of this shape is a real product.
bool rh_is_real_matmul(const rh_real_backend *real, const rh_kernel_shape *shape);

// Notes the memory that a product on that stream will need.
rh_status rh_matmuls_add(rh_real_backend *real, rh_real_device *device, rh_real_stream *stream,
                         const rh_thunk *thunk, const rh_kernel_shape *shape);

// Once the memory is allocated, it writes the operands and runs each product once. That loads its
// kernel, which later could wait for a kernel that spins.
rh_status rh_matmuls_prepare(rh_real_backend *real, rh_real_device *device);

rh_status rh_enqueue_matmul(rh_real_backend *real, const rh_stream_command *command);

#endif
