#include "mock/engine/event_queue.h"

#include "base/map.h"

static bool is_before(const rh_time_bucket *a, const rh_time_bucket *b) {
  return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static uint64_t next_order(rh_event_queue *queue) {
  const uint64_t number = queue->added++;
  return queue->seed ? rh_mix(rh_mix(queue->seed) + number) : number;
}

static rh_status add_bucket(rh_event_queue *queue, rh_arena *arena, rh_task *task, uint64_t order) {
  const rh_time_bucket added = {task->time, order, task};
  RH_TRY(RH_PUSH(arena, queue->heap, added));
  rh_time_bucket *heap = queue->heap.items;
  size_t at = queue->heap.count - 1;
  for (; at > 0 && is_before(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  heap[at] = added;
  return RH_OK;
}

rh_status rh_event_queue_add_bucket(rh_event_queue *queue, rh_arena *arena, rh_task *task) {
  RH_TRY(add_bucket(queue, arena, task, next_order(queue)));
  if (!queue->seed)
    *rh_event_queue_tail(queue, task->time) = (struct rh_tail){task->time, task};
  return RH_OK;
}

rh_status rh_event_queue_add_last(rh_event_queue *queue, rh_arena *arena, rh_task *task,
                                  uint32_t rank) {
  if (queue->seed)
    return rh_event_queue_add(queue, arena, task);
  task->next = NULL;
  return add_bucket(queue, arena, task, (uint64_t)1 << 63 | rank);
}

static void remove_first_bucket(rh_event_queue *queue) {
  rh_time_bucket *heap = queue->heap.items;
  const size_t count = --queue->heap.count;
  size_t at = 0;
  for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
    if (!is_before(&heap[child], &heap[count]))
      break;
    heap[at] = heap[child];
  }
  heap[at] = heap[count];
}

rh_task *rh_event_queue_take(rh_event_queue *queue) {
  if (queue->heap.count == 0)
    return NULL;
  rh_time_bucket *earliest = queue->heap.items;
  rh_task *task = earliest->first;
  queue->latest = RH_MAX_OF(queue->latest, earliest->time);
  earliest->first = task->next;
  if (task->next)
    return task;
  struct rh_tail *tail = rh_event_queue_tail(queue, earliest->time);
  if (tail->task == task)
    tail->task = NULL;
  remove_first_bucket(queue);
  return task;
}
