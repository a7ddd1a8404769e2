#include "mock/findings/wait_groups.h"

#include "runtime/site.h"

static rh_wait_node *first_stuck(rh_wait_node *const *nodes, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!nodes[i]->may_move)
      return nodes[i];
  return NULL;
}

// With no absentee, every stuck node needs another, so following needs must come full circle.
static rh_status find_cycle(rh_crowds *crowds) {
  rh_wait_graph *graph = crowds->graph;
  rh_wait_node *node = first_stuck(graph->nodes.items, graph->nodes.count);
  for (; node && node->mark != &crowds->causes;
       node = first_stuck(node->needs.items, node->needs.count))
    node->mark = &crowds->causes;
  for (; node && node->mark; node = first_stuck(node->needs.items, node->needs.count)) {
    node->mark = NULL;
    if (!rh_is_junction(node))
      RH_TRY(RH_PUSH(&graph->arena, crowds->causes, node));
  }
  return crowds->causes.count
             ? RH_OK
             : RH_FAIL(RH_INTERNAL, "hosts wait for a call that their collectives never finished");
}

// The three ways of never arriving count as one.
static rh_absence gravity_of(const rh_wait_node *absentee) {
  return RH_GREATER(absentee->absence, RH_ABSENT_NOT_RUN);
}

// Of the absentees, those with the gravest reason. Where one was killed, others stay away for that.
static rh_status find_causes(rh_crowds *crowds) {
  rh_node_list *causes = &crowds->causes;
  for (size_t i = 0; i < crowds->graph->nodes.count; i++) {
    rh_wait_node *node = crowds->graph->nodes.items[i];
    if (node->kind != RH_NODE_ABSENTEE ||
        (causes->count && gravity_of(node) < gravity_of(causes->items[0])))
      continue;
    if (causes->count && gravity_of(node) > gravity_of(causes->items[0]))
      causes->count = 0;
    RH_TRY(RH_PUSH(&crowds->graph->arena, *causes, node));
  }
  return causes->count ? RH_OK : find_cycle(crowds);
}

static rh_status join(rh_crowds *crowds, rh_crowd *crowd, rh_wait_node *node,
                      const rh_plight *plight) {
  rh_arena *arena = &crowds->graph->arena;
  if (crowd->nodes.count == 0) {
    *crowd = (rh_crowd){.plight = *plight, .last = plight->site};
    RH_TRY(RH_PUSH(arena, crowds->all, crowd));
  }
  rh_site_widen(&crowd->plight.site, &crowd->last, plight->site);
  RH_TRY(RH_PUSH(arena, crowd->nodes, node));
  RH_TRY(RH_PUSH(arena, crowd->devices, node->device));
  return rh_map_put(&crowds->by_node, arena, rh_key_of(node, 0), crowd);
}

static rh_status join_its_like(rh_crowds *crowds, rh_wait_node *node) {
  rh_plight plight = {0};
  if (node->kind == RH_NODE_ABSENTEE)
    plight.waiting = rh_phrase_of("%s", rh_absence_phrase(node->absence, 1));
  else
    plight = rh_plight_of(node);
  const rh_key key = rh_key_of(plight.site.thunk, rh_key_of_text(plight.actor.text).low ^
                                                      rh_key_of_text(plight.waiting.text).high);
  rh_crowd *crowd;
  RH_TRY(RH_ENSURE(&crowds->by_plight, &crowds->graph->arena, key, crowd));
  return join(crowds, crowd, node, &plight);
}

static rh_status reach(rh_crowds *crowds, rh_node_list *reached, rh_wait_node *node) {
  if (node->mark == crowds || node->may_move)
    return RH_OK;
  node->mark = crowds;
  return RH_PUSH(&crowds->graph->arena, *reached, node);
}

// Walks outward from the causes, and then from whatever is stuck for another reason.
rh_status rh_crowds_gather(rh_crowds *crowds) {
  rh_node_list reached = {0};
  RH_TRY(find_causes(crowds));
  for (size_t i = 0; i < crowds->causes.count; i++)
    RH_TRY(reach(crowds, &reached, crowds->causes.items[i]));
  for (size_t next = 0, other = 0; next < reached.count; next++) {
    rh_wait_node *node = reached.items[next];
    if (!rh_is_junction(node))
      RH_TRY(join_its_like(crowds, node));
    for (size_t i = 0; i < node->needed_by.count; i++)
      RH_TRY(reach(crowds, &reached, node->needed_by.items[i]));
    while (next + 1 == reached.count && other < crowds->graph->nodes.count)
      RH_TRY(reach(crowds, &reached, crowds->graph->nodes.items[other++]));
  }
  for (size_t i = 0; i < crowds->all.count; i++)
    rh_device_set_sort(&crowds->all.items[i]->devices);
  return RH_OK;
}

rh_crowd *rh_crowd_of(const rh_crowds *crowds, const rh_wait_node *node) {
  return rh_map_get(&crowds->by_node, rh_key_of(node, 0));
}

rh_status rh_crowds_set_apart(rh_crowds *crowds, rh_wait_node *node) {
  rh_crowd *crowd = rh_crowd_of(crowds, node);
  if (crowd->nodes.count == 1)
    return RH_OK;
  const size_t count = crowd->nodes.count;
  crowd->nodes.count = crowd->devices.count = 0;
  for (size_t i = 0; i < count; i++) {
    rh_wait_node *other = crowd->nodes.items[i];
    if (other == node)
      continue;
    crowd->nodes.items[crowd->nodes.count++] = other;
    crowd->devices.items[crowd->devices.count++] = other->device;
  }
  rh_device_set_sort(&crowd->devices);
  const rh_plight plight = rh_plight_of(node);
  RH_TRY(RH_NEW(&crowds->graph->arena, crowd, 1));
  return join(crowds, crowd, node, &plight);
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

rh_status rh_crowd_needs(const rh_crowds *crowds, const rh_crowd *crowd, rh_node_list *needs) {
  char *mark; // an address that no earlier walk has used
  RH_TRY(RH_NEW(&crowds->graph->arena, mark, 1));
  for (size_t i = 0; i < crowd->nodes.count; i++)
    RH_TRY(collect_needs(&crowds->graph->arena, mark, crowd->nodes.items[i], needs));
  return RH_OK;
}

rh_phrase rh_crowd_doing(const rh_crowd *crowd) {
  const rh_plight *plight = &crowd->plight;
  return plight->site.thunk ? rh_phrase_of("%s (%s)", plight->doing.text,
                                           rh_site_place(plight->site, crowd->last).text)
                            : plight->doing;
}

rh_status rh_crowd_add_state(const rh_crowds *crowds, const rh_crowd *crowd, rh_text *text) {
  rh_text_add(text, "%s",
              rh_crowd_is_absent(crowd)
                  ? rh_absence_phrase(crowd->nodes.items[0]->absence, crowd->devices.count)
                  : crowd->plight.waiting.text);
  if (!crowd->plight.names_devices)
    return RH_OK;
  rh_node_list needs = {0};
  rh_device_set awaited = {0};
  RH_TRY(rh_crowd_needs(crowds, crowd, &needs));
  for (size_t i = 0; i < needs.count; i++)
    RH_TRY(RH_PUSH(&crowds->graph->arena, awaited, needs.items[i]->device));
  rh_device_set_sort(&awaited);
  const bool is_vague = crowd->plight.awaits_peers && crowd->devices.count > 1 && awaited.count > 1;
  rh_text_add(text, "%s %s", is_vague ? " a peer among" : "", rh_devices_phrase(&awaited).text);
  return RH_OK;
}
