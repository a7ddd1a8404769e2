// What sites have besides nccl-tests: NCCL's topology, its Inspector's logs, and rccl-tests'
// output. The inputs are the fuzzers' corpora.
#include "support/database.h"
#include "support/json_match.h"

#define TOPOLOGIES "$SOURCE/tests/fuzz/corpus/nccl_topology"
#define INSPECTED "$SOURCE/tests/fuzz/corpus/nccl_inspector"
#define SWEEPS "$SOURCE/tests/fuzz/corpus/nccl_tests"

#define ROWS_QUERY                                                                           \
  "SELECT scenario, json_extract(parameters, '$.bytes'), round(time_us) FROM runs ORDER BY " \
  "1, 2"

static reply import_topology(int status, const char *name, const char *edit) {
  return shell_expecting(status, "sed '%s' " TOPOLOGIES "/%s >t.xml && rehearse import t.xml -o -",
                         edit, name);
}

static void a_topology_gives_its_figures(void **state) {
  static const char *const cases[][3] = {
      {"sparse", "", "preset: a100\ngpus_per_node: 4\nhost:\n  amd: true\n"},
      {"sparse", "", "count: 2\n  of_gpu: [0, 1, 0, 1]\n  bandwidth: 25GB\n"},
      {"sparse", "", "# The XML does not name the GPU"},
      {"sparse", "s/0x020700/0x020000/", "count: 3\n"},
      {"sparse", "s/0x030200\"/& vendor=\"0x10de\" device=\"0x20b0\"/", "bandwidth: 1555GB"},
      {"dump", "", "preset: h200\ngpus_per_node: 2\nhost:\n  amd: false\n"},
      {"dump", "", "fabric: switch\nnic:\n  count: 2\n  of_gpu: [0, 1]\n  bandwidth: 25GB\n"},
      {"dump", "s/count=\"18\"/count=\"9\"/", "bandwidth: 194GB"},
      {"dump", "/nvlink/d", "fabric: pcie"},
      {"dump", "/nvlink/d", "bandwidth: 41.6GB"},
      {"dump", "/mlx5/s/<net /&net=\"0\" /", "of_gpu: [0, 0]\n  bandwidth: 50GB\n  ll128: false"},
      {"dump", "/15b3/s/32.0/8.0/", "bandwidth: 12.5GB"},
      {"dump", "/numaid=\"1\"/s/0x11/0x12/", "gpus_per_node: 1\n"},
      {"dump", "/numaid=\"1\"/s/0x11/0x12/", "nodes_per_domain: 2\n"},
      {"dump", "s/sm=\"90/sm=\"100/; s/x86_64/arm64/", "preset: gb200"},
      {"mesh", "", "fabric: mesh\n  bandwidth: 67.55GB"},
      {"mesh", "s/target=\"2/target=\"1/", "fabric: pcie"}};
  for (size_t i = 0; i < RH_LENGTH(cases); i++)
    assert_contains(import_topology(0, cases[i][0], cases[i][1]).out, cases[i][2]);
}

static void a_bad_topology_is_refused_with_its_cause(void **state) {
  static const char *const cases[][2] = {
      {"$d", "it stops short"},
      {"1i<!DOCTYPE system>", "t.xml:1:17: NCCL's topology has no DOCTYPE"},
      {"s/\"18\"/\"many\"/", "t.xml:6:11: count=\"many\""},
      {"s/0x10de/0x1002/", "AMD's"},
      {"/dev=\"1\"/s/90/80/", "both sm 90 and sm 80"},
      {"/gpu/d; s/0x030200//", "NCCL_TOPO_DUMP_FILE"}};
  for (size_t i = 0; i < RH_LENGTH(cases); i++)
    assert_contains(import_topology(2, "dump", cases[i][0]).err, cases[i][1]);
}

static void a_topology_stands_for_its_machine_file(void **state) {
  shell_expecting(0, "cp " TOPOLOGIES "/dump t.xml && rehearse import t.xml -o t.yaml && for m in "
                     "t.xml t.yaml h200; do rehearse bench all_reduce --devices 4 --backend sim "
                     "--machine $m --tag $m || exit; done");
  assert_answer(
      "SELECT group_concat(tag, ' ') FROM (SELECT * FROM runs ORDER BY tag) GROUP BY time_us "
      "ORDER BY time_us",
      "h200\nt.xml t.yaml");
  write_file(
      "s.yaml",
      "scenario: 1\nmachine: t.xml\ndevices: 2\nprograms: [thunks: [compute: {time: 1us}]]\n");
  shell_expecting(0, "rehearse run s.yaml --backend sim");
  assert_answer("SELECT DISTINCT json_extract(machine, '$.name') FROM runs WHERE tag IS NULL",
                "h200 from t.xml");
}

