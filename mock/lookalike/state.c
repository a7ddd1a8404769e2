#include "mock/lookalike/state.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mock/lookalike/diagnosis.h"
#include "mock/lookalike/recorder.h"
#include "mock/lookalike/stall_detector.h"
#include "real/nccl/lookalike.h"

#define LONGEST_WAIT_AT_EXIT (5 * RH_SECOND)

enum {
  EXIT_STATUS = 70
};

static rh_lookalike the_state = {
    .lock = PTHREAD_MUTEX_INITIALIZER, .change = PTHREAD_COND_INITIALIZER, .recording = -1};

_Thread_local bool rh_is_callback_thread;

cudaStream_t rh_stream_open(rh_lookalike *state, rh_gpu *gpu, bool is_blocking) {
  cudaStream_t stream;
  rh_stream *queue;
  const char *name;
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, stream, 1));
  RH_CHECK_OR_EXIT(
      state,
      rh_arena_copy_string(&state->arena, rh_recorded_stream_name(gpu->stream_count).text, &name));
  RH_CHECK_OR_EXIT(state, rh_stream_create(gpu->host, name, &queue));
  *stream = (struct CUstream_st){(rh_virtual_stream *)queue, gpu, gpu->stream_count++,
                                 .is_blocking = is_blocking};
  RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, gpu->streams, stream));
  return stream;
}

static rh_status open_gpus(rh_lookalike *state) {
  for (rh_thunk_kind kind = 0; kind < RH_THUNK_KIND_COUNT; kind++)
    RH_TRY(rh_client_add_location(&state->client, &(rh_thunk_info){kind}, &state->sites[kind]));
  for (int i = 0; i < RH_UNWATCHED_BUFFERS; i++)
    RH_TRY(
        RH_PUSH(&state->engine->state.arena, state->client.races.buffers, (rh_watched_buffer){0}));
  RH_TRY(RH_NEW(&state->arena, state->gpus, (size_t)state->gpu_count));
  for (int ordinal = 0; ordinal < state->gpu_count; ordinal++) {
    rh_gpu *gpu = &state->gpus[ordinal];
    rh_virtual_host *host;
    gpu->ordinal = ordinal;
    RH_TRY(rh_client_add_host(&state->client, (rh_device_id){ordinal}, NULL, &host));
    gpu->host = &host->base;
    rh_stream_open(state, gpu, true);
  }
  return RH_OK;
}

// A child's copy of the GPUs would never meet its parent's. Another thread may have held the lock.
static void note_fork(void) {
  the_state.is_forked = true;
}

static void note_exit(int status, void *argument) {
  rh_lookalike *state = argument;
  state->exit_status = status & UINT8_MAX;
  if (!state->is_forked)
    rh_recorder_write(state, (rh_entry){RH_ENTRY_EXIT, .value = (uint32_t)state->exit_status}, NULL,
                      NULL);
}

// This runs after the program's own exit handlers, which may still make calls. A program that fails
// leaves calls unmatched, which is no hang.
__attribute__((destructor)) static void check_exit(void) {
  rh_lookalike *state = &the_state;
  // A signal handler may have called exit while its thread held the lock.
  const struct timespec until = rh_wall_time_after(LONGEST_WAIT_AT_EXIT);
  if (state->is_forked || pthread_mutex_timedlock(&state->lock, &until) != 0)
    return;
  if (state->gpus && rh_recorder_is_on(state) && state->exit_status == 0)
    rh_check_unfinished_work(state);
  pthread_mutex_unlock(&state->lock);
}

