// Finds the modules in some files, and chooses those that make up the job.
#ifndef RH_IMPORT_HLO_SELECT_MODULES_H
#define RH_IMPORT_HLO_SELECT_MODULES_H

#include "import/hlo/lower/lowering.h"
#include "import/input_file.h"

typedef struct rh_hlo_candidate {
  rh_hlo_module module;
  rh_hlo_devices devices;
  size_t size; // of its text
} rh_hlo_candidate;

typedef RH_VECTOR(rh_hlo_candidate) rh_hlo_candidates;

// Also sets the device counts, and notes which modules it took and which it left out.
rh_status rh_hlo_select(rh_lowering *l, const rh_source *sources, size_t count,
                        rh_hlo_candidates *chosen);

#endif
