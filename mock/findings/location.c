#include "mock/findings/location.h"

#include "runtime/result/result.h"
#include "runtime/thunks/classes.h"

rh_status rh_location_add(rh_result *result, const rh_thunk_info *info, rh_thunk **location) {
  rh_arena *arena = rh_result_arena(result);
  RH_TRY(RH_NEW(arena, *location, 1));
  rh_thunk_info *kept = &(*location)->info;
  *kept = *info;
  kept->index = (uint32_t)result->thunks.count;
  (*location)->class = rh_thunk_classes[info->kind];
  const char **texts[] = {&kept->program, &kept->name, &kept->clique, &kept->label, &kept->source};
  for (size_t i = 0; i < RH_LENGTH(texts); i++)
    RH_TRY(rh_arena_copy_string(arena, *texts[i], texts[i]));
  return RH_APPEND(arena, result->thunks, (rh_thunk_total){*location});
}
