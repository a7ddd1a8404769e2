// An imported scenario takes as long as its job did, and as long as that job would with other
// kernels: only the right dependencies give both.
#include "base/draw.h"
#include "profiler/workloads.h"
#include "support/json_match.h"

typedef void workload(traced_job *job, uint64_t seed);

static double time_with(workload *run, trace_dialect dialect, uint32_t size, uint64_t seed,
                        double kernels) {
  traced_job *job = begin_job(dialect, size);
  job->kernel_factor = kernels;
  run(job, seed);
  if (kernels == 1)
    write_traces(job, "job");
  return true_time(job);
}

static void assert_predicts(workload *run, trace_dialect dialect, uint32_t size, uint64_t seed,
                            double share) {
  const double time = time_with(run, dialect, size, seed, 1);
  const json_t *import = import_traces("job");
  assert_false(has_note(import, "kept as compute"));
  assert_near(number_in(import, "replay_us"), time, 0.01);
  assert_near(simulated_time("--set measured=1"), number_in(import, "replay_us"), 0.002);
  assert_near(simulated_time("--set measured=1 --set kernels=3"),
              time_with(run, dialect, size, seed, 3), share);
  assert_near(simulated_time("--set measured=1 --set kernels=0.3"),
              time_with(run, dialect, size, seed, 0.3), share);
}

static int count_in_scenario(const char *text) {
  return (int)strtol(shell("grep -c '%s' job.yaml", text).out, NULL, 10);
}

// Buckets are reduced beside the backward pass, and waited for at its end.
static void data_parallel(traced_job *job, uint64_t seed) {
  for (int step = 0; step < 3; step++) {
    work buckets[4];
    for (size_t i = 0; i < RH_LENGTH(buckets); i++) {
      launch_everywhere(job, "backward", 900);
      launch_everywhere(job, "copy_to_bucket", 40);
      buckets[i] = issue(job, whole_job(job), "allreduce", MEBI, 700);
    }
    for (size_t i = 0; i < RH_LENGTH(buckets); i++)
      await(job, &buckets[i]);
    launch_everywhere(job, "optimizer", 300);
    synchronize_everywhere(job);
    end_step(job);
  }
}

static void overlap_is_kept(void **state) {
  for (trace_dialect d = ANNOTATIONS; d <= EXACT_WAITS; d++) {
    assert_predicts(data_parallel, d, 4, 0, 0.01);
    assert_int_equal(count_in_scenario("all_reduce"), 1);
    assert_int_equal(count_in_scenario("as: step"), 1);
    assert_int_equal(count_in_scenario("device *[=<]"), 0);
  }
  assert_lines(shell_expecting(0, "rehearse check job.yaml --json"), "{'verdict': 'clean'}");
}

// Each layer's weights are gathered while the layer before it computes.
static void prefetching(traced_job *job, uint64_t seed) {
  work next = issue(job, whole_job(job), "_allgather_base", MEBI, 1200);
  for (int layer = 0; layer < 12; layer++) {
    const work own = next;
    next = issue(job, whole_job(job), "_allgather_base", MEBI, 1200);
    await(job, &own);
    launch_everywhere(job, "layer", 1000);
  }
}

static void a_wait_for_an_earlier_collective_is_an_event(void **state) {
  assert_predicts(prefetching, CURRENT, 2, 0, 0.02);
  assert_int_equal(count_in_scenario("record:"), 1);
  assert_int_equal(count_in_scenario("all_gather"), 2);
  assert_predicts(prefetching, EXACT_WAITS, 2, 0, 0.01);
}

static void pipeline(traced_job *job, uint64_t seed) {
  for (int batch = 0; batch < 6; batch++) {
    for (uint32_t stage = 0; stage < job->size; stage++) {
      spend(job, stage, 40);
      launch(job, stage, MAIN_STREAM, "forward", 1000 + 200 * stage);
      if (stage + 1 < job->size)
        exchange(job, stage, stage + 1, batch >= 3, 150);
    }
  }
}

static void batched_sends_find_their_peers(void **state) {
  assert_predicts(pipeline, CURRENT, 4, 0, 0.01);
  assert_lines(shell_expecting(0, "rehearse import job --json"),
               "{'collectives': {'send': 27, 'recv': 27}}");
  assert_true(count_in_scenario("group:") > 0);
  assert_lines(shell_expecting(0, "rehearse run job.yaml --json"),
               "{'outcome': 'completed', 'findings': []}");
}

static void a_stage_alone_keeps_its_bubble(void **state) {
  time_with(pipeline, CURRENT, 4, 0, 1);
  const json_t *import = import_traces("job/rank3.json");
  assert_true(has_note(import, "peers are not given or left no trace"));
  assert_near(simulated_time(""), number_in(import, "time_us"), 0.01);
}

