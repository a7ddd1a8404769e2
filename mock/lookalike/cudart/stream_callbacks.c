// Puts actions on streams, and runs them.
#include <errno.h>
#include <stdlib.h>

#include "base/units.h"
#include "mock/lookalike/cudart/capture.h"

_Thread_local bool rh_is_callback_thread;

static void finish(rh_stream_callback *action) {
  rh_engine *engine = action->state->engine;
  RH_CHECK_OR_EXIT(action->state,
                   rh_fence_pass(engine, action->gate, (rh_caused_time){engine->state.now}));
  free(action->owned);
  free(action);
}

// Like CUDA's, one thread runs the host functions of all streams.
static void *run_callbacks(void *unused) {
  (void)unused;
  rh_lookalike *state = rh_lookalike_enter();
  rh_is_callback_thread = true;
  for (;;) {
    while (!state->callbacks)
      pthread_cond_wait(&state->change, &state->lock);
    rh_stream_callback *action = state->callbacks;
    state->callbacks = action->next;
    state->running_actions++;
    pthread_mutex_unlock(&state->lock);
    action->run(action);
    pthread_mutex_lock(&state->lock);
    state->running_actions--;
    finish(action);
    rh_lookalike_advance(state);
  }
  return NULL;
}

static void *hold_stream(void *argument) {
  rh_stream_callback *action = argument;
  while (clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &action->held_until, NULL) == EINTR)
    continue;
  // TSan takes glibc's freeing of a detached thread's variables for a race, so this thread stays
  // clear of rh_lookalike_enter, which has one.
  rh_lookalike *state = action->state;
  pthread_mutex_lock(&state->lock);
  state->running_actions--;
  finish(action);
  rh_lookalike_leave(state, 0);
  return NULL;
}

static rh_status start_thread(void *(*run)(void *), void *argument) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, run, argument) != 0 || pthread_detach(thread) != 0)
    return RH_FAIL(RH_UNAVAILABLE, "cannot start a thread for a stream's work");
  return RH_OK;
}

static rh_status reach(rh_engine *engine, rh_task *task) {
  (void)engine;
  rh_stream_callback *action = RH_CONTAINER(task, rh_stream_callback, task);
  rh_lookalike *state = action->state;
  if (action->hold) {
    action->held_until = rh_wall_time_after(action->hold);
    action->run(action);
    state->running_actions++;
    return start_thread(hold_stream, action);
  }
  if (!action->is_callback) {
    action->run(action);
    finish(action);
    return RH_OK;
  }
  rh_stream_callback **link = &state->callbacks;
  while (*link)
    link = &(*link)->next;
  *link = action;
  if (!state->has_callback_thread)
    RH_TRY(start_thread(run_callbacks, NULL));
  state->has_callback_thread = true;
  return RH_OK;
}

void rh_stream_callback_enqueue(rh_lookalike *state, cudaStream_t stream,
                                rh_stream_callback action) {
  rh_engine_state *engine = &state->engine->state;
  action.state = state;
  action.task.run = reach;
  RH_CHECK_OR_EXIT(state, RH_TAKE(&engine->pools.fences, &engine->arena, action.gate));
  *action.gate = (rh_fence){.stream = stream->queue, .references = 1};
  rh_stream_order(state, stream);
  rh_fence *before = rh_stream_fence(state, stream);
  rh_stream_wait(state, stream, action.gate);
  rh_stream_callback *kept = malloc(sizeof *kept);
  RH_CHECK_OR_EXIT(state, rh_allocated(kept));
  *kept = action;
  RH_CHECK_OR_EXIT(state, rh_fence_await(state->engine, before, &kept->task, engine->now));
  rh_fence_release(state->engine, before);
}

static void replay(rh_lookalike *state, const rh_node *node, const cudaStream_t *streams) {
  rh_stream_callback action = *(const rh_stream_callback *)node->object;
  action.owned = NULL;
  rh_stream_callback_enqueue(state, streams[node->branch], action);
}

static void release(rh_lookalike *state, const rh_node *node) {
  (void)state;
  free(((rh_stream_callback *)node->object)->owned);
}

static void capture(rh_lookalike *state, cudaStream_t stream, rh_stream_callback action) {
  rh_stream_callback *kept;
  RH_CHECK_OR_EXIT(state, RH_NEW(&stream->capture->graph->arena, kept, 1));
  *kept = action;
  rh_capture_add(state, stream,
                 (rh_node){RH_NODE_WORK, kept, replay, release, .type = action.node_type});
  if (action.is_callback)
    return;
  rh_capture_use(state, stream, action.to);
  rh_capture_use(state, stream, action.from);
}

cudaError_t rh_stream_act(rh_lookalike *state, cudaStream_t stream, rh_stream_callback action) {
  const cudaError_t error = rh_stream_check(state, stream);
  if (error != cudaSuccess)
    free(action.owned);
  else if (stream->capture)
    capture(state, stream, action);
  else
    rh_stream_callback_enqueue(state, stream, action);
  return error;
}

static void call_back(rh_stream_callback *action) {
  if (action->function)
    action->function(action->to);
  else
    action->callback(action->handle, cudaSuccess, action->to);
}

static cudaError_t add_callback(rh_stream_callback action) {
  rh_lookalike *state = rh_lookalike_enter();
  cudaStream_t stream = rh_stream_of(state, rh_current_gpu(state), action.handle);
  if (!stream || (!action.function && !action.callback))
    return rh_cuda_leave(state, stream ? cudaErrorInvalidValue : cudaErrorInvalidResourceHandle);
  if (action.callback && stream->capture)
    return rh_cuda_leave(state,
                         rh_capture_fail(stream->capture, cudaErrorStreamCaptureUnsupported));
  return rh_cuda_leave(state, rh_stream_act(state, stream, action));
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *argument) {
  return add_callback((rh_stream_callback){call_back, true, .node_type = cudaGraphNodeTypeHost,
                                           .to = argument, .function = function, .handle = stream});
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                  void *argument, unsigned flags) {
  if (flags)
    return rh_cuda_leave(rh_lookalike_enter(), cudaErrorInvalidValue);
  return add_callback((rh_stream_callback){call_back, true, .to = argument, .callback = callback,
                                           .handle = stream});
}
