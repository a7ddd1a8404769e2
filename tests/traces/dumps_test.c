// `diagnose` and `import` of Flight Recorder dumps, which the tests write themselves.
#include <stdio.h>
#include <unistd.h>

#include "base/map.h"
#include "diagnoses.h"

// Four ranks: group 0 has all, 1 and 2 are the rows {0,1} and {2,3}, and 3 and 4 the columns.
#define MESH                                                                                   \
  "{\"0\": {\"desc\": \"default_pg\", \"ranks\": \"[0, 1, 2, 3]\"}, \"1\": {\"ranks\": \"[0, " \
  "1]\"}, \"2\": {\"ranks\": \"[2, 3]\"}, \"3\": {\"ranks\": \"[0, 2]\"}, \"4\": {\"ranks\": " \
  "\"[1, 3]\"}}"

typedef struct style {
  const char *path; // up to the rank
  const char *backend;
  const char *configuration;
  int columns;
  size_t kept; // by the ring buffer
} style;

static const style usual = {"job/trace_", "nccl", MESH, 2, 1000};

static void put_text(FILE *file, const char *text) {
  const uint32_t length = (uint32_t)strlen(text);
  fputc('X', file);
  fwrite(&length, sizeof length, 1, file);
  fputs(text, file);
}

static void put_pickle(FILE *file, json_t *json) {
  const int64_t whole = json_integer_value(json);
  if (json_is_string(json))
    put_text(file, json_string_value(json));
  else if (json_is_boolean(json))
    fputs(json_is_true(json) ? "\x88" : "\x89", file);
  else
    fputs(json_is_integer(json) ? "\x8a\x08" : json_is_array(json) ? "](" : "}(", file);
  if (json_is_integer(json))
    fwrite(&whole, sizeof whole, 1, file);
  for (size_t i = 0; i < json_array_size(json); i++)
    put_pickle(file, json_array_get(json, i));
  for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
    put_text(file, json_object_iter_key(at));
    put_pickle(file, json_object_iter_value(at));
  }
  fputs(json_is_array(json) ? "e" : json_is_object(json) ? "u" : "", file);
}

static json_t *sizes_of(long count) {
  return count ? json_pack("[[i, I]]", 1, (json_int_t)count) : json_array();
}

// A call is "GROUP STATE NAME/IN/OUT". GROUP is w, r or c: the world, the rank's row or its column.
// STATE is . completed, s started, q queued, t timed out, or + for one of a batch, which the next
// entry continues. The source line is 10 times the group's place in "wrc", plus 10.
static json_t *entry_of(const style *s, int rank, char *call, int (*numbers)[2], bool continues) {
  const int local = (int)strcspn("wrc", (char[]){call[0], 0});
  const int rows = s->configuration ? 2 : 1000;
  const int group = local == 0   ? 0
                    : local == 1 ? 1 + rank / s->columns
                                 : 1 + rows + rank % s->columns;
  char *sizes = call + strcspn(call, "/");
  const long in = *sizes ? strtol(sizes + 1, NULL, 10) : 0;
  const long out = *sizes ? strtol(strrchr(sizes, '/') + 1, NULL, 10) : 0;
  const bool is_gloo = strcmp(s->backend, "gloo") == 0;
  *sizes = '\0';
  numbers[local][strpbrk(call, "<>") != NULL] += !continues;
  return json_pack(
      "{s:[{s:s, s:i}, {s:s, s:i}], s:i, s:[s, s], s:i, s:i, s:s++, s:o, s:[s], s:o, s:s, s:b}",
      "frames", "filename", "/env/site-packages/torch/distributed/distributed_c10d.py", "line", 1,
      "filename", "train.py", "line", 10 * local + 10, "pg_id", local, "process_group",
      rh_phrase_of("%d", group).text, "undefined", "collective_seq_id", numbers[local][0],
      "p2p_seq_id", numbers[local][1], "profiling_name", s->backend, ":", call + 2, "input_sizes",
      sizes_of(in), "input_dtypes", "Float", "output_sizes", sizes_of(out), "state",
      call[1] == '.' && !is_gloo ? "completed"
      : call[1] == 's'           ? "started"
                                 : "scheduled",
      "retired", call[1] == '.' || call[1] == 't');
}

