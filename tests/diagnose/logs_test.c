// `diagnose` and `import` of NCCL's logs, which the tests write themselves.
#include <stdio.h>

#include "diagnoses.h"

// Four ranks on two hosts, all with the same addresses. Communicator w has all, r the rank's row
// ({0,1} or {2,3}), and c its column.
typedef struct place {
  int index;
  int position;
  int size;
  int color;
} place;

static place place_of(char name, int rank) {
  return name == 'w'   ? (place){0, rank, 4, 0}
         : name == 'r' ? (place){1, rank % 2, 2, rank / 2}
                       : (place){2, rank / 2, 2, rank % 2};
}

static void put_prefix(FILE *file, int rank) {
  fprintf(file, "node%d:%d:%d [%d] NCCL INFO ", 9 + rank / 2, 70 + rank % 2, 80 + rank, rank % 2);
}

// `release` is NCCL's minor number.
static void put_life(FILE *file, int release, int rank, place p, const char *event) {
  const bool is_making = *event == 'I', is_split = p.index && release >= 21;
  if (release < 18 && strstr(event, "START"))
    return;
  put_prefix(file, rank);
  if (release >= 29 && strstr(event, "START"))
    fprintf(file, "[Rank %d] ", p.position);
  if (release >= 21 && is_making)
    fputs(is_split ? "ncclCommSplit " : "ncclCommInitRankConfig ", file);
  fprintf(file, "comm 0xa%d0 rank %d nranks %d cudaDev %d ", p.index, p.position, p.size, rank % 2);
  if (release == 4 || (release >= 18 && is_making))
    fprintf(file, "nvmlDev %d ", rank % 2);
  if (release > 4)
    fprintf(file, "busId %d000 ", 3 + rank % 2);
  if (is_split && is_making)
    fprintf(file, "parent 0xa00 %scolor %d key %d",
            release < 24 ? ""
                         : rh_format("%sCount %d ", release < 29 ? "split" : "child", p.index).text,
            p.color, rank);
  else if (release >= 16 && is_making)
    fprintf(file, "commId 0x%x ", release == 18 && p.index ? 0xf : 0x100 + 16 * p.index + p.color);
  fprintf(file, "- %s\n", event);
}

// A script is a list of words, each a letter for what happens, one for the communicator, and a
// count.
//   i made, b only begun, n declined, d destroyed; A AllReduce, G AllGather, M AllReduce by max;
//   S Send and R Recv, with the other rank of two; l a new launch; o another stream
static void put_log(FILE *file, int release, int rank, const char *script) {
  int launches = 0, stream = 0;
  for (const char *at = script; *at; at += strcspn(at, " "), at += strspn(at, " ")) {
    const place p = place_of(at[1], rank);
    launches += *at == 'l';
    stream ^= *at == 'o';
    if (*at == 'i' || *at == 'b')
      put_life(file, release, rank, p, "Init START");
    if (*at == 'i' || *at == 'd')
      put_life(file, release, rank, p, *at == 'i' ? "Init COMPLETE" : "Destroy COMPLETE");
    if (*at == 'n') {
      put_prefix(file, rank);
      fprintf(file, "Rank %d has color with NCCL_SPLIT_NOCOLOR\n", rank);
    }
    if (!strchr("AGMSR", *at))
      continue;
    put_prefix(file, rank);
    fprintf(file,
            "%s: opCount %x sendbuff (nil) recvbuff 0x7f00 count %ld datatype 7 op %d root %d comm "
            "0xa%d0 [nranks=%d] stream 0x5%d\n",
            *at == 'G'   ? "AllGather"
            : *at == 'S' ? "Send"
            : *at == 'R' ? "Recv"
                         : "AllReduce",
            launches, strtol(at + 2, NULL, 10), *at == 'M' ? 2 : 0,
            *at == 'S' || *at == 'R' ? 1 - p.position : 0, p.index, p.size, stream);
  }
}

// NULL leaves a rank without a log.
static void log_four(int release, const char *history, const char *a, const char *b, const char *c,
                     const char *d) {
  const char *const endings[] = {a, b, c, d};
  start_job();
  for (int rank = 0; rank < 4; rank++) {
    FILE *file = endings[rank] ? fopen(rh_format("job/%c.log", 'a' + rank).text, "w") : NULL;
    if (!file)
      continue;
    put_log(file, release, rank, history);
    put_log(file, release, rank, endings[rank]);
    fclose(file);
  }
}

#define STEP "Ar8 Gc16 Aw1 "
#define START "iw ir ic " STEP STEP STEP
#define END "dc dr dw"

