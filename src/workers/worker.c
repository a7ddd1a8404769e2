#include "workers/worker.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "mock/lookalike/protocol/messages.h"
#include "real/backend.h"
#include "real/mpi/driver.h"
#include "runtime/cluster.h"
#include "runtime/job/thunk.h"
#include "sim/cost/cost.h"
#include "workers/environment.h"
#include "workers/job_message.h"
#include "workers/mpi_family.h"
#include "workers/protocol.h"
#include "workers/socket.h"

enum {
  LISTEN_MILLISECONDS = 5
};

typedef struct worker {
  const rh_worker_spec *spec;
  int socket;
  pthread_mutex_t sending;
  rh_nccl_driver nccl;
  rh_mpi_driver cpu;
  rh_driver *driver;
  rh_context *context;
  rh_job *job;
  rh_machine machine;
  rh_backend *backend;
  rh_cluster *cluster;
  uint32_t passes;
  uint64_t steps; // that each pass may take
  rh_key last_progress;
  bool should_quit;
} worker;

#define SUPERVISOR_GONE RH_FAIL(RH_UNAVAILABLE, "the supervisor has gone")

static rh_status send_message(worker *w, rh_message_kind kind, const void *payload, size_t size) {
  pthread_mutex_lock(&w->sending);
  const bool is_sent = rh_message_write(w->socket, kind, w->spec->index, payload, size);
  pthread_mutex_unlock(&w->sending);
  return is_sent ? RH_OK : SUPERVISOR_GONE;
}

static rh_status send_arrival(void *state, const rh_real_rendezvous *rendezvous) {
  return send_message(state, RH_MESSAGE_ARRIVE, rendezvous, sizeof *rendezvous);
}

static rh_wire_site to_wire(rh_site site) {
  rh_wire_site wire = {.thunk = site.thunk ? site.thunk->info.index : RH_NO_THUNK};
  memcpy(wire.iterations, site.iterations, sizeof wire.iterations);
  return wire;
}

static rh_status report_ops(worker *w, const rh_op *ops, size_t count) {
  enum {
    BATCH = 256
  };
  rh_wire_op batch[BATCH];
  for (size_t i = 0; i < count; i++) {
    const rh_op *op = &ops[i];
    batch[i % BATCH] =
        (rh_wire_op){to_wire(op->site), op->device,   op->ranks,   op->stream != NULL,
                     op->bytes,         op->enqueued, op->started, op->finished};
    if (i + 1 == count || (i + 1) % BATCH == 0)
      RH_TRY(send_message(w, RH_MESSAGE_OPS, batch, (i % BATCH + 1) * sizeof *batch));
  }
  return RH_OK;
}

static rh_status report(void *state, const rh_op *ops, size_t op_count,
                        const rh_host_progress *hosts, size_t host_count) {
  worker *w = state;
  rh_wire_progress *wire = calloc(host_count + 1, sizeof *wire);
  RH_TRY(rh_allocated(wire));
  for (size_t i = 0; i < host_count; i++)
    wire[i] = (rh_wire_progress){hosts[i].device, hosts[i].program->index, hosts[i].stage,
                                 to_wire(hosts[i].enqueued), to_wire(hosts[i].current)};
  const rh_key digest = rh_key_of_bytes(wire, host_count * sizeof *wire, w->passes);
  const rh_status status =
      digest.low == w->last_progress.low
          ? RH_OK
          : send_message(w, RH_MESSAGE_PROGRESS, wire, host_count * sizeof *wire);
  w->last_progress = digest;
  free(wire);
  // Progress goes first, so that no op is reported as finished before it is reported as enqueued.
  return rh_failed(status) ? status : report_ops(w, ops, op_count);
}

// During a pass the supervisor only releases rendezvous. Any other message ends the pass.
static bool take_release(worker *w) {
  rh_message *message;
  const bool is_answer =
      rh_message_read(w->socket, &message) && message->kind == RH_MESSAGE_RELEASE;
  if (is_answer)
    rh_rendezvous_complete(w->backend, (const void *)message->payload);
  free(message);
  return is_answer;
}

static rh_status poll_in_pass(void *state) {
  worker *w = state;
  for (int wait = LISTEN_MILLISECONDS; poll(&(struct pollfd){w->socket, POLLIN, 0}, 1, wait) > 0;
       wait = 0)
    if (!take_release(w))
      return SUPERVISOR_GONE;
  return RH_OK;
}

