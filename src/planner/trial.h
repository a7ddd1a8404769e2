// A trial is one simulation of a step's scenario, on the machine that the plan is for.
#ifndef RH_PLANNER_TRIAL_H
#define RH_PLANNER_TRIAL_H

#include "rehearse/result.h"
#include "scenario/scenario.h"
#include "scenario/tree.h"
#include "sim/machine/machine.h"
#include "workloads/llm/step.h"

// The machine, and how scenarios name it. Any number of threads may read it.
typedef struct rh_target {
  rh_context *context;
  const rh_machine *machine;
  rh_machine placed; // what `machine` points at, if the job does not fill its NVLink domains
  rh_document file;  // has no root if the machine is a preset
} rh_target;

// `name` is a preset, a file or NULL. Starts from a zeroed target, which the caller closes.
rh_status rh_target_open(rh_target *target, const char *name);

// A job that is larger than an NVLink domain and no multiple of it takes a power of two of each
// domain's nodes, as schedulers arrange, so that its groups do not straddle domains.
void rh_target_place(rh_target *target, uint32_t devices);

void rh_target_close(rh_target *target);

typedef struct rh_trial {
  rh_scenario *scenario;
  rh_context *context;
  rh_job *job;
  const rh_machine *machine;
  rh_result *result;
} rh_trial;

// Simulates the step's whole scenario, which holds the machine and has a text, as `run` would. It
// fails unless the run completes. The caller destroys `*trial` whatever happens.
rh_status rh_trial_of_step(const rh_target *target, const rh_llm_step *step, rh_trial **trial);

// The same for any tree, whose arena this frees, on the given machine and with no check for races.
rh_status rh_trial_of_tree(rh_tree *tree, const rh_machine *machine, rh_trial **trial);

// Accepts NULL.
void rh_trial_destroy(rh_trial *trial);

#endif
