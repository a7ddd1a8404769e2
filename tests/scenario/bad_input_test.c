// Bad input is refused with its file, line and column, the cause and a likely fix.
#include "refusal.h"

#define HEAD "scenario: 1\ndevices: 4\nbuffers: {x: {count: 8, init: 1}}\n"
#define THUNK HEAD "thunks:\n- "
#define CLIQUE HEAD "cliques:\n  "
#define EXPECT HEAD "thunks: []\nexpect:\n  "

static void a_file_must_be_one_scenario(void **state) {
  static const refusal rows[] = {
      {"@", "the file is empty"},
      {"@# nothing", "the file is empty"},
      {"@- a", "starts with 'scenario: 1'"},
      {"scenario: @2", "this release reads 'scenario: 1'"},
      {"@devices: 1", "add 'scenario: 1'"},
      {"@scenario: 1\nthunks: []", "needs the key 'devices'"},
      {"@scenario: 1\ndevices: 1", "needs the key 'thunks'"},
      {"scenario: 1\n---\n@scenario: 1", "a second YAML document"},
  };
  assert_refused("", rows);
}

static void broken_yaml_gets_a_likely_fix(void **state) {
  static const refusal rows[] = {
      {"@```yaml\nscenario: 1\n```", "remove the Markdown fence"},
      {"buffers:\n@\tx: 1", "spaces, not tabs"},
      {"description: a@: b", "quotes around a text that holds ': '"},
      {"scenario:\u00a01\nname@: a", "no-break spaces"},
      {"a: [1,\n  2@}", "flow sequence from line 1"},
      {"name: \"\\u@d83d\\ude00\"", "write the character itself"},
      {"name: caf@\xe9", "save the file as UTF-8"},
      {"name: @\"a\\0b\"", "NUL"},
      {"name: @*title", "has no anchor &title"},
      {"a: &a [@*a]", "has no anchor &a that ends before it"},
      {"a: {<<: @1}", "'<<' merges a map"},
  };
  assert_refused("", rows);
}

static void an_unknown_key_names_the_nearest(void **state) {
  static const refusal rows[] = {
      {"@Devices: 4", "did you mean 'devices'?"},
      {"@thunk: []", "did you mean 'thunks'?"},
      {"thunks: [@allreduce: {in: x}]", "did you mean 'all_reduce'?"},
      {"thunks: [all_reduce: {@inn: x}]", "did you mean 'in'?"},
      {"thunks: [all_reduce: {@in:x}]", "put a space after the colon"},
      {"thunks: [sync: {@clique: world}]", "unknown key 'clique' in sync"},
      {"thunks: [sync: {name: été, @strem: a}]", "did you mean 'stream'?"},
      {"cliques: {a: {@group: [[0]]}}", "did you mean 'groups'?"},
      {"programs: [{@afer: a}]", "did you mean 'after'?"},
      {"thunks: []\nexpect: {@outcomes: error}", "did you mean 'outcome'?"},
      {"thunks: []\nexpect: {time: {@mx: 1s}}", "did you mean 'max'?"},
      {"thunks: []\nexpect: {buffers: {x: {@equal: 1}}}", "did you mean 'equals'?"},
  };
  assert_refused(HEAD, rows);
}

static void a_repeated_key_names_the_first(void **state) {
  static const refusal rows[] = {
      {"@devices: 2", "'devices' is repeated from line 2"},
      {"@\"devices\": 2", "'devices' is repeated from line 2"},
      {"thunks: [all_reduce: {in: x, @in: x}]", "'in' is repeated from line 4"},
  };
  assert_refused(HEAD, rows);
}

static void tags_are_refused(void **state) {
  static const refusal rows[] = {
      {"sync: {when: @! device}", "starts with ! needs quotes"},
      {"sync: {when: !device@}", "starts with ! needs quotes"},
      {"sync: {when: @!(device == 0)}", "starts with ! needs quotes"},
      {"sync:\n    when: @!!device", "starts with ! needs quotes"},
      {"sync: @!!map {}", "tags are not allowed"},
      {"group: {do: @!!seq []}", "tags are not allowed"},
  };
  assert_refused(THUNK, rows);
}

static void missing_quotes_in_a_thunk_are_named(void **state) {
  static const refusal rows[] = {
      {"all_reduce: {in: x@[0:4]}", "a slice or a mesh needs quotes"},
      {"compute: {time: 1us, in: [x@[0:4]]}", "a slice or a mesh needs quotes"},
      {"fill: {out: x, value: @min(1, 2)}", "a value with a comma needs quotes"},
      {"fill: {out: x, value: @min(1,1,1)}", "a value with a comma needs quotes"},
      {"fill: {value: @min(1, max(2, 3)), out: x}", "a value with a comma needs quotes"},
      {"fill: {out: x, value: [@min(1, 2), 3]}", "a value with a comma needs quotes"},
      {"fill: {out: x, value: [@min(1, 2) ? 3 : 4]}", "a value with a comma needs quotes"},
      {"permute: {in: x, out: x, pairs: [[@min(0, 1), 1]]}", "a value with a comma needs quotes"},
      {"permute: {in: x, out: x, pairs: {@{0,1}}}", "groups in braces need quotes"},
      {"fill: {out: x, value: device ? 1 @: 2}", "?: needs quotes"},
      {"fill: {out: x, value: [@device ? 1 : 2]}", "?: needs quotes"},
      {"fill:\n    value: device ? 1 @: 2", "?: needs quotes"},
  };
  assert_refused(THUNK, rows);
}

