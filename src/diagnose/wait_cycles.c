#include "diagnose/wait_cycles.h"

enum {
  LONGEST_CYCLE = 64
};

// A stuck rank waits for its call, and the call for the ranks that have not started it.
typedef struct node {
  RH_VECTOR(uint32_t) waiters;
  uint32_t awaited; // how many it waits for
  uint32_t left;    // of those, the ones that a cycle holds up
  uint32_t next;    // one of those
  bool is_visited;
} node;

typedef struct graph {
  const rh_dry_run *run;
  rh_arena arena;
  node *nodes; // the ranks, and then the matches in which they are stuck
  uint32_t count;
  uint32_t *released;
} graph;

static rh_status add_wait(graph *g, uint32_t waiter, uint32_t awaited) {
  g->nodes[waiter].awaited++;
  return RH_PUSH(&g->arena, g->nodes[awaited].waiters, waiter);
}

// `started_in` has, for each rank, the last node whose match it was found to have started.
static rh_status add_match(graph *g, const rh_trace_event *call, uint32_t *started_in) {
  const uint32_t index = g->count++;
  if (rh_event_is_message(call))
    return add_wait(g, index, rh_event_peer(call));
  RH_EACH_MATCHED(other, call->match)
    if (rh_dry_run_progress(g->run, other)->has_started)
      started_in[other->rank] = index;
  for (size_t i = 0; i < call->group->members.count; i++)
    if (started_in[call->group->members.items[i].rank] != index)
      RH_TRY(add_wait(g, index, call->group->members.items[i].rank));
  return RH_OK;
}

static rh_status build(graph *g) {
  const rh_trace *trace = g->run->trace;
  uint32_t *node_of_match, *started_in;
  g->count = trace->rank_count;
  RH_TRY(RH_NEW(&g->arena, g->nodes, 2 * (size_t)g->count));
  RH_TRY(RH_NEW(&g->arena, g->released, 2 * (size_t)g->count));
  RH_TRY(RH_NEW(&g->arena, started_in, g->count));
  RH_TRY(RH_NEW(&g->arena, node_of_match, trace->matches.count));
  for (uint32_t rank = 0; rank < trace->rank_count; rank++) {
    const rh_trace_event *call = rh_dry_run_stuck_call(g->run, rank);
    if (!call)
      continue;
    if (!node_of_match[call->match->index]) {
      node_of_match[call->match->index] = g->count;
      RH_TRY(add_match(g, call, started_in));
    }
    RH_TRY(add_wait(g, rank, node_of_match[call->match->index]));
  }
  return RH_OK;
}

// Releases the nodes that no cycle holds up if the rank `spared` waits for nothing, and returns
// whether that is all of them.
static bool release(graph *g, uint32_t spared) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < g->count; i++)
    if ((g->nodes[i].left = i == spared ? 0 : g->nodes[i].awaited) == 0)
      g->released[count++] = i;
  for (uint32_t i = 0; i < count; i++) {
    const node *released = &g->nodes[g->released[i]];
    for (size_t w = 0; w < released->waiters.count; w++) {
      node *waiter = &g->nodes[released->waiters.items[w]];
      if (waiter->left && --waiter->left == 0)
        g->released[count++] = released->waiters.items[w];
    }
  }
  return count == g->count;
}

// Returns a node from which `next` leads round a cycle, or RH_NONE.
static uint32_t find_cycle(graph *g) {
  uint32_t at = RH_NONE;
  release(g, RH_NONE);
  for (uint32_t i = 0; i < g->count; i++)
    for (size_t w = 0; g->nodes[i].left && w < g->nodes[i].waiters.count; w++)
      g->nodes[g->nodes[i].waiters.items[w]].next = at = i;
  for (; at != RH_NONE && !g->nodes[at].is_visited; at = g->nodes[at].next)
    g->nodes[at].is_visited = true;
  return at;
}

static rh_status try_each_rank(graph *g, rh_device_set *ranks) {
  const rh_trace *trace = g->run->trace;
  RH_TRY(build(g));
  const uint32_t first = find_cycle(g);
  uint32_t length = 0, at = first;
  for (; at != RH_NONE && (length == 0 || at != first); at = g->nodes[at].next)
    length++;
  // Ranks and matches alternate on a cycle.
  for (uint32_t i = 0; length <= 2 * LONGEST_CYCLE && i < length; i++, at = g->nodes[at].next)
    if (at < trace->rank_count && release(g, at))
      RH_TRY(RH_PUSH(trace->arena, *ranks, (rh_device_id){(int32_t)at}));
  rh_device_set_sort(ranks);
  return RH_OK;
}

rh_status rh_ranks_on_every_cycle(const rh_dry_run *run, rh_device_set *ranks) {
  graph g = {run};
  *ranks = (rh_device_set){0};
  const rh_status status = try_each_rank(&g, ranks);
  rh_arena_free(&g.arena);
  return status;
}
