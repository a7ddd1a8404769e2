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
#include "workers/install_paths.h"
#include "workers/subprocess.h"

// For a worker to clean up, and then for mpirun to notice that its ranks are gone.
#define GRACE (5 * RH_SECOND)

static rh_status open_crew(rh_crew *crew) {
  if (crew->is_open)
    return RH_OK;
  crew->hangups = epoll_create1(EPOLL_CLOEXEC);
  if (crew->hangups < 0)
    return RH_FAIL(RH_UNAVAILABLE, "cannot watch workers: %s", strerror(errno));
  crew->is_open = true;
  return rh_socket_listen(&crew->listener, &crew->address);
}

// Its output goes to standard error, which keeps NCCL's and MPI's chatter out of the results.
static rh_status spawn(rh_crew *crew, const char *const *words, int64_t index) {
  int child;
  // mpirun gets the chance to take its ranks with it.
  const int error = rh_process_start(
      words, (rh_process_options){true, true, index < 0 ? SIGTERM : SIGKILL}, &child);
  if (error)
    return RH_FAIL(RH_UNAVAILABLE, "cannot start %s: %s%s", words[0], strerror(error),
                   index < 0 ? "; install openmpi-bin" : "");
  return RH_PUSH(&crew->arena, crew->children, (rh_crew_member){-1, child, index});
}

rh_status rh_crew_hire_process(rh_crew *crew, const rh_vacancy *vacancy, uint32_t index,
                               uint32_t index_on_host) {
  RH_TRY(open_crew(crew));
  return spawn(crew,
               (const char *const[]){rh_program_path().text, "worker", vacancy->backend,
                                     crew->address.text, rh_phrase_of("%u", index).text,
                                     rh_phrase_of("%u", index_on_host).text,
                                     rh_phrase_of("%u", vacancy->device_count).text, NULL},
               index);
}

