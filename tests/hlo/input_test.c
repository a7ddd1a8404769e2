// Files and folders as they come, and where the scenarios go.
#include "hlo/modules.h"

#define ENTRY(lines) "ENTRY e {\n x = f32[4]{0} parameter(0)\n" lines "\n}\n"
#define REDUCING SUM ENTRY(" y = f32[4]{0} all-reduce(x), channel_id=1, to_apply=sum")

static void however_it_was_saved_it_is_the_same_module(void **state) {
  static const char *const changes[] = {
      "sed 's/$/\\r/; 1s/^/\\xef\\xbb\\xbf/'",
      "sed 's/^/\\t/; G'",
      "sed '1s/^/```hlo\\n/; $s/$/\\n```\\nWhy is it slow?/'",
      "sed '1s/^/\\/\\/ RUN: a tool\\n/; s/(a, b)/(a, \\/*index=1*\\/b) \\/\\/ \"{/'",
      "sed 's/, /,\\n /g; s/(x)/(f32[<=4]{0:S(1)} %x)/'",
      "sed '1s/$/\\n\\nFileNames\\n1 \"é{.py\"\\n\\nStackFrames\\n1 {parent_frame_id=1}\\n/'",
      "sed 's/channel/metadata={op_name=\"a\\\\\"},(\"}, literal=s32[2]{0} {1, 2}, &/'",
      "tr '\\n' ' '",
      "sed 's/=true/=True/'",
      "(sed 's,(a. b),& // sum,' | tr '\\n' '\\r')",
      "iconv -t UTF-16",
  };
  import_module(FOUR REDUCING);
  for (size_t i = 0; i < RH_LENGTH(changes); i++)
    assert_string_equal(shell_expecting(0, "%s <m.hlo | rehearse import - -o -", changes[i]).out,
                        scenario_text());
}

static void a_module_needs_no_header_and_no_entry(void **state) {
  write_file("bare",
             "f {\n p = f32[2,8] parameter(0)\n g = f32[6,8] all-gather(p), dimensions={0}\n}\n");
  require(
      strstr(shell_expecting(0, "rehearse import bare -o s.yaml").out, "3 devices; 1 all_gather"),
      "no module");
  write_file("settings", "server {\n port = 80\n}\n");
  require(strstr(shell_expecting(2, "rehearse import settings").err, "this is no"), "a module");
}

static void a_fault_is_named_with_its_place_and_spares_the_old_scenario(void **state) {
  static const char *const cases[][2] = {
      {FOUR ENTRY(" y = f32[4] add(x, z)"), "m.hlo:4:20: no instruction named 'z'"},
      {FOUR ENTRY(" y = f33[4] add(x, x)"), "m.hlo:4:6: 'f33' is no element type"},
      {FOUR ENTRY(" y = f32[4] call(x), to_apply=e"), "m.hlo:4:31: no computation named 'e'"},
      {FOUR ENTRY(" y = f32[4] while(x)"), "m.hlo:4:2: y does not name the computations"},
      {FOUR ENTRY(" y = f32[4] parameter(0)"), "m.hlo:4:2: the parameters here must be numbered"},
      {FOUR ENTRY(" y = f32[4] add(x, x), sharding={[}"), "m.hlo:4:34: this '[' is never closed"},
      {FOUR ENTRY(" y = f32[9] all-gather(x), channel_id=1"), "cannot make 9 elements of 4"},
      {FOUR ENTRY(" y = f32[4] all-reduce(x), replica_groups=[2,2]<=[5]"),
       "m.hlo:4:50: this shape"},
      {FOUR ENTRY(" y = f32[4] all-to-all(x), channel_id=1, replica_groups={{0,4}}"),
       "m.hlo:4:2: group 0 names partition 4"},
      {FOUR ENTRY(" y = f32[4] collective-permute(x), source_target_pairs={{0,1},{2,1}}"),
       "1 is the target of two pairs"},
      {FOUR ENTRY(" y = f32[99999999,99999999] iota()"), "past the limit of 2^52 elements"},
      {HEADER(", num_partitions=9999999") ENTRY(""), "in plain digits, from 1 to the device limit"},
      {HEADER(", num_partitions=1e3") ENTRY(""), "m.hlo:1:48: this must be in plain digits"},
      {FOUR SUM, "expected the ENTRY computation, but the file ends"},
      {FOUR "ENTRY e {\n x = f32[4] para", "m.hlo:3:17: expected '(', but the file ends"},
      {"module @jit_f attributes {", "this is MLIR"},
  };
  write_file("s.yaml", "old");
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    write_file("m.hlo", cases[i][0]);
    assert_contains(shell_expecting(2, "rehearse import m.hlo -o s.yaml").err, cases[i][1]);
  }
  assert_string_equal(scenario_text(), "old");
}

