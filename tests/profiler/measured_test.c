// What an imported run says of the job, and what `compare` and `calibrate` make of it.
#include "profiler/workloads.h"
#include "support/database.h"
#include "support/json_match.h"

static traced_job *write_layers(trace_dialect dialect, uint32_t size, uint32_t slow_rank) {
  traced_job *job = begin_job(dialect, size);
  run_layers(job, 10, slow_rank);
  run_layers(job, 10, slow_rank);
  write_traces(job, "job");
  return job;
}

static void every_dialect_gives_the_same_run(void **state) {
  for (trace_dialect d = ANNOTATIONS; d <= EXACT_WAITS; d++) {
    const traced_job *job = write_layers(d, 4, 2);
    const json_t *import = import_traces("job");
    assert_lines(shell_expecting(0, "rehearse import job --json"),
                 "{'kind': 'profiler', 'devices': 4, 'collectives': {'all_reduce': 20}, 'steps': 2,"
                 " 'machine': 'h100'}");
    assert_near(number_in(import, "time_us"), true_time(job), 1e-4);
    assert_int_equal(has_note(import, "process group is not named"), d == ANNOTATIONS);
    assert_int_equal(has_note(import, "were inferred"), d != EXACT_WAITS);
    assert_answer("SELECT DISTINCT backend, clock, ranks, bytes, round(finished_us - arrived_us)"
                  " FROM ops JOIN runs ON id = run_id WHERE kind = 'all_reduce'",
                  "profiler,gpu,4,4194304,400");
    assert_lines(shell_expecting(0, "rehearse show real --json"),
                 "{'straggler': 2, 'compute_us': 22540.0, 'communication_us': 8000.0}");
    shell_expecting(0, "rm -r results");
  }
}

static void show_names_the_straggler_and_nobody_else(void **state) {
  write_layers(CURRENT, 4, 1);
  import_traces("job");
  const reply printed = shell_expecting(0, "rehearse show real");
  assert_contains(printed.out, "REAL  job");
  assert_contains(printed.out,
                  "straggler: device 1, which came last to 20 of 20 collectives and kept "
                  "the others waiting for 10 ms");
  assert_contains(printed.out, "step 3: 19.");
  write_layers(CURRENT, 4, 99);
  import_traces("job");
  assert_contains(shell_expecting(0, "rehearse show real").out, "straggler: none");
}

static void one_rank_shows_no_transfer_and_no_straggler(void **state) {
  const traced_job *job = write_layers(CURRENT, 4, 2);
  const json_t *import = import_traces("job/rank0.json");
  assert_true(has_note(import, "no trace of ranks 1-3"));
  assert_answer(
      "SELECT count(DISTINCT device), count(arrived_us) FROM ops WHERE kind = 'all_reduce'", "1,0");
  assert_answer("SELECT count(waiting_us) FROM thunks WHERE kind = 'all_reduce'", "0");
  assert_contains(shell_expecting(0, "rehearse show real").out, "straggler: not known");
  assert_near(simulated_time("--set measured=1"), true_time(job), 0.005);
  assert_lines(
      shell_expecting(0, "rehearse compare real predicted --json"),
      "{'transfer_error_percent': null, 'transfers': [{'a_us': null, 'error_percent': null}]}");
  assert_contains(shell_expecting(2, "rehearse calibrate real --machine h100 -o m.yaml").err,
                  "no transfer is known apart from its waiting");
}

static void clocks_of_several_hosts_are_aligned(void **state) {
  traced_job *job = begin_job(CURRENT, 4);
  job->gpus_per_node = 2;
  job->ranks[2].clock_offset = job->ranks[3].clock_offset = -3.5e6;
  run_layers(job, 10, 3);
  write_traces(job, "job");
  const json_t *import = import_traces("job");
  assert_near(number_in(import, "time_us"), true_time(job), 1e-4);
  assert_true(has_note(import, "Clocks were moved by up to 3.5 s"));
  assert_lines(shell_expecting(0, "rehearse show real --json"),
               "{'straggler': 3, 'hardware': {'nodes': 2}}");
  shell_expecting(0, "grep 'gpus_in_use: 2' job.yaml");
}

// The all-reduces are all of one size, so only their times can tell which one is lost.
static void a_lost_kernel_does_not_shift_the_matches(void **state) {
  for (uint32_t lost = 0; lost < 12; lost += 5) {
    traced_job *job = begin_job(CURRENT, 3);
    for (uint32_t i = 0; i < 12; i++) {
      launch_everywhere(job, "gemm", 100);
      job->ranks[1].loses_next_call = i == lost;
      all_reduce_and_wait(job, whole_job(job), MEBI, 200 + 10 * i);
    }
    write_traces(job, "job");
    const json_t *import = import_traces("job");
    assert_true(has_note(import, "Events are missing. Calls with no kernel, left out: 1"));
    assert_true(has_note(import, "no match in another member's trace"));
    assert_false(has_note(import, "Clocks were moved"));
    assert_string_equal(
        answer("SELECT count(*), CAST(round(sum(finished_us - arrived_us)) AS INT) FROM ops"
               " WHERE kind = 'all_reduce' AND device = 1"),
        rh_format("11,%u\n", 3060 - 200 - 10 * lost).text);
    assert_near(simulated_time("--set measured=1"), true_time(job), 0.01);
    shell_expecting(0, "rm -r results");
  }
}

