#include "import/hlo/analysis/symbolic.h"

#include <math.h>
#include <string.h>

// Doubles hold sums of such numbers exactly.
#define WIDEST 1e15
// Bounds the counter of a loop whose trips are a parameter.
#define MOST_ASSUMED_TRIPS 1e6

enum {
  LONGEST_TABLE = 4096
};

const rh_symbolic_value *rh_symbolic_keep(rh_symbolic_evaluator *k, rh_symbolic_value known) {
  rh_symbolic_value *kept = rh_arena_allocate(k->arena, 1, sizeof *kept);
  k->is_out_of_memory |= !kept;
  if (kept)
    *kept = known;
  return kept;
}

const rh_symbolic_value *rh_symbolic_number(rh_symbolic_evaluator *k, double low, double high,
                                            rh_short_string text) {
  if (fabs(low) > WIDEST || fabs(high) > WIDEST)
    return NULL;
  if (low == high)
    text = rh_format("%lld", (long long)low);
  const size_t length = strlen(text.text);
  if (length >= sizeof text.text - sizeof "....")
    return NULL;
  const char *copy = rh_arena_copy_text(k->arena, text.text, length);
  k->is_out_of_memory |= !copy;
  return copy ? rh_symbolic_keep(
                    k, (rh_symbolic_value){RH_SYMBOLIC_NUMBER, copy, (int64_t)low, (int64_t)high})
              : NULL;
}

static const rh_symbolic_value *constant(rh_symbolic_evaluator *k, int64_t value) {
  return rh_symbolic_number(k, (double)value, (double)value, (rh_short_string){""});
}

const rh_symbolic_value *rh_symbolic_list(rh_symbolic_evaluator *k, rh_symbolic_form form,
                                          uint32_t count) {
  const rh_symbolic_value **items =
      rh_arena_allocate(k->arena, count, sizeof(const rh_symbolic_value *));
  k->work += count;
  k->is_out_of_memory |= !items;
  return items ? rh_symbolic_keep(k, (rh_symbolic_value){form, .count = count, .items = items})
               : NULL;
}

const rh_symbolic_value *rh_symbolic_item(const rh_symbolic_value *tuple, int64_t index) {
  return tuple && (uint64_t)index < tuple->count ? tuple->items[index] : NULL;
}

static bool is_whole(const rh_hlo_shape *shape) {
  return !shape->is_tuple && shape->type >= RH_PRED && shape->type <= RH_U64;
}

// A long constant is printed as {...}, and so stays unknown.
static const rh_symbolic_value *read_constant(rh_symbolic_evaluator *k,
                                              const rh_hlo_instruction *each) {
  rh_string_view literal = each->literal;
  int64_t value = rh_string_view_after(literal, "true").start != NULL;
  if (each->shape.elements == 1) {
    const bool is_read = rh_string_view_next_number(&literal, &value) || value ||
                         rh_string_view_after(literal, "false").start;
    return is_read ? constant(k, value) : NULL;
  }
  if (each->shape.count != 1 || each->shape.elements > LONGEST_TABLE)
    return NULL;
  const rh_symbolic_value *table =
      rh_symbolic_list(k, RH_SYMBOLIC_TABLE, (uint32_t)each->shape.elements);
  for (uint32_t i = 0; table && i < table->count; i++)
    if (!rh_string_view_next_number(&literal, &value) || !(table->items[i] = constant(k, value)))
      return NULL;
  return table;
}

// XLA finds a device's place on a mesh axis in a table such as {0,0,1,1,0,0,1,1}.
static const rh_symbolic_value *look_up(rh_symbolic_evaluator *k, const rh_symbolic_value *table,
                                        const rh_symbolic_value *index) {
  if (!table || table->form != RH_SYMBOLIC_TABLE || !index || index->form != RH_SYMBOLIC_NUMBER ||
      index->low < 0 || index->high >= table->count)
    return NULL;
  if (rh_symbolic_is_constant(index))
    return table->items[index->low];
  const rh_symbolic_value *const *items = table->items;
  k->work += table->count;
  uint32_t stride = 1;
  uint32_t period = 1;
  while (stride < table->count && items[stride]->low == items[0]->low)
    stride++;
  while (period * stride < table->count && items[(size_t)period * stride]->low != items[0]->low)
    period++;
  const int64_t step = stride < table->count ? items[stride]->low : 0;
  for (uint32_t i = 0; i < table->count; i++)
    if (step < 0 || items[i]->low != i / stride % period * step)
      return NULL;
  return rh_symbolic_number(
      k, 0, (double)((period - 1) * step),
      rh_format("(%s / %u %% %u * %lld)", index->text, stride, period, (long long)step));
}

