// The program among other writers, killed, out of room, and given files that are not its own.
#include <linux/capability.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "runtime/job/job.h"
#include "store/record.h"
#include "support/inspection.h"
#include "support/json_match.h"
#include "support/program.h"

// Spare databases go to the test's own folder.
#define SPARING "TMPDIR=$PWD/spare rehearse "

static void prepare(void) {
  write_file("step.yaml", "scenario: 1\n"
                          "params: {gpus: 2, turns: 2}\n"
                          "devices: gpus\n"
                          "buffers: {x: {count: 4, init: device + i}}\n"
                          "thunks: [repeat: {times: turns, do: [all_reduce: {in: x, op: max}]}]\n");
  shell_expecting(0, "cp \"$SOURCE\"/tests/store/released/* . && mkdir spare"
                     " && rehearse run step.yaml --db earlier.db");
}

static void sixty_four_writers_make_one_database_and_its_folder(void **state) {
  prepare();
  // They wait at a pipe, to start together.
  shell_expecting(0, "mkfifo gate && exec 3<>gate && for seed in $(seq 64); do"
                     " (read go <&3; " SPARING "run step.yaml --seed $seed --db new/all/rehearse.db"
                     " || touch failed) & done; seq 64 >&3; wait; test ! -e failed"
                     " && mv new/all results");
  assert_answer("SELECT count(*), count(DISTINCT seed), (SELECT count(*) FROM ops) FROM runs",
                "64,64,256");
  assert_keeps(DATABASE, DATABASE);
}

static void writers_readers_and_merges_share_a_database_that_needs_migrating(void **state) {
  prepare();
  restore_release(1, "old.db");
  shell_expecting(0, "mkdir results && cp old.db " DATABASE " && for i in $(seq 6); do"
                     " for words in 'run step.yaml' 'show old' 'merge earlier.db'"
                     " 'import all_reduce.txt' 'merge " DATABASE " --db copy.db'; do"
                     " (" SPARING "$words || touch failed) & done; done; wait; test ! -e failed");
  assert_answer("SELECT count(*) FROM runs", "12");
  assert_keeps(DATABASE, "old.db");
  assert_keeps("copy.db", "old.db");
  assert_keeps(DATABASE, "copy.db");
}

// Each is too large for SQLite's cache, so it needs its own file to itself while it reads the
// other.
static void opposite_merges_do_not_wait_for_each_other(void **state) {
  prepare();
  shell_expecting(0, "rehearse run step.yaml --backend sim --set turns=12000 --db a.db"
                     " && rehearse run step.yaml --backend sim --set turns=12001 --db b.db");
  shell_expecting(0, "timeout 60 rehearse merge a.db --db b.db &"
                     " timeout 60 rehearse merge b.db --db a.db && wait $!");
  assert_int_equal(assert_keeps("a.db", "b.db"), assert_keeps("b.db", "b.db"));
}

static off_t size_of(const char *path) {
  struct stat about;
  return stat(path, &about) == 0 ? about.st_size : 0;
}

// Kills a writer when a part of its run is in the database, which only the journal can undo.
static void kill_a_writer(void) {
  shell_expecting(0, "mkdir results && cp earlier.db " DATABASE);
  const pid_t writer = fork();
  if (writer == 0) {
    execl(BUILD_FOLDER "/rehearse", "rehearse", "run", "step.yaml", "--backend", "sim", "--set",
          "turns=20000", "--repeat", "20", (char *)NULL);
    _exit(127);
  }
  int status = 0;
  for (off_t committed = size_of(DATABASE);; kill(writer, SIGCONT), usleep(1000)) {
    kill(writer, SIGSTOP);
    require(waitpid(writer, &status, WUNTRACED) == writer && WIFSTOPPED(status), "it got away");
    if (!size_of(DATABASE "-journal"))
      committed = size_of(DATABASE);
    else if (size_of(DATABASE) > committed)
      break;
  }
  kill(writer, SIGKILL);
  waitpid(writer, &status, 0);
}

// Without its capabilities, root is held to a file's mode as anybody is.
static int call_unprivileged(const char *words) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
  const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
  return syscall(SYS_capset, &header, none) == 0 ? call_main(words) : 127;
}

static void assert_unprivileged(const char *words, int status, const char *part) {
  const reply printed = in_child(call_unprivileged, words);
  require(printed.status == status, "%s exited with %d: %s", words, printed.status, printed.err);
  assert_contains(status ? printed.err : printed.out, part);
}

static void the_first_reader_undoes_what_a_killed_writer_left(void **state) {
  prepare();
  kill_a_writer();
  chmod(DATABASE, 0444);
  assert_unprivileged("runs", 4, "a writer was interrupted");
  chmod(DATABASE, 0644);
  assert_contains(shell_expecting(0, "rehearse show mock").out, "PASS  step");
  assert_int_equal(size_of(DATABASE "-journal"), 0);
  assert_answer("SELECT sum(op_count) - (SELECT count(*) FROM ops) FROM runs", "0");
  shell_expecting(0, "rehearse run step.yaml");
  assert_keeps(DATABASE, "earlier.db");
}

