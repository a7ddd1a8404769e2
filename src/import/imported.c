#include "import/imported.h"

rh_status rh_imported_count(rh_arena *arena, rh_imported *imported, rh_thunk_kind kind,
                            unsigned variant, const char *name) {
  size_t *place;
  RH_TRY(RH_ENSURE(&imported->places, arena, ((rh_key){variant ? 0 : kind, variant}), place));
  if (!*place) {
    RH_TRY(RH_PUSH(arena, imported->collectives, (rh_call_count){name}));
    *place = imported->collectives.count;
  }
  imported->collectives.items[*place - 1].count++;
  return RH_OK;
}
