// How the user asked for jobs to be run, whichever backend runs them.
#ifndef RH_BACKENDS_RUN_SETUP_H
#define RH_BACKENDS_RUN_SETUP_H

#include "backends/backends.h"
#include "real/timing.h"
#include "rehearse/scenario.h"
#include "rehearse/search.h"
#include "sim/machine/machine.h"

typedef struct rh_run_setup {
  RH_VECTOR(rh_setting) assumptions;
  RH_VECTOR(const rh_backend_entry *) backends;
  const char *machine;           // a preset or a file; NULL leaves it to the scenario
  RH_VECTOR(rh_setting) figures; // of the machine, such as nic.count
  rh_machine_use use;
  const char *tag;
  int64_t repeat;
  int64_t warmups; // negative if not given
  rh_timing_policy timing;
  rh_method method; // the forced algorithm and protocol
  bool shares_gpu;
  bool is_forced;                // a real backend runs what it would skip
  bool is_strict;                // a search fails on a warning
  const struct rh_mpi *launcher; // NULL unless mpirun or srun started this process
  rh_cluster_options options;

  // The database keeps these options as the user wrote them. Each is NULL if it was not given.
  struct {
    const char *timing, *timeout, *max_steps, *max_memory, *budget;
  } as_given;
} rh_run_setup;

// Whether one of its backends has any of these capabilities.
bool rh_run_setup_has_backend(const rh_run_setup *setup, unsigned capabilities);

// One job under a setup, with all that a backend needs to run it.
typedef struct rh_prepared_run {
  const rh_run_setup *setup;
  const rh_scenario *scenario;
  rh_setting *settings;
  size_t setting_count;
  rh_job *job; // built from the scenario and the settings
  const rh_machine *machine;
  const rh_schedule *schedule;    // or NULL
  const struct rh_run_mode *mode; // or NULL; only a virtual backend with no schedule follows it
} rh_prepared_run;

// Takes the setup's machine, or else the document's, or else the default, and applies the
// document's own parameters and the setup's figures to it. `document` and `constants` may both be
// NULL.
rh_status rh_run_setup_machine(const rh_run_setup *setup, rh_context *context,
                               const rh_document *document, const rh_constants *constants,
                               rh_machine_use use, const rh_machine **machine);

// Says why the backend cannot run the job as it is written. Returns NULL if it can.
const char *rh_prepared_run_skip_reason(const rh_prepared_run *run,
                                        const rh_backend_entry *backend);

#endif
