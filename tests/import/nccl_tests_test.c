// What is read from the output of nccl-tests, in whatever shape it comes.
#include "support/database.h"
#include "support/json_match.h"
#include "sweep_text.h"

#define LOG "7b:12:12 [0] NCCL INFO Channel 00 : 2 3 0.5 0.00 0.00\n"

#define TIMES                                                                                      \
  "SELECT bytes, time_us, in_place_us, wrong FROM runs JOIN measurements ON id = run_id ORDER BY " \
  "1"

static void however_it_was_saved_it_is_the_same_sweep(void **state) {
  static const char *const changes[] = {
      "cat",
      "sed 's/$/\\r/; 1s/^/\\xef\\xbb\\xbf/'",
      "sed 's/^/[1,0]<stdout>:/; s/-1/&[1,0]<stdout>:/'",
      "sed 's/^ */ 0:/'",
      "sed 's/^/2025-01-02T03:04:05Z [pod-0] /; G'",
      "tr -d '#'",
      "iconv -t UTF-16",
      "sed '/size/d'",
      "sed '/float/s/ /|/g; 1s/^/```\\n/'",
      "sed '/float/s/$/ 2025-01-02 03:04:05/'",
      "sed '/float/s/ 0 / 0 1 2 3 4 /; /float/s/$/ 1 2 3 4/; s/#wrong/& i_min i_max i_p99 i_cv%/g'",
      "sed '/float/s/ 0 / 0 1 2 3 4 /; /float/s/$/ 1 2 3 4/; /size/d'",
      "sed '/float/s/ 0 / 0 Ring LL /; s/#wrong/& algo proto/g'",
      "sed 's/100.0/1.0e+02/; s/float/\\x1b[1mfloat\\x1b[0m/'",
      "sed 's/ 0.04/\\n&/'",
  };
  write_file("clean", HEADER HEADING ROWS FOOTER);
  for (size_t i = 0; i < RH_LENGTH(changes); i++)
    assert_lines(
        shell_expecting(0, "%s <clean | rehearse import - --json", changes[i]),
        i ? "{'rows': 2, 'added': 0, 'present': 2}"
          : "{'kind': 'nccl-tests', 'rows': 2, 'added': 2, 'sweeps': [{'collective':"
            " 'all_reduce', 'devices': 4, 'nodes': 2, 'gpus_per_node': 2, 'gpus_per_thread': 2,"
            " 'gpu': 'NVIDIA H100 80GB HBM3', 'backend': 'nccl', 'clock': 'gpu'}]}");
  assert_answer(TIMES, "1024,20.48,25.6,0\n8000000,100,125,0");
}

static void torn_rows_are_put_together_or_passed_over(void **state) {
  write_file("log", HEADER HEADING " 1024 256 float sum -1" LOG LOG "step 5 12.5 3.00 4.00 1\n"
                                   " 20.48 0.05 0.07 3" LOG " 25.60 0.04 0.06 0\n"
                                   " 2048 512 float sum -1" LOG
                                   " 4096 1024 float sum -1[2025-01-02 03:04:05] " LOG
                                   " 40.96 0.10 0.15 0\n 8192 2048 float sum -1 4");
  assert_contains(shell_expecting(1, "rehearse import log").err, "log:12: passed over 2 rows");
  assert_answer(TIMES, "1024,20.48,25.6,3\n4096,40.96,,0");
  assert_answer("SELECT passed FROM runs ORDER BY time_us", "0\n1");
}

static void rows_that_would_be_misread_are_passed_over(void **state) {
  write_file("log", HEADER HEADING ROWS " 8000000 2000000 float sum -1 100,5 79,60 119,40 0\n"
                                        " 9,000,000 2,250,000 float sum -1 100.0 90.00 135.00 0\n"
                                        " 9000001 2250000 float sum -1 100.0 90.00 135.00 0\n"
                                        " 9000000 9000000 fp4 sum -1 100.0 90.00 135.00 0\n");
  assert_contains(shell_expecting(0, "rehearse import log").err, "log:9: passed over 4 rows");
  assert_answer("SELECT count(*) FROM runs", "2");
}

