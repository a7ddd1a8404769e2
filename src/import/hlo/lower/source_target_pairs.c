// Source-target pairs, as the targets of a permute or the routes of a send or a receive.
#include <inttypes.h>

#include "import/hlo/lower/cliques.h"

typedef struct pair {
  int64_t source;
  int64_t target;
} pair;

typedef RH_VECTOR(pair) pair_list;

rh_string_view rh_hlo_pairs_text(const rh_hlo_instruction *collective) {
  const rh_string_view own = rh_hlo_attribute_of(collective, "source_target_pairs");
  return own.start ? own
                   : rh_hlo_frontend_attribute(collective, "_xla_send_recv_source_target_pairs");
}

static rh_status read_pairs(rh_lowering *l, const rh_hlo_instruction *each, uint32_t ranks,
                            pair_list *pairs) {
  rh_string_view text = rh_hlo_pairs_text(each);
  if (!text.start)
    return RH_FAIL_AT(each->place, "%s has no %ssource_target_pairs, so its peers are unknown",
                      each->name, rh_hlo_is(each, "send recv") ? "_xla_send_recv_" : "");
  rh_map seen = {0};
  for (pair p; rh_string_view_next_number(&text, &p.source);) {
    if (!rh_string_view_next_number(&text, &p.target))
      return RH_FAIL_AT(text.start, "this pair has no target");
    for (uint64_t end = 0; end < 2; end++) {
      const int64_t id = end ? p.target : p.source;
      if (id < 0 || id >= ranks)
        return RH_FAIL_AT(text.start, "this pair names %" PRId64 ", but the ids run from 0 to %u",
                          id, ranks - 1);
      if (rh_map_get(&seen, (rh_key){(uint64_t)id, end}))
        return RH_FAIL_AT(text.start, "%" PRId64 " is the %s of two pairs", id,
                          end ? "target" : "source");
      RH_TRY(rh_map_put(&seen, l->arena, (rh_key){(uint64_t)id, end}, l));
    }
    RH_TRY(RH_PUSH(l->arena, *pairs, p));
  }
  return RH_OK;
}

// A step along one axis of a mesh moves each rank within a block, round its end or not.
static bool is_shift(const pair_list *pairs, int64_t ranks, int64_t block, int64_t step,
                     bool wraps) {
  const int64_t length = step < 0 ? -step : step;
  if (ranks % block || (int64_t)pairs->count != (wraps ? ranks : ranks / block * (block - length)))
    return false;
  for (size_t i = 0; i < pairs->count; i++) {
    const pair p = pairs->items[i];
    const int64_t moved = p.source % block + step;
    if (p.source / block != p.target / block ||
        p.target % block != (wraps ? (moved % block + block) % block : moved))
      return false;
  }
  return true;
}

// Gives the pairs as an expression, or NULL. A list would cost every device its whole length.
static const char *as_shift(rh_tree *tree, const pair_list *pairs, int64_t ranks) {
  const int64_t step = pairs->items[0].target - pairs->items[0].source;
  const rh_short_string by =
      rh_format("%c %" PRId64, step < 0 ? '-' : '+', step < 0 ? -step : step);
  int64_t least = step;
  int64_t most = step;
  for (size_t i = 0; i < pairs->count; i++) {
    least = RH_MIN_OF(least, pairs->items[i].target - pairs->items[i].source);
    most = RH_MAX_OF(most, pairs->items[i].target - pairs->items[i].source);
  }
  const bool wraps = least != most;
  const int64_t idle = ranks - (int64_t)pairs->count;
  const int64_t block = wraps ? most - least : idle ? ranks * (step < 0 ? -step : step) / idle : 0;
  if (block < 1 || !is_shift(pairs, ranks, block, step, wraps))
    return NULL;
  const rh_short_string size = block == ranks ? rh_format("ranks") : rh_format("%" PRId64, block);
  const rh_short_string place =
      block == ranks ? rh_format("rank") : rh_format("rank %% %s", size.text);
  if (wraps)
    return rh_tree_text(tree, "%s(rank %s) %% %s",
                        block == ranks ? "" : rh_format("rank - %s + ", place.text).text, by.text,
                        size.text);
  return rh_tree_text(tree, "%s %s %s %s ? rank %s : -1", place.text, by.text,
                      step < 0 ? ">=" : "<", step < 0 ? "0" : size.text, by.text);
}

