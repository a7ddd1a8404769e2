// Turns operations into calls.
#include "mock/engine/call.h"

#include <string.h>

#include "mock/engine/connections.h"
#include "mock/engine/fence.h"
#include "mock/engine/host_thread.h"

const rh_operands rh_no_operands = {0};

static rh_status keep_extra(rh_engine *engine, rh_operands *operands,
                            const rh_operation *operation) {
  const bool fills = operation->kind == RH_THUNK_FILL &&
                     (operation->out.address || engine->state.keeps_all_operands);
  if (!fills && operation->kind != RH_THUNK_RAGGED_ALL_TO_ALL)
    return RH_OK;
  RH_TRY(RH_TAKE(&engine->state.pools.extras, &engine->state.arena, operands->extra));
  rh_operand_extra *kept = operands->extra;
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

static rh_status bind(rh_engine *engine, const rh_call *call, const rh_region *region,
                      rh_operand *operand) {
  *operand = (rh_operand){region->address, region->count, region->offset};
  RH_NOTIFY(engine, operand_bound, call, region, operand);
  return RH_OK;
}

static bool needs_operands(const rh_engine *engine, const rh_operation *operation) {
  return operation->in.address || operation->out.address || engine->state.keeps_all_operands ||
         operation->kind == RH_THUNK_RAGGED_ALL_TO_ALL;
}

static RH_COLD rh_status keep_operands(rh_engine *engine, rh_call *call,
                                       const rh_operation *operation) {
  const rh_thunk *thunk = operation->site.thunk;
  const rh_rank rank = call->communicator ? call->communicator->base.rank : (rh_rank){0};
  call->is_watched = thunk->is_watched;
  if (call->is_watched)
    RH_NOTIFY(engine, call_created, call, operation);
  if (!thunk->is_tracked && !needs_operands(engine, operation))
    return RH_OK;
  RH_TRY(RH_TAKE(&engine->state.pools.operands, &engine->state.arena, call->own_operands));
  call->own_operands->overlaps = rh_operation_overlaps(operation, rank);
  RH_TRY(bind(engine, call, &operation->in, &call->own_operands->in));
  RH_TRY(bind(engine, call, &operation->out, &call->own_operands->out));
  return keep_extra(engine, call->own_operands, operation);
}

// This sets each field by itself, since clearing the whole call would take longer than all the
// rest.
static inline rh_status create(rh_engine *engine, rh_stream *stream, rh_communicator *communicator,
                               const rh_operation *operation, rh_call **created) {
  const bool has_root = rh_is_rooted(operation->kind);
  rh_call *call = *created =
      rh_pool_reuse(&engine->state.pools.calls, &engine->state.arena, sizeof *call);
  RH_TRY(rh_allocated(call));
  call->signature = (rh_signature){operation->kind,  operation->type,
                                   operation->op,    has_root ? operation->peer.value : -1,
                                   operation->count, operation->method};
  call->op.site = operation->site;
  call->op.device = ((rh_virtual_stream *)stream)->device;
  call->op.ranks = communicator ? communicator->key.devices->count : 0;
  call->op.stream = stream->name;
  call->op.bytes =
      RH_MAX_OF(operation->in.count, operation->out.count) * engine->type_sizes[operation->type];
  call->op.started = call->op.arrived = call->op.finished = RH_NEVER;
  call->peer = operation->peer;
  call->is_finished = call->is_on_stream = call->is_on_communicator = false;
  call->is_eager_message = call->is_watched = call->may_connect = call->has_queue_entry = false;
  call->operands = &rh_no_operands;
  call->stream = (rh_virtual_stream *)stream;
  call->communicator = (rh_virtual_communicator *)communicator;
  call->launch = call;
  call->sibling = call->source = NULL;
  call->match = NULL;
  return needs_operands(engine, operation) || operation->site.thunk->is_watched
             ? keep_operands(engine, call, operation)
             : RH_OK;
}

void rh_call_release_operands(rh_engine *engine, rh_call *call) {
  if (call->operands->extra)
    rh_pool_give(&engine->state.pools.extras, call->operands->extra);
  rh_pool_give(&engine->state.pools.operands, call->own_operands);
}

rh_status rh_launch_kernel(rh_stream *stream, const rh_operation *operation) {
  rh_engine *engine = rh_engine_of(stream->host);
  rh_call *call;
  RH_TRY(create(engine, stream, NULL, operation, &call));
  engine->model.price_kernel(engine, operation, call);
  RH_NOTIFY(engine, kernel_timed, call);
  return rh_launch_enqueue(engine, call);
}

rh_status rh_record_event(rh_stream *stream, rh_event *event) {
  rh_engine *engine = rh_engine_of(stream->host);
  rh_virtual_event *recorded = (rh_virtual_event *)event;
  if (!recorded->number)
    recorded->number = ++engine->state.event_count;
  rh_fence_release(engine, recorded->fence);
  RH_NOTIFY(engine, event_recorded, (rh_virtual_stream *)stream, recorded);
  return rh_fence_insert(engine, (rh_virtual_stream *)stream, &recorded->fence);
}

rh_status rh_launch_wait(rh_stream *stream, rh_event *event, const rh_site *site) {
  rh_engine *engine = rh_engine_of(stream->host);
  rh_fence *fence = ((rh_virtual_event *)event)->fence;
  if (!fence)
    return RH_OK;
  RH_NOTIFY(engine, event_awaited, (rh_virtual_stream *)stream, (rh_virtual_event *)event);
  rh_call *call;
  RH_TRY(
      create(engine, stream, NULL, &(rh_operation){.kind = RH_THUNK_WAIT, .site = *site}, &call));
  call->awaited = fence;
  fence->references++;
  return rh_launch_enqueue(engine, call);
}

void rh_host_drop_call(rh_virtual_host *host) {
  if (!host->is_in_graph && !host->group_end)
    host->clock.time =
        rh_time_after(host->clock.time, host->engine->model.launch_time(host->engine, NULL));
  rh_host_note_launch(host);
}

static RH_COLD rh_status record_dropped(const rh_communicator *communicator,
                                        const rh_stream *stream, const rh_operation *operation) {
  rh_virtual_host *host = rh_virtual_host_of(stream);
  rh_engine *engine = host->engine;
  const rh_nanoseconds start = rh_engine_stamp(engine, host->clock.time);
  rh_host_drop_call(host);
  const rh_op op = {.site = operation->site,
                    .device = communicator->device->id,
                    .ranks = communicator->key.devices->count,
                    .stream = stream->name,
                    .enqueued = start,
                    .started = start,
                    .arrived = start,
                    .finished = rh_engine_stamp(engine, host->clock.time)};
  return rh_result_add_op(engine->state.setup.result, &op);
}

rh_status rh_launch_call(rh_communicator *communicator, rh_stream *stream,
                         const rh_operation *operation) {
  rh_virtual_host *host = rh_virtual_host_of(stream);
  rh_call *call;
  RH_TRY(rh_refuse_if_aborted(communicator));
  if (rh_is_dropped(operation))
    return record_dropped(communicator, stream, operation);
  RH_TRY(create(host->engine, stream, communicator, operation, &call));
  if (rh_may_connect(call->communicator, operation))
    call->may_connect = host->engine->state.connections.are_lazy;
  call->duration = operation->site.thunk->amount ? operation->time : RH_NEVER;
  if (!host->group_end)
    return rh_launch_enqueue(host->engine, call);
  *host->group_end = call;
  host->group_end = &call->sibling;
  return RH_OK;
}