// Gives a new number the loop variables of what it was made from.
static const rh_symbolic_value *with_loops(rh_symbolic_evaluator *k, const rh_symbolic_value *value,
                                           uint32_t loops) {
  if (!value || value->form != RH_SYMBOLIC_NUMBER || rh_symbolic_is_constant(value) ||
      value->loops == loops)
    return value;
  rh_symbolic_value copy = *value;
  copy.loops = loops;
  return rh_symbolic_keep(k, copy);
}

const rh_symbolic_value *rh_symbolic_evaluate_operands(rh_symbolic_evaluator *k,
                                                       const rh_hlo_instruction *each,
                                                       const rh_symbolic_value *const *earlier) {
  const rh_symbolic_value *tuple = rh_symbolic_list(k, RH_SYMBOLIC_TUPLE, each->operand_count);
  for (uint32_t i = 0; tuple && i < tuple->count; i++)
    tuple->items[i] = earlier[each->operands[i]->index];
  return tuple;
}

const rh_symbolic_value *rh_symbolic_evaluate_instruction(rh_symbolic_evaluator *k,
                                                          const rh_hlo_instruction *instruction,
                                                          const rh_symbolic_value *const *earlier) {
  const rh_hlo_shape *shape = &instruction->shape;
  const rh_symbolic_value *operands[3] = {NULL};
  if (instruction->phase || (!shape->is_tuple && !is_whole(shape)))
    return NULL;
  for (uint32_t i = 0; i < instruction->operand_count && i < RH_LENGTH(operands); i++)
    operands[i] = earlier[instruction->operands[i]->index];
  if (rh_hlo_is(instruction, "tuple"))
    return rh_symbolic_evaluate_operands(k, instruction, earlier);
  if (rh_hlo_is(instruction, "get-tuple-element"))
    return rh_symbolic_item(operands[0],
                            rh_string_view_number(rh_hlo_attribute_of(instruction, "index"), -1));
  if (rh_hlo_is(instruction, "copy opt-barrier add-dependency"))
    return operands[0];
  if (rh_hlo_is(instruction, "constant"))
    return shape->is_tuple ? NULL : read_constant(k, instruction);
  if (!shape->is_tuple && shape->elements != 1)
    return NULL;
  if (rh_hlo_is(instruction, "fusion call"))
    return rh_symbolic_evaluate_computation(k, instruction->callees[0],
                                            rh_symbolic_evaluate_operands(k, instruction, earlier));
  if (rh_hlo_is(instruction, "replica-id partition-id"))
    return rh_hlo_is(instruction, "replica-id") ? k->replica : k->partition;
  const rh_symbolic_value *result =
      rh_hlo_is(instruction, "dynamic-slice") ? look_up(k, operands[0], operands[1])
      : shape->is_tuple                       ? NULL
                        : rh_symbolic_evaluate_arithmetic(k, instruction, operands);
  uint32_t loops = 0;
  for (size_t i = 0; i < RH_LENGTH(operands); i++) {
    if (result == operands[i])
      return result;
    loops |= operands[i] ? operands[i]->loops : 0;
  }
  return with_loops(k, result, loops);
}

const rh_symbolic_value *rh_symbolic_evaluate_computation(rh_symbolic_evaluator *k,
                                                          const rh_hlo_computation *computation,
                                                          const rh_symbolic_value *arguments) {
  const rh_symbolic_value *all =
      k->work > RH_HLO_MOST_WORK
          ? NULL
          : rh_symbolic_list(k, RH_SYMBOLIC_TUPLE, (uint32_t)computation->instructions.count);
  for (uint32_t i = 0; all && i < all->count; i++) {
    const rh_hlo_instruction *each = computation->instructions.items[i];
    k->work += each->weight - 1;
    all->items[i] = rh_hlo_is(each, "parameter")
                        ? rh_symbolic_item(arguments, each->parameter)
                        : rh_symbolic_evaluate_instruction(k, each, all->items);
  }
  return rh_symbolic_item(all, computation->root->index);
}

