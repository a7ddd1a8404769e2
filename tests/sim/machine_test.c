// Machine files, a scenario's `machine`, and what is said when they are wrong.
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "record/machine_json.h"
#include "sim/machine/machine.h"
#include "support/shell.h"

static void write_scenario(const char *path, const char *machine) {
  char text[512];
  snprintf(text, sizeof text,
           "scenario: 1\nparams: {rate: 4e9}\ndevices: 1\nmachine: %s\n"
           "buffers: {x: {type: u8, count: 500000, init: 0}}\n"
           "thunks: [all_reduce: {in: x}]\n",
           machine);
  write_file(path, text);
}

// A million bytes move, after a kernel's fixed time of about two microseconds.
static void assert_time(const char *arguments, double microseconds) {
  const json_t *lines =
      json_lines(shell_expecting(0, "rehearse run --backend sim --json %s", arguments));
  const double time = json_number_value(json_object_get(json_array_get(lines, 0), "time_us"));
  require(fabs(time - microseconds) < 0.5, "%s took %g us, not %g", arguments, time, microseconds);
}

static void a_file_changes_only_what_it_names(void **state) {
  rh_context *context;
  const rh_machine *preset;
  const rh_machine *changed;
  write_file("slow.yaml", "machine: 1\nname: slow\nnic: {bandwidth: 12.5GB, count: 4}\n");
  assert_ok(rh_context_create(&context));
  assert_ok(rh_machine_load(context, "H100", &preset));
  assert_ok(rh_machine_load(context, "slow.yaml", &changed));
  assert_string_equal(changed->name, "slow");
  assert_true(preset->nic_bandwidth == 50e9 && preset->nic_count == 8);
  assert_true(changed->nic_bandwidth == 12.5e9 && changed->nic_count == 4);
  assert_true(changed->nic_hop_latency == preset->nic_hop_latency &&
              changed->nvlink_bandwidth == preset->nvlink_bandwidth);
  rh_context_destroy(context);
}

static void a_described_machine_reads_back_the_same(void **state) {
  rh_context *context;
  const rh_machine *machine;
  json_t *first;
  json_t *second;
  write_file("odd.yaml", "gpus_per_node: 4\nhost: {launch_time: 1.5us}\ngpu: {flops: 1e15 / 3}\n");
  assert_ok(rh_context_create(&context));
  assert_ok(rh_machine_load(context, "odd.yaml", &machine));
  assert_ok(rh_machine_json(machine, &first));
  assert_int_equal(json_dump_file(first, "described.json", JSON_REAL_PRECISION(17)), 0);
  assert_ok(rh_machine_load(context, "described.json", &machine));
  assert_ok(rh_machine_json(machine, &second));
  assert_true(json_equal(first, second));
  json_decref(first);
  json_decref(second);
  assert_true(machine->launch_time == 1500 && machine->flops == 1e15 / 3);
  rh_context_destroy(context);
}

static void presets_build_on_each_other(void **state) {
  rh_context *context;
  const rh_machine *b200;
  const rh_machine *rack;
  write_file("rack.yaml", "preset: GB200\nnvlink: {nodes_per_domain: 9}\n");
  assert_ok(rh_context_create(&context));
  assert_ok(rh_machine_load(context, "b200", &b200));
  assert_ok(rh_machine_load(context, "rack.yaml", &rack));
  assert_true(rack->nvlink_bandwidth == b200->nvlink_bandwidth && rack->nic_bandwidth == 50e9);
  const rh_layout layout = rh_layout_of(rack, NULL, 72);
  assert_true(layout.nodes == 18 && layout.domains == 2 && layout.nics == 36);
  rh_context_destroy(context);
}

static void overrides_may_use_parameters(void **state) {
  write_scenario("s.yaml", "{preset: h100, gpu: {memory_bandwidth: rate}}");
  assert_time("s.yaml", 252);
  assert_time("s.yaml --set rate=2e9", 502);
}

static void a_file_is_found_beside_its_scenario_and_the_option_wins(void **state) {
  shell_expecting(0, "mkdir lab");
  write_scenario("lab/s.yaml", "m.yaml");
  write_file("lab/m.yaml", "gpu: {memory_bandwidth: 1e9}\n");
  write_file("m.yaml", "gpu: {memory_bandwidth: 1e10}\n");
  assert_time("lab/s.yaml", 1002);
  assert_time("lab/s.yaml --machine m.yaml", 102);
}

