// The event queue: tasks in order of time. The simulator's times are its predictions, and the
// mock's only make a sleep or a long kernel end late.
#ifndef RH_MOCK_ENGINE_EVENT_QUEUE_H
#define RH_MOCK_ENGINE_EVENT_QUEUE_H

#include "base/arena.h"

typedef struct rh_engine rh_engine;

typedef enum rh_task_owner {
  RH_OWNED_BY_OTHER,
  RH_OWNED_BY_CALL,
  RH_OWNED_BY_MATCH,
} rh_task_owner;

// A task is embedded in the object that it acts on.
typedef struct rh_task {
  rh_status (*run)(rh_engine *engine, struct rh_task *task);
  rh_nanoseconds time;
  struct rh_task *next; // of the same time, or waiting for the same fence
  rh_task_owner owner;
} rh_task;

// Tasks of one time. Devices mostly move in step, so there are far fewer of these than tasks.
typedef struct rh_time_bucket {
  rh_nanoseconds time;
  uint64_t order; // among those of one time
  rh_task *first;
} rh_time_bucket;

#define RH_EVENT_QUEUE_TAIL_BITS 6

typedef struct rh_event_queue {
  RH_VECTOR(rh_time_bucket) heap;
  uint64_t added;
  uint64_t seed;         // 0 keeps ties in the order added; any other shuffles them
  rh_nanoseconds latest; // of the tasks taken so far

  // By a hash of the time: the task added last, if it has not been taken. A seed keeps none.
  struct rh_tail {
    rh_nanoseconds time;
    rh_task *task;
  } tails[1 << RH_EVENT_QUEUE_TAIL_BITS];
} rh_event_queue;

static inline struct rh_tail *rh_event_queue_tail(rh_event_queue *queue, rh_nanoseconds time) {
  return &queue->tails[(uint64_t)time * 0x9e3779b97f4a7c15U >> (64 - RH_EVENT_QUEUE_TAIL_BITS)];
}

// The slow way of the next function.
rh_status rh_event_queue_add_bucket(rh_event_queue *queue, rh_arena *arena, rh_task *task);

static inline rh_status rh_event_queue_add(rh_event_queue *queue, rh_arena *arena, rh_task *task) {
  struct rh_tail *tail = rh_event_queue_tail(queue, task->time);
  task->next = NULL;
  if (!tail->task || tail->time != task->time)
    return rh_event_queue_add_bucket(queue, arena, task);
  tail->task->next = task;
  tail->task = task;
  return RH_OK;
}

// Adds a task after the others of its time. Those added this way are ordered by `rank`, unless a
// seed shuffles them.
rh_status rh_event_queue_add_last(rh_event_queue *queue, rh_arena *arena, rh_task *task,
                                  uint32_t rank);

// Whether the next task, if there is one, makes time pass.
static inline bool rh_event_queue_is_moment_over(const rh_event_queue *queue) {
  return queue->heap.count == 0 || queue->heap.items[0].time > queue->latest;
}

// The earliest task, or NULL.
rh_task *rh_event_queue_take(rh_event_queue *queue);

#endif
