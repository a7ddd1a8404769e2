#include "workers/reference.h"

#include "rehearse/mock.h"

static rh_status copy_race_findings(const rh_result *reference, rh_result *result) {
  for (size_t i = 0; i < reference->findings.count; i++)
    if (reference->findings.items[i].kind == RH_FINDING_RACE)
      RH_TRY(rh_result_add_finding(result, &reference->findings.items[i]));
  return RH_OK;
}

static rh_status run_reference(rh_finished_run *run, rh_cluster *cluster, bool checks_races,
                               const rh_cluster_options *options) {
  const rh_job *job = run->job;
  for (size_t i = 0; i < job->programs.count; i++)
    rh_cluster_start(cluster, job->programs.items[i], NULL);
  const rh_outcome outcome = rh_cluster_drive(cluster);
  run->reference = outcome == RH_OUTCOME_COMPLETED ? cluster : NULL;
  RH_TRY(copy_race_findings(cluster->result, run->result));
  RH_TRY(rh_check_and_snapshot(run, options));
  if (run->reference || !checks_races)
    return RH_OK;
  return rh_result_add_check(
      run->result, "overlaps", RH_UNDECIDED,
      rh_format("the mock looks for them, and there the job ends as %s", rh_outcome_name(outcome))
          .text);
}

rh_status rh_check_with_reference(rh_finished_run run, rh_job *job,
                                  const rh_cluster_options *options, uint32_t workers,
                                  bool rounds_each_step) {
  const bool checks_races = job->may_overlap && !options->skips_races;
  if (run.result->outcome != RH_OUTCOME_COMPLETED || !(checks_races || job->may_round))
    return rh_check_and_snapshot(&run, options);
  const rh_run_mode run_mode = {rh_kindest_assumptions(), RH_PAYLOAD_CONTROL_FLOW, .is_brief = true,
                                .is_reference = true, .rounds_each_step = rounds_each_step};
  // The real run has ended, so this one will too, unless its control flow differs.
  const uint64_t steps = rh_step_limit(&options->limits, job->assignment.devices->count);
  const rh_cluster_options reference_options = {
      {.steps = steps > UINT64_MAX / workers ? UINT64_MAX : steps * workers},
      .skips_races = !checks_races,
      .run_mode = &run_mode};
  rh_backend *mock;
  rh_cluster *cluster = NULL;
  RH_TRY(rh_mock_create(job->context, &mock));
  rh_status status = rh_cluster_create(job, mock, &reference_options, &cluster);
  if (!rh_failed(status))
    status = run_reference(&run, cluster, checks_races, options);
  rh_cluster_destroy(cluster);
  rh_backend_destroy(mock);
  return status;
}
