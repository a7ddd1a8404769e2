// `rehearse run` started under mpirun, as it would be on several nodes.
#include "real/descendants.h"
#include "real/on_backends.h"
#include "real/samples.h"
#include "support/database.h"
#include "support/json_match.h"

static reply launch(int status, int ranks, const char *arguments) {
  skip_without_mpi();
  const reply printed =
      shell_expecting(status, MPIRUN "-n %d rehearse run --json %s", ranks, arguments);
  await(no_process_is_left());
  return printed;
}

static void the_ranks_record_one_run_and_spare_ones_stand_by(void **state) {
  write_file("s.yaml", SUM);
  assert_lines(launch(0, 3, "s.yaml --backend mpi"), "{'backend': 'mpi', 'passed': true}");
  assert_answer("SELECT count(DISTINCT id), count(DISTINCT device) FROM runs, ops", "1,2");
}

static void a_virtual_backend_runs_once(void **state) {
  write_file("s.yaml", SUM);
  assert_lines(launch(0, 2, "s.yaml --backend mock"), "{'backend': 'mock'}");
  assert_answer("SELECT count(*) FROM runs", "1");
}

static void the_ranks_divide_a_sweep_and_rank_0_records_it_in_order(void **state) {
  write_file("s.yaml", SUM);
  assert_lines(
      launch(0, 3, "s.yaml --backend mock,sim --seed 1..3"),
      "{'seed': 1}, {'seed': 1, 'agree': true}, {'seed': 2}, {'seed': 2}, {}, {'seed': 3}");
  assert_answer("SELECT group_concat(seed, '') FROM runs", "112233");
  // The member that rank 1 takes shows itself by failing.
  assert_contains(shell_expecting(2, MPIRUN "-n 1 rehearse run s.yaml --seed 1,2 : -n 1 env"
                                            " REHEARSE_THREADS=0 rehearse run s.yaml --seed 1,2")
                      .err,
                  "REHEARSE_THREADS=0");
  assert_answer("SELECT count(*) FROM runs", "7");
}

static void a_rank_that_does_not_see_the_files_stands_by(void **state) {
  skip_without_mpi();
  write_file("s.yaml", SUM);
  shell_expecting(0, "mkdir empty && " MPIRUN "-n 1 rehearse run . --seed 1..4 :"
                     " -n 1 -wdir empty rehearse run . --seed 1..4 && rmdir empty");
  assert_answer("SELECT group_concat(seed, '') FROM runs", "1234");
}

static void ranks_with_commands_of_their_own_all_run(void **state) {
  skip_without_mpi();
  write_file("s.yaml", SUM);
  write_file("hang.yaml", SCENARIO_ON(2, "thunks: [barrier: {when: device == 0}]\n"));
  shell_expecting(1, MPIRUN "-n 1 rehearse run s.yaml --max-steps 1 : -n 1 rehearse run hang.yaml"
                            " : -n 1 rehearse run s.yaml --seed 1");
  assert_answer("SELECT outcome FROM runs ORDER BY 1", "completed\ndeadlock\nlimit");
}

static void too_few_ranks_are_refused(void **state) {
  write_file("s.yaml", SUM);
  assert_contains(launch(4, 1, "s.yaml --backend mpi").err,
                  "the scenario needs 2 processes, but the launcher started 1");
  assert_answer("SELECT count(*) FROM runs", "0");
}

// The ranks themselves are the workers here, so whatever they are in must be given up.
static void the_next_scenario_runs_after_a_timeout_or_an_error(void **state) {
  write_file("1.yaml", SEND_SEND);
  write_file("2.yaml", SCENARIO_ON(2, "thunks:\n"
                                      "  - compute: {time: 3600s, when: device == 1}\n"
                                      "  - barrier: {when: device == 0}\n"
                                      "expect: {outcome: timeout}\n"));
  write_file("3.yaml", SCENARIO_ON(2, "thunks: [broadcast: {in: x, root: 2 * device}]\n"
                                      "expect: {outcome: error}\n"));
  write_file("4.yaml", SUM);
  assert_lines(launch(0, 2, ". --backend mpi --timeout 2"),
               "{'outcome': 'timeout'}, {'outcome': 'timeout'}, {'outcome': 'error'}, "
               "{'outcome': 'completed'}");
}

