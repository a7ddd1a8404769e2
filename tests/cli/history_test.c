// Results over time: commits, tags, filters, `history`, `prune`, and repeats in `compare`.
#include <unistd.h>

#include "base/map.h"
#include "base/text.h"
#include "compare/noise.h"
#include "samples.h"

#define GIT "git -c user.name=a -c user.email=a@example.invalid -c commit.gpgsign=false "
#define RUN "rehearse run s.yaml --backend sim "

static void write_timed(int milliseconds) {
  write_file(
      "s.yaml",
      rh_format("scenario: 1\nparams: {k: 1}\ndevices: 2\nbuffers: {x: {count: 4, init: k}}\n"
                "thunks: [compute: {time: %dms}]\n",
                milliseconds)
          .text);
}

static void need_git(void) {
  if (shell("git --version").status != 0)
    skip_because("%s is absent", "git");
}

// Makes the runs of a tag seem measured, with these times.
static void set_times(const char *tag, const char *times) {
  char *sql = sqlite3_mprintf(
      "UPDATE runs SET clock = 'gpu', time_us = json_extract(%Q, '$[' || (SELECT count(*) FROM runs"
      " AS earlier WHERE tag = runs.tag AND earlier.rowid < runs.rowid) || ']') WHERE tag = %Q",
      times, tag);
  alter(DATABASE, sql);
  sqlite3_free(sql);
}

static void a_run_has_its_scenarios_commit_or_the_working_folders(void **state) {
  need_git();
  write_timed(1);
  shell_expecting(0, "mkdir a b && cp s.yaml a && for r in a b; do (cd $r && echo $r > f && git "
                     "init -q && git add ."
                     " && " GIT "commit -qm $r) || exit; done");
  shell_expecting(
      0, "cd b && rehearse run ../a/s.yaml --db ../" DATABASE
         " && rehearse run /dev/stdin --db ../" DATABASE " < ../s.yaml"
         " && echo more >> ../a/f && GIT_DIR=.git rehearse run ../a/s.yaml --db ../" DATABASE);
  const char *a = shell_expecting(0, "git -C a rev-parse HEAD").out;
  const char *b = shell_expecting(0, "git -C b rev-parse HEAD").out;
  assert_string_equal(answer("SELECT git_commit, git_dirty FROM runs ORDER BY rowid"),
                      rh_format("%.40s,0\n%.40s,0\n%.40s,1\n", a, b, a).text);
  assert_contains(shell_expecting(0, "rehearse history s").out, rh_format("%.8s+", a).text);
}

static void nothing_that_a_repository_configures_is_run(void **state) {
  need_git();
  write_timed(1);
  shell_expecting(
      0, "git init -q && echo '* filter=f' > .gitattributes && git add . && " GIT "commit -qm a"
         " && git config filter.f.clean 'touch ran; cat' && git config filter.f.required true"
         " && git config core.fsmonitor 'touch ran; false' && touch -d 2001-01-01 s.yaml");
  assert_lines(shell_expecting(0, RUN "--json"), "{'dirty': false}");
  assert_int_not_equal(access("ran", F_OK), 0);
  shell_expecting(0, "git status && test -e ran");
}

static void tags_are_added_removed_and_merged(void **state) {
  write_timed(1);
  assert_lines(shell_expecting(0, RUN "--tag z --tag 'a,b' --json"),
               "{'tag': 'z', 'tags': ['a,b', 'z']}");
  shell_expecting(0, RUN "--repeat 2 && cp " DATABASE " copy.db");
  assert_string_equal(shell_expecting(0, "rehearse tag sim later").out, "tagged 2 runs\n");
  shell_expecting(0, "rehearse tag 'a,b' z --remove && rehearse compare 'a,b' later");
  assert_answer("SELECT tag FROM runs ORDER BY rowid", "\"a,b\"\nlater\nlater");
  shell_expecting(0,
                  "rehearse merge " DATABASE " --db copy.db && rehearse show later --db copy.db");
  alter(DATABASE, "UPDATE runs SET tag = 'edited' WHERE tag = 'later'");
  shell_expecting(0, "rehearse show edited");
  shell_expecting(2, "rehearse show later");
}

static void members_that_run_side_by_side_get_all_tags_and_their_repeats(void **state) {
  write_timed(1);
  shell_expecting(0, RUN "--set k=1,2,3 -j 2 --repeat 2 --tag a --tag b");
  assert_answer(
      "SELECT count(*), count(DISTINCT batch), max(runs.tag) FROM runs JOIN tags ON run_id = id",
      "12,1,a");
}

