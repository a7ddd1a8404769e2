// Allocations fail in turn under the program's commands. A command prints what it usually does, or
// exits with 4 and says that memory ran out. Nothing leaks, and no run is half recorded.
#include "allocator.h"
#include "cli/commands/commands.h"
#include "cli/print/bench_table.h"
#include "cli/print/output.h"
#include "import/recording/to_scenario.h"
#include "support/inspection.h"
#include "support/program.h"

static sqlite3_mem_methods sqlite_memory;
static long sqlite_stride; // it makes thousands in a command, so only one in so many counts
static long sqlite_count;
static bool waits_for_sqlite; // no allocation counts before SQLite's first

static void *resize_for_sqlite(void *old, int size) {
  const bool was_counting = allocator.is_counting || waits_for_sqlite;
  waits_for_sqlite = false;
  allocator.is_counting = was_counting && ++sqlite_count % sqlite_stride == 0;
  void *memory = old ? sqlite_memory.xRealloc(old, size) : sqlite_memory.xMalloc(size);
  allocator.is_counting = was_counting;
  return memory;
}

static void *allocate_for_sqlite(int size) {
  return resize_for_sqlite(NULL, size);
}

// When one of these fails the program ends, so they have a test of their own.
static void *allocate_for_jansson(size_t size) {
  const bool was_counting = allocator.is_counting;
  allocator.is_counting = false;
  void *memory = malloc(size);
  allocator.is_counting = was_counting;
  return memory;
}

static int id_count;

// Runs get the same ids each time. A seed would not do, since SQLite draws on its own generator
// too, and a failure that it gets over can change how often. Hidden, this one is not SQLite's.
__attribute__((visibility("hidden"))) void sqlite3_randomness(int N, void *P) {
  memset(P, ++id_count, (size_t)N);
}

static void start_failing(long failing) {
  id_count = 0;
  sqlite_count = 0;
  fail_allocation(failing);
}

// As `main` does, but with a store that may be open already, which spares most of the time.
static int invoke(rh_store *store, const char *words) {
  command_line line;
  const rh_command *command;
  rh_invocation call = {.store = *store};
  split_words(words, &line);
  rh_status status = rh_command_find(line.argv[1], &command);
  if (!rh_failed(status))
    status = rh_invocation_parse(&call, command, line.argc - 1, line.argv + 1);
  rh_invocation_report(&call, rh_failed(status) ? status : command->run(&call));
  rh_invocation_report(&call, rh_output_flush());
  if (!store->db)
    rh_store_close(&call.store);
  rh_arena_free(&call.arena);
  return (int)call.exit;
}

// The reply is valid until the next call. library_test.c has what comes before a run is recorded.
static reply attempt(rh_store *store, const char *words, long failing) {
  static char texts[2][LONGEST_OUTPUT];
  FILE *const kept[] = {stdout, stderr};
  FILE *out = fmemopen(memset(texts[0], 0, 1), LONGEST_OUTPUT, "w");
  FILE *err = fmemopen(memset(texts[1], 0, 1), LONGEST_OUTPUT, "w");
  require(out && err, "cannot catch the output");
  // After a failure SQLite may have dropped the schema, and reading it again would shift the count.
  if (store->db)
    assert_ok(rh_store_execute(store, "SELECT 1 FROM runs LIMIT 0"));
  stdout = out;
  stderr = err;
  start_failing(failing);
  waits_for_sqlite = strncmp(words, "run ", 4) == 0;
  allocator.is_counting = !waits_for_sqlite;
  const int status = invoke(store, words);
  allocator.is_counting = waits_for_sqlite = false;
  stdout = kept[0];
  stderr = kept[1];
  assert_int_equal(fclose(out) | fclose(err), 0);
  return (reply){status, texts[0], texts[1]};
}

static bool says_no_memory(const char *text) {
  return strstr(text, "out of memory") || strstr(text, "Cannot allocate memory");
}

// A run that memory ends is recorded with the outcome `limit`, and exits with 3.
static bool assert_honest(reply printed, reply usual, const char *words, long failing) {
  const bool is_usual = printed.status == usual.status && strcmp(printed.out, usual.out) == 0;
  require(is_usual || (printed.status == 4 && says_no_memory(printed.err)) ||
              (printed.status == 3 && says_no_memory(printed.out)),
          "%s, without allocation %ld, exited with %d:\n%s%s", words, failing, printed.status,
          printed.err, printed.out);
  return is_usual;
}

