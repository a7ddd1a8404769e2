// What thunks declare, write and refuse. Numbered cases restate XLA's own tests; those that move
// data, 43 to 58, are scenarios in tests/conformance.
#include "base/element.h"
#include "stage.h"

static rh_program *program_of(rh_thunk_spec spec) {
  rh_program *program = add_program((rh_program_spec){0});
  add_thunk(program, spec);
  return program;
}

static void case_22_replica_id_comes_from_the_assignment(void **state) {
  use_assignment(assignment_of(2, 1, NULL));
  run(program_of((rh_thunk_spec){RH_THUNK_REPLICA_ID, .out = "x"}), NULL);
  assert_int_equal(x_on(0), 0);
  assert_int_equal(x_on(1), 1);
}

static void case_22_partition_id_comes_from_the_assignment(void **state) {
  use_assignment(assignment_of(1, 2, NULL));
  run(program_of((rh_thunk_spec){RH_THUNK_PARTITION_ID, .out = "x"}), NULL);
  assert_int_equal(x_on(0), 0);
  assert_int_equal(x_on(1), 1);
}

static void a_logical_id_is_neither_the_device_nor_a_parameter(void **state) {
  assert_ok(rh_job_add_parameter(stage.job, "replica", "99"));
  use_assignment(assignment_of(2, 2, DEVICES(7, 5, 3, 9)));
  run(program_of((rh_thunk_spec){RH_THUNK_REPLICA_ID, .out = "x"}), NULL);
  assert_int_equal(x_on(5), 0);
  assert_int_equal(x_on(3), 1);
}

static void an_executor_needs_its_device_in_the_assignment(void **state) {
  use_devices(2, 2);
  const rh_executor_spec spec = {SUMS_OVER("world"), .device = &(rh_device){stage.backend, {2}}};
  rh_executor *executor;
  assert_fails(rh_executor_create(&spec, &executor), RH_INTERNAL, "device 2 is not in");
}

static void assert_elements(const char *buffer, rh_type type, const rh_number *expected) {
  for (int32_t device = 0; device < 2; device++) {
    const void *contents;
    uint64_t count;
    assert_ok(rh_cluster_read(stage.cluster, buffer, DEVICE(device), &contents, &count));
    for (uint64_t i = 0; i < count; i++)
      require(rh_number_is_near(rh_element_load(type, contents, i), expected[i], 0),
              "element %d of %s is wrong", (int)i, rh_type_name(type));
  }
}

// Reduces `count` elements on a fresh pair of devices.
static void assert_reduces(rh_type type, rh_reduction op, const char *count, const char *init,
                           const rh_number *expected) {
  strike_stage(NULL);
  set_stage(NULL);
  use_devices(2, 2);
  add_buffer("data", type, count, init);
  run(program_of((rh_thunk_spec){RH_THUNK_ALL_REDUCE, .in = "data", .op = op}), NULL);
  assert_elements("data", type, expected);
}

static void assert_every_op(rh_type type, int64_t sign) {
  const int64_t results[][3] = {[RH_SUM] = {2 * sign, 4 * sign, 6 * sign},
                                [RH_PROD] = {1, 4, 9},
                                [RH_MIN] = {sign, 2 * sign, 3 * sign},
                                [RH_MAX] = {sign, 2 * sign, 3 * sign}};
  for (rh_reduction op = RH_SUM; op <= RH_MAX; op++)
    assert_reduces(type, op, "3", sign > 0 ? "i + 1" : "-(i + 1)",
                   (rh_number[]){rh_integer(results[op][0]), rh_integer(results[op][1]),
                                 rh_integer(results[op][2])});
}

static const rh_type signed_types[] = {RH_I8,   RH_I16, RH_I32, RH_I64,   RH_F16,
                                       RH_BF16, RH_F32, RH_F64, RH_F8E4M3};

static void case_39_all_reduce_of_each_type_and_op(void **state) {
  const rh_type unsigned_types[] = {RH_U8, RH_U16, RH_U32, RH_U64};
  for (size_t i = 0; i < RH_LENGTH(unsigned_types); i++)
    assert_every_op(unsigned_types[i], 1);
  for (size_t i = 0; i < RH_LENGTH(signed_types); i++)
    assert_every_op(signed_types[i], 1);
}

static void case_40_all_reduce_of_negative_numbers(void **state) {
  for (size_t i = 0; i < RH_LENGTH(signed_types); i++)
    assert_every_op(signed_types[i], -1);
}

