#include "import/torch_profiler/kineto/call_ranges.h"

#include "import/torch_profiler/kineto/kernel_names.h"

static int compare_starts(const rh_interval *a, const rh_interval *b) {
  return a->thread != b->thread ? RH_ORDER(a->thread, b->thread) : RH_ORDER(a->start, b->start);
}

// Of two that start together, the inner comes later.
static int compare_ranges(const void *first, const void *second) {
  const rh_call_range *a = first, *b = second;
  const int order = compare_starts(&a->when, &b->when);
  return order ? order : RH_ORDER(b->when.end, a->when.end);
}

// How many ranges are of earlier threads, or of the call's own and start no later than it.
static size_t count_before(const rh_call_ranges *ranges, const rh_api_event *api) {
  size_t low = 0;
  for (size_t high = ranges->count; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (compare_starts(&ranges->items[middle].when, &api->when) <= 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static rh_call_range *range_around(const rh_call_ranges *ranges, const rh_api_event *api) {
  const size_t count = api ? count_before(ranges, api) : 0;
  rh_call_range *range = count ? &ranges->items[count - 1] : NULL;
  return range && range->when.thread == api->when.thread && api->when.start <= range->when.end
             ? range
             : NULL;
}

bool rh_is_inside_nccl_launch(const rh_kineto_events *capture, const rh_api_event *api) {
  const rh_call_range *record = range_around(&capture->records, api);
  const rh_call_range *annotation = range_around(&capture->annotations, api);
  return (record && record->has_nccl_kernel) || (annotation && annotation->has_nccl_kernel);
}

static void mark_launches(const rh_kineto_events *c, rh_call_ranges *ranges) {
  RH_SORT(*ranges, compare_ranges);
  for (const rh_api_event *api = c->api.items; c->api.count && api < c->api.items + c->api.count;
       api++) {
    rh_call_range *range = api->kind <= RH_API_BLOCKING_COPY ? range_around(ranges, api) : NULL;
    if (range) {
      range->has_launch = true;
      range->has_work |= api->has_work;
    }
  }
}

static bool is_known(const rh_call_range *range) {
  return range && range->call.variant != RH_CALL_UNKNOWN;
}

// Takes the best source that there is. A kernel's own arguments lack the root, and a coalesced
// group's kernel may have none.
static rh_reported_call single_call(const rh_gpu_event *work, const rh_call_range *record,
                                    const rh_call_range *annotation) {
  rh_reported_call call = work->call && work->call->variant != RH_CALL_UNKNOWN ? *work->call
                          : is_known(record)                                   ? record->call
                          : is_known(annotation)                               ? annotation->call
                                                                               : rh_unknown_call();
  if (is_known(record) && record->call.kind == call.kind && record->call.variant == call.variant) {
    call.root = call.root == RH_NONE ? record->call.root : call.root;
    call.hint = record->call.hint;
  }
  if (call.variant == RH_CALL_UNKNOWN) {
    const rh_call_signature named = rh_kernel_collective(work->name);
    call.kind = named.kind;
    call.variant = named.variant;
  }
  return call;
}

// The calls of a batch launch nothing: its one kernel follows the last of them. Gives their number,
// and in `first` the earliest.
static size_t find_batch(const rh_kineto_events *c, const rh_api_event *api,
                         rh_call_range **first) {
  const size_t end = count_before(&c->records, api);
  size_t start = end;
  for (; start > 0; start--) {
    const rh_call_range *range = &c->records.items[start - 1];
    if (range->when.thread != api->when.thread || !is_known(range) || range->has_launch ||
        range->has_nccl_kernel)
      break;
  }
  *first = end > start ? &c->records.items[start] : NULL;
  return end - start;
}

// `pg_config` has a group's ranks in full, where a call's own list is cut short.
static rh_status complete_hint(rh_rank_timeline *t, const rh_profile_op *op,
                               uint32_t *nameless_streams, uint32_t *nameless_count,
                               rh_reported_call *call) {
  rh_group_hint hint = *call->hint;
  const rh_group_hint *const *configured =
      *hint.name ? rh_map_get(&t->capture->groups, rh_key_of(hint.name, 0)) : NULL;
  if (configured && strpbrk((*configured)->ranks, "0123456789") &&
      (hint.size == RH_NONE || (*configured)->size == RH_NONE || hint.size == (*configured)->size))
    hint.ranks = (*configured)->ranks;
  if (!*hint.name && !nameless_streams[op->stream])
    nameless_streams[op->stream] = ++*nameless_count;
  hint.stream = *hint.name ? RH_NONE : nameless_streams[op->stream];
  return rh_intern_hint(t->capture->interner, hint, &call->hint);
}

static rh_status find_calls(rh_rank_timeline *t, const rh_op_events *events, rh_profile_op *op) {
  const rh_kineto_events *c = t->capture;
  const bool is_replayed = !events->api || events->api->kind == RH_API_GRAPH_LAUNCH;
  rh_call_range *record = is_replayed ? NULL : range_around(&c->records, events->api);
  rh_call_range *annotation = is_replayed ? NULL : range_around(&c->annotations, events->api);
  rh_call_range *batch = NULL;
  // NCCL splits a large group into several kernels, of which the first stands for the calls.
  if ((record && record->has_nccl_kernel) || (annotation && annotation->has_nccl_kernel))
    return RH_OK;
  const bool has_source = events->work->call || is_known(record) || is_known(annotation);
  const size_t batched = is_replayed || has_source ? 0 : find_batch(c, events->api, &batch);
  const rh_reported_call single = single_call(events->work, record, annotation);
  if (record)
    record->has_nccl_kernel = true;
  if (annotation)
    annotation->has_nccl_kernel = true;
  op->call_count = batch ? (uint32_t)batched : single.variant != RH_CALL_UNKNOWN;
  RH_TRY(RH_NEW(c->interner->arena, op->calls, op->call_count));
  for (uint32_t i = 0; i < op->call_count; i++) {
    op->calls[i] =
        (rh_profile_call){.reported = batch ? batch[i].call : single, .op = op, .thunk = RH_NONE};
    if (batch)
      batch[i].has_nccl_kernel = true;
  }
  return RH_OK;
}

// A call on a group of one, or of no elements, rightly has no kernel.
static void count_lost_calls(rh_rank_timeline *t) {
  const rh_kineto_events *c = t->capture;
  rh_nanoseconds last = INT64_MIN;
  for (const rh_profile_op *op = t->rank->ops; op < t->rank->ops + t->rank->op_count; op++)
    last = op->kind == RH_PROFILE_SYNC ? last : RH_MAX_OF(last, op->timing.called);
  for (size_t i = 0; i < c->annotations.count; i++) {
    const rh_call_range *range = &c->annotations.items[i];
    const rh_call_range *record = range_around(&c->records, &(rh_api_event){range->when});
    const rh_reported_call *call = is_known(record) ? &record->call : &range->call;
    t->rank
        ->omissions[range->when.start > last ? RH_CALLS_AFTER_THE_END : RH_CALLS_WITHOUT_KERNEL] +=
        is_known(range) && !range->has_work && !(record && record->has_nccl_kernel) &&
        call->hint->size != 1 && (call->in_count || call->out_count || range->has_launch);
  }
}

rh_status rh_timeline_find_calls(rh_rank_timeline *timeline) {
  rh_kineto_events *c = timeline->capture;
  uint32_t *nameless_streams, nameless_count = 0;
  RH_TRY(RH_NEW(c->arena, nameless_streams, timeline->rank->stream_count));
  mark_launches(c, &c->records);
  mark_launches(c, &c->annotations);
  for (uint32_t i = 0; i < timeline->rank->op_count; i++) {
    rh_profile_op *op = &timeline->rank->ops[i];
    if (op->kind == RH_PROFILE_NCCL)
      RH_TRY(find_calls(timeline, &timeline->events[i], op));
    for (uint32_t k = 0; k < op->call_count; k++)
      RH_TRY(
          complete_hint(timeline, op, nameless_streams, &nameless_count, &op->calls[k].reported));
  }
  count_lost_calls(timeline);
  return RH_OK;
}
