// Divides a sweep among the tasks of a Slurm step, through files beside their database. The first
// task to come to a member claims it, and the others read its events from the claim. No task waits
// for another to start, since the others may have commands of their own.
//
//   DATABASE.claims/STEP/COMMAND.TURN.taskN   task N met the command for the TURNth time
//   DATABASE.claims/STEP/COMMAND.TURN.MEMBER  the number of the task that claimed it, and its
//   events
#ifndef RH_SWEEP_CLAIMS_H
#define RH_SWEEP_CLAIMS_H

#include <pthread.h>

#include "sweep/event_log.h"
#include "workers/launcher.h"

typedef struct rh_claims {
  rh_arena arena;
  const char *folder; // the step's
  const char *prefix; // of this turn's files
  uint32_t task;
  FILE *presence; // this task's file, which it touches while it works, and fills when it leaves
  pthread_t toucher;
  bool is_touching;
  int stop[2];    // a pipe that ends that thread
  rh_map watched; // what was last seen of other tasks' files
} rh_claims;

// `command` covers the command line and the inputs. The caller leaves whatever happens.
rh_status rh_claims_join(rh_claims *claims, const char *database, rh_job_step step, rh_key command);
void rh_claims_leave(rh_claims *claims);

// `*claim` takes the member's events, and the caller closes it. It is NULL if another task has it.
rh_status rh_claims_try(const rh_claims *claims, const rh_member *member, FILE **claim);

// Tells the new events of a member that another task has. If that task is gone, the member fails.
rh_status rh_claims_follow(rh_claims *claims, rh_log_reader *reader);

#endif
