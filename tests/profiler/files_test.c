// Traces as people keep them, and files that are no good.
#include "profiler/workloads.h"
#include "support/database.h"
#include "support/json_match.h"

static double write_job(const char *folder, uint32_t layers, double clock) {
  traced_job *job = begin_job(CURRENT, 2);
  job->ranks[0].clock_offset = job->ranks[1].clock_offset = clock;
  run_layers(job, layers, 1);
  write_traces(job, folder);
  return true_time(job);
}

static void every_way_of_keeping_them_gives_the_same_scenario(void **state) {
  static const char *const ways[] = {
      "gzip job/*",
      "gzip -k job/rank1.json",
      "tar czf all.tgz job && rm job/* && mv all.tgz job",
      "gzip job/* && tar cf all.tar job && rm job/* && mv all.tar job",
      "mkdir job/0 job/1 && mv job/rank0.json job/0/t.json && mv job/rank1.json job/1/t.json",
      "sed -i '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/' job/*",
      "iconv -t UTF-16 job/rank0.json >wide && mv wide job/rank0.json",
      "echo notes >job/README && : >job/events.out",
      "sed -i 's/\"rank\": [01], //' job/*",
      "sed -i 's|\"correlation\"|\"a\": inf, \"b\": -nan,\"c\":N/A , &|' job/*",
      "sed -i -E 's/\"(ts|dur|tid)\": ([0-9.]+)/\"\\1\": \"\\2\"/g' job/*",
      "sed -i 's/cuda\\([A-Z]\\)/hip\\1/; s/\"kernel\"/\"Kernel\"/; s/cuda_runtime/Runtime/' job/*",
      "sed -i 's/\"\\(.0, 1.\\)\"/\\1/' job/*",
  };
  write_job("clean/job", 4, 0);
  shell_expecting(0, "rehearse import clean/job -o clean.yaml");
  for (size_t i = 0; i < RH_LENGTH(ways); i++)
    shell_expecting(0,
                    "rm -rf job && cp -r clean/job job && %s && rehearse import job -o job.yaml && "
                    "diff clean.yaml job.yaml",
                    ways[i]);
  shell_expecting(
      0, "cd clean/job && rehearse import rank?.json -o - --db ../r.db | diff ../../clean.yaml -");
  assert_lines(shell_expecting(0, "cat clean/job/rank1.json | rehearse import - --json"),
               "{'kind': 'profiler', 'files': 1}");
}

// The reader's blocks end somewhere in each of these, at one shift or another.
static void a_bare_word_may_lie_across_two_blocks(void **state) {
  write_job("job", 1, 0);
  shell_expecting(0, "rehearse import job -o clean.yaml && mv job/rank0.json plain");
  for (int shift = 0; shift < 16; shift++)
    shell_expecting(0,
                    "{ printf '{\"traceEvents\": 0,%%%ds'; yes '\"a\": -Infinity,' | head -40000; "
                    "tail -c +2 plain; } >job/rank0.json && rehearse import job -o job.yaml && "
                    "diff clean.yaml job.yaml",
                    shift + 1);
}

static void several_captures_are_told_apart(void **state) {
  const double first = write_job("job/iteration_10", 3, 0),
               second = write_job("job/iteration_20", 5, 9e7);
  const json_t *lines = json_lines(shell_expecting(0, "rehearse import job --json"));
  assert_near(number_in(json_array_get(lines, 0), "time_us"), first, 1e-4);
  assert_near(number_in(json_array_get(lines, 1), "time_us"), second, 1e-4);
  assert_contains(shell_expecting(2, "rehearse import job -o job.yaml").err, "are different jobs");
  shell_expecting(0, "mkdir one && for r in 0 1; do cp job/*20/rank$r.json one/a$r && cp "
                     "job/*10/rank$r.json one/b$r; done");
  const json_t *import = import_traces("one");
  assert_near(number_in(import, "time_us"), second, 1e-4);
  assert_true(has_note(import, "Earlier ones, left out: 2"));
}

static void a_bad_file_is_named_and_nothing_is_written(void **state) {
  static const char *const faults[][2] = {
      {"head -n 9 clean/rank1.json >job/rank1.json", "job/rank1.json:10:1: the trace breaks off"},
      {"gzip <clean/rank1.json | head -c 300 >job/rank1.json.gz && rm job/rank1.json",
       "job/rank1.json.gz: the file cannot be read or unpacked"},
      {"sed -i '4s/\"dur\"/dur/' job/rank1.json", "job/rank1.json:4:"},
      {"sed -i '4s/\"ts\": [0-9.]*/\"ts\": \"soon\"/' job/rank0.json",
       "the 'ts' of this event, 'soon'"},
      {"sed -i 's/\"world_size\": 2/\"world_size\": 4/' job/rank1.json",
       "is of a job of 2 ranks, and"},
      {"sed -i 's/\"rank\": 1/\"rank\": 2/' job/rank1.json",
       "has rank 2, which is not below its world_size"},
      {"sed -i 's/\"world_size\": 2/\"world_size\": 2000000/' job/*",
       "past the limit of 1,048,576"},
      {"sed -i 's/\"kernel\"/\"other\"/' job/*", "has no work of a GPU's"},
      {"sed -i 's/1711964646000/1811964646000/' job/rank1.json", "more than a day from"},
      {"sed -i 's/\"rank\": [01], //' job/* && mv job/rank0.json job/a && mv job/rank1.json job/b",
       "has no rank"},
      {"(echo '{\"traceEvents\":'; yes [ | head -n 99) >job/rank1.json",
       "past the nesting limit of 64"},
      {"(echo '{\"traceEvents\":'; head -c 17000000 /dev/zero | tr '\\0' ' ') | gzip -1 "
       ">job/rank1.json",
       "past the limit of 16 MiB"},
  };
  write_job("clean", 4, 0);
  for (size_t i = 0; i < RH_LENGTH(faults); i++) {
    shell_expecting(0, "rm -rf job && cp -r clean job && %s", faults[i][0]);
    assert_contains(shell_expecting(2, "rehearse import job -o job.yaml").err, faults[i][1]);
    shell_expecting(0, "test ! -e job.yaml -a ! -e results");
  }
  shell_expecting(2, "rehearse import clean -o clean/rank0.json");
  shell_expecting(2, "rehearse calibrate clean --machine h100 -o clean/rank0.json");
}

static void names_stay_text(void **state) {
  traced_job *job = begin_job(CURRENT, 1);
  job->gpu = "Odd\\n\xff GPU";
  launch(job, 0, MAIN_STREAM, "a}, b: [\\\"\\n#\xff", 10);
  launch(job, 0, MAIN_STREAM, "void cutlass::Kernel2<cutlass_80_gemm>(cutlass_80_gemm::Params)",
         10);
  launch(job, 0, MAIN_STREAM, "void at::(anonymous namespace)::softmax<c10::Half>(int)", 10);
  write_traces(job, "job");
  assert_true(has_note(import_traces("job"), "There is no preset for Odd"));
  assert_answer(
      "SELECT group_concat(iif(line = min_line, hex(name), name), ' ') FROM (SELECT *, min(line)"
      " OVER () AS min_line FROM thunks WHERE kind = 'compute' ORDER BY line)",
      "617D2C20623A205B220A23EFBFBD cutlass_80_gemm softmax");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(every_way_of_keeping_them_gives_the_same_scenario),
      shell_test(a_bare_word_may_lie_across_two_blocks),
      shell_test(several_captures_are_told_apart),
      shell_test(a_bad_file_is_named_and_nothing_is_written),
      shell_test(names_stay_text),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
