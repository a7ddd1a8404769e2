// Creates and destroys a cluster, and launches programs on it.
#include "runtime/cluster.h"

#include <assert.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "runtime/executor/executor.h"
#include "runtime/job/program.h"

// The default limit stops an endless loop within seconds, but leaves room for a huge job.
enum {
  DEFAULT_STEPS = 100000000,
  DEFAULT_STEPS_PER_DEVICE = 1000
};

uint64_t rh_step_limit(const rh_limits *limits, uint32_t device_count) {
  return limits->steps ? limits->steps
                       : DEFAULT_STEPS + (uint64_t)DEFAULT_STEPS_PER_DEVICE * device_count;
}

rh_budget rh_budget_of(const rh_limits *limits, uint32_t device_count) {
  const uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
  return (rh_budget){
      .steps = rh_step_limit(limits, device_count),
      .memory = limits->memory ? limits->memory : physical / 4 * 3,
  };
}

static rh_status renew_steps(rh_budget *budget) {
  return rh_step_meter_renew(&RH_CONTAINER(budget, rh_cluster, budget)->meter, budget);
}

static void meter_steps(rh_cluster *cluster, const rh_limits *limits) {
  cluster->meter = (rh_step_meter){cluster->job, cluster->budget.steps, limits->steps != 0};
  cluster->budget.steps = 0;
  cluster->budget.renew = renew_steps;
}

static void stop(rh_cluster *cluster, rh_status status) {
  if (rh_failed(status) && cluster->budget.memory_ran_out) {
    rh_status_free(status);
    status = RH_FAIL_BECAUSE(RH_RESOURCE_EXHAUSTED, RH_REASON_MEMORY_LIMIT,
                             "the memory limit of %s ran out",
                             rh_format_size((double)cluster->memory_limit).text);
  } else if (rh_status_reason(status) == RH_REASON_OUT_OF_MEMORY) {
    // It overrides a hang that was found first, whose report would lack ops and findings.
    cluster->result->outcome = RH_OUTCOME_COMPLETED;
  }
  rh_result_stop(cluster->result, status);
}

static rh_status set_up(rh_cluster *cluster) {
  RH_TRY(RH_NEW(&cluster->arena, cluster->launches, cluster->job->programs.count));
  return rh_cluster_set_up_devices(cluster);
}

static rh_status open_backend(rh_cluster *cluster, const rh_cluster_options *options,
                              const rh_run_mode *mode) {
  RH_TRY(rh_result_create(cluster->job, cluster->backend, options->record_all, &cluster->result));
  const rh_backend_setup setup = {cluster->result, &cluster->budget, options->limits.time,
                                  options->seed, options->skips_races};
  if (cluster->extension.bind_job)
    cluster->extension.bind_job(cluster->backend, cluster->job, mode, cluster->fold);
  if (cluster->fold)
    RH_TRY(rh_result_fold(cluster->result, cluster->fold));
  if (options->skips_ops && cluster->extension.is_virtual)
    RH_TRY(rh_result_skip_ops(cluster->result));
  cluster->result->holds_values = cluster->payload_policy == RH_PAYLOAD_ALL;
  RH_TRY(cluster->backend->table->open(cluster->backend, &setup));
  cluster->is_open = true;
  return RH_OK;
}

rh_payload_policy rh_payload_policy_of(const rh_backend *backend, const rh_run_mode *mode) {
  return !backend->holds_values ? RH_PAYLOAD_CONTROL_FLOW
         : mode                 ? mode->payload_policy
                                : RH_PAYLOAD_ALL;
}

rh_status rh_cluster_create(rh_job *job, rh_backend *backend, const rh_cluster_options *options,
                            rh_cluster **cluster) {
  return rh_cluster_create_in_mode(job, backend, options, NULL, NULL, cluster);
}

rh_status rh_cluster_create_in_mode(rh_job *job, rh_backend *backend,
                                    const rh_cluster_options *options, const rh_run_mode *mode,
                                    const rh_fold *fold, rh_cluster **cluster) {
  const rh_backend_extension extension = rh_registry_extension(job->context, backend);
  assert((!mode && !fold) || extension.is_virtual);
  RH_TRY(rh_check_table_version(backend->platform, backend->table->version));
  const rh_cluster_options chosen = options ? *options : (rh_cluster_options){0};
  RH_TRY(rh_job_seal(job));
  rh_cluster *created = calloc(1, sizeof *created);
  RH_TRY(rh_allocated(created));
  *created = (rh_cluster){
      .job = job,
      .backend = backend,
      .extension = extension,
      .fold = fold,
      .device_count = fold ? (uint32_t)fold->classes.count : job->assignment.devices->count,
      .process_count = fold ? (uint32_t)fold->classes.count : job->process_count,
      .arena.budget = &created->budget,
      .budget = rh_budget_of(&chosen.limits, job->assignment.devices->count)};
  created->local = chosen.devices ? chosen.devices : job->assignment.devices;
  created->payload_policy = rh_payload_policy_of(backend, mode);
  created->memory_limit = created->budget.memory;
  if (extension.is_virtual)
    meter_steps(created, &chosen.limits);
  const rh_status status = open_backend(created, &chosen, mode);
  if (rh_failed(status)) {
    rh_cluster_destroy(created);
    return status;
  }
  stop(created, set_up(created));
  *cluster = created;
  return RH_OK;
}

void rh_cluster_reset_buffers(rh_cluster *cluster) {
  if (cluster->result->outcome == RH_OUTCOME_COMPLETED)
    stop(cluster, rh_cluster_write_inits(cluster));
}

