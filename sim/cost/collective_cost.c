// docs/machines.md gives these formulae. Rates are in bytes a nanosecond. "Intra" is inside an
// NVLink domain, and "inter" is between domains.
#include "sim/cost/collective_cost.h"

#include <math.h>

#include "runtime/thunks/classes.h"

#define KIB 1024.0
#define INLINE_BYTES 192

// The stages that a chunk passes at a ring's two ends, beside one for each step.
#define END_STAGES 5

static const struct format {
  double inflation; // LL spends half of its bytes on flags, and LL128 eight in 128
  double slot;      // the payload of one place in a connection's queue
  double fill_size; // the chunk at which a stage takes half of its fill time
} formats[] = {[RH_LL] = {2, 32 * KIB, 16 * KIB},
               [RH_LL128] = {128.0 / 120, 576000, 64 * KIB},
               [RH_SIMPLE] = {1, 512 * KIB, 1024 * KIB}};

// One transfer, and the links as its protocol sees them.
typedef struct transfer {
  const rh_machine *machine;
  const rh_protocol_parameters *parameters;
  const struct format *format;
  rh_call_tuning tuning;
  rh_thunk_kind kind;
  double bytes, ranks, domains, max_ranks, nics;
  double intra_hop, intra_rate; // of one GPU
  double inter_rate;            // of one domain
  double proxies;               // how many messages a domain sends at once
} transfer;

// Rises from 0 towards 1, and is half way at `half`.
static double saturation(double amount, double half) {
  return amount > 0 ? amount / (amount + half) : 0;
}

// A smooth maximum of concurrent limits: near the greatest, and a little more where they are alike.
static double soft_max(double a, double b, double c) {
  a = a > 0 ? a * a : 0;
  b = b > 0 ? b * b : 0;
  c = c > 0 ? c * c : 0;
  return sqrt(sqrt(a * a + b * b + c * c));
}

static double domain_rate(const rh_machine *machine, double ranks) {
  const double rate = machine->nvlink_bandwidth / 1e9 * rh_mesh_share(machine, ranks);
  return machine->crowding > 0 && ranks > 2 ? rate * fmax(pow(2 / ranks, machine->crowding), 1e-9)
                                            : rate;
}

static transfer transfer_of(const rh_machine *machine, const rh_layout *layout,
                            const rh_collective_desc *collective, rh_call_tuning tuning) {
  const rh_protocol_parameters *parameters = &machine->protocols[tuning.method.protocol];
  const struct format *format = &formats[tuning.method.protocol];
  return (transfer){machine,
                    parameters,
                    format,
                    tuning,
                    collective->kind,
                    collective->bytes,
                    layout->ranks,
                    layout->domains,
                    layout->max_ranks,
                    layout->nics,
                    .intra_hop = machine->nvlink_hop_latency * parameters->hop_factor,
                    .intra_rate = domain_rate(machine, layout->max_ranks) * parameters->efficiency /
                                  format->inflation,
                    .inter_rate = layout->nics * rh_nic_rate(machine) / 1e9 *
                                  parameters->network_efficiency / format->inflation,
                    .proxies = fmax(layout->nics * machine->nic_concurrency, 1)};
}

// The time that a GPU takes to forward a chunk, before the pipeline is full.
static double stage_time(const transfer *t, double chunk) {
  return t->parameters->fill_time * saturation(chunk, t->format->fill_size);
}

// A tiny message goes with its descriptor, and the NIC must fetch a longer one. Past the eager size
// the receiver is asked first. That is a step, which is smoothed so that a fit can move it.
static double message_latency(const rh_machine *machine, double factor, double wire_bytes) {
  double excess = fmin(wire_bytes / fmax(machine->nic_eager_size, 1), 1e6);
  for (int squarings = 0; squarings < 3; squarings++)
    excess *= excess;
  return machine->nic_hop_latency * factor +
         (wire_bytes > INLINE_BYTES ? machine->nic_fetch_time : 0) +
         machine->nic_rendezvous_time * saturation(excess, 1);
}

