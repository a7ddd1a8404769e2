// Each operand of a collective becomes one thunk, and several of them a group.
#include <assert.h>
#include <inttypes.h>

#include "import/hlo/lower/collective_thunk.h"

static rh_status keep_operands_alive(const rh_hlo_call *c) {
  for (size_t i = 0; i < c->in.count; i++)
    if (c->in.items[i].value && c->in.items[i].value->array)
      RH_TRY(rh_thunk_list_keep_alive(&c->l->thunks, c->in.items[i].value->array));
  return RH_OK;
}

// The operands are the blocks of one all-to-all, and its results stay together in one buffer.
static rh_status add_tuple_all_to_all(const rh_hlo_call *c) {
  rh_hlo_shape all = *c->in.items[0].shape;
  rh_hlo_value *out;
  if (c->in.count != c->ranks || c->out.count != c->ranks ||
      (double)all.elements * c->ranks > 0x1p52)
    return RH_FAIL_AT(c->each->place, "%s has %zu blocks for a group of %u", c->each->name,
                      c->in.count, c->ranks);
  all.elements *= c->ranks;
  RH_TRY(rh_hlo_value_new(c->l, &all, false, &out));
  for (size_t i = 0; i < c->out.count; i++)
    c->out.items[i].value->array = out->array;
  return rh_hlo_call_add_thunk(c, (rh_hlo_leaf){&all}, (rh_hlo_leaf){&all, out});
}

// Whether a device's rank is device / stride % ranks.
static bool is_strided(const rh_hlo_call *c, int32_t *stride) {
  const rh_device_groups *groups = c->clique->groups;
  c->l->evaluator.work += groups->members->count / 4;
  *stride = c->ranks > 1 && groups->is_even
                ? groups->groups[0]->ids[1].value - groups->groups[0]->ids[0].value
                : 1;
  for (uint32_t g = 0; *stride > 0 && g < groups->count; g++)
    for (uint32_t i = 0; i < groups->groups[g]->count; i++)
      if ((uint32_t)(groups->groups[g]->ids[i].value / *stride) % c->ranks != i)
        return false;
  return *stride > 0 && groups->is_even;
}

// The sizes are data, so every peer is taken to get the same.
static rh_status add_ragged(const rh_hlo_call *c) {
  static const char *const keys[] = {"input_offsets", "send_sizes", "output_offsets", "recv_sizes"};
  rh_lowering *l = c->l;
  rh_hlo_shape even = *c->in.items[0].shape;
  even.elements = RH_MIN_OF(even.elements, c->out.items[0].shape->elements) / c->ranks * c->ranks;
  const rh_hlo_leaf in = {&even, c->in.items[0].value};
  const rh_hlo_leaf out = {&even, c->out.items[0].value};
  int32_t stride;
  if (!is_strided(c, &stride) || !even.elements) {
    RH_TRY(rh_lowering_note(l, rh_format("%s is a plain all-to-all here", c->each->name)));
    return rh_hlo_call_add_thunk(c, in, out);
  }
  const char *percent;
  RH_TRY(rh_lowering_assume(
      l, rh_key_of(c->each, 0), c->each->name, "_percent", 100,
      rh_format("%s sends this much of its buffer, evenly to all peers", c->each->name), &percent));
  const rh_short_string ranks = c->clique->name ? rh_format("%u", c->ranks) : rh_format("devices");
  const rh_short_string block =
      rh_format("max(%" PRIu64 "/scale/%s, 1)", even.elements, ranks.text);
  rh_part *thunk = rh_hlo_call_begin(c, RH_THUNK_RAGGED_ALL_TO_ALL);
  RH_TRY(rh_hlo_call_add_slice(c, thunk, "in", in, even.elements, RH_SLICE_BLOCKS));
  RH_TRY(rh_hlo_call_add_slice(c, thunk, "out", out, even.elements, RH_SLICE_BLOCKS));
  for (size_t i = 0; i < RH_LENGTH(keys); i++) {
    const char *table;
    RH_TRY(rh_lowering_name(l, c->each->name, rh_format("_%s", keys[i]).text, &table));
    rh_thunk_list_put(&l->thunks, thunk, keys[i], table);
    const rh_short_string factor = i % 2 ? rh_format("%s / 100", percent)
                                   : i   ? rh_format("(device / %d %% %s)", stride, ranks.text)
                                         : rh_format("i");
    rh_part *entry = rh_tree_put_map(l->tree, l->buffers, table);
    rh_tree_put_kept(l->tree, entry, "type", "i64");
    rh_tree_put(l->tree, entry, "count", "%s", ranks.text);
    rh_tree_put(l->tree, entry, "init", "%s * %s", block.text, factor.text);
  }
  return RH_OK;
}

