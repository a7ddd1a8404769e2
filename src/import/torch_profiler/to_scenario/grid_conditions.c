// Finds conditions that hold for exactly some cells of a grid.
#include "base/map.h"
#include "import/torch_profiler/to_scenario/grid.h"
#include "scenario/builder.h"

// Longer conditions are split in halves, so that a condition is quick to evaluate and within the
// limits.
enum {
  MOST_TERMS = 32,
  MOST_RANGES = 64
};

static const char always[] = "1", never[] = "0";

// The coordinates of one axis at which the later axes have the same condition.
typedef struct term {
  const char *rest;
  rh_device_set set;
} term;

typedef struct builder {
  rh_arena *arena;
  const rh_thunk_grid *grid;
  const int64_t *values;
} builder;

static bool is_short(rh_device_set set) {
  size_t ranges = 1;
  bool is_strided = true;
  for (size_t i = 1; i < set.count; i++) {
    const int32_t step = set.items[i].value - set.items[i - 1].value;
    ranges += step != 1;
    is_strided &= step == set.items[1].value - set.items[0].value;
  }
  return ranges <= MOST_RANGES ||
         (is_strided && set.items[0].value < set.items[1].value - set.items[0].value);
}

void rh_append_set(rh_string_builder *text, const char *variable, rh_device_set set,
                   uint32_t limit) {
  const size_t length = text->length;
  if (is_short(set) &&
      rh_append_first_condition(text, variable, set.items, set.count, limit) == set.count)
    return;
  const size_t half = set.count / 2;
  text->length = length;
  rh_append(text, "(%s < %d ? ", variable, set.items[half].value);
  rh_append_set(text, variable, (rh_device_set){set.items, half}, limit);
  rh_append(text, " : ");
  rh_append_set(text, variable, (rh_device_set){set.items + half, set.count - half}, limit);
  rh_append(text, ")");
}

static rh_device_id label_of(const rh_axis *axis, size_t coordinate) {
  return axis->labels ? axis->labels[coordinate] : (rh_device_id){(int32_t)coordinate};
}

static void add_term(rh_string_builder *text, const rh_axis *axis, const term *t) {
  const bool has_rest = t->rest != always;
  const bool encloses_set = has_rest && t->set.count > 1;
  const bool encloses_rest = has_rest && strpbrk(t->rest, "|?");
  rh_append(text, "%s", encloses_set ? "(" : "");
  rh_append_set(text, axis->variable, t->set, axis->limit);
  rh_append(text, "%s%s%s%s%s", encloses_set ? ")" : "", has_rest ? " && " : "",
            encloses_rest ? "(" : "", has_rest ? t->rest : "", encloses_rest ? ")" : "");
}

// `rests` has the later axes' condition at each coordinate, of which those from `first` to below
// `end` count.
static rh_status join(const builder *b, const rh_axis *axis, const char *const *rests, size_t first,
                      size_t end, const char **condition) {
  rh_map by_rest = {0};
  RH_VECTOR(term *) terms = {0};
  rh_string_builder text = {.arena = b->arena};
  for (size_t at = first; at < end && terms.count <= MOST_TERMS; at++) {
    term *t;
    RH_TRY(RH_ENSURE(&by_rest, b->arena, rh_key_of_text(rests[at]), t));
    if (!t->rest)
      RH_TRY(RH_PUSH(b->arena, terms, t));
    t->rest = rests[at];
    RH_TRY(RH_PUSH(b->arena, t->set, label_of(axis, at)));
  }
  *condition = rests[first];
  if (terms.count == 1)
    return RH_OK;
  if (terms.count > MOST_TERMS) {
    const size_t middle = first + (end - first) / 2;
    const char *low, *high;
    RH_TRY(join(b, axis, rests, first, middle, &low));
    RH_TRY(join(b, axis, rests, middle, end, &high));
    rh_append(&text, "%s < %d ? (%s) : %s", axis->variable, label_of(axis, middle).value, low,
              high);
  }
  for (size_t i = 0; terms.count <= MOST_TERMS && i < terms.count; i++) {
    if (terms.items[i]->rest == never)
      continue;
    rh_append(&text, "%s", text.length ? " || " : "");
    add_term(&text, axis, terms.items[i]);
  }
  return rh_string_finish(&text, condition);
}

// Gives the condition for the `size` cells from `first` on, which differ only in this axis and the
// later ones.
static rh_status condition_of(const builder *b, size_t axis, size_t first, size_t size,
                              const char **condition) {
  size_t present = 0;
  for (size_t i = first; i < first + size; i++)
    present += b->values[i] != RH_ABSENT;
  *condition = present ? always : never;
  if (present == 0 || present == size)
    return RH_OK;
  const rh_axis *along = &b->grid->axes[axis];
  const size_t stride = size / along->extent;
  const char **rests;
  RH_TRY(RH_NEW(b->arena, rests, along->extent));
  for (size_t at = 0; at < along->extent; at++)
    RH_TRY(condition_of(b, axis + 1, first + at * stride, stride, &rests[at]));
  return join(b, along, rests, 0, along->extent, condition);
}

rh_status rh_grid_condition(rh_arena *arena, const rh_thunk_grid *grid, const int64_t *values,
                            const char **condition) {
  RH_TRY(condition_of(&(builder){arena, grid, values}, 0, 0, grid->size, condition));
  if (*condition == always)
    *condition = NULL;
  return RH_OK;
}
