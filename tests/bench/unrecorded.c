// bench_unrecorded FILE GPUS [--no-fold]: `rehearse run FILE --backend sim --set gpus=GPUS` with no
// database.
#include <stdio.h>
#include <string.h>

#include "rehearse/rehearse.h"

typedef struct simulation {
  rh_context *context;
  rh_scenario *scenario;
  rh_backend *backend;
  rh_result *result;
} simulation;

static rh_status simulate(simulation *s, const char *path, const char *gpus, bool no_fold) {
  rh_job *job;
  const rh_machine *machine;
  RH_TRY(rh_context_create(&s->context));
  RH_TRY(rh_scenario_read(path, &s->scenario));
  RH_TRY(rh_scenario_build(s->scenario, s->context, &(rh_setting){"gpus", gpus}, 1, &job));
  RH_TRY(rh_machine_load(s->context, "h100", &machine));
  RH_TRY(rh_sim_create(s->context, machine, &s->backend));
  return rh_run(job, s->backend, &(rh_cluster_options){.no_fold = no_fold},
                &(rh_run_options){.collectives_name = "sim"}, &s->result);
}

int main(int argc, char **argv) {
  const bool no_fold = argc == 4 && strcmp(argv[3], "--no-fold") == 0;
  if (argc != 3 && !no_fold) {
    fputs("Usage: bench_unrecorded FILE GPUS [--no-fold]\n", stderr);
    return 2;
  }
  simulation s = {0};
  const rh_status status = simulate(&s, argv[1], argv[2], no_fold);
  const bool passed = !rh_failed(status) && s.result->passed;
  if (!passed)
    fprintf(stderr, "%s: %s\n", argv[1],
            rh_failed(status) ? rh_status_message(status) : rh_outcome_name(s.result->outcome));
  rh_status_free(status);
  rh_backend_destroy(s.backend);
  rh_result_destroy(s.result);
  rh_scenario_destroy(s.scenario);
  rh_context_destroy(s.context);
  return passed ? 0 : 1;
}
