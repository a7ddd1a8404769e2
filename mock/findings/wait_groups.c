#include "mock/findings/wait_groups.h"

#include <string.h>

#include "runtime/job/site.h"

static rh_wait_node *first_stuck(rh_wait_node *const *nodes, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!nodes[i]->may_move)
      return nodes[i];
  return NULL;
}

// With no absent device, every stuck node needs another, so following needs must come full circle.
static rh_status find_cycle(rh_stuck_groups *groups) {
  rh_wait_graph *graph = groups->graph;
  rh_wait_node *node = first_stuck(graph->nodes.items, graph->nodes.count);
  for (; node && node->mark != &groups->causes;
       node = first_stuck(node->needs.items, node->needs.count))
    node->mark = &groups->causes;
  for (; node && node->mark; node = first_stuck(node->needs.items, node->needs.count)) {
    node->mark = NULL;
    if (!rh_is_and_or_node(node))
      RH_TRY(RH_PUSH(&graph->arena, groups->causes, node));
  }
  return groups->causes.count
             ? RH_OK
             : RH_FAIL(RH_INTERNAL, "hosts wait for a call that their collectives never finished");
}

// FINISHED, ISSUED_ALL and NOT_RUN are equally severe, since in each the device just never arrives.
static rh_absence severity_of(const rh_wait_node *absent_device) {
  return RH_MAX_OF(absent_device->absence, RH_ABSENT_NOT_RUN);
}

// The causes are the absent devices with the most severe reason, since others may stay away only
// because one was killed.
static rh_status find_causes(rh_stuck_groups *groups) {
  rh_node_list *causes = &groups->causes;
  for (size_t i = 0; i < groups->graph->nodes.count; i++) {
    rh_wait_node *node = groups->graph->nodes.items[i];
    if (node->kind != RH_NODE_ABSENT_DEVICE ||
        (causes->count && severity_of(node) < severity_of(causes->items[0])))
      continue;
    if (causes->count && severity_of(node) > severity_of(causes->items[0]))
      causes->count = 0;
    RH_TRY(RH_PUSH(&groups->graph->arena, *causes, node));
  }
  return causes->count ? RH_OK : find_cycle(groups);
}

static rh_status join(rh_stuck_groups *groups, rh_stuck_group *group, rh_wait_node *node,
                      const rh_wait_reason *reason) {
  rh_arena *arena = &groups->graph->arena;
  if (group->nodes.count == 0) {
    *group = (rh_stuck_group){.reason = *reason, .last = reason->site};
    RH_TRY(RH_PUSH(arena, groups->all, group));
  }
  rh_site_widen(&group->reason.site, &group->last, reason->site);
  RH_TRY(RH_PUSH(arena, group->nodes, node));
  RH_TRY(RH_PUSH(arena, group->devices, node->device));
  return rh_map_put(&groups->by_node, arena, rh_key_of(node, 0), group);
}

static rh_status join_by_reason(rh_stuck_groups *groups, rh_wait_node *node) {
  const rh_wait_reason reason = rh_wait_reason_of(node);
  const rh_key key = rh_wait_reason_key(&reason);
  rh_stuck_group *group;
  RH_TRY(RH_ENSURE(&groups->by_reason, &groups->graph->arena, key, group));
  return join(groups, group, node, &reason);
}

static rh_status visit(rh_stuck_groups *groups, rh_node_list *reached, rh_wait_node *node) {
  if (node->mark == groups || node->may_move)
    return RH_OK;
  node->mark = groups;
  return RH_PUSH(&groups->graph->arena, *reached, node);
}

static rh_status find_awaited(const rh_stuck_groups *groups, const rh_stuck_group *group,
                              rh_device_set *awaited) {
  rh_node_list needs = {0};
  RH_TRY(rh_stuck_group_needs(groups, group, &needs));
  for (size_t i = 0; i < needs.count; i++)
    RH_TRY(RH_PUSH(&groups->graph->arena, *awaited, needs.items[i]->device));
  rh_device_set_sort(awaited);
  return RH_OK;
}

// Gives how many more devices stand at the node's call than that call waits for.
static rh_status surplus_of(const rh_stuck_groups *groups, const rh_wait_node *node,
                            ptrdiff_t *surplus) {
  const rh_stuck_group *group = rh_stuck_group_of(groups, node);
  rh_device_set awaited = {0};
  RH_TRY(find_awaited(groups, group, &awaited));
  *surplus = (ptrdiff_t)group->devices.count - (ptrdiff_t)awaited.count;
  return RH_OK;
}

