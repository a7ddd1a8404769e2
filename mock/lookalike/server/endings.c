#include "mock/lookalike/server/endings.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "base/units.h"
#include "import/recording/run_order.h"
#include "mock/lookalike/allocations.h"
#include "mock/lookalike/server/process_files.h"
#include "mock/lookalike/shared_memory.h"
#include "mock/lookalike/waits.h"
#include "real/nccl/lookalike.h"

enum {
  MOST_NOTED_PROCESSES = 4
};

void rh_note_rank(rh_lookalike *state, rh_client_process *process, int rank, int world_size) {
  rh_launch *launch = &state->launch;
  bool has_live_rank = false;
  for (size_t i = 0; i < state->live_processes.count; i++)
    has_live_rank |= state->live_processes.items[i]->rank >= 0;
  if (launch->world_size != world_size || (rh_have_all_ranks_come(state) && !has_live_rank))
    *launch = (rh_launch){world_size, process->is_under_mpi};
  process->rank = rank;
  RH_CHECK_OR_EXIT(
      state, rh_map_put(&launch->ranks, &state->arena, rh_key_of(NULL, (uint64_t)rank), process));
}

bool rh_have_all_ranks_come(const rh_lookalike *state) {
  return state->launch.world_size > 1 &&
         state->launch.ranks.count >= (uint32_t)state->launch.world_size;
}

void rh_note_arrival(rh_lookalike *state, rh_client_process *process) {
  static const char *const variables[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                             {"PMI_RANK", "PMI_SIZE"}};
  state->hangups = state->hangups ? state->hangups : epoll_create1(EPOLL_CLOEXEC);
  rh_note_departures(state);
  if (epoll_ctl(state->hangups, EPOLL_CTL_ADD, process->socket,
                &(struct epoll_event){EPOLLRDHUP | EPOLLONESHOT, {process}}) != 0)
    rh_lookalike_end(state, RH_OUTCOME_ERROR, "cannot watch one more process: %s", strerror(errno));
  for (size_t i = 0; i < RH_LENGTH(variables) && !process->is_under_mpi; i++) {
    const char *rank = rh_variable_of(process, variables[i][0]);
    const char *size = rh_variable_of(process, variables[i][1]);
    process->is_under_mpi = rank && size;
    if (rank && size)
      rh_note_rank(state, process, (int)strtol(rank, NULL, 10), (int)strtol(size, NULL, 10));
  }
  if (process->is_under_mpi && state->options.follows_world_size && !state->engine &&
      state->launch.world_size > (int)state->options.device_count)
    state->options.device_count =
        (uint32_t)RH_MIN_OF(state->launch.world_size, RH_MOST_LOOKALIKE_DEVICES);
  // Processes that run together have a parent that sees how each ends. A script need not look.
  state->follows_unknown_exit |= state->has_unknown_exit && !state->live_processes.count;
  RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, state->live_processes, process));
}

rh_short_string rh_format_process(const rh_client_process *process) {
  if (process->chosen_gpu)
    return rh_format("the process of device %d (pid %d)", process->chosen_gpu->ordinal,
                     process->pid);
  return process->rank >= 0
             ? rh_format("the process of rank %d (pid %d)", process->rank, process->pid)
             : rh_format("a process of the program (pid %d)", process->pid);
}

void rh_note_failure(rh_lookalike *state, const rh_client_process *process) {
  if (!state->failed && !state->is_over)
    state->failed = process;
}

static uint64_t count_unfinished_calls(const rh_client_process *process) {
  uint64_t count = 0;
  for (size_t i = 0; process->gpus && i < process->visible.count; i++) {
    const rh_gpu *gpu = process->gpus[i];
    count += gpu ? gpu->connecting_calls : 0;
    for (size_t s = 0; gpu && s < gpu->streams.count; s++)
      for (const rh_queue_entry *entry = gpu->streams.items[s]->queue->queue.first; entry;
           entry = entry->next)
        for (const rh_call *call = entry->launch; call; call = call->sibling)
          count += call->communicator && call->stream == gpu->streams.items[s]->queue;
  }
  return count;
}

// A probe for GPUs, or a helper, may fail without failing the job.
static bool is_part_of_job(const rh_client_process *process) {
  return process->has_communicator || process->rank >= 0;
}

