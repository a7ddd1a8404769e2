#include "mock/findings/wait_groups.h"

#include "runtime/job/site.h"

static rh_wait_node *first_stuck(rh_wait_node *const *nodes, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!nodes[i]->may_move)
      return nodes[i];
  return NULL;
}

// With no absent device, every stuck node needs another, so following needs must come full circle.
static rh_status find_cycle(rh_stuck_groups *stuck_groups) {
  rh_wait_graph *graph = stuck_groups->graph;
  rh_wait_node *node = first_stuck(graph->nodes.items, graph->nodes.count);
  for (; node && node->mark != &stuck_groups->causes;
       node = first_stuck(node->needs.items, node->needs.count))
    node->mark = &stuck_groups->causes;
  for (; node && node->mark; node = first_stuck(node->needs.items, node->needs.count)) {
    node->mark = NULL;
    if (!rh_is_junction(node))
      RH_TRY(RH_PUSH(&graph->arena, stuck_groups->causes, node));
  }
  return stuck_groups->causes.count
             ? RH_OK
             : RH_FAIL(RH_INTERNAL, "hosts wait for a call that their collectives never finished");
}

// The three ways of never arriving count as one.
static rh_absence gravity_of(const rh_wait_node *absent_device) {
  return RH_MAX_OF(absent_device->absence, RH_ABSENT_NOT_RUN);
}

// Of the absent devices, those with the gravest reason. Where one was killed, others stay away for
// that.
static rh_status find_causes(rh_stuck_groups *stuck_groups) {
  rh_node_list *causes = &stuck_groups->causes;
  for (size_t i = 0; i < stuck_groups->graph->nodes.count; i++) {
    rh_wait_node *node = stuck_groups->graph->nodes.items[i];
    if (node->kind != RH_NODE_ABSENT_DEVICE ||
        (causes->count && gravity_of(node) < gravity_of(causes->items[0])))
      continue;
    if (causes->count && gravity_of(node) > gravity_of(causes->items[0]))
      causes->count = 0;
    RH_TRY(RH_PUSH(&stuck_groups->graph->arena, *causes, node));
  }
  return causes->count ? RH_OK : find_cycle(stuck_groups);
}

static rh_status join(rh_stuck_groups *stuck_groups, rh_stuck_group *stuck_group,
                      rh_wait_node *node, const rh_wait_reason *wait_reason) {
  rh_arena *arena = &stuck_groups->graph->arena;
  if (stuck_group->nodes.count == 0) {
    *stuck_group = (rh_stuck_group){.wait_reason = *wait_reason, .last = wait_reason->site};
    RH_TRY(RH_PUSH(arena, stuck_groups->all, stuck_group));
  }
  rh_site_widen(&stuck_group->wait_reason.site, &stuck_group->last, wait_reason->site);
  RH_TRY(RH_PUSH(arena, stuck_group->nodes, node));
  RH_TRY(RH_PUSH(arena, stuck_group->devices, node->device));
  return rh_map_put(&stuck_groups->by_node, arena, rh_key_of(node, 0), stuck_group);
}

static rh_status join_its_like(rh_stuck_groups *stuck_groups, rh_wait_node *node) {
  rh_wait_reason wait_reason = {0};
  if (node->kind == RH_NODE_ABSENT_DEVICE)
    wait_reason.waiting = rh_format("%s", rh_format_absence(node->absence, 1));
  else
    wait_reason = rh_wait_reason_of(node);
  const rh_key key =
      rh_key_of(wait_reason.site.thunk, rh_key_of_text(wait_reason.actor.text).low ^
                                            rh_key_of_text(wait_reason.waiting.text).high);
  rh_stuck_group *stuck_group;
  RH_TRY(RH_ENSURE(&stuck_groups->by_wait_reason, &stuck_groups->graph->arena, key, stuck_group));
  return join(stuck_groups, stuck_group, node, &wait_reason);
}

static rh_status reach(rh_stuck_groups *stuck_groups, rh_node_list *reached, rh_wait_node *node) {
  if (node->mark == stuck_groups || node->may_move)
    return RH_OK;
  node->mark = stuck_groups;
  return RH_PUSH(&stuck_groups->graph->arena, *reached, node);
}

