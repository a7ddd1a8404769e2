#include "import/hlo/lower/collective_thunk.h"

#include <assert.h>
#include <inttypes.h>

rh_part *rh_hlo_call_begin(const rh_hlo_call *c, rh_thunk_kind kind) {
  rh_part *thunk = rh_thunk_list_add(&c->l->thunks, kind, c->each->name);
  if (c->clique->name)
    rh_thunk_list_put(&c->l->thunks, thunk, "clique", c->clique->name);
  if (c->clique->is_partial)
    rh_thunk_list_put(&c->l->thunks, thunk, "when", "rank >= 0");
  return thunk;
}

rh_status rh_hlo_call_add_slice(const rh_hlo_call *c, rh_part *thunk, const char *key,
                                rh_hlo_leaf leaf, uint64_t elements, rh_slice_extent part) {
  rh_lowering *l = c->l;
  const bool is_elastic =
      !c->clique->name && (l->devices.assumes_replicas || l->devices.assumes_partitions);
  const rh_type type = leaf.shape->type;
  const rh_buffer_requirement needs = {type,
                                       true,
                                       is_elastic && part == RH_SLICE_BLOCKS,
                                       part == RH_SLICE_BLOCKS && !is_elastic ? c->ranks : 1,
                                       elements / (part == RH_SLICE_BLOCK ? c->ranks : 1) *
                                           rh_type_size(type),
                                       is_elastic && part == RH_SLICE_BLOCK ? elements : 0};
  RH_TRY(rh_lowering_spend(l, 0));
  rh_hlo_array *array = leaf.value ? rh_hlo_array_resolve(leaf.value->array) : NULL;
  if (!array || array->needs.type != type)
    RH_TRY(rh_thunk_list_new_array(&l->thunks, needs, &array));
  rh_buffer_requirement_widen(&array->needs, &needs);
  const char *range = elements == 1 && part == RH_SLICE_ALL
                          ? "[:1]"
                          : rh_tree_text(l->tree, "[:max(%" PRIu64 "/scale%s, 1)%s]", elements,
                                         part == RH_SLICE_ALL ? "" : "/ranks",
                                         part == RH_SLICE_BLOCKS ? "*ranks" : "");
  return rh_thunk_list_put_array(&l->thunks, thunk, key, array, range);
}

static rh_status add_reduction(const rh_hlo_call *c, rh_part *thunk, rh_type type) {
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
        c->l, rh_format("NCCL lacks the reduction of %s, so it is a sum here", c->each->name));
  if (op)
    rh_thunk_list_put(&c->l->thunks, thunk, "op", op);
  return RH_OK;
}

rh_status rh_hlo_call_add_thunk(const rh_hlo_call *c, rh_hlo_leaf in, rh_hlo_leaf out) {
  const rh_thunk_kind kind =
      c->each->kind == RH_THUNK_RAGGED_ALL_TO_ALL ? RH_THUNK_ALL_TO_ALL : c->each->kind;
  const bool gathers = kind == RH_THUNK_ALL_GATHER;
  const bool scatters = kind == RH_THUNK_REDUCE_SCATTER;
  const rh_slice_extent whole =
      gathers || scatters || kind == RH_THUNK_ALL_TO_ALL ? RH_SLICE_BLOCKS : RH_SLICE_ALL;
  const uint64_t elements = (gathers ? out : in).shape->elements;
  const uint64_t other = (gathers ? in : out).shape->elements;
  assert(c->ranks > 0);
  if (whole == RH_SLICE_BLOCKS && !c->clique->groups->is_even)
    return RH_FAIL_AT(c->each->place, "the groups of %s must be of one size", c->each->name);
  if ((whole == RH_SLICE_BLOCKS && elements % c->ranks) ||
      other != elements / (gathers || scatters ? c->ranks : 1))
    return RH_FAIL_AT(c->each->place,
                      "%s cannot make %" PRIu64 " elements of %" PRIu64 " in a group of %u",
                      c->each->name, out.shape->elements, in.shape->elements, c->ranks);
  if (!elements)
    return RH_OK;
  // An all-reduce may yield a wider or a narrower type than it takes.
  const rh_hlo_shape alike = {.type = in.shape->type};
  rh_part *thunk = rh_hlo_call_begin(c, kind);
  RH_TRY(rh_hlo_call_add_slice(c, thunk, "in", in, elements, gathers ? RH_SLICE_BLOCK : whole));
  RH_TRY(rh_hlo_call_add_slice(c, thunk, "out", (rh_hlo_leaf){&alike, out.value}, elements,
                               scatters ? RH_SLICE_BLOCK : whole));
  if (kind == RH_THUNK_ALL_REDUCE || scatters)
    RH_TRY(add_reduction(c, thunk, in.shape->type));
  if (kind == RH_THUNK_PERMUTE)
    RH_TRY(rh_hlo_add_targets(c->l, c->each, c->ranks, thunk));
  return RH_OK;
}
