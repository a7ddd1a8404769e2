// Transfers that meet on a link, and the fast cost of a collective against its messages.
#include <math.h>
#include <stdio.h>

#include "base/map.h"
#include "sim/network/flow_network.h"
#include "support/rehearsal.h"

#define assert_near(value, expected, tolerance)                                                \
  require(fabs((value) / (double)(expected)-1) <= (tolerance), "%s is %g, and not %g", #value, \
          (double)(value), (double)(expected))

static double time_on(const char *machine, int devices, const char *rest) {
  char scenario[2048];
  snprintf(scenario, sizeof scenario,
           "scenario: 1\nmachine: %s\ndevices: %d\n"
           "buffers: {a: {type: u8, count: 1GiB}, b: {type: u8, count: 1GiB},"
           " c: {type: u8, count: 1GiB}, d: {type: u8, count: 1GiB}}\n%s",
           machine, devices, rest);
  rehearsal run = rehearse("sim", scenario, NULL);
  assert_true(run.result->passed);
  const double time = (double)rh_result_time(run.result);
  rehearsal_free(&run);
  return time;
}

#define RAILS "cliques: {one: [[0, 8]], same: {groups: [[0, 8]], id: 1}, other: [[1, 9]]}\n"
#define SUM_ON(clique, buffer, stream) \
  "- all_reduce: {clique: " clique ", in: " buffer ", stream: " stream ", when: rank >= 0}\n"

static void two_collectives_on_one_nic_halve_each_other(void **state) {
  const char *beside = RAILS "thunks:\n" SUM_ON("one", "a", "s") SUM_ON("other", "b", "t");
  const double alone = time_on("h100", 16, RAILS "thunks:\n" SUM_ON("one", "a", "s"));
  assert_near(
      time_on("h100", 16, RAILS "thunks:\n" SUM_ON("one", "a", "s") SUM_ON("same", "b", "t")),
      2 * alone, 0.05);
  assert_near(time_on("h100", 16, beside), alone, 0.001);
  assert_near(time_on("{nic: {count: 4}}", 16, beside), 2 * alone, 0.05);
  assert_near(time_on("{nic: {count: 4, of_gpu: [0, 1, 2, 3, 0, 1, 2, 3]}}", 16, beside), alone,
              0.001);
}

// A host that was held back behind the loop would launch the second sum too late to slow the first.
static void a_transfer_launched_after_a_long_loop_still_shares(void **state) {
  const double alone = time_on("h100", 16, RAILS "thunks:\n" SUM_ON("one", "a", "s"));
  assert_near(
      time_on(
          "h100", 16,
          RAILS "thunks:\n" SUM_ON(
              "one", "a",
              "s") "- repeat: {times: 50, do: [compute: {time: 1ns, stream: s}]}\n" SUM_ON("same",
                                                                                           "b",
                                                                                           "t")),
      2 * alone, 0.05);
}

static void a_link_too_slow_for_a_double_still_stops_a_collective(void **state) {
  assert_true(time_on("{links: [{node: 0, nic: 0, factor: 1e308}]}", 16,
                      RAILS "thunks:\n" SUM_ON("one", "a", "s")) > 1e18);
}

#define FULL_RATE "{send: {network_efficiency: 1}}"

static void directions_are_separate_and_a_receiver_is_shared(void **state) {
  const double alone = time_on(FULL_RATE, 24,
                               "thunks: [send: {in: a, peer: 8, when: rank == 0}, recv: {out: a, "
                               "peer: 0, when: rank == 8}]");
  assert_near(time_on(FULL_RATE, 24,
                      "thunks:\n- group: {do: [send: {in: a, peer: 8 - rank}, recv: {out: b, peer: "
                      "8 - rank}], when: device % 8 == 0 && device < 16}"),
              alone, 0.001);
  assert_near(
      time_on(
          FULL_RATE, 24,
          "thunks:\n- group: {do: [send: {in: a, peer: 8, when: rank % 16 == 0},"
          " recv: {out: a, peer: 0, when: rank == 8}, recv: {out: b, peer: 16, when: rank == 8}]}"),
      2 * alone, 0.01);
}

static void a_slow_link_slows_only_what_crosses_it(void **state) {
  const char *slow = "{links: [{node: 1, nic: 0, factor: 2}]}";
  const char *one = RAILS "thunks:\n" SUM_ON("one", "a", "s");
  const char *other = RAILS "thunks:\n" SUM_ON("other", "a", "s");
  assert_near(time_on(slow, 16, one), 2 * time_on("h100", 16, one), 0.05);
  assert_near(time_on(slow, 16, other), time_on("h100", 16, other), 0.001);
  assert_near(time_on("{links: [{device: 3, bandwidth: 97GB}]}", 8,
                      "thunks: [all_gather: {in: \"a[0:128MiB]\", out: b}]"),
              4 * time_on("h100", 8, "thunks: [all_gather: {in: \"a[0:128MiB]\", out: b}]"), 0.1);
}

