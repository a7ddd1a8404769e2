// Has the engine explain why the program cannot go on. The look-alike keeps its threads' waits
// itself while the program runs, and tells the engine of those that are stuck only at the end.
#ifndef RH_MOCK_LOOKALIKE_DIAGNOSIS_H
#define RH_MOCK_LOOKALIKE_DIAGNOSIS_H

#include "mock/lookalike/state.h"

// A thread waits for fences, or for the hosts of other devices. Neither function does anything if
// nothing is left to wait for.
void rh_diagnosis_await_fences(rh_lookalike *state, const rh_gpu *gpu, rh_site site,
                               rh_fence *const *fences, size_t count);
void rh_diagnosis_await_devices(rh_lookalike *state, const rh_gpu *gpu, rh_blocked_on blocked_on,
                                const rh_device_set *devices);

// Records the engine's deadlock or mismatch, if it has one, and returns its outcome. A device on
// which no thread waits counts as finished. No event is recorded afterwards.
rh_outcome rh_diagnosis_conclude(rh_lookalike *state);

#endif
