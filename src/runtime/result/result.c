#include "runtime/result/result.h"

#include <stdlib.h>

#include "runtime/job/thunk.h"

enum {
  THINNING = 3, // odd, so that a sample does not pick the same rank of every group of 2, 4 or 8
  MOST_CULPRITS = 16, // whose unfinished ops a sample keeps
  MOST_INVOLVED_LINES = 60,
};

typedef struct recorder {
  rh_result result;
  rh_arena arena;
  const rh_device_list *devices;
  const rh_device_list *culprits; // of the deadlock or mismatch, once it is found
  rh_device_total *device_totals;
  bool *has_met_fault;    // by its position in the job
  size_t op_capacity;     // kept, since thinning shortens the list again and again
  rh_error_origin origin; // of the error or the limit
  const rh_fold *fold;
  uint32_t *next_sampled;  // by device of a fold: the next of its class whose ops are kept
  uint32_t *first_sampled; // by class
  uint32_t listed_stride;  // for which those two hold
  bool ids_are_positions;
  bool record_all;
  bool has_unmet_check;
} recorder;

static recorder *recorder_of(rh_result *result) {
  return RH_CONTAINER(result, recorder, result);
}

rh_status rh_result_create_empty(const rh_device_list *devices, const rh_backend *backend,
                                 rh_result **result) {
  recorder *r = calloc(1, sizeof *r);
  RH_TRY(rh_allocated(r));
  *r = (recorder){.devices = devices};
  r->ids_are_positions = !r->devices->by_id && r->devices->ids[r->devices->count - 1].value ==
                                                   (int32_t)r->devices->count - 1;
  r->result = (rh_result){
      .clock = backend->clock,
      .holds_values = backend->holds_values,
      .device_count = r->devices->count,
      .first_start = RH_NEVER,
      .last_end = RH_NEVER,
      .device_stride = 1,
      .classes = r->devices->count,
  };
  *result = &r->result;
  return RH_OK;
}

rh_status rh_result_create(const rh_job *job, const rh_backend *backend, bool record_all,
                           rh_result **result) {
  RH_TRY(rh_result_create_empty(job->assignment.devices, backend, result));
  recorder *r = recorder_of(*result);
  r->record_all = record_all;
  RH_TRY(RH_NEW(&r->arena, r->result.thunks.items, job->thunks.count));
  RH_TRY(RH_NEW(&r->arena, r->has_met_fault, job->faults.count));
  r->result.thunks.count = job->thunks.count;
  for (size_t i = 0; i < job->thunks.count; i++)
    r->result.thunks.items[i].thunk = job->thunks.items[i];
  return RH_OK;
}

void rh_result_destroy(rh_result *result) {
  if (!result)
    return;
  rh_arena_free(rh_result_arena(result));
  free(recorder_of(result));
}

rh_arena *rh_result_arena(rh_result *result) {
  return &recorder_of(result)->arena;
}

rh_nanoseconds rh_result_time(const rh_result *result) {
  return result->last_end == RH_NEVER ? 0 : result->last_end - result->first_start;
}

rh_verdict rh_result_verdict(const rh_result *result) {
  if (result->passed)
    return RH_PASSED;
  const bool is_undecided =
      result->checks.count &&
      rh_verdict_of(result->checks.items, result->checks.count) == RH_UNDECIDED;
  return is_undecided ? RH_UNDECIDED : RH_FAILED;
}

rh_status rh_result_add_check(rh_result *result, const char *subject, rh_verdict verdict,
                              const char *detail) {
  rh_arena *arena = rh_result_arena(result);
  recorder *r = recorder_of(result);
  rh_check check = {.verdict = verdict};
  RH_TRY(rh_arena_copy_string(arena, subject, &check.subject));
  RH_TRY(rh_arena_copy_string(arena, detail, &check.detail));
  RH_TRY(RH_APPEND(arena, result->checks, check));
  r->has_unmet_check |= verdict == RH_FAILED || verdict == RH_UNDECIDED;
  result->passed = !r->has_unmet_check && (result->passed || verdict == RH_PASSED);
  return RH_OK;
}

void rh_result_note_fault(rh_result *result, size_t fault) {
  recorder_of(result)->has_met_fault[fault] = true;
}

bool rh_result_has_met_fault(rh_result *result, size_t fault) {
  return recorder_of(result)->has_met_fault[fault];
}

rh_status rh_result_involve_line(rh_result *result, uint32_t line) {
  for (size_t i = 0; i < result->involved_lines.count; i++)
    if (result->involved_lines.items[i] == line)
      return RH_OK;
  return line && result->involved_lines.count < MOST_INVOLVED_LINES
             ? RH_APPEND(rh_result_arena(result), result->involved_lines, line)
             : RH_OK;
}