static const rh_symbolic_value *apply(rh_symbolic_evaluator *k,
                                      const rh_hlo_computation *computation,
                                      const rh_symbolic_value *state) {
  return rh_symbolic_evaluate_computation(
      k, computation, &(rh_symbolic_value){RH_SYMBOLIC_TUPLE, .count = 1, .items = &state});
}

// Whether an iteration adds a fixed step to this item of the state.
static bool is_counter(const rh_symbolic_value *next, uint32_t slot, int64_t *step) {
  const rh_symbolic_value *item = rh_symbolic_item(next, slot);
  *step = item ? item->low : 0;
  return item && item->form == RH_SYMBOLIC_SLOT && item->slot == slot;
}

static int64_t count_trips(const rh_symbolic_value *test, const rh_symbolic_value *initial,
                           const rh_symbolic_value *next) {
  int64_t step;
  if (!test || test->form != RH_SYMBOLIC_TEST || !is_counter(next, test->slot, &step) || !step ||
      !rh_symbolic_is_constant(rh_symbolic_item(initial, test->slot)))
    return -1;
  const int64_t size = step > 0 ? step : -step;
  const int64_t distance = (test->low - initial->items[test->slot]->low) * (step / size);
  if (rh_is_among(test->text, step > 0 ? "LT" : "GT"))
    return distance > 0 ? (distance + size - 1) / size : 0;
  if (rh_is_among(test->text, step > 0 ? "LE" : "GE"))
    return distance >= 0 ? distance / size + 1 : 0;
  return rh_is_among(test->text, "NE") && distance >= 0 && distance % size == 0 ? distance / size
                                                                                : -1;
}

static const rh_symbolic_value *counter_at(rh_symbolic_evaluator *k, const rh_symbolic_value *first,
                                           int64_t step, int64_t trips, const char *variable,
                                           uint32_t depth) {
  if (!step || !first || first->form != RH_SYMBOLIC_NUMBER)
    return step ? NULL : first;
  const double travel = (double)step * (trips < 0 ? MOST_ASSUMED_TRIPS : (double)trips);
  const rh_short_string iterations =
      step == 1 ? rh_format("%s", variable) : rh_format("%lld * %s", (long long)step, variable);
  const bool is_plain = step == 1 && rh_symbolic_is_constant(first) && !first->low;
  const rh_symbolic_value *counter = rh_symbolic_number(
      k, (double)first->low + fmin(travel, 0), (double)first->high + fmax(travel, 0),
      is_plain ? iterations : rh_format("(%s + %s)", first->text, iterations.text));
  return with_loops(k, counter, first->loops | 1U << depth);
}

// The body is run once on a state of placeholders, to see which items only count or stay.
rh_symbolic_loop rh_symbolic_evaluate_loop(rh_symbolic_evaluator *k, const rh_hlo_instruction *loop,
                                           const rh_symbolic_value *initial, const char *variable,
                                           uint32_t depth) {
  const rh_string_view stated = rh_string_view_until(rh_hlo_setting(loop, "known_trip_count"), "}");
  const uint32_t count = initial && initial->form == RH_SYMBOLIC_TUPLE ? initial->count : 0;
  const rh_symbolic_value *probe = rh_symbolic_list(k, RH_SYMBOLIC_TUPLE, count);
  rh_symbolic_loop known = {stated.start ? rh_string_view_number(stated, 0) : -1, probe};
  if (!probe || !count)
    return known;
  for (uint32_t i = 0; i < count; i++)
    probe->items[i] = rh_symbolic_keep(k, (rh_symbolic_value){RH_SYMBOLIC_SLOT, .slot = i});
  const rh_symbolic_value *next = apply(k, loop->callees[0], probe);
  int64_t step;
  for (uint32_t i = 0; i < count; i++)
    if (is_counter(next, i, &step) && !step)
      probe->items[i] = initial->items[i];
  if (known.trips < 0)
    known.trips = count_trips(apply(k, loop->callees[1], probe), initial, next);
  for (uint32_t i = 0; i < count; i++)
    probe->items[i] = is_counter(next, i, &step)
                          ? counter_at(k, initial->items[i], step, known.trips, variable, depth)
                          : NULL;
  return known;
}
