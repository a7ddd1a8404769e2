#include "real/mpi/cpu_stream.h"

#include <string.h>

#include "real/driver.h"

enum {
  QUEUE_LENGTH = 4096
};

struct rh_mpi_stream {
  rh_mpi_device *device;
  pthread_t thread;
  uint64_t enqueued;
  uint64_t finished;
  rh_mpi_job jobs[QUEUE_LENGTH];
};

static bool has_passed(rh_mpi_mark mark) {
  return !mark.stream || mark.stream->finished >= mark.position;
}

// With the lock held. False if the wait was interrupted.
static bool await(rh_mpi_device *device, rh_mpi_mark mark) {
  while (!device->is_interrupted && !has_passed(mark))
    pthread_cond_wait(&device->progress, &device->lock);
  return !device->is_interrupted;
}

static rh_status unlock(rh_mpi_device *device, bool is_fine) {
  pthread_mutex_unlock(&device->lock);
  return is_fine ? RH_OK : RH_STOPPED;
}

static void run_job(const rh_mpi_job *job) {
  if (job->function)
    job->function(job->argument);
  else if (job->bytes && job->from)
    memmove(job->to, job->from, job->bytes);
  else if (job->bytes)
    memset(job->to, job->byte, job->bytes);
}

static void *run_stream(void *argument) {
  rh_mpi_stream *stream = argument;
  rh_mpi_device *device = stream->device;
  pthread_mutex_lock(&device->lock);
  while (!device->is_interrupted) {
    if (stream->finished == stream->enqueued) {
      pthread_cond_wait(&device->progress, &device->lock);
      continue;
    }
    const rh_mpi_job job = stream->jobs[stream->finished % QUEUE_LENGTH];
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

rh_status rh_mpi_allocate(rh_mpi_device *device, uint64_t bytes, void **address) {
  pthread_mutex_lock(&device->lock);
  *address = rh_arena_allocate(&device->arena, bytes, 1);
  pthread_mutex_unlock(&device->lock);
  return rh_allocated(*address);
}

static rh_status start_stream(rh_mpi_device *device, rh_mpi_stream **stream) {
  RH_TRY(RH_NEW(&device->arena, *stream, 1));
  RH_TRY(RH_PUSH(&device->arena, device->streams, *stream));
  (*stream)->device = device;
  const int error = pthread_create(&(*stream)->thread, NULL, run_stream, *stream);
  device->streams.count -= error != 0;
  return error ? RH_FAIL(RH_UNAVAILABLE, "cannot start a stream's thread: %s", strerror(error))
               : RH_OK;
}

rh_status rh_mpi_stream_create(rh_mpi_device *device, rh_mpi_stream **stream) {
  pthread_mutex_lock(&device->lock);
  const rh_status status = start_stream(device, stream);
  pthread_mutex_unlock(&device->lock);
  return status;
}

rh_status rh_mpi_enqueue(rh_mpi_stream *stream, rh_mpi_job job, rh_mpi_mark *mark) {
  rh_mpi_device *device = stream->device;
  pthread_mutex_lock(&device->lock);
  if (!await(device,
             (rh_mpi_mark){stream, RH_MAX_OF(stream->enqueued + 1, QUEUE_LENGTH) - QUEUE_LENGTH}))
    return unlock(device, false);
  stream->jobs[stream->enqueued++ % QUEUE_LENGTH] = job;
  if (mark)
    *mark = (rh_mpi_mark){stream, stream->enqueued};
  pthread_cond_broadcast(&device->progress);
  return unlock(device, true);
}

rh_mpi_mark rh_mpi_mark_read(rh_mpi_device *device, const rh_mpi_mark *mark) {
  pthread_mutex_lock(&device->lock);
  const rh_mpi_mark read = *mark;
  pthread_mutex_unlock(&device->lock);
  return read;
}

bool rh_mpi_has_passed(rh_mpi_device *device, const rh_mpi_mark *mark) {
  pthread_mutex_lock(&device->lock);
  const bool passed = has_passed(*mark);
  pthread_mutex_unlock(&device->lock);
  return passed;
}

rh_status rh_mpi_synchronize(rh_mpi_device *device, rh_mpi_stream *stream) {
  bool is_fine = true;
  pthread_mutex_lock(&device->lock);
  for (size_t i = 0, count = device->streams.count; i < count; i++) {
    rh_mpi_stream *other = device->streams.items[i];
    if (!stream || other == stream)
      is_fine &= await(device, (rh_mpi_mark){other, other->enqueued});
  }
  return unlock(device, is_fine);
}

void rh_mpi_interrupt(rh_mpi_device *device) {
  pthread_mutex_lock(&device->lock);
  device->is_interrupted = true;
  pthread_cond_broadcast(&device->progress);
  pthread_mutex_unlock(&device->lock);
}

void rh_mpi_stop(rh_mpi_device *device) {
  rh_mpi_interrupt(device);
  while (device->streams.count)
    pthread_join(device->streams.items[--device->streams.count]->thread, NULL);
}
