#include "sim/cost.h"

#include <math.h>

#include "mock/routes.h"
#include "runtime/context.h"

static double time_at(double amount, double rate) {
  return amount / rate * 1e9;
}

static int32_t node_of(const rh_machine *machine, rh_device_id device) {
  return device.value / (int32_t)machine->gpus_per_node;
}

bool rh_same_node(const rh_machine *machine, rh_device_id a, rh_device_id b) {
  return node_of(machine, a) == node_of(machine, b);
}

rh_spread rh_spread_of(const rh_machine *machine, const rh_device_list *devices) {
  rh_spread spread = {.ranks = devices->count, .fewest = devices->count};
  uint32_t on_node = 0;
  for (uint32_t i = 0; i < devices->count; i++) {
    on_node++;
    if (i + 1 < devices->count &&
        rh_same_node(machine, devices->ids[rh_device_list_position(devices, i)],
                     devices->ids[rh_device_list_position(devices, i + 1)]))
      continue;
    spread.nodes++;
    spread.fewest = RH_LESSER(spread.fewest, on_node);
    spread.most = RH_GREATER(spread.most, on_node);
    on_node = 0;
  }
  return spread;
}

double rh_kernel_cost(const rh_machine *machine, const rh_operation *operation) {
  if (operation->kind == RH_THUNK_COMPUTE && operation->time != RH_NEVER)
    return (double)operation->time;
  const double passes = operation->kind == RH_THUNK_FILL   ? 1
                        : operation->kind == RH_THUNK_COPY ? 2
                                                           : 3;
  const double bytes =
      operation->bytes + passes * (double)(operation->count * rh_type_size(operation->type));
  return machine->kernel_time +
         fmax(time_at(operation->flops, machine->flops), time_at(bytes, machine->memory_bandwidth));
}

// What some GPUs of one node can send to other nodes: their share of its NICs, and at most one
// each.
static double network_bandwidth(const rh_machine *machine, double gpus) {
  return machine->nic_bandwidth * gpus * fmin(machine->nic_count / machine->gpus_per_node, 1);
}

// One GPU sends to its own node and to others at once.
static double direct_cost(const rh_machine *machine, double near_bytes, double far_bytes,
                          bool leaves_node) {
  return machine->latency + (leaves_node ? machine->nic_hop_latency : machine->nvlink_hop_latency) +
         fmax(time_at(near_bytes, machine->nvlink_bandwidth),
              time_at(far_bytes, network_bandwidth(machine, 1)));
}

static double message_cost(const rh_machine *machine, const rh_call *from, const rh_call *to) {
  const double bytes = (double)from->op.bytes;
  if (from->op.device.value == to->op.device.value)
    return machine->latency + time_at(2 * bytes, machine->memory_bandwidth);
  const bool is_near = rh_same_node(machine, from->op.device, to->op.device);
  return direct_cost(machine, is_near ? bytes : 0, is_near ? 0 : bytes, !is_near);
}

static double permute_cost(const rh_machine *machine, const rh_match *match) {
  double slowest = machine->latency;
  for (uint32_t rank = 0; rank < match->size; rank++)
    if (match->calls[rank]->source)
      slowest =
          fmax(slowest, message_cost(machine, match->calls[rank]->source, match->calls[rank]));
  return slowest;
}

// The busiest sender or receiver sets the pace.
static double ragged_cost(const rh_machine *machine, const rh_match *match,
                          const rh_spread *spread) {
  const double size = (double)rh_type_size(match->signature.type);
  double slowest = 0;
  for (uint32_t rank = 0; rank < match->size; rank++) {
    const rh_call *call = match->calls[rank];
    double sent[2] = {0}; // near, then far
    double received[2] = {0};
    for (uint64_t entry = 0; entry < match->size * match->signature.count; entry++) {
      const rh_piece piece = rh_ragged_piece(match, rank, entry);
      if (piece.target == rank)
        continue;
      const bool is_far =
          !rh_same_node(machine, call->op.device, match->calls[piece.target]->op.device);
      sent[is_far] += size * (double)piece.count;
      received[is_far] += size * (double)call->attachment->tables[RH_RAGGED_RECV_SIZES][entry];
    }
    slowest = fmax(slowest, direct_cost(machine, fmax(sent[0], received[0]),
                                        fmax(sent[1], received[1]), spread->nodes > 1));
  }
  return slowest;
}

// `laps` times round a ring, in each of which every link carries `bytes`. Parallel rings leave a
// node through different NICs, so all those of the clique's GPUs are used.
static double ring_cost(const rh_machine *machine, const rh_spread *spread, double laps,
                        double bytes) {
  const double hops = (spread->ranks - spread->nodes) * machine->nvlink_hop_latency +
                      (spread->nodes - 1) * machine->nic_hop_latency;
  double bandwidth = spread->most > 1 ? machine->nvlink_bandwidth : INFINITY;
  if (spread->nodes > 1)
    bandwidth = fmin(bandwidth, network_bandwidth(machine, spread->fewest));
  return machine->latency + laps * (hops + time_at(bytes, bandwidth));
}

// Up and down a binary tree of nodes, with a chain inside each.
static double tree_cost(const rh_machine *machine, const rh_spread *spread, double bytes) {
  const double hops = (spread->most - 1) * machine->nvlink_hop_latency +
                      ceil(log2(spread->nodes)) * machine->nic_hop_latency;
  const double bandwidth =
      fmin(machine->nvlink_bandwidth, network_bandwidth(machine, spread->fewest));
  return machine->latency + 2 * (hops + time_at(bytes, bandwidth));
}

static double all_reduce_cost(const rh_machine *machine, const rh_spread *spread, double bytes,
                              double ring_bytes) {
  const double ring = ring_cost(machine, spread, 2, ring_bytes);
  if (spread->nodes > 1)
    return fmin(ring, tree_cost(machine, spread, bytes));
  if (machine->switch_reduction_bandwidth == 0)
    return ring;
  return fmin(ring, machine->switch_reduction_latency +
                        time_at(bytes, machine->switch_reduction_bandwidth));
}

double rh_transfer_cost(const rh_machine *machine, const rh_match *match, const rh_spread *spread) {
  const double bytes = (double)match->calls[0]->op.bytes;
  const double block = bytes / spread->ranks;
  if (match->size == 1)
    return machine->kernel_time + time_at(2 * bytes, machine->memory_bandwidth);
  switch (match->signature.kind) {
  case RH_THUNK_SEND:
    return message_cost(machine, match->calls[0], match->calls[1]);
  case RH_THUNK_PERMUTE:
    return permute_cost(machine, match);
  case RH_THUNK_RAGGED_ALL_TO_ALL:
    return ragged_cost(machine, match, spread);
  case RH_THUNK_ALL_TO_ALL:
    return direct_cost(machine, block * (spread->most - 1),
                       block * (spread->ranks - spread->fewest), spread->nodes > 1);
  case RH_THUNK_ALL_REDUCE:
    return all_reduce_cost(machine, spread, bytes, bytes - block);
  case RH_THUNK_ALL_GATHER:
  case RH_THUNK_REDUCE_SCATTER:
    return ring_cost(machine, spread, 1, bytes - block);
  default:
    return ring_cost(machine, spread, 1, bytes);
  }
}
