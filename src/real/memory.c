#include "real/memory.h"

#include <assert.h>
#include <stdlib.h>

#include "base/element.h"
#include "base/units.h"
#include "real/matmuls.h"
#include "runtime/job/site.h"
#include "runtime/job/thunk.h"

enum {
  MAX_STAGING_BYTES = 1 << 20
};

static char *take(rh_bump_allocator *memory, uint64_t bytes) {
  char *address = memory->start + memory->used;
  memory->used += rh_allocation_size(bytes);
  assert(memory->used <= memory->size);
  return address;
}

rh_status rh_scratch_take(rh_bump_allocator *scratch, uint64_t bytes, char **address) {
  if (rh_allocation_size(bytes) > scratch->size - scratch->used)
    return RH_FAIL(RH_UNIMPLEMENTED, "a 'while' in this group makes calls whose scratch memory "
                                     "cannot be set aside in advance; put the group in the loop");
  *address = take(scratch, bytes);
  return RH_OK;
}

rh_status rh_memory_layout_begin(rh_memory_layout *layout, rh_real_backend *real,
                                 rh_real_device *device) {
  const rh_job *job = real->job;
  layout->real = real;
  layout->device = device;
  layout->code.arena = &layout->arena;
  rh_job_bind_device(job, (uint32_t)rh_device_list_find(job->assignment.devices, device->base.id),
                     layout->variables);
  RH_TRY(RH_NEW(&layout->arena, layout->buffers, job->buffers.count));
  for (size_t i = 0; i < job->buffers.count; i++) {
    const rh_buffer *buffer = job->buffers.items[i];
    // The cluster reports a fault in a count, when it comes to that buffer.
    rh_status_free(rh_buffer_region(buffer, layout->variables, &layout->buffers[i]));
    const uint64_t size = rh_allocation_size(layout->buffers[i].count * rh_type_size(buffer->type));
    device->buffers.size += size;
    device->staging.size = RH_MAX_OF(device->staging.size, RH_MIN_OF(size, MAX_STAGING_BYTES));
  }
  return RH_OK;
}

static rh_status compile_fills(rh_memory_layout *layout, const rh_block *block) {
  rh_real_device *device = layout->device;
  for (const rh_thunk *thunk = block->first; thunk; thunk = thunk->next) {
    for (size_t i = 0; i < thunk->blocks.count; i++)
      RH_TRY(compile_fills(layout, thunk->blocks.items[i]));
    if (!thunk->value || !rh_fill_needs_code(thunk->value))
      continue;
    uint32_t *table;
    RH_TRY(RH_ENSURE(&device->code_tables, &layout->real->arena, rh_key_of(thunk, 0), table));
    RH_TRY(rh_site_blame(rh_fill_code_add(&layout->code, thunk->value, layout->variables, table),
                         (rh_site){thunk}, device->base.id));
  }
  return RH_OK;
}

rh_status rh_memory_layout_add(rh_memory_layout *layout, const rh_program *program,
                               size_t first_stream) {
  if (program->streams.count == 0)
    return RH_OK;
  RH_TRY(compile_fills(layout, &program->block));
  return rh_scratch_plan(layout, program, layout->device->streams.items + first_stream);
}

static rh_status allocate(rh_real_backend *real, bool is_pinned, rh_bump_allocator *memory) {
  void *start = NULL;
  const rh_status status = RH_DRIVER(real, allocate, memory->size, is_pinned, &start);
  memory->start = start;
  return rh_failed(status)
             ? RH_PREFIX(status,
                         "cannot allocate %s %s: ", rh_format_size((double)memory->size).text,
                         is_pinned ? "of pinned memory" : "for buffers and scratch memory")
             : RH_OK;
}

