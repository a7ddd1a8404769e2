// Streams and events on the CPU: a stream is a thread that runs queued work in order.
#ifndef RH_REAL_MPI_CPU_STREAM_H
#define RH_REAL_MPI_CPU_STREAM_H

#include <pthread.h>

#include "base/arena.h"

typedef struct rh_mpi_stream rh_mpi_stream;

// The point at which a stream has run `position` items of work. With no stream it has passed.
typedef struct rh_mpi_stream_point {
  rh_mpi_stream *stream;
  uint64_t position;
} rh_mpi_stream_point;

// Waits for `after`, then does what is set: calls `function`, or writes `to`.
typedef struct rh_mpi_work {
  rh_mpi_stream_point after;
  void (*function)(void *);
  void *argument;
  void *to;
  const void *from; // NULL sets every byte to `byte`
  uint64_t bytes;
  uint8_t byte;
} rh_mpi_work;

typedef struct rh_mpi_device {
  pthread_mutex_t lock;
  pthread_cond_t progress;
  rh_arena arena;
  RH_VECTOR(rh_mpi_stream *) streams;
  _Atomic bool is_interrupted;
} rh_mpi_device;

#define RH_MPI_DEVICE_INITIALIZER \
  { .lock = PTHREAD_MUTEX_INITIALIZER, .progress = PTHREAD_COND_INITIALIZER }

// Zeroed memory that lasts as long as the device.
rh_status rh_mpi_allocate(rh_mpi_device *device, uint64_t bytes, void **address);

rh_status rh_mpi_stream_create(rh_mpi_device *device, rh_mpi_stream **stream);

// Blocks while the stream's queue is full, as CUDA does. `point`, unless NULL, is set to the work's
// end.
rh_status rh_mpi_enqueue(rh_mpi_stream *stream, rh_mpi_work work, rh_mpi_stream_point *point);

// Reads a point that another thread may be setting.
rh_mpi_stream_point rh_mpi_point_read(rh_mpi_device *device, const rh_mpi_stream_point *point);

bool rh_mpi_has_passed(rh_mpi_device *device, const rh_mpi_stream_point *point);

// A NULL stream is all of them.
rh_status rh_mpi_synchronize(rh_mpi_device *device, rh_mpi_stream *stream);

// Ends every wait, and each stream's thread once its current work returns. Later work never runs.
void rh_mpi_interrupt(rh_mpi_device *device);

// Interrupts, and frees all but the device's arena.
void rh_mpi_stop(rh_mpi_device *device);

#endif
