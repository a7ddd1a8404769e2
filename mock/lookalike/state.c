#include "mock/lookalike/state.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "mock/lookalike/diagnosis.h"
#include "mock/lookalike/recorder.h"
#include "mock/lookalike/waits.h"

static rh_lookalike the_state = {.lock = PTHREAD_MUTEX_INITIALIZER};

rh_lookalike *rh_lookalike_state(void) {
  return &the_state;
}

cudaStream_t rh_stream_open(rh_lookalike *state, rh_gpu *gpu, bool is_blocking) {
  cudaStream_t stream;
  rh_stream *queue;
  const char *name;
  const uint32_t number = gpu->streams.count ? ++gpu->device->stream_count : 0;
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, stream, 1));
  RH_CHECK_OR_EXIT(
      state, rh_arena_copy_string(&state->arena, rh_recorded_stream_name(number).text, &name));
  RH_CHECK_OR_EXIT(state, rh_stream_create(gpu->host, name, &queue));
  *stream =
      (struct CUstream_st){(rh_virtual_stream *)queue, gpu, number, .is_blocking = is_blocking};
  RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, gpu->streams, stream));
  return stream;
}

const char *rh_keep_text(rh_lookalike *state, const char *text) {
  const char **kept;
  if (!text || !*text)
    return NULL;
  RH_CHECK_OR_EXIT(state, RH_ENSURE(&state->texts, &state->arena, rh_key_of_text(text), kept));
  if (!*kept)
    RH_CHECK_OR_EXIT(state, rh_arena_copy_string(&state->arena, text, kept));
  return *kept;
}

rh_status rh_start_thread(void *(*run)(void *), void *argument) {
  pthread_t thread;
  const int error = pthread_create(&thread, NULL, run, argument);
  if (error)
    return RH_FAIL(RH_UNAVAILABLE, "cannot start a thread: %s", strerror(error));
  pthread_detach(thread);
  return RH_OK;
}

rh_status rh_lookalike_open(rh_lookalike *state) {
  if (state->engine)
    return RH_OK;
  const uint32_t count = state->options.device_count;
  RH_TRY(rh_recording_open(&state->recording, &state->recording_arena, count));
  RH_TRY(rh_context_create(&state->context));
  // The look-alike makes NCCL's connections itself.
  rh_client_options options = {count, rh_default_assumptions(), state->options.finds_races};
  options.assumptions.values[RH_RUNTIME_CONNECT] = false;
  options.assumptions.values[RH_FIRST_USE_BLOCKS_HOST] = false;
  RH_TRY(rh_client_open(&state->client, state->context, &options));
  for (rh_thunk_kind kind = 0; kind < RH_THUNK_KIND_COUNT; kind++)
    RH_TRY(rh_client_add_location(&state->client, &(rh_thunk_info){kind}, &state->sites[kind]));
  for (int i = 0; i < RH_UNWATCHED_BUFFERS; i++)
    RH_TRY(RH_PUSH(&state->client.engine.state.arena, state->client.races.buffers,
                   (rh_watched_buffer){0}));
  RH_TRY(RH_NEW(&state->arena, state->devices, count));
  for (int32_t ordinal = 0; ordinal < (int32_t)count; ordinal++)
    RH_TRY(rh_client_add_host(&state->client, (rh_device_id){ordinal}, NULL,
                              &state->devices[ordinal].spare_host));
  state->engine = &state->client.engine;
  return RH_OK;
}

void rh_lookalike_advance(rh_lookalike *state) {
  RH_CHECK_OR_EXIT(state, rh_engine_run_tasks(state->engine));
  rh_recorder_flush(state);
  if (state->client.result->outcome == RH_OUTCOME_MISMATCH) {
    rh_diagnosis_conclude(state);
    state->origin = (rh_call_origin){0};
    rh_lookalike_end(state, RH_OUTCOME_MISMATCH,
                     "matched NCCL calls %s, so the program was stopped",
                     rh_format_mismatch(&state->client.mismatches.mismatch).text);
  }
  state->activity++;
  rh_wake_waiters(state);
}

int rh_lookalike_leave(rh_lookalike *state, int result) {
  rh_lookalike_advance(state);
  return result;
}

static RH_PRINTF(3, 0) void report(const rh_lookalike *state, rh_long_text *message,
                                   const char *format, va_list arguments) {
  const size_t room = sizeof message->text;
  const size_t length = (size_t)vsnprintf(message->text, room, format, arguments);
  if (rh_this_caller && state->origin.source && length < room)
    snprintf(message->text + length, room - length, " (%s)", state->origin.source);
  if (!rh_recorder_is_on(state))
    dprintf(STDERR_FILENO, "rehearse look-alike: %s\n", message->text);
}

void rh_lookalike_stop_thread(rh_lookalike *state) {
  const rh_caller *caller = rh_this_caller;
  const rh_order stop = {RH_ORDER_STOP};
  pthread_mutex_unlock(&state->lock);
  if (caller && rh_send_packet(caller->socket, &stop, sizeof stop, -1))
    rh_receive_packet(caller->socket, &(uint8_t){0}, 1, NULL);
  // Under `exec` the process stays, or its launcher would blame it for ending first.
  if (caller && !rh_recorder_is_on(state))
    close(caller->socket);
  pthread_mutex_lock(&state->lock);
  state->calls_under_way -= caller != NULL;
  pthread_mutex_unlock(&state->lock);
  for (;;)
    pause();
}

void rh_lookalike_end(rh_lookalike *state, rh_outcome outcome, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!state->is_over) {
    report(state, &state->cause, format, arguments);
    state->outcome = outcome;
  }
  va_end(arguments);
  state->is_over = true;
  rh_wake_waiters(state);
  rh_lookalike_stop_thread(state);
}

void rh_lookalike_misuse(rh_lookalike *state, const char *format, ...) {
  if (*state->misuse.text)
    return;
  va_list arguments;
  va_start(arguments, format);
  report(state, &state->misuse, format, arguments);
  va_end(arguments);
}

void rh_lookalike_fail(rh_lookalike *state, rh_status status) {
  rh_lookalike_end(state, RH_OUTCOME_ERROR, "%s", rh_status_message(status));
}
