// The formulae of docs/machines.md, and NCCL's choice among them.
#include <math.h>
#include <stdio.h>

#include "../base/draw.h"
#include "base/units.h"
#include "sim/cost/cost.h"
#include "support/rehearsal.h"

#define KIB 1024.0
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

static rh_context *context;

static int open_context(void **state) {
  return rh_failed(rh_context_create(&context));
}

static int close_context(void **state) {
  rh_context_destroy(context);
  return 0;
}

static const rh_machine *machine_of(const char *text) {
  rh_document document = {0};
  const rh_machine *machine;
  assert_ok(rh_document_parse(&document, "machine", text, strlen(text)));
  assert_ok(rh_machine_read(context, &document, document.root, NULL, &machine));
  rh_arena_free(&document.arena);
  return machine;
}

static rh_transfer_cost price(const rh_machine *machine, uint32_t ranks,
                              rh_collective_desc collective) {
  const rh_layout layout = rh_layout_of(machine, NULL, ranks);
  return rh_collective_cost(machine, &layout, &collective);
}

static double time_of(const rh_machine *machine, rh_thunk_kind kind, uint32_t ranks, double bytes) {
  const rh_transfer_cost p = price(machine, ranks, (rh_collective_desc){kind, .bytes = bytes});
  return p.latency + p.wire_time;
}

#define assert_near(value, expected, share)                                                 \
  require(fabs((value) / (expected)-1) <= (share), "%s is %.6g, not %.6g", #value, (value), \
          (double)(expected))

// In a microsecond NVLink moves 1,000 bytes of LL's payload, and a NIC 100.
static rh_machine round_machine(rh_algorithm algorithm) {
  rh_machine machine = *machine_of(
      "gpus_per_node: 4\n"
      "nvlink: {latency: 10us, channel_time: 0us, hop_latency: 2us, bandwidth: 2GB}\n"
      "nic: {count: 1, hop_latency: 5us, bandwidth: 200MB, efficiency: 1, fetch_time: 0us, "
      "rendezvous_time: 0us,\n"
      "      message_time: 0us}\n"
      "network: {nodes_per_leaf: 32, spine_latency: 1us}\n"
      "ll: {fill_time: 0us, efficiency: 1, network_efficiency: 1, network_channel_bandwidth: "
      "1e18}\n"
      "ring: {all_reduce_ends: 0, all_gather_ends: 1, reduce_scatter_ends: 0, forwarding: 0}\n"
      "tree: {hop_factor: 1, efficiency: 1, network_efficiency: 1, forwarding: 0}\n");
  machine.forced = (rh_method){algorithm, RH_LL};
  return machine;
}

static void a_ring_takes_its_hops_and_its_bytes(void **state) {
  rh_machine m = round_machine(RH_RING);
  assert_near(time_of(&m, RH_THUNK_ALL_REDUCE, 4, 40000), 1e3 * (10 + 6 * (2 + 10)), 1e-9);
  assert_near(time_of(&m, RH_THUNK_REDUCE_SCATTER, 4, 40000), 1e3 * (10 + 3 * (2 + 10)), 1e-9);
  assert_near(time_of(&m, RH_THUNK_ALL_GATHER, 4, 40000), 1e3 * (10 + 3 * (2 + 10) + 10), 1e-9);
  assert_near(time_of(&m, RH_THUNK_BROADCAST, 4, 97000), 1e3 * (10 + 2 + 100), 1e-9);
  assert_near(time_of(&m, RH_THUNK_ALL_GATHER, 12, 0), 1e3 * (10 + 9 * 2 + 2 * 5), 1e-9);
  assert_near(time_of(&m, RH_THUNK_ALL_GATHER, 12, 12e6), 11e6 * 10, 1e-3);
  m.nic_message_time = 100e3;
  assert_near(time_of(&m, RH_THUNK_ALL_GATHER, 12, 0), 1e3 * (10 + 11 * 100), 1e-3);
}

