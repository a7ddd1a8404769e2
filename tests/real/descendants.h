// Keeps track of the processes that a test has started, and of theirs.
#ifndef TESTS_REAL_DESCENDANTS_H
#define TESTS_REAL_DESCENDANTS_H

#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "support/check.h"

// Generous, since only a test that fails waits this long.
#define await(condition)                               \
  for (int turns = 0; !(condition); poll(NULL, 0, 10)) \
  require(++turns < 6000, "waited in vain for " #condition)

// Orphans then become this process's children, so none can go unnoticed.
static inline void adopt_orphans(void) {
  assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
}

static inline bool no_process_is_left(void) {
  pid_t ended = 1;
  while (ended > 0)
    ended = waitpid(-1, NULL, WNOHANG);
  return ended < 0;
}

// Empty if its process has gone.
static inline rh_short_string first_line_of(const char *path) {
  rh_short_string line = {""};
  FILE *file = fopen(path, "r");
  if (file && fgets(line.text, sizeof line.text, file))
    line.text[strcspn(line.text, "\n")] = '\0';
  if (file)
    fclose(file);
  return line;
}

static inline bool is_descendant(pid_t process) {
  while (process > 1 && process != getpid()) {
    // It reads "ID (NAME) S PARENT ...".
    const rh_short_string stat = first_line_of(rh_format("/proc/%d/stat", process).text);
    const char *name_end = strrchr(stat.text, ')');
    process = name_end ? (pid_t)strtol(name_end + strlen(") S "), NULL, 10) : 0;
  }
  return process == getpid();
}

// The worker of this test's in which a host thread of that device is running, or 0.
static inline pid_t worker_of(int device) {
  glob_t threads = {0};
  pid_t found = 0;
  glob("/proc/[0-9]*/task/*/comm", 0, NULL, &threads);
  for (size_t i = 0; !found && i < threads.gl_pathc; i++) {
    const pid_t process = (pid_t)strtol(threads.gl_pathv[i] + strlen("/proc/"), NULL, 10);
    if (strcmp(first_line_of(threads.gl_pathv[i]).text, rh_format("device %d", device).text) == 0 &&
        is_descendant(process))
      found = process;
  }
  globfree(&threads);
  return found;
}

#endif
