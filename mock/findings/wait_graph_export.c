#include "mock/findings/wait_graph_export.h"

#include "runtime/result.h"

enum {
  MOST_WAITS = 24, // the last stands for all that are left
  MOST_APART = 6,
};

typedef struct keeper {
  rh_crowds *crowds;
  rh_context *context;
  rh_arena *arena; // the result's
  rh_wait_group *waits;
  RH_VECTOR(const rh_crowd *) ordered;
  rh_map waits_by_crowd;
} keeper;

// A ring of sends is one crowd that waits for itself. It shows as a ring once its nodes stand
// alone.
static rh_status open_cycle(rh_crowds *crowds) {
  const rh_node_list *causes = &crowds->causes;
  bool has_repeat = false;
  for (size_t i = 0; i < RH_LESSER(causes->count, MOST_APART); i++)
    for (size_t other = i + 1; other < causes->count; other++)
      has_repeat |=
          rh_crowd_of(crowds, causes->items[i]) == rh_crowd_of(crowds, causes->items[other]);
  for (size_t i = 0; has_repeat && i < RH_LESSER(causes->count, MOST_APART); i++)
    RH_TRY(rh_crowds_set_apart(crowds, causes->items[i]));
  return RH_OK;
}

static rh_wait_group *wait_of(const keeper *k, const rh_crowd *crowd) {
  return rh_map_get(&k->waits_by_crowd, rh_key_of(crowd, 0));
}

static rh_status place(keeper *k, const rh_crowd *crowd, bool is_cause) {
  if (wait_of(k, crowd))
    return RH_OK;
  rh_wait_group *wait = &k->waits[RH_LESSER(k->ordered.count, MOST_WAITS - 1)];
  wait->is_cause |= is_cause;
  RH_TRY(RH_PUSH(&k->crowds->graph->arena, k->ordered, crowd));
  return rh_map_put(&k->waits_by_crowd, &k->crowds->graph->arena, rh_key_of(crowd, 0), wait);
}

static rh_status describe(const keeper *k, const rh_crowd *crowd, rh_wait_group *wait) {
  const rh_thunk *thunk = crowd->plight.site.thunk;
  rh_text state = {.arena = k->arena};
  RH_TRY(rh_crowd_add_state(k->crowds, crowd, &state));
  RH_TRY(rh_text_finish(&state, &wait->state));
  if (rh_crowd_is_absent(crowd))
    return RH_OK;
  wait->line = thunk ? rh_thunk_get_info(thunk)->line : 0;
  RH_TRY(rh_arena_keep(k->arena, crowd->plight.actor.text, &wait->actor));
  return rh_arena_keep(k->arena, rh_crowd_doing(crowd).text, &wait->doing);
}

// From the crowds from `first` up to `end`.
static rh_status fill(const keeper *k, size_t first, size_t end) {
  rh_wait_group *wait = &k->waits[first];
  rh_crowd all = {0};
  rh_arena *scratch = &k->crowds->graph->arena;
  for (size_t c = first; c < end; c++)
    for (size_t i = 0; i < k->ordered.items[c]->nodes.count; i++) {
      rh_wait_node *node = k->ordered.items[c]->nodes.items[i];
      RH_TRY(RH_PUSH(scratch, all.nodes, node));
      RH_TRY(RH_PUSH(scratch, all.devices, node->device));
    }
  rh_device_set_sort(&all.devices);
  RH_TRY(rh_device_list_intern(k->context, all.devices.items, all.devices.count, &wait->devices));
  rh_node_list needs = {0};
  RH_TRY(rh_crowd_needs(k->crowds, &all, &needs));
  for (size_t i = 0; i < needs.count; i++) {
    const rh_crowd *awaited = rh_crowd_of(k->crowds, needs.items[i]);
    if (awaited)
      wait->awaits |= (uint32_t)1 << (wait_of(k, awaited) - k->waits);
  }
  return end == first + 1
             ? describe(k, k->ordered.items[first], wait)
             : rh_arena_keep(k->arena, rh_phrase_of("%zu more waits", end - first).text,
                             &wait->state);
}

rh_status rh_keep_waits(rh_crowds *crowds, rh_context *context, rh_result *result) {
  keeper k = {crowds, context, rh_result_arena(result)};
  if (crowds->causes.items[0]->kind != RH_NODE_ABSENTEE)
    RH_TRY(open_cycle(crowds));
  RH_TRY(RH_NEW(k.arena, k.waits, MOST_WAITS));
  for (size_t i = 0; i < crowds->causes.count; i++)
    RH_TRY(place(&k, rh_crowd_of(crowds, crowds->causes.items[i]), true));
  for (size_t i = 0; i < crowds->all.count; i++)
    RH_TRY(place(&k, crowds->all.items[i], false));
  const size_t count = RH_LESSER(k.ordered.count, MOST_WAITS);
  for (size_t i = 0; i < count; i++)
    RH_TRY(fill(&k, i, i + 1 < count ? i + 1 : k.ordered.count));
  result->waits.items = k.waits;
  result->waits.count = count;
  return RH_OK;
}
