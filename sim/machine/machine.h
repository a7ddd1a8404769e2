// A machine is the parameters of a cluster's GPUs, links and NCCL settings. It is read from a
// preset, a machine file or a scenario's `machine`.
#ifndef RH_SIM_MACHINE_MACHINE_H
#define RH_SIM_MACHINE_MACHINE_H

#include "expression/scope.h"
#include "rehearse/sim.h"
#include "runtime/job/method.h"
#include "sim/machine/topology.h"
#include "yaml/document.h"

typedef enum rh_generation {
  RH_VOLTA,
  RH_AMPERE,
  RH_HOPPER,
  RH_BLACKWELL,
} rh_generation;

// What joins the GPUs of a node.
typedef enum rh_fabric {
  RH_FABRIC_SWITCH,
  RH_FABRIC_MESH, // direct NVLinks between GPUs, so a subset of the GPUs has a subset of the links
  RH_FABRIC_PCIE,
} rh_fabric;

// The kinds of work that each have a range of their own.
typedef enum rh_range_kind {
  RH_RANGE_KERNEL,
  RH_RANGE_HOST,
  RH_RANGE_NVLINK_SMALL, // a transfer whose time is all latency
  RH_RANGE_NVLINK_LARGE, // one whose time is all its bytes'
  RH_RANGE_NETWORK_SMALL,
  RH_RANGE_NETWORK_LARGE,
  RH_RANGE_NETWORK_ALL_TO_ALL,
  RH_RANGE_KIND_COUNT,
} rh_range_kind;

typedef struct rh_protocol_parameters {
  double latency;
  double hop_factor;
  double fill_time;
  double efficiency;
  double network_latency;
  double network_hop_factor;
  double network_efficiency;
  double network_channel_bandwidth;
} rh_protocol_parameters;

typedef struct rh_tile_figures {
  double efficiency, load_cost, store_cost, tile_time, last_wave, overlap;
} rh_tile_figures;

typedef struct rh_attention_figures {
  double latency, efficiency, tile_time, last_wave, overlap, kv_passes;
  double backward_efficiency, portable_efficiency;
} rh_attention_figures;

// Times are in nanoseconds, and rates per second. Every parameter is a double, even a choice, so
// that parameters.h can list them all. docs/machines.md says what each means.
struct rh_machine {
  const char *name;
  double gpus_per_node;
  double gpus_in_use; // how many of a node's GPUs the job uses; 0 for all
  double launch_time;
  double message_launch_time;
  double gpus_per_thread;
  double is_amd;
  double generation;
  double sms;
  double flops;
  double memory;
  double memory_bandwidth;
  double kernel_time;
  double memory_efficiency;
  double cache_size;
  double cache_speedup;
  double sustained_clock;
  double boost_time;
  struct {
    double applies, slowdown, f8_slowdown, range_low, range_high;
  } long_load;
  struct {
    double f8, i8, tf32, f32, f64;
  } rates;
  struct {
    rh_tile_figures tiles;
    double split_time, unaligned_efficiency;
  } matmul;
  struct {
    rh_tile_figures tiles;
    double edge_cost, quantize_time, quantize_efficiency;
  } f8_matmul;
  rh_attention_figures attention;
  double fabric;
  double latency;
  double channel_time;
  double nvlink_hop_latency;
  double nvlink_bandwidth;
  double crowding;
  double switch_reduction_bandwidth;
  double switch_reduction_latency;
  double switch_reduction_fill_time;
  double switch_reduction_fill_size;
  double nodes_per_domain;
  double nic_count;
  double nic_hop_latency;
  double nic_bandwidth;
  double nic_efficiency;
  double nic_rendezvous_time;
  double nic_eager_size;
  double nic_fetch_time;
  double nic_message_time;
  double nic_concurrency;
  double nic_channels; // 0 for as many as NCCL finds by default
  double nic_reported_latency;
  double nic_has_ll128;
  double nodes_per_leaf;
  double has_rails;
  double oversubscription;
  double spine_latency;
  rh_protocol_parameters protocols[RH_PROTOCOL_COUNT];
  struct {
    double all_reduce_ends, all_gather_ends, reduce_scatter_ends, forwarding, simple_message_factor;
  } ring;
  struct {
    double hop_factor, efficiency, network_efficiency, forwarding, branching;
  } tree;
  struct {
    double rank_time, efficiency;
  } pat;
  struct {
    double latency, fill_time, efficiency, network_efficiency, message_factor, tiny_factor;
  } send;
  struct {
    double peer_time, fill_time, fill_size, own_block, efficiency, network_efficiency;
  } all_to_all;
  double has_old_tuning;
  double sms_per_channel;
  double measured_devices;
  double measured_nodes;
  double range_low[RH_RANGE_KIND_COUNT]; // factors on a predicted time
  double range_high[RH_RANGE_KIND_COUNT];
  rh_method forced;
  rh_link_overrides overrides;
};

// Reads a scenario's `machine`: a preset's name, a file beside the scenario, or a map whose
// parameters may use `constants`. NULL is the default machine.
rh_status rh_machine_read(rh_context *context, const rh_document *document, const rh_node *node,
                          const rh_constants *constants, const rh_machine **machine);

// Whether a scenario's `machine`, which may be NULL, is a map that changes its preset.
bool rh_machine_has_own_parameters(const rh_node *node);

// Like rh_machine_read, but the preset or file `name` replaces the one that the scenario names.
// Fails if the scenario and that machine change one parameter in different ways.
// `chooser` is what that message calls the setting that gave the name.
rh_status rh_machine_read_over(rh_context *context, const rh_document *document,
                               const rh_node *node, const rh_constants *constants, const char *name,
                               const char *chooser, const rh_machine **machine);

// How a job uses a machine. A zero or NULL keeps the machine's own value.
typedef struct rh_machine_use {
  uint32_t gpus_per_node; // fewer than a node has leaves the rest idle; more makes the node larger
  uint32_t gpus_per_thread;
  const char *algorithm;
  const char *protocol;
} rh_machine_use;

// The context owns the copy.
rh_status rh_machine_adapt(rh_context *context, const rh_machine *machine, rh_machine_use use,
                           const rh_machine **adapted);

bool rh_machine_is_preset(const char *name);

#endif
