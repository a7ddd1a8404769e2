// What each of the look-alike's NCCL calls computes.
#include "lookalike/ranks.h"

static void all_reduce_applies_each_op(void **state) {
  for (const rank *r = ranks; r < ranks + RANKS; r++)
    for (ncclRedOp_t op = ncclSum; op < ncclNumOps; op++)
      assert_success(ncclAllReduce(r->in, r->out + op, 1, ncclInt32, op, r->comm, r->stream));
  for (const rank *r = ranks; r < ranks + RANKS; r++)
    assert_ints(r->out, 100, 240000, 40, 10, 25, 0);
}

static void each_type_has_its_width(void **state) {
  static const size_t widths[ncclNumTypes] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
  for (ncclDataType_t type = 0; type < ncclNumTypes; type++) {
    memset(ranks[0].in, 'x', ROOM * sizeof(int));
    memset(ranks[1].out, 0, ROOM * sizeof(int));
    for (const rank *r = ranks; r < ranks + RANKS; r++)
      assert_success(ncclBroadcast(r->in, r->out, 1, type, 0, r->comm, r->stream));
    assert_int_equal(strlen((const char *)ranks[1].out), widths[type]);
  }
}

static void an_integer_average_wraps_before_it_divides(void **state) {
  for (const rank *r = ranks; r < ranks + RANKS; r++) {
    memset(r->in, 100, 1);
    assert_success(ncclAllReduce(r->in, r->out, 1, ncclInt8, ncclAvg, r->comm, r->stream));
  }
  assert_memory_equal(ranks[2].out, &(int8_t){(400 - 512) / 4}, 1);
}

static void a_float_average_scales_before_it_adds(void **state) {
  const float large = 3e38F;
  for (const rank *r = ranks; r < ranks + RANKS; r++) {
    memcpy(r->in, &large, sizeof large);
    assert_success(ncclAllReduce(r->in, r->out, 1, ncclFloat32, ncclAvg, r->comm, r->stream));
  }
  assert_memory_equal(ranks[2].out, &large, sizeof large);
}

static void only_the_root_needs_both_buffers(void **state) {
  for (const rank *r = ranks; r < ranks + RANKS; r++) {
    assert_success(ncclReduce(r->in, r->index == 2 ? r->out : NULL, 2, ncclInt32, ncclSum, 2,
                              r->comm, r->stream));
    assert_success(ncclBroadcast(r->index == 1 ? r->in : NULL, r->out + 2, 2, ncclInt32, 1, r->comm,
                                 r->stream));
  }
  assert_ints(ranks[2].out, 100, 104, 20, 21);
  assert_ints(ranks[0].out, 0, 0, 20, 21);
}

static void blocks_go_by_rank(void **state) {
  for (const rank *r = ranks; r < ranks + RANKS; r++) {
    assert_success(ncclAllGather(r->in, r->out, 1, ncclInt32, r->comm, r->stream));
    assert_success(ncclAlltoAll(r->in, r->out + RANKS, 1, ncclInt32, r->comm, r->stream));
  }
  assert_ints(ranks[1].out, 10, 20, 30, 40, 11, 21, 31, 41);
  for (const rank *r = ranks; r < ranks + RANKS; r++)
    assert_success(ncclReduceScatter(r->in, r->out, 2, ncclInt32, ncclSum, r->comm, r->stream));
  assert_ints(ranks[1].out, 108, 112, 30);
}

static void gather_and_scatter_go_through_the_root(void **state) {
  for (const rank *r = ranks; r < ranks + RANKS; r++) {
    assert_success(ncclGather(r->in, r->out, 1, ncclInt32, 1, r->comm, r->stream));
    assert_success(ncclScatter(r->in, r->out + RANKS, 2, ncclInt32, 3, r->comm, r->stream));
  }
  assert_ints(ranks[1].out, 10, 20, 30, 40, 42, 43, 0);
  assert_ints(ranks[3].out, 0, 0, 0, 0, 46, 47, 0);
}

