// The parameters are those of NCCL 2.29.2's tuning model (src/graph/tuning.cc and src/enqueue.cc),
// the release to which the presets were fitted. They are in its own units: microseconds and GB/s.
// Each triple is either LL, LL128 and Simple, or one, two and more nodes.
#include "sim/cost/nccl_tuning.h"

#include <math.h>

#include "runtime/thunks/classes.h"

static const struct generation {
  double channels; // what NCCL's search finds in one node; twice as many run
  double ll_limit;
  double ring_ll128_limit[3]; // these four are for each channel
  double tree_ll128_limit[3];
  double tree_limit[3];
  double nvls_tree_limit[3];
} generations[] = {
    [RH_VOLTA] = {6, 39, {20, 20, 20}, {20, 20, 20}, {26.5, 18.5, 10}, {0, 57.7, 45.5}},
    [RH_AMPERE] = {12, 87.7, {20, 20, 20}, {20, 20, 20}, {24, 23.6, 17.8}, {0, 57.7, 45.5}},
    [RH_HOPPER] =
        {12, 141, {36.7, 36.7, 36.7}, {36.7, 36.7, 29}, {38.7, 41.4, 36}, {0, 57.7, 45.5}},
    [RH_BLACKWELL] =
        {16, 282, {34.5, 34.6, 34.5}, {55.6, 31.67, 20}, {70, 42.8, 24}, {0, 96, 43.8}},
};

// A tree's bandwidth in tenths, for 64 bytes, 128 bytes and so on.
static const uint8_t tree_tenths[3][24] = {
    {10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10, 10},
    {10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10, 10},
    {9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9, 9}};

enum {
  MOST_CHANNELS = 32,
  MOST_FP8_RING_RANKS = 8,
  MOST_SWITCH_BLOCKS = 32 // the ranks of an all-gather or reduce-scatter under NVLS
};

// What NCCL's search of the topology would find.
typedef struct graph {
  const rh_machine *machine;
  const rh_layout *layout;
  const rh_collective_desc *collective;
  rh_method forced;
  const struct generation *generation;
  size_t scale; // the index into a triple by nodes
  bool is_pcie;
  double channels;
  double running_channels;
  double ring_speed; // of one channel
  double tree_speed;
  double nic_speed;
  double ll_limit;
} graph;

static double searched_channels(const rh_machine *machine) {
  return machine->fabric == RH_FABRIC_PCIE ? 2 : generations[(size_t)machine->generation].channels;
}

double rh_domain_channels(const rh_machine *machine) {
  return 2 * searched_channels(machine);
}

static graph graph_of(const rh_machine *machine, const rh_layout *layout,
                      const rh_collective_desc *collective) {
  static const double ll_limits[2][3] = {{0, 39, 20.4}, {0, 22.5, 19}};
  const rh_method own = collective->forced;
  const rh_method forced = {own.algorithm ? own.algorithm : machine->forced.algorithm,
                            own.protocol ? own.protocol : machine->forced.protocol};
  graph g = {machine,
             layout,
             collective,
             forced,
             &generations[(size_t)machine->generation],
             .scale = RH_MIN_OF(layout->domains - 1, 2)};
  const double inside = layout->max_ranks > 1 ? machine->nvlink_bandwidth *
                                                    rh_mesh_share(machine, layout->max_ranks) / 1e9
                                              : INFINITY;
  g.is_pcie = machine->fabric == RH_FABRIC_PCIE;
  g.channels = searched_channels(machine);
  g.ring_speed = g.tree_speed = inside / g.channels;
  g.nic_speed = 0.96 * machine->nic_bandwidth * rh_nics_per_link(machine) / 1e9;
  g.ll_limit = g.scale ? ll_limits[machine->is_amd != 0][g.scale] : g.generation->ll_limit;
  g.running_channels = 2 * g.channels;
  if (layout->domains == 1)
    return g;
  g.channels = fmin(layout->nics, g.channels);
  g.ring_speed = fmin(g.nic_speed * layout->nics, inside) / g.channels;
  g.tree_speed = layout->domains == 2 ? fmin(2 * g.ring_speed, inside / g.channels) : g.ring_speed;
  // A fast channel is split in two, except where Hopper already has many.
  if (g.ring_speed >= 25 &&
      !(machine->generation >= RH_HOPPER && g.ring_speed < 50 && g.channels > 4)) {
    g.channels *= 2;
    g.ring_speed /= 2;
    g.tree_speed /= 2;
  }
  g.running_channels = machine->nic_channels > 0
                           ? fmin(machine->nic_channels * layout->nics, MOST_CHANNELS)
                           : 2 * g.channels;
  return g;
}

static double network_hop(const graph *g, rh_protocol protocol, double hop) {
  return hop + g->machine->nic_reported_latency / 1e3 * (protocol == RH_SIMPLE ? 2 : 1);
}

