// Compressed files and archives give what their contents give, for each command and kind of input.
#include "diagnose/counted_logs.h"
#include "diagnose/dump_writer.h"
#include "sweep_text.h"

// Each packs the folder `job` into `in`, which is a file or a folder.
static const char *const packings[] = {"cp -r job in && gzip in/*",
                                       "cp -r job in && bzip2 in/*",
                                       "cp -r job in && xz in/*",
                                       "cp -r job in && zstd -q --rm in/*",
                                       "cp -r job in && bzip2 in/*1*",
                                       "tar cf in job",
                                       "tar czf in -C job .",
                                       "tar cJf in job",
                                       "zip -qr - job >in",
                                       "cp -r job inner && gzip inner/* && tar cf in inner",
                                       "mkdir in && tar cjf in/all.tar.bz2 job"};

static void pack(size_t way) {
  shell_expecting(0, "rm -rf in inner && %s", packings[way]);
}

static void assert_each_packing_blames_rank_2(void) {
  for (size_t i = 0; i < RH_LENGTH(packings); i++) {
    pack(i);
    assert_lines(shell_expecting(1, "rehearse diagnose in --json"),
                 "{'culprits': [2], 'missing': [], 'unreadable': []}");
    assert_lines(shell_expecting(0, "rehearse import in --json"), "{'devices': 4, 'files': 4}");
  }
}

static void logs_are_unpacked(void **state) {
  write_job("6656");
  assert_each_packing_blames_rank_2();
  assert_lines(shell_expecting(1, "cat job/* | gzip | rehearse diagnose - --json"),
               RANK_2_IS_ABSENT);
}

static void a_log_that_begins_with_zeros_is_no_empty_archive(void **state) {
  write_job("6656");
  for (int zeros = 1024; zeros <= 1100; zeros += 76) {
    shell_expecting(0, "(head -c %d /dev/zero && cat job/*) >all.log", zeros);
    assert_lines(shell_expecting(0, "rehearse import all.log --json"), "{'devices': 4}");
  }
}

static void dumps_are_unpacked(void **state) {
  dump_four(&usual, STEP, WORLD("s"), WORLD("s"), "", WORLD("s"));
  assert_each_packing_blames_rank_2();
  assert_lines(shell_expecting(1, "tar c job | rehearse diagnose - --json"),
               "{'culprits': [2], 'hosts': []}");
  shell_expecting(0, ": >job/trace_3 && tar cf all.tar job");
  assert_contains(shell_expecting(1, "rehearse diagnose all.tar").out,
                  "all.tar/job/trace_3: the file is empty");
}

static void sweeps_and_modules_are_unpacked(void **state) {
  start_job();
  write_file("job/run1",
             "# Collective test starting: all_reduce_perf\n" HEADER HEADING ROWS FOOTER);
  write_file("job/notes", "text\n");
  const int fit = shell("rehearse calibrate job --machine h100 -o plain.yaml").status;
  for (size_t i = 0; i < RH_LENGTH(packings); i++) {
    pack(i);
    assert_lines(shell_expecting(0, "rehearse import in --json --db %zu.db", i), "{'added': 2}");
    assert_contains(shell_expecting(fit, "rehearse calibrate in --machine h100 -o %zu.yaml", i).out,
                    "2 rows");
  }
  start_job();
  const char *module =
      "HloModule m, num_partitions=2\nENTRY e { x = f32[4] parameter(0)\n ROOT y = "
      "f32[8] all-gather(x), dimensions={0}, replica_groups={{0,1}}, "
      "channel_id=1, use_global_device_ids=true }\n";
  write_file("job/module_0001.m.after_optimizations.txt", module);
  write_file("job/module_0001.m.before_optimizations.txt", module);
  for (size_t i = 0; i < RH_LENGTH(packings); i++) {
    pack(i);
    assert_lines(shell_expecting(0, "rehearse import in --json"),
                 "{'kind': 'hlo', 'collectives': {'all_gather': 1}}");
  }
}

static void a_part_of_an_archive_is_not_the_job(void **state) {
  write_job("6656");
  shell_expecting(0, "tar cf - job/*.log | head -c 4000 >cut.tar");
  assert_contains(shell_expecting(2, "rehearse diagnose cut.tar").err,
                  "cannot be read or unpacked");
  shell_expecting(0, "gzip job/* && truncate -s 60 job/0.log.gz && tar cf all.tar job/*");
  assert_contains(shell("rehearse diagnose all.tar").out,
                  "unreadable: all.tar/job/0.log.gz: the file cannot be read or unpacked");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(logs_are_unpacked),
      shell_test(a_log_that_begins_with_zeros_is_no_empty_archive),
      shell_test(dumps_are_unpacked),
      shell_test(sweeps_and_modules_are_unpacked),
      shell_test(a_part_of_an_archive_is_not_the_job),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