// Nothing gets a rank out of MPI_Comm_create_group, so none may enter it without the others. Here
// device 1 fails after it has asked for the clique, and before device 0 has.
static void a_rank_that_fails_while_a_clique_forms_strands_no_other(void **state) {
  write_file(
      "1.yaml",
      SCENARIO_ON(
          2,
          "acquire: lazy\n"
          "programs:\n"
          "  - thunks: [sleep: {time: 20ms, when: device == 0}, acquire: {}, sleep: {time: 60s}]\n"
          "  - where: device == 1\n"
          "    thunks: [sleep: {time: 19ms}, fill: {out: \"y[:3]\", value: 0}]\n"
          "expect: {outcome: error}\n"));
  write_file("2.yaml", SUM);
  launch(0, 2, ". --backend mpi --repeat 20");
  assert_answer("SELECT outcome, count(*) FROM runs GROUP BY 1", "completed,20\nerror,20");
}

static void a_large_buffer_comes_back_from_another_rank(void **state) {
  write_file("s.yaml", LARGE);
  assert_lines(launch(0, 2, "s.yaml --backend mock,mpi"), "{}, {'values_agree': true}");
}

// Each rank has more devices than the look-alike has GPUs by default.
static void the_look_alike_runs_local_cliques_and_a_barrier_across_processes(void **state) {
  write_file("s.yaml", SCENARIO_ON(20, "cliques: {local: \"[2,10]<=[20]\"}\n"
                                       "thunks:\n"
                                       "  - sleep: {time: 200ms, when: device == 19}\n"
                                       "  - barrier: {}\n"
                                       "  - all_reduce: {in: x, clique: local}\n"
                                       "expect: {buffers: {x: 55 + device / 10 * 100}}\n"));
  assert_lines(launch(0, 2, "s.yaml --backend lookalike"), "{'backend': 'lookalike'}");
  assert_answer("SELECT count(*), min(finished_us) > 190000 FROM ops WHERE kind = 'barrier'",
                "20,1");
}

static void the_look_alike_runs_a_clique_across_processes(void **state) {
  write_file("s.yaml", SUM);
  assert_lines(launch(0, 2, "s.yaml --backend mock,lookalike"), "{}, {'values_agree': true}");
}

static void skip_without_mpich(void) {
  if (access(BUILD_FOLDER "/rehearse-mpich.so", F_OK) != 0)
    skip_because("this build has no MPICH");
}

#define MPICH "ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 "
#define MPIEXEC MPICH "mpiexec.hydra -launcher fork -n 2 "

// A copy of the program has only the modules that are put beside it.
static void copy_program_with(const char *module) {
  write_file("s.yaml", SUM);
  shell_expecting(0, "mkdir own && cp \"$BUILD\"/rehearse \"$BUILD\"/%s own", module);
}

static void the_ranks_of_mpich_record_one_run(void **state) {
  skip_without_mpich();
  write_file("s.yaml", SUM);
  shell_expecting(0, MPIEXEC "rehearse run s.yaml --backend mpi");
  assert_answer("SELECT count(*), versions ->> 'mpi' LIKE 'MPICH%' FROM runs", "1,1");
}

static void a_build_for_mpich_starts_its_own_ranks(void **state) {
  skip_without_mpich();
  copy_program_with("rehearse-mpich.so");
  shell_expecting(0, MPICH "own/rehearse run s.yaml --backend mpi");
  assert_answer("SELECT count(*), versions ->> 'mpi' LIKE 'MPICH%' FROM runs", "1,1");
}

