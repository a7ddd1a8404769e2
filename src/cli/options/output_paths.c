#include "cli/options/output_paths.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/atomic_write.h"
#include "base/paths.h"
#include "sweep/axes.h"

typedef struct place {
  char text[2 * PATH_MAX];
} place;

// Gives the canonical path of a file that need not exist yet.
static place place_of(const char *path, const char *ending) {
  const int length = rh_folder_length(path);
  char folder[PATH_MAX];
  place found;
  snprintf(found.text, sizeof found.text, "%.*s.", length, path);
  if (realpath(found.text, folder))
    snprintf(found.text, sizeof found.text, "%s/%s%s", folder, path + length, ending);
  else
    snprintf(found.text, sizeof found.text, "%s%s", path, ending);
  return found;
}

static rh_status keep_apart(const char *path, const char *other, const char *ending) {
  return other && (rh_is_same_file(path, other) ||
                   strcmp(place_of(path, "").text, place_of(other, ending).text) == 0)
             ? RH_FAIL(RH_INVALID_ARGUMENT, "that would overwrite %s%s; name another file", other,
                       ending)
             : RH_OK;
}

static rh_status keep_apart_from_machines(const char *path, const char *list) {
  for (char name[PATH_MAX]; *list; list += *list == ',') {
    const size_t length = rh_first_machine_length(list);
    snprintf(name, sizeof name, "%.*s", (int)length, list);
    RH_TRY(keep_apart(path, name, ""));
    list += length;
  }
  return RH_OK;
}

static rh_status check_apart(const rh_invocation *cli, rh_option_id option, const char *path,
                             const char *const *inputs, size_t count) {
  static const rh_option_id file_options[] = {RH_OPT_SCHEDULE, RH_OPT_SHRINK, RH_OPT_JUNIT,
                                              RH_OPT_TRACE};
  static const char *const database_endings[] = {"", "-journal", "-wal", "-shm", ".lock"};
  if (strcmp(path, "-") == 0)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the results take standard output; name a file");
  for (size_t i = 0; i < count; i++)
    RH_TRY(keep_apart(path, inputs[i], ""));
  for (size_t i = 0; i < cli->options.count; i++)
    if (cli->options.items[i].id == RH_OPT_MACHINE && strcmp(path, "/dev/null") != 0)
      RH_TRY(keep_apart_from_machines(path, cli->options.items[i].value));
  for (size_t i = 0; i < RH_LENGTH(file_options); i++)
    if (option != file_options[i] && strcmp(path, "/dev/null") != 0)
      RH_TRY(keep_apart(path, rh_option_value(cli, file_options[i]), ""));
  for (size_t i = 0; i < RH_LENGTH(database_endings); i++)
    RH_TRY(keep_apart(path, rh_invocation_database(cli), database_endings[i]));
  return rh_refuse_database_path(path);
}

rh_status rh_check_output_apart(const rh_invocation *cli, rh_option_id option,
                                const char *const *inputs, size_t count) {
  const char *path = rh_option_value(cli, option);
  return path ? rh_option_blame(check_apart(cli, option, path, inputs, count), option, path)
              : RH_OK;
}

rh_status rh_check_output(rh_invocation *cli, rh_option_id option, const char *const *inputs,
                          size_t count) {
  const char *path = rh_option_value(cli, option);
  if (!path)
    return RH_OK;
  RH_TRY(rh_check_output_apart(cli, option, inputs, count));
  rh_status status = rh_check_writable(path);
  const size_t length = (size_t)rh_folder_length(path);
  if (rh_failed(status) && length && strncmp(path, rh_invocation_database(cli), length) == 0) {
    rh_status_free(status);
    RH_TRY(rh_invocation_open_store(cli, RH_STORE_WRITE));
    status = rh_check_writable(path);
  }
  return rh_option_blame(status, option, path);
}