// Each call ends with a semicolon. A path with ".json" in it gets JSON, and any other a pickle.
static void dump_as(const style *s, int rank, const char *path, const char *calls) {
  char *copy = strdup(calls), *rest = copy;
  int numbers[3][2] = {{0}};
  json_t *entries = json_array();
  bool continues = false;
  json_int_t record = 0;
  for (char *call; (call = strsep(&rest, ";")) && *call; continues = call[1] == '+') {
    json_t *entry = entry_of(s, rank, call, numbers, continues);
    json_object_set_new(entry, "record_id", json_integer(record++));
    json_array_append_new(entries, entry);
    if (json_array_size(entries) > s->kept)
      json_array_remove(entries, 0);
  }
  json_t *root = json_pack("{s:s, s:o, s:o}", "version", "2.10", "pg_config",
                           json_loads(s->configuration ? s->configuration : "{}", 0, NULL),
                           "entries", entries);
  FILE *file = fopen(path, "wb");
  require(file && root, "%s cannot be written", path);
  if (strstr(path, ".json")) {
    json_dumpf(root, file, JSON_INDENT(1));
  } else {
    fputs("\x80\x02", file);
    put_pickle(file, root);
    fputc('.', file);
  }
  fclose(file);
  json_decref(root);
  free(copy);
}

static void dump(const style *s, int rank, const char *history, const char *calls) {
  rh_arena arena = {0};
  rh_text text = {.arena = &arena};
  rh_text_add(&text, "%s%s", history, calls);
  dump_as(s, rank, rh_phrase_of("%s%d", s->path, rank).text, text.data);
  rh_arena_free(&arena);
}

// NULL leaves a rank without a dump.
static void dump_four(const style *s, const char *history, const char *a, const char *b,
                      const char *c, const char *d) {
  const char *const endings[] = {a, b, c, d};
  start_job();
  for (int rank = 0; rank < 4; rank++)
    if (endings[rank])
      dump(s, rank, history, endings[rank]);
}

#define ROW(state) "r" state "all_reduce/8;"
#define COLUMN(state) "c" state "all_reduce/16;"
#define WORLD(state) "w" state "all_reduce/1;"
#define STEP ROW(".") COLUMN(".") WORLD(".")
#define STEPS STEP STEP STEP STEP

