#include "workers/worker_pool.h"

#include <stdlib.h>
#include <string.h>

#include "workers/install_paths.h"

// MPI has nothing to wait on together with a socket, so under a launcher the two take short turns.
enum {
  WAIT_MILLISECONDS = 20,
  TURN_MILLISECONDS = 1
};

static rh_status hire(rh_team *team, uint32_t index) {
  if (!team->launcher)
    return rh_crew_hire_process(&team->crew, &team->vacancy, index, index);
  if (index == 0)
    return rh_launcher_hire(team->launcher, &team->crew, &team->vacancy);
  return rh_launcher_send(team->launcher, (int)index, RH_MESSAGE_HIRE, &team->vacancy,
                          sizeof team->vacancy);
}

rh_status rh_team_grow(rh_team *team, uint32_t size) {
  if (!team->launcher && strcmp(team->vacancy.backend, "mpi") == 0) {
    RH_TRY(rh_mpi_find(rh_mpi_module_path().text));
    team->size = size;
    return rh_crew_hire_through_mpirun(&team->crew, size);
  }
  for (; team->size < size; team->size++)
    RH_TRY(hire(team, team->size));
  return RH_OK;
}

rh_status rh_team_send(rh_team *team, uint32_t worker, rh_message_kind kind, const void *payload,
                       size_t size) {
  if (team->launcher && worker > 0)
    return rh_launcher_send(team->launcher, (int)worker, kind, payload, size);
  rh_crew_send(&team->crew, worker, kind, payload, size);
  return RH_OK;
}

rh_status rh_team_receive(rh_team *team, rh_message **message) {
  RH_TRY(rh_crew_receive(&team->crew, team->launcher ? 0 : WAIT_MILLISECONDS, message));
  if (*message || !team->launcher)
    return RH_OK;
  RH_TRY(rh_launcher_receive(team->launcher, message));
  return *message ? RH_OK : rh_crew_receive(&team->crew, TURN_MILLISECONDS, message);
}

static rh_status dismiss_others(rh_team *team, bool are_idle) {
  for (uint32_t worker = 1; worker < team->size; worker++)
    RH_TRY(rh_launcher_send(team->launcher, (int)worker, RH_MESSAGE_DISMISS, &are_idle,
                            sizeof are_idle));
  // Idle workers close their communicators together. Busy ones may have to be heard before any can
  // end.
  if (are_idle)
    rh_crew_dismiss(&team->crew, true);
  // What they still had to say must not be taken for news of the next run.
  for (uint32_t left = team->size; left > 1;) {
    rh_message *message = NULL;
    const rh_status status = rh_team_receive(team, &message);
    left -= message && message->kind == RH_MESSAGE_DISMISSED;
    free(message);
    RH_TRY(status);
  }
  return RH_OK;
}

void rh_team_dismiss(rh_team *team, bool are_idle) {
  if (team->launcher)
    rh_status_free(dismiss_others(team, are_idle));
  rh_crew_dismiss(&team->crew, are_idle);
}
