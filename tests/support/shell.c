#include "support/shell.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

enum {
  LONGEST_COMMAND = 8192,
  MOST_OPEN_FOLDERS = 16
};

static rh_short_string folder;
static rh_arena texts;
static json_t *parsed;

int enter_scratch_folder(void **state) {
  folder = rh_format("%s/rehearse-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
  parsed = json_array();
  return mkdtemp(folder.text) ? chdir(folder.text) : -1;
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *walk) {
  return remove(path);
}

int leave_scratch_folder(void **state) {
  rh_arena_free(&texts);
  json_decref(parsed);
  return chdir("/") | nftw(folder.text, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

void write_file(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  require(file, "cannot write %s", path);
  fputs(text, file);
  assert_int_equal(fclose(file), 0);
}

void skip_without_shared(const char *path) {
  if (shell("test -r \"$SOURCE\"/../shared/%s", path).status != 0)
    skip_because("../shared/%s is absent", path);
}

static const char *read_and_close(FILE *file) {
  char *text;
  fseek(file, 0, SEEK_END);
  const size_t size = (size_t)ftell(file);
  rewind(file);
  assert_ok(RH_NEW(&texts, text, size + 1));
  assert_int_equal(fread(text, 1, size, file), size);
  fclose(file);
  return text;
}

RH_PRINTF(2, 0) static reply run(const int *expected, const char *format, va_list arguments) {
  char command[LONGEST_COMMAND];
  assert_in_range(vsnprintf(command, sizeof command, format, arguments), 0, sizeof command - 1);
  FILE *out = tmpfile();
  FILE *err = tmpfile();
  require(out && err, "cannot make temporary files");
  const pid_t child = fork();
  if (child == 0) {
    dup2(fileno(out), STDOUT_FILENO);
    dup2(fileno(err), STDERR_FILENO);
    setenv("SOURCE", SOURCE_FOLDER, 1);
    setenv("BUILD", BUILD_FOLDER, 1);
    // A sanitizer's report must not pass for the program's own exit status 1.
    // Short stacks make each allocation cheaper, and SQLite makes many.
    setenv("ASAN_OPTIONS", "exitcode=99:malloc_context_size=4", 1);
    setenv("UBSAN_OPTIONS", "exitcode=99", 1);
    execl("/bin/sh", "sh", "-c", "PATH=$BUILD:$PATH; eval \"$0\"", command, (char *)NULL);
    _exit(127);
  }
  int status = 0;
  require(child > 0 && waitpid(child, &status, 0) == child, "cannot run %s", command);
  const reply printed = {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_and_close(out),
                         read_and_close(err)};
  require(!expected || printed.status == *expected, "%s\nexited with %d:\n%s%s", command,
          printed.status, printed.out, printed.err);
  return printed;
}

reply shell(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const reply printed = run(NULL, format, arguments);
  va_end(arguments);
  return printed;
}

reply shell_expecting(int status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const reply printed = run(&status, format, arguments);
  va_end(arguments);
  return printed;
}

json_t *json_lines(reply printed) {
  json_t *lines = json_array();
  json_array_append_new(parsed, lines);
  for (const char *at = printed.out; *at; at += *at == '\n') {
    const size_t length = strcspn(at, "\n");
    json_t *line = json_loadb(at, length, 0, NULL);
    require(json_is_object(line), "this is no JSON object: %.*s", (int)length, at);
    json_array_append_new(lines, line);
    at += length;
  }
  return lines;
}