rh_status rh_memory_layout_allocate(rh_memory_layout *layout) {
  rh_real_backend *real = layout->real;
  rh_real_device *device = layout->device;
  const uint64_t code_size = layout->code.instructions.count * sizeof(rh_instruction);
  rh_bump_allocator own = {.size = rh_allocation_size(device->buffers.size) +
                                   rh_allocation_size(code_size)};
  rh_bump_allocator pinned = {.size = rh_allocation_size(device->staging.size)};
  for (size_t i = 0; i < device->streams.count; i++) {
    const rh_real_stream *stream = device->streams.items[i];
    own.size += rh_allocation_size(stream->scratch.size);
    pinned.size +=
        rh_allocation_size(stream->pinned_scratch.size) + rh_allocation_size(sizeof *stream->fault);
  }
  rh_bump_allocator *operands = device->matmuls.operands;
  for (rh_type type = 0; type < RH_TYPE_COUNT; type++)
    own.size += operands[type].size;
  RH_TRY(allocate(real, false, &own));
  RH_TRY(allocate(real, true, &pinned));
  memset(pinned.start, 0, pinned.size);
  device->buffers.start = take(&own, device->buffers.size);
  device->staging.start = take(&pinned, device->staging.size);
  for (size_t i = 0; i < device->streams.count; i++) {
    rh_real_stream *stream = device->streams.items[i];
    stream->scratch.start = take(&own, stream->scratch.size);
    stream->pinned_scratch.start = take(&pinned, stream->pinned_scratch.size);
    stream->fault = (void *)take(&pinned, sizeof *stream->fault);
  }
  for (rh_type type = 0; type < RH_TYPE_COUNT; type++)
    operands[type].start = operands[type].size ? take(&own, operands[type].size) : NULL;
  void *code = take(&own, code_size);
  device->code = code;
  if (code_size)
    RH_TRY(RH_DRIVER(real, copy, device->stream, code, layout->code.instructions.items, code_size));
  RH_TRY(RH_DRIVER(real, set, device->stream, device->buffers.start, RH_UNDEFINED_BYTE,
                   device->buffers.size));
  RH_TRY(rh_matmuls_prepare(real, device));
  return RH_DRIVER(real, synchronize, device->stream);
}

rh_status rh_real_allocate(rh_device *device, uint64_t bytes, void **address) {
  *address = take(&((rh_real_device *)device)->buffers, bytes);
  return RH_OK;
}

static rh_status copy_now(rh_real_backend *real, const rh_real_device *device, void *to,
                          const void *from, uint64_t bytes) {
  RH_TRY(RH_DRIVER(real, select, device->ordinal));
  RH_TRY(RH_DRIVER(real, copy, device->stream, to, from, bytes));
  return RH_DRIVER(real, synchronize, device->stream);
}

// It is called only between passes, when no kernel runs, so pageable memory will do.
rh_status rh_real_write_memory(rh_device *device, const rh_fill *fill, rh_type type,
                               const rh_region *region) {
  const uint64_t bytes = region->count * rh_type_size(type);
  void *values = malloc(RH_MAX_OF(bytes, 1));
  RH_TRY(rh_allocated(values));
  rh_status status = rh_fill_write(fill, type, region, values);
  if (!rh_failed(status))
    status = copy_now((rh_real_backend *)device->backend, (rh_real_device *)device, region->address,
                      values, bytes);
  free(values);
  return status;
}

// A copy into pageable memory may wait for other streams' work, so it is staged in pinned memory.
static rh_status read_in_parts(rh_real_backend *real, rh_real_device *device, char *to,
                               const char *from, uint64_t bytes) {
  rh_status status = RH_OK;
  pthread_mutex_lock(&device->staging_lock);
  for (uint64_t at = 0; at < bytes && !rh_failed(status); at += device->staging.size) {
    const uint64_t part = RH_MIN_OF(bytes - at, device->staging.size);
    status = copy_now(real, device, device->staging.start, from + at, part);
    if (!rh_failed(status))
      memcpy(to + at, device->staging.start, part);
  }
  pthread_mutex_unlock(&device->staging_lock);
  return status;
}

// While the job runs the caller is a host, which holds the lock until it has used the contents.
rh_status rh_real_read_memory(rh_device *device, const void *address, uint64_t bytes,
                              const void **contents) {
  rh_real_backend *real = (rh_real_backend *)device->backend;
  rh_real_device *own = (rh_real_device *)device;
  char *read = calloc(RH_MAX_OF(bytes, 1), 1);
  RH_TRY(rh_allocated(read));
  const rh_status status = real->is_driving
                               ? RH_UNLOCKED(real, read_in_parts(real, own, read, address, bytes))
                               : read_in_parts(real, own, read, address, bytes);
  free(real->last_read);
  *contents = real->last_read = read;
  return status;
}
