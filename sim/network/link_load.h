// What a transfer costs, and which links carry how much of it. A collective is one flow, so the
// work here grows with its ranks and not with its messages.
#ifndef RH_SIM_NETWORK_LINK_LOAD_H
#define RH_SIM_NETWORK_LINK_LOAD_H

#include "mock/engine/match.h"
#include "sim/device_state.h"

// Gives the match a loaded flow, which the caller starts.
rh_status rh_traffic_of(rh_engine *engine, const rh_match *match, rh_flow **flow,
                        rh_transfer_cost *price);

static inline rh_sim_device *rh_sim_device_of(const rh_call *call) {
  return call->stream->model;
}

#endif
