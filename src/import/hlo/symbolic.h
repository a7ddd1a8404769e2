// Whole numbers that follow from constants, device ids and loop counters alone, as expressions of a
// scenario. They decide branches and trip counts. NULL is a value that depends on data.
#ifndef RH_IMPORT_HLO_SYMBOLIC_H
#define RH_IMPORT_HLO_SYMBOLIC_H

#include "import/hlo/module.h"

typedef enum rh_known_form {
  RH_KNOWN_NUMBER, // `text`, which lies from `low` to `high`
  RH_KNOWN_TUPLE,  // `items`
  RH_KNOWN_TABLE,  // a short constant list, `items`
  RH_KNOWN_SLOT,   // while a loop is probed: item `slot` of its state, plus `low`
  RH_KNOWN_TEST,   // likewise: that item compared with `low`, in the direction `text`
} rh_known_form;

typedef struct rh_known {
  rh_known_form form;
  const char *text;
  int64_t low;
  int64_t high;
  uint32_t slot;
  uint32_t count;
  const struct rh_known **items;
} rh_known;

typedef struct rh_knower {
  rh_arena *arena;
  const rh_known *replica;
  const rh_known *partition;
  uint64_t work;   // instructions and arrays handled, by this and by its user
  bool is_starved; // memory ran out, so something came out as unknown
} rh_knower;

enum {
  RH_HLO_MOST_WORK = 10000000
};

static inline bool rh_known_is_constant(const rh_known *known) {
  return known && known->form == RH_KNOWN_NUMBER && known->low == known->high;
}

const rh_known *rh_known_keep(rh_knower *k, rh_known known);

// NULL if the text is too long or the range too wide to be of use.
const rh_known *rh_known_number(rh_knower *k, double low, double high, rh_phrase text);

// A tuple or a table of `count` unknowns, to be filled in.
const rh_known *rh_known_list(rh_knower *k, rh_known_form form, uint32_t count);

const rh_known *rh_known_item(const rh_known *tuple, int64_t index);

// `earlier` has what is known of the instructions before it, by index. Not for a parameter.
const rh_known *rh_know_instruction(rh_knower *k, const rh_hlo_instruction *instruction,
                                    const rh_known *const *earlier);

// Its operands, as a tuple.
const rh_known *rh_know_operands(rh_knower *k, const rh_hlo_instruction *each,
                                 const rh_known *const *earlier);

const rh_known *rh_know_computation(rh_knower *k, const rh_hlo_computation *computation,
                                    const rh_known *arguments);

// NULL where XLA and a scenario could disagree on the result.
const rh_known *rh_know_arithmetic(rh_knower *k, const rh_hlo_instruction *instruction,
                                   const rh_known *const operands[3]);

typedef struct rh_known_loop {
  int64_t trips;         // -1 if nothing proves it
  const rh_known *state; // at the start of the turn that `variable` counts
} rh_known_loop;

rh_known_loop rh_know_loop(rh_knower *k, const rh_hlo_instruction *loop, const rh_known *initial,
                           const char *variable);

#endif
