// Each command that writes to the database meets a fault at each of its writes in turn.
#include <signal.h>

#include "store/read_runs.h"
#include "support/inspection.h"
#include "support/program.h"

#define FAULTY "faulty.db"

// A child takes ten times as long under the sanitizers, so they get a sample of the steps.
#ifdef RH_SANITIZED
#define STRIDE 7
#else
#define STRIDE 1
#endif

typedef enum fault {
  DEATH,     // SIGKILL, with half of the write done
  FULL_DISK, // that call fails, and from then on no file can grow
} fault;

// The child's view of the disk. Writes, syncs, truncations and deletions count as steps.
static struct {
  fault fault;
  long steps_left;
  sqlite3_vfs *real;
  sqlite3_vfs faulty;
  struct wrapped {
    sqlite3_io_methods methods;
    const sqlite3_io_methods *real;
  } files[2]; // the database and its journal
} disk;

static const sqlite3_io_methods *real_methods(const sqlite3_file *file) {
  return ((const struct wrapped *)file->pMethods)->real;
}

static bool step_fails(void) {
  if (--disk.steps_left == 0 && disk.fault == DEATH)
    raise(SIGKILL);
  return disk.steps_left == 0;
}

static int write_faulty(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 at) {
  sqlite3_int64 end = 0;
  real_methods(file)->xFileSize(file, &end);
  if (disk.steps_left == 1)
    real_methods(file)->xWrite(file, bytes, size / 2, at);
  if (step_fails() || (disk.steps_left < 0 && at + size > end))
    return SQLITE_FULL;
  return real_methods(file)->xWrite(file, bytes, size, at);
}

// What a process wrote outlives it, so the real call would only take time.
static int sync_faulty(sqlite3_file *file, int flags) {
  return step_fails() ? SQLITE_FULL : SQLITE_OK;
}

static int truncate_faulty(sqlite3_file *file, sqlite3_int64 size) {
  return step_fails() ? SQLITE_FULL : real_methods(file)->xTruncate(file, size);
}

static int delete_faulty(sqlite3_vfs *vfs, const char *name, int syncs) {
  return strstr(name, FAULTY) && step_fails() ? SQLITE_FULL
                                              : disk.real->xDelete(disk.real, name, syncs);
}

static int open_faulty(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                       int *opened_as) {
  const int code = disk.real->xOpen(disk.real, name, file, flags, opened_as);
  if (code != SQLITE_OK || !name || !strstr(name, FAULTY))
    return code;
  struct wrapped *wrapped = &disk.files[!(flags & SQLITE_OPEN_MAIN_DB)];
  *wrapped = (struct wrapped){*file->pMethods, file->pMethods};
  wrapped->methods.xWrite = write_faulty;
  wrapped->methods.xSync = sync_faulty;
  wrapped->methods.xTruncate = truncate_faulty;
  file->pMethods = &wrapped->methods;
  return code;
}

// With no folder for a spare database, the runs that fail take less time.
static int call_on_faulty_disk(const char *words) {
  disk.real = sqlite3_vfs_find(NULL);
  disk.faulty = *disk.real;
  disk.faulty.zName = "faulty";
  disk.faulty.xOpen = open_faulty;
  disk.faulty.xDelete = delete_faulty;
  sqlite3_vfs_register(&disk.faulty, true);
  setenv("TMPDIR", "absent", 1);
  return call_main(rh_format("%s --db " FAULTY, words).text);
}

typedef struct image {
  size_t size;
  char bytes[1 << 20];
} image;

static void read_image(const char *path, image *into) {
  FILE *file = fopen(path, "rb");
  require(file, "cannot read %s", path);
  into->size = fread(into->bytes, 1, sizeof into->bytes, file);
  fclose(file);
}

static void start_from(const image *earlier) {
  unlink(FAULTY "-journal");
  unlink(FAULTY);
  FILE *file = fopen(FAULTY, "wb");
  require(file, "cannot write " FAULTY);
  fwrite(earlier->bytes, 1, earlier->size, file);
  assert_int_equal(fclose(file), 0);
}

// As `runs` does. It is the first to open the file after the fault.
static void assert_readable(void) {
  rh_store store;
  json_t *runs;
  assert_ok(rh_store_open(&store, FAULTY, RH_STORE_READ));
  assert_ok(rh_runs_list(&store, &(rh_run_filter){.last = 1}, &runs));
  json_decref(runs);
  rh_store_close(&store);
}

// The command's work is not there at all until its last step, the journal's deletion, is done.
static void assert_survives(const char *earlier, const char *words) {
  static image sound; // the last that was checked
  static image before;
  static image after;
  const long rows_before = assert_keeps(earlier, earlier);
  read_image(earlier, &before);
  sound = before;
  for (disk.fault = DEATH; disk.fault <= FULL_DISK; disk.fault++) {
    long step = 1;
    for (;; step += STRIDE) {
      start_from(&before);
      disk.steps_left = step;
      const reply printed = in_child(call_on_faulty_disk, words);
      if (printed.status == 0)
        break;
      require(disk.fault == DEATH
                  ? printed.status == BY_SIGNAL + SIGKILL
                  : printed.status == 4 && strstr(printed.err, FAULTY ": the disk is full"),
              "%s, step %ld: exit %d: %s", words, step, printed.status, printed.err);
      assert_readable();
      read_image(FAULTY, &after);
      if (after.size == sound.size && memcmp(after.bytes, sound.bytes, after.size) == 0)
        continue;
      assert_int_equal(assert_keeps(FAULTY, earlier), rows_before);
      sound = after;
    }
    assert_true(step > 10 && assert_keeps(FAULTY, earlier) > rows_before);
  }
}

// earlier.db is of the latest version, with the first release's runs and its small pages.
static void prepare(void) {
  restore_release(1, "old.db");
  shell_expecting(0, "cp \"$SOURCE\"/tests/store/released/* . && cp old.db earlier.db"
                     " && rehearse merge old.db --db earlier.db");
  write_file("sum.yaml", "scenario: 1\ndevices: 2\nbuffers: {x: {count: 2000, init: i}}\n"
                         "thunks: [all_reduce: {in: x}]\n");
}

static void a_run_is_recorded_whole_or_not_at_all(void **state) {
  prepare();
  assert_survives("earlier.db", "run sum.yaml");
}

static void a_merge_brings_all_its_runs_or_none(void **state) {
  prepare();
  shell_expecting(0, "rehearse run sum.yaml --repeat 2 --db source.db");
  assert_survives("earlier.db", "merge source.db");
}

static void an_import_brings_all_its_rows_or_none(void **state) {
  prepare();
  assert_survives("earlier.db", "import all_reduce.txt");
}

static void an_older_database_is_migrated_whole_or_not_at_all(void **state) {
  prepare();
  assert_survives("old.db", "import all_reduce.txt");
}

static void a_database_is_made_whole_or_not_at_all(void **state) {
  prepare();
  write_file("empty.db", "");
  assert_survives("empty.db", "import all_reduce.txt");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_run_is_recorded_whole_or_not_at_all),
      shell_test(a_merge_brings_all_its_runs_or_none),
      shell_test(an_import_brings_all_its_rows_or_none),
      shell_test(an_older_database_is_migrated_whole_or_not_at_all),
      shell_test(a_database_is_made_whole_or_not_at_all),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
