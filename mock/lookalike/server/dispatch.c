#include "mock/lookalike/server/dispatch.h"

#include "mock/lookalike/cudart/stream.h"
#include "mock/lookalike/server/process_files.h"

static void *check_handle(rh_lookalike *state, rh_handle_kind kind, void *handle) {
  static const char *const nouns[] = {
      "a stream", "an event",       "a graph",  "an executable graph",
      "a node",   "a communicator", "a module", "a kernel"};
  if (!handle || (kind == RH_HANDLE_STREAM && (uintptr_t)handle <= RH_PER_THREAD_HANDLE) ||
      rh_map_get(&rh_this_process()->handles, rh_key_of(handle, kind)))
    return handle;
  // A node is gone with its graph, and CUDA answers its use with an error.
  if (kind == RH_HANDLE_NODE)
    return NULL;
  rh_lookalike_end(state, RH_OUTCOME_ERROR, "%s is given %s that its process never made",
                   rh_this_caller->call, nouns[kind]);
}

#define TAKE_VALUE(argument) argument
#define TAKE_PLACE(argument) rh_borrow(state, argument, sizeof *(argument))
#define TAKE_TEXT(argument) rh_read_text(state, argument)
#define TAKE_STREAM(argument) check_handle(state, RH_HANDLE_STREAM, argument)
#define TAKE_EVENT(argument) check_handle(state, RH_HANDLE_EVENT, argument)
#define TAKE_GRAPH(argument) check_handle(state, RH_HANDLE_GRAPH, argument)
#define TAKE_EXECUTABLE(argument) check_handle(state, RH_HANDLE_EXECUTABLE, argument)
#define TAKE_NODE(argument) check_handle(state, RH_HANDLE_NODE, argument)
#define TAKE_COMM(argument) check_handle(state, RH_HANDLE_COMM, argument)
#define TAKE_MODULE(argument) check_handle(state, RH_HANDLE_MODULE, argument)
#define TAKE_FUNCTION(argument) check_handle(state, RH_HANDLE_FUNCTION, argument)
#define TAKE(name, how, type) TAKE_##how(given->name)

#define DEFINE(name, ...)                                                      \
  static int serve_##name(rh_lookalike *state, const rh_call_arguments *all) { \
    const __typeof__(all->of_##name) *given = &all->of_##name;                 \
    (void)state;                                                               \
    return (int)name(RH_EACH(TAKE, RH_COMMA, __VA_ARGS__));                    \
  }
#define DEFINE_BARE(name)                                                      \
  static int serve_##name(rh_lookalike *state, const rh_call_arguments *all) { \
    (void)state;                                                               \
    (void)all;                                                                 \
    return (int)name();                                                        \
  }
RH_ALL_ROWS(DEFINE, DEFINE_BARE) // NOLINT(bugprone-sizeof-expression)

typedef enum need {
  NEEDS_NOTHING,
  NEEDS_ENGINE,
  NEEDS_CUDA,
  NEEDS_CUDA_FOR_NCCL
} need;

static const struct {
  const char *name;
  int (*serve)(rh_lookalike *state, const rh_call_arguments *all);
  need need;
} calls[RH_CALL_COUNT] = {
// clang-format off
#define BARE_ROW(name) [RH_CALL_##name] = {#name, serve_##name, NEED},
#define ROW(name, ...) BARE_ROW(name)
#define NEED NEEDS_NOTHING
    RH_PROCESS_ROWS(ROW, BARE_ROW)
#undef NEED
#define NEED NEEDS_ENGINE
    RH_CUDA_QUERY_ROWS(ROW, BARE_ROW) RH_NCCL_QUERY_ROWS(ROW, BARE_ROW)
#undef NEED
#define NEED NEEDS_CUDA
    RH_CUDA_ROWS(ROW, BARE_ROW) RH_DRIVER_ROWS(ROW, BARE_ROW) RH_ADAPTER_ROWS(ROW, BARE_ROW)
#undef NEED
#define NEED NEEDS_CUDA_FOR_NCCL
    RH_NCCL_ROWS(ROW, BARE_ROW)
    // clang-format on
};

static void take_origin(rh_lookalike *state, rh_annotation *annotation) {
  rh_call_origin *origin = &rh_this_caller->origin;
  annotation->name[sizeof annotation->name - 1] = '\0';
  annotation->source[sizeof annotation->source - 1] = '\0';
  origin->name = rh_keep_text(state, rh_one_line(annotation->name).text);
  origin->source = rh_keep_text(state, annotation->source);
  state->origin = *origin;
}

static int serve(rh_lookalike *state, rh_call_request *request) {
  rh_caller *caller = rh_this_caller;
  if (request->call >= RH_CALL_COUNT)
    rh_lookalike_end(state, RH_OUTCOME_ERROR,
                     "a call is garbled; memory may have been overwritten");
  const need needed = calls[request->call].need;
  caller->call = calls[request->call].name;
  caller->environment = request->environment;
  take_origin(state, &request->annotation);
  if (needed != NEEDS_NOTHING) {
    RH_CHECK_OR_EXIT(state, rh_lookalike_open(state));
    state->recording.has_started = caller->process->has_called = true;
    if (request->is_in_host_function)
      rh_lookalike_misuse(state, "a host function calls CUDA or NCCL, which CUDA forbids");
  }
  const cudaError_t error = needed >= NEEDS_CUDA ? rh_initialize_cuda(state) : cudaSuccess;
  if (error != cudaSuccess)
    return needed == NEEDS_CUDA ? (int)error : ncclUnhandledCudaError;
  if (needed == NEEDS_CUDA_FOR_NCCL && !state->recording.program)
    state->recording.program = rh_keep_text(state, rh_read_program_name(caller->process->pid).text);
  return calls[request->call].serve(state, &request->arguments);
}

rh_order rh_dispatch_call(rh_call_request *request) {
  rh_lookalike *state = rh_lookalike_state();
  pthread_mutex_lock(&state->lock);
  state->calls_under_way++;
  rh_resume_call(state);
  const int result = serve(state, request);
  rh_return_loans(state);
  const rh_order order = {RH_ORDER_RETURN, rh_this_process()->is_initialized,
                          .value = (uint64_t)result};
  state->calls_under_way--;
  pthread_mutex_unlock(&state->lock);
  return order;
}