static bool has_finished_before(const rh_stuck_groups *groups, rh_site site) {
  const rh_result *result = groups->graph->engine->state.setup.result;
  return site.thunk && result->thunks.items[rh_thunk_get_info(site.thunk)->index].calls > 0;
}

static bool is_first_use(const rh_wait_reason *reason) {
  return reason->code == RH_STUCK_CONNECTING_PEER || reason->kind == RH_WAIT_CREATE;
}

static bool have_one_source(rh_site a, rh_site b) {
  const char *first = a.thunk ? rh_thunk_get_info(a.thunk)->source : NULL;
  const char *second = b.thunk ? rh_thunk_get_info(b.thunk)->source : NULL;
  return a.thunk == b.thunk || (first && second && strcmp(first, second) == 0);
}

// If a peer is also awaited at another place, one of the two waiters may have chosen the wrong one.
static bool is_only_first_use(const rh_stuck_groups *groups, const rh_wait_reason *awaiting) {
  for (size_t i = 0; i < groups->all.count; i++) {
    const rh_wait_reason *other = &groups->all.items[i]->reason;
    if ((other->awaits_peer || is_first_use(other)) &&
        !have_one_source(other->site, awaiting->site))
      return false;
  }
  return is_first_use(awaiting);
}

// A device has skipped a call if it never issued the one that waits for it, while it stands at one
// that the next device of the cycle has issued. The same shows where the waiting call is one too
// many, so the skipped call must also have the better attendance. A send or receive has no
// attendance, but is not one too many if it has been matched before. A first use cannot have been,
// so a peer that has gone on to a collective is blamed, as one that had finished would be.
static rh_status blame_skipper(rh_stuck_groups *groups) {
  rh_wait_node *const *cycle = groups->causes.items;
  const size_t count = groups->causes.count;
  for (size_t i = 0; i < count; i++) {
    const rh_wait_node *waiter = cycle[i], *host = cycle[(i + 1) % count];
    if (host->device.value == waiter->device.value || host->kind != RH_NODE_HOST)
      continue;
    size_t last = i + 1;
    while (cycle[(last + 1) % count]->device.value == host->device.value)
      last++;
    const rh_wait_node *leaving = cycle[last % count];
    const rh_wait_reason *awaiting = &rh_stuck_group_of(groups, waiter)->reason;
    ptrdiff_t skipped, reached;
    RH_TRY(surplus_of(groups, waiter, &skipped));
    RH_TRY(surplus_of(groups, leaving, &reached));
    const bool is_due = awaiting->awaits_peer ? has_finished_before(groups, awaiting->site)
                                              : leaving->kind == RH_NODE_STREAM &&
                                                    is_only_first_use(groups, awaiting);
    if ((cycle[(last + 1) % count]->kind == RH_NODE_STREAM && skipped > reached) ||
        (is_due && skipped >= 0 && !rh_stuck_group_of(groups, leaving)->reason.awaits_peer)) {
      rh_stuck_group_of(groups, waiter)->gives_location = true;
      return RH_PUSH(&groups->graph->arena, groups->culprits, host->device);
    }
  }
  return RH_OK;
}

// Every absent cause is a culprit. On a cycle, it is a device that skipped a call, or else those
// whose group has the fewest devices, since the minority is the likeliest to have departed from the
// common program.
static rh_status find_culprits(rh_stuck_groups *groups) {
  const rh_node_list *causes = &groups->causes;
  if (rh_stuck_groups_form_cycle(groups))
    RH_TRY(blame_skipper(groups));
  if (groups->culprits.count)
    return RH_OK;
  size_t smallest = SIZE_MAX;
  for (size_t i = 0; i < causes->count; i++)
    smallest = RH_MIN_OF(smallest, rh_stuck_group_of(groups, causes->items[i])->devices.count);
  for (size_t i = 0; i < causes->count; i++) {
    rh_stuck_group *group = rh_stuck_group_of(groups, causes->items[i]);
    group->gives_location = !rh_stuck_groups_form_cycle(groups) || group->devices.count == smallest;
    if (group->gives_location)
      RH_TRY(RH_PUSH(&groups->graph->arena, groups->culprits, causes->items[i]->device));
  }
  rh_device_set_sort(&groups->culprits);
  return RH_OK;
}

