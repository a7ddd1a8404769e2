// Turns XLA's HLO text into a scenario. docs/hlo.md says what becomes of each instruction.
#ifndef RH_IMPORT_HLO_HLO_H
#define RH_IMPORT_HLO_HLO_H

#include "import/imported.h"
#include "import/input_file.h"

// Whether it starts as HLO text does, or as MLIR does, which importing refuses by name.
bool rh_hlo_recognise(const rh_source *source);
bool rh_hlo_is_mlir(const rh_source *source);

typedef struct rh_hlo_import {
  rh_imported imported;
  RH_VECTOR(const char *) modules; // the names of those that were taken
  double buffer_bytes;             // on each device
  double live_bytes;
} rh_hlo_import;

// The modules of all `sources` make one job. Of several, it takes those that communicate among
// the most devices, to run one after another. What it yields lives in `arena`.
rh_status rh_hlo_import_sources(rh_arena *arena, const rh_source *sources, size_t count,
                                rh_hlo_import *result);

#endif
