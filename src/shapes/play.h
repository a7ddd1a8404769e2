// Runs a PyTorch job's command with the adapter's fork server in place of its Python, and gathers
// the journals of all ranks.
#ifndef RH_SHAPES_PLAY_H
#define RH_SHAPES_PLAY_H

#include "import/journal/job.h"
#include "rehearse/outcome.h"
#include "workers/exec.h"
#include "workers/install_paths.h"

// Start with `{{{arena}}}`.
typedef struct rh_played_job {
  rh_journal_job journals;
  rh_outcome outcome;  // RH_OUTCOME_COMPLETED unless the command failed or ran past its deadline
  const char *message; // why
} rh_played_job;

// Without a device count of its own, the job has torchrun's. It is ended if a blocked signal comes.
rh_status rh_play_ranks(const rh_target_program *program, const rh_path *folder,
                        const rh_signal_block *signals, rh_played_job *job);

#endif
