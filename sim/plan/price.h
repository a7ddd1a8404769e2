// Prices transfers by the simulator's model, once for each set of devices and terms.
#ifndef RH_SIM_PLAN_PRICE_H
#define RH_SIM_PLAN_PRICE_H

#include "sim/plan/cursor.h"

// Sets the route's `terms` and `price`.
rh_status rh_price_message(rh_job_plan *plan, rh_plan_route *route, const rh_plan_terms *terms);

// `calls` are those of all ranks. Declines a permute that has two senders for one target.
rh_status rh_price_collective(rh_job_plan *plan, const rh_plan_clique *clique,
                              const rh_plan_terms *terms, const rh_plan_call *calls,
                              const rh_price **price);

#endif
