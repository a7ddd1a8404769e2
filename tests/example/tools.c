// Diagnoses, imports, records and compares through librehearse-tools, and checks each answer.
// Usage: tools SAMPLES_FOLDER NEW_DATABASE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rehearse/rehearse.h>
#include <rehearse/tools/compare.h>
#include <rehearse/tools/diagnose.h>
#include <rehearse/tools/import.h>
#include <rehearse/tools/record.h>

#define EXPECT(condition) expect((condition), #condition, __LINE__)

static void expect(bool holds, const char *what, int line) {
  if (!holds) {
    fprintf(stderr, "line %d: %s\n", line, what);
    exit(EXIT_FAILURE);
  }
}

#define MUST(call) must((call), __LINE__)

static void must(rh_status status, int line) {
  expect(!rh_failed(status), rh_failed(status) ? rh_status_message(status) : "", line);
}

static rh_code code_of(rh_status status) {
  rh_status_free(status);
  return status.code;
}

// Runs a scenario on the mock, and records it under a tag. With a name, it is recorded as a job
// that the program built.
static rh_outcome run_and_record(rh_store *store, const char *text, const char *tag,
                                 const char *name) {
  rh_context *context;
  rh_scenario *scenario;
  rh_job *job;
  rh_backend *gpus;
  rh_result *result;
  rh_uuid id;
  MUST(rh_context_create(&context));
  MUST(rh_scenario_parse("job.yaml", text, strlen(text), &scenario));
  MUST(rh_scenario_build(scenario, context, NULL, 0, &job));
  MUST(rh_mock_create(context, &gpus));
  MUST(rh_run(job, gpus, NULL, NULL, &result));
  MUST(rh_record_run(store, job, result,
                     &(rh_record_options){"mock", name ? NULL : scenario, name, .tag = tag}, &id));
  const rh_outcome outcome = result->outcome;
  rh_result_destroy(result);
  rh_backend_destroy(gpus);
  rh_context_destroy(context);
  rh_scenario_destroy(scenario);
  return outcome;
}

static rh_verdict compare(rh_store *store, rh_compare_options options) {
  rh_comparison *comparison;
  MUST(rh_compare(store, &options, &comparison));
  const rh_verdict verdict = comparison->verdict;
  EXPECT(comparison->pair_count > 0 && comparison->pairs[0]->check_count > 0);
  rh_comparison_destroy(comparison);
  return verdict;
}

static void diagnose_a_hang(rh_store *store, const char *logs) {
  rh_hang_report *report;
  MUST(rh_diagnose_files(&(rh_diagnose_options){{&logs, 1}, .wants_scenario = true}, &report));
  printf("%s\n", report->message);
  EXPECT(report->verdict == RH_TRACE_HANG && report->rank_count == 4);
  EXPECT(report->culprits.count == 1 && report->culprits.items[0].value == 2);
  EXPECT(report->is_reproducer);
  EXPECT(run_and_record(store, report->scenario, "hang", NULL) != RH_OUTCOME_COMPLETED);
  rh_hang_report_destroy(report);
}

static void import_a_job(const char *logs) {
  rh_import *import;
  MUST(rh_import_files(NULL, &(rh_import_options){{&logs, 1}}, &import));
  EXPECT(import->job_count == 1 && import->jobs[0]->devices == 4);
  EXPECT(strcmp(import->jobs[0]->kind, "nccl-log") == 0);
  rh_import_destroy(import);

  // With no listener, one bad input fails the call, and the others are still imported.
  const char *const paths[] = {"no-such-file", logs};
  EXPECT(code_of(rh_import_files(NULL, &(rh_import_options){{paths, 2}}, &import)) ==
         RH_INVALID_ARGUMENT);
  EXPECT(import->job_count == 1);
  rh_import_destroy(import);
}

static void import_a_benchmark(rh_store *store, const char *samples, const char *tag) {
  char file[4096];
  const char *path = file;
  rh_import *import;
  snprintf(file, sizeof file, "%s/nccl-tests/%s.txt", samples, tag);
  const rh_import_options options = {{&path, 1}, .tag = tag};
  EXPECT(code_of(rh_import_files(NULL, &options, &import)) == RH_INVALID_ARGUMENT);
  rh_import_destroy(import);
  MUST(rh_import_files(store, &options, &import));
  EXPECT(import->benchmark_count == 1 && import->benchmarks[0]->added > 0);
  EXPECT(import->benchmarks[0]->added == import->benchmarks[0]->rows);
  rh_import_destroy(import);
}

#define SUM_OF(value)                                                                          \
  "scenario: 1\nname: sum\ndevices: 2\nbuffers: {x: {type: i32, count: 4, init: " value "}}\n" \
  "thunks: [{all_reduce: {in: x}}]\n"

int main(int argc, char **argv) {
  char logs[4096];
  rh_store *store;
  rh_comparison *nothing;
  EXPECT(argc == 3);
  snprintf(logs, sizeof logs, "%s/logs", argv[1]);
  remove(argv[2]);
  MUST(rh_store_create(argv[2], &store));
  EXPECT(code_of(rh_compare(store, &(rh_compare_options){{"one", "two"}}, &nothing)) ==
         RH_NOT_FOUND);
  rh_comparison_destroy(nothing);

  diagnose_a_hang(store, logs);
  import_a_job(logs);

  run_and_record(store, SUM_OF("1"), "one", NULL);
  run_and_record(store, SUM_OF("1"), "again", NULL);
  run_and_record(store, SUM_OF("2"), "two", NULL);
  EXPECT(compare(store, (rh_compare_options){{"one", "again"}}) == RH_PASSED);
  EXPECT(compare(store, (rh_compare_options){{"one", "two"}}) == RH_FAILED);

  run_and_record(store, SUM_OF("1"), "built", "sum");
  EXPECT(compare(store, (rh_compare_options){{"one", "built"}}) == RH_PASSED);
  EXPECT(compare(store, (rh_compare_options){{"two", "built"}}) == RH_FAILED);

  import_a_benchmark(store, argv[1], "before");
  import_a_benchmark(store, argv[1], "after");
  EXPECT(compare(store, (rh_compare_options){{"before", "after"}, true, 1000}) == RH_PASSED);
  EXPECT(compare(store, (rh_compare_options){{"before", "after"}, true, 5}) == RH_FAILED);

  rh_store_destroy(store);
  puts("all as expected");
  return EXIT_SUCCESS;
}
