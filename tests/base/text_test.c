// Statuses, phrases, spelling hints, units and ranges of devices.
#include "base/device_ranges.h"
#include "base/suggest.h"
#include "base/units.h"
#include "draw.h"
#include "support/check.h"

#define assert_phrase(phrase, expected)       \
  do {                                        \
    const rh_short_string made = (phrase);    \
    assert_string_equal(made.text, expected); \
  } while (0)

static void a_prefix_keeps_the_code_and_the_culprit(void **state) {
  const char *text = "1 + x";
  const rh_status cause = RH_FAIL_AT(text + 4, "no %s", "x");
  const rh_status status = RH_PREFIX(cause, "line %d: ", 3);
  assert_ptr_equal(rh_status_culprit(status), text + 4);
  assert_fails(status, RH_INVALID_ARGUMENT, "line 3: no x");
  assert_fails(RH_OUT_OF_MEMORY, RH_RESOURCE_EXHAUSTED, "out of memory");
}

static void a_failure_keeps_its_reason_and_the_position_that_it_starts_with(void **state) {
  char path[] = "a:1.yaml";
  const rh_status cause = RH_FAIL_BECAUSE(RH_RESOURCE_EXHAUSTED, RH_REASON_STEP_LIMIT, "x:%d", 1);
  assert_null(rh_status_position(cause).path);
  const rh_status located = RH_LOCATE(cause, path, 3, 7);
  path[0] = 'b';
  assert_string_equal(rh_status_position(located).path, "a:1.yaml");
  assert_int_equal(rh_status_position(located).line, 3);
  assert_int_equal(rh_status_position(located).column, 7);
  const rh_status prefixed = RH_PREFIX(located, "in ");
  assert_null(rh_status_position(prefixed).path);
  assert_int_equal(rh_status_reason(prefixed), RH_REASON_STEP_LIMIT);
  assert_fails(prefixed, RH_RESOURCE_EXHAUSTED, "in a:1.yaml:3:7: x:1");
}

static void a_lack_of_memory_is_not_known_by_its_words(void **state) {
  const rh_status worded = RH_FAIL(RH_RESOURCE_EXHAUSTED, "no buffer named out of memory");
  assert_int_equal(rh_status_reason(worded), RH_REASON_NONE);
  rh_status_free(worded);
  assert_int_equal(rh_status_reason(RH_LOCATE(RH_OUT_OF_MEMORY, "a", 1, 1)),
                   RH_REASON_OUT_OF_MEMORY);
}

static void a_long_phrase_is_cut_between_characters(void **state) {
  assert_phrase(rh_format("%155s\xc3\xa9 and more", ""), rh_format("%155s...", "").text);
}

static void a_text_reports_a_lack_of_memory_at_its_end(void **state) {
  rh_arena arena = {.budget = &(rh_budget){.memory = 0}};
  rh_string_builder text = {.arena = &arena};
  const char *finished;
  rh_append(&text, "more than %d bytes", 0);
  assert_fails(rh_string_finish(&text, &finished), RH_RESOURCE_EXHAUSTED, "out of memory");
}

static void a_misspelt_word_gets_the_nearest(void **state) {
  const char *const words[] = {"stream", "clique", "label"};
  size_t index;
  assert_ok(rh_choose("Clique", "key", words, 3, &index));
  assert_int_equal(index, 1);
  assert_fails(rh_choose("lable", "key", words, 3, &index), RH_INVALID_ARGUMENT,
               "unknown key 'lable'; did you mean 'label'?");
  assert_fails(rh_choose("zzz", "key", words, 3, &index), RH_INVALID_ARGUMENT,
               "of: stream, clique, label");
}

static void times_and_sizes_take_the_unit_that_fits(void **state) {
  assert_phrase(rh_format_time(999), "999 ns");
  assert_phrase(rh_format_time(4.05e6), "4.05 ms");
  assert_phrase(rh_format_time(3e12), "3000 s");
  assert_phrase(rh_format_size(1536), "1.5 KiB");
  assert_int_equal(rh_time_of(1e300), RH_END_OF_TIME);
  assert_int_equal(rh_time_after(RH_END_OF_TIME, RH_END_OF_TIME), RH_END_OF_TIME);
}

static rh_short_string phrase_of_ranges(const char *ranges) {
  rh_arena arena = {0};
  rh_device_set set = {0};
  assert_ok(rh_device_ranges_parse(&arena, ranges, &set));
  rh_device_set_sort(&set);
  const rh_short_string phrase = rh_format_devices(&set);
  rh_arena_free(&arena);
  return phrase;
}

static void devices_print_as_a_few_ranges(void **state) {
  assert_phrase(phrase_of_ranges("3,3"), "device 3");
  assert_phrase(phrase_of_ranges("132-511,1-130,0"), "devices 0-130,132-511");
  assert_phrase(phrase_of_ranges("0,2,4,6,8,10,12,14"), "devices 0,2,4,6,8,10..14 (8 in all)");
  assert_phrase(phrase_of_ranges("2147483646-2147483647"), "devices 2147483646-2147483647");
}

static void any_set_of_devices_is_read_back_from_its_ranges(void **state) {
  uint64_t seed = 2;
  for (int round = 0; round < 200; round++) {
    rh_arena arena = {0};
    rh_device_set set = {0};
    rh_device_set read = {0};
    rh_string_builder text = {.arena = &arena};
    for (int i = 0; i <= round; i++)
      assert_ok(RH_PUSH(&arena, set, (rh_device_id){(int32_t)(draw(&seed) % 100)}));
    rh_device_set_sort(&set);
    rh_append_ranges(&text, set.items, set.count);
    assert_ok(rh_device_ranges_parse(&arena, text.data, &read));
    assert_int_equal(read.count, set.count);
    assert_memory_equal(read.items, set.items, set.count * sizeof *set.items);
    rh_arena_free(&arena);
  }
}

static void faulty_ranges_are_refused(void **state) {
  const char *const faulty[] = {"x", "3-1", "-1", "1,,2", "0-", "1-2-3", "0-2000000", "2147483648"};
  for (size_t i = 0; i < RH_LENGTH(faulty); i++) {
    rh_arena arena = {0};
    assert_fails(rh_device_ranges_parse(&arena, faulty[i], &(rh_device_set){0}),
                 RH_INVALID_ARGUMENT, "not a list of device ranges");
    rh_arena_free(&arena);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_prefix_keeps_the_code_and_the_culprit),
      cmocka_unit_test(a_failure_keeps_its_reason_and_the_position_that_it_starts_with),
      cmocka_unit_test(a_lack_of_memory_is_not_known_by_its_words),
      cmocka_unit_test(a_long_phrase_is_cut_between_characters),
      cmocka_unit_test(a_text_reports_a_lack_of_memory_at_its_end),
      cmocka_unit_test(a_misspelt_word_gets_the_nearest),
      cmocka_unit_test(times_and_sizes_take_the_unit_that_fits),
      cmocka_unit_test(devices_print_as_a_few_ranges),
      cmocka_unit_test(any_set_of_devices_is_read_back_from_its_ranges),
      cmocka_unit_test(faulty_ranges_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
