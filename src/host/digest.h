// Boils a buffer down to what is kept of it.
#ifndef RH_HOST_DIGEST_H
#define RH_HOST_DIGEST_H

#include "base/map.h"
#include "rehearse/result.h"

rh_key rh_digest(rh_type type, const void *elements, uint64_t count);

// Fills in `contents`, with a copy of every element, or else with a sample and stretches.
rh_status rh_summarize(rh_arena *arena, rh_type type, const void *elements, uint64_t count,
                       rh_key digest, bool keeps_all, rh_contents *contents);

#endif
