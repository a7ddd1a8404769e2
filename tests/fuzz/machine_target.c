// Machine files. A refusal names a place. What loads is described as JSON that loads the same, is
// written as a file that loads, and carries a job over several nodes to its end.
#include "fuzz/yaml_input.h"
#include "record/machine_json.h"
#include "sim/machine/machine_writer.h"

static const char job_text[] = "scenario: 1\n"
                               "devices: 12\n"
                               "cliques: {pairs: '[6,2]<=[2,6]T(1,0)'}\n"
                               "buffers: {x: {count: 12MiB}, y: {count: 12MiB}}\n"
                               "thunks:\n"
                               "- compute: {flops: 1e9, bytes: 1MB}\n"
                               "- compute: {matmul: {m: 300, n: 500, k: 700}}\n"
                               "- compute: {matmul: {m: 300, n: 500, k: 700}, type: f8e4m3}\n"
                               "- compute: {attention: {length: 900, heads: 4, head_size: 64}}\n"
                               "- all_reduce: {in: x}\n"
                               "- all_reduce: {in: 'x[:1]', clique: pairs}\n"
                               "- all_gather: {in: 'x[:1KiB]', out: 'y[:12KiB]'}\n"
                               "- all_to_all: {in: x, out: y}\n"
                               "- permute: {in: x, out: y, to: (rank + 5) % ranks}\n";

// A file that is one word would be taken for a path, and a target opens no file.
static rh_status load(rh_context *context, const char *text, size_t size,
                      const rh_machine **machine) {
  rh_document document = {0};
  rh_status status = rh_document_parse(&document, INPUT_NAME, text, size);
  if (!rh_failed(status))
    status = rh_machine_read(
        context, &document, document.root->form == RH_SCALAR ? NULL : document.root, NULL, machine);
  rh_arena_free(&document.arena);
  return status;
}

static void check_round_trips(rh_context *context, const rh_machine *machine) {
  json_t *json;
  json_t *json_again;
  const rh_machine *again = NULL;
  insist_ok(rh_machine_json(machine, &json));
  char *stored = json_dumps(json, JSON_REAL_PRECISION(17));
  insist_ok(load(context, stored, strlen(stored), &again));
  insist_ok(rh_machine_json(again, &json_again));
  insist(json_equal(json, json_again), "%s\n%s", stored, json_dumps(json_again, 0));
  free(stored);
  json_decref(json);
  json_decref(json_again);

  rh_arena arena = {0};
  const char *text = "";
  insist_ok(rh_machine_write(&arena, machine, machine, NULL, &text));
  insist_ok(load(context, text, strlen(text), &again));
  rh_arena_free(&arena);
}

static void check_run(rh_context *context, const rh_machine *machine) {
  rh_scenario *scenario;
  rh_job *job;
  insist_ok(rh_scenario_parse("job.yaml", job_text, strlen(job_text), &scenario));
  insist_ok(rh_scenario_build(scenario, context, NULL, 0, &job));
  rh_scenario_destroy(scenario);
  rh_result *result = run_briefly(context, job, machine);
  insist(result, "the job has no fault");
  insist(result->outcome == RH_OUTCOME_COMPLETED || result->outcome == RH_OUTCOME_LIMIT, "%s: %s",
         rh_outcome_name(result->outcome), result->message ? result->message : "");
  rh_result_destroy(result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  rh_context *context;
  const rh_machine *machine = NULL;
  insist_ok(rh_context_create(&context));
  const rh_status status = load(context, (const char *)data, size, &machine);
  if (rh_failed(status)) {
    insist_placed(status, size);
  } else {
    check_round_trips(context, machine);
    check_run(context, machine);
  }
  rh_context_destroy(context);
  return 0;
}
