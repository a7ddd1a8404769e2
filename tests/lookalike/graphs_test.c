// What a captured graph does when it is launched.
#include "lookalike/graphs.h"

static void a_capture_runs_nothing_and_each_launch_runs_all(void **state) {
  cudaGraphExec_t executables[RANKS];
  for (const rank *r = ranks; r < ranks + RANKS; r++)
    begin(r->stream);
  assert_success(ncclGroupStart());
  for (const rank *r = ranks; r < ranks + RANKS; r++)
    assert_success(ncclAllReduce(r->in, r->in, 1, ncclInt32, ncclSum, r->comm, r->stream));
  assert_success(ncclGroupEnd());
  for (const rank *r = ranks; r < ranks + RANKS; r++) {
    assert_success(cudaMemcpyAsync(r->out, r->in, 8, cudaMemcpyDefault, r->stream));
    assert_success(cudaMemsetAsync(r->in + 1, 0, 4, r->stream));
    executables[r->index] = finish(r->stream);
  }
  assert_ints(ranks[0].in, 10, 11);
  assert_ints(ranks[0].out, 0, 0);
  for (const rank *r = ranks; r < ranks + RANKS; r++)
    assert_success(cudaGraphLaunch(executables[r->index], r->stream));
  assert_ints(ranks[3].out, 100, 41);
  for (const rank *r = ranks; r < ranks + RANKS; r++) {
    assert_success(cudaGraphUpload(executables[r->index], r->stream));
    assert_success(cudaGraphLaunch(executables[r->index], r->stream));
    assert_success(cudaGraphExecDestroy(executables[r->index]));
  }
  assert_ints(ranks[0].out, 400, 0);
}

static void count_call(void *counter) {
  ++*(int *)counter;
}

static void host_functions_and_pageable_copies_happen_at_each_launch(void **state) {
  cudaStream_t stream = ranks[0].stream;
  int calls = 0;
  begin(stream);
  assert_success(cudaLaunchHostFunc(stream, count_call, &calls));
  assert_success(cudaMemcpyAsync(ranks[0].out, &calls, sizeof calls, cudaMemcpyDefault, stream));
  cudaGraphExec_t executable = finish(stream);
  for (int i = 0; i < 3; i++)
    assert_success(cudaGraphLaunch(executable, stream));
  assert_success(cudaStreamSynchronize(stream));
  assert_ints(ranks[0].out, 3);
}

static void branches_run_side_by_side_until_they_join(void **state) {
  const rank *r = &ranks[0];
  cudaStream_t side = new_stream();
  begin(r->stream);
  order(r->stream, side);
  assert_success(ncclAllReduce(r->in, r->out, 1, ncclInt32, ncclSum, r->comm, side));
  assert_success(cudaMemcpyAsync(r->out + 1, r->in, 4, cudaMemcpyDefault, r->stream));
  order(side, r->stream);
  assert_success(cudaMemcpyAsync(r->out + 2, r->out, 4, cudaMemcpyDefault, r->stream));
  assert_success(cudaGraphLaunch(finish(r->stream), r->stream));
  assert_ints(r->out, 0, 10, 0);
  assert_success(cudaStreamQuery(side));
  release();
  assert_ints(r->out, 100, 10, 100);
}

static void every_branch_waits_for_the_stream_of_the_launch(void **state) {
  const rank *r = &ranks[0];
  cudaStream_t origin = new_stream();
  cudaStream_t side = new_stream();
  begin(origin);
  order(origin, side);
  assert_success(cudaMemcpyAsync(r->out + 1, r->out, 4, cudaMemcpyDefault, side));
  order(side, origin);
  cudaGraphExec_t executable = finish(origin);
  hold();
  assert_success(cudaGraphLaunch(executable, r->stream));
  release();
  assert_ints(r->out, 100, 100);
}

static void launches_of_one_executable_take_turns_even_on_other_gpus(void **state) {
  const rank *r = &ranks[0];
  begin(r->stream);
  assert_success(cudaMemcpyAsync(r->in + 1, r->in, 4, cudaMemcpyDefault, r->stream));
  cudaGraphExec_t executable = finish(r->stream);
  hold();
  assert_success(cudaGraphLaunch(executable, r->stream));
  assert_success(cudaSetDevice(1));
  cudaStream_t foreign = new_stream();
  assert_success(cudaGraphLaunch(executable, foreign));
  assert_int_equal(cudaStreamQuery(foreign), cudaErrorNotReady);
  assert_ints(r->in, 10, 11);
  release();
  assert_success(cudaStreamQuery(foreign));
  assert_ints(r->in, 10, 10);
}