static double tree_hop(const graph *g, rh_protocol protocol, bool is_network) {
  static const double hops[3][3] = {{0.6, 1.25, 4}, {1, 1.9, 4}, {5, 8.5, 14}};
  const double hop = protocol == RH_SIMPLE && g->machine->has_old_tuning != 0
                         ? 28
                         : hops[is_network ? 2 : g->is_pcie][protocol - RH_LL];
  return is_network ? network_hop(g, protocol, hop) : hop;
}

static double ring_estimate(const graph *g, rh_protocol protocol) {
  static const double bases[3] = {6.6, 14, 8.4};
  static const double hops[3][3] = {{0.6, 1.9, 3.4}, {1, 2.5, 5.7}, {2.7, 4, 14}};
  const size_t p = protocol - RH_LL;
  const double ranks = g->layout->ranks;
  const double whole = g->channels * g->ring_speed;
  const double speeds[3] = {
      fmin(whole / 2, g->ll_limit),
      fmin(0.92 * whole, g->channels * g->generation->ring_ll128_limit[g->scale]), whole};
  const double wire = g->collective->bytes / 1e3 / speeds[p];
  const double far = g->layout->max_ranks == 1 ? tree_hop(g, protocol, true)
                                               : network_hop(g, protocol, hops[2][p]);
  double near = hops[g->is_pcie][p];
  if (rh_is_rooted(g->collective->kind))
    return bases[p] + (g->scale ? far : near) + wire;
  if (g->scale)
    near = fmax(near, (g->machine->is_amd != 0 ? 2 : 1) * (protocol == RH_SIMPLE ? 3 : 1));
  const double laps = rh_ring_laps(g->collective->kind);
  double latency =
      bases[p] + laps * ((ranks - g->layout->domains) * near + (g->layout->domains - 1) * far);
  if (g->scale && laps == 2 && protocol == RH_SIMPLE &&
      g->collective->bytes >= 64 * g->running_channels * ranks)
    latency *= g->machine->generation == RH_VOLTA ? 1.9 : 1.4;
  return latency + wire * laps * (ranks - 1) / ranks;
}

// A plain tree's correction ends one size sooner than NVLSTree's.
static double tree_share(const graph *g, rh_algorithm algorithm, rh_protocol protocol) {
  const size_t size = (size_t)ilogb(fmax(g->collective->bytes / 64, 1));
  return size + (algorithm == RH_TREE) < RH_LENGTH(tree_tenths[0])
             ? tree_tenths[protocol - RH_LL][size] / 10.0
             : 1;
}

// A balanced tree needs two GPUs at each NIC. From Hopper on, NCCL gives that up where each GPU has
// a NIC that the others reach only through a CPU, as on a GH200. That also rules out LL128.
static bool has_balanced_tree(const graph *g) {
  const rh_machine *machine = g->machine;
  return g->layout->min_ranks > 1 &&
         !(g->scale && machine->generation >= RH_HOPPER && machine->nic_has_ll128 == 0 &&
           g->layout->nics >= g->layout->max_ranks);
}

static double tree_estimate(const graph *g, rh_protocol protocol) {
  const double bases[3] = {6.8, 14, g->machine->has_old_tuning != 0 ? 0 : 8.4};
  const size_t p = protocol - RH_LL;
  const double whole =
      g->channels * fmin(0.92 * g->tree_speed, g->generation->tree_limit[g->scale]);
  const double speeds[3] = {fmin(whole / 3.8, g->ll_limit),
                            fmin(whole * (g->scale ? 120.0 / 128 : 7.0 / 9),
                                 g->channels * g->generation->tree_ll128_limit[g->scale]),
                            whole};
  const double share = tree_share(g, RH_TREE, protocol) * (has_balanced_tree(g) ? 1 : 0.85);
  return bases[p] +
         2 * ((g->layout->max_ranks - 1) * tree_hop(g, protocol, false) +
              ilogb(g->layout->domains) * tree_hop(g, protocol, true)) +
         2 * g->collective->bytes / 1e3 / (speeds[p] * share);
}

// PAT runs on the tree's channels.
static double pat_estimate(const graph *g) {
  return 8 + ilogb(g->layout->domains) * tree_hop(g, RH_SIMPLE, true) / 3.5 +
         2.8 * g->layout->ranks + g->collective->bytes / 1e3 / (0.75 * g->channels * g->tree_speed);
}

// Fewer than eight GPUs cannot keep the switch busy.
static double nvls_estimate(const graph *g) {
  const double ranks = g->layout->ranks;
  double speed = g->machine->switch_reduction_bandwidth / 1e9 * fmin(g->layout->min_ranks / 8.0, 1);
  if (g->collective->kind != RH_THUNK_ALL_REDUCE)
    speed *= (ranks - 1) / ranks * (ranks - 1) / ranks;
  if (g->scale)
    speed = fmin(speed, g->layout->nics * ranks / (2 * (ranks - 1)) *
                            fmin(g->nic_speed * (g->layout->domains == 2 ? 2 : 1),
                                 g->generation->nvls_tree_limit[g->scale]));
  // NCCL corrects Blackwell beside an x86 CPU. Its racks of NVLink have Grace CPUs.
  if (g->scale && g->machine->generation == RH_BLACKWELL && g->machine->nodes_per_domain == 1)
    speed *= tree_share(g, RH_NVLS_TREE, RH_SIMPLE);
  return 25 + 2 * ilogb(g->layout->domains) * network_hop(g, RH_SIMPLE, 20.9) +
         g->collective->bytes / 1e3 / speed;
}

