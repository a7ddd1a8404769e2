#include "store/record_ops.h"

#include "base/device_ranges.h"
#include "base/map.h"
#include "runtime/job/job.h"
#include "runtime/job/thunk.h"
#include "runtime/result/result.h"
#include "store/bulk_insert.h"

enum {
  MOST_PLAIN_OPS = 10000, // a run with no more has a row for each
  SAMPLED_ROWS = 2000,
};

typedef struct chooser {
  rh_arena *arena;
  const rh_result *result;
  const rh_device_list *devices;
  const rh_device_list *culprits; // or NULL
  rh_kept_ops *kept;
  uint32_t *positions; // by op: its device's flattened id
  uint32_t *counts;    // by flattened id: the ops of a device that stands for itself or its class
} chooser;

static const rh_device_list *culprits_of(const rh_result *result) {
  const rh_device_list *culprits = NULL;
  for (size_t i = 0; i < result->findings.count; i++)
    if (result->findings.items[i].kind == RH_FINDING_DEADLOCK ||
        result->findings.items[i].kind == RH_FINDING_MISMATCH)
      culprits = result->findings.items[i].culprits;
  return culprits;
}

static rh_short_string describe(const rh_result *result, uint32_t device_stride,
                                size_t call_stride) {
  const bool is_by_class = result->representatives;
  const rh_short_string devices =
      device_stride > 1
          ? rh_format(is_by_class ? "one device of one class in %u" : "one device in %u",
                      device_stride)
          : rh_format(is_by_class ? "one device of each class" : "each device");
  const rh_short_string ops =
      result->ops_cut_short ? rh_format("the first %zu ops of the first device", result->ops.count)
                            : rh_format("the ops of %s", devices.text);
  return rh_format("%s%s%s", call_stride > 1 ? rh_format("one in %zu of ", call_stride).text : "",
                   ops.text,
                   culprits_of(result) ? ", and those that culprits had not finished" : "");
}

static uint32_t representative_of(const chooser *c, uint32_t position) {
  return c->result->representatives ? c->result->representatives[position] : position;
}

static rh_status count_ops(chooser *c) {
  RH_TRY(RH_NEW(c->arena, c->positions, c->result->ops.count));
  RH_TRY(RH_NEW(c->arena, c->counts, c->devices->count));
  for (size_t i = 0; i < c->result->ops.count; i++) {
    const uint32_t position = c->positions[i] =
        (uint32_t)rh_device_list_find(c->devices, c->result->ops.items[i].device);
    c->counts[position] += representative_of(c, position) == position;
  }
  return RH_OK;
}

static rh_status total_devices(chooser *c) {
  rh_device_total *totals;
  RH_TRY(RH_NEW(c->arena, totals, c->devices->count));
  for (uint32_t d = 0; d < c->devices->count; d++)
    totals[d].device = c->devices->ids[d];
  for (size_t i = 0; i < c->result->ops.count; i++)
    rh_device_total_add(&totals[c->positions[i]], &c->result->ops.items[i]);
  c->kept->device_totals = totals;
  return RH_OK;
}

static rh_status name_classes(chooser *c, const uint32_t *timeline_of) {
  rh_device_set *classes;
  RH_TRY(RH_NEW(c->arena, classes, c->kept->timelines.count));
  for (uint32_t d = 0; d < c->devices->count; d++) {
    const uint32_t representative = representative_of(c, d);
    if (c->counts[representative])
      RH_TRY(RH_PUSH(c->arena, classes[timeline_of[representative]], c->devices->ids[d]));
  }
  for (size_t i = 0; i < c->kept->timelines.count; i++) {
    rh_string_builder text = {.arena = c->arena};
    if (c->devices->by_id)
      rh_device_set_sort(&classes[i]);
    rh_append_ranges(&text, classes[i].items, classes[i].count);
    RH_TRY(rh_string_finish(&text, &c->kept->timelines.items[i].devices));
  }
  return RH_OK;
}

static rh_status gather_timelines(chooser *c) {
  uint32_t *timeline_of;
  RH_TRY(RH_NEW(c->arena, timeline_of, c->devices->count));
  for (uint32_t d = 0; d < c->devices->count; d++) {
    if (!c->counts[d])
      continue;
    const rh_op **ops = rh_arena_allocate(c->arena, c->counts[d], sizeof(const rh_op *));
    RH_TRY(rh_allocated(ops));
    timeline_of[d] = (uint32_t)c->kept->timelines.count;
    RH_TRY(RH_PUSH(c->arena, c->kept->timelines,
                   (rh_device_timeline){c->devices->ids[d], .ops = ops}));
  }
  for (size_t i = 0; i < c->result->ops.count; i++) {
    if (!c->counts[c->positions[i]])
      continue;
    rh_device_timeline *timeline = &c->kept->timelines.items[timeline_of[c->positions[i]]];
    timeline->ops[timeline->op_count++] = &c->result->ops.items[i];
  }
  return name_classes(c, timeline_of);
}

