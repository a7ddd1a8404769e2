// Runs a job under every order in which its hosts can take locks and make calls, and with its
// aborts and faults striking at every point.
#ifndef REHEARSE_SEARCH_H
#define REHEARSE_SEARCH_H

#include "rehearse/cluster.h"
#include "rehearse/conditions.h"

RH_BEGIN_DECLARATIONS

typedef enum rh_turn_kind {
  RH_TURN_HOST,     // it takes its next action
  RH_TURN_TRANSFER, // the ranks of its call have all come, and no abort can end that call any more
  RH_TURN_LAUNCH,   // its messages start, where sends are buffered
  RH_TURN_FAULT,    // that has a time strikes the device
} rh_turn_kind;

// One step of a schedule: what happens next, and to which host.
typedef struct rh_turn {
  rh_device_id device;
  uint32_t program;   // its position in the job
  const char *action; // such as "lock driver (line 9)"; only for people, and may be NULL
  rh_turn_kind kind;
  uint32_t number; // the position in the job of the fault, or of the call's thunk
  uint32_t peer;   // the rank that a send's transfer goes to
} rh_turn;

// With the job, this decides everything in a run on virtual GPUs.
typedef struct rh_schedule {
  rh_assumptions assumptions;
  const rh_turn *turns;
  size_t turn_count;
  bool orders_teardown; // if not, time decides when an abort or a fault strikes
} rh_schedule;

// All zero is valid.
typedef struct rh_search_options {
  rh_nanoseconds budget;   // on this machine's clock; 0 is 30 s
  uint64_t most_schedules; // a second budget, which does not depend on the machine; 0 for none
  uint64_t seed;           // of the random schedules
  rh_limits limits;        // for each run
  bool skips_harsher;      // try only what the job assumes
  bool is_plain;  // no reduction: every order of every launch and lock, to test the reduction
  bool sees_all;  // go on after a failure, to fill the sets below
  bool is_strict; // the harsher assumptions are asked for too, so the first warning is a failure
  bool no_fold;   // as in rh_cluster_options
} rh_search_options;

typedef enum rh_search_verdict {
  RH_CLEAN, // every schedule completes, with no finding
  RH_FAILS,
  RH_INCONCLUSIVE,
} rh_search_verdict;

// A run, and how to repeat it.
typedef struct rh_witness {
  rh_result *result;
  rh_schedule schedule;
} rh_witness;

// Read-only to callers. Destroy it before the context.
typedef struct rh_search {
  rh_search_verdict verdict;
  const char *caveat; // why it is inconclusive, or what it could not check; else NULL
  uint64_t schedules; // runs under the job's own assumptions
  uint32_t outcomes;  // that were seen, as `1U << outcome`
  uint32_t findings;  // likewise
  rh_witness
      witness; // a failure, if there is one. Its checks are the search's: see rh_result_verdict

  // Failures that need a harsher assumption than the job's. Looked for only if every schedule
  // completes.
  rh_witness warnings[RH_ASSUMPTION_COUNT];
  size_t warning_count;
  bool are_warnings_exhaustive;
  rh_reason reason; // the limit that `caveat` names, if it names one
} rh_search;

// It makes its own virtual GPUs, so the context must have no mock at the time.
rh_status rh_search_job(rh_job *job, const rh_search_options *options, rh_search **search);

// Like rh_run, on the mock or the simulator, but with the schedule's assumptions and order of
// hosts. A schedule that does not fit the job ends the run as an error.
rh_status rh_replay(rh_job *job, rh_backend *backend, const rh_cluster_options *options,
                    const rh_schedule *schedule, rh_result **result);

// Accepts NULL.
void rh_search_destroy(rh_search *search);

RH_END_DECLARATIONS

#endif
