// Puts callbacks on streams, and runs them.
#include <errno.h>
#include <stdlib.h>

#include "base/units.h"
#include "mock/lookalike/cudart/capture.h"
#include "mock/lookalike/waits.h"

void rh_stream_callback_finish(rh_stream_callback *callback) {
  rh_engine *engine = callback->state->engine;
  RH_CHECK_OR_EXIT(callback->state,
                   rh_fence_pass(engine, callback->gate, (rh_caused_time){engine->state.now}));
  free(callback->owned);
  free(callback);
}

static bool has_host_function(const rh_waiter *waiter) {
  return waiter->caller->process->callbacks;
}

// Like CUDA's, one thread of a process runs the host functions of all its streams.
int rh_run_host_functions(int unused) {
  rh_lookalike *state = rh_lookalike_state();
  rh_client_process *process = rh_this_process();
  while (state->engine) {
    rh_block_thread(state,
                    (rh_waiter){__func__, .is_over = has_host_function, .role = RH_WAITS_FOR_WORK});
    rh_stream_callback *callback = process->callbacks;
    process->callbacks = callback->next;
    process->runs_host_function = true;
    rh_hosts_learn(state, callback);
    rh_give_order(
        state,
        (rh_order){RH_ORDER_HOST_FUNCTION, .address = callback->to, .function = callback->function,
                   .stream_function = callback->stream_function, .stream = callback->handle},
        -1);
    process->runs_host_function = false;
    rh_stream_callback_finish(callback);
  }
  return unused;
}

static void *hold_stream(void *argument) {
  rh_stream_callback *callback = argument;
  while (clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &callback->held_until, NULL) == EINTR)
    continue;
  rh_lookalike *state = callback->state;
  pthread_mutex_lock(&state->lock);
  if (state->is_over)
    rh_lookalike_stop_thread(state);
  state->running_callbacks--;
  rh_stream_callback_finish(callback);
  rh_lookalike_advance(state);
  pthread_mutex_unlock(&state->lock);
  return NULL;
}

static rh_status reach(rh_engine *engine, rh_task *task) {
  (void)engine;
  rh_stream_callback *callback = RH_CONTAINER(task, rh_stream_callback, task);
  rh_lookalike *state = callback->state;
  if (callback->hold) {
    callback->held_until = rh_wall_time_after(callback->hold);
    callback->run(callback);
    state->running_callbacks++;
    return rh_start_thread(hold_stream, callback);
  }
  if (!callback->is_host_function) {
    const bool finishes_itself = callback->finishes_itself;
    callback->run(callback);
    if (!finishes_itself)
      rh_stream_callback_finish(callback);
    return RH_OK;
  }
  rh_stream_callback **link = &callback->process->callbacks;
  while (*link)
    link = &(*link)->next;
  *link = callback;
  return RH_OK;
}

// The bytes move in the callback. The engine gets a kernel that only declares which they are.
static void declare_accesses(rh_lookalike *state, cudaStream_t stream,
                             const rh_stream_callback *callback) {
  rh_operation operation = {RH_THUNK_COMPUTE, .type = RH_U8};
  rh_region accesses[2];
  rh_recorded_event event = rh_stream_event(stream, RH_THUNK_COMPUTE);
  event.type = RH_U8;
  if (callback->from != callback->owned && rh_allocation_find(callback->process, callback->from))
    event.in = rh_recorder_declare(callback->process, &operation, accesses, RH_READ, callback->from,
                                   callback->size);
  if (rh_allocation_find(callback->process, callback->to))
    event.out = rh_recorder_declare(callback->process, &operation, accesses, RH_WRITE, callback->to,
                                    callback->size);
  operation.site = rh_recorder_add_event(state, event, callback->call);
  RH_CHECK_OR_EXIT(state, rh_launch_kernel(&stream->queue->base, &operation));
  rh_recorder_flush(state);
}

// A host function can tell the program's threads and later host functions how far its stream is.
// Returns the site of the stream's wait for it.
static rh_site declare_host_function(rh_lookalike *state, cudaStream_t stream,
                                     const rh_stream_callback *callback) {
  rh_snapshot_order(state, stream->queue, callback);
  rh_happens_before(state, &callback->process->callbacks, stream->queue);
  rh_happens_before(state, stream->queue, &callback->process->callbacks);
  return rh_recorder_add_event(state, rh_stream_event(stream, RH_THUNK_COMPUTE), callback->call);
}

