// Runs a user's own program over the look-alike, whose server is then in this process.
#ifndef RH_WORKERS_EXEC_H
#define RH_WORKERS_EXEC_H

#include "import/recording/recording.h"
#include "workers/signals.h"

typedef struct rh_target_program {
  const char *const *words; // up to a NULL
  uint32_t device_count;
  rh_nanoseconds deadline; // 0 for none
  bool diverts_output;     // to standard error
  bool skips_races;
  bool follows_world_size; // a job's number of ranks replaces `device_count`
} rh_target_program;

// Puts a folder first in an environment variable that lists some.
rh_status rh_prepend_folder(rh_arena *arena, const char *variable, const char *folder);

// The recording's outcome and message also tell of a program that failed or ran past its deadline.
// A process can do this once. The program is ended if one of the blocked signals comes.
rh_status rh_target_program_run(rh_arena *arena, const rh_target_program *program,
                                const rh_signal_block *signals, rh_recording *recording);

#endif
