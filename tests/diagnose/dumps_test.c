// What `diagnose` and `import` make of the calls in Flight Recorder dumps.
#include "base/map.h"
#include "dump_writer.h"

static void a_healthy_job_becomes_one_loop_for_all_ranks(void **state) {
  dump_four(&usual, STEPS, "", "", "", "");
  assert_diagnosis(0, "{'verdict': 'healthy', 'culprits': [], 'findings': [], 'notes': []}",
                   "completed");
  assert_lines(shell_expecting(0, "rehearse import job --json"),
               "{'kind': 'flight-recorder', 'devices': 4, 'collectives': {'all_reduce': 20}}");
  assert_string_equal(shell("grep -c -e all_reduce -e when: whole.yaml; grep times whole.yaml").out,
                      "3\n    times: 4\n");
}

static void the_rank_that_stalled_is_told_from_those_it_holds_up(void **state) {
  const style styles[] = {
      usual, {"job/trace_", "gloo", NULL, 2, 1000}, {"job/r", "nccl", NULL, 2, 5}};
  for (size_t i = 0; i < RH_LENGTH(styles); i++) {
    dump_four(&styles[i], STEPS, ROW(".") COLUMN("q"), ROW(".") COLUMN(".") WORLD("q"), ROW("."),
              ROW(".") COLUMN(".") WORLD("q"));
    assert_diagnosis(1,
                     "{'verdict': 'hang', 'cause': 'absent', 'culprits': [2], 'waiting': [0, 1, 3],"
                     " 'findings': [{'kind': 'deadlock', 'source': 'train.py:30'}]}",
                     "deadlock");
  }
  assert_contains(screen(1),
                  "rank 2: its last call was all_reduce #5 on group 2, 8 x f32, at train.py:20");
  assert_contains(screen(1), "3 other ranks merely wait");
  assert_lines(shell_expecting(1, "rehearse run small.yaml --json"),
               "{'findings': [{'kind': 'deadlock'}]}");
  assert_contains(shell("rehearse run small.yaml").out, "device 2 never arrived");
}

static void the_line_is_that_of_the_call_in_the_reproducer(void **state) {
  dump_four(&usual, STEPS, WORLD("s"), WORLD("s"), "wsbroadcast/1;", WORLD("s"));
  assert_lines(shell_expecting(1, "rehearse diagnose job --json"),
               "{'findings': [{'line': null}]}");
  assert_contains(shell("line=$(rehearse diagnose job --json -o small.yaml | "
                        "grep -o '\"line\": [0-9]*' | cut -d' ' -f2); sed -n ${line}p small.yaml")
                      .out,
                  "- broadcast: {");
}

static void a_hang_in_a_collective_of_no_elements_is_found(void **state) {
  dump_four(&usual, STEPS, "wsall_reduce/0;", "", "wsall_reduce/0;", "wsall_reduce/0;");
  assert_diagnosis(1, "{'cause': 'absent', 'culprits': [1]}", "deadlock");
}

// The sender's ring buffer has wrapped, so the trace pairs its sends with later receives than the
// engine does. The engine then ends those calls, and needs the ones behind them.
static void calls_behind_those_that_the_engine_ends_are_not_lost(void **state) {
  const style wrapped = {"job/trace_", "nccl", MESH, 2, 5};
#define THREE_COLUMNS COLUMN(".") COLUMN(".") COLUMN(".")
  dump_four(&wrapped, "", THREE_COLUMNS "rssend 0->1/5;rssend 0->1/5;rsrecv 0<-1/5;",
            "rsrecv 1<-0/5;r.recv 1<-0/5;r.recv 1<-0/5;rsrecv 1<-0/5;rsrecv 1<-0/5;", THREE_COLUMNS,
            "");
  assert_diagnosis(1, "{'cause': 'cycle', 'culprits': [0, 1]}", "deadlock");
  // Here it ends them all.
  const style shorter = {"job/trace_", "nccl", MESH, 2, 2};
  dump_four(&shorter, STEP, "rssend 0->1/5;r.send 0->1/5;", "rsrecv 1<-0/5;rsrecv 1<-0/5;", "", "");
  assert_contains(screen(3), "can be paired in more than one way");
}