// A launcher ends the other ranks with SIGTERM once one has failed, and with SIGKILL if they stay.
static bool was_terminated(const rh_lookalike *state, const rh_client_process *process) {
  if (!process->knows_ending)
    return state->terminated != NULL;
  const int signal = WIFSIGNALED(process->ending) ? WTERMSIG(process->ending) : 0;
  return signal == SIGTERM || (signal == SIGKILL && state->terminated);
}

static void judge_departure(rh_lookalike *state, const rh_client_process *process) {
  if (is_part_of_job(process) && was_terminated(state, process)) {
    state->terminated = state->terminated ? state->terminated : process;
    return;
  }
  if (process->unfinished_calls || (process->ending && is_part_of_job(process)))
    rh_note_failure(state, process);
  state->has_unknown_exit |= process->has_communicator && !process->has_announced_exit;
  if (state->live_processes.count && !state->terminated &&
      (process->ending || is_part_of_job(process)))
    RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, state->early_leavers, process));
}

static void note_departure(rh_lookalike *state, rh_client_process *process) {
  int ending;
  size_t at = 0;
  rh_client_process **live = state->live_processes.items;
  while (live[at] != process)
    at++;
  memmove(live + at, live + at + 1, (--state->live_processes.count - at) * sizeof(void *));
  process->is_gone = true;
  rh_arena_free(&process->environment_arena);
  process->environment.count = 0;
  if (state->is_over)
    return;
  if (!process->ending && rh_read_ending(process->pid, process->handle, &ending)) {
    process->knows_ending = true;
    process->ending = ending;
  }
  process->unfinished_calls = count_unfinished_calls(process);
  judge_departure(state, process);
  if (state->failed == process)
    state->failed_at = rh_monotonic_time();
  if (!state->live_processes.count && !state->failed && !state->terminated)
    state->early_leavers.count = 0;
  if (rh_process_is_idle(process)) {
    while (process->allocations.count)
      rh_allocation_remove(state, process,
                           process->allocations.items[process->allocations.count - 1].start);
    rh_shared_memory_release(process);
  }
  state->activity++;
  rh_wake_waiters(state);
}

void rh_note_departures(rh_lookalike *state) {
  for (struct epoll_event event; epoll_wait(state->hangups, &event, 1, 0) == 1;)
    note_departure(state, event.data.ptr);
}

static bool has_finished(const rh_client_process *process) {
  for (size_t i = 0; i < process->callers.count; i++) {
    const rh_waiter *waiter = process->callers.items[i]->waiter;
    if (waiter && waiter->role == RH_WAITS_AS_HOST && !waiter->is_over(waiter))
      return false;
  }
  return rh_process_is_idle(process);
}

static bool is_exit_decided(const rh_waiter *waiter) {
  const rh_lookalike *state = waiter->object;
  const rh_client_process *process = waiter->caller->process;
  bool has_peer = false;
  for (size_t i = 0; i < state->live_processes.count; i++)
    has_peer |=
        state->live_processes.items[i] != process && state->live_processes.items[i]->has_called;
  return !has_peer || has_finished(process);
}

// Whether a process's last calls have met their peers' when it exits is chance, so it waits for
// them. One that fails leaves calls unmatched, which is no hang.
int rh_announce_exit(int status) {
  rh_lookalike *state = rh_lookalike_state();
  rh_client_process *process = rh_this_process();
  rh_note_departures(state);
  rh_resume_call(state);
  process->has_announced_exit = process->knows_ending = true;
  process->ending = W_EXITCODE(status & UINT8_MAX, 0);
  if (process->ending && is_part_of_job(process) && !state->terminated)
    rh_note_failure(state, process);
  if (process->ending || !process->chosen_gpu || state->failed || has_finished(process))
    return 0;
  rh_this_caller->origin = (rh_call_origin){0};
  rh_block_thread(state, (rh_waiter){"exit", process->chosen_gpu, state, is_exit_decided,
                                     .role = RH_WAITS_TO_EXIT});
  if (!has_finished(process) && !rh_has_callbacks(state) && !state->failed)
    rh_end_as_deadlock(state, "the program exited, and left calls that could never finish");
  return 0;
}