static void what_is_read_only_can_be_read_and_is_refused_before_a_run(void **state) {
  prepare();
  shell_expecting(0, "mkdir results && cp earlier.db " DATABASE " && chmod a-w results earlier.db");
  assert_unprivileged("run step.yaml --db earlier.db", 4, "earlier.db: this database is read-only");
  assert_unprivileged("run step.yaml", 4, DATABASE ": its folder is read-only");
  assert_unprivileged("run step.yaml --db results/new.db", 4, "its folder is read-only");
  assert_unprivileged("run step.yaml --db results/new/a.db", 4, "cannot make this folder");
  assert_unprivileged("show --db earlier.db", 0, "PASS  step");
  assert_unprivileged("merge " DATABASE " --db new.db", 0, "1 run added");
  chmod("results", 0);
  assert_unprivileged("runs", 4, DATABASE ": Permission denied");
  shell_expecting(0, "chmod u+rwx results && cmp earlier.db " DATABASE);
}

// The shell counts in blocks of 512 bytes.
#define LIMITED "ulimit -f %ld; " SPARING

static void a_run_that_does_not_fit_goes_to_a_spare_database(void **state) {
  prepare();
  shell_expecting(0, "rehearse run step.yaml --set turns=2000 --db earlier.db"
                     " && mkdir results && cp earlier.db " DATABASE);
  const reply printed =
      shell_expecting(4, LIMITED "run step.yaml --set turns=300,2 --json", size_of(DATABASE) / 512);
  assert_contains(printed.err, DATABASE ": disk I/O error: File too large");
  assert_contains(printed.err, "/spare/rehearse-");
  assert_lines(printed, "{'passed': true, 'op_count': 600}, {'op_count': 4}");
  shell_expecting(0, "cmp earlier.db " DATABASE);
  assert_lines(shell_expecting(0, "rehearse merge spare/* --json"), "{'added': 2}");
}

static void a_run_that_fits_nowhere_is_still_shown(void **state) {
  prepare();
  const reply printed = shell_expecting(4,
                                        LIMITED "run locks.yaml --schedule locks.schedule"
                                                " --db earlier.db",
                                        8L);
  assert_contains(printed.err, "File too large");
  assert_contains(printed.err, "shown, but not recorded");
  assert_contains(printed.out, "locks.yaml:6: deadlock: wait cycle");
  assert_lines(shell_expecting(0, "rmdir spare && rehearse runs --db earlier.db --json"), "{}");
}

static int call_with_no_room(const char *words) {
  return setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}) == 0 ? call_main(words) : 127;
}

static void a_file_that_cannot_be_written_keeps_its_old_text(void **state) {
  static const char *const commands[] = {"import m.hlo -o",
                                         "calibrate all_reduce.txt --machine a100 -o",
                                         "report -o",
                                         "check locks.yaml --schedule",
                                         "check locks.yaml --shrink",
                                         "run step.yaml --trace"};
  prepare();
  write_file("m.hlo", "HloModule m, num_partitions=2\nENTRY e {\n p = f32[4] parameter(0)\n"
                      " ROOT g = f32[8] all-gather(p), replica_groups={}, dimensions={0}\n}\n");
  for (size_t i = 0; i < RH_LENGTH(commands); i++) {
    write_file("spare/old", "the old text\n");
    const reply printed =
        in_child(call_with_no_room, rh_format("%s spare/old --db earlier.db", commands[i]).text);
    require(printed.status == 4, "%s exited with %d: %s", commands[i], printed.status, printed.err);
    assert_string_equal(shell_expecting(0, "cat spare/*").out, "the old text\n");
  }
}

static rh_status record_nothing(rh_store *store) {
  rh_uuid id;
  return rh_store_record(store,
                         &(rh_run_record){"nothing", .backend = "mock", .job = &(rh_job){0},
                                          .result = &(rh_result){0}},
                         &id);
}

static void a_writer_gives_up_on_a_lock_that_stays_and_on_a_changed_file(void **state) {
  rh_store store;
  sqlite3 *reader;
  assert_ok(rh_store_open(&store, "a.db", RH_STORE_WRITE));
  store.lock_timeout_ms = 20;
  sqlite3_open("a.db", &reader);
  assert_int_equal(sqlite3_exec(reader, "BEGIN; SELECT * FROM runs", NULL, NULL, NULL), SQLITE_OK);
  assert_fails(record_nothing(&store), RH_UNAVAILABLE, "has kept this database locked");
  sqlite3_close(reader);
  assert_ok(record_nothing(&store));
  rename("a.db", "b.db");
  assert_fails(record_nothing(&store), RH_UNAVAILABLE, "moved or deleted");
  rename("b.db", "a.db");
  alter("a.db", "PRAGMA user_version = 99");
  assert_fails(record_nothing(&store), RH_INVALID_ARGUMENT, "from a later release");
  rh_store_close(&store);
}

