// All the workers of one run, whether this process started them or a launcher's other ranks did.
#ifndef RH_WORKERS_WORKER_POOL_H
#define RH_WORKERS_WORKER_POOL_H

#include "workers/mpi_relay.h"

// Start with the first two set.
typedef struct rh_team {
  rh_vacancy vacancy;
  const rh_mpi *launcher; // or NULL
  rh_crew crew;
  uint32_t size;
} rh_team;

// Hires until there are `size`.
rh_status rh_team_grow(rh_team *team, uint32_t size);

rh_status rh_team_send(rh_team *team, uint32_t worker, rh_message_kind kind, const void *payload,
                       size_t size);

// Waits a short while at most. `*message` may be NULL; the caller frees it.
rh_status rh_team_receive(rh_team *team, rh_message **message);

void rh_team_dismiss(rh_team *team, bool are_idle);

#endif
