// The look-alike's devices and memory.
#include "lookalike/ranks.h"

static size_t free_bytes(void) {
  size_t available;
  size_t total;
  assert_success(cudaMemGetInfo(&available, &total));
  return available;
}

static void an_error_is_kept_until_it_is_fetched(void **state) {
  assert_int_equal(cudaSetDevice(8), cudaErrorInvalidDevice);
  assert_success(cudaSetDevice(7));
  assert_int_equal(cudaPeekAtLastError(), cudaErrorInvalidDevice);
  assert_string_equal(cudaGetErrorName(cudaGetLastError()), "cudaErrorInvalidDevice");
  assert_string_equal(cudaGetErrorString(cudaGetLastError()), "no error");
}

static void a_device_says_what_it_is(void **state) {
  struct cudaDeviceProp properties;
  int warp_size;
  assert_success(cudaGetDeviceProperties(&properties, 1));
  assert_success(cudaDeviceGetAttribute(&warp_size, cudaDevAttrWarpSize, 1));
  assert_string_equal(properties.name, "rehearse look-alike");
  assert_int_equal(properties.totalGlobalMem >> 30, 80);
  assert_int_equal(properties.warpSize, 32);
  assert_int_equal(warp_size, 32);
}

static void peer_access_is_enabled_once(void **state) {
  assert_int_equal(cudaDeviceEnablePeerAccess(0, 0), cudaErrorInvalidDevice);
  assert_success(cudaDeviceEnablePeerAccess(1, 0));
  assert_int_equal(cudaDeviceEnablePeerAccess(1, 0), cudaErrorPeerAccessAlreadyEnabled);
  assert_success(cudaDeviceDisablePeerAccess(1));
  assert_int_equal(cudaDeviceDisablePeerAccess(1), cudaErrorPeerAccessNotEnabled);
}

static void bad_addresses_and_sizes_are_refused(void **state) {
  void *address;
  int *in = ranks[0].in;
  assert_int_equal(cudaMalloc(&address, free_bytes() + 1), cudaErrorMemoryAllocation);
  assert_int_equal(cudaMemset(in + 1, 0, ROOM * sizeof *in), cudaErrorInvalidValue);
  assert_int_equal(cudaMemcpy(ranks[0].out, in + ROOM, 1, cudaMemcpyDefault),
                   cudaErrorInvalidValue);
  assert_int_equal(cudaMemcpy(in, in, 1, (enum cudaMemcpyKind)5), cudaErrorInvalidMemcpyDirection);
  assert_int_equal(cudaFree(in + 1), cudaErrorInvalidValue);
  assert_success(cudaFree(NULL));
  assert_success(cudaFree(in));
  assert_int_equal(cudaFree(in), cudaErrorInvalidValue);
}

static void a_stream_frees_memory_when_it_gets_there(void **state) {
  void *address;
  const size_t before = free_bytes();
  assert_success(cudaMallocAsync(&address, 64, ranks[0].stream));
  hold();
  assert_success(cudaFreeAsync(address, ranks[0].stream));
  assert_int_equal(cudaFreeAsync(address, ranks[0].stream), cudaErrorInvalidValue);
  assert_int_equal(free_bytes(), before - 64);
  release();
  assert_int_equal(free_bytes(), before);
}

static void pageable_memory_is_read_at_once_and_pinned_memory_in_turn(void **state) {
  const rank *r = &ranks[0];
  int host[2] = {1, 1};
  assert_success(cudaHostRegister(host, sizeof *host, 0));
  assert_int_equal(cudaHostRegister(host, sizeof host, 0), cudaErrorHostMemoryAlreadyRegistered);
  hold();
  for (int i = 0; i < 2; i++) {
    assert_success(
        cudaMemcpyAsync(r->out + 1 + i, host + i, sizeof *host, cudaMemcpyHostToDevice, r->stream));
    host[i] = 2;
  }
  release();
  assert_ints(r->out, 100, 2, 1);
  assert_success(cudaHostUnregister(host));
  assert_int_equal(cudaHostUnregister(host), cudaErrorHostMemoryNotRegistered);
}