static double inter_hop(const transfer *t, double chunk) {
  return message_latency(t->machine, t->parameters->network_hop_factor,
                         chunk * t->format->inflation) +
         chunk / (t->parameters->network_channel_bandwidth / 1e9);
}

static double setup_time(const transfer *t) {
  return t->machine->latency + t->parameters->latency +
         (t->tuning.channels - 1) * t->machine->channel_time;
}

static rh_transfer_cost cost_of(const transfer *t, double time, double wire_time) {
  return (rh_transfer_cost){t->tuning.method, fmax(time - wire_time, 0), wire_time,
                            t->format->inflation};
}

// The time of a byte on a ring's slowest link. In each channel a different GPU of the domain sends
// to the network, which takes load off the NVLinks.
static double ring_byte_time(const transfer *t) {
  if (t->domains == 1)
    return 1 / t->intra_rate;
  return fmax(1 / t->inter_rate, (t->max_ranks - 1) / t->max_ranks / t->intra_rate);
}

// Every step sends one message on each channel through NCCL's proxy threads. A ring's time is the
// greatest of its hop latencies, its bytes' time and those messages' time.
static rh_transfer_cost ring_cost(const transfer *t) {
  const rh_machine *machine = t->machine;
  const bool is_simple = t->tuning.method.protocol == RH_SIMPLE;
  const double laps = rh_ring_laps(t->kind);
  const double steps = laps * (t->ranks - 1);
  const double crossings = laps * (t->domains - 1);
  const double block = t->bytes / t->ranks;
  const double chunk = block / t->tuning.channels;
  // Simple sends a chunk of four slots as two slices.
  const double slice = fmin(chunk, t->format->slot * (is_simple ? 2 : 1));
  const double ends = t->kind == RH_THUNK_ALL_REDUCE   ? machine->ring.all_reduce_ends
                      : t->kind == RH_THUNK_ALL_GATHER ? machine->ring.all_gather_ends
                                                       : machine->ring.reduce_scatter_ends;
  const double wire = steps * block * ring_byte_time(t);
  const double serial_time = fmin(wire, (steps - crossings) * block / t->intra_rate +
                                            crossings * t->tuning.channels * slice / t->inter_rate);
  const double ending =
      t->domains == 1 ? ends * block / t->intra_rate : t->parameters->network_latency;
  double hops = (steps - crossings) * t->intra_hop + crossings * inter_hop(t, slice);
  // With two slices in flight, one moves while the other waits.
  if (is_simple)
    hops = sqrt(hops * hops + serial_time * serial_time) - serial_time;
  const double messages = t->domains == 1
                              ? 0
                              : steps * fmax(t->tuning.channels / t->proxies, 1) *
                                    fmax(chunk / t->format->slot / (is_simple ? 4 : 1), 1) *
                                    machine->nic_message_time *
                                    (is_simple ? machine->ring.simple_message_factor : 1);
  const double rest = soft_max(hops + (steps + END_STAGES) * stage_time(t, chunk),
                               wire - serial_time, messages - serial_time);
  return cost_of(t, setup_time(t) + ending + serial_time + rest, wire);
}

// The first chunk goes down the chain, and the rest follow it. Under LL a GPU is done once its data
// is queued, so calls overlap along the chain and a domain costs one hop.
static rh_transfer_cost chain_cost(const transfer *t) {
  const double chunk = fmin(t->bytes / t->tuning.channels, t->format->slot);
  const double round = chunk * t->tuning.channels;
  const double intra_hops = t->ranks - t->domains;
  // As measured on A100s, a chain in one domain falls 3% short of its links.
  const double wire = t->bytes * ring_byte_time(t) / (t->domains == 1 ? 0.97 : 1);
  const double intra =
      (t->tuning.method.protocol == RH_LL ? fmin(intra_hops, t->domains) : intra_hops) *
          t->intra_hop +
      intra_hops * (stage_time(t, chunk) + t->machine->ring.forwarding * round / t->intra_rate);
  const double inter =
      (t->domains - 1) * inter_hop(t, chunk) + fmax(t->domains - 2, 0) * round / t->inter_rate;
  return cost_of(t, setup_time(t) + intra + inter + wire, wire);
}

