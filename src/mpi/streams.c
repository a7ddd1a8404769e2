#include "mpi/streams.h"

#include <string.h>

#include "real/driver.h"

enum {
  QUEUE_LENGTH = 4096
};

struct rh_cpu_stream {
  rh_cpu_device *device;
  pthread_t thread;
  uint64_t enqueued;
  uint64_t finished;
  rh_cpu_job jobs[QUEUE_LENGTH];
};

static bool has_passed(rh_cpu_mark mark) {
  return !mark.stream || mark.stream->finished >= mark.position;
}

// With the lock held. False if the wait was interrupted.
static bool await(rh_cpu_device *device, rh_cpu_mark mark) {
  while (!device->is_interrupted && !has_passed(mark))
    pthread_cond_wait(&device->progress, &device->lock);
  return !device->is_interrupted;
}

static rh_status unlock(rh_cpu_device *device, bool is_fine) {
  pthread_mutex_unlock(&device->lock);
  return is_fine ? RH_OK : RH_STOPPED;
}

static void run_job(const rh_cpu_job *job) {
  if (job->function)
    job->function(job->argument);
  else if (job->bytes && job->from)
    memmove(job->to, job->from, job->bytes);
  else if (job->bytes)
    memset(job->to, job->byte, job->bytes);
}

static void *run_stream(void *argument) {
  rh_cpu_stream *stream = argument;
  rh_cpu_device *device = stream->device;
  pthread_mutex_lock(&device->lock);
  while (!device->is_interrupted) {
    if (stream->finished == stream->enqueued) {
      pthread_cond_wait(&device->progress, &device->lock);
      continue;
    }
    const rh_cpu_job job = stream->jobs[stream->finished % QUEUE_LENGTH];
    if (!await(device, job.after))
      break;
    pthread_mutex_unlock(&device->lock);
    run_job(&job);
    pthread_mutex_lock(&device->lock);
    stream->finished++;
    pthread_cond_broadcast(&device->progress);
  }
  pthread_mutex_unlock(&device->lock);
  return NULL;
}

rh_status rh_cpu_allocate(rh_cpu_device *device, uint64_t bytes, void **address) {
  pthread_mutex_lock(&device->lock);
  *address = rh_arena_allocate(&device->arena, bytes, 1);
  pthread_mutex_unlock(&device->lock);
  return rh_allocated(*address);
}

static rh_status start_stream(rh_cpu_device *device, rh_cpu_stream **stream) {
  RH_TRY(RH_NEW(&device->arena, *stream, 1));
  RH_TRY(RH_PUSH(&device->arena, device->streams, *stream));
  (*stream)->device = device;
  const int error = pthread_create(&(*stream)->thread, NULL, run_stream, *stream);
  device->streams.count -= error != 0;
  return error ? RH_FAIL(RH_UNAVAILABLE, "cannot start a stream's thread: %s", strerror(error))
               : RH_OK;
}

rh_status rh_cpu_stream_create(rh_cpu_device *device, rh_cpu_stream **stream) {
  pthread_mutex_lock(&device->lock);
  const rh_status status = start_stream(device, stream);
  pthread_mutex_unlock(&device->lock);
  return status;
}

rh_status rh_cpu_enqueue(rh_cpu_stream *stream, rh_cpu_job job, rh_cpu_mark *mark) {
  rh_cpu_device *device = stream->device;
  pthread_mutex_lock(&device->lock);
  if (!await(device,
             (rh_cpu_mark){stream, RH_GREATER(stream->enqueued + 1, QUEUE_LENGTH) - QUEUE_LENGTH}))
    return unlock(device, false);
  stream->jobs[stream->enqueued++ % QUEUE_LENGTH] = job;
  if (mark)
    *mark = (rh_cpu_mark){stream, stream->enqueued};
  pthread_cond_broadcast(&device->progress);
  return unlock(device, true);
}

rh_cpu_mark rh_cpu_mark_read(rh_cpu_device *device, const rh_cpu_mark *mark) {
  pthread_mutex_lock(&device->lock);
  const rh_cpu_mark read = *mark;
  pthread_mutex_unlock(&device->lock);
  return read;
}

bool rh_cpu_has_passed(rh_cpu_device *device, const rh_cpu_mark *mark) {
  pthread_mutex_lock(&device->lock);
  const bool passed = has_passed(*mark);
  pthread_mutex_unlock(&device->lock);
  return passed;
}

rh_status rh_cpu_synchronize(rh_cpu_device *device, rh_cpu_stream *stream) {
  bool is_fine = true;
  pthread_mutex_lock(&device->lock);
  for (size_t i = 0, count = device->streams.count; i < count; i++) {
    rh_cpu_stream *other = device->streams.items[i];
    if (!stream || other == stream)
      is_fine &= await(device, (rh_cpu_mark){other, other->enqueued});
  }
  return unlock(device, is_fine);
}

void rh_cpu_interrupt(rh_cpu_device *device) {
  pthread_mutex_lock(&device->lock);
  device->is_interrupted = true;
  pthread_cond_broadcast(&device->progress);
  pthread_mutex_unlock(&device->lock);
}

void rh_cpu_stop(rh_cpu_device *device) {
  rh_cpu_interrupt(device);
  while (device->streams.count)
    pthread_join(device->streams.items[--device->streams.count]->thread, NULL);
}
