#include "workers/signals.h"

#include "base/arena.h"

static const int endings[] = {SIGINT, SIGTERM, SIGHUP};

rh_interruptions rh_interruptions_hold(void) {
  rh_interruptions interruptions;
  sigset_t blocked;
  sigemptyset(&interruptions.held);
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  for (size_t i = 0; i < RH_LENGTH(endings); i++) {
    struct sigaction action;
    if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL &&
        !sigismember(&blocked, endings[i]))
      sigaddset(&interruptions.held, endings[i]);
  }
  pthread_sigmask(SIG_BLOCK, &interruptions.held, NULL);
  return interruptions;
}

bool rh_interruptions_have_come(const rh_interruptions *interruptions) {
  sigset_t pending;
  bool have_come = false;
  sigpending(&pending);
  for (size_t i = 0; i < RH_LENGTH(endings); i++)
    have_come |= sigismember(&pending, endings[i]) && sigismember(&interruptions->held, endings[i]);
  return have_come;
}

void rh_interruptions_release(const rh_interruptions *interruptions) {
  pthread_sigmask(SIG_UNBLOCK, &interruptions->held, NULL);
}
