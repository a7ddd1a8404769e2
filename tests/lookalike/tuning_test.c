// What NCCL_ALGO and NCCL_PROTO allow.
#include "lookalike/ranks.h"

static ncclResult_t make_pair(const char *algorithm, const char *protocol, ncclComm_t *comms) {
  assert_success(setenv("NCCL_ALGO", algorithm, 1));
  assert_success(setenv("NCCL_PROTO", protocol, 1));
  const ncclResult_t result = ncclCommInitAll(comms, 2, NULL);
  assert_success(unsetenv("NCCL_ALGO"));
  assert_success(unsetenv("NCCL_PROTO"));
  return result;
}

// A digit for the result of each: a sum, a maximum, a sum of bytes, an all-gather, a broadcast and
// an all-to-all.
static void assert_results(const char *algorithm, const char *protocol, const char *expected) {
  ncclComm_t comms[2];
  assert_success(make_pair(algorithm, protocol, comms));
  for (const rank *r = ranks; r < ranks + 2; r++) {
    ncclComm_t c = comms[r->index];
    char found[7] = "";
    found[0] = (char)('0' + ncclAllReduce(r->in, r->out, 1, ncclFloat32, ncclSum, c, r->stream));
    found[1] = (char)('0' + ncclAllReduce(r->in, r->out, 1, ncclFloat32, ncclMax, c, r->stream));
    found[2] = (char)('0' + ncclAllReduce(r->in, r->out, 1, ncclInt8, ncclSum, c, r->stream));
    found[3] = (char)('0' + ncclAllGather(r->in, r->out, 1, ncclInt8, c, r->stream));
    found[4] = (char)('0' + ncclBcast(r->out, 1, ncclInt8, 0, c, r->stream));
    found[5] = (char)('0' + ncclAlltoAll(r->in, r->out, 1, ncclInt8, c, r->stream));
    assert_string_equal(found, expected);
  }
}

static void a_bare_name_is_for_every_collective(void **state) {
  assert_results("tree", "", "000550");
  assert_contains(ncclGetLastError(NULL), "no algorithm for Broadcast of i8");
  assert_results("Ring", "ll128", "000000");
  assert_results("nvls", "", "055050");
  assert_results("nvls", "LL", "555550");
  assert_results("nvlstree,pat", "", "555550");
  assert_results("^ring", "", "000050");
  assert_results("", "^LL,LL128,Simple", "555550");
}

static void a_function_has_its_own_list(void **state) {
  assert_results("allreduce:tree", "", "000000");
  assert_results("tree;Broadcast:ring", "", "000500");
  assert_results("allreduce:^ring,tree", "allgather:^", "055000");
}

static void a_malformed_list_fails_the_init(void **state) {
  static const char *const lists[] = {"rings", "nvls_tree", "sendrecv:ring", "ring;tree",
                                      "ring, tree"};
  ncclComm_t comms[2];
  for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
    assert_int_equal(make_pair(lists[i], "", comms), ncclInvalidUsage);
  assert_int_equal(make_pair("", "ring", comms), ncclInvalidUsage);
}

static void a_random_list_is_read_or_refused(void **state) {
  static const char *const pieces[] = {"ring", "tree", "allreduce", "Reduce", ":",
                                       ";",    ",",    "^",         "\xff"};
  unsigned seed = 1;
  int refused = 0;
  for (int i = 0; i < 2000; i++) {
    char text[80] = "";
    ncclComm_t comms[2];
    char *end = text;
    for (int length = rand_r(&seed) % 8; length > 0; length--)
      end = stpcpy(end, pieces[rand_r(&seed) % 9]);
    const ncclResult_t result = make_pair(text, "", comms);
    assert_true(result == ncclInvalidUsage ||
                (result == ncclSuccess && (!strchr(text, '\xff') || strchr(text, ':'))));
    refused += result != ncclSuccess;
  }
  assert_in_range(refused, 1, 1999);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ranks_test(a_bare_name_is_for_every_collective),
      ranks_test(a_function_has_its_own_list),
      ranks_test(a_malformed_list_fails_the_init),
      ranks_test(a_random_list_is_read_or_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
