#include "workers/progress.h"

#include <string.h>

#include "base/device_ranges.h"
#include "real/backend.h"
#include "runtime/job/site.h"
#include "runtime/job/thunk.h"

typedef struct rh_host_state {
  rh_wire_progress host;
  rh_wire_site finished;
  rh_nanoseconds finished_at;
} host_state;

typedef struct host_group {
  const host_state *first;
  rh_device_set devices;
} host_group;

static rh_site from_wire(const rh_job *job, rh_wire_site wire) {
  rh_site site = {.thunk = wire.thunk < job->thunks.count ? job->thunks.items[wire.thunk] : NULL};
  memcpy(site.iterations, wire.iterations, sizeof site.iterations);
  return site;
}

static rh_status find_host(rh_job_progress *progress, rh_device_id device, uint32_t program,
                           host_state **found) {
  const uint32_t known = progress->by_host.count;
  RH_TRY(RH_ENSURE(&progress->by_host, &progress->arena,
                   ((rh_key){program, (uint64_t)device.value}), *found));
  if (progress->by_host.count == known)
    return RH_OK;
  **found =
      (host_state){{device, program, .enqueued.thunk = RH_NO_THUNK, .current.thunk = RH_NO_THUNK},
                   .finished.thunk = RH_NO_THUNK};
  return RH_PUSH(&progress->arena, progress->hosts, *found);
}

rh_status rh_job_progress_take(rh_job_progress *progress, const rh_message *message) {
  const rh_wire_progress *hosts = (const void *)message->payload;
  for (size_t i = 0; i < message->size / sizeof *hosts; i++) {
    host_state *s;
    RH_TRY(find_host(progress, hosts[i].device, hosts[i].program, &s));
    s->host = hosts[i];
  }
  return RH_OK;
}

rh_status rh_job_progress_take_ops(rh_job_progress *progress, const rh_message *message,
                                   rh_result *result) {
  const rh_wire_op *ops = (const void *)message->payload;
  for (size_t i = 0; i < message->size / sizeof *ops; i++) {
    const rh_wire_op *op = &ops[i];
    const rh_site site = from_wire(progress->job, op->site);
    if (!site.thunk)
      return RH_FAIL(RH_INTERNAL,
                     "a worker reports a thunk that the job lacks; do all hosts run one release?");
    host_state *s;
    RH_TRY(find_host(progress, op->device, site.thunk->parent_block->program->index, &s));
    if (op->is_on_stream && op->finished >= s->finished_at) {
      s->finished = op->site;
      s->finished_at = op->finished;
    }
    RH_TRY(rh_result_add_op(result,
                            &(rh_op){site, op->device, op->ranks,
                                     op->is_on_stream ? site.thunk->stream_name : NULL, op->bytes,
                                     op->enqueued, op->started, RH_NEVER, op->finished}));
  }
  return RH_OK;
}

bool rh_job_progress_has_sleeping_host(const rh_job_progress *progress) {
  for (size_t i = 0; i < progress->hosts.count; i++) {
    const rh_wire_progress *host = &progress->hosts.items[i]->host;
    const rh_thunk *thunk = from_wire(progress->job, host->current).thunk;
    if (host->stage == RH_HOST_AT_WORK && thunk && thunk->info.kind == RH_THUNK_SLEEP)
      return true;
  }
  return false;
}

static rh_short_string format_site(const rh_job *job, rh_wire_site wire) {
  const rh_site site = from_wire(job, wire);
  return site.thunk
             ? rh_format("%s (%s)", rh_site_thunk(site.thunk).text, rh_site_place(site, site).text)
             : rh_format("nothing");
}

static void add_line(const rh_job_progress *progress, host_group *c, rh_string_builder *text) {
  const rh_job *job = progress->job;
  const host_state *s = c->first;
  rh_device_set_sort(&c->devices);
  rh_append(text, "\n  %s", rh_format_devices(&c->devices).text);
  if (job->programs.count > 1)
    rh_append(text, ", %s", rh_one_line(job->programs.items[s->host.program]->name).text);
  rh_append(text, ": last enqueued %s", format_site(job, s->host.enqueued).text);
  if (progress->timing == RH_TIME_OPS)
    rh_append(text, "; last finished %s", format_site(job, s->finished).text);
  else if (s->finished.thunk != RH_NO_THUNK)
    rh_append(text, "; last seen to finish %s", format_site(job, s->finished).text);
  if (s->host.stage == RH_HOST_ACQUIRING)
    rh_append(text, "; the host is acquiring its cliques");
  else if (s->host.stage == RH_HOST_FINISHED)
    rh_append(text, "; the program has ended");
  else if (s->host.current.thunk != RH_NO_THUNK)
    rh_append(text, "; the host is in %s", format_site(job, s->host.current).text);
}

static rh_status add_silent_devices(rh_job_progress *progress, rh_string_builder *text) {
  const rh_device_list *all = progress->job->assignment.devices;
  rh_device_set devices = {0};
  for (uint32_t d = 0; d < all->count; d++) {
    bool has_reported = false;
    for (size_t p = 0; p < progress->job->programs.count; p++)
      has_reported |=
          rh_map_get(&progress->by_host, (rh_key){p, (uint64_t)all->ids[d].value}) != NULL;
    if (!has_reported)
      RH_TRY(RH_PUSH(&progress->arena, devices, all->ids[d]));
  }
  if (devices.count == 0)
    return RH_OK;
  rh_device_set_sort(&devices);
  rh_append(text, "\n  %s: no program was seen to start", rh_format_devices(&devices).text);
  return RH_OK;
}

static int compare_hosts(const void *a, const void *b) {
  const rh_wire_progress *first = &(*(host_state *const *)a)->host;
  const rh_wire_progress *second = &(*(host_state *const *)b)->host;
  return first->program != second->program ? RH_ORDER(first->program, second->program)
                                           : RH_ORDER(first->device.value, second->device.value);
}

rh_status rh_job_progress_describe(rh_job_progress *progress, rh_string_builder *text,
                                   rh_result *result) {
  rh_map by_place = {0};
  RH_VECTOR(host_group *) groups = {0};
  RH_SORT(progress->hosts, compare_hosts);
  for (size_t i = 0; i < progress->hosts.count; i++) {
    const host_state *s = progress->hosts.items[i];
    const rh_wire_site place[] = {s->host.enqueued, s->host.current, s->finished};
    host_group *c;
    RH_TRY(RH_ENSURE(
        &by_place, &progress->arena,
        rh_key_of_bytes(place, sizeof place, (uint64_t)s->host.program << 32 | s->host.stage), c));
    for (size_t p = 0; p < RH_LENGTH(place); p++) {
      const rh_thunk *thunk = from_wire(progress->job, place[p]).thunk;
      RH_TRY(rh_result_involve_line(result, thunk ? thunk->info.line : 0));
    }
    if (!c->first)
      RH_TRY(RH_PUSH(&progress->arena, groups, c));
    c->first = s;
    RH_TRY(RH_PUSH(&progress->arena, c->devices, s->host.device));
  }
  for (size_t i = 0; i < groups.count; i++)
    add_line(progress, groups.items[i], text);
  RH_TRY(add_silent_devices(progress, text));
  if (progress->timing != RH_TIME_OPS)
    rh_append(text, "\n  hint: --timing op also tells which op each device finished last");
  return RH_OK;
}
