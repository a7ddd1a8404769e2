// How communicators are made from others, made without blocking, and ended.
#include "lookalike/ranks.h"

static void assert_is_rank(ncclComm_t comm, int index, int count, int device) {
  int found[3];
  assert_success(ncclCommUserRank(comm, &found[0]));
  assert_success(ncclCommCount(comm, &found[1]));
  assert_success(ncclCommCuDevice(comm, &found[2]));
  assert_ints(found, index, count, device);
}

static ncclResult_t state_of(ncclComm_t comm) {
  ncclResult_t error;
  assert_success(ncclCommGetAsyncError(comm, &error));
  return error;
}

static void a_split_orders_by_key_and_then_by_rank(void **state) {
  static const int colors[] = {7, 7, NCCL_SPLIT_NOCOLOR, 7};
  static const int keys[] = {1, 1, 0, 0};
  ncclComm_t children[RANKS];
  assert_success(ncclGroupStart());
  for (const rank *r = ranks; r < ranks + RANKS; r++)
    assert_success(
        ncclCommSplit(r->comm, colors[r->index], keys[r->index], &children[r->index], NULL));
  assert_success(ncclGroupEnd());
  assert_null(children[2]);
  assert_is_rank(children[3], 0, 3, 3);
  assert_is_rank(children[0], 1, 3, 0);
  for (const rank *r = ranks; r < ranks + RANKS; r++)
    if (children[r->index])
      assert_success(sum_first(r, children[r->index]));
  assert_ints(ranks[1].out, 70);
}

static void survivors_shrink_past_a_hang_and_keep_their_order(void **state) {
  ncclComm_t children[RANKS];
  int excluded[] = {2, 1};
  assert_int_equal(ncclCommShrink(ranks[1].comm, excluded, 2, children, NULL, 0),
                   ncclInvalidArgument);
  assert_int_equal(ncclCommShrink(ranks[0].comm, excluded, 0, children, NULL, 0),
                   ncclInvalidArgument);
  hold();
  assert_success(ncclGroupStart());
  for (int i = 0; i < RANKS; i += 3)
    assert_success(
        ncclCommShrink(ranks[i].comm, excluded, 2, &children[i], NULL, NCCL_SHRINK_ABORT));
  assert_success(ncclGroupEnd());
  assert_ints(excluded, 1, 2);
  assert_is_rank(children[3], 1, 2, 3);
  for (int i = 0; i < RANKS; i += 3)
    assert_success(sum_first(&ranks[i], children[i]));
  assert_ints(ranks[0].out, 50);
}

static void a_nonblocking_communicator_is_polled(void **state) {
  ncclComm_t comms[2];
  ncclUniqueId id;
  ncclConfig_t config = config_with(0);
  assert_success(ncclGetUniqueId(&id));
  assert_int_equal(ncclCommInitRankConfig(&comms[0], 2, id, 0, &config), ncclInProgress);
  assert_int_equal(state_of(comms[0]), ncclInProgress);
  assert_int_equal(sum_first(&ranks[0], comms[0]), ncclInvalidArgument);
  assert_success(cudaSetDevice(1));
  assert_success(ncclCommInitRankConfig(&comms[1], 2, id, 1, &config));
  assert_success(state_of(comms[0]));

  assert_success(sum_first(&ranks[0], comms[0]));
  assert_int_equal(ncclCommFinalize(comms[0]), ncclInProgress);
  assert_int_equal(state_of(comms[0]), ncclInProgress);
  assert_success(sum_first(&ranks[1], comms[1]));
  assert_success(state_of(comms[0]));

  assert_int_equal(ncclBcast(NULL, 0, ncclInt8, 2, comms[1], NULL), ncclInvalidArgument);
  assert_int_equal(state_of(comms[1]), ncclInvalidArgument);
}

static void an_abort_frees_the_stream(void **state) {
  hold();
  assert_success(ncclCommAbort(ranks[0].comm));
  assert_success(cudaStreamQuery(ranks[0].stream));
  assert_int_equal(sum_first(&ranks[0], ranks[0].comm), ncclInvalidArgument);
}

static void a_revoke_keeps_the_handle_but_not_its_use(void **state) {
  ncclComm_t comm = ranks[0].comm;
  hold();
  assert_int_equal(ncclCommRevoke(comm, 1), ncclInvalidArgument);
  assert_success(ncclCommRevoke(comm, 0));
  assert_success(cudaStreamQuery(ranks[0].stream));
  assert_int_equal(sum_first(&ranks[0], comm), ncclInvalidUsage);
  assert_int_equal(ncclCommRevoke(comm, 0), ncclInvalidArgument);
  assert_int_equal(ncclCommFinalize(comm), ncclInvalidArgument);
  assert_success(ncclCommAbort(comm));
}

static void finalize_and_destroy_work_once(void **state) {
  ncclComm_t comm = ranks[0].comm;
  assert_success(ncclCommFinalize(comm));
  assert_int_equal(ncclCommFinalize(comm), ncclInvalidArgument);
  assert_success(ncclCommDestroy(comm));
  assert_int_equal(ncclCommDestroy(comm), ncclInvalidArgument);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ranks_test(a_split_orders_by_key_and_then_by_rank),
      ranks_test(survivors_shrink_past_a_hang_and_keep_their_order),
      ranks_test(a_nonblocking_communicator_is_polled),
      ranks_test(an_abort_frees_the_stream),
      ranks_test(a_revoke_keeps_the_handle_but_not_its_use),
      ranks_test(finalize_and_destroy_work_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
