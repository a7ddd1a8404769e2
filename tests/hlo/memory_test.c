// Buffers are reused, but never while asynchronous work still has them.
#include <stdlib.h>

#include "base/draw.h"
#include "hlo/modules.h"

#define ARRAY "f32[16]"
#define STARTED "(" ARRAY ", " ARRAY ")"
#define STATE "(" ARRAY ", " ARRAY ", " STARTED ")"
#define SWAP "channel_id=1, source_target_pairs={{0,1},{1,0}}"

static void memory_follows_what_is_alive(void **state) {
  rh_arena arena = {0};
  rh_string_builder text = {.arena = &arena};
  rh_append(&text, FOUR SUM "ENTRY e {\n v0 = f32[1000] parameter(0)\n");
  for (int i = 1; i <= 200; i++)
    rh_append(&text, " w%d = f32[%d] concatenate(v%d)\n v%d = f32[%d] all-reduce(w%d)\n", i,
              1000 + 10 * i, i - 1, i, 1000 + 10 * i, i);
  rh_append(&text, "}");
  assert_lines(import_module(text.data), "{'buffer_bytes': 24000.0, 'live_bytes': 24000.0}");
  rh_arena_free(&arena);
  run_scenario("");
}

static void a_buffer_is_not_reused_before_its_done(void **state) {
  import_module(FOUR "ENTRY e {\n x = " ARRAY " parameter(0)\n"
                     " s = " STARTED " collective-permute-start(x), " SWAP "\n"
                     " i = s32[] constant(0)\n u = " ARRAY " dynamic-update-slice(x, x, i)\n"
                     " a = " ARRAY " negate(u)\n b = " ARRAY " negate(a)\n"
                     " d = " ARRAY " collective-permute-done(s)\n c = " ARRAY " add(b, d)\n}");
  const char *scenario = scenario_text();
  assert_contains(scenario, "in: \"b0[:max(16/scale, 1)]\", out: \"b1[");
  assert_contains(scenario, "in: [b0], out: [b2]");
  assert_contains(scenario, "in: [b2], out: [b3]");
  assert_contains(scenario, "in: [b3], out: [b2]");
  assert_contains(scenario, "in: [b2, b1], out: [b3]");
}

typedef struct generator {
  uint64_t seed;
  rh_string_builder *module;
  int names;
} generator;

// A computation under way. Numbers name its arrays (v) and its unfinished starts (s).
typedef struct block {
  rh_string_builder text;
  int arrays[64];
  int array_count;
  int starts[32];
  int start_count;
} block;

static int pick(generator *g, int count) {
  return (int)(draw(&g->seed) % (uint64_t)count);
}

static int any_array(generator *g, const block *b) {
  return b->arrays[b->array_count - 1 - pick(g, RH_MIN_OF(b->array_count, 5))];
}

static void begin_array(generator *g, block *b) {
  b->arrays[b->array_count++] = ++g->names;
  rh_append(&b->text, " v%d = " ARRAY " ", g->names);
}

static void add_start(generator *g, block *b) {
  const int operand = any_array(g, b);
  b->starts[b->start_count++] = ++g->names;
  rh_append(&b->text, " s%d = " STARTED " %s-start(v%d), " SWAP "\n", g->names,
            pick(g, 3) ? "collective-permute" : "negate", operand);
}

static int take_start(generator *g, block *b) {
  const int index = pick(g, b->start_count);
  const int start = b->starts[index];
  b->starts[index] = b->starts[--b->start_count];
  return start;
}

static void add_done(generator *g, block *b) {
  const int start = take_start(g, b);
  begin_array(g, b);
  rh_append(&b->text, "async-done(s%d)\n", start);
}

static int add_state(generator *g, block *b) {
  if (!b->start_count)
    add_start(g, b);
  const int first = any_array(g, b);
  const int second = any_array(g, b);
  rh_append(&b->text, " t%d = " STATE " tuple(v%d, v%d, s%d)\n", g->names + 1, first, second,
            take_start(g, b));
  return ++g->names;
}

