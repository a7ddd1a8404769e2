// Follows the program's processes as they come and go, and finds the one that made a run fail.
#ifndef RH_MOCK_LOOKALIKE_SERVER_ENDINGS_H
#define RH_MOCK_LOOKALIKE_SERVER_ENDINGS_H

#include "mock/lookalike/process.h"
#include "mock/lookalike/server/server.h"

void rh_note_arrival(rh_lookalike *state, rh_client_process *process);

// Notes the processes that have ended, in the order in which they did, which tells cause from
// effect.
void rh_note_departures(rh_lookalike *state);

// Notes that a launcher made the process that rank of so many.
void rh_note_rank(rh_lookalike *state, rh_client_process *process, int rank, int world_size);

// Returns whether every rank that a launcher started has connected, so that no other will.
bool rh_have_all_ranks_come(const rh_lookalike *state);

// Makes the process the cause of all that follows, unless another is.
void rh_note_failure(rh_lookalike *state, const rh_client_process *process);

// "the process of device 2 (pid 731)"
rh_short_string rh_format_process(const rh_client_process *process);

// Gives the recording its outcome and message.
rh_status rh_judge_run(rh_lookalike *state, const rh_program_fate *fate);

#endif
