#include "mock/engine/event_queue.h"

#include "base/map.h"

static bool is_before(const rh_time_bucket *a, const rh_time_bucket *b) {
  return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static struct rh_tail *tail_for(rh_event_queue *event_queue, rh_nanoseconds time) {
  return &event_queue
              ->tails[(uint64_t)time * 0x9e3779b97f4a7c15U >> (64 - RH_EVENT_QUEUE_TAIL_BITS)];
}

static uint64_t next_order(rh_event_queue *event_queue) {
  const uint64_t number = event_queue->added++;
  return event_queue->seed ? rh_mix(rh_mix(event_queue->seed) + number) : number;
}

static rh_status add_appointment(rh_event_queue *event_queue, rh_arena *arena, rh_task *task,
                                 uint64_t order) {
  const rh_time_bucket added = {task->time, order, task};
  RH_TRY(RH_PUSH(arena, event_queue->heap, added));
  rh_time_bucket *heap = event_queue->heap.items;
  size_t at = event_queue->heap.count - 1;
  for (; at > 0 && is_before(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  heap[at] = added;
  return RH_OK;
}

rh_status rh_event_queue_add(rh_event_queue *event_queue, rh_arena *arena, rh_task *task) {
  struct rh_tail *tail = tail_for(event_queue, task->time);
  task->next = NULL;
  if (tail->task && tail->time == task->time && !event_queue->seed)
    tail->task->next = task;
  else
    RH_TRY(add_appointment(event_queue, arena, task, next_order(event_queue)));
  *tail = (struct rh_tail){task->time, task};
  return RH_OK;
}

rh_status rh_event_queue_add_last(rh_event_queue *event_queue, rh_arena *arena, rh_task *task,
                                  uint32_t rank) {
  if (event_queue->seed)
    return rh_event_queue_add(event_queue, arena, task);
  task->next = NULL;
  return add_appointment(event_queue, arena, task, (uint64_t)1 << 63 | rank);
}

static void remove_first_appointment(rh_event_queue *event_queue) {
  rh_time_bucket *heap = event_queue->heap.items;
  const size_t count = --event_queue->heap.count;
  size_t at = 0;
  for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
    if (!is_before(&heap[child], &heap[count]))
      break;
    heap[at] = heap[child];
  }
  heap[at] = heap[count];
}

rh_task *rh_event_queue_take(rh_event_queue *event_queue) {
  if (event_queue->heap.count == 0)
    return NULL;
  rh_time_bucket *earliest = event_queue->heap.items;
  rh_task *task = earliest->first;
  event_queue->latest = RH_MAX_OF(event_queue->latest, earliest->time);
  earliest->first = task->next;
  if (task->next)
    return task;
  struct rh_tail *tail = tail_for(event_queue, earliest->time);
  if (tail->task == task)
    tail->task = NULL;
  remove_first_appointment(event_queue);
  return task;
}
