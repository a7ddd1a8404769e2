// The verdict that follows from several kinds of evidence together, and its record.
#include <stdarg.h>

#include "dump_writer.h"

RH_PRINTF(1, 2) static void say(const char *format, ...) {
  FILE *file = fopen("job/console.txt", "a");
  require(file, "no console");
  va_list arguments;
  va_start(arguments, format);
  vfprintf(file, format, arguments);
  va_end(arguments);
  fputc('\n', file);
  fclose(file);
}

// The rank's watchdog finds that an all-gather among `size` ranks has timed out.
static void time_out(int rank, int group, int position, int size, int number) {
  say("[rank%d]:[E] [Rank %d] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=%d, "
      "OpType=_ALLGATHER_BASE, NumelIn=2, NumelOut=%d, Timeout(ms)=9)",
      rank, position, number, 2 * size);
  say("[rank%d]:[E] [PG ID %d PG GUID %d Rank %d]  failure detected by watchdog at work sequence "
      "id: %d PG status: last enqueued work: %d, last completed work: %d",
      rank, group > 0, group, position, number, number, number - 1);
}

static void stand_idle(int rank, int number) {
  say("[rank%d]:[E] [PG ID 0 PG GUID 0(default_pg) Rank %d] Received a dump signal. "
      "Last enqueued NCCL work: %d, last completed NCCL work: %d.",
      rank, rank, number, number);
}

static void raise_error(int rank, const char *error) {
  say("[rank%d]: Traceback (most recent call last):", rank);
  say("[rank%d]:   File \"train.py\", line 88, in step", rank);
  say("[rank%d]: %s", rank, error);
}

static void log_calls(int rank, int count) {
  const rh_short_string prefix = rh_format("n%d:%d:1 [0] NCCL INFO", rank, 10 + rank);
  shell_expecting(
      0,
      "{ echo '%s comm 0xa rank %d nranks 4 cudaDev 0 busId 1 commId 0x5 - Init COMPLETE'; "
      "for i in $(seq %d); do echo \"%s AllReduce: opCount $i sendbuff 0x1 recvbuff 0x1 count 1 "
      "datatype 7 op 0 "
      "root 0 comm 0xa [nranks=4] stream 0x2\"; done; } >job/n%d.log",
      prefix.text, rank, count, prefix.text, rank);
}

static void one_silent_rank_is_a_culprit_and_several_are_suspects(void **state) {
  start_job();
  time_out(0, 0, 0, 4, 9);
  time_out(1, 0, 1, 4, 9);
  assert_diagnosis(3, "{'culprits': [2, 3]}", NULL);
  time_out(3, 0, 3, 4, 9);
  assert_diagnosis(1, "{'cause': 'missing', 'culprits': [2], 'waiting': [0, 1, 3]}", NULL);
  time_out(2, 0, 2, 4, 9);
  assert_diagnosis(1, "{'cause': 'unfinished', 'culprits': [], 'waiting': [0, 1, 2, 3]}", NULL);
}

static void counts_tell_a_late_rank_from_one_that_waits_elsewhere(void **state) {
  start_job();
  time_out(0, 3, 0, 2, 20);
  time_out(1, 0, 1, 4, 9);
  time_out(3, 0, 3, 4, 9);
  assert_diagnosis(1, "{'culprits': [2], 'waiting': [0, 1, 3]}", NULL);
  stand_idle(2, 8);
  assert_diagnosis(1, "{'cause': 'absent', 'culprits': [2]}", NULL);
  start_job();
  for (int rank = 0; rank < 4; rank++)
    time_out(rank, 0, rank, 4, rank == 1 ? 8 : 9);
  assert_diagnosis(1, "{'cause': 'unfinished', 'culprits': [1]}", NULL);
  start_job();
  for (int rank = 0; rank < 4; rank++)
    time_out(rank, 1 + rank, rank % 2, 2, 9);
  assert_diagnosis(3, "{'culprits': []}", NULL);
}

static void the_number_of_a_call_of_unknown_kind_shows_nobody_to_be_behind(void **state) {
  for (int number = 5; number <= 15; number += 10) {
    start_job();
    time_out(1, 0, 1, 2, number);
    time_out(0, 0, 0, 2, 10);
    assert_diagnosis(1, number < 10 ? "{'culprits': [1]}" : "{'culprits': [0]}", NULL);
    shell_expecting(0, "sed -i 1d job/console.txt");
    assert_diagnosis(3, "{'verdict': 'inconclusive'}", NULL);
  }
}

static void the_first_error_is_the_cause_and_later_ones_are_not(void **state) {
  start_job();
  raise_error(2, "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB");
  for (int rank = 0; rank < 4; rank += 1 + (rank == 1))
    time_out(rank, 0, rank, 4, 9);
  raise_error(0, "ValueError: the loss is no number");
  assert_diagnosis(
      1,
      "{'verdict': 'failed', 'cause': 'error', 'culprits': [2], 'waiting': [0, 1, 3], 'error': "
      "{'kind': 'out_of_memory', 'rank': 2, 'path': 'job/console.txt', 'line': 3}}",
      NULL);
  assert_contains(screen(1), "rank 2: was in train.py:88");
  assert_contains(screen(1), "next: use less memory");
  shell_expecting(0, "sed -i 1,3d job/console.txt");
  assert_diagnosis(1, "{'verdict': 'hang', 'culprits': [2], 'error': null}", NULL);
}

