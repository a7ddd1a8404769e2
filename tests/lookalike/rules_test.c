// NCCL's error codes, and the rules of its groups.
#include <pthread.h>

#include "lookalike/ranks.h"

#define assert_invalid(call) assert_int_equal(call, ncclInvalidArgument)

static void null_handles_get_nccls_answers(void **state) {
  int version;
  assert_success(ncclGetVersion(&version));
  assert_int_equal(version, 22809);
  assert_invalid(ncclGetVersion(NULL));
  assert_invalid(sum_first(&ranks[0], NULL));
  assert_success(ncclCommDestroy(NULL));
  assert_success(ncclCommAbort(NULL));
  assert_success(ncclCommFinalize(NULL));
}

static void a_bad_argument_leaves_the_communicator_usable(void **state) {
  const rank *r = &ranks[0];
  assert_invalid(ncclBcast(r->in, 1, ncclInt32, RANKS, r->comm, r->stream));
  assert_invalid(ncclBcast(r->in, 0, ncclInt32, -1, r->comm, r->stream));
  assert_invalid(ncclSend(r->in, 1, ncclInt32, RANKS, r->comm, r->stream));
  assert_invalid(ncclRecv(r->in, 1, ncclNumTypes, 1, r->comm, r->stream));
  assert_invalid(ncclAllReduce(r->in, r->out, 1, ncclInt32, ncclNumOps, r->comm, r->stream));
  assert_contains(ncclGetLastError(NULL), "the op is unknown");
  hold();
  release();
  assert_ints(r->out, 100);
}

static void an_op_belongs_to_one_type_and_communicator(void **state) {
  const rank *r = &ranks[0];
  ncclRedOp_t op;
  assert_success(ncclRedOpCreatePreMulSum(&op, r->in, ncclInt32, ncclScalarDevice, r->comm));
  assert_invalid(ncclAllReduce(r->in, r->out, 1, ncclFloat32, op, r->comm, r->stream));
  assert_invalid(ncclAllReduce(r->in, r->out, 1, ncclInt32, op, ranks[1].comm, ranks[1].stream));
  assert_invalid(ncclRedOpDestroy(ncclSum, r->comm));
  assert_success(ncclRedOpDestroy(op, r->comm));
  assert_invalid(ncclRedOpDestroy(op, r->comm));
}

static void only_the_outermost_end_launches(void **state) {
  assert_int_equal(ncclGroupEnd(), ncclInvalidUsage);
  assert_success(ncclGroupStart());
  assert_success(ncclGroupStart());
  for (const rank *r = ranks; r < ranks + RANKS; r++)
    assert_success(sum_first(r, r->comm));
  assert_success(ncclGroupEnd());
  assert_ints(ranks[0].out, 0);
  assert_success(ncclGroupEnd());
  assert_ints(ranks[0].out, 100);
}

static void a_failed_call_drops_its_whole_group(void **state) {
  assert_success(ncclGroupStart());
  for (const rank *r = ranks; r < ranks + RANKS; r++)
    assert_success(sum_first(r, r->comm));
  assert_invalid(sum_first(&ranks[0], NULL));
  assert_invalid(ncclGroupEnd());
  assert_success(ncclGroupStart());
  assert_success(ncclGroupEnd());
  assert_ints(ranks[0].out, 0);
}

static void *end_group(void *result) {
  *(ncclResult_t *)result = ncclGroupEnd();
  return NULL;
}

static void a_group_is_its_threads_own(void **state) {
  pthread_t thread;
  ncclResult_t result = ncclSuccess;
  assert_success(ncclGroupStart());
  assert_success(pthread_create(&thread, NULL, end_group, &result));
  assert_success(pthread_join(thread, NULL));
  assert_int_equal(result, ncclInvalidUsage);
  assert_success(ncclGroupEnd());
}

static void a_send_to_oneself_needs_its_receive_in_the_group(void **state) {
  const rank *r = &ranks[0];
  assert_int_equal(ncclSend(r->in, 1, ncclInt32, 0, r->comm, r->stream), ncclInvalidUsage);
  assert_success(cudaStreamQuery(r->stream));
}

static void no_elements_are_no_collective_but_still_a_message(void **state) {
  const rank *r = &ranks[0];
  assert_success(ncclAllReduce(NULL, NULL, 0, ncclInt32, ncclSum, r->comm, r->stream));
  assert_success(cudaStreamQuery(r->stream));
  assert_success(ncclRecv(NULL, 0, ncclInt32, 1, r->comm, r->stream));
  assert_int_equal(cudaStreamQuery(r->stream), cudaErrorNotReady);
  assert_success(ncclSend(NULL, 0, ncclInt32, 0, ranks[1].comm, ranks[1].stream));
  assert_success(cudaStreamQuery(r->stream));
}

