// A whole backend that is written outside the library, and sees only the public headers. Its
// devices are host memory, it does each operation as it is launched, and it sums i32.
#include <rehearse/rehearse.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

// cmocka needs the headers above.
#include <cmocka.h>

enum {
  DEVICES = 3,
  MOST_OBJECTS = 64
};

typedef struct plain_host {
  rh_host base;
  bool is_runnable;
  const int32_t *in; // of the all-reduce that it waits in, or NULL
  int32_t *out;
} plain_host;

static struct {
  rh_backend base;
  rh_collectives collectives;
  rh_result *result;
  rh_device devices[DEVICES];
  plain_host hosts[DEVICES];
  void *objects[MOST_OBJECTS];
  size_t object_count;
  int graphs;
  bool is_destroyed;
} plain;

static void *own(size_t bytes) {
  assert_true(plain.object_count < MOST_OBJECTS);
  return plain.objects[plain.object_count++] = test_calloc(1, bytes);
}

static void destroy(rh_backend *backend) {
  plain.is_destroyed = true;
}

static rh_status open_backend(rh_backend *backend, const rh_backend_setup *setup) {
  plain.result = setup->result;
  return RH_OK;
}

static void close_backend(rh_backend *backend) {
  while (plain.object_count)
    test_free(plain.objects[--plain.object_count]);
}

static rh_status open_device(rh_backend *backend, rh_device_id id, rh_device **device) {
  *device = &plain.devices[id.value];
  **device = (rh_device){backend, id};
  return RH_OK;
}

static bool enable_peer_access(rh_backend *backend, const rh_device_list *devices) {
  return true;
}

static rh_status allocate(rh_device *device, uint64_t bytes, void **address) {
  *address = own(bytes);
  return RH_OK;
}

static rh_status write_memory(rh_device *device, const rh_fill *fill, rh_type type,
                              const rh_region *region) {
  return rh_fill_write(fill, type, region, region->address);
}

static rh_status read_memory(rh_device *device, const void *address, uint64_t bytes,
                             const void **contents) {
  *contents = address;
  return RH_OK;
}

static rh_status create_host(rh_device *device, rh_executor *executor, rh_host **host) {
  plain.hosts[device->id.value] = (plain_host){{device, executor}, .is_runnable = true};
  *host = &plain.hosts[device->id.value].base;
  return RH_OK;
}

static rh_status create_stream(rh_host *host, const char *name, rh_stream **stream) {
  *stream = own(sizeof **stream);
  **stream = (rh_stream){host, name};
  return RH_OK;
}

static rh_status create_event(rh_host *host, rh_event **event) {
  *event = own(sizeof **event);
  (*event)->host = host;
  return RH_OK;
}

static rh_status add_op(const rh_stream *stream, const rh_operation *operation) {
  return rh_result_add_op(
      plain.result, &(rh_op){operation->site, stream->host->device->id, .stream = stream->name});
}

static rh_status launch(rh_stream *stream, const rh_operation *operation) {
  if (operation->kind != RH_THUNK_FILL)
    return RH_FAIL(RH_UNIMPLEMENTED, "this backend only fills");
  RH_TRY(write_memory(stream->host->device, &operation->fill, operation->type, &operation->out));
  return add_op(stream, operation);
}

static rh_status record(rh_stream *stream, rh_event *event) {
  return RH_OK;
}

static rh_status wait_for_event(rh_stream *stream, rh_event *event, const rh_site *site) {
  return RH_OK;
}

static rh_status synchronize(rh_host *host, rh_stream *stream, rh_completion *done) {
  rh_completion_finish(done, RH_OK);
  return RH_OK;
}

static rh_status sleep_host(rh_host *host, rh_nanoseconds time, rh_completion *done) {
  return RH_FAIL(RH_UNIMPLEMENTED, "this backend has no clock");
}

static rh_status barrier(rh_host *host, const rh_clique_key *key, rh_completion *done) {
  return RH_FAIL(RH_UNIMPLEMENTED, "this backend has no barrier");
}

static rh_nanoseconds now(const rh_host *host) {
  return 0;
}

static void wake(rh_host *host) {
  ((plain_host *)host)->is_runnable = true;
}

static plain_host *next_host(void) {
  for (plain_host *host = plain.hosts; host < plain.hosts + DEVICES; host++)
    if (host->is_runnable && !host->base.should_yield)
      return host;
  return NULL;
}

static rh_status drive(rh_backend *backend) {
  for (plain_host *host; (host = next_host());) {
    rh_wait wait;
    RH_TRY(rh_executor_resume(host->base.executor, &wait));
    host->is_runnable = wait.kind == RH_WAIT_NOTHING;
  }
  for (int d = 0; d < DEVICES; d++)
    if (plain.hosts[d].in)
      return RH_FAIL(RH_INTERNAL, "device %d is alone in an all-reduce", d);
  return RH_OK;
}

static rh_status begin_graph(rh_stream *stream, const rh_site *site, bool may_replay,
                             bool *has_launched) {
  return RH_OK;
}

static rh_status end_graph(rh_stream *stream) {
  plain.graphs++;
  return RH_OK;
}

static rh_status create_clique(rh_collectives *collectives, const rh_clique_plan *plan,
                               rh_completion *done) {
  for (rh_clique_rank *rank = plan->ranks; rank < plan->ranks + plan->key.local_count; rank++) {
    rank->communicator = own(sizeof *rank->communicator);
    *rank->communicator = (rh_communicator){collectives, rank->device, plan->key, rank->rank};
  }
  rh_completion_finish(done, RH_OK);
  return RH_OK;
}

