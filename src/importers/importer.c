#include "importers/importer.h"

#include <limits.h>
#include <stdlib.h>

#include "base/paths.h"
#include "store/store.h"

rh_status rh_input_file_read(rh_arena *arena, const rh_input_file *file, rh_source *source) {
  *source = file->kept;
  return source->text ? RH_OK : rh_source_read(arena, file->path, source);
}

// The folder that "." stands for has a name of its own. A compressed file has two endings.
const char *rh_job_name_of(rh_arena *arena, const char *path) {
  char whole[PATH_MAX];
  const bool is_folder = rh_is_folder(path);
  const size_t length = strlen(path);
  const char *end = path + length;
  while (end > path && end[-1] == '/')
    end--;
  const char *start = end;
  while (start > path && start[-1] != '/')
    start--;
  if (is_folder && *start == '.' && realpath(path, whole) && *basename(whole) != '.')
    return rh_job_name_of(arena, whole);
  if (!is_folder && end == path + length)
    end = RH_MAX_OF(path + rh_unpacked_path_length(path), start);
  const char *dot = memrchr(start, '.', (size_t)(end - start));
  end = dot && !is_folder ? dot : end;
  if (start == end || *start == '.' || *start == '-')
    return "imported";
  return rh_arena_copy_text(arena, start, (size_t)(end - start));
}

rh_status rh_import_open_store(const rh_import_state *state, const char *source) {
  return state->store ? rh_store_ensure_open(state->store, RH_STORE_WRITE)
                      : RH_FAIL(RH_INVALID_ARGUMENT,
                                "%s: this becomes a recorded run, which needs a store", source);
}

rh_status rh_import_add_job(const rh_import_batch *batch, rh_imported_job job,
                            const rh_imported *imported, json_t *fields) {
  rh_import_state *state = batch->state;
  rh_job_detail *detail = rh_arena_allocate(&state->arena, 1, sizeof *detail);
  job.name = rh_job_name_of(&state->arena, job.source);
  job.kind = batch->importer->kind;
  job.scenario = imported->scenario;
  job.devices = imported->devices;
  job.collectives = imported->collectives.items;
  job.collective_count = imported->collectives.count;
  job.notes = (rh_text_list){imported->notes.items, imported->notes.count};
  if (!detail || !job.name || !fields ||
      rh_failed(RH_PUSH(&state->arena, state->jobs, &detail->job))) {
    json_decref(fields);
    return RH_OUT_OF_MEMORY;
  }
  *detail = (rh_job_detail){job, fields};
  return RH_OK;
}
