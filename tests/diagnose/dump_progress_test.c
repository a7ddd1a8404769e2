// Dumps whose entries do not say how far their calls came: those with only active entries, and
// those taken after an abort or inside a launch.
#include <stdio.h>

#include "diagnoses.h"

enum {
  EPOCH = 1700000000,
  TIMEOUT = 600
};

// Local group 0 has all four ranks, and 1 is the rank's pair.
typedef struct entry {
  int record;
  int group;
  int number;
  const char *name;
  int completed; // seconds after it was created, plus 1; or 0
  bool is_retired;
  int message;
} entry;

// `counts` are the last enqueued and the last completed, of each of the two groups.
static void dump(int rank, const int *counts, const entry *entries) {
  const rh_short_string pair = rh_format("%d", 7 + rank / 2);
  json_t *all = json_array(), *status = json_object();
  for (const entry *e = entries; e && e->name; e++)
    json_array_append_new(
        all, json_pack("{s:i, s:i, s:[s], s:i, s:i, s:s+, s:[[i]], s:[s], s:s, s:b, s:I, s:I, s:i}",
                       "record_id", e->record, "pg_id", e->group, "process_group",
                       e->group ? pair.text : "0", "collective_seq_id", e->number, "p2p_seq_id",
                       e->message, "profiling_name", "nccl:", e->name, "input_sizes", 8,
                       "input_dtypes", "Float", "state", e->completed ? "completed" : "scheduled",
                       "retired", e->is_retired, "time_created_ns", EPOCH * 1000000000LL,
                       "time_discovered_completed_ns",
                       e->completed ? (EPOCH + e->completed - 1) * 1000000000LL : 0LL, "timeout_ms",
                       1000 * TIMEOUT));
  for (size_t g = 0; g < 2; g++)
    json_object_set_new(status, g ? "1" : "0",
                        json_pack("{s:s, s:s}", "last_enqueued_collective",
                                  rh_format("%d", counts[2 * g]).text, "last_completed_collective",
                                  rh_format("%d", counts[2 * g + 1]).text));
  json_t *root =
      json_pack("{s:{s:{s:s}, s:{s:[i, i]}}, s:o, s:o}", "pg_config", "0", "ranks", "[0, 1, 2, 3]",
                pair.text, "ranks", rank & 2, rank | 1, "pg_status", status, "entries", all);
  require(json_dump_file(root, rh_format("job/rank_%d.json", rank).text, 0) == 0, "no dump");
  json_decref(root);
}

#define COUNTS(...) ((const int[]){__VA_ARGS__})
#define ENTRIES(...) ((const entry[]){__VA_ARGS__, {0}})

static void counts_stand_in_for_the_entries_that_are_left_out(void **state) {
  start_job();
  for (int rank = 0; rank < 4; rank++)
    dump(rank, COUNTS(40, 40, 90, 90), NULL);
  assert_diagnosis(0, "{'verdict': 'healthy'}", NULL);
  dump(1, COUNTS(40, 40, 91, 91), NULL);
  assert_contains(screen(3), "different moments");
  dump(1, COUNTS(40, 40, 90, 90), NULL);
  for (int rank = 0; rank < 4; rank += 1 + !rank)
    dump(rank, COUNTS(41, 40, 90, 90), ENTRIES({130, 0, 41, "all_reduce"}));
  assert_diagnosis(1, "{'cause': 'absent', 'culprits': [1]}", "deadlock");
  assert_contains(screen(1), "rank 1: it had finished #40 on group 0, #90 on group 7");
  assert_contains(screen(1), "only the calls that had not finished");
}

static void ranks_that_never_end_what_others_ended_are_the_culprits(void **state) {
  start_job();
  dump(0, COUNTS(40, 40, 91, 90), ENTRIES({130, 1, 91, "all_gather"}));
  dump(2, COUNTS(42, 40, 91, 90),
       ENTRIES({130, 1, 91, "all_gather"}, {131, 0, 41, "all_reduce"}, {132, 0, 42, "all_reduce"}));
  for (int rank = 1; rank < 4; rank += 2)
    dump(rank, COUNTS(42, 40, 91, 91),
         ENTRIES({131, 0, 41, "all_reduce"}, {132, 0, 42, "all_reduce"}));
  assert_diagnosis(1, "{'cause': 'unfinished', 'culprits': [0, 2], 'waiting': [1, 3]}", "deadlock");
}

