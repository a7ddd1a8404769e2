#include "sim/network/link_load.h"

#include "mock/engine/permute_routes.h"
#include "sim/cost/nccl_tuning.h"
#include "sim/network/ring_order.h"

// A port, a NIC and a leaf, each both ways.
enum {
  LINKS_PER_DEVICE = 6
};

typedef struct loader {
  rh_flow *flow;
  const rh_transfer_cost *price;
  double longest; // that any one port or NIC would need if it were healthy
} loader;

static inline void load(loader *l, const rh_link_pair *duplex, rh_link *link, double bytes,
                        double messages) {
  const double time = bytes * l->price->inflation * link->byte_time + messages * l->price->nic_time;
  if (time <= 0)
    return;
  link->bytes += bytes;
  const double demand = rh_flow_load(l->flow, link, time)->demand;
  if (duplex->id.kind != RH_LINK_LEAF && demand > l->longest * duplex->slowness)
    l->longest = demand / duplex->slowness;
}

// With rails, NCCL reaches another rail of the same pod over NVLink, and not over the spine.
static void load_spine(loader *l, const rh_sim_device *from, const rh_sim_device *to,
                       double bytes) {
  if (!from->leaf || from->position.pod == to->position.pod)
    return;
  load(l, from->leaf, &from->leaf->out, bytes, 0);
  load(l, to->leaf, &to->leaf->in, bytes, 0);
}

// Makes `*slowest` the price of this message if it is the slowest so far.
static void load_message(rh_simulation *sim, rh_flow *flow, const rh_call *sender,
                         const rh_call *receiver, uint64_t bytes, rh_transfer_cost *slowest) {
  rh_sim_device *from = rh_sim_device_of(sender);
  rh_sim_device *to = rh_sim_device_of(receiver);
  const rh_link_scope reach = from == to                                     ? RH_REACH_SELF
                              : from->position.domain == to->position.domain ? RH_REACH_DOMAIN
                                                                             : RH_REACH_NETWORK;
  rh_cached_cost *quote = &sim->quotes[reach];
  if (quote->bytes != bytes)
    *quote = (rh_cached_cost){bytes, rh_message_cost(sim->machine, reach, (double)bytes)};
  loader l = {flow, &quote->price};
  if (reach == RH_REACH_DOMAIN) {
    load(&l, &from->port, &from->port.out, (double)bytes, 0);
    load(&l, &to->port, &to->port.in, (double)bytes, 0);
  } else if (reach == RH_REACH_NETWORK) {
    load(&l, from->nic, &from->nic->out, (double)bytes, 1);
    load(&l, to->nic, &to->nic->in, (double)bytes, 1);
    load_spine(&l, from, to, (double)bytes);
  }
  if (quote->price.latency + quote->price.wire_time >= slowest->latency + slowest->wire_time)
    *slowest = quote->price;
}

static void load_messages(rh_simulation *sim, rh_flow *flow, const rh_match *match,
                          rh_transfer_cost *slowest) {
  const bool is_ragged = match->signature.kind == RH_THUNK_RAGGED_ALL_TO_ALL;
  *slowest = rh_message_cost(sim->machine, RH_REACH_SELF, 0);
  for (uint32_t rank = 0; rank < match->size; rank++) {
    const rh_call *call = match->calls[rank];
    if (!is_ragged && call->source)
      load_message(sim, flow, call->source, call, call->source->op.bytes, slowest);
    for (uint64_t entry = 0; is_ragged && entry < match->size * match->signature.count; entry++) {
      const rh_ragged_entry piece = rh_ragged_entry_of(match, rank, entry);
      if (piece.count)
        load_message(sim, flow, call, match->calls[piece.target],
                     (uint64_t)piece.count * rh_type_size(match->signature.type), slowest);
    }
  }
}

static void load_both_ways(loader *l, rh_link_pair *duplex, double bytes, double messages) {
  load(l, duplex, &duplex->out, bytes, messages);
  load(l, duplex, &duplex->in, bytes, messages);
}

static void load_all_to_all(loader *l, const rh_ring_order *placement, double bytes) {
  const uint32_t ranks = placement->layout.ranks;
  const double block = bytes / ranks;
  for (const rh_member *member = placement->members; member < placement->members + ranks;
       member++) {
    rh_sim_device *sim_device = member->sim_device;
    const uint32_t far = ranks - member->domain.count;
    load_both_ways(l, &sim_device->port, block * (member->domain.count - 1), 0);
    load_both_ways(l, sim_device->nic, block * far, far);
    if (sim_device->leaf)
      load_both_ways(l, sim_device->leaf, block * RH_MIN_OF(far, ranks - member->in_pod), 0);
  }
}

// What each GPU sends on, and what each domain does.
typedef struct volume {
  double port;
  double nics;
} volume;

static volume volume_of(const rh_layout *layout, const rh_collective_desc *request,
                        rh_algorithm algorithm) {
  const double bytes = request->bytes;
  const double laps = rh_ring_laps(request->kind);
  // Each of NCCL's two trees takes half the data, and a node has children in only one of them.
  const double tree = layout->domains > 2 ? laps * bytes : bytes;
  if (rh_is_rooted(request->kind))
    return (volume){bytes, bytes};
  if (algorithm == RH_NVLS || algorithm == RH_NVLS_TREE)
    return (volume){bytes + (laps - 1) * bytes / layout->most, tree};
  if (algorithm == RH_TREE)
    return (volume){laps * bytes, tree};
  const double ring = laps * (bytes - bytes / layout->ranks);
  return (volume){ring, ring};
}

