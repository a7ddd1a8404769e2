#include "store/git/git_state.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/text.h"

enum {
  PATIENCE_MS = 1000,
  REUSE_SECONDS = 30,
  MOST_ARGUMENTS = 128,
  OUTPUT_SIZE = 4096,
};

typedef struct command {
  union {
    const char *words[MOST_ARGUMENTS];
    char *for_spawn[MOST_ARGUMENTS]; // posix_spawn changes none, though its types allow it
  };
  size_t count;
} command;

// Cuts a real path down to the nearest folder that has a `.git`.
static bool find_root(char path[PATH_MAX]) {
  for (;;) {
    char marker[PATH_MAX + sizeof "/.git"];
    snprintf(marker, sizeof marker, "%s/.git", path);
    if (access(marker, F_OK) == 0)
      return true;
    char *slash = strrchr(path, '/');
    if (!slash)
      return false;
    *slash = '\0';
  }
}

static void add_words(command *c, const char *const *words) {
  for (; *words; words++)
    c->words[c->count++] = *words;
}

#define ADD(c, ...) add_words((c), (const char *const[]){__VA_ARGS__, NULL})

static command git_in(const char *root) {
  command c = {0};
  ADD(&c, "git", "-C", *root ? root : "/", "-c", "core.fsmonitor=", "-c",
      "core.hooksPath=/dev/null");
  return c;
}

// Variables such as GIT_DIR, which hooks set, would lead git to another repository. A partial clone
// may not fetch, since the configuration says how that is done.
static bool spawn(const command *c, int output, pid_t *child) {
  static const char *const kept[] = {"PATH=", "HOME=", "XDG_CONFIG_HOME="};
  command variables = {0};
  ADD(&variables, "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=");
  for (char **at = environ; at && *at && variables.count + 1 < MOST_ARGUMENTS; at++)
    for (size_t i = 0; i < RH_LENGTH(kept); i++)
      if (rh_starts_with(*at, kept[i]))
        ADD(&variables, *at);
  posix_spawn_file_actions_t actions;
  if (posix_spawn_file_actions_init(&actions) != 0)
    return false;
  const bool has_started =
      posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
      posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0 &&
      posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
      posix_spawnp(child, "git", &actions, NULL, c->for_spawn, variables.for_spawn) == 0;
  posix_spawn_file_actions_destroy(&actions);
  return has_started;
}

// Reads as much of the output as fits. Returns false if git did not start or took too long.
static bool read_output(const command *c, char text[OUTPUT_SIZE]) {
  int ends[2];
  pid_t child;
  size_t length = 0;
  ssize_t got = -1;
  if (pipe2(ends, O_CLOEXEC) != 0)
    return false;
  const bool has_started = spawn(c, ends[1], &child);
  close(ends[1]);
  while (has_started && got && poll(&(struct pollfd){ends[0], POLLIN}, 1, PATIENCE_MS) > 0 &&
         (got = read(ends[0], text + length, OUTPUT_SIZE - 1 - length)) >= 0)
    length += (size_t)got;
  close(ends[0]);
  text[length] = '\0';
  if (has_started && got)
    kill(child, SIGKILL);
  if (has_started)
    waitpid(child, NULL, 0);
  return !got;
}

// To see whether a file has changed, git would pass it through the filter that is configured for
// it. This empties each setting of each filter. `settings` holds the words that are added.
static bool turn_filters_off(const char *root, command *status, char settings[2 * OUTPUT_SIZE]) {
  char names[OUTPUT_SIZE], *rest;
  command list = git_in(root);
  ADD(&list, "config", "--name-only", "--get-regexp", "^filter\\.");
  // Git would take a name's own '=' for the start of the value.
  if (!read_output(&list, names) || strlen(names) == OUTPUT_SIZE - 1 || strchr(names, '='))
    return false;
  for (char *name = strtok_r(names, "\n", &rest); name; name = strtok_r(NULL, "\n", &rest)) {
    if (status->count >= MOST_ARGUMENTS - 16)
      return false;
    ADD(status, "-c", settings);
    settings += snprintf(settings, strlen(name) + sizeof "=", "%s=", name) + 1;
  }
  return true;
}

static void take_commit(rh_git_state *state, const char *text) {
  const size_t length = strspn(text, "0123456789abcdef");
  if ((length == 40 || length == 64) && text[length] == '\n')
    memcpy(state->commit, text, length);
}

static rh_git_state ask_git(const char *root) {
  static const char heading[] = "# branch.oid ";
  rh_git_state state = {0};
  char text[OUTPUT_SIZE], settings[2 * OUTPUT_SIZE];
  command status = git_in(root), head = status;
  const bool is_safe = turn_filters_off(root, &status, settings);
  // A submodule has a configuration of its own, so git does not look inside one.
  ADD(&status, "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames",
      "--untracked-files=no", "--ignore-submodules=dirty");
  if (is_safe && read_output(&status, text) && rh_starts_with(text, heading)) {
    take_commit(&state, text + strlen(heading));
    state.knows_dirty = *state.commit;
    for (const char *end = text; (end = strchr(end, '\n')) && *++end;)
      state.is_dirty |= *end != '#';
    return state;
  }
  ADD(&head, "rev-parse", "--verify", "--quiet", "HEAD");
  if (read_output(&head, text))
    take_commit(&state, text);
  return state;
}

rh_git_state rh_git_state_of(const char *path) {
  static _Thread_local struct {
    char root[PATH_MAX];
    time_t until;
    rh_git_state state;
  } last;
  char root[PATH_MAX];
  if (!(path && rh_is_plain_file(path) && realpath(path, root) && find_root(root)) &&
      !(realpath(".", root) && find_root(root)))
    return (rh_git_state){0};
  if (time(NULL) >= last.until || strcmp(root, last.root) != 0) {
    last.state = ask_git(root);
    last.until = time(NULL) + REUSE_SECONDS;
    memcpy(last.root, root, strlen(root) + 1);
  }
  return last.state;
}
