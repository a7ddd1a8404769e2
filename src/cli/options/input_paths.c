#include "cli/options/input_paths.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"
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
  const content found =
      rh_succeeds(rh_document_read(&document, path)) ? content_of_root(document.root) : UNKNOWN;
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

rh_status rh_find_scenarios(rh_invocation *cli, rh_listener listener, rh_words *paths) {
  rh_reporter reporter = {listener};
  rh_status status = RH_OK;
  for (size_t i = 0; !rh_failed(status) && i < cli->operands.count; i++) {
    const char *operand = cli->operands.items[i];
    const size_t known = paths->count;
    status = rh_is_folder(operand)
                 ? rh_find_files(&cli->arena, operand, is_scenario_file, &reporter, paths)
                 : RH_PUSH(&cli->arena, *paths, operand);
    if (!rh_failed(status) && paths->count == known)
      rh_reporter_fail(&reporter,
                       RH_FAIL(RH_NOT_FOUND,
                               "%s: this folder has no scenario ending in .yaml, .yml or .json",
                               operand));
  }
  return rh_reporter_finish(&reporter, status);
}
