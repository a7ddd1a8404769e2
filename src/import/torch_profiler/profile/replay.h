// Runs the traced ranks' ops by the simulator's rules, with every transfer at its measured time.
// It needs no scenario and no device that left no trace, so its cost follows the traces.
#ifndef RH_IMPORT_TORCH_PROFILER_PROFILE_REPLAY_H
#define RH_IMPORT_TORCH_PROFILER_PROFILE_REPLAY_H

#include "import/torch_profiler/profile/profile.h"

// Sets each op's `spans` so that it ends when it really did, as far as the rules allow, and gives
// the time at which the last one ends. A match that would deadlock under those rules is held.
rh_status rh_replay_derive_spans(rh_profile *profile, rh_nanoseconds *time);

// Gives the same time, from the spans and transfers as they were written.
rh_status rh_replay_written(rh_profile *profile, rh_nanoseconds *time);

// Returns how many launches the simulator charges the host for the op, up to its last thunk.
uint32_t rh_op_launches(const rh_profile_op *op);

#endif
