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
  rh_mpi_work queue[QUEUE_LENGTH];
};

static bool has_passed(rh_mpi_stream_point point) {
  return !point.stream || point.stream->finished >= point.position;
}

// Needs the lock. Returns false if the wait was interrupted.
static bool await(rh_mpi_device *device, rh_mpi_stream_point point) {
  while (!device->is_interrupted && !has_passed(point))
    pthread_cond_wait(&device->progress, &device->lock);
  return !device->is_interrupted;
}

static rh_status unlock(rh_mpi_device *device, bool has_succeeded) {
  pthread_mutex_unlock(&device->lock);
  return has_succeeded ? RH_OK : RH_STOPPED;
}

static void run_work(const rh_mpi_work *work) {
  if (work->function)
    work->function(work->argument);
  else if (work->bytes && work->from)
    memmove(work->to, work->from, work->bytes);
  else if (work->bytes)
    memset(work->to, work->byte, work->bytes);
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
    const rh_mpi_work work = stream->queue[stream->finished % QUEUE_LENGTH];
    if (!await(device, work.after))
      break;
    pthread_mutex_unlock(&device->lock);
    run_work(&work);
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

rh_status rh_mpi_enqueue(rh_mpi_stream *stream, rh_mpi_work work, rh_mpi_stream_point *point) {
  rh_mpi_device *device = stream->device;
  pthread_mutex_lock(&device->lock);
  if (!await(device, (rh_mpi_stream_point){stream, RH_MAX_OF(stream->enqueued + 1, QUEUE_LENGTH) -
                                                       QUEUE_LENGTH}))
    return unlock(device, false);
  stream->queue[stream->enqueued++ % QUEUE_LENGTH] = work;
  if (point)
    *point = (rh_mpi_stream_point){stream, stream->enqueued};
  pthread_cond_broadcast(&device->progress);
  return unlock(device, true);
}

rh_mpi_stream_point rh_mpi_point_read(rh_mpi_device *device, const rh_mpi_stream_point *point) {
  pthread_mutex_lock(&device->lock);
  const rh_mpi_stream_point read = *point;
  pthread_mutex_unlock(&device->lock);
  return read;
}

bool rh_mpi_has_passed(rh_mpi_device *device, const rh_mpi_stream_point *point) {
  pthread_mutex_lock(&device->lock);
  const bool passed = has_passed(*point);
  pthread_mutex_unlock(&device->lock);
  return passed;
}

rh_status rh_mpi_synchronize(rh_mpi_device *device, rh_mpi_stream *stream) {
  bool has_succeeded = true;
  pthread_mutex_lock(&device->lock);
  for (size_t i = 0, count = device->streams.count; i < count; i++) {
    rh_mpi_stream *other = device->streams.items[i];
    if (!stream || other == stream)
      has_succeeded &= await(device, (rh_mpi_stream_point){other, other->enqueued});
  }
  return unlock(device, has_succeeded);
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
