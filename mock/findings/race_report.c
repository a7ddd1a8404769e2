#include "mock/findings/race_report.h"

#include <inttypes.h>

#include "runtime/executor/executor.h"
#include "runtime/job/site.h"
#include "runtime/result/finding.h"
#include "runtime/thunks/classes.h"

enum {
  MOST_OF_A_KIND = 20
};

// Adds the host's device to the draft about two thunks. The lowest device is the example, so
// `*fresh` is the draft if its message is to be written now, and else NULL.
static rh_status find_draft(const rh_virtual_host *host, rh_finding_kind kind, const rh_thunk *a,
                            const rh_thunk *b, rh_finding_builder **fresh) {
  rh_engine_state *state = &host->engine->state;
  const rh_device_id device = host->base.device->id;
  const uint64_t pair = (uint64_t)RH_MIN_OF(a->info.index, b->info.index) << 32 |
                        RH_MAX_OF(a->info.index, b->info.index);
  rh_finding_builder *draft = rh_map_get(&state->hazards.drafts, (rh_key){kind, pair});
  *fresh = NULL;
  if (!draft) {
    if (state->hazards.counts[kind] == MOST_OF_A_KIND)
      return RH_OK;
    state->hazards.counts[kind]++;
    RH_TRY(RH_ENSURE(&state->hazards.drafts, &state->arena, ((rh_key){kind, pair}), draft));
    *draft = (rh_finding_builder){kind, .message.arena = &state->arena};
    RH_TRY(RH_PUSH(&state->arena, state->hazards.pending, draft));
  }
  const rh_key seen = rh_key_of(draft, (uint64_t)device.value);
  if (rh_map_get(&state->hazards.drafts, seen))
    return RH_OK;
  RH_TRY(rh_map_put(&state->hazards.drafts, &state->arena, seen, draft));
  RH_TRY(RH_PUSH(&state->arena, draft->devices, device));
  rh_device_id *devices = draft->devices.items;
  if (device.value > devices[0].value)
    return RH_OK;
  devices[draft->devices.count - 1] = devices[0];
  devices[0] = device;
  draft->message.length = 0;
  rh_finding_builder_locate(draft, b);
  *fresh = draft;
  return RH_OK;
}

static bool is_read_by_host(const rh_thunk *thunk) {
  return thunk->info.kind == RH_THUNK_WHILE || thunk->info.kind == RH_THUNK_CONDITIONAL;
}

static void add_side(rh_string_builder *text, const rh_job *job, const rh_memory_access *touch,
                     bool has_iterations) {
  const rh_thunk *thunk = touch->site.thunk;
  rh_append(text, "\n  %s%s", is_read_by_host(thunk) ? "host" : "stream ",
            is_read_by_host(thunk) ? "" : rh_one_line(thunk->stream_name).text);
  if (job->programs.count > 1)
    rh_append(text, " of %s", rh_one_line(thunk->info.program).text);
  rh_append(text, ": %s (%s) %s %s[%" PRIu64 ":%" PRIu64 "]", rh_site_thunk(thunk).text,
            has_iterations
                ? rh_site_place(touch->site, touch->site).text
                : rh_format("%s%s", rh_site_line(thunk).text, rh_site_source(thunk).text).text,
            touch->writes ? "writes" : "reads",
            rh_one_line(job->buffers.items[touch->buffer]->name).text, touch->low, touch->high);
}

static void add_remedy(rh_string_builder *text, const rh_memory_access *earlier,
                       const rh_thunk *later) {
  const rh_thunk *first = earlier->site.thunk;
  const rh_thunk *group = rh_communicates(later->info.kind) ? later->home->group : NULL;
  const rh_short_string place = rh_site_line(group ? group : later);
  rh_append(text, "\n  hint: ");
  if (earlier->call)
    rh_append(text,
              "the calls of a group run at once; give them separate slices, or separate groups");
  else if (first->home->program != later->home->program)
    rh_append(text, "give program %s 'after: [%s]', or have both hold one mutex until a sync",
              rh_one_line(later->info.program).text, rh_one_line(first->info.program).text);
  else if (is_read_by_host(later))
    rh_append(text, "put 'sync: {stream: %s}' before %s", rh_one_line(first->stream_name).text,
              place.text);
  else
    rh_append(text, "put 'wait: {stream: %s, for: %s}' before %s",
              rh_one_line(later->stream_name).text, rh_one_line(first->stream_name).text,
              place.text);
}