static void columns_and_numbers_name_the_collective(void **state) {
  static const char *const cases[][3] = {
      {"type redop", "8000000 2000000 float sum 100.0 80.00 80.00 2e-07", "all_reduce"},
      {"type", "8000000 1000000 float 100.0 80.00 40.00 N/A", "all_gather"},
      {"type redop", "8000000 1000000 float 100.0 80.00 40.00 N/A", "alltoall"},
      {"type redop", "8000000 1000000 float max 100.0 80.00 40.00 N/A", "reduce_scatter"},
      {"type root", "800000000 200000000 float 1 10000 80.00 80.00 N/A", "broadcast"},
      {"type redop root", "8000000 2000000 float sum 0 100.0 80.00 80.00 N/A", "reduce"},
      {"type", "8000000 2000000 float 100.0 80.00 80.00 N/A", "sendrecv"},
      {"type redop root", "8000000 2000000 float sum -1 100.0 80.00 80.00 0 100.0 80.00 80.00 N/A",
       "sendrecv"},
      {"type redop root", "8000000 1000000 float none -1 100.0 80.00 40.00 0 100.0 80.00 40.00 N/A",
       "alltoall"},
      {"type redop root", "8000000 1000000 float -1 100.0 40.00 40.00 0 100.0 40.00 40.00 0",
       "hypercube"},
  };
  for (size_t i = 0; i < RH_LENGTH(cases); i++)
    assert_lines(
        shell_expecting(0,
                        "printf 'size count %s time algbw busbw error time algbw busbw error\\n%s'"
                        " | rehearse import - --devices 2 --gpus-per-node 2 --json",
                        cases[i][0], cases[i][1]),
        rh_format("{'sweeps': [{'collective': '%s'}]}", cases[i][2]).text);
}

static void what_is_left_out_is_inferred_or_asked_for(void **state) {
  write_file("rows", ROWS);
  assert_string_equal(shell_expecting(2, "rehearse import rows").err,
                      "rows:1: give --gpus-per-node, since no Rank lines name the hosts\n");
  assert_contains(shell_expecting(0, "rehearse import rows --gpus-per-node 8").err,
                  "4 ranks, from busbw / algbw");
  assert_contains(shell_expecting(2, "rehearse import rows --gpus-per-node 8 --devices 8").err,
                  "--devices 8 does not fit: it shows 4");
  write_file("many", "8000000 2000000 float sum -1 100.0 80.00 159.69 0\n");
  assert_contains(shell_expecting(2, "rehearse import many --gpus-per-node 8").err,
                  "give --devices, which busbw / algbw puts between 492 and 542");
  write_file("tie", "8000000 500000 float none -1 100.0 80.00 60.00 N/A\n");
  assert_contains(shell_expecting(2, "rehearse import tie --gpus-per-node 2").err,
                  "give --collective, since the numbers fit all_gather or alltoall");
  assert_contains(
      shell_expecting(0, "cp tie AllToAll.log && rehearse import A* --gpus-per-node 2").err,
      "alltoall, from the file's name");
  assert_contains(shell_expecting(0, "echo '$ ./all_gather_perf -c 0' | cat - tie >AllToAll.log &&"
                                     " rehearse import A* --gpus-per-node 2")
                      .err,
                  "all_gather, from a command");
  assert_lines(
      shell_expecting(0, "rehearse import A* --gpus-per-node 2 --collective alltoall --json"),
      "{'sweeps': [{'collective': 'alltoall', 'devices': 4}]}");
}

static void sweeps_in_one_file_keep_their_own_headers(void **state) {
  write_file("two",
             HEADER HEADING ROWS FOOTER "Then, on another cluster:\n" HEADING
                                        " 8000000 2000000 float sum -1 100.0 80.00 140.00 0\n"
                                        " 4000000 2000000 half sum -1 100.0 40.00 75.00 0\n");
  assert_lines(shell_expecting(2, "rehearse import two --json"), "{'rows': 2}");
  assert_lines(shell_expecting(0, "rehearse import two --gpus-per-node 4 --json"),
               "{'added': 2, 'sweeps': [{'devices': 4, 'gpus_per_node': 2},"
               " {'devices': 8, 'gpus_per_node': 4, 'gpu': null}, {'devices': 16}]}");
}

