// What kernels cost on the simulator, by their type and shape.
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "../base/draw.h"
#include "sim/cost/kernel_cost.h"
#include "support/rehearsal.h"

#define assert_between(value, least, most)                                                        \
  require((value) >= (least) && (value) <= (most), "%s is %g, and not %g to %g", #value, (value), \
          (double)(least), (double)(most))

static const char *const presets[] = {"v100", "a100", "l40s", "h100", "h200", "b200", "gb200"};

// In microseconds.
static RH_PRINTF(2, 3) double time_on(const char *machine, const char *format, ...) {
  char thunk[512];
  char scenario[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(thunk, sizeof thunk, format, arguments);
  va_end(arguments);
  snprintf(scenario, sizeof scenario,
           "scenario: 1\ndevices: 1\nmachine: %s\nthunks: [%s]\n"
           "buffers: {x: {type: u8, count: 1GB}, y: {type: u8, count: 1GB}}\n",
           machine, thunk);
  rehearsal run = rehearse("sim", scenario, NULL);
  require(run.result->passed, "%s: %s", thunk, run.result->message);
  const rh_op *op = &run.result->ops.items[0];
  const double time = (double)(op->finished - op->arrived) / 1e3;
  rehearsal_free(&run);
  return time;
}

static double matmul(const char *machine, const char *sizes, const char *type) {
  return time_on(machine, "compute: {matmul: {%s}, type: %s}", sizes, type);
}

static double attention(const char *machine, const char *keys) {
  return time_on(machine, "compute: {attention: {heads: 32, head_size: 128, %s}}", keys);
}

#define LARGE "m: 8192, n: 8192, k: 8192"
#define LARGE_FLOPS (2 * 8192.0 * 8192 * 8192)

static void memory_bound_kernels_count_their_passes(void **state) {
  const char *machine = "{gpu: {memory_bandwidth: 10GB, memory_efficiency: 0.5}}";
  assert_true(time_on(machine, "compute: {time: 7us}") == 7);
  assert_between(time_on(machine, "compute: {bytes: 1GB}"), 2e5, 2e5 + 10);
  assert_between(time_on(machine, "compute: {bytes: 1GB, flops: 1e9}"), 2e5, 2e5 + 10);
  assert_between(time_on(machine, "fill: {out: x, value: 0}"), 2e5, 2e5 + 10);
  assert_between(time_on(machine, "copy: {in: x, out: y}"), 4e5, 4e5 + 10);
  assert_between(time_on(machine, "combine: {in: x, out: y}"), 6e5, 6e5 + 10);
  assert_between(time_on(machine, "compute: {matmul: {m: 1, n: 8, k: 8}, bytes: 1GB}"), 2e5,
                 2e5 + 10);
  assert_between(time_on(machine, "all_reduce: {in: x}"), 2e5, 2e5 + 10);
}

static void plain_flops_go_at_the_rate_of_a_large_product_and_below_the_peak(void **state) {
  static const double peaks[] = {125e12, 312e12, 362e12, 989e12, 989e12, 2250e12, 2500e12};
  for (size_t i = 0; i < RH_LENGTH(presets); i++) {
    const double plain = time_on(presets[i], "compute: {flops: %.0f}", LARGE_FLOPS);
    assert_between(LARGE_FLOPS / plain * 1e6 / peaks[i], 0.5, 0.85);
    assert_between(plain / matmul(presets[i], LARGE, "bf16"), 0.9, 1.1);
  }
}

static void a_type_has_its_own_rate(void **state) {
  const double half = matmul("h100", LARGE, "bf16");
  assert_true(matmul("h100", LARGE, "f16") == half);
  assert_true(time_on("h100", "compute: {matmul: {" LARGE "}}") == half);
  assert_between(matmul("h100", LARGE, "f8e4m3") / half, 0.5, 0.8);
  assert_between(matmul("h100", LARGE, "i8") / half, 0.4, 0.7);
  assert_between(matmul("h100", LARGE, "tf32") / half, 1.7, 2.4);
  assert_between(matmul("h100", LARGE, "f32") / half, 12, 17);
  assert_between(matmul("h100", LARGE, "c64") / matmul("h100", LARGE, "f32"), 3.8, 4.2);
  assert_true(matmul("l40s", LARGE, "f64") > 50 * matmul("l40s", LARGE, "f32"));
  assert_true(matmul("a100", LARGE, "f8e5m2") > matmul("a100", LARGE, "bf16"));
  assert_true(matmul("h100", LARGE ", quantize: false", "f8e4m3") + 50 <
              matmul("h100", LARGE, "f8e4m3"));
  assert_between(time_on("h100", "compute: {flops: 1e13, type: f32}") /
                     time_on("h100", "compute: {flops: 1e13}"),
                 12, 17);
}

static void a_product_pays_for_waves_and_odd_rows(void **state) {
  const char *few = "{preset: a100, gpu: {sms: 1}, matmul: {last_wave: 1}}";
  assert_true(matmul(few, "m: 257, n: 128, k: 65536", "f32") >
              1.05 * matmul(few, "m: 256, n: 128, k: 65536", "f32"));
  assert_true(matmul("h100", "m: 8192, n: 8191, k: 8192", "bf16") >
              2 * matmul("h100", LARGE, "bf16"));
  assert_between(matmul("h100", "m: 8191, n: 8192, k: 8192", "bf16") /
                     matmul("h100", LARGE, "bf16"),
                 0.99, 1.01);
  assert_between(matmul("h100", "m: 1024, n: 8192, k: 8192, batch: 8", "bf16") /
                     matmul("h100", LARGE, "bf16"),
                 0.95, 1.1);
  // One tile would leave all SMs but one idle, were k not split.
  assert_true(matmul("h100", "m: 64, n: 64, k: 65536", "bf16") <
              matmul("{matmul: {split_time: 1s}}", "m: 64, n: 64, k: 65536", "bf16") / 4);
}

static void times_follow_the_peaks_that_a_machine_gives(void **state) {
  const char *faster = "{gpu: {flops: 9890e12, memory_bandwidth: 33500GB, boost_time: 0us}}";
  const char *usual = "{gpu: {boost_time: 0us}}";
  const char *slow_memory = "{gpu: {memory_bandwidth: 1675GB}}";
  const char *skinny = "m: 8, n: 32768, k: 16384";
  assert_between(matmul(usual, LARGE, "bf16") / matmul(faster, LARGE, "bf16"), 8, 10);
  assert_between(attention(usual, "length: 32768") / attention(faster, "length: 32768"), 8, 10);
  assert_between(matmul(slow_memory, skinny, "bf16") / matmul("h100", skinny, "bf16"), 1.9, 2);
  assert_between(matmul(slow_memory, LARGE, "bf16") / matmul("h100", LARGE, "bf16"), 1, 1.15);
}

static void attention_pays_for_the_scores_that_it_computes(void **state) {
  const double full = attention("h100", "length: 16384");
  assert_between(4.0 * 32 * 128 * 16384 * 16384 / full * 1e6 / 989e12, 0.5, 0.75);
  assert_between(attention("h100", "length: 16384, causal: true") / full, 0.49, 0.56);
  assert_between(attention("h100", "length: 16384, backward: true") / full, 2.5, 3.3);
  assert_between(attention("h100", "length: 16384, batch: 3") / full, 2.9, 3.1);
  assert_between(attention("h100", "length: 16384, kv_length: 8192") / full, 0.49, 0.53);
  assert_between(attention("h100", "length: 16384, value_size: 64") / full, 0.75, 0.85);
  assert_between(attention("h100", "length: 16384, efficiency: 0.5") / full, 1.9, 2);
  assert_between(attention("h100", "length: 16384, portable: true") / full, 1.5, 2);
  assert_between(attention("h100", "length: 16384, causal: true, window: 1024") / full, 0.06, 0.12);
  // The later half of a causal sequence has three quarters of its scores.
  assert_between(attention("h100", "length: 8192, kv_length: 16384, causal: true") / full, 0.36,
                 0.42);
  assert_true(attention("h100", "length: 256, batch: 64, kv_heads: 1") <
              0.8 * attention("h100", "length: 256, batch: 64"));
  assert_true(attention("a100", "length: 4096, portable: true") ==
              attention("a100", "length: 4096"));
}

static void sizes_may_differ_by_device_and_iteration(void **state) {
  rehearsal run =
      rehearse("sim",
               "scenario: 1\ndevices: 4\nthunks:\n- repeat: {times: 3, as: t, do: [compute:"
               " {matmul: {m: 4096 * (1 + t * (device == 2)), n: 8192, k: 8192}}]}\n",
               NULL);
  const double sum = matmul("h100", "m: 4096, n: 8192, k: 8192", "bf16") +
                     matmul("h100", LARGE, "bf16") +
                     matmul("h100", "m: 12288, n: 8192, k: 8192", "bf16");
  assert_between((double)rh_result_time(run.result) / 1e3, sum, sum + 10);
  rehearsal_free(&run);
}

static int64_t draw_size(uint64_t *seed) {
  const uint64_t bits = draw(seed) % 41;
  return 1 + (int64_t)(draw(seed) % (UINT64_C(1) << bits));
}

static void no_shape_beats_the_peaks_or_needs_more_than_the_gpu(void **state) {
  rh_context *context;
  uint64_t seed = 1;
  assert_ok(rh_context_create(&context));
  for (size_t p = 0; p < RH_LENGTH(presets); p++) {
    const rh_machine *machine;
    assert_ok(rh_machine_load(context, presets[p], &machine));
    for (int i = 0; i < 2000; i++) {
      const int64_t a = draw_size(&seed), b = draw_size(&seed), c = draw_size(&seed);
      rh_operation work = {RH_THUNK_COMPUTE, .time = RH_NEVER};
      work.shape = i % 2 ? (rh_kernel_shape){RH_SHAPE_MATMUL, .matmul = {a, b, c, 1, true}}
                         : (rh_kernel_shape){RH_SHAPE_ATTENTION,
                                             .attention = {1, a, a, b, 1, c, c, .efficiency = 1,
                                                           .is_causal = true}};
      work.shape.type = (rh_type)(draw(&seed) % RH_TYPE_COUNT);
      const double flops = 2 * (double)a * (double)b * (double)c * (i % 2 ? 1 : (double)a);
      const rh_kernel_price price = rh_price_kernel(machine, &work);
      assert_between(price.time, fmin(flops / (2 * machine->flops) * 1e9, 1e29), 1e32);
      assert_between(price.latency, 1, price.time);
      assert_between(price.sm_share, 0, 1 + 1e-9);
      assert_between(price.memory_share, 0, 1 + 1e-9);
    }
  }
  rh_context_destroy(context);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(memory_bound_kernels_count_their_passes),
      cmocka_unit_test(plain_flops_go_at_the_rate_of_a_large_product_and_below_the_peak),
      cmocka_unit_test(a_type_has_its_own_rate),
      cmocka_unit_test(a_product_pays_for_waves_and_odd_rows),
      cmocka_unit_test(times_follow_the_peaks_that_a_machine_gives),
      cmocka_unit_test(attention_pays_for_the_scores_that_it_computes),
      cmocka_unit_test(sizes_may_differ_by_device_and_iteration),
      cmocka_unit_test(no_shape_beats_the_peaks_or_needs_more_than_the_gpu),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
