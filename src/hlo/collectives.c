// Each operand of a collective becomes one thunk, and several of them a group.
#include <assert.h>
#include <inttypes.h>

#include "hlo/cliques.h"

// How much of a collective's elements a slice has.
typedef enum extent {
  ALL,
  BLOCKS, // all, in a block for each rank
  BLOCK,
} extent;

typedef struct call {
  rh_lowering *l;
  const rh_hlo_instruction *each;
  const rh_hlo_clique *clique;
  uint32_t ranks;
  rh_leaves in;
  rh_leaves out;
} call;

static bool is_kind(const call *c, const char *kinds) {
  return rh_is_among(c->each->collective, kinds);
}

static void begin(const call *c, const char *kind) {
  rh_lowering_begin(c->l, kind, c->each->name);
  if (c->clique->name)
    rh_text_add(&c->l->script.text, ", clique: %s", c->clique->name);
  if (c->clique->is_partial)
    rh_text_add(&c->l->script.text, ", when: rank >= 0");
}

// At any scale a slice keeps an element, and blocks stay equal.
static rh_status add_slice(const call *c, const char *key, rh_leaf leaf, uint64_t elements,
                           extent part) {
  rh_lowering *l = c->l;
  const bool is_elastic =
      !c->clique->name && (l->devices.assumes_replicas || l->devices.assumes_partitions);
  const rh_type type = leaf.shape->type;
  const rh_room room = {type,
                        true,
                        is_elastic && part == BLOCKS,
                        part == BLOCKS && !is_elastic ? c->ranks : 1,
                        elements / (part == BLOCK ? c->ranks : 1) * rh_type_size(type),
                        is_elastic && part == BLOCK ? elements : 0};
  RH_TRY(rh_lowering_spend(l, 0));
  rh_array *array = leaf.yield ? rh_array_resolve(leaf.yield->array) : NULL;
  if (!array || array->room.type != type)
    RH_TRY(rh_script_new_array(&l->script, room, &array));
  rh_room_widen(&array->room, &room);
  rh_text_add(&l->script.text, ", %s: \"", key);
  RH_TRY(rh_script_mention(&l->script, array));
  if (elements == 1 && part == ALL)
    rh_text_add(&l->script.text, "[:1]\"");
  else
    rh_text_add(&l->script.text, "[:max(%" PRIu64 "/scale%s, 1)%s]\"", elements,
                part == ALL ? "" : "/ranks", part == BLOCKS ? "*ranks" : "");
  return RH_OK;
}

static rh_status add_reduction(const call *c, rh_type type) {
  const rh_hlo_instruction *root = c->each->callee_count ? c->each->callees[0]->root : NULL;
  while (root && (rh_hlo_is(root, "fusion call") ||
                  (root->operand_count && rh_hlo_is(root, "copy convert bitcast reshape tuple")))) {
    RH_TRY(rh_lowering_spend(c->l, 1));
    root = root->callee_count ? root->callees[0]->root : root->operands[0];
  }
  const char *op = NULL;
  if (root && rh_hlo_is(root, "multiply"))
    op = "prod";
  else if (root && type < RH_C64 && rh_hlo_is(root, type == RH_PRED ? "minimum and" : "minimum"))
    op = "min";
  else if (root && type < RH_C64 && rh_hlo_is(root, type == RH_PRED ? "maximum or" : "maximum"))
    op = "max";
  else if (!root || !rh_hlo_is(root, "add"))
    return rh_lowering_note(
        c->l, rh_phrase_of("NCCL lacks the reduction of %s, so it is a sum here", c->each->name));
  if (op)
    rh_text_add(&c->l->script.text, ", op: %s", op);
  return RH_OK;
}

