// What `import` and `diagnose` refuse, by the limit's name and under a cap on time and memory.
#include "support/shell.h"

#ifdef RH_SANITIZED
#define CAPS "ulimit -t 60; "
#else
#define CAPS "ulimit -t 5; ulimit -v 1000000; "
#endif

// For awk: a rank's lines of a log, and a loop from 1 to n.
#define INIT(rank, comm, size)                                                                     \
  "print \"h\" " rank " \":1:1 [0] NCCL INFO comm \" " comm " \" rank \" " rank " \" nranks " size \
  " cudaDev 0 commId \" " comm " \" - Init COMPLETE\";"
#define CALL(rank, comm, size)                                                                  \
  "print \"h\" " rank " \":1:1 [0] NCCL INFO AllReduce: opCount 0 sendbuff 0 recvbuff 0 count " \
  "1 datatype 7 op 0 root 0 comm \" " comm " \" [nranks=" size "] stream 1\";"
#define EACH(n, body) "for (i = 1; i <= " #n "; i++) {" body "}"

// Makes the file in_0 from what the program prints.
static void write_with_awk(const char *program) {
  write_file("body", program);
  shell_expecting(0, "awk \"BEGIN { $(cat body) }\" >in_0");
}

static void assert_refused(const char *command, const char *limit) {
  assert_contains(shell_expecting(2, CAPS "rehearse %s in_0", command).err, limit);
}

static void a_file_past_1_gib_is_not_read(void **state) {
  shell_expecting(0, "printf '\\200\\2' >in_0 && truncate -s 1073741825 in_0");
  assert_refused("import", "in_0: the file is past the size limit of 1 GiB");
  assert_refused("diagnose", "in_0: the file is past the size limit of 1 GiB");
}

static void a_file_that_unpacks_past_1_gib_is_refused(void **state) {
  shell_expecting(
      0, "yes | head -c 64M | gzip -1 >part && for i in $(seq 99); do cat part; done >in_0");
  assert_contains(shell_expecting(2, "rehearse diagnose in_0").err,
                  "in_0: the file unpacks past the size limit of 1 GiB");
  shell_expecting(0, "truncate -s 2G large && tar cSzf in_0 large");
  assert_refused("import", "in_0: the file unpacks past the size limit of 1 GiB");
  assert_refused("calibrate --machine h100 -o out.yaml",
                 "in_0: the file unpacks past the size limit of 1 GiB");
}

// Each computation has the instructions `body`, in which c is the one before.
#define CHAIN(length, body)                                    \
  "print \"HloModule m c0 { x = s32[] parameter(0) }\";" EACH( \
      length, "c = \"c\" (i - 1); print \"c\" i \" { x = s32[] parameter(0) " body " }\"")
#define TWICE(opcode) \
  "a = s32[] " opcode "(x), calls=\" c \" b = s32[] " opcode "(a), calls=\" c \""
#define LONG(piece, doublings) "long = \"" piece "\";" EACH(doublings, "long = long long")
#define ENTRY(body) "print \"HloModule m, num_partitions=1048576 ENTRY e { " body " }\""

static void a_small_module_cannot_stand_for_a_huge_one(void **state) {
  static const char *const cases[][2] = {
      {CHAIN(70, "a = () call(x), to_apply=\" c \""), "calls are past the nesting limit of 64"},
      {CHAIN(30, "a = () while(x), body=\" c \", condition=c0"), "nesting limit of 24"},
      {LONG("(", 17) CHAIN(1, "a = \" long \""), "shape is past the nesting limit of 64"},
      {LONG("{", 17) CHAIN(1, "a = () tuple(), b=\" long \""), "this is past the nesting limit"},
      {CHAIN(60, TWICE("call")), "limit of 10 million instructions"},
      {CHAIN(60, TWICE("fusion")), "limit of 10 million instructions"},
      {LONG(", a=b", 13) CHAIN(16, TWICE("call") "\" long \""), "limit of 10 million"},
      {ENTRY("x = s8[] parameter(0) y = s8[] all-reduce(x), replica_groups={{0,1}}"),
       "past the device limit of 1048576"}};
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    write_with_awk(cases[i][0]);
    assert_refused("import", cases[i][1]);
  }
}

static void a_small_log_cannot_stand_for_a_huge_job(void **state) {
  static const char *const cases[][2] = {
      {EACH(60, INIT("0", "i", "1000000") CALL("0", "i", "1000000")), "limit of 8 million members"},
      {INIT("0", "1", "1000000") INIT("1", "1", "1000000") CALL("0", "1", "1000000"),
       "limit of 131072 ranks that left nothing"},
      {INIT("0", "1", "1048577"), "limit of 1048576 ranks"}};
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    write_with_awk(cases[i][0]);
    assert_refused("diagnose", cases[i][1]);
  }
}

