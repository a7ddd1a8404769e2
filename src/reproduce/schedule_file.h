// The file that `check` writes and `run --schedule` reads. docs/check.md describes it.
#ifndef RH_REPRODUCE_SCHEDULE_FILE_H
#define RH_REPRODUCE_SCHEDULE_FILE_H

#include "base/arena.h"
#include "rehearse/search.h"

rh_status rh_schedule_write(rh_arena *arena, const char *path, const rh_job *job,
                            const rh_schedule *schedule);

// Also gives the job the file's assumptions. The job's context owns the turns.
rh_status rh_schedule_read(const char *path, rh_job *job, rh_schedule *schedule);

#endif
