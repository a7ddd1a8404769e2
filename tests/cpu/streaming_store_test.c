// Jobs large enough to write around the cache.
#include "cpu/copy.h"
#include "cpu/loops/streaming_store.h"
#include "support/rehearsal.h"

static void a_piece_is_moved_whole_and_alone_at_every_alignment(void **state) {
  _Alignas(RH_CACHE_LINE) char expected[8 * RH_CACHE_LINE];
  _Alignas(RH_CACHE_LINE) char bytes[sizeof expected];
  // From both sides of it, and from inside it.
  for (size_t from = 1; from < (size_t)5 * RH_CACHE_LINE; from += 101)
    for (size_t to = (size_t)2 * RH_CACHE_LINE; to < (size_t)3 * RH_CACHE_LINE; to++)
      for (size_t size = 0; size < (size_t)3 * RH_CACHE_LINE; size++) {
        for (size_t i = 0; i < sizeof bytes; i++)
          bytes[i] = expected[i] = (char)(i % 127);
        memmove(expected + to, expected + from, size);
        rh_move_piece(bytes + to, bytes + from, size, RH_STREAMING_THRESHOLD);
        assert_memory_equal(bytes, expected, sizeof bytes);
      }
}

// Each collective writes just over 32 MiB. Devices' outputs start on a line, or beside one.
#define LARGE(thunk, value)                                      \
  "scenario: 1\ndevices: 4\nparams: {n: 4 * 262147}\nbuffers:\n" \
  "  x: {type: f64, count: n, init: device + i}\n"               \
  "  y: {type: f64, count: n + 1, init: -1}\n"                   \
  "thunks: [" thunk ", out: 'y[device % 2:device % 2 + n]'}]\n"  \
  "expect: {buffers: {y: 'i == (device % 2 ? 0 : n) ? -1 : " value "'}}"

static void large_collectives_are_right(void **state) {
  static const char *const scenarios[] = {
      LARGE("all_reduce: {in: x", "6 + 4 * (i - device % 2)"),
      "scenario: 1\ndevices: 2\nparams: {n: (2 << 20) + 3}\n"
      "buffers: {x: {type: f64, count: 2 * n, init: device + i}, y: {type: f64, count: n}}\n"
      "thunks: [reduce_scatter: {in: x, out: y}]\nexpect: {buffers: {y: 1 + 2 * (i + device * n)}}",
      LARGE("broadcast: {in: x, root: 1", "1 + i - device % 2"),
  };
  for (size_t i = 0; i < RH_LENGTH(scenarios); i++) {
    rehearsal run = rehearse("mock", scenarios[i], NULL);
    require(run.result->passed, "it failed:\n%s", scenarios[i]);
    rehearsal_free(&run);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_piece_is_moved_whole_and_alone_at_every_alignment),
      cmocka_unit_test(large_collectives_are_right),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