static rh_status set_up(rh_lookalike *state) {
  const char *count = getenv("REHEARSE_DEVICES");
  const long gpu_count = count ? strtol(count, NULL, 10) : RH_DEFAULT_LOOKALIKE_DEVICES;
  if (gpu_count < 1 || gpu_count > RH_MOST_LOOKALIKE_DEVICES_BY_HAND)
    return RH_FAIL(RH_INVALID_ARGUMENT, "REHEARSE_DEVICES must be from 1 to %d",
                   RH_MOST_LOOKALIKE_DEVICES_BY_HAND);
  state->gpu_count = (int)gpu_count;
  const char *deadline = getenv("REHEARSE_DEADLINE");
  state->deadline = deadline ? strtoll(deadline, NULL, 10) : 0;
  pthread_atfork(NULL, NULL, note_fork);
  RH_TRY(rh_recorder_open(state));
  if (rh_recorder_is_on(state) && on_exit(note_exit, state) != 0)
    return RH_OUT_OF_MEMORY;
  state->finds_races = rh_recorder_is_on(state) && !getenv("REHEARSE_NO_RACES");
  RH_TRY(rh_context_create(&state->context));
  // The look-alike makes NCCL's connections itself.
  rh_client_options options = {(uint32_t)gpu_count, rh_default_assumptions(), state->finds_races};
  options.assumptions.values[RH_RUNTIME_CONNECT] = false;
  options.assumptions.values[RH_FIRST_USE_BLOCKS_HOST] = false;
  RH_TRY(rh_client_open(&state->client, state->context, &options));
  state->engine = &state->client.engine;
  return open_gpus(state);
}

rh_lookalike *rh_lookalike_enter(void) {
  rh_lookalike *state = &the_state;
  if (state->is_forked)
    rh_lookalike_end(state, RH_OUTCOME_ERROR, RH_SECOND_PROCESS);
  pthread_mutex_lock(&state->lock);
  if (!state->engine)
    RH_CHECK_OR_EXIT(state, set_up(state));
  if (rh_is_callback_thread)
    rh_lookalike_misuse(state, "a host function calls CUDA or NCCL, which CUDA forbids");
  return state;
}

void rh_lookalike_advance(rh_lookalike *state) {
  RH_CHECK_OR_EXIT(state, rh_engine_run_tasks(state->engine));
  rh_recorder_flush(state);
  if (state->client.result->outcome == RH_OUTCOME_MISMATCH) {
    rh_diagnosis_conclude(state);
    rh_lookalike_end(state, RH_OUTCOME_MISMATCH,
                     "matched NCCL calls %s, so the program was stopped",
                     rh_format_mismatch(&state->client.mismatches.mismatch).text);
  }
  state->activity++;
  pthread_cond_broadcast(&state->change);
}

int rh_lookalike_leave_unchanged(rh_lookalike *state, int result) {
  pthread_mutex_unlock(&state->lock);
  return result;
}

int rh_lookalike_leave(rh_lookalike *state, int result) {
  rh_lookalike_advance(state);
  return rh_lookalike_leave_unchanged(state, result);
}

static RH_PRINTF(3, 0) void report(const rh_lookalike *state, rh_entry entry, const char *format,
                                   va_list arguments) {
  char message[512];
  vsnprintf(message, sizeof message, format, arguments);
  if (!rh_recorder_is_on(state))
    fprintf(stderr, "rehearse look-alike: %s\n", message);
  rh_recorder_write(state, entry, NULL, (const char *[]){message, NULL});
}

void rh_lookalike_end(rh_lookalike *state, rh_outcome outcome, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report(state, (rh_entry){RH_ENTRY_END, .value = outcome}, format, arguments);
  va_end(arguments);
  // What the program printed so far is kept, unless a stuck thread holds the stream.
  if (ftrylockfile(stdout) == 0)
    fflush(stdout);
  _exit(EXIT_STATUS);
}

void rh_lookalike_misuse(rh_lookalike *state, const char *format, ...) {
  if (state->is_misused)
    return;
  state->is_misused = true;
  va_list arguments;
  va_start(arguments, format);
  report(state, (rh_entry){RH_ENTRY_MISUSE}, format, arguments);
  va_end(arguments);
}

void rh_lookalike_fail(rh_lookalike *state, rh_status status) {
  rh_lookalike_end(state, RH_OUTCOME_ERROR, "%s", rh_status_message(status));
}
