// Loops and branches. No thunk looks at the model's data: what depends on it is a parameter.
#include <string.h>

#include "import/hlo/lower/lowering.h"

enum {
  DEEPEST_BLOCK = 24 // each takes up to four of the levels that a scenario may have
};

static rh_status begin_block(rh_lowering *l, const char *kind, const rh_hlo_instruction *each) {
  if (l->depth == DEEPEST_BLOCK)
    return RH_FAIL_AT(each->place, "loops and branches are past the nesting limit of %d",
                      DEEPEST_BLOCK);
  rh_script_line(&l->script, kind);
  rh_script_line(&l->script, "    name: ");
  rh_append_yaml(&l->script.text, each->name);
  return RH_OK;
}

static rh_status apply(rh_lowering *l, const rh_hlo_computation *computation,
                       rh_hlo_value *argument, const rh_symbolic_value *known,
                       rh_hlo_value **result) {
  rh_hlo_value arguments = {.count = 1, .items = &argument};
  return rh_lower_computation(l, computation, &arguments,
                              &(rh_symbolic_value){RH_SYMBOLIC_TUPLE, .count = 1, .items = &known},
                              result);
}

// XLA's host waits for the condition's verdict, unless it knows the trip count.
static rh_status test(rh_lowering *l, const rh_hlo_instruction *loop, rh_hlo_value *state,
                      const rh_symbolic_value *known) {
  rh_hlo_value *verdict;
  RH_TRY(apply(l, loop->callees[1], state, known, &verdict));
  rh_lowering_begin(l, "sync", loop->name);
  rh_append(&l->script.text, ", stream: %s}", l->stream);
  return RH_OK;
}

static rh_status lower_turn(rh_lowering *l, const rh_hlo_instruction *loop, rh_hlo_value *state,
                            const rh_symbolic_loop *known, rh_hlo_value **result) {
  rh_script *script = &l->script;
  rh_scope scope = {script->scope, .start = script->now};
  const size_t first_flight = l->flights.count;
  script->scope = &scope;
  l->depth++;
  rh_status status = known->trips < 0 ? test(l, loop, state, known->state) : RH_OK;
  if (!rh_failed(status))
    status = apply(l, loop->callees[0], state, known->state, result);
  script->scope = scope.outer;
  RH_TRY(status);
  RH_TRY(rh_async_ops_carry(l, loop->result, state, *result, scope.start));
  RH_TRY(rh_async_ops_land(l, first_flight));
  l->depth--;
  rh_hlo_value_share(l, loop->result, state, *result, scope.start, 0);
  rh_scope_release(script, &scope);
  return rh_hlo_value_detach(l, loop->result, result);
}

rh_status rh_lower_while(rh_lowering *l, const rh_hlo_frame *a, const rh_hlo_instruction *each,
                         rh_hlo_value **result) {
  rh_script *script = &l->script;
  const char *outer_turn = l->turn;
  const char **naming;
  RH_TRY(RH_NEW(l->arena, naming, 1));
  RH_TRY(rh_arena_keep(l->arena, rh_format("turn%u", l->depth).text, &l->turn));
  const uint32_t operand = each->operands[0]->index;
  const rh_symbolic_loop known =
      rh_symbolic_evaluate_loop(&l->knower, each, a->knowns[operand], l->turn);
  const rh_short_string stated = rh_format("%lld", (long long)known.trips);
  const char *times = stated.text;
  if (known.trips < 0)
    RH_TRY(rh_lowering_assume(l, rh_key_of(each, 0), each->name, "_trips", 1,
                              rh_format("nothing says how often %s turns", each->name), &times));
  RH_TRY(begin_block(l, "- repeat:", each));
  rh_script_line(script, "    times: ");
  rh_append(&script->text, "%s", times);
  RH_TRY(rh_script_add_later(script, naming));
  rh_script_line(script, "    do:");
  const size_t mark = rh_script_open(script, 6);
  RH_TRY(lower_turn(l, each, a->yields[operand], &known, result));
  rh_script_close(script, 6, mark);
  rh_string_builder line = {.arena = l->arena};
  if (!script->text.failed && strstr(script->text.data + mark, l->turn))
    rh_append(&line, "\n%*s    as: %s", script->indent, "", l->turn);
  RH_TRY(rh_string_finish(&line, naming));
  l->turn = outer_turn;
  return known.trips < 0 ? test(l, each, *result, NULL) : RH_OK;
}

// The one with the most collectives, or failing that the most work.
static uint32_t busiest_branch(const rh_hlo_instruction *conditional) {
  uint32_t best = 0;
  for (uint32_t i = 1; i < conditional->callee_count; i++) {
    const rh_hlo_computation *a = conditional->callees[i];
    const rh_hlo_computation *b = conditional->callees[best];
    if (a->collectives != b->collectives ? a->collectives > b->collectives : a->flops > b->flops)
      best = i;
  }
  return best;
}

// The branch's number goes through a buffer, so that the host waits for the stream as XLA's does.
static rh_status choose(rh_lowering *l, const rh_hlo_frame *a, const rh_hlo_instruction *each,
                        const char **buffer) {
  const rh_symbolic_value *known = a->knowns[each->operands[0]->index];
  const bool is_pred = each->operands[0]->shape.type == RH_PRED;
  const char *value = known && known->form == RH_SYMBOLIC_NUMBER ? known->text : NULL;
  const bool is_assumed = !value;
  if (is_assumed)
    RH_TRY(rh_lowering_assume(
        l, rh_key_of(each, 0), each->name, "_branch", busiest_branch(each),
        is_pred ? rh_format("%s depends on data; branch 0 is for true, 1 for false", each->name)
                : rh_format("%s depends on data; its branches are 0 to %u", each->name,
                            each->callee_count - 1),
        &value));
  RH_TRY(rh_lowering_name(l, each->name, "_index", buffer));
  rh_append(&l->buffers, "\n  %s: {type: i32, count: 1}", *buffer);
  rh_script_line(&l->script, "- fill: {out: ");
  rh_append(&l->script.text, "%s, value: \"%s%s\"}", *buffer, value,
            is_pred && !is_assumed ? " ? 0 : 1" : "");
  return RH_OK;
}

rh_status rh_lower_conditional(rh_lowering *l, const rh_hlo_frame *a,
                               const rh_hlo_instruction *each, rh_hlo_value **result) {
  rh_script *script = &l->script;
  const uint64_t start = script->now;
  const uint32_t busiest = busiest_branch(each);
  const char *buffer;
  rh_hlo_value *previous = NULL;
  RH_TRY(choose(l, a, each, &buffer));
  RH_TRY(begin_block(l, "- conditional:", each));
  rh_script_line(script, "    buffer: ");
  rh_append(&script->text, "%s", buffer);
  rh_script_line(script, "    branches:");
  l->depth++;
  for (uint32_t i = 0; i < each->callee_count; i++) {
    const uint32_t operand = each->operands[i + 1]->index;
    const size_t first_flight = l->flights.count;
    const uint64_t branch_start = script->now;
    rh_hlo_value *yielded;
    rh_script_line(script, "      -");
    const size_t mark = rh_script_open(script, 8);
    RH_TRY(apply(l, each->callees[i], a->yields[operand], a->knowns[operand], &yielded));
    RH_TRY(rh_async_ops_land(l, first_flight));
    rh_script_close(script, 8, mark);
    rh_hlo_value_share(l, each->result, previous, yielded, branch_start, start);
    previous = yielded;
    *result = i == busiest ? yielded : *result;
  }
  l->depth--;
  return rh_hlo_value_detach(l, each->result, result);
}
