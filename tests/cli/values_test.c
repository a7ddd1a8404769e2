// Floats are held to the arithmetic that ran, and overlaps to what NCCL defines.
#include "base/text.h"
#include "support/database.h"

typedef struct sum {
  int exit_status;
  const char *type;
  size_t devices;
  const char *init;
  const char *thunks;
  const char *expected;
} sum;

#define ALL "all_reduce: {in: g}"
#define AVERAGE "all_reduce: {in: g, op: avg}"
#define IN_TWO_STEPS "all_reduce: {in: g, clique: node}, all_reduce: {in: g, clique: rail}"
#define LOSE(ranks) "fill: {out: g, value: 0, when: device < " ranks "}, "
#define LOOP(times, thunks) "repeat: {times: " times ", do: [" thunks "]}"

static void write_sum(const sum *s) {
  char text[1024];
  snprintf(text, sizeof text,
           "scenario: 1\ndevices: %zu\ncliques: {node: '[devices/2,2]<=[devices]', rail: "
           "'[2,devices/2]<=[devices/2,2]T(1,0)'}\n"
           "buffers: {g: {type: %s, count: 300, init: '%s'}, h: {type: %s, count: 300, init: 0}}\n"
           "thunks: [%s]\nexpect: {buffers: {%s}}\n",
           s->devices, s->type, s->init, s->type, s->thunks, s->expected);
  write_file("s.yaml", text);
}

static void assert_sums(const char *command, const sum *sums, size_t count) {
  for (const sum *s = sums; s < sums + count; s++) {
    write_sum(s);
    shell_expecting(s->exit_status, "rehearse %s s.yaml # %s of %s on %zu: %s", command, s->type,
                    s->init, s->devices, s->expected);
  }
}

static void a_lost_contribution_fails(void **state) {
  static const sum sums[] = {
      {1, "bf16", 64, "1", LOSE("devices / 4") ALL, "g: devices"},
      {1, "bf16", 256, "1", LOSE("1") ALL, "g: devices"},
      {1, "bf16", 64, "0.1", LOSE("1") ALL, "g: 0.1 * devices"},
      {1, "bf16", 64, "0.1 * (i + 1)", LOSE("1") ALL, "g: 0.1 * (i + 1) * devices"},
      {1, "bf16", 64, "0.1 * (i - 99)", LOSE("16") ALL, "g: 0.1 * (i - 99) * devices"},
      {1, "bf16", 64, "i % 3", LOSE("1") IN_TWO_STEPS, "g: i % 3 * devices"},
      {1, "bf16", 48, "3", LOSE("1") AVERAGE, "g: 3"},
      {1, "bf16", 48, "0.3", LOSE("2") LOOP("50", AVERAGE), "g: 0.3"},
      {1, "f16", 512, "1", LOSE("1") "reduce: {in: g}", "g: {equals: devices, where: device == 0}"},
      {1, "f8e4m3", 8, "1", LOSE("1") ALL, "g: devices"},
      {1, "f8e5m2", 8, "1", LOSE("1") ALL, "g: devices"},
      {1, "f32", 8, "device ? 1 << 20 : 1", LOSE("1") ALL, "g: 7 * (1 << 20) + 1"},
      {1, "f32", 4, "1e-9", LOSE("1") ALL, "g: 0"},
      {1, "c64", 8, "device ? 1 << 20 : 1j", LOSE("1") ALL, "g: 7 * (1 << 20) + 1j"},
      // What rounding itself destroys is lost too.
      {1, "bf16", 2, "1", LOOP("300", "combine: {in: g, out: h}"), "h: 300"},
  };
  assert_sums("run", sums, RH_LENGTH(sums));
  assert_sums("check --strict", sums, 1);
}

