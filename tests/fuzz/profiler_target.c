// Profiler traces, with a line of ==== between two, are refused with their place, or give a
// scenario that runs to its end and a run that fits it.
#include "fuzz/importing.h"
#include "import/torch_profiler/torch_profiler.h"
#include "rehearse/run.h"
#include "rehearse/sim.h"

static void insist_replays(const rh_profile_import *import) {
  const char *text = import->imported.scenario;
  rh_context *context;
  rh_scenario *scenario;
  rh_job *job;
  const rh_machine *machine;
  rh_backend *sim;
  rh_result *real, *simulated;
  insist_loads(text);
  insist_ok(rh_context_create(&context));
  insist_ok(rh_scenario_parse("imported", text, strlen(text), &scenario));
  insist_ok(rh_scenario_build(scenario, context, &(rh_setting){"measured", "1"}, 1, &job));
  insist_ok(rh_profile_result(&import->profile, job, &real));
  insist_ok(rh_machine_load(context, "h100", &machine));
  insist_ok(rh_sim_create(context, machine, &sim));
  insist_ok(rh_run(job, sim, NULL, NULL, &simulated));
  insist(simulated->outcome == RH_OUTCOME_COMPLETED && !simulated->findings.count, "%s\n%s",
         simulated->findings.count ? simulated->findings.items->message : simulated->message, text);
  for (size_t i = 0;
       import->profile.traced.count == import->imported.devices && i < real->thunks.count; i++)
    insist(real->thunks.items[i].calls <= simulated->thunks.items[i].calls, "thunk %zu of\n%s", i,
           text);
  rh_result_destroy(real);
  rh_result_destroy(simulated);
  rh_backend_destroy(sim);
  rh_scenario_destroy(scenario);
  rh_context_destroy(context);
}

static bool load(rh_profile_loader *loader, const char *text, size_t size) {
  static const char separator[] = "\n====\n";
  const char *end = text + size;
  for (int file = 0; text < end; file++) {
    const char *next = memmem(text, (size_t)(end - text), separator, strlen(separator));
    const rh_short_string path = rh_format("rank%d.json", file);
    if (!is_accepted(rh_profile_load(loader, &(rh_source){path.text, text,
                                                          (size_t)((next ? next : end) - text)}),
                     "rank"))
      return false;
    text = next ? next + strlen(separator) : end;
  }
  return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  rh_arena arena = {0};
  rh_profile_loader loader = {{&arena}};
  rh_profile_jobs jobs = {0};
  bool is_sound = load(&loader, (const char *)data, size);
  for (size_t i = 0; i < loader.traces.count; i++) {
    const rh_profile_rank *trace = loader.traces.items[i];
    is_sound &= (trace->world_size == RH_NONE ? trace->rank + 1 : trace->world_size) <=
                MOST_DEVICES_FOLLOWED;
  }
  is_sound = is_sound && is_accepted(rh_profile_sort_jobs(&loader, &jobs), "rank");
  for (size_t i = 0; is_sound && i < jobs.count; i++) {
    rh_profile_import import;
    insist_ok(rh_profile_analyse(&arena, jobs.items[i], 0, &import));
    insist_ok(rh_profile_make_scenario(&import, "job"));
    insist_replays(&import);
  }
  rh_arena_free(&arena);
  return 0;
}
