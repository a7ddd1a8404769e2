// The cost of a transfer, and the load that it puts on each link. A collective is one flow, so the
// work here grows with its ranks and not with its messages.
#ifndef RH_SIM_MODEL_LINK_LOAD_H
#define RH_SIM_MODEL_LINK_LOAD_H

#include "mock/engine/match.h"
#include "sim/model/simulation.h"

// Creates the match's flow with its demand on each link. The caller starts it.
rh_status rh_link_load_of(rh_engine *engine, const rh_match *match, rh_flow **flow,
                          rh_transfer_cost *cost);

static inline rh_sim_device *rh_sim_device_of(const rh_call *call) {
  return call->stream->model;
}

#endif
