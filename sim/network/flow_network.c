#include "sim/network/flow_network.h"

#include <math.h>

#include "base/units.h"
#include "sim/network/flow_heap.h"

// A link this near to full is left as it is, or each of a thousand flows that ends would change the
// speed of all the others.
#define SLACK 0.002

// Past this many visits in one settling a link only slows its flows, so that settling ends.
enum {
  MOST_VISITS = 32
};

typedef struct alarm {
  rh_task task;
  rh_network *network;
} alarm;

static rh_status ring(rh_engine *engine, rh_task *task);
static rh_status settle(rh_engine *engine, rh_task *task);

// The event queue can step back for a host that is behind, but the network cannot.
static rh_nanoseconds now_of(const rh_network *network) {
  return network->engine->state.event_queue.latest;
}

// Rounds to a multiple of 2^-32. Sums of those are exact up to 2^21, and so neither drift nor
// depend on their order.
static double on_grid(double fraction) {
  const double shifted = fraction + 0x1p20;
  return shifted - 0x1p20;
}

static double load_of(const rh_link_share *share) {
  return on_grid(share->demand * share->flow->speed);
}

static rh_status set_alarm(rh_network *network, rh_nanoseconds time) {
  if (network->has_alarm && network->alarm_time <= time)
    return RH_OK;
  alarm *added;
  RH_TRY(RH_TAKE(&network->alarms, &network->engine->state.arena, added));
  *added = (alarm){{.run = ring}, network};
  network->has_alarm = true;
  network->alarm_time = time;
  return rh_engine_schedule(network->engine, &added->task, time);
}

static bool is_out_of_balance(const rh_link *link) {
  return link->used > 1 + SLACK || (link->limited && link->used < 1 - SLACK);
}

static rh_status unsettle(rh_network *network, rh_link *link) {
  if (link->is_unsettled)
    return RH_OK;
  link->is_unsettled = true;
  network->settling.run = settle;
  network->engine->state.last_of_moment = &network->settling;
  return RH_PUSH(&network->engine->state.arena, network->unsettled, link);
}

static void note_shortage(const rh_network *network, rh_link *link) {
  const bool is_short = link->asked > 1 + SLACK;
  link->shared += (link->is_short - is_short) * now_of(network);
  link->is_short = is_short;
}

static rh_status leave_wire(rh_network *network, rh_flow *flow) {
  for (const rh_link_share *share = flow->shares; share < flow->shares + flow->share_count;
       share++) {
    rh_link *link = share->link;
    *share->back = share->next;
    if (share->next)
      share->next->back = share->back;
    link->asked -= share->demand;
    link->used -= load_of(share);
    link->limited -= share->is_limiting;
    if (link->is_short)
      note_shortage(network, link);
    if (link->limited && is_out_of_balance(link))
      RH_TRY(unsettle(network, link));
  }
  flow->share_count = 0;
  return RH_OK;
}

// The most that a link lets a flow have after this round.
static double speed_allowed(const rh_link_share *share) {
  const rh_link *link = share->link;
  const double kept = share->is_limiting ? share->flow->speed : 1;
  if (link->fair_speed == 0)
    return kept;
  return link->visits < MOST_VISITS ? link->fair_speed : RH_MIN_OF(link->fair_speed, kept);
}

static rh_status update_speed(rh_network *network, rh_flow *flow) {
  rh_link_share *const past_last = flow->shares + flow->share_count;
  double speed = 1;
  for (const rh_link_share *share = flow->shares; share < past_last; share++)
    speed = RH_MIN_OF(speed, speed_allowed(share));
  for (rh_link_share *share = flow->shares; share < past_last; share++) {
    const bool is_limiting = speed < 1 && speed_allowed(share) == speed;
    share->link->limited += (uint32_t)(is_limiting - share->is_limiting);
    share->link->used += on_grid(share->demand * speed) - load_of(share);
    share->is_limiting = is_limiting;
  }
  const double now = (double)now_of(network);
  if (!flow->is_timed && speed != flow->speed)
    flow->wire_end = now + (flow->wire_end - now) * flow->speed / speed;
  flow->speed = speed;
  return rh_flow_heap_place(network, flow);
}

// The speed that fills the link, if flows that other links hold below it stay as they are.
static double fair_speed(const rh_link *link) {
  for (double speed = 0;;) {
    double spare = 1;
    double demand = 0;
    for (const rh_link_share *share = link->shares; share; share = share->next) {
      if (!share->is_limiting && share->flow->speed < speed)
        spare -= load_of(share);
      else
        demand += share->demand;
    }
    if (demand <= spare + SLACK * demand)
      return 1;
    if (spare / demand <= speed)
      return speed;
    speed = spare / demand;
  }
}

// A flow that was never slowed has no event for leaving the wire.
static rh_status drop_ended_flows(rh_network *network, rh_link *link) {
  for (rh_link_share *share = link->shares, *next; share; share = next) {
    next = share->next;
    if (!share->flow->heap_position && rh_time_of(share->flow->wire_end) <= now_of(network))
      RH_TRY(leave_wire(network, share->flow));
  }
  return RH_OK;
}

