#include "workers/signals.h"

#include "base/arena.h"

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

rh_signal_block rh_signals_block(void) {
  rh_signal_block signals;
  sigset_t blocked;
  sigemptyset(&signals.blocked_here);
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  for (size_t i = 0; i < RH_LENGTH(stop_signals); i++) {
    struct sigaction action;
    if (sigaction(stop_signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL &&
        !sigismember(&blocked, stop_signals[i]))
      sigaddset(&signals.blocked_here, stop_signals[i]);
  }
  pthread_sigmask(SIG_BLOCK, &signals.blocked_here, NULL);
  return signals;
}

bool rh_signals_pending(const rh_signal_block *signals) {
  sigset_t pending;
  bool is_pending = false;
  sigpending(&pending);
  for (size_t i = 0; i < RH_LENGTH(stop_signals); i++)
    is_pending |= sigismember(&pending, stop_signals[i]) &&
                  sigismember(&signals->blocked_here, stop_signals[i]);
  return is_pending;
}

void rh_signals_unblock(const rh_signal_block *signals) {
  pthread_sigmask(SIG_UNBLOCK, &signals->blocked_here, NULL);
}
