// Which turns of a loop do the same. They do if every expression in the loop gets the same from its
// variable, as where `turn == 0` is all that reads it.
#ifndef RH_SIM_COMPILED_TURNS_H
#define RH_SIM_COMPILED_TURNS_H

#include "runtime/job/thunk.h"

// The largest parts of a loop's expressions that read its variable, and nothing that changes within
// a turn.
typedef RH_VECTOR(const rh_expression *) rh_turn_inputs;

rh_status rh_find_turn_inputs(rh_arena *arena, const rh_thunk *repeat, rh_turn_inputs *inputs);

// Whether `turn` does what the turn before does. `variables` are left as they were.
bool rh_turn_repeats(const rh_turn_inputs *inputs, const rh_thunk *repeat, int64_t *variables,
                     int64_t turn);

#endif
