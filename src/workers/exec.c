#include "workers/exec.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/units.h"
#include "mock/lookalike/protocol/messages.h"
#include "mock/lookalike/server/server.h"
#include "workers/install_paths.h"
#include "workers/program.h"

#define LOOKING_PERIOD (10000 * RH_MICROSECOND)

// What a program that has ended left running gets this long, unless it is making calls.
#define GRACE (2 * RH_SECOND)

// An mpirun that gets a signal while it is ending its ranks crashes, and leaves their shared
// memory.
#define MPIRUN_ENDING (4 * RH_SECOND)

rh_status rh_prepend_folder(rh_arena *arena, const char *variable, const char *folder) {
  if (strpbrk(folder, ":;"))
    return RH_FAIL(RH_UNAVAILABLE, "%s: %s cannot hold a path with ':' or ';'; move rehearse",
                   folder, variable);
  const char *others = getenv(variable);
  rh_string_builder text = {.arena = arena};
  const char *list;
  rh_append(&text, "%s%s%s", folder, others && *others ? ":" : "", others ? others : "");
  RH_TRY(rh_string_finish(&text, &list));
  return setenv(variable, list, 1) == 0 ? RH_OK : RH_OUT_OF_MEMORY;
}

static rh_status set_environment(rh_arena *arena, const rh_target_program *program,
                                 const char *address) {
  const rh_path folder = rh_lookalike_folder();
  if (access(folder.text, F_OK) != 0)
    return RH_FAIL(RH_UNAVAILABLE, "%s: the look-alike is missing; build or install rehearse again",
                   folder.text);
  RH_TRY(rh_prepend_folder(arena, "LD_LIBRARY_PATH", folder.text));
  RH_TRY(rh_prepend_folder(arena, "PYTHONPATH", rh_adapter_folder().text));
  rh_string_builder text = {.arena = arena};
  const char *client;
  rh_append(&text, "%s/librehearse-client.so", folder.text);
  RH_TRY(rh_string_finish(&text, &client));
  setenv("REHEARSE_CLIENT", client, 1);
  setenv("REHEARSE_DEVICES", rh_format("%u", program->device_count).text, 1);
  setenv(RH_SERVER_VARIABLE, address, 1);
  // What the user's shell says of this machine's own GPUs does not apply.
  unsetenv("CUDA_VISIBLE_DEVICES");
  return RH_OK;
}

// Returns whether the program ran past its deadline. The server is given a moment more than that,
// since it can say where the threads wait.
static bool await_end(rh_kept_program *kept, rh_nanoseconds deadline,
                      const rh_signal_block *signals) {
  rh_nanoseconds ended_at = 0;
  while (!rh_server_has_verdict() && !rh_signals_pending(signals)) {
    const bool has_ended = rh_program_wait(kept, LOOKING_PERIOD);
    const rh_nanoseconds now = rh_monotonic_time();
    if (deadline && now > rh_time_after(deadline, RH_SECOND))
      return true;
    if (!has_ended)
      continue;
    ended_at = ended_at ? ended_at : now;
    const rh_server_clients clients = rh_server_count_clients();
    if (!clients.all || (now > ended_at + GRACE && (kept->ending || !clients.calling)))
      break;
    poll(NULL, 0, 1);
  }
  return false;
}

static rh_status run(const rh_target_program *program, int listener, const rh_signal_block *signals,
                     rh_recording *recording) {
  const rh_nanoseconds deadline =
      program->deadline ? rh_time_after(rh_monotonic_time(), program->deadline) : 0;
  rh_kept_program kept;
  RH_TRY(rh_program_start(program->words, program->diverts_output, &kept));
  rh_status status = rh_server_start(
      listener, &(rh_lookalike_options){program->device_count, program->follows_world_size,
                                        .is_under_exec = true, .finds_races = !program->skips_races,
                                        .ignores_reported_races = program->skips_races,
                                        .deadline = deadline, .ancestor = kept.keeper});
  if (!rh_failed(status)) {
    const bool is_late = await_end(&kept, deadline, signals);
    status = rh_server_finish(
        &(rh_program_fate){kept.pid, kept.has_ended, kept.ending, is_late ? program->deadline : 0},
        recording);
  }
  if (rh_server_count_clients().has_lost_mpi_rank)
    rh_program_wait(&kept, MPIRUN_ENDING);
  rh_program_end(&kept);
  return status;
}

rh_status rh_target_program_run(rh_arena *arena, const rh_target_program *program,
                                const rh_signal_block *signals, rh_recording *recording) {
  const rh_server_address address = rh_new_server_address();
  RH_TRY(set_environment(arena, program, address.text));
  const int listener = rh_listen_at(address.text);
  if (listener < 0)
    return RH_FAIL(RH_UNAVAILABLE, "cannot listen for the program's calls: %s", strerror(errno));
  return run(program, listener, signals, recording);
}