static void a_scenarios_parameters_override_the_option(void **state) {
  write_file("quick.yaml", "gpu: {kernel_time: 5us}\n");
  write_scenario("s.yaml", "{gpu: {memory_bandwidth: rate}}");
  assert_time("s.yaml --machine h100", 252);
  assert_time("s.yaml --machine quick.yaml", 255);
  assert_time("s.yaml --machine quick.yaml --set rate=2e9", 505);
  write_file("slow.yaml", "gpu: {memory_bandwidth: 1e9}\nhost: {launch_time: 9us}\n");
  assert_time("s.yaml --machine slow.yaml --set rate=1e9", 1002);
  write_scenario("s.yaml", "{preset: a100, host: {launch_time: 1us}}");
  assert_time("s.yaml --machine slow.yaml", 1002);
  write_scenario("s.yaml", "{preset: a100}");
  assert_time("s.yaml --machine slow.yaml", 1002);
}

static void a_parameter_that_both_change_is_refused(void **state) {
  write_scenario("s.yaml", "{gpu: {memory_bandwidth: rate}}");
  assert_contains(shell_expecting(2, "rehearse run s.yaml --backend sim --machine a100").err,
                  "s.yaml:4:35: the scenario makes gpu.memory_bandwidth ");
}

static void a_wrong_file_is_refused_at_its_place(void **state) {
  static const char *const cases[][3] = {
      {"machine: 2", "m.yaml:1:10:", "this release reads 'machine: 1'"},
      {"preset: a200", "m.yaml:1:9:", "the presets are: a100, b200, gb200, h100, h200, l40s, v100"},
      {"nvlnk: {}", "m.yaml:1:1:", "nvlink"},
      {"nic: {bandwith: 50GB}", "m.yaml:1:7:", "bandwidth"},
      {"nic: {bandwidth: 50}", "m.yaml:1:18:", "write it in full, as in 50GB"},
      {"nic: {bandwidth: 400Gb}", "m.yaml:1:18:", "write 400 Gb/s as 50GB"},
      {"nic: {bandwidth: 50 GB/s}", "m.yaml:1:18:", "with no '/s'"},
      {"nic: {bandwidth: 0}", "m.yaml:1:18:", "'bandwidth'"},
      {"nic: {bandwidth: -1GB}", "m.yaml:1:18:", "'bandwidth'"},
      {"nic: {count: 0}", "m.yaml:1:14:", "'count'"},
      {"nic: 8", "m.yaml:1:6:", "'nic'"},
      {"gpus_per_node: 2.5", "m.yaml:1:16:", "'gpus_per_node'"},
      {"host: {launch_time: -1us}", "m.yaml:1:21:", "time"},
      {"nic: {efficiency: 96}", "m.yaml:1:19:", "at most 1, as in 0.9"},
      {"nic: {efficiency: 0}", "m.yaml:1:19:", "above 0"},
      {"tree: {forwarding: 1e9}", "m.yaml:1:20:", "at most 1000"},
      {"gpu: {generation: hoper}", "m.yaml:1:19:", "hopper"},
      {"network: {rails: yes}", "m.yaml:1:18:", "'rails' is true or false"},
      {"simple: {hop: 2}", "m.yaml:1:10:", "hop_factor"},
      {"nccl: {algoritm: ring}", "m.yaml:1:8:", "algorithm"},
      {"[h100]", "m.yaml:1:1:", "map"},
  };
  rh_context *context;
  const rh_machine *machine;
  assert_ok(rh_context_create(&context));
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    write_file("m.yaml", cases[i][0]);
    const rh_status status = rh_machine_load(context, "m.yaml", &machine);
    assert_contains(rh_status_message(status), cases[i][1]);
    assert_contains(rh_status_message(status), cases[i][2]);
    rh_status_free(status);
  }
  rh_context_destroy(context);
}

static void an_unknown_machine_is_bad_input(void **state) {
  write_scenario("s.yaml", "h300");
  assert_contains(shell_expecting(2, "rehearse run s.yaml --backend sim").err,
                  "s.yaml:4:10: the machine 'h300' is no preset, and there is no file h300");
  write_scenario("s.yaml", "h100");
  assert_contains(shell_expecting(2, "rehearse run s.yaml --backend sim --machine h300").err,
                  "the presets are: a100, b200");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_file_changes_only_what_it_names),
      shell_test(a_described_machine_reads_back_the_same),
      shell_test(presets_build_on_each_other),
      shell_test(overrides_may_use_parameters),
      shell_test(a_file_is_found_beside_its_scenario_and_the_option_wins),
      shell_test(a_scenarios_parameters_override_the_option),
      shell_test(a_parameter_that_both_change_is_refused),
      shell_test(a_wrong_file_is_refused_at_its_place),
      shell_test(an_unknown_machine_is_bad_input),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
