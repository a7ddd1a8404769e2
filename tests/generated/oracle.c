#include "generated/oracle.h"

#include "mock/backend.h"
#include "runtime/job/site.h"

typedef struct description {
  rh_arena *arena;
  RH_VECTOR(const char *) lines;
} description;

static void add_line(description *d, rh_short_string line) {
  const char *kept;
  assert_ok(rh_arena_copy_string(d->arena, line.text, &kept));
  assert_ok(RH_PUSH(d->arena, d->lines, kept));
}

#define LINE(d, ...) add_line(d, rh_format(__VA_ARGS__))

static int compare_lines(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void describe_ops(description *d, const rh_result *result) {
  const size_t first = d->lines.count;
  for (size_t i = 0; i < result->ops.count; i++) {
    const rh_op *op = &result->ops.items[i];
    LINE(d,
         "op of device %d, thunk %u [%s] on %s, %u ranks, %" PRIu64 " bytes: %" PRId64 " %" PRId64
         " %" PRId64 " %" PRId64,
         op->device.value, op->site.thunk->info.index, rh_site_iterations(op->site).text,
         op->stream ? op->stream : "the host", op->ranks, op->bytes, op->enqueued, op->started,
         op->arrived, op->finished);
  }
  qsort(d->lines.items + first, d->lines.count - first, sizeof *d->lines.items, compare_lines);
  for (size_t i = 0; i < result->thunks.count; i++) {
    const rh_thunk_total *total = &result->thunks.items[i];
    LINE(d, "thunk %zu: %" PRIu64 " %.17g %.17g %.17g %" PRId64 " %" PRId64, i, total->calls,
         total->bytes, total->time, total->waiting, total->shortest, total->longest);
  }
  for (size_t i = 0; result->device_totals && i < result->device_count; i++)
    LINE(d, "total of device %zu: %" PRIu64 " %.17g", i, result->device_totals[i].calls,
         result->device_totals[i].waiting);
}

// A sample's path sums up calls at moments that depend on the order of events.
static void describe_path(description *d, const rh_result *result) {
  const rh_path_step *steps = result->answers->critical_path.items;
  const size_t count = result->answers->critical_path.count;
  for (size_t i = 0; !result->device_totals && i < count; i++)
    LINE(d, "path: device %d, thunk %u [%s], activity %d, from %" PRId64 " for %" PRId64,
         steps[i].device.value, steps[i].site.thunk->info.index,
         rh_site_iterations(steps[i].site).text, steps[i].activity, steps[i].started,
         steps[i].time);
  for (size_t t = 0; result->device_totals && t < result->thunks.count; t++) {
    rh_nanoseconds times[RH_ACTIVITY_HOST + 1] = {0};
    for (size_t i = 0; i < count; i++)
      times[steps[i].activity] += steps[i].site.thunk->info.index == t ? steps[i].time : 0;
    LINE(d, "path in thunk %zu: %" PRId64 " %" PRId64 " %" PRId64, t, times[0], times[1], times[2]);
  }
}

static void describe_answers(description *d, const rh_answers *answers) {
  LINE(d, "range: %" PRId64 " %" PRId64, answers->time_low, answers->time_high);
  for (size_t i = 0; i < answers->devices.count; i++) {
    const rh_device_split *own = &answers->devices.items[i];
    LINE(d, "split of device %d: %.17g %.17g %.17g", own->device.value, own->split.compute,
         own->split.communication, own->split.waiting);
  }
  for (size_t i = 0; i < answers->links.count; i++) {
    const rh_link_use *link = &answers->links.items[i];
    LINE(d, "%s: %.17g %.17g %" PRId64, link->name, link->bytes, link->utilisation, link->shared);
  }
  for (size_t i = 0; i < answers->algorithms.count; i++) {
    const rh_algorithm_use *use = &answers->algorithms.items[i];
    LINE(d, "thunk %u: %s %s %" PRIu64, use->thunk->info.index, use->algorithm, use->protocol,
         use->transfers);
  }
}

static description describe(trial *t, const rh_result *result) {
  description d = {&t->arena};
  assert_ok(RH_PUSH(d.arena, d.lines, trial_describe(t, result)));
  LINE(&d, "passed %d, %" PRIu64 " ops, stride %u, from %" PRId64 " to %" PRId64, result->passed,
       result->op_total, result->device_stride, result->first_start, result->last_end);
  for (size_t i = 0; i < result->checks.count; i++)
    LINE(&d, "%s: %d %s", result->checks.items[i].subject, result->checks.items[i].verdict,
         result->checks.items[i].detail);
  describe_ops(&d, result);
  if (result->answers) {
    describe_answers(&d, result->answers);
    describe_path(&d, result);
  }
  LINE(&d, "no more");
  return d;
}

bool assert_compiled_agrees(trial *t, rh_cluster_options options) {
  rh_backend *backend;
  rh_result *results[2] = {0};
  options.no_fold = true;
  assert_ok(rh_sim_create(t->context, t->machine, &backend));
  rh_virtual_backend *own = (rh_virtual_backend *)backend;
  assert_ok(rh_run(t->job, backend, &options, NULL, &results[0]));
  const bool is_compiled = own->compiled_count > 0;
  own->avoids_compiling = true;
  if (is_compiled) {
    assert_ok(rh_run(t->job, backend, &options, NULL, &results[1]));
    assert_int_equal(own->compiled_count, 1);
    const description compiled = describe(t, results[0]);
    const description engine = describe(t, results[1]);
    for (size_t i = 0; i < compiled.lines.count; i++)
      trial_require(t, strcmp(compiled.lines.items[i], engine.lines.items[i]) == 0,
                    "the compiled job gives\n%s\nbut the engine\n%s", compiled.lines.items[i],
                    engine.lines.items[i]);
  }
  rh_backend_destroy(backend);
  rh_result_destroy(results[0]);
  rh_result_destroy(results[1]);
  return is_compiled;
}
