#include "support/rehearsal.h"

#include "mock/backend.h"
#include "runtime/job/job.h"
#include "scenario/scenario.h"
#include "sim/machine/machine.h"

rehearsal rehearse(const char *backend, const char *scenario, const rh_cluster_options *options) {
  rehearsal run = {0};
  rh_scenario *read;
  rh_job *job;
  const rh_machine *machine;
  rh_backend *devices;
  assert_ok(rh_context_create(&run.context));
  assert_ok(rh_scenario_parse("test.yaml", scenario, strlen(scenario), &read));
  assert_ok(rh_scenario_build(read, run.context, NULL, 0, &job));
  assert_ok(rh_machine_read(run.context, &read->document,
                            rh_node_get(read->document.root, "machine"), &job->constants,
                            &machine));
  rh_scenario_destroy(read);
  const bool avoids_compiling = strcmp(backend, "sim with no compiling") == 0;
  backend = avoids_compiling ? "sim" : backend;
  assert_ok(strcmp(backend, "sim") == 0 ? rh_sim_create(run.context, machine, &devices)
                                        : rh_mock_create(run.context, &devices));
  ((rh_virtual_backend *)devices)->avoids_compiling = avoids_compiling;
  rh_cluster_options chosen = options ? *options : (rh_cluster_options){0};
  chosen.no_fold |= avoids_compiling;
  assert_ok(
      rh_run(job, devices, &chosen, &(rh_run_options){.collectives_name = backend}, &run.result));
  run.throttle_count = ((const rh_virtual_backend *)devices)->throttle_count;
  rh_backend_destroy(devices);
  return run;
}

void rehearsal_free(rehearsal *run) {
  rh_result_destroy(run->result);
  rh_context_destroy(run->context);
}

void assert_passes(const char *backend, const char *scenario) {
  rehearsal run = rehearse(backend, scenario, NULL);
  const rh_result *result = run.result;
  for (size_t i = 0; !result->passed && i < result->findings.count; i++)
    print_error("%s\n", result->findings.items[i].message);
  for (size_t i = 0; i < result->checks.count; i++)
    require(result->checks.items[i].verdict != RH_FAILED, "on %s, %s: %s\n%s", backend,
            result->checks.items[i].subject, result->checks.items[i].detail,
            result->message ? result->message : "");
  assert_true(result->passed);
  rehearsal_free(&run);
}

const rh_finding *finding_of(const rehearsal *run, rh_finding_kind kind) {
  size_t i = 0;
  while (i < run->result->findings.count && run->result->findings.items[i].kind != kind)
    i++;
  require(i < run->result->findings.count, "no %s was found; the outcome is %s",
          rh_finding_kind_name(kind), rh_outcome_name(run->result->outcome));
  return &run->result->findings.items[i];
}
