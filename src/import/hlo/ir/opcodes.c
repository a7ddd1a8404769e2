#include "import/hlo/ir/opcodes.h"

#include <string.h>

rh_hlo_phase rh_hlo_cut_phase(rh_string_view *opcode) {
  static const char *const endings[] = {NULL, "-start", "-update", "-done"};
  for (rh_hlo_phase phase = RH_HLO_START; phase <= RH_HLO_DONE; phase++) {
    const size_t length = strlen(endings[phase]);
    if ((size_t)(opcode->end - opcode->start) > length &&
        rh_string_view_is((rh_string_view){opcode->end - length, opcode->end}, endings[phase])) {
      opcode->end -= length;
      return phase;
    }
  }
  return RH_HLO_WHOLE;
}

rh_status rh_hlo_find_result(rh_hlo_instruction *made) {
  if (!made->phase && rh_hlo_is(made, "send recv"))
    made->phase = RH_HLO_START;
  // Most starts are (operands, result, context...).
  const uint32_t position = !rh_hlo_is(made, "copy send recv");
  made->result = &made->shape;
  const bool lists_operands =
      made->shape.is_tuple && made->shape.count && made->shape.items->is_tuple;
  if (made->phase != RH_HLO_START || (rh_hlo_is(made, "all-reduce") && !lists_operands))
    return RH_OK;
  if (!made->shape.is_tuple || made->shape.count <= position)
    return RH_FAIL_AT(made->place, "%s starts something, so its shape must be a tuple", made->name);
  made->result = &made->shape.items[position];
  return RH_OK;
}

void rh_hlo_find_kind(rh_hlo_instruction *instruction) {
  static const struct {
    const char *opcode;
    rh_thunk_kind kind;
  } kinds[] = {{"all-reduce", RH_THUNK_ALL_REDUCE},
               {"cross-replica-sum", RH_THUNK_ALL_REDUCE},
               {"all-gather", RH_THUNK_ALL_GATHER},
               {"reduce-scatter", RH_THUNK_REDUCE_SCATTER},
               {"all-reduce-scatter", RH_THUNK_REDUCE_SCATTER},
               {"all-to-all", RH_THUNK_ALL_TO_ALL},
               {"ragged-all-to-all", RH_THUNK_RAGGED_ALL_TO_ALL},
               {"collective-permute", RH_THUNK_PERMUTE},
               {"collective-broadcast", RH_THUNK_BROADCAST},
               {"send", RH_THUNK_SEND},
               {"recv", RH_THUNK_RECV}};
  instruction->kind = RH_THUNK_KIND_COUNT;
  if (instruction->phase > RH_HLO_START ||
      rh_string_view_is_true(rh_hlo_attribute_of(instruction, "is_host_transfer")))
    return;
  for (size_t i = 0; i < RH_LENGTH(kinds); i++)
    if (strcmp(instruction->opcode, kinds[i].opcode) == 0)
      instruction->kind = kinds[i].kind;
  instruction->is_collective = instruction->kind != RH_THUNK_KIND_COUNT;
}

rh_status rh_hlo_check_counts(const rh_hlo_instruction *made) {
  const bool is_while = rh_hlo_is(made, "while");
  const bool is_conditional = rh_hlo_is(made, "conditional");
  const uint32_t callees = is_while ? 2 : is_conditional || rh_hlo_is(made, "call fusion async");
  uint32_t operands = is_while || made->phase > RH_HLO_START ||
                      (made->is_collective && !rh_hlo_is(made, "recv")) ||
                      rh_hlo_is(made, "get-tuple-element");
  if (is_conditional && made->phase <= RH_HLO_START)
    operands = made->callee_count + 1;
  if (made->phase <= RH_HLO_START && made->callee_count < callees)
    return RH_FAIL_AT(made->place, "%s does not name the computation%s that it runs", made->name,
                      is_while || is_conditional ? "s" : "");
  if (made->operand_count < operands)
    return RH_FAIL_AT(made->place, "%s needs %u operand%s", made->name, operands,
                      rh_plural(operands));
  return RH_OK;
}
