#include "sim/network/flow_network.h"

#include <assert.h>
#include <math.h>

#include "base/units.h"
#include "sim/network/flow_heap.h"

// A link this near to full is left as it is, or each of a thousand flows that ends would change the
// speed of all the others.
#define TOLERANCE 0.002

// After this many visits in one rebalance a link may only slow its flows, so that the rebalance
// ends.
enum {
  MAX_VISITS = 32
};

typedef struct timer {
  rh_task task;
  rh_network *network;
} timer;

static rh_status on_timer(rh_engine *engine, rh_task *task);
static rh_status rebalance(rh_engine *engine, rh_task *task);

// The event queue can step back for a host that is behind, but the network cannot.
static rh_nanoseconds now_of(const rh_network *network) {
  return network->engine->state.event_queue.latest;
}

// Rounds to a multiple of 2^-32. Sums of those are exact up to 2^21, and so neither drift nor
// depend on their order.
static double quantize(double fraction) {
  const double shifted = fraction + 0x1p20;
  return shifted - 0x1p20;
}

static double load_of(const rh_link_demand *demand) {
  return quantize(demand->amount * demand->flow->speed);
}

static rh_status set_timer(rh_network *network, rh_nanoseconds time) {
  if (network->has_timer && network->timer_time <= time)
    return RH_OK;
  timer *added;
  RH_TRY(RH_TAKE(&network->timers, &network->engine->state.arena, added));
  *added = (timer){{.run = on_timer}, network};
  network->has_timer = true;
  network->timer_time = time;
  return rh_engine_schedule(network->engine, &added->task, time);
}

static bool is_out_of_balance(const rh_link *link) {
  return link->used > 1 + TOLERANCE || (link->bottlenecked_flows && link->used < 1 - TOLERANCE);
}

static rh_status mark_dirty(rh_network *network, rh_link *link) {
  if (link->is_dirty)
    return RH_OK;
  link->is_dirty = true;
  network->rebalance_task.run = rebalance;
  network->engine->state.last_of_moment = &network->rebalance_task;
  return RH_PUSH(&network->engine->state.arena, network->dirty_links, link);
}

rh_nanoseconds rh_link_saturated_time(const rh_network *network, const rh_link *link) {
  return link->saturated_time + (link->is_saturated ? now_of(network) - link->saturated_since : 0);
}

static void update_saturation(const rh_network *network, rh_link *link) {
  link->saturated_time = rh_link_saturated_time(network, link);
  link->saturated_since = now_of(network);
  link->is_saturated = link->requested > 1 + TOLERANCE;
}

static void unlink_demand(const rh_link_demand *demand) {
  *demand->previous_next = demand->next;
  if (demand->next)
    demand->next->previous_next = demand->previous_next;
}

static rh_status release_links(rh_network *network, rh_flow *flow) {
  for (const rh_link_demand *demand = flow->demands; demand < flow->demands + flow->demand_count;
       demand++) {
    rh_link *link = demand->link;
    unlink_demand(demand);
    link->requested -= demand->amount;
    link->used -= load_of(demand);
    link->bottlenecked_flows -= demand->is_bottleneck;
    assert(link->demands || (link->requested == 0 && link->used == 0 && !link->bottlenecked_flows));
    if (link->is_saturated)
      update_saturation(network, link);
    if (link->bottlenecked_flows && is_out_of_balance(link))
      RH_TRY(mark_dirty(network, link));
  }
  flow->demand_count = 0;
  return RH_OK;
}

// Returns the highest speed that the link allows the flow after this round.
static double speed_allowed(const rh_link_demand *demand) {
  const rh_link *link = demand->link;
  const double kept = demand->is_bottleneck ? demand->flow->speed : 1;
  if (link->fair_speed == 0)
    return kept;
  return link->visits < MAX_VISITS ? link->fair_speed : RH_MIN_OF(link->fair_speed, kept);
}

