#include "sim/model/link_load.h"

#include "mock/engine/permute_routes.h"
#include "runtime/thunks/classes.h"
#include "sim/cost/nccl_tuning.h"
#include "sim/model/link_classes.h"

// A device has an NVLink port, a NIC and a leaf switch, each with two directions.
enum {
  LINKS_PER_DEVICE = 6
};

// The bytes that each GPU sends through its port, and each domain through its NICs.
typedef struct volume {
  double port;
  double nics;
  double block; // of an all-to-all, or a message
} volume;

typedef struct loader {
  rh_flow *flow;
  const rh_transfer_cost *cost;
  volume volume;
  double longest; // the longest time that one port or NIC would need if it were healthy
} loader;

static inline double time_on(const loader *l, const rh_link *link, double bytes, double messages) {
  return bytes * l->cost->inflation * link->byte_time + messages * l->cost->nic_time;
}

static inline void note_longest(loader *l, const rh_link_pair *pair, double amount) {
  const double healthy = pair->slowness == 1 ? amount : amount / pair->slowness;
  if (pair->id.kind != RH_LINK_LEAF && healthy > l->longest)
    l->longest = healthy;
}

static inline void load(loader *l, const rh_link_pair *pair, rh_link *link, double bytes,
                        double messages) {
  const double time = time_on(l, link, bytes, messages);
  if (time > 0)
    note_longest(l, pair, rh_flow_load(l->flow, link, time, bytes)->amount);
}

static void load_spine(loader *l, const rh_sim_device *from, const rh_sim_device *to,
                       double bytes) {
  if (!from->leaf || from->position.pod == to->position.pod)
    return;
  load(l, from->leaf, &from->leaf->out, bytes, 0);
  load(l, to->leaf, &to->leaf->in, bytes, 0);
}

static inline const rh_transfer_cost *message_cost(rh_simulation *sim, rh_link_scope scope,
                                                   uint64_t bytes) {
  rh_cached_cost *cached = &sim->last_costs[scope];
  if (cached->bytes != bytes)
    *cached = (rh_cached_cost){bytes, rh_message_cost(sim->machine, scope, (double)bytes)};
  return &cached->cost;
}

static inline void keep_slowest(rh_transfer_cost *slowest, const rh_transfer_cost *cost) {
  if (cost->latency + cost->wire_time >= slowest->latency + slowest->wire_time)
    *slowest = *cost;
}

