// The gates with which an adapter holds a stream until the CPU has computed its next inputs.
#include "mock/lookalike/cudart/capture.h"

typedef struct rh_gate {
  uint64_t id;
  bool is_open;
  rh_stream_callback *reached; // NULL until its stream is there
  struct rh_gate *next;        // that was reached
} rh_gate;

static void reach(rh_stream_callback *callback) {
  rh_gate *reached = callback->to;
  rh_gate **link = &callback->process->reached_gates;
  if (reached->is_open) {
    rh_stream_callback_finish(callback);
    return;
  }
  while (*link)
    link = &(*link)->next;
  *link = reached;
  reached->reached = callback;
}

static void open_gate(rh_gate *opened) {
  rh_gate **link = &rh_this_process()->reached_gates;
  const bool holds_stream = opened->reached && !opened->is_open;
  opened->is_open = true;
  if (!holds_stream)
    return;
  while (*link != opened)
    link = &(*link)->next;
  *link = opened->next;
  rh_stream_callback_finish(opened->reached);
}

static void pass_gate(rh_lookalike *state) {
  rh_client_process *process = rh_this_process();
  rh_gate *first = process->reached_gates;
  process->is_computing = true;
  rh_give_order(state, (rh_order){RH_ORDER_GATE, .value = first->id, .compute = process->compute},
                -1);
  process->is_computing = false;
  open_gate(first);
  rh_lookalike_advance(state);
}

int rh_on_gate(rh_gate_function compute) {
  rh_this_process()->compute = compute;
  rh_this_process()->pass_gate = pass_gate;
  return cudaSuccess;
}

int rh_hold_stream(cudaStream_t stream, uint64_t gate) {
  rh_lookalike *state = rh_lookalike_state();
  rh_gate *made;
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  if (!stream || stream->capture)
    return (int)rh_cuda_leave(state, cudaErrorInvalidResourceHandle);
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, made, 1));
  made->id = gate;
  RH_CHECK_OR_EXIT(
      state, rh_map_put(&rh_this_process()->gates, &state->arena, rh_key_of(NULL, gate), made));
  rh_stream_callback_enqueue(state, stream,
                             (rh_stream_callback){reach, .finishes_itself = true, .to = made});
  return (int)rh_cuda_leave(state, cudaSuccess);
}

int rh_open_gate(uint64_t gate) {
  rh_gate *found = rh_map_get(&rh_this_process()->gates, rh_key_of(NULL, gate));
  if (found)
    open_gate(found);
  return (int)rh_cuda_leave(rh_lookalike_state(), found ? cudaSuccess : cudaErrorInvalidValue);
}