#define HALF_SPINE "network: {rails: false, nodes_per_leaf: 1, oversubscription: 2}"
#define STRIPED "nic: {count: 32, bandwidth: 12.5GB}"

static void a_gpu_uses_all_of_its_nics(void **state) {
  const char *one = RAILS "thunks:\n" SUM_ON("one", "a", "s");
  const char *shift = "thunks: [permute: {in: a, out: b, to: (rank + 8) % ranks}]";
  const double usual = time_on("h100", 16, one);
  assert_near(time_on("{" STRIPED "}", 16, one), usual, 0.001);
  assert_near(time_on("{" STRIPED ", links: [{node: 1, nic: 2, factor: 2}, {node: 1, nic: 3, "
                      "bandwidth: 6.25GB}, {node: 1, nic: 4, factor: 9}]}",
                      16, one),
              2 * usual, 0.05);
  assert_near(time_on("{" STRIPED
                      ", network: {rails: false, nodes_per_leaf: 1, oversubscription: 2}}",
                      16, shift),
              time_on("{" HALF_SPINE "}", 16, shift), 0.001);
  assert_near(time_on("{gpus_per_node: 4}", 16, shift), time_on("h100", 16, shift), 0.001);
}

// Each leaf reaches the spine with a quarter of its NICs' bandwidth.
static void an_oversubscribed_spine_slows_what_crosses_it(void **state) {
  const char *narrow = "{network: {nodes_per_leaf: 4, oversubscription: 4}}";
  const char *shift = "thunks: [permute: {in: a, out: b, to: (rank + 32) % ranks}]";
  const char *near = "thunks: [permute: {in: a, out: b, to: rank ^ 8}]";
  const char *all = "thunks: [all_to_all: {in: a, out: b}]";
  assert_near(time_on(narrow, 64, shift), 4 * time_on("h100", 64, shift), 0.06);
  assert_near(time_on(narrow, 64, near), time_on("h100", 64, near), 0.001);
  assert_near(time_on(narrow, 64, all), 4 * 32 / 56.0 * time_on("h100", 64, all), 0.12);
}

static void the_order_of_ranks_does_not_matter_but_their_nodes_do(void **state) {
#define GATHER(group)    \
  "cliques: {g: [" group \
  "]}\nthunks: [all_gather: {clique: g, in: \"a[0:256MiB]\", out: b, when: rank >= 0}]"
  const double split = time_on("h100", 16, GATHER("[0, 1, 8, 9]"));
  assert_near(time_on("h100", 16, GATHER("[9, 0, 8, 1]")), split, 0);
  assert_true(time_on("h100", 16, GATHER("[0, 1, 2, 3]")) < split / 3);
  assert_true(time_on("h100", 16, GATHER("[0, 1, 2, 8]")) > split * 1.5);
}

static void a_ring_costs_what_its_messages_do(void **state) {
  const char *written_out =
      "thunks:\n- repeat:\n    times: 2 * (devices - 1)\n    do:\n    - group: {do: ["
      "send: {in: \"a[0:1GiB/ranks]\", peer: (rank + 1) % ranks},"
      "recv: {out: \"b[0:1GiB/ranks]\", peer: (rank - 1) % ranks}]}";
  const char *in_a_node = "{nccl: {algorithm: ring}}";
  const char *across_nodes = "{nccl: {algorithm: ring}, gpus_in_use: 1}";
  assert_near(time_on(in_a_node, 8, written_out),
              time_on(in_a_node, 8, "thunks: [all_reduce: {in: a}]"), 0.15);
  assert_near(time_on(across_nodes, 16, written_out),
              time_on(across_nodes, 16, "thunks: [all_reduce: {in: a}]"), 0.15);
}

static void an_all_to_all_costs_what_its_messages_do(void **state) {
  const char *written_out =
      "thunks:\n- group:\n    do:\n    - repeat: {times: devices, as: p, do: ["
      "send: {in: \"a[p*1GiB/ranks:(p+1)*1GiB/ranks]\", peer: p},"
      "recv: {out: \"b[p*1GiB/ranks:(p+1)*1GiB/ranks]\", peer: p}]}";
  for (int devices = 8; devices <= 32; devices *= 2)
    assert_near(time_on("h100", devices, written_out),
                time_on("h100", devices, "thunks: [all_to_all: {in: a, out: b}]"), 0.2);
}

enum {
  LINKS = 5,
  FLOWS = 12
};

typedef struct trial_flow {
  rh_task task;
  rh_network *network;
  rh_link *links;
  rh_flow *flow;
  double demands[LINKS];
  double wire_time;
  rh_nanoseconds start;
  double left; // of the reference's
  double expected_end;
} trial_flow;

