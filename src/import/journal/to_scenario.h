// Writes a job's journals as a scenario.
#ifndef RH_IMPORT_JOURNAL_TO_SCENARIO_H
#define RH_IMPORT_JOURNAL_TO_SCENARIO_H

#include "import/journal/job.h"

// The job has at least one rank. The text lives in its arena.
rh_status rh_journal_to_scenario(const rh_journal_job *job, const char **text);

#endif