static size_t count_at_stride(const chooser *c, uint32_t stride) {
  size_t count = 0;
  for (uint64_t d = 0; d < c->devices->count; d += stride)
    count += c->counts[d];
  return count;
}

// Calls are counted by thunk and size, so that `bus_bandwidth` still has a row for each.
static rh_status sample_rows(chooser *c) {
  const rh_result *result = c->result;
  uint32_t stride = result->representatives ? 1 : result->device_stride;
  while (!result->representatives && count_at_stride(c, stride) > SAMPLED_ROWS &&
         stride < c->devices->count && count_at_stride(c, stride * RH_THINNING))
    stride *= RH_THINNING;
  const size_t call_stride = (count_at_stride(c, stride) + SAMPLED_ROWS - 1) / SAMPLED_ROWS | 1;
  rh_map calls = {0};
  for (size_t i = 0; i < result->ops.count && c->kept->rows.count < RH_OP_ROWS; i++) {
    const rh_op *op = &result->ops.items[i];
    const uint64_t shape =
        (uint64_t)op->site.thunk->info.index << 32 | op->ranks << 1 | (op->finished == RH_NEVER);
    size_t *seen = NULL;
    if (c->counts[c->positions[i]] && c->positions[i] % stride == 0)
      RH_TRY(RH_ENSURE(&calls, c->arena, ((rh_key){shape, op->bytes}), seen));
    if ((seen && (*seen)++ % call_stride == 0) || rh_is_left_by_culprit(c->culprits, op))
      RH_TRY(RH_PUSH(c->arena, c->kept->rows, op));
  }
  if (c->kept->rows.count < result->op_total)
    c->kept->sample =
        describe(result, result->representatives ? result->device_stride : stride, call_stride);
  return RH_OK;
}

rh_status rh_choose_ops(rh_arena *arena, const rh_run_record *record, rh_kept_ops *kept) {
  const rh_result *result = record->result;
  *kept = (rh_kept_ops){.device_totals = result->device_totals};
  // What was measured on GPUs cannot be had again, so all of it that the result holds gets rows.
  const bool is_repeatable = result->clock == RH_CLOCK_SIMULATED || result->clock == RH_CLOCK_HOST;
  if (record->keeps_all || !record->job || !is_repeatable || result->op_total <= MOST_PLAIN_OPS ||
      result->ops.count == 0) {
    for (size_t i = 0; i < result->ops.count; i++)
      RH_TRY(RH_PUSH(arena, kept->rows, &result->ops.items[i]));
    if (result->ops.count < result->op_total)
      kept->sample =
          result->ops.count ? describe(result, result->device_stride, 1) : rh_format("none");
    return RH_OK;
  }
  chooser c = {arena, result, record->job->assignment.devices, culprits_of(result), kept};
  RH_TRY(count_ops(&c));
  if (!kept->device_totals)
    RH_TRY(total_devices(&c));
  RH_TRY(gather_timelines(&c));
  return sample_rows(&c);
}

typedef struct writer {
  const rh_kept_ops *kept;
  rh_arena scratch;
  rh_iteration_memo iteration;
} writer;

static rh_status bind_op(rh_statement *statement, void *state, size_t row) {
  writer *w = state;
  const rh_op *op = w->kept->rows.items[row];
  const rh_thunk_info *info = rh_thunk_get_info(op->site.thunk);
  rh_bind_integer(statement, (int64_t)row);
  rh_bind_integer(statement, op->device.value);
  rh_bind_static_text(statement, op->stream);
  rh_bind_integer(statement, info->index);
  rh_bind_integer(statement, info->line);
  rh_bind_static_text(statement, rh_thunk_kind_name(info->kind));
  rh_bind_static_text(statement, info->name);
  RH_TRY(rh_bind_iteration(statement, &w->iteration, op->site));
  rh_bind_static_text(statement, info->clique);
  rh_bind_positive(statement, op->ranks);
  rh_bind_integer(statement, (int64_t)op->bytes);
  rh_bind_time(statement, op->enqueued);
  rh_bind_time(statement, op->started);
  rh_bind_time(statement, op->arrived);
  rh_bind_time(statement, op->finished);
  return RH_OK;
}

rh_status rh_record_ops(const rh_store *store, const char *run_id, const rh_kept_ops *kept) {
  writer w = {kept, .iteration = {&w.scratch}};
  const rh_status status =
      rh_insert_rows(store, run_id, &(rh_rows){"ops", 15, kept->rows.count, bind_op}, 1, &w);
  rh_arena_free(&w.scratch);
  RH_TRY(status);
  return rh_timelines_insert(store, run_id, kept->timelines.items, kept->timelines.count);
}
