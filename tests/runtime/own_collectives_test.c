// A user's own collectives in the manner of XLA's for the CPU: no clique ids, no split, and calls
// that meet under a rendezvous key.
#include "base/units.h"
#include "stage.h"

enum {
  MOST_CALLS = 32
};

typedef struct call {
  const rh_device_list *devices;
  rh_rendezvous rendezvous;
  int32_t input;
  int32_t *output;
} call;

static struct {
  rh_collectives collectives;
  rh_run_options options;
  int alive; // communicators
  bool refuses;
  call calls[MOST_CALLS];
  size_t call_count;
} cpu;

static rh_status create(rh_collectives *collectives, const rh_clique_plan *plan,
                        rh_completion *done) {
  assert_int_equal(plan->ids.count, 0);
  for (uint32_t i = 0; !cpu.refuses && i < plan->key.local_count; i++, cpu.alive++) {
    rh_clique_rank *rank = &plan->ranks[i];
    RH_TRY(rh_allocated(rank->communicator = malloc(sizeof *rank->communicator)));
    *rank->communicator = (rh_communicator){collectives, rank->device, plan->key, rank->rank};
  }
  rh_completion_finish(done, cpu.refuses ? RH_FAIL(RH_UNAVAILABLE, "no sockets") : RH_OK);
  return RH_OK;
}

static void destroy(rh_communicator *communicator) {
  cpu.alive--;
  free(communicator);
}

static bool meet(const call *a, const call *b) {
  return a->devices == b->devices && a->rendezvous.run_id.value == b->rendezvous.run_id.value &&
         a->rendezvous.op_id == b->rendezvous.op_id;
}

// Sums one i32. The last rank to arrive does the work of all.
static rh_status launch(rh_communicator *communicator, rh_stream *stream,
                        const rh_operation *operation) {
  require(cpu.call_count < MOST_CALLS, "too many calls");
  const call latest = {communicator->key.devices, operation->rendezvous,
                       *(const int32_t *)operation->in.address, operation->out.address};
  cpu.calls[cpu.call_count++] = latest;
  uint32_t arrived = 0;
  int32_t sum = 0;
  for (size_t i = 0; i < cpu.call_count; i++) {
    arrived += meet(&cpu.calls[i], &latest);
    sum += meet(&cpu.calls[i], &latest) ? cpu.calls[i].input : 0;
  }
  for (size_t i = 0; arrived == latest.devices->count && i < cpu.call_count; i++)
    if (meet(&cpu.calls[i], &latest))
      *cpu.calls[i].output = sum;
  return RH_OK;
}

static void use_cpu(uint32_t devices, uint32_t processes) {
  static const rh_collectives_table table = {
      .create = create, .launch = launch, .destroy_communicator = destroy};
  memset(&cpu, 0, sizeof cpu);
  cpu.collectives = (rh_collectives){&table, "cpu", stage.backend};
  cpu.options.collectives_name = "cpu";
  assert_ok(rh_registry_add(stage.context, "mock", "cpu", -1, &cpu.collectives));
  use_devices(devices, processes);
}

static void without_ids_and_split_every_clique_is_created(void **state) {
  use_cpu(4, 2);
  assert_ok(rh_job_add_clique(stage.job,
                              &(rh_clique_spec){"pairs", "{{0,2},{1,3}}", .split_from = "world"}));
  rh_program *program = SUMS_OVER("pairs");
  run(program, &cpu.options);
  assert_int_equal(x_on(0), 1 + 3);
  assert_int_equal(x_on(3), 2 + 4);
  assert_int_equal(cpu.alive, 8);
  run(program, &cpu.options);
  assert_int_equal(x_on(0), 2 * (1 + 3));
  assert_int_equal(cpu.alive, 8);
}

static void communicators_are_destroyed_with_the_cluster(void **state) {
  use_cpu(2, 1);
  run(SUMS_OVER("world"), &cpu.options);
  assert_int_equal(cpu.alive, 2);
  rh_cluster_destroy(stage.cluster);
  stage.cluster = NULL;
  assert_int_equal(cpu.alive, 0);
}

static void the_rendezvous_key_tells_thunks_and_runs_apart(void **state) {
  use_cpu(1, 1);
  rh_program *program = SUMS_OVER("world", "world");
  run(program, &cpu.options);
  run(program, &cpu.options);
  assert_int_equal(cpu.call_count, 4);
  for (uint32_t i = 0; i < 4; i++) {
    assert_int_equal(cpu.calls[i].rendezvous.run_id.value, i / 2);
    assert_int_equal(cpu.calls[i].rendezvous.op_id, i % 2);
  }
}

static void each_call_carries_the_timeout(void **state) {
  use_cpu(1, 1);
  rh_program *program = SUMS_OVER("world");
  run(program, &cpu.options);
  cpu.options.collective_timeout = 5 * RH_SECOND;
  run(program, &cpu.options);
  assert_int_equal(cpu.calls[0].rendezvous.timeout, 1800 * RH_SECOND);
  assert_int_equal(cpu.calls[1].rendezvous.timeout, 5 * RH_SECOND);
}

static void a_failed_creation_ends_the_run_with_its_cause(void **state) {
  use_cpu(2, 1);
  cpu.refuses = true;
  assert_run_fails(SUMS_OVER("world"), &cpu.options, RH_UNAVAILABLE, "no sockets");
}

static void a_device_or_stream_of_another_backend_is_refused(void **state) {
  static rh_backend other = {.platform = "other"};
  use_cpu(2, 1);
  rh_stream stream = {&(rh_host){&(rh_device){&other}}};
  assert_fails(rh_communicator_launch(&(rh_communicator){&cpu.collectives}, &stream, NULL),
               RH_INVALID_ARGUMENT, "another backend (other)");
  cpu.collectives.backend = &other;
  assert_run_fails(SUMS_OVER("world"), &cpu.options, RH_INVALID_ARGUMENT, "another backend (mock)");
  assert_int_equal(cpu.alive, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      stage_test(without_ids_and_split_every_clique_is_created),
      stage_test(communicators_are_destroyed_with_the_cluster),
      stage_test(the_rendezvous_key_tells_thunks_and_runs_apart),
      stage_test(each_call_carries_the_timeout),
      stage_test(a_failed_creation_ends_the_run_with_its_cause),
      stage_test(a_device_or_stream_of_another_backend_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
