#include "import/nccl_tests/failure_line.h"

#include <string.h>

enum {
  LONGEST_ERROR = 300
};

// The priorities of failure lines. A lower one says more about the cause.
enum {
  OF_ERROR,
  OF_LOST_PEER, // the host that says so is not where the fault lies
  OF_SCHEDULER,
  OF_SIGNAL_ON_HOST,
  OF_SIGNAL,
  OF_EXIT_ON_HOST,
  OF_EXIT,
};

// The forms of failure lines. A position counts words from the first of the phrase.
static const struct form {
  const char *phrase;
  unsigned priority;
  int start;
  int host; // or 0
  bool is_timeout;
} forms[] = {
    // nccl-tests.
    {"Test CUDA failure", OF_ERROR, 0, -1},
    {"Test NCCL failure", OF_ERROR, 0, -1},
    {"Test timeout", OF_ERROR, 0, -1, .is_timeout = true},
    {"Invalid number of GPUs:", OF_ERROR},
    {"Test failure", OF_EXIT_ON_HOST, 0, -3},
    // Slurm.
    {"DUE TO TIME LIMIT", OF_SCHEDULER, -7, -4, .is_timeout = true},
    {"CANCELLED AT", OF_SIGNAL, -4},
    {"srun: error: Node failure on", OF_SCHEDULER, 0, 5},
    // Open MPI.
    {"noticed that process rank", OF_SIGNAL_ON_HOST, -1, 10},
    {"Process received signal", OF_SIGNAL, 0, -1},
    {"time limit for job execution has been reached", OF_SCHEDULER, .is_timeout = true},
    {"has lost communication with a remote daemon.", OF_SIGNAL, -1},
    {"has exited due to process rank", OF_EXIT, -1},
    {"MPI_ABORT was invoked", OF_EXIT},
    {"detected that one or more processes exited", OF_EXIT, -1},
    {"job terminated normally but", OF_EXIT, -1},
    // MPICH, UCX and the shell.
    {"BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES", OF_EXIT},
    {"Caught signal", OF_SIGNAL},
    {"Segmentation fault", OF_SIGNAL},
    {"(core dumped)", OF_SIGNAL, -1},
};

static bool has(const rh_line *line, const char *phrase) {
  return rh_line_find(line, phrase) != SIZE_MAX;
}

// `srun: error: HOST: task 3: Killed`. Not all of srun's errors end a job.
static bool find_ended_task(const rh_line *line, rh_failure_line *found) {
  const size_t at = rh_line_find(line, "srun: error:");
  const char *task = at == SIZE_MAX ? "" : rh_line_word(line, at + 3);
  if (strcmp(task, "task") != 0 && strcmp(task, "tasks") != 0)
    return false;
  // When one task fails, srun terminates the others.
  const unsigned priority = has(line, "Terminated") ? OF_EXIT
                            : has(line, "Exited")   ? OF_EXIT_ON_HOST
                                                    : OF_SIGNAL_ON_HOST;
  *found = (rh_failure_line){at, at + 2, priority, .is_exit = priority >= OF_EXIT_ON_HOST};
  return true;
}

// nccl-tests gives a place in its source, which tells its lines from a test harness's.
static bool is_confirmed(const rh_line *line, const struct form *form, size_t at) {
  if (strcmp(form->phrase, "Test failure") == 0)
    return strstr(rh_line_word(line, at + 2), ".cu") != NULL;
  return strcmp(form->phrase, "Test timeout") != 0 || strstr(rh_line_word(line, at + 3), ".cu");
}

static size_t word_at(const rh_line *line, size_t at, int offset) {
  const ptrdiff_t index = (ptrdiff_t)at + offset;
  return index >= 0 && (size_t)index < line->count ? (size_t)index : SIZE_MAX;
}

bool rh_failure_line_find(const rh_line *line, rh_failure_line *found) {
  if (find_ended_task(line, found))
    return true;
  for (const struct form *form = forms; form < forms + RH_LENGTH(forms); form++) {
    const size_t at = rh_line_find(line, form->phrase);
    if (at == SIZE_MAX || !is_confirmed(line, form, at))
      continue;
    const size_t start = word_at(line, at, form->start);
    *found =
        (rh_failure_line){.start = start == SIZE_MAX ? 0 : start,
                          .host = form->host ? word_at(line, at, form->host) : SIZE_MAX,
                          .priority = has(line, "'remote process") ? OF_LOST_PEER : form->priority,
                          .is_timeout = form->is_timeout,
                          .is_of_nccl_tests = form->priority == OF_ERROR && form->host,
                          .is_exit = form->priority >= OF_EXIT_ON_HOST};
    return true;
  }
  return false;
}

rh_status rh_failure_line_read(rh_arena *arena, const rh_line *line, const rh_failure_line *found,
                               rh_sweep_failure *failure) {
  const char *host = rh_line_word(line, found->host);
  rh_string_builder error = {.arena = arena};
  for (size_t i = found->start; i < line->count && error.length < LONGEST_ERROR; i++)
    rh_append(&error, "%s%s", error.length ? " " : "", rh_format("%s", line->words[i]).text);
  *failure =
      (rh_sweep_failure){line->number, found->is_timeout ? RH_OUTCOME_TIMEOUT : RH_OUTCOME_ERROR};
  // It comes as `host`, `host:` or `[host:pid]`.
  host += *host == '[';
  const int length = (int)strcspn(host, ":");
  if (length)
    RH_TRY(rh_arena_copy_string(arena, rh_format("%.*s", length, host).text, &failure->host));
  return rh_string_finish(&error, &failure->error);
}
