// What CUDA and NCCL forbid while a stream is captured.
#include <pthread.h>

#include "lookalike/graphs.h"

static void assert_ends_with(cudaStream_t stream, cudaError_t error) {
  cudaGraph_t graph;
  assert_int_equal(cudaStreamEndCapture(stream, &graph), error);
  assert_int_equal(graph == NULL, error != cudaSuccess);
}

static enum cudaStreamCaptureStatus status_of(cudaStream_t stream) {
  enum cudaStreamCaptureStatus status;
  assert_success(cudaStreamIsCapturing(stream, &status));
  return status;
}

static cudaError_t enqueue(cudaStream_t stream) {
  return cudaMemsetAsync(ranks[0].out, 0, 4, stream);
}

// In a capture of any mode, the call gives the error and invalidates it.
#define assert_breaks(stream, call, error)                                        \
  do {                                                                            \
    assert_success(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed)); \
    assert_int_equal(call, error);                                                \
    assert_int_equal(status_of(stream), cudaStreamCaptureStatusInvalidated);      \
    assert_int_equal(enqueue(stream), cudaErrorStreamCaptureInvalidated);         \
    assert_ends_with(stream, cudaErrorStreamCaptureInvalidated);                  \
  } while (0)

static void never_called(cudaStream_t stream, cudaError_t error, void *argument) {
  fail();
}

static void waiting_for_captured_work_breaks_the_capture(void **state) {
  const cudaError_t unsupported = cudaErrorStreamCaptureUnsupported;
  cudaStream_t s = new_stream();
  cudaEvent_t event = new_event();
  begin(s);
  cudaGraphExec_t executable = finish(s);
  assert_breaks(s, cudaStreamSynchronize(s), unsupported);
  assert_breaks(s, cudaStreamQuery(s), unsupported);
  assert_breaks(s, cudaDeviceSynchronize(), unsupported);
  assert_breaks(s, cudaStreamAddCallback(s, never_called, NULL, 0), unsupported);
  assert_breaks(s, cudaGraphLaunch(executable, s), unsupported);
  assert_breaks(s, (cudaEventRecord(event, s), cudaEventQuery(event)), cudaErrorCapturedEvent);
  assert_breaks(s, (cudaEventRecord(event, s), cudaEventSynchronize(event)),
                cudaErrorCapturedEvent);
  assert_success(enqueue(s));
}

static void a_captured_event_is_of_no_use_until_it_is_recorded_again(void **state) {
  cudaStream_t stream = new_stream();
  cudaEvent_t event = new_event();
  begin(stream);
  assert_success(cudaEventRecord(event, stream));
  assert_success(cudaGraphLaunch(finish(stream), stream));
  assert_int_equal(cudaEventSynchronize(event), cudaErrorInvalidValue);
  assert_int_equal(cudaEventElapsedTime(&(float){0}, event, event), cudaErrorInvalidValue);
  assert_int_equal(cudaStreamWaitEvent(stream, event, 0), cudaErrorInvalidValue);
  assert_success(cudaEventRecord(event, stream));
  assert_success(cudaEventSynchronize(event));
}

static void no_dependency_crosses_a_capture(void **state) {
  cudaStream_t s = new_stream();
  cudaStream_t other = new_stream();
  cudaEvent_t event = new_event();
  assert_success(cudaEventRecord(event, other));
  assert_breaks(s, cudaStreamWaitEvent(s, event, 0), cudaErrorStreamCaptureIsolation);
  assert_breaks(s, (cudaEventRecord(event, s), cudaStreamWaitEvent(NULL, event, 0)),
                cudaErrorStreamCaptureImplicit);
  begin(other);
  assert_success(cudaEventRecord(event, other));
  assert_breaks(s, cudaStreamWaitEvent(s, event, 0), cudaErrorStreamCaptureMerge);
  assert_ends_with(other, cudaErrorStreamCaptureInvalidated);
}