static rh_status add_thunk(const call *c, rh_leaf in, rh_leaf out) {
  const bool gathers = is_kind(c, "all_gather");
  const bool scatters = is_kind(c, "reduce_scatter");
  const extent whole =
      gathers || scatters || is_kind(c, "all_to_all ragged_all_to_all") ? BLOCKS : ALL;
  const uint64_t elements = (gathers ? out : in).shape->elements;
  const uint64_t other = (gathers ? in : out).shape->elements;
  assert(c->ranks > 0);
  if (whole == BLOCKS && !c->clique->groups->is_even)
    return RH_FAIL_AT(c->each->place, "the groups of %s must be of one size", c->each->name);
  if ((whole == BLOCKS && elements % c->ranks) ||
      other != elements / (gathers || scatters ? c->ranks : 1))
    return RH_FAIL_AT(c->each->place,
                      "%s cannot make %" PRIu64 " elements of %" PRIu64 " in a group of %u",
                      c->each->name, out.shape->elements, in.shape->elements, c->ranks);
  if (!elements)
    return RH_OK;
  // An all-reduce may yield a wider or a narrower type than it takes.
  const rh_hlo_shape alike = {.type = in.shape->type};
  begin(c, is_kind(c, "ragged_all_to_all") ? "all_to_all" : c->each->collective);
  RH_TRY(add_slice(c, "in", in, elements, gathers ? BLOCK : whole));
  RH_TRY(add_slice(c, "out", (rh_leaf){&alike, out.yield}, elements, scatters ? BLOCK : whole));
  if (is_kind(c, "all_reduce reduce_scatter"))
    RH_TRY(add_reduction(c, in.shape->type));
  if (is_kind(c, "permute"))
    RH_TRY(rh_hlo_add_targets(c->l, c->each, c->ranks));
  rh_text_add(&c->l->script.text, "}");
  return RH_OK;
}

static rh_status keep_operands_alive(const call *c) {
  for (size_t i = 0; i < c->in.count; i++)
    if (c->in.items[i].yield && c->in.items[i].yield->array)
      RH_TRY(rh_script_touch(&c->l->script, c->in.items[i].yield->array));
  return RH_OK;
}

// The operands are the blocks of one all-to-all, and its results stay together in one buffer.
static rh_status add_tuple_all_to_all(const call *c) {
  rh_hlo_shape all = *c->in.items[0].shape;
  rh_yield *out;
  if (c->in.count != c->ranks || c->out.count != c->ranks ||
      (double)all.elements * c->ranks > 0x1p52)
    return RH_FAIL_AT(c->each->place, "%s has %zu blocks for a group of %u", c->each->name,
                      c->in.count, c->ranks);
  all.elements *= c->ranks;
  RH_TRY(rh_yield_new(c->l, &all, false, &out));
  for (size_t i = 0; i < c->out.count; i++)
    c->out.items[i].yield->array = out->array;
  return add_thunk(c, (rh_leaf){&all}, (rh_leaf){&all, out});
}

