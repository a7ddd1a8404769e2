#include "workers/local_workers.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/units.h"
#include "workers/mpi_family.h"
#include "workers/subprocess.h"

// The time for a worker to clean up, and then for mpirun to notice that its ranks are gone.
#define GRACE (5 * RH_SECOND)

static rh_status open_listener(rh_local_workers *workers) {
  if (workers->is_open)
    return RH_OK;
  workers->hangups = epoll_create1(EPOLL_CLOEXEC);
  if (workers->hangups < 0)
    return RH_FAIL(RH_UNAVAILABLE, "cannot watch workers: %s", strerror(errno));
  workers->is_open = true;
  return rh_socket_listen(&workers->listener, &workers->address);
}

// The child's output goes to standard error, which keeps NCCL's and MPI's logs out of the results.
static rh_status spawn(rh_local_workers *workers, const char *const *words, int64_t index) {
  int child;
  // mpirun gets SIGTERM, so that it can end its ranks.
  const int error = rh_process_start(
      words, (rh_process_options){true, true, index < 0 ? SIGTERM : SIGKILL}, &child);
  if (error)
    return RH_FAIL(RH_UNAVAILABLE, "cannot start %s: %s", words[0], strerror(error));
  return RH_PUSH(&workers->arena, workers->children, (rh_local_worker){-1, child, index});
}

// A worker would start the server itself, but nothing would then wait for that to end. Another
// rank on this node may have started it.
static void spawn_lookalike_server(rh_local_workers *workers, const rh_worker_request *request) {
  const int listener =
      workers->lookalike_server ? -1 : rh_listen_at(request->lookalike_server.text);
  if (listener < 0)
    return;
  if (rh_process_start((const char *const[]){rh_program_path().text, RH_SERVER_COMMAND,
                                             rh_format("%u", request->device_count).text, NULL},
                       (rh_process_options){.signal_if_orphaned = SIGKILL, .input = listener},
                       &workers->lookalike_server) != 0)
    workers->lookalike_server = 0;
  close(listener);
}

rh_status rh_spawn_worker_process(rh_local_workers *workers, const rh_worker_request *request,
                                  uint32_t index, uint32_t index_on_node) {
  RH_TRY(open_listener(workers));
  if (request->backend == RH_LOOKALIKE_BACKEND)
    spawn_lookalike_server(workers, request);
  return spawn(workers,
               (const char *const[]){
                   rh_program_path().text, "worker", rh_backends[request->backend].name,
                   workers->address.text, rh_format("%u", index).text,
                   rh_format("%u", index_on_node).text, rh_format("%u", request->device_count).text,
                   request->lookalike_server.text, NULL},
               index);
}

rh_status rh_spawn_workers_by_mpirun(rh_local_workers *workers, uint32_t count) {
  rh_command_line words = {0};
  rh_mpi_family family;
  RH_TRY(rh_mpi_local_command(&workers->arena, count, &words, &family));
  // mpirun can exit before its ranks have died. This process then adopts them, and waits for them.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  RH_TRY(open_listener(workers));
  const rh_path program = rh_program_path();
  const rh_short_string family_number = rh_format("%d", family);
  // MPI gives such a worker its index, so that word names the family.
  const char *const worker[] = {program.text,
                                "worker",
                                rh_backends[RH_MPI_BACKEND].name,
                                workers->address.text,
                                family_number.text,
                                "0",
                                "0",
                                "",
                                NULL};
  for (size_t i = 0; i < RH_LENGTH(worker); i++)
    RH_TRY(RH_PUSH(&workers->arena, words, worker[i]));
  return spawn(workers, words.items, -1);
}

static void *serve(void *spec) {
  rh_worker_serve(spec);
  return NULL;
}

rh_status rh_spawn_worker_thread(rh_local_workers *workers, const rh_mpi *mpi) {
  RH_TRY(open_listener(workers));
  workers->thread_spec = (rh_worker_spec){&rh_backends[RH_MPI_BACKEND], workers->address.text,
                                          (uint32_t)mpi->rank, 0, mpi};
  const int error = pthread_create(&workers->thread, NULL, serve, &workers->thread_spec);
  workers->has_thread = !error;
  return error ? RH_FAIL(RH_UNAVAILABLE, "cannot start a thread: %s", strerror(error)) : RH_OK;
}

void rh_local_workers_send(rh_local_workers *workers, uint32_t worker, rh_message_kind kind,
                           const void *payload, size_t size) {
  for (size_t i = 0; i < workers->connections.count; i++)
    if (workers->connections.items[i].index == worker && workers->connections.items[i].socket >= 0)
      rh_message_write(workers->connections.items[i].socket, kind, worker, payload, size);
}

static bool reap(rh_local_worker *child, rh_nanoseconds timeout, int *status) {
  if (child->process && rh_process_reap(child->process, timeout, status))
    child->process = 0;
  return child->process == 0;
}

static rh_status loss_message(const rh_local_worker *lost, const char *how, rh_message **message) {
  const rh_short_string text =
      rh_format("%s %d %s", lost->index < 0 ? "mpirun, process" : "process", lost->process, how);
  return rh_allocated(*message = rh_message_create(
                          RH_MESSAGE_LOST, lost->index < 0 ? UINT32_MAX : (uint32_t)lost->index,
                          text.text, strlen(text.text)));
}

