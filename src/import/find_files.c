#include "import/find_files.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/paths.h"
#include "base/text.h"
#include "import/input_file.h"

typedef struct walk {
  rh_arena *arena;
  bool (*is_wanted)(const char *path);
  rh_paths *paths;
  const rh_reporter *reporter;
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
    rh_reporter_notify(w->reporter, RH_NOTICE_SKIPPED, "skipped %s: %s", path,
                       error ? strerror(error) : "this is no plain file");
  return RH_OK;
}

rh_status rh_find_files(rh_arena *arena, const char *folder, bool (*is_wanted)(const char *path),
                        const rh_reporter *reporter, rh_paths *paths) {
  return add_path(&(walk){arena, is_wanted, paths, reporter}, folder);
}

rh_status rh_check_input_is_not_output(const char *input, const char *output) {
  return output && rh_is_same_file(input, output)
             ? RH_FAIL(RH_INVALID_ARGUMENT, "-o %s would replace one of the inputs", output)
             : RH_OK;
}
