// Gives arrays buffers in order of birth. Each takes a free buffer of about its size if there is
// one, so that a small array never keeps a large buffer from others.
#include <inttypes.h>
#include <stdlib.h>

#include "import/hlo/lower/thunk_list.h"

enum {
  SIZE_CLASSES = 64,       // powers of two
  ANY_TYPE = RH_TYPE_COUNT // only kernels have used it so far
};

typedef struct buffer {
  rh_buffer_requirement room;
  struct buffer *next_free;
  uint32_t number;
} buffer;

typedef struct placer {
  rh_arena *arena;
  RH_VECTOR(buffer *) buffers;
  buffer *free[SIZE_CLASSES][RH_TYPE_COUNT + 1];
} placer;

typedef struct event {
  uint64_t time; // a birth comes before the deaths of the same instruction
  size_t array;
} event;

static int compare_events(const void *left, const void *right) {
  const event *a = left;
  const event *b = right;
  return a->time != b->time ? RH_ORDER(a->time, b->time) : RH_ORDER(a->array, b->array);
}

static int class_of(const rh_buffer_requirement *room) {
  return SIZE_CLASSES - 1 - __builtin_clzll(room->bytes | 1);
}

static buffer **find_free(placer *p, const rh_buffer_requirement *room) {
  static const int steps[] = {0, 1, -1, 2, -2, -3};
  for (size_t i = 0; i < RH_LENGTH(steps); i++) {
    const int size = class_of(room) + steps[i];
    if (size < 0 || size >= SIZE_CLASSES)
      continue;
    buffer **lists = p->free[size];
    if (room->is_typed && lists[room->type])
      return &lists[room->type];
    for (int type = ANY_TYPE; type >= (room->is_typed ? ANY_TYPE : 0); type--)
      if (lists[type])
        return &lists[type];
  }
  return NULL;
}

static rh_status take(placer *p, rh_hlo_array *array) {
  buffer **list = find_free(p, &array->room);
  buffer *taken = list ? *list : NULL;
  if (taken) {
    *list = taken->next_free;
  } else {
    RH_TRY(RH_NEW(p->arena, taken, 1));
    *taken = (buffer){array->room, .number = (uint32_t)p->buffers.count};
    RH_TRY(RH_PUSH(p->arena, p->buffers, taken));
  }
  rh_buffer_requirement_widen(&taken->room, &array->room);
  array->buffer = taken->number;
  return RH_OK;
}

static void give_back(placer *p, buffer *given) {
  buffer **list =
      &p->free[class_of(&given->room)][given->room.is_typed ? (int)given->room.type : ANY_TYPE];
  given->next_free = *list;
  *list = given;
}

static void declare(rh_string_builder *text, const buffer *b) {
  const uint64_t size = rh_type_size(b->room.type);
  const uint64_t count = (b->room.bytes + size - 1) / size;
  rh_append(text, "\n  b%u: {type: %s, count: ", b->number, rh_type_name(b->room.type));
  if (count <= 1 && !b->room.shared && !b->room.has_all_devices) {
    rh_append(text, "1, init: 0}");
    return;
  }
  rh_append(text, "\"max(%" PRIu64 "/scale, ", count);
  if (b->room.shared)
    rh_append(text, "%" PRIu64 "/scale/devices, ", b->room.shared);
  rh_append(text, "%s%u)\", init: 0}", b->room.has_all_devices ? "devices, " : "",
            RH_MAX_OF(b->room.least, 1));
}

rh_status rh_script_place(rh_script *script, rh_string_builder *buffers,
                          rh_buffer_assignment *placement) {
  placer p = {script->text.arena};
  event *events;
  size_t count = 0;
  RH_TRY(RH_NEW(p.arena, events, 2 * script->arrays.count));
  for (size_t i = 0; i < script->arrays.count; i++) {
    const rh_hlo_array *array = script->arrays.items[i];
    if (array->merged || !array->is_mentioned)
      continue;
    events[count++] = (event){2 * array->birth, i};
    events[count++] = (event){2 * array->last_use + 1, i};
  }
  qsort(events, count, sizeof *events, compare_events);
  double live = 0;
  *placement = (rh_buffer_assignment){0};
  for (size_t i = 0; i < count; i++) {
    rh_hlo_array *array = script->arrays.items[events[i].array];
    const bool is_death = events[i].time % 2;
    if (!is_death)
      RH_TRY(take(&p, array));
    else if (array->buffer < p.buffers.count)
      give_back(&p, p.buffers.items[array->buffer]);
    live += (is_death ? -1 : 1) * (double)array->room.bytes;
    placement->live_bytes = RH_MAX_OF(placement->live_bytes, live);
  }
  for (size_t i = 0; i < p.buffers.count; i++) {
    declare(buffers, p.buffers.items[i]);
    placement->bytes += (double)p.buffers.items[i]->room.bytes;
  }
  return RH_OK;
}