// The member in the same position of the next domain.
static const rh_sim_device *successor_of(const rh_ring_order *placement, uint32_t index) {
  const rh_member_range own = placement->members[index].domain;
  const rh_member_range next =
      placement->members[(own.first + own.count) % placement->layout.ranks].domain;
  return placement->members[next.first + (index - own.first) % next.count].sim_device;
}

// Parallel rings leave a domain at different GPUs, so each GPU sends a part through its NIC and the
// rest over NVLink. Trees are spread likewise. A rooted call's ring is open: nothing leaves
// `last`, and nothing enters `first`.
static void load_rings(loader *l, const rh_ring_order *placement, volume v, const rh_member *first,
                       const rh_member *last) {
  const bool leaves_domain = placement->layout.domains > 1;
  for (uint32_t i = 0; i < placement->layout.ranks; i++) {
    const rh_member *member = &placement->members[i];
    rh_sim_device *sim_device = member->sim_device;
    const double near = leaves_domain ? v.port - v.port / member->domain.count : v.port;
    load(l, &sim_device->port, &sim_device->port.out, member == last && !leaves_domain ? 0 : near,
         0);
    load(l, &sim_device->port, &sim_device->port.in, member == first && !leaves_domain ? 0 : near,
         0);
    if (!leaves_domain)
      continue;
    const double far = v.nics * member->nic_part;
    if (!first || first->domain.first != member->domain.first)
      load(l, sim_device->nic, &sim_device->nic->in, far, 0);
    if (last && last->domain.first == member->domain.first)
      continue;
    load(l, sim_device->nic, &sim_device->nic->out, far, 0);
    if (sim_device->leaf)
      load_spine(l, sim_device, successor_of(placement, i), far);
  }
}

static void load_chain(loader *l, const rh_ring_order *placement, volume v, const rh_match *match) {
  const rh_sim_device *root = rh_sim_device_of(match->calls[match->signature.root]);
  const rh_member *members = placement->members;
  const uint32_t ranks = placement->layout.ranks;
  uint32_t at = 0;
  while (members[at].sim_device != root)
    at++;
  const rh_member_range own =
      placement->layout.domains > 1 ? members[at].domain : (rh_member_range){at, 1};
  if (match->signature.kind == RH_THUNK_BROADCAST)
    load_rings(l, placement, v, &members[at], &members[(own.first + ranks - 1) % ranks]);
  else
    load_rings(l, placement, v, &members[(own.first + own.count) % ranks], &members[at]);
}

static rh_status load_collective(rh_engine *engine, rh_flow *flow, const rh_match *match,
                                 rh_transfer_cost *price) {
  const rh_signature *call = &match->signature;
  const rh_collective_desc request = {call->kind, call->type, call->op,
                                      (double)match->calls[0]->op.bytes, call->method};
  const rh_ring_order *placement;
  RH_TRY(rh_ring_order_find(engine, match->clique->key.devices, &placement));
  *price = rh_collective_cost(engine->model.machine, &placement->layout, &request);
  const volume v = volume_of(&placement->layout, &request, price->method.algorithm);
  loader l = {flow, price};
  if (call->kind == RH_THUNK_ALL_TO_ALL)
    load_all_to_all(&l, placement, request.bytes);
  else if (match->size > 1 && call->root >= 0)
    load_chain(&l, placement, v, match);
  else if (match->size > 1)
    load_rings(&l, placement, v, NULL, NULL);
  // The price is what was fitted to measurements, so on healthy links it has the last word.
  for (uint32_t i = 0; l.longest > price->wire_time && i < flow->share_count; i++)
    flow->shares[i].demand *= price->wire_time / l.longest;
  return RH_OK;
}

static inline rh_status load_links(rh_engine *engine, const rh_match *match, rh_flow **flow,
                                   rh_transfer_cost *price) {
  rh_simulation *sim = rh_simulation_of(engine);
  const rh_thunk_kind kind = match->signature.kind;
  if (kind == RH_THUNK_SEND) {
    *price = (rh_transfer_cost){0};
    RH_TRY(rh_flow_create(&sim->network, sim->has_narrow_spine ? 4 : 2, flow));
    load_message(sim, *flow, match->calls[0], match->calls[1], match->calls[0]->op.bytes, price);
    return RH_OK;
  }
  const size_t links = sim->has_narrow_spine ? LINKS_PER_DEVICE : LINKS_PER_DEVICE - 2;
  RH_TRY(rh_flow_create(&sim->network, links * match->size, flow));
  if (!rh_is_routed(kind))
    return load_collective(engine, *flow, match, price);
  load_messages(sim, *flow, match, price);
  return RH_OK;
}

// The given time replaces the formula's, and already holds whatever slowed the transfer. The flow
// still loads its links for the sake of others, with at most all that they carry.
static RH_COLD void impose_duration(rh_flow *flow, double duration, rh_transfer_cost *price) {
  double longest = 0;
  for (uint32_t i = 0; i < flow->share_count; i++)
    longest = RH_MAX_OF(longest, flow->shares[i].demand);
  for (uint32_t i = 0; longest > duration && i < flow->share_count; i++)
    flow->shares[i].demand = flow->shares[i].demand / longest * duration;
  flow->is_timed = true;
  price->latency = 0;
  price->wire_time = duration;
}

rh_status rh_traffic_of(rh_engine *engine, const rh_match *match, rh_flow **flow,
                        rh_transfer_cost *price) {
  RH_TRY(load_links(engine, match, flow, price));
  if (match->duration != RH_NEVER)
    impose_duration(*flow, (double)match->duration, price);
  return RH_OK;
}
