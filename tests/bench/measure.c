// bench_measure COMMAND...: prints its seconds on the clock, its seconds of CPU, and its peak MiB.
// The command's own output goes to standard error. GNU time would round to 10 ms.
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"

static double seconds(struct timeval time) {
  return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv) {
  if (argc < 2) {
    fputs("Usage: bench_measure COMMAND...\n", stderr);
    return 2;
  }
  const rh_nanoseconds start = rh_monotonic_time();
  const pid_t child = fork();
  if (child == 0) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp(argv[1], argv + 1);
    perror(argv[1]);
    _exit(127);
  }
  int status;
  struct rusage usage;
  if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0) {
    fprintf(stderr, "bench_measure: %s failed\n", argv[1]);
    return 1;
  }
  printf("%.4f %.4f %.1f\n", (double)(rh_monotonic_time() - start) / RH_SECOND,
         seconds(usage.ru_utime) + seconds(usage.ru_stime), (double)usage.ru_maxrss / 1024);
  return 0;
}