static void unpack_state(generator *g, block *b, int state) {
  for (int i = 0; i < 2; i++) {
    begin_array(g, b);
    rh_append(&b->text, "get-tuple-element(t%d), index=%d\n", state, i);
  }
  b->starts[b->start_count++] = ++g->names;
  rh_append(&b->text, " s%d = " STARTED " get-tuple-element(t%d), index=2\n", g->names, state);
}

static int add_computation(generator *g, int depth, bool is_entry);

static void add_control(generator *g, block *b, int depth) {
  const int state = add_state(g, b);
  const int first = add_computation(g, depth + 1, false);
  const int kind = pick(g, 4);
  const int second = kind ? 0 : add_computation(g, depth + 1, false);
  rh_append(&b->text, " t%d = " STATE " ", ++g->names);
  if (kind == 0)
    rh_append(&b->text, "conditional(i, t%d, t%d), branch_computations={c%d, c%d}\n", state, state,
              first, second);
  else if (kind == 1)
    rh_append(&b->text, "call(t%d), to_apply=c%d\n", state, first);
  else
    rh_append(&b->text,
              "while(t%d), body=c%d, condition=test, backend_config={\"known_trip_count\":{\"n\":"
              "\"%d\"}}\n",
              state, first, pick(g, 4));
  unpack_state(g, b, g->names);
}

static void add_step(generator *g, block *b, int depth) {
  static const char *const plain[] = {"add", "dynamic-update-slice", "collective-permute"};
  const int kind = pick(g, depth < 3 ? 9 : 8);
  const int first = any_array(g, b);
  const int second = any_array(g, b);
  if (kind < 3) {
    begin_array(g, b);
    rh_append(&b->text, "%s(v%d, v%d), " SWAP "\n", plain[kind], first, second);
  } else if (kind == 8) {
    add_control(g, b, depth);
  } else if (kind < 5 || !b->start_count) {
    add_start(g, b);
  } else {
    add_done(g, b);
  }
}

static int add_computation(generator *g, int depth, bool is_entry) {
  block b = {.text.arena = g->module->arena};
  rh_append(&b.text, " i = s32[] constant(%d)\n", pick(g, 2));
  if (is_entry) {
    begin_array(g, &b);
    rh_append(&b.text, "parameter(0)\n");
  } else {
    rh_append(&b.text, " t%d = " STATE " parameter(0)\n", ++g->names);
    unpack_state(g, &b, g->names);
  }
  for (int steps = is_entry ? 20 : pick(g, 12); steps > 0; steps--)
    add_step(g, &b, depth);
  while (b.start_count > 1)
    add_done(g, &b);
  add_state(g, &b);
  rh_append(g->module, "%sc%d {\n%s}\n", is_entry ? "ENTRY " : "", ++g->names, b.text.data);
  return g->names;
}

// Starts pass in and out of loops, branches and calls. HLO_ROUNDS asks for more modules.
static void generated_modules_run_with_no_finding(void **state) {
  const char *asked = getenv("HLO_ROUNDS");
  for (uint64_t round = 0; round < (asked ? strtoul(asked, NULL, 10) : 1); round++) {
    rh_arena arena = {0};
    rh_string_builder modules = {.arena = &arena};
    generator g = {round, &modules};
    for (int i = 0; i < 60; i++) {
      rh_append(&modules, HEADER(", num_partitions=2") "test {\n p = " STATE " parameter(0)\n}\n");
      add_computation(&g, 0, true);
    }
    import_module(modules.data);
    rh_arena_free(&arena);
    shell_expecting(0, "rm -rf results; rehearse run s.yaml --backend sim");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(memory_follows_what_is_alive),
      shell_test(a_buffer_is_not_reused_before_its_done),
      shell_test(generated_modules_run_with_no_finding),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
