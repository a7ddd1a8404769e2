// Turns operations into calls.
#include "mock/call.h"

#include <string.h>

#include "mock/fence.h"

const rh_operands rh_no_operands = {0};

static rh_status attach(rh_world *world, rh_operands *operands, const rh_operation *operation) {
  const bool fills = operation->kind == RH_THUNK_FILL;
  if (!fills && operation->kind != RH_THUNK_RAGGED_ALL_TO_ALL)
    return RH_OK;
  RH_TRY(RH_TAKE(&world->state.attachments, &world->state.arena, operands->attachment));
  rh_attachment *kept = operands->attachment;
  if (fills) {
    kept->fill = operation->fill;
    kept->fill.variables = memcpy(kept->variables, operation->fill.variables,
                                  operation->fill.variable_count * sizeof *kept->variables);
    kept->region = operation->out;
  }
  for (size_t i = 0; !fills && i < RH_RAGGED_REGION_COUNT; i++)
    kept->tables[i] = operation->others[i].address;
  return RH_OK;
}

static RH_COLD rh_status keep_operands(rh_world *world, rh_call *call,
                                       const rh_operation *operation) {
  const rh_rank rank = call->communicator ? call->communicator->base.rank : (rh_rank){0};
  RH_TRY(RH_TAKE(&world->state.operands, &world->state.arena, call->own_operands));
  *call->own_operands = (rh_operands){{operation->in.address, operation->in.count},
                                      {operation->out.address, operation->out.count},
                                      rh_operation_overlaps(operation, rank)};
  return attach(world, call->own_operands, operation);
}

// Sets each field by itself, since clearing the whole call would take longer than all the rest.
static inline rh_status create(rh_world *world, rh_stream *stream, rh_communicator *communicator,
                               const rh_operation *operation, rh_call **created) {
  const bool has_root = operation->kind == RH_THUNK_REDUCE || operation->kind == RH_THUNK_BROADCAST;
  rh_call *call = *created = rh_pool_reuse(&world->state.calls, &world->state.arena, sizeof *call);
  RH_TRY(rh_allocated(call));
  call->signature = (rh_signature){operation->kind, operation->type, operation->op,
                                   has_root ? operation->peer.value : -1, operation->count};
  call->op.site = operation->site;
  call->op.device = ((rh_virtual_stream *)stream)->device;
  call->op.ranks = communicator ? communicator->key.devices->count : 0;
  call->op.stream = stream->name;
  call->op.bytes =
      RH_GREATER(operation->in.count, operation->out.count) * world->type_sizes[operation->type];
  call->op.started = call->op.arrived = call->op.finished = RH_NEVER;
  call->peer = operation->peer;
  call->is_finished = call->is_on_stream = call->is_on_communicator = false;
  call->operands = &rh_no_operands;
  call->stream = (rh_virtual_stream *)stream;
  call->communicator = (rh_virtual_communicator *)communicator;
  call->launch = call;
  call->sibling = call->source = NULL;
  call->match = NULL;
  return operation->in.address || operation->out.address ||
                 operation->kind == RH_THUNK_RAGGED_ALL_TO_ALL
             ? keep_operands(world, call, operation)
             : RH_OK;
}

void rh_call_release_operands(rh_world *world, rh_call *call) {
  if (call->operands->attachment)
    rh_pool_give(&world->state.attachments, call->operands->attachment);
  rh_pool_give(&world->state.operands, call->own_operands);
}

rh_status rh_launch_kernel(rh_stream *stream, const rh_operation *operation) {
  rh_world *world = rh_world_of(stream->host);
  rh_call *call;
  RH_TRY(create(world, stream, NULL, operation, &call));
  call->duration = world->model.kernel_time(world, operation);
  return rh_launch_enqueue(world, call);
}

rh_status rh_record_event(rh_stream *stream, rh_event *event) {
  rh_world *world = rh_world_of(stream->host);
  rh_virtual_event *recorded = (rh_virtual_event *)event;
  rh_fence_release(world, recorded->fence);
  return rh_fence_insert(world, (rh_virtual_stream *)stream, &recorded->fence);
}

rh_status rh_launch_wait(rh_stream *stream, rh_event *event, const rh_site *site) {
  rh_world *world = rh_world_of(stream->host);
  rh_fence *fence = ((rh_virtual_event *)event)->fence;
  if (!fence)
    return RH_OK;
  rh_call *call;
  RH_TRY(create(world, stream, NULL, &(rh_operation){.kind = RH_THUNK_WAIT, .site = *site}, &call));
  call->awaited = fence;
  fence->references++;
  return rh_launch_enqueue(world, call);
}

rh_status rh_launch_call(rh_communicator *communicator, rh_stream *stream,
                         const rh_operation *operation) {
  rh_virtual_host *host = rh_virtual_host_of(stream);
  rh_call *call;
  if (((rh_virtual_communicator *)communicator)->is_aborted)
    return rh_communicator_check_health(communicator);
  RH_TRY(create(host->world, stream, communicator, operation, &call));
  if (!host->group_end)
    return rh_launch_enqueue(host->world, call);
  *host->group_end = call;
  host->group_end = &call->sibling;
  return RH_OK;
}