static void record_dated(void) {
  write_timed(1);
  write_hang();
  shell_expecting(1, RUN "--set k=1,2,3 --tag t; rehearse run s.yaml hang.yaml");
  alter(DATABASE, "UPDATE runs SET recorded_at = '2020-01-0' || rowid || 'T12:00:00.000Z'");
}

static size_t count_of(const char *words) {
  return json_array_size(json_lines(shell_expecting(0, "rehearse %s --json", words)));
}

static void filters_combine(void **state) {
  record_dated();
  assert_int_equal(count_of("runs --tag t --since 2020-01-02"), 2);
  assert_int_equal(count_of("runs --scenario s --backend mock"), 1);
  assert_int_equal(count_of("runs --scenario s.yaml --before 2020-01-02T13:00"), 2);
  assert_int_equal(count_of("runs --since 30d"), 0);
  assert_lines(shell_expecting(0, "rehearse runs --failed --json"), "{'scenario': 'hang'}");
  assert_lines(shell_expecting(0, "rehearse runs --tag t --last 1 --json"),
               "{'parameters': {'k': 3}}");
  assert_contains(shell_expecting(2, "rehearse runs --since 2020-02-30").err, "give a date");
  shell_expecting(2, "rehearse runs --since 2459000");
}

static void prune_deletes_only_with_yes_and_spares_the_latest(void **state) {
  record_dated();
  shell_expecting(2, "rehearse prune --yes");
  assert_contains(shell_expecting(0, "rehearse prune --tag t").out, "would delete 3 runs");
  assert_int_equal(count_of("prune --tag t --keep 2 --before 2020-01-03 --yes"), 1);
  assert_answer("SELECT min(recorded_at), count(*) FROM runs", "2020-01-02T12:00:00.000Z,4");
  shell_expecting(0, "rehearse prune --keep 1 --yes");
  assert_answer("SELECT scenario, (SELECT count(*) FROM scenarios), (SELECT count(*) FROM "
                "contents) FROM runs",
                "hang,1,0");
}

static void a_deletion_with_no_foreign_keys_takes_what_only_that_run_used(void **state) {
  write_timed(1);
  shell_expecting(0, "rehearse run s.yaml --set k=1,2 --tag gone --tag too && rehearse run s.yaml");
  shell_expecting(0, "rehearse run \"$SOURCE\"/scenarios/data-parallel.yaml --backend sim --set "
                     "gpus=256 --tag gone");
  shell("rehearse check \"$SOURCE\"/scenarios/hang.yaml s.yaml --tag gone");
  alter(DATABASE, "DELETE FROM runs WHERE tag = 'gone'");
  assert_answer("SELECT (SELECT count(*) FROM contents), count(*) FROM scenarios", "1,1");
  assert_answer("SELECT count(*) FROM pragma_foreign_key_check", "0");
  alter(DATABASE, "DELETE FROM runs");
  assert_string_equal(
      shell_expecting(
          0,
          "for t in $(rehearse query --csv \"SELECT name FROM sqlite_schema WHERE type = 'table'\""
          " | tail -n +2); do rehearse query --json \"SELECT * FROM $t\"; done")
          .out,
      "");
}

static void history_marks_changes_within_each_series(void **state) {
  write_timed(10);
  shell_expecting(0, RUN "--set k=1,2 && " RUN);
  write_timed(12);
  shell_expecting(0, RUN "--repeat 2");
  shell_expecting(1, "echo 'expect: {outcome: deadlock}' >> s.yaml && " RUN);
  assert_lines(
      shell_expecting(0, "rehearse history s --json"),
      "{'series': 0, 'changed': []}, {'series': 1, 'changed': []}, {'series': 0, 'changed': []},"
      " {'point': 2, 'changed': ['time']}, {'point': 2, 'changed': []}, {'changed': ['outcome']}");
  assert_contains(shell_expecting(0, "rehearse history s").out, "time +20.0%");
  shell_expecting(2, "rehearse history absent");
}

static void history_takes_no_noise_for_a_change(void **state) {
  write_timed(1);
  shell_expecting(0, "for i in 1 2 3 4 5 6 7; do " RUN "--tag t; done");
  set_times("t", "[100, 104, 97, 103, 98, 150, 148]");
  assert_lines(
      shell_expecting(0, "rehearse history s --json"),
      "{'changed': []}, {'changed': []}, {'changed': []}, {'changed': []}, {'changed': []},"
      " {'changed': ['time']}, {'changed': []}");
}