rh_status rh_report_race(const rh_virtual_host *host, const rh_memory_access *earlier,
                         const rh_memory_access *later) {
  const rh_job *job = host->engine->state.setup.job;
  rh_finding_builder *draft;
  RH_TRY(find_draft(host, RH_FINDING_RACE, earlier->site.thunk, later->site.thunk, &draft));
  if (!draft)
    return RH_OK;
  rh_append(&draft->message,
            "nothing orders %s and %s, which both use %s[%" PRIu64 ":%" PRIu64 "] on device %d",
            rh_site_line(earlier->site.thunk).text, rh_site_line(later->site.thunk).text,
            rh_one_line(job->buffers.items[later->buffer]->name).text,
            RH_MAX_OF(earlier->low, later->low), RH_MIN_OF(earlier->high, later->high),
            host->base.device->id.value);
  add_side(&draft->message, job, earlier, earlier->call);
  add_side(&draft->message, job, later, true);
  add_remedy(&draft->message, earlier, later->site.thunk);
  RH_TRY(rh_finding_builder_add_cause(draft, earlier->site.thunk, 0));
  return rh_finding_builder_add_cause(draft, later->site.thunk, 0);
}

static rh_short_string format_slice(const rh_thunk *thunk, rh_range range) {
  return rh_format("%s[%" PRIu64 ":%" PRIu64 "]", rh_one_line(thunk->in->buffer->name).text,
                   range.start, range.start + range.length);
}

static void add_form_in_place(rh_string_builder *text, const rh_call *call, rh_range in,
                              rh_range out) {
  const rh_rank rank = call->communicator->base.rank;
  const bool moves_in = in.length < out.length;
  rh_range part = moves_in ? in : out;
  part.start = rh_start_in_place(moves_in ? out : in, part.length, rank);
  rh_append(text, "\n  hint: in place, '%s' is %s", moves_in ? "in" : "out",
            format_slice(call->op.site.thunk, part).text);
  if (in.length != out.length)
    rh_append(text, ", which is rank * %" PRIu64 " into '%s' on rank %d", part.length,
              moves_in ? "out" : "in", rank.value);
  rh_append(text, "; or give the two separate slices");
}

rh_status rh_report_overlap(const rh_call *call, bool can_be_in_place, rh_range in, rh_range out) {
  const rh_site site = call->op.site;
  rh_finding_builder *draft;
  RH_TRY(find_draft(rh_virtual_host_of(&call->stream->base), RH_FINDING_RACE, site.thunk,
                    site.thunk, &draft));
  if (!draft)
    return RH_OK;
  rh_append(&draft->message,
            "%s (%s) reads %s while it writes %s on device %d, which NCCL leaves undefined",
            rh_site_thunk(site.thunk).text, rh_site_place(site, site).text,
            format_slice(site.thunk, in).text, format_slice(site.thunk, out).text,
            call->op.device.value);
  if (can_be_in_place)
    add_form_in_place(&draft->message, call, in, out);
  else
    rh_append(&draft->message,
              "\n  hint: %s has no in-place form; give 'in' and 'out' separate slices",
              rh_thunk_kind_name(call->signature.kind));
  return rh_finding_builder_add_cause(draft, site.thunk, 0);
}

rh_status rh_report_undefined(const rh_virtual_host *host, const rh_thunk *thunk,
                              const rh_region *region, const char *why) {
  const rh_site site = rh_executor_site(host->base.executor, thunk);
  rh_finding_builder *draft;
  RH_TRY(find_draft(host, RH_FINDING_UNDEFINED_READ, thunk, thunk, &draft));
  if (draft)
    rh_append(&draft->message,
              "%s (%s) reads %s[%" PRIu64 ":%" PRIu64 "] on device %d, which is undefined: %s",
              rh_site_thunk(thunk).text, rh_site_place(site, site).text,
              rh_one_line(thunk->in->buffer->name).text, region->offset, region->offset + 1,
              host->base.device->id.value, why);
  return draft ? rh_finding_builder_add_cause(draft, thunk, rh_cause_key_of(why)) : RH_OK;
}

rh_status rh_hazards_submit(rh_engine *engine) {
  rh_engine_state *state = &engine->state;
  for (size_t i = 0; i < state->hazards.pending.count; i++) {
    rh_finding_builder *draft = state->hazards.pending.items[i];
    rh_device_set_sort(&draft->devices);
    draft->culprits = draft->devices;
    if (draft->devices.count > 1)
      rh_append(&draft->message, "\n  the same on %s", rh_format_devices(&draft->devices).text);
    RH_TRY(rh_finding_builder_submit(draft, engine->context, state->setup.result));
  }
  state->hazards.pending.count = 0;
  return RH_OK;
}
