// Whole numbers that follow from constants, device ids and loop counters alone, as expressions of a
// scenario. They decide branches and trip counts. NULL is a value that depends on data.
#ifndef RH_IMPORT_HLO_ANALYSIS_SYMBOLIC_H
#define RH_IMPORT_HLO_ANALYSIS_SYMBOLIC_H

#include "import/hlo/ir/module.h"

typedef enum rh_symbolic_form {
  RH_SYMBOLIC_NUMBER, // `text`, which lies from `low` to `high`
  RH_SYMBOLIC_TUPLE,  // `items`
  RH_SYMBOLIC_TABLE,  // a short constant list, `items`
  RH_SYMBOLIC_SLOT,   // while a loop is probed: item `slot` of its state, plus `low`
  RH_SYMBOLIC_TEST,   // likewise: that item compared with `low`, in the direction `text`
} rh_symbolic_form;

typedef struct rh_symbolic_value {
  rh_symbolic_form form;
  const char *text;
  int64_t low;
  int64_t high;
  uint32_t loops; // a bit for the depth of each loop whose variable `text` may use
  uint32_t slot;
  uint32_t count;
  const struct rh_symbolic_value **items;
} rh_symbolic_value;

typedef struct rh_symbolic_evaluator {
  rh_arena *arena;
  const rh_symbolic_value *replica;
  const rh_symbolic_value *partition;
  uint64_t work;         // instructions and arrays handled, by this and by its user
  bool is_out_of_memory; // memory ran out, so something came out as unknown
} rh_symbolic_evaluator;

enum {
  RH_HLO_MOST_WORK = 10000000
};

static inline bool rh_symbolic_is_constant(const rh_symbolic_value *known) {
  return known && known->form == RH_SYMBOLIC_NUMBER && known->low == known->high;
}

const rh_symbolic_value *rh_symbolic_keep(rh_symbolic_evaluator *k, rh_symbolic_value known);

// NULL if the text is too long or the range too wide to be of use.
const rh_symbolic_value *rh_symbolic_number(rh_symbolic_evaluator *k, double low, double high,
                                            rh_short_string text);

// A tuple or a table of `count` unknowns, to be filled in.
const rh_symbolic_value *rh_symbolic_list(rh_symbolic_evaluator *k, rh_symbolic_form form,
                                          uint32_t count);

const rh_symbolic_value *rh_symbolic_item(const rh_symbolic_value *tuple, int64_t index);

// `earlier` has what is known of the instructions before it, by index. Not for a parameter.
const rh_symbolic_value *rh_symbolic_evaluate_instruction(rh_symbolic_evaluator *k,
                                                          const rh_hlo_instruction *instruction,
                                                          const rh_symbolic_value *const *earlier);

// Its operands, as a tuple.
const rh_symbolic_value *rh_symbolic_evaluate_operands(rh_symbolic_evaluator *k,
                                                       const rh_hlo_instruction *each,
                                                       const rh_symbolic_value *const *earlier);

const rh_symbolic_value *rh_symbolic_evaluate_computation(rh_symbolic_evaluator *k,
                                                          const rh_hlo_computation *computation,
                                                          const rh_symbolic_value *arguments);

// NULL where XLA and a scenario could disagree on the result.
const rh_symbolic_value *
rh_symbolic_evaluate_arithmetic(rh_symbolic_evaluator *k, const rh_hlo_instruction *instruction,
                                const rh_symbolic_value *const operands[3]);

typedef struct rh_symbolic_loop {
  int64_t trips;                  // -1 if nothing proves it
  const rh_symbolic_value *state; // at the start of the iteration that `variable` counts
} rh_symbolic_loop;

rh_symbolic_loop rh_symbolic_evaluate_loop(rh_symbolic_evaluator *k, const rh_hlo_instruction *loop,
                                           const rh_symbolic_value *initial, const char *variable,
                                           uint32_t depth);

#endif