static void another_family_of_launcher_runs_only_virtual_backends(void **state) {
  skip_without_mpi();
  skip_without_mpich();
  copy_program_with("rehearse-openmpi.so");
  shell_expecting(0, MPIEXEC "own/rehearse run s.yaml");
  assert_contains(shell_expecting(4, MPIEXEC "own/rehearse run s.yaml --backend mpi").err,
                  "the launcher needs MPICH, which this build lacks");
  assert_answer("SELECT count(*) FROM runs", "1");
}

static void without_their_mpi_the_ranks_claim_members(void **state) {
  static const char *const launchers[] = {MPIRUN "-n 2", MPIEXEC};
  skip_without_mpi();
  skip_without_mpich();
  write_file("s.yaml", SUM);
  shell_expecting(0, "mkdir own && cp \"$BUILD\"/rehearse own");
  for (size_t job = 0; job < 4; job++)
    shell_expecting(0,
                    "%s own/rehearse run s.yaml --seed 1..3 : -n 1 own/rehearse run s.yaml --seed 4"
                    " : -n 1 own/rehearse run unseen.yaml",
                    launchers[job / 2]);
  assert_answer("SELECT seed, count(*) FROM runs GROUP BY 1", "1,4\n2,4\n3,4\n4,4");
}

static void local_ranks_ignore_an_allocation_and_a_foreign_mpirun(void **state) {
  skip_without_mpi();
  write_file("s.yaml", SUM);
  write_file("srun", "#!/bin/sh\ntouch \"$0.called\"; exit 1\n");
  shell_expecting(0, "chmod +x srun && cp srun mpirun && PATH=$PWD:$PATH SLURM_JOBID=7"
                     " SLURM_JOB_ID=7 SLURM_NODELIST='node[1-2]' SLURM_TASKS_PER_NODE='1(x2)'"
                     " SLURM_JOB_CPUS_PER_NODE='1(x2)' rehearse run s.yaml --backend mpi"
                     " && test ! -e srun.called -a ! -e mpirun.called");
}

static void a_step_with_no_mpi_runs_what_needs_none(void **state) {
  write_file("s.yaml", SUM);
  shell_expecting(0, "SLURM_STEP_NUM_TASKS=2 rehearse run s.yaml --backend mock,lookalike");
  assert_contains(shell_expecting(4, "SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NUM_NODES=1"
                                     " rehearse run s.yaml --backend nccl")
                      .err,
                  "would share GPUs; give srun --mpi=pmix");
  assert_answer("SELECT count(*) FROM runs", "2");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(the_ranks_record_one_run_and_spare_ones_stand_by),
      shell_test(a_virtual_backend_runs_once),
      shell_test(the_ranks_divide_a_sweep_and_rank_0_records_it_in_order),
      shell_test(a_rank_that_does_not_see_the_files_stands_by),
      shell_test(ranks_with_commands_of_their_own_all_run),
      shell_test(the_ranks_of_mpich_record_one_run),
      shell_test(a_build_for_mpich_starts_its_own_ranks),
      shell_test(another_family_of_launcher_runs_only_virtual_backends),
      shell_test(without_their_mpi_the_ranks_claim_members),
      shell_test(local_ranks_ignore_an_allocation_and_a_foreign_mpirun),
      shell_test(a_step_with_no_mpi_runs_what_needs_none),
      shell_test(too_few_ranks_are_refused),
      shell_test(the_next_scenario_runs_after_a_timeout_or_an_error),
      shell_test(a_rank_that_fails_while_a_clique_forms_strands_no_other),
      shell_test(a_large_buffer_comes_back_from_another_rank),
      shell_test(the_look_alike_runs_local_cliques_and_a_barrier_across_processes),
      shell_test(the_look_alike_runs_a_clique_across_processes),
  };
  adopt_orphans();
  return cmocka_run_group_tests(tests, NULL, NULL);
}
