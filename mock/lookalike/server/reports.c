// The calls by which a process tells the server of itself.
#include "mock/lookalike/cudart/device.h"
#include "mock/lookalike/server/endings.h"
#include "mock/lookalike/server/process_files.h"
#include "real/nccl/lookalike.h"

int rh_attach(int rank, int world_size) {
  rh_lookalike *state = rh_lookalike_state();
  rh_client_process *process = rh_this_process();
  rh_lookalike_options *options = &state->options;
  if (process->is_initialized || rank < 0 || rank >= world_size)
    return cudaErrorInvalidValue;
  if (world_size > RH_MOST_LOOKALIKE_DEVICES)
    rh_lookalike_end(state, RH_OUTCOME_ERROR, "%d ranks are past the look-alike's limit of %d",
                     world_size, RH_MOST_LOOKALIKE_DEVICES);
  if (!state->engine && options->follows_world_size)
    options->device_count = (uint32_t)world_size;
  if ((uint32_t)world_size > options->device_count)
    rh_lookalike_end(state, RH_OUTCOME_ERROR,
                     "the job has %d ranks, but only %u devices; give --devices %d", world_size,
                     options->device_count, world_size);
  // An adapter finds races itself, among its tensors.
  options->finds_races &= state->engine != NULL;
  RH_CHECK_OR_EXIT(state, rh_lookalike_open(state));
  rh_note_rank(state, process, rank, world_size);
  state->recording.program = rh_keep_text(state, rh_read_program_name(process->pid).text);
  state->recording.has_started = process->has_called = process->is_attached = true;
  const cudaError_t error = rh_initialize_cuda(state);
  process->chosen_gpu = rh_gpu_of(state, 0);
  return (int)error;
}

int rh_report(rh_report_kind kind, const char *message) {
  rh_lookalike *state = rh_lookalike_state();
  const rh_client_process *process = rh_this_process();
  const char *source = state->origin.source;
  if (!message || !*message || (unsigned)kind > RH_REPORT_INCONCLUSIVE ||
      (kind == RH_REPORT_RACE && !process->chosen_gpu))
    return cudaErrorInvalidValue;
  if (kind == RH_REPORT_RACE && state->options.ignores_reported_races)
    return cudaSuccess;
  if (kind == RH_REPORT_RACE) {
    RH_CHECK_OR_EXIT(state, rh_recording_report_race(&state->recording,
                                                     (rh_device_id){process->chosen_gpu->ordinal},
                                                     message, source));
    return cudaSuccess;
  }
  rh_string_builder text = {.arena = &state->arena};
  if (process->chosen_gpu)
    rh_append(&text, "device %d%s", process->chosen_gpu->ordinal, source ? ", at " : ": ");
  rh_append(&text, "%s%s%s", source ? source : "", source ? ": " : "", message);
  if (kind == RH_REPORT_INCONCLUSIVE) {
    RH_CHECK_OR_EXIT(state, rh_string_finish(&text, &state->doubt));
    rh_lookalike_end(state, RH_OUTCOME_COMPLETED, "%s", message);
  }
  rh_note_departures(state);
  if (!state->failed) {
    RH_CHECK_OR_EXIT(state, rh_string_finish(&text, &state->reported_failure));
    state->recording.failed_source = rh_keep_text(state, source);
  }
  rh_note_failure(state, process);
  return cudaSuccess;
}

int rh_refuse(const char *call, const char *what) {
  rh_lookalike_end(rh_lookalike_state(), RH_OUTCOME_ERROR, "%s: the look-alike cannot %s",
                   call ? call : "a call", what ? what : "do that");
}

int rh_announce_mpi_wait(const char *call) {
  rh_this_caller->mpi_call = rh_keep_text(rh_lookalike_state(), call);
  rh_this_caller->mpi_calls++;
  return cudaSuccess;
}
