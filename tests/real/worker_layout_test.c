// How many workers a job gets, for machines that the tests do not have.
#include "real/mpi/dynamic_module.h"
#include "runtime/job/job.h"
#include "support/check.h"
#include "workers/worker_layout.h"

typedef struct site {
  const char *backend;
  uint32_t devices;
  uint32_t processes;
  int gpus;
  int ranks; // 0 with no launcher
  bool shares_gpu;
} site;

static rh_status decide(site s, rh_job_config *terms) {
  const rh_device_list devices = {.count = s.devices};
  const rh_mpi launcher = {.size = s.ranks};
  rh_job job = {.assignment.devices = &devices, .process_count = s.processes};
  const rh_run_setup setup = {.shares_gpu = s.shares_gpu, .launcher = s.ranks ? &launcher : NULL};
  return rh_choose_worker_layout(rh_backend_named(s.backend),
                                 &(rh_prepared_run){&setup, .job = &job},
                                 &(rh_hello){s.gpus, strcmp(s.backend, "lookalike") == 0}, terms);
}

static void assert_staffed(site s, uint32_t workers, rh_clock clock, bool splits_processes) {
  rh_job_config terms;
  assert_ok(decide(s, &terms));
  assert_int_equal(terms.worker_count, workers);
  assert_int_equal(terms.clock, clock);
  assert_int_equal(terms.shares_gpu, clock == RH_CLOCK_SHARED_GPU);
  assert_int_equal(terms.splits_processes, splits_processes);
}

static void gpus_get_the_scenarios_processes(void **state) {
  assert_staffed((site){"nccl", 8, 2, .gpus = 8}, 2, RH_CLOCK_GPU, false);
  assert_staffed((site){"nccl", 4, 4, .gpus = 8}, 4, RH_CLOCK_GPU, false);
}

static void a_shared_gpu_and_mpi_get_a_process_for_each_device(void **state) {
  assert_staffed((site){"nccl", 4, 1, .gpus = 1, .shares_gpu = true}, 4, RH_CLOCK_SHARED_GPU, true);
  assert_staffed((site){"mpi", 4, 2, .shares_gpu = true}, 4, RH_CLOCK_HOST, true);
  assert_staffed((site){"mpi", 4, 4}, 4, RH_CLOCK_HOST, false);
}

static void the_look_alike_gets_the_scenarios_processes_unless_they_are_many(void **state) {
  assert_staffed((site){"lookalike", 8, 4, .gpus = 8}, 4, RH_CLOCK_HOST, false);
  assert_staffed((site){"lookalike", 100, 100, .gpus = 100, .shares_gpu = true}, 1, RH_CLOCK_HOST,
                 false);
}

static void a_launchers_ranks_share_the_processes_equally(void **state) {
  rh_job_config terms;
  assert_staffed((site){"nccl", 16, 16, .gpus = 8, .ranks = 2}, 2, RH_CLOCK_GPU, false);
  assert_staffed((site){"nccl", 16, 2, .gpus = 8, .ranks = 5}, 2, RH_CLOCK_GPU, false);
  assert_staffed((site){"mpi", 128, 128, .ranks = 128}, 128, RH_CLOCK_HOST, false);
  assert_fails(decide((site){"nccl", 16, 16, .gpus = 8, .ranks = 3}, &terms), RH_UNAVAILABLE,
               "needs 16 processes, or a divisor of that, but the launcher started 3");
  assert_fails(decide((site){"mpi", 4, 2, .ranks = 2}, &terms), RH_UNAVAILABLE,
               "needs 4 processes, but");
}

static void a_job_too_large_for_one_node_is_refused(void **state) {
  rh_job_config terms;
  assert_fails(decide((site){"nccl", 2, 2, .gpus = 1}, &terms), RH_UNAVAILABLE,
               "this host has 1 GPU; add --share-gpu");
  assert_staffed((site){"mpi", 64, 64}, 64, RH_CLOCK_HOST, false);
  assert_fails(decide((site){"mpi", 65, 65}, &terms), RH_UNAVAILABLE, "the limit of 64");
  assert_fails(decide((site){"lookalike", 1025, 1, .gpus = 1025}, &terms), RH_UNAVAILABLE,
               "the limit of 1024");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(gpus_get_the_scenarios_processes),
      cmocka_unit_test(a_shared_gpu_and_mpi_get_a_process_for_each_device),
      cmocka_unit_test(the_look_alike_gets_the_scenarios_processes_unless_they_are_many),
      cmocka_unit_test(a_launchers_ranks_share_the_processes_equally),
      cmocka_unit_test(a_job_too_large_for_one_node_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
