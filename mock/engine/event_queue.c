#include "mock/engine/event_queue.h"

#include "base/map.h"

static bool is_before(const rh_appointment *a, const rh_appointment *b) {
  return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static struct rh_tail *tail_for(rh_agenda *agenda, rh_nanoseconds time) {
  return &agenda->tails[(uint64_t)time * 0x9e3779b97f4a7c15U >> (64 - RH_AGENDA_TAIL_BITS)];
}

static uint64_t next_order(rh_agenda *agenda) {
  const uint64_t number = agenda->added++;
  return agenda->seed ? rh_mix(rh_mix(agenda->seed) + number) : number;
}

static rh_status add_appointment(rh_agenda *agenda, rh_arena *arena, rh_task *task,
                                 uint64_t order) {
  const rh_appointment added = {task->time, order, task};
  RH_TRY(RH_PUSH(arena, agenda->heap, added));
  rh_appointment *heap = agenda->heap.items;
  size_t at = agenda->heap.count - 1;
  for (; at > 0 && is_before(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  heap[at] = added;
  return RH_OK;
}

rh_status rh_agenda_add(rh_agenda *agenda, rh_arena *arena, rh_task *task) {
  struct rh_tail *tail = tail_for(agenda, task->time);
  task->next = NULL;
  if (tail->task && tail->time == task->time && !agenda->seed)
    tail->task->next = task;
  else
    RH_TRY(add_appointment(agenda, arena, task, next_order(agenda)));
  *tail = (struct rh_tail){task->time, task};
  return RH_OK;
}

rh_status rh_agenda_add_last(rh_agenda *agenda, rh_arena *arena, rh_task *task, uint32_t rank) {
  if (agenda->seed)
    return rh_agenda_add(agenda, arena, task);
  task->next = NULL;
  return add_appointment(agenda, arena, task, (uint64_t)1 << 63 | rank);
}

static void remove_first_appointment(rh_agenda *agenda) {
  rh_appointment *heap = agenda->heap.items;
  const size_t count = --agenda->heap.count;
  size_t at = 0;
  for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
    if (!is_before(&heap[child], &heap[count]))
      break;
    heap[at] = heap[child];
  }
  heap[at] = heap[count];
}

rh_task *rh_agenda_take(rh_agenda *agenda) {
  if (agenda->heap.count == 0)
    return NULL;
  rh_appointment *earliest = agenda->heap.items;
  rh_task *task = earliest->first;
  agenda->latest = RH_GREATER(agenda->latest, earliest->time);
  earliest->first = task->next;
  if (task->next)
    return task;
  struct rh_tail *tail = tail_for(agenda, earliest->time);
  if (tail->task == task)
    tail->task = NULL;
  remove_first_appointment(agenda);
  return task;
}