// A permute's `to` or `pairs`, and what it adds to the size of the thunks.
typedef struct targets {
  const rh_part *part;
  uint64_t size;
} targets;

static rh_status put_targets(rh_lowering *l, const rh_hlo_instruction *permute, uint32_t ranks,
                             rh_part *thunk, const rh_part **part) {
  pair_list pairs = {0};
  RH_TRY(read_pairs(l, permute, ranks, &pairs));
  const char *to = pairs.count ? as_shift(l->tree, &pairs, ranks) : "-1";
  rh_part *list = to ? NULL : rh_tree_put_list(l->tree, thunk, "pairs");
  *part = to ? rh_thunk_list_put(&l->thunks, thunk, "to", to) : list;
  for (size_t i = 0; list && i < pairs.count; i++) {
    rh_part *ends = rh_tree_put_list(l->tree, list, "");
    rh_thunk_list_put(&l->thunks, ends, "",
                      rh_tree_text(l->tree, "%" PRId64, pairs.items[i].source));
    rh_thunk_list_put(&l->thunks, ends, "",
                      rh_tree_text(l->tree, "%" PRId64, pairs.items[i].target));
    l->thunks.size += strlen("[]");
  }
  return RH_OK;
}

// A call or a tuple makes many thunks of one instruction, which share its pairs.
rh_status rh_hlo_add_targets(rh_lowering *l, const rh_hlo_instruction *permute, uint32_t ranks,
                             rh_part *thunk) {
  targets *kept;
  const uint64_t before = l->thunks.size;
  RH_TRY(RH_ENSURE(&l->cache, l->arena, rh_key_of(permute, 'p'), kept));
  if (kept->part) {
    rh_tree_put_shared(l->tree, thunk, kept->part->key, kept->part);
    l->thunks.size += kept->size;
    return RH_OK;
  }
  RH_TRY(put_targets(l, permute, ranks, thunk, &kept->part));
  kept->size = l->thunks.size - before;
  return RH_OK;
}

// _xla_send_recv_validation gives each pair the iterations in which it is used, or is "invalid".
static rh_status read_routes(rh_lowering *l, const rh_hlo_instruction *transfer, uint32_t ranks,
                             rh_hlo_routes *routes) {
  rh_string_view bounds = rh_hlo_frontend_attribute(transfer, "_xla_send_recv_validation");
  const bool sends = rh_hlo_is(transfer, "send");
  pair_list pairs = {0};
  rh_map by_kind = {0};
  if (rh_string_view_is(bounds, "invalid"))
    return RH_OK;
  RH_TRY(read_pairs(l, transfer, ranks, &pairs));
  for (size_t i = 0; i < pairs.count; i++) {
    const int64_t own = sends ? pairs.items[i].source : pairs.items[i].target;
    const int64_t peer = sends ? pairs.items[i].target : pairs.items[i].source;
    int64_t kind[] = {peer - own, -1, -1};
    rh_hlo_route *route;
    if (rh_string_view_next_number(&bounds, &kind[1]))
      rh_string_view_next_number(&bounds, &kind[2]);
    RH_TRY(RH_ENSURE(&by_kind, l->arena, rh_key_of_bytes(kind, sizeof kind, 0), route));
    if (!route->ranks.count) {
      *route = (rh_hlo_route){kind[0], {kind[1], kind[2]}};
      RH_TRY(RH_PUSH(l->arena, *routes, route));
    }
    RH_TRY(RH_PUSH(l->arena, route->ranks, (rh_device_id){(int32_t)own}));
  }
  for (size_t i = 0; i < routes->count; i++)
    rh_device_set_sort(&routes->items[i]->ranks);
  return RH_OK;
}

rh_status rh_hlo_find_routes(rh_lowering *l, const rh_hlo_instruction *transfer, uint32_t ranks,
                             rh_hlo_routes *routes) {
  rh_hlo_routes *kept;
  RH_TRY(RH_ENSURE(&l->cache, l->arena, rh_key_of(transfer, 'p'), kept));
  if (!kept->count)
    RH_TRY(read_routes(l, transfer, ranks, kept));
  *routes = *kept;
  return RH_OK;
}