// Each rank has lost another of the two, and the rest are too close for their times to tell.
static void all_to_alls_of_different_types_are_different_calls(void **state) {
  traced_job *job = begin_job(CURRENT, 2);
  for (uint32_t i = 0; i < 4; i++) {
    job->ranks[i % 2].loses_next_call = i >= 2;
    const work w = issue(job, whole_job(job), "all_to_allv", MEBI + 2 * (uint64_t)i, 200);
    await(job, &w);
  }
  write_traces(job, "job");
  shell_expecting(0, "sed -i '/nelems\": 1048582/s/Float/Int/' job/*");
  assert_true(has_note(import_traces("job"), "no match in another member's trace"));
  assert_answer("SELECT count(arrived_us) FROM ops WHERE kind = 'all_to_all'", "4");
}

static void a_thinned_trace_has_no_split(void **state) {
  write_layers(ANNOTATIONS, 2, 0);
  shell_expecting(0, "sed -i 's/\"kernel\", \"name\": \"void/\"lost\", \"name\": \"/' job/*");
  const json_t *import = import_traces("job");
  assert_true(has_note(import, "Events are missing. Launches with no kernel, left out: 40"));
  assert_true(has_note(import, "the split of time is not known"));
  assert_lines(shell_expecting(0, "rehearse show real --json"),
               "{'compute_us': null, 'split': []}");
}

static void compare_gives_each_collective_its_error(void **state) {
  write_layers(CURRENT, 4, 2);
  import_traces("job");
  simulated_time("");
  const json_t *forward =
      json_array_get(json_lines(shell_expecting(0, "rehearse compare real predicted --json")), 0);
  const json_t *backward =
      json_array_get(json_lines(shell_expecting(0, "rehearse compare predicted real --json")), 0);
  const json_t *row = json_array_get(json_object_get(forward, "transfers"), 0);
  const double predicted = number_in(row, "b_us");
  assert_near(number_in(row, "a_us"), 400, 1e-6);
  assert_near(number_in(row, "calls"), 80, 0);
  assert_true(predicted > 10 && predicted < 100);
  assert_near(number_in(forward, "transfer_error_percent"), 100 * (1 - predicted / 400), 1e-6);
  assert_near(number_in(backward, "transfer_error_percent"), 100 * (1 - predicted / 400), 1e-6);
  assert_contains(shell_expecting(0, "rehearse compare real predicted").out,
                  "calls  measured  predicted   error");
  assert_answer("SELECT count(*) FROM simulated_against_measured", "1");
}

// The groups of two have one rank on each node, which must not be taken for nodes of one GPU.
static void calibrate_takes_traces_and_their_runs(void **state) {
  traced_job *job = begin_job(CURRENT, 8);
  job->gpus_per_node = 4;
  for (uint64_t count = 4 * (uint64_t)MEBI; count <= 256 * (uint64_t)MEBI; count *= 2) {
    launch_everywhere(job, "gemm", 100);
    for (uint32_t first = 0; first < 4; first++)
      all_reduce_and_wait(job, (process_group){9 + first, first, 4, 2}, count,
                          40 + 4.0 * (double)count / 11e3);
  }
  write_traces(job, "job");
  import_traces("job");
  assert_lines(shell_expecting(0, "rehearse calibrate job --machine h100 -o a.yaml --json"),
               "{'rows': 7, 'gpus_per_node': 4, 'measured_nodes': 2}");
  shell_expecting(0, "rehearse calibrate real --machine h100 -o b.yaml && "
                     "sed -i '/^#/d' a.yaml b.yaml && cmp a.yaml b.yaml");
  assert_true(simulated_time("") < 0.5 * true_time(job));
  assert_near(simulated_time("--machine a.yaml"), true_time(job), 0.1);
}

static void importing_twice_and_merging_keep_one_whole_run(void **state) {
  write_layers(ANNOTATIONS, 3, 1);
  shell_expecting(0, "rehearse import job --db a.db && rehearse import job --db a.db && "
                     "rehearse merge a.db && rehearse import job");
  assert_answer("SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM notes), (SELECT count(*)"
                " FROM steps), (SELECT count(*) FROM transfers), (SELECT count(*) FROM arrivals)",
                "1,2,2,1,3");
}

// The figures are those of an independent replay of the same traces.
static void a_real_megatron_run(void **state) {
  skip_without_shared("data/profiler/megatron-tp8");
  assert_near(
      number_in(import_traces("\"$SOURCE\"/../shared/data/profiler/megatron-tp8"), "time_us"),
      630780, 1e-4);
  assert_near(simulated_time("--set measured=1"), 630780, 0.005);
  assert_near(simulated_time("--set measured=1 --set host=0"), 183900, 0.01);
  shell_expecting(0, "test $(wc -l <job.yaml) -lt 250");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(every_dialect_gives_the_same_run),
      shell_test(show_names_the_straggler_and_nobody_else),
      shell_test(one_rank_shows_no_transfer_and_no_straggler),
      shell_test(clocks_of_several_hosts_are_aligned),
      shell_test(a_lost_kernel_does_not_shift_the_matches),
      shell_test(all_to_alls_of_different_types_are_different_calls),
      shell_test(a_thinned_trace_has_no_split),
      shell_test(compare_gives_each_collective_its_error),
      shell_test(calibrate_takes_traces_and_their_runs),
      shell_test(importing_twice_and_merging_keep_one_whole_run),
      shell_test(a_real_megatron_run),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
