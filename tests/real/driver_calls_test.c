// Counts what the backend asks of the nccl driver, over the look-alike in this process.
#include <math.h>
#include <poll.h>

#include "base/element.h"
#include "base/units.h"
#include "real/backend.h"
#include "real/nccl/driver.h"
#include "rehearse/rehearse.h"
#include "runtime/job/job.h"
#include "support/check.h"

static rh_nccl_driver driver;
static rh_driver_table plain;

static struct call_counts {
  _Atomic int allocations;
  _Atomic int loads;
  _Atomic int late; // of those two, after the first launch
  _Atomic int launches;
  _Atomic int records;
  _Atomic int captures;
  _Atomic int graph_launches;
  _Atomic int plans;
  _Atomic int products;
  _Atomic uint64_t device_bytes;
} counts;

static rh_status allocate(rh_driver *own, uint64_t bytes, bool is_pinned, void **address) {
  counts.allocations++;
  counts.late += counts.launches > 0;
  counts.device_bytes += is_pinned ? 0 : bytes;
  return plain.allocate(own, bytes, is_pinned, address);
}

static rh_status load_kernels(rh_driver *own, const void *kernels[RH_KERNEL_COUNT]) {
  counts.loads++;
  counts.late += counts.launches > 0;
  return plain.load_kernels(own, kernels);
}

static rh_status launch(rh_driver *own, void *stream, const void *kernel, rh_grid grid,
                        void *arguments) {
  counts.launches++;
  return plain.launch(own, stream, kernel, grid, arguments);
}

static rh_status transfer(rh_driver *own, const rh_transfer *transfers, size_t count) {
  counts.launches++;
  return plain.transfer(own, transfers, count);
}

static rh_status record(rh_driver *own, void *stream, void *event) {
  counts.records++;
  return plain.record(own, stream, event);
}

static rh_status begin_capture(rh_driver *own, void *stream) {
  counts.captures++;
  return plain.begin_capture(own, stream);
}

static rh_status launch_graph(rh_driver *own, void *stream, void *graph, void *const *events) {
  counts.graph_launches++;
  return plain.launch_graph(own, stream, graph, events);
}

static rh_status plan_matmul(rh_driver *own, rh_arena *arena, const rh_kernel_shape *shape,
                             void **library_state, const void **plan) {
  counts.plans++;
  counts.late += counts.launches > 0;
  *plan = shape;
  return RH_OK;
}

// The look-alike has no cuBLAS, so this touches the memory that a product would. Its copies fail
// outside an allocation.
static rh_status matmul(rh_driver *own, void *stream, const void *plan,
                        const rh_matmul_memory *memory) {
  const rh_kernel_shape *shape = plan;
  const rh_matmul *sizes = &shape->matmul;
  const int64_t size = (int64_t)rh_type_size(shape->type);
  const char *result = memory->result;
  counts.products++;
  assert_true(size > 1 || (sizes->n % 16 == 0 && sizes->k % 16 == 0));
  assert_true((const char *)memory->weight - (const char *)memory->input >=
              sizes->batch * sizes->m * sizes->k * size);
  assert_true((const char *)memory->workspace - result >= sizes->batch * sizes->m * sizes->n * 2);
  if (counts.products <= counts.plans) {
    const int64_t count = sizes->batch * sizes->n * sizes->k;
    double squares = 0;
    RH_TRY(plain.synchronize(own, stream));
    for (int64_t i = 0; i < count; i++)
      squares += pow(rh_element_load(shape->type, memory->weight, (uint64_t)i).real, 2);
    assert_true(squares > 0.8 * (double)count && squares < 1.2 * (double)count);
  }
  return plain.set(own, stream, (char *)memory->workspace + RH_MATMUL_WORKSPACE_BYTES - 1, 0, 1);
}

static int open_driver(void **state) {
  static rh_driver_table counting;
  assert_ok(rh_nccl_driver_open(BUILD_FOLDER "/lookalike", &driver));
  counting = plain = *driver.base.table;
  counting.allocate = allocate;
  counting.load_kernels = load_kernels;
  counting.launch = launch;
  counting.transfer = transfer;
  counting.record = record;
  counting.begin_capture = begin_capture;
  counting.launch_graph = launch_graph;
  counting.plan_matmul = plan_matmul;
  counting.matmul = matmul;
  driver.base.has_matmul = true;
  driver.base.table = &counting;
  return 0;
}

