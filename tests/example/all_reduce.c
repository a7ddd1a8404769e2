// Sums a number over four mock GPUs, with no scenario file.
#include <stdio.h>
#include <stdlib.h>

#include <rehearse/rehearse.h>

enum {
  DEVICES = 4,
  SUM = 1 + 2 + 3 + 4
};

// Each device starts with its id plus one, and adds up what all of them hold.
static rh_status describe(rh_context *context, rh_job **job, rh_program **program) {
  const rh_buffer_spec x = {.name = "x", .type = RH_I32, .count = "1", .init = {"device + 1"}};
  const rh_thunk_spec all_reduce = {.kind = RH_THUNK_ALL_REDUCE, .in = "x"};
  rh_assignment devices;
  RH_TRY(rh_assignment_create(context, DEVICES, 1, NULL, &devices));
  RH_TRY(rh_job_create(context, job));
  RH_TRY(rh_job_set_devices(*job, &devices));
  RH_TRY(rh_job_add_buffer(*job, &x));
  RH_TRY(rh_job_add_program(*job, &(rh_program_spec){.name = "sum"}, program));
  return rh_block_add(rh_program_block(*program), &all_reduce, NULL);
}

static rh_status check(rh_cluster *cluster) {
  for (rh_device_id device = {0}; device.value < DEVICES; device.value++) {
    const void *contents;
    uint64_t count;
    RH_TRY(rh_cluster_read(cluster, "x", device, &contents, &count));
    const int32_t x = *(const int32_t *)contents;
    printf("device %d holds %d\n", device.value, x);
    if (x != SUM)
      return RH_FAIL(RH_INTERNAL, "the sum should be %d", SUM);
  }
  return RH_OK;
}

// What a run has to destroy, however far it got.
typedef struct resources {
  rh_context *context;
  rh_backend *gpus;
  rh_cluster *cluster;
} resources;

static rh_status run(resources *held) {
  rh_job *job;
  rh_program *program;
  RH_TRY(rh_context_create(&held->context));
  RH_TRY(describe(held->context, &job, &program));
  RH_TRY(rh_mock_create(held->context, &held->gpus));
  RH_TRY(rh_cluster_create(job, held->gpus, NULL, &held->cluster));
  rh_cluster_start(held->cluster, program, NULL);
  const rh_outcome outcome = rh_cluster_drive(held->cluster);
  if (outcome != RH_OUTCOME_COMPLETED)
    return RH_FAIL(RH_INTERNAL, "the run ended as %s", rh_outcome_name(outcome));
  return check(held->cluster);
}

int main(void) {
  resources held = {0};
  const rh_status status = run(&held);
  if (rh_failed(status))
    fprintf(stderr, "%s\n", rh_status_message(status));
  rh_status_free(status);
  rh_cluster_destroy(held.cluster);
  rh_backend_destroy(held.gpus);
  rh_context_destroy(held.context);
  return rh_failed(status) ? EXIT_FAILURE : EXIT_SUCCESS;
}
