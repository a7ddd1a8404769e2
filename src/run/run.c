#include "run/run.h"

#include "run/expect.h"
#include "run/folding.h"
#include "run/hang_conditions.h"
#include "runtime/cluster.h"

static rh_status view(void *cluster, uint32_t flattened_id, const rh_region *region,
                      const void **contents) {
  return rh_cluster_view(cluster, flattened_id, region, contents);
}

static rh_status run_once(const rh_run_request *request, const rh_fold *fold, rh_result **result) {
  rh_job *job = request->job;
  const rh_run_mode *mode = request->mode;
  rh_cluster *cluster;
  RH_TRY(rh_cluster_create_in_mode(job, request->backend, &request->options, mode, fold, &cluster));
  for (size_t i = 0; i < job->programs.count; i++)
    rh_cluster_start(cluster, job->programs.items[i], request->run_options);
  rh_cluster_drive(cluster);
  rh_result_unfold(cluster->result);
  const rh_finished_run run = {job,
                               cluster->result,
                               .is_real = !cluster->extension.is_virtual,
                               .payload_policy = cluster->payload_policy,
                               .is_brief = mode && mode->is_brief,
                               .follows_schedule = mode && mode->choose,
                               .state = cluster,
                               .view = view,
                               .reference = cluster->extension.is_virtual ? cluster : NULL,
                               .keeps_views = request->backend->reads_in_place};
  rh_status status =
      mode && mode->asks_only_if_it_hangs ? RH_OK : rh_check_and_snapshot(&run, &request->options);
  // A search or a shrinker would take a lack of memory for a fact about the job.
  if (!rh_failed(status) && mode && cluster->result->reason == RH_REASON_OUT_OF_MEMORY)
    status = RH_OUT_OF_MEMORY;
  if (!rh_failed(status)) {
    *result = cluster->result;
    cluster->result = NULL;
  }
  rh_cluster_destroy(cluster);
  return status;
}

// The simulator may run a job with no executors: see sim/compiled/simulate.h. If the backend does
// not, this leaves `*result` as it is.
static rh_status try_compiled(const rh_run_request *request, const rh_fold *fold,
                              rh_result **result) {
  rh_job *job = request->job;
  const rh_cluster_options *options = &request->options;
  const rh_backend_extension extension = rh_registry_extension(job->context, request->backend);
  if (!extension.run_compiled || request->mode)
    return RH_OK;
  RH_TRY(rh_job_seal(job));
  rh_budget budget = rh_budget_of(&options->limits, job->assignment.devices->count);
  if (!options->limits.steps)
    budget.steps = (uint64_t)RH_MOST_KNOWN_STEPS;
  rh_backend_setup setup = {NULL, &budget, options->limits.time, options->seed,
                            options->skips_races};
  rh_status status = rh_result_create(job, request->backend, options->record_all, &setup.result);
  if (!rh_failed(status) && fold)
    status = rh_result_fold(setup.result, fold);
  if (!rh_failed(status) && options->skips_ops)
    status = rh_result_skip_ops(setup.result);
  if (!rh_failed(status))
    status =
        extension.run_compiled(request->backend, job, fold, &setup,
                               request->run_options ? request->run_options : &(rh_run_options){0});
  if (rh_failed(status) && rh_status_reason(status) != RH_REASON_TIME_LIMIT) {
    rh_status_free(status);
    rh_result_destroy(setup.result);
    return RH_OK;
  }
  rh_result_stop(setup.result, status);
  rh_result_unfold(setup.result);
  status = rh_check_and_snapshot(
      &(rh_finished_run){job, setup.result, .payload_policy = RH_PAYLOAD_CONTROL_FLOW}, options);
  if (rh_failed(status))
    rh_result_destroy(setup.result);
  else
    *result = setup.result;
  return status;
}

static rh_status run_and_warm_up(const rh_run_request *request, const rh_fold *fold,
                                 bool may_repeat, rh_result **result) {
  RH_TRY(run_once(request, fold, result));
  const rh_backend_extension extension =
      rh_registry_extension(request->job->context, request->backend);
  if (!may_repeat || request->mode || (*result)->outcome != RH_OUTCOME_COMPLETED ||
      (fold && !rh_stands_for_all(*result)) || !extension.observer->warm_up(request->backend))
    return RH_OK;
  rh_result_destroy(*result);
  *result = NULL;
  return run_once(request, fold, result);
}

// Leaves `*result` NULL if the job has to run on all its devices.
static rh_status run_folded(const rh_run_request *request, bool may_repeat, rh_result **result) {
  rh_budget budget = rh_budget_of(&request->options.limits, 0);
  rh_fold fold = {request->job, .arena.budget = &budget};
  rh_status status = rh_find_fold(request, &fold);
  // A run on all devices will say that the memory is too little, if it is.
  if (budget.memory_ran_out) {
    rh_status_free(status);
    status = RH_OK;
    fold.is_refused = true;
  }
  if (!rh_failed(status) && !fold.is_refused)
    status = try_compiled(request, &fold, result);
  if (!rh_failed(status) && !fold.is_refused && !*result)
    status = run_and_warm_up(request, &fold, may_repeat, result);
  rh_fold_release(&fold);
  if (*result && !rh_stands_for_all(*result)) {
    rh_result_destroy(*result);
    *result = NULL;
  }
  return status;
}

rh_status rh_run_in_mode(const rh_run_request *request, rh_result **result) {
  if (request->options.devices)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "a run is judged on all its devices; for some of them, use a cluster");
  const rh_run_options *options = request->run_options;
  // A caller's own collectives or callback would not expect a second run.
  const bool is_own = rh_registry_extension(request->job->context, request->backend).is_virtual &&
                      !(options && (options->collectives || options->clique_id_callback.function));
  const bool may_repeat = is_own && !(request->mode && request->mode->is_brief);
  rh_result *ran = NULL;
  if (is_own)
    RH_TRY(run_folded(request, may_repeat, &ran));
  if (!ran)
    RH_TRY(try_compiled(request, NULL, &ran));
  if (!ran)
    RH_TRY(run_and_warm_up(request, NULL, may_repeat, &ran));
  const rh_status status = may_repeat ? rh_explain_hang(request, ran) : RH_OK;
  if (rh_failed(status))
    rh_result_destroy(ran);
  else
    *result = ran;
  return status;
}

rh_status rh_run(rh_job *job, rh_backend *backend, const rh_cluster_options *cluster_options,
                 const rh_run_options *run_options, rh_result **result) {
  const rh_cluster_options options = cluster_options ? *cluster_options : (rh_cluster_options){0};
  return rh_run_in_mode(&(rh_run_request){job, backend, options, run_options}, result);
}