// Each of two trees carries half the data. An inner node sends it up once and down twice, and is a
// leaf of the other tree. Among fewer than four nodes none has two children.
static double tree_traffic(const transfer *t) {
  return fmin(t->domains, 4) / 2;
}

// Between two domains the trees are one stream each way, and nothing contends.
static double tree_inter_rate(const transfer *t) {
  return t->inter_rate * (t->domains > 2 ? t->machine->tree.network_efficiency : 1) /
         tree_traffic(t);
}

// The levels of a binary tree of the domains.
static double tree_depth(const transfer *t) {
  return t->domains > 1 ? ilogb(t->domains - 1) + 1 : 0;
}

// What the spine adds to one way through those levels, of which the upper join distant nodes.
static double spine_time(const transfer *t) {
  const double under_leaf =
      log2(fmax(t->machine->nodes_per_leaf / t->machine->nodes_per_domain, 1));
  return fmax(tree_depth(t) - ceil(under_leaf), 0) * t->machine->spine_latency;
}

// The time up a tree of domains and down again, with `round` bytes on all channels together.
static double tree_traversal(const transfer *t, double chunk, double round) {
  const double queueing =
      0.12 * fmax(t->tuning.channels / t->proxies - 1, 0) * t->machine->nic_message_time;
  const double forwarding =
      t->machine->tree.forwarding * (t->domains > 2 ? t->machine->tree.branching : 1);
  const double hop = inter_hop(t, chunk) + queueing + forwarding * round / tree_inter_rate(t);
  return 2 * (tree_depth(t) * hop + spine_time(t));
}

// Under LL128, NCCL halves the chunk until there are enough to fill the tree.
static double tree_chunk(const transfer *t) {
  const double share = t->bytes / t->tuning.channels;
  const double enough = (1 + ilogb(t->domains) + 0.1 * t->max_ranks) / t->max_ranks;
  double chunk = t->format->slot;
  while (t->tuning.method.protocol == RH_LL128 && chunk > 32 * KIB &&
         share / chunk < enough * (chunk > 128 * KIB ? 64 : 16))
    chunk /= 2;
  return fmin(chunk, share);
}

// Inside a domain the tree is a chain, whose links carry the data both ways. Only LL is limited by
// its message rate, because a proxy must check its every flag.
static rh_transfer_cost tree_cost(const transfer *t) {
  const rh_machine *machine = t->machine;
  const double chunk = tree_chunk(t);
  const double round = chunk * t->tuning.channels;
  const double intra =
      t->max_ranks > 1 ? 2 * t->bytes / (t->intra_rate * machine->tree.efficiency) : 0;
  const double wire = fmax(intra, t->domains > 1 ? t->bytes / tree_inter_rate(t) : 0);
  const double messages =
      t->domains > 1 && chunk > 0 && t->tuning.method.protocol == RH_LL
          ? (t->bytes - round) / chunk * tree_traffic(t) * machine->nic_message_time / t->proxies
          : 0;
  const double chain =
      2 * (t->max_ranks - 1) * (t->intra_hop * machine->tree.hop_factor + stage_time(t, chunk));
  return cost_of(
      t, setup_time(t) + chain + tree_traversal(t, chunk, round) + soft_max(wire, messages, 0),
      wire);
}

// Each block spreads or is gathered along a binomial tree, so a rank sends as much as in a ring but
// waits for few hops. Its kernel still works through a step for every rank.
static rh_transfer_cost pat_cost(const transfer *t) {
  const double block = t->bytes / t->ranks;
  const double chunk = fmin(block / t->tuning.channels, t->format->slot);
  const double wire = (t->ranks - 1) * block / (t->inter_rate * t->machine->pat.efficiency);
  const double latency = setup_time(t) + t->parameters->network_latency +
                         tree_depth(t) * inter_hop(t, chunk) + spine_time(t) +
                         t->ranks * t->machine->pat.rank_time;
  return cost_of(t, latency + wire, wire);
}

