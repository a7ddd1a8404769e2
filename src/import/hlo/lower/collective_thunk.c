#include "import/hlo/lower/collective_thunk.h"

#include <assert.h>
#include <inttypes.h>

void rh_call_begin(const rh_hlo_call *c, const char *kind) {
  rh_lowering_begin(c->l, kind, c->each->name);
  if (c->clique->name)
    rh_append(&c->l->script.text, ", clique: %s", c->clique->name);
  if (c->clique->is_partial)
    rh_append(&c->l->script.text, ", when: rank >= 0");
}

rh_status rh_call_add_slice(const rh_hlo_call *c, const char *key, rh_leaf leaf, uint64_t elements,
                            rh_extent part) {
  rh_lowering *l = c->l;
  const bool is_elastic =
      !c->clique->name && (l->devices.assumes_replicas || l->devices.assumes_partitions);
  const rh_type type = leaf.shape->type;
  const rh_buffer_requirement room = {type,
                                      true,
                                      is_elastic && part == RH_SLICE_BLOCKS,
                                      part == RH_SLICE_BLOCKS && !is_elastic ? c->ranks : 1,
                                      elements / (part == RH_SLICE_BLOCK ? c->ranks : 1) *
                                          rh_type_size(type),
                                      is_elastic && part == RH_SLICE_BLOCK ? elements : 0};
  RH_TRY(rh_lowering_spend(l, 0));
  rh_hlo_array *array = leaf.yield ? rh_array_resolve(leaf.yield->array) : NULL;
  if (!array || array->room.type != type)
    RH_TRY(rh_script_new_array(&l->script, room, &array));
  rh_buffer_requirement_widen(&array->room, &room);
  rh_append(&l->script.text, ", %s: \"", key);
  RH_TRY(rh_script_mention(&l->script, array));
  if (elements == 1 && part == RH_SLICE_ALL)
    rh_append(&l->script.text, "[:1]\"");
  else
    rh_append(&l->script.text, "[:max(%" PRIu64 "/scale%s, 1)%s]\"", elements,
              part == RH_SLICE_ALL ? "" : "/ranks", part == RH_SLICE_BLOCKS ? "*ranks" : "");
  return RH_OK;
}

static rh_status add_reduction(const rh_hlo_call *c, rh_type type) {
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
    rh_append(&c->l->script.text, ", op: %s", op);
  return RH_OK;
}

rh_status rh_call_add_thunk(const rh_hlo_call *c, rh_leaf in, rh_leaf out) {
  const bool gathers = rh_call_is(c, "all_gather");
  const bool scatters = rh_call_is(c, "reduce_scatter");
  const rh_extent whole = gathers || scatters || rh_call_is(c, "all_to_all ragged_all_to_all")
                              ? RH_SLICE_BLOCKS
                              : RH_SLICE_ALL;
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
  rh_call_begin(c, rh_call_is(c, "ragged_all_to_all") ? "all_to_all" : c->each->collective);
  RH_TRY(rh_call_add_slice(c, "in", in, elements, gathers ? RH_SLICE_BLOCK : whole));
  RH_TRY(rh_call_add_slice(c, "out", (rh_leaf){&alike, out.yield}, elements,
                           scatters ? RH_SLICE_BLOCK : whole));
  if (rh_call_is(c, "all_reduce reduce_scatter"))
    RH_TRY(add_reduction(c, in.shape->type));
  if (rh_call_is(c, "permute"))
    RH_TRY(rh_hlo_add_targets(c->l, c->each, c->ranks));
  rh_append(&c->l->script.text, "}");
  return RH_OK;
}
