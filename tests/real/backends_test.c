// Runs that end by themselves, on the real backends.
#include "real/on_backends.h"
#include "real/samples.h"
#include "support/database.h"
#include "support/json_match.h"

static void the_examples_agree_with_the_mock(void **state) {
  const json_t *runs =
      json_lines(shell_expecting(0,
                                 "cp \"$SOURCE\"/scenarios/*.yaml . && rm hang.yaml && rehearse "
                                 "run . --backend mock,%s --json",
                                 backend_of(state)));
  assert_true(json_array_size(runs) > 2);
  for (size_t i = 1; i < json_array_size(runs); i += 2)
    assert_true(json_is_true(json_object_get(json_array_get(runs, i), "values_agree")));
}

static void a_wrong_value_is_found_on_its_device(void **state) {
  write_file("s.yaml", SCENARIO_ON(2, "thunks: [reduce: {in: x}]\nexpect: {buffers: {x: 3}}\n"));
  assert_lines(shell_expecting(1, "rehearse run s.yaml --backend %s --json", backend_of(state)),
               "{'outcome': 'completed', 'findings': [{'kind': 'wrong_value', 'devices': [1]}]}");
}

// Device 0 is left in the sum, and must neither hold up the result nor be blamed.
static void an_error_in_a_worker_names_its_line_and_device(void **state) {
  write_file("s.yaml", SCENARIO_ON(2, "thunks:\n"
                                      "  - fill: {out: \"x[0:2 + device]\", value: 1}\n"
                                      "  - all_reduce: {in: x}\n"));
  const reply printed =
      shell_expecting(1, "rehearse run s.yaml --backend %s --json", backend_of(state));
  assert_string_equal(text_in(printed, 0, "outcome"), "error");
  assert_contains(text_in(printed, 0, "message"), "line 5, device 1");
}

static void an_endless_loop_ends_at_the_step_limit(void **state) {
  write_file("s.yaml", SCENARIO_ON(2, "thunks: [while: {buffer: x, do: [sync: {}]}]\n"));
  assert_lines(shell_expecting(3, "rehearse run s.yaml --backend %s --max-steps 100 --json",
                               backend_of(state)),
               "{'outcome': 'limit'}");
}

// The scenario allows a mismatch but has none, since what follows a real one is undefined.
static void a_mismatch_is_skipped_unless_forced(void **state) {
  const char *backend = backend_of(state);
  write_file("s.yaml", SCENARIO_ON(2, "thunks: [all_reduce: {in: x}]\n"
                                      "expect: {outcome: [mismatch, completed]}\n"));
  const reply skipped = shell_expecting(0, "rehearse run s.yaml --backend mock,%s --json", backend);
  assert_lines(skipped, "{'backend': 'mock'}");
  assert_contains(skipped.err, "--force runs it");
  const reply forced =
      shell_expecting(0, "rehearse run s.yaml --backend %s --force --json", backend);
  assert_string_equal(text_in(forced, 0, "backend"), backend);
}

static void warm_ups_leave_no_trace_and_repeats_are_each_recorded(void **state) {
  write_file("s.yaml", SUM);
  shell_expecting(0, "rehearse run s.yaml --backend %s --warmup 20 --repeat 2 --max-steps 10",
                  backend_of(state));
  assert_answer("SELECT op_count, passed FROM runs", "2,1\n2,1");
}

// A buffer with no `init` is not written again between passes, so it can count them.
static void each_warm_up_is_a_whole_pass(void **state) {
  write_file("s.yaml",
             "scenario: 1\ndevices: 1\n"
             "buffers: {passes: {type: u8, count: 1}, one: {type: u8, count: 1, init: 1}}\n"
             "thunks: [combine: {in: one, out: passes}]\n");
  shell_expecting(0, "for n in 0 3; do rehearse run s.yaml --backend %s --warmup $n || exit; done",
                  backend_of(state));
  assert_answer("SELECT CAST(max(sum) - min(sum) AS INT) FROM buffers WHERE name = 'passes'", "3");
}

static void settings_reach_the_workers(void **state) {
  write_file("s.yaml", "scenario: 1\nparams: {gpus: 1, each: 1}\ndevices: gpus\n"
                       "buffers: {x: {type: i32, count: 1, init: each}}\n"
                       "thunks: [all_reduce: {in: x}]\n");
  shell_expecting(0, "rehearse run s.yaml --backend %s --set gpus=2,3 --set each=5",
                  backend_of(state));
  assert_answer("SELECT CAST(sum AS INT) FROM buffers WHERE device = 0 ORDER BY 1", "10\n15");
}

static void a_large_buffer_comes_back_in_parts(void **state) {
  write_file("s.yaml", LARGE);
  assert_lines(
      shell_expecting(0, "rehearse run s.yaml --backend mock,%s --json", backend_of(state)),
      "{}, {'values_agree': true}");
}

static void buffers_are_read_from_the_worker_that_has_the_device(void **state) {
  write_file("s.yaml",
             "scenario: 1\ndevices: {assignment: [[7], [2], [4]]}\n"
             "buffers: {x: {type: i32, count: 1, init: device}, all: {type: i32, count: 3}}\n"
             "thunks: [all_gather: {in: x, out: all}]\n"
             "expect: {buffers: {x: device, all: [7, 2, 4]}}\n");
  shell_expecting(0, "rehearse run s.yaml --backend %s", backend_of(state));
}