static void add_ending(rh_string_builder *text, const rh_client_process *process,
                       const rh_program_fate *fate) {
  const bool is_program = process->pid == fate->pid && fate->has_ended;
  const int ending = is_program ? fate->ending : process->ending;
  const uint64_t unfinished = process->unfinished_calls;
  rh_append(text, "%s %s", is_program ? "the program" : rh_format_process(process).text,
            ending || (process->knows_ending && !unfinished) ? rh_process_ending(ending).text
                                                             : "ended");
  if (unfinished)
    rh_append(text, "%s with %" PRIu64 " NCCL call%s unfinished", ending ? "," : "", unfinished,
              rh_plural(unfinished));
}

static bool is_culprit(const rh_recording *recording, const rh_client_process *process) {
  const rh_result *diagnosis = recording->diagnosis;
  const int device = process->chosen_gpu ? process->chosen_gpu->ordinal : process->rank;
  return diagnosis &&
         rh_device_list_find(diagnosis->findings.items[diagnosis->findings.count - 1].culprits,
                             (rh_device_id){device}) >= 0;
}

// A process that left while others ran is named only if it may be why they could not finish.
static void add_early_leavers(rh_string_builder *text, const rh_lookalike *state,
                              const rh_program_fate *fate) {
  for (size_t i = 0, noted = 0; i < state->early_leavers.count && noted < MOST_NOTED_PROCESSES;
       i++) {
    const rh_client_process *process = state->early_leavers.items[i];
    if (!process->ending && !is_culprit(&state->recording, process) &&
        !(state->terminated && !state->is_over))
      continue;
    noted++;
    rh_append(text, "\n  earlier, ");
    add_ending(text, process, fate);
  }
}

static rh_outcome describe_run(rh_lookalike *state, const rh_program_fate *fate,
                               rh_string_builder *text) {
  if (state->failed) {
    state->recording.diagnosis = NULL;
    if (state->reported_failure)
      rh_append(text, "%s", state->reported_failure);
    else
      add_ending(text, state->failed, fate);
    return RH_OUTCOME_ERROR;
  }
  rh_outcome outcome = RH_OUTCOME_ERROR;
  if (state->is_over && state->outcome == RH_OUTCOME_COMPLETED)
    return RH_OUTCOME_COMPLETED;
  if (state->is_over) {
    outcome = state->outcome;
    rh_append(text, "%s%s", state->cause.text, state->notes.length ? state->notes.data : "");
  } else if (fate->overran) {
    outcome = RH_OUTCOME_TIMEOUT;
    rh_append(text, "the program did not end within %s",
              rh_format_time((double)fate->overran).text);
  } else if (fate->ending) {
    rh_append(text, "the program %s", rh_process_ending(fate->ending).text);
  } else if (state->terminated) {
    add_ending(text, state->terminated, fate);
  } else {
    return RH_OUTCOME_COMPLETED;
  }
  add_early_leavers(text, state, fate);
  return outcome;
}

rh_status rh_judge_run(rh_lookalike *state, const rh_program_fate *fate) {
  rh_recording *recording = &state->recording;
  rh_string_builder text = {.arena = &state->arena};
  if (!state->engine)
    RH_TRY(rh_recording_open(recording, &state->recording_arena, state->options.device_count));
  recording->outcome = describe_run(state, fate, &text);
  if (state->failed && state->failed->is_attached && state->failed->chosen_gpu)
    RH_TRY(RH_PUSH(&state->recording_arena, recording->failed,
                   (rh_device_id){state->failed->chosen_gpu->ordinal}));
  if (*state->misuse.text)
    rh_append(&text, "%s%s", text.length ? "\n  before that: " : "", state->misuse.text);
  if (*state->misuse.text && recording->outcome == RH_OUTCOME_COMPLETED)
    recording->outcome = RH_OUTCOME_ERROR;
  if (recording->outcome != RH_OUTCOME_COMPLETED)
    RH_TRY(rh_string_finish(&text, &recording->message));
  else if (state->is_over)
    recording->doubt = state->doubt;
  else if (state->follows_unknown_exit)
    recording->doubt = "a process that another followed ended without exit(), so it may have "
                       "crashed; give each its own exec";
  return rh_drop_ordered_races(recording);
}