// A route becomes one thunk, unless its ranks are too scattered for one condition.
static rh_status add_route(const rh_hlo_call *c, const rh_hlo_route *route, rh_hlo_leaf leaf) {
  rh_lowering *l = c->l;
  const bool is_bounded = route->iterations[0] >= 0;
  const char *iteration = l->loop_variable ? l->loop_variable->text : "0";
  // More ranks than are listed may come with a larger device count, and must not match.
  const uint32_t total =
      l->devices.assumes_replicas || l->devices.assumes_partitions ? UINT32_MAX : c->ranks;
  // Pairs list no groups, so every device is in the clique and this is the thunk's only `when`.
  assert(!c->clique->is_partial);
  for (size_t at = 0; leaf.shape->elements && at < route->ranks.count;) {
    rh_part *thunk = rh_hlo_call_begin(c, c->each->kind);
    RH_TRY(rh_hlo_call_add_slice(c, thunk, c->each->kind == RH_THUNK_SEND ? "in" : "out", leaf,
                                 leaf.shape->elements, RH_SLICE_ALL));
    rh_thunk_list_put(&l->thunks, thunk, "peer",
                      rh_tree_text(l->tree, "rank %c %" PRId64, route->distance < 0 ? '-' : '+',
                                   imaxabs(route->distance)));
    rh_string_builder when = {.arena = l->arena};
    rh_append(&when, "%s", is_bounded ? "(" : "");
    at += rh_append_first_condition(&when, "rank", route->ranks.items + at, route->ranks.count - at,
                                    total);
    if (is_bounded)
      rh_append(&when, ") && %s >= %" PRId64 " && %s <= %" PRId64, iteration, route->iterations[0],
                iteration, route->iterations[1]);
    if (is_bounded && l->loop_variable)
      l->loop_variable->is_removed = false;
    rh_thunk_list_put(&l->thunks, thunk, "when", rh_tree_keep(l->tree, &when));
  }
  return RH_OK;
}

static rh_status add_transfers(const rh_hlo_call *c) {
  const rh_hlo_leaves *data = c->each->kind == RH_THUNK_SEND ? &c->in : &c->out;
  rh_hlo_routes routes = {0};
  RH_TRY(rh_hlo_find_routes(c->l, c->each, c->ranks, &routes));
  RH_TRY(rh_lowering_spend(c->l, routes.count * data->count));
  for (size_t i = 0; i < routes.count * data->count; i++)
    RH_TRY(add_route(c, routes.items[i % routes.count], data->items[i / routes.count]));
  return RH_OK;
}

// Operands past the results are offsets or roots, which are data.
static rh_status add_thunks(const rh_hlo_call *c) {
  rh_thunk_list *thunks = &c->l->thunks;
  if (c->out.count == 1)
    return rh_hlo_call_add_thunk(c, c->in.items[0], c->out.items[0]);
  rh_part *outer =
      rh_thunk_list_open(thunks, rh_thunk_list_add(thunks, RH_THUNK_GROUP, NULL), "do");
  for (size_t i = 0; i < c->out.count; i++)
    RH_TRY(rh_hlo_call_add_thunk(c, c->in.items[i], c->out.items[i]));
  thunks->block = outer;
  return RH_OK;
}

rh_status rh_lower_collective(rh_lowering *l, const rh_hlo_frame *frame,
                              const rh_hlo_instruction *each, rh_hlo_value **result) {
  rh_hlo_call c = {l, each};
  RH_TRY(rh_hlo_clique_of(l, each, &c.clique));
  c.ranks = c.clique->groups->largest;
  for (uint32_t i = 0; i < each->operand_count; i++)
    RH_TRY(rh_hlo_value_leaves(l, &each->operands[i]->shape,
                               frame->values[each->operands[i]->index], &c.in));
  if (each->kind == RH_THUNK_SEND)
    return add_transfers(&c);
  RH_TRY(rh_hlo_value_new(l, each->result, false, result));
  RH_TRY(rh_hlo_value_leaves(l, each->result, *result, &c.out));
  if (each->kind == RH_THUNK_RECV)
    return add_transfers(&c);
  if (!c.out.count || c.in.count < c.out.count)
    return RH_FAIL_AT(each->place, "%s has %zu results for %zu operand%s", each->name, c.out.count,
                      c.in.count, rh_plural(c.in.count));
  RH_TRY(keep_operands_alive(&c));
  if (each->kind == RH_THUNK_RAGGED_ALL_TO_ALL)
    return add_ragged(&c);
  // A permute into slices of its output moves no more than its input.
  if (rh_hlo_attribute_of(each, "slice_sizes").start)
    return rh_hlo_call_add_thunk(&c, c.in.items[0],
                                 (rh_hlo_leaf){c.in.items[0].shape, c.out.items[0].value});
  if (each->kind == RH_THUNK_ALL_TO_ALL && c.in.count > 1 &&
      !rh_hlo_attribute_of(each, "dimensions").start)
    return add_tuple_all_to_all(&c);
  return add_thunks(&c);
}
