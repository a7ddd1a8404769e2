// Runs a user's own program over the look-alike, and reads what that recorded.
#ifndef RH_WORKERS_EXEC_H
#define RH_WORKERS_EXEC_H

#include "import/recording/reader.h"

typedef struct rh_target_program {
  const char *const *words; // up to a NULL
  uint32_t device_count;
  rh_nanoseconds deadline; // 0 for none
  bool diverts_output;     // to standard error
  bool skips_races;
} rh_target_program;

// The recording's outcome and message also tell of a program that failed or ran past its deadline.
rh_status rh_target_program_run(rh_arena *arena, const rh_target_program *program,
                                rh_recording *recording);

#endif
