#include "run/folding.h"

#include "runtime/cluster.h"

// Values differ from device to device. A schedule orders single devices, and so does the buffering
// of sends.
static bool may_fold(const rh_run_request *request) {
  const rh_job *job = request->job;
  const rh_run_mode *mode = request->mode;
  const rh_assumptions *assumed = mode ? &mode->assumptions : &job->assumptions;
  const rh_payload_policy payload_policy = rh_payload_policy_of(request->backend, mode);
  bool may = !request->options.no_fold && payload_policy != RH_PAYLOAD_ALL &&
             !(mode && (mode->is_reference || mode->no_reduction)) &&
             !(assumed->values[RH_SEND_BUFFERING] && rh_job_depends_on(job, RH_SEND_BUFFERING));
  for (size_t i = 0; i < job->buffers.count; i++)
    may &= !rh_has_payload(job->buffers.items[i], payload_policy);
  return may;
}

rh_status rh_find_fold(const rh_run_request *request, rh_fold *fold) {
  RH_TRY(rh_job_seal(request->job));
  fold->is_refused = !may_fold(request);
  if (!fold->is_refused)
    RH_TRY(rh_fold_begin(fold));
  if (!fold->is_refused)
    RH_TRY(rh_registry_extension(request->job->context, request->backend)
               .color(request->backend, fold));
  return fold->is_refused ? RH_OK : rh_fold_finish(fold);
}

// Once the time is up, a second run would get nowhere. Memory is counted on all devices anyway.
bool rh_stands_for_all(const rh_result *result) {
  for (size_t i = 0; i < result->findings.count; i++)
    if (result->findings.items[i].kind != RH_FINDING_OUT_OF_MEMORY)
      return false;
  return result->outcome == RH_OUTCOME_COMPLETED || result->reason == RH_REASON_TIME_LIMIT;
}