static rh_status update_speed(rh_network *network, rh_flow *flow) {
  rh_link_demand *const past_last = flow->demands + flow->demand_count;
  double speed = 1;
  for (const rh_link_demand *demand = flow->demands; demand < past_last; demand++)
    speed = RH_MIN_OF(speed, speed_allowed(demand));
  for (rh_link_demand *demand = flow->demands; demand < past_last; demand++) {
    const bool is_bottleneck = speed < 1 && speed_allowed(demand) == speed;
    demand->link->bottlenecked_flows += (uint32_t)(is_bottleneck - demand->is_bottleneck);
    demand->link->used += quantize(demand->amount * speed) - load_of(demand);
    demand->is_bottleneck = is_bottleneck;
  }
  assert(speed > 0 && speed <= 1);
  const double now = (double)now_of(network);
  if (!flow->has_fixed_duration && speed != flow->speed)
    flow->wire_end = now + (flow->wire_end - now) * flow->speed / speed;
  flow->speed = speed;
  return rh_flow_heap_place(network, flow);
}

// Returns the speed that fills the link, if flows with a lower bottleneck elsewhere keep their
// speed.
static double fair_speed(const rh_link *link) {
  for (double speed = 0;;) {
    double spare = 1;
    double amount = 0;
    for (const rh_link_demand *demand = link->demands; demand; demand = demand->next) {
      if (!demand->is_bottleneck && demand->flow->speed < speed)
        spare -= load_of(demand);
      else
        amount += demand->amount;
    }
    if (amount <= spare + TOLERANCE * amount)
      return 1;
    if (spare / amount <= speed)
      return speed;
    speed = spare / amount;
  }
}

// A flow that was never slowed has no event at `wire_end`, so its links are released lazily.
static rh_status drop_ended_flows(rh_network *network, rh_link *link) {
  for (rh_link_demand *demand = link->demands, *next; demand; demand = next) {
    next = demand->next;
    if (!demand->flow->heap_position && rh_time_of(demand->flow->wire_end) <= now_of(network))
      RH_TRY(release_links(network, demand->flow));
  }
  return RH_OK;
}

// Computes the link's fair speed, and queues the flows whose speed that changes.
static rh_status review_link(rh_network *network, rh_link *link) {
  update_saturation(network, link);
  link->is_dirty = false;
  if (!is_out_of_balance(link))
    return RH_OK;
  link->visits = link->last_rebalance == network->rebalance_count
                     ? RH_MIN_OF(link->visits + 1, MAX_VISITS)
                     : 0;
  link->last_rebalance = network->rebalance_count;
  link->fair_speed = fair_speed(link);
  for (const rh_link_demand *demand = link->demands; demand; demand = demand->next) {
    rh_flow *flow = demand->flow;
    if (flow->is_changing ||
        (flow->speed <= link->fair_speed && !(demand->is_bottleneck && link->visits < MAX_VISITS)))
      continue;
    flow->is_changing = true;
    RH_TRY(RH_PUSH(&network->engine->state.arena, network->changing_flows, flow));
  }
  return RH_OK;
}

// Each step is done for all links or flows before the next begins, so their order plays no part.
static rh_status run_round(rh_network *network) {
  for (size_t i = 0; i < network->dirty_links.count; i++)
    RH_TRY(drop_ended_flows(network, network->dirty_links.items[i]));
  for (size_t i = 0; i < network->dirty_links.count; i++)
    RH_TRY(review_link(network, network->dirty_links.items[i]));
  for (size_t i = 0; i < network->changing_flows.count; i++)
    RH_TRY(update_speed(network, network->changing_flows.items[i]));
  while (network->dirty_links.count)
    network->dirty_links.items[--network->dirty_links.count]->fair_speed = 0;
  while (network->changing_flows.count) {
    rh_flow *flow = network->changing_flows.items[--network->changing_flows.count];
    flow->is_changing = false;
    for (const rh_link_demand *demand = flow->demands; demand < flow->demands + flow->demand_count;
         demand++)
      if (is_out_of_balance(demand->link))
        RH_TRY(mark_dirty(network, demand->link));
  }
  return RH_OK;
}

