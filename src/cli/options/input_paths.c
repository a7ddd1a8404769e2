#include "cli/options/input_paths.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "base/paths.h"
#include "cli/print/output.h"
#include "import/input_file.h"
#include "yaml/fields.h"

static bool has_ending(const char *path, const char *ending) {
  const char *dot = strrchr(path, '.');
  return dot && strcasecmp(dot, ending) == 0;
}

static bool has_yaml_ending(const char *path) {
  return has_ending(path, ".yaml") || has_ending(path, ".yml");
}

typedef enum content {
  UNKNOWN,
  SCENARIO,
  MACHINE
} content;

static content content_of_root(const rh_node *root) {
  static const char *const keys[] = {"scenario", "devices", "thunks", "programs"};
  for (size_t i = 0; i < RH_LENGTH(keys); i++)
    if (rh_node_get(root, keys[i]))
      return SCENARIO;
  return rh_node_get(root, "machine") || rh_node_get(root, "preset") ? MACHINE : UNKNOWN;
}

static content content_of(const char *path) {
  rh_document document = {0};
  const rh_status status = rh_document_read(&document, path);
  const content found =
      rh_failed(status) || !document.root ? UNKNOWN : content_of_root(document.root);
  rh_status_free(status);
  rh_arena_free(&document.arena);
  return found;
}

// Opening a pipe could block for ever. A broken link is kept, to be reported.
static bool is_scenario_file(const char *path) {
  return (has_yaml_ending(path) || has_ending(path, ".json")) &&
         (rh_is_plain_file(path) || access(path, F_OK) != 0) && content_of(path) != MACHINE;
}

// An earlier trace can be large, and is not worth parsing.
bool rh_is_users_document(const char *path) {
  struct stat about;
  return stat(path, &about) == 0 && S_ISREG(about.st_mode) &&
         (has_yaml_ending(path) || (about.st_size < 1 << 20 && content_of(path) != UNKNOWN));
}

typedef struct walk {
  rh_arena *arena;
  bool (*is_wanted)(const char *path);
  rh_words *paths;
  rh_map folders; // that were entered, since links can lead to one again
} walk;

static rh_status add_path(walk *w, const char *path);

static rh_status add_entry(walk *w, const char *folder, const char *name) {
  rh_string_builder joined = {.arena = w->arena};
  const char *path;
  rh_append(&joined, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
  RH_TRY(rh_string_finish(&joined, &path));
  return add_path(w, path);
}

static rh_status add_folder(walk *w, const char *folder) {
  struct dirent **entries;
  const int count = scandir(folder, &entries, NULL, alphasort);
  if (count < 0)
    return rh_input_failure(folder, errno);
  rh_status status = RH_OK;
  for (int i = 0; i < count; i++) {
    if (!rh_failed(status) && entries[i]->d_name[0] != '.')
      status = add_entry(w, folder, entries[i]->d_name);
    free(entries[i]);
  }
  free(entries);
  return status;
}

static rh_status add_path(walk *w, const char *path) {
  struct stat about;
  const int error = stat(path, &about) == 0 ? 0 : errno;
  if (!error && S_ISDIR(about.st_mode)) {
    const rh_key key = {about.st_dev, about.st_ino};
    if (rh_map_get(&w->folders, key))
      return RH_OK;
    RH_TRY(rh_map_put(&w->folders, w->arena, key, w));
    return add_folder(w, path);
  }
  if (w->is_wanted(path))
    return RH_PUSH(w->arena, *w->paths, path);
  if (error || !S_ISREG(about.st_mode))
    rh_print_error("rehearse: skipped %s: %s\n", path,
                   error ? strerror(error) : "this is no plain file");
  return RH_OK;
}

rh_status rh_find_files(rh_arena *arena, const char *folder, bool (*is_wanted)(const char *path),
                        rh_words *paths) {
  return add_path(&(walk){arena, is_wanted, paths}, folder);
}

rh_status rh_find_scenarios(rh_invocation *cli, rh_words *paths) {
  for (size_t i = 0; i < cli->operands.count; i++) {
    const char *operand = cli->operands.items[i];
    const size_t known = paths->count;
    if (rh_is_folder(operand))
      RH_TRY(rh_find_files(&cli->arena, operand, is_scenario_file, paths));
    else
      RH_TRY(RH_PUSH(&cli->arena, *paths, operand));
    if (paths->count == known)
      rh_invocation_report(
          cli, RH_FAIL(RH_NOT_FOUND,
                       "%s: this folder has no scenario ending in .yaml, .yml or .json", operand));
  }
  return RH_OK;
}
