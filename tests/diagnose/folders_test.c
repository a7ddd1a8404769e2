// Folders as jobs leave them: with copies, several attempts, and logs that are rotated or cut.
#include "counted_logs.h"
#include "dump_writer.h"

#define EACH(item, list) for (const char *const *item = list; item < list + RH_LENGTH(list); item++)
#define IN_JOB "cd job && "
#define INCONCLUSIVE "{'verdict': 'inconclusive'}"
#define TIMEOUT "Watchdog caught collective operation timeout"
#define STUCK_COUNTS "sed -i 's/opCount [0-9]*/opCount 0/' job/*"

static void assert_after(const char *change, int status, const char *pattern) {
  assert_lines(shell_expecting(status, "(" IN_JOB "%s) && rehearse diagnose job --json", change),
               pattern);
}

static void copies_and_rotated_parts_count_once(void **state) {
  static const char *const changes[] = {
      "ln -s 0.log latest",
      "cat *.log >slurm-1.out",
      "head -4 1.log >0.copy",
      "cat *.log *.log >all && rm *.log",
      "sed -i p 1.log",
      "head -3 1.log >1.log.1 && sed -i 1,3d 1.log",
      "head -1 1.log | gzip >1.log.2.gz && sed -n 2,4p 1.log >1.log.1 && sed -i 1,4d 1.log"};
  // These need opCount to show where the parts meet.
  static const char *const overlaps[] = {
      "tail -2 1.log >tail", "split -l 2 1.log part && rm 1.log",
      "head -5 1.log >1.log-20250101 && sed -i 1,4d 1.log",
      "(head -5 1.log; tail -n +3 1.log) >both && mv both 1.log"};
  EACH(change, changes)
    for (int is_stuck = 0; is_stuck < 2; is_stuck++) {
      write_job("6656");
      shell_expecting(0, is_stuck ? STUCK_COUNTS : "true");
      assert_after(*change, 1, RANK_2_IS_ABSENT);
    }
  EACH(change, overlaps) {
    write_job("6656");
    assert_after(*change, 1, RANK_2_IS_ABSENT);
  }
  write_job("6666");
  shell_expecting(0, STUCK_COUNTS);
  assert_after(overlaps[0], 3, INCONCLUSIVE);
  write_job("6666");
  assert_after("sed -i 4p 1.log", 3, INCONCLUSIVE);
}

static void only_the_latest_attempt_counts(void **state) {
  static const char *const layouts[] = {
      "true",
      "cat a* b* >all && rm *.log",
      "for r in 0 1 2 3; do cat a$r.log b$r.log >$r.out; done && rm *.log",
      "sed -i 's/commId 0x[0-9a-f]* //' *",
      "sed -i 's/0x7777/0x5f3c/' *",
      "sed -i 's/:510/:410/g' b* && cat a* b* >all && rm *.log",
      "touch -d -1hour a* && for r in 0 1 2 3; do mv a$r.log z$r.log; done",
      "sed -i 's/^gpu/other/' a* && touch -d -1hour a*",
      "sed -i 's/^gpu/other/' a* && mkdir attempt_9 attempt_10 && mv a?.log *_9 && mv b* *_10",
      ("sed -i 's/^/2025-01-02 03:04:05 /' a* && sed -i 's/^/2025-01-02 04:00:00 /' b* && touch "
       "-d -1hour b*"),
      "cat a* | sed '/Init/d' | cat - b* >all && rm *.log",
      ("(cat a*; echo " TIMEOUT "; cat b*) >all && rm *.log")};
  EACH(layout, layouts) {
    start_job();
    write_attempt("job/a", 4100, 0x5f3c, "4344");
    write_attempt("job/b", 5100, 0x7777, "6656");
    assert_after(*layout, 1, RANK_2_IS_ABSENT);
    assert_contains(screen(1), "only the latest attempt counts");
    assert_null(strstr(screen(1), "a call timed out"));
  }
  start_job();
  write_attempt("job/a", 4100, 0x5f3c, "4344");
  write_attempt("job/b", 5100, 0x7777, "6666");
  write_file("job/out", "[rank1]: Traceback (most recent call last):\n[rank1]: ValueError: bad\n");
  assert_contains(screen(3), "may be of an earlier attempt");
  assert_after("rm a*", 1, "{'verdict': 'failed'}");
  // Rank 1 did not start again, so its file is still the first attempt's.
  write_job("4444");
  shell_expecting(0, "touch -d -1hour job/*");
  write_attempt("job/", 5100, 0x7777, "6-66");
  assert_after("true", 3, "{'culprits': [], 'missing': [1], 'devices': 4}");
}

