#include "sim/cost/kernel_cost.h"

#include "sim/cost/kernel_attention.h"
#include "sim/cost/kernel_matmul.h"

static double bytes_moved(const rh_operation *operation) {
  const double passes = operation->kind == RH_THUNK_FILL   ? 1
                        : operation->kind == RH_THUNK_COPY ? 2
                                                           : 3;
  return passes * (double)(operation->count * rh_type_size(operation->type));
}

rh_kernel_price rh_price_kernel(const rh_machine *machine, const rh_operation *operation) {
  const rh_kernel_shape *shape = &operation->shape;
  if (operation->kind != RH_THUNK_COMPUTE)
    return rh_price_flops(machine, shape, 0, bytes_moved(operation));
  if (operation->time != RH_NEVER)
    return (rh_kernel_price){(double)operation->time, (double)operation->time};
  if (shape->kind == RH_SHAPE_MATMUL)
    return rh_price_matmul(machine, shape, operation->bytes);
  if (shape->kind == RH_SHAPE_ATTENTION)
    return rh_price_attention(machine, shape, operation->bytes);
  return rh_price_flops(machine, shape, operation->flops, operation->bytes);
}
