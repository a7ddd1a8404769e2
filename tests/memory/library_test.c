// Each allocation fails in turn, while a scenario is loaded, run and searched. The answer
// is the usual one or says that memory ran out, and nothing leaks.
#include <inttypes.h>
#include <stdio.h>

#include "allocator.h"
#include "rehearse/rehearse.h"
#include "runtime/job/job.h"
#include "scenario/scenario.h"
#include "sim/machine/machine.h"
#include "support/check.h"

#define GALLERY SOURCE_FOLDER "/scenarios/gallery/"
#define CORPUS SOURCE_FOLDER "/tests/fuzz/corpus/scenario/"

typedef struct attempt {
  const char *path;
  const char *backend;
  long failing;

  rh_context *context;
  rh_scenario *scenario;
  rh_job *job;
  const rh_machine *machine;
  rh_backend *devices;
  rh_result *result;
  rh_search *search;

  rh_arena arena;
  rh_string_builder answer;
  bool ran_out; // the answer says so
} attempt;

typedef rh_status work(attempt *a);

static rh_status load(attempt *a) {
  RH_TRY(rh_context_create(&a->context));
  RH_TRY(rh_scenario_read(a->path, &a->scenario));
  RH_TRY(rh_scenario_build(a->scenario, a->context, NULL, 0, &a->job));
  const rh_document *document = &a->scenario->document;
  return a->backend && strcmp(a->backend, "sim") == 0
             ? rh_machine_read(a->context, document, rh_node_get(document->root, "machine"),
                               &a->job->constants, &a->machine)
             : RH_OK;
}

static rh_status run(attempt *a) {
  RH_TRY(a->machine ? rh_sim_create(a->context, a->machine, &a->devices)
                    : rh_mock_create(a->context, &a->devices));
  return rh_run(a->job, a->devices, NULL, &(rh_run_options){.collectives_name = a->backend},
                &a->result);
}

static void describe_answers(rh_string_builder *text, const rh_result *result) {
  const rh_answers *answers = result->answers;
  rh_append(text, "%" PRId64 " ns, %a computing; %zu steps, %zu links, %zu algorithms\n",
            rh_result_time(result), answers->mean.compute, answers->critical_path.count,
            answers->links.count, answers->algorithms.count);
}

static void describe(attempt *a, const rh_result *result) {
  rh_string_builder *text = &a->answer;
  a->ran_out |= result->code == RH_RESOURCE_EXHAUSTED && !result->passed;
  rh_append(text, "%s, %s; passed: %d; %zu ops\n", rh_outcome_name(result->outcome),
            result->message ? result->message : "", result->passed, result->ops.count);
  for (const rh_finding *f = result->findings.items;
       f != result->findings.items + result->findings.count; f++)
    rh_append(text, "%s; %u culprits, %zu causes\n", f->message, f->culprits->count,
              f->cause_count);
  for (size_t i = 0; i < result->checks.count; i++)
    rh_append(text, "%d ", result->checks.items[i].verdict);
  for (size_t i = 0; i < result->buffers.count; i++)
    rh_append(text, "%.8s ", result->buffers.items[i].contents->digest);
  if (result->answers)
    describe_answers(text, result);
}

// A load that got by without the allocation has to give the same job.
static rh_status try_loading(attempt *a) {
  fail_allocation(a->failing);
  RH_TRY(load(a));
  allocator.is_counting = false;
  assert_ok(run(a));
  describe(a, a->result);
  return RH_OK;
}

static rh_status try_running(attempt *a) {
  assert_ok(load(a));
  fail_allocation(a->failing);
  RH_TRY(run(a));
  allocator.is_counting = false;
  describe(a, a->result);
  return RH_OK;
}

static rh_status try_searching(attempt *a) {
  assert_ok(load(a));
  fail_allocation(a->failing);
  RH_TRY(rh_search_job(a->job, &(rh_search_options){0}, &a->search));
  allocator.is_counting = false;
  const rh_search *search = a->search;
  rh_append(&a->answer, "verdict %d after %" PRIu64 "; %s; exhaustive: %d\n", search->verdict,
            search->schedules, search->caveat ? search->caveat : "",
            search->are_warnings_exhaustive);
  describe(a, search->witness.result);
  for (size_t i = 0; i < search->warning_count; i++)
    describe(a, search->warnings[i].result);
  a->ran_out = false; // only a status may say so
  return RH_OK;
}

// Gives whether the failing allocation was reached. With none, it fills in the usual answer.
static bool try_once(work *w, attempt a, char *usual, size_t room) {
  const long live = allocator.live;
  a.answer.arena = &a.arena;
  const rh_status status = w(&a);
  allocator.is_counting = false;
  const char *answer = rh_failed(status) ? rh_status_message(status) : a.answer.data;
  if (!a.failing)
    snprintf(usual, room, "%s", answer);
  a.ran_out |= status.code == RH_RESOURCE_EXHAUSTED;
  require(a.ran_out ? a.failing : strcmp(answer, usual) == 0,
          "%s on %s, without allocation %ld, gives (code %d)\n%s\nand not\n%s", a.path, a.backend,
          a.failing, status.code, answer, usual);
  rh_status_free(status);
  rh_search_destroy(a.search);
  rh_result_destroy(a.result);
  rh_backend_destroy(a.devices);
  rh_scenario_destroy(a.scenario);
  rh_context_destroy(a.context);
  rh_arena_free(&a.arena);
  require(!a.failing || allocator.live == live,
          "%s on %s, without allocation %ld, leaks %ld blocks", a.path, a.backend, a.failing,
          allocator.live - live);
  return allocator.count >= a.failing;
}

static void sweep(work *w, const char *path, const char *backend, const char *part) {
  static char usual[1 << 14];
  attempt a = {path, backend};
  try_once(w, a, usual, sizeof usual);
  assert_contains(usual, part);
  const long count = allocator.count;
  for (a.failing = 1; a.failing <= count; a.failing += stride(1, 3))
    assert_true(try_once(w, a, usual, sizeof usual));
  assert_true(count > 0);
}

static void loading(void **state) {
  sweep(try_loading, CORPUS "control.yaml", "mock", "ops");
  sweep(try_loading, GALLERY "slow-nic.slow.yaml", "sim", "completed");
}

static void running(void **state) {
  static const char *const cases[][3] = {
      {CORPUS "collectives.yaml", "mock", "completed"},
      {CORPUS "programs.yaml", "sim", "ns"},
      {GALLERY "swapped-buckets.broken.yaml", "mock", "completed"},
      {GALLERY "clique-order.broken.yaml", "mock", "deadlock"},
      {GALLERY "killed-rank.broken.yaml", "sim", "deadlock"},
      {GALLERY "other-type.broken.yaml", "mock", "mismatch"},
      {GALLERY "missing-wait.broken.yaml", "mock", "orders"},
      {GALLERY "needs-buffering.broken.yaml", "sim", "unless sends are buffered"},
      {GALLERY "rank-is-not-device.broken.yaml", "mock", "ops"},
      {GALLERY "undefined-read.broken.yaml", "mock", "undefined"},
  };
  for (size_t i = 0; i < RH_LENGTH(cases); i++)
    sweep(try_running, cases[i][0], cases[i][1], cases[i][2]);
}

static void searching(void **state) {
  sweep(try_searching, GALLERY "two-locks.broken.yaml", "mock", "verdict 1");
  sweep(try_searching, GALLERY "needs-buffering.fixed.yaml", "mock", "verdict 0");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(loading),
      cmocka_unit_test(running),
      cmocka_unit_test(searching),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