static rh_status outcome_of(const worker *w) {
  const rh_result *result = rh_cluster_result(w->cluster);
  return result->outcome == RH_OUTCOME_COMPLETED
             ? RH_OK
             : rh_status_at_line(
                   RH_FAIL_BECAUSE(result->code, result->reason, "%s", result->message),
                   rh_result_error_origin(result).line);
}

static double compute_cost(const void *machine, const rh_operation *compute) {
  return rh_kernel_cost(machine, compute);
}

// The ranks of a node take its GPUs in order. One that a launcher shows only its own starts at 0.
static rh_status take_gpus(worker *w, rh_real_setup *setup) {
  const uint32_t devices_per_worker = setup->devices->count;
  const int count = w->nccl.gpu_count;
  if (devices_per_worker > (uint32_t)count)
    return RH_FAIL(RH_UNAVAILABLE, "worker %u has %u devices to run, but finds %d GPU%s",
                   w->spec->index, devices_per_worker, count, rh_plural((uint64_t)count));
  setup->first_ordinal = (int)(w->spec->index_on_node * devices_per_worker);
  setup->ordinal_count = count;
  for (int i = 0; !w->nccl.library.is_lookalike && i < (int)devices_per_worker; i++) {
    rh_gpu_uuid uuid;
    RH_TRY(rh_nccl_gpu_uuid(&w->nccl, (setup->first_ordinal + i) % count, &uuid));
    RH_TRY(send_message(w, RH_MESSAGE_GPUS, &uuid, sizeof uuid));
  }
  return RH_OK;
}

static rh_status take_job(worker *w, const rh_message *message) {
  const rh_job_config *config = (const void *)message->payload;
  w->machine = config->machine;
  rh_real_setup setup = {.channel = {w, send_arrival, report, poll_in_pass},
                         .ordinal_count = 1,
                         .clock = config->clock,
                         .timing = config->timing,
                         .compute_cost = compute_cost,
                         .machine = &w->machine};
  RH_TRY(rh_context_create(&w->context));
  RH_TRY(rh_job_config_build(message, w->context, &w->job));
  const rh_device_list *all = rh_devices_in_order(w->job);
  const size_t devices_per_worker = all->count / config->worker_count;
  RH_TRY(rh_device_list_intern(w->context, all->ids + w->spec->index * devices_per_worker,
                               devices_per_worker, &setup.devices));
  rh_nccl_apply_settings(&config->nccl);
  if (w->spec->mpi) {
    rh_mpi_driver_open(w->spec->mpi, all, &w->cpu);
    w->driver = &w->cpu.base;
  } else if (config->shares_gpu) {
    rh_nccl_share_gpu(w->spec->index);
  } else {
    RH_TRY(take_gpus(w, &setup));
  }
  setup.driver = w->driver;
  RH_TRY(rh_real_create(w->context, &setup, &w->backend));
  RH_TRY(rh_cluster_create(
      w->job, w->backend,
      &(rh_cluster_options){config->limits, .record_all = true, .devices = setup.devices},
      &w->cluster));
  RH_TRY(outcome_of(w));
  w->steps = w->cluster->budget.steps;
  char *environment =
      w->spec->mpi ? rh_environment_of_mpi(w->spec->mpi) : rh_environment_of_nccl(&w->nccl);
  const rh_status status = environment
                               ? send_message(w, RH_MESSAGE_READY, environment, strlen(environment))
                               : RH_OUT_OF_MEMORY;
  free(environment);
  return status;
}

static rh_status run_pass(worker *w, rh_nanoseconds epoch) {
  if (w->passes++)
    rh_cluster_reset_buffers(w->cluster);
  w->cluster->budget.steps = w->steps;
  RH_TRY(rh_real_set_epoch(w->backend, epoch));
  for (size_t i = 0; i < w->job->programs.count; i++)
    rh_cluster_start(w->cluster, w->job->programs.items[i], NULL);
  rh_cluster_drive(w->cluster);
  RH_TRY(outcome_of(w));
  const rh_result *result = rh_cluster_result(w->cluster);
  const rh_time_span work = {result->first_start, result->last_end};
  return send_message(w, RH_MESSAGE_DONE, &work, sizeof work);
}

static rh_status send_data(worker *w, const rh_read_request *request) {
  const rh_region region = {
      .count = request->count, .offset = request->offset, .use.buffer = request->buffer};
  const void *contents;
  RH_TRY(rh_cluster_view(w->cluster, request->flattened_id, &region, &contents));
  return send_message(w, RH_MESSAGE_DATA, contents,
                      request->count * rh_type_size(w->job->buffers.items[request->buffer]->type));
}