static void an_aborted_clique_can_be_acquired_again(void **state) {
  write_file("s.yaml", SCENARIO_ON(2, "acquire: lazy\n"
                                      "thunks:\n"
                                      "  - all_reduce: {in: y}\n"
                                      "  - sync: {}\n"
                                      "  - all_reduce: {in: y, when: device == 0}\n"
                                      "  - barrier: {}\n"
                                      "  - abort: {}\n"
                                      "  - acquire: {}\n"
                                      "  - all_reduce: {in: x}\n"
                                      "expect: {buffers: {x: 3}}\n"));
  shell_expecting(0, "rehearse run s.yaml --backend %s", backend_of(state));
}

// A busy machine can only make it longer.
static void a_compute_occupies_its_stream(void **state) {
  write_file("s.yaml", SCENARIO_ON(1, "thunks: [compute: {time: 120ms}, copy: {in: x, out: y}]\n"));
  shell_expecting(0, "rehearse run s.yaml --backend %s", backend_of(state));
  assert_answer("SELECT a.finished_us - a.started_us >= 119000, b.finished_us >= a.finished_us "
                "FROM ops a, ops b WHERE a.kind = 'compute' AND b.kind = 'copy'",
                "1,1");
}

// The two processes of the scenario have no cache in common, and ranks with different ids never
// meet.
static void processes_get_one_clique_id_from_the_callback(void **state) {
  write_file("s.yaml", SCENARIO_ON(4, "processes: 2\n"
                                      "cliques: {across: [[0, 2], [3, 1]]}\n"
                                      "thunks: [all_reduce: {in: x, clique: across}]\n"
                                      "expect: {buffers: {x: 4 + device % 2 * 2}}\n"));
  shell_expecting(0, "rehearse run s.yaml --backend lookalike");
}

static void the_look_alike_is_never_recorded_as_a_gpu(void **state) {
  write_file("s.yaml", SUM);
  assert_lines(shell_expecting(0, "LD_LIBRARY_PATH=$BUILD/lookalike rehearse run s.yaml "
                                  "--backend nccl --share-gpu --json"),
               "{'backend': 'lookalike', 'clock': 'host'}");
}

// With all GPUs hidden this holds on any machine, whether or not it has the real libraries.
static void nccl_without_a_gpu_is_not_replaced_by_the_look_alike(void **state) {
  write_file("s.yaml", SUM);
  const reply printed =
      shell_expecting(4, "CUDA_VISIBLE_DEVICES= rehearse run s.yaml --backend nccl");
  assert_contains(printed.err, "the nccl backend is unavailable: ");
  require(strstr(printed.err, "no GPU can be used") || strstr(printed.err, "is missing"),
          "no cause is given in: %s", printed.err);
  assert_answer("SELECT count(*) FROM runs", "0");
}

static void versions_and_nccl_settings_are_recorded(void **state) {
  write_file("s.yaml", SUM);
  shell_expecting(0, "NCCL_ALGO=Ring NOT_NCCL_ALGO=Tree rehearse run s.yaml --backend lookalike");
  assert_answer(
      "SELECT versions ->> 'nccl' LIKE '2.%.%', versions ->> 'cuda', hardware ->> 'gpus', "
      "versions ->> '$.settings.NCCL_ALGO', instr(versions, 'Tree') FROM runs",
      "1,13.0,2,Ring,0");
}

static void the_mpi_library_is_recorded(void **state) {
  skip_without_mpi();
  write_file("s.yaml", SUM);
  shell_expecting(0, "rehearse run s.yaml --backend mpi");
  assert_answer("SELECT clock, versions ->> 'mpi' LIKE '%MPI%' FROM runs", "host,1");
}

static void a_missing_mpirun_is_named(void **state) {
  skip_without_mpi();
  write_file("s.yaml", SUM);
  assert_contains(shell_expecting(4, "PATH=$BUILD rehearse run s.yaml --backend mpi").err,
                  "cannot start mpirun");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      test_on_both(the_examples_agree_with_the_mock),
      test_on_both(a_wrong_value_is_found_on_its_device),
      test_on_both(an_error_in_a_worker_names_its_line_and_device),
      test_on_both(an_endless_loop_ends_at_the_step_limit),
      test_on_both(a_mismatch_is_skipped_unless_forced),
      test_on_both(warm_ups_leave_no_trace_and_repeats_are_each_recorded),
      test_on_both(each_warm_up_is_a_whole_pass),
      test_on_both(settings_reach_the_workers),
      test_on_both(a_large_buffer_comes_back_in_parts),
      test_on_both(buffers_are_read_from_the_worker_that_has_the_device),
      test_on_both(an_aborted_clique_can_be_acquired_again),
      test_on_both(a_compute_occupies_its_stream),
      shell_test(processes_get_one_clique_id_from_the_callback),
      shell_test(the_look_alike_is_never_recorded_as_a_gpu),
      shell_test(nccl_without_a_gpu_is_not_replaced_by_the_look_alike),
      shell_test(versions_and_nccl_settings_are_recorded),
      shell_test(the_mpi_library_is_recorded),
      shell_test(a_missing_mpirun_is_named),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
