// Imports NCCL's topology XML, which becomes a machine file.
#include "import/nccl_topology/machine.h"
#include "importers/importer.h"

static bool recognise(const rh_source *source) {
  return source->text[strspn(source->text, " \t\r\n")] == '<' && strstr(source->text, "<system") &&
         strstr(source->text, "<cpu");
}

static rh_status import_file(const rh_import_batch *batch, const rh_input_file *file) {
  rh_arena *arena = &batch->state->arena;
  rh_source source;
  rh_topology_machine machine;
  RH_TRY(rh_input_file_read(arena, file, &source));
  RH_TRY(rh_topology_to_machine(arena, file->path, source.text, source.size, &machine));
  const rh_imported imported = {machine.file, machine.gpus,
                                .notes = {machine.notes.items, machine.notes.count}};
  return rh_import_add_job(batch, (rh_imported_job){file->path}, &imported, json_object());
}

// A job's folder often has its topology too, which is then not what was asked for.
static rh_status import(const rh_import_batch *batch) {
  rh_import_state *state = batch->state;
  const bool has_others = state->jobs.count || state->benchmarks.count;
  for (size_t i = 0; i < batch->files.count; i++) {
    const rh_input_file *file = &batch->files.items[i];
    if (has_others && strcmp(file->path, file->operand) != 0)
      rh_reporter_notify(&state->reporter, RH_NOTICE_SKIPPED,
                         "skipped %s: import it by itself to get a machine", file->path);
    else
      rh_reporter_fail(&state->reporter, import_file(batch, file));
  }
  return RH_OK;
}

const rh_importer rh_nccl_topology_importer = {
    .kind = RH_KIND_OF_MACHINES,
    .description = "NCCL topology",
    .makes_scenarios = true,
    .recognise = recognise,
    .import = import,
};