static void write_timeouts(FILE *file, const char *time, int sequence, int absent) {
  for (int rank = 0; rank < 4; rank++)
    if (rank != absent)
      fprintf(file,
              "[rank%d]:[E102 %s.1 ProcessGroupNCCL.cpp:1] [Rank %d] Watchdog caught collective "
              "operation timeout: WorkNCCL(SeqNum=%d, OpType=_ALLGATHER_BASE, NumelIn=8, "
              "NumelOut=32, Timeout(ms)=600000) ran for 600001 milliseconds before timing out.\n",
              rank, time, rank, sequence);
}

static void console_output_alone_shows_attempts(void **state) {
  for (int is_announced = 0; is_announced < 2; is_announced++) {
    start_job();
    FILE *file = fopen("job/out", "w");
    write_timeouts(file, "03:00:00", 90, 1);
    fputs(is_announced ? "Worker group FAILED. 2/3 attempts left; will restart worker group\n" : "",
          file);
    write_timeouts(file, is_announced ? "03:01:00" : "03:30:00", 90, 2);
    fclose(file);
    assert_after("cp out copy", 1, "{'culprits': [2]}");
    assert_contains(screen(1), "earlier attempt");
  }
}

static void a_cut_never_gets_a_rank_blamed(void **state) {
  static const char *const mended[] = {"sed -i 2,3d 1.log", "sed -i 4d 0.log", "sed -i 1,3d 3.log",
                                       "sed -i '3,4c...' 1.log",
                                       "tail -c 600 1.log >end && mv end 1.log"};
  static const char *const unsure[] = {
      "truncate -s -20 1.log", "truncate -s -270 1.log", "sed -i '$c...' 1.log",
      "sed -i '$d' 1.log && printf gpu0:41 >>1.log", "sed -i 2,3d 0.log && sed -i '2d;$d' 1.log"};
  EACH(change, mended) {
    write_job("6656");
    assert_after(*change, 1, RANK_2_IS_ABSENT);
  }
  EACH(change, unsure) {
    write_job("6666");
    assert_after(*change, 3, INCONCLUSIVE);
  }
  write_job("6656");
  assert_after("sed -i 2d *.log && sed -i 2d 1.log", 3, "{'cause': 'absent', 'culprits': [2]}");
  write_job("6656");
  assert_after("printf 'step 5 lo' >>2.log", 3, "{'cause': 'absent', 'culprits': [2]}");
  assert_after("echo " TIMEOUT " >out", 1, RANK_2_IS_ABSENT);
  // With two members unknown, nothing says which of them the log with no init is of.
  write_job("66-6");
  assert_after("sed -i 1,2d 1.log && echo " TIMEOUT " >out", 3, INCONCLUSIVE);
  // On one host, opCount does not advance.
  static const char *const uncounted[] = {"sed -i 1,3d 3.log", "sed -i '3,4c[... cut ...]' 1.log"};
  EACH(change, uncounted) {
    write_job("6666");
    shell_expecting(0, STUCK_COUNTS);
    assert_after(*change, 3, INCONCLUSIVE);
  }
  write_job("6656");
  assert_after("cat *.log >all && rm *.log && printf ' 40%%|####' >>all", 1, RANK_2_IS_ABSENT);
}