// Walks outward from the causes, and then from whatever is stuck for another reason.
rh_status rh_stuck_groups_gather(rh_stuck_groups *stuck_groups) {
  rh_node_list reached = {0};
  RH_TRY(find_causes(stuck_groups));
  for (size_t i = 0; i < stuck_groups->causes.count; i++)
    RH_TRY(reach(stuck_groups, &reached, stuck_groups->causes.items[i]));
  for (size_t next = 0, other = 0; next < reached.count; next++) {
    rh_wait_node *node = reached.items[next];
    if (!rh_is_junction(node))
      RH_TRY(join_its_like(stuck_groups, node));
    for (size_t i = 0; i < node->needed_by.count; i++)
      RH_TRY(reach(stuck_groups, &reached, node->needed_by.items[i]));
    while (next + 1 == reached.count && other < stuck_groups->graph->nodes.count)
      RH_TRY(reach(stuck_groups, &reached, stuck_groups->graph->nodes.items[other++]));
  }
  for (size_t i = 0; i < stuck_groups->all.count; i++)
    rh_device_set_sort(&stuck_groups->all.items[i]->devices);
  return RH_OK;
}

rh_stuck_group *rh_stuck_group_of(const rh_stuck_groups *stuck_groups, const rh_wait_node *node) {
  return rh_map_get(&stuck_groups->by_node, rh_key_of(node, 0));
}

rh_status rh_stuck_groups_set_apart(rh_stuck_groups *stuck_groups, rh_wait_node *node) {
  rh_stuck_group *stuck_group = rh_stuck_group_of(stuck_groups, node);
  if (stuck_group->nodes.count == 1)
    return RH_OK;
  const size_t count = stuck_group->nodes.count;
  stuck_group->nodes.count = stuck_group->devices.count = 0;
  for (size_t i = 0; i < count; i++) {
    rh_wait_node *other = stuck_group->nodes.items[i];
    if (other == node)
      continue;
    stuck_group->nodes.items[stuck_group->nodes.count++] = other;
    stuck_group->devices.items[stuck_group->devices.count++] = other->device;
  }
  rh_device_set_sort(&stuck_group->devices);
  const rh_wait_reason wait_reason = rh_wait_reason_of(node);
  RH_TRY(RH_NEW(&stuck_groups->graph->arena, stuck_group, 1));
  return join(stuck_groups, stuck_group, node, &wait_reason);
}

// Junctions nest two deep at most.
static rh_status collect_needs(rh_arena *arena, const void *mark, const rh_wait_node *node,
                               rh_node_list *needs) {
  for (size_t i = 0; i < node->needs.count; i++) {
    rh_wait_node *needed = node->needs.items[i];
    if (needed->mark == mark)
      continue;
    needed->mark = mark;
    RH_TRY(rh_is_junction(needed) ? collect_needs(arena, mark, needed, needs)
                                  : RH_PUSH(arena, *needs, needed));
  }
  return RH_OK;
}

rh_status rh_stuck_group_needs(const rh_stuck_groups *stuck_groups,
                               const rh_stuck_group *stuck_group, rh_node_list *needs) {
  char *mark; // an address that no earlier walk has used
  RH_TRY(RH_NEW(&stuck_groups->graph->arena, mark, 1));
  for (size_t i = 0; i < stuck_group->nodes.count; i++)
    RH_TRY(collect_needs(&stuck_groups->graph->arena, mark, stuck_group->nodes.items[i], needs));
  return RH_OK;
}

rh_short_string rh_stuck_group_doing(const rh_stuck_group *stuck_group) {
  const rh_wait_reason *wait_reason = &stuck_group->wait_reason;
  return wait_reason->site.thunk
             ? rh_format("%s (%s)", wait_reason->doing.text,
                         rh_site_place(wait_reason->site, stuck_group->last).text)
             : wait_reason->doing;
}

rh_status rh_stuck_group_add_state(const rh_stuck_groups *stuck_groups,
                                   const rh_stuck_group *stuck_group, rh_string_builder *text) {
  rh_append(
      text, "%s",
      rh_stuck_group_is_absent(stuck_group)
          ? rh_format_absence(stuck_group->nodes.items[0]->absence, stuck_group->devices.count)
          : stuck_group->wait_reason.waiting.text);
  if (!stuck_group->wait_reason.names_devices)
    return RH_OK;
  rh_node_list needs = {0};
  rh_device_set awaited = {0};
  RH_TRY(rh_stuck_group_needs(stuck_groups, stuck_group, &needs));
  for (size_t i = 0; i < needs.count; i++)
    RH_TRY(RH_PUSH(&stuck_groups->graph->arena, awaited, needs.items[i]->device));
  rh_device_set_sort(&awaited);
  const bool is_vague =
      stuck_group->wait_reason.awaits_peers && stuck_group->devices.count > 1 && awaited.count > 1;
  rh_append(text, "%s %s", is_vague ? " a peer among" : "", rh_format_devices(&awaited).text);
  return RH_OK;
}
