// A transfer whose load on the links is known in advance. While it has its links to itself it only
// marks them. It becomes a flow when another transfer comes to one of them.
#ifndef RH_SIM_NETWORK_PRICED_TRANSFER_H
#define RH_SIM_NETWORK_PRICED_TRANSFER_H

#include "sim/cost/margins.h"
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
  rh_margins margins;
  bool has_fixed_duration;
  bool crowds_itself;    // in a folded run, the transfers that it stands for slow each other
  uint32_t memory_share; // of each rank's GPU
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

// Starts the transfer as a flow, and makes flows of those that were alone on its links.
rh_status rh_priced_transfer_share(rh_network *network, rh_priced_transfer *transfer);

// Marks the links, unless another transfer is on one.
static inline bool rh_priced_transfer_goes_alone(rh_priced_transfer *transfer,
                                                 const rh_link_charge *charges, uint32_t count,
                                                 rh_nanoseconds now, rh_nanoseconds until) {
  for (uint32_t i = 0; i < count; i++)
    if (charges[i].link->demands || charges[i].link->lone_until > now)
      return false;
  for (uint32_t i = 0; i < count; i++) {
    rh_link *link = charges[i].link;
    link->lone = transfer;
    link->lone_until = until;
    link->bytes += charges[i].bytes;
  }
  return true;
}

// `now` is the time that the event queue has reached. Most messages have two links, and for those
// the loops are unrolled.
static inline rh_status rh_priced_transfer_start(rh_engine *engine, rh_network *network,
                                                 rh_priced_transfer *transfer,
                                                 const rh_price *price, rh_nanoseconds now) {
  const double wire_end = (double)now + price->wire_time;
  const uint32_t count = price->charge_count;
  transfer->price = price;
  transfer->start = now;
  transfer->flow = NULL;
  const rh_nanoseconds until = rh_time_of(wire_end);
  if (!price->crowds_itself &&
      (count == 2 ? rh_priced_transfer_goes_alone(transfer, price->charges, 2, now, until)
                  : rh_priced_transfer_goes_alone(transfer, price->charges, count, now, until)))
    return rh_engine_schedule(engine, &transfer->end, rh_time_of(wire_end + price->latency));
  return rh_priced_transfer_share(network, transfer);
}

#endif