static void those_who_left_their_order_are_blamed_for_a_cycle(void **state) {
  dump_four(&usual, STEPS, ROW("s"), COLUMN("s"), COLUMN("s"), ROW("s"));
  assert_diagnosis(1, "{'cause': 'cycle', 'culprits': [1, 2], 'waiting': [0, 3]}", "deadlock");
  assert_contains(screen(1), "rank 1 -> rank 3 -> rank 2 -> rank 0 -> rank 1");
  // The hosts ran ahead, so every call is there.
  dump_four(&usual, STEPS, COLUMN("s") ROW("q"), ROW("s") COLUMN("q"), ROW("s") COLUMN("q"),
            COLUMN("s") ROW("q"));
  assert_diagnosis(1, "{'cause': 'cycle', 'culprits': [0, 3]}", "deadlock");
}

static void the_first_disagreement_is_found(void **state) {
  dump_four(&usual, STEPS, WORLD("s") WORLD("q"), "wsall_reduce/2;" WORLD("q"),
            WORLD("s") "wqbroadcast/1;", WORLD("s"));
  assert_diagnosis(1, "{'cause': 'mismatch', 'culprits': [1], 'findings': [{'kind': 'mismatch'}]}",
                   "mismatch");
  assert_contains(screen(1), "differ in count");
  // Of two, the one that changed.
  dump_four(&usual, STEPS, "rsall_reduce/4000000000;", ROW("s"), "", "");
  assert_diagnosis(1, "{'cause': 'mismatch', 'culprits': [0]}", "mismatch");
  dump_four(&usual, "", "r.all_reduce/7;" STEP, ROW(".") STEP, STEP, STEP);
  assert_diagnosis(3, "{'cause': 'mismatch', 'culprits': [0, 1]}", "mismatch");
  assert_contains(screen(3), "the job went on");
}

static void sizes_that_may_differ_are_no_mismatch(void **state) {
#define UNEVEN(part)                                                                      \
  "w.all_to_all/" part "/" part ";w.all_gather/" part "/10;w.reduce_scatter/10/" part ";" \
  "w+_broadcast_oop/1;w+_broadcast_oop/9;w.coalesced;w+_reduce_oop/3;w.REDUCE_SCATTER_coalesced;"
  dump_four(&usual, STEP, UNEVEN("1") "w.gather/2/8;", UNEVEN("2") "w.gather/2/0;",
            UNEVEN("3") "w.gather/2/0;", UNEVEN("4") "w.gather/2/0;");
  assert_diagnosis(0, "{'verdict': 'healthy'}", "completed");
}

static void sizes_that_cannot_differ_are_a_mismatch(void **state) {
  static const char *const calls[][2] = {{"wtall_to_all/8/8;", "wtall_to_all/16/16;"},
                                         {"wtall_to_all/8/8;", "wtall_to_all/16/8;"},
                                         {"wtgather/2/0;", "wtgather/3/12;"},
                                         {"wtscatter/0/2;", "wtscatter/12/3;"}};
  for (size_t i = 0; i < RH_LENGTH(calls); i++) {
    dump_four(&usual, STEP, calls[i][0], calls[i][0], calls[i][1], calls[i][0]);
    assert_diagnosis(1, "{'cause': 'mismatch', 'culprits': [2]}", "mismatch");
    assert_contains(screen(1), "differ in count");
  }
  dump_four(&usual, STEP, "wtall_to_all/8/4;", "wtall_to_all/4/8;", "wtall_to_all/6/6;",
            "wtall_to_all/9/9;");
  assert_diagnosis(1, "{'cause': 'unfinished', 'culprits': []}", NULL);
}

static void batches_of_sends_and_receives_run_together(void **state) {
#define SWAP(a, b, state) "r+send " a "->" b "/5;r+recv " a "<-" b "/5;r" state "coalesced;"
  for (size_t kept = 4; kept < 10; kept++) {
    const style s = {"job/trace_", "nccl", MESH, 2, kept};
    const char *even = SWAP("0", "1", ".") SWAP("0", "1", ".") WORLD(".") SWAP("0", "1", ".");
    const char *odd = SWAP("1", "0", ".") SWAP("1", "0", ".") WORLD(".") SWAP("1", "0", ".");
    dump_four(&s, "", even, odd, even, odd);
    assert_diagnosis(0, "{'verdict': 'healthy'}", kept == 7 ? "completed" : NULL);
  }
  dump_four(&usual, STEP, SWAP("0", "1", "t"), "", "", "");
  assert_diagnosis(1, "{'cause': 'absent', 'culprits': [1]}", "deadlock");
  dump_four(&usual, STEP, "", "", "rssend 0->1/5;rqrecv 0<-1/5;", "rssend 1->0/5;rqrecv 1<-0/5;");
  assert_diagnosis(1, "{'cause': 'cycle', 'culprits': [2, 3]}", "deadlock");
  // The same calls, which were buffered.
  dump_four(&usual, STEP, "", "", "r.send 0->1/5;r.recv 0<-1/5;", "r.send 1->0/5;r.recv 1<-0/5;");
  assert_diagnosis(0, "{'verdict': 'healthy'}", "completed");
}

