#include <string.h>

#include "base/paths.h"
#include "cli/commands/commands.h"
#include "cli/import/hlo.h"
#include "cli/import/job.h"
#include "cli/import/nccl_tests.h"
#include "cli/import/torch_profiler.h"
#include "cli/import/trace.h"
#include "cli/options/input_paths.h"
#include "cli/options/output_paths.h"
#include "cli/print/output.h"
#include "cli/print/progress.h"

// A file is of the first kind that recognises what it holds. A kind is given all of its files at
// the end, since a job can be spread over many. Sweeps are no jobs, and are read as they come.
static const struct kind {
  const char *name;
  bool (*recognise)(const rh_source *source);
  rh_status (*import_jobs)(const rh_claims *claims);
} kinds[] = {
    {RH_KIND_OF_PROFILES, rh_is_profile_text, .import_jobs = rh_import_profiles},
    {RH_KIND_OF_DUMPS, rh_dump_recognise, .import_jobs = rh_import_traces},
    {"hlo", rh_import_hlo_recognise, .import_jobs = rh_import_hlo},
    {RH_KIND_OF_SWEEPS, rh_nccl_tests_recognise},
    {RH_KIND_OF_LOGS, rh_is_nccl_log, .import_jobs = rh_import_traces},
};

enum {
  PROFILES = 0
};

#define KNOWN_KINDS \
  "profiler trace, output of nccl-tests, HLO text, NCCL log or Flight Recorder dump"

typedef struct importer {
  rh_invocation *cli;
  rh_sweep_input sweeps;
  rh_claims claims[RH_LENGTH(kinds)];
} importer;

static rh_status add_claim(rh_claims *claims, const rh_source *source, const char *operand,
                           bool keeps_text) {
  rh_arena *arena = &claims->cli->arena;
  rh_claim claim = {source->path, operand};
  if (keeps_text) {
    claim.kept = *source;
    RH_TRY(rh_allocated(claim.kept.text = rh_arena_copy_text(arena, source->text, source->size)));
  }
  return RH_PUSH(arena, claims->files, claim);
}

static rh_status import_input(importer *all, rh_arena *scratch, const char *path,
                              const char *operand, bool *is_known) {
  rh_source source = {path};
  const bool is_plain_file = strcmp(path, "-") != 0 && rh_is_plain_file(path);
  if (strcmp(path, "-") != 0)
    rh_progress_show("reading %s", path);
  // A trace can be far larger than memory, so it is told by its start and later read as a stream.
  if (is_plain_file)
    RH_TRY(rh_profile_recognise_file(path, is_known));
  if (*is_known) {
    RH_TRY(rh_spare_input(all->cli, path));
    return add_claim(&all->claims[PROFILES], &source, operand, false);
  }
  RH_TRY(rh_source_read(scratch, path, &source));
  // Output of nccl-tests can be a log of calls too, and is taken as one if a scenario is wanted.
  const bool wants_job =
      rh_option_value(all->cli, RH_OPT_OUTPUT) && rh_log_recognise(&source, true);
  for (size_t i = 0; i < RH_LENGTH(kinds); i++) {
    if ((wants_job && !kinds[i].import_jobs) || !kinds[i].recognise(&source))
      continue;
    *is_known = true;
    RH_TRY(rh_spare_input(all->cli, path));
    return kinds[i].import_jobs
               ? add_claim(&all->claims[i], &source, operand, !is_plain_file || i == PROFILES)
               : rh_sweep_input_add(all->cli, &all->sweeps, &source);
  }
  return RH_FAIL(RH_INVALID_ARGUMENT, "%s: %s", path,
                 source.size ? "this is no " KNOWN_KINDS : "the file is empty");
}

// A folder may hold other things too.
static bool import_file(importer *all, const char *path, const char *operand) {
  rh_arena scratch = {0};
  bool is_known = false;
  const rh_status status = import_input(all, &scratch, path, operand, &is_known);
  if (is_known || path == operand || status.code != RH_INVALID_ARGUMENT) {
    rh_invocation_report(all->cli, status);
  } else {
    rh_print_error("rehearse: skipped %s\n", rh_status_message(status));
    rh_status_free(status);
  }
  rh_arena_free(&scratch);
  return is_known;
}

static rh_status import_folder(importer *all, const char *folder) {
  rh_words paths = {0};
  bool has_any = false;
  RH_TRY(rh_find_files(&all->cli->arena, folder, rh_is_plain_file, &paths));
  for (size_t i = 0; i < paths.count; i++)
    has_any |= import_file(all, paths.items[i], folder);
  return has_any ? RH_OK : RH_FAIL(RH_NOT_FOUND, "%s: this folder has no " KNOWN_KINDS, folder);
}

// Before anything is recorded or written. If no input could be read, that has been said.
static rh_status check_options(const importer *all) {
  const bool has_traces = all->claims[PROFILES].files.count > 0;
  const char *output = rh_option_value(all->cli, RH_OPT_OUTPUT);
  bool has_jobs = false;
  for (size_t i = 0; i < RH_LENGTH(kinds); i++)
    has_jobs |= all->claims[i].files.count > 0;
  if (!has_jobs && !all->sweeps.files.count)
    return RH_OK;
  if (output && !has_jobs)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "-o %s has no effect: output of nccl-tests becomes runs, not a scenario",
                   output);
  if (rh_option_value(all->cli, RH_OPT_TAG) && !has_traces && !all->sweeps.files.count)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "--tag has no effect: these inputs become a scenario, and record no run");
  return rh_sweep_input_check_flags(&all->sweeps, has_traces);
}

static rh_status import(rh_invocation *cli) {
  importer all = {cli};
  rh_deliveries deliveries = {0};
  RH_TRY(rh_sweep_shape_read(cli, &all.sweeps.given));
  for (size_t i = 0; i < RH_LENGTH(kinds); i++)
    all.claims[i] = (rh_claims){cli, kinds[i].name, .deliveries = &deliveries};
  for (size_t i = 0; i < cli->operands.count; i++) {
    const char *path = cli->operands.items[i];
    if (rh_is_folder(path))
      rh_invocation_report(cli, import_folder(&all, path));
    else
      import_file(&all, path, path);
  }
  RH_TRY(check_options(&all));
  for (size_t i = 0; i < all.sweeps.files.count; i++)
    rh_invocation_report(cli, rh_import_sweeps(cli, &all.sweeps.files.items[i]));
  for (size_t i = 0; i < RH_LENGTH(kinds); i++)
    if (all.claims[i].files.count)
      rh_invocation_report(cli, kinds[i].import_jobs(&all.claims[i]));
  return rh_deliveries_finish(cli, &deliveries);
}

static const rh_option options[] = {
    {RH_OPT_OUTPUT, "SCENARIO", "the file to write, a folder for several jobs, or -", 'o'},
    RH_SWEEP_OPTIONS,
    {RH_OPT_TAG, "NAME", "label the runs, for compare and show"},
    {0}};

const rh_command rh_import_command = {
    .name = "import",
    .operands = "PATH...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .summary =
        "Makes runs and scenarios of profiler traces, nccl-tests output, HLO, logs and dumps",
    .example = "all_reduce.log --gpus-per-node 8 --tag cluster",
    .options = options,
    .run = import,
};
