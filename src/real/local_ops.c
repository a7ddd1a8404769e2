// Fill, copy, combine and compute, as kernels and copies.
#include <assert.h>
#include <stdlib.h>

#include "base/element.h"
#include "base/units.h"
#include "real/commands.h"
#include "real/fill_code.h"
#include "real/matmuls.h"
#include "real/memory.h"
#include "runtime/executor/executor.h"
#include "runtime/job/kernel_shape.h"
#include "runtime/job/site.h"

static const rh_real_device *device_of(const rh_stream_command *command) {
  return (const rh_real_device *)command->stream->base.host->device;
}

static rh_status launch(rh_real_backend *real, const rh_stream_command *command, rh_kernel kernel,
                        rh_grid grid, void *arguments) {
  const void *loaded = device_of(command)->kernels[kernel];
  // A job that needs kernels is refused where there are none.
  assert(loaded);
  // CUDA refuses an empty grid.
  return grid.blocks ? RH_DRIVER(real, launch, command->handle, loaded, grid, arguments) : RH_OK;
}

// CUDA's 2^31 - 1 blocks cover more elements than any device can hold.
static rh_grid grid_for(uint64_t count) {
  const uint64_t each = (uint64_t)RH_BLOCK_THREADS * RH_THREAD_ELEMENTS;
  return (rh_grid){(uint32_t)((count + each - 1) / each), RH_BLOCK_THREADS};
}

static rh_status enqueue_spin(rh_real_backend *real, const rh_stream_command *command,
                              const rh_operation *compute) {
  rh_spin_arguments spin = {compute->time};
  if (spin.time == RH_NEVER)
    spin.time = rh_time_of(real->setup.compute_cost(real->setup.machine, compute));
  return launch(real, command, RH_KERNEL_SPIN, (rh_grid){1, 1}, &spin);
}

// What a product moves beside its operands, as in quantizing its input, takes the simulator's time.
static rh_status enqueue_compute(rh_real_backend *real, const rh_stream_command *command) {
  const rh_kernel_shape *shape = &command->operation->shape;
  if (!rh_is_real_matmul(real, shape))
    return enqueue_spin(real, command, command->operation);
  const rh_operation traffic = {RH_THUNK_COMPUTE, .time = RH_NEVER,
                                .bytes = command->operation->bytes + rh_quantizing_bytes(shape)};
  if (traffic.bytes > 0)
    RH_TRY(enqueue_spin(real, command, &traffic));
  return rh_enqueue_matmul(real, command);
}

static rh_status enqueue_repeat(rh_real_backend *real, const rh_stream_command *command) {
  const rh_operation *fill = command->operation;
  rh_repeat_arguments repeat = {fill->out.address, fill->count,
                                .size = (uint32_t)rh_type_size(fill->type)};
  rh_element element = {.c128 = {0, 0}};
  RH_TRY(rh_fill_write(&fill->fill, fill->type, &(rh_region){.count = 1}, &element));
  // GPUs, and all the CPUs that drive them, are little-endian.
  memcpy(&repeat.element, &element, sizeof repeat.element);
  return launch(real, command, RH_KERNEL_REPEAT, grid_for(fill->count), &repeat);
}

static rh_status enqueue_fill(rh_real_backend *real, const rh_stream_command *command) {
  const rh_operation *fill = command->operation;
  const rh_real_device *device = device_of(command);
  if (!rh_fill_needs_code(fill->fill.values))
    return fill->count ? enqueue_repeat(real, command) : RH_OK;
  const uint32_t *table = rh_map_get(&device->code_tables, rh_key_of(fill->site.thunk, 0));
  rh_evaluate_arguments evaluate = {.out = fill->out.address,
                                    .count = fill->count,
                                    .offset = fill->out.offset,
                                    .code = device->code,
                                    .table = *table,
                                    .is_list = !fill->fill.values->expression,
                                    .type = fill->type,
                                    .size = (uint32_t)rh_type_size(fill->type),
                                    .thunk = fill->site.thunk->info.index,
                                    .fault = command->stream->fault};
  memcpy(evaluate.variables, fill->fill.variables, fill->fill.variable_count * sizeof(int64_t));
  return launch(real, command, RH_KERNEL_EVALUATE, grid_for(fill->count), &evaluate);
}

rh_status rh_enqueue_reduce(rh_real_backend *real, const rh_stream_command *command,
                            const void *first, uintptr_t stride, uint32_t input_count) {
  const rh_operation *operation = command->operation;
  rh_reduce_arguments reduce = {operation->out.address,
                                operation->count,
                                (uintptr_t)first,
                                stride,
                                input_count,
                                operation->type,
                                operation->op,
                                rh_reduction_factor(operation->type, operation->op, input_count)};
  return launch(real, command, RH_KERNEL_REDUCE, grid_for(operation->count), &reduce);
}

static rh_status enqueue_copy_or_combine(rh_real_backend *real, const rh_stream_command *command) {
  const rh_operation *operation = command->operation;
  const uint64_t bytes = operation->count * rh_type_size(operation->type);
  char *in = operation->in.address;
  char *out = operation->out.address;
  if (rh_operation_overlaps(operation, (rh_rank){0})) {
    RH_TRY(rh_scratch_take(&command->stream->scratch, bytes, &in));
    RH_TRY(RH_DRIVER(real, copy, command->handle, in, operation->in.address, bytes));
  }
  if (operation->kind == RH_THUNK_COMBINE)
    return rh_enqueue_reduce(real, command, out, (uintptr_t)in - (uintptr_t)out, 2);
  return in == out || bytes == 0 ? RH_OK : RH_DRIVER(real, copy, command->handle, out, in, bytes);
}

rh_status rh_enqueue_local_work(rh_real_backend *real, rh_stream_command *commands, size_t count,
                                void *argument) {
  (void)count;
  (void)argument;
  switch (commands->operation->kind) {
  case RH_THUNK_COMPUTE:
    return enqueue_compute(real, commands);
  case RH_THUNK_FILL:
    return enqueue_fill(real, commands);
  default:
    return enqueue_copy_or_combine(real, commands);
  }
}

rh_status rh_real_check_fills(const rh_real_backend *real, const rh_real_stream *stream) {
  rh_fill_fault *fault = stream->fault;
  if (!__atomic_load_n(&fault->is_set, __ATOMIC_ACQUIRE))
    return RH_OK;
  const rh_thunk *thunk = real->job->thunks.items[fault->thunk];
  void *elements = malloc(fault->count * rh_type_size(thunk->type));
  RH_TRY(rh_allocated(elements));
  rh_status status =
      rh_fill_write(&(rh_fill){thunk->value, fault->variables, RH_MAX_VARIABLES}, thunk->type,
                    &(rh_region){.count = fault->count, .offset = fault->offset}, elements);
  free(elements);
  if (!rh_failed(status))
    status = RH_FAIL(RH_INTERNAL, "the kernel refused a value that the host can write");
  return rh_site_blame(status,
                       rh_executor_site(&(rh_executor){.variables = fault->variables}, thunk),
                       stream->base.host->device->id);
}