static void compare_judges_speed_by_all_repeats(void **state) {
  static const struct {
    const char *times;
    int status;
  } cases[] = {{"[100, 101, 99, 100, 140]", 0},
               {"[120, 121, 119, 120, 100]", 1},
               {"[80, 120, 90, 112, 101]", 3},
               {"[90, 130, 98, 122, 110]", 3}};
  write_timed(1);
  shell_expecting(0, RUN "--repeat 5 --tag b && " RUN "--repeat 5 --tag a");
  set_times("a", "[100, 101, 99, 100, 100]");
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    set_times("b", cases[i].times);
    assert_lines(shell_expecting(cases[i].status, "rehearse compare a b --fail-slower 5 --json"),
                 "{'a': {'repeats': 5, 'time_us': 100.0}, 'b': {'repeats': 5}}");
  }
  shell_expecting(0, RUN "--tag b");
  assert_lines(shell_expecting(0, "rehearse compare a b --json"), "{'b': {'repeats': 1}}");
}

static void one_bad_repeat_fails_a_comparison(void **state) {
  write_timed(1);
  shell_expecting(0, RUN "--repeat 3 --tag a && " RUN "--repeat 3 --tag b");
  alter(DATABASE,
        "UPDATE runs SET outcome = 'deadlock', passed = 0, conclusion = 'failed' WHERE rowid = 4");
  assert_contains(shell_expecting(1, "rehearse compare a b").out, "repeats differ: outcomes");
  shell_expecting(1, "rehearse compare b a");
}

static void the_bounds_of_a_ratio_miss_the_truth_seldom(void **state) {
  uint64_t draw = 1;
  for (size_t count = 2; count <= 32; count *= 2) {
    size_t misses = 0;
    for (size_t trial = 0; trial < 2000; trial++) {
      double times[2][33];
      for (size_t i = 0; i < 2 * (count + 1); i++) {
        times[i % 2][i / 2] = 100;
        for (size_t term = 0; term < 4; term++)
          times[i % 2][i / 2] += (double)(rh_mix(draw++) % 1000) / 100;
      }
      misses +=
          rh_ratio_of(rh_times_of(times[0], count, false), rh_times_of(times[1], count + 1, false))
              .low > 1;
    }
    // One in twenty is 100, give or take 10.
    assert_in_range(misses, 20, 130);
  }
}

static void compare_opens_with_verdicts_and_details_only_changes(void **state) {
  write_timed(1);
  shell_expecting(0, RUN "--set k=1,2,3 --tag a && " RUN "--set k=1,2,3 --tag b");
  alter(DATABASE, "UPDATE runs SET time_us = 2 * time_us WHERE rowid = 5");
  const char *out = shell_expecting(1, "rehearse compare a b --fail-slower 5").out;
  assert_true(rh_starts_with(out, "verdict  scenario"));
  assert_contains(out, "SLOWER  s (k=2)");
  assert_null(strstr(out, "s (k=1)"));
  assert_contains(out, "1.000  k=1");
  shell_expecting(0, RUN "--seed 4,5 --tag c && " RUN "--seed 4,5 --tag d");
  assert_contains(shell_expecting(0, "rehearse compare c d").out, "seed 5");
  assert_contains(shell_expecting(0, "rehearse runs --tag c").out, "seed 5");
}

static void a_query_may_be_a_name_or_a_file(void **state) {
  write_hang();
  shell_expecting(1, "rehearse run hang.yaml");
  assert_lines(shell_expecting(0, "rehearse query hangs --json"), "{'scenario': 'hang'}");
  shell_expecting(0,
                  "rehearse query --csv | tail -n +2 | cut -d, -f1 > names && grep stragglers names"
                  " && for n in $(cat names); do rehearse query $n || exit; done");
  write_file("my query.sql", "-- A comment.\r\nSELECT count(*) AS n FROM runs;\r\n");
  assert_lines(shell_expecting(0, "rehearse query 'my query.sql' --json"), "{'n': 1}");
  assert_contains(shell_expecting(2, "rehearse query straglers").err, "'stragglers'");
  assert_contains(shell_expecting(2, "rehearse query absent.sql").err, "absent.sql");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_run_has_its_scenarios_commit_or_the_working_folders),
      shell_test(nothing_that_a_repository_configures_is_run),
      shell_test(tags_are_added_removed_and_merged),
      shell_test(members_that_run_side_by_side_get_all_tags_and_their_repeats),
      shell_test(filters_combine),
      shell_test(prune_deletes_only_with_yes_and_spares_the_latest),
      shell_test(a_deletion_with_no_foreign_keys_takes_what_only_that_run_used),
      shell_test(history_marks_changes_within_each_series),
      shell_test(history_takes_no_noise_for_a_change),
      shell_test(compare_judges_speed_by_all_repeats),
      shell_test(one_bad_repeat_fails_a_comparison),
      shell_test(the_bounds_of_a_ratio_miss_the_truth_seldom),
      shell_test(compare_opens_with_verdicts_and_details_only_changes),
      shell_test(a_query_may_be_a_name_or_a_file),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