static void missing_quotes_around_groups_are_named(void **state) {
  static const refusal rows[] = {
      {"a: {@{0,1},{2,3}}", "groups in braces need quotes"},
      {"a: {groups: {@{0,1,2,3}}}", "groups in braces need quotes"},
      {"a: [2,2]@<=[4]", "iota groups need quotes"},
      {"a: {groups: mesh@['x'=2,'y'=2] {'x'}}", "a slice or a mesh needs quotes"},
      {"a: [[@min(0, 1)]]", "a value with a comma needs quotes"},
  };
  assert_refused(CLIQUE, rows);
}

static void thunks_of_the_wrong_shape(void **state) {
  static const refusal rows[] = {
      {"@sync", "write 'sync: {...}'"},
      {"@[sync]", "a thunk is a map with one key"},
      {"sync: {}\n  @when: 1", "move 'when' among the arguments of 'sync'"},
      {"all_reduce: @x", "must be a map"},
      {"@all_reduce: {}", "needs the key 'in'"},
      {"all_reduce: {in: @[x]}", "must be a single value"},
      {"all_reduce: {in: x, op: @summ}", "did you mean 'sum'?"},
      {"all_reduce: {in: x, clique: @tp}", "unknown clique 'tp'"},
      {"@permute: {in: x, out: x}", "either 'pairs' or 'to'"},
      {"permute: {in: x, out: x, pairs: [@0, 1]}", "a pair is two ranks"},
      {"@compute: {}", "either 'time', or 'flops'"},
      {"@compute: {flops: 1, matmul: {m: 1, n: 1, k: 1}}", "or 'matmul', or 'attention'"},
      {"compute: {@matmul: {m: 1, n: 1}}", "matmul needs the key 'k'"},
      {"compute: {matmul: @5}", "must be a map"},
      {"compute: {attention: {length: 1, @head: 1}}", "did you mean 'heads'?"},
      {"compute: {flops: 1, type: @bf17}", "unknown type"},
      {"compute: {time: 1ms, type: @f32}", "takes no 'type'"},
      {"repeat: {times: 2, do: @{sync: {}}}", "must be a list"},
      {"conditional: {buffer: x, branches: @[]}", "at least one list"},
  };
  assert_refused(THUNK, rows);
}

static void bad_slices_and_expressions(void **state) {
  static const refusal rows[] = {
      {"all_reduce: {in: @xx}", "did you mean 'x'?"},
      {"all_reduce: {in: \"x[1@]\"}", "for one element, write \"x[k:k+1]\""},
      {"all_reduce: {in: \"x[1:2@\"}", "expected ']'"},
      {"all_reduce: {in: \"x[0:@devics]\"}", "did you mean 'devices'?"},
      {"sync: {when: device @= 0}", "write '=='"},
      {"sync: {when: device @and 1}", "expected an operator"},
      {"sync: {when: (1 + 2@}", "expected ')'"},
      {"sync: {when: @i}", "name a loop's variable with 'as'"},
      {"sync: {when: @abs(1)}", "there are min, max"},
      {"sleep: {time: @5}", "add ns, us, ms or s"},
      {"sleep: {time: 5@min}", "or a time in ns, us, ms or s"},
      {"sleep: {time: 5 @sec}", "unknown unit 'sec'"},
      {"repeat: {times: 1,@000, do: []}", "write 1000 or 1_000"},
  };
  assert_refused(THUNK, rows);
}

static void bad_groups(void **state) {
  static const refusal rows[] = {
      {"a: [@0, 1]", "write [[0, 1]]"},
      {"a: @{0, 1}", "write [[0, 1]]"},
      {"@a: [[0, 1], [1, 2]]", "device 1 is listed twice"},
      {"@a: [[0, 9]]", "the ids run from 0 to 3"},
      {"@a: [[]]", "group 0 is empty"},
      {"a: \"[2,3]<=@[4]\"", "holds 4 ids, but 6 are needed"},
      {"a: \"{{0,1},{2,3}@\"", "the text ends"},
      {"a: {mode: @cross_replicas}", "did you mean 'cross_replica'?"},
      {"a: {split_from: @b}", "unknown clique 'b'"},
      {"a: {split_from: b}\n  b: {split_from: @a}", "a cycle"},
      {"a: [[0, 1]]\n  b: {groups: [[1, 2]], split_from: @a}", "does not lie within one group"},
      {"@world: [[0]]", "choose another name"},
  };
  assert_refused(CLIQUE, rows);
}