static void what_rounding_explains_passes(void **state) {
  static const sum sums[] = {
      {0, "bf16", 64, "1", ALL, "g: devices"},
      {0, "bf16", 64, "i + device", ALL, "g: {equals: 64 * i + 2016, where: i < 190}"},
      {0, "bf16", 1000, "0.7", ALL, "g: 0.7 * devices"},
      {0, "bf16", 24, "0.1 * (i + device)", IN_TWO_STEPS, "g: 2.4 * i + 27.6"},
      {0, "bf16", 6, "0.1 * (i + 1)", AVERAGE, "g: 0.1 * (i + 1)"},
      {0, "bf16", 48, "0.3", LOOP("5", AVERAGE), "g: 0.3"},
      {0, "bf16", 8, "0.3", LOOP("1000", AVERAGE), "g: 0.3"},
      {0, "bf16", 2, "device ? 1.1 : -0.7", ALL, "g: 0.4"},
      {0, "bf16", 4, "1.1", "all_reduce: {in: g, op: prod}", "g: 1.4641"},
      {0, "f16", 8, "1.3e-5 + i * 1e-7", ALL, "g: 8 * (1.3e-5 + i * 1e-7)"},
      {0, "f8e4m3", 6, "0.3", ALL, "g: 1.8"},
      {0, "f8e5m2", 6, "1", AVERAGE, "g: 1"},
      {0, "f32", 4, "device ? 0.1 : -0.3", ALL, "g: 0"},
      {0, "f32", 2, "0.1 * i", LOOP("1000", "combine: {in: g, out: h}"), "h: 100 * i"},
      {0, "f64", 10, "0.1 * i", ALL, "g: i"},
      {0, "c64", 4, "0.1 + 0.3j", "all_reduce: {in: g, op: prod}", "g: 0.0028 - 0.0096j"},
      {0, "bf16", 64, "1", LOSE("1") ALL, "g: {equals: devices, tolerance: 0.02}"},
  };
  assert_sums("run", sums, RH_LENGTH(sums));
}

// The first half of `g` is rounded, and its second half is exact but for a rank that is lost.
static void rounding_is_followed_slice_by_slice(void **state) {
#define HALVES                                            \
  "fill: {out: 'g[:150]', value: 0.1 * i}, " IN_TWO_STEPS \
  ", copy: {in: 'g[:150]', out: 'h[150:]'}, "             \
  "permute: {in: 'g[150:]', out: 'h[:150]', to: (rank + 1) % ranks}"
  static const sum sums[] = {
      {0, "bf16", 24, "device ? 10 : 1", HALVES, "'h[150:]': 2.4 * (i - 150), 'h[:150]': 231"},
      {1, "bf16", 24, "device ? 10 : 0", HALVES, "'h[:150]': 231"},
  };
  assert_sums("run", sums, RH_LENGTH(sums));
}

static void what_a_lost_rank_could_also_explain_is_inconclusive(void **state) {
  write_sum(&(sum){3, "bf16", 600, "0.1 * (i + 1)", LOSE("1") ALL, "g: 60 * (i + 1)"});
  assert_contains(shell_expecting(3, "rehearse run s.yaml").out, "a lost rank could both explain");
}

static void a_real_backend_is_held_to_the_same(void **state) {
  static const sum sums[] = {
      {1, "f8e4m3", 8, "1", LOSE("1") ALL, "g: devices"},
      {1, "bf16", 4, "device ? 80 : 1", LOSE("1") ALL, "g: 241"},
      {0, "bf16", 6, "0.1 * (i + device)", IN_TWO_STEPS, "g: 0.6 * i + 1.5"},
  };
  assert_sums("run --backend lookalike", sums, RH_LENGTH(sums));
}

static void the_stored_bound_is_that_of_the_run(void **state) {
  write_sum(&(sum){0, "bf16", 64, "1", "fill: {out: h, value: 0.1}, all_reduce: {in: h}, " ALL,
                   "g: devices"});
  shell_expecting(0, "rehearse run s.yaml");
  assert_answer("SELECT DISTINCT bound FROM buffers WHERE name = 'g'", "0");
  assert_answer("SELECT DISTINCT round(bound * 256) FROM buffers WHERE name = 'h'", "3");
}

static void a_run_that_lost_ranks_differs_from_one_that_did_not(void **state) {
  write_sum(&(sum){0, "bf16", 64, "1", ALL, "g: devices"});
  shell_expecting(0, "rehearse run s.yaml --tag good");
  write_sum(&(sum){1, "bf16", 64, "1", LOSE("devices / 4") ALL, "g: devices"});
  shell_expecting(1, "rehearse run s.yaml --tag bad");
  assert_contains(shell_expecting(1, "rehearse compare good bad").out, "is 64 against 48");
}

