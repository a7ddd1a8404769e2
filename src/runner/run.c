#include "rehearse/run.h"

#include "runner/judge.h"
#include "runtime/cluster.h"

static rh_status view(void *cluster, uint32_t flattened_id, const rh_region *region,
                      const void **contents) {
  return rh_cluster_view(cluster, flattened_id, region, contents);
}

rh_status rh_run(rh_job *job, rh_backend *backend, const rh_cluster_options *cluster_options,
                 const rh_run_options *run_options, rh_result **result) {
  if (cluster_options && cluster_options->devices)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "a run is judged on all its devices; for some of them, use a cluster");
  rh_cluster *cluster;
  RH_TRY(rh_cluster_create(job, backend, cluster_options, &cluster));
  for (size_t i = 0; i < job->programs.count; i++)
    rh_cluster_start(cluster, job->programs.items[i], run_options);
  rh_cluster_drive(cluster);
  const rh_evidence evidence = {job, cluster->result, .state = cluster, .view = view};
  const rh_status status = rh_conclude(&evidence, cluster_options && cluster_options->record_all);
  if (!rh_failed(status)) {
    *result = cluster->result;
    cluster->result = NULL;
  }
  rh_cluster_destroy(cluster);
  return status;
}
