#include "runtime/result/result.h"

#include <stdlib.h>

#include "runtime/job/thunk.h"

enum {
  // A simulated run keeps more than RH_OP_ROWS ops before it gives up a class, one of a few sampled
  // devices, or a device of a small job, since each may be a stage of a pipeline.
  FEW_DEVICES = 16,
  MOST_STAGES = 128,
  MOST_OPS_OF_FEW = 10 * RH_OP_ROWS,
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
  uint32_t *next_in_class; // by device of a fold
  bool keeps_classes;      // only the ops of a fold's representatives are kept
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

bool rh_is_left_by_culprit(const rh_device_list *culprits, const rh_op *op) {
  const int32_t place =
      culprits && op->finished == RH_NEVER ? rh_device_list_find(culprits, op->device) : -1;
  return place >= 0 && place < MOST_CULPRITS;
}

static uint32_t position_of(const recorder *r, rh_device_id device) {
  return (uint32_t)(r->ids_are_positions ? device.value : rh_device_list_find(r->devices, device));
}

static inline bool has_waited(const rh_op *op) {
  return op->ranks > 1 && op->stream && op->arrived != RH_NEVER && op->finished != RH_NEVER;
}

void rh_device_total_add(rh_device_total *total, const rh_op *op) {
  if (!has_waited(op))
    return;
  total->calls++;
  total->waiting += (double)(op->arrived - op->started);
}

static void add_to_device_total(recorder *r, const rh_op *op) {
  if (has_waited(op))
    rh_device_total_add(&r->device_totals[position_of(r, op->device)], op);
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

static bool is_sampled_device(const recorder *r, uint32_t position) {
  if (!r->fold || !r->keeps_classes)
    return position % r->result.device_stride == 0;
  const uint32_t number = r->fold->class_of[position];
  return r->fold->classes.items[number].representative == position &&
         number % r->result.device_stride == 0;
}

// Culprits are known only at the end, when just their unfinished ops are still to come.
static bool is_sampled(const recorder *r, const rh_op *op) {
  return is_sampled_device(r, position_of(r, op->device)) || rh_is_left_by_culprit(r->culprits, op);
}

static size_t most_ops(const recorder *r) {
  const bool are_few = !r->fold && r->result.clock == RH_CLOCK_SIMULATED &&
                       r->result.device_count <=
                           RH_MAX_OF((uint64_t)FEW_DEVICES * r->result.device_stride, MOST_STAGES);
  return r->keeps_classes || are_few ? MOST_OPS_OF_FEW : RH_OP_ROWS;
}

// Takes the next smaller sample of devices. Returns false if only one is left.
static bool narrow_sample(recorder *r) {
  if (r->fold && !r->keeps_classes)
    return r->keeps_classes = true;
  if (r->result.device_stride >= (r->fold ? r->result.classes : r->result.device_count))
    return false;
  r->result.device_stride *= RH_THINNING;
  return true;
}

static void thin_out(recorder *r) {
  rh_result *result = &r->result;
  while (result->ops.count == most_ops(r) && narrow_sample(r)) {
    const size_t count = result->ops.count;
    result->ops.count = 0;
    for (size_t i = 0; i < count; i++)
      if (is_sampled(r, &result->ops.items[i]))
        result->ops.items[result->ops.count++] = result->ops.items[i];
  }
  result->ops_cut_short = result->ops.count == most_ops(r);
}

static RH_COLD rh_status keep_op(recorder *r, const rh_op *op) {
  rh_result *result = &r->result;
  if (result->ops.count == most_ops(r) && !r->record_all) {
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
  uint32_t *representatives;
  RH_TRY(RH_NEW(&r->arena, representatives, r->devices->count));
  RH_TRY(RH_NEW(&r->arena, r->next_in_class, r->devices->count));
  memset(r->next_in_class, 0xff, r->devices->count * sizeof *r->next_in_class);
  for (uint32_t d = r->devices->count; d-- > 0;) {
    const uint32_t first = representatives[d] =
        fold->classes.items[fold->class_of[d]].representative;
    if (d == first)
      continue;
    r->next_in_class[d] = r->next_in_class[first];
    r->next_in_class[first] = d;
  }
  result->representatives = representatives;
  return RH_OK;
}

void rh_result_unfold(rh_result *result) {
  recorder *r = recorder_of(result);
  const rh_fold *fold = r->fold;
  r->fold = NULL;
  r->keeps_classes = false;
  if (!fold || result->ops.count == result->op_total)
    return;
  result->device_totals = r->device_totals;
  for (uint32_t d = 0; d < r->devices->count; d++) {
    r->device_totals[d] = r->device_totals[result->representatives[d]];
    r->device_totals[d].device = r->devices->ids[d];
  }
}

static rh_status add_ops_of_class(recorder *r, rh_op op) {
  rh_result *result = &r->result;
  const uint32_t number = r->fold->class_of[position_of(r, op.device)];
  result->op_total += r->fold->classes.items[number].size;
  add_to_totals(result, &op, r->fold->classes.items[number].size);
  add_to_device_total(r, &op);
  for (uint32_t d = r->fold->classes.items[number].representative;
       d != RH_NONE && !result->ops_cut_short;
       d = r->keeps_classes ? RH_NONE : r->next_in_class[d]) {
    op.device = r->devices->ids[d];
    if (is_sampled_device(r, d))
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

rh_device_total *rh_result_total_if_dropped(rh_result *result, rh_device_id device) {
  recorder *r = recorder_of(result);
  const uint32_t position = position_of(r, device);
  return r->device_totals && (result->ops_cut_short || !is_sampled_device(r, position))
             ? &r->device_totals[position]
             : NULL;
}

static double count_sampled(const recorder *r, const double *counts) {
  double sampled = 0;
  for (uint32_t d = 0; d < r->result.device_count; d++)
    sampled += is_sampled_device(r, d) ? counts[d] : 0;
  return sampled;
}

rh_status rh_result_expect_ops(rh_result *result, const double *counts) {
  recorder *r = recorder_of(result);
  double sampled = r->record_all || result->ops_cut_short ? 0 : count_sampled(r, counts);
  if (sampled <= (double)most_ops(r))
    return RH_OK;
  while (sampled > (double)most_ops(r) && narrow_sample(r))
    sampled = count_sampled(r, counts);
  r->op_capacity = (size_t)RH_MIN_OF(sampled, (double)most_ops(r));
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
