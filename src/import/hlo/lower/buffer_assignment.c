// Gives arrays buffers in order of birth. Each takes a free buffer of about its size if there is
// one, so that a small array never keeps a large buffer from others.
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "import/hlo/lower/thunk_list.h"

enum {
  SIZE_CLASSES = 64,       // powers of two
  ANY_TYPE = RH_TYPE_COUNT // only kernels have used it so far
};

typedef struct rh_hlo_buffer {
  rh_buffer_requirement needs;
  struct rh_hlo_buffer *next_free;
  const char *name;
} buffer;

typedef struct assigner {
  rh_tree *tree;
  rh_arena *arena;
  RH_VECTOR(buffer *) buffers;
  buffer *free[SIZE_CLASSES][RH_TYPE_COUNT + 1];
} assigner;

typedef struct event {
  uint64_t time; // a birth comes before the deaths of the same instruction
  size_t array;
} event;

static int compare_events(const void *left, const void *right) {
  const event *a = left;
  const event *b = right;
  return a->time != b->time ? RH_ORDER(a->time, b->time) : RH_ORDER(a->array, b->array);
}

static int class_of(const rh_buffer_requirement *needs) {
  return SIZE_CLASSES - 1 - __builtin_clzll(needs->bytes | 1);
}

static buffer **find_free(assigner *p, const rh_buffer_requirement *needs) {
  static const int steps[] = {0, 1, -1, 2, -2, -3};
  for (size_t i = 0; i < RH_LENGTH(steps); i++) {
    const int size = class_of(needs) + steps[i];
    if (size < 0 || size >= SIZE_CLASSES)
      continue;
    buffer **lists = p->free[size];
    if (needs->is_typed && lists[needs->type])
      return &lists[needs->type];
    for (int type = ANY_TYPE; type >= (needs->is_typed ? ANY_TYPE : 0); type--)
      if (lists[type])
        return &lists[type];
  }
  return NULL;
}

static rh_status take(assigner *p, rh_hlo_array *array) {
  buffer **list = find_free(p, &array->needs);
  buffer *taken = list ? *list : NULL;
  if (taken) {
    *list = taken->next_free;
  } else {
    RH_TRY(RH_NEW(p->arena, taken, 1));
    *taken = (buffer){array->needs, .name = rh_tree_text(p->tree, "b%zu", p->buffers.count)};
    RH_TRY(RH_PUSH(p->arena, p->buffers, taken));
  }
  rh_buffer_requirement_widen(&taken->needs, &array->needs);
  array->buffer = taken;
  return RH_OK;
}

static void give_back(assigner *p, buffer *given) {
  buffer **list =
      &p->free[class_of(&given->needs)][given->needs.is_typed ? (int)given->needs.type : ANY_TYPE];
  given->next_free = *list;
  *list = given;
}

static void declare(rh_tree *tree, rh_part *buffers, const buffer *b) {
  const uint64_t size = rh_type_size(b->needs.type);
  const uint64_t count = (b->needs.bytes + size - 1) / size;
  rh_part *entry = rh_tree_put_map(tree, buffers, b->name);
  rh_tree_put_kept(tree, entry, "type", rh_type_name(b->needs.type));
  if (count <= 1 && !b->needs.shared && !b->needs.has_all_devices)
    rh_tree_put_kept(tree, entry, "count", "1");
  else
    rh_tree_put(tree, entry, "count", "max(%" PRIu64 "/scale, %s%s%u)", count,
                b->needs.shared ? rh_format("%" PRIu64 "/scale/devices, ", b->needs.shared).text
                                : "",
                b->needs.has_all_devices ? "devices, " : "", RH_MAX_OF(b->needs.least, 1));
  rh_tree_put_kept(tree, entry, "init", "0");
}

rh_status rh_assign_buffers(rh_thunk_list *list, rh_part *buffers,
                            rh_buffer_assignment *assignment) {
  assigner p = {&list->tree, &list->tree.arena};
  event *events;
  size_t count = 0;
  RH_TRY(RH_NEW(p.arena, events, 2 * list->arrays.count));
  for (size_t i = 0; i < list->arrays.count; i++) {
    const rh_hlo_array *array = list->arrays.items[i];
    if (array->merged || !array->is_used)
      continue;
    events[count++] = (event){2 * array->birth, i};
    events[count++] = (event){2 * array->last_use + 1, i};
  }
  qsort(events, count, sizeof *events, compare_events);
  double live = 0;
  *assignment = (rh_buffer_assignment){0};
  for (size_t i = 0; i < count; i++) {
    rh_hlo_array *array = list->arrays.items[events[i].array];
    const bool is_death = events[i].time % 2;
    if (!is_death)
      RH_TRY(take(&p, array));
    else if (array->buffer)
      give_back(&p, array->buffer);
    live += (is_death ? -1 : 1) * (double)array->needs.bytes;
    assignment->live_bytes = RH_MAX_OF(assignment->live_bytes, live);
  }
  for (size_t i = 0; i < p.buffers.count; i++) {
    declare(p.tree, buffers, p.buffers.items[i]);
    assignment->bytes += (double)p.buffers.items[i]->needs.bytes;
  }
  for (size_t i = 0; i < list->uses.count; i++) {
    const rh_array_use *use = &list->uses.items[i];
    const buffer *b = rh_hlo_array_resolve(use->array)->buffer;
    assert(b);
    use->part->text = use->range ? rh_tree_text(p.tree, "%s%s", b->name, use->range) : b->name;
  }
  return RH_OK;
}