rh_status rh_crew_hire_through_mpirun(rh_crew *crew, uint32_t count) {
  // All ranks are on this host, so they use shared memory and no network, and there is no reason to
  // wait for ranks that the supervisor has killed. The user's own settings come first.
  static const char *const settings[][2] = {
      {"OMPI_MCA_pml", "ob1"},
      {"OMPI_MCA_btl", "self,vader"},
      {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"},
      {"OMPI_MCA_odls_base_sigkill_timeout", "0"},
      {"OMPI_MCA_orte_execute_quiet", "1"},
  };
  for (size_t i = 0; i < RH_LENGTH(settings); i++)
    setenv(settings[i][0], settings[i][1], 0);
  // mpirun can exit before its ranks have died. They then fall to this process, to wait for.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  RH_TRY(open_crew(crew));
  return spawn(crew,
               (const char *const[]){"mpirun", "--allow-run-as-root", "--oversubscribe",
                                     "--bind-to", "none", "-n", rh_phrase_of("%u", count).text,
                                     rh_program_path().text, "worker", "mpi", crew->address.text,
                                     "0", "0", "0", NULL},
               -1);
}

static void *serve(void *spec) {
  rh_worker_serve(spec);
  return NULL;
}

rh_status rh_crew_hire_thread(rh_crew *crew, const rh_mpi *mpi) {
  RH_TRY(open_crew(crew));
  crew->thread_spec = (rh_worker_spec){"mpi", crew->address.text, (uint32_t)mpi->rank, 0, mpi};
  const int error = pthread_create(&crew->thread, NULL, serve, &crew->thread_spec);
  crew->has_thread = !error;
  return error ? RH_FAIL(RH_UNAVAILABLE, "cannot start a thread: %s", strerror(error)) : RH_OK;
}

void rh_crew_send(rh_crew *crew, uint32_t worker, rh_message_kind kind, const void *payload,
                  size_t size) {
  for (size_t i = 0; i < crew->members.count; i++)
    if (crew->members.items[i].index == worker && crew->members.items[i].socket >= 0)
      rh_message_write(crew->members.items[i].socket, kind, worker, payload, size);
}

static bool reap(rh_crew_member *child, rh_nanoseconds patience, int *status) {
  if (child->process && rh_process_reap(child->process, patience, status))
    child->process = 0;
  return child->process == 0;
}

static rh_status tell_loss(const rh_crew_member *lost, const char *how, rh_message **message) {
  const rh_phrase text =
      rh_phrase_of("%s %d %s", lost->index < 0 ? "mpirun, process" : "process", lost->process, how);
  return rh_allocated(*message = rh_message_create(
                          RH_MESSAGE_LOST, lost->index < 0 ? UINT32_MAX : (uint32_t)lost->index,
                          text.text, strlen(text.text)));
}

// When one rank dies mpirun kills the others, so only the first to go is at fault.
static rh_crew_member *first_gone(rh_crew *crew, rh_crew_member *otherwise) {
  struct epoll_event event;
  return epoll_wait(crew->hangups, &event, 1, 0) == 1 ? &crew->members.items[event.data.u64]
                                                      : otherwise;
}

static rh_status hear(rh_crew *crew, rh_crew_member *member, rh_message **message) {
  if (rh_message_read(member->socket, message)) {
    member->index = (*message)->worker;
    return RH_OK;
  }
  member = first_gone(crew, member);
  close(member->socket);
  member->socket = -1;
  int status = 0;
  for (size_t i = 0; i < crew->children.count; i++) {
    const rh_crew_member child = crew->children.items[i];
    if (child.process == member->process && reap(&crew->children.items[i], RH_SECOND, &status))
      return tell_loss(&child, rh_process_ending(status).text, message);
  }
  return member->index < 0 ? RH_OK : tell_loss(member, "died", message);
}

// A child can end before it has connected.
static rh_status look_for_losses(rh_crew *crew, rh_message **message) {
  for (size_t i = 0; i < crew->children.count; i++) {
    const rh_crew_member child = crew->children.items[i];
    int status = 0;
    if (child.process && reap(&crew->children.items[i], 0, &status))
      return tell_loss(&child, rh_process_ending(status).text, message);
  }
  return RH_OK;
}

static rh_status attend(rh_crew *crew, const struct pollfd *watched, size_t count,
                        rh_message **message) {
  for (size_t i = 0; i < count; i++) {
    const size_t next = ++crew->turn % count;
    if (watched[next].revents)
      return hear(crew, &crew->members.items[next], message);
  }
  if (!watched[count].revents)
    return look_for_losses(crew, message);
  rh_crew_member joined = {.index = -1};
  rh_socket_accept(crew->listener, &joined.socket, &joined.process);
  if (joined.socket < 0)
    return RH_OK;
  RH_TRY(RH_PUSH(&crew->arena, crew->members, joined));
  epoll_ctl(crew->hangups, EPOLL_CTL_ADD, joined.socket,
            &(struct epoll_event){EPOLLRDHUP, {.u64 = crew->members.count - 1}});
  return RH_OK;
}

rh_status rh_crew_receive(rh_crew *crew, int milliseconds, rh_message **message) {
  const size_t count = crew->members.count;
  struct pollfd *watched = calloc(count + 1, sizeof *watched);
  *message = NULL;
  RH_TRY(rh_allocated(watched));
  for (size_t i = 0; i < count; i++)
    watched[i] = (struct pollfd){crew->members.items[i].socket, POLLIN, 0};
  watched[count] = (struct pollfd){crew->is_open ? crew->listener : -1, POLLIN, 0};
  poll(watched, count + 1, milliseconds);
  const rh_status status = attend(crew, watched, count, message);
  free(watched);
  return status;
}

static void kill_members(const rh_crew *crew) {
  for (size_t i = 0; i < crew->members.count; i++) {
    const rh_crew_member *member = &crew->members.items[i];
    // The id of one whose socket has closed may be another process's by now.
    struct pollfd watched = {member->socket, POLLRDHUP, 0};
    if (member->socket >= 0 && member->process != getpid() && poll(&watched, 1, 0) == 0)
      kill(member->process, SIGKILL);
  }
}

void rh_crew_dismiss(rh_crew *crew, bool are_idle) {
  const rh_nanoseconds deadline = rh_host_time() + GRACE;
  int status;
  for (size_t i = 0; are_idle && i < crew->members.count; i++)
    rh_message_write(crew->members.items[i].socket, RH_MESSAGE_QUIT, 0, NULL, 0);
  for (size_t i = 0; are_idle && i < crew->children.count; i++)
    reap(&crew->children.items[i], deadline - rh_host_time(), &status);
  kill_members(crew);
  for (size_t i = 0; i < crew->members.count; i++)
    if (crew->members.items[i].socket >= 0)
      close(crew->members.items[i].socket);
  if (crew->is_open) {
    close(crew->listener);
    close(crew->hangups);
  }
  for (size_t i = 0; i < crew->children.count; i++) {
    rh_crew_member *child = &crew->children.items[i];
    if (!reap(child, child->index < 0 ? GRACE : 0, &status))
      rh_process_kill(child->process);
  }
  for (size_t i = 0; i < crew->members.count; i++)
    reap(&crew->members.items[i], deadline - rh_host_time(), &status);
  if (crew->has_thread)
    pthread_join(crew->thread, NULL);
  rh_arena_free(&crew->arena);
  *crew = (rh_crew){0};
}