// `-shm` is only SQLite's index of the log, which each reader rebuilds.
#define LIST_FILES "cksum $(find other ! -name '*-shm' -type f | sort)"

// For other/a.db. Nothing beside it changes or appears, and no work is done.
static void assert_refused_untouched(size_t command_count, const char *part) {
  static const char *const commands[] = {"run step.yaml --db",
                                         "runs --db",
                                         "merge",
                                         "merge earlier.db --db",
                                         "show --db",
                                         "compare mock sim --db",
                                         "query SELECT(1) --db",
                                         "check step.yaml --db",
                                         "report -o - --db",
                                         "import all_reduce.txt --db",
                                         "bench all_reduce --devices 2 -e 8 -b 8 --db",
                                         "exec --db other/a.db -- cat"};
  const char *before = shell_expecting(0, LIST_FILES).out;
  for (size_t i = 0; i < RH_MIN_OF(command_count, RH_LENGTH(commands)); i++) {
    const reply printed = in_child(call_main, rh_format("%s other/a.db", commands[i]).text);
    require(printed.status == 2 && !*printed.out, "%s exited with %d: %s%s", commands[i],
            printed.status, printed.out, printed.err);
    assert_contains(printed.err, part);
  }
  assert_string_equal(shell_expecting(0, LIST_FILES).out, before);
  shell_expecting(0, "rm other/*");
}

// Leaves the journal or the log as a crash would.
static int alter_and_die(const char *sql) {
  sqlite3 *db;
  sqlite3_open("other/a.db", &db);
  return sqlite3_exec(db, sql, NULL, NULL, NULL) || sqlite3_db_cacheflush(db);
}

static void a_later_database_is_refused_untouched_by_every_command(void **state) {
  static const char *const changes[] = {
      "PRAGMA user_version = 99; BEGIN; DELETE FROM ops",
      "PRAGMA user_version = 99; PRAGMA journal_mode = WAL",
      "PRAGMA journal_mode = WAL; PRAGMA user_version = 99",
  };
  prepare();
  for (size_t i = 0; i < RH_LENGTH(changes); i++) {
    shell_expecting(0, "mkdir -p other && cp earlier.db other/a.db");
    assert_int_equal(in_child(alter_and_die, changes[i]).status, 0);
    assert_refused_untouched(i ? 4 : SIZE_MAX, "version 99, from a later release");
  }
}

static void a_foreign_file_is_refused_untouched(void **state) {
  static const char *const files[][2] = {
      {"cat step.yaml", "not a results database"},
      {"echo", "not a results database"},
      {"head -c 4096 /dev/zero", "not a results database"},
      {"head -c 90 earlier.db", "damaged or cut short"},
      {"head -c 32768 earlier.db", "damaged or cut short"},
      {"head -c -1 earlier.db", "damaged or cut short"},
  };
  prepare();
  for (size_t i = 0; i < RH_LENGTH(files); i++) {
    shell_expecting(0, "mkdir -p other && %s >other/a.db", files[i][0]);
    assert_refused_untouched(4, files[i][1]);
  }
  in_child(alter_and_die, "CREATE TABLE runs (distance); BEGIN; INSERT INTO runs VALUES (5)");
  assert_refused_untouched(4, "another program's");
  in_child(alter_and_die, "PRAGMA journal_mode = WAL; CREATE TABLE runs (distance)");
  assert_refused_untouched(4, "another program's");
  assert_contains(shell_expecting(2, "rehearse run step.yaml --db other").err, "this is a folder");
  assert_contains(shell_expecting(2, "mkfifo a && rehearse runs --db a").err, "this is a pipe");
  assert_contains(shell_expecting(2, "rehearse runs --db step.yaml/a.db").err, "not a folder");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(sixty_four_writers_make_one_database_and_its_folder),
      shell_test(writers_readers_and_merges_share_a_database_that_needs_migrating),
      shell_test(opposite_merges_do_not_wait_for_each_other),
      shell_test(the_first_reader_undoes_what_a_killed_writer_left),
      shell_test(what_is_read_only_can_be_read_and_is_refused_before_a_run),
      shell_test(a_run_that_does_not_fit_goes_to_a_spare_database),
      shell_test(a_run_that_fits_nowhere_is_still_shown),
      shell_test(a_file_that_cannot_be_written_keeps_its_old_text),
      shell_test(a_writer_gives_up_on_a_lock_that_stays_and_on_a_changed_file),
      shell_test(a_later_database_is_refused_untouched_by_every_command),
      shell_test(a_foreign_file_is_refused_untouched),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
