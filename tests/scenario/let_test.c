// Names for expressions over the device and the loops.
#include "scenario/refusal.h"
#include "support/rehearsal.h"

static void a_name_is_read_where_it_is_used(void **state) {
  const char *text = "scenario: 1\n"
                     "params: {n: 2}\n"
                     "devices: 4\n"
                     "let: {value: stage + turn, stage: device / n, size: devices - 1, n2: turn}\n"
                     "buffers: {x: {type: i32, count: size}}\n"
                     "thunks:\n"
                     "- repeat: {times: size, as: turn, do: [fill: {out: 'x[n2:n2 + 1]', "
                     "value: 10 * value}]}\n"
                     "expect: {buffers: {x: 10 * (device / 2 + i)}}\n";
  assert_passes("mock", text);
}

static void a_fault_is_blamed_on_the_name(void **state) {
  static const refusal refusals[] = {
      {"let: {a: turn}\nthunks: [sync: {when: 1 + @a}]", "in 'a' of 'let': unknown name 'turn'"},
      {"let: {a: b, b: 1 1}\nthunks: [sync: {when: @a}]", "in 'a' of 'let': expected an operator"},
      {"let: {a: b, b: a}\nthunks: [sync: {when: @a}]", "the nesting limit"},
      {"params: {a: 1}\nlet: {@a: 2}\nthunks: []", "'a' is defined already"},
      {"let: {@a b: 2}\nthunks: []", "cannot be used in an expression"},
      {"let: {a: @[1]}\nthunks: []", "a definition"},
      {"let: {a: 1, b: a+a+a+a+a+a+a+a+a, c: b+b+b+b+b+b+b+b+b, d: c+c+c+c+c+c+c+c+c,\n"
       "  e: d+d+d+d+d+d+d+d+d, f: e+e+e+e+e+e+e+e+e, g: f+f+f+f+f+f+f+f+f}\n"
       "thunks: [sync: {when: @g}]",
       "past the limit of 262144 characters"},
  };
  assert_refused("scenario: 1\ndevices: 1\n", refusals);
}

static void memory_can_name_the_sum_of_the_buffers(void **state) {
  rehearsal run = rehearse("sim",
                           "scenario: 1\ndevices: 4\nbuffers: {x: {type: f32, count: device}}\n"
                           "memory: 2 * buffers + 100\nthunks: [compute: {time: 1us}]",
                           NULL);
  assert_int_equal(run.result->answers->most_memory, 2 * 4 * 3 + 100);
  rehearsal_free(&run);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_name_is_read_where_it_is_used),
      cmocka_unit_test(a_fault_is_blamed_on_the_name),
      cmocka_unit_test(memory_can_name_the_sum_of_the_buffers),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