static reply keep_usual(reply printed, const char *part) {
  static char text[LONGEST_OUTPUT];
  require(strstr(printed.out, part), "'%s' is not in:\n%s%s", part, printed.out, printed.err);
  snprintf(text, sizeof text, "%s", printed.out);
  return (reply){printed.status, text};
}

// Empties the store, and gives how many rows it had.
static long take_rows(const rh_store *store) {
  const sqlite3_int64 before = sqlite3_total_changes64(store->db);
  assert_true(sqlite3_get_autocommit(store->db));
  long any = 0;
  sqlite3_exec(store->db, "SELECT 1 FROM runs UNION SELECT 1 FROM scenarios", add_up, &any, NULL);
  if (any)
    assert_ok(rh_store_execute(store, "PRAGMA foreign_keys = ON; DELETE FROM runs;"
                                      " DELETE FROM scenarios; DELETE FROM contents"));
  return (long)(sqlite3_total_changes64(store->db) - before);
}

typedef enum store_use {
  OPENS,  // a store of its own, if it needs one
  READS,  // the released runs
  WRITES, // into an empty store
} store_use;

static void sweep_by(long step, store_use use, const char *words, const char *part) {
  rh_store store = {0};
  // The C library keeps some of what it allocates the first time.
  if (use == OPENS)
    attempt(&store, words, 0);
  const long live = allocator.live;
  if (use != OPENS)
    assert_ok(use == READS ? rh_store_open(&store, "released.db", RH_STORE_READ)
                           : rh_store_open_memory(&store, "memory"));
  const reply usual = keep_usual(attempt(&store, words, 0), part);
  const long rows = use == WRITES ? take_rows(&store) : 0;
  long failing = 1 - step;
  long failures = 0;
  do {
    failing += step;
    const reply printed = attempt(&store, words, failing);
    const bool is_usual = assert_honest(printed, usual, words, failing);
    const long kept = use == WRITES ? take_rows(&store) : 0;
    require(kept == rows || (!is_usual && (!kept || printed.status != usual.status)),
            "%s, without allocation %ld, recorded %ld rows", words, failing, kept);
    failures += !is_usual;
  } while (allocator.count >= failing);
  rh_store_close(&store);
  assert_true(failures > 0);
  require(allocator.live == live, "%s leaks %ld blocks", words, allocator.live - live);
}

static void sweep(store_use use, const char *words, const char *part) {
  sweep_by(stride(1, 11), use, words, part);
}

static void prepare(void) {
  shell_expecting(0, "cp \"$SOURCE\"/tests/store/released/* .");
  restore_release(1, "old.db");
  restore_release(3, "released.db");
  write_file("sum.yaml", "scenario: 1\ndevices: 2\nbuffers: {x: {count: 2, init: i}}\n"
                         "thunks: [repeat: {times: 1, do: [all_reduce: {in: x}]}]\n");
  shell_expecting(0, "rehearse merge old.db --db released.db"
                     " && rehearse run sum.yaml --db sum.db");
}

static void recording(void **state) {
  prepare();
  sweep(WRITES, "run sum.yaml --backend sim", "PASS");
  sweep(WRITES, "run locks.yaml --schedule locks.schedule", "wait cycle");
  sweep(WRITES, "import all_reduce.txt", "2 runs added");
  sweep(WRITES, "merge sum.db", "1 run added");
}

static void planning(void **state) {
  setenv("REHEARSE_THREADS", "1", 1);
  write_file("config.json", "{\"model_type\": \"gpt2\", \"n_layer\": 2}");
  sweep_by(
      stride(61, 307), WRITES,
      "plan --model . --devices 2 --sequence 8 --global-batch 1 --cp 1 --vpp 1 --recompute none "
      "--top 1 -o step.yaml",
      "peak memory");
  unsetenv("REHEARSE_THREADS");
}

static void describing(void **state) {
  prepare();
  sweep(OPENS, "runs --db old.db --json", "deadlock");
  sweep(READS, "show bench --json", "all_reduce_perf");
  sweep(READS, "show locks --json", "wait cycle");
  sweep(READS, "query SELECT(zeroblob(9)),1e999,(tag)FROM(runs)", "locks");
}

static void comparing(void **state) {
  prepare();
  sweep(READS, "compare 4eb8f3c3 a23a278e", "values differ");
  sweep(READS, "compare imported bench", "0.8086");
}

static void importing_hlo(void **state) {
  shell_expecting(0, "cp \"$SOURCE\"/tests/fuzz/corpus/hlo/* .");
  sweep(OPENS, "import collectives -o -", "thunks:");
  sweep(OPENS, "import control -o -", "thunks:");
  sweep(OPENS, "import pipeline -o -", "thunks:");
  sweep(OPENS, "import kernels -o -", "thunks:");
}

