#include "sim/model/link_load.h"

#include "mock/engine/permute_routes.h"
#include "runtime/thunks/classes.h"
#include "sim/cost/nccl_tuning.h"
#include "sim/model/ring_order.h"

// A device has an NVLink port, a NIC and a leaf switch, each with two directions.
enum {
  LINKS_PER_DEVICE = 6
};

typedef struct loader {
  rh_flow *flow;
  const rh_transfer_cost *cost;
  double longest; // the longest time that one port or NIC would need if it were healthy
} loader;

static inline void load(loader *l, const rh_link_pair *pair, rh_link *link, double bytes,
                        double messages) {
  const double time = bytes * l->cost->inflation * link->byte_time + messages * l->cost->nic_time;
  if (time <= 0)
    return;
  const double amount = rh_flow_load(l->flow, link, time, bytes)->amount;
  if (pair->id.kind != RH_LINK_LEAF && amount > l->longest * pair->slowness)
    l->longest = amount / pair->slowness;
}

// With rails, NCCL reaches another rail of the same pod over NVLink, and not over the spine.
static void load_spine(loader *l, const rh_sim_device *from, const rh_sim_device *to,
                       double bytes) {
  if (!from->leaf || from->position.pod == to->position.pod)
    return;
  load(l, from->leaf, &from->leaf->out, bytes, 0);
  load(l, to->leaf, &to->leaf->in, bytes, 0);
}

// Makes `*slowest` the cost of this message if it is the slowest so far.
static void load_message(rh_simulation *sim, rh_flow *flow, const rh_call *sender,
                         const rh_call *receiver, uint64_t bytes, rh_transfer_cost *slowest) {
  rh_sim_device *from = rh_sim_device_of(sender);
  rh_sim_device *to = rh_sim_device_of(receiver);
  const rh_link_scope scope = from == to                                     ? RH_SCOPE_SELF
                              : from->position.domain == to->position.domain ? RH_SCOPE_DOMAIN
                                                                             : RH_SCOPE_NETWORK;
  rh_cached_cost *cached = &sim->last_costs[scope];
  if (cached->bytes != bytes)
    *cached = (rh_cached_cost){bytes, rh_message_cost(sim->machine, scope, (double)bytes)};
  loader l = {flow, &cached->cost};
  if (scope == RH_SCOPE_DOMAIN) {
    load(&l, &from->port, &from->port.out, (double)bytes, 0);
    load(&l, &to->port, &to->port.in, (double)bytes, 0);
  } else if (scope == RH_SCOPE_NETWORK) {
    load(&l, from->nic, &from->nic->out, (double)bytes, 1);
    load(&l, to->nic, &to->nic->in, (double)bytes, 1);
    load_spine(&l, from, to, (double)bytes);
  }
  if (cached->cost.latency + cached->cost.wire_time >= slowest->latency + slowest->wire_time)
    *slowest = cached->cost;
}

static void load_messages(rh_simulation *sim, rh_flow *flow, const rh_match *match,
                          rh_transfer_cost *slowest) {
  const bool is_ragged = match->signature.kind == RH_THUNK_RAGGED_ALL_TO_ALL;
  *slowest = rh_message_cost(sim->machine, RH_SCOPE_SELF, 0);
  for (uint32_t rank = 0; rank < match->size; rank++) {
    const rh_call *call = match->calls[rank];
    if (!is_ragged && call->source)
      load_message(sim, flow, call->source, call, call->source->op.bytes, slowest);
    for (uint64_t entry = 0; is_ragged && entry < match->size * match->signature.count; entry++) {
      const rh_ragged_entry ragged = rh_ragged_entry_of(match, rank, entry);
      if (ragged.count)
        load_message(sim, flow, call, match->calls[ragged.target],
                     (uint64_t)ragged.count * rh_type_size(match->signature.type), slowest);
    }
  }
}

static void load_both_ways(loader *l, rh_link_pair *pair, double bytes, double messages) {
  load(l, pair, &pair->out, bytes, messages);
  load(l, pair, &pair->in, bytes, messages);
}

static void load_all_to_all(loader *l, const rh_ring_order *order, double bytes) {
  const uint32_t ranks = order->layout.ranks;
  const double block = bytes / ranks;
  for (const rh_ring_member *member = order->members; member < order->members + ranks; member++) {
    rh_sim_device *sim_device = member->sim_device;
    const uint32_t inter_domain = ranks - member->domain.count;
    load_both_ways(l, &sim_device->port, block * (member->domain.count - 1), 0);
    load_both_ways(l, sim_device->nic, block * inter_domain, inter_domain);
    if (sim_device->leaf)
      load_both_ways(l, sim_device->leaf, block * RH_MIN_OF(inter_domain, ranks - member->in_pod),
                     0);
  }
}

// The bytes that each GPU sends through its port, and each domain through its NICs.
typedef struct volume {
  double port;
  double nics;
} volume;

static volume volume_of(const rh_layout *layout, const rh_collective_desc *collective,
                        rh_algorithm algorithm) {
  const double bytes = collective->bytes;
  const double laps = rh_ring_laps(collective->kind);
  // Each of NCCL's two trees takes half the data, and a node has children in only one of them.
  const double tree = layout->domains > 2 ? laps * bytes : bytes;
  if (rh_is_rooted(collective->kind))
    return (volume){bytes, bytes};
  if (algorithm == RH_NVLS || algorithm == RH_NVLS_TREE)
    return (volume){bytes + (laps - 1) * bytes / layout->max_ranks, tree};
  if (algorithm == RH_TREE)
    return (volume){laps * bytes, tree};
  const double ring = laps * (bytes - bytes / layout->ranks);
  return (volume){ring, ring};
}

