#include "sim/model/link_classes.h"

#include <assert.h>

#include "runtime/context/context.h"
#include "runtime/job/thunk.h"

// What one transfer puts on one link.
typedef struct tally {
  uint64_t terms[2]; // a hash of their sequence, out and in; 0 if there is none
  uint32_t members;  // of the group, on this link
} tally;

// One transfer among one group of devices.
typedef struct transfer {
  const rh_machine *machine;
  const rh_fold *fold;
  const rh_fold_links *links;
  const rh_exchange *exchange;
  rh_ring_order order;              // for messages it is the order of ranks, and has no layout
  uint32_t *devices;                // by member
  tally *tallies[RH_LINK_LEAF + 1]; // by member, by NIC and by leaf
  int32_t root;
  rh_link_scope scopes[RH_SCOPE_NETWORK + 1];
  uint32_t scope_count;
} transfer;

static uint64_t bits_of(double number) {
  uint64_t bits;
  memcpy(&bits, &number, sizeof bits);
  return bits;
}

static rh_link_kind last_kind(const rh_fold_links *links) {
  return links->partitions[RH_LINK_LEAF] ? RH_LINK_LEAF : RH_LINK_NIC;
}

static tally *tally_of(const transfer *t, size_t member, rh_link_kind link) {
  return &t->tallies[link][link == RH_LINK_NVLINK
                               ? member
                               : t->links->partitions[link]->block_of[t->devices[member]]];
}

static bool sends_messages(const rh_exchange *exchange) {
  return exchange->source_of || rh_is_message(exchange->thunk->info.kind);
}

static rh_link_scope scope_between(const rh_ring_member *from, const rh_ring_member *to) {
  return from == to                                     ? RH_SCOPE_SELF
         : from->position.domain == to->position.domain ? RH_SCOPE_DOMAIN
                                                        : RH_SCOPE_NETWORK;
}

RH_WALK walk_message(transfer *t, rh_term_walk w, const rh_ring_member *from,
                     const rh_ring_member *to) {
  const rh_link_scope scope = scope_between(from, to);
  const rh_load_term term = {RH_TERM_MESSAGE};
  uint32_t kept = 0;
  for (uint32_t i = 0; i < t->scope_count; i++)
    if (t->scopes[i] != scope)
      t->scopes[kept++] = t->scopes[i];
  t->scopes[kept] = scope;
  t->scope_count = kept + 1;
  if (scope == RH_SCOPE_SELF)
    return;
  w.visit(w.state, from, scope == RH_SCOPE_DOMAIN ? RH_LINK_NVLINK : RH_LINK_NIC, false, term);
  w.visit(w.state, to, scope == RH_SCOPE_DOMAIN ? RH_LINK_NVLINK : RH_LINK_NIC, true, term);
  if (scope == RH_SCOPE_NETWORK)
    rh_walk_spine(w, from, to, term);
}

static uint32_t rank_of(const transfer *t, uint32_t device) {
  return device == RH_NONE ? RH_NONE
                           : t->fold->groupings.items[t->exchange->grouping].rank_of[device];
}

RH_WALK walk(transfer *t, rh_term_walk w) {
  const rh_ring_member *members = t->order.members;
  w.order = &t->order;
  w.has_spine_links = last_kind(t->links) == RH_LINK_LEAF;
  t->scope_count = 0;
  if (!sends_messages(t->exchange)) {
    rh_walk_collective(w, t->exchange->thunk->info.kind, t->root);
    return;
  }
  if (!t->exchange->source_of) {
    walk_message(t, w, &members[0], &members[t->order.layout.ranks - 1]);
    return;
  }
  for (uint32_t rank = 0; rank < t->order.layout.ranks; rank++) {
    const uint32_t source = rank_of(t, t->exchange->source_of[t->devices[rank]]);
    if (source != RH_NONE)
      walk_message(t, w, &members[source], &members[rank]);
  }
}

static inline void add_to_tally(void *state, const rh_ring_member *member, rh_link_kind link,
                                bool is_in, rh_load_term term) {
  const transfer *t = state;
  uint64_t *terms = &tally_of(t, (size_t)(member - t->order.members), link)->terms[is_in];
  *terms = rh_color_with(*terms + term.kind, bits_of(term.factor));
}

// All ranks of a call that runs name one root, so any may be asked.
static int32_t root_of(const transfer *t, const rh_device_list *group) {
  return t->exchange->thunk->class->is_rooted
             ? (int32_t)rank_of(t, t->exchange->peer_of[rh_fold_flatten(t->fold, group->ids[0])])
             : -1;
}

