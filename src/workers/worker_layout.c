#include "workers/worker_layout.h"

#include "base/text.h"
#include "real/mpi/dynamic_module.h"
#include "real/nccl/driver.h"
#include "real/nccl/lookalike.h"
#include "runtime/job/job.h"

// One node cannot usefully run more worker processes than this.
enum {
  MAX_LOCAL_WORKERS = 64
};

rh_status rh_claim_gpus(rh_map *owners, rh_arena *arena, const rh_message *gpus) {
  for (size_t at = 0; at < gpus->size; at += sizeof(rh_gpu_uuid)) {
    uint32_t *owner; // the worker's index plus 1, or 0 for none
    RH_TRY(RH_ENSURE(owners, arena, rh_key_of_bytes(gpus->payload + at, sizeof(rh_gpu_uuid), 0),
                     owner));
    if (*owner)
      return RH_FAIL(RH_UNAVAILABLE,
                     "workers %u and %u would share a GPU; start fewer ranks on each host, or add "
                     "--share-gpu",
                     RH_MIN_OF(*owner - 1, gpus->worker), RH_MAX_OF(*owner - 1, gpus->worker));
    *owner = gpus->worker + 1;
  }
  return RH_OK;
}

static rh_status fit_launcher(const rh_prepared_run *run, bool has_process_per_device,
                              rh_job_config *config) {
  const uint32_t ranks = (uint32_t)run->setup->launcher->size;
  if (config->worker_count <= ranks)
    return RH_OK;
  if (has_process_per_device || config->worker_count % ranks != 0)
    return RH_FAIL(RH_UNAVAILABLE, "the scenario needs %u processes%s, but the launcher started %u",
                   config->worker_count, has_process_per_device ? "" : ", or a divisor of that",
                   ranks);
  config->worker_count = ranks;
  return RH_OK;
}

rh_status rh_choose_worker_layout(const rh_backend_entry *backend, const rh_prepared_run *run,
                                  const rh_hello *found, rh_job_config *config) {
  const uint32_t devices = run->job->assignment.devices->count;
  const bool has_gpus = rh_backend_has(backend, RH_CALLS_NCCL) && !found->is_lookalike;
  const bool has_process_per_device = has_gpus ? run->setup->shares_gpu : !found->is_lookalike;
  *config = (rh_job_config){
      .worker_count = has_process_per_device ? devices : run->job->process_count,
      .splits_processes = has_process_per_device && run->job->process_count < devices,
      .shares_gpu = has_gpus && run->setup->shares_gpu,
      .clock = !has_gpus                ? RH_CLOCK_HOST
               : run->setup->shares_gpu ? RH_CLOCK_SHARED_GPU
                                        : RH_CLOCK_GPU,
      .limits = run->setup->options.limits,
      .timing = run->setup->timing,
  };
  if (run->setup->launcher)
    return fit_launcher(run, has_process_per_device, config);
  // On the look-alike, one worker can stand for any number of processes.
  if (found->is_lookalike && config->worker_count > MAX_LOCAL_WORKERS)
    config->worker_count = 1;
  if (config->worker_count > MAX_LOCAL_WORKERS || devices > RH_MOST_LOOKALIKE_DEVICES)
    return RH_FAIL(RH_UNAVAILABLE,
                   "%u devices are past the limit of %d on one host; start it under mpirun or "
                   "srun, or use fewer",
                   devices, found->is_lookalike ? RH_MOST_LOOKALIKE_DEVICES : MAX_LOCAL_WORKERS);
  if (!has_process_per_device && devices > (uint32_t)found->gpu_count)
    return RH_FAIL(RH_UNAVAILABLE,
                   "the scenario has %u devices, but this host has %d GPU%s; add --share-gpu, or "
                   "start it on more hosts under mpirun or srun --mpi=pmix",
                   devices, found->gpu_count, rh_plural((uint64_t)found->gpu_count));
  return RH_OK;
}