// Whether a device's rank is device / stride % ranks.
static bool is_strided(const call *c, int32_t *stride) {
  const rh_device_groups *groups = c->clique->groups;
  c->l->knower.work += groups->members->count / 4;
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
static rh_status add_ragged(const call *c) {
  static const char *const keys[] = {"input_offsets", "send_sizes", "output_offsets", "recv_sizes"};
  rh_lowering *l = c->l;
  rh_hlo_shape even = *c->in.items[0].shape;
  even.elements = RH_LESSER(even.elements, c->out.items[0].shape->elements) / c->ranks * c->ranks;
  const rh_leaf in = {&even, c->in.items[0].yield};
  const rh_leaf out = {&even, c->out.items[0].yield};
  int32_t stride;
  if (!is_strided(c, &stride) || !even.elements) {
    RH_TRY(rh_lowering_note(l, rh_phrase_of("%s is a plain all-to-all here", c->each->name)));
    return add_thunk(c, in, out);
  }
  const char *percent;
  RH_TRY(rh_lowering_assume(
      l, rh_key_of(c->each, 0), c->each->name, "_percent", 100,
      rh_phrase_of("%s sends this much of its buffer, evenly to all peers", c->each->name),
      &percent));
  const rh_phrase ranks = c->clique->name ? rh_phrase_of("%u", c->ranks) : rh_phrase_of("devices");
  const rh_phrase block = rh_phrase_of("max(%" PRIu64 "/scale/%s, 1)", even.elements, ranks.text);
  begin(c, "ragged_all_to_all");
  RH_TRY(add_slice(c, "in", in, even.elements, BLOCKS));
  RH_TRY(add_slice(c, "out", out, even.elements, BLOCKS));
  for (size_t i = 0; i < RH_LENGTH(keys); i++) {
    const char *table;
    RH_TRY(rh_lowering_name(l, c->each->name, rh_phrase_of("_%s", keys[i]).text, &table));
    rh_text_add(&l->script.text, ", %s: %s", keys[i], table);
    rh_text_add(&l->buffers, "\n  %s: {type: i64, count: %s, init: \"%s * ", table, ranks.text,
                block.text);
    if (i % 2)
      rh_text_add(&l->buffers, "%s / 100\"}", percent);
    else
      rh_text_add(&l->buffers, "%s\"}",
                  i ? rh_phrase_of("(device / %d %% %s)", stride, ranks.text).text : "i");
  }
  rh_text_add(&l->script.text, "}");
  return RH_OK;
}

static rh_status add_transfers(const call *c) {
  rh_text *text = &c->l->script.text;
  const bool sends = is_kind(c, "send");
  const rh_leaves *data = sends ? &c->in : &c->out;
  const char *turn = c->l->turn ? c->l->turn : "0";
  rh_hlo_routes routes = {0};
  RH_TRY(rh_hlo_find_routes(c->l, c->each, c->ranks, &routes));
  for (size_t i = 0; i < routes.count * data->count; i++) {
    const rh_hlo_route *route = routes.items[i % routes.count];
    const rh_leaf leaf = data->items[i / routes.count];
    RH_TRY(rh_lowering_spend(c->l, 1));
    if (!leaf.shape->elements)
      continue;
    begin(c, c->each->collective);
    RH_TRY(add_slice(c, sends ? "in" : "out", leaf, leaf.shape->elements, ALL));
    rh_text_add(text, ", peer: rank %c %" PRId64 ", when: %s", route->distance < 0 ? '-' : '+',
                route->distance < 0 ? -route->distance : route->distance,
                route->turns[0] < 0 ? "" : "(");
    rh_text_add_condition(text, "rank", &route->ranks);
    if (route->turns[0] >= 0)
      rh_text_add(text, ") && %s >= %" PRId64 " && %s <= %" PRId64, turn, route->turns[0], turn,
                  route->turns[1]);
    rh_text_add(text, "}");
  }
  return RH_OK;
}

// Operands past the results are offsets or roots, which are data.
static rh_status add_thunks(const call *c) {
  rh_script *script = &c->l->script;
  if (c->out.count == 1)
    return add_thunk(c, c->in.items[0], c->out.items[0]);
  rh_script_line(script, "- group:");
  rh_script_line(script, "    do:");
  const size_t mark = rh_script_open(script, 6);
  for (size_t i = 0; i < c->out.count; i++)
    RH_TRY(add_thunk(c, c->in.items[i], c->out.items[i]));
  rh_script_close(script, 6, mark);
  return RH_OK;
}

rh_status rh_lower_collective(rh_lowering *l, const rh_activation *a,
                              const rh_hlo_instruction *each, rh_yield **result) {
  call c = {l, each};
  RH_TRY(rh_hlo_clique_of(l, each, &c.clique));
  c.ranks = c.clique->groups->largest;
  for (uint32_t i = 0; i < each->operand_count; i++)
    RH_TRY(
        rh_yield_leaves(l, &each->operands[i]->shape, a->yields[each->operands[i]->index], &c.in));
  if (is_kind(&c, "send"))
    return add_transfers(&c);
  RH_TRY(rh_yield_new(l, each->result, false, result));
  RH_TRY(rh_yield_leaves(l, each->result, *result, &c.out));
  if (is_kind(&c, "recv"))
    return add_transfers(&c);
  if (!c.out.count || c.in.count < c.out.count)
    return RH_FAIL_AT(each->place, "%s has %zu results for %zu operand%s", each->name, c.out.count,
                      c.in.count, rh_plural(c.in.count));
  RH_TRY(keep_operands_alive(&c));
  if (is_kind(&c, "ragged_all_to_all"))
    return add_ragged(&c);
  // A permute into slices of its output moves no more than its input.
  if (rh_hlo_attribute_of(each, "slice_sizes").start)
    return add_thunk(&c, c.in.items[0], (rh_leaf){c.in.items[0].shape, c.out.items[0].yield});
  if (is_kind(&c, "all_to_all") && c.in.count > 1 && !rh_hlo_attribute_of(each, "dimensions").start)
    return add_tuple_all_to_all(&c);
  return add_thunks(&c);
}