// Makes `*slowest` the cost of this message if it is the slowest so far.
static void load_message(rh_simulation *sim, rh_flow *flow, const rh_call *sender,
                         const rh_call *receiver, uint64_t bytes, rh_transfer_cost *slowest) {
  rh_sim_device *from = rh_sim_device_of(sender);
  rh_sim_device *to = rh_sim_device_of(receiver);
  const rh_link_scope scope = from == to                                     ? RH_SCOPE_SELF
                              : from->position.domain == to->position.domain ? RH_SCOPE_DOMAIN
                                                                             : RH_SCOPE_NETWORK;
  loader l = {flow, message_cost(sim, scope, bytes)};
  if (scope == RH_SCOPE_DOMAIN) {
    load(&l, &from->port, &from->port.out, (double)bytes, 0);
    load(&l, &to->port, &to->port.in, (double)bytes, 0);
  } else if (scope == RH_SCOPE_NETWORK) {
    load(&l, from->nic, &from->nic->out, (double)bytes, 1);
    load(&l, to->nic, &to->nic->in, (double)bytes, 1);
    load_spine(&l, from, to, (double)bytes);
  }
  keep_slowest(slowest, l.cost);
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

static volume volume_of(const rh_layout *layout, const rh_collective_desc *collective,
                        rh_algorithm algorithm) {
  const double bytes = collective->bytes;
  const double laps = rh_ring_laps(collective->kind);
  // Each of NCCL's two trees takes half the data, and a node has children in only one of them.
  const double tree = layout->domains > 2 ? laps * bytes : bytes;
  if (collective->kind == RH_THUNK_ALL_TO_ALL)
    return (volume){.block = bytes / layout->ranks};
  if (rh_is_rooted(collective->kind))
    return (volume){bytes, bytes};
  if (algorithm == RH_NVLS || algorithm == RH_NVLS_TREE)
    return (volume){bytes + (laps - 1) * bytes / layout->max_ranks, tree};
  if (algorithm == RH_TREE)
    return (volume){laps * bytes, tree};
  const double ring = laps * (bytes - bytes / layout->ranks);
  return (volume){ring, ring};
}

static inline double bytes_of(volume v, rh_load_term term) {
  if (term.kind == RH_TERM_PORT)
    return term.factor > 0 ? v.port - v.port / term.factor : v.port;
  if (term.kind == RH_TERM_NICS)
    return v.nics * term.factor;
  return term.kind == RH_TERM_MESSAGE ? v.block : v.block * term.factor;
}

static inline double messages_of(rh_load_term term, rh_link_kind link) {
  return term.kind == RH_TERM_NIC_BLOCKS ? term.factor
                                         : term.kind == RH_TERM_MESSAGE && link == RH_LINK_NIC;
}

static inline void load_term(void *state, const rh_ring_member *member, rh_link_kind link,
                             bool is_in, rh_load_term term) {
  loader *l = state;
  rh_link_pair *pair = rh_link_of(member->sim_device, link);
  load(l, pair, is_in ? &pair->in : &pair->out, bytes_of(l->volume, term), messages_of(term, link));
}

static loader begin_collective(const rh_machine *machine, const rh_layout *layout, rh_flow *flow,
                               const rh_match *match, rh_transfer_cost *cost) {
  const rh_signature *call = &match->signature;
  const rh_collective_desc collective = {call->kind, call->type, call->op,
                                         (double)match->calls[0]->op.bytes, call->method};
  *cost = rh_collective_cost(machine, layout, &collective);
  return (loader){flow, cost, volume_of(layout, &collective, cost->method.algorithm)};
}

// The cost was fitted to measurements, so no healthy link may need longer than its wire time.
static void end_collective(const loader *l) {
  for (uint32_t i = 0; l->longest > l->cost->wire_time && i < l->flow->demand_count; i++)
    l->flow->demands[i].amount *= l->cost->wire_time / l->longest;
}

static rh_status load_collective(rh_engine *engine, rh_flow *flow, const rh_match *match,
                                 rh_transfer_cost *cost) {
  const rh_ring_order *order;
  RH_TRY(rh_ring_order_find(engine, match->clique->key.devices, &order));
  loader l = begin_collective(engine->model.machine, &order->layout, flow, match, cost);
  rh_walk_collective(
      (rh_term_walk){load_term, &l, order, rh_simulation_of(engine)->has_spine_links},
      match->signature.kind, match->signature.root);
  end_collective(&l);
  return RH_OK;
}

static void load_copies(loader *l, const rh_class_demand *demand) {
  rh_link *link = demand->is_in ? &demand->pair->in : &demand->pair->out;
  double time = 0;
  double bytes = 0;
  for (size_t i = 0; i < demand->terms.count; i++) {
    const rh_load_term term = demand->terms.items[i];
    time += time_on(l, link, bytes_of(l->volume, term), messages_of(term, demand->pair->id.kind));
    bytes += bytes_of(l->volume, term);
  }
  note_longest(l, demand->pair, time);
  for (uint32_t copy = 0; time > 0 && copy < demand->copies; copy++)
    rh_flow_add_demand(l->flow, link, time, bytes);
}

static void load_class_of_messages(rh_simulation *sim, rh_flow *flow, const rh_match *match,
                                   const rh_class_load *class_load, rh_transfer_cost *slowest) {
  const uint64_t bytes = match->calls[0]->op.bytes;
  *slowest = match->signature.kind == RH_THUNK_SEND
                 ? (rh_transfer_cost){0}
                 : rh_message_cost(sim->machine, RH_SCOPE_SELF, 0);
  for (uint32_t i = 0; i < class_load->scope_count; i++)
    keep_slowest(slowest, message_cost(sim, class_load->scopes[i], bytes));
  for (size_t i = 0; i < class_load->demands.count; i++) {
    const rh_class_demand *demand = class_load->demands.items[i];
    const rh_link_scope scope =
        demand->pair->id.kind == RH_LINK_NVLINK ? RH_SCOPE_DOMAIN : RH_SCOPE_NETWORK;
    load_copies(&(loader){flow, message_cost(sim, scope, bytes), {.block = (double)bytes}}, demand);
  }
}

static RH_COLD rh_status load_class(rh_engine *engine, const rh_match *match, rh_flow **flow,
                                    rh_transfer_cost *cost) {
  rh_simulation *sim = rh_simulation_of(engine);
  const rh_class_load *class_load;
  RH_TRY(rh_class_load_find(engine, match, &class_load));
  if (class_load->root != match->signature.root)
    return RH_FAIL(RH_UNIMPLEMENTED, "the fold has another root for this call");
  RH_TRY(rh_flow_create(&sim->network, class_load->copies, flow));
  if (match->signature.kind == RH_THUNK_SEND || rh_is_routed(match->signature.kind)) {
    load_class_of_messages(sim, *flow, match, class_load, cost);
    return RH_OK;
  }
  loader l = begin_collective(sim->machine, &class_load->layout, *flow, match, cost);
  for (size_t i = 0; i < class_load->demands.count; i++)
    load_copies(&l, class_load->demands.items[i]);
  end_collective(&l);
  return RH_OK;
}

static inline rh_status load_links(rh_engine *engine, const rh_match *match, rh_flow **flow,
                                   rh_transfer_cost *cost) {
  rh_simulation *sim = rh_simulation_of(engine);
  const rh_thunk_kind kind = match->signature.kind;
  if (engine->state.fold)
    return load_class(engine, match, flow, cost);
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
  cost->margins = (rh_margins){0};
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
