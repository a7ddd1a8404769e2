#include "import/hlo/analysis/cost.h"
#include "import/hlo/lower/lowering.h"

enum {
  LARGEST_THUNK_LIST = 48 << 20 // about as many nodes as a scenario may have
};

static rh_status refuse_size(const rh_lowering *l) {
  return RH_FAIL_AT(l->place, "with its calls inlined, the module is past the limit of 10 million "
                              "instructions, operands and members of groups");
}

rh_status rh_lowering_spend(rh_lowering *l, uint64_t work) {
  if (l->thunks.size > LARGEST_THUNK_LIST)
    return RH_FAIL_AT(l->place,
                      "with its calls inlined, the module is past the limit of %d MiB of thunks",
                      LARGEST_THUNK_LIST >> 20);
  return (l->evaluator.work += work) > RH_HLO_MOST_WORK ? refuse_size(l) : RH_OK;
}

// These yield their operand as it is. An unoptimised module's reshapes and copies mostly vanish.
static bool is_alias(const rh_lowering *l, const rh_hlo_instruction *each) {
  if (!each->operand_count || each->phase || each->operands[0]->is_fused)
    return false;
  if (rh_hlo_is(each, "opt-barrier add-dependency domain set-dimension-size"))
    return true;
  const rh_hlo_shape *from = &each->operands[0]->shape;
  return rh_hlo_is(each, l->module->is_scheduled ? "bitcast" : "bitcast reshape copy") &&
         from->type == each->shape.type && from->elements >= each->shape.elements;
}

static bool is_marker(const rh_hlo_instruction *each) {
  const rh_string_view target = rh_hlo_target(each);
  return rh_string_view_is(target, "Sharding") || rh_string_view_starts(target, "xla.sdy.") ||
         rh_string_view_starts(target, "SPMD") || rh_string_view_is(target, "AllocateBuffer") ||
         rh_string_view_is(target, "NopReturnToken");
}

static rh_status lower_call(rh_lowering *l, const rh_hlo_frame *frame,
                            const rh_hlo_instruction *each, rh_hlo_value **result) {
  rh_hlo_value *arguments;
  RH_TRY(rh_hlo_value_operands(l, frame, each, &arguments));
  return rh_lower_computation(l, each->callees[0], arguments,
                              rh_symbolic_evaluate_operands(&l->evaluator, each, frame->symbolic),
                              result);
}

rh_status rh_lower_work(rh_lowering *l, const rh_hlo_frame *frame, const rh_hlo_instruction *each,
                        rh_hlo_value **result) {
  if (each->is_collective)
    return rh_lower_collective(l, frame, each, result);
  if (rh_hlo_is(each, "while"))
    return rh_lower_while(l, frame, each, result);
  if (rh_hlo_is(each, "conditional"))
    return rh_lower_conditional(l, frame, each, result);
  if (rh_hlo_is(each, "call async") || (each->callee_count && each->callees[0]->collectives > 0))
    return lower_call(l, frame, each, result);
  if (rh_hlo_is(each, "send recv infeed outfeed")) {
    RH_TRY(rh_lowering_note(l, rh_format("Transfers to and from the host are left out")));
    return rh_hlo_value_new(l, each->result, false, result);
  }
  if (rh_hlo_is(each, "constant after-all replica-id partition-id") || is_marker(each))
    return rh_hlo_value_new(l, each->result, !is_marker(each), result);
  return rh_lower_kernel(l, frame, each, result);
}

static rh_status lower(rh_lowering *l, const rh_hlo_frame *frame, const rh_hlo_instruction *each,
                       rh_hlo_value **result) {
  rh_hlo_value *first = each->operand_count ? frame->values[each->operands[0]->index] : NULL;
  if (each->is_fused)
    return RH_OK;
  if (each->phase == RH_HLO_START)
    return rh_lower_start(l, frame, each, result);
  if (each->phase == RH_HLO_DONE)
    return rh_lower_done(l, frame, each, result);
  if (rh_hlo_is(each, "tuple"))
    return rh_hlo_value_operands(l, frame, each, result);
  if (rh_hlo_is(each, "get-tuple-element"))
    *result =
        rh_hlo_value_item(first, rh_string_view_number(rh_hlo_attribute_of(each, "index"), -1));
  else if (each->phase == RH_HLO_UPDATE || is_alias(l, each))
    *result = first;
  else
    return rh_lower_work(l, frame, each, result);
  return RH_OK;
}

rh_status rh_lower_computation(rh_lowering *l, const rh_hlo_computation *computation,
                               rh_hlo_value *arguments, const rh_symbolic_value *symbolic_arguments,
                               rh_hlo_value **result) {
  const size_t count = computation->instructions.count;
  const rh_hlo_frame frame = {
      rh_arena_allocate(l->arena, count, sizeof(rh_hlo_value *)),
      rh_arena_allocate(l->arena, count, sizeof(const rh_symbolic_value *))};
  RH_TRY(rh_allocated(frame.values));
  RH_TRY(rh_allocated(frame.symbolic));
  for (size_t i = 0; i < count; i++) {
    const rh_hlo_instruction *each = computation->instructions.items[i];
    l->thunks.now++;
    l->place = each->place;
    RH_TRY(computation->inlined > RH_HLO_MOST_WORK ? refuse_size(l)
                                                   : rh_lowering_spend(l, each->weight));
    if (rh_hlo_is(each, "parameter")) {
      frame.values[i] = rh_hlo_value_item(arguments, each->parameter);
      frame.symbolic[i] = rh_symbolic_item(symbolic_arguments, each->parameter);
      continue;
    }
    frame.symbolic[i] = rh_symbolic_evaluate_instruction(&l->evaluator, each, frame.symbolic);
    RH_TRY(lower(l, &frame, each, &frame.values[i]));
  }
  *result = frame.values[computation->root->index];
  return l->evaluator.is_out_of_memory ? RH_OUT_OF_MEMORY : RH_OK;
}
