#include "cpu/thread_pool.h"

#include <signal.h>
#include <unistd.h>

#include "base/arena.h"

// Room for the tallest expression. The usual 8 MiB a core would strain a cap on address space.
#ifdef RH_SANITIZED // frames are up to six times as large
#define STACK_BYTES ((size_t)8 << 20)
#else
#define STACK_BYTES ((size_t)1 << 20)
#endif

void rh_thread_pool_open(rh_thread_pool *pool, uint32_t threads) {
  *pool = (rh_thread_pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                           .has_parts = PTHREAD_COND_INITIALIZER,
                           .is_idle = PTHREAD_COND_INITIALIZER,
                           .max_helpers = RH_MIN_OF(threads, RH_MOST_THREADS) - 1};
}

// The caller holds the lock, which is released while a part runs.
static void take_parts(rh_thread_pool *pool) {
  while (pool->parts.next < pool->parts.count) {
    const rh_parts taken = pool->parts;
    pool->parts.next += taken.grain;
    pool->running++;
    pthread_mutex_unlock(&pool->lock);
    taken.run(taken.job, taken.next, RH_MIN_OF(taken.grain, taken.count - taken.next));
    pthread_mutex_lock(&pool->lock);
    pool->running--;
  }
}

static void *run_helper(void *argument) {
  rh_thread_pool *pool = argument;
  pthread_mutex_lock(&pool->lock);
  for (take_parts(pool); !pool->is_closing; take_parts(pool)) {
    if (pool->running == 0)
      pthread_cond_signal(&pool->is_idle);
    pthread_cond_wait(&pool->has_parts, &pool->lock);
  }
  pthread_mutex_unlock(&pool->lock);
  return NULL;
}

static void start_helpers(rh_thread_pool *pool, uint32_t wanted) {
  // The helpers inherit this mask, so signals go only to the program's own threads.
  sigset_t all;
  sigset_t before;
  pthread_attr_t attributes;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  pool->process = getpid();
  while (pool->helper_count < wanted &&
         pthread_create(&pool->helpers[pool->helper_count], &attributes, run_helper, pool) == 0)
    pool->helper_count++;
  if (pool->helper_count < wanted)
    pool->max_helpers = pool->helper_count;
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

// A forked child has none of the helpers, and would wait for them for ever.
static void forget_helpers_of_parent(rh_thread_pool *pool) {
  if (pool->helper_count && pool->process != getpid())
    rh_thread_pool_open(pool, pool->max_helpers + 1);
}

void rh_thread_pool_run(rh_thread_pool *pool, rh_parts parts) {
  forget_helpers_of_parent(pool);
  const uint32_t wanted = (uint32_t)RH_MIN_OF(parts.count / parts.grain - 1, pool->max_helpers);
  if (pool->helper_count < wanted)
    start_helpers(pool, wanted);
  pthread_mutex_lock(&pool->lock);
  pool->parts = parts;
  for (uint32_t i = 0; i < wanted; i++)
    pthread_cond_signal(&pool->has_parts);
  take_parts(pool);
  while (pool->running)
    pthread_cond_wait(&pool->is_idle, &pool->lock);
  pthread_mutex_unlock(&pool->lock);
}

void rh_thread_pool_close(rh_thread_pool *pool) {
  forget_helpers_of_parent(pool);
  pthread_mutex_lock(&pool->lock);
  pool->is_closing = true;
  pthread_cond_broadcast(&pool->has_parts);
  pthread_mutex_unlock(&pool->lock);
  for (uint32_t i = 0; i < pool->helper_count; i++)
    pthread_join(pool->helpers[i], NULL);
  pthread_cond_destroy(&pool->is_idle);
  pthread_cond_destroy(&pool->has_parts);
  pthread_mutex_destroy(&pool->lock);
}
