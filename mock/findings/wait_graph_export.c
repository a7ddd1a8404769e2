#include "mock/findings/wait_graph_export.h"

#include "runtime/result/result.h"

enum {
  MOST_WAITS = 24, // the last stands for all that are left
  MOST_APART = 6,
};

typedef struct exporter {
  rh_stuck_groups *groups;
  rh_context *context;
  rh_arena *arena; // the result's
  rh_wait_group *waits;
  RH_VECTOR(const rh_stuck_group *) ordered;
  rh_map waits_by_group;
} exporter;

// A ring of sends is one group that waits for itself. It shows as a ring once its nodes stand
// alone.
static rh_status open_cycle(rh_stuck_groups *groups) {
  const rh_node_list *causes = &groups->causes;
  bool has_repeat = false;
  for (size_t i = 0; i < RH_MIN_OF(causes->count, MOST_APART); i++)
    for (size_t other = i + 1; other < causes->count; other++)
      has_repeat |= rh_stuck_group_of(groups, causes->items[i]) ==
                    rh_stuck_group_of(groups, causes->items[other]);
  for (size_t i = 0; has_repeat && i < RH_MIN_OF(causes->count, MOST_APART); i++)
    RH_TRY(rh_stuck_groups_set_apart(groups, causes->items[i]));
  return RH_OK;
}

static rh_wait_group *wait_of(const exporter *e, const rh_stuck_group *group) {
  return rh_map_get(&e->waits_by_group, rh_key_of(group, 0));
}

static rh_status add_group(exporter *e, const rh_stuck_group *group, bool is_cause) {
  if (wait_of(e, group))
    return RH_OK;
  rh_wait_group *wait = &e->waits[RH_MIN_OF(e->ordered.count, MOST_WAITS - 1)];
  wait->is_cause |= is_cause;
  RH_TRY(RH_PUSH(&e->groups->graph->arena, e->ordered, group));
  return rh_map_put(&e->waits_by_group, &e->groups->graph->arena, rh_key_of(group, 0), wait);
}

static rh_status describe(const exporter *e, const rh_stuck_group *group, rh_wait_group *wait) {
  const rh_thunk *thunk = group->reason.site.thunk;
  rh_string_builder state = {.arena = e->arena};
  RH_TRY(rh_stuck_group_add_state(e->groups, group, &state));
  RH_TRY(rh_string_finish(&state, &wait->state));
  if (rh_stuck_group_is_absent(group))
    return RH_OK;
  wait->line = thunk ? rh_thunk_get_info(thunk)->line : 0;
  RH_TRY(rh_arena_copy_string(e->arena, rh_format_actor(group->reason.actor).text, &wait->actor));
  return rh_arena_copy_string(e->arena, rh_stuck_group_format_call(group).text, &wait->doing);
}

// Fills one entry of the result from the groups from `first` up to `end`.
static rh_status fill(const exporter *e, size_t first, size_t end) {
  rh_wait_group *wait = &e->waits[first];
  rh_stuck_group all = {0};
  rh_arena *scratch = &e->groups->graph->arena;
  for (size_t c = first; c < end; c++)
    for (size_t i = 0; i < e->ordered.items[c]->nodes.count; i++) {
      rh_wait_node *node = e->ordered.items[c]->nodes.items[i];
      RH_TRY(RH_PUSH(scratch, all.nodes, node));
      RH_TRY(RH_PUSH(scratch, all.devices, node->device));
    }
  rh_device_set_sort(&all.devices);
  RH_TRY(rh_device_list_intern(e->context, all.devices.items, all.devices.count, &wait->devices));
  rh_node_list needs = {0};
  RH_TRY(rh_stuck_group_needs(e->groups, &all, &needs));
  for (size_t i = 0; i < needs.count; i++) {
    const rh_stuck_group *awaited = rh_stuck_group_of(e->groups, needs.items[i]);
    if (awaited)
      wait->awaits |= (uint32_t)1 << (wait_of(e, awaited) - e->waits);
  }
  return end == first + 1
             ? describe(e, e->ordered.items[first], wait)
             : rh_arena_copy_string(e->arena, rh_format("%zu more waits", end - first).text,
                                    &wait->state);
}

rh_status rh_wait_graph_export(rh_stuck_groups *groups, rh_context *context, rh_result *result) {
  exporter e = {groups, context, rh_result_arena(result)};
  if (rh_stuck_groups_form_cycle(groups))
    RH_TRY(open_cycle(groups));
  RH_TRY(RH_NEW(e.arena, e.waits, MOST_WAITS));
  for (size_t i = 0; i < groups->causes.count; i++)
    RH_TRY(add_group(&e, rh_stuck_group_of(groups, groups->causes.items[i]), true));
  for (size_t i = 0; i < groups->all.count; i++)
    RH_TRY(add_group(&e, groups->all.items[i], false));
  const size_t count = RH_MIN_OF(e.ordered.count, MOST_WAITS);
  for (size_t i = 0; i < count; i++)
    RH_TRY(fill(&e, i, i + 1 < count ? i + 1 : e.ordered.count));
  result->waits.items = e.waits;
  result->waits.count = count;
  return RH_OK;
}
