// The scenarios that the journals of PyTorch's ranks become.
#include "import/journal/to_scenario.h"
#include "support/rehearsal.h"

// The numbers of the texts that each journal starts with.
#define MAIN " 2"
#define SIDE " 3"
#define F32 " 4"
#define TEXTS "text default_pg\ntext main\ntext side\ntext f32\ntext a.py:5\ntext a.py:6\n"

typedef void (*rank_writer)(rh_string_builder *text, uint32_t rank, const void *state);

static rh_status add_text(rh_journal_job *job, uint32_t rank, const rh_string_builder *text) {
  FILE *file = fmemopen(text->data, text->length, "r");
  const rh_status status = rh_journal_job_add(job, rank, file);
  fclose(file);
  return status;
}

static const char *convert(rh_arena *arena, uint32_t ranks, rank_writer write, const void *state) {
  rh_journal_job job = {{arena}};
  const char *scenario;
  for (uint32_t rank = ranks; rank--;) {
    rh_string_builder text = {.arena = arena};
    rh_append(&text, TEXTS "group 1 1 0 %u 0 1 %u\n", rank, ranks);
    write(&text, rank, state);
    assert_ok(add_text(&job, rank, &text));
  }
  assert_ok(rh_journal_to_scenario(&job, &scenario));
  return scenario;
}

// Each layer has tensors and events of its own.
static void write_layers(rh_string_builder *text, uint32_t rank, const void *state) {
  for (uint32_t i = 0; i < 40; i++) {
    rh_append(text, "matmul 5" MAIN " 0" F32 " 8 16 %u 1 %u 0 32 1\n", rank % 4 ? 32 : 64, i);
    rh_append(text, "record 6" MAIN " 0 0 %u\nwait 6" SIDE " 0 0 %u\n", i, i);
    rh_append(text, "send 6" SIDE " 0" F32 " 0 0 %u 8 8 %u 0 32 0\n", (rank + 1) % 16, i);
    rh_append(text, "recv 6" SIDE " 0" F32 " 0 1 %u 8 8\n", (rank + 15) % 16);
  }
  if (rank != 5)
    rh_append(text, "all_reduce 6" MAIN " 0" F32 " 0 0 0 1 1\n");
}

static void merges_ranks_and_rolls_layers(void **state) {
  rh_arena arena = {0};
  const char *scenario = convert(&arena, 16, write_layers, NULL);
  assert_contains(scenario, "times: 40");
  assert_contains(scenario, "k: \"(device % 4 == 0 ? 64 : 32)\"");
  assert_contains(scenario, "wait: {for: main, stream: side, source: \"a.py:6\"}");
  assert_contains(scenario, "(rank + 1) % ranks");
  assert_contains(scenario, "(rank - 1) % ranks");
  assert_contains(scenario, "when: device != 5");
  rehearsal run = rehearse("mock", scenario, NULL);
  assert_contains(finding_of(&run, RH_FINDING_DEADLOCK)->message, "device 5 never arrived");
  rehearsal_free(&run);
  rh_arena_free(&arena);
}

static void write_text(rh_string_builder *text, uint32_t rank, const void *state) {
  rh_append(text, "%s", (const char *)state);
}

#define CALL "all_reduce 5" SIDE " 0" F32 " 0 0 0 8 8 7 0 32 1\nrecord 5" SIDE " 0 0 1\n"
#define READ(low, high) "compute 6" MAIN " 0 0 0 64 7 " #low " " #high " 0\n"

static void keeps_exactly_the_races(void **state) {
  static const struct {
    const char *journal;
    bool races;
  } cases[] = {
      {CALL READ(0, 32), true},
      {CALL READ(32, 64), false},
      {CALL "wait 6" MAIN " 0 0 1\n" READ(0, 32), false},
      {CALL CALL "wait 6" MAIN " 0 0 1\n" READ(0, 32), false},
      {"record 5" SIDE " 0 0 2\n" CALL "wait 6" MAIN " 0 0 2\n" READ(0, 32), true},
      {CALL "sync 6" SIDE " 0 0\n" READ(0, 32), false},
      {CALL "sync 6" MAIN " 0 0\n" READ(0, 32), true},
      {CALL "all_reduce 6" MAIN " 0" F32 " 0 0 0 8 8 7 0 32 1\n", false},
      {"all_to_all 6" MAIN " 0" F32 " 0 0 0 8 8 7 0 32 0 7 0 32 1\n", true},
      {"all_reduce 5" MAIN " 0" F32 " 0 0 0 8 8 7 0 32 1\n"
       "all_reduce 6" MAIN " 0" F32 " 0 1 0 8 8 7 0 32 1\n",
       true},
  };
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    rh_arena arena = {0};
    const char *scenario = convert(&arena, 2, write_text, cases[i].journal);
    rehearsal run = rehearse("mock", scenario, NULL);
    require(run.result->outcome == RH_OUTCOME_COMPLETED &&
                run.result->findings.count == cases[i].races &&
                !strstr(scenario, "tensor1") == !cases[i].races,
            "case %zu:\n%s", i, scenario);
    rehearsal_free(&run);
    rh_arena_free(&arena);
  }
}