static void every_release_gives_the_same_cliques(void **state) {
  static const int releases[] = {4, 12, 16, 18, 21, 23, 24, 29};
  for (size_t i = 0; i < RH_LENGTH(releases); i++) {
    log_four(releases[i], START, END, END, END, END);
    assert_diagnosis(0, "{'verdict': 'healthy', 'unfinished': [], 'notes': []}",
                     i ? NULL : "completed");
    assert_lines(
        shell_expecting(0, "rehearse import job --json -o whole.yaml"),
        "{'kind': 'nccl-log', 'devices': 4, 'collectives': {'all_reduce': 9, 'all_gather': 6}}");
    const char *scenario = shell("cat whole.yaml").out;
    assert_contains(scenario, "{{0,1},{2,3}}");
    assert_contains(scenario, "{{0,2},{1,3}}");
    assert_contains(scenario, "thunks:\n- repeat:\n    times: 3");
  }
}

static void a_rank_that_stays_out_of_a_split_still_counts_it(void **state) {
  log_four(22, "iw ", "ir ic Gc1 dc", "ir ic Gc1 dc", "nr ic Gc1 dc", "nr ic Gc1 dc");
  assert_diagnosis(0, "{'verdict': 'healthy'}", "completed");
}

static void however_it_was_saved_it_is_the_same_hang(void **state) {
  static const char *const changes[] = {
      "cat",
      "sed 's/$/\\r/; 1s/^/\\xef\\xbb\\xbf/'",
      "sed 's/^/[1,0]<stdout>:/; G'",
      "sed 's/^/ 3: [2025-01-02 03:04:05] /'",
      "sed '3~5s/^/loss=0.5/'",
      "sed '3~4{N;s/\\n//}'",
      "sed '0~3s/ datat/&\\n/'",
      "sed '10s/ count.*//'",
      "sed '11s/duce.*//; 1d'",
      "sed '/rank 1 nranks 4/d'",
      "sed '5a node9:70:80 [0] NCCL INFO AllReduce: 64 Bytes -> Algo RING'",
      "sed 's/NCCL/\\x1b[01;31m\\x1b[K&\\x1b[m/; s/^/\\x1b[0m/'",
      "sed 's/ count/\\xc2\\xa0count/; s/buff/[1,0]<stdout>:&/'",
      "iconv -t UTF-16"};
  for (size_t i = 0; i < RH_LENGTH(changes); i++) {
    log_four(i == 9 ? 16 : 27, START, "Ar8 Gc16", STEP, "Ar8", STEP);
    shell_expecting(0, "cat job/* | %s >all && rm job/* && mv all job", changes[i]);
    assert_diagnosis(
        1, "{'cause': 'absent', 'culprits': [2], 'hosts': ['node10'], 'waiting': [0, 1, 3]}",
        i ? NULL : "deadlock");
  }
}

static void cycles_and_mismatches_cross_communicators(void **state) {
  log_four(27, START, "Ar8 Gc16", "Gc16 Ar8", "Gc16 Ar8", "Ar8 Gc16");
  assert_diagnosis(1, "{'cause': 'cycle', 'culprits': [1, 2], 'hosts': ['node9', 'node10']}",
                   "deadlock");
  log_four(27, START, "Aw1", "Aw1", "Aw1", "Mw1");
  assert_diagnosis(1, "{'cause': 'mismatch', 'culprits': [3]}", "mismatch");
  assert_contains(screen(1), "differ in op");
  log_four(27, START, "Aw1", "Aw0", "Aw1", "Aw1");
  assert_diagnosis(1, "{'cause': 'absent', 'culprits': [1]}", "deadlock");
  // Membership is only a guess before commId.
  log_four(12, START, "Ar8", "", "", "");
  assert_diagnosis(3, "{'cause': 'absent', 'culprits': [1]}", "deadlock");
}

static void opposite_orders_on_two_streams_hang_only_with_evidence(void **state) {
#define FORTH "Ar8 o Aw1 o "
#define BACK "o Aw1 o Ar8 "
  log_four(27, "iw ir ", FORTH END, BACK END, FORTH END, FORTH END);
  assert_diagnosis(0, "{'verdict': 'healthy'}", "completed");
  log_four(27, "iw ir ", FORTH, BACK, FORTH, FORTH);
  assert_diagnosis(3, "{'cause': 'cycle'}", "deadlock");
  write_file("job/stderr", "\n[Rank 0] Watchdog caught collective operation timeout: WorkNCCL\n");
  assert_contains(screen(1), "job/stderr:2: rank 0: a call timed out");
  log_four(27, "iw ir " FORTH FORTH FORTH, FORTH, BACK, FORTH, FORTH);
  assert_diagnosis(1, "{'cause': 'cycle', 'culprits': [1]}", "deadlock");
}

