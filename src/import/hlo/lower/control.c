// Loops and branches. No thunk looks at the model's data: what depends on it is a parameter.
#include <assert.h>

#include "import/hlo/lower/lowering.h"

static rh_status check_depth(const rh_lowering *l, const rh_hlo_instruction *each) {
  if (l->depth == RH_HLO_DEEPEST_BLOCK)
    return RH_FAIL_AT(each->place, "loops and branches are past the nesting limit of %d",
                      RH_HLO_DEEPEST_BLOCK);
  return RH_OK;
}

static rh_status apply(rh_lowering *l, const rh_hlo_computation *computation,
                       rh_hlo_value *argument, const rh_symbolic_value *symbolic,
                       rh_hlo_value **result) {
  rh_hlo_value arguments = {.count = 1, .items = &argument};
  return rh_lower_computation(
      l, computation, &arguments,
      &(rh_symbolic_value){RH_SYMBOLIC_TUPLE, .count = 1, .items = &symbolic}, result);
}

// XLA's host waits for the condition's result, unless it knows the trip count.
static rh_status lower_condition(rh_lowering *l, const rh_hlo_instruction *loop,
                                 rh_hlo_value *state, const rh_symbolic_value *symbolic) {
  rh_hlo_value *predicate;
  RH_TRY(apply(l, loop->callees[1], state, symbolic, &predicate));
  rh_thunk_list_put(&l->thunks, rh_thunk_list_add(&l->thunks, RH_THUNK_SYNC, loop->name), "stream",
                    l->stream);
  return RH_OK;
}

static rh_status lower_iteration(rh_lowering *l, const rh_hlo_instruction *loop,
                                 rh_hlo_value *state, const rh_symbolic_loop *symbolic,
                                 rh_hlo_value **result) {
  rh_thunk_list *thunks = &l->thunks;
  rh_live_scope scope = {thunks->scope, .start = thunks->now};
  const size_t first_op = l->async_ops.count;
  thunks->scope = &scope;
  l->depth++;
  rh_status status = symbolic->trips < 0 ? lower_condition(l, loop, state, symbolic->state) : RH_OK;
  if (!rh_failed(status))
    status = apply(l, loop->callees[0], state, symbolic->state, result);
  thunks->scope = scope.outer;
  RH_TRY(status);
  RH_TRY(rh_async_ops_carry(l, loop->result, state, *result, scope.start));
  rh_async_ops_finish(l, first_op);
  l->depth--;
  rh_hlo_value_share(l, loop->result, state, *result, scope.start, 0);
  rh_live_scope_release(thunks, &scope);
  return rh_hlo_value_detach(l, loop->result, result);
}

rh_status rh_lower_while(rh_lowering *l, const rh_hlo_frame *frame, const rh_hlo_instruction *each,
                         rh_hlo_value **result) {
  rh_thunk_list *thunks = &l->thunks;
  rh_part *outer_variable = l->loop_variable;
  RH_TRY(check_depth(l, each));
  const char *variable = rh_tree_text(l->tree, "turn%u", l->depth);
  const uint32_t operand = each->operands[0]->index;
  const rh_symbolic_loop symbolic =
      rh_symbolic_evaluate_loop(&l->evaluator, each, frame->symbolic[operand], variable, l->depth);
  const char *times = rh_tree_text(l->tree, "%lld", (long long)symbolic.trips);
  if (symbolic.trips < 0)
    RH_TRY(rh_lowering_assume(l, rh_key_of(each, 0), each->name, "_trips", 1,
                              rh_format("nothing says how often %s turns", each->name), &times));
  rh_part *repeat = rh_thunk_list_add(thunks, RH_THUNK_REPEAT, each->name);
  rh_thunk_list_put(thunks, repeat, "times", times);
  l->loop_variable = l->loop_variables[l->depth] =
      rh_thunk_list_put(thunks, repeat, "as", variable);
  // The variable is declared only once a thunk uses it.
  l->loop_variable->is_removed = true;
  rh_part *outer = rh_thunk_list_open(thunks, repeat, "do");
  RH_TRY(lower_iteration(l, each, frame->values[operand], &symbolic, result));
  thunks->block = outer;
  l->loop_variable = outer_variable;
  l->loop_variables[l->depth] = NULL;
  return symbolic.trips < 0 ? lower_condition(l, each, *result, NULL) : RH_OK;
}