// Finds the link's fair speed, and the flows that it changes.
static rh_status review(rh_network *network, rh_link *link) {
  note_shortage(network, link);
  link->is_unsettled = false;
  if (!is_out_of_balance(link))
    return RH_OK;
  link->visits =
      link->settling == network->settlings ? RH_MIN_OF(link->visits + 1, MOST_VISITS) : 0;
  link->settling = network->settlings;
  link->fair_speed = fair_speed(link);
  for (const rh_link_share *share = link->shares; share; share = share->next) {
    rh_flow *flow = share->flow;
    if (flow->is_changing ||
        (flow->speed <= link->fair_speed && !(share->is_limiting && link->visits < MOST_VISITS)))
      continue;
    flow->is_changing = true;
    RH_TRY(RH_PUSH(&network->engine->state.arena, network->changing, flow));
  }
  return RH_OK;
}

// Each step is done for all links or flows before the next begins, so their order plays no part.
static rh_status run_round(rh_network *network) {
  for (size_t i = 0; i < network->unsettled.count; i++)
    RH_TRY(drop_ended_flows(network, network->unsettled.items[i]));
  for (size_t i = 0; i < network->unsettled.count; i++)
    RH_TRY(review(network, network->unsettled.items[i]));
  for (size_t i = 0; i < network->changing.count; i++)
    RH_TRY(update_speed(network, network->changing.items[i]));
  while (network->unsettled.count)
    network->unsettled.items[--network->unsettled.count]->fair_speed = 0;
  while (network->changing.count) {
    rh_flow *flow = network->changing.items[--network->changing.count];
    flow->is_changing = false;
    for (const rh_link_share *share = flow->shares; share < flow->shares + flow->share_count;
         share++)
      if (is_out_of_balance(share->link))
        RH_TRY(unsettle(network, share->link));
  }
  return RH_OK;
}

static rh_status await_first_slowed(rh_network *network) {
  return network->slowed.count ? set_alarm(network, rh_time_of(network->slowed.items[0]->wire_end))
                               : RH_OK;
}

static rh_status settle(rh_engine *engine, rh_task *task) {
  rh_network *network = RH_CONTAINER(task, rh_network, settling);
  network->settlings++;
  while (network->unsettled.count)
    RH_TRY(run_round(network));
  engine->state.last_of_moment = NULL;
  return await_first_slowed(network);
}

static rh_nanoseconds end_of(const rh_flow *flow) {
  return rh_time_of(flow->wire_end + flow->latency);
}

static rh_status ring(rh_engine *engine, rh_task *task) {
  rh_network *network = RH_CONTAINER(task, alarm, task)->network;
  const bool is_stale = !network->has_alarm || task->time != network->alarm_time;
  rh_pool_give(&network->alarms, task);
  if (is_stale)
    return RH_OK;
  while (network->slowed.count &&
         rh_time_of(network->slowed.items[0]->wire_end) <= now_of(network)) {
    rh_flow *flow = network->slowed.items[0];
    rh_flow_heap_remove_first(network);
    RH_TRY(leave_wire(network, flow));
    if (flow->is_overdue)
      RH_TRY(rh_engine_schedule(engine, flow->end, end_of(flow)));
  }
  network->has_alarm = false;
  return await_first_slowed(network);
}

rh_status rh_flow_create(rh_network *network, size_t most_links, rh_flow **flow) {
  const uint8_t size_class = rh_size_class(most_links, 1);
  RH_TRY(
      rh_allocated(*flow = rh_pool_reuse(&network->flows[size_class], &network->engine->state.arena,
                                         sizeof **flow + (sizeof(rh_link_share) << size_class))));
  **flow = (rh_flow){.speed = 1, .size_class = size_class};
  return RH_OK;
}

rh_status rh_flow_start(rh_network *network, rh_flow *flow, rh_nanoseconds start, double wire_time,
                        double latency, rh_task *end) {
  rh_link_share *const past_last = flow->shares + flow->share_count;
  for (const rh_link_share *share = flow->shares; share < past_last; share++)
    wire_time = RH_MAX_OF(wire_time, share->demand);
  flow->end = end;
  flow->wire_end = (double)start + wire_time;
  flow->latency = latency;
  const double per_time = wire_time > 0 ? 1 / wire_time : 0;
  for (rh_link_share *share = flow->shares; share < past_last; share++) {
    share->demand = on_grid(share->demand * per_time);
    share->link->asked += share->demand;
    share->link->used += share->demand;
    if (share->link->asked > 1 + SLACK)
      RH_TRY(unsettle(network, share->link));
  }
  return rh_engine_schedule(network->engine, end, end_of(flow));
}

rh_status rh_flow_finish(rh_network *network, rh_flow *flow, bool *is_over) {
  *is_over = false;
  flow->is_overdue = flow->heap_position != 0;
  if (flow->is_overdue)
    return RH_OK;
  if (!flow->share_count && end_of(flow) > flow->end->time)
    return rh_engine_schedule(network->engine, flow->end, end_of(flow));
  *is_over = true;
  RH_TRY(leave_wire(network, flow));
  rh_pool_give(&network->flows[flow->size_class], flow);
  return RH_OK;
}
