#include "trace/to_scenario/reroll_loops.h"

#include <string.h>

enum {
  PERIODS_TRIED = 24, // at each index; a longer body is found once its inner loops are rerolled
  MOST_PASSES = 8,
  FEWEST_REROLLED = 3
};

#define MULTIPLIER 0x9e3779b97f4a7c15U

// The tables of one pass, in which a rolling hash compares any two ranges.
typedef struct scan {
  const rh_loop_node **nodes;
  size_t count;
  size_t *next;     // where each node comes again, or 0
  uint64_t *hashes; // of the nodes before each index
  uint64_t *powers; // of the multiplier
} scan;

rh_status rh_loop_node_of_list(rh_loop_reroller *reroller, const rh_loop_node *const *nodes,
                               size_t count, uint64_t times, const rh_loop_node **list) {
  rh_loop_node *kept;
  RH_TRY(RH_ENSURE(&reroller->lists, reroller->arena,
                   rh_key_of_bytes(nodes, count * sizeof *nodes, times), kept));
  *list = kept;
  if (kept->body.items)
    return RH_OK;
  RH_TRY(RH_NEW(reroller->arena, kept->body.items, count));
  memcpy(kept->body.items, nodes, count * sizeof *nodes);
  kept->body.count = kept->body.capacity = count;
  kept->times = times;
  return times ? rh_reroll_loops(reroller, &kept->body) : RH_OK;
}

static rh_status prepare(rh_arena *arena, scan *s) {
  rh_map last_seen = {0};
  RH_TRY(RH_NEW(arena, s->next, s->count));
  RH_TRY(RH_NEW(arena, s->hashes, s->count + 1));
  RH_TRY(RH_NEW(arena, s->powers, s->count + 1));
  s->powers[0] = 1;
  for (size_t i = 0; i < s->count; i++) {
    size_t *last = rh_map_get(&last_seen, rh_key_of(s->nodes[i], 0));
    if (last)
      *last = i;
    RH_TRY(rh_map_put(&last_seen, arena, rh_key_of(s->nodes[i], 0), &s->next[i]));
    s->hashes[i + 1] = s->hashes[i] * MULTIPLIER + rh_mix((uintptr_t)s->nodes[i]);
    s->powers[i + 1] = s->powers[i] * MULTIPLIER;
  }
  return RH_OK;
}

static uint64_t hash_of(const scan *s, size_t start, size_t length) {
  return s->hashes[start + length] - s->hashes[start] * s->powers[length];
}

static size_t count_iterations(const scan *s, size_t start, size_t period) {
  size_t iterations = 1;
  for (size_t at = start + period;
       at + period <= s->count && hash_of(s, at, period) == hash_of(s, start, period) &&
       memcmp(s->nodes + at, s->nodes + start, period * sizeof *s->nodes) == 0;
       at += period)
    iterations++;
  return iterations;
}

// The rerolled list grows over the start of the old one, which has been read by then.
static rh_status reroll_once(rh_loop_reroller *reroller, rh_arena *scratch, rh_loop_nodes *nodes) {
  scan s = {nodes->items, nodes->count};
  RH_TRY(prepare(scratch, &s));
  nodes->count = 0;
  for (size_t at = 0; at < s.count;) {
    const rh_loop_node *node = s.nodes[at];
    size_t period = 1, iterations = 1;
    for (size_t again = s.next[at], tried = 0; again && iterations == 1 && tried < PERIODS_TRIED;
         again = s.next[again], tried++) {
      const size_t found = count_iterations(&s, at, again - at);
      if (found > 1 && found * (again - at) >= FEWEST_REROLLED) {
        period = again - at;
        iterations = found;
      }
    }
    if (iterations > 1)
      RH_TRY(rh_loop_node_of_list(reroller, s.nodes + at, period, iterations, &node));
    nodes->items[nodes->count++] = node;
    at += period * iterations;
  }
  return RH_OK;
}

rh_status rh_reroll_loops(rh_loop_reroller *reroller, rh_loop_nodes *nodes) {
  for (size_t pass = 0, before = 0; pass < MOST_PASSES && nodes->count != before; pass++) {
    rh_arena scratch = {0};
    before = nodes->count;
    const rh_status status = reroll_once(reroller, &scratch, nodes);
    rh_arena_free(&scratch);
    RH_TRY(status);
  }
  return RH_OK;
}