static void a_tree_grows_with_its_depth_and_two_nodes_need_half_the_traffic(void **state) {
  const rh_machine m = round_machine(RH_TREE);
  assert_near(time_of(&m, RH_THUNK_ALL_REDUCE, 8, 1000), 1e3 * (10 + 12 + 2 * 5 + 10), 1e-6);
  assert_near(time_of(&m, RH_THUNK_ALL_REDUCE, 16, 1000), 1e3 * (10 + 12 + 4 * 5 + 20), 1e-6);
  assert_near(time_of(&m, RH_THUNK_ALL_REDUCE, 20, 1000), 1e3 * (10 + 12 + 6 * 5 + 20), 1e-6);
  assert_near(time_of(&m, RH_THUNK_ALL_REDUCE, 4096, 1000), 1e3 * (10 + 12 + 20 * 5 + 10 + 20),
              1e-6);
}

static void an_all_to_all_pays_for_each_peer_and_a_host_for_each_gpu(void **state) {
  const rh_machine *m = machine_of("{nic: {message_time: 10us}, send: {message_factor: 1},"
                                   " host: {launch_time: 4us, message_launch_time: 1us,"
                                   " gpus_per_thread: 8}}");
  assert_near(time_of(m, RH_THUNK_ALL_TO_ALL, 2008, 2008 * 256.0) -
                  time_of(m, RH_THUNK_ALL_TO_ALL, 1008, 1008 * 256.0),
              1000 * 10e3, 1e-3);
  assert_near(rh_launch_cost(m, 0), 32e3, 0);
  assert_near(rh_launch_cost(m, 16), 160e3, 0);
}