static void sends_and_receives_are_grouped_where_they_must_have_been(void **state) {
  log_four(27, START "Sr9 Rr9 Sr9 Rr9 Sr9 Rr9 Sc0 l Rc0 ", "", "", "", "");
  assert_diagnosis(3, "{'culprits': [], 'unfinished': [0, 1, 2, 3]}", "completed");
  assert_contains(screen(3), "ranks send to each other before they receive");
  assert_contains(shell("cat whole.yaml").out, "times: 3\n        do:\n        - group:");
  log_four(27, START, "Sr2000000 l Rr2000000", "Sr2000000 l Rr2000000", "", "");
  assert_diagnosis(1, "{'cause': 'cycle', 'culprits': [0, 1]}", "deadlock");
  log_four(27, START, END, END, "Rr9", "");
  assert_diagnosis(1, "{'cause': 'absent', 'culprits': [3]}", "deadlock");
  log_four(27, START, "", "", "Rr9", "Sr8");
  assert_diagnosis(1, "{'cause': 'mismatch', 'culprits': [], 'waiting': [2, 3]}", "mismatch");
}

static void a_mismatch_with_no_majority_blames_only_a_side_that_alone_changed(void **state) {
#define NOBODY                                                                               \
  "{'verdict': 'hang', 'culprits': [], 'hosts': [], 'findings': [{'devices': [0, 1, 2, 3], " \
  "'culprits': []}]}"
  log_four(27, START "Ar8 Gc16 ", "Aw1", "Aw1", "Aw2", "Aw2");
  assert_diagnosis(1, "{'cause': 'mismatch', 'culprits': [2, 3]}", "mismatch");
  log_four(27, START "Ar8 Gc16 ", "Aw3", "Aw3", "Aw2", "Aw2");
  assert_diagnosis(1, NOBODY, NULL);
  log_four(27, "iw ", "Aw1", "Aw1", "Aw2", "Aw2");
  assert_diagnosis(1, NOBODY, NULL);
  assert_contains(screen(1), "nothing shows which is wrong\n  ranks ");
  assert_null(strstr(shell_expecting(0, "rehearse show").out, "culprit"));
  assert_lines(shell_expecting(0, "rehearse show --json"), "{'findings': [{'culprits': []}]}");
}

static void a_rank_is_not_absent_if_the_others_went_on_as_only_it_allows(void **state) {
#define SUSPECT "{'verdict': 'inconclusive', 'culprits': [2]}"
  log_four(27, "iw Aw1 ", "Aw1", "Aw1", "", "Aw1");
  assert_diagnosis(1, "{'culprits': [2]}", NULL);
  shell_expecting(0, "cd job; for f in a b d; do yes \"$(tail -n 1 $f.log)\" | head -n 1100 >more;"
                     " cat more >>$f.log; done; rm more");
  assert_diagnosis(3, SUSPECT, NULL);
  log_four(27, "iw Aw1 ", "Aw1 ir Ar8", "Aw1 ir Ar8", "", "Aw1 ir Ar8");
  assert_diagnosis(3, SUSPECT, NULL);
  log_four(27, "iw ir Aw1 ", "Aw1 dw", "Aw1 dw", "", "Aw1 dw Ar8");
  assert_diagnosis(3, SUSPECT, NULL);
  log_four(27, "iw ir Aw1 ", "Aw1 Aw2 Ar8", "Aw1 Aw2 Ar8", "", "Aw1 dw Ar8");
  assert_diagnosis(3, SUSPECT, NULL);
}

static void an_address_may_be_used_again(void **state) {
  log_four(27, START END " " START, "Aw1", "Aw1", "Aw1", END);
  assert_diagnosis(1, "{'cause': 'absent', 'culprits': [3], 'devices': 4}", "deadlock");
  log_four(27, "iw Aw1 dw ", "bw", "", "bw", "bw");
  assert_diagnosis(1, "{'cause': 'absent', 'culprits': [1]}", "deadlock");
  assert_contains(screen(1), "never arrived for init of commId 0x100");
}