static void a_healthy_job_becomes_one_loop_for_all_ranks(void **state) {
  dump_four(&usual, STEPS, "", "", "", "");
  assert_diagnosis(0, "{'verdict': 'healthy', 'culprits': [], 'findings': [], 'notes': []}",
                   "completed");
  assert_lines(shell_expecting(0, "rehearse import job --json"),
               "{'kind': 'flight-recorder', 'devices': 4, 'collectives': {'all_reduce': 20}}");
  assert_string_equal(shell("grep -c -e all_reduce -e when: whole.yaml; grep times whole.yaml").out,
                      "3\n      times: 4\n");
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
#define UNEVEN(part)                                                               \
  "w.all_to_all/" part "/9;w.all_gather/" part "/10;w.reduce_scatter/10/" part ";" \
  "w+_broadcast_oop/1;w+_broadcast_oop/9;w.coalesced;w+_reduce_oop/3;w.REDUCE_SCATTER_coalesced;"
  dump_four(&usual, STEP, UNEVEN("1") "w.gather/2/8;", UNEVEN("2") "w.gather/2/0;",
            UNEVEN("3") "w.gather/2/0;", UNEVEN("4") "w.gather/2/0;");
  assert_diagnosis(0, "{'verdict': 'healthy'}", "completed");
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
  dump_four(&usual, STEP, SWAP("0", "1", "s"), "", "", "");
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
  dump_four(&usual, STEPS, ROW(".") WORLD("q"), ROW(".") WORLD("q"), ROW("q") WORLD("q"),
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
    assert_diagnosis(0, "{'verdict': 'healthy', 'missing': [1]}", "completed");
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
    dump_as(&usual, rank, rh_phrase_of("job/%d.json", rank).text,
            rank > 1 ? WORLD(".") "w.broadcast/3;"
            : rank   ? WORLD(".") "w.gather/5;w.broadcast/3;"
                     : WORLD(".") "w.scatter/5;w.broadcast/3;");
  shell_expecting(0, "sed -i 's/:scatter/:send 0->1/; s/:gather/:recv 1<-0/' job/*");
  assert_diagnosis(0, "{'verdict': 'healthy', 'notes': []}", "completed");
}

static void dumps_of_different_moments_are_no_hang(void **state) {
  dump_four(&usual, STEPS, ROW("s"), STEP STEP ROW("s"), STEP, STEP ROW("."));
  assert_diagnosis(0, "{'verdict': 'healthy'}", "completed");
  const style gloo = {"job/trace_", "gloo", NULL, 2, 1000};
  dump_four(&gloo, STEPS, WORLD("."), WORLD("q"), WORLD("."), WORLD("."));
  assert_diagnosis(0, "{'verdict': 'healthy', 'unfinished': [1]}", NULL);
  // Gloo retires what has timed out.
  dump_four(&gloo, STEPS, WORLD("."), "", WORLD("."), WORLD("."));
  assert_diagnosis(3, "{'cause': 'absent', 'culprits': [1]}", "deadlock");
}

static void ranks_and_hosts_come_from_any_names(void **state) {
  static const char *const names[][4] = {
      {"gpu7_trace_0", "gpu7_trace_1", "gpu12_trace_2", "gpu12_trace_3"},
      {"trace_0_gpu7.json", "trace_1_gpu7.json", "trace_2_gpu12.json", "trace_3_gpu12.json"},
      {"gpu7-rank0.9001.pkl", "gpu7-rank1.9002.pkl", "gpu12-rank2.77.pkl", "gpu12-rank3.78.pkl"},
      {"gpu7/2025_0_51", "gpu7/2025_1_52", "gpu12/2025_2_53", "gpu12/2025_3_54"}};
  for (size_t i = 0; i < RH_LENGTH(names); i++) {
    shell_expecting(0, "rm -rf job && mkdir -p job/gpu7 job/gpu12 && echo notes >job/README");
    for (int rank = 0; rank < 4; rank++)
      dump_as(&usual, rank, rh_phrase_of("job/%s", names[i][rank]).text,
              rank == 2 ? STEP : STEP WORLD("s"));
    assert_diagnosis(1, "{'culprits': [2], 'hosts': ['gpu12'], 'unreadable': []}", NULL);
  }
  shell_expecting(0, "mkdir two && cp -r job/gpu7 two/a && cp -r job/gpu7 two/b");
  assert_contains(shell_expecting(2, "rehearse diagnose two").err, "are both dumps of rank 0");
  assert_lines(shell_expecting(0, "rehearse import two --json"),
               "{'source': 'two/a/'}, {'source': 'two/b/'}");
}

static void a_bad_dump_is_listed_and_does_not_stop_the_rest(void **state) {
  static const struct {
    const char *command;
    const char *fault;
  } cases[] = {
      {"head -c 40 job/trace_0", "byte 40: the pickle is cut short"},
      {"printf '\\200\\2cbuiltins\\nlen\\n.'",
       "byte 2: opcode 0x63 would build an object or call something"},
      {"printf '\\200\\2))R.'", "byte 4: opcode 0x52 would build"},
      {"printf '\\200\\2N'; yes | head -99 | tr -d '\\n' | tr y '\\205'", "past the nesting limit"},
      {"printf '\\200\\2Nr\\377\\377\\377\\177.'", "byte 3: the pickle's memo skips ahead"},
      {"printf '\\200\\2h\\1.'", "byte 2: the pickle is damaged"},
      {"printf '\\200\\2]q\\0h\\0a.'", "this is no Flight Recorder dump"},
      {"printf '{\"pg_config\": {},\\n \"entries\": [{]}'", "line 2, column 15"},
      {"printf '{\"pg_config\": {}, \"entries\": [{}]}'", "entry 0: it has no profiling_name"},
      {"true", "the file is empty"},
      {"echo Killed", "this is no pickle or JSON"}};
  dump_four(&usual, STEP, WORLD("s"), "", WORLD("s"), NULL);
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    shell_expecting(0, "(%s) >job/trace_3", cases[i].command);
    const char *said = screen(1);
    assert_contains(said, "culprit: rank 1\n");
    assert_contains(said, "unreadable: job/trace_3: ");
    assert_contains(said, cases[i].fault);
  }
  shell_expecting(0, "head -c 40 job/trace_0 >job/trace_3");
  assert_contains(shell_expecting(0, "rehearse import job").out,
                  "unreadable: job/trace_3: byte 40");
  assert_contains(shell_expecting(2, "rehearse diagnose job/trace_3").err, "job/trace_3: byte 40");
  assert_contains(shell_expecting(2, "cat job/trace_0 | rehearse diagnose /dev/fd/0").err,
                  "a dump must be a file");
  assert_contains(shell_expecting(2, "rehearse diagnose job -o job/trace_0").err,
                  "would replace one of the inputs");
}