static rh_status set_timer_for_first_end(rh_network *network) {
  return network->slowed.count ? set_timer(network, rh_time_of(network->slowed.items[0]->wire_end))
                               : RH_OK;
}

static rh_status rebalance(rh_engine *engine, rh_task *task) {
  rh_network *network = RH_CONTAINER(task, rh_network, rebalance_task);
  network->rebalance_count++;
  while (network->dirty_links.count)
    RH_TRY(run_round(network));
  engine->state.last_of_moment = NULL;
  return set_timer_for_first_end(network);
}

static rh_nanoseconds end_of(const rh_flow *flow) {
  return rh_time_of(flow->wire_end + flow->latency);
}

static rh_status on_timer(rh_engine *engine, rh_task *task) {
  rh_network *network = RH_CONTAINER(task, timer, task)->network;
  const bool is_stale = !network->has_timer || task->time != network->timer_time;
  rh_pool_give(&network->timers, task);
  if (is_stale)
    return RH_OK;
  while (network->slowed.count &&
         rh_time_of(network->slowed.items[0]->wire_end) <= now_of(network)) {
    rh_flow *flow = network->slowed.items[0];
    rh_flow_heap_remove_first(network);
    RH_TRY(release_links(network, flow));
    if (flow->is_overdue)
      RH_TRY(rh_engine_schedule(engine, flow->end, end_of(flow)));
  }
  network->has_timer = false;
  return set_timer_for_first_end(network);
}

rh_status rh_flow_create(rh_network *network, size_t most_links, rh_flow **flow) {
  const uint8_t size_class = rh_size_class(most_links, 1);
  RH_TRY(
      rh_allocated(*flow = rh_pool_reuse(&network->flows[size_class], &network->engine->state.arena,
                                         sizeof **flow + (sizeof(rh_link_demand) << size_class))));
  **flow = (rh_flow){.speed = 1, .size_class = size_class};
  return RH_OK;
}

rh_status rh_flow_adopt(rh_network *network, rh_flow *flow, rh_nanoseconds start, double wire_time,
                        double latency, rh_task *end) {
  rh_link_demand *const past_last = flow->demands + flow->demand_count;
  assert(flow->demand_count <= (size_t)1 << flow->size_class);
  for (const rh_link_demand *demand = flow->demands; demand < past_last; demand++)
    wire_time = RH_MAX_OF(wire_time, demand->amount);
  flow->end = end;
  flow->wire_end = (double)start + wire_time;
  flow->latency = latency;
  const double per_time = wire_time > 0 ? 1 / wire_time : 0;
  for (rh_link_demand *demand = flow->demands; demand < past_last; demand++) {
    demand->amount = quantize(demand->amount * per_time);
    demand->link->bytes += demand->bytes;
    demand->link->requested += demand->amount;
    demand->link->used += demand->amount;
    if (demand->link->requested > 1 + TOLERANCE)
      RH_TRY(mark_dirty(network, demand->link));
  }
  return RH_OK;
}

rh_status rh_flow_start(rh_network *network, rh_flow *flow, rh_nanoseconds start, double wire_time,
                        double latency, rh_task *end) {
  RH_TRY(rh_flow_adopt(network, flow, start, wire_time, latency, end));
  return rh_engine_schedule(network->engine, end, end_of(flow));
}

void rh_flow_discard(rh_network *network, rh_flow *flow) {
  for (uint32_t i = 0; i < flow->demand_count; i++)
    unlink_demand(&flow->demands[i]);
  rh_pool_give(&network->flows[flow->size_class], flow);
}

rh_status rh_flow_finish(rh_network *network, rh_flow *flow, bool *is_over) {
  *is_over = false;
  flow->is_overdue = flow->heap_position != 0;
  if (flow->is_overdue)
    return RH_OK;
  assert(flow->speed == 1 || !flow->demand_count);
  if (!flow->demand_count && end_of(flow) > flow->end->time)
    return rh_engine_schedule(network->engine, flow->end, end_of(flow));
  *is_over = true;
  RH_TRY(release_links(network, flow));
  rh_pool_give(&network->flows[flow->size_class], flow);
  return RH_OK;
}