static void if_all_calls_match_it_names_who_never_finished(void **state) {
  dump_four(&usual, STEPS, WORLD("."), WORLD("."), WORLD("t"), WORLD("."));
  assert_diagnosis(1, "{'cause': 'unfinished', 'culprits': [2]}", "completed");
  assert_contains(screen(1), "all calls match, but rank 2 never finished all_reduce #5 on group 0");
  dump_four(&usual, STEPS, WORLD("s"), WORLD("q"), WORLD("s"), WORLD("s"));
  assert_diagnosis(1, "{'cause': 'unfinished', 'culprits': [1]}", NULL);
  dump_four(&usual, STEPS, ROW(".") WORLD("q"), ROW(".") WORLD("q"), ROW("t") WORLD("q"),
            ROW("q") WORLD("q"));
  assert_diagnosis(1, "{'cause': 'unfinished', 'culprits': [2, 3], 'waiting': [0, 1]}", NULL);
}

static void a_missing_rank_is_blamed_only_if_no_other_is(void **state) {
  const style styles[] = {usual, {"job/trace_", "gloo", NULL, 2, 1000}};
  for (size_t i = 0; i < RH_LENGTH(styles); i++) {
    dump_four(&styles[i], STEPS, COLUMN("q"), COLUMN(".") WORLD("q"), NULL, COLUMN(".") WORLD("q"));
    assert_diagnosis(1, "{'cause': 'missing', 'culprits': [2], 'missing': [2]}", "deadlock");
    dump_four(&styles[i], STEPS, WORLD("q"), NULL, WORLD("q"), "");
    assert_diagnosis(1, "{'cause': 'absent', 'culprits': [3], 'missing': [1]}", "deadlock");
    dump_four(&styles[i], STEPS, "", NULL, "", "");
    assert_diagnosis(3, "{'culprits': [], 'missing': [1]}", "completed");
  }
  dump_four(&usual, STEPS, WORLD("q"), NULL, NULL, NULL);
  assert_contains(screen(3), "TORCH_NCCL_DUMP_ON_TIMEOUT=1");
  dump_four(&usual, "", "", "", "", "");
  assert_contains(screen(3), "the dumps have no entries");
}

static void groups_of_one_name_are_told_apart_by_their_ranks(void **state) {
  start_job();
  for (int rank = 0; rank < 4; rank++) {
    const style split = {
        "job/trace_", "nccl",
        rank < 2 ? "{\"1\": {\"ranks\": \"[0, 1]\"}}" : "{\"1\": {\"ranks\": [2, 3]}}", 4, 1000};
    dump(&split, rank, WORLD("."), rank < 2 ? "r.all_reduce/0;r.all_to_all/0/0;" : ROW("."));
  }
  assert_diagnosis(0, "{'verdict': 'healthy', 'notes': []}", "completed");
}

// PyTorch 2.4 counts a batch of sends as a collective.
static void numbers_that_drift_apart_are_not_trusted(void **state) {
  start_job();
  for (int rank = 0; rank < 4; rank++)
    dump_as(&usual, rank, rh_format("job/%d.json", rank).text,
            rank > 1 ? WORLD(".") "w.broadcast/3;"
            : rank   ? WORLD(".") "w.gather/5;w.broadcast/3;"
                     : WORLD(".") "w.scatter/5;w.broadcast/3;");
  shell_expecting(0, "sed -i 's/:scatter/:send 0->1/; s/:gather/:recv 1<-0/' job/*");
  assert_diagnosis(0, "{'verdict': 'healthy', 'notes': []}", "completed");
}

