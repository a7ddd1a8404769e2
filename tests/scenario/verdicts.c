// For schema_test.py: reads a scenario from each line of its input, with its `machine`, and prints
// "ok" or the refusal on a line.
#include <stdio.h>
#include <stdlib.h>

#include "runtime/job/job.h"
#include "scenario/scenario.h"
#include "sim/machine/machine.h"

static rh_status load(rh_context *context, const char *line, rh_scenario **scenario) {
  rh_job *job;
  const rh_machine *machine;
  RH_TRY(rh_scenario_parse("line", line, strlen(line), scenario));
  RH_TRY(rh_scenario_build(*scenario, context, NULL, 0, &job));
  const rh_document *document = &(*scenario)->document;
  const rh_node *node = rh_node_get(document->root, "machine");
  return node ? rh_machine_read(context, document, node, &job->constants, &machine) : RH_OK;
}

int main(void) {
  char *line = NULL;
  size_t capacity = 0;
  while (getline(&line, &capacity, stdin) > 0) {
    rh_context *context = NULL;
    rh_scenario *scenario = NULL;
    rh_status status = rh_context_create(&context);
    if (!rh_failed(status))
      status = load(context, line, &scenario);
    puts(rh_status_message(status));
    rh_status_free(status);
    rh_scenario_destroy(scenario);
    rh_context_destroy(context);
  }
  free(line);
  return 0;
}
