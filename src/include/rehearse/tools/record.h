// Records a run, as `rehearse run` does.
#ifndef REHEARSE_TOOLS_RECORD_H
#define REHEARSE_TOOLS_RECORD_H

#include "rehearse/cluster.h"
#include "rehearse/scenario.h"
#include "rehearse/sim.h"
#include "rehearse/tools/store.h"

RH_BEGIN_DECLARATIONS

typedef struct rh_record_options {
  const char *backend;         // the name to file the run under, such as "mock"
  const rh_scenario *scenario; // that the job was built from, or NULL
  const char *name;            // needed if there is no scenario; runs of one name are compared
  const rh_machine *machine;   // needed if the run was simulated
  const char *tag;             // or NULL
  const rh_cluster_options *cluster_options; // that the run had, or NULL
} rh_record_options;

// The run is stored whole or not at all.
rh_status rh_record_run(rh_store *store, rh_job *job, const rh_result *result,
                        const rh_record_options *options, rh_uuid *id);

RH_END_DECLARATIONS

#endif