enum {
  STEPS = 60
};

// Returns the bytes of a rank's kernel at a step, or 0 if it has none. Steps repeat, and ranks
// differ by one, by ranges, by axes of a mesh, or at random.
static uint64_t size_at(uint64_t seed, uint32_t rank, uint32_t step) {
  const uint64_t chance = rh_mix(seed * 1000 + step % (3 + seed % 40));
  const uint64_t traits[] = {rank == chance % 7, rank % 4, rank / 3, rank / 2 % 2,
                             rh_mix(chance + rank) % 3};
  const uint64_t way = (chance >> 8) % (5 + seed % 30);
  const uint64_t trait = way < RH_LENGTH(traits) ? traits[way] : 0;
  return trait == 1 && chance >> 20 & 1 ? 0 : 1 + (chance >> 32) % 4 + 10 * trait;
}

static void write_generated(rh_string_builder *text, uint32_t rank, const void *state) {
  for (uint32_t step = 0; step < STEPS; step++) {
    const uint64_t size = size_at(*(const uint64_t *)state, rank, step);
    if (!size)
      continue;
    // A rank that sends to itself shows its sizes in the result, and waits for no other.
    for (uint32_t receives = 0; receives < 2; receives++)
      rh_append(text, "%s %u" MAIN " 0" F32 " 0 %u %u %u %u\n", receives ? "recv" : "send",
                5 + (uint32_t)size % 2, receives, rank, (uint32_t)size, (uint32_t)size);
  }
}

static void each_device_does_what_its_rank_did(void **state) {
  for (uint64_t seed = 0; seed < 60; seed++) {
    rh_arena arena = {0};
    const uint32_t ranks = (1 + (uint32_t)(rh_mix(seed) % 12)) * (seed % 2 ? 4 : 1);
    const char *scenario = convert(&arena, ranks, write_generated, &seed);
    rehearsal run = rehearse("mock", scenario, &(rh_cluster_options){.record_all = true});
    uint32_t steps[64] = {0};
    for (size_t i = 0; i < run.result->ops.count; i++) {
      const rh_op *op = &run.result->ops.items[i];
      const uint32_t rank = (uint32_t)op->device.value;
      if (rh_thunk_get_info(op->site.thunk)->kind != RH_THUNK_SEND)
        continue;
      while (!size_at(seed, rank, steps[rank]))
        steps[rank]++;
      require(steps[rank] < STEPS && op->bytes == 4 * size_at(seed, rank, steps[rank]++),
              "seed %u, rank %u:\n%s", (uint32_t)seed, rank, scenario);
    }
    for (uint32_t rank = 0; rank < ranks; rank++)
      for (; steps[rank] < STEPS; steps[rank]++)
        require(!size_at(seed, rank, steps[rank]), "seed %u: rank %u ends early", (uint32_t)seed,
                rank);
    rehearsal_free(&run);
    rh_arena_free(&arena);
  }
}

static void refuses_a_garbled_line(void **state) {
  rh_arena arena = {0};
  rh_string_builder text = {.arena = &arena};
  rh_append(&text, TEXTS "all_reduce 5" MAIN " 0" F32 " 0 0 0 8 8\n");
  assert_fails(add_text(&(rh_journal_job){{&arena}}, 3, &text), RH_INVALID_ARGUMENT,
               "rank 3: line 7 of the journal is garbled");
  rh_arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(merges_ranks_and_rolls_layers),
      cmocka_unit_test(keeps_exactly_the_races),
      cmocka_unit_test(each_device_does_what_its_rank_did),
      cmocka_unit_test(refuses_a_garbled_line),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