static void nccl_chooses_by_size_scale_and_type(void **state) {
  static const struct {
    const char *machine;
    uint32_t ranks;
    rh_collective_desc collective;
    rh_method method;
  } cases[] = {
      {"h100", 8, {RH_THUNK_ALL_REDUCE, .bytes = MIB}, {RH_RING, RH_LL}},
      {"h100", 8, {RH_THUNK_ALL_REDUCE, .bytes = 2 * MIB}, {RH_NVLS, RH_SIMPLE}},
      {"h100", 8, {RH_THUNK_ALL_REDUCE, RH_BF16, RH_MAX, GIB}, {RH_NVLS, RH_SIMPLE}},
      {"h100", 8, {RH_THUNK_ALL_REDUCE, RH_F32, RH_MAX, GIB}, {RH_RING, RH_SIMPLE}},
      {"h100", 8, {RH_THUNK_ALL_REDUCE, RH_I8, RH_SUM, GIB}, {RH_RING, RH_SIMPLE}},
      {"h100", 4, {RH_THUNK_ALL_REDUCE, .bytes = GIB}, {RH_RING, RH_SIMPLE}},
      {"h100", 8, {RH_THUNK_ALL_GATHER, .bytes = 8 * MIB}, {RH_RING, RH_LL128}},
      {"h100", 16, {RH_THUNK_ALL_REDUCE, .bytes = GIB}, {RH_NVLS_TREE, RH_SIMPLE}},
      {"h100", 1024, {RH_THUNK_ALL_REDUCE, .bytes = KIB}, {RH_TREE, RH_LL}},
      {"h100", 1024, {RH_THUNK_ALL_REDUCE, .bytes = 4 * MIB}, {RH_TREE, RH_LL128}},
      {"gb200", 72, {RH_THUNK_ALL_REDUCE, .bytes = GIB}, {RH_NVLS, RH_SIMPLE}},
      {"a100", 8, {RH_THUNK_ALL_REDUCE, .bytes = GIB}, {RH_RING, RH_SIMPLE}},
      {"l40s", 8, {RH_THUNK_ALL_GATHER, .bytes = MIB}, {RH_RING, RH_SIMPLE}},
      {"nccl: {algorithm: tree}", 8, {RH_THUNK_ALL_REDUCE, .bytes = GIB}, {RH_TREE, RH_SIMPLE}},
      {"nccl: {algorithm: tree}", 8, {RH_THUNK_BROADCAST, .bytes = GIB}, {RH_RING, RH_SIMPLE}},
      {"nccl: {algorithm: nvls}", 8, {RH_THUNK_ALL_GATHER, .bytes = KIB}, {RH_NVLS, RH_SIMPLE}},
      {"h100", 32, {RH_THUNK_ALL_REDUCE, RH_I8, RH_SUM, GIB}, {RH_RING, RH_SIMPLE}},
      {"h100", 32, {RH_THUNK_ALL_REDUCE, RH_F8E4M3, RH_SUM, GIB}, {RH_TREE, RH_SIMPLE}},
      {"h100", 8, {RH_THUNK_ALL_REDUCE, RH_F8E4M3, RH_SUM, GIB}, {RH_RING, RH_SIMPLE}},
      {"gb200", 32, {RH_THUNK_ALL_GATHER, .bytes = MIB}, {RH_NVLS, RH_SIMPLE}},
      {"gb200", 32, {RH_THUNK_REDUCE_SCATTER, .bytes = MIB}, {RH_NVLS, RH_SIMPLE}},
      {"gb200", 36, {RH_THUNK_ALL_GATHER, .bytes = MIB}, {RH_RING, RH_LL}},
      {"b200", 32, {RH_THUNK_ALL_GATHER, .bytes = 512 * MIB}, {RH_RING, RH_SIMPLE}},
      {"gpus_in_use: 1", 64, {RH_THUNK_ALL_GATHER, .bytes = MIB}, {RH_PAT, RH_SIMPLE}},
      {"gpus_in_use: 1", 64, {RH_THUNK_REDUCE_SCATTER, .bytes = 16 * MIB}, {RH_PAT, RH_SIMPLE}},
      {"gpus_in_use: 1", 64, {RH_THUNK_ALL_GATHER, .bytes = GIB}, {RH_RING, RH_SIMPLE}},
      {"gpus_in_use: 2", 64, {RH_THUNK_ALL_GATHER, .bytes = MIB}, {RH_RING, RH_LL}},
      {"gpus_in_use: 1", 64, {RH_THUNK_REDUCE_SCATTER, RH_F32, RH_AVG, MIB}, {RH_RING, RH_LL}},
      {"gpus_in_use: 1",
       64,
       {RH_THUNK_REDUCE_SCATTER, RH_F8E5M2, RH_SUM, GIB},
       {RH_PAT, RH_SIMPLE}},
      {"gpus_in_use: 1", 64, {RH_THUNK_ALL_GATHER, RH_F8E5M2, RH_SUM, GIB}, {RH_RING, RH_SIMPLE}},
      {"gpus_in_use: 1", 64, {RH_THUNK_ALL_GATHER, .bytes = MIB, {RH_RING}}, {RH_RING, RH_LL}},
      {"gpus_in_use: 1",
       64,
       {RH_THUNK_ALL_GATHER, .bytes = MIB, {.protocol = RH_LL}},
       {RH_RING, RH_LL}},
      {"{gpus_in_use: 1, nccl: {old_tuning: true}}",
       64,
       {RH_THUNK_ALL_GATHER, .bytes = MIB},
       {RH_RING, RH_LL}},
      {"gpus_in_use: 1", 64, {RH_THUNK_ALL_REDUCE, .bytes = 64 * MIB}, {RH_RING, RH_LL128}},
      {"nccl: {protocol: ll}", 8, {RH_THUNK_ALL_REDUCE, .bytes = GIB}, {RH_RING, RH_LL}},
  };
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    const rh_method method =
        price(machine_of(cases[i].machine), cases[i].ranks, cases[i].collective).method;
    require(method.algorithm == cases[i].method.algorithm &&
                method.protocol == cases[i].method.protocol,
            "case %zu took %s with %s", i, rh_algorithm_name(method.algorithm),
            rh_protocol_name(method.protocol));
  }
}

static void pat_waits_for_a_hop_a_level_and_a_step_a_rank(void **state) {
  const rh_machine *m = machine_of(
      "{gpus_in_use: 1, nvlink: {latency: 0us, channel_time: 0us}, network: {spine_latency: 7us},"
      " nic: {hop_latency: 10us, fetch_time: 0us, rendezvous_time: 0us, efficiency: 1},"
      " simple: {latency: 0us, network_latency: 0us, network_hop_factor: 1,"
      " network_channel_bandwidth: 1e18}, pat: {rank_time: 1us, efficiency: 0.5}}");
  const double latency = 6 * 10e3 + 7e3 + 64 * 1e3;
  assert_near(time_of(m, RH_THUNK_ALL_GATHER, 64, 64), latency, 1e-3);
  assert_near(time_of(m, RH_THUNK_REDUCE_SCATTER, 64, 64e5), latency + 63e5 / 25, 1e-3);
}