static void a_batch_whose_closing_entry_is_left_out_has_finished(void **state) {
  start_job();
  for (int rank = 0; rank < 4; rank++) {
    const char *send = rank % 2 ? "send 1->0" : "send 0->1",
               *receive = rank % 2 ? "recv 1<-0" : "recv 0<-1";
    dump(rank, COUNTS(5, 5, 2, 2),
         ENTRIES({0, 1, 0, send, .message = 1}, {1, 1, 0, receive, .message = 1},
                 {6, 1, 0, send, .message = 2}, {7, 1, 0, receive, .message = 2}));
  }
  assert_diagnosis(0, "{'verdict': 'healthy'}", "completed");
  // The watchdog was never told of this last batch, so the host is still inside it.
  dump(0, COUNTS(5, 5, 1, 1),
       ENTRIES({0, 1, 0, "send 0->1", .message = 1}, {1, 1, 0, "recv 0<-1", .message = 1},
               {6, 1, 0, "send 0->1", .message = 2}, {7, 1, 0, "recv 0<-1", .message = 2}));
  assert_diagnosis(3, "{'unfinished': [0]}", NULL);
}

static void calls_that_an_abort_released_have_timed_out(void **state) {
  const entry first = {0, 0, 1, "all_reduce", 1, true};
  for (int is_retired = 0; is_retired < 2; is_retired++) {
    start_job();
    for (int rank = 0; rank < 3; rank++)
      dump(rank, COUNTS(2, 2, -1, -1),
           ENTRIES(first, {1, 0, 2, "all_reduce", TIMEOUT + 60, is_retired}));
    dump(3, COUNTS(1, 1, -1, -1), ENTRIES(first));
    assert_diagnosis(1, "{'cause': 'absent', 'culprits': [3]}", "deadlock");
  }
  // With no watchdog, all calls are found completed only by the dump.
  for (int rank = 0; rank < 4; rank++)
    dump(rank, COUNTS(-1, -1, -1, -1), ENTRIES({0, 0, 1, "all_reduce", TIMEOUT + 60}));
  assert_diagnosis(0, "{'verdict': 'healthy'}", NULL);
}

static void a_call_that_was_never_launched_has_not_completed(void **state) {
  const entry first = {0, 0, 1, "all_reduce", 1, true};
  start_job();
  dump(0, COUNTS(2, 1, -1, -1), ENTRIES(first, {1, 0, 2, "all_to_all"}));
  for (int rank = 1; rank < 4; rank++)
    dump(rank, COUNTS(1, 1, -1, -1), ENTRIES(first, {1, 0, 2, "all_to_all", TIMEOUT + 2}));
  assert_diagnosis(1, "{'culprits': [1, 2, 3], 'waiting': [0]}", NULL);
  assert_contains(screen(1), "rank 1: was in the launch of all_to_all #2 on group 0");
}

static void the_time_of_a_file_tells_a_running_job_from_a_hung_one(void **state) {
  start_job();
  for (int rank = 0; rank < 4; rank++)
    dump(rank, COUNTS(41, 40, 90, 90), rank ? ENTRIES({130, 0, 41, "all_reduce"}) : NULL);
  dump(0, COUNTS(40, 40, 90, 90), NULL);
  shell_expecting(0, "touch -d @%d job/*", EPOCH + 1);
  assert_contains(screen(3), "written just after the calls were made");
  dump(1, COUNTS(40, 40, 90, 90), NULL);
  dump(2, COUNTS(40, 40, 90, 90), NULL);
  shell_expecting(0, "touch -d @%d job/*", EPOCH + TIMEOUT / 2);
  assert_contains(screen(3), "a running job can look the same");
  shell_expecting(0, "touch -d @%d job/*", EPOCH + TIMEOUT + 5);
  assert_diagnosis(1, "{'cause': 'absent', 'culprits': [0, 1, 2]}", NULL);
}

static void real_dumps_of_active_entries_give_the_planted_faults(void **state) {
  skip_without_shared("data/megatron-dumps");
  shell_expecting(0, "ln -sfn $SOURCE/../shared/data/megatron-dumps/gpu_error_1st job");
  assert_diagnosis(1, "{'cause': 'unfinished', 'culprits': [12, 14]}", NULL);
  shell_expecting(0, "ln -sfn $SOURCE/../shared/data/megatron-dumps/lock_gil_1st job");
  assert_diagnosis(1, "{'cause': 'absent', 'culprits': [9, 14]}", "deadlock");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(counts_stand_in_for_the_entries_that_are_left_out),
      shell_test(ranks_that_never_end_what_others_ended_are_the_culprits),
      shell_test(a_batch_whose_closing_entry_is_left_out_has_finished),
      shell_test(calls_that_an_abort_released_have_timed_out),
      shell_test(a_call_that_was_never_launched_has_not_completed),
      shell_test(the_time_of_a_file_tells_a_running_job_from_a_hung_one),
      shell_test(real_dumps_of_active_entries_give_the_planted_faults),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