static bool switch_can_reduce(rh_type type, rh_reduction op) {
  if (type == RH_F32 || type == RH_F64)
    return op == RH_SUM;
  return (op == RH_SUM || op == RH_MIN || op == RH_MAX) &&
         (type == RH_I32 || type == RH_U32 || type == RH_I64 || type == RH_U64 || type == RH_F16 ||
          type == RH_BF16);
}

static bool switch_can_do(const graph *g) {
  const rh_collective_desc *collective = g->collective;
  if (g->machine->switch_reduction_bandwidth == 0 || g->machine->fabric != RH_FABRIC_SWITCH ||
      g->layout->min_ranks < 2 || rh_is_rooted(collective->kind) ||
      (collective->kind != RH_THUNK_ALL_REDUCE &&
       (g->scale || g->layout->ranks > MOST_SWITCH_BLOCKS)))
    return false;
  return collective->kind == RH_THUNK_ALL_GATHER ||
         switch_can_reduce(collective->type, collective->op);
}

// NCCL scales an average's input, which PAT cannot. It came with release 2.23.
static bool pat_can_do(const graph *g) {
  const rh_collective_desc *collective = g->collective;
  return g->layout->max_ranks == 1 && g->machine->has_old_tuning == 0 &&
         (collective->kind == RH_THUNK_ALL_GATHER ||
          (collective->kind == RH_THUNK_REDUCE_SCATTER && collective->op != RH_AVG));
}

// A ring rounds at every rank, so a long one is the last choice for reducing 8-bit floats.
static double ring_penalty(const graph *g) {
  const rh_collective_desc *collective = g->collective;
  const bool is_fp8 = collective->type == RH_F8E4M3 || collective->type == RH_F8E5M2;
  return is_fp8 && rh_is_reducing_collective(collective->kind) &&
                 g->layout->ranks > MOST_FP8_RING_RANKS
             ? 1024
             : 1;
}

static bool is_allowed(const graph *g, rh_protocol protocol) {
  if (g->forced.protocol != RH_ANY_PROTOCOL)
    return protocol == g->forced.protocol;
  return protocol != RH_LL128 || (!g->is_pcie && (!g->scale || g->machine->nic_has_ll128 != 0));
}

typedef struct choice {
  rh_method method;
  double estimate;
} choice;

static void consider(choice *best, rh_method method, double estimate) {
  if (estimate < best->estimate)
    *best = (choice){method, estimate};
}

// A forced algorithm that the collective cannot use leaves the choice open.
static rh_method choose(const graph *g) {
  const rh_method nvls = {g->scale ? RH_NVLS_TREE : RH_NVLS, RH_SIMPLE};
  const bool is_all_reduce = g->collective->kind == RH_THUNK_ALL_REDUCE;
  const rh_algorithm forced = g->forced.algorithm;
  if ((forced == RH_NVLS || forced == RH_NVLS_TREE) && switch_can_do(g))
    return nvls;
  const bool is_tree_forced = is_all_reduce && forced == RH_TREE;
  choice best = {{RH_RING, RH_SIMPLE}, INFINITY};
  for (rh_protocol protocol = RH_LL; protocol <= RH_SIMPLE; protocol++) {
    if (is_allowed(g, protocol) && !is_tree_forced)
      consider(&best, (rh_method){RH_RING, protocol}, ring_penalty(g) * ring_estimate(g, protocol));
    if (is_allowed(g, protocol) && is_all_reduce && forced != RH_RING)
      consider(&best, (rh_method){RH_TREE, protocol}, tree_estimate(g, protocol));
  }
  if (forced == RH_RING || is_tree_forced || !is_allowed(g, RH_SIMPLE))
    return best.method;
  if (g->layout->min_ranks > 2 && switch_can_do(g))
    consider(&best, nvls, nvls_estimate(g));
  if (pat_can_do(g))
    consider(&best, (rh_method){RH_PAT, RH_SIMPLE}, pat_estimate(g));
  return best.method;
}

rh_call_tuning rh_tune_collective(const rh_machine *machine, const rh_layout *layout,
                                  const rh_collective_desc *collective) {
  // A channel is dropped unless each of its threads has a few words to move.
  static const double least_bytes[3] = {512 * 8, 640 * 8, 512 * 64};
  if (collective->kind == RH_THUNK_ALL_TO_ALL)
    return (rh_call_tuning){{RH_DIRECT, RH_SIMPLE}, rh_domain_channels(machine)};
  const graph g = graph_of(machine, layout, collective);
  const rh_method method = choose(&g);
  const double least =
      least_bytes[method.protocol - RH_LL] *
      (method.algorithm == RH_RING && method.protocol == RH_LL ? layout->ranks : 1);
  return (rh_call_tuning){method,
                          fmax(fmin(g.running_channels, floor(collective->bytes / least)), 1)};
}