static void case_41_all_reduce_of_complex_numbers(void **state) {
  const rh_number sums[] = {rh_complex(2, 4), rh_complex(6, 8)};
  assert_reduces(RH_C64, RH_SUM, "2", "i ? 3+4j : 1+2j", sums);
  assert_reduces(RH_C128, RH_SUM, "2", "i ? 3+4j : 1+2j", sums);
}

static void case_42_for_pred_min_is_and_and_max_is_or(void **state) {
  assert_reduces(RH_PRED, RH_MIN, "1", "replica == 0", (rh_number[]){rh_integer(false)});
  assert_reduces(RH_PRED, RH_MAX, "1", "replica == 0", (rh_number[]){rh_integer(true)});
}

static void case_64_async_done_needs_an_earlier_start(void **state) {
  use_devices(1, 1);
  assert_run_fails(program_of((rh_thunk_spec){RH_THUNK_ASYNC_DONE, .wait_for = "sum"}), NULL,
                   RH_INTERNAL, "no async_start as 'sum'");
}

static void an_async_pair_cannot_start_twice(void **state) {
  use_devices(1, 1);
  rh_program *program = program_of((rh_thunk_spec){RH_THUNK_ASYNC_START, .as = "sum"});
  ADD_THUNK(program, RH_THUNK_ASYNC_START, .as = "sum");
  assert_run_fails(program, NULL, RH_INTERNAL, "started again");
}

static void use_three_buffers(void) {
  use_devices(2, 2);
  add_buffer("y", RH_I32, "3", "0");
  add_buffer("z", RH_C64, "1", "0");
}

// `expected` is like "x:r y:w".
static void assert_uses(rh_thunk_spec spec, const char *expected) {
  static const char *const accesses[] = {[RH_READ] = "r", [RH_WRITE] = "w", [RH_READ_WRITE] = "rw"};
  const rh_thunk *thunk = add_thunk(add_program((rh_program_spec){0}), spec);
  rh_short_string uses = {""};
  for (size_t i = 0; i < rh_thunk_use_count(thunk); i++) {
    const rh_buffer_use use = rh_thunk_use(thunk, i);
    uses = rh_format("%s%s%c:%s", uses.text, i ? " " : "", "xyz"[use.buffer], accesses[use.access]);
  }
  assert_string_equal(uses.text, expected);
}

static void every_thunk_declares_its_buffer_uses(void **state) {
  use_three_buffers();
  assert_uses((rh_thunk_spec){RH_THUNK_ALL_REDUCE, .in = "y"}, "y:r y:w");
  assert_uses((rh_thunk_spec){RH_THUNK_ALL_GATHER, .in = "x", .out = "y[0:2]"}, "x:r y:w");
  assert_uses((rh_thunk_spec){RH_THUNK_SEND, .in = "x", .peer = "0"}, "x:r");
  assert_uses((rh_thunk_spec){RH_THUNK_RECV, .out = "x", .peer = "0"}, "x:w");
  assert_uses((rh_thunk_spec){RH_THUNK_COMBINE, .in = "x", .out = "y"}, "x:r y:rw");
  assert_uses((rh_thunk_spec){RH_THUNK_REPLICA_ID, .out = "x"}, "x:w");
  assert_uses((rh_thunk_spec){RH_THUNK_PARTITION_ID, .out = "x"}, "x:w");
  assert_uses((rh_thunk_spec){RH_THUNK_WHILE, .buffer = "y"}, "y:r");
  assert_uses((rh_thunk_spec){RH_THUNK_COMPUTE, .time = "1us", .reads = {COUNTED(char *, "x", "y")},
                              .writes = {COUNTED(char *, "z")}},
              "x:r y:r z:w");
  assert_uses((rh_thunk_spec){RH_THUNK_RAGGED_ALL_TO_ALL, .in = "x", .out = "z",
                              .input_offsets = "y", .send_sizes = "y", .output_offsets = "y",
                              .recv_sizes = "y"},
              "y:r y:r y:r y:r x:r z:w");
  assert_uses((rh_thunk_spec){RH_THUNK_BARRIER}, "");
}

