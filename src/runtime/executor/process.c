#include "runtime/executor/process.h"

#include "runtime/executor/executor.h"

void rh_process_release(rh_process *process) {
  // Children go before the parents that they were split from.
  while (process->communicators.count)
    rh_communicator_destroy(process->communicators.items[--process->communicators.count]);
  *process = (rh_process){.context = process->context, .arena = process->arena};
}

const rh_executor *rh_mutex_owner(const rh_executor *executor, const char *name) {
  const rh_mutex *mutex = rh_map_get(&executor->process->locks, rh_key_of_text(name));
  return mutex ? mutex->owner : NULL;
}

const rh_executor *rh_gpu_lock_blocker(const rh_executor *executor) {
  const rh_gpu_lock *lock =
      rh_map_get(&executor->process->locks, rh_key_of(executor->host->device, 0));
  const rh_executor *holder = lock ? lock->holders : NULL;
  return holder && (executor->options.exclusive_lock || holder->options.exclusive_lock) ? holder
                                                                                        : NULL;
}

rh_status rh_mutex_lock(rh_executor *executor, const char *name) {
  rh_mutex *mutex;
  RH_TRY(RH_ENSURE(&executor->process->locks, executor->arena, rh_key_of_text(name), mutex));
  if (mutex->owner) {
    rh_park(executor, &mutex->waiters, (rh_wait){RH_WAIT_MUTEX, name, mutex});
    return RH_OK;
  }
  mutex->owner = executor;
  rh_executor_note_taken(executor, mutex);
  return RH_OK;
}

static bool may_be_lost(const rh_executor *executor) {
  const rh_job *job = executor->program->job;
  for (size_t i = 0; i < job->faults.count; i++)
    if (rh_fault_stops_device(job->faults.items[i].kind) &&
        job->faults.items[i].device.value == executor->host->device->id.value)
      return true;
  return false;
}

rh_status rh_mutex_unlock(rh_executor *executor, const char *name) {
  rh_mutex *mutex = rh_map_get(&executor->process->locks, rh_key_of_text(name));
  if (!mutex || mutex->owner != executor)
    return RH_FAIL(RH_FAILED_PRECONDITION, "this host does not hold mutex %s", name);
  mutex->owner = NULL;
  rh_executor_note_given(executor, mutex);
  // A waiter whose device is lost before it takes the mutex would never wake the next.
  while (mutex->waiters.first && may_be_lost(mutex->waiters.first))
    rh_wake_first(&mutex->waiters);
  rh_wake_first(&mutex->waiters);
  return RH_OK;
}

rh_status rh_gpu_lock_take(rh_executor *executor) {
  rh_gpu_lock *lock;
  RH_TRY(rh_executor_ask(executor, (rh_host_action){RH_ACTION_GPU_LOCK}));
  if (rh_is_parked(executor))
    return RH_OK;
  RH_TRY(RH_ENSURE(&executor->process->locks, executor->arena, rh_key_of(executor->host->device, 0),
                   lock));
  if (rh_gpu_lock_blocker(executor)) {
    rh_park(executor, &lock->waiters, (rh_wait){RH_WAIT_GPU_LOCK, NULL, lock});
    return RH_OK;
  }
  executor->next_gpu_holder = lock->holders;
  lock->holders = executor;
  // Sharing the lock orders no two hosts, so shared holders release it under another key.
  rh_executor_note_taken(executor, lock);
  if (executor->options.exclusive_lock)
    rh_executor_note_taken(executor, &lock->waiters);
  return RH_OK;
}

void rh_gpu_lock_release(rh_executor *executor) {
  rh_gpu_lock *lock = rh_map_get(&executor->process->locks, rh_key_of(executor->host->device, 0));
  rh_executor **link = &lock->holders;
  while (*link != executor)
    link = &(*link)->next_gpu_holder;
  *link = executor->next_gpu_holder;
  rh_executor_note_given(executor,
                         executor->options.exclusive_lock ? (void *)lock : &lock->waiters);
  if (!lock->holders)
    rh_wake_all(&lock->waiters);
}