// Walks outward from the causes, and then from whatever is stuck for another reason.
rh_status rh_stuck_groups_gather(rh_stuck_groups *groups) {
  rh_node_list reached = {0};
  RH_TRY(find_causes(groups));
  for (size_t i = 0; i < groups->causes.count; i++)
    RH_TRY(visit(groups, &reached, groups->causes.items[i]));
  for (size_t next = 0, other = 0; next < reached.count; next++) {
    rh_wait_node *node = reached.items[next];
    if (!rh_is_and_or_node(node))
      RH_TRY(join_by_reason(groups, node));
    for (size_t i = 0; i < node->needed_by.count; i++)
      RH_TRY(visit(groups, &reached, node->needed_by.items[i]));
    while (next + 1 == reached.count && other < groups->graph->nodes.count)
      RH_TRY(visit(groups, &reached, groups->graph->nodes.items[other++]));
  }
  for (size_t i = 0; i < groups->all.count; i++)
    rh_device_set_sort(&groups->all.items[i]->devices);
  return find_culprits(groups);
}

rh_stuck_group *rh_stuck_group_of(const rh_stuck_groups *groups, const rh_wait_node *node) {
  return rh_map_get(&groups->by_node, rh_key_of(node, 0));
}

rh_status rh_stuck_groups_set_apart(rh_stuck_groups *groups, rh_wait_node *node) {
  rh_stuck_group *group = rh_stuck_group_of(groups, node);
  if (group->nodes.count == 1)
    return RH_OK;
  const size_t count = group->nodes.count;
  group->nodes.count = group->devices.count = 0;
  for (size_t i = 0; i < count; i++) {
    rh_wait_node *other = group->nodes.items[i];
    if (other == node)
      continue;
    group->nodes.items[group->nodes.count++] = other;
    group->devices.items[group->devices.count++] = other->device;
  }
  rh_device_set_sort(&group->devices);
  const rh_wait_reason reason = rh_wait_reason_of(node);
  RH_TRY(RH_NEW(&groups->graph->arena, group, 1));
  return join(groups, group, node, &reason);
}

// AND and OR nodes nest two deep at most, which bounds the recursion.
static rh_status collect_needs(rh_arena *arena, const void *mark, const rh_wait_node *node,
                               rh_node_list *needs) {
  for (size_t i = 0; i < node->needs.count; i++) {
    rh_wait_node *needed = node->needs.items[i];
    if (needed->mark == mark)
      continue;
    needed->mark = mark;
    RH_TRY(rh_is_and_or_node(needed) ? collect_needs(arena, mark, needed, needs)
                                     : RH_PUSH(arena, *needs, needed));
  }
  return RH_OK;
}

rh_status rh_stuck_group_needs(const rh_stuck_groups *groups, const rh_stuck_group *group,
                               rh_node_list *needs) {
  char *mark; // an address that no earlier walk has used
  RH_TRY(RH_NEW(&groups->graph->arena, mark, 1));
  for (size_t i = 0; i < group->nodes.count; i++)
    RH_TRY(collect_needs(&groups->graph->arena, mark, group->nodes.items[i], needs));
  return RH_OK;
}

rh_short_string rh_stuck_group_format_call(const rh_stuck_group *group) {
  const rh_short_string doing = rh_format_blocked_call(&group->reason);
  return group->reason.site.thunk
             ? rh_format("%s (%s)", doing.text, rh_site_place(group->reason.site, group->last).text)
             : doing;
}

rh_status rh_stuck_group_add_state(const rh_stuck_groups *groups, const rh_stuck_group *group,
                                   rh_string_builder *text) {
  rh_append(text, "%s", rh_format_waiting(&group->reason, group->devices.count).text);
  if (!rh_wait_reason_names_devices(&group->reason))
    return RH_OK;
  rh_device_set awaited = {0};
  RH_TRY(find_awaited(groups, group, &awaited));
  const bool is_vague = group->reason.awaits_peer && group->devices.count > 1 && awaited.count > 1;
  rh_append(text, "%s %s", is_vague ? " a peer among" : "",
            rh_format_set(groups->noun, &awaited).text);
  return RH_OK;
}

rh_status rh_stuck_group_add_line(const rh_stuck_groups *groups, const rh_stuck_group *group,
                                  rh_string_builder *text) {
  rh_append(text, "%s", rh_format_set(groups->noun, &group->devices).text);
  if (rh_stuck_group_is_absent(group))
    rh_append(text, ": ");
  else
    rh_append(text, ", %s: %s ", rh_format_actor(group->reason.actor).text,
              rh_stuck_group_format_call(group).text);
  return rh_stuck_group_add_state(groups, group, text);
}