static void init_checks_its_arguments(void **state) {
  ncclComm_t comms[2];
  ncclUniqueId id;
  assert_success(ncclGetUniqueId(&id));
  assert_invalid(ncclCommInitRank(comms, 0, id, 0));
  assert_invalid(ncclCommInitRank(comms, 2, id, 2));
  assert_invalid(ncclCommInitRank(NULL, 1, id, 0));
  assert_invalid(ncclCommInitAll(comms, -1, NULL));
  assert_invalid(ncclCommInitAll(comms, 2, (const int[]){0, 8}));
  assert_int_equal(ncclCommInitAll(comms, 2, (const int[]){1, 1}), ncclInvalidUsage);
}

static void init_checks_its_config(void **state) {
  ncclComm_t comm;
  ncclUniqueId id;
  ncclConfig_t config = config_with(2);
  assert_success(ncclGetUniqueId(&id));
  assert_invalid(ncclCommInitRankConfig(&comm, 1, id, 0, &config));
  assert_invalid(ncclCommInitRankConfig(&comm, 1, id, 0, &(ncclConfig_t){0}));
  config = config_with(1);
  config.minCTAs = 4;
  assert_invalid(ncclCommInitRankConfig(&comm, 1, id, 0, &config));
  config.maxCTAs = 4;
  assert_success(ncclCommInitRankConfig(&comm, 1, id, 0, &config));
}

static void a_group_cannot_mix_blocking_and_nonblocking_inits(void **state) {
  ncclComm_t comms[2];
  ncclUniqueId id;
  assert_success(ncclGetUniqueId(&id));
  assert_success(ncclGroupStart());
  for (int i = 0; i < 2; i++) {
    ncclConfig_t config = config_with(i);
    assert_success(cudaSetDevice(i));
    assert_success(ncclCommInitRankConfig(&comms[i], 2, id, i, &config));
  }
  assert_invalid(ncclGroupEnd());
}

static ncclResult_t init_alone(ncclConfig_t config) {
  ncclUniqueId id;
  assert_success(ncclGetUniqueId(&id));
  return ncclCommInitRankConfig(&(ncclComm_t){NULL}, 1, id, 0, &config);
}

static void each_field_of_a_config_has_its_range(void **state) {
  ncclConfig_t c = config_with(1);
  const struct {
    int *field;
    int wrong;
    int right;
  } cases[] = {
      {&c.cgaClusterSize, -1, 0},   {&c.maxCTAs, 0, 1},       {&c.minCTAs, 0, 1},
      {&c.splitShare, 5, 1},        {&c.collnetEnable, 2, 0}, {&c.CTAPolicy, 3, 2},
      {&c.shrinkShare, -1, 1},      {&c.nvlsCTAs, 0, 1},      {&c.nChannelsPerNetPeer, 65, 64},
      {&c.nvlinkCentricSched, 2, 1}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    *cases[i].field = cases[i].wrong;
    assert_invalid(init_alone(c));
    *cases[i].field = cases[i].right;
    assert_success(init_alone(c));
  }
  c.nvlsCTAs = 0;
  c.version = 22600;
  assert_success(init_alone(c));
  c.splitShare = 5;
  c.size = offsetof(ncclConfig_t, splitShare);
  assert_success(init_alone(c));
}

static void an_id_comes_from_nccl_and_serves_once(void **state) {
  ncclComm_t comm;
  ncclUniqueId id = {""};
  assert_int_equal(ncclCommInitRank(&comm, 1, id, 0), ncclSystemError);
  assert_success(ncclGetUniqueId(&id));
  assert_success(ncclCommInitRank(&comm, 1, id, 0));
  assert_int_equal(ncclCommInitRank(&comm, 1, id, 0), ncclRemoteError);
}

static void an_overlap_that_is_not_in_place_leaves_no_right_value(void **state) {
  for (const rank *r = ranks; r < ranks + RANKS; r++) {
    assert_success(ncclAllGather(r->in, r->in, 1, ncclInt32, r->comm, r->stream));
    assert_success(ncclAlltoAll(r->in + 4, r->in + 4, 1, ncclInt32, r->comm, r->stream));
  }
  assert_ints(ranks[0].in, 10, 20, 30, 40);
  assert_int_not_equal(ranks[1].in[0], 10);
  assert_int_not_equal(ranks[0].in[4], 14);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ranks_test(null_handles_get_nccls_answers),
      ranks_test(a_bad_argument_leaves_the_communicator_usable),
      ranks_test(an_op_belongs_to_one_type_and_communicator),
      ranks_test(only_the_outermost_end_launches),
      ranks_test(a_failed_call_drops_its_whole_group),
      ranks_test(a_group_is_its_threads_own),
      ranks_test(a_send_to_oneself_needs_its_receive_in_the_group),
      ranks_test(no_elements_are_no_collective_but_still_a_message),
      ranks_test(init_checks_its_arguments),
      ranks_test(init_checks_its_config),
      ranks_test(a_group_cannot_mix_blocking_and_nonblocking_inits),
      ranks_test(each_field_of_a_config_has_its_range),
      ranks_test(an_id_comes_from_nccl_and_serves_once),
      ranks_test(an_overlap_that_is_not_in_place_leaves_no_right_value),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
