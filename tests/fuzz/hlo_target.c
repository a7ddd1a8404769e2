// HLO text is refused with its place, or gives a scenario that loads.
#include "fuzz/importing.h"
#include "import/hlo/hlo.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  rh_arena arena = {0};
  rh_source source;
  rh_hlo_import made;
  if (decode(&arena, "m.hlo", data, size, &source) &&
      is_accepted(rh_hlo_import_sources(&arena, &source, 1, &made), "m.hlo:")) {
    insist(made.imported.devices >= 1 && made.imported.devices <= RH_MAX_DEVICES, "%u",
           made.imported.devices);
    insist(made.live_bytes <= made.buffer_bytes * (1 + 1e-9), "%s", made.imported.scenario);
    if (made.imported.devices <= MOST_DEVICES_FOLLOWED)
      insist_loads(made.imported.scenario);
  }
  rh_arena_free(&arena);
  return 0;
}
