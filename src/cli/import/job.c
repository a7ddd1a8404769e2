#include "cli/import/job.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/atomic_write.h"
#include "base/map.h"
#include "base/paths.h"
#include "base/units.h"
#include "cli/print/output.h"
#include "cli/print/run.h"
#include "store/statement.h"

rh_status rh_claim_read(rh_arena *arena, const rh_claim *claim, rh_source *source) {
  *source = claim->kept;
  return source->text ? RH_OK : rh_source_read(arena, claim->path, source);
}

// The folder that "." stands for has a name of its own. A compressed file has two endings.
const char *rh_job_name_of(rh_arena *arena, const char *path) {
  static const char *const endings[] = {".gz", ".zst", ".xz", ".bz2"};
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
  for (size_t i = 0; !is_folder && i < RH_LENGTH(endings); i++)
    if (length > strlen(endings[i]) && strcmp(path + length - strlen(endings[i]), endings[i]) == 0)
      end = RH_MAX_OF(end - strlen(endings[i]), start);
  const char *dot = memrchr(start, '.', (size_t)(end - start));
  end = dot && !is_folder ? dot : end;
  if (start == end || *start == '.' || *start == '-')
    return "imported";
  return rh_arena_copy_text(arena, start, (size_t)(end - start));
}

rh_status rh_claims_deliver(const rh_claims *claims, const char *source,
                            const rh_imported *imported, json_t *details) {
  rh_arena *arena = &claims->cli->arena;
  json_t *counts = json_object();
  bool is_whole = true;
  for (size_t i = 0; i < imported->collectives.count; i++) {
    const rh_call_count *calls = &imported->collectives.items[i];
    is_whole &= !json_object_set_new(counts, calls->kind, json_integer((json_int_t)calls->count));
  }
  json_t *report =
      json_pack("{s:o?, s:s, s:i, s:o, s:o}", "source", rh_json_string(source), "kind",
                claims->kind, "devices", (int)imported->devices, "collectives", counts, "notes",
                rh_json_strings(imported->notes.items, imported->notes.count));
  is_whole &= report && (!details || json_object_update(report, details) == 0);
  json_decref(details);
  const rh_delivery delivery = {source, rh_job_name_of(arena, source), *imported, report};
  const rh_status status =
      is_whole && delivery.name ? RH_PUSH(arena, *claims->deliveries, delivery) : RH_OUT_OF_MEMORY;
  if (rh_failed(status))
    json_decref(report);
  return status;
}

static void summarise(const rh_delivery *delivery, const char *path, rh_printer *print) {
  const rh_imported *imported = &delivery->imported;
  const char *run = rh_row_text(delivery->report, "run");
  print("%s: %s, %u device%s", delivery->source,
        json_string_value(json_object_get(delivery->report, "kind")), imported->devices,
        rh_plural(imported->devices));
  for (size_t i = 0; i < imported->collectives.count; i++)
    print("%s %zu %s", i ? "," : ";", (size_t)imported->collectives.items[i].count,
          imported->collectives.items[i].kind);
  print("%s\n", imported->collectives.count ? "" : "; no collectives");
  for (size_t i = 0; i < imported->notes.count; i++)
    print("  %s\n", imported->notes.items[i]);
  if (run)
    print("  Recorded run %.*s, which took %s\n", RH_SHORT_ID, run,
          rh_format_time(1000 * rh_row_number(delivery->report, "time_us")).text);
  if (!path && run)
    print("  -o FILE writes its scenario.\n");
  else if (!path)
    print("  Nothing was written; -o FILE writes the scenario.\n");
  else if (strcmp(path, "-") != 0)
    print("  Wrote %s\n", path);
}

static rh_status write_out(const rh_invocation *cli, const rh_delivery *delivery,
                           const char *path) {
  const bool is_piped = path && strcmp(path, "-") == 0;
  if (path)
    RH_TRY(is_piped ? RH_OK : rh_replace_file(path, delivery->imported.scenario));
  if (is_piped)
    rh_print_data(delivery->imported.scenario, true);
  if (!cli->is_json) {
    summarise(delivery, path, is_piped ? rh_print_error : rh_print);
    return RH_OK;
  }
  json_t *output = path ? rh_json_string(path) : NULL;
  RH_TRY(rh_json_set(delivery->report, "output", output ? output : json_null()));
  rh_print_json(delivery->report);
  return RH_OK;
}

// Jobs of one name are numbered from the second on.
static rh_status place_in(rh_arena *arena, const char *folder, const char *name, rh_map *taken,
                          const char **path) {
  for (size_t turn = 1;; turn++) {
    rh_string_builder text = {.arena = arena};
    rh_append(&text, "%s%s%s%s.yaml", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name,
              turn > 1 ? rh_format("-%zu", turn).text : "");
    RH_TRY(rh_string_finish(&text, path));
    if (!rh_map_get(taken, rh_key_of_text(*path)))
      return rh_map_put(taken, arena, rh_key_of_text(*path), text.data);
  }
}

static rh_status write_all(rh_invocation *cli, const rh_deliveries *deliveries) {
  const char *output = rh_option_value(cli, RH_OPT_OUTPUT);
  const bool is_folder = output && strcmp(output, "-") != 0 && rh_is_folder(output);
  rh_map taken = {0};
  if (output && !is_folder) {
    if (cli->exit != RH_EXIT_AS_EXPECTED) {
      rh_print_error("rehearse: nothing was written to %s\n", output);
      return RH_OK;
    }
    if (deliveries->count > 1)
      return RH_FAIL(RH_INVALID_ARGUMENT,
                     "-o %s: %s and %s are different jobs; import one, or give -o a folder that "
                     "exists",
                     output, deliveries->items[0].source, deliveries->items[1].source);
    if (cli->is_json && strcmp(output, "-") == 0)
      return RH_FAIL(RH_INVALID_ARGUMENT, "-o - and --json both want standard output");
  }
  if (output && !deliveries->count && cli->exit == RH_EXIT_AS_EXPECTED)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "-o %s was not written: output of nccl-tests becomes runs, not a scenario",
                   output);
  for (size_t i = 0; i < deliveries->count; i++) {
    const char *path = output;
    if (is_folder)
      RH_TRY(place_in(&cli->arena, output, deliveries->items[i].name, &taken, &path));
    RH_TRY(write_out(cli, &deliveries->items[i], path));
  }
  return RH_OK;
}

rh_status rh_deliveries_finish(rh_invocation *cli, rh_deliveries *deliveries) {
  const rh_status status = write_all(cli, deliveries);
  for (size_t i = 0; i < deliveries->count; i++)
    json_decref(deliveries->items[i].report);
  return status;
}
