#include "sim/cost/kernel_cost.h"

#include <math.h>

rh_kernel_price rh_price_kernel(const rh_machine *machine, const rh_operation *operation) {
  if (operation->kind == RH_THUNK_COMPUTE && operation->time != RH_NEVER)
    return (rh_kernel_price){(double)operation->time, (double)operation->time};
  const double passes = operation->kind == RH_THUNK_FILL   ? 1
                        : operation->kind == RH_THUNK_COPY ? 2
                                                           : 3;
  double bytes =
      operation->bytes + passes * (double)(operation->count * rh_type_size(operation->type));
  double flops = operation->flops;
  const rh_kernel_shape *shape = &operation->shape;
  if (shape->kind == RH_SHAPE_MATMUL) {
    const double m = (double)shape->matmul.m, n = (double)shape->matmul.n;
    const double k = (double)shape->matmul.k, batch = (double)shape->matmul.batch;
    const double size = (double)rh_type_size(shape->type);
    flops = batch * m * n * k * size / 0.7;
    bytes += batch * (m * k + n * k + m * n) * size;
  } else if (shape->kind == RH_SHAPE_ATTENTION) {
    const rh_attention *a = &shape->attention;
    flops = (a->is_causal ? 1 : 2) * (a->is_backward ? 2.5 : 1) * (double)a->batch *
            (double)a->heads * (double)a->length * (double)a->kv_length *
            (double)(a->head_size + a->value_size) / 0.55;
  }
  const double math = flops / machine->flops * 1e9;
  const double memory = bytes / machine->memory_bandwidth * 1e9;
  const double busy = fmax(math, memory);
  return (rh_kernel_price){machine->kernel_time + busy, machine->kernel_time,
                           busy > 0 ? math / busy : 0, busy > 0 ? memory / busy : 0};
}