static void write_calls(const char *thunks) {
  char text[1024];
  snprintf(text, sizeof text,
           "scenario: 1\ndevices: 4\nbuffers: {x: {type: i32, count: 16, init: i}}\nthunks: [%s]\n",
           thunks);
  write_file("s.yaml", text);
}

#define EXCHANGE(in, out, more)                                                                   \
  "group: {do: [send: {in: '" in "', peer: rank ^ 1}, recv: {out: '" out "', peer: rank ^ 1" more \
  "}]}"

static void an_undefined_overlap_is_a_race(void **state) {
  static const char *const rows[][2] = {
      {"all_gather: {in: 'x[0:4]', out: x}",
       "'in' is x[4:8], which is rank * 4 into 'out' on rank 1"},
      {"reduce_scatter: {in: x, out: 'x[0:4]'}",
       "reads x[0:16] while it writes x[0:4] on device 1"},
      {"all_reduce: {in: 'x[0:8]', out: 'x[7:15]'}", "in place, 'out' is x[0:8]"},
      {"reduce: {in: 'x[1:9]', out: 'x[0:8]', root: 2}", "on device 2"},
      {"broadcast: {in: 'x[0:8]', out: 'x[4:12]', root: 3}", "race: broadcast on world (line 4)"},
      {"all_to_all: {in: x, out: x}", "all_to_all has no in-place form"},
      {"permute: {in: x, out: x, to: rank ^ 1}", "permute has no in-place form"},
      {EXCHANGE("x[0:4]", "x[3:7]", ""), "the calls of a group run at once"},
      {EXCHANGE("x[0:4]", "x[3:7]", ", stream: other"), "both use x[3:4]"},
  };
  static const char *const commands[] = {"run", "run --backend sim", "check",
                                         "run --backend lookalike"};
  for (size_t i = 0; i < RH_LENGTH(rows); i++) {
    write_calls(rows[i][0]);
    for (size_t c = 0; c < RH_LENGTH(commands); c++)
      assert_contains(shell_expecting(1, "rehearse %s s.yaml", commands[c]).out, rows[i][1]);
  }
}

static void each_undefined_overlap_of_a_program_is_named(void **state) {
  write_calls("all_to_all: {in: x, out: x}, all_reduce: {in: 'x[0:8]', out: 'x[4:12]'}, "
              "reduce_scatter: {in: x, out: 'x[0:4]'}");
  const char *out = shell_expecting(1, "rehearse check s.yaml --strict").out;
  assert_contains(out, "race: all_to_all");
  assert_contains(out, "race: all_reduce");
  assert_contains(out, "race: reduce_scatter");
  shell_expecting(0, "rehearse run s.yaml --no-races --backend mock,lookalike");
}

static void the_forms_in_place_are_none(void **state) {
  write_calls(
      "all_gather: {in: 'x[4 * rank:4 * rank + 4]', out: x}, "
      "reduce_scatter: {in: x, out: 'x[4 * rank:4 * rank + 4]'}, "
      "all_reduce: {in: 'x[0:8]', out: 'x[:8]'}, all_reduce: {in: 'x[0:8]', out: 'x[8:]'}, "
      "broadcast: {in: 'x[rank:rank + 8]', out: 'x[0:8]'}, permute: {in: x, out: x, to: rank}, "
      "copy: {in: 'x[0:8]', out: 'x[1:9]'}, " EXCHANGE("x[0:4]", "x[4:8]", ""));
  shell_expecting(0, "rehearse run s.yaml --backend mock,sim,lookalike");
  shell_expecting(0, "rehearse check s.yaml --strict");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_lost_contribution_fails),
      shell_test(what_rounding_explains_passes),
      shell_test(rounding_is_followed_slice_by_slice),
      shell_test(what_a_lost_rank_could_also_explain_is_inconclusive),
      shell_test(a_real_backend_is_held_to_the_same),
      shell_test(the_stored_bound_is_that_of_the_run),
      shell_test(a_run_that_lost_ranks_differs_from_one_that_did_not),
      shell_test(an_undefined_overlap_is_a_race),
      shell_test(each_undefined_overlap_of_a_program_is_named),
      shell_test(the_forms_in_place_are_none),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
