#include "mock/lookalike/client/own_server.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mock/lookalike/protocol/messages.h"

static char program[PATH_MAX + sizeof "/../rehearse"];

// The library's path may be relative, so this runs before the program can change its folder.
__attribute__((constructor)) static void find_program(void) {
  Dl_info library;
  char path[PATH_MAX];
  if (dladdr(program, &library) && realpath(library.dli_fname, path))
    snprintf(program, sizeof program, "%.*s/../rehearse", (int)(strrchr(path, '/') - path), path);
}

static int spawn(int listener) {
  char command[] = RH_SERVER_COMMAND;
  posix_spawn_file_actions_t actions;
  pid_t child;
  int error = posix_spawn_file_actions_init(&actions);
  if (error)
    return error;
  error = posix_spawn_file_actions_adddup2(&actions, listener, STDIN_FILENO);
  if (!error)
    error =
        posix_spawn(&child, program, &actions, NULL, (char *[]){program, command, NULL}, environ);
  posix_spawn_file_actions_destroy(&actions);
  // The child leaves the server to a child of its own.
  while (!error && waitpid(child, NULL, 0) < 0 && errno == EINTR)
    continue;
  return error;
}

int rh_start_own_server(const char *address) {
  const int listener = rh_listen_at(address);
  if (listener < 0)
    return errno;
  const int error = spawn(listener);
  close(listener);
  return error;
}
