// What the targets that read YAML share.
#ifndef TESTS_FUZZ_YAML_INPUT_H
#define TESTS_FUZZ_YAML_INPUT_H

#include <jansson.h>

#include "fuzz/target.h"
#include "rehearse/rehearse.h"

#define INPUT_NAME "input.yaml"

// The failure is bad input, in valid UTF-8, and starts with a place that the file could have. Frees
// it.
static inline void insist_placed(rh_status status, size_t file_size) {
  const char *message = rh_status_message(status);
  insist(status.code == RH_INVALID_ARGUMENT && strstr(message, INPUT_NAME ":") == message, "%s",
         message);
  char *end;
  const unsigned long line = strtoul(message + strlen(INPUT_NAME ":"), &end, 10);
  const unsigned long column = strtoul(end + (*end == ':'), &end, 10);
  insist(line && column && line + column <= file_size + 3, "%s", message);
  insist(end[0] == ':' && end[1] == ' ' && end[2], "%s", message);
  json_t *as_utf8 = json_string(message);
  insist(as_utf8, "%s", message);
  json_decref(as_utf8);
  rh_status_free(status);
}

// Runs on the simulator, or with no machine on the mock. The caller destroys the result, which is
// NULL if the job names a link that the machine lacks.
static inline rh_result *run_briefly(rh_context *context, rh_job *job, const rh_machine *machine) {
  static const rh_cluster_options options = {.limits = {.steps = 2000, .memory = 1 << 20}};
  rh_backend *backend;
  rh_result *result = NULL;
  insist_ok(machine ? rh_sim_create(context, machine, &backend)
                    : rh_mock_create(context, &backend));
  const rh_status status = rh_run(job, backend, &options, NULL, &result);
  rh_backend_destroy(backend);
  if (machine && status.code == RH_INVALID_ARGUMENT &&
      strstr(rh_status_message(status), "slow_link")) {
    rh_status_free(status);
    return NULL;
  }
  insist_ok(status);
  const bool has_stopped =
      result->outcome == RH_OUTCOME_ERROR || result->outcome == RH_OUTCOME_LIMIT;
  insist(!has_stopped || (result->message && *result->message), "it does not say why");
  insist(rh_result_time(result) >= 0, "time runs backward");
  return result;
}

#endif
