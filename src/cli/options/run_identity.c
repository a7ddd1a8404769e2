#include "cli/options/run_identity.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/paths.h"
#include "cli/print/output.h"
#include "runtime/job/job.h"
#include "store/statement.h"

// The length of the folder that both lie in, with its slash.
static size_t shared_folder_length(const char *path, const char *other) {
  size_t length = 0;
  for (size_t i = 0; path[i] && path[i] == other[i]; i++)
    length = path[i] == '/' ? i + 1 : length;
  return length;
}

rh_status rh_file_identity(rh_invocation *cli, const char *path, const char **file) {
  char whole[PATH_MAX], database[PATH_MAX], here[PATH_MAX + 1];
  if (!rh_is_plain_file(path) || !realpath(path, whole) || !realpath(cli->store.path, database) ||
      !realpath(".", here))
    return rh_arena_keep(&cli->arena, path, file);
  memcpy(here + strlen(here), "/", sizeof "/");
  const size_t root = shared_folder_length(here, database);
  return rh_arena_keep(&cli->arena, whole + (strncmp(whole, here, root) == 0 ? root : 0), file);
}

// As the job has them, so that 1KiB and 1024 are one assumption.
static rh_status add_assumptions(const rh_run_plan *plan, const rh_job *job, json_t *options) {
  for (rh_assumption which = 0; which < RH_ASSUMPTION_COUNT; which++) {
    for (size_t i = 0; i < plan->assumptions.count; i++) {
      if (strcasecmp(plan->assumptions.items[i].name, rh_assumption_name(which)) != 0)
        continue;
      if (!json_object_get(options, "assume"))
        RH_TRY(rh_json_set(options, "assume", json_object()));
      RH_TRY(rh_json_set(json_object_get(options, "assume"), rh_assumption_name(which),
                         json_string(rh_format_assumption(&job->assumptions, which).text)));
    }
  }
  return RH_OK;
}

static rh_status add_schedule(const rh_schedule *schedule, json_t *options) {
  uint64_t hash = rh_key_of_bytes(&schedule->assumptions, sizeof schedule->assumptions, 0).low;
  for (const rh_turn *turn = schedule->turns; turn < schedule->turns + schedule->turn_count; turn++)
    hash = rh_mix(rh_mix(hash + (uint64_t)turn->device.value) + turn->program);
  return rh_json_set(options, "schedule", json_sprintf("%016" PRIx64, hash));
}

static rh_status add_word(json_t *options, const char *key, const char *word) {
  rh_short_string lower = rh_format("%s", word ? word : "");
  for (char *at = lower.text; *at; at++)
    *at = (char)tolower((unsigned char)*at);
  return word ? rh_json_set(options, key, rh_json_string(lower.text)) : RH_OK;
}

static rh_status add_flag(json_t *options, const char *key, bool is_set) {
  return is_set ? rh_json_set(options, key, json_true()) : RH_OK;
}

static rh_status add_real_options(const rh_invocation *cli, const rh_run_plan *plan,
                                  json_t *options) {
  if (plan->warmups >= 0)
    RH_TRY(rh_json_set(options, "warmup", json_integer(plan->warmups)));
  if (plan->timing != RH_TIME_OPS)
    RH_TRY(add_word(options, "timing", rh_option_value(cli, RH_OPT_TIMING)));
  RH_TRY(add_flag(options, "share_gpu", plan->shares_gpu));
  return add_flag(options, "force", plan->is_forced);
}

static rh_status add_limits(const rh_invocation *cli, json_t *options) {
  static const struct {
    const char *key;
    rh_option_id option;
  } limits[] = {{"timeout", RH_OPT_TIMEOUT},
                {"max_steps", RH_OPT_MAX_STEPS},
                {"max_memory", RH_OPT_MAX_MEMORY},
                {"budget", RH_OPT_BUDGET}};
  for (size_t i = 0; i < RH_LENGTH(limits); i++) {
    const char *value = rh_option_value(cli, limits[i].option);
    if (value)
      RH_TRY(rh_json_set(options, limits[i].key, rh_json_string(value)));
  }
  return RH_OK;
}

rh_status rh_run_options_json(rh_invocation *cli, const rh_run_plan *plan, const char *backend,
                              const rh_job *job, const rh_schedule *schedule, json_t **options) {
  const bool is_simulated = strcmp(backend, "sim") == 0;
  const bool uses_nccl = strcmp(backend, "nccl") == 0 || strcmp(backend, "lookalike") == 0;
  const bool is_real = uses_nccl || strcmp(backend, "mpi") == 0;
  RH_TRY(rh_allocated(*options = json_object()));
  // A real backend takes the time of a compute from the machine.
  if (plan->machine && (is_simulated || is_real)) {
    const char *machine;
    RH_TRY(rh_file_identity(cli, plan->machine, &machine));
    // A simulated preset is known by the machine's name.
    if (is_real || rh_is_plain_file(plan->machine))
      RH_TRY(rh_json_set(*options, "machine", rh_json_string(machine)));
  }
  if (is_simulated || uses_nccl) {
    RH_TRY(add_word(*options, "algorithm", plan->use.algorithm));
    RH_TRY(add_word(*options, "protocol", plan->use.protocol));
  }
  if (job)
    RH_TRY(add_assumptions(plan, job, *options));
  if (schedule)
    RH_TRY(add_schedule(schedule, *options));
  if (is_real)
    RH_TRY(add_real_options(cli, plan, *options));
  RH_TRY(add_flag(*options, "no_races", !is_real && plan->options.skips_races));
  RH_TRY(add_flag(*options, "strict", rh_option_value(cli, RH_OPT_STRICT)));
  return add_limits(cli, *options);
}
