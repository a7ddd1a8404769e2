#include "mock/lookalike/state.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mock/lookalike/cudart/stream.h"
#include "mock/lookalike/journal.h"
#include "real/nccl/lookalike.h"

enum {
  EXIT_STATUS = 70
};

static rh_lookalike the_state = {
    .lock = PTHREAD_MUTEX_INITIALIZER, .change = PTHREAD_COND_INITIALIZER, .journal = -1};

static rh_status open_gpus(rh_lookalike *state) {
  for (rh_thunk_kind kind = 0; kind < RH_THUNK_KIND_COUNT; kind++)
    RH_TRY(rh_client_add_location(&state->client, &(rh_thunk_info){kind}, &state->sites[kind]));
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

static rh_status set_up(rh_lookalike *state) {
  const char *count = getenv("REHEARSE_DEVICES");
  const long gpu_count = count ? strtol(count, NULL, 10) : RH_DEFAULT_LOOKALIKE_DEVICES;
  if (gpu_count < 1 || gpu_count > RH_MOST_LOOKALIKE_DEVICES_BY_HAND)
    return RH_FAIL(RH_INVALID_ARGUMENT, "REHEARSE_DEVICES must be from 1 to %d",
                   RH_MOST_LOOKALIKE_DEVICES_BY_HAND);
  state->gpu_count = (int)gpu_count;
  state->skips_races = getenv("REHEARSE_NO_RACES") != NULL;
  const char *deadline = getenv("REHEARSE_DEADLINE");
  state->deadline = deadline ? strtoll(deadline, NULL, 10) : 0;
  pthread_atfork(NULL, NULL, note_fork);
  RH_TRY(rh_journal_open(state));
  RH_TRY(rh_context_create(&state->context));
  // The look-alike makes NCCL's connections itself.
  rh_client_options options = {(uint32_t)gpu_count, rh_default_assumptions()};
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
  rh_result *result = state->engine->state.setup.result;
  RH_CHECK_OR_EXIT(state, rh_engine_run_tasks(state->engine));
  result->ops.count = 0;
  if (result->outcome == RH_OUTCOME_MISMATCH)
    rh_lookalike_end(state, RH_OUTCOME_MISMATCH,
                     "matched NCCL calls %s, so the program was stopped",
                     rh_format_mismatch(&state->client.mismatches.mismatch).text);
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

void rh_lookalike_end(rh_lookalike *state, rh_outcome outcome, const char *format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (state->journal < 0)
    fprintf(stderr, "rehearse look-alike: %s\n", message);
  rh_journal_write(state, "end\t%s\t%s", rh_outcome_name(outcome), message);
  // What the program printed so far is kept, unless a stuck thread holds the stream.
  if (ftrylockfile(stdout) == 0)
    fflush(stdout);
  _exit(EXIT_STATUS);
}

void rh_lookalike_misuse(rh_lookalike *state, const char *format, ...) {
  if (state->is_misused)
    return;
  state->is_misused = true;
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (state->journal < 0)
    fprintf(stderr, "rehearse look-alike: %s\n", message);
  rh_journal_write(state, "misuse\t%s", message);
}

void rh_lookalike_fail(rh_lookalike *state, rh_status status) {
  rh_lookalike_end(state, RH_OUTCOME_ERROR, "%s", rh_status_message(status));
}
