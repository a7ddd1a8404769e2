#include "workers/program.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/map.h"
#include "base/units.h"
#include "import/input_file.h"
#include "workers/subprocess.h"

#define GRACE (4 * RH_SECOND)

// One that is stuck in the kernel may not die, and must not hold up the result.
#define LONGEST_ENDING (14 * RH_SECOND)

typedef struct start_report {
  int error;
  int pid;
} start_report;

// Returns whether any child is left.
static bool reap_all(int socket, int program) {
  int ending;
  int child;
  while ((child = waitpid(-1, &ending, WNOHANG)) > 0)
    if (child == program)
      send(socket, &ending, sizeof ending, MSG_NOSIGNAL);
  return child == 0;
}

// A signal that the keeper got went to its whole process group. A second would make a launcher
// there give up its cleaning.
static bool has_had_signal(int child) {
  sigset_t pending;
  sigpending(&pending);
  return getpgid(child) == getpgrp() &&
         (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
          sigismember(&pending, SIGHUP));
}

// The keeper adopts what its children leave, so ending children until it has none ends them all.
static void end_descendants(int socket) {
  const rh_nanoseconds start = rh_monotonic_time();
  rh_arena arena = {0};
  rh_map warned = {0};
  for (rh_nanoseconds spent = 0; reap_all(socket, 0) && spent < LONGEST_ENDING;
       spent = rh_monotonic_time() - start) {
    rh_process_ids children = {0};
    rh_list_children(&arena, getpid(), &children);
    for (size_t i = 0; i < children.count; i++) {
      const rh_key key = rh_key_of(NULL, (uint64_t)children.items[i]);
      if (spent >= GRACE || (!rh_map_get(&warned, key) && !has_had_signal(children.items[i])))
        kill(children.items[i], spent >= GRACE ? SIGKILL : SIGTERM);
      rh_status_free(rh_map_put(&warned, &arena, key, &warned));
    }
    poll(NULL, 0, 2);
  }
}

// A terminal's signals reach the keeper too, and it must outlast them.
static _Noreturn void keep(const char *const *words, bool diverts_output, int socket) {
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, NULL);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  struct pollfd watched[] = {{socket, POLLIN, 0}, {signalfd(-1, &signals, SFD_CLOEXEC), POLLIN, 0}};
  const rh_process_options options = {.diverts_output = diverts_output,
                                      .signal_if_orphaned = SIGKILL};
  start_report report = {0};
  report.error = watched[1].fd < 0 ? errno : rh_process_start(words, options, &report.pid);
  send(socket, &report, sizeof report, MSG_NOSIGNAL);
  while (!watched[0].revents) {
    struct signalfd_siginfo taken;
    if (poll(watched, RH_LENGTH(watched), -1) > 0 && watched[1].revents &&
        read(watched[1].fd, &taken, sizeof taken) > 0)
      reap_all(socket, report.pid);
  }
  end_descendants(socket);
  _exit(EXIT_SUCCESS);
}

rh_status rh_program_start(const char *const *words, bool diverts_output,
                           rh_kept_program *program) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
    return RH_FAIL(RH_UNAVAILABLE, "cannot start %s: %s", words[0], strerror(errno));
  *program = (rh_kept_program){fork(), sockets[0]};
  if (program->keeper == 0) {
    close(sockets[0]);
    keep(words, diverts_output, sockets[1]);
  }
  start_report report = {program->keeper < 0 ? errno : ECHILD};
  close(sockets[1]);
  while (recv(program->socket, &report, sizeof report, 0) < 0 && errno == EINTR)
    continue;
  program->pid = report.pid;
  if (!report.error)
    return RH_OK;
  rh_program_end(program);
  return rh_input_failure(words[0], report.error);
}

bool rh_program_wait(rh_kept_program *program, rh_nanoseconds timeout) {
  const struct timespec limit = {timeout / RH_SECOND, timeout % RH_SECOND};
  if (program->has_ended ||
      ppoll(&(struct pollfd){program->socket, POLLIN, 0}, 1, &limit, NULL) <= 0)
    return program->has_ended;
  // A keeper that is killed takes the program with it.
  program->ending = SIGKILL;
  recv(program->socket, &program->ending, sizeof program->ending, 0);
  program->has_ended = true;
  return true;
}

void rh_program_end(rh_kept_program *program) {
  close(program->socket);
  while (program->keeper > 0 && waitpid(program->keeper, NULL, 0) < 0 && errno == EINTR)
    continue;
  program->socket = program->keeper = -1;
}