static rh_status drop_report(void *state, const rh_op *ops, size_t op_count,
                             const rh_host_progress *hosts, size_t host_count) {
  return RH_OK;
}

static rh_status idle(void *state) {
  poll(NULL, 0, 1);
  return RH_OK;
}

static void run(const char *text, rh_timing_policy timing, int passes) {
  rh_context *context;
  rh_scenario *scenario;
  rh_job *job;
  rh_backend *backend;
  rh_cluster *cluster;
  counts = (struct call_counts){0};
  assert_ok(rh_context_create(&context));
  assert_ok(rh_scenario_parse("s", text, strlen(text), &scenario));
  assert_ok(rh_scenario_build(scenario, context, NULL, 0, &job));
  const rh_real_setup setup = {&driver.base,
                               {.report = drop_report, .poll_messages = idle},
                               job->assignment.devices,
                               .ordinal_count = 2,
                               .timing = timing};
  assert_ok(rh_real_create(context, &setup, &backend));
  assert_ok(rh_cluster_create(job, backend, NULL, &cluster));
  for (int pass = 0; pass < passes; pass++) {
    assert_ok(rh_real_set_epoch(backend, rh_wall_time()));
    for (size_t i = 0; i < job->programs.count; i++)
      rh_cluster_start(cluster, job->programs.items[i], NULL);
    require(rh_cluster_drive(cluster) == RH_OUTCOME_COMPLETED, "%s",
            rh_cluster_result(cluster)->message);
  }
  rh_cluster_destroy(cluster);
  rh_backend_destroy(backend);
  rh_scenario_destroy(scenario);
  rh_context_destroy(context);
}

#define ON_TWO                                           \
  "scenario: 1\ndevices: 2\nprocesses: 1\n"              \
  "buffers:\n"                                           \
  "  x: {type: i32, count: 65536, init: 1}\n"            \
  "  short: {type: i16, count: 4096, init: 1}\n"         \
  "  offsets: {type: i64, count: 2, init: i}\n"          \
  "  places: {type: i64, count: 2, init: 10 + device}\n" \
  "  sizes: {type: i64, count: 2, init: 1}\n"

// Each kind of scratch memory is needed, at sizes that grow, and more at once in a group.
static void all_memory_and_kernels_come_before_the_first_launch(void **state) {
  run(ON_TWO
      "programs:\n"
      "  - {name: first, thunks: [all_reduce: {in: x}]}\n"
      "  - name: second\n"
      "    after: first\n"
      "    thunks:\n"
      "      - repeat: {times: 5, as: n, do: [\n"
      "          copy: {in: \"x[0:1000 * n]\", out: \"x[1:1000 * n + 1]\", stream: a},\n"
      "          combine: {in: \"x[0:1000 * n]\", out: \"x[1:1000 * n + 1]\", stream: b},\n"
      "          fill: {out: x, value: i + n}]}\n"
      "      - group: {stream: c, do: [repeat: {times: 3, do: [all_reduce: {in: short}]}]}\n"
      "      - group: {stream: d, do: [repeat: {times: 4, as: n, do: [\n"
      "          all_to_all: {in: \"x[512 * n:512 * n + 512]\", out: \"x[512 * n:512 * n + "
      "512]\"}]}]}\n"
      "      - ragged_all_to_all: {in: x, out: x, input_offsets: offsets, send_sizes: sizes,\n"
      "                            output_offsets: places, recv_sizes: sizes, stream: e}\n"
      "      - conditional: {buffer: sizes, branches: [[], [graph: {do: [\n"
      "          permute: {in: x, out: x, to: 1 - rank}]}]]}\n",
      RH_TIME_OPS, 2);
  assert_true(counts.launches > 40);
  assert_int_equal(counts.late, 0);
  assert_int_equal(counts.allocations, 2 * 2);
  assert_int_equal(counts.loads, 2);
}

