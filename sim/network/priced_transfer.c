#include "sim/network/priced_transfer.h"

// Gives all that the flow asks of the link, for its first demand there, and else 0.
static double time_on_link(const rh_link_demand *first) {
  double time = 0;
  for (const rh_link_demand *demand = first->link->demands == first ? first : NULL;
       demand && demand->flow == first->flow; demand = demand->next)
    time += demand->amount;
  return time;
}

rh_status rh_price_of_flow(rh_network *network, rh_arena *arena, rh_flow *flow, double wire_time,
                           double latency, rh_price **price) {
  rh_price *made = *price =
      rh_arena_allocate(arena, 1, sizeof *made + flow->demand_count * sizeof *made->charges);
  RH_TRY(rh_allocated(made));
  *made = (rh_price){wire_time, latency, .has_fixed_duration = flow->has_fixed_duration,
                     .charge_count = flow->demand_count};
  for (uint32_t i = 0; i < flow->demand_count; i++) {
    const rh_link_demand *demand = &flow->demands[i];
    made->charges[i] = (rh_link_charge){demand->link, demand->amount, demand->bytes};
    made->wire_time = RH_MAX_OF(made->wire_time, demand->amount);
  }
  for (uint32_t i = 0; i < flow->demand_count; i++)
    made->crowds_itself |= time_on_link(&flow->demands[i]) > made->wire_time;
  rh_flow_discard(network, flow);
  return RH_OK;
}

// The bytes of a transfer that was alone have been counted.
static rh_status make_flow(rh_network *network, rh_priced_transfer *transfer, bool was_alone) {
  const rh_price *price = transfer->price;
  RH_TRY(rh_flow_create(network, price->charge_count, &transfer->flow));
  transfer->flow->has_fixed_duration = price->has_fixed_duration;
  for (uint32_t i = 0; i < price->charge_count; i++) {
    const rh_link_charge *charge = &price->charges[i];
    charge->link->lone_until = 0;
    rh_flow_add_demand(transfer->flow, charge->link, charge->time, was_alone ? 0 : charge->bytes);
  }
  return (was_alone ? rh_flow_adopt : rh_flow_start)(
      network, transfer->flow, transfer->start, price->wire_time, price->latency, &transfer->end);
}

rh_status rh_priced_transfer_share(rh_network *network, rh_priced_transfer *transfer) {
  for (uint32_t i = 0; i < transfer->price->charge_count; i++) {
    const rh_link *link = transfer->price->charges[i].link;
    if (link->lone_until > transfer->start)
      RH_TRY(make_flow(network, link->lone, true));
  }
  return make_flow(network, transfer, false);
}
