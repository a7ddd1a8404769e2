// The values of instructions. A tuple takes no memory, and only groups arrays. Recursion follows
// the declared shape, whose depth is limited.
#include "import/hlo/lower/lowering.h"

rh_hlo_value *rh_hlo_value_item(const rh_hlo_value *tuple, int64_t index) {
  return tuple && (uint64_t)index < tuple->count ? tuple->items[index] : NULL;
}

rh_status rh_hlo_value_tuple(rh_lowering *l, uint32_t count, rh_hlo_value **tuple) {
  RH_TRY(rh_lowering_spend(l, count));
  RH_TRY(RH_NEW(l->arena, *tuple, 1));
  (*tuple)->count = count;
  return rh_allocated((*tuple)->items = rh_arena_allocate(l->arena, count, sizeof(rh_hlo_value *)));
}

rh_status rh_hlo_value_operands(rh_lowering *l, const rh_hlo_frame *frame,
                                const rh_hlo_instruction *each, rh_hlo_value **tuple) {
  RH_TRY(rh_hlo_value_tuple(l, each->operand_count, tuple));
  for (uint32_t i = 0; i < each->operand_count; i++)
    (*tuple)->items[i] = frame->values[each->operands[i]->index];
  return RH_OK;
}

rh_status rh_hlo_value_new(rh_lowering *l, const rh_hlo_shape *shape, bool is_constant,
                           rh_hlo_value **made) {
  RH_TRY(rh_hlo_value_tuple(l, shape->is_tuple ? shape->count : 0, made));
  for (uint32_t i = 0; i < (*made)->count; i++)
    RH_TRY(rh_hlo_value_new(l, &shape->items[i], is_constant, &(*made)->items[i]));
  if (!shape->elements)
    return RH_OK;
  const rh_buffer_requirement needs = {shape->type,
                                       .bytes = shape->elements * rh_type_size(shape->type)};
  RH_TRY(rh_thunk_list_new_array(&l->thunks, needs, &(*made)->array));
  (*made)->array->is_constant = is_constant;
  return RH_OK;
}

rh_status rh_hlo_value_leaves(rh_lowering *l, const rh_hlo_shape *shape, rh_hlo_value *value,
                              rh_hlo_leaves *leaves) {
  RH_TRY(rh_lowering_spend(l, 1));
  if (!shape->is_tuple)
    return RH_PUSH(l->arena, *leaves, (rh_hlo_leaf){shape, value});
  for (uint32_t i = 0; i < shape->count; i++)
    RH_TRY(rh_hlo_value_leaves(l, &shape->items[i], rh_hlo_value_item(value, i), leaves));
  return RH_OK;
}

void rh_hlo_value_share(rh_lowering *l, const rh_hlo_shape *shape, rh_hlo_value *earlier,
                        rh_hlo_value *later, uint64_t since, uint64_t earliest) {
  if (!earlier || !later)
    return;
  l->evaluator.work += shape->is_tuple ? shape->count : 0;
  for (uint32_t i = 0; shape->is_tuple && i < shape->count; i++)
    rh_hlo_value_share(l, &shape->items[i], rh_hlo_value_item(earlier, i),
                       rh_hlo_value_item(later, i), since, earliest);
  rh_hlo_array *old = rh_hlo_array_resolve(earlier->array);
  rh_hlo_array *new = rh_hlo_array_resolve(later->array);
  if (old == new || !rh_thunk_list_may_overwrite(&l->thunks, old) ||
      !rh_thunk_list_may_overwrite(&l->thunks, new) || old->needs.type != new->needs.type ||
      new->birth <= since || old->birth < earliest)
    return;
  // A kernel may work in place, but not every collective.
  if (old->last_use + new->needs.is_typed > new->birth)
    return;
  rh_buffer_requirement_widen(&old->needs, &new->needs);
  old->is_used |= new->is_used;
  old->last_use = l->thunks.now;
  new->merged = old;
}

rh_status rh_hlo_value_detach(rh_lowering *l, const rh_hlo_shape *shape, rh_hlo_value **value) {
  const rh_hlo_value *old = *value;
  if (!old || old->async_op || rh_thunk_list_is_async(&l->thunks))
    return RH_OK;
  if (!shape->is_tuple) {
    const rh_hlo_array *array = rh_hlo_array_resolve(old->array);
    return array && array->is_async_output && array->holds
               ? rh_hlo_value_new(l, shape, false, value)
               : RH_OK;
  }
  RH_TRY(rh_hlo_value_tuple(l, shape->count, value));
  for (uint32_t i = 0; i < shape->count; i++) {
    (*value)->items[i] = rh_hlo_value_item(old, i);
    RH_TRY(rh_hlo_value_detach(l, &shape->items[i], &(*value)->items[i]));
  }
  return RH_OK;
}
