// A user's program and all its descendants, none of which outlives this process. A keeper process
// stands between, which adopts them, and ends them even if this one is killed.
#ifndef RH_WORKERS_PROGRAM_H
#define RH_WORKERS_PROGRAM_H

#include "base/text.h"

typedef struct rh_kept_program {
  int keeper;
  int socket; // to the keeper
  int pid;
  bool has_ended;
  int ending; // as waitpid gives it
} rh_kept_program;

// `words` end with NULL. This process must have no other threads yet.
rh_status rh_program_start(const char *const *words, bool diverts_output, rh_kept_program *program);

// Waits up to `timeout` for the program's first process to end, and returns whether it has.
bool rh_program_wait(rh_kept_program *program, rh_nanoseconds timeout);

// Ends what is left: by SIGTERM, so that a launcher can clean up, and after a while by SIGKILL.
void rh_program_end(rh_kept_program *program);

#endif
