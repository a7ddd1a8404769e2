// Blocks SIGINT, SIGTERM and SIGHUP during a run, so that the workers are gone before this process
// is.
#ifndef RH_WORKERS_SIGNALS_H
#define RH_WORKERS_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

typedef struct rh_signal_block {
  sigset_t blocked_here;
} rh_signal_block;

// Signals that the process ignores, as under nohup, stay ignored.
rh_signal_block rh_signals_block(void);

bool rh_signals_pending(const rh_signal_block *signals);

// If one is pending, it ends the process here.
void rh_signals_unblock(const rh_signal_block *signals);

#endif