// Pairs are tensor-parallel, and every other rank is in one data-parallel group.
static void mesh(traced_job *job, uint64_t seed) {
  for (int layer = 0; layer < 4; layer++) {
    launch_everywhere(job, "gemm", 500);
    for (uint32_t first = 0; first < job->size; first += 2)
      all_reduce_and_wait(job, (process_group){9 + first / 2, first, 1, 2}, MEBI, 200);
  }
  launch_everywhere(job, "loss", 50);
  for (uint32_t first = 0; first < 2; first++) {
    const work w = issue(job, (process_group){30 + first, first, 2, job->size / 2},
                         "_reduce_scatter_base", MEBI, 900);
    await(job, &w);
  }
  launch_everywhere(job, "optimizer", 300);
}

static void the_rows_of_a_mesh_share_their_thunks(void **state) {
  assert_predicts(mesh, RECORDS, 8, 0, 0.01);
  assert_int_equal(count_in_scenario("clique:"), 2);
  assert_int_equal(count_in_scenario("tensor: {groups: \".4,2.<=.8.\""), 1);
  assert_int_equal(count_in_scenario("data: {groups: \".2,4.<=.4,2.T(1,0)\""), 1);
}

static void missing_ranks_are_stood_in_for(void **state) {
  const double time = time_with(mesh, CURRENT, 8, 0, 1);
  assert_true(has_note(import_traces("job/rank5.json"), "each does as rank 5 does"));
  assert_near(simulated_time("--set measured=1"), time, 0.01);
  assert_true(
      has_note(import_traces("job/rank[012].json"), "each only makes the calls of its groups"));
  assert_near(simulated_time("--set measured=1"), time, 0.01);
  assert_lines(shell_expecting(0, "rehearse run job.yaml --json"),
               "{'devices': 8, 'findings': []}");
}

static void a_group_whose_list_is_cut_is_completed(void **state) {
  traced_job *job = begin_job(CURRENT, 36);
  launch_everywhere(job, "gemm", 500);
  all_reduce_and_wait(job, (process_group){9, 2, 1, 32}, MEBI, 300);
  write_traces(job, "job");
  import_traces("job");
  assert_int_equal(count_in_scenario("{{2,3,.*,32,33}}"), 1);
}

// The host is far ahead, and spends most of its time in launches that a full queue blocks.
static void gpu_bound(traced_job *job, uint64_t seed) {
  for (int i = 0; i < 3000; i++)
    launch(job, 0, MAIN_STREAM, "gemm", 200);
}

static void a_full_launch_queue_is_not_the_hosts_time(void **state) {
  assert_predicts(gpu_bound, CURRENT, 1, 0, 0.01);
}

static double random_time(uint64_t *seed) {
  return draw(seed) % 50 == 0 ? 20000 : (double)(20 + draw(seed) % 600);
}

// Ranks stall at random, and compute on a second stream that the first later waits for.
static void random_job(traced_job *job, uint64_t seed) {
  const uint64_t shape = draw(&seed);
  for (int turn = 0; turn < 8; turn++) {
    uint64_t same = shape;
    for (int part = 0; part < 6; part++) {
      const uint64_t kind = draw(&same) % 5;
      for (uint32_t rank = 0; rank < job->size; rank++) {
        spend(job, rank, random_time(&seed));
        if (kind == 0) {
          wait_for_stream(job, rank, 20, MAIN_STREAM);
          launch(job, rank, 20, "side", random_time(&seed));
          wait_for_stream(job, rank, MAIN_STREAM, 20);
        }
        launch(job, rank, MAIN_STREAM, kind % 2 ? "odd" : "even", random_time(&seed));
        if (kind == 1)
          synchronize(job, rank, MAIN_STREAM);
      }
      if (kind >= 3)
        all_reduce_and_wait(job, whole_job(job), (uint64_t)MEBI << kind, 1000 + random_time(&seed));
    }
    launch_everywhere(job, "end", 10);
  }
}

static void random_jobs_replay(void **state) {
  for (uint64_t seed = 0; seed < 12; seed++)
    assert_predicts(random_job, (trace_dialect)(seed % 4), 2 + (uint32_t)seed % 3, seed, 0.03);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(overlap_is_kept),
      shell_test(a_wait_for_an_earlier_collective_is_an_event),
      shell_test(batched_sends_find_their_peers),
      shell_test(a_stage_alone_keeps_its_bubble),
      shell_test(the_rows_of_a_mesh_share_their_thunks),
      shell_test(missing_ranks_are_stood_in_for),
      shell_test(a_group_whose_list_is_cut_is_completed),
      shell_test(a_full_launch_queue_is_not_the_hosts_time),
      shell_test(random_jobs_replay),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
