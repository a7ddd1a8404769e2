// A scenario's contents, and a way to build its job under a memory limit.
#ifndef RH_SCENARIO_SCENARIO_H
#define RH_SCENARIO_SCENARIO_H

#include "rehearse/scenario.h"
#include "yaml/fields.h"

struct rh_scenario {
  rh_document document;
  const char *name;
};

// Like rh_scenario_build, for a run whose memory limit is `memory`, or 0 for none. The job is held
// to it too, but may always take 256 MiB, so that a low limit gives a run that ends as `limit`.
rh_status rh_scenario_build_within(const rh_scenario *scenario, rh_context *context,
                                   const rh_setting *settings, size_t setting_count,
                                   uint64_t memory, rh_job **job);

#endif
