// CUDA's devices, versions and errors.
#include <stdio.h>

#include "mock/lookalike/cudart/capture.h"

enum {
  CUDA_VERSION = 13000,
  DEVICE_FLAGS = 0xff, // cudaDeviceMask
  CAPABILITY = 9,      // this and the rest are an H100's
  PROCESSORS = 132,
  WARP_SIZE = 32,
  BLOCK_SIZE = 1024
};

static _Thread_local int current_index;
static _Thread_local cudaError_t last_error;

// As in CUDA, the list ends before its first entry that is no device, and none may come twice.
static cudaError_t list_devices(rh_lookalike *state, rh_client_process *process, const char *list) {
  for (char *end; *list; list = end + (*end == ',')) {
    const long ordinal = strtol(list, &end, 10);
    if (end == list || ordinal < 0 || ordinal >= (long)state->options.device_count)
      break;
    for (size_t i = 0; i < process->visible.count; i++)
      if (process->visible.items[i] == ordinal)
        return cudaErrorInvalidDevice;
    RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, process->visible, (int)ordinal));
  }
  return process->visible.count ? cudaSuccess : cudaErrorNoDevice;
}

static void find_devices(rh_lookalike *state, rh_client_process *process) {
  rh_read_variables(state, process, rh_this_caller->environment);
  const char *list = rh_variable_of(process, "CUDA_VISIBLE_DEVICES");
  if (process->is_attached)
    RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, process->visible, process->rank));
  else if (list)
    process->initialization_error = list_devices(state, process, list);
  else
    for (int ordinal = 0; ordinal < (int)state->options.device_count; ordinal++)
      RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, process->visible, ordinal));
  RH_CHECK_OR_EXIT(state,
                   rh_allocated(process->gpus = rh_arena_allocate(
                                    &state->arena, process->visible.count + 1, sizeof(void *))));
}

cudaError_t rh_initialize_cuda(rh_lookalike *state) {
  rh_client_process *process = rh_this_process();
  if (process->is_forked_after_initializing)
    rh_lookalike_end(state, RH_OUTCOME_ERROR,
                     "%s: a second process uses CUDA, but was forked from one that had initialized "
                     "it, which CUDA refuses; fork before the first call of CUDA",
                     rh_this_caller->call);
  if (!process->is_initialized)
    find_devices(state, process);
  process->is_initialized = true;
  if (process->initialization_error != cudaSuccess)
    last_error = process->initialization_error;
  return process->initialization_error;
}

rh_gpu *rh_current_gpu(rh_lookalike *state) {
  return rh_gpu_of(state, current_index);
}

cudaError_t rh_cuda_leave(rh_lookalike *state, cudaError_t error) {
  if (error != cudaSuccess)
    last_error = error;
  return (cudaError_t)rh_lookalike_leave(state, (int)error);
}

cudaError_t cudaPeekAtLastError(void) {
  return last_error;
}

cudaError_t cudaGetLastError(void) {
  const cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}

// Checks a call that only asks about a device. Programs make such calls while they poll, so they do
// not count as activity.
static cudaError_t check(const void *answer, int device) {
  const cudaError_t error = !answer                            ? cudaErrorInvalidValue
                            : device && !rh_is_visible(device) ? cudaErrorInvalidDevice
                                                               : cudaSuccess;
  return error == cudaSuccess ? error : (last_error = error);
}

static cudaError_t answer(int *place, int device, int value) {
  const cudaError_t error = check(place, device);
  if (place && error == cudaSuccess)
    *place = value;
  return error;
}

cudaError_t cudaDriverGetVersion(int *version) {
  return answer(version, 0, CUDA_VERSION);
}

cudaError_t cudaRuntimeGetVersion(int *version) {
  return answer(version, 0, CUDA_VERSION);
}

cudaError_t cudaGetDeviceCount(int *count) {
  return answer(count, 0, (int)rh_this_process()->visible.count);
}

cudaError_t cudaGetDevice(int *device) {
  return answer(device, 0, current_index);
}

cudaError_t cudaSetDevice(int device) {
  const cudaError_t error = answer(&current_index, device, device);
  if (error == cudaSuccess && !rh_this_process()->has_communicator)
    rh_this_process()->chosen_gpu = rh_current_gpu(rh_lookalike_state());
  return error;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
  static const int values[] = {[cudaDevAttrMaxThreadsPerBlock] = BLOCK_SIZE,
                               [cudaDevAttrWarpSize] = WARP_SIZE,
                               [cudaDevAttrMultiProcessorCount] = PROCESSORS,
                               [cudaDevAttrComputeCapabilityMajor] = CAPABILITY};
  return answer(value, device, (size_t)attribute < RH_LENGTH(values) ? values[attribute] : 0);
}

cudaError_t cudaDeviceCanAccessPeer(int *can_access, int device, int peer) {
  return check(can_access, peer) == cudaSuccess ? answer(can_access, device, device != peer)
                                                : last_error;
}

// Peer access changes only error codes, since every GPU can reach all memory here.
static cudaError_t set_peer_access(int peer, bool enables) {
  rh_lookalike *state = rh_lookalike_state();
  if (!rh_is_visible(peer) || peer == current_index)
    return rh_cuda_leave(state, cudaErrorInvalidDevice);
  bool *is_enabled;
  RH_CHECK_OR_EXIT(state, RH_ENSURE(&state->peer_access, &state->arena,
                                    rh_key_of(rh_current_gpu(state), (uint64_t)peer), is_enabled));
  if (*is_enabled == enables)
    return rh_cuda_leave(state, enables ? cudaErrorPeerAccessAlreadyEnabled
                                        : cudaErrorPeerAccessNotEnabled);
  *is_enabled = enables;
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return flags ? rh_cuda_leave(rh_lookalike_state(), cudaErrorInvalidValue)
               : set_peer_access(peer, true);
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return set_peer_access(peer, false);
}

// All streams have the same priority.
cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  if (least)
    *least = 0;
  if (greatest)
    *greatest = 0;
  return cudaSuccess;
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return flags > DEVICE_FLAGS ? rh_cuda_leave(rh_lookalike_state(), cudaErrorInvalidValue)
                              : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
  if (check(properties, device) != cudaSuccess || !properties)
    return last_error;
  *properties = (struct cudaDeviceProp){.name = "rehearse look-alike",
                                        .warpSize = WARP_SIZE,
                                        .maxThreadsPerBlock = BLOCK_SIZE,
                                        .major = CAPABILITY,
                                        .multiProcessorCount = PROCESSORS};
  return cudaMemGetInfo(NULL, &properties->totalGlobalMem);
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int device) {
  if (check(size > 0 ? text : NULL, device) != cudaSuccess)
    return last_error;
  const int ordinal = rh_this_process()->visible.items[device];
  const size_t room = RH_MIN_OF((size_t)size, sizeof "0000:00:00.0");
  snprintf(rh_borrow(rh_lookalike_state(), text, room), room, "%04x:%02x:00.0", ordinal / 256,
           ordinal % 256);
  return cudaSuccess;
}

static cudaError_t synchronize(const char *call) {
  rh_lookalike *state = rh_lookalike_state();
  const cudaError_t error = rh_check_gpu_wait(state, rh_current_gpu(state));
  if (error == cudaSuccess)
    rh_gpu_synchronize(state, rh_current_gpu(state), call);
  return rh_cuda_leave(state, error);
}

cudaError_t cudaDeviceSynchronize(void) {
  return synchronize(__func__);
}

cudaError_t cudaDeviceReset(void) {
  return synchronize(__func__);
}
