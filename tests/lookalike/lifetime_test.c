// How communicators are made from others, made without blocking, and ended.
#include "lookalike/ranks.h"

static void assert_is_rank(ncclComm_t comm, int index, int count, int device) {
  int found[3];
  assert_success(ncclCommUserRank(comm, &found[0]));
  assert_success(ncclCommCount(comm, &found[1]));
  assert_success(ncclCommCuDevice(comm, &found[2]));
  assert_ints(found, index, count, device);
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
  assert_success(ncclCommFinalize(ranks[0].comm));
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
  assert_int_equal(ncclCommInitRankConfig(&comms[1], 2, id, 1, &config), ncclInProgress);
  assert_success(state_of(comms[0]));
  assert_int_equal(sum_first(&ranks[1], comms[1]), ncclInvalidArgument);
  assert_success(state_of(comms[1]));

  assert_int_equal(sum_first(&ranks[0], comms[0]), ncclInProgress);
  assert_int_equal(ncclCommDestroy(comms[0]), ncclInvalidArgument);
  assert_success(state_of(comms[0]));
  assert_int_equal(ncclCommFinalize(comms[0]), ncclInProgress);
  assert_int_equal(state_of(comms[0]), ncclInProgress);
  assert_int_equal(sum_first(&ranks[1], comms[1]), ncclInProgress);
  assert_success(state_of(comms[0]));
  assert_success(state_of(comms[1]));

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
  assert_int_equal(sum_first(&ranks[0], comm), ncclInvalidUsage);
  assert_success(ncclCommDestroy(comm));
  assert_int_equal(ncclCommDestroy(comm), ncclInvalidArgument);
}

static void a_parent_lives_on_after_a_shrink_that_aborts(void **state) {
  ncclComm_t children[RANKS];
  assert_success(ncclGroupStart());
  for (int i = 0; i < RANKS - 1; i++)
    assert_success(
        ncclCommShrink(ranks[i].comm, &(int){RANKS - 1}, 1, &children[i], NULL, NCCL_SHRINK_ABORT));
  assert_success(ncclGroupEnd());
  hold();
  release();
  assert_ints(ranks[0].out, 100);
}

static void make_nonblocking_pair(ncclComm_t *comms) {
  ncclUniqueId id;
  ncclConfig_t config = config_with(0);
  assert_success(unsetenv("NCCL_RUNTIME_CONNECT"));
  assert_success(unsetenv("REHEARSE_FIRST_USE_BLOCKS_HOST"));
  assert_success(ncclGetUniqueId(&id));
  assert_success(ncclGroupStart());
  for (int i = 0; i < 2; i++) {
    assert_success(cudaSetDevice(i));
    assert_success(ncclCommInitRankConfig(&comms[i], 2, id, i, &config));
  }
  assert_int_equal(ncclGroupEnd(), ncclInProgress);
  assert_success(state_of(comms[0]));
}

static void a_first_collective_is_in_progress_until_its_peers_call(void **state) {
  ncclComm_t comms[2];
  make_nonblocking_pair(comms);
  assert_int_equal(sum_first(&ranks[0], comms[0]), ncclInProgress);
  assert_int_equal(state_of(comms[0]), ncclInProgress);
  assert_int_equal(sum_first(&ranks[1], comms[1]), ncclInProgress);
  assert_success(state_of(comms[0]));
  assert_ints(ranks[0].out, 30);
  assert_int_equal(sum_first(&ranks[0], comms[0]), ncclInProgress);
  assert_success(state_of(comms[0]));
  assert_success(ncclCommAbort(comms[0]));
}

static void an_abort_drops_a_call_that_waits_to_connect(void **state) {
  ncclComm_t comms[2];
  make_nonblocking_pair(comms);
  assert_int_equal(sum_first(&ranks[0], comms[0]), ncclInProgress);
  assert_success(ncclCommAbort(comms[0]));
  assert_int_equal(sum_first(&ranks[1], comms[1]), ncclInProgress);
  assert_success(cudaStreamQuery(ranks[0].stream));
  assert_success(state_of(comms[1]));
  assert_success(ncclCommAbort(comms[1]));
  assert_ints(ranks[0].out, 0);
}

static void a_window_needs_every_rank(void **state) {
  ncclComm_t comms[2];
  ncclWindow_t window;
  make_nonblocking_pair(comms);
  assert_int_equal(ncclCommWindowRegister(comms[0], ranks[0].in, 4, &window, 0), ncclInProgress);
  assert_int_equal(state_of(comms[0]), ncclInProgress);
  assert_int_equal(ncclCommWindowRegister(comms[1], ranks[1].in, 4, &window, 0), ncclInProgress);
  assert_success(state_of(comms[0]));
}

static void a_peers_abort_fails_a_call_that_waits_to_connect(void **state) {
  ncclComm_t comms[2];
  make_nonblocking_pair(comms);
  assert_int_equal(ncclSend(ranks[0].in, 1, ncclInt32, 1, comms[0], NULL), ncclInProgress);
  assert_int_equal(state_of(comms[0]), ncclInProgress);
  assert_success(ncclCommAbort(comms[1]));
  assert_int_equal(state_of(comms[0]), ncclRemoteError);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ranks_test(a_split_orders_by_key_and_then_by_rank),
      ranks_test(survivors_shrink_past_a_hang_and_keep_their_order),
      ranks_test(a_nonblocking_communicator_is_polled),
      ranks_test(an_abort_frees_the_stream),
      ranks_test(a_revoke_keeps_the_handle_but_not_its_use),
      ranks_test(finalize_and_destroy_work_once),
      ranks_test(a_parent_lives_on_after_a_shrink_that_aborts),
      ranks_test(a_first_collective_is_in_progress_until_its_peers_call),
      ranks_test(an_abort_drops_a_call_that_waits_to_connect),
      ranks_test(a_window_needs_every_rank),
      ranks_test(a_peers_abort_fails_a_call_that_waits_to_connect),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
