#include "workers/supervisor.h"

#include <stdlib.h>
#include <string.h>

#include "base/device_ranges.h"
#include "base/units.h"
#include "real/backend.h"
#include "runtime/job/program.h"
#include "workers/job_message.h"
#include "workers/progress.h"
#include "workers/reference.h"
#include "workers/signals.h"
#include "workers/worker_layout.h"
#include "workers/worker_pool.h"

#define DEFAULT_DEADLINE (30 * RH_SECOND)

// The limit for starting up and for reading buffers back, which the user's deadline does not cover.
#define STARTUP_TIMEOUT (300 * RH_SECOND)

typedef struct arrival {
  uint32_t worker;
  uint64_t ticket;
} arrival;

typedef struct pending_rendezvous {
  rh_real_rendezvous rendezvous; // `ranks` counts those that have come
  RH_VECTOR(arrival) arrivals;
} pending_rendezvous;

typedef struct supervisor {
  const rh_backend_entry *backend;
  const rh_prepared_run *run;
  rh_run_report *report;
  rh_signal_block signals;
  rh_worker_pool pool;
  rh_job_config config;
  rh_arena arena;
  rh_map rendezvous_by_key;
  rh_map gpu_owners;
  rh_job_progress progress;
  rh_message *latest;
  bool is_lookalike;
  bool has_timed_out;
  bool is_refused; // the workers cannot run the job, which is no outcome of the job
  char *last_read;
} supervisor;

static bool spans_workers(const pending_rendezvous *m) {
  bool spans = false;
  for (size_t i = 1; i < m->arrivals.count; i++)
    spans |= m->arrivals.items[i].worker != m->arrivals.items[0].worker;
  return spans;
}

static rh_status arrive(supervisor *s, uint32_t worker, const rh_real_rendezvous *rendezvous) {
  pending_rendezvous *m;
  RH_TRY(RH_ENSURE(&s->rendezvous_by_key, &s->arena, rh_key_of(NULL, rendezvous->key), m));
  RH_TRY(RH_PUSH(&s->arena, m->arrivals, (arrival){worker, rendezvous->ticket}));
  if (rendezvous->has_id && !m->rendezvous.has_id)
    m->rendezvous.id = rendezvous->id;
  m->rendezvous.has_id |= rendezvous->has_id;
  m->rendezvous.ranks += rendezvous->ranks;
  if (m->rendezvous.ranks < rendezvous->total)
    return RH_OK;
  const rh_mpi *launcher = s->run->setup->launcher;
  // Its ranks would wait for one another in vain, which would pass for the scenario's own hang.
  if (m->rendezvous.has_id && s->is_lookalike && launcher && !launcher->is_on_one_node &&
      spans_workers(m))
    return RH_FAIL(RH_UNIMPLEMENTED, "a clique spans several hosts, which the look-alike cannot "
                                     "join; start it on one, or use --backend mpi");
  for (size_t i = 0; i < m->arrivals.count; i++) {
    m->rendezvous.ticket = m->arrivals.items[i].ticket;
    RH_TRY(rh_worker_pool_send(&s->pool, m->arrivals.items[i].worker, RH_MESSAGE_RELEASE,
                               &m->rendezvous, sizeof m->rendezvous));
  }
  m->rendezvous = (rh_real_rendezvous){0};
  m->arrivals.count = 0;
  return RH_OK;
}

static rh_status describe_loss(supervisor *s, const rh_message *message) {
  const rh_device_list *all = rh_devices_in_order(s->run->job);
  if (message->worker >= s->config.worker_count)
    return RH_FAIL(RH_UNAVAILABLE, "a worker could not start: %s", message->payload);
  const size_t devices_per_worker = all->count / s->config.worker_count;
  rh_device_set devices = {0};
  for (size_t i = 0; i < devices_per_worker; i++)
    RH_TRY(RH_PUSH(&s->arena, devices, all->ids[message->worker * devices_per_worker + i]));
  return RH_FAIL(RH_UNAVAILABLE, "worker %u (%s) crashed: %s", message->worker,
                 rh_format_devices(&devices).text, message->payload);
}

static rh_status handle_message(supervisor *s, const rh_message *message) {
  const void *payload = message->payload;
  switch (message->kind) {
  case RH_MESSAGE_ARRIVE:
    return arrive(s, message->worker, payload);
  case RH_MESSAGE_OPS:
    return rh_job_progress_take_ops(&s->progress, message, s->report->result);
  case RH_MESSAGE_PROGRESS:
    return rh_job_progress_take(&s->progress, message);
  case RH_MESSAGE_GPUS: {
    const rh_status status = rh_claim_gpus(&s->gpu_owners, &s->arena, message);
    s->is_refused = rh_failed(status);
    return status;
  }
  case RH_MESSAGE_DONE:
    rh_result_cover(s->report->result, *(const rh_time_span *)payload);
    return RH_OK;
  case RH_MESSAGE_LOST:
    return describe_loss(s, message);
  case RH_MESSAGE_FAILED: {
    const rh_failure_header header = *(const rh_failure_header *)payload;
    return rh_status_at_line(RH_FAIL_BECAUSE(header.code == RH_CODE_OK ? RH_INTERNAL : header.code,
                                             header.reason, "%s", message->payload + sizeof header),
                             header.line);
  }
  default:
    return RH_OK;
  }
}

