#include "import/torch_profiler/kineto/timeline.h"

#include "base/units.h"
#include "import/torch_profiler/kineto/call_ranges.h"
#include "import/torch_profiler/kineto/dependencies.h"

// A call that blocks until its copy is done has handed it to the GPU about this long after it
// began.
#define COPY_SET_UP (20 * RH_MICROSECOND)

enum {
  MOST_STREAMS = 4096,
  FEWEST_LATENCY_SAMPLES = 20,
};

typedef RH_VECTOR(rh_op_events) event_list;

static int compare_api_events(const void *first, const void *second) {
  const rh_api_event *a = first, *b = second;
  return a->when.start != b->when.start ? RH_ORDER(a->when.start, b->when.start)
                                        : RH_ORDER(a->correlation, b->correlation);
}

static int compare_work(const void *first, const void *second) {
  const rh_gpu_event *a = first, *b = second;
  return a->when.start != b->when.start     ? RH_ORDER(a->when.start, b->when.start)
         : a->correlation != b->correlation ? RH_ORDER(a->correlation, b->correlation)
                                            : RH_ORDER(a->when.end, b->when.end);
}

static int compare_steps(const void *a, const void *b) {
  return RH_ORDER(((const rh_step_range *)a)->when.start, ((const rh_step_range *)b)->when.start);
}

// Calls of one microsecond are told apart by their correlation, which counts up.
static int compare_ops(const void *first, const void *second) {
  const rh_op_events *a = first, *b = second;
  if (a->order != b->order)
    return RH_ORDER(a->order, b->order);
  if (a->work && b->work && a->work->stream == b->work->stream)
    return RH_ORDER(a->work, b->work);
  const int64_t of_a = a->work ? a->work->correlation : a->api->correlation;
  const int64_t of_b = b->work ? b->work->correlation : b->api->correlation;
  return of_a != of_b         ? RH_ORDER(of_a, of_b)
         : a->work && b->work ? RH_ORDER(a->work, b->work)
                              : RH_ORDER(!a->work, !b->work);
}

// A rank is one GPU: the one on which the process launched most.
static rh_status keep_busiest_gpu(rh_kineto_events *c) {
  rh_map counts = {0};
  size_t most = 0, kept = 0;
  int64_t busiest = 0;
  for (size_t i = 0; i < c->work.count; i++) {
    size_t *count;
    RH_TRY(RH_ENSURE(&counts, c->arena, rh_key_of(NULL, (uint64_t)c->work.items[i].device), count));
    if (++*count > most) {
      most = *count;
      busiest = c->work.items[i].device;
    }
  }
  for (size_t i = 0; i < c->work.count; i++)
    if (c->work.items[i].device == busiest)
      c->work.items[kept++] = c->work.items[i];
  c->rank.omissions[RH_KERNELS_OF_OTHER_GPUS] = c->work.count - kept;
  c->rank.ordinal = busiest >= 0 && busiest < RH_MAX_DEVICES ? (uint32_t)busiest : 0;
  c->work.count = kept;
  return RH_OK;
}

static bool is_launch(const rh_api_event *api) {
  return api->kind <= RH_API_BLOCKING_COPY;
}

// The list is in order of the work's start.
static rh_status find_launches(rh_kineto_events *c, event_list *list) {
  rh_map by_correlation = {0};
  for (rh_api_event *api = c->api.items; c->api.count && api < c->api.items + c->api.count; api++)
    if (is_launch(api) && api->correlation >= 0)
      RH_TRY(
          rh_map_put(&by_correlation, c->arena, rh_key_of(NULL, (uint64_t)api->correlation), api));
  for (const rh_gpu_event *work = c->work.items; work < c->work.items + c->work.count; work++) {
    rh_api_event *api = rh_map_get(&by_correlation, rh_key_of(NULL, (uint64_t)work->correlation));
    if (api)
      api->has_work = true;
    // CUPTI gives the time 0 to a kernel that it could not time.
    if (api && work->when.end + RH_SECOND < api->when.start) {
      c->rank.omissions[RH_KERNELS_WITHOUT_TIME]++;
      continue;
    }
    c->rank.omissions[RH_KERNELS_WITHOUT_LAUNCH] += !api;
    RH_TRY(RH_PUSH(c->arena, *list,
                   (rh_op_events){work, api, api ? api->when.start : work->when.start}));
  }
  for (size_t i = 0; !c->rank.omissions[RH_KERNELS_OF_OTHER_GPUS] && i < c->api.count; i++)
    c->rank.omissions[RH_LAUNCHES_WITHOUT_KERNEL] +=
        c->api.items[i].kind <= RH_API_GRAPH_LAUNCH && !c->api.items[i].has_work;
  return RH_OK;
}

