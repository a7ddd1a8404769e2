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

static _Thread_local int current_ordinal;
static _Thread_local cudaError_t last_error;

rh_gpu *rh_current_gpu(const rh_lookalike *state) {
  return &state->gpus[current_ordinal];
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

const char *cudaGetErrorName(cudaError_t error) {
#define NAME_OF(name, value) \
  if (error == name)         \
    return #name;
  RH_CUDA_CONSTANTS(NAME_OF)
  return "an unknown error";
}

const char *cudaGetErrorString(cudaError_t error) {
  return error == cudaSuccess ? "no error" : cudaGetErrorName(error);
}

// Checks a call that only asks about a device. Programs make such calls while they poll, so they do
// not count as activity.
static cudaError_t check(const void *answer, int device) {
  rh_lookalike *state = rh_lookalike_enter();
  const cudaError_t error = !answer                                    ? cudaErrorInvalidValue
                            : device < 0 || device >= state->gpu_count ? cudaErrorInvalidDevice
                                                                       : cudaSuccess;
  rh_lookalike_leave_unchanged(state, 0);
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
  rh_lookalike *state = rh_lookalike_enter();
  return answer(count, 0, rh_lookalike_leave_unchanged(state, state->gpu_count));
}

cudaError_t cudaGetDevice(int *device) {
  return answer(device, 0, current_ordinal);
}

cudaError_t cudaSetDevice(int device) {
  return answer(&current_ordinal, device, device);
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
  rh_lookalike *state = rh_lookalike_enter();
  if (peer < 0 || peer >= state->gpu_count || peer == current_ordinal)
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
  return flags ? rh_cuda_leave(rh_lookalike_enter(), cudaErrorInvalidValue)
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
  return flags > DEVICE_FLAGS ? rh_cuda_leave(rh_lookalike_enter(), cudaErrorInvalidValue)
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
  snprintf(text, (size_t)size, "%04x:%02x:00.0", device / 256, device % 256);
  return cudaSuccess;
}

static cudaError_t synchronize(const char *call) {
  rh_lookalike *state = rh_lookalike_enter();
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