static void bad_parameters_and_devices(void **state) {
  static const refusal rows[] = {
      {"params: {a: @b, b: 1}", "above its use"},
      {"params: {n: 1,@000}", "a comma ends the value"},
      {"params: {@a-b: 1}", "letters, digits and _"},
      {"params: {a: @[1]}", "must be a single value"},
      {"devices: @0", "at least 1"},
      {"devices: @[0, 1]", "must be a single value"},
      {"devices: {assignment: [[0], [@0]]}", "appears twice"},
      {"devices: {assignment: [[0], @[1, 2]]}", "one for each of the 1 partitions"},
      {"devices: {replicas: 3, assignment: @[[0]]}", "one for each of the 3 replicas"},
      {"devices: 4\nprocesses: @3", "choose a divisor"},
  };
  assert_refused("scenario: 1\nthunks: []\n", rows);
}

static void bad_buffers(void **state) {
  static const refusal rows[] = {
      {"@4", "must be a map"},
      {"@{type: f32}", "needs the key 'count'"},
      {"{count: 1, type: @f33}", "did you mean 'f32'?"},
      {"{count: @2 - device}", "the count is -1"},
      {"{count: @1.5}", "not a whole number"},
      {"{count: @1 / 0}", "division by zero"},
      {"{count: @1 << 63}", "overflow"},
      {"{count: 2, init: [@1]}", "1 value for 2 elements"},
      {"{count: 1, init: [[@1]]}", "one list per device"},
      {"{count: 1, init: 0,@5}", "0.5 for a fraction"},
      {"{count: 1, type: i32, init: @0.5}", "i32 cannot hold"},
  };
  assert_refused("scenario: 1\ndevices: 4\nbuffers:\n  x: ", rows);
}

static void bad_programs(void **state) {
  static const refusal rows[] = {
      {"thunks: []\nprograms: @[]", "not both"},
      {"acquire: @lazzy", "did you mean 'lazy'?"},
      {"programs: [@{name: a}]", "needs the key 'thunks'"},
      {"programs: [{name: a, after: @b, thunks: []}]", "unknown program 'b'"},
      {"programs: [{name: a, after: @a, thunks: []}]", "a cycle"},
      {"programs: [{name: a, thunks: []}, {name: @a, thunks: []}]", "defined already"},
      {"programs: [{exclusive_lock: @yes, thunks: []}]", "true, false or a condition"},
  };
  assert_refused(HEAD, rows);
}

static void bad_expectations(void **state) {
  static const refusal rows[] = {
      {"outcome: @deadlok", "did you mean 'deadlock'?"},
      {"outcome: @[]", "no run could pass"},
      {"buffers: {@y: 1}", "unknown buffer 'y'"},
      {"buffers: {x@[0:4]: 1}", "a slice or a mesh needs quotes"},
      {"buffers: {x: [@1]}", "1 value for 8 elements"},
      {"buffers: {@\"x[0:9]\": 1}", "out of range"},
      {"buffers: {x: [@{where: 1}]}", "needs the key 'equals'"},
      {"buffers: {x: {equals: 1, tolerance: @-1}}", "at least 0"},
      {"time: {min: @2us, max: 1us}", "swap them"},
  };
  assert_refused(EXPECT, rows);
}

static void bad_faults_and_assumptions(void **state) {
  static const refusal rows[] = {
      {"assume: {@send_bufering: 1}", "did you mean 'send_buffering'?"},
      {"assume: {kernel_overlap: @maybe}", "is true or false"},
      {"assume: {launch_queue: @0}", "at least 1"},
      {"faults: [@{kill: {device: 0}}]", "either 'at' or 'before'"},
      {"faults: [{@kil: {device: 0}}]", "did you mean 'kill'?"},
      {"faults: [{kill: {device: @99, at: 1ms}}]", "no device 99"},
      {"faults: [{freeze: {device: 0, before: @sume}}]", "did you mean 'sum'?"},
      {"faults: [{slow_device: {device: 0, factor: @0}}]", "twice as slow"},
      {"faults: [@{slow_link: {node: 0, factor: 2}}]", "needs 'nic'"},
      {"faults: [{jitter: {compute: @5}}]", "write 5% as 0.05"},
      {"faults: [@kill]", "a map with one key"},
  };
  assert_refused(HEAD "thunks: [sync: {name: sum}]\n", rows);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_file_must_be_one_scenario),
      cmocka_unit_test(broken_yaml_gets_a_likely_fix),
      cmocka_unit_test(an_unknown_key_names_the_nearest),
      cmocka_unit_test(a_repeated_key_names_the_first),
      cmocka_unit_test(tags_are_refused),
      cmocka_unit_test(missing_quotes_in_a_thunk_are_named),
      cmocka_unit_test(missing_quotes_around_groups_are_named),
      cmocka_unit_test(thunks_of_the_wrong_shape),
      cmocka_unit_test(bad_slices_and_expressions),
      cmocka_unit_test(bad_groups),
      cmocka_unit_test(bad_parameters_and_devices),
      cmocka_unit_test(bad_buffers),
      cmocka_unit_test(bad_programs),
      cmocka_unit_test(bad_expectations),
      cmocka_unit_test(bad_faults_and_assumptions),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