// Work on a stream was issued in the order in which it ran, even where two threads raced, or where
// it was launched before the trace began.
static rh_status follow_stream_order(rh_kineto_events *c, event_list *list) {
  rh_map later = {0};
  for (size_t i = list->count; i-- > 0;) {
    rh_op_events *own = &list->items[i];
    const rh_key stream = rh_key_of(NULL, (uint64_t)own->work->stream);
    const rh_op_events *next = rh_map_get(&later, stream);
    own->order = next ? RH_MIN_OF(own->order, next->order) : own->order;
    RH_TRY(rh_map_put(&later, c->arena, stream, own));
  }
  return RH_OK;
}

static bool blocks_host(const rh_op_events *events) {
  return events->api && (events->api->kind == RH_API_BLOCKING_COPY || events->work->is_pageable);
}

// A sync takes its place when it ends, so that it holds up no launch that another thread made
// meanwhile. Threads that launch nothing, such as PyTorch's watchdog, hold up nothing at all.
static rh_status add_syncs(rh_kineto_events *c, event_list *list) {
  rh_map launching = {0};
  rh_nanoseconds first = INT64_MAX, last = INT64_MIN;
  for (size_t i = 0, count = list->count; i < count; i++) {
    const rh_op_events own = list->items[i];
    first = RH_MIN_OF(first, own.order);
    last = RH_MAX_OF(last, own.order);
    if (own.api)
      RH_TRY(rh_map_put(&launching, c->arena, rh_key_of(NULL, own.api->when.thread), c));
    if (blocks_host(&own))
      RH_TRY(RH_PUSH(c->arena, *list, (rh_op_events){NULL, own.api, own.api->when.end}));
  }
  // The first and the last step keep all their syncs, so that they are like the others.
  if (c->steps.count) {
    first = RH_MIN_OF(first, c->steps.items[0].when.start);
    last = RH_MAX_OF(last, c->steps.items[c->steps.count - 1].when.end);
  }
  for (const rh_api_event *api = c->api.items; c->api.count && api < c->api.items + c->api.count;
       api++)
    if (api->kind >= RH_API_STREAM_SYNC && api->when.end > first && api->when.end <= last &&
        rh_map_get(&launching, rh_key_of(NULL, api->when.thread)))
      RH_TRY(RH_PUSH(c->arena, *list, (rh_op_events){NULL, api, api->when.end}));
  return RH_OK;
}

uint32_t rh_timeline_stream(const rh_rank_timeline *timeline, int64_t number) {
  const uint32_t *index = rh_map_get(&timeline->streams, rh_key_of(NULL, (uint64_t)number));
  return index ? *index : RH_NONE;
}

static rh_status add_stream(rh_rank_timeline *t, int64_t number, uint32_t *stream) {
  if ((*stream = rh_timeline_stream(t, number)) != RH_NONE)
    return RH_OK;
  if (t->rank->stream_count == MOST_STREAMS)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: the trace is past the limit of %d streams",
                   t->rank->path, MOST_STREAMS);
  uint32_t *index;
  RH_TRY(RH_ENSURE(&t->streams, t->capture->arena, rh_key_of(NULL, (uint64_t)number), index));
  *stream = *index = t->rank->stream_count++;
  return RH_OK;
}

static rh_status make_ops(rh_rank_timeline *t) {
  const rh_kineto_events *c = t->capture;
  size_t step = 0;
  for (uint32_t i = 0; i < t->rank->op_count; i++) {
    const rh_op_events *events = &t->events[i];
    const rh_interval when = events->work ? events->work->when : events->api->when;
    while (step + 1 < c->steps.count && c->steps.items[step + 1].when.start <= events->order)
      step++;
    rh_profile_op *op = &t->rank->ops[i];
    *op = (rh_profile_op){
        RH_PROFILE_SYNC,
        .stream = RH_NONE,
        .next = RH_NONE,
        .step = c->steps.count ? c->steps.items[step].number : RH_NONE,
        .event = RH_NONE,
        .timing = {RH_MIN_OF(events->order, when.start), when.start, when.start, when.end}};
    if (!events->work)
      continue;
    op->kind = events->work->is_nccl ? RH_PROFILE_NCCL : RH_PROFILE_KERNEL;
    op->name = events->work->name;
    RH_TRY(add_stream(t, events->work->stream, &op->stream));
  }
  return RH_OK;
}

// How long after its call a kernel starts on an idle stream. CUPTI's two clocks can be far enough
// apart that this would otherwise pass for work that the trace lacks.
static rh_status find_latency(const rh_rank_timeline *t, rh_nanoseconds *latency) {
  rh_arena *arena = t->capture->arena;
  RH_VECTOR(rh_nanoseconds) samples = {0};
  rh_nanoseconds busy_until = INT64_MIN;
  for (uint32_t i = 0; i < t->rank->op_count; i++) {
    const rh_op_events *events = &t->events[i];
    if (events->work && events->api && events->api->when.start > busy_until)
      RH_TRY(RH_PUSH(arena, samples, events->work->when.start - events->api->when.end));
    if (events->work)
      busy_until = RH_MAX_OF(busy_until, events->work->when.end);
  }
  *latency = 0;
  if (samples.count < FEWEST_LATENCY_SAMPLES)
    return RH_OK;
  const rh_nanoseconds usual = rh_quantile(samples.items, samples.count, 0.25);
  *latency = RH_MIN_OF(RH_MAX_OF(usual, 0), RH_SECOND);
  return RH_OK;
}

