// Follows the elements that nothing wrote, as the payload would move. It covers only the buffers
// that an expectation, a branch or a loop depends on, and needs none of their values.
#ifndef RH_MOCK_CHECKERS_UNINITIALIZED_H
#define RH_MOCK_CHECKERS_UNINITIALIZED_H

#include "mock/checkers/interval_map.h"
#include "mock/engine/engine.h"
#include "runtime/result/finding.h"

// All zero is a checker that is off.
typedef struct rh_uninitialized {
  rh_observer observer;
  const struct rh_job *job;
  rh_arena *arena;
  rh_map buffers; // the undefined intervals of each, by device and buffer
  RH_VECTOR(struct rh_undefined_edit) edits;
  rh_interval_map result; // of the transfer that is ending
  rh_pool copies;
} rh_uninitialized;

void rh_uninitialized_attach(rh_uninitialized *checker, rh_engine *engine,
                             const struct rh_job *job);

// The whole buffer has been written.
void rh_uninitialized_define(rh_uninitialized *checker, const rh_device *device, uint32_t buffer);

// Narrows the region to its first range that is undefined, or to nothing.
void rh_uninitialized_find(const rh_uninitialized *checker, const rh_device *device,
                           rh_region *region, rh_undefined_origin *origin);

#endif
