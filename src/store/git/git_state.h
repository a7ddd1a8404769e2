// Asks git about the repository that a file lies in, and runs nothing that its configuration names.
#ifndef RH_STORE_GIT_GIT_STATE_H
#define RH_STORE_GIT_GIT_STATE_H

#include <stdbool.h>

typedef struct rh_git_state {
  char commit[65]; // empty outside a repository, before its first commit, or without git
  bool knows_dirty;
  bool is_dirty; // a tracked file differs from the commit
} rh_git_state;

// Falls back on the working folder's repository if `path` is NULL, no file, or in none. An answer
// is reused for some seconds, so that a sweep does not start git for each run.
rh_git_state rh_git_state_of(const char *path);

#endif