// Returns the member at the same position in the next domain.
static const rh_sim_device *successor_of(const rh_ring_order *order, uint32_t index) {
  const rh_member_range own = order->members[index].domain;
  const rh_member_range next = order->members[(own.first + own.count) % order->layout.ranks].domain;
  return order->members[next.first + (index - own.first) % next.count].sim_device;
}

// Parallel rings leave a domain at different GPUs, so each GPU sends a part through its NIC and the
// rest over NVLink. Trees are spread likewise. A rooted call's ring is open: nothing leaves
// `last`, and nothing enters `first`.
static void load_rings(loader *l, const rh_ring_order *order, volume v, const rh_ring_member *first,
                       const rh_ring_member *last) {
  const bool leaves_domain = order->layout.domains > 1;
  for (uint32_t i = 0; i < order->layout.ranks; i++) {
    const rh_ring_member *member = &order->members[i];
    rh_sim_device *sim_device = member->sim_device;
    const double intra_domain = leaves_domain ? v.port - v.port / member->domain.count : v.port;
    load(l, &sim_device->port, &sim_device->port.out,
         member == last && !leaves_domain ? 0 : intra_domain, 0);
    load(l, &sim_device->port, &sim_device->port.in,
         member == first && !leaves_domain ? 0 : intra_domain, 0);
    if (!leaves_domain)
      continue;
    const double inter_domain = v.nics * member->nic_share;
    if (!first || first->domain.first != member->domain.first)
      load(l, sim_device->nic, &sim_device->nic->in, inter_domain, 0);
    if (last && last->domain.first == member->domain.first)
      continue;
    load(l, sim_device->nic, &sim_device->nic->out, inter_domain, 0);
    if (sim_device->leaf)
      load_spine(l, sim_device, successor_of(order, i), inter_domain);
  }
}

static void load_chain(loader *l, const rh_ring_order *order, volume v, const rh_match *match) {
  const rh_sim_device *root = rh_sim_device_of(match->calls[match->signature.root]);
  const rh_ring_member *members = order->members;
  const uint32_t ranks = order->layout.ranks;
  uint32_t at = 0;
  while (members[at].sim_device != root)
    at++;
  const rh_member_range own =
      order->layout.domains > 1 ? members[at].domain : (rh_member_range){at, 1};
  if (match->signature.kind == RH_THUNK_BROADCAST)
    load_rings(l, order, v, &members[at], &members[(own.first + ranks - 1) % ranks]);
  else
    load_rings(l, order, v, &members[(own.first + own.count) % ranks], &members[at]);
}

static rh_status load_collective(rh_engine *engine, rh_flow *flow, const rh_match *match,
                                 rh_transfer_cost *cost) {
  const rh_signature *call = &match->signature;
  const rh_collective_desc collective = {call->kind, call->type, call->op,
                                         (double)match->calls[0]->op.bytes, call->method};
  const rh_ring_order *order;
  RH_TRY(rh_ring_order_find(engine, match->clique->key.devices, &order));
  *cost = rh_collective_cost(engine->model.machine, &order->layout, &collective);
  const volume v = volume_of(&order->layout, &collective, cost->method.algorithm);
  loader l = {flow, cost};
  if (call->kind == RH_THUNK_ALL_TO_ALL)
    load_all_to_all(&l, order, collective.bytes);
  else if (match->size > 1 && call->root >= 0)
    load_chain(&l, order, v, match);
  else if (match->size > 1)
    load_rings(&l, order, v, NULL, NULL);
  // The cost was fitted to measurements, so no healthy link may need longer than its wire time.
  for (uint32_t i = 0; l.longest > cost->wire_time && i < flow->demand_count; i++)
    flow->demands[i].amount *= cost->wire_time / l.longest;
  return RH_OK;
}

static inline rh_status load_links(rh_engine *engine, const rh_match *match, rh_flow **flow,
                                   rh_transfer_cost *cost) {
  rh_simulation *sim = rh_simulation_of(engine);
  const rh_thunk_kind kind = match->signature.kind;
  if (kind == RH_THUNK_SEND) {
    *cost = (rh_transfer_cost){0};
    RH_TRY(rh_flow_create(&sim->network, sim->has_spine_links ? 4 : 2, flow));
    load_message(sim, *flow, match->calls[0], match->calls[1], match->calls[0]->op.bytes, cost);
    return RH_OK;
  }
  const size_t links = sim->has_spine_links ? LINKS_PER_DEVICE : LINKS_PER_DEVICE - 2;
  RH_TRY(rh_flow_create(&sim->network, links * match->size, flow));
  if (!rh_is_routed(kind))
    return load_collective(engine, *flow, match, cost);
  load_messages(sim, *flow, match, cost);
  return RH_OK;
}

// A duration that the scenario gives replaces the formula's, and already includes any contention.
// The flow still loads its links, up to their capacity, so that it slows other flows.
static RH_COLD void impose_duration(rh_flow *flow, double duration, rh_transfer_cost *cost) {
  double longest = 0;
  for (uint32_t i = 0; i < flow->demand_count; i++)
    longest = RH_MAX_OF(longest, flow->demands[i].amount);
  for (uint32_t i = 0; longest > duration && i < flow->demand_count; i++)
    flow->demands[i].amount = flow->demands[i].amount / longest * duration;
  flow->has_fixed_duration = true;
  cost->latency = 0;
  cost->wire_time = duration;
}

rh_status rh_link_load_of(rh_engine *engine, const rh_match *match, rh_flow **flow,
                          rh_transfer_cost *cost) {
  RH_TRY(load_links(engine, match, flow, cost));
  if (match->duration != RH_NEVER)
    impose_duration(*flow, (double)match->duration, cost);
  return RH_OK;
}
