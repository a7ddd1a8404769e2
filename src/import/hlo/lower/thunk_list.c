#include "import/hlo/lower/thunk_list.h"

void rh_buffer_requirement_widen(rh_buffer_requirement *room, const rh_buffer_requirement *other) {
  room->type = other->is_typed ? other->type : room->type;
  room->is_typed |= other->is_typed;
  room->has_all_devices |= other->has_all_devices;
  room->least = RH_MAX_OF(room->least, other->least);
  room->bytes = RH_MAX_OF(room->bytes, other->bytes);
  room->shared = RH_MAX_OF(room->shared, other->shared);
}

void rh_script_line(rh_script *script, const char *text) {
  rh_append(&script->text, "\n%*s%s", script->indent, "", text);
}

size_t rh_script_open(rh_script *script, int by) {
  script->indent += by;
  return script->text.length;
}

void rh_script_close(rh_script *script, int by, size_t mark) {
  script->indent -= by;
  if (script->text.length == mark)
    rh_append(&script->text, " []");
}

rh_status rh_script_add_later(rh_script *script, const char *const *text) {
  return RH_PUSH(script->text.arena, script->holes, (rh_hole){script->text.length, .text = text});
}

rh_status rh_script_new_array(rh_script *script, rh_buffer_requirement room, rh_hlo_array **array) {
  RH_TRY(RH_NEW(script->text.arena, *array, 1));
  **array = (rh_hlo_array){room, .is_made_in_flight = rh_script_is_in_flight(script),
                           .birth = script->now, .last_use = script->now};
  return RH_PUSH(script->text.arena, script->arrays, *array);
}

rh_hlo_array *rh_array_resolve(rh_hlo_array *array) {
  while (array && array->merged)
    array = array->merged;
  return array;
}

rh_status rh_scope_hold(rh_script *script, rh_scope *scope, rh_hlo_array *array) {
  array->holds += scope->is_in_flight;
  return RH_PUSH(script->text.arena, scope->held, array);
}

// An array that is held in flight is never merged, so its count stays with it.
void rh_scope_release(const rh_script *script, rh_scope *scope) {
  for (size_t i = 0; i < scope->held.count; i++) {
    scope->held.items[i]->holds -= scope->is_in_flight;
    rh_array_resolve(scope->held.items[i])->last_use = script->now;
  }
  scope->held.count = 0;
}

rh_status rh_script_touch(rh_script *script, rh_hlo_array *array) {
  array = rh_array_resolve(array);
  array->last_use = script->now;
  for (rh_scope *scope = script->scope; scope; scope = scope->outer)
    if (scope->is_in_flight || array->birth <= scope->start)
      RH_TRY(rh_scope_hold(script, scope, array));
  return RH_OK;
}

rh_status rh_script_mention(rh_script *script, rh_hlo_array *array) {
  array = rh_array_resolve(array);
  array->is_mentioned = true;
  RH_TRY(rh_script_touch(script, array));
  return RH_PUSH(script->text.arena, script->holes, (rh_hole){script->text.length, array});
}

bool rh_script_is_in_flight(const rh_script *script) {
  for (const rh_scope *scope = script->scope; scope; scope = scope->outer)
    if (scope->is_in_flight)
      return true;
  return false;
}

bool rh_script_may_overwrite(const rh_script *script, rh_hlo_array *array) {
  array = rh_array_resolve(array);
  return array && !array->is_constant && !array->holds && !rh_script_is_in_flight(script);
}

rh_status rh_script_render(const rh_script *script, rh_string_builder *text) {
  const char *whole;
  size_t done = 0;
  RH_TRY(rh_string_finish(&script->text, &whole));
  for (size_t i = 0; i < script->holes.count; i++) {
    const rh_hole *hole = &script->holes.items[i];
    rh_append(text, "%.*s", (int)(hole->offset - done), whole + done);
    if (hole->array)
      rh_append(text, "b%u", rh_array_resolve(hole->array)->buffer);
    else
      rh_append(text, "%s", *hole->text);
    done = hole->offset;
  }
  rh_append(text, "%s", whole + done);
  return RH_OK;
}