static void external_events_are_recorded_and_awaited_at_each_launch(void **state) {
  cudaStream_t stream = new_stream();
  cudaEvent_t before = new_event();
  cudaEvent_t after = new_event();
  float time;
  begin(stream);
  assert_success(cudaStreamWaitEvent(stream, before, cudaEventWaitExternal));
  assert_success(cudaEventRecordWithFlags(after, stream, cudaEventRecordExternal));
  cudaGraphExec_t executable = finish(stream);
  hold();
  assert_success(cudaEventRecord(before, ranks[0].stream));
  assert_success(cudaGraphLaunch(executable, stream));
  assert_int_equal(cudaEventQuery(after), cudaErrorNotReady);
  release();
  assert_success(cudaEventElapsedTime(&time, before, after));
  assert_true(time >= 0);
  assert_int_equal(cudaEventRecordWithFlags(after, stream, cudaEventRecordExternal),
                   cudaErrorIllegalState);
}

static void a_scaled_sum_reads_its_device_factor_at_each_launch(void **state) {
  const rank *r = &ranks[0];
  ncclComm_t alone;
  ncclRedOp_t op;
  assert_success(ncclCommInitAll(&alone, 1, NULL));
  assert_success(ncclRedOpCreatePreMulSum(&op, r->in + 1, ncclInt32, ncclScalarDevice, alone));
  begin(r->stream);
  assert_success(ncclAllReduce(r->in, r->out, 1, ncclInt32, op, alone, r->stream));
  cudaGraphExec_t executable = finish(r->stream);
  for (int factor = 2; factor < 4; factor++) {
    r->in[1] = factor;
    assert_success(cudaGraphLaunch(executable, r->stream));
    assert_ints(r->out, 10 * factor);
  }
}

static void destroyed_handles_and_unknown_flags_are_refused(void **state) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  begin(ranks[0].stream);
  assert_success(cudaStreamEndCapture(ranks[0].stream, &graph));
  assert_int_equal(cudaGraphInstantiate(&executable, graph, 64), cudaErrorInvalidValue);
  assert_success(cudaGraphInstantiate(&executable, graph, 0));
  assert_success(cudaGraphDestroy(graph));
  assert_int_equal(cudaGraphDestroy(graph), cudaErrorInvalidValue);
  assert_int_equal(cudaGraphInstantiate(&executable, graph, 0), cudaErrorInvalidValue);
  assert_success(cudaGraphExecDestroy(executable));
  assert_int_equal(cudaGraphLaunch(executable, NULL), cudaErrorInvalidValue);
  assert_int_equal(cudaGraphExecDestroy(executable), cudaErrorInvalidValue);
}

static void an_executable_records_the_event_that_was_set_for_its_launch(void **state) {
  const rank *r = &ranks[0];
  cudaEvent_t events[] = {new_event(), new_event(), NULL};
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaGraphNode_t nodes[3];
  size_t count = 3;
  enum cudaGraphNodeType type;
  begin(r->stream);
  assert_success(cudaMemsetAsync(r->out, 0, 4, r->stream));
  assert_success(cudaEventRecordWithFlags(events[0], r->stream, cudaEventRecordExternal));
  assert_success(cudaStreamEndCapture(r->stream, &graph));
  assert_success(cudaGraphInstantiate(&executable, graph, 0));
  assert_success(cudaGraphGetNodes(graph, nodes, &count));
  assert_int_equal(count, 2);
  assert_success(cudaGraphNodeGetType(nodes[1], &type));
  assert_int_equal(type, cudaGraphNodeTypeMemset);
  assert_success(cudaGraphEventRecordNodeGetEvent(nodes[0], &events[2]));
  assert_ptr_equal(events[2], events[0]);
  assert_int_equal(cudaGraphExecEventRecordNodeSetEvent(executable, nodes[1], events[1]),
                   cudaErrorInvalidValue);
  assert_success(cudaGraphExecEventRecordNodeSetEvent(executable, nodes[0], events[1]));
  hold();
  assert_success(cudaGraphLaunch(executable, r->stream));
  assert_success(cudaEventQuery(events[0]));
  assert_int_equal(cudaEventQuery(events[1]), cudaErrorNotReady);
  assert_success(cudaGraphDestroy(graph));
  assert_int_equal(cudaGraphExecEventRecordNodeSetEvent(executable, nodes[0], events[0]),
                   cudaErrorInvalidValue);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ranks_test(a_capture_runs_nothing_and_each_launch_runs_all),
      ranks_test(host_functions_and_pageable_copies_happen_at_each_launch),
      ranks_test(branches_run_side_by_side_until_they_join),
      ranks_test(every_branch_waits_for_the_stream_of_the_launch),
      ranks_test(launches_of_one_executable_take_turns_even_on_other_gpus),
      ranks_test(external_events_are_recorded_and_awaited_at_each_launch),
      ranks_test(a_scaled_sum_reads_its_device_factor_at_each_launch),
      ranks_test(destroyed_handles_and_unknown_flags_are_refused),
      ranks_test(an_executable_records_the_event_that_was_set_for_its_launch),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
