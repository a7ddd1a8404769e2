// However a scenario is written and saved, it means the same.
#include <locale.h>

#include "refusal.h"
#include "support/database.h"
#include "support/rehearsal.h"

// It passes only if every number in it is read rightly.
static const char plain[] = "scenario: 1\n"
                            "name: répétition\n"
                            "params: {größe: 3}\n"
                            "devices: 2\n"
                            "buffers:\n"
                            "  données: {type: i32, count: größe, init: device + i}\n"
                            "thunks:\n"
                            "  - all_reduce:\n"
                            "      in: données # in place\n"
                            "expect: {buffers: {données: [1, 3, 5]}}\n";

static void files_as_editors_save_them(void **state) {
  static const char *const filters[] = {
      "cat",
      "sed 's/$/\\r/'",
      "tr '\\n' '\\r'",
      "sed 's/$/  /'",
      "head -c -1",
      "printf '\\357\\273\\277'; cat",
      "printf '\\377\\376'; iconv -f UTF-8 -t UTF-16LE",
      "printf '\\376\\377'; iconv -f UTF-8 -t UTF-16BE",
      "echo '%YAML 1.1'; echo ---; cat; echo ...",
      "cat; echo ---",
  };
  write_file("plain.yaml", plain);
  for (size_t i = 0; i < RH_LENGTH(filters); i++)
    shell_expecting(0, "(%s) <plain.yaml >'sauvé (1).yaml' && LC_ALL=C rehearse run sauv*",
                    filters[i]);
  assert_answer("SELECT count(*) FROM runs JOIN scenarios ON hash = scenario_hash"
                " JOIN buffers ON run_id = id AND device = 0 WHERE scenario = 'répétition'"
                " AND instr(text, 'name: répétition') AND preview = '1, 3, 5'",
                "10");
}

static void files_that_cannot_be_read_name_the_cause(void **state) {
  static const char *const rows[][2] = {
      {"iconv -f UTF-8 -t LATIN1", ":2:9: invalid trailing UTF-8 octet; save the file as UTF-8"},
      {"iconv -f UTF-8 -t UTF-16LE", ":1:2: here is a NUL byte, as in a binary file, UTF-32, or"},
      {"sed 's/tion$/&\\x1a/'", ":2:17: here is the control character U+001A"},
      {"sed 's/tion$/&\\x1a/' | iconv -f UTF-8 -t UTF-16", ":2:17: here is the control character"},
      {"sed 's/^  - /\\t- /' | tr '\\n' '\\r'", "indent with spaces, not tabs"},
      {"sed 's/^devices/\\xef\\xbb\\xbf&/'", "(this line holds an invisible byte order mark)"},
      {"sed 's/e: 3/&\\xc2\\xa0KiB/'", "(this line holds a no-break space)"},
      {"sed 's/ + / − /'", "(this line holds a minus sign in place of -)"},
      {"sed 's/in: données/in: “données”/'", "(this line holds a curly quote)"},
      {"sed 's/in: donné/in: donne\\xcc\\x81/'", "holds an accent that is stored apart"},
      {"sed 's/e: 3/& 000/'", "a number has no space"},
      {"sed 's/e: 3/&**2/'", "there is no operator for powers"},
      {"echo 'preset: a100'", "this is a machine file; give it to --machine"},
  };
  write_file("plain.yaml", plain);
  for (size_t i = 0; i < RH_LENGTH(rows); i++)
    assert_contains(
        shell_expecting(2, "(%s) <plain.yaml >odd.yaml; rehearse run odd.yaml", rows[i][0]).err,
        rows[i][1]);
  assert_contains(shell_expecting(2, "rehearse run plain.yaml --set größe=3\u200b").err,
                  "(which holds an invisible character of no width)");
  assert_contains(
      shell_expecting(2, "rehearse run plain.yaml --backend sim --machine plain.yaml").err,
      "this is a scenario, where a machine is wanted");
}

static void machines_and_schedules_as_editors_save_them(void **state) {
  write_file("plain.yaml", plain);
  write_file("machine.in", "machine: 1.0\nname: café\npreset: A100\n\nnic:\n  bandwidth: 25\tGB\n");
  write_file("schedule.in", "schedule: 1.0\n\nassume: {launch_queue: 1_0}\nsteps: []\n");
  shell_expecting(0, "for name in machine schedule; do"
                     "  sed 's/$/\\r/' $name.in | iconv -f UTF-8 -t UTF-16 >$name; done;"
                     "rehearse run plain.yaml --backend sim --machine machine --schedule schedule");
  assert_answer("SELECT machine ->> '$.gpu.generation', machine ->> '$.nic.bandwidth' FROM runs",
                "ampere,25000000000");
}

