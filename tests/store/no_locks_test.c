// The database on a file system that has no locks, which SQLite's hook for system calls plays.
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

#include "store/store.h"
#include "support/database.h"
#include "support/program.h"

static int lock_error;

static int fcntl_without_locks(int file, int command, ...) {
  va_list arguments;
  va_start(arguments, command);
  void *argument = va_arg(arguments, void *);
  va_end(arguments);
  if (command != F_SETLK && command != F_SETLKW && command != F_GETLK)
    return fcntl(file, command, argument);
  errno = lock_error;
  return -1;
}

static void prepare(int error) {
  sqlite3_vfs *files = sqlite3_vfs_find(NULL);
  lock_error = error;
  files->xSetSystemCall(files, "fcntl", (sqlite3_syscall_ptr)fcntl_without_locks);
  write_file("s.yaml", "scenario: 1\ndevices: 2\nbuffers: {x: {count: 4, init: 1}}\n"
                       "thunks: [all_reduce: {in: x}]\n");
}

static int call_many_at_once(const char *words) {
  int failures = 0;
  for (int i = 0; i < 12; i++)
    if (fork() == 0)
      _exit(call_main(words));
  for (int status; wait(&status) > 0;)
    failures += status != 0;
  return failures;
}

static void writers_take_turns_and_leave_no_lock(void **state) {
  prepare(ENOSYS);
  const reply printed = in_child(call_many_at_once, "run s.yaml --repeat 3");
  require(printed.status == 0, "%s", printed.err);
  assert_string_equal(shell_expecting(0, "ls results").out, "rehearse.db\n");
  assert_answer("SELECT count(*), (SELECT count(*) FROM ops) FROM runs", "36,72");
}

static int delete_and_die(const char *path) {
  rh_store store;
  return rh_failed(rh_store_open(&store, path, RH_STORE_WRITE)) ||
         rh_failed(rh_store_execute(&store, "BEGIN; DELETE FROM runs")) ||
         sqlite3_db_cacheflush(store.db);
}

static void a_dead_writer_loses_its_lock_and_its_work(void **state) {
  prepare(ENOLCK);
  assert_int_equal(in_child(call_main, "run s.yaml").status, 0);
  assert_int_equal(in_child(delete_and_die, DATABASE).status, 0);
  shell_expecting(0, "test -L " DATABASE ".lock -a -s " DATABASE "-journal");
  assert_contains(in_child(call_main, "show mock").out, "PASS  s");
  assert_string_equal(shell_expecting(0, "ls results").out, "rehearse.db\n");
}

static void a_holder_on_another_host_keeps_its_lock_and_is_named(void **state) {
  rh_store store;
  prepare(ENOSYS);
  assert_ok(rh_store_open(&store, "a.db", RH_STORE_WRITE));
  store.lock_timeout_ms = 20;
  assert_int_equal(symlink("99999999 node3 1", "a.db.lock"), 0);
  assert_fails(rh_store_begin(&store), RH_UNAVAILABLE, "process 99999999 on node3 has kept");
  assert_int_equal(unlink("a.db.lock"), 0);
  assert_ok(rh_store_end(&store, rh_store_begin(&store)));
  rh_store_close(&store);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(writers_take_turns_and_leave_no_lock),
      shell_test(a_dead_writer_loses_its_lock_and_its_work),
      shell_test(a_holder_on_another_host_keeps_its_lock_and_is_named),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
