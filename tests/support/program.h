// Runs the program's own `main` in a child of the test, which can so change the world around it.
#ifndef TESTS_SUPPORT_PROGRAM_H
#define TESTS_SUPPORT_PROGRAM_H

#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/shell.h"

// src/cli/main.c, compiled under this name.
int rehearse_main(int argc, char **argv);

enum {
  MOST_WORDS = 16,
  LONGEST_OUTPUT = 1 << 16,
  BY_SIGNAL = 128
};

typedef struct command_line {
  char text[512];
  char *argv[MOST_WORDS + 1];
  int argc;
} command_line;

// `words` are separated by spaces.
static inline void split_words(const char *words, command_line *line) {
  *line = (command_line){0};
  optind = 0;
  snprintf(line->text, sizeof line->text, "rehearse %s", words);
  for (char *rest = line->text; rest && line->argc < MOST_WORDS;)
    line->argv[line->argc++] = strsep(&rest, " ");
}

static inline int call_main(const char *words) {
  command_line line;
  split_words(words, &line);
  return rehearse_main(line.argc, line.argv);
}

static inline const char *drain(int file, char text[LONGEST_OUTPUT]) {
  const ssize_t size = pread(file, text, LONGEST_OUTPUT - 1, 0);
  close(file);
  text[RH_MAX_OF(size, 0)] = '\0';
  return text;
}

// The child exits with what `life` returns, or with BY_SIGNAL plus a signal's number. The reply is
// valid until the next call.
static inline reply in_child(int (*life)(const char *words), const char *words) {
  static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  static char texts[2][LONGEST_OUTPUT];
  const int out = memfd_create("out", 0);
  const int err = memfd_create("err", 0);
  int status = 0;
  fflush(NULL);
  const pid_t child = fork();
  if (child == 0) {
    // cmocka would catch these, and go on with the tests.
    for (size_t i = 0; i < RH_LENGTH(crashes); i++)
      signal(crashes[i], SIG_DFL);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    _exit(life(words));
  }
  require(child > 0 && waitpid(child, &status, 0) == child, "cannot run %s", words);
  return (reply){WIFEXITED(status) ? WEXITSTATUS(status) : BY_SIGNAL + WTERMSIG(status),
                 drain(out, texts[0]), drain(err, texts[1])};
}

#endif