static rh_status choose_collectives(const rh_cluster *cluster, rh_run_options *options) {
  if (!options->collectives)
    RH_TRY(rh_registry_find(cluster->job->context, cluster->backend->platform,
                            options->collectives_name, &options->collectives));
  if (options->clique_id_callback.function || !options->collectives->table->initialize_topology)
    return RH_OK;
  return rh_collectives_initialize_topology(options->collectives,
                                            cluster->fold ? cluster->fold->device_count
                                                          : cluster->job->process_count,
                                            &options->clique_id_callback);
}

static void place_spec(rh_cluster *cluster, const rh_cluster_device *device,
                       rh_executor_spec *spec) {
  spec->options.global_device_ids = device->local_devices;
  spec->process = device->process;
  spec->device = device->device;
  spec->buffers = device->buffers;
  spec->result = cluster->result;
  spec->budget = &cluster->budget;
}

rh_status rh_cluster_executor_spec(rh_cluster *cluster, rh_device_id device,
                                   rh_executor_spec *spec) {
  if (cluster->result->outcome != RH_OUTCOME_COMPLETED)
    return RH_FAIL(RH_FAILED_PRECONDITION, "the cluster has stopped");
  const int32_t position = rh_device_list_find(cluster->job->assignment.devices, device);
  if (position < 0 || !cluster->devices[position].device)
    return RH_FAIL(RH_NOT_FOUND, "the cluster has no device %d", device.value);
  *spec = (rh_executor_spec){0};
  place_spec(cluster, &cluster->devices[position], spec);
  return RH_OK;
}

static rh_status launch_program(rh_cluster *cluster, rh_executor_spec spec) {
  const uint32_t device_count = cluster->device_count;
  rh_program_launch *launch = &cluster->launches[spec.program->index];
  RH_TRY(choose_collectives(cluster, &spec.options));
  RH_TRY(RH_NEW(&cluster->arena, launch->executors, device_count));
  launch->is_new = true;
  for (uint32_t d = 0; d < device_count; d++) {
    const rh_cluster_device *device = &cluster->devices[d];
    int64_t variables[RH_VARIABLE_LOOPS];
    bool runs;
    if (!device->device)
      continue;
    rh_job_bind_device(cluster->job, rh_cluster_flatten(cluster, d), variables);
    const rh_status status = rh_evaluate_condition(spec.program->where, variables, &runs);
    if (rh_failed(status))
      return RH_PREFIX(status, "device %d, program %s: ", device->device->id.value,
                       spec.program->name);
    place_spec(cluster, device, &spec);
    if (!runs)
      continue;
    RH_TRY(rh_executor_create(&spec, &launch->executors[d]));
    RH_TRY(rh_step_meter_watch(&cluster->meter, &cluster->arena, launch->executors[d]));
  }
  return RH_OK;
}

void rh_cluster_start(rh_cluster *cluster, rh_program *program, const rh_run_options *options) {
  if (cluster->result->outcome != RH_OUTCOME_COMPLETED)
    return;
  const rh_executor_spec spec = {
      .program = program,
      .run_id = rh_context_next_run_id(cluster->job->context),
      .options = options ? *options : (rh_run_options){0},
  };
  stop(cluster, program->job == cluster->job
                    ? launch_program(cluster, spec)
                    : RH_FAIL(RH_INVALID_ARGUMENT, "the program is of another job"));
}

static rh_status order_after(const rh_cluster *cluster, const rh_program_launch *later,
                             const rh_program_launch *earlier) {
  for (uint32_t d = 0; earlier->executors && d < cluster->device_count; d++)
    if (later->executors[d] && earlier->executors[d])
      RH_TRY(rh_executor_run_after(later->executors[d], earlier->executors[d]));
  return RH_OK;
}

static rh_status drive(rh_cluster *cluster) {
  for (size_t p = 0; p < cluster->job->programs.count; p++) {
    const rh_program *program = cluster->job->programs.items[p];
    for (size_t i = 0; cluster->launches[p].is_new && i < program->after.count; i++)
      RH_TRY(order_after(cluster, &cluster->launches[p],
                         &cluster->launches[program->after.items[i]->index]));
    cluster->launches[p].is_new = false;
  }
  return cluster->backend->table->drive(cluster->backend);
}

rh_outcome rh_cluster_drive(rh_cluster *cluster) {
  if (cluster->result->outcome == RH_OUTCOME_COMPLETED)
    stop(cluster, drive(cluster));
  rh_step_meter_end_drive(&cluster->meter, &cluster->budget);
  return cluster->result->outcome;
}

rh_executor *rh_cluster_executor(const rh_cluster *cluster, const rh_program *program,
                                 rh_device_id device) {
  const int32_t position = rh_device_list_find(cluster->job->assignment.devices, device);
  const bool is_known = cluster->launches && program->job == cluster->job;
  rh_executor **executors = is_known ? cluster->launches[program->index].executors : NULL;
  return executors && position >= 0 ? executors[position] : NULL;
}

const rh_result *rh_cluster_result(const rh_cluster *cluster) {
  return cluster->result;
}

void rh_cluster_destroy(rh_cluster *cluster) {
  if (!cluster)
    return;
  for (uint32_t p = 0; cluster->processes && p < cluster->process_count; p++)
    rh_process_release(&cluster->processes[p]);
  if (cluster->is_open)
    cluster->backend->table->close(cluster->backend);
  rh_result_destroy(cluster->result);
  rh_arena_free(&cluster->arena);
  free(cluster);
}