static rh_status end_flow(rh_engine *engine, rh_task *task) {
  const trial_flow *f = (trial_flow *)task;
  bool is_over;
  return rh_flow_finish(f->network, f->flow, &is_over);
}

static rh_status begin_flow(rh_engine *engine, rh_task *task) {
  trial_flow *f = (trial_flow *)task;
  RH_TRY(rh_flow_create(f->network, LINKS, &f->flow));
  for (int l = 0; l < LINKS; l++)
    if (f->demands[l] > 0)
      rh_flow_load(f->flow, &f->links[l], f->demands[l] * f->wire_time, 0);
  task->run = end_flow;
  return rh_flow_start(f->network, f->flow, task->time, f->wire_time, 0, task);
}

// Progressive filling: all speeds rise together, and each stops when one of its links is full.
static void fill(const trial_flow *flows, double now, double *speeds) {
  bool rises[FLOWS];
  for (int f = 0; f < FLOWS; f++) {
    speeds[f] = 0;
    rises[f] = (double)flows[f].start <= now && flows[f].left > 0;
  }
  for (int round = 0; round <= LINKS; round++) {
    double level = 1;
    int full = -1;
    for (int l = 0; l < LINKS; l++) {
      double spare = 1;
      double demand = 0;
      for (int f = 0; f < FLOWS; f++) {
        demand += rises[f] ? flows[f].demands[l] : 0;
        spare -= flows[f].demands[l] * speeds[f];
      }
      if (demand > 0 && spare / demand < level) {
        level = spare / demand;
        full = l;
      }
    }
    for (int f = 0; f < FLOWS; f++)
      if (rises[f] && (full < 0 || flows[f].demands[full] > 0)) {
        speeds[f] = level;
        rises[f] = false;
      }
  }
}

static void find_expected_ends(trial_flow *flows) {
  for (double now = 0;;) {
    double speeds[FLOWS];
    double step = INFINITY;
    fill(flows, now, speeds);
    for (int f = 0; f < FLOWS; f++)
      if ((double)flows[f].start > now)
        step = fmin(step, (double)flows[f].start - now);
      else if (flows[f].left > 0)
        step = fmin(step, flows[f].left / speeds[f]);
    if (isinf(step))
      return;
    now += step;
    for (int f = 0; f < FLOWS; f++)
      if (speeds[f] > 0) {
        flows[f].left =
            flows[f].left - speeds[f] * step < 1e-3 ? 0 : flows[f].left - speeds[f] * step;
        flows[f].expected_end = now;
      }
  }
}

static void flows_end_when_exact_max_min_sharing_says(void **state) {
  for (uint64_t seed = 1, draw = 0; seed <= 300; seed++) {
    rh_engine engine = {.state.setup.result = &(rh_result){0}};
    rh_network network = {.engine = &engine};
    rh_link links[LINKS] = {0};
    trial_flow flows[FLOWS];
    for (trial_flow *f = flows; f < flows + FLOWS; f++) {
      *f = (trial_flow){
          {begin_flow}, &network, links, .start = (rh_nanoseconds)(rh_mix(++draw) % 8 * 500000)};
      f->left = f->wire_time = (double)(rh_mix(++draw) % 2000000 + 100000);
      for (int l = 0; l < LINKS; l++)
        f->demands[l] = rh_mix(++draw) % 3 ? 0 : (double)(rh_mix(++draw) % 4 + 1) / 4;
      assert_ok(rh_engine_schedule(&engine, &f->task, f->start));
    }
    assert_ok(rh_engine_run_tasks(&engine));
    find_expected_ends(flows);
    for (const trial_flow *f = flows; f < flows + FLOWS; f++)
      assert_near((double)f->task.time, f->expected_end, 0.015);
    rh_arena_free(&engine.state.arena);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(two_collectives_on_one_nic_halve_each_other),
      cmocka_unit_test(a_transfer_launched_after_a_long_loop_still_shares),
      cmocka_unit_test(a_link_too_slow_for_a_double_still_stops_a_collective),
      cmocka_unit_test(directions_are_separate_and_a_receiver_is_shared),
      cmocka_unit_test(a_slow_link_slows_only_what_crosses_it),
      cmocka_unit_test(a_gpu_uses_all_of_its_nics),
      cmocka_unit_test(an_oversubscribed_spine_slows_what_crosses_it),
      cmocka_unit_test(the_order_of_ranks_does_not_matter_but_their_nodes_do),
      cmocka_unit_test(a_ring_costs_what_its_messages_do),
      cmocka_unit_test(an_all_to_all_costs_what_its_messages_do),
      cmocka_unit_test(flows_end_when_exact_max_min_sharing_says),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