// Also links each stream's ops, since both go from the last op to the first.
static rh_status time_launches(rh_rank_timeline *t) {
  rh_profile_op *ops = t->rank->ops;
  rh_nanoseconds latency, later = INT64_MAX;
  uint32_t *next;
  RH_TRY(find_latency(t, &latency));
  RH_TRY(RH_NEW(t->capture->arena, next, t->rank->stream_count));
  memset(next, 0xff, t->rank->stream_count * sizeof *next);
  for (uint32_t i = t->rank->op_count; i-- > 0;) {
    const rh_op_events *events = &t->events[i];
    if (!events->work)
      continue;
    const rh_nanoseconds known =
        !events->api ? ops[i].timing.started
        : blocks_host(events)
            ? RH_MIN_OF(events->api->when.start + COPY_SET_UP, events->api->when.end) + latency
            : events->api->when.end + latency;
    ops[i].timing.launched = later = RH_MIN_OF(RH_MIN_OF(known, ops[i].timing.started), later);
    ops[i].next = next[ops[i].stream];
    next[ops[i].stream] = i;
  }
  return RH_OK;
}

// The stream with the most kernels is `main`, and those with only NCCL's are `comm`, `comm_2`...
static rh_status name_streams(rh_rank_timeline *t) {
  rh_profile_rank *rank = t->rank;
  rh_interner *interner = t->capture->interner;
  uint32_t *kernels, busiest = 0, named[2] = {0, 1};
  RH_TRY(RH_NEW(t->capture->arena, kernels, rank->stream_count));
  RH_TRY(RH_NEW(interner->arena, rank->streams, rank->stream_count));
  for (uint32_t i = 0; i < rank->op_count; i++)
    if (rank->ops[i].kind == RH_PROFILE_KERNEL && ++kernels[rank->ops[i].stream] > kernels[busiest])
      busiest = rank->ops[i].stream;
  for (uint32_t s = 0; s < rank->stream_count; s++) {
    const bool computes = kernels[s] > 0;
    const uint32_t number = s == busiest && computes ? 0 : ++named[computes];
    const rh_short_string name = number > 1
                                     ? rh_format("%s_%u", computes ? "stream" : "comm", number)
                                     : rh_format("%s", number ? "comm" : "main");
    RH_TRY(rh_intern_text(interner, name.text, &rank->streams[s]));
  }
  return RH_OK;
}

// A run lasts from its first launch to its last kernel's end, and no sync may lengthen it.
static void clamp_syncs(rh_profile_rank *rank) {
  const rh_interval extent = rh_profile_rank_extent(rank);
  for (rh_profile_op *op = rank->ops; op < rank->ops + rank->op_count; op++) {
    if (op->kind != RH_PROFILE_SYNC)
      continue;
    op->timing.called = op->timing.launched = op->timing.started =
        RH_MIN_OF(RH_MAX_OF(op->timing.started, extent.start), extent.end);
    op->timing.finished = RH_MIN_OF(RH_MAX_OF(op->timing.finished, extent.start), extent.end);
  }
}

static rh_status order_events(rh_kineto_events *c, event_list *list) {
  RH_TRY(keep_busiest_gpu(c));
  if (!c->work.count)
    return RH_OK;
  RH_SORT(c->work, compare_work);
  RH_SORT(c->api, compare_api_events);
  RH_SORT(c->steps, compare_steps);
  RH_TRY(find_launches(c, list));
  if (!list->count)
    return RH_OK;
  RH_TRY(follow_stream_order(c, list));
  RH_TRY(add_syncs(c, list));
  RH_SORT(*list, compare_ops);
  return RH_OK;
}

rh_status rh_timeline_build(rh_kineto_events *capture, rh_profile_rank **rank) {
  rh_arena *arena = capture->interner->arena;
  event_list list = {0};
  RH_TRY(order_events(capture, &list));
  RH_TRY(RH_NEW(arena, *rank, 1));
  **rank = capture->rank;
  if (!list.count)
    return RH_OK;
  rh_rank_timeline t = {capture, *rank, list.items};
  t.rank->op_count = (uint32_t)list.count;
  RH_TRY(RH_NEW(arena, t.rank->ops, list.count));
  RH_TRY(make_ops(&t));
  RH_TRY(time_launches(&t));
  RH_TRY(name_streams(&t));
  RH_TRY(rh_timeline_find_calls(&t));
  RH_TRY(rh_timeline_find_dependencies(&t));
  clamp_syncs(t.rank);
  rh_profile_rank_shift(t.rank, capture->base_time);
  return RH_OK;
}
