// Child processes that do not outlive this one.
#ifndef RH_WORKERS_SUBPROCESS_H
#define RH_WORKERS_SUBPROCESS_H

#include "base/text.h"
#include "mock/lookalike/server/process_files.h"

typedef struct rh_process_options {
  bool has_no_input;
  bool diverts_output; // to standard error
  int signal_if_orphaned;
  int input; // the descriptor that becomes its standard input; 0 is this process's
} rh_process_options;

// `words` end with NULL, and go to the program as they are, through no shell. Returns 0 or an
// errno.
int rh_process_start(const char *const *words, rh_process_options options, int *child);

// Waits up to `timeout` for the child to end. Returns false if it has not.
bool rh_process_reap(int child, rh_nanoseconds timeout, int *ending);

// Kills and reaps it.
void rh_process_kill(int child);

#endif
