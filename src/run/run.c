#include "rehearse/run.h"

#include "run/expect.h"
#include "run/hang_conditions.h"
#include "runtime/cluster.h"

static rh_status view(void *cluster, uint32_t flattened_id, const rh_region *region,
                      const void **contents) {
  return rh_cluster_view(cluster, flattened_id, region, contents);
}

static rh_status run_once(rh_job *job, rh_backend *backend, const rh_cluster_options *options,
                          const rh_run_options *run_options, rh_result **result) {
  const rh_run_mode *run_mode = options->run_mode;
  rh_cluster *cluster;
  RH_TRY(rh_cluster_create(job, backend, options, &cluster));
  for (size_t i = 0; i < job->programs.count; i++)
    rh_cluster_start(cluster, job->programs.items[i], run_options);
  rh_cluster_drive(cluster);
  const rh_finished_run evidence = {job,
                                    cluster->result,
                                    .payload_policy = cluster->payload_policy,
                                    .is_brief = run_mode && run_mode->is_brief,
                                    .state = cluster,
                                    .view = view,
                                    .reference = backend->observer ? cluster : NULL,
                                    .views_last = backend->observer != NULL};
  rh_status status = run_mode && run_mode->asks_only_if_it_hangs
                         ? RH_OK
                         : rh_check_and_snapshot(&evidence, options);
  // Those who run mode would take this for a fact about the job.
  if (!rh_failed(status) && run_mode && cluster->result->reason == RH_REASON_OUT_OF_MEMORY)
    status = RH_OUT_OF_MEMORY;
  if (!rh_failed(status)) {
    *result = cluster->result;
    cluster->result = NULL;
  }
  rh_cluster_destroy(cluster);
  return status;
}

rh_status rh_run(rh_job *job, rh_backend *backend, const rh_cluster_options *cluster_options,
                 const rh_run_options *run_options, rh_result **result) {
  const rh_cluster_options options = cluster_options ? *cluster_options : (rh_cluster_options){0};
  if (options.devices)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "a run is judged on all its devices; for some of them, use a cluster");
  rh_result *ran = NULL;
  RH_TRY(run_once(job, backend, &options, run_options, &ran));
  // A caller's own collectives or callback would not expect a second run.
  const bool may_repeat =
      backend->observer && !(options.run_mode && options.run_mode->is_brief) &&
      !(run_options && (run_options->collectives || run_options->clique_id_callback.function));
  if (may_repeat && !options.run_mode && ran->outcome == RH_OUTCOME_COMPLETED &&
      backend->observer->warm_up(backend)) {
    rh_result_destroy(ran);
    RH_TRY(run_once(job, backend, &options, run_options, &ran));
  }
  const rh_status status =
      may_repeat ? rh_explain_hang(job, backend, options, run_options, ran) : RH_OK;
  if (rh_failed(status))
    rh_result_destroy(ran);
  else
    *result = ran;
  return status;
}
