// The verdict on a job that was played with shapes only.
#ifndef RH_SHAPES_JUDGE_H
#define RH_SHAPES_JUDGE_H

#include "rehearse/result.h"
#include "rehearse/scenario.h"
#include "shapes/play.h"

// Start zeroed. The caller destroys the result and the scenario, even after a failure.
typedef struct rh_judged_job {
  const char *text; // the scenario's, in the played job's arena; NULL if no rank got to its end
  rh_scenario *scenario;
  rh_result *result;
} rh_judged_job;

// Runs the journals' scenario on the mock, unless a rank failed or a value that was never computed
// could have steered one. `path` names the scenario in messages.
rh_status rh_judge_played_job(const rh_played_job *played, const char *path, bool skips_races,
                              rh_context *context, rh_judged_job *judged);

#endif