// Handles messages until `count` of that kind have come. The last stays in `latest`.
static rh_status await(supervisor *s, rh_message_kind kind, uint32_t count,
                       rh_nanoseconds timeout) {
  const rh_nanoseconds deadline = rh_time_after(rh_monotonic_time(), timeout);
  while (count > 0) {
    if (rh_signals_pending(&s->signals))
      return RH_FAIL(RH_UNAVAILABLE, "the run was interrupted");
    if (rh_monotonic_time() > deadline) {
      // Workers that never got going must not pass for a hang that the scenario expects.
      s->has_timed_out = kind == RH_MESSAGE_DONE;
      return RH_FAIL(RH_UNAVAILABLE, "the workers did not %s within %s",
                     s->has_timed_out ? "finish" : "answer", rh_format_time((double)timeout).text);
    }
    free(s->latest);
    s->latest = NULL;
    RH_TRY(rh_worker_pool_receive(&s->pool, &s->latest));
    if (s->latest)
      RH_TRY(handle_message(s, s->latest));
    count -= s->latest && s->latest->kind == kind;
  }
  return RH_OK;
}

static rh_status broadcast(supervisor *s, rh_message_kind kind, const void *payload, size_t size) {
  for (uint32_t worker = 0; worker < s->pool.size; worker++)
    RH_TRY(rh_worker_pool_send(&s->pool, worker, kind, payload, size));
  return RH_OK;
}

static rh_status grow(supervisor *s, uint32_t size) {
  const uint32_t known = s->pool.size;
  RH_TRY(rh_worker_pool_grow(&s->pool, size));
  return await(s, RH_MESSAGE_HELLO, size - known, STARTUP_TIMEOUT);
}

static rh_status prepare_nccl(supervisor *s, const rh_nccl_features *features) {
  const rh_prepared_run *run = s->run;
  const bool is_one_node =
      !s->config.shares_gpu && (!run->setup->launcher || run->setup->launcher->is_on_one_node);
  RH_TRY(rh_nccl_check_kernels(features, run->job));
  return rh_nccl_choose_settings(features, run->job, run->setup->method, is_one_node,
                                 &s->config.nccl);
}

// How many workers a job with GPUs needs depends on what the first one finds.
static rh_status spawn(supervisor *s) {
  rh_hello found = {0};
  const bool uses_nccl = rh_backend_has(s->backend, RH_CALLS_NCCL);
  if (uses_nccl) {
    RH_TRY(grow(s, 1));
    memcpy(&found, s->latest->payload, sizeof found);
  }
  s->is_lookalike = found.is_lookalike;
  if (s->is_lookalike)
    s->report->backend = &rh_backends[RH_LOOKALIKE_BACKEND];
  RH_TRY(rh_choose_worker_layout(s->backend, s->run, &found, &s->config));
  s->config.machine = *s->run->machine;
  s->config.machine.name = NULL;
  s->config.machine.overrides = (rh_link_overrides){0};
  if (uses_nccl)
    RH_TRY(prepare_nccl(s, &found.features));
  return grow(s, s->config.worker_count);
}

static rh_status renew_result(supervisor *s) {
  rh_result_destroy(s->report->result);
  rh_arena_free(&s->progress.arena);
  s->report->result = NULL;
  s->progress = (rh_job_progress){.job = s->run->job, .timing = s->run->setup->timing};
  return rh_result_create(s->run->job,
                          &(rh_backend){.clock = s->config.clock, .holds_values = true},
                          s->run->setup->options.record_all, &s->report->result);
}

bool rh_can_warm_up(const rh_job *job) {
  for (size_t i = 0; i < job->programs.count; i++)
    if (job->programs.items[i]->aborts)
      return false;
  return true;
}