static rh_status handle_message(worker *w, const rh_message *message) {
  const void *payload = message->payload;
  if (message->kind == RH_MESSAGE_JOB)
    return take_job(w, message);
  if (message->kind == RH_MESSAGE_GO && w->cluster)
    return run_pass(w, *(const rh_nanoseconds *)payload);
  if (message->kind == RH_MESSAGE_READ && w->cluster)
    return send_data(w, payload);
  w->should_quit = true;
  return RH_OK;
}

static rh_status serve(worker *w) {
  RH_TRY(rh_socket_connect(w->spec->address, &w->socket));
  if (w->spec->mpi && !w->spec->mpi->allows_threads)
    return RH_FAIL(RH_UNAVAILABLE,
                   "this MPI lacks MPI_THREAD_MULTIPLE, and each stream is a thread");
  if (!w->spec->mpi) {
    RH_TRY(rh_nccl_driver_open(
        rh_backend_has(w->spec->backend, RH_NEEDS_GPUS) ? NULL : rh_lookalike_folder().text,
        &w->nccl));
    w->driver = &w->nccl.base;
  }
  const rh_hello hello = {w->nccl.gpu_count, w->nccl.library.is_lookalike, w->nccl.features};
  RH_TRY(send_message(w, RH_MESSAGE_HELLO, &hello, sizeof hello));
  while (!w->should_quit) {
    rh_message *message;
    const rh_status status =
        rh_message_read(w->socket, &message) ? handle_message(w, message) : SUPERVISOR_GONE;
    free(message);
    RH_TRY(status);
  }
  return RH_OK;
}

static void send_failure(worker *w, rh_status status) {
  const size_t length = strlen(rh_status_message(status));
  const rh_failure_header header = {status.code, rh_status_reason(status),
                                    rh_status_origin(status).line};
  char *payload = malloc(sizeof header + length);
  if (payload) {
    memcpy(payload, &header, sizeof header);
    memcpy(payload + sizeof header, rh_status_message(status), length);
    rh_status_free(send_message(w, RH_MESSAGE_FAILED, payload, sizeof header + length));
  }
  free(payload);
  rh_status_free(status);
  // Exiting first would make the other workers fail too, and their failures might be reported
  // sooner.
  while (take_release(w))
    continue;
}

bool rh_worker_serve(const rh_worker_spec *spec) {
  worker w = {.spec = spec, .socket = -1, .sending = PTHREAD_MUTEX_INITIALIZER};
  const rh_status status = serve(&w);
  const bool is_clean = !rh_failed(status);
  if (!is_clean)
    send_failure(&w, status);
  if (!is_clean && !spec->mpi)
    _exit(EXIT_FAILURE);
  // Hosts and streams stop first: their work points into the cluster and the backend.
  if (w.backend)
    rh_real_join_hosts(w.backend);
  if (w.driver == &w.cpu.base)
    rh_mpi_stop(&w.cpu.device);
  rh_cluster_destroy(w.cluster);
  rh_backend_destroy(w.backend);
  if (w.driver)
    w.driver->table->destroy(w.driver);
  rh_context_destroy(w.context);
  close(w.socket);
  return is_clean;
}

_Noreturn void rh_worker_main(int count, char **words) {
  if (count != 6)
    _exit(EXIT_FAILURE);
  // One that mpirun started dies with mpirun, even if it is stuck and no longer reads its socket.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // This run is its supervisor's to record, even under `rehearse exec`.
  unsetenv(RH_SERVER_VARIABLE);
  setenv("REHEARSE_DEVICES", words[4], 1);
  setenv(RH_SHARED_SERVER_VARIABLE, words[5], 1);
  rh_worker_spec spec = {rh_backend_named(words[0]), words[1],
                         (uint32_t)strtoul(words[2], NULL, 10),
                         (uint32_t)strtoul(words[3], NULL, 10), NULL};
  if (!rh_backend_has(spec.backend, RH_NEEDS_GPUS))
    unsetenv("CUDA_VISIBLE_DEVICES");
  if (!rh_backend_has(spec.backend, RH_CALLS_MPI))
    _exit(rh_worker_serve(&spec) ? EXIT_SUCCESS : EXIT_FAILURE);
  rh_mpi mpi;
  if (spec.index >= RH_MPI_FAMILY_COUNT ||
      rh_failed(rh_mpi_family_start((rh_mpi_family)spec.index, &mpi)))
    _exit(EXIT_FAILURE);
  spec.index = (uint32_t)mpi.rank;
  spec.mpi = &mpi;
  if (!rh_worker_serve(&spec))
    _exit(EXIT_FAILURE);
  mpi.table->finish();
  _exit(EXIT_SUCCESS);
}