// For a send, `group` is its sender and then any other device that receives it.
static void tally_group(transfer *t, const rh_device_list *group) {
  t->root = root_of(t, group);
  if (sends_messages(t->exchange)) {
    t->order.layout = (rh_layout){group->count};
    for (uint32_t rank = 0; rank < group->count; rank++)
      t->order.members[rank] =
          (rh_ring_member){.position = rh_position_of(t->machine, group->ids[rank]), .rank = rank};
  } else {
    rh_ring_order_fill(&t->order, t->machine, group);
  }
  for (uint32_t i = 0; i < group->count; i++) {
    t->devices[i] = rh_fold_flatten(t->fold, group->ids[t->order.members[i].rank]);
    for (rh_link_kind link = 0; link <= last_kind(t->links); link++)
      *tally_of(t, i, link) = (tally){0};
  }
  for (uint32_t i = 0; i < group->count; i++)
    for (rh_link_kind link = 0; link <= last_kind(t->links); link++)
      tally_of(t, i, link)->members++;
  walk(t, (rh_term_walk){add_to_tally, t});
}

static rh_status open_transfer(rh_fold *fold, const rh_machine *machine, rh_fold_links *links) {
  uint32_t largest = 2;
  transfer *t;
  for (size_t i = 0; i < fold->exchanges.count; i++) {
    const rh_thunk *thunk = fold->exchanges.items[i].thunk;
    if (!thunk->class->is_message)
      largest = RH_MAX_OF(largest, thunk->clique_def->groups->largest);
  }
  RH_TRY(RH_NEW(&fold->arena, t, 1));
  *t = (transfer){machine, fold, links};
  links->scratch = t;
  RH_TRY(RH_NEW(&fold->arena, t->order.members, largest));
  RH_TRY(RH_NEW(&fold->arena, t->devices, largest));
  for (rh_link_kind link = 0; link <= last_kind(links); link++)
    RH_TRY(RH_NEW(&fold->arena, t->tallies[link],
                  link == RH_LINK_NVLINK ? largest : links->partitions[link]->block_count));
  return RH_OK;
}

// The numbers of the links of one node or pod, while its devices are walked.
typedef struct numbering {
  uint32_t *numbers; // plus 1; those up to `first` are of earlier nodes or pods
  uint32_t owner;
  uint32_t first;
} numbering;

static void assign(rh_partition *partition, numbering *n, uint32_t device, uint32_t owner,
                   uint32_t index) {
  if (owner != n->owner)
    *n = (numbering){n->numbers, owner, partition->block_count};
  if (n->numbers[index] <= n->first)
    n->numbers[index] = ++partition->block_count;
  partition->block_of[device] = n->numbers[index] - 1;
}

// A link that a fault names is a class of its own, so that it is known whether it carried anything.
static uint64_t describe_links(const rh_machine *machine, const rh_job *job, rh_device_id id) {
  uint64_t fact = 0;
  for (rh_link_kind kind = RH_LINK_NVLINK; kind <= RH_LINK_LEAF; kind++) {
    const rh_link_id link = rh_link_id_of(machine, id, kind);
    fact = rh_color_with(fact, bits_of(rh_slowness_of(machine, job, link)));
    for (size_t i = 0; i < job->faults.count; i++)
      if (rh_fault_slows(machine, &job->faults.items[i], link))
        fact = rh_color_with(fact, i);
  }
  return fact;
}

static rh_status find_links(rh_fold *fold, rh_arena *scratch, const rh_machine *machine,
                            rh_fold_links *links) {
  const rh_device_list *all = fold->job->assignment.devices;
  bool may_differ = machine->overrides.links.count;
  for (size_t i = 0; i < fold->job->faults.count; i++)
    may_differ |= fold->job->faults.items[i].kind == RH_FAULT_SLOW_LINK;
  numbering nics = {0};
  numbering leaves = {0};
  RH_TRY(RH_NEW(scratch, nics.numbers, (size_t)machine->nic_count));
  RH_TRY(RH_NEW(scratch, leaves.numbers, (size_t)machine->nic_count));
  RH_TRY(rh_fold_add_partition(fold, &links->partitions[RH_LINK_NIC]));
  if (rh_has_spine_links(machine))
    RH_TRY(rh_fold_add_partition(fold, &links->partitions[RH_LINK_LEAF]));
  for (uint32_t i = 0; i < all->count; i++) {
    const uint32_t d = rh_device_list_position(all, i);
    const rh_position at = rh_position_of(machine, all->ids[d]);
    assign(links->partitions[RH_LINK_NIC], &nics, d, at.node, at.nic);
    if (links->partitions[RH_LINK_LEAF])
      assign(links->partitions[RH_LINK_LEAF], &leaves, d, at.pod,
             machine->has_rails > 0 ? at.nic : 0);
    if (may_differ)
      fold->colors[d] =
          rh_color_with(fold->colors[d], describe_links(machine, fold->job, all->ids[d]));
  }
  return RH_OK;
}