void rh_result_stop(rh_result *result, rh_status status) {
  if (rh_failed(status) && result->outcome == RH_OUTCOME_COMPLETED) {
    result->outcome = status.code == RH_RESOURCE_EXHAUSTED ? RH_OUTCOME_LIMIT : RH_OUTCOME_ERROR;
    result->code = status.code;
    recorder_of(result)->origin = rh_status_origin(status);
    result->reason = rh_status_reason(status);
    if (rh_failed(rh_result_involve_line(result, rh_status_origin(status).line)) ||
        rh_failed(rh_arena_copy_string(rh_result_arena(result), rh_status_message(status),
                                       &result->message))) {
      result->reason = RH_REASON_OUT_OF_MEMORY;
      result->message = rh_status_message(RH_OUT_OF_MEMORY);
    }
  }
  rh_status_free(status);
}

rh_error_origin rh_result_error_origin(const rh_result *result) {
  return ((const recorder *)result)->origin;
}

static inline void add_to_totals(rh_result *result, const rh_op *op, uint32_t weight) {
  // As unsigned, RH_NEVER is later than any time.
  if ((uint64_t)op->started < (uint64_t)result->first_start)
    result->first_start = op->started;
  if (op->finished == RH_NEVER)
    return;
  result->last_end = RH_MAX_OF(result->last_end, op->finished);
  rh_thunk_total *total = &result->thunks.items[op->site.thunk->info.index];
  const rh_nanoseconds time = op->finished - op->started;
  total->shortest = total->calls ? RH_MIN_OF(total->shortest, time) : time;
  total->longest = RH_MAX_OF(total->longest, time);
  total->calls += weight;
  total->bytes += (double)op->bytes * weight;
  total->time += (double)time * weight;
  if (op->arrived > op->started)
    total->waiting += (double)(op->arrived - op->started) * weight;
}

// Culprits are known only at the end, when just their unfinished ops are still to come.
static RH_COLD bool is_of_culprit(const recorder *r, const rh_op *op) {
  const int32_t place = r->culprits ? rh_device_list_find(r->culprits, op->device) : -1;
  return place >= 0 && place < MOST_CULPRITS;
}

static uint32_t position_of(const recorder *r, rh_device_id device) {
  return (uint32_t)(r->ids_are_positions ? device.value : rh_device_list_find(r->devices, device));
}

static void add_to_device_total(recorder *r, const rh_op *op) {
  if (op->ranks < 2 || !op->stream || op->arrived == RH_NEVER || op->finished == RH_NEVER)
    return;
  rh_device_total *total = &r->device_totals[position_of(r, op->device)];
  total->calls++;
  total->waiting += (double)(op->arrived - op->started);
}

// Until the first op is dropped, the ops themselves say who waited.
static rh_status begin_device_totals(recorder *r) {
  RH_TRY(RH_NEW(&r->arena, r->device_totals, r->devices->count));
  r->result.device_totals = r->device_totals;
  for (uint32_t i = 0; i < r->devices->count; i++)
    r->device_totals[i].device = r->devices->ids[i];
  for (size_t i = 0; i < r->result.ops.count; i++)
    add_to_device_total(r, &r->result.ops.items[i]);
  return RH_OK;
}

rh_status rh_result_skip_ops(rh_result *result) {
  result->ops_cut_short = true;
  return begin_device_totals(recorder_of(result));
}

static bool is_sampled(const recorder *r, const rh_op *op) {
  return position_of(r, op->device) % r->result.device_stride == 0 ||
         (op->finished == RH_NEVER && is_of_culprit(r, op));
}

static void thin_out(recorder *r) {
  rh_result *result = &r->result;
  while (result->ops.count == RH_OP_ROWS && result->device_stride < result->device_count) {
    result->device_stride *= THINNING;
    result->ops.count = 0;
    for (size_t i = 0; i < RH_OP_ROWS; i++)
      if (is_sampled(r, &result->ops.items[i]))
        result->ops.items[result->ops.count++] = result->ops.items[i];
  }
  result->ops_cut_short = result->ops.count == RH_OP_ROWS;
}

static RH_COLD rh_status keep_op(recorder *r, const rh_op *op) {
  rh_result *result = &r->result;
  if (result->ops.count == RH_OP_ROWS && !r->record_all) {
    if (!r->device_totals) {
      RH_TRY(begin_device_totals(r));
      add_to_device_total(r, op);
    }
    thin_out(r);
    if (result->ops_cut_short || !is_sampled(r, op))
      return RH_OK;
  }
  if (result->ops.count == r->op_capacity &&
      !rh_vector_grow(&r->arena, &result->ops.items, &r->op_capacity, sizeof *op))
    return RH_OUT_OF_MEMORY;
  result->ops.items[result->ops.count++] = *op;
  return RH_OK;
}

rh_status rh_result_fold(rh_result *result, const rh_fold *fold) {
  recorder *r = recorder_of(result);
  r->fold = fold;
  result->classes = (uint32_t)fold->classes.count;
  // Only those of the representatives are kept up.
  RH_TRY(RH_NEW(&r->arena, r->device_totals, r->devices->count));
  RH_TRY(RH_NEW(&r->arena, r->first_sampled, fold->classes.count));
  return RH_NEW(&r->arena, r->next_sampled, r->devices->count);
}