static void inspected_calls_leave_out_waiting(void **state) {
  assert_contains(shell_expecting(0, "rehearse import " INSPECTED).err,
                  "rank1:7: passed over 1 record that cannot be read");
  assert_answer(ROWS_QUERY, "all_gather_perf,2097152,30\nall_reduce_perf,1048576,42");
  assert_lines(shell_expecting(0, "rehearse import " INSPECTED "/rank1 " INSPECTED " --json"),
               "{'kind': 'nccl-inspector', 'added': 0, 'present': 2}");
  shell_expecting(0, "b='--devices 2 --backend sim'; rehearse bench all_reduce $b -b 1M -e 1M && "
                     "rehearse bench all_gather $b -b 2M -e 2M");
  assert_contains(shell("rehearse compare nccl sim").out, "2 times");
}

static void a_missing_rank_is_inconclusive(void **state) {
  assert_contains(shell_expecting(3, "rehearse import " INSPECTED "/rank0").err,
                  "may include waiting");
  assert_contains(shell("rehearse calibrate " INSPECTED "/rank0 --machine h100 -o m.yaml").err,
                  "it is left out, since its times may include waiting");
}

static void ranks_may_sample_different_calls(void **state) {
  shell_expecting(0, "sed 's/sn\":/&9/' " INSPECTED "/rank0 >0 && rehearse import 0 " INSPECTED
                     "/rank1");
  assert_answer(ROWS_QUERY, "all_gather_perf,2097152,30\nall_reduce_perf,1048576,40");
}

static void inspected_jobs_stay_apart(void **state) {
  shell_expecting(0, "for r in 0 1; do sed 's/0xa1/0xb2/; s/time_us\":/&1/' " INSPECTED
                     "/rank$r >$r; done; rehearse import . " INSPECTED);
  assert_answer("SELECT round(time_us) FROM runs ORDER BY 1", "30\n42\n130\n142");
}

static void rccl_tests_give_runs(void **state) {
  shell_expecting(0, "rehearse import " SWEEPS "/rccl-*");
  assert_answer("SELECT scenario, json_extract(parameters, '$.type'), json_extract(parameters, "
                "'$.gpus_per_thread'), count(*), round(max(time_us)) FROM runs GROUP BY 1, 2",
                "all_gather_perf,f8e4m3,1,2,200\nall_reduce_perf,f32,4,1,100\n"
                "all_reduce_perf,f8e5m2,2,2,200");
  assert_contains(
      shell_expecting(1, "sed '2s/\"0\"/\"7\"/' " SWEEPS "/rccl-json | rehearse import -").out,
      "wrong values in 1 of 1 row");
  assert_contains(
      shell_expecting(2, "sed '3s/,37.*//' " SWEEPS "/rccl-csv | rehearse import -").err,
      ":3: this row has 12 cells, where 14 are expected");
}

// Its ranksPerNode is the size of the communicator.
static void rccl_tests_do_not_show_their_nodes(void **state) {
  static const char import[] =
      "sed 's/,1,4,4,1,/,%s,1,/; %s' " SWEEPS "/rccl-csv | rehearse import - %s";
  const char *const of_16 = "s/,30,/,37.5,/; s/50,37.5/50,46.875/";
  assert_contains(shell_expecting(2, import, "1,16,16", of_16, "").err, "give --gpus-per-node");
  assert_contains(shell_expecting(0, import, "1,16,16", of_16, "--gpus-per-node 8").out,
                  "2 nodes of 8");
  assert_contains(shell_expecting(0, import, "4,16,4", of_16, "").out, "4 nodes of 4");
  shell_expecting(0, import, "2,8,4", "", "--tag split");
  assert_answer("SELECT DISTINCT json_extract(parameters, '$.groups'), json_extract(parameters, "
                "'$.devices') FROM runs WHERE tag = 'split'",
                "2,4");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_topology_gives_its_figures),
      shell_test(a_bad_topology_is_refused_with_its_cause),
      shell_test(a_topology_stands_for_its_machine_file),
      shell_test(inspected_calls_leave_out_waiting),
      shell_test(a_missing_rank_is_inconclusive),
      shell_test(ranks_may_sample_different_calls),
      shell_test(inspected_jobs_stay_apart),
      shell_test(rccl_tests_give_runs),
      shell_test(rccl_tests_do_not_show_their_nodes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