static void slower_links_slow_large_transfers_in_proportion(void **state) {
  const rh_machine *fast = machine_of("{nic: {bandwidth: 25GB}, nvlink: {bandwidth: 400GB}}");
  const rh_machine *slow = machine_of("{nic: {bandwidth: 12.5GB}, nvlink: {bandwidth: 200GB}}");
  for (rh_thunk_kind kind = RH_THUNK_ALL_REDUCE; kind <= RH_THUNK_ALL_TO_ALL; kind++) {
    for (uint32_t ranks = 4; ranks <= 32; ranks *= 2)
      assert_near(time_of(slow, kind, ranks, 8 * GIB) / time_of(fast, kind, ranks, 8 * GIB), 2,
                  0.03);
  }
}

static double simulated_time(int nodes, const char *thunks) {
  char scenario[512];
  snprintf(scenario, sizeof scenario,
           "scenario: 1\ndevices: 8\nmachine: {gpus_per_node: %d, nccl: {algorithm: ring}}\n"
           "buffers: {x: {type: u8, count: 8GiB}, y: {type: u8, count: 1GiB}}\nthunks: [%s]",
           8 / nodes, thunks);
  rehearsal run = rehearse("sim", scenario, NULL);
  assert_true(run.result->passed);
  const double time = (double)rh_result_time(run.result);
  rehearsal_free(&run);
  return time;
}

static void a_ring_of_sends_takes_about_as_long_as_the_collective(void **state) {
  static const char sends[] =
      "repeat: {times: 14, do: [group: {do: [send: {in: 'x[0:1GiB]', peer: (rank + 1) % 8},"
      " recv: {out: y, peer: (rank + 7) % 8}]}]}";
  for (int nodes = 1; nodes <= 8; nodes *= 8)
    assert_near(simulated_time(nodes, sends), simulated_time(nodes, "all_reduce: {in: x}"), 0.08);
}

static void any_layout_has_a_cost_that_grows_with_its_bytes(void **state) {
  static const char *const presets[] = {"a100", "h100", "h200", "b200", "gb200", "v100", "l40s"};
  uint64_t seed = 1;
  for (size_t trial = 0; trial < 20 * RH_LENGTH(presets); trial++) {
    rh_machine machine = *machine_of(presets[trial % RH_LENGTH(presets)]);
    rh_device_id ids[200] = {{0}};
    const rh_device_list devices = {ids, 2 + (uint32_t)(draw(&seed) % 199)};
    const uint64_t gap = 1 + draw(&seed) % 12;
    for (uint32_t i = 1; i < devices.count; i++)
      ids[i].value = ids[i - 1].value + 1 + (int32_t)(draw(&seed) % gap);
    const rh_layout layout = rh_layout_of(&machine, &devices, devices.count);
    machine.forced.algorithm = (rh_algorithm)(draw(&seed) % RH_DIRECT);
    machine.forced.protocol = (rh_protocol)(draw(&seed) % RH_PROTOCOL_COUNT);
    for (rh_thunk_kind kind = RH_THUNK_ALL_REDUCE; kind <= RH_THUNK_ALL_TO_ALL; kind++) {
      static const double sizes[] = {0, 1, 64 * MIB, 64 * GIB, 1e18};
      double last = 0;
      for (size_t i = 0; i < RH_LENGTH(sizes); i++) {
        const rh_transfer_cost p =
            rh_collective_cost(&machine, &layout, &(rh_collective_desc){kind, .bytes = sizes[i]});
        const double time = p.latency + p.wire_time;
        require(isfinite(time) && p.latency >= 0 && p.wire_time >= 0 && time > 0 && time >= last,
                "trial %zu, kind %d, %g bytes: %g ns after %g", trial, kind, sizes[i], time, last);
        last = time;
      }
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_ring_takes_its_hops_and_its_bytes),
      cmocka_unit_test(a_tree_grows_with_its_depth_and_two_nodes_need_half_the_traffic),
      cmocka_unit_test(an_all_to_all_pays_for_each_peer_and_a_host_for_each_gpu),
      cmocka_unit_test(nccl_chooses_by_size_scale_and_type),
      cmocka_unit_test(pat_waits_for_a_hop_a_level_and_a_step_a_rank),
      cmocka_unit_test(slower_links_slow_large_transfers_in_proportion),
      cmocka_unit_test(a_ring_of_sends_takes_about_as_long_as_the_collective),
      cmocka_unit_test(any_layout_has_a_cost_that_grows_with_its_bytes),
  };
  return cmocka_run_group_tests(tests, open_context, close_context);
}