// Each GPU sends its data to the switch once, and its own share of the result. Across domains those
// shares climb a tree, in chunks of 32 KiB on 16 channels for each NIC.
static rh_transfer_cost nvls_cost(const transfer *t) {
  const rh_machine *machine = t->machine;
  double rate = machine->switch_reduction_bandwidth / 1e9 *
                fmin(t->max_ranks / (t->max_ranks + 1) * 9 / 8, 1);
  double latency = machine->switch_reduction_latency +
                   machine->switch_reduction_fill_time *
                       saturation(t->bytes, machine->switch_reduction_fill_size);
  if (t->domains > 1) {
    const double chunk = fmin(t->bytes / (16 * t->nics), 32 * KIB);
    rate = fmin(0.97 * rate, tree_inter_rate(t));
    latency += tree_traversal(t, chunk, chunk * 16 * t->nics);
  }
  return cost_of(t, latency + t->bytes / rate, t->bytes / rate);
}

// Small sends use LL and one channel, and take longer until they give way to Simple.
static double send_setup_time(const rh_machine *machine, double bytes) {
  return machine->latency + machine->send.latency +
         machine->send.fill_time * fmin(bytes / (48 * KIB), 1);
}

// Above 32 KiB a send takes two channels. Up to 192 bytes, some networks have the CPU copy it.
static double send_proxy_time(const rh_machine *machine, double bytes) {
  return machine->nic_message_time * machine->send.message_factor *
         (bytes <= INLINE_BYTES ? machine->send.tiny_factor : fmin(fmax(bytes / (32 * KIB), 1), 2));
}

// A GPU sends to its own domain and to the others at once.
static rh_transfer_cost all_to_all_cost(const transfer *t, double min_ranks) {
  const rh_machine *machine = t->machine;
  const double block = t->bytes / t->ranks;
  const double intra =
      (t->max_ranks - 1) * block / (t->intra_rate * machine->all_to_all.efficiency);
  const double inter = block * min_ranks * (t->ranks - min_ranks) /
                       (t->inter_rate * machine->all_to_all.network_efficiency);
  const double inside = intra + machine->all_to_all.own_block * block / t->intra_rate +
                        machine->all_to_all.fill_time *
                            saturation(block * t->max_ranks, machine->all_to_all.fill_size);
  const double latency = send_setup_time(machine, block) +
                         (t->max_ranks - 1) * machine->all_to_all.peer_time +
                         (t->domains > 1 ? message_latency(machine, 1, block) : 0);
  const double messages = (t->ranks - min_ranks) * send_proxy_time(machine, block);
  return cost_of(t, latency + soft_max(inside, sqrt(inter * inter + messages * messages), 0),
                 fmax(intra, inter));
}

rh_transfer_cost rh_tuned_cost(const rh_machine *machine, const rh_layout *layout,
                               const rh_collective_desc *collective, rh_call_tuning tuning) {
  const transfer t = transfer_of(machine, layout, collective, tuning);
  switch (tuning.method.algorithm) {
  case RH_DIRECT:
    return all_to_all_cost(&t, layout->min_ranks);
  case RH_TREE:
    return tree_cost(&t);
  case RH_PAT:
    return pat_cost(&t);
  case RH_RING:
    return rh_is_rooted(collective->kind) ? chain_cost(&t) : ring_cost(&t);
  default:
    return nvls_cost(&t);
  }
}

rh_transfer_cost rh_send_cost(const rh_machine *machine, bool is_network, double bytes) {
  rh_transfer_cost cost = {{RH_DIRECT, RH_SIMPLE}, send_setup_time(machine, bytes), .inflation = 1};
  if (is_network) {
    // The proxy's time is a part of the hop's, and the part that other messages must wait for.
    cost.nic_time = send_proxy_time(machine, bytes);
    cost.latency += fmax(message_latency(machine, 1, bytes) - cost.nic_time, 0);
    cost.wire_time =
        cost.nic_time + bytes / (rh_nic_rate(machine) / 1e9 * machine->send.network_efficiency);
    return cost;
  }
  cost.latency += machine->nvlink_hop_latency +
                  END_STAGES * machine->protocols[RH_SIMPLE].fill_time *
                      saturation(bytes / rh_domain_channels(machine), formats[RH_SIMPLE].fill_size);
  cost.wire_time = bytes / (domain_rate(machine, 2) * machine->send.efficiency);
  return cost;
}