static void folded_lines_blame_nobody(void **state) {
  write_job("6445");
  shell_expecting(0, IN_JOB "sed -i '$s/$/ [repeated 3x across cluster]/' 3.log && sed "
                            "'s/^/(Worker pid=1) /' *.log >driver && rm *.log");
  assert_diagnosis(3, "{'culprits': []}", NULL);
  assert_contains(screen(3), "RAY_DEDUP_LOGS=0");
  write_attempt("job/", 4100, 0x5f3c, "6656");
  assert_diagnosis(1, RANK_2_IS_ABSENT, NULL);
}

#define ALIKE \
  "sed -Ei 's/^gpu.:[0-9:]* .../pod:1:1 [0]/; s/cudaDev .* commId/cudaDev 0 busId 3000 commId/' *"

static void containers_may_share_a_host_name_and_a_process_id(void **state) {
  static const char *const layouts[] = {
      ALIKE, ALIKE " && sed -i 's/0xa.0/0xa00/' *", ALIKE " && cat * >all && rm *.log",
      ALIKE " && paste -d '\\n' * >all && rm *.log && echo " TIMEOUT " >>all",
      ALIKE " && sed -i 's/0xa.0/0xa00/' * && head -3 1.log >1.log.1 && sed -i 1,3d 1.log"};
  EACH(layout, layouts) {
    write_job("6656");
    assert_after(*layout, 1, RANK_2_IS_ABSENT);
  }
  write_job("6656");
  assert_after(ALIKE
               " && sed -i 's/0xa.0/0xa00/' * && paste -d '\\n' * >all && rm *.log && echo " TIMEOUT
               " >>all",
               3, INCONCLUSIVE);
  assert_contains(screen(3), "processes share a host name and an id");
}

// Gives each entry the time `start`, in seconds, and a few nanoseconds.
static void dump_at(const char *folder, int rank, int start, const char *calls) {
  const rh_short_string path = rh_format("%s/trace_%d.json", folder, rank);
  dump_as(&usual, rank, path.text, calls);
  shell_expecting(0, "sed -Ei 's/\"record_id\": (.)/\"time_created_ns\": %d00000000\\1, &/' %s",
                  start, path.text);
}

static void stale_dumps_are_left_out(void **state) {
  start_job();
  for (int rank = 0; rank < 4; rank++)
    dump_at("job", rank, rank == 2 ? 1000 : 1020, rank == 2 ? STEP STEP : STEP WORLD("s"));
  assert_diagnosis(1, "{'culprits': [2], 'missing': [2]}", NULL);
  assert_contains(screen(1), "left out, such as job/trace_2.json");
  assert_lines(shell_expecting(1, "tar c job | rehearse diagnose - --json"), "{'missing': [2]}");
  // Rank 0's clock is behind.
  dump_at("job", 2, 1020, STEP);
  dump_at("job", 0, 1000, STEP WORLD("s"));
  assert_diagnosis(1, "{'culprits': [2], 'missing': []}", NULL);
  shell_expecting(0, "mkdir job/z");
  for (int rank = 0; rank < 4; rank++)
    dump_at("job/z", rank, 900, rank == 1 ? STEP : STEP WORLD("s"));
  assert_diagnosis(1, "{'culprits': [2], 'missing': []}", NULL);
}

static void a_dump_that_is_there_twice_counts_once(void **state) {
  static const char *const copies[] = {"ln -s trace_1 latest", "mkdir copy && cp trace_* copy",
                                       "gzip -k trace_1", "cp trace_3 trace_3.1"};
  EACH(copy, copies) {
    dump_four(&usual, STEP, WORLD("s"), WORLD("s"), "", WORLD("s"));
    assert_after(*copy, 1, "{'culprits': [2], 'devices': 4, 'unreadable': [], 'notes': []}");
  }
  assert_lines(shell_expecting(1, "rehearse diagnose job job/trace_0 --json"), "{'missing': []}");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(copies_and_rotated_parts_count_once),
      shell_test(only_the_latest_attempt_counts),
      shell_test(console_output_alone_shows_attempts),
      shell_test(a_cut_never_gets_a_rank_blamed),
      shell_test(folded_lines_blame_nobody),
      shell_test(containers_may_share_a_host_name_and_a_process_id),
      shell_test(stale_dumps_are_left_out),
      shell_test(a_dump_that_is_there_twice_counts_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
