#include "diagnose/wait_analysis.h"

#include <string.h>

#include "rehearse/run.h"
#include "rehearse/scenario.h"
#include "rehearse/sim.h"
#include "trace/to_scenario/convert.h"

typedef struct simulation {
  rh_context *context;
  rh_scenario *scenario;
  rh_backend *backend;
  rh_result *result;
} simulation;

static rh_status simulate(simulation *s, rh_dry_run *run, rh_wait_analysis *analysis) {
  const rh_machine *machine;
  const char *text;
  rh_job *job;
  RH_TRY(rh_trace_write_reproducer(run, &analysis->site, &text, NULL));
  RH_TRY(rh_context_create(&s->context));
  RH_TRY(rh_scenario_parse("reproducer", text, strlen(text), &s->scenario));
  RH_TRY(rh_scenario_build(s->scenario, s->context, NULL, 0, &job));
  RH_TRY(rh_machine_load(s->context, "h100", &machine));
  RH_TRY(rh_sim_create(s->context, machine, &s->backend));
  RH_TRY(rh_run(job, s->backend, NULL, NULL, &s->result));
  for (size_t i = 0; i < s->result->findings.count; i++) {
    const rh_finding *finding = &s->result->findings.items[i];
    if (finding->kind != RH_FINDING_DEADLOCK && finding->kind != RH_FINDING_MISMATCH)
      continue;
    analysis->is_mismatch = finding->kind == RH_FINDING_MISMATCH;
    analysis->line = finding->line;
    for (uint32_t c = 0; c < finding->culprits->count; c++)
      RH_TRY(RH_PUSH(run->trace->arena, analysis->culprits, finding->culprits->ids[c]));
    rh_device_set_sort(&analysis->culprits);
    if (analysis->culprits.count)
      return RH_OK;
  }
  return RH_FAIL(RH_INTERNAL, "some calls cannot end, but their scenario's outcome is '%s' %s",
                 rh_outcome_name(s->result->outcome), s->result->message ? s->result->message : "");
}

rh_status rh_analyse_waits(rh_dry_run *run, rh_wait_analysis *analysis) {
  simulation s = {0};
  *analysis = (rh_wait_analysis){0};
  const rh_status status = simulate(&s, run, analysis);
  rh_result_destroy(s.result);
  rh_backend_destroy(s.backend);
  rh_scenario_destroy(s.scenario);
  rh_context_destroy(s.context);
  return status;
}