void rh_stream_callback_enqueue(rh_lookalike *state, cudaStream_t stream,
                                rh_stream_callback callback) {
  rh_engine_state *engine = &state->engine->state;
  callback.state = state;
  callback.process = stream->gpu->process;
  callback.task.run = reach;
  RH_CHECK_OR_EXIT(state, RH_TAKE(&engine->pools.fences, &engine->arena, callback.gate));
  *callback.gate = (rh_fence){.stream = stream->queue, .references = 1};
  rh_stream_order(state, stream);
  rh_stream_callback *kept = malloc(sizeof *kept);
  RH_CHECK_OR_EXIT(state, rh_allocated(kept));
  *kept = callback;
  rh_site site = state->sites[RH_THUNK_WAIT];
  if (callback.is_host_function)
    site = declare_host_function(state, stream, kept);
  else if (callback.call && rh_recorder_is_on(state))
    declare_accesses(state, stream, kept);
  rh_fence *before = rh_stream_fence(state, stream);
  rh_stream_wait(state, stream, callback.gate, site);
  RH_CHECK_OR_EXIT(state, rh_fence_await(state->engine, before, &kept->task, engine->now));
  rh_fence_release(state->engine, before);
}

static void replay(rh_lookalike *state, const rh_graph_node *node, const cudaStream_t *streams) {
  rh_stream_callback callback = *(const rh_stream_callback *)node->object;
  callback.owned = NULL;
  rh_stream_callback_enqueue(state, streams[node->branch], callback);
}

static void release(rh_lookalike *state, const rh_graph_node *node) {
  (void)state;
  free(((rh_stream_callback *)node->object)->owned);
}

static void capture(rh_lookalike *state, cudaStream_t stream, rh_stream_callback callback) {
  rh_stream_callback *kept;
  RH_CHECK_OR_EXIT(state, RH_NEW(&stream->capture->graph->arena, kept, 1));
  *kept = callback;
  rh_capture_add(
      state, stream,
      (rh_graph_node){RH_GRAPH_NODE_WORK, kept, replay, release, .type = callback.node_type});
  if (callback.is_host_function)
    return;
  rh_capture_use(state, stream, callback.to);
  rh_capture_use(state, stream, callback.from);
}

cudaError_t rh_stream_add_callback(rh_lookalike *state, cudaStream_t stream,
                                   rh_stream_callback callback) {
  const cudaError_t error = rh_stream_check(state, stream);
  if (error != cudaSuccess)
    free(callback.owned);
  else if (stream->capture)
    capture(state, stream, callback);
  else
    rh_stream_callback_enqueue(state, stream, callback);
  return error;
}

static cudaError_t add_callback(rh_stream_callback callback) {
  rh_lookalike *state = rh_lookalike_state();
  const bool had_thread = rh_this_process()->has_callback_thread;
  rh_this_process()->has_callback_thread = true;
  if (!had_thread && !rh_give_order(state, (rh_order){RH_ORDER_START_THREAD}, -1))
    rh_lookalike_end(state, RH_OUTCOME_ERROR,
                     "cannot start a thread for the program's host functions");
  cudaStream_t stream = rh_stream_of(state, rh_current_gpu(state), callback.handle);
  if (!stream || (!callback.function && !callback.stream_function))
    return rh_cuda_leave(state, stream ? cudaErrorInvalidValue : cudaErrorInvalidResourceHandle);
  if (callback.stream_function && stream->capture)
    return rh_cuda_leave(state,
                         rh_capture_fail(stream->capture, cudaErrorStreamCaptureUnsupported));
  return rh_cuda_leave(state, rh_stream_add_callback(state, stream, callback));
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *argument) {
  return add_callback((rh_stream_callback){NULL, true, .node_type = cudaGraphNodeTypeHost,
                                           .call = __func__, .to = argument, .function = function,
                                           .handle = stream});
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                  void *argument, unsigned flags) {
  if (flags)
    return rh_cuda_leave(rh_lookalike_state(), cudaErrorInvalidValue);
  return add_callback((rh_stream_callback){NULL, true, .call = __func__, .to = argument,
                                           .stream_function = callback, .handle = stream});
}
