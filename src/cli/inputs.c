#include "cli/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/paths.h"
#include "document/fields.h"
#include "import/source.h"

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

static content content_of(const char *path) {
  rh_document document = {0};
  const rh_status status = rh_document_read(&document, path);
  const rh_node *root = rh_failed(status) ? NULL : document.root;
  const content found = !root                                                           ? UNKNOWN
                        : rh_node_get(root, "scenario") || rh_node_get(root, "devices") ? SCENARIO
                        : rh_node_get(root, "machine") || rh_node_get(root, "preset")   ? MACHINE
                                                                                        : UNKNOWN;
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

static rh_status add_entry(rh_arena *arena, const char *folder, const char *name,
                           bool (*is_wanted)(const char *path), rh_words *paths) {
  rh_text joined = {.arena = arena};
  const char *path;
  struct stat about;
  rh_text_add(&joined, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
  RH_TRY(rh_text_finish(&joined, &path));
  // Links to folders are not followed, since they can lead in circles.
  if (lstat(path, &about) == 0 && S_ISDIR(about.st_mode))
    return rh_find_files(arena, path, is_wanted, paths);
  return is_wanted(path) ? RH_PUSH(arena, *paths, path) : RH_OK;
}

rh_status rh_find_files(rh_arena *arena, const char *folder, bool (*is_wanted)(const char *path),
                        rh_words *paths) {
  struct dirent **entries;
  const int count = scandir(folder, &entries, NULL, alphasort);
  if (count < 0)
    return rh_input_failure(folder, errno);
  rh_status status = RH_OK;
  for (int i = 0; i < count; i++) {
    if (!rh_failed(status) && entries[i]->d_name[0] != '.')
      status = add_entry(arena, folder, entries[i]->d_name, is_wanted, paths);
    free(entries[i]);
  }
  free(entries);
  return status;
}

rh_status rh_find_scenarios(rh_invocation *call, rh_words *paths) {
  for (size_t i = 0; i < call->operands.count; i++) {
    const char *operand = call->operands.items[i];
    const size_t known = paths->count;
    if (rh_is_folder(operand))
      RH_TRY(rh_find_files(&call->arena, operand, is_scenario_file, paths));
    else
      RH_TRY(RH_PUSH(&call->arena, *paths, operand));
    if (paths->count == known)
      rh_invocation_report(
          call, RH_FAIL(RH_NOT_FOUND,
                        "%s: this folder has no scenario ending in .yaml, .yml or .json", operand));
  }
  return RH_OK;
}
