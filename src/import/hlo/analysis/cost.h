// How much arithmetic and memory traffic an instruction is, judged from its shapes.
#ifndef RH_IMPORT_HLO_ANALYSIS_COST_H
#define RH_IMPORT_HLO_ANALYSIS_COST_H

#include "import/hlo/ir/module.h"
#include "rehearse/operation.h"

// Fills in the flops and demands of every instruction. In a module that XLA has not optimised, it
// also fuses chains of cheap instructions into their users, much as XLA will.
rh_status rh_hlo_measure(rh_arena *arena, const rh_hlo_module *module);

double rh_hlo_bytes_read(const rh_hlo_instruction *instruction, uint32_t operand);

// For the result, or an item of it if it is a tuple: the bytes written. `*updated` is the operand
// that is changed in place to give it, or NULL.
double rh_hlo_bytes_written(const rh_hlo_instruction *instruction, uint32_t item,
                            const rh_hlo_instruction **updated);

// A custom call's target, without its quotes.
rh_string_view rh_hlo_target(const rh_hlo_instruction *call);

// The flops of a dot, a convolution or a custom call. False if they are not known.
bool rh_hlo_contraction_flops(const rh_hlo_instruction *instruction, double *flops);

// Whether those flops are known.
bool rh_hlo_is_contraction(const rh_hlo_instruction *instruction);

// The instruction if it is a contraction, or a fusion's with most flops, or NULL.
const rh_hlo_instruction *rh_hlo_main_contraction(const rh_hlo_instruction *instruction,
                                                  double *count);

// A contraction's type and, for a dot or attention, its sizes.
rh_kernel_shape rh_hlo_contraction_shape(const rh_hlo_instruction *contraction);

#endif
