// `diagnose` of the messages in a job's console output. The samples are the fuzzers' corpora.
#include "support/json_match.h"

#define SAMPLES "$SOURCE/tests/fuzz/corpus/"
#define HANG(cause, culprits) \
  1, "{'verdict': 'hang', 'cause': '" cause "', 'culprits': [" culprits "]}"
#define FAILED(culprits) 1, "{'verdict': 'failed', 'culprits': [" culprits "]}"
#define UNSURE(suspects) 3, "{'verdict': 'inconclusive', 'culprits': [" suspects "]}"

typedef struct sample {
  const char *name;
  int status;
  const char *pattern;
  const char *shown; // a part of the report
} sample;

static const sample samples[] = {
    {"watchdog/silent", HANG("missing", "1"), "reduce_scatter #77 on group 0, 4096 elements"},
    {"watchdog/behind", HANG("absent", "3"), "it had finished #76"},
    {"watchdog/differs", HANG("mismatch", "2"), "broadcast #77"},
    {"watchdog/counts", HANG("mismatch", "1"), "640 elements"},
    {"watchdog/subgroup", HANG("mismatch", "5"), "ranks 4,6-7: all_gather #12 on group 9"},
    {"watchdog/release-2.1", HANG("missing", "1"), "all_gather #77"},
    {"watchdog/release-2.4", HANG("absent", "1"), "all_reduce #77 on group 0"},
    {"watchdog/messages", UNSURE(""), "(recv)"},
    {"watchdog/batch", UNSURE(""), "(a batch)"},
    {"fingerprint/shape", HANG("mismatch", "2"), "24 x f32"},
    {"fingerprint/length", HANG("mismatch", "1"), "rank 1: barrier #31"},
    {"fingerprint/barrier", HANG("missing", ""), "in its group: 1, 3"},
    {"traceback/exception", FAILED("2"), "was in /job/data.py:17 in load"},
    {"traceback/then-timeout", FAILED("1"), "use less memory"},
    {"traceback/killed", FAILED("3"), "signal 9"},
    {"traceback/last-error", FAILED("3"), "mlx5_4"},
    {"traceback/mpirun", FAILED("5"), "on gpu03"},
    {"traceback/caught", UNSURE(""), "the upload failed"},
    {"nccl_warnings/network", FAILED("3"), "check the link"},
    {"nccl_warnings/returned", FAILED("2"), "invalid argument"},
    {"nccl_warnings/duplicate", FAILED("0, 1"), "its own GPU"},
    {"nccl_warnings/harmless", 0, "{'verdict': 'healthy'}", "every rank finished"},
    {"ncclras/dead", HANG("missing", "6"), "rank 6 is considered dead"},
    {"ncclras/error", FAILED("3"), "System error"},
    {"ncclras/behind", UNSURE("5"), "on 192.0.2.8"},
    {"ncclras/calm", UNSURE(""), "8 ranks"},
    {"ncclras/silent.json", HANG("missing", "3"), "on 192.0.2.8"},
    {"ncclras/behind.json", UNSURE("1"), "on 192.0.2.7"},
    {"rendezvous/init", UNSURE("0, 1, 2"), "holds ranks 2-3, of which rank 2 gave no warning"},
    {"rendezvous/acquire", HANG("missing", "0"), "clique of devices 0-1"},
    {"rendezvous/unstuck", UNSURE(""), "and then went on"},
    {"rendezvous/first-call", UNSURE(""), "first call to collective operation 3"},
};

static void assert_verdict(const char *change, const char *name, int status, const char *pattern) {
  assert_lines(
      shell_expecting(status, "(%s) <" SAMPLES "%s | rehearse diagnose - --json", change, name),
      pattern);
}

static void each_kind_of_message_names_its_culprit(void **state) {
  for (const sample *s = samples; s < samples + RH_LENGTH(samples); s++) {
    assert_verdict("cat", s->name, s->status, s->pattern);
    assert_contains(shell_expecting(s->status, "rehearse diagnose " SAMPLES "%s", s->name).out,
                    s->shown);
  }
}

static void prefixes_and_pasting_change_nothing(void **state) {
  static const char *const changes[] = {
      "sed 's/$/\\r/; s/^/\\x1b[31m/; s/Rank/\\x1b[0m&/'",
      "sed 's/^/[1,0]<stderr>: 3: [default1]:(Worker pid=44) /'",
      "sed 's/^/2026-07-04T09:31:00.123456789Z node-7: /'",
      "echo '```'; sed 's/^ *//; s/  */ /g; s/ /\\xc2\\xa0/3; s/^/> /; G'; echo '```'",
  };
  for (size_t i = 0; i < RH_LENGTH(changes); i++)
    for (const sample *s = samples; s < samples + RH_LENGTH(samples); s++)
      if (i == 0 || !strstr(s->name, ".json"))
        assert_verdict(changes[i], s->name, s->status, s->pattern);
}

