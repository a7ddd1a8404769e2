// The formulae of docs/simulator.md, on a machine whose figures make them easy to work out.
#include <stdio.h>

#include "base/units.h"
#include "support/rehearsal.h"

// In a microsecond, memory moves 10,000 bytes, NVLink 1,000 and a NIC 100.
static const char round_machine[] =
    "scenario: 1\n"
    "params: {nics: %d, switch: %s}\n"
    "devices: %d\n"
    "machine:\n"
    "  gpus_per_node: %d\n"
    "  gpu: {flops: 1e12, memory_bandwidth: 10GB, kernel_time: 1us}\n"
    "  nvlink: {latency: 10us, hop_latency: 2us, bandwidth: 1GB,\n"
    "           switch_reduction_bandwidth: switch, switch_reduction_latency: 30us}\n"
    "  nic: {count: nics, hop_latency: 5us, bandwidth: 100MB}\n"
    "buffers:\n"
    "  x: {type: u8, count: 40000}\n"
    "  y: {type: u8, count: 40000}\n"
    "  sizes: {type: i64, count: devices, init: 1000 * i}\n"
    "  mine: {type: i64, count: devices, init: 1000 * device}\n"
    "thunks: [%s]";

typedef struct cluster {
  int devices;
  int gpus_per_node;
  int nics;
  const char *switch_bandwidth;
} cluster;

static const cluster one_gpu = {1, 4, 4, "0"};
static const cluster one_node = {4, 4, 4, "0"};
static const cluster two_nodes = {4, 2, 2, "0"};

static void assert_takes(cluster on, const char *thunk, int microseconds) {
  char scenario[1024];
  snprintf(scenario, sizeof scenario, round_machine, on.nics, on.switch_bandwidth, on.devices,
           on.gpus_per_node, thunk);
  rehearsal run = rehearse("sim", scenario, NULL);
  const rh_op *op = &run.result->ops.items[0];
  require(run.result->passed && op->finished - op->arrived == microseconds * RH_MICROSECOND,
          "%s took %lld ns, not %d us", thunk, (long long)(op->finished - op->arrived),
          microseconds);
  rehearsal_free(&run);
}

static void a_kernel_takes_its_time_or_its_slower_resource(void **state) {
  assert_takes(one_gpu, "compute: {time: 7us}", 7);
  assert_takes(one_gpu, "compute: {flops: 9e6, bytes: 20000}", 1 + 9);
  assert_takes(one_gpu, "compute: {flops: 1e6, bytes: 20000}", 1 + 2);
  assert_takes(one_gpu, "fill: {out: x, value: 0}", 1 + 4);
  assert_takes(one_gpu, "copy: {in: x, out: y}", 1 + 2 * 4);
  assert_takes(one_gpu, "combine: {in: x, out: y}", 1 + 3 * 4);
  assert_takes(one_gpu, "all_reduce: {in: x}", 1 + 2 * 4);
}

static void rings_in_a_node_run_at_the_speed_of_nvlink(void **state) {
  assert_takes(one_node, "all_reduce: {in: x}", 10 + 2 * (3 * 2 + 30));
  assert_takes(one_node, "all_gather: {in: 'x[0:10000]', out: y}", 10 + 3 * 2 + 30);
  assert_takes(one_node, "reduce_scatter: {in: x, out: 'y[0:10000]'}", 10 + 3 * 2 + 30);
  assert_takes(one_node, "broadcast: {in: x}", 10 + 3 * 2 + 40);
}

static void the_switch_reduces_only_where_that_is_faster(void **state) {
  const cluster switched = {4, 4, 4, "2GB"};
  assert_takes(switched, "all_reduce: {in: x}", 30 + 20);
  assert_takes(switched, "all_reduce: {in: 'x[0:2000]'}", 10 + 2 * 3 * 2 + 3);
}

static void rings_across_nodes_run_at_the_speed_of_their_nics(void **state) {
  assert_takes(two_nodes, "all_reduce: {in: x}", 10 + 2 * (2 * 2 + 5 + 150));
  assert_takes((cluster){4, 2, 1, "0"}, "all_reduce: {in: x}", 10 + 2 * (2 * 2 + 5 + 300));
}

static void a_small_sum_over_many_nodes_takes_the_tree(void **state) {
  assert_takes((cluster){32, 2, 2, "0"}, "all_reduce: {in: 'x[0:200]'}", 10 + 2 * (2 + 4 * 5 + 1));
}

static void direct_transfers_take_their_slowest_link(void **state) {
  const char *exchange =
      "group: {do: [send: {in: x, peer: rank ^ 2}, recv: {out: y, peer: rank ^ 2}]}";
  assert_takes(one_node, exchange, 10 + 2 + 40);
  assert_takes(two_nodes, exchange, 10 + 5 + 400);
  assert_takes(two_nodes, "permute: {in: x, out: y, to: rank ^ 1}", 10 + 2 + 40);
  assert_takes(two_nodes, "permute: {in: x, out: y, to: (rank + 1) % 4}", 10 + 5 + 400);
  assert_takes(one_node, "all_to_all: {in: x, out: y}", 10 + 2 + 30);
  assert_takes(two_nodes, "all_to_all: {in: x, out: y}", 10 + 5 + 200);
}

// Rank 3 receives 3,000 bytes from each of the three others.
static void the_busiest_rank_paces_a_ragged_exchange(void **state) {
  assert_takes(one_node,
               "ragged_all_to_all: {in: x, out: y, input_offsets: sizes, send_sizes: sizes, "
               "output_offsets: sizes, recv_sizes: mine}",
               10 + 2 + 9);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_kernel_takes_its_time_or_its_slower_resource),
      cmocka_unit_test(rings_in_a_node_run_at_the_speed_of_nvlink),
      cmocka_unit_test(the_switch_reduces_only_where_that_is_faster),
      cmocka_unit_test(rings_across_nodes_run_at_the_speed_of_their_nics),
      cmocka_unit_test(a_small_sum_over_many_nodes_takes_the_tree),
      cmocka_unit_test(direct_transfers_take_their_slowest_link),
      cmocka_unit_test(the_busiest_rank_paces_a_ragged_exchange),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