// The branch with the most collectives or, among equals, the most flops.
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
static rh_status put_branch_index(rh_lowering *l, const rh_hlo_frame *frame,
                                  const rh_hlo_instruction *each, const char **buffer) {
  const rh_symbolic_value *symbolic = frame->symbolic[each->operands[0]->index];
  const bool is_pred = each->operands[0]->shape.type == RH_PRED;
  const char *value = symbolic && symbolic->form == RH_SYMBOLIC_NUMBER ? symbolic->text : NULL;
  const bool is_assumed = !value;
  if (is_assumed)
    RH_TRY(rh_lowering_assume(
        l, rh_key_of(each, 0), each->name, "_branch", busiest_branch(each),
        is_pred ? rh_format("%s depends on data; branch 0 is for true, 1 for false", each->name)
                : rh_format("%s depends on data; its branches are 0 to %u", each->name,
                            each->callee_count - 1),
        &value));
  RH_TRY(rh_lowering_name(l, each->name, "_index", buffer));
  for (uint32_t depth = 0; !is_assumed && depth < l->depth; depth++) {
    const bool is_used = symbolic->loops >> depth & 1;
    assert(!is_used || l->loop_variables[depth]);
    if (is_used)
      l->loop_variables[depth]->is_removed = false;
  }
  rh_part *entry = rh_tree_put_map(l->tree, l->buffers, *buffer);
  rh_tree_put_kept(l->tree, entry, "type", "i32");
  rh_tree_put_kept(l->tree, entry, "count", "1");
  rh_part *fill = rh_thunk_list_add(&l->thunks, RH_THUNK_FILL, NULL);
  rh_thunk_list_put(&l->thunks, fill, "out", *buffer);
  rh_thunk_list_put(&l->thunks, fill, "value",
                    is_pred && !is_assumed ? rh_tree_text(l->tree, "%s ? 0 : 1", value) : value);
  return RH_OK;
}

rh_status rh_lower_conditional(rh_lowering *l, const rh_hlo_frame *frame,
                               const rh_hlo_instruction *each, rh_hlo_value **result) {
  rh_thunk_list *thunks = &l->thunks;
  const uint64_t start = thunks->now;
  const uint32_t busiest = busiest_branch(each);
  const char *buffer;
  rh_hlo_value *previous = NULL;
  RH_TRY(put_branch_index(l, frame, each, &buffer));
  RH_TRY(check_depth(l, each));
  rh_part *conditional = rh_thunk_list_add(thunks, RH_THUNK_CONDITIONAL, each->name);
  rh_thunk_list_put(thunks, conditional, "buffer", buffer);
  rh_part *branches = rh_tree_put_list(l->tree, conditional, "branches");
  l->depth++;
  for (uint32_t i = 0; i < each->callee_count; i++) {
    const uint32_t operand = each->operands[i + 1]->index;
    const size_t first_op = l->async_ops.count;
    const uint64_t branch_start = thunks->now;
    rh_hlo_value *branch_result;
    rh_part *outer = rh_thunk_list_open(thunks, branches, "");
    RH_TRY(apply(l, each->callees[i], frame->values[operand], frame->symbolic[operand],
                 &branch_result));
    rh_async_ops_finish(l, first_op);
    thunks->block = outer;
    rh_hlo_value_share(l, each->result, previous, branch_result, branch_start, start);
    previous = branch_result;
    *result = i == busiest ? branch_result : *result;
  }
  l->depth--;
  return rh_hlo_value_detach(l, each->result, result);
}
