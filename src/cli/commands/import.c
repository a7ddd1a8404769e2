#include "base/atomic_write.h"
#include "base/map.h"
#include "base/paths.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/bench_options.h"
#include "cli/print/imported_sweeps.h"
#include "cli/print/run.h"
#include "importers/importer.h"

static void print_job(const rh_imported_job *job, const char *path, rh_printer *print) {
  const bool is_machine = strcmp(job->kind, RH_KIND_OF_MACHINES) == 0;
  print("%s: %s, %u device%s", job->source, job->kind, job->devices, rh_plural(job->devices));
  for (size_t i = 0; i < job->collective_count; i++)
    print("%s %zu %s", i ? "," : ";", (size_t)job->collectives[i].count, job->collectives[i].kind);
  print("%s\n", job->collective_count || is_machine ? "" : "; no collectives");
  for (size_t i = 0; i < job->notes.count; i++)
    print("  %s\n", job->notes.items[i]);
  if (job->run)
    print("  Recorded run %.*s, which took %s\n", RH_SHORT_ID, job->run,
          rh_format_time((double)job->time).text);
  if (!path && job->run)
    print("  -o FILE writes its scenario.\n");
  else if (!path)
    print("  Nothing was written; -o FILE writes the %s.\n", is_machine ? "machine" : "scenario");
  else if (strcmp(path, "-") != 0)
    print("  Wrote %s\n", path);
}

static rh_status print_job_json(const rh_imported_job *job, const char *path) {
  json_t *line = json_pack("{s:o?, s:s, s:i, s:{}, s:o}", "source", rh_json_string(job->source),
                           "kind", job->kind, "devices", (int)job->devices, "collectives", "notes",
                           rh_json_strings(job->notes.items, job->notes.count));
  rh_status status =
      json_object_update(line, rh_job_detail_of(job)->fields) == 0 ? RH_OK : RH_OUT_OF_MEMORY;
  for (size_t i = 0; !rh_failed(status) && i < job->collective_count; i++)
    status = rh_json_set(json_object_get(line, "collectives"), job->collectives[i].kind,
                         json_integer((json_int_t)job->collectives[i].count));
  if (!rh_failed(status))
    status = rh_json_set(line, "output", path ? rh_json_string(path) : json_null());
  if (!rh_failed(status))
    rh_print_json(line);
  json_decref(line);
  return status;
}

static rh_status write_job(const rh_invocation *cli, const rh_imported_job *job, const char *path) {
  const bool is_piped = path && strcmp(path, "-") == 0;
  if (is_piped)
    rh_print_data(job->scenario, true);
  else if (path)
    RH_TRY(rh_replace_file(path, job->scenario));
  if (cli->is_json)
    return print_job_json(job, path);
  print_job(job, path, is_piped ? rh_print_error : rh_print);
  return RH_OK;
}

// Jobs of one name are numbered from the second on.
static rh_status place_in(rh_arena *arena, const char *folder, const char *name, rh_map *taken,
                          const char **path) {
  for (size_t number = 1;; number++) {
    rh_string_builder text = {.arena = arena};
    rh_append(&text, "%s%s%s%s.yaml", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name,
              number > 1 ? rh_format("-%zu", number).text : "");
    RH_TRY(rh_string_finish(&text, path));
    if (!rh_map_get(taken, rh_key_of_text(*path)))
      return rh_map_put(taken, arena, rh_key_of_text(*path), text.data);
  }
}

static rh_status write_jobs(rh_invocation *cli, const rh_import *import, const char *output) {
  const bool is_folder = output && strcmp(output, "-") != 0 && rh_is_folder(output);
  rh_map taken = {0};
  if (output && !is_folder) {
    if (cli->exit != RH_EXIT_AS_EXPECTED) {
      rh_print_error("rehearse: nothing was written to %s\n", output);
      return RH_OK;
    }
    if (import->job_count > 1)
      return RH_FAIL(RH_INVALID_ARGUMENT,
                     "-o %s: %s and %s are different jobs; import one, or give -o a folder that "
                     "exists",
                     output, import->jobs[0]->source, import->jobs[1]->source);
    if (cli->is_json && strcmp(output, "-") == 0)
      return RH_FAIL(RH_INVALID_ARGUMENT, "-o - and --json both want standard output");
  }
  if (output && !import->job_count && cli->exit == RH_EXIT_AS_EXPECTED)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "-o %s was not written: output of nccl-tests becomes runs, not a scenario",
                   output);
  for (size_t i = 0; i < import->job_count; i++) {
    const char *path = output;
    if (is_folder)
      RH_TRY(place_in(&cli->arena, output, import->jobs[i]->name, &taken, &path));
    RH_TRY(write_job(cli, import->jobs[i], path));
  }
  return RH_OK;
}

static void print_benchmark(rh_invocation *cli, const rh_imported_benchmark *file) {
  rh_invocation_note(cli, file->failed       ? RH_EXIT_UNEXPECTED
                          : file->unfinished ? RH_EXIT_INCONCLUSIVE
                                             : RH_EXIT_AS_EXPECTED);
  rh_invocation_report(cli, cli->is_json ? rh_print_imported_sweeps_json(file)
                                         : rh_print_imported_sweeps(&cli->arena, file));
}

static rh_status import(rh_invocation *cli) {
  const char *output = rh_option_value(cli, RH_OPT_OUTPUT);
  rh_sweep_shape shape;
  rh_import *imported;
  RH_TRY(rh_sweep_shape_read(cli, &shape));
  const rh_import_options options = {.paths = {cli->operands.items, cli->operands.count},
                                     .wants_scenario = output,
                                     .output = output,
                                     .tag = rh_option_value(cli, RH_OPT_TAG),
                                     .collective = rh_option_value(cli, RH_OPT_COLLECTIVE),
                                     .devices = shape.ranks,
                                     .gpus_per_node = shape.gpus_per_node,
                                     .gpus_per_thread = shape.gpus_per_thread,
                                     .listener = rh_invocation_listener(cli)};
  rh_status status = rh_import_files(rh_invocation_store(cli), &options, &imported);
  for (size_t i = 0; !rh_failed(status) && i < imported->benchmark_count; i++)
    print_benchmark(cli, imported->benchmarks[i]);
  if (!rh_failed(status))
    status = write_jobs(cli, imported, output);
  rh_import_destroy(imported);
  return status;
}

static const rh_option options[] = {
    {RH_OPT_OUTPUT, "FILE", "the scenario or machine to write, a folder for several jobs, or -",
     'o'},
    RH_SWEEP_OPTIONS,
    RH_TAG_OPTION,
    {0}};

const rh_command rh_import_command = {
    .name = "import",
    .operands = "PATH...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Reads profiler traces, nccl-tests output, HLO, logs, dumps and NCCL topologies",
    .example = "all_reduce.log --gpus-per-node 8 --tag cluster",
    .options = options,
    .run = import,
};
