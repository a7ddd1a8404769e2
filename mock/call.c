// Turns operations into calls.
#include "mock/call.h"

#include <string.h>

#include "mock/fence.h"

static rh_status attach(rh_world *world, rh_call *call, const rh_operation *operation) {
  const bool fills = operation->kind == RH_THUNK_FILL && operation->out.address;
  if (!fills && operation->kind != RH_THUNK_RAGGED_ALL_TO_ALL)
    return RH_OK;
  RH_TRY(RH_TAKE(&world->state.attachments, &world->state.arena, call->attachment));
  rh_attachment *kept = call->attachment;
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

static rh_status create(rh_stream *stream, const rh_operation *operation, rh_call **created) {
  rh_world *world = rh_world_of(stream->host);
  const bool has_root = operation->kind == RH_THUNK_REDUCE || operation->kind == RH_THUNK_BROADCAST;
  rh_call *call;
  RH_TRY(RH_TAKE(&world->state.calls, &world->state.arena, call));
  call->signature = (rh_signature){operation->kind, operation->type, operation->op,
                                   has_root ? operation->peer.value : -1, operation->count};
  call->peer = operation->peer;
  call->in = (rh_elements){operation->in.address, operation->in.count};
  call->out = (rh_elements){operation->out.address, operation->out.count};
  call->op = (rh_op){
      .site = operation->site,
      .device = stream->host->device->id,
      .stream = stream->name,
      .bytes =
          RH_GREATER(operation->in.count, operation->out.count) * rh_type_size(operation->type),
      .started = RH_NEVER,
      .arrived = RH_NEVER,
      .finished = RH_NEVER,
  };
  call->stream = (rh_virtual_stream *)stream;
  call->launch = call;
  *created = call;
  return attach(world, call, operation);
}

rh_status rh_launch_kernel(rh_stream *stream, const rh_operation *operation) {
  rh_world *world = rh_world_of(stream->host);
  rh_call *call;
  RH_TRY(create(stream, operation, &call));
  call->overlaps = rh_operation_overlaps(operation, (rh_rank){0});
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
  rh_fence *fence = ((rh_virtual_event *)event)->fence;
  if (!fence)
    return RH_OK;
  rh_call *call;
  RH_TRY(create(stream, &(rh_operation){.kind = RH_THUNK_WAIT, .site = *site}, &call));
  call->awaited = fence;
  fence->references++;
  return rh_launch_enqueue(rh_world_of(stream->host), call);
}

rh_status rh_launch_call(rh_communicator *communicator, rh_stream *stream,
                         const rh_operation *operation) {
  rh_world *world = rh_world_of(stream->host);
  rh_virtual_host *host = rh_virtual_host_of(stream);
  rh_call *call;
  RH_TRY(rh_communicator_check_health(communicator));
  RH_TRY(create(stream, operation, &call));
  call->communicator = (rh_virtual_communicator *)communicator;
  call->overlaps = rh_operation_overlaps(operation, communicator->rank);
  call->op.ranks = communicator->key.devices->count;
  return host->is_grouping ? RH_PUSH(&world->state.arena, host->group, call)
                           : rh_launch_enqueue(world, call);
}
