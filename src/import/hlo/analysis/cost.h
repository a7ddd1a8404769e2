// How much arithmetic and memory traffic an instruction is, judged from its shapes.
#ifndef RH_IMPORT_HLO_ANALYSIS_COST_H
#define RH_IMPORT_HLO_ANALYSIS_COST_H

#include "import/hlo/ir/module.h"

// Fills in the flops and demands of every instruction. In a module that XLA has not optimised, it
// also folds chains of cheap instructions into their users, much as fusion will.
rh_status rh_hlo_measure(rh_arena *arena, const rh_hlo_module *module);

double rh_hlo_bytes_read(const rh_hlo_instruction *instruction, uint32_t operand);

// For the result, or an item of it if it is a tuple: the bytes written. `*updated` is the operand
// that is changed in place to give it, or NULL.
double rh_hlo_bytes_written(const rh_hlo_instruction *instruction, uint32_t item,
                            const rh_hlo_instruction **updated);

// A custom call's target, without its quotes.
rh_string_view rh_hlo_target(const rh_hlo_instruction *call);

// The flops of a dot, a convolution or a custom call. False if that is only a guess.
bool rh_hlo_contraction_flops(const rh_hlo_instruction *instruction, double *flops);

#endif
