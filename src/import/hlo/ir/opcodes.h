// What an opcode says about its instruction, and demands of it.
#ifndef RH_IMPORT_HLO_IR_OPCODES_H
#define RH_IMPORT_HLO_IR_OPCODES_H

#include "import/hlo/ir/module.h"

// Takes -start, -update or -done off its end.
rh_hlo_phase rh_hlo_cut_phase(rh_string_view *opcode);

// Sets `result`, and the phase of a send or a receive.
rh_status rh_hlo_find_result(rh_hlo_instruction *made);

// Sets `is_collective` and `kind`.
void rh_hlo_find_kind(rh_hlo_instruction *instruction);

// Checks that it has the operands and callees that lowering relies on.
rh_status rh_hlo_check_counts(const rh_hlo_instruction *made);

#endif
