#include "real/matmuls.h"

#include <math.h>
#include <stdlib.h>

#include "base/element.h"
#include "base/units.h"
#include "real/memory.h"
#include "runtime/job/kernel_shape.h"
#include "runtime/job/site.h"

enum {
  // So many elements of the operands are drawn, and the rest repeat them.
  DRAWN_ELEMENTS = 1 << 16,

  // cuBLAS takes 8-bit types only in rows of a multiple of this.
  ROW_BYTES = 16
};

// This is more than any device has.
#define MOST_BYTES 0x1p46

typedef struct rh_real_matmul {
  rh_kernel_shape shape;
  const rh_thunk *thunk;  // the first that has this shape
  rh_real_stream *stream; // and its stream
  uint64_t input_bytes, weight_bytes, result_bytes;
  const void *plan;
} rh_real_matmul;

bool rh_is_real_matmul(const rh_real_backend *real, const rh_kernel_shape *shape) {
  const rh_matmul *sizes = &shape->matmul;
  return real->driver->has_matmul && shape->kind == RH_SHAPE_MATMUL &&
         (rh_type_precision(shape->type) || shape->type == RH_I8) && sizes->m && sizes->n &&
         sizes->k && sizes->batch;
}

static rh_key key_of(const rh_kernel_shape *shape) {
  const rh_matmul *sizes = &shape->matmul;
  const int64_t words[] = {sizes->m, sizes->n, sizes->k, sizes->batch, shape->type, shape->is_tf32};
  return rh_key_of_bytes(words, sizeof words, 0);
}

static uint64_t bytes_of(int64_t batch, int64_t rows, int64_t columns, size_t size) {
  return rh_allocation_size(
      (uint64_t)fmin((double)batch * (double)rows * (double)columns * (double)size, MOST_BYTES));
}

static rh_status measure(rh_real_matmul *matmul) {
  rh_matmul *sizes = &matmul->shape.matmul;
  const size_t size = rh_type_size(matmul->shape.type);
  const size_t result_size = rh_matmul_result_size(matmul->shape.type);
  if (size == 1) {
    sizes->n = (sizes->n + ROW_BYTES - 1) / ROW_BYTES * ROW_BYTES;
    sizes->k = (sizes->k + ROW_BYTES - 1) / ROW_BYTES * ROW_BYTES;
  }
  matmul->input_bytes = bytes_of(sizes->batch, sizes->m, sizes->k, size);
  matmul->weight_bytes = bytes_of(sizes->batch, sizes->n, sizes->k, size);
  matmul->result_bytes = bytes_of(sizes->batch, sizes->m, sizes->n, result_size);
  return (sizes->m | sizes->n | sizes->k | sizes->batch) > INT32_MAX
             ? RH_FAIL(RH_UNAVAILABLE, "cuBLAS takes no matmul with a size above %d", INT32_MAX)
             : RH_OK;
}

rh_status rh_matmuls_add(rh_real_backend *real, rh_real_device *device, rh_real_stream *stream,
                         const rh_thunk *thunk, const rh_kernel_shape *shape) {
  rh_real_matmuls *all = &device->matmuls;
  rh_real_matmul *matmul;
  RH_TRY(RH_ENSURE(&all->by_shape, &real->arena, key_of(shape), matmul));
  if (!matmul->thunk) {
    *matmul = (rh_real_matmul){*shape, thunk, stream};
    RH_TRY(rh_site_blame(measure(matmul), (rh_site){thunk}, device->base.id));
    RH_TRY(RH_PUSH(&real->arena, all->list, matmul));
  }
  rh_bump_allocator *operands = &all->operands[shape->type];
  operands->size = RH_MAX_OF(operands->size, matmul->input_bytes + matmul->weight_bytes);
  stream->scratch.size =
      RH_MAX_OF(stream->scratch.size, matmul->result_bytes + RH_MATMUL_WORKSPACE_BYTES);
  return RH_OK;
}

// The sum of four uniform numbers is nearly normal, and this one has a variance of 1.
static double draw_normal(uint64_t index) {
  const uint64_t bits = rh_mix(index + 1);
  const uint64_t sum =
      (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
  return ((double)sum / 0xffff - 2) * sqrt(3);
}

static void draw_elements(rh_type type, void *elements, uint64_t bytes) {
  const rh_type part = type == RH_C64 ? RH_F32 : type == RH_C128 ? RH_F64 : type;
  for (uint64_t i = 0; i < bytes / rh_type_size(part); i++)
    rh_element_store(part, elements, i,
                     part == RH_I8 ? rh_integer((int64_t)(32 * draw_normal(i)))
                                   : rh_real(draw_normal(i)));
}

// Zeros would draw less power than real data, and so let the GPU keep a faster clock.
static rh_status write_operands(rh_real_backend *real, const rh_real_device *device, rh_type type) {
  const rh_bump_allocator *operands = &device->matmuls.operands[type];
  uint64_t written = RH_MIN_OF(operands->size, DRAWN_ELEMENTS * rh_type_size(type));
  void *drawn = malloc(written);
  RH_TRY(rh_allocated(drawn));
  draw_elements(type, drawn, written);
  rh_status status = RH_DRIVER(real, copy, device->stream, operands->start, drawn, written);
  if (!rh_failed(status))
    status = RH_DRIVER(real, synchronize, device->stream);
  free(drawn);
  for (; !rh_failed(status) && written < operands->size; written *= 2)
    status = RH_DRIVER(real, copy, device->stream, operands->start + written, operands->start,
                       RH_MIN_OF(written, operands->size - written));
  return status;
}

static rh_status launch(rh_real_backend *real, const rh_real_device *device,
                        const rh_real_matmul *matmul, const rh_real_stream *stream, void *handle) {
  const char *operands = device->matmuls.operands[matmul->shape.type].start;
  const rh_matmul_memory memory = {operands, operands + matmul->input_bytes, stream->scratch.start,
                                   stream->scratch.start + matmul->result_bytes};
  return RH_DRIVER(real, matmul, handle, matmul->plan, &memory);
}

static rh_status prepare(rh_real_backend *real, rh_real_device *device, rh_real_matmul *matmul) {
  RH_TRY(RH_DRIVER(real, plan_matmul, &real->arena, &matmul->shape, &device->matmuls.library_state,
                   &matmul->plan));
  return launch(real, device, matmul, matmul->stream, device->stream);
}

rh_status rh_matmuls_prepare(rh_real_backend *real, rh_real_device *device) {
  const rh_real_matmuls *all = &device->matmuls;
  for (rh_type type = 0; type < RH_TYPE_COUNT; type++)
    if (all->operands[type].size)
      RH_TRY(write_operands(real, device, type));
  for (size_t i = 0; i < all->list.count; i++)
    RH_TRY(rh_site_blame(prepare(real, device, all->list.items[i]),
                         (rh_site){all->list.items[i]->thunk}, device->base.id));
  return RH_OK;
}

rh_status rh_enqueue_matmul(rh_real_backend *real, const rh_stream_command *command) {
  const rh_real_stream *stream = command->stream;
  const rh_real_device *device = (const rh_real_device *)stream->base.host->device;
  const rh_real_matmul *matmul =
      rh_map_get(&device->matmuls.by_shape, key_of(&command->operation->shape));
  if (!matmul || stream->scratch.size < matmul->result_bytes + RH_MATMUL_WORKSPACE_BYTES)
    return RH_FAIL(RH_UNIMPLEMENTED, "this matmul's sizes depend on the iteration of a 'while', so "
                                     "it cannot be set up in advance; use a 'repeat'");
  return launch(real, device, matmul, stream, command->handle);
}