static void a_dump_is_one_job_of_its_optimised_modules(void **state) {
  shell_expecting(0, "mkdir -p dump/module_0001.step");
  write_file("dump/module_0000.ones.cpu_after_optimizations.txt", HEADER("") ENTRY(""));
  write_file("dump/module_0001.step.before_optimizations.txt", "HloModule early\n" REDUCING);
  write_file("dump/module_0001.step.sm_9.0_gpu_after_optimizations.txt", FOUR REDUCING);
  write_file("dump/module_0001.step.sm_9.0_gpu_after_optimizations-buffer-assignment.txt", "?");
  write_file("dump/module_0001.step/module.mlir", "module @step {}");
  write_file("dump/module_0002.eval.cpu_after_optimizations.txt", FOUR REDUCING);
  write_file("dump/module_0003.small.cpu_after_optimizations.txt",
             HEADER(", num_partitions=2") REDUCING);
  const reply told = shell_expecting(0, "rehearse import dump -o s.yaml");
  assert_string_equal(told.err, "");
  assert_contains(told.out, "4 devices; 2 all_reduce");
  assert_contains(told.out, "Took m from module_0001.step.sm_9.0_gpu_after_optimizations.txt");
  assert_contains(told.out, "Left out m, which has 1 x 2 devices");
  assert_contains(told.out, "Left out 1 module with no collective");
  run_scenario("");
  assert_answer("SELECT count(*) FROM ops WHERE name = 'y'", "8");
  assert_lines(
      shell_expecting(
          0, "rm dump/*after*; touch dump/module_0001.step.ll; rehearse import dump --json"),
      "{'modules': ['early'], 'output': null}");
}

static void a_wrapper_may_end_in_a_done(void **state) {
  import_module(FOUR "inner { x = f32[4] parameter(0) y = f32[4] all-reduce(x) }\n"
                     "outer { x = f32[4] parameter(0) s = ((f32[4]), f32[4]) async-start(x),"
                     " calls=inner d = f32[4] async-done(s) }\n" ENTRY(
                         " s = ((f32[4]), f32[4]) call-start(x), to_apply=outer"));
  run_scenario("");
  assert_answer("SELECT stream FROM ops WHERE device = 0 AND name = 'y'", "comm");
}

// One expression cannot list the 5,000 senders.
static void scattered_senders_take_several_thunks(void **state) {
  rh_arena arena = {0};
  rh_string_builder pairs = {.arena = &arena}, module = {.arena = &arena};
  for (int rank = 2; rank <= 10000; rank += 2)
    rh_append(&pairs, "{%d,%d}", rank, rank - 1);
#define PAIRS "frontend_attributes={_xla_send_recv_source_target_pairs={%s}}"
  rh_append(&module,
            HEADER("") ENTRY(" s = (f32[4]) send(x), " PAIRS "\n r = (f32[4]) recv(), " PAIRS),
            pairs.data, pairs.data);
  import_module(module.data);
  rh_arena_free(&arena);
  assert_string_equal(shell("grep -o 'rank == [0-9]*' s.yaml | sort -u | wc -l").out, "10000\n");
  assert_lines(shell("rehearse run s.yaml --backend sim --max-steps 1 --json"),
               "{'outcome': 'limit'}");
}

static void several_jobs_need_a_folder(void **state) {
  import_module(FOUR REDUCING);
  shell_expecting(0, "mkdir in out; cp m.hlo in; echo 'module @m {}' >in/m.mlir; cp m.hlo copy");
  assert_contains(shell_expecting(2, "rehearse import m.hlo in -o one.yaml").err, "different jobs");
  assert_contains(shell_expecting(2, "rehearse import m.hlo -o ./m.hlo").err, "would replace");
  shell_expecting(2, "rehearse import m.hlo absent -o one.yaml");
  shell_expecting(0, "test ! -e one.yaml && cmp m.hlo copy");
  assert_lines(shell_expecting(0, "rehearse import m.hlo in -o out --json"),
               "{'source': 'm.hlo', 'output': 'out/m.yaml'}, {'output': 'out/m-2.yaml'}");
}

static void names_stay_text(void **state) {
  import_module(
      FOUR SUM ENTRY(" null = f32[4] negate(x)\n 1e3 = f32[4] negate(x)\n"
                     " - = f32[4] custom-call(x), custom_call_target=\"\xff\n\x1b[\"\n"
                     " y = f32[4] all-reduce(x), channel_id=1, use_global_device_ids=true,"
                     " replica_groups=mesh['é: #'=2,'b'=2] {'é: #'}"));
  run_scenario("");
  assert_answer("SELECT hex(name) FROM ops WHERE device = 0", "6E756C6C\n316533\n2D\n79");
}

static void real_modules_import_and_run(void **state) {
  skip_without_shared("data/hlo");
  assert_lines(shell_expecting(0, "rehearse import $SOURCE/../shared/data/hlo -o . --json"),
               "{'devices': 512, 'collectives': {'all_gather': 16, 'all_reduce': 50}},"
               "{'devices': 4, 'collectives': {'all_gather': 18, 'all_reduce': 50, 'permute': 11}},"
               "{'devices': 8, 'collectives': {'all_reduce': 2}},"
               "{'devices': 8, 'collectives': {'permute': 1}}");
  shell_expecting(0, "rehearse run . --set scale=100000 --set num_partitions=2");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(however_it_was_saved_it_is_the_same_module),
      shell_test(a_module_needs_no_header_and_no_entry),
      shell_test(a_fault_is_named_with_its_place_and_spares_the_old_scenario),
      shell_test(a_dump_is_one_job_of_its_optimised_modules),
      shell_test(a_wrapper_may_end_in_a_done),
      shell_test(scattered_senders_take_several_thunks),
      shell_test(several_jobs_need_a_folder),
      shell_test(names_stay_text),
      shell_test(real_modules_import_and_run),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