// When one rank dies mpirun kills the others, so only the first to go is at fault.
static rh_local_worker *first_disconnected(rh_local_workers *workers, rh_local_worker *otherwise) {
  struct epoll_event event;
  return epoll_wait(workers->hangups, &event, 1, 0) == 1
             ? &workers->connections.items[event.data.u64]
             : otherwise;
}

static rh_status read_message(rh_local_workers *workers, rh_local_worker *connection,
                              rh_message **message) {
  if (rh_message_read(connection->socket, message)) {
    connection->index = (*message)->worker;
    return RH_OK;
  }
  connection = first_disconnected(workers, connection);
  close(connection->socket);
  connection->socket = -1;
  int status = 0;
  for (size_t i = 0; i < workers->children.count; i++) {
    const rh_local_worker child = workers->children.items[i];
    if (child.process == connection->process &&
        reap(&workers->children.items[i], RH_SECOND, &status))
      return loss_message(&child, rh_process_ending(status).text, message);
  }
  return connection->index < 0 ? RH_OK : loss_message(connection, "died", message);
}

// A child can end before it has connected.
static rh_status poll_children(rh_local_workers *workers, rh_message **message) {
  for (size_t i = 0; i < workers->children.count; i++) {
    const rh_local_worker child = workers->children.items[i];
    int status = 0;
    if (child.process && reap(&workers->children.items[i], 0, &status))
      return loss_message(&child, rh_process_ending(status).text, message);
  }
  return RH_OK;
}

static rh_status handle_poll(rh_local_workers *workers, const struct pollfd *watched, size_t count,
                             rh_message **message) {
  for (size_t i = 0; i < count; i++) {
    const size_t next = ++workers->next_polled % count;
    if (watched[next].revents)
      return read_message(workers, &workers->connections.items[next], message);
  }
  if (!watched[count].revents)
    return poll_children(workers, message);
  rh_local_worker joined = {.index = -1};
  rh_socket_accept(workers->listener, &joined.socket, &joined.process);
  if (joined.socket < 0)
    return RH_OK;
  RH_TRY(RH_PUSH(&workers->arena, workers->connections, joined));
  epoll_ctl(workers->hangups, EPOLL_CTL_ADD, joined.socket,
            &(struct epoll_event){EPOLLRDHUP, {.u64 = workers->connections.count - 1}});
  return RH_OK;
}

rh_status rh_local_workers_receive(rh_local_workers *workers, int milliseconds,
                                   rh_message **message) {
  const size_t count = workers->connections.count;
  struct pollfd *watched = calloc(count + 1, sizeof *watched);
  *message = NULL;
  RH_TRY(rh_allocated(watched));
  for (size_t i = 0; i < count; i++)
    watched[i] = (struct pollfd){workers->connections.items[i].socket, POLLIN, 0};
  watched[count] = (struct pollfd){workers->is_open ? workers->listener : -1, POLLIN, 0};
  poll(watched, count + 1, milliseconds);
  const rh_status status = handle_poll(workers, watched, count, message);
  free(watched);
  return status;
}

static void kill_connected(const rh_local_workers *workers) {
  for (size_t i = 0; i < workers->connections.count; i++) {
    const rh_local_worker *connection = &workers->connections.items[i];
    // The id of one whose socket has closed may be another process's by now.
    struct pollfd watched = {connection->socket, POLLRDHUP, 0};
    if (connection->socket >= 0 && connection->process != getpid() && poll(&watched, 1, 0) == 0)
      kill(connection->process, SIGKILL);
  }
}

void rh_local_workers_stop(rh_local_workers *workers, bool are_idle) {
  const rh_nanoseconds deadline = rh_monotonic_time() + GRACE;
  int status;
  for (size_t i = 0; are_idle && i < workers->connections.count; i++)
    rh_message_write(workers->connections.items[i].socket, RH_MESSAGE_QUIT, 0, NULL, 0);
  for (size_t i = 0; are_idle && i < workers->children.count; i++)
    reap(&workers->children.items[i], deadline - rh_monotonic_time(), &status);
  kill_connected(workers);
  for (size_t i = 0; i < workers->connections.count; i++)
    if (workers->connections.items[i].socket >= 0)
      close(workers->connections.items[i].socket);
  if (workers->is_open) {
    close(workers->listener);
    close(workers->hangups);
  }
  for (size_t i = 0; i < workers->children.count; i++) {
    rh_local_worker *child = &workers->children.items[i];
    if (!reap(child, child->index < 0 ? GRACE : 0, &status))
      rh_process_kill(child->process);
  }
  for (size_t i = 0; i < workers->connections.count; i++)
    reap(&workers->connections.items[i], deadline - rh_monotonic_time(), &status);
  if (workers->lookalike_server && !rh_process_reap(workers->lookalike_server, GRACE, NULL))
    rh_process_kill(workers->lookalike_server);
  if (workers->has_thread)
    pthread_join(workers->thread, NULL);
  rh_arena_free(&workers->arena);
  *workers = (rh_local_workers){0};
}