static void ranks_may_share_a_line_or_come_in_any_order(void **state) {
  static const char *const changes[] = {
      "tr -d '\\n'", "sort -s -k 3,3", "sed 's/^/ 40%|##  | 4\\/10/'",
      "sed 's/timeout: /&\\n  /; s/, Numel/,\\n  Numel/'", "sed p"};
  for (size_t i = 0; i < RH_LENGTH(changes); i++) {
    assert_verdict(changes[i], "watchdog/behind", HANG("absent", "3"));
    assert_verdict(changes[i], "watchdog/subgroup", HANG("mismatch", "5"));
    assert_verdict(changes[i], "fingerprint/shape", HANG("mismatch", "2"));
  }
  // The lines of two tracebacks alternate.
  assert_verdict("awk '{print NR <= 16 ? (NR - 1) % 8 : 9, $0}' | sort -s -n -k 1,1 | cut -c 3-",
                 "traceback/exception", FAILED("2"));
}

static void a_number_that_is_cut_short_is_not_believed(void **state) {
  assert_verdict("head -c -3", "watchdog/behind", HANG("absent", "3"));
  assert_verdict("sed -n '1,3p; 4s/Out=1024.*/Out=1/p' | head -c -1", "watchdog/silent", 3,
                 "{'devices': 4}");
  assert_contains(
      shell_expecting(2, "head -c 900 " SAMPLES "ncclras/silent.json | rehearse diagnose -").err,
      "ncclras is cut or damaged");
}

static void a_message_that_lost_a_part_blames_no_other_rank(void **state) {
  assert_verdict("cut -c 1-90", "fingerprint/shape", UNSURE(""));
  assert_verdict("sed 's/684] /&\\n/'", "watchdog/subgroup", 3, "{}");
  assert_verdict("cat; echo 'Watchdog caught collective operation timeout: WorkNCCL(SeqNum=3, '",
                 "watchdog/silent", UNSURE("1"));
  assert_verdict("sed -n '/^#1-1/,$p'", "ncclras/dead", HANG("missing", ""));
  assert_verdict("tail -n 5", "nccl_warnings/network", FAILED(""));
}

static void one_fingerprint_tells_of_two_ranks(void **state) {
  assert_verdict("tail -n 1", "fingerprint/shape", 1,
                 "{'verdict': 'hang', 'cause': 'mismatch', 'culprits': [], 'waiting': [0, 2]}");
  // The other may be any rank above this one, if their group is not of all ranks.
  assert_verdict("head -n 1", "fingerprint/shape", UNSURE("0, 2"));
}

static void an_exception_with_no_tag_counts_only_if_its_process_ended(void **state) {
  assert_verdict("sed '1,8d; s/^.rank2.: //'", "traceback/exception", FAILED("2"));
  assert_verdict("head -n 8", "traceback/caught", FAILED(""));
  assert_verdict("cat; echo 'srun: error: gpu01: task 0: Exited with exit code 1'",
                 "traceback/caught", FAILED(""));
  assert_verdict("echo 'Exception ignored in: <function f>'; head -n 8", "traceback/caught",
                 UNSURE(""));
}

static void a_warning_names_its_rank_by_device_where_one_process_has_several(void **state) {
  assert_verdict("sed 's/:70[0-3]:/:700:/'", "nccl_warnings/network", FAILED("3"));
}

static void a_report_may_have_passed_through_other_tools(void **state) {
  assert_verdict("sed -E 's/: ([0-9]+)/: \\1.0/'", "ncclras/silent.json", HANG("missing", "3"));
  assert_verdict("sed -E 's/: ([0-9]+)/: \"\\1\"/' | tr -d '\\n'", "ncclras/silent.json",
                 HANG("missing", "3"));
}

static void the_last_of_several_reports_counts(void **state) {
  assert_verdict("cat " SAMPLES "ncclras/error -", "ncclras/dead", HANG("missing", "6"));
  assert_verdict("cat " SAMPLES "ncclras/silent.json -", "ncclras/behind.json", UNSURE("1"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(each_kind_of_message_names_its_culprit),
      shell_test(prefixes_and_pasting_change_nothing),
      shell_test(ranks_may_share_a_line_or_come_in_any_order),
      shell_test(a_number_that_is_cut_short_is_not_believed),
      shell_test(a_message_that_lost_a_part_blames_no_other_rank),
      shell_test(one_fingerprint_tells_of_two_ranks),
      shell_test(an_exception_with_no_tag_counts_only_if_its_process_ended),
      shell_test(a_warning_names_its_rank_by_device_where_one_process_has_several),
      shell_test(a_report_may_have_passed_through_other_tools),
      shell_test(the_last_of_several_reports_counts),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
