// The order that the look-alike's streams and events keep.
#include "lookalike/ranks.h"

static cudaStream_t new_stream(unsigned flags) {
  cudaStream_t stream;
  assert_success(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

// Whether work on the stream waits for rank 0's.
static bool is_held(cudaStream_t stream) {
  int *flag = new_ints();
  assert_success(cudaMemsetAsync(flag, 1, 1, stream));
  return *flag == 0;
}

static void a_stream_runs_in_order(void **state) {
  const rank *r = &ranks[0];
  hold();
  assert_success(cudaMemcpyAsync(r->out + 1, r->out, sizeof(int), cudaMemcpyDefault, r->stream));
  release();
  assert_ints(r->out, 100, 100);
}

static void the_default_stream_is_ordered_with_blocking_streams_only(void **state) {
  hold();
  assert_int_equal(cudaStreamQuery(NULL), cudaErrorNotReady);
  assert_false(is_held(new_stream(0)));
  assert_true(is_held(NULL));
  assert_true(is_held(new_stream(0)));
  assert_false(is_held(new_stream(cudaStreamNonBlocking)));
  release();
  assert_success(cudaStreamQuery(NULL));
}

static void the_per_thread_stream_is_not_the_legacy_one(void **state) {
  hold();
  assert_false(is_held((cudaStream_t)2));
  assert_true(is_held((cudaStream_t)1));
  release();
}

static void a_communicator_keeps_its_order_across_streams(void **state) {
  const rank *first = &ranks[0];
  cudaStream_t other = new_stream(cudaStreamNonBlocking);
  hold();
  assert_success(ncclSend(first->out, 1, ncclInt32, 1, first->comm, other));
  release();
  assert_success(ncclRecv(ranks[1].in, 1, ncclInt32, 0, ranks[1].comm, ranks[1].stream));
  assert_ints(ranks[1].in, 100);
}

static void an_event_holds_a_stream_of_any_device(void **state) {
  cudaEvent_t event;
  float time;
  assert_success(cudaEventCreate(&event));
  assert_success(cudaEventQuery(event));
  assert_int_equal(cudaEventElapsedTime(&time, event, event), cudaErrorInvalidResourceHandle);
  hold();
  assert_success(cudaEventRecord(event, ranks[0].stream));
  assert_int_equal(cudaEventQuery(event), cudaErrorNotReady);
  assert_int_equal(cudaEventElapsedTime(&time, event, event), cudaErrorNotReady);
  assert_success(cudaSetDevice(1));
  cudaStream_t other = new_stream(cudaStreamNonBlocking);
  assert_success(cudaStreamWaitEvent(other, event, 0));
  assert_true(is_held(other));
  release();
  assert_success(cudaEventSynchronize(event));
  assert_success(cudaStreamQuery(other));
  assert_success(cudaEventElapsedTime(&time, event, event));
}

static void an_event_without_timing_has_no_time(void **state) {
  cudaEvent_t event;
  float time;
  assert_success(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  assert_success(cudaEventRecord(event, NULL));
  assert_int_equal(cudaEventElapsedTime(&time, event, event), cudaErrorInvalidResourceHandle);
}

static void double_it(void *number) {
  *(int *)number *= 2;
}

static void add_one(cudaStream_t stream, cudaError_t error, void *number) {
  *(int *)number += stream == ranks[0].stream && error == cudaSuccess;
}

static void host_functions_take_their_turn(void **state) {
  const rank *r = &ranks[0];
  hold();
  assert_success(cudaLaunchHostFunc(r->stream, double_it, r->out));
  assert_success(cudaStreamAddCallback(r->stream, add_one, r->out, 0));
  release();
  assert_success(cudaDeviceSynchronize());
  assert_ints(r->out, 201);
}

static void a_destroyed_stream_finishes_its_work_but_takes_no_more(void **state) {
  hold();
  assert_success(cudaStreamDestroy(ranks[0].stream));
  assert_int_equal(cudaStreamSynchronize(ranks[0].stream), cudaErrorInvalidResourceHandle);
  assert_int_equal(sum_first(&ranks[0], ranks[0].comm), ncclUnhandledCudaError);
  release();
  assert_ints(ranks[0].out, 100);
}

static void one_rank_may_run_far_ahead(void **state) {
  for (const rank *r = ranks; r < ranks + RANKS; r++)
    for (int step = 0; step < 3000; step++)
      assert_success(sum_first(r, r->comm));
  assert_success(cudaStreamQuery(ranks[0].stream));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ranks_test(a_stream_runs_in_order),
      ranks_test(the_default_stream_is_ordered_with_blocking_streams_only),
      ranks_test(the_per_thread_stream_is_not_the_legacy_one),
      ranks_test(a_communicator_keeps_its_order_across_streams),
      ranks_test(an_event_holds_a_stream_of_any_device),
      ranks_test(an_event_without_timing_has_no_time),
      ranks_test(host_functions_take_their_turn),
      ranks_test(a_destroyed_stream_finishes_its_work_but_takes_no_more),
      ranks_test(one_rank_may_run_far_ahead),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