// Without sharing their lists, the other ranks would have 200 million calls.
static void one_log_of_a_large_job_is_imported(void **state) {
  write_with_awk(INIT("0", "1", "100000") EACH(2000, CALL("0", "1", "100000")));
  const char *scenario = shell_expecting(0, CAPS "rehearse import in_0 -o -").out;
  assert_contains(scenario, "device >= 1 && device <= 99999");
  assert_contains(scenario, "times: 2000");
}

#define REPEAT(piece, bytes) "yes '" piece "' | tr -d '\\n' | head -c " #bytes ";"
#define PICKLE "printf '\\200\\2';"

static void a_small_dump_cannot_stand_for_a_huge_one(void **state) {
  static const char *const cases[][2] = {
      {PICKLE REPEAT("(", 99), "nesting limit of 64"},
      {"printf '{\"pg_config\": ';" REPEAT("[", 99999), "nesting limit of 2048"},
      {PICKLE "printf '}(U\\7versionK\\1U\\7entries](}qq';" REPEAT("hq", 200000) "printf eu.",
       "limit of 64 references"},
      {"echo '{\"pg_config\": {\"0\": {\"ranks\": [1048576]}}}'", "limit of 1048576 ranks"},
      {"printf '{\"pg_config\": {\"0\": {\"ranks\": [999999]}'; for i in $(seq 99); do printf "
       "', \"%s\": {\"desc\": \"default_pg\"}' $i; done; echo }}",
       "limit of 8 million members"}};
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    shell_expecting(0, "(%s) >in_0", cases[i][0]);
    assert_refused("diagnose", cases[i][1]);
  }
}

static void limits_that_show_only_when_they_are_reached(void **state) {
#ifdef RH_SANITIZED
  skip_because("too slow under the sanitizers");
#endif
  static const char *const cases[][2] = {
      {LONG(",x", 14) "shape = long; gsub(/x/, \"s8[]\", shape);" ENTRY(
           "x = (s8[]\" shape \") parameter(0) y = s8[] add(x\" long \")"),
       "limit of 10 million"},
      {LONG("0", 16) "shape = substr(long, 1, 999); gsub(/0/, \",s8[]\", shape);" ENTRY(
           "x = (s8[]\" shape \") parameter(0) y\" long \" = (s8[]\" shape \") all-reduce(x)"),
       "limit of 48 MiB of thunks"},
      {EACH(99, "all = all \" y = s8[] all-reduce(x), replica_groups=[\" 999000 + i \",1]<=[\" "
                "999000 + i \"]\"") ENTRY("x = s8[] parameter(0)\" all \""),
       "members of groups"},
      {EACH(5000, INIT("i", "1", "5001") CALL("i", "1", "5001")) INIT("0", "1", "5001")
           EACH(5000, CALL("1", "1", "5001")),
       "limit of 4 million more calls"}};
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    write_with_awk(cases[i][0]);
    assert_refused("import", cases[i][1]);
  }
  shell_expecting(0, "(" PICKLE "printf N; head -c 8400000 /dev/zero | tr '\\0' '\\224') >in_0");
  assert_refused("diagnose", "limit of 8 million values");
  shell_expecting(0, "(" PICKLE
                     "yes \"($(printf %%01000d | tr 0 N)t\" | head -n 33600 | tr -d '\\n') >in_0");
  assert_refused("diagnose", "limit of 33 million values");
}

#define SWEEP(threads)                                                                        \
  "print \"{\\\"args\\\": [\\\"reduce_perf\\\"], \\\"config\\\": {\\\"nthreads\\\": " threads \
  ", \\\"ngpus\\\": 1024, \\\"devices\\\": [{}]}, \\\"results\\\": [{\\\"size\\\": 4, "       \
  "\\\"count\\\": 1, \\\"type\\\": \\\"float\\\", \\\"in_place\\\": {\\\"time\\\": 1, "       \
  "\\\"alg_bw\\\": 0}}]}\";"

static void a_sweep_costs_nothing_for_the_ranks_that_it_claims(void **state) {
  write_with_awk(EACH(100, SWEEP("1024")));
  assert_contains(shell_expecting(0, CAPS "rehearse import in_0").out, "1 node of 1048576");
  write_with_awk(SWEEP("1025"));
  assert_refused("import", "limit of 1048576 ranks");
  shell_expecting(0, "(printf '{\"alg_bw\": ';" REPEAT("[", 99999) ") >in_0");
  assert_refused("import", "nesting limit of 2048");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_file_past_1_gib_is_not_read),
      shell_test(a_file_that_unpacks_past_1_gib_is_refused),
      shell_test(a_small_module_cannot_stand_for_a_huge_one),
      shell_test(a_small_log_cannot_stand_for_a_huge_job),
      shell_test(one_log_of_a_large_job_is_imported),
      shell_test(a_small_dump_cannot_stand_for_a_huge_one),
      shell_test(limits_that_show_only_when_they_are_reached),
      shell_test(a_sweep_costs_nothing_for_the_ranks_that_it_claims),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
