#include "import/hlo/lower/thunk_list.h"

void rh_buffer_requirement_widen(rh_buffer_requirement *needs, const rh_buffer_requirement *other) {
  needs->type = other->is_typed ? other->type : needs->type;
  needs->is_typed |= other->is_typed;
  needs->has_all_devices |= other->has_all_devices;
  needs->least = RH_MAX_OF(needs->least, other->least);
  needs->bytes = RH_MAX_OF(needs->bytes, other->bytes);
  needs->shared = RH_MAX_OF(needs->shared, other->shared);
}

rh_part *rh_thunk_list_add(rh_thunk_list *list, rh_thunk_kind kind, const char *name) {
  rh_part *thunk = rh_tree_add(&list->tree, list->block, "", RH_MAP);
  rh_part *arguments = rh_tree_add(&list->tree, thunk, rh_thunk_kind_name(kind), RH_MAP);
  list->size += strlen(rh_thunk_kind_name(kind)) + strlen("- : {}\n");
  for (const rh_part *outer = list->block; outer; outer = outer->parent)
    list->size += 2;
  if (name)
    rh_thunk_list_put(list, arguments, "name", name);
  return arguments;
}

rh_part *rh_thunk_list_put(rh_thunk_list *list, rh_part *parent, const char *key,
                           const char *text) {
  list->size += strlen(key) + strlen(text) + strlen(*key ? ": , " : ", ");
  return rh_tree_put_kept(&list->tree, parent, key, text);
}

rh_part *rh_thunk_list_open(rh_thunk_list *list, rh_part *parent, const char *key) {
  rh_part *outer = list->block;
  list->block = rh_tree_add(&list->tree, parent, key, RH_LIST);
  return outer;
}

rh_status rh_thunk_list_new_array(rh_thunk_list *list, rh_buffer_requirement needs,
                                  rh_hlo_array **array) {
  RH_TRY(RH_NEW(&list->tree.arena, *array, 1));
  **array = (rh_hlo_array){needs, .is_async_output = rh_thunk_list_is_async(list),
                           .birth = list->now, .last_use = list->now};
  return RH_PUSH(&list->tree.arena, list->arrays, *array);
}

rh_hlo_array *rh_hlo_array_resolve(rh_hlo_array *array) {
  while (array && array->merged)
    array = array->merged;
  return array;
}

rh_status rh_live_scope_hold(rh_thunk_list *list, rh_live_scope *scope, rh_hlo_array *array) {
  array->holds += scope->is_async;
  return RH_PUSH(&list->tree.arena, scope->held, array);
}

// An array that is held in flight is never merged, so its count stays with it.
void rh_live_scope_release(const rh_thunk_list *list, rh_live_scope *scope) {
  for (size_t i = 0; i < scope->held.count; i++) {
    scope->held.items[i]->holds -= scope->is_async;
    rh_hlo_array_resolve(scope->held.items[i])->last_use = list->now;
  }
  scope->held.count = 0;
}

rh_status rh_thunk_list_keep_alive(rh_thunk_list *list, rh_hlo_array *array) {
  array = rh_hlo_array_resolve(array);
  array->last_use = list->now;
  for (rh_live_scope *scope = list->scope; scope; scope = scope->outer)
    if (scope->is_async || array->birth <= scope->start)
      RH_TRY(rh_live_scope_hold(list, scope, array));
  return RH_OK;
}

rh_status rh_thunk_list_put_array(rh_thunk_list *list, rh_part *parent, const char *key,
                                  rh_hlo_array *array, const char *range) {
  array = rh_hlo_array_resolve(array);
  array->is_used = true;
  RH_TRY(rh_thunk_list_keep_alive(list, array));
  const rh_array_use use = {rh_thunk_list_put(list, parent, key, range ? range : ""), array, range};
  return RH_PUSH(&list->tree.arena, list->uses, use);
}

bool rh_thunk_list_is_async(const rh_thunk_list *list) {
  for (const rh_live_scope *scope = list->scope; scope; scope = scope->outer)
    if (scope->is_async)
      return true;
  return false;
}

bool rh_thunk_list_may_overwrite(const rh_thunk_list *list, rh_hlo_array *array) {
  array = rh_hlo_array_resolve(array);
  return array && !array->is_constant && !array->holds && !rh_thunk_list_is_async(list);
}