static void color_by_messages(rh_fold *fold, const transfer *t) {
  const rh_device_id *ids = fold->job->assignment.devices->ids;
  for (uint32_t d = 0; d < fold->device_count; d++) {
    if (t->exchange->peer_of[d] == RH_NONE)
      continue;
    const rh_position from = rh_position_of(t->machine, ids[d]);
    const rh_position to = rh_position_of(t->machine, ids[t->exchange->peer_of[d]]);
    const bool crosses_spine = last_kind(t->links) == RH_LINK_LEAF && from.pod != to.pod;
    fold->colors[d] =
        rh_color_with(fold->colors[d], from.domain == to.domain ? 0 : 1 + (uint64_t)crosses_spine);
  }
}

// Groups that lie a whole number of domains and pods apart have the same loads.
static rh_key key_of_shape(const transfer *t, const rh_device_list *group, uint64_t period) {
  const uint64_t lowest = (uint64_t)group->ids[rh_device_list_position(group, 0)].value;
  const uint64_t base = lowest - lowest % period;
  uint64_t hash = (uint64_t)root_of(t, group);
  for (uint32_t rank = 0; rank < group->count; rank++) {
    const uint32_t *sources = t->exchange->source_of;
    const uint64_t source =
        sources ? rank_of(t, sources[rh_fold_flatten(t->fold, group->ids[rank])]) : 0;
    hash = rh_color_with(hash, source << 32 | ((uint64_t)group->ids[rank].value - base));
  }
  return (rh_key){hash, group->count};
}

// A sum of floats depends on its order, so the whole sequence of terms on a link counts.
static void describe_ranks(transfer *t, const rh_device_list *group, uint64_t *facts) {
  tally_group(t, group);
  uint64_t shared = rh_key_of_bytes(&t->order.layout, sizeof t->order.layout, 0).low;
  shared = rh_color_with(shared, (uint64_t)t->root);
  for (uint32_t i = 0; i < t->scope_count; i++)
    shared = rh_color_with(shared, t->scopes[i]);
  for (uint32_t i = 0; i < group->count; i++) {
    uint64_t fact = shared;
    for (rh_link_kind link = 0; link <= last_kind(t->links); link++) {
      const tally *on = tally_of(t, i, link);
      fact = rh_color_with(rh_color_with(fact + on->members, on->terms[0]), on->terms[1]);
    }
    facts[t->order.members[i].rank] = fact;
  }
}

static rh_status color_by_collective(rh_fold *fold, rh_arena *scratch, transfer *t) {
  const rh_machine *machine = t->machine;
  const rh_device_groups *groups = t->exchange->thunk->clique_def->groups;
  const double period = rh_gpus_in_use(machine) * machine->nodes_per_domain *
                        (last_kind(t->links) == RH_LINK_LEAF ? machine->nodes_per_leaf : 1);
  rh_map shapes = {0};
  for (uint32_t g = 0; g < groups->count; g++) {
    const rh_device_list *group = groups->groups[g];
    const rh_key key = key_of_shape(t, group, (uint64_t)RH_MIN_OF(period, 0x1p32));
    uint64_t *facts = rh_map_get(&shapes, key);
    if (!facts) {
      RH_TRY(RH_NEW(scratch, facts, group->count));
      RH_TRY(rh_map_put(&shapes, scratch, key, facts));
      describe_ranks(t, group, facts);
    }
    for (uint32_t rank = 0; rank < group->count; rank++) {
      uint64_t *color = &fold->colors[rh_fold_flatten(fold, group->ids[rank])];
      *color = rh_color_with(*color, facts[rank]);
    }
  }
  return RH_OK;
}

static rh_status color(rh_fold *fold, rh_arena *scratch, const rh_machine *machine) {
  rh_fold_links *links;
  RH_TRY(RH_NEW(&fold->arena, links, 1));
  fold->model = links;
  RH_TRY(find_links(fold, scratch, machine, links));
  RH_TRY(open_transfer(fold, machine, links));
  transfer *t = links->scratch;
  for (size_t i = 0; i < fold->exchanges.count; i++) {
    t->exchange = &fold->exchanges.items[i];
    rh_arena_free(scratch);
    if (t->exchange->thunk->info.kind == RH_THUNK_SEND)
      color_by_messages(fold, t);
    else if (t->exchange->thunk->info.kind != RH_THUNK_RECV)
      RH_TRY(color_by_collective(fold, scratch, t));
  }
  return RH_OK;
}

