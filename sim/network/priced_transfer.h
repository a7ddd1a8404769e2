// A transfer whose load on the links is known in advance. While it has its links to itself it only
// marks them. It becomes a flow when another transfer comes to one of them.
#ifndef RH_SIM_NETWORK_PRICED_TRANSFER_H
#define RH_SIM_NETWORK_PRICED_TRANSFER_H

#include "sim/network/flow_network.h"

typedef struct rh_link_charge {
  rh_link *link;
  double time;
  double bytes;
} rh_link_charge;

typedef struct rh_price {
  double wire_time; // at least the time of each charge
  double latency;
  rh_method method;
  bool has_fixed_duration;
  uint32_t charge_count;
  rh_link_charge charges[];
} rh_price;

typedef struct rh_priced_transfer {
  rh_task end; // its owner sets `run`, which calls rh_flow_finish first if there is a flow
  const rh_price *price;
  rh_nanoseconds start;
  rh_flow *flow;
} rh_priced_transfer;

// Keeps what a loaded flow would take, and discards the flow.
rh_status rh_price_of_flow(rh_network *network, rh_arena *arena, rh_flow *flow, double wire_time,
                           double latency, rh_price **price);

// The slow way of the next function.
rh_status rh_priced_transfer_share(rh_network *network, rh_priced_transfer *transfer);

// `now` is the time that the event queue has reached.
static inline rh_status rh_priced_transfer_start(rh_engine *engine, rh_network *network,
                                                 rh_priced_transfer *transfer,
                                                 const rh_price *price, rh_nanoseconds now) {
  const rh_link_charge *const past_last = price->charges + price->charge_count;
  transfer->price = price;
  transfer->start = now;
  transfer->flow = NULL;
  for (const rh_link_charge *charge = price->charges; charge < past_last; charge++)
    if (charge->link->demands || charge->link->lone_until > now)
      return rh_priced_transfer_share(network, transfer);
  const double wire_end = (double)now + price->wire_time;
  const rh_nanoseconds until = rh_time_of(wire_end);
  for (const rh_link_charge *charge = price->charges; charge < past_last; charge++) {
    rh_link *link = charge->link;
    link->lone = transfer;
    link->lone_until = until;
    link->bytes += charge->bytes;
  }
  return rh_engine_schedule(engine, &transfer->end, rh_time_of(wire_end + price->latency));
}

#endif
