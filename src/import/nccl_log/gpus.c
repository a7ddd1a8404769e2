// Finds which handles are on one GPU, and that GPU's global rank.
#include "import/nccl_log/internal.h"

// What tells one GPU from another, if there is no bus id or processes share one.
typedef enum gpu_key {
  BY_HOST,
  BY_PROCESS,
  BY_HANDLE,
  GPU_KEYS
} gpu_key;

static rh_key key_of_gpu(const rh_log_handle *handle, gpu_key key_kind) {
  const rh_log_line *init = &handle->init;
  if (key_kind == BY_HANDLE)
    return rh_key_of(handle, 0);
  const rh_key owner = key_kind == BY_HOST ? rh_key_of_text(handle->process->host)
                                           : rh_key_of(handle->process, init->device);
  return rh_key_with(owner, rh_log_handle_lacks_init(handle) ? ~(uint64_t)init->device : init->bus);
}

// A handle with no init line is on its process's only GPU, or else on the current one.
static const rh_log_handle *handle_with_gpu(const rh_logs *logs, const rh_log_handle *handle) {
  if (!rh_log_handle_lacks_init(handle) || !handle->process->first_initialized)
    return handle;
  const rh_log_handle *found =
      rh_map_get(&logs->last_initialized, rh_key_of(handle->process, handle->init.device));
  return found ? found : handle->process->first_initialized;
}

// Chooses the coarsest key that gives the ranks of a communicator different GPUs, and enough of
// them.
static rh_status choose_gpu_key(rh_logs *logs, gpu_key *chosen) {
  bool has_no_inits = true;
  *chosen = BY_HOST;
  rh_map seen = {0};
  for (size_t i = 0; i < logs->handles.count; i++) {
    rh_log_handle *handle = logs->handles.items[i];
    const rh_key key = rh_key_with(handle->identity, key_of_gpu(handle, BY_HOST).low);
    has_no_inits &= rh_log_handle_lacks_init(handle);
    if (!rh_log_handle_lacks_init(handle) && rh_map_get(&seen, key))
      *chosen = BY_PROCESS;
    RH_TRY(rh_map_put(&seen, logs->trace->arena, key, handle));
  }
  for (gpu_key key_kind = GPU_KEYS; has_no_inits && key_kind-- > 0;) {
    seen = (rh_map){0};
    for (size_t i = 0; i < logs->handles.count; i++)
      RH_TRY(rh_map_put(&seen, logs->trace->arena, key_of_gpu(logs->handles.items[i], key_kind),
                        logs));
    *chosen = seen.count == logs->largest ? key_kind : *chosen;
  }
  return RH_OK;
}

rh_status rh_logs_find_gpus(rh_logs *logs) {
  rh_map by_key = {0};
  gpu_key key_kind;
  RH_TRY(choose_gpu_key(logs, &key_kind));
  for (size_t i = 0; i < logs->handles.count; i++) {
    rh_log_handle *handle = logs->handles.items[i];
    RH_TRY(RH_ENSURE(&by_key, logs->trace->arena,
                     key_of_gpu(handle_with_gpu(logs, handle), key_kind), handle->gpu));
    if (!handle->gpu->first) {
      *handle->gpu = (rh_log_gpu){handle, -1};
      RH_TRY(RH_PUSH(logs->trace->arena, logs->gpus, handle->gpu));
    }
  }
  return RH_OK;
}

// A GPU's global rank is its rank in the first communicator of all GPUs that it made.
rh_status rh_logs_number_gpus(rh_logs *logs) {
  rh_trace *trace = logs->trace;
  trace->rank_count = (uint32_t)RH_MAX_OF(logs->largest, logs->gpus.count);
  RH_TRY(RH_NEW(trace->arena, trace->ranks, trace->rank_count));
  bool is_guessed = false;
  for (size_t i = 0; i < logs->handles.count; i++) {
    const rh_log_handle *handle = logs->handles.items[i];
    if (!handle->communicator || handle->init.size != trace->rank_count || handle->gpu->rank >= 0 ||
        trace->ranks[handle->position].path)
      continue;
    handle->gpu->rank = handle->position;
    handle->gpu->has_sure_rank = !handle->communicator->group.is_guessed;
    trace->ranks[handle->position].path = handle->process->path;
    is_guessed |= handle->communicator->group.is_guessed;
  }
  uint32_t next = 0;
  for (size_t i = 0; i < logs->gpus.count; i++) {
    rh_log_gpu *gpu = logs->gpus.items[i];
    while (gpu->rank < 0 && trace->ranks[next].path)
      next++;
    is_guessed |= gpu->rank < 0;
    gpu->rank = gpu->rank < 0 ? next : gpu->rank;
    trace->ranks[gpu->rank].path = gpu->first->process->path;
    trace->ranks[gpu->rank].host = gpu->first->process->host;
  }
  return is_guessed
             ? rh_trace_note(trace, "no init line gives some GPUs' global ranks, so they are "
                                    "numbered by host and device")
             : RH_OK;
}
