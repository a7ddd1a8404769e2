// Tells a hang from a thread or a process that is merely late.
#ifndef RH_MOCK_LOOKALIKE_SERVER_STALL_DETECTOR_H
#define RH_MOCK_LOOKALIKE_SERVER_STALL_DETECTOR_H

// The function of a thread, which takes the state. It ends a run that can never go on, or that has
// waited for too long.
void *rh_watch_for_stalls(void *argument);

#endif
