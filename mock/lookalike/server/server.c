#include "mock/lookalike/server/server.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/units.h"
#include "mock/lookalike/recorder.h"
#include "mock/lookalike/server/dispatch.h"
#include "mock/lookalike/server/endings.h"
#include "mock/lookalike/server/process_files.h"
#include "mock/lookalike/server/stall_detector.h"
#include "mock/lookalike/waits.h"
#include "real/nccl/lookalike.h"

// After a process has failed, the others get this long to print what they have to say.
#define GRACE_AFTER_FAILURE (2 * RH_SECOND)
#define LONGEST_WAIT_FOR_OUTPUT (RH_SECOND / 2)

enum {
  FIRST_CLIENT_MILLISECONDS = 10000
};

typedef struct connection {
  int socket;
  int pid;
} connection;

static int server_listener;

static bool welcome(int socket, bool is_welcome) {
  return rh_send_packet(socket, &is_welcome, sizeof is_welcome, -1) && is_welcome;
}

static void serve_process(rh_lookalike *state, const connection *c, const rh_greeting *greeting,
                          int memory) {
  rh_client_process *process;
  const int handle = rh_open_process_handle(c->pid);
  pthread_mutex_lock(&state->lock);
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, process, 1));
  *process = (rh_client_process){
      c->pid, c->socket,  handle,
      memory, .rank = -1, .is_forked_after_initializing = greeting->is_forked_after_initializing};
  rh_read_variables(state, process, greeting->environment);
  rh_note_arrival(state, process);
  pthread_mutex_unlock(&state->lock);
  // The client sends nothing more, so this returns when the process ends.
  if (welcome(c->socket, true))
    rh_receive_packet(c->socket, &(char){0}, 1, NULL);
  shutdown(c->socket, SHUT_RDWR);
  pthread_mutex_lock(&state->lock);
  rh_note_departures(state);
  assert(process->is_gone);
  if (!state->options.is_under_exec && !state->live_processes.count)
    _exit(EXIT_SUCCESS);
  pthread_mutex_unlock(&state->lock);
  if (handle >= 0)
    close(handle);
}

// A process that has started another program under its pid is there twice for a moment.
static rh_client_process *find_process(const rh_lookalike *state, int pid) {
  for (size_t i = state->live_processes.count; i-- > 0;)
    if (state->live_processes.items[i]->pid == pid)
      return state->live_processes.items[i];
  return NULL;
}

static void serve_thread(rh_lookalike *state, const connection *c, const rh_greeting *greeting) {
  rh_caller caller = {
      .thread = greeting->thread, .socket = c->socket, .wakeup = PTHREAD_COND_INITIALIZER};
  pthread_mutex_lock(&state->lock);
  rh_client_process *process = caller.process = find_process(state, c->pid);
  if (process)
    RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, process->callers, &caller));
  pthread_mutex_unlock(&state->lock);
  rh_this_caller = &caller;
  rh_call_request request;
  for (bool is_open = welcome(c->socket, process != NULL);
       is_open && rh_receive_packet(c->socket, &request, sizeof request, NULL);) {
    const rh_order result = rh_dispatch_call(&request);
    is_open = rh_send_packet(c->socket, &result, sizeof result, -1);
  }
  rh_this_caller = NULL;
  pthread_mutex_lock(&state->lock);
  for (size_t i = 0; process && i < process->callers.count; i++)
    if (process->callers.items[i] == &caller)
      process->callers.items[i] = process->callers.items[--process->callers.count];
  pthread_mutex_unlock(&state->lock);
}

static void *serve_connection(void *argument) {
  const connection c = *(connection *)argument;
  rh_lookalike *state = rh_lookalike_state();
  rh_greeting greeting;
  int memory;
  free(argument);
  const bool is_understood = rh_receive_packet(c.socket, &greeting, sizeof greeting, &memory) &&
                             greeting.request_size == sizeof(rh_call_request);
  if (is_understood && greeting.thread)
    serve_thread(state, &c, &greeting);
  else if (is_understood && memory >= 0)
    serve_process(state, &c, &greeting, memory);
  if (memory >= 0)
    close(memory);
  close(c.socket);
  return NULL;
}

static rh_status accept_one(int listener) {
  connection accepted = {0};
  accepted.socket = rh_accept_client(listener, &accepted.pid);
  if (accepted.socket < 0)
    return errno == EACCES || errno == EINTR || errno == ECONNABORTED
               ? RH_OK
               : RH_FAIL(RH_UNAVAILABLE, "cannot serve one more of the program's threads: %s",
                         strerror(errno));
  connection *kept = malloc(sizeof *kept);
  RH_TRY(rh_allocated(kept));
  *kept = accepted;
  const rh_status status = rh_start_thread(serve_connection, kept);
  if (rh_failed(status))
    free(kept);
  return status;
}