static rh_status run_passes(supervisor *s) {
  const rh_prepared_run *run = s->run;
  rh_message *job = rh_job_config_pack(s->config, run->scenario, run->settings, run->setting_count);
  const rh_status sent =
      job ? broadcast(s, RH_MESSAGE_JOB, job->payload, job->size) : RH_OUT_OF_MEMORY;
  free(job);
  RH_TRY(sent);
  RH_TRY(await(s, RH_MESSAGE_READY, s->pool.size, STARTUP_TIMEOUT));
  s->report->environment = json_loads(s->latest->payload, 0, NULL);
  // NCCL connects at first use, and graphs are captured, which is no part of a step's time.
  const int64_t wanted =
      run->setup->warmups >= 0 ? run->setup->warmups : s->config.clock != RH_CLOCK_HOST;
  const int64_t warmups = rh_can_warm_up(run->job) ? wanted : 0;
  for (int64_t pass = 0; pass <= warmups; pass++) {
    RH_TRY(renew_result(s));
    const rh_nanoseconds epoch = rh_wall_time();
    RH_TRY(broadcast(s, RH_MESSAGE_GO, &epoch, sizeof epoch));
    RH_TRY(await(s, RH_MESSAGE_DONE, s->pool.size,
                 run->setup->options.limits.time ? run->setup->options.limits.time
                                                 : DEFAULT_DEADLINE));
  }
  return RH_OK;
}

// Takes ownership of `cause`.
static rh_status end_early(supervisor *s, rh_status cause) {
  rh_result *result = s->report->result;
  rh_string_builder text = {.arena = rh_result_arena(result)};
  rh_result_stop(result, cause);
  if (s->has_timed_out) {
    result->outcome = RH_OUTCOME_TIMEOUT;
    result->code = RH_CODE_OK;
  }
  if (!s->has_timed_out && result->code != RH_UNAVAILABLE)
    return RH_OK;
  rh_append(&text, "%s", result->message);
  RH_TRY(rh_job_progress_describe(&s->progress, &text, result));
  if (s->has_timed_out)
    rh_append(&text, "\n  hint: if no deadlock is reported, the job may only be slow; raise "
                     "--timeout");
  return rh_string_finish(&text, &result->message);
}

static rh_status fetch(void *state, uint32_t flattened_id, const rh_region *region,
                       const void **contents) {
  supervisor *s = state;
  const rh_job *job = s->run->job;
  const rh_device_list *all = rh_devices_in_order(job);
  const uint32_t worker =
      (uint32_t)rh_device_list_find(all, job->assignment.devices->ids[flattened_id]) /
      (all->count / s->pool.size);
  const size_t size = rh_type_size(job->buffers.items[region->use.buffer]->type);
  free(s->last_read);
  RH_TRY(rh_allocated(*contents = s->last_read = malloc(region->count * size + 1)));
  for (uint64_t first = 0; first < region->count; first += RH_LARGEST_PART / size) {
    const rh_read_request request = {flattened_id, region->use.buffer, region->offset + first,
                                     RH_MIN_OF(region->count - first, RH_LARGEST_PART / size)};
    RH_TRY(rh_worker_pool_send(&s->pool, worker, RH_MESSAGE_READ, &request, sizeof request));
    RH_TRY(await(s, RH_MESSAGE_DATA, 1, STARTUP_TIMEOUT));
    memcpy(s->last_read + first * size, s->latest->payload, request.count * size);
  }
  return RH_OK;
}

static rh_status supervise(supervisor *s) {
  RH_TRY(rh_job_seal(s->run->job));
  s->pool.request.backend = (rh_backend_id)(s->backend - rh_backends);
  s->pool.request.device_count = s->run->job->assignment.devices->count;
  s->pool.request.lookalike_server = rh_new_server_address();
  RH_TRY(spawn(s));
  RH_TRY(renew_result(s));
  const rh_status status = run_passes(s);
  if (rh_failed(status) && (!s->report->result || s->is_refused))
    return status;
  if (rh_failed(status))
    RH_TRY(end_early(s, status));
  const rh_reference_request request = {
      .job = s->run->job,
      .options = &s->run->setup->options,
      .workers = s->pool.size,
      .rounds_each_step = rh_backend_has(s->report->backend, RH_NEEDS_GPUS),
      .times_ops = s->run->setup->timing == RH_TIME_OPS,
      .has_sleeping_host = rh_job_progress_has_sleeping_host(&s->progress)};
  return rh_check_with_reference((rh_finished_run){s->run->job, s->report->result, true, s, fetch},
                                 &request);
}

rh_status rh_supervise(const rh_backend_entry *backend, const rh_prepared_run *run,
                       rh_run_report *report) {
  supervisor s = {backend, run, report, rh_signals_block(), .pool.launcher = run->setup->launcher};
  *report = (rh_run_report){backend};
  const rh_status status = supervise(&s);
  rh_worker_pool_stop(&s.pool,
                      !rh_failed(status) && report->result->outcome == RH_OUTCOME_COMPLETED);
  rh_signals_unblock(&s.signals);
  rh_arena_free(&s.progress.arena);
  rh_arena_free(&s.arena);
  free(s.latest);
  free(s.last_read);
  return rh_failed(status) ? RH_PREFIX(status, "the %s backend is unavailable: ", backend->name)
                           : status;
}