static void matching_logs_with_a_network_error_are_a_failure(void **state) {
  start_job();
  for (int rank = 0; rank < 4; rank++)
    log_calls(rank, 5);
  assert_diagnosis(3, "{'culprits': []}", NULL);
  say("n2:12:7 [0] net_ib.cc:1 NCCL WARN NET/IB : Got completion from peer 10.0.0.1<4> with error "
      "12, opcode 0");
  assert_diagnosis(
      1, "{'verdict': 'failed', 'culprits': [2], 'hosts': ['n2'], 'error': {'kind': 'network'}}",
      NULL);
}

static void files_that_contradict_each_other_decide_nothing(void **state) {
  dump_four(&usual, STEPS, "", "", "", "");
  for (int rank = 0; rank < 4; rank++)
    log_calls(rank, rank == 2 ? 5 : 6);
  assert_contains(screen(3), "contradict each other");
  assert_contains(screen(3), "rank 2 never arrived");
  assert_contains(screen(3), "by the Flight Recorder dumps alone, all calls match");
  // The logs see only that rank 2 is late, and the dumps that it waits for another.
  for (int rank = 0; rank < 4; rank++)
    dump(&usual, rank, STEPS, rank == 3 ? "" : rank == 2 ? ROW("t") : ROW(".") WORLD("t"));
  assert_diagnosis(1, "{'cause': 'absent', 'culprits': [3]}", NULL);
  assert_contains(screen(1), "by the NCCL logs alone, rank 2 never arrived");
}

static void a_rank_that_timed_out_is_not_blamed_for_the_calls_that_it_lacks(void **state) {
  start_job();
  for (int rank = 0; rank < 4; rank++)
    log_calls(rank, rank == 2 ? 5 : 6);
  assert_diagnosis(1, "{'culprits': [2]}", NULL);
  time_out(2, 0, 2, 4, 6);
  assert_contains(screen(3), "timed out itself");
}

static void the_verdict_is_recorded_with_its_wait_graph(void **state) {
  dump_four(&usual, STEPS, ROW(".") COLUMN("t"), ROW(".") COLUMN(".") WORLD("t"), ROW("."),
            ROW(".") COLUMN(".") WORLD("t"));
  assert_contains(shell_expecting(1, "rehearse diagnose job --tag night").out, "Recorded as run ");
  assert_contains(shell_expecting(0, "rehearse show night").out,
                  "HANG  rank 2 never arrived for all_reduce #5 on group 3\n  culprit: rank 2\n");
  assert_lines(shell_expecting(0, "rehearse show --json"),
               "{'backend': 'diagnose', 'outcome': 'hang', 'conclusion': 'failed'}");
  assert_lines(
      shell_expecting(0, "rehearse query 'SELECT devices, is_cause, awaits FROM waits' --json"),
      "{'devices': '2', 'is_cause': 1, 'awaits': '[]'}, {'devices': '0', 'awaits': '[0]'}, "
      "{'devices': '1,3', 'awaits': '[0,1]'}");
  assert_contains(shell_expecting(1, "touch file; rehearse diagnose job --db file/db").err,
                  "not recorded");
  dump_four(&usual, STEPS, "", NULL, "", "");
  screen(3);
  assert_contains(shell_expecting(0, "rehearse show").out, "INCONCLUSIVE  some ranks left nothing");
}

static void its_own_record_and_page_are_no_evidence(void **state) {
  start_job();
  say("n2:12:7 [0] net_ib.cc:1 NCCL WARN NET/IB : Got completion from peer 10.0.0.1<4> with error "
      "12, opcode 0");
  shell_expecting(1, "cd job; rehearse diagnose .");
  shell_expecting(0, "cd job; rehearse report -o page.html && rm console.txt");
  for (int rank = 0; rank < 4; rank++)
    dump(&usual, rank, STEPS, "");
  assert_diagnosis(0, "{'verdict': 'healthy'}", NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(one_silent_rank_is_a_culprit_and_several_are_suspects),
      shell_test(counts_tell_a_late_rank_from_one_that_waits_elsewhere),
      shell_test(the_number_of_a_call_of_unknown_kind_shows_nobody_to_be_behind),
      shell_test(the_first_error_is_the_cause_and_later_ones_are_not),
      shell_test(matching_logs_with_a_network_error_are_a_failure),
      shell_test(files_that_contradict_each_other_decide_nothing),
      shell_test(a_rank_that_timed_out_is_not_blamed_for_the_calls_that_it_lacks),
      shell_test(the_verdict_is_recorded_with_its_wait_graph),
      shell_test(its_own_record_and_page_are_no_evidence),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
