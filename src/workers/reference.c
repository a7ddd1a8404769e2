#include "workers/reference.h"

#include "rehearse/mock.h"
#include "runtime/thunks/classes.h"

// A job on the mock that has run as far as it can.
typedef struct mock_run {
  rh_run_mode mode;
  rh_backend *backend;
  rh_cluster *cluster;
} mock_run;

static rh_run_mode reference_mode(const rh_reference_request *request, rh_assumptions assumptions) {
  return (rh_run_mode){assumptions, RH_PAYLOAD_CONTROL_FLOW, .is_brief = true, .is_reference = true,
                       .rounds_each_step = request->rounds_each_step};
}

static rh_status run_on_mock(const rh_reference_request *request, mock_run *run) {
  rh_job *job = request->job;
  // The real run stayed within its limit, so this one will too, unless its control flow differs.
  const uint64_t steps = rh_step_limit(&request->options->limits, job->assignment.devices->count);
  const rh_cluster_options options = {
      {.steps = steps > UINT64_MAX / request->workers ? UINT64_MAX : steps * request->workers},
      .skips_races = request->options->skips_races};
  RH_TRY(rh_mock_create(job->context, &run->backend));
  RH_TRY(rh_cluster_create_in_mode(job, run->backend, &options, &run->mode, NULL, &run->cluster));
  for (size_t i = 0; i < job->programs.count; i++)
    rh_cluster_start(run->cluster, job->programs.items[i], NULL);
  rh_cluster_drive(run->cluster);
  return RH_OK;
}

static void release(mock_run *run) {
  rh_cluster_destroy(run->cluster);
  rh_backend_destroy(run->backend);
}

// The real run keeps its outcome, which a finding would otherwise change.
static rh_status copy_findings(const rh_result *reference, bool has_same_hang, rh_result *result) {
  const rh_outcome outcome = result->outcome;
  for (size_t i = 0; i < reference->findings.count; i++) {
    const rh_finding *finding = &reference->findings.items[i];
    if (has_same_hang ||
        (finding->kind != RH_FINDING_DEADLOCK && finding->kind != RH_FINDING_MISMATCH))
      RH_TRY(rh_result_add_finding(result, finding));
  }
  for (size_t i = 0; result->findings.count && i < reference->involved_lines.count; i++)
    RH_TRY(rh_result_involve_line(result, reference->involved_lines.items[i]));
  result->outcome = outcome;
  return RH_OK;
}

static rh_status check_completed(rh_finished_run *run, const rh_reference_request *request,
                                 mock_run *mock) {
  RH_TRY(run_on_mock(request, mock));
  const rh_outcome outcome = mock->cluster->result->outcome;
  run->reference = outcome == RH_OUTCOME_COMPLETED ? mock->cluster : NULL;
  RH_TRY(copy_findings(mock->cluster->result, false, run->result));
  RH_TRY(rh_check_and_snapshot(run, request->options));
  if (run->reference)
    return RH_OK;
  const bool is_allowed = run->job->expected.outcomes & rh_outcomes_like(outcome);
  return rh_result_add_check(
      run->result, "races and undefined reads", is_allowed ? RH_NOT_CHECKED : RH_UNDECIDED,
      rh_format("the mock looks for them, and there the job ends as %s", rh_outcome_name(outcome))
          .text);
}

// How far the real run got, compared with the mock.
typedef enum position {
  BEHIND, // it finished fewer calls of some thunk
  LEVEL,
  AHEAD,
} position;

// Real backends time only whole graphs, and count a group's calls once all have finished.
static position position_of(const rh_result *real, const rh_result *mock) {
  position found = LEVEL;
  for (size_t i = 0; i < real->thunks.count; i++) {
    const rh_thunk *thunk = real->thunks.items[i].thunk;
    const rh_thunk_kind kind = thunk->info.kind;
    if (thunk->parent_block->graph || !(rh_communicates(kind) || kind == RH_THUNK_COMPUTE))
      continue;
    if (real->thunks.items[i].calls < mock->thunks.items[i].calls && !thunk->parent_block->group)
      return BEHIND;
    if (real->thunks.items[i].calls > mock->thunks.items[i].calls)
      found = AHEAD;
  }
  return found;
}

// A timeout is a deadlock if the real run stopped where the mock does. It may get further, as when
// a send is buffered, and then the job must deadlock under the most lenient assumptions too.
static rh_status prove_deadlock(rh_result *result, const rh_reference_request *request,
                                mock_run *usual, mock_run *lenient) {
  RH_TRY(run_on_mock(request, usual));
  const rh_result *expected = usual->cluster->result;
  const position reached = request->times_ops ? position_of(result, expected) : AHEAD;
  if (expected->outcome != RH_OUTCOME_DEADLOCK || reached == BEHIND)
    return RH_OK;
  if (reached == LEVEL)
    return copy_findings(expected, true, result);
  release(usual);
  *usual = (mock_run){0};
  RH_TRY(run_on_mock(request, lenient));
  return lenient->cluster->result->outcome == RH_OUTCOME_DEADLOCK
             ? copy_findings(lenient->cluster->result, true, result)
             : RH_OK;
}

rh_status rh_check_with_reference(rh_finished_run run, const rh_reference_request *request) {
  const rh_outcome outcome = run.result->outcome;
  mock_run usual = {reference_mode(request, rh_default_assumptions())};
  mock_run lenient = {reference_mode(request, rh_most_permissive_assumptions())};
  rh_status status = RH_OK;
  if (outcome == RH_OUTCOME_TIMEOUT && !request->has_sleeping_host)
    status = prove_deadlock(run.result, request, &usual, &lenient);
  if (!rh_failed(status))
    status = outcome == RH_OUTCOME_COMPLETED ? check_completed(&run, request, &lenient)
                                             : rh_check_and_snapshot(&run, request->options);
  release(&usual);
  release(&lenient);
  return status;
}