static void the_legacy_stream_is_unusable_while_a_blocking_one_is_captured(void **state) {
  const rank *r = &ranks[0];
  assert_int_equal(cudaStreamBeginCapture(NULL, 0), cudaErrorStreamCaptureUnsupported);
  assert_breaks(r->stream, cudaMemcpy(r->out, r->in, 4, cudaMemcpyDefault),
                cudaErrorStreamCaptureImplicit);
  assert_breaks(r->stream, ncclAllReduce(r->in, r->out, 1, ncclInt32, ncclSum, r->comm, NULL),
                ncclUnhandledCudaError);
  begin(r->stream);
  enum cudaStreamCaptureStatus status;
  assert_int_equal(cudaStreamIsCapturing(NULL, &status), cudaErrorStreamCaptureImplicit);
  assert_ends_with(r->stream, cudaSuccess);
  cudaStream_t nonblocking = new_stream();
  begin(nonblocking);
  assert_success(enqueue(NULL));
  assert_ends_with(nonblocking, cudaSuccess);
}

static void all_work_must_be_joined(void **state) {
  cudaStream_t s[] = {new_stream(), new_stream(), new_stream()};
  for (int is_late = 0; is_late < 2; is_late++) {
    begin(s[0]);
    order(s[0], s[1]);
    order(s[0], s[2]);
    assert_success(enqueue(s[1]));
    order(s[1], s[2]);
    if (is_late)
      assert_success(enqueue(s[1]));
    order(s[2], s[0]);
    assert_int_equal(status_of(s[1]), cudaStreamCaptureStatusActive);
    assert_ends_with(s[0], is_late ? cudaErrorStreamCaptureUnjoined : cudaSuccess);
    assert_int_equal(status_of(s[1]), cudaStreamCaptureStatusNone);
  }
}

static void a_communicator_joins_the_streams_of_its_group(void **state) {
  const rank *r = &ranks[0];
  cudaStream_t side = new_stream();
  for (int is_joined = 0; is_joined < 2; is_joined++) {
    begin(r->stream);
    order(r->stream, side);
    assert_success(ncclGroupStart());
    if (is_joined)
      assert_success(sum_first(r, r->comm));
    assert_success(ncclAllReduce(r->in, r->out, 1, ncclInt32, ncclSum, r->comm, side));
    assert_success(ncclGroupEnd());
    assert_ends_with(r->stream, is_joined ? cudaSuccess : cudaErrorStreamCaptureUnjoined);
  }
}

static void a_group_is_captured_whole_or_not_at_all(void **state) {
  const rank *r = &ranks[0];
  cudaStream_t other = new_stream();
  begin(r->stream);
  begin(other);
  for (int peer = 0; peer < 2; peer++) {
    assert_success(ncclGroupStart());
    assert_success(sum_first(r, r->comm));
    assert_success(ncclAllReduce(r->in, r->out, 1, ncclInt32, ncclSum, ranks[peer].comm,
                                 peer ? ranks[1].stream : other));
    assert_int_equal(ncclGroupEnd(), ncclInvalidUsage);
  }
  assert_ends_with(other, cudaSuccess);
  assert_ends_with(r->stream, cudaSuccess);
}

static void *end_capture(void *stream) {
  static cudaError_t error;
  error = cudaStreamEndCapture(stream, &(cudaGraph_t){NULL});
  return &error;
}

static cudaError_t on_another_thread(void *(*run)(void *), void *argument) {
  pthread_t thread;
  void *error;
  assert_success(pthread_create(&thread, NULL, run, argument));
  assert_success(pthread_join(thread, &error));
  return *(cudaError_t *)error;
}

static void a_capture_ends_where_it_began(void **state) {
  cudaStream_t s = new_stream();
  cudaStream_t side = new_stream();
  assert_ends_with(s, cudaErrorIllegalState);
  assert_breaks(s, (order(s, side), *(cudaError_t *)end_capture(side)),
                cudaErrorStreamCaptureUnmatched);
  begin(s);
  assert_int_equal(cudaStreamBeginCapture(s, 0), cudaErrorIllegalState);
  assert_int_equal(on_another_thread(end_capture, s), cudaErrorStreamCaptureWrongThread);
  assert_success(cudaStreamBeginCapture(s, cudaStreamCaptureModeRelaxed));
  assert_success(on_another_thread(end_capture, s));
  begin(s);
  assert_success(cudaStreamDestroy(s));
  assert_success(cudaDeviceSynchronize());
}