void rh_result_unfold(rh_result *result) {
  recorder *r = recorder_of(result);
  const rh_fold *fold = r->fold;
  r->fold = NULL;
  if (!fold || result->ops.count == result->op_total)
    return;
  result->device_totals = r->device_totals;
  for (uint32_t d = 0; d < r->devices->count; d++) {
    r->device_totals[d] = r->device_totals[fold->classes.items[fold->class_of[d]].representative];
    r->device_totals[d].device = r->devices->ids[d];
  }
}

static void list_sampled(recorder *r) {
  const uint32_t stride = r->listed_stride = r->result.device_stride;
  memset(r->first_sampled, 0xff, r->fold->classes.count * sizeof *r->first_sampled);
  for (uint32_t i = (r->devices->count - 1) / stride + 1; i-- > 0;) {
    const uint32_t device = i * stride;
    uint32_t *first = &r->first_sampled[r->fold->class_of[device]];
    r->next_sampled[device] = *first;
    *first = device;
  }
}

static uint32_t first_sampled_of(recorder *r, uint32_t class_number) {
  if (r->listed_stride != r->result.device_stride)
    list_sampled(r);
  return r->first_sampled[class_number];
}

static rh_status add_ops_of_class(recorder *r, rh_op op) {
  rh_result *result = &r->result;
  const uint32_t number = r->fold->class_of[position_of(r, op.device)];
  result->op_total += r->fold->classes.items[number].size;
  add_to_totals(result, &op, r->fold->classes.items[number].size);
  add_to_device_total(r, &op);
  for (uint32_t d = first_sampled_of(r, number); d != RH_NONE && !result->ops_cut_short;
       d = r->next_sampled[d]) {
    op.device = r->devices->ids[d];
    if (d % result->device_stride == 0)
      RH_TRY(keep_op(r, &op));
  }
  return RH_OK;
}

rh_status rh_result_add_op(rh_result *result, const rh_op *op) {
  recorder *r = recorder_of(result);
  if (r->fold)
    return add_ops_of_class(r, *op);
  result->op_total++;
  add_to_totals(result, op, 1);
  if (r->device_totals)
    add_to_device_total(r, op);
  return !result->ops_cut_short && is_sampled(r, op) ? keep_op(r, op) : RH_OK;
}

static bool has_sampled_device(recorder *r, uint32_t position) {
  if (!r->fold)
    return position % r->result.device_stride == 0;
  return first_sampled_of(r, r->fold->class_of[position]) != RH_NONE;
}

rh_device_total *rh_result_total_if_dropped(rh_result *result, rh_device_id device) {
  recorder *r = recorder_of(result);
  const uint32_t position = position_of(r, device);
  return r->device_totals && (result->ops_cut_short || !has_sampled_device(r, position))
             ? &r->device_totals[position]
             : NULL;
}

static double count_sampled(const rh_result *result, const double *counts) {
  double sampled = 0;
  for (uint64_t d = 0; d < result->device_count; d += result->device_stride)
    sampled += counts[d];
  return sampled;
}

rh_status rh_result_expect_ops(rh_result *result, const double *counts) {
  recorder *r = recorder_of(result);
  if (r->record_all || result->ops_cut_short || count_sampled(result, counts) <= RH_OP_ROWS)
    return RH_OK;
  while (count_sampled(result, counts) > RH_OP_ROWS && result->device_stride < result->device_count)
    result->device_stride *= THINNING;
  r->op_capacity = (size_t)RH_MIN_OF(count_sampled(result, counts), RH_OP_ROWS);
  RH_TRY(RH_NEW(&r->arena, result->ops.items, r->op_capacity));
  return begin_device_totals(r);
}

rh_status rh_result_add_finding(rh_result *result, const rh_finding *finding) {
  rh_finding kept = *finding;
  RH_TRY(rh_arena_copy_string(rh_result_arena(result), finding->message, &kept.message));
  RH_TRY(rh_arena_copy_string(rh_result_arena(result), finding->source, &kept.source));
  rh_suspect *causes;
  RH_TRY(RH_NEW(rh_result_arena(result), causes, finding->cause_count));
  for (size_t i = 0; i < finding->cause_count; i++) {
    causes[i] = finding->causes[i];
    RH_TRY(rh_result_involve_line(result, causes[i].line));
  }
  kept.causes = causes;
  RH_TRY(RH_APPEND(rh_result_arena(result), result->findings, kept));
  if (finding->kind == RH_FINDING_DEADLOCK || finding->kind == RH_FINDING_MISMATCH) {
    result->outcome =
        finding->kind == RH_FINDING_DEADLOCK ? RH_OUTCOME_DEADLOCK : RH_OUTCOME_MISMATCH;
    recorder_of(result)->culprits = finding->culprits;
  }
  return RH_OK;
}
