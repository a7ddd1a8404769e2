#include "import/imported.h"

rh_status rh_imported_count(rh_arena *arena, rh_imported *imported, const char *kind,
                            uint64_t count) {
  for (size_t i = 0; i < imported->collectives.count; i++) {
    if (strcmp(imported->collectives.items[i].kind, kind) == 0) {
      imported->collectives.items[i].count += count;
      return RH_OK;
    }
  }
  return RH_PUSH(arena, imported->collectives, (rh_call_count){kind, count});
}