static void *allocate_in_mode(void *mode) {
  static cudaError_t error;
  cudaThreadExchangeStreamCaptureMode(mode);
  error = cudaMalloc(&(void *){NULL}, 4);
  cudaThreadExchangeStreamCaptureMode(mode);
  return &error;
}

static void the_two_modes_decide_whether_a_thread_may_allocate(void **state) {
  // By the capture's mode, then the thread's: global, thread-local and relaxed.
  const char *const forbidden[2][3] = {{"xx.", "xx.", "..."}, {"x..", "...", "..."}};
  cudaStream_t stream = new_stream();
  for (int i = 0; i < 2 * 3 * 3; i++) {
    enum cudaStreamCaptureMode mode = (enum cudaStreamCaptureMode)(i % 3);
    const bool is_forbidden = forbidden[i / 9][i / 3 % 3][i % 3] == 'x';
    assert_success(cudaStreamBeginCapture(stream, (enum cudaStreamCaptureMode)(i / 3 % 3)));
    assert_int_equal(i / 9 ? on_another_thread(allocate_in_mode, &mode)
                           : *(cudaError_t *)allocate_in_mode(&mode),
                     is_forbidden ? cudaErrorStreamCaptureUnsupported : cudaSuccess);
    assert_int_equal(mode, i % 3);
    assert_ends_with(stream, is_forbidden ? cudaErrorStreamCaptureInvalidated : cudaSuccess);
  }
}

static void the_modes_also_govern_freeing_and_polling(void **state) {
  cudaStream_t stream = new_stream();
  cudaEvent_t event = new_event();
  begin(stream);
  assert_int_equal(cudaFree(ranks[0].in), cudaErrorStreamCaptureUnsupported);
  assert_int_equal(cudaMallocHost(&(void *){NULL}, 4), cudaErrorStreamCaptureUnsupported);
  assert_int_equal(cudaEventQuery(event), cudaErrorStreamCaptureUnsupported);
  assert_int_equal(cudaStreamSynchronize(ranks[1].stream), cudaErrorStreamCaptureUnsupported);
  assert_ends_with(stream, cudaErrorStreamCaptureInvalidated);
}

static void each_capture_has_an_id_that_its_streams_share(void **state) {
  cudaStream_t s[] = {new_stream(), new_stream(), new_stream()};
  unsigned long long ids[3];
  enum cudaStreamCaptureStatus status;
  begin(s[0]);
  order(s[0], s[1]);
  begin(s[2]);
  for (int i = 0; i < 3; i++)
    assert_success(cudaStreamGetCaptureInfo(s[i], &status, &ids[i], NULL, NULL, NULL, NULL));
  assert_true(ids[0] == ids[1] && ids[0] != ids[2]);
  assert_ends_with(s[0], cudaSuccess);
  assert_ends_with(s[2], cudaSuccess);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ranks_test(waiting_for_captured_work_breaks_the_capture),
      ranks_test(a_captured_event_is_of_no_use_until_it_is_recorded_again),
      ranks_test(no_dependency_crosses_a_capture),
      ranks_test(the_legacy_stream_is_unusable_while_a_blocking_one_is_captured),
      ranks_test(all_work_must_be_joined),
      ranks_test(a_communicator_joins_the_streams_of_its_group),
      ranks_test(a_group_is_captured_whole_or_not_at_all),
      ranks_test(a_capture_ends_where_it_began),
      ranks_test(the_two_modes_decide_whether_a_thread_may_allocate),
      ranks_test(the_modes_also_govern_freeing_and_polling),
      ranks_test(each_capture_has_an_id_that_its_streams_share),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