static void a_collective_reads_and_writes_the_programs_pinned_memory_in_turn(void **state) {
  static int host[2] = {1, 0};
  const rank *r = &ranks[0];
  assert_success(cudaHostRegister(host, sizeof host, 0));
  hold();
  assert_success(ncclAllReduce(host, host + 1, 1, ncclInt32, ncclSum, r->comm, r->stream));
  host[0] = 2;
  release();
  assert_ints(host, 2, 0);
  release();
  assert_ints(host, 2, 92);
  assert_success(cudaMemset(host, 0, sizeof *host));
  assert_ints(host, 0, 92);
  assert_success(cudaHostUnregister(host));
}

static void memory_is_copied_between_devices(void **state) {
  assert_success(cudaMemcpyPeer(ranks[1].out, 1, ranks[2].in, 2, sizeof(int)));
  assert_success(cudaMemcpyPeerAsync(ranks[1].out + 1, 1, ranks[3].in, 3, sizeof(int), NULL));
  assert_ints(ranks[1].out, 30, 40, 0);
  assert_int_equal(cudaMemcpyPeer(ranks[1].out, 8, ranks[2].in, 2, 1), cudaErrorInvalidDevice);
}

static void an_address_tells_its_device(void **state) {
  struct cudaPointerAttributes found;
  assert_success(cudaPointerGetAttributes(&found, ranks[2].in + 1));
  assert_int_equal(found.device, 2);
  assert_ptr_equal(found.devicePointer, ranks[2].in + 1);
  assert_success(cudaPointerGetAttributes(&found, &found));
  assert_null(found.devicePointer);
}

static void no_bytes_are_a_null_pointer(void **state) {
  void *address = &address;
  assert_success(cudaMalloc(&address, 0));
  assert_null(address);
}

static void memory_is_freed_and_copied_as_what_it_is(void **state) {
  void *pinned;
  int pageable = 0;
  assert_success(cudaMallocHost(&pinned, 4));
  assert_int_equal(cudaFree(pinned), cudaErrorInvalidValue);
  assert_int_equal(cudaFreeHost(ranks[0].in), cudaErrorInvalidValue);
  assert_int_equal(cudaMemcpy(&pageable, ranks[0].in, 4, cudaMemcpyHostToDevice),
                   cudaErrorInvalidValue);
  assert_int_equal(cudaMemcpy(ranks[0].in, &pageable, 4, cudaMemcpyDeviceToHost),
                   cudaErrorInvalidValue);
  assert_success(cudaFreeHost(pinned));
}

static void unknown_flags_are_refused(void **state) {
  void *address;
  cudaEvent_t event;
  assert_success(cudaEventCreate(&event));
  const cudaError_t errors[] = {cudaStreamCreateWithFlags(&(cudaStream_t){NULL}, 2),
                                cudaEventCreateWithFlags(&event, 8),
                                cudaEventCreateWithFlags(&event, cudaEventInterprocess),
                                cudaEventRecordWithFlags(event, NULL, 2),
                                cudaStreamWaitEvent(NULL, event, 2),
                                cudaHostAlloc(&address, 4, 8),
                                cudaMallocManaged(&address, 4, 0),
                                cudaHostRegister(&address, 4, 16),
                                cudaHostGetDevicePointer(&address, ranks[0].in, 1),
                                cudaDeviceEnablePeerAccess(2, 1),
                                cudaSetDeviceFlags(256)};
  for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
    assert_int_equal(errors[i], cudaErrorInvalidValue);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ranks_test(an_error_is_kept_until_it_is_fetched),
      ranks_test(a_device_says_what_it_is),
      ranks_test(peer_access_is_enabled_once),
      ranks_test(bad_addresses_and_sizes_are_refused),
      ranks_test(a_stream_frees_memory_when_it_gets_there),
      ranks_test(pageable_memory_is_read_at_once_and_pinned_memory_in_turn),
      ranks_test(a_collective_reads_and_writes_the_programs_pinned_memory_in_turn),
      ranks_test(memory_is_copied_between_devices),
      ranks_test(an_address_tells_its_device),
      ranks_test(no_bytes_are_a_null_pointer),
      ranks_test(memory_is_freed_and_copied_as_what_it_is),
      ranks_test(unknown_flags_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