static void reading_logs(void **state) {
  shell_expecting(0, "cp \"$SOURCE\"/tests/fuzz/corpus/logs/* .");
  sweep(WRITES, "diagnose absent", "roadcast");
}

// An input of the corpus has the files of all ranks, with a line of ==== between two.
static void reading_dumps(void **state) {
  shell_expecting(0,
                  "for job in cycle json; do mkdir $job && csplit -s --suppress-matched -n 1"
                  " -f $job/trace_ \"$SOURCE\"/tests/fuzz/corpus/pickle/$job /^====$/ {*}; done");
  sweep(OPENS, "import cycle -o -", "thunks:");
  sweep(OPENS, "import json -o -", "broadcast");
}

static void reading_traces(void **state) {
  prepare();
  shell_expecting(0, "mkdir job && csplit -s --suppress-matched -n 1 -f job/rank"
                     " \"$SOURCE\"/tests/fuzz/corpus/profiler/collectives /^====$/ {*}");
  sweep(WRITES, "import job -o -", "thunks:");
}

static void a_recording_is_written_whole_or_not_at_all(void **state) {
  const rh_recorded_event sync = rh_plain_event(RH_THUNK_SYNC, 0, RH_NONE);
  long failing = 0;
  do {
    rh_arena arena = {0};
    rh_recording recording;
    rh_recorded_scenario scenario;
    fail_allocation(++failing);
    rh_status status = rh_recording_open(&recording, &arena, 1);
    if (!rh_failed(status))
      status = rh_recording_add_event(&recording, &sync);
    if (!rh_failed(status))
      status = rh_recording_to_scenario(&recording, &scenario);
    allocator.is_counting = false;
    if (rh_failed(status))
      require(says_no_memory(rh_status_message(status)), "%s", rh_status_message(status));
    else
      assert_contains(scenario.text, "sync: {}");
    rh_status_free(status);
    rh_arena_free(&arena);
  } while (allocator.count >= failing);
}

static void a_table_does_not_lose_its_algorithms(void **state) {
  rh_budget none = {0};
  rh_arena arena = {.budget = &none};
  rh_bench_table table = {
      .setup = &(rh_bench_setup){.is_real = false}, .methods.arena = &arena, .rows = 1};
  const rh_measured_row row = {.bytes = 8, .type = RH_F32};
  assert_fails(rh_bench_table_add(&table, &row, "", &(rh_algorithm_use){.algorithm = "ring"}),
               RH_RESOURCE_EXHAUSTED, "out of memory");
}

static long *count_in_child;

static int call_short_of_memory(const char *words) {
  setenv("TMPDIR", ".", 1);
  start_failing(*count_in_child);
  const int status = call_main(words);
  *count_in_child = allocator.count;
  return status;
}

// Here Jansson's allocations fail too. They are most of those that are counted.
static void the_whole_program(void **state) {
  static const char *const commands[] = {"show locks --json --db released.db",
                                         "run sum.yaml --backend sim --db copy.db"};
  prepare();
  count_in_child =
      mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  for (size_t i = 0; i < RH_LENGTH(commands); i++) {
    *count_in_child = 0;
    const reply usual = keep_usual(in_child(call_short_of_memory, commands[i]), "run");
    const long count = *count_in_child;
    for (long failing = count; failing > 0; failing -= stride(count / 30, count / 15)) {
      unlink("copy.db");
      *count_in_child = failing;
      assert_honest(in_child(call_short_of_memory, commands[i]), usual, commands[i], failing);
    }
  }
}

int main(void) {
  sqlite_stride = stride(41, 41);
  sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_memory);
  sqlite3_mem_methods methods = sqlite_memory;
  methods.xMalloc = allocate_for_sqlite;
  methods.xRealloc = resize_for_sqlite;
  sqlite3_config(SQLITE_CONFIG_MALLOC, &methods);
  json_set_alloc_funcs(allocate_for_jansson, free);
  const struct CMUnitTest tests[] = {
      shell_test(recording),
      shell_test(planning),
      shell_test(describing),
      shell_test(comparing),
      shell_test(importing_hlo),
      shell_test(reading_logs),
      shell_test(reading_dumps),
      shell_test(reading_traces),
      cmocka_unit_test(a_recording_is_written_whole_or_not_at_all),
      cmocka_unit_test(a_table_does_not_lose_its_algorithms),
      shell_test(the_whole_program),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
