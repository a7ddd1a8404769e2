// Imports HLO text. Each file is a job, but the files of an --xla_dump_to folder are one.
#include <string.h>

#include "base/map.h"
#include "base/paths.h"
#include "base/units.h"
#include "import/hlo/hlo.h"
#include "importers/importer.h"
#include "store/json.h"

typedef struct job {
  const char *folder;
  RH_VECTOR(const rh_input_file *) files;
} job;

// module_0012.jit_step.sm_9.0_gpu_after_optimizations.txt, perhaps with a time in front.
static bool has_dumped_name(const char *name) {
  name += strspn(name, "0123456789.");
  const size_t digits = strncmp(name, "module_", 7) == 0 ? strspn(name + 7, "0123456789") : 0;
  return digits >= 4 && name[7 + digits] == '.';
}

static bool is_dumped(const char *path) {
  return has_dumped_name(basename(path));
}

// XLA also gives a module a folder of such a name, for what it was compiled from.
static bool is_in_module_folder(const char *path) {
  const size_t length = (size_t)rh_folder_length(path);
  const char *slash = length > 1 ? memrchr(path, '/', length - 1) : NULL;
  return length && has_dumped_name(slash ? slash + 1 : path);
}

// The other files that XLA dumps are recognised too, so that they are passed over in silence.
static bool recognise(const rh_source *source) {
  return is_dumped(source->path) || is_in_module_folder(source->path) || rh_hlo_recognise(source);
}

static rh_status read_stage(rh_arena *arena, const job *j, const char *ending, rh_source *sources,
                            size_t *count) {
  for (size_t i = 0; i < j->files.count; i++) {
    const char *path = j->files.items[i]->path, *found = strstr(path, ending);
    if (j->files.count == 1 ||
        (found && found + strlen(ending) == path + rh_unpacked_path_length(path)))
      RH_TRY(rh_input_file_read(arena, j->files.items[i], &sources[(*count)++]));
  }
  return RH_OK;
}

static rh_status add_job(const rh_import_batch *batch, const char *source, rh_hlo_import *made) {
  rh_arena *arena = &batch->state->arena;
  const char *note;
  RH_TRY(
      rh_arena_copy_string(arena,
                           rh_format("Buffers take %s on each device; --set scale=N makes that N "
                                     "times less",
                                     rh_format_size(made->buffer_bytes).text)
                               .text,
                           &note));
  RH_TRY(RH_PUSH(arena, made->imported.notes, note));
  json_t *details = json_pack("{s:o, s:f, s:f}", "modules",
                              rh_json_strings(made->modules.items, made->modules.count),
                              "buffer_bytes", made->buffer_bytes, "live_bytes", made->live_bytes);
  return rh_import_add_job(batch, (rh_imported_job){source}, &made->imported, details);
}

static rh_status import_job(const rh_import_batch *batch, rh_arena *scratch, const job *j) {
  rh_source *sources;
  size_t count = 0;
  rh_hlo_import made;
  RH_TRY(RH_NEW(scratch, sources, j->files.count));
  RH_TRY(read_stage(scratch, j, "after_optimizations.txt", sources, &count));
  if (!count)
    RH_TRY(read_stage(scratch, j, "before_optimizations.txt", sources, &count));
  if (!count)
    return RH_FAIL(RH_NOT_FOUND,
                   "%s: no file of this dump ends in after_optimizations.txt; dump with "
                   "--xla_dump_hlo_as_text, or name one module's file",
                   j->folder);
  const rh_input_file *first = j->files.items[0];
  if (first->path != first->operand && batch->files.count > 1 && rh_hlo_is_mlir(sources)) {
    rh_reporter_notify(&batch->state->reporter, RH_NOTICE_SKIPPED,
                       "skipped %s: this is MLIR, not HLO text", sources->path);
    return RH_OK;
  }
  RH_TRY(rh_hlo_import_sources(&batch->state->arena, sources, count, &made));
  return add_job(batch, j->files.count == 1 ? sources->path : j->folder, &made);
}

static rh_status import(const rh_import_batch *batch) {
  rh_arena *arena = &batch->state->arena;
  RH_VECTOR(job *) jobs = {0};
  rh_map by_place = {0};
  for (size_t i = 0; i < batch->files.count; i++) {
    const rh_input_file *file = &batch->files.items[i];
    const size_t length = (size_t)rh_folder_length(file->path);
    job *j;
    if (file->path != file->operand && !is_dumped(file->path) && is_in_module_folder(file->path))
      continue;
    RH_TRY(RH_ENSURE(
        &by_place, arena,
        is_dumped(file->path) ? rh_key_of_bytes(file->path, length, 0) : rh_key_of(file, 0), j));
    if (!j->folder) {
      j->folder = length ? rh_arena_copy_text(arena, file->path, length) : ".";
      RH_TRY(rh_allocated(j->folder));
      RH_TRY(RH_PUSH(arena, jobs, j));
    }
    RH_TRY(RH_PUSH(arena, j->files, file));
  }
  if (!jobs.count)
    return RH_FAIL(RH_NOT_FOUND, "%s: this folder has no HLO text; import the dump that holds it",
                   batch->files.items[0].operand);
  for (size_t i = 0; i < jobs.count; i++) {
    rh_arena scratch = {0};
    rh_reporter_fail(&batch->state->reporter, import_job(batch, &scratch, jobs.items[i]));
    rh_arena_free(&scratch);
  }
  return RH_OK;
}

const rh_importer rh_hlo_importer = {
    .kind = "hlo",
    .description = "HLO text",
    .makes_scenarios = true,
    .recognise = recognise,
    .import = import,
};