static void dumps_of_different_moments_are_no_hang(void **state) {
  dump_four(&usual, STEPS, ROW("s"), STEP STEP ROW("s"), STEP, STEP ROW("."));
  assert_diagnosis(3, "{'culprits': []}", "completed");
  // One dump is a call later than the rest, or one rank has yet to see a call end.
  dump_four(&usual, STEPS, WORLD("s"), "", "", "");
  assert_contains(screen(3), "a running job can look the same");
  dump_four(&usual, STEPS, ROW("s"), "", "", "");
  assert_contains(screen(3), "a running job can look the same");
  dump_four(&usual, STEPS, WORLD("s"), WORLD("."), WORLD("."), WORLD("."));
  assert_contains(screen(3), "a running job can look the same");
  dump_four(&usual, STEPS, WORLD("s"), WORLD("s"), WORLD("s"), WORLD("s"));
  assert_diagnosis(3, "{'culprits': []}", NULL);
  dump_four(&usual, STEPS, WORLD("t"), WORLD("t"), WORLD("q"), WORLD("t"));
  assert_diagnosis(1, "{'cause': 'unfinished', 'culprits': []}", NULL);
  const style gloo = {"job/trace_", "gloo", NULL, 2, 1000};
  dump_four(&gloo, STEPS, WORLD("."), WORLD("q"), WORLD("."), WORLD("."));
  assert_diagnosis(3, "{'unfinished': [1]}", NULL);
  // Gloo retires what has timed out.
  dump_four(&gloo, STEPS, WORLD("."), "", WORLD("."), WORLD("."));
  assert_diagnosis(3, "{'cause': 'absent', 'culprits': [1]}", "deadlock");
}

// A mesh of any shape, in which one rank stalls, and ring buffers of any length.
static void a_planted_stall_is_found_in_any_mesh(void **state) {
  for (uint64_t seed = 1; seed <= 12; seed++) {
    const int columns = 2 + (int)(rh_mix(seed) % 7),
              ranks = columns * (seed == 1 ? 60 : 2 + (int)(seed % 4));
    const int stalled = (int)(rh_mix(seed + 100) % (uint64_t)ranks);
    start_job();
    for (int rank = 0; rank < ranks; rank++) {
      const style s = {"job/trace_", "nccl", NULL, columns, 4 + rh_mix(seed + (uint64_t)rank) % 12};
      dump(&s, rank, STEPS,
           rank == stalled                       ? ""
           : rank / columns == stalled / columns ? ROW("s") COLUMN("q")
                                                 : ROW(".") COLUMN("s") WORLD("q"));
    }
    assert_diagnosis(1, rh_format("{'cause': 'absent', 'culprits': [%d]}", stalled).text,
                     seed < 3 ? "deadlock" : NULL);
    assert_in_range(strtol(shell("rehearse diagnose job | wc -l").out, NULL, 10), 6, 16);
  }
}

static void real_dumps_are_diagnosed_as_they_happened(void **state) {
  skip_without_shared("data/flight-recorder");
  static const char *const cases[][3] = {{"healthy", "[]", "completed"},
                                         {"absent-rank", "[2]", "deadlock"},
                                         {"absent-rank-json", "[2]", "deadlock"},
                                         {"cycle", "[1, 2]", "deadlock"}};
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    shell_expecting(0, "ln -sfn $SOURCE/../shared/data/flight-recorder/%s job", cases[i][0]);
    assert_diagnosis(i > 0, rh_format("{'culprits': %s}", cases[i][1]).text, cases[i][2]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_healthy_job_becomes_one_loop_for_all_ranks),
      shell_test(the_rank_that_stalled_is_told_from_those_it_holds_up),
      shell_test(the_line_is_that_of_the_call_in_the_reproducer),
      shell_test(a_hang_in_a_collective_of_no_elements_is_found),
      shell_test(calls_behind_those_that_the_engine_ends_are_not_lost),
      shell_test(those_who_left_their_order_are_blamed_for_a_cycle),
      shell_test(the_first_disagreement_is_found),
      shell_test(sizes_that_may_differ_are_no_mismatch),
      shell_test(sizes_that_cannot_differ_are_a_mismatch),
      shell_test(batches_of_sends_and_receives_run_together),
      shell_test(if_all_calls_match_it_names_who_never_finished),
      shell_test(a_missing_rank_is_blamed_only_if_no_other_is),
      shell_test(groups_of_one_name_are_told_apart_by_their_ranks),
      shell_test(numbers_that_drift_apart_are_not_trusted),
      shell_test(dumps_of_different_moments_are_no_hang),
      shell_test(a_planted_stall_is_found_in_any_mesh),
      shell_test(real_dumps_are_diagnosed_as_they_happened),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
