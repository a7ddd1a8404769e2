// Puts off Ctrl-C and its like, so that the workers are gone before this process is.
#ifndef RH_WORKERS_SIGNALS_H
#define RH_WORKERS_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

typedef struct rh_interruptions {
  sigset_t held;
} rh_interruptions;

// Signals that the process ignores, as under nohup, stay ignored.
rh_interruptions rh_interruptions_hold(void);

bool rh_interruptions_have_come(const rh_interruptions *interruptions);

// If one has come, it ends the process here.
void rh_interruptions_release(const rh_interruptions *interruptions);

#endif
