// Prices transfers by the simulator's model, once for each set of devices and terms.
#ifndef RH_SIM_COMPILED_PRICE_H
#define RH_SIM_COMPILED_PRICE_H

#include "sim/compiled/cursor.h"

// Sets the route's `terms` and `price`.
rh_status rh_price_message(rh_compiled_job *compiled, rh_compiled_route *route,
                           const rh_compiled_terms *terms);

// `calls` are those of all ranks. Declines a permute that has two senders for one target.
rh_status rh_price_collective(rh_compiled_job *compiled, const rh_compiled_clique *clique,
                              const rh_compiled_terms *terms, const rh_compiled_call *calls,
                              const rh_price **price);

#endif
