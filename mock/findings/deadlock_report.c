#include "mock/findings/deadlock_report.h"

#include "mock/findings/wait_graph_export.h"
#include "runtime/job/site.h"
#include "runtime/result/finding.h"

enum {
  MOST_LINES = 12,
  MOST_HOPS = 5,

  // A finding's causes are numbers, by which the shrinker tells one deadlock from another. The low
  // byte is a host's rh_wait_kind, or one of these for a stream. The next is the rh_absence.
  CAUSE_QUEUED = 0xfe,
  CAUSE_STARTED = 0xff
};

typedef struct report {
  rh_stuck_groups *groups;
  rh_finding_builder finding;
  const rh_thunk *location;
  const char *advice;
} report;

static rh_status add_lines(report *r) {
  rh_arena *arena = &r->groups->graph->arena;
  rh_device_set others = {0};
  for (size_t i = 0; i < r->groups->all.count; i++) {
    const rh_stuck_group *group = r->groups->all.items[i];
    if (i < MOST_LINES) {
      rh_append(&r->finding.message, "\n  ");
      RH_TRY(rh_stuck_group_add_line(r->groups, group, &r->finding.message));
      rh_finding_builder_mention(&r->finding, group->reason.site.thunk);
    }
    for (size_t d = 0; d < group->devices.count; d++) {
      RH_TRY(RH_PUSH(arena, r->finding.devices, group->devices.items[d]));
      if (i >= MOST_LINES)
        RH_TRY(RH_PUSH(arena, others, group->devices.items[d]));
    }
    r->location = r->location ? r->location : group->reason.site.thunk;
  }
  rh_device_set_sort(&others);
  if (others.count)
    rh_append(&r->finding.message, "\n  and %zu more waits, on %s",
              r->groups->all.count - MOST_LINES, rh_format_set(r->groups->noun, &others).text);
  return RH_OK;
}

static uint32_t cause_of(const rh_wait_reason *reason) {
  if (!reason->actor.stream)
    return reason->kind;
  return reason->code == RH_STUCK_QUEUED ? CAUSE_QUEUED : CAUSE_STARTED;
}

static rh_status describe_absence(report *r) {
  const rh_device_set *culprits = &r->groups->culprits;
  const rh_wait_node *node = r->groups->causes.items[0];
  const rh_absence absence = node->absence;
  do
    node = node->needed_by.items[0];
  while (rh_is_and_or_node(node));
  const rh_wait_reason waiter = rh_wait_reason_of(node);
  const char *advice = rh_absence_advice(absence, &waiter);
  r->location = waiter.site.thunk;
  r->advice = advice ? advice : rh_wait_advice(&waiter);
  rh_append(&r->finding.message, "%s %s", rh_format_set(r->groups->noun, culprits).text,
            rh_format_missed_call(absence, culprits->count, &waiter).text);
  if (r->location)
    rh_append(&r->finding.message, " (%s)", rh_site_place(waiter.site, waiter.site).text);
  // Whether a device that has issued everything has also finished is no part of the fault.
  return rh_finding_builder_add_cause(
      &r->finding, r->location, cause_of(&waiter) | RH_MAX_OF(absence, RH_ABSENT_ISSUED_ALL) << 8);
}

static void add_hop(report *r, const rh_wait_node *node, const char *arrow) {
  rh_append(&r->finding.message, "%s %d %s%s", r->groups->noun, node->device.value,
            rh_format_actor(rh_stuck_group_of(r->groups, node)->reason.actor).text, arrow);
}

static rh_status describe_cycle(report *r) {
  const rh_node_list *cycle = &r->groups->causes;
  rh_append(&r->finding.message, "wait cycle: ");
  for (size_t i = 0; i < cycle->count; i++) {
    const rh_stuck_group *group = rh_stuck_group_of(r->groups, cycle->items[i]);
    const rh_wait_reason *reason = &group->reason;
    const char *advice = rh_wait_advice(reason);
    RH_TRY(rh_finding_builder_add_cause(&r->finding, reason->site.thunk, cause_of(reason)));
    if (!r->location && group->gives_location)
      r->location = reason->site.thunk;
    // A wait for other ranks is the commonest part of a cycle, and says least about its cause.
    if (advice && (!r->advice || !reason->actor.stream || !rh_wait_reason_names_devices(reason)))
      r->advice = advice;
    if (i < MOST_HOPS)
      add_hop(r, cycle->items[i], " -> ");
  }
  if (cycle->count > MOST_HOPS)
    rh_append(&r->finding.message, "%zu more -> ", cycle->count - MOST_HOPS);
  add_hop(r, cycle->items[0], "");
  return RH_OK;
}

rh_status rh_report_deadlock(rh_stuck_groups *groups) {
  const rh_engine *engine = groups->graph->engine;
  report r = {
      groups,
      {RH_FINDING_DEADLOCK, .culprits = groups->culprits, .message.arena = &groups->graph->arena}};
  RH_TRY(rh_stuck_groups_form_cycle(groups) ? describe_cycle(&r) : describe_absence(&r));
  RH_TRY(add_lines(&r));
  if (r.advice)
    rh_append(&r.finding.message, "\n  hint: %s", r.advice);
  rh_finding_builder_locate(&r.finding, r.location);
  RH_TRY(rh_wait_graph_export(groups, engine->context, engine->state.setup.result));
  return rh_finding_builder_submit(&r.finding, engine->context, engine->state.setup.result);
}
