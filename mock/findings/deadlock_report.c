#include "mock/findings/deadlock_report.h"

#include "mock/findings/wait_graph_export.h"
#include "runtime/executor.h"
#include "runtime/finding.h"
#include "runtime/site.h"

enum {
  MOST_LINES = 12,
  MOST_HOPS = 5
};

typedef struct report {
  rh_arena *arena;
  rh_crowds crowds;
  rh_draft draft;
} report;

static rh_status add_line(report *r, const rh_crowd *c) {
  rh_text *text = &r->draft.message;
  rh_text_add(text, "\n  %s", rh_devices_phrase(&c->devices).text);
  if (rh_crowd_is_absent(c))
    rh_text_add(text, ": ");
  else
    rh_text_add(text, ", %s: %s ", c->plight.actor.text, rh_crowd_doing(c).text);
  return rh_crowd_add_state(&r->crowds, c, text);
}

static rh_status add_lines(report *r) {
  rh_device_set others = {0};
  for (size_t i = 0; i < r->crowds.all.count; i++) {
    const rh_crowd *c = r->crowds.all.items[i];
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
    rh_text_add(&r->draft.message, "\n  and %zu more waits, on %s",
                r->crowds.all.count - MOST_LINES, rh_devices_phrase(&others).text);
  return RH_OK;
}

// The low byte says what a host or a stream waits for.
static uint32_t way_of(const rh_wait_node *node) {
  if (!node->stream)
    return node->host->base.executor->wait.kind;
  return rh_stream_current_call(node->stream)->launch->places_behind ? 0xfe : 0xff;
}

static rh_status tell_absence(report *r, rh_plight *nearest) {
  for (size_t i = 0; i < r->crowds.causes.count; i++)
    RH_TRY(RH_PUSH(r->arena, r->draft.culprits, r->crowds.causes.items[i]->device));
  rh_device_set_sort(&r->draft.culprits);
  const rh_wait_node *waiter = r->crowds.causes.items[0];
  do
    waiter = waiter->needed_by.items[0];
  while (rh_is_junction(waiter));
  *nearest = rh_plight_of(waiter);
  const rh_absence absence = r->crowds.causes.items[0]->absence;
  // Whether a device that has issued everything has also finished is no part of the fault.
  RH_TRY(rh_draft_add_cause(&r->draft, nearest->site.thunk,
                            way_of(waiter) | RH_GREATER(absence, RH_ABSENT_ISSUED_ALL) << 8));
  const char *advice = rh_absence_advice(absence, waiter);
  nearest->advice = advice ? advice : nearest->advice;
  rh_text_add(&r->draft.message, "%s %s", rh_devices_phrase(&r->draft.culprits).text,
              rh_omission_phrase(absence, r->draft.culprits.count, waiter).text);
  if (nearest->site.thunk)
    rh_text_add(&r->draft.message, " (%s)", rh_site_place(nearest->site, nearest->site).text);
  return RH_OK;
}

// The culprits of a cycle are those on it whose way of being stuck is the rarest.
static rh_status tell_cycle(report *r, rh_plight *nearest) {
  size_t rarest = SIZE_MAX;
  for (size_t i = 0; i < r->crowds.causes.count; i++)
    rarest = RH_LESSER(rarest, rh_crowd_of(&r->crowds, r->crowds.causes.items[i])->devices.count);
  rh_text_add(&r->draft.message, "wait cycle: ");
  for (size_t i = 0; i < r->crowds.causes.count; i++) {
    const rh_wait_node *node = r->crowds.causes.items[i];
    const rh_crowd *c = rh_crowd_of(&r->crowds, node);
    RH_TRY(rh_draft_add_cause(&r->draft, c->plight.site.thunk, way_of(node)));
    if (c->devices.count == rarest)
      RH_TRY(RH_PUSH(r->arena, r->draft.culprits, node->device));
    if (!nearest->site.thunk && c->devices.count == rarest)
      nearest->site = c->plight.site;
    // A host's wait is the rarer part of a cycle, and says more about its cause.
    if (c->plight.advice && (!nearest->advice || !node->stream || !c->plight.names_devices))
      nearest->advice = c->plight.advice;
    if (i < MOST_HOPS)
      rh_text_add(&r->draft.message, "device %d %s -> ", node->device.value, c->plight.actor.text);
  }
  if (r->crowds.causes.count > MOST_HOPS)
    rh_text_add(&r->draft.message, "%zu more -> ", r->crowds.causes.count - MOST_HOPS);
  const rh_wait_node *first = r->crowds.causes.items[0];
  rh_text_add(&r->draft.message, "device %d %s", first->device.value,
              rh_crowd_of(&r->crowds, first)->plight.actor.text);
  return RH_OK;
}

rh_status rh_report_deadlock(rh_world *world, rh_wait_graph *graph) {
  report r = {&graph->arena, {graph}, {RH_FINDING_DEADLOCK, .message.arena = &graph->arena}};
  rh_plight nearest = {0};
  RH_TRY(rh_crowds_gather(&r.crowds));
  RH_TRY(r.crowds.causes.items[0]->kind == RH_NODE_ABSENTEE ? tell_absence(&r, &nearest)
                                                            : tell_cycle(&r, &nearest));
  RH_TRY(add_lines(&r));
  if (nearest.advice)
    rh_text_add(&r.draft.message, "\n  hint: %s", nearest.advice);
  for (size_t i = 0; !nearest.site.thunk && i < r.crowds.all.count; i++)
    nearest.site = r.crowds.all.items[i]->plight.site;
  rh_draft_locate(&r.draft, nearest.site.thunk);
  RH_TRY(rh_keep_waits(&r.crowds, world->context, world->state.setup.result));
  return rh_draft_submit(&r.draft, world->context, world->state.setup.result);
}