static void unknown_words_are_noted(void **state) {
  dump_four(&usual, "w.shuffle/1;" STEP, "", "", "", "");
  shell_expecting(0, "LC_ALL=C sed -i 's/Float/Posit/g' job/*");
  const char *said = screen(0);
  assert_contains(said,
                  "  note: unknown calls, such as 'nccl:shuffle', are taken to match any other\n"
                  "  note: unknown types, such as 'Posit', are taken as bytes\n");
}

static void names_stay_text(void **state) {
  const style named = {"job/trace_", "nccl", "{\"0\": {\"desc\": \"a\\n  culprit: \\\"b\\\" #\"}}",
                       2, 9};
  dump_four(&named, STEP, WORLD("s"), "", WORLD("s"), WORLD("s"));
  // A name of the same length, so that the pickles stay whole.
  shell_expecting(0, "LC_ALL=C sed -i 's/train.py/\\x1b[\\n  \"}\\xff/g' job/*");
  const char *said = screen(1);
  assert_contains(said, "on group 0 (a   culprit: \"b\" #), 1 x f32, at \\x1b[   \"}\\xff:10,");
  assert_diagnosis(1, "{'culprits': [1]}", "deadlock");
  assert_contains(shell("rehearse diagnose job --json").out, "\\u001B[\\n  \\\"}\xef\xbf\xbd:10");
  assert_contains(shell("cat small.yaml").out, "name: \"\\u001b[\\u000a  \\\"}\\ufffd:10\"");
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
    assert_diagnosis(1, rh_phrase_of("{'cause': 'absent', 'culprits': [%d]}", stalled).text,
                     seed < 3 ? "deadlock" : NULL);
    assert_in_range(strtol(shell("rehearse diagnose job | wc -l").out, NULL, 10), 6, 16);
  }
}

static void real_dumps_are_diagnosed_as_they_happened(void **state) {
  if (access(SOURCE_FOLDER "/../shared/data/flight-recorder", R_OK) != 0) {
    print_message("../shared/data is absent\n");
    skip();
  }
  static const char *const cases[][3] = {{"healthy", "[]", "completed"},
                                         {"absent-rank", "[2]", "deadlock"},
                                         {"absent-rank-json", "[2]", "deadlock"},
                                         {"cycle", "[1, 2]", "deadlock"}};
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    shell_expecting(0, "ln -sfn $SOURCE/../shared/data/flight-recorder/%s job", cases[i][0]);
    assert_diagnosis(i > 0, rh_phrase_of("{'culprits': %s}", cases[i][1]).text, cases[i][2]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_healthy_job_becomes_one_loop_for_all_ranks),
      shell_test(the_rank_that_stalled_is_told_from_those_it_holds_up),
      shell_test(those_who_left_their_order_are_blamed_for_a_cycle),
      shell_test(the_first_disagreement_is_found),
      shell_test(sizes_that_may_differ_are_no_mismatch),
      shell_test(batches_of_sends_and_receives_run_together),
      shell_test(if_all_calls_match_it_names_who_never_finished),
      shell_test(a_missing_rank_is_blamed_only_if_no_other_is),
      shell_test(groups_of_one_name_are_told_apart_by_their_ranks),
      shell_test(numbers_that_drift_apart_are_not_trusted),
      shell_test(dumps_of_different_moments_are_no_hang),
      shell_test(ranks_and_hosts_come_from_any_names),
      shell_test(a_bad_dump_is_listed_and_does_not_stop_the_rest),
      shell_test(unknown_words_are_noted),
      shell_test(names_stay_text),
      shell_test(a_planted_stall_is_found_in_any_mesh),
      shell_test(real_dumps_are_diagnosed_as_they_happened),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
