// The host threads, and the monitor that collects their times and reports their progress.
#include <string.h>

#include "base/units.h"
#include "real/command_list.h"
#include "real/commands.h"
#include "real/timed_ops.h"
#include "runtime/executor/executor.h"

// Takes ownership of `failure`, and tells all threads to end.
static void stop(rh_real_backend *real, rh_status failure) {
  if (real->is_stopping)
    rh_status_free(failure);
  else
    real->failure = failure;
  real->is_stopping = true;
  pthread_cond_broadcast(&real->state_changed);
  for (size_t i = 0; i < real->hosts.count; i++)
    pthread_cond_signal(&real->hosts.items[i]->wakeup);
}

static void *run_host(void *argument) {
  rh_real_host *host = argument;
  rh_real_backend *real = rh_real_of(&host->base);
  rh_wait wait = {RH_WAIT_NOTHING};
  // The name shows in top and in debuggers.
  pthread_setname_np(pthread_self(), rh_format("device %d", host->base.device->id.value).text);
  pthread_mutex_lock(&real->lock);
  while (!real->is_stopping && wait.kind != RH_WAIT_FINISHED) {
    host->is_woken = false;
    const rh_status status = rh_executor_resume(host->base.executor, &wait);
    if (rh_failed(status))
      stop(real, status);
    if (wait.kind == RH_WAIT_NOTHING)
      rh_status_free(RH_UNLOCKED(real, RH_OK));
    while (wait.kind > RH_WAIT_FINISHED && !host->is_woken && !real->is_stopping)
      pthread_cond_wait(&host->wakeup, &real->lock);
  }
  real->unfinished_hosts--;
  pthread_mutex_unlock(&real->lock);
  return NULL;
}

rh_status rh_real_create_host(rh_device *device, rh_executor *executor, rh_host **host) {
  rh_real_backend *real = (rh_real_backend *)device->backend;
  rh_real_host *created;
  RH_TRY(RH_NEW(&real->arena, created, 1));
  *created = (rh_real_host){.base = {device, executor, false},
                            .wakeup = PTHREAD_COND_INITIALIZER,
                            .progress = {device->id, .program = executor->program}};
  *host = &created->base;
  return RH_PUSH(&real->arena, real->hosts, created);
}

void rh_real_wake(rh_host *host) {
  ((rh_real_host *)host)->is_woken = true;
  pthread_cond_signal(&((rh_real_host *)host)->wakeup);
}

rh_status rh_real_sleep(rh_host *host, rh_nanoseconds time, rh_completion *done) {
  rh_real_backend *real = rh_real_of(host);
  const struct timespec until = rh_wall_time_after(time);
  while (!real->is_stopping &&
         pthread_cond_timedwait(&real->state_changed, &real->lock, &until) == 0)
    continue;
  RH_TRY(RH_UNLOCKED(real, RH_OK));
  rh_completion_finish(done, RH_OK);
  return RH_OK;
}

static rh_host_stage stage_of(const rh_executor *executor) {
  if (executor->phase == RH_PHASE_ACQUIRE)
    return RH_HOST_ACQUIRING;
  return executor->phase == RH_PHASE_FINISHED ? RH_HOST_FINISHED : RH_HOST_AT_WORK;
}

static rh_status report(rh_real_backend *real, size_t first_host, rh_arena *scratch) {
  const size_t host_count = real->hosts.count - first_host;
  const size_t op_count = real->result->ops.count;
  rh_host_progress *hosts;
  rh_op *ops;
  RH_TRY(RH_NEW(scratch, hosts, host_count));
  RH_TRY(RH_NEW(scratch, ops, op_count));
  for (size_t i = 0; i < host_count; i++) {
    const rh_real_host *host = real->hosts.items[first_host + i];
    hosts[i] = host->progress;
    hosts[i].stage = stage_of(host->base.executor);
    hosts[i].current =
        rh_executor_site(host->base.executor, rh_executor_thunk(host->base.executor));
    rh_command_list_locate(host, &hosts[i]);
  }
  for (size_t i = 0; i < op_count; i++)
    ops[i] = real->result->ops.items[i];
  real->result->ops.count = 0;
  return RH_UNLOCKED(real, real->setup.channel.report(real->setup.channel.state, ops, op_count,
                                                      hosts, host_count));
}

static rh_status monitor(rh_real_backend *real, size_t first_host) {
  for (bool is_last = false; !is_last;) {
    RH_TRY(RH_UNLOCKED(real, real->setup.channel.poll_messages(real->setup.channel.state)));
    is_last = real->unfinished_hosts == 0;
    for (size_t h = first_host; h < real->hosts.count; h++) {
      for (size_t s = 0; s < real->hosts.items[h]->streams.count; s++) {
        RH_TRY(rh_real_check_fills(real, real->hosts.items[h]->streams.items[s]));
        RH_TRY(rh_timed_ops_collect(real, real->hosts.items[h]->streams.items[s]));
      }
    }
    rh_arena scratch = {0};
    const rh_status status = report(real, first_host, &scratch);
    rh_arena_free(&scratch);
    RH_TRY(status);
    RH_TRY(rh_real_check_communicators(real));
  }
  return RH_OK;
}

static rh_status start_and_monitor(rh_real_backend *real) {
  size_t first_host = 0;
  while (first_host < real->hosts.count && real->hosts.items[first_host]->has_thread)
    first_host++;
  for (size_t i = first_host; i < real->hosts.count; i++) {
    rh_real_host *host = real->hosts.items[i];
    const int error = pthread_create(&host->thread, NULL, run_host, host);
    if (error)
      return RH_FAIL(RH_UNAVAILABLE, "cannot start a thread: %s", strerror(error));
    host->has_thread = true;
    real->unfinished_hosts++;
  }
  return monitor(real, first_host);
}

rh_status rh_real_drive(rh_backend *backend) {
  rh_real_backend *real = (rh_real_backend *)backend;
  pthread_mutex_lock(&real->lock);
  real->is_driving = true;
  const rh_status status = start_and_monitor(real);
  if (rh_failed(status))
    stop(real, status);
  real->is_driving = real->is_stopping;
  const rh_status failure = real->failure;
  real->failure = RH_OK;
  pthread_mutex_unlock(&real->lock);
  if (rh_failed(failure) && real->driver->table->interrupt)
    real->driver->table->interrupt(real->driver);
  return failure;
}

void rh_real_join_hosts(rh_backend *backend) {
  rh_real_backend *real = (rh_real_backend *)backend;
  pthread_mutex_lock(&real->lock);
  real->is_channel_closed = true;
  pthread_cond_broadcast(&real->state_changed);
  pthread_mutex_unlock(&real->lock);
  for (size_t i = 0; i < real->hosts.count; i++) {
    if (real->hosts.items[i]->has_thread)
      pthread_join(real->hosts.items[i]->thread, NULL);
    real->hosts.items[i]->has_thread = false;
  }
}
