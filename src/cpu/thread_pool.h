// A pool of threads that run the parts of one caller's job.
#ifndef RH_CPU_THREAD_POOL_H
#define RH_CPU_THREAD_POOL_H

#include <pthread.h>
#include <sys/types.h>

#include "cpu/cpu.h"

#define RH_MOST_THREADS 256

typedef struct rh_parts {
  rh_part_function *run;
  void *job;
  uint64_t count;
  uint64_t grain;
  uint64_t next; // the first item that nobody has taken
} rh_parts;

typedef struct rh_thread_pool {
  pthread_mutex_t lock; // guards the next three
  rh_parts parts;
  uint32_t running; // parts that are taken and not done
  bool is_closing;
  pthread_cond_t has_parts;
  pthread_cond_t is_idle;
  uint32_t max_helpers;
  uint32_t helper_count;
  pid_t process; // the process that started the helpers
  pthread_t helpers[RH_MOST_THREADS - 1];
} rh_thread_pool;

// `threads` counts the caller's.
void rh_thread_pool_open(rh_thread_pool *pool, uint32_t threads);
void rh_thread_pool_close(rh_thread_pool *pool);

// The caller takes parts too, so the job gets done even if no thread can be started.
void rh_thread_pool_run(rh_thread_pool *pool, rh_parts parts);

#endif