// Each host stops at its call, and the last to come sums for all and lets them go on.
static rh_status all_reduce(rh_communicator *communicator, rh_stream *stream,
                            const rh_operation *operation) {
  assert_int_equal(operation->kind, RH_THUNK_ALL_REDUCE);
  plain_host *host = (plain_host *)stream->host;
  host->in = operation->in.address;
  host->out = operation->out.address;
  host->base.should_yield = true;
  RH_TRY(add_op(stream, operation));
  for (int d = 0; d < DEVICES; d++)
    if (!plain.hosts[d].in)
      return RH_OK;
  for (uint64_t i = 0; i < operation->count; i++) {
    int32_t sum = 0;
    for (int d = 0; d < DEVICES; d++)
      sum += plain.hosts[d].in[i];
    for (int d = 0; d < DEVICES; d++)
      plain.hosts[d].out[i] = sum;
  }
  for (int d = 0; d < DEVICES; d++) {
    plain.hosts[d].in = NULL;
    plain.hosts[d].base.should_yield = false;
  }
  return RH_OK;
}

static rh_backend_table backend_table = {
    .destroy = destroy,
    .open = open_backend,
    .close = close_backend,
    .open_device = open_device,
    .enable_peer_access = enable_peer_access,
    .allocate = allocate,
    .write = write_memory,
    .read = read_memory,
    .create_host = create_host,
    .create_stream = create_stream,
    .create_event = create_event,
    .launch = launch,
    .record = record,
    .wait = wait_for_event,
    .synchronize = synchronize,
    .sleep = sleep_host,
    .barrier = barrier,
    .now = now,
    .wake = wake,
    .drive = drive,
    .begin_graph = begin_graph,
    .end_graph = end_graph,
};

static rh_collectives_table collectives_table = {.create = create_clique, .launch = all_reduce};

static rh_context *context;
static rh_result *result;

static void assert_ok(rh_status status) {
  assert_string_equal(rh_status_message(status), "ok");
}

static int set_up(void **state) {
  memset(&plain, 0, sizeof plain);
  plain.base = (rh_backend){&backend_table, "plain", RH_CLOCK_HOST, .holds_values = true};
  plain.collectives = (rh_collectives){&collectives_table, "sums", &plain.base};
  backend_table.version = collectives_table.version = RH_TABLE_VERSION;
  result = NULL;
  assert_ok(rh_context_create(&context));
  assert_ok(rh_registry_add(context, "plain", "sums", 0, &plain.collectives));
  return 0;
}

static int tear_down(void **state) {
  rh_result_destroy(result);
  rh_backend_destroy(&plain.base);
  rh_context_destroy(context);
  return !plain.is_destroyed;
}

// Element i ends as 3 * (6 + 3 * i).
#define TWO_SUMS(expected)                                           \
  "scenario: 1\n"                                                    \
  "devices: 3\n"                                                     \
  "buffers: {x: {type: i32, count: 4, init: 0}}\n"                   \
  "thunks:\n"                                                        \
  "- fill: {out: x, value: device + 1 + i}\n"                        \
  "- graph: {do: [repeat: {times: 2, do: [all_reduce: {in: x}]}]}\n" \
  "expect: " expected
#define RIGHT_SUMS TWO_SUMS("{buffers: {x: 18 + 9 * i}}")

static rh_status run(const char *text) {
  rh_scenario *scenario;
  rh_job *job;
  assert_ok(rh_scenario_parse("sums.yaml", text, strlen(text), &scenario));
  assert_ok(rh_scenario_build(scenario, context, NULL, 0, &job));
  rh_scenario_destroy(scenario);
  return rh_run(job, &plain.base, NULL, NULL, &result);
}

static void a_job_runs_on_it_and_passes(void **state) {
  assert_ok(run(RIGHT_SUMS));
  assert_int_equal(rh_result_verdict(result), RH_PASSED);
  assert_int_equal(result->ops.count, 3 * DEVICES);
  assert_int_equal(result->buffers.count, DEVICES);
  assert_true(result->buffers.items[DEVICES - 1].contents->most == 45);
  assert_int_equal(plain.graphs, DEVICES);
}

static void a_wrong_value_on_it_is_found(void **state) {
  assert_ok(run(TWO_SUMS("{buffers: {x: 18}}")));
  assert_int_equal(rh_result_verdict(result), RH_FAILED);
  assert_int_equal(result->findings.items[0].kind, RH_FINDING_WRONG_VALUE);
}

static void it_does_not_establish_that_there_is_no_race(void **state) {
  assert_ok(run(TWO_SUMS("{findings: []}")));
  const rh_check *last = &result->checks.items[result->checks.count - 1];
  assert_string_equal(last->subject, "findings");
  assert_int_equal(last->verdict, RH_NOT_CHECKED);
}

static void tables_of_version_0_work_without_the_later_entries(void **state) {
  backend_table.version = collectives_table.version = 0;
  assert_ok(run(RIGHT_SUMS));
  assert_int_equal(rh_result_verdict(result), RH_PASSED);
  assert_int_equal(plain.graphs, 0);
}

static void a_table_of_a_later_version_is_refused(void **state) {
  backend_table.version++;
  const rh_status status = run(RIGHT_SUMS);
  assert_int_equal(status.code, RH_UNIMPLEMENTED);
  rh_status_free(status);
  backend_table.version--;
  collectives_table.version++;
  assert_ok(run(RIGHT_SUMS));
  assert_int_equal(result->code, RH_UNIMPLEMENTED);
}

#define backend_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      backend_test(a_job_runs_on_it_and_passes),
      backend_test(a_wrong_value_on_it_is_found),
      backend_test(it_does_not_establish_that_there_is_no_race),
      backend_test(tables_of_version_0_work_without_the_later_entries),
      backend_test(a_table_of_a_later_version_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
