#include "mock/findings/deadlock_report.h"

#include "mock/findings/wait_graph_export.h"
#include "runtime/executor/executor.h"
#include "runtime/job/site.h"
#include "runtime/result/finding.h"

enum {
  MOST_LINES = 12,
  MOST_HOPS = 5
};

typedef struct report {
  rh_arena *arena;
  rh_stuck_groups stuck_groups;
  rh_finding_builder draft;
} report;

static rh_status add_line(report *r, const rh_stuck_group *c) {
  rh_string_builder *text = &r->draft.message;
  rh_append(text, "\n  %s", rh_format_devices(&c->devices).text);
  if (rh_stuck_group_is_absent(c))
    rh_append(text, ": ");
  else
    rh_append(text, ", %s: %s ", c->wait_reason.actor.text, rh_stuck_group_doing(c).text);
  return rh_stuck_group_add_state(&r->stuck_groups, c, text);
}

static rh_status add_lines(report *r) {
  rh_device_set others = {0};
  for (size_t i = 0; i < r->stuck_groups.all.count; i++) {
    const rh_stuck_group *c = r->stuck_groups.all.items[i];
    if (i < MOST_LINES)
      RH_TRY(add_line(r, c));
    for (size_t d = 0; d < c->devices.count; d++) {
      RH_TRY(RH_PUSH(r->arena, r->draft.devices, c->devices.items[d]));
      if (i >= MOST_LINES)
        RH_TRY(RH_PUSH(r->arena, others, c->devices.items[d]));
    }
  }
  rh_device_set_sort(&others);
  if (others.count)
    rh_append(&r->draft.message, "\n  and %zu more waits, on %s",
              r->stuck_groups.all.count - MOST_LINES, rh_format_devices(&others).text);
  return RH_OK;
}

// The low byte says what a host or a stream waits for.
static uint32_t way_of(const rh_wait_node *node) {
  if (!node->stream)
    return node->host->base.executor->wait.kind;
  return rh_stream_current_call(node->stream)->launch->places_behind ? 0xfe : 0xff;
}

static rh_status tell_absence(report *r, rh_wait_reason *nearest) {
  for (size_t i = 0; i < r->stuck_groups.causes.count; i++)
    RH_TRY(RH_PUSH(r->arena, r->draft.culprits, r->stuck_groups.causes.items[i]->device));
  rh_device_set_sort(&r->draft.culprits);
  const rh_wait_node *waiter = r->stuck_groups.causes.items[0];
  do
    waiter = waiter->needed_by.items[0];
  while (rh_is_junction(waiter));
  *nearest = rh_wait_reason_of(waiter);
  const rh_absence absence = r->stuck_groups.causes.items[0]->absence;
  // Whether a device that has issued everything has also finished is no part of the fault.
  RH_TRY(
      rh_finding_builder_add_cause(&r->draft, nearest->site.thunk,
                                   way_of(waiter) | RH_MAX_OF(absence, RH_ABSENT_ISSUED_ALL) << 8));
  const char *advice = rh_absence_advice(absence, waiter);
  nearest->advice = advice ? advice : nearest->advice;
  rh_append(&r->draft.message, "%s %s", rh_format_devices(&r->draft.culprits).text,
            rh_format_missed_call(absence, r->draft.culprits.count, waiter).text);
  if (nearest->site.thunk)
    rh_append(&r->draft.message, " (%s)", rh_site_place(nearest->site, nearest->site).text);
  return RH_OK;
}

// The culprits of a cycle are those on it whose way of being stuck is the rarest.
static rh_status tell_cycle(report *r, rh_wait_reason *nearest) {
  size_t rarest = SIZE_MAX;
  for (size_t i = 0; i < r->stuck_groups.causes.count; i++)
    rarest = RH_MIN_OF(
        rarest,
        rh_stuck_group_of(&r->stuck_groups, r->stuck_groups.causes.items[i])->devices.count);
  rh_append(&r->draft.message, "wait cycle: ");
  for (size_t i = 0; i < r->stuck_groups.causes.count; i++) {
    const rh_wait_node *node = r->stuck_groups.causes.items[i];
    const rh_stuck_group *c = rh_stuck_group_of(&r->stuck_groups, node);
    RH_TRY(rh_finding_builder_add_cause(&r->draft, c->wait_reason.site.thunk, way_of(node)));
    if (c->devices.count == rarest)
      RH_TRY(RH_PUSH(r->arena, r->draft.culprits, node->device));
    if (!nearest->site.thunk && c->devices.count == rarest)
      nearest->site = c->wait_reason.site;
    // A host's wait is the rarer part of a cycle, and says more about its cause.
    if (c->wait_reason.advice &&
        (!nearest->advice || !node->stream || !c->wait_reason.names_devices))
      nearest->advice = c->wait_reason.advice;
    if (i < MOST_HOPS)
      rh_append(&r->draft.message, "device %d %s -> ", node->device.value,
                c->wait_reason.actor.text);
  }
  if (r->stuck_groups.causes.count > MOST_HOPS)
    rh_append(&r->draft.message, "%zu more -> ", r->stuck_groups.causes.count - MOST_HOPS);
  const rh_wait_node *first = r->stuck_groups.causes.items[0];
  rh_append(&r->draft.message, "device %d %s", first->device.value,
            rh_stuck_group_of(&r->stuck_groups, first)->wait_reason.actor.text);
  return RH_OK;
}

rh_status rh_report_deadlock(rh_engine *engine, rh_wait_graph *graph) {
  report r = {&graph->arena, {graph}, {RH_FINDING_DEADLOCK, .message.arena = &graph->arena}};
  rh_wait_reason nearest = {0};
  RH_TRY(rh_stuck_groups_gather(&r.stuck_groups));
  RH_TRY(r.stuck_groups.causes.items[0]->kind == RH_NODE_ABSENT_DEVICE ? tell_absence(&r, &nearest)
                                                                       : tell_cycle(&r, &nearest));
  RH_TRY(add_lines(&r));
  if (nearest.advice)
    rh_append(&r.draft.message, "\n  hint: %s", nearest.advice);
  for (size_t i = 0; !nearest.site.thunk && i < r.stuck_groups.all.count; i++)
    nearest.site = r.stuck_groups.all.items[i]->wait_reason.site;
  rh_finding_builder_locate(&r.draft, nearest.site.thunk);
  RH_TRY(rh_keep_waits(&r.stuck_groups, engine->context, engine->state.setup.result));
  return rh_finding_builder_submit(&r.draft, engine->context, engine->state.setup.result);
}
