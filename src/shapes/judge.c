#include "shapes/judge.h"

#include "import/journal/to_scenario.h"
#include "rehearse/mock.h"
#include "rehearse/verdict.h"
#include "run/run.h"
#include "runtime/result/finding.h"
#include "runtime/result/result.h"

enum {
  MOST_REMARKS_SHOWN = 5
};

static bool has_remark(const rh_journal_job *job, rh_remark_kind kind) {
  for (size_t i = 0; i < job->remarks.count; i++)
    if (job->remarks.items[i]->remark.kind == kind)
      return true;
  return false;
}

static rh_status word_remark(rh_arena *arena, rh_shared_remark *shared, const char **words) {
  rh_string_builder text = {.arena = arena};
  const rh_remark *remark = &shared->remark;
  rh_device_set_sort(&shared->ranks);
  rh_append(&text, "%s%s%s: %s", rh_format_set("rank", &shared->ranks).text,
            remark->source ? " at " : "", remark->source ? remark->source : "", remark->text);
  return rh_string_finish(&text, words);
}

static rh_status add_doubts(const rh_journal_job *job, rh_remark_kind kind, rh_result *result) {
  for (size_t i = 0, shown = 0; i < job->remarks.count && shown < MOST_REMARKS_SHOWN; i++) {
    const char *words;
    if (job->remarks.items[i]->remark.kind != kind)
      continue;
    RH_TRY(word_remark(job->names.arena, job->remarks.items[i], &words));
    RH_TRY(rh_result_add_check(result, "shapes", RH_UNDECIDED, words));
    shown++;
  }
  return RH_OK;
}

static rh_status add_failure(const rh_played_job *played, rh_context *context, rh_result *result) {
  const rh_journal_job *job = &played->journals;
  result->outcome = played->message ? played->outcome : RH_OUTCOME_ERROR;
  result->message = played->message;
  for (size_t i = 0; i < job->remarks.count; i++) {
    rh_shared_remark *shared = job->remarks.items[i];
    if (shared->remark.kind != RH_REMARK_FAILURE)
      continue;
    RH_TRY(word_remark(job->names.arena, shared, &result->message));
    RH_TRY(rh_report_failed_devices(&shared->ranks, shared->remark.source, context, result));
  }
  return rh_result_add_check(
      result, "outcome", RH_FAILED,
      rh_format("%s, expected completed", rh_outcome_name(result->outcome)).text);
}

static rh_status run_scenario(const char *path, bool skips_races, rh_context *context,
                              rh_judged_job *judged) {
  rh_job *job;
  rh_backend *backend;
  RH_TRY(rh_scenario_parse(path, judged->text, strlen(judged->text), &judged->scenario));
  RH_TRY(rh_scenario_build(judged->scenario, context, NULL, 0, &job));
  RH_TRY(rh_mock_create(context, &backend));
  const rh_run_mode mode = {job->assumptions, RH_PAYLOAD_CONTROL_FLOW};
  const rh_status status = rh_run_in_mode(
      &(rh_run_request){job, backend, {.skips_races = skips_races}, NULL, &mode}, &judged->result);
  rh_backend_destroy(backend);
  return status;
}

static bool communicates(const rh_journal_job *job) {
  for (size_t i = 0; i < job->ranks.count; i++)
    if (job->ranks.items[i].group_count)
      return true;
  return false;
}

// A rank that waited in vain for a value should have shown as a hang or a mismatch.
static rh_status check_endings(const rh_journal_job *job, rh_result *result) {
  if (has_remark(job, RH_REMARK_STUCK))
    return add_doubts(job, RH_REMARK_STUCK, result);
  for (size_t i = 0; i < job->ranks.count; i++)
    if (job->ranks.items[i].world_size != job->ranks.count)
      return rh_result_add_check(result, "shapes", RH_UNDECIDED,
                                 "not every rank was played to its end");
  return RH_OK;
}

rh_status rh_judge_played_job(const rh_played_job *played, const char *path, bool skips_races,
                              rh_context *context, rh_judged_job *judged) {
  const rh_journal_job *job = &played->journals;
  const bool has_failed = played->message || has_remark(job, RH_REMARK_FAILURE);
  if (job->ranks.count && !has_failed)
    RH_TRY(rh_journal_to_scenario(job, &judged->text));
  if (!has_failed && !has_remark(job, RH_REMARK_DOUBT) && communicates(job)) {
    RH_TRY(run_scenario(path, skips_races, context, judged));
    if (rh_result_verdict(judged->result) == RH_PASSED)
      return check_endings(job, judged->result);
    if (!has_remark(job, RH_REMARK_CAVEAT))
      return RH_OK;
    rh_result_destroy(judged->result);
    judged->result = NULL;
  }
  rh_assignment assignment;
  RH_TRY(rh_assignment_create(context, (uint32_t)RH_MAX_OF(job->ranks.count, 1), 1, NULL,
                              &assignment));
  RH_TRY(rh_result_create_empty(assignment.devices, &(rh_backend){.clock = RH_CLOCK_HOST},
                                &judged->result));
  if (has_failed)
    return add_failure(played, context, judged->result);
  if (has_remark(job, RH_REMARK_DOUBT))
    return add_doubts(job, RH_REMARK_DOUBT, judged->result);
  if (judged->scenario)
    return add_doubts(job, RH_REMARK_CAVEAT, judged->result);
  return rh_result_add_check(judged->result, "calls", RH_UNDECIDED,
                             job->ranks.count ? "no rank made a call of torch.distributed"
                                              : "the command started no Python script or module");
}