static void calls_work_in_place(void **state) {
  for (const rank *r = ranks; r < ranks + RANKS; r++) {
    assert_success(ncclAllGather(r->in + r->index, r->in, 1, ncclInt32, r->comm, r->stream));
    assert_success(
        ncclReduceScatter(r->in, r->in + r->index, 1, ncclInt32, ncclSum, r->comm, r->stream));
    assert_success(ncclAllReduce(r->in + 4, r->in + 4, 1, ncclInt32, ncclSum, r->comm, r->stream));
    assert_success(ncclBcast(r->in + 5, 1, ncclInt32, 3, r->comm, r->stream));
    assert_success(ncclReduce(r->in + 6, r->in + 6, 1, ncclInt32, ncclMin, 1, r->comm, r->stream));
  }
  assert_ints(ranks[1].in, 10, 84, 32, 43, 116, 45, 16, 27);
}

static void messages_of_a_group_pass_each_other(void **state) {
  for (const rank *r = ranks; r < ranks + RANKS; r++) {
    assert_success(ncclGroupStart());
    assert_success(ncclSend(r->in, 2, ncclInt32, (r->index + 1) % RANKS, r->comm, r->stream));
    assert_success(ncclRecv(r->out, 2, ncclInt32, (r->index + 3) % RANKS, r->comm, r->stream));
    assert_success(ncclSend(r->in, 1, ncclInt32, r->index, r->comm, r->stream));
    assert_success(ncclRecv(r->out + 2, 1, ncclInt32, r->index, r->comm, r->stream));
    assert_success(ncclGroupEnd());
  }
  assert_ints(ranks[0].out, 40, 41, 10, 0);
}

static void a_host_scalar_is_copied_at_once_and_its_op_may_go_early(void **state) {
  assert_success(ncclGroupStart());
  for (const rank *r = ranks; r < ranks + RANKS; r++) {
    int scalar = r->index;
    ncclRedOp_t op;
    assert_success(
        ncclRedOpCreatePreMulSum(&op, &scalar, ncclInt32, ncclScalarHostImmediate, r->comm));
    memset(&scalar, 0, sizeof scalar);
    assert_success(ncclAllReduce(r->in, r->out, 2, ncclInt32, op, r->comm, r->stream));
    assert_success(ncclRedOpDestroy(op, r->comm));
  }
  assert_success(ncclGroupEnd());
  assert_ints(ranks[0].out, 200, 206);
  assert_ints(ranks[3].in, 40, 41);
}

static void a_device_scalar_is_read_when_the_call_runs(void **state) {
  for (const rank *r = ranks; r < ranks + RANKS; r++) {
    ncclRedOp_t op;
    assert_success(ncclRedOpCreatePreMulSum(&op, r->out, ncclInt32, ncclScalarDevice, r->comm));
    assert_success(sum_first(r, r->comm));
    assert_success(ncclAllReduce(r->in, r->out + 1, 1, ncclInt32, op, r->comm, r->stream));
  }
  assert_ints(ranks[0].out, 100, 10000);
}

// Large enough for threads, and no whole number of parts.
static void a_scalar_scales_every_element_of_a_large_buffer(void **state) {
  enum {
    COUNT = 300001
  };
  void *buffers[RANKS];
  for (const rank *r = ranks; r < ranks + RANKS; r++) {
    int scalar = r->index;
    ncclRedOp_t op;
    assert_success(cudaMallocManaged(&buffers[r->index], COUNT * sizeof(int), 1));
    int *values = buffers[r->index];
    for (int i = 0; i < COUNT; i++)
      values[i] = i;
    assert_success(
        ncclRedOpCreatePreMulSum(&op, &scalar, ncclInt32, ncclScalarHostImmediate, r->comm));
    assert_success(ncclAllReduce(values, values, COUNT, ncclInt32, op, r->comm, r->stream));
  }
  for (int i = 0; i < COUNT; i++)
    assert_int_equal(((int *)buffers[1])[i], 6 * i);
  for (int index = 0; index < RANKS; index++)
    assert_success(cudaFree(buffers[index]));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ranks_test(all_reduce_applies_each_op),
      ranks_test(each_type_has_its_width),
      ranks_test(an_integer_average_wraps_before_it_divides),
      ranks_test(a_float_average_scales_before_it_adds),
      ranks_test(only_the_root_needs_both_buffers),
      ranks_test(blocks_go_by_rank),
      ranks_test(gather_and_scatter_go_through_the_root),
      ranks_test(calls_work_in_place),
      ranks_test(messages_of_a_group_pass_each_other),
      ranks_test(a_host_scalar_is_copied_at_once_and_its_op_may_go_early),
      ranks_test(a_device_scalar_is_read_when_the_call_runs),
      ranks_test(a_scalar_scales_every_element_of_a_large_buffer),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
