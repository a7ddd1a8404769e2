#include "workers/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"

// posix_spawn cannot ask for a signal at the parent's death, so this does what it would, with a
// pipe for the error. It runs in the parent's memory, so it makes system calls only.
static _Noreturn void exec_child(const char *const *words, rh_process_options options, pid_t parent,
                                 int errors) {
  char *const *arguments;
  memcpy(&arguments, &words, sizeof arguments); // execvp's type is older than const
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  prctl(PR_SET_PDEATHSIG, options.signal_if_orphaned);
  if (options.has_no_input)
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  if (options.input)
    dup2(options.input, STDIN_FILENO);
  if (options.diverts_output)
    dup2(STDERR_FILENO, STDOUT_FILENO);
  if (getppid() == parent)
    execvp(words[0], arguments);
  const int error = errno;
  _exit(write(errors, &error, sizeof error) < 0 ? 126 : 127);
}

// Some fabrics forbid fork after MPI_Init, since it makes their registered pages copy-on-write.
static pid_t start(const char *const *words, rh_process_options options, pid_t parent, int errors) {
  const pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
  if (child == 0)
    exec_child(words, options, parent, errors); // NOLINT(clang-analyzer-unix.Vfork)
  return child;
}

int rh_process_start(const char *const *words, rh_process_options options, int *child) {
  const pid_t parent = getpid();
  int errors[2];
  if (pipe2(errors, O_CLOEXEC) != 0)
    return errno;
  *child = start(words, options, parent, errors[1]);
  int error = *child < 0 ? errno : 0;
  close(errors[1]);
  if (*child > 0 && read(errors[0], &error, sizeof error) > 0)
    waitpid(*child, NULL, 0);
  close(errors[0]);
  return error;
}

bool rh_process_reap(int child, rh_nanoseconds timeout, int *ending) {
  const rh_nanoseconds deadline = rh_time_after(rh_monotonic_time(), timeout);
  while (waitpid(child, ending, WNOHANG) == 0) {
    if (rh_monotonic_time() >= deadline)
      return false;
    poll(NULL, 0, 2);
  }
  return true;
}

void rh_process_kill(int child) {
  kill(child, SIGKILL);
  // One that is stuck in a GPU's driver may not die at once, and must not hold up the result.
  rh_process_reap(child, 10 * RH_SECOND, NULL);
}