static void a_faulty_thunk_is_an_error_where_it_is_reached(void **state) {
  static const struct {
    rh_thunk_spec spec;
    rh_code code;
    const char *message;
  } faults[] = {
      {{RH_THUNK_REPLICA_ID, .out = "y"}, RH_INTERNAL, "3 x i32, but must be one i32 or u32"},
      {{RH_THUNK_PARTITION_ID, .out = "z"}, RH_INTERNAL, "1 x c64, but must be one i32 or u32"},
      {{RH_THUNK_ALL_REDUCE, 12, .in = "y[0:3 + device]"}, RH_OUT_OF_RANGE, "line 12, device 1"},
      {{RH_THUNK_ALL_REDUCE, .in = "z", .op = RH_MIN}, RH_INVALID_ARGUMENT, "have no min"},
      {{RH_THUNK_BROADCAST, .in = "x", .root = "ranks"}, RH_OUT_OF_RANGE, "the root is 2"},
      {{RH_THUNK_SEND, .in = "x", .peer = "-1"}, RH_OUT_OF_RANGE, "the peer is -1"},
      {{RH_THUNK_ALL_GATHER, .in = "x", .out = "y"}, RH_INVALID_ARGUMENT, "'out' must be 2 times"},
      {{RH_THUNK_ALL_TO_ALL, .in = "y", .out = "y"}, RH_INVALID_ARGUMENT, "equal blocks"},
      {{RH_THUNK_COPY, .in = "x", .out = "z"}, RH_INVALID_ARGUMENT, "must have one type"},
      {{RH_THUNK_FILL, .out = "x", .value = {"0.5"}}, RH_OUT_OF_RANGE, "which i32 cannot hold"},
      {{RH_THUNK_ALL_REDUCE, .clique = "first", .in = "x"}, RH_INTERNAL, "has no group"},
      {{RH_THUNK_UNLOCK, .mutex = "m"}, RH_FAILED_PRECONDITION, "does not hold mutex m"},
  };
  for (size_t i = 0; i < RH_LENGTH(faults); i++) {
    use_three_buffers();
    add_clique("first", "{{0}}");
    rh_thunk_spec skipped = faults[i].spec;
    skipped.when = "false";
    rh_program *harmless = program_of(skipped);
    rh_program *faulty = program_of(faults[i].spec);
    run(harmless, NULL);
    assert_run_fails(faulty, NULL, faults[i].code, faults[i].message);
    strike_stage(NULL);
    set_stage(NULL);
  }
}

static void a_job_refuses_what_is_missing_or_comes_too_late(void **state) {
  assert_fails(rh_job_add_parameter(stage.job, "count", NULL), RH_INVALID_ARGUMENT, "needs");
  assert_fails(rh_job_add_parameter(stage.job, NULL, "1"), RH_INVALID_ARGUMENT, "needs");
  assert_fails(rh_job_set_processes(stage.job, 1), RH_FAILED_PRECONDITION, "no devices");
  use_devices(1, 1);
  rh_program *program = SUMS_OVER("world");
  rh_block *block = rh_program_block(program);
  assert_fails(rh_program_run_after(program, NULL), RH_INVALID_ARGUMENT, "needs");
  assert_fails(rh_block_add(block, &(rh_thunk_spec){RH_THUNK_SEND, .in = "x"}, NULL),
               RH_INVALID_ARGUMENT, "send needs 'peer'");
  assert_fails(rh_block_add(block, &(rh_thunk_spec){RH_THUNK_SYNC, .in = "x"}, NULL),
               RH_INVALID_ARGUMENT, "sync takes no 'in'");
  run(program, NULL);
  assert_fails(rh_block_add(block, &(rh_thunk_spec){RH_THUNK_SYNC}, NULL), RH_FAILED_PRECONDITION,
               "once it has run");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      stage_test(case_22_replica_id_comes_from_the_assignment),
      stage_test(case_22_partition_id_comes_from_the_assignment),
      stage_test(a_logical_id_is_neither_the_device_nor_a_parameter),
      stage_test(an_executor_needs_its_device_in_the_assignment),
      stage_test(case_39_all_reduce_of_each_type_and_op),
      stage_test(case_40_all_reduce_of_negative_numbers),
      stage_test(case_41_all_reduce_of_complex_numbers),
      stage_test(case_42_for_pred_min_is_and_and_max_is_or),
      stage_test(case_64_async_done_needs_an_earlier_start),
      stage_test(an_async_pair_cannot_start_twice),
      stage_test(every_thunk_declares_its_buffer_uses),
      stage_test(a_faulty_thunk_is_an_error_where_it_is_reached),
      stage_test(a_job_refuses_what_is_missing_or_comes_too_late),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
