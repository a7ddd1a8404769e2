#include "workers/job_message.h"

#include <string.h>

#include "runtime/job/program.h"
#include "scenario/scenario.h"

const rh_device_list *rh_devices_in_order(const rh_job *job) {
  return job->clique_defs.items[0]->groups->members;
}

rh_message *rh_job_config_pack(rh_job_config config, const rh_scenario *scenario,
                               const rh_setting *settings, size_t setting_count) {
  config.source_size = scenario->document.size;
  size_t size = sizeof config + config.source_size;
  for (size_t i = 0; i < setting_count; i++)
    size += strlen(settings[i].name) + strlen(settings[i].value) + 2;
  rh_message *message = rh_message_create(RH_MESSAGE_JOB, 0, NULL, size);
  if (!message)
    return NULL;
  char *at = mempcpy(mempcpy(message->payload, &config, sizeof config), scenario->document.source,
                     config.source_size);
  for (size_t i = 0; i < setting_count; i++)
    at = stpcpy(stpcpy(at, settings[i].name) + 1, settings[i].value) + 1;
  return message;
}

static bool lock_same_clique(const rh_program *a, const rh_program *b) {
  for (size_t i = 0; a->acquire == RH_ACQUIRE_PREPARE && b->acquire == RH_ACQUIRE_PREPARE &&
                     i < a->requests.count;
       i++) {
    for (size_t j = 0; j < b->requests.count; j++) {
      const rh_clique_def *first = a->slots.items[a->requests.items[i]].clique_def;
      const rh_clique_def *second = b->slots.items[b->requests.items[j]].clique_def;
      if (first->id == second->id && first->groups->fingerprint == second->groups->fingerprint)
        return true;
    }
  }
  return false;
}

// A clique's lock cannot order programs across processes. File order is one of the orders that it
// allows, so they run in that, unless `after` has them the other way round.
static rh_status split_processes(rh_job *job) {
  for (size_t later = 0; later < job->programs.count; later++)
    for (size_t earlier = 0; earlier < later; earlier++)
      if (lock_same_clique(job->programs.items[earlier], job->programs.items[later]))
        rh_status_free(
            rh_program_run_after(job->programs.items[later], job->programs.items[earlier]->name));
  return rh_job_set_processes(job, job->assignment.devices->count);
}

static rh_status build(const rh_message *message, rh_arena *scratch, rh_scenario **scenario,
                       rh_context *context, rh_job **job) {
  const rh_job_config *config = (const void *)message->payload;
  const char *source = message->payload + sizeof *config;
  RH_VECTOR(rh_setting) settings = {0};
  for (const char *name = source + config->source_size; name < message->payload + message->size;) {
    const char *value = name + strlen(name) + 1;
    RH_TRY(RH_PUSH(scratch, settings, (rh_setting){name, value}));
    name = value + strlen(value) + 1;
  }
  RH_TRY(rh_scenario_parse("scenario", source, config->source_size, scenario));
  RH_TRY(rh_scenario_build(*scenario, context, settings.items, settings.count, job));
  return config->splits_processes ? split_processes(*job) : RH_OK;
}

rh_status rh_job_config_build(const rh_message *message, rh_context *context, rh_job **job) {
  rh_arena scratch = {0};
  rh_scenario *scenario = NULL;
  const rh_status status = build(message, &scratch, &scenario, context, job);
  rh_scenario_destroy(scenario);
  rh_arena_free(&scratch);
  return status;
}