rh_status rh_color_by_links(const rh_engine *engine, rh_fold *fold) {
  rh_arena scratch = {0};
  const rh_status status = color(fold, &scratch, engine->model.machine);
  rh_arena_free(&scratch);
  return status;
}

typedef struct builder {
  rh_engine *engine;
  transfer *transfer;
  rh_class_load *load;
  rh_map demands; // by link and terms
  rh_status status;
} builder;

static uint32_t links_in_class(const transfer *t, uint32_t device, rh_link_kind link) {
  const rh_partition *partition = t->links->partitions[link];
  const uint32_t class_number = t->fold->class_of[device];
  return partition ? partition->class_sizes[partition->block_class_of[class_number]]
                   : t->fold->classes.items[class_number].size;
}

// Counts a link of the transfer, once. Afterwards its tally has 1 + the number of each demand for
// whose terms it is to be the example.
static rh_status count_link(builder *b, uint32_t member, rh_link_kind link) {
  const transfer *t = b->transfer;
  rh_arena *arena = &b->engine->state.arena;
  tally *on = tally_of(t, member, link);
  for (size_t is_in = 0; on->members && is_in < 2; is_in++) {
    const uint64_t terms = on->terms[is_in];
    if (!terms)
      continue;
    rh_link_pair *pair = rh_link_of(rh_sim_device_for(b->engine, t->devices[member]), link);
    rh_class_demand *demand;
    RH_TRY(RH_ENSURE(&b->demands, arena, rh_key_of(is_in ? &pair->in : &pair->out, terms), demand));
    on->terms[is_in] = demand->pair ? 0 : b->load->demands.count + 1;
    if (!demand->pair) {
      *demand =
          (rh_class_demand){pair, is_in, .links = links_in_class(t, t->devices[member], link)};
      RH_TRY(RH_PUSH(arena, b->load->demands, demand));
    }
    demand->copies++;
  }
  on->members = 0;
  return RH_OK;
}

static inline void keep_term(void *state, const rh_ring_member *member, rh_link_kind link,
                             bool is_in, rh_load_term term) {
  builder *b = state;
  const uint64_t number =
      tally_of(b->transfer, (size_t)(member - b->transfer->order.members), link)->terms[is_in];
  if (number && !rh_failed(b->status))
    b->status = RH_PUSH(&b->engine->state.arena, b->load->demands.items[number - 1]->terms, term);
}

// The links of a class are loaded alike, so they share evenly what all the transfers ask of them.
static rh_status build(builder *b, const rh_device_list *group, uint32_t transfers) {
  transfer *t = b->transfer;
  rh_class_load *load = b->load;
  tally_group(t, group);
  for (uint32_t i = 0; i < group->count; i++)
    for (rh_link_kind link = 0; link <= last_kind(t->links); link++)
      RH_TRY(count_link(b, i, link));
  walk(t, (rh_term_walk){keep_term, b});
  for (size_t i = 0; i < load->demands.count; i++) {
    rh_class_demand *demand = load->demands.items[i];
    const uint64_t in_job = (uint64_t)demand->copies * transfers;
    assert(in_job % demand->links == 0);
    demand->copies = (uint32_t)(in_job / demand->links);
    load->copies += demand->copies;
  }
  load->layout = t->order.layout;
  load->root = t->root;
  load->scope_count = t->scope_count;
  memcpy(load->scopes, t->scopes, sizeof load->scopes);
  return b->status;
}

rh_status rh_class_load_find(rh_engine *engine, const rh_match *match, const rh_class_load **load) {
  const rh_fold *fold = engine->state.fold;
  const rh_call *call = match->calls[0];
  const rh_fold_member *member = call->communicator->member;
  const uint32_t exchange = fold->exchange_of[call->op.site.thunk->info.index];
  rh_class_load *found;
  RH_TRY(RH_ENSURE(&rh_simulation_of(engine)->class_loads, &engine->state.arena,
                   rh_key_of(member, exchange), found));
  *load = found;
  if (found->is_built)
    return RH_OK;
  found->is_built = true;
  builder b = {engine, ((const rh_fold_links *)fold->model)->scratch, found};
  b.transfer->exchange = &fold->exchanges.items[exchange];
  const uint32_t transfers = rh_match_weight(engine, match);
  if (!rh_call_is_message(call))
    return build(&b, member->key.devices, transfers);
  const rh_device_id ends[] = {member->device, member->key.devices->ids[call->peer.value]};
  return build(&b, &(rh_device_list){.ids = ends, .count = ends[0].value == ends[1].value ? 1 : 2},
               transfers);
}