static void *accept_all(void *unused) {
  rh_lookalike *state = rh_lookalike_state();
  rh_status status = RH_OK;
  while (!rh_failed(status))
    status = accept_one(server_listener);
  close(server_listener);
  pthread_mutex_lock(&state->lock);
  rh_lookalike_fail(state, status);
  return unused;
}

// Each of the program's threads takes a descriptor.
static void set_up(int listener, const rh_lookalike_options *options) {
  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) == 0)
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
  rh_lookalike *state = rh_lookalike_state();
  state->options = *options;
  state->notes.arena = &state->arena;
  server_listener = listener;
}

rh_status rh_server_start(int listener, const rh_lookalike_options *options) {
  set_up(listener, options);
  RH_TRY(rh_start_thread(rh_watch_for_stalls, rh_lookalike_state()));
  return rh_start_thread(accept_all, NULL);
}

bool rh_server_has_verdict(void) {
  rh_lookalike *state = rh_lookalike_state();
  pthread_mutex_lock(&state->lock);
  const bool has_verdict =
      state->is_over ||
      (state->failed_at && rh_monotonic_time() > state->failed_at + GRACE_AFTER_FAILURE);
  pthread_mutex_unlock(&state->lock);
  return has_verdict;
}

rh_server_clients rh_server_count_clients(void) {
  rh_lookalike *state = rh_lookalike_state();
  pthread_mutex_lock(&state->lock);
  rh_server_clients clients = {state->live_processes.count};
  uint32_t mpi_ranks = 0;
  for (size_t i = 0; i < clients.all; i++) {
    clients.calling += state->live_processes.items[i]->has_called;
    mpi_ranks += state->live_processes.items[i]->is_under_mpi;
  }
  clients.has_lost_mpi_rank = state->launch.is_mpi && mpi_ranks < state->launch.ranks.count;
  pthread_mutex_unlock(&state->lock);
  return clients;
}

rh_status rh_server_finish(const rh_program_fate *fate, rh_recording *recording) {
  rh_lookalike *state = rh_lookalike_state();
  pthread_mutex_lock(&state->lock);
  const rh_status status = rh_judge_run(state, fate);
  *recording = state->recording;
  state->is_over = true;
  rh_wake_waiters(state);
  // The threads that are stopped in a call write out what the program has printed.
  const rh_nanoseconds until = rh_monotonic_time() + LONGEST_WAIT_FOR_OUTPUT;
  while (state->calls_under_way && rh_monotonic_time() < until) {
    pthread_mutex_unlock(&state->lock);
    usleep(1000);
    pthread_mutex_lock(&state->lock);
  }
  pthread_mutex_unlock(&state->lock);
  return status;
}

// The server must not hold open the pipes of the program that started it, but for its messages.
static void close_inherited(void) {
  DIR *folder = opendir("/proc/self/fd");
  for (const struct dirent *entry; folder && (entry = readdir(folder));) {
    const int descriptor = (int)strtol(entry->d_name, NULL, 10);
    if (descriptor > STDERR_FILENO && descriptor != dirfd(folder))
      close(descriptor);
  }
  if (folder)
    closedir(folder);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

void rh_server_main(const char *device_count) {
  const pid_t child = device_count ? 0 : fork();
  if (child)
    _exit(child < 0);
  setsid();
  close_inherited();
  const char *given = device_count ? device_count : getenv("REHEARSE_DEVICES");
  const long count = given ? strtol(given, NULL, 10) : RH_DEFAULT_LOOKALIKE_DEVICES;
  const bool is_valid = count >= 1 && count <= RH_MOST_LOOKALIKE_DEVICES_BY_HAND;
  set_up(STDIN_FILENO, &(rh_lookalike_options){(uint32_t)count, .follows_world_size = !given});
  if (!is_valid)
    fprintf(stderr, "rehearse look-alike: REHEARSE_DEVICES must be from 1 to %d\n",
            RH_MOST_LOOKALIKE_DEVICES_BY_HAND);
  rh_lookalike_state()->is_over = !is_valid;
  // Whoever started it may have died before it could connect.
  struct pollfd first = {STDIN_FILENO, POLLIN, 0};
  if (poll(&first, 1, FIRST_CLIENT_MILLISECONDS) > 0)
    accept_all(NULL);
  _exit(EXIT_FAILURE);
}