static void what_changes_the_meaning_of_a_time_is_filed_with_it(void **state) {
  write_file("clean", HEADER HEADING ROWS);
  shell_expecting(0, "sed 's/graph: 0/graph: 9/; s/agg iters: 1/agg iters: 3/; s/ time/ cputime/g;"
                     " 2s/^/# Blocking Enabled: yes\\n/; /Rank  [13]/s/Group  0/Group  1/;"
                     " / 8000000/d; s/0.07/0.05/; s/0.06/0.04/' clean | rehearse import -");
  assert_answer("SELECT group_concat(key || '=' || value, ' ') FROM runs, json_each(parameters)",
                "aggregated=3 blocking=1 bytes=1024 cpu_time=1 devices=2 gpus_per_node=1 "
                "gpus_per_thread=1 graph_launches=9 groups=2 op=sum type=f32");
  assert_lines(shell_expecting(0, "sed 's/7b/7a/; s/device.*]/device 0 [0000:17:00]/' clean |"
                                  " rehearse import - --json"),
               "{'sweeps': [{'clock': 'shared_gpu'}]}");
}

static void json_is_read_without_its_environment(void **state) {
  write_file(
      "a.json",
      "{\"version\": 1, \"args\": [\"/x/broadcast_perf\"], \"env\": [\"KEY=hunter2\"],"
      " \"nccl_version\": 22703, \"config\": {\"nthreads\": 2, \"ngpus\": 2, \"minimum_bytes\": 8,"
      " \"blocking_collectives\": \"false\", \"devices\": [{\"hostname\": \"a\", \"device_info\":"
      " \"L4\"}, {\"hostname\": \"b\"}]}, \"results\": [{\"size\": 8, \"count\": 2, \"type\":"
      " \"float\", \"redop\": \"none\", \"root\": \"     3\", \"out_of_place\": {\"time\": 7.5,"
      " \"nwrong\": null}, \"in_place\": {\"time\": \"nan\"}}]}\n");
  assert_lines(
      shell_expecting(0, "rehearse import a.json --json"),
      "{'rows': 1, 'sweeps': [{'collective': 'broadcast', 'devices': 8, 'gpus_per_node': 4,"
      " 'gpus_per_thread': 2, 'gpu': 'L4'}]}");
  assert_answer("SELECT time_us, json_extract(parameters, '$.root'), json_extract(versions, "
                "'$.nccl') FROM runs",
                "7.5,3,2.27.3");
  assert_lines(shell_expecting(
                   0, "(echo '```json'; cat a.json a.json; echo '```') | rehearse import - --json"),
               "{'rows': 2}");
  assert_contains(shell_expecting(2, "head -c 300 a.json | rehearse import -").err, "stops short");
  shell_expecting(2, "sed 's/hunter2/&\\\\q/' a.json | rehearse import - 2>error");
  shell_expecting(1, "grep -r hunter2 error results");
}

// Their names say what they hold, so they are read from standard input. One has launches that hung.
static void real_files_give_what_their_names_say(void **state) {
  skip_without_shared("data/nccl-tests");
  assert_string_equal(
      shell_expecting(
          0,
          "for file in $SOURCE/../shared/data/nccl-tests/* $SOURCE/../shared/data/nccl-logs/*; do"
          " rehearse import - --gpus-per-node 8 --db other.db <$file >out ||"
          " case $?$file in 3*rtx3090-4x8*) ;; *) exit 1;; esac;"
          " set -- $(head -n 1 out | tr -d _,); rows=$(grep -cE '[0-9] +float' $file);"
          " case $file in *-$4x$7-*$2-*) ;; *) echo $file $*;; esac;"
          " case $file in *logs/*) ;; *) grep -q \" $rows rows\" out || echo $file $rows;; esac; "
          "done")
          .out,
      "");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(however_it_was_saved_it_is_the_same_sweep),
      shell_test(torn_rows_are_put_together_or_passed_over),
      shell_test(rows_that_would_be_misread_are_passed_over),
      shell_test(columns_and_numbers_name_the_collective),
      shell_test(what_is_left_out_is_inferred_or_asked_for),
      shell_test(sweeps_in_one_file_keep_their_own_headers),
      shell_test(what_changes_the_meaning_of_a_time_is_filed_with_it),
      shell_test(json_is_read_without_its_environment),
      shell_test(real_files_give_what_their_names_say),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
