#include "sim/machine/parameters.h"

#include <string.h>

const char *const rh_boolean_names[] = {"false", "true", NULL};
static const char *const generations[] = {"volta", "ampere", "hopper", "blackwell", NULL};
static const char *const fabrics[] = {"switch", "mesh", "pcie", NULL};

#define PARAMETER(section, key, form, field, spread) \
  { section, key, RH_PARAMETER_##form, offsetof(rh_machine, field), spread }
#define CHOICE(section, key, field, choices) \
  { section, key, RH_PARAMETER_CHOICE, offsetof(rh_machine, field), 0, choices }
#define MEMBER(section, key, form, spread) PARAMETER(#section, #key, form, section.key, spread)

// The machine's own latencies are LL's, and its bandwidths Simple's, so those are not fitted twice.
#define PROTOCOL(section, id)                                                                      \
  PARAMETER(section, "latency", TIME, protocols[id].latency, 0.5),                                 \
      PARAMETER(section, "hop_factor", FACTOR, protocols[id].hop_factor, (id) == RH_LL ? 0 : 0.3), \
      PARAMETER(section, "fill_time", TIME, protocols[id].fill_time, 0.5),                         \
      PARAMETER(section, "efficiency", FRACTION, protocols[id].efficiency,                         \
                (id) == RH_SIMPLE ? 0 : 0.2),                                                      \
      PARAMETER(section, "network_latency", TIME, protocols[id].network_latency, 1.5),             \
      PARAMETER(section, "network_hop_factor", FACTOR, protocols[id].network_hop_factor,           \
                (id) == RH_LL ? 0 : 0.25),                                                         \
      PARAMETER(section, "network_efficiency", FRACTION, protocols[id].network_efficiency,         \
                (id) == RH_SIMPLE ? 0                                                              \
                : (id) == RH_LL   ? 0.6                                                            \
                                  : 0.1),                                                            \
      PARAMETER(section, "network_channel_bandwidth", RATE,                                        \
                protocols[id].network_channel_bandwidth, 0.4)

#define RANGE(side, form)                                                       \
  PARAMETER(#side, "kernel", form, side[RH_RANGE_KERNEL], 0),                   \
      PARAMETER(#side, "host", form, side[RH_RANGE_HOST], 0),                   \
      PARAMETER(#side, "nvlink_small", form, side[RH_RANGE_NVLINK_SMALL], 0),   \
      PARAMETER(#side, "nvlink_large", form, side[RH_RANGE_NVLINK_LARGE], 0),   \
      PARAMETER(#side, "network_small", form, side[RH_RANGE_NETWORK_SMALL], 0), \
      PARAMETER(#side, "network_large", form, side[RH_RANGE_NETWORK_LARGE], 0), \
      PARAMETER(#side, "network_all_to_all", form, side[RH_RANGE_NETWORK_ALL_TO_ALL], 0)

#define TILE(section, key, form) PARAMETER(#section, #key, form, section.tiles.key, 0)
#define TILES(section)                                                   \
  TILE(section, efficiency, FRACTION), TILE(section, load_cost, FACTOR), \
      TILE(section, store_cost, FACTOR), TILE(section, tile_time, TIME), \
      TILE(section, last_wave, FRACTION), TILE(section, overlap, RATIO)

const rh_parameter rh_parameters[] = {
    PARAMETER(NULL, "gpus_per_node", COUNT, gpus_per_node, 0),
    PARAMETER(NULL, "gpus_in_use", COUNT_OR_ZERO, gpus_in_use, 0),
    PARAMETER("host", "launch_time", TIME, launch_time, 0.5),
    PARAMETER("host", "message_launch_time", TIME, message_launch_time, 0.5),
    PARAMETER("host", "gpus_per_thread", COUNT, gpus_per_thread, 0),
    CHOICE("host", "amd", is_amd, rh_boolean_names),
    CHOICE("gpu", "generation", generation, generations),
    PARAMETER("gpu", "sms", COUNT, sms, 0),
    PARAMETER("gpu", "flops", RATE, flops, 0),
    PARAMETER("gpu", "memory", SIZE, memory, 0),
    PARAMETER("gpu", "memory_bandwidth", RATE, memory_bandwidth, 0),
    PARAMETER("gpu", "kernel_time", TIME, kernel_time, 0),
    PARAMETER("gpu", "memory_efficiency", FRACTION, memory_efficiency, 0),
    PARAMETER("gpu", "cache_size", SIZE, cache_size, 0),
    PARAMETER("gpu", "cache_speedup", RATIO, cache_speedup, 0),
    PARAMETER("gpu", "sustained_clock", FRACTION, sustained_clock, 0),
    PARAMETER("gpu", "boost_time", TIME, boost_time, 0),
    CHOICE("long_load", "applies", long_load.applies, rh_boolean_names),
    MEMBER(long_load, slowdown, FACTOR, 0),
    MEMBER(long_load, f8_slowdown, FACTOR, 0),
    MEMBER(long_load, range_low, FRACTION, 0),
    MEMBER(long_load, range_high, RATIO, 0),
    MEMBER(rates, f8, FACTOR, 0),
    MEMBER(rates, i8, FACTOR, 0),
    MEMBER(rates, tf32, FACTOR, 0),
    MEMBER(rates, f32, FACTOR, 0),
    MEMBER(rates, f64, FACTOR, 0),
    TILES(matmul),
    MEMBER(matmul, split_time, TIME, 0),
    MEMBER(matmul, unaligned_efficiency, FRACTION, 0),
    TILES(f8_matmul),
    MEMBER(f8_matmul, edge_cost, FACTOR, 0),
    MEMBER(f8_matmul, quantize_time, TIME, 0),
    MEMBER(f8_matmul, quantize_efficiency, FRACTION, 0),
    MEMBER(attention, latency, TIME, 0),
    MEMBER(attention, efficiency, FRACTION, 0),
    MEMBER(attention, tile_time, TIME, 0),
    MEMBER(attention, last_wave, FACTOR, 0),
    MEMBER(attention, overlap, RATIO, 0),
    MEMBER(attention, kv_passes, FACTOR, 0),
    MEMBER(attention, backward_efficiency, FRACTION, 0),
    MEMBER(attention, portable_efficiency, FRACTION, 0),
    CHOICE("nvlink", "fabric", fabric, fabrics),
    PARAMETER("nvlink", "latency", TIME, latency, 0.3),
    PARAMETER("nvlink", "channel_time", TIME, channel_time, 2),
    PARAMETER("nvlink", "hop_latency", TIME, nvlink_hop_latency, 0.2),
    PARAMETER("nvlink", "bandwidth", RATE, nvlink_bandwidth, 0.15),
    PARAMETER("nvlink", "crowding", FACTOR, crowding, 1),
    PARAMETER("nvlink", "switch_reduction_bandwidth", RATE_OR_ZERO, switch_reduction_bandwidth,
              0.15),
    PARAMETER("nvlink", "switch_reduction_latency", TIME, switch_reduction_latency, 0.3),
    PARAMETER("nvlink", "switch_reduction_fill_time", TIME, switch_reduction_fill_time, 0.5),
    PARAMETER("nvlink", "switch_reduction_fill_size", SIZE, switch_reduction_fill_size, 0.5),
    PARAMETER("nvlink", "nodes_per_domain", COUNT, nodes_per_domain, 0),
    PARAMETER("nic", "count", COUNT, nic_count, 0),
    PARAMETER("nic", "hop_latency", TIME, nic_hop_latency, 1),
    PARAMETER("nic", "bandwidth", RATE, nic_bandwidth, 0),
    PARAMETER("nic", "efficiency", FRACTION, nic_efficiency, 0.5),
    PARAMETER("nic", "fetch_time", TIME, nic_fetch_time, 1.5),
    PARAMETER("nic", "rendezvous_time", TIME, nic_rendezvous_time, 0.8),
    PARAMETER("nic", "eager_size", SIZE, nic_eager_size, 0.8),
    PARAMETER("nic", "message_time", TIME, nic_message_time, 1),
    PARAMETER("nic", "concurrency", FRACTION, nic_concurrency, 1),
    PARAMETER("nic", "channels", COUNT_OR_ZERO, nic_channels, 0),
    PARAMETER("nic", "reported_latency", TIME, nic_reported_latency, 0),
    CHOICE("nic", "ll128", nic_has_ll128, rh_boolean_names),
    PARAMETER("network", "nodes_per_leaf", COUNT, nodes_per_leaf, 0),
    CHOICE("network", "rails", has_rails, rh_boolean_names),
    PARAMETER("network", "oversubscription", RATIO, oversubscription, 0),
    PARAMETER("network", "spine_latency", TIME, spine_latency, 0.8),
    PROTOCOL("ll", RH_LL),
    PROTOCOL("ll128", RH_LL128),
    PROTOCOL("simple", RH_SIMPLE),
    MEMBER(ring, all_reduce_ends, FACTOR, 0.4),
    MEMBER(ring, all_gather_ends, FACTOR, 0.4),
    MEMBER(ring, reduce_scatter_ends, FACTOR, 0.4),
    MEMBER(ring, forwarding, FACTOR, 0.7),
    MEMBER(ring, simple_message_factor, FACTOR, 0.35),
    MEMBER(tree, hop_factor, FACTOR, 0.15),
    MEMBER(tree, efficiency, FRACTION, 0.25),
    MEMBER(tree, network_efficiency, FRACTION, 0.08),
    MEMBER(tree, forwarding, FACTOR, 0.3),
    MEMBER(tree, branching, FACTOR, 0.4),
    MEMBER(pat, rank_time, TIME, 1),
    MEMBER(pat, efficiency, FRACTION, 0.25),
    MEMBER(send, latency, TIME, 0.5),
    MEMBER(send, fill_time, TIME, 0.5),
    MEMBER(send, efficiency, FRACTION, 0.3),
    MEMBER(send, network_efficiency, FRACTION, 0.5),
    MEMBER(send, message_factor, FACTOR, 0.4),
    MEMBER(send, tiny_factor, FACTOR, 0.6),
    MEMBER(all_to_all, peer_time, TIME, 0.5),
    MEMBER(all_to_all, fill_time, TIME, 0.5),
    MEMBER(all_to_all, fill_size, SIZE, 0.5),
    MEMBER(all_to_all, own_block, FACTOR, 0.7),
    MEMBER(all_to_all, efficiency, FRACTION, 0.2),
    MEMBER(all_to_all, network_efficiency, FRACTION, 0.5),
    PARAMETER("nccl", "sms_per_channel", FACTOR, sms_per_channel, 0),
    CHOICE("nccl", "old_tuning", has_old_tuning, rh_boolean_names),
    PARAMETER("measured", "devices", COUNT, measured_devices, 0),
    PARAMETER("measured", "nodes", COUNT, measured_nodes, 0),
    RANGE(range_low, FRACTION),
    RANGE(range_high, RATIO),
    {0},
};

_Static_assert(RH_LENGTH(rh_parameters) <= RH_MAX_PARAMETERS, "RH_MAX_PARAMETERS is too small");

static bool same_section(const rh_parameter *a, const rh_parameter *b) {
  return b->section && strcmp(a->section, b->section) == 0;
}

bool rh_parameter_is_range(const rh_parameter *parameter) {
  return parameter->section && strncmp(parameter->section, "range_", strlen("range_")) == 0;
}

bool rh_parameter_opens_section(const rh_parameter *parameter) {
  return parameter->section && !same_section(parameter, parameter - 1);
}

bool rh_parameter_closes_section(const rh_parameter *parameter) {
  return parameter->section && !same_section(parameter, parameter + 1);
}

rh_short_string rh_parameter_name(const rh_parameter *parameter) {
  return parameter->section ? rh_format("%s.%s", parameter->section, parameter->key)
                            : rh_format("%s", parameter->key);
}

rh_short_string rh_format_parameter(const rh_machine *machine, const rh_parameter *parameter) {
  const double value = rh_parameter_of(machine, parameter);
  const bool is_rate =
      parameter->form == RH_PARAMETER_RATE || parameter->form == RH_PARAMETER_RATE_OR_ZERO;
  if (parameter->form == RH_PARAMETER_CHOICE)
    return rh_format("%s", parameter->choices[(size_t)value]);
  if (parameter->form == RH_PARAMETER_TIME)
    return rh_format("%.13gus", value / 1e3);
  if (parameter->offset == offsetof(rh_machine, flops))
    return rh_format("%.13g", value);
  if (is_rate && value >= 1e9 && value < 1e18)
    return rh_format("%.13gGB", value / 1e9);
  if ((is_rate || parameter->form == RH_PARAMETER_SIZE) && value >= 1e5 && value < 1e15)
    return rh_format("%.13gMB", value / 1e6);
  return rh_format("%.13g", value);
}
