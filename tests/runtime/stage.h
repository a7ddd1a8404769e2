// A job on the mock, built and run through the public interface. Each test gets a fresh one.
#ifndef TESTS_RUNTIME_STAGE_H
#define TESTS_RUNTIME_STAGE_H

#include "base/text.h"
#include "rehearse/rehearse.h"
#include "runtime/executor/clique_acquire.h"
#include "support/check.h"

static struct {
  rh_context *context;
  rh_backend *backend;
  rh_job *job;
  rh_cluster *cluster; // once a program has been started
  rh_cluster_options options;
  int program_count;
} stage;

static inline int set_stage(void **state) {
  memset(&stage, 0, sizeof stage);
  assert_ok(rh_context_create(&stage.context));
  assert_ok(rh_mock_create(stage.context, &stage.backend));
  assert_ok(rh_job_create(stage.context, &stage.job));
  return 0;
}

static inline int strike_stage(void **state) {
  rh_cluster_destroy(stage.cluster);
  rh_backend_destroy(stage.backend);
  rh_context_destroy(stage.context);
  return 0;
}

#define stage_test(test) cmocka_unit_test_setup_teardown(test, set_stage, strike_stage)

// An array of a type, and its length: two arguments.
#define COUNTED(type, ...) (const type[]){__VA_ARGS__}, RH_LENGTH(((const type[]){__VA_ARGS__}))

#define DEVICE(id) ((rh_device_id){id})
#define DEVICES(...) intern_devices(COUNTED(int32_t, __VA_ARGS__))

// The key of a clique whose devices are all of this process.
#define KEY(...) local_key(DEVICES(__VA_ARGS__))

static inline const rh_device_list *intern_devices(const int32_t *values, size_t count) {
  rh_device_id ids[16];
  const rh_device_list *list;
  require(count <= RH_LENGTH(ids), "too many devices");
  for (size_t i = 0; i < count; i++)
    ids[i] = DEVICE(values[i]);
  assert_ok(rh_device_list_intern(stage.context, ids, count, &list));
  return list;
}

static inline rh_clique_key local_key(const rh_device_list *devices) {
  return (rh_clique_key){.devices = devices, .local_count = devices->count};
}

// "[0,2,1]".
static inline rh_short_string list_phrase(const rh_device_list *list) {
  rh_short_string ids = {""};
  for (uint32_t i = 0; i < list->count; i++)
    ids = rh_format("%s%s%d", ids.text, i ? "," : "", list->ids[i].value);
  return rh_format("[%s]", ids.text);
}

// A NULL table places the devices in order.
static inline rh_assignment assignment_of(uint32_t replicas, uint32_t partitions,
                                          const rh_device_list *table) {
  rh_assignment assignment;
  assert_ok(rh_assignment_create(stage.context, replicas, partitions, table ? table->ids : NULL,
                                 &assignment));
  return assignment;
}

static inline void add_buffer(const char *name, rh_type type, const char *count, const char *init) {
  assert_ok(rh_job_add_buffer(stage.job, &(rh_buffer_spec){name, type, count, {init}}));
}

// Gives the job its devices, and each a buffer `x` of one i32 that holds its id plus 1.
static inline void use_assignment(rh_assignment assignment) {
  assert_ok(rh_job_set_devices(stage.job, &assignment));
  add_buffer("x", RH_I32, "1", "device + 1");
}

static inline void use_devices(uint32_t count, uint32_t processes) {
  use_assignment(assignment_of(count, 1, NULL));
  assert_ok(rh_job_set_processes(stage.job, processes));
}

static inline void add_clique(const char *name, const char *groups) {
  assert_ok(rh_job_add_clique(stage.job, &(rh_clique_spec){.name = name, .text = groups}));
}

static inline rh_program *add_program(rh_program_spec spec) {
  const rh_short_string name = rh_format("program %d", stage.program_count++);
  rh_program *program;
  spec.name = spec.name ? spec.name : name.text;
  assert_ok(rh_job_add_program(stage.job, &spec, &program));
  return program;
}

#define ADD_THUNK(program, ...) add_thunk(program, (rh_thunk_spec){__VA_ARGS__})

static inline rh_thunk *add_thunk(rh_program *program, rh_thunk_spec spec) {
  rh_thunk *thunk;
  assert_ok(rh_block_add(rh_program_block(program), &spec, &thunk));
  return thunk;
}

// A program that sums `x` over each of the named cliques in turn, where the device has a group.
#define SUMS_OVER(...) add_sums(add_program((rh_program_spec){0}), COUNTED(char *, __VA_ARGS__))

static inline rh_program *add_sums(rh_program *program, const char *const *cliques, size_t count) {
  for (size_t i = 0; i < count; i++)
    ADD_THUNK(program, RH_THUNK_ALL_REDUCE, .clique = cliques[i], .in = "x", .when = "rank >= 0");
  return program;
}

static inline void start(rh_program *program, const rh_run_options *options) {
  if (!stage.cluster)
    assert_ok(rh_cluster_create(stage.job, stage.backend, &stage.options, &stage.cluster));
  rh_cluster_start(stage.cluster, program, options);
}

// Runs what was started, which must complete.
static inline void finish(void) {
  const rh_outcome outcome = rh_cluster_drive(stage.cluster);
  const rh_result *result = rh_cluster_result(stage.cluster);
  const char *finding = result->findings.count ? result->findings.items[0].message : "";
  require(outcome == RH_OUTCOME_COMPLETED, "%s: %s", rh_outcome_name(outcome),
          result->message ? result->message : finding);
}

static inline void run(rh_program *program, const rh_run_options *options) {
  start(program, options);
  finish();
}

static inline void assert_run_fails(rh_program *program, const rh_run_options *options,
                                    rh_code code, const char *part) {
  start(program, options);
  assert_int_equal(rh_cluster_drive(stage.cluster), RH_OUTCOME_ERROR);
  assert_contains(rh_cluster_result(stage.cluster)->message, part);
  assert_int_equal(rh_cluster_result(stage.cluster)->code, code);
}

static inline int32_t x_on(int32_t device) {
  const void *contents;
  uint64_t count;
  assert_ok(rh_cluster_read(stage.cluster, "x", DEVICE(device), &contents, &count));
  return *(const int32_t *)contents;
}

static inline const rh_cliques *cliques_of(const rh_program *program, int32_t device) {
  const rh_executor *executor = rh_cluster_executor(stage.cluster, program, DEVICE(device));
  require(executor, "the program did not run on device %d", device);
  return rh_executor_cliques(executor);
}

static inline rh_communicator *communicator_of(const rh_program *program, int32_t device,
                                               rh_clique_key key) {
  rh_communicator *communicator;
  rh_rank rank;
  assert_true(rh_clique_key_rank(&key, DEVICE(device), &rank));
  assert_ok(rh_cliques_find(cliques_of(program, device), &key, rank, &communicator));
  return communicator;
}

static inline bool has_no_clique(const rh_cliques *cliques) {
  return cliques->acquired.count == 0;
}

static inline rh_collectives *mock_collectives(void) {
  rh_collectives *collectives;
  assert_ok(rh_registry_find(stage.context, "mock", "mock", &collectives));
  return collectives;
}

#endif