// A program that links the library may have called setlocale. Few machines have a locale with a
// decimal comma, so this builds one.
static void a_point_is_the_decimal_sign_in_any_locale(void **state) {
  static const refusal bare[] = {{"thunks: [sleep: {time: @0.5}]", "has no unit"}};
  write_file("signs", "<code_set_name> ASCII\nCHARMAP\n<U002C> \\x2c\nEND CHARMAP\n");
  write_file("rules", "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"\"\ngrouping -1\n"
                      "END LC_NUMERIC\n");
  shell("localedef -c -f ./signs -i ./rules ./comma");
  setenv("LOCPATH", ".", 1);
  const bool is_set = setlocale(LC_NUMERIC, "comma") != NULL;
  unsetenv("LOCPATH");
  if (!is_set)
    skip_because("localedef made no locale");
  assert_string_equal(localeconv()->decimal_point, ",");
  assert_passes("mock", "scenario: 1\ndevices: 1\nthunks: []\n"
                        "buffers: {x: {count: 1, init: 4 * 0.25}}\nexpect: {buffers: {x: 1}}");
  assert_refused("scenario: 1\ndevices: 1\n", bare);
  setlocale(LC_NUMERIC, "C");
}

static void json_is_yaml(void **state) {
  assert_passes("mock", "{\n\t\"scenario\":1,\"devices\":2,\n"
                        "\t\"buffers\":{\"\\u00e9\":{\"count\":2,\"init\":[1,2.5e0]}},\n"
                        "\t\"programs\":[{\"exclusive_lock\":true,\"thunks\":[\n"
                        "\t\t{\"all_reduce\":{\"in\":\"é\"}},{\"sync\":null}]}],\n"
                        "\t\"expect\":{\"buffers\":{\"é\":[2,5]}}}");
}

static void anchors_and_merge_keys(void **state) {
  write_file("merged.yaml", "scenario: 1\n"
                            "devices: &two 2\n"
                            "buffers:\n"
                            "  a: &a {type: i32, count: *two, init: 1}\n"
                            "  b: &b {init: 5, <<: *a}\n"
                            "  c: {<<: [*b, *a], count: 1}\n"
                            "thunks: [&step {all_reduce: {in: a}}, *step]\n");
  shell_expecting(0, "rehearse run merged.yaml");
  assert_answer("SELECT name, type, count, max FROM buffers WHERE device = 0 ORDER BY name",
                "a,i32,2,4\nb,i32,2,5\nc,i32,1,5");
}

static void numbers_as_people_type_them(void **state) {
  write_file("numbers.yaml",
             "scenario: '1'\ndevices: 1\nthunks: [sync: {}]\n"
             "params: {a: 1e6, b: 1_000, c: 64 MiB, d: 1.5KB, e: 0x10, f: 010, g: +7, h: .5,\n"
             "  j: 1.1 us, k: TRUE, l: \"12\", m: 2.0E+3}\n");
  shell_expecting(0, "rehearse run numbers.yaml");
  assert_answer("SELECT group_concat(value, ' ') FROM runs, json_each(parameters)",
                "1000000 1000 67108864 1500 16 10 7 0.5 1100 1 12 2000");
}

static void words_from_a_fixed_list_have_any_letter_case(void **state) {
  assert_passes("mock", "scenario: 1\ndevices: 2\nacquire: Lazy\n"
                        "cliques: {all: {mode: Cross_Replica}}\n"
                        "buffers: {x: {type: S32, count: 1, init: device + 2}}\n"
                        "thunks: [all_reduce: {in: x, op: Prod, clique: all}]\n"
                        "expect: {outcome: COMPLETED, buffers: {x: 6}}");
}

static void quotes_are_needed_only_inside_brackets(void **state) {
  assert_passes("mock", "scenario: 1\ndevices: 2\n"
                        "buffers: {x: {count: 4, init: 0}}\n"
                        "thunks:\n"
                        "  - fill:\n"
                        "      out: x[2:]\n"
                        "      value: max(i, 1)\n"
                        "  - sync: {name: (odd, stream: main}\n"
                        "expect: {buffers: {x: [0, 0, 2, 3]}}");
}

static void expected_values_may_be_slices_and_cases(void **state) {
  write_file("cases.yaml", "scenario: 1\ndevices: 2\nthunks: []\n"
                           "buffers: {x: {count: 4, init: 10 * device + i}}\n"
                           "expect:\n"
                           "  buffers:\n"
                           "    \"x[:1]\": [[0], [10]]\n"
                           "    x:\n"
                           "      - {where: device == 0, equals: i}\n"
                           "      - {where: device == 1 && i > 0, equals: 12, tolerance: 0.1}\n");
  shell_expecting(0, "rehearse run cases.yaml");
  assert_answer("SELECT verdict, detail FROM expectations WHERE subject LIKE 'buffer%'",
                "passed,2 elements\npassed,4 elements\npassed,3 elements");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(files_as_editors_save_them),
      shell_test(files_that_cannot_be_read_name_the_cause),
      shell_test(machines_and_schedules_as_editors_save_them),
      shell_test(a_point_is_the_decimal_sign_in_any_locale),
      shell_test(json_is_yaml),
      shell_test(anchors_and_merge_keys),
      shell_test(numbers_as_people_type_them),
      shell_test(words_from_a_fixed_list_have_any_letter_case),
      shell_test(quotes_are_needed_only_inside_brackets),
      shell_test(expected_values_may_be_slices_and_cases),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