static void thin_logs_are_inconclusive(void **state) {
  log_four(27, "iw ir ic ", "", "", "", "");
  assert_contains(screen(3), "NCCL_DEBUG_SUBSYS=INIT,COLL");
  assert_contains(shell_expecting(2, "rehearse import job").err, "NCCL_DEBUG_SUBSYS=INIT,COLL");
  log_four(27, START, "", NULL, "", "");
  assert_diagnosis(3, "{'culprits': [], 'missing': [1]}", "completed");
  log_four(27, START, END, END, "", END);
  assert_diagnosis(3, "{'culprits': [], 'unfinished': [2]}", "completed");
  write_file("job/stderr", "Watchdog caught collective operation timeout\n");
  assert_diagnosis(1, "{'cause': 'unfinished', 'culprits': [2]}", NULL);
  log_four(27, START, "", "Aw1", "Aw1 Aw1", "Aw1 Aw1");
  assert_contains(screen(3), "stop at many different calls");
  log_four(27, STEP, "", "", "", "");
  assert_contains(screen(3), "no init line says who is in their communicators");
  log_four(27, "Aw1 Aw2 ", "", "", "", "");
  assert_diagnosis(3, "{'culprits': [], 'devices': 4}", "completed");
  // Closing one communicator shows nothing about the calls after it.
  log_four(27, START, "dr Aw1", "dr Aw1", "dr Aw1", "dr Aw1");
  assert_contains(screen(3), "do not show that the last calls ended");
  log_four(27, START, END, END, END, END);
  shell_expecting(0, "seq 9999 | gzip | head -c 99 >job/more.gz");
  assert_contains(screen(3), "a file cannot be read");
  log_four(27, "iw ", "Aw1", "Aw1", "Aw1", "");
  shell_expecting(0, "cat job/* >all && rm job/* && mv all job");
  assert_diagnosis(3, "{'cause': 'absent', 'culprits': [3]}", NULL);
  // A file that all ranks write to, cut before the last of them has logged a call.
  log_four(27, "iw Aw1 Aw2 Aw3 ", "", "", "", "");
  shell_expecting(0, "paste -d '\\n' job/* | sed '$d' >all && rm job/* && mv all job");
  assert_diagnosis(3, "{'cause': 'absent', 'culprits': [3]}", NULL);
  // The same from one process that drives all GPUs.
  shell_expecting(0, "sed -i -E '/^node10/{s/\\[0\\]/[2]/; s/\\[1\\]/[3]/; s/Dev 0/Dev 2/g; s/Dev "
                     "1/Dev 3/g; s/busId /&1/}; "
                     "s/^node[0-9:]+ \\[(.)(.*comm 0xa)/n:1:1 [\\1\\2\\1/' job/all");
  assert_diagnosis(3, "{'cause': 'absent', 'culprits': [3]}", NULL);
  shell_expecting(0, "rm job/* && echo text >job/notes");
  assert_contains(shell_expecting(2, "rehearse diagnose job").err, "job: no console output, NCCL");
}

// Each change takes lines of a rank that made all its calls, while rank 2 hangs the job.
static void lost_lines_never_set_calls_against_the_wrong_ones(void **state) {
  static const char *const changes[] = {"sed -i '/rank . nranks 2/d' job/d.log",
                                        "sed -i '0,/AllGather/s/ count.*//' job/a.log"};
  for (size_t i = 0; i < RH_LENGTH(changes); i++) {
    log_four(27, "iw ic ir " STEP STEP, STEP, STEP, "Ar8", STEP);
    shell_expecting(0, "%s", changes[i]);
    assert_diagnosis(3, "{'verdict': 'inconclusive'}", NULL);
  }
}

static void real_logs_show_no_fault(void **state) {
  skip_without_shared("data/nccl-logs");
  assert_lines(shell_expecting(0, "rehearse import $SOURCE/../shared/data/nccl-logs -o . --json"),
               "{'devices': 2, 'collectives': {'all_reduce': 495}}, {'devices': 32, 'collectives': "
               "{'all_reduce': 94}}");
  shell_expecting(0, "rehearse run *.yaml --backend sim");
  shell_expecting(0, "rehearse diagnose $SOURCE/../shared/data/nccl-logs/a100*");
  assert_contains(shell_expecting(3, "rehearse diagnose $SOURCE/../shared/data/nccl-logs/rtx*").out,
                  "all calls match");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(every_release_gives_the_same_cliques),
      shell_test(a_rank_that_stays_out_of_a_split_still_counts_it),
      shell_test(however_it_was_saved_it_is_the_same_hang),
      shell_test(cycles_and_mismatches_cross_communicators),
      shell_test(opposite_orders_on_two_streams_hang_only_with_evidence),
      shell_test(sends_and_receives_are_grouped_where_they_must_have_been),
      shell_test(a_mismatch_with_no_majority_blames_only_a_side_that_alone_changed),
      shell_test(a_rank_is_not_absent_if_the_others_went_on_as_only_it_allows),
      shell_test(an_address_may_be_used_again),
      shell_test(thin_logs_are_inconclusive),
      shell_test(lost_lines_never_set_calls_against_the_wrong_ones),
      shell_test(real_logs_show_no_fault),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