// There are five shapes, each run once to load it. The graph's two products are captured once.
static void each_matmul_is_planned_before_the_first_launch_and_has_random_operands(void **state) {
  run("scenario: 1\ndevices: 1\nbuffers: {x: {count: 4, init: 0}}\nthunks:\n"
      "  - all_reduce: {in: x}\n"
      "  - repeat: {times: 3, as: t, do: [compute: {matmul: {m: 100 + t, n: 300, k: 500}}]}\n"
      "  - compute: {matmul: {m: 7, n: 90, k: 33, batch: 2, quantize: false}, type: f8e4m3}\n"
      "  - repeat: {times: 4, do: [graph: {do: [\n"
      "      compute: {matmul: {m: 100, n: 300, k: 500}, stream: side},\n"
      "      compute: {matmul: {m: 64, n: 64, k: 64}, type: tf32}]}]}\n"
      "  - compute: {matmul: {m: 1, n: 1, k: 1}, when: device == 1}\n",
      RH_TIME_OPS, 1);
  assert_int_equal(counts.plans, 5);
  assert_int_equal(counts.products, 5 + 3 + 1 + 2);
  assert_int_equal(counts.graph_launches, 4);
  assert_int_equal(counts.allocations, 2);
  assert_int_equal(counts.late, 0);
}

static void what_nccl_does_in_place_takes_no_scratch_memory(void **state) {
  run(ON_TWO "thunks:\n"
             "  - all_reduce: {in: x}\n"
             "  - all_gather: {in: \"x[32768 * rank:32768 * rank + 32768]\", out: x}\n"
             "  - reduce_scatter: {in: x, out: \"x[32768 * rank:32768 * rank + 32768]\"}\n",
      RH_TIME_OPS, 1);
  assert_in_range(counts.device_bytes / 2, 256 << 10, (256 + 16) << 10);
}

static void a_graph_is_captured_once_for_all_iterations_and_passes(void **state) {
  run(ON_TWO "thunks: [repeat: {times: 10, do: [graph: {do: [\n"
             "  all_reduce: {in: x}, fill: {out: short, value: i, stream: side}]}]}]\n",
      RH_TIME_OPS, 3);
  assert_int_equal(counts.captures, 2);
  assert_int_equal(counts.launches, 2 * 2);
  assert_int_equal(counts.graph_launches, 2 * 10 * 3);
}

static void a_graph_that_names_a_loop_is_captured_for_each_iteration(void **state) {
  run(ON_TWO "thunks: [repeat: {times: 3, as: n, do: [repeat: {times: 4, do: [\n"
             "  graph: {do: [fill: {out: x, value: n}]}]}]}]\n",
      RH_TIME_NOTHING, 2);
  assert_int_equal(counts.captures, 2 * 3 * 2);
  assert_int_equal(counts.graph_launches, 2 * 12 * 2);
}

// Each device also records the origin of its times, and its capture's fork.
static void the_policy_decides_how_many_events_are_recorded(void **state) {
  const int expected[] = {[RH_TIME_OPS] = 200, [RH_TIME_GRAPHS] = 2 + 200, [RH_TIME_NOTHING] = 2};
  for (rh_timing_policy timing = 0; timing < RH_LENGTH(expected); timing++) {
    run(ON_TWO "thunks: [repeat: {times: 100, do: [all_reduce: {in: x}, graph: {do: [\n"
               "  all_reduce: {in: x}, all_reduce: {in: x}]}]}]\n",
        timing, 1);
    assert_int_equal(counts.records, 2 * (2 + expected[timing]));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(all_memory_and_kernels_come_before_the_first_launch),
      cmocka_unit_test(each_matmul_is_planned_before_the_first_launch_and_has_random_operands),
      cmocka_unit_test(what_nccl_does_in_place_takes_no_scratch_memory),
      cmocka_unit_test(a_graph_is_captured_once_for_all_iterations_and_passes),
      cmocka_unit_test(a_graph_that_names_a_loop_is_captured_for_each_iteration),
      cmocka_unit_test(the_policy_decides_how_many_events_are_recorded),
  };
  return cmocka_run_group_tests(tests, open_driver, NULL);
}
