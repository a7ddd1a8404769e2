#include "import/torch_profiler/kineto/dependencies.h"

#include "base/units.h"
#include "import/torch_profiler/kineto/call_ranges.h"
#include "import/torch_profiler/kineto/events.h"

// Old traces round both ends of a kernel to microseconds.
#define ROUNDING (2 * RH_MICROSECOND)

// An op that starts, or a sync that returns, this soon after some work ends has waited for it.
#define PROMPTLY (100 * RH_MICROSECOND)

// CUDA blocks a launch once about a thousand are pending, and a launch otherwise takes about 10 us.
#define SLOW_LAUNCH (30 * RH_MICROSECOND)
enum {
  DEEP_QUEUE = 512
};

typedef struct stream {
  RH_VECTOR(uint32_t) ops;         // launched so far
  RH_VECTOR(uint32_t) exact_waits; // the ops that its next one is known to wait for
  size_t finished;                 // of its ops, by the time of the host's latest call
  uint64_t waits_seen;             // the count of wait calls when its last op was launched
} stream;

typedef struct thread {
  uint32_t stream; // of its last kernel, plus 1
  uint32_t waits;  // its wait calls since its last launch, but for those in NCCL's launches
} thread;

typedef struct finder {
  const rh_rank_timeline *timeline;
  rh_profile_op *ops;
  rh_arena *arena;
  stream *streams;
  uint32_t stream_count;
  rh_map threads;
  rh_map awaited;    // the last op that one stream has waited for on another, by the two
  rh_map host_waits; // the exact ones, by correlation
  size_t next_api;
  size_t next_exact_wait;
  uint64_t waits_seen;
  bool has_wait_calls;
  rh_nanoseconds lead;
  RH_VECTOR(rh_stream_edge) found; // for the op at hand
} finder;

static uint32_t last_of(const stream *s) {
  return s->ops.count ? s->ops.items[s->ops.count - 1] : RH_NONE;
}

static int64_t finish_of(const finder *f, uint32_t op) {
  return f->ops[op].timing.finished;
}

static int64_t correlation_of(const finder *f, uint32_t op) {
  return f->timeline->events[op].work->correlation;
}

// Returns the stream's last op whose `value`, which rises along a stream, is at most `limit`.
static uint32_t last_within(const finder *f, const stream *s,
                            int64_t (*value)(const finder *, uint32_t), int64_t limit) {
  size_t low = 0;
  for (size_t high = s->ops.count; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (value(f, s->ops.items[middle]) <= limit)
      low = middle + 1;
    else
      high = middle;
  }
  return low ? s->ops.items[low - 1] : RH_NONE;
}

static uint32_t recorded_op(const finder *f, const rh_exact_wait *wait) {
  const uint32_t awaited = rh_timeline_stream(f->timeline, wait->awaited_stream);
  return awaited == RH_NONE
             ? RH_NONE
             : last_within(f, &f->streams[awaited], correlation_of, wait->awaited_record);
}

static rh_status thread_of(finder *f, const rh_api_event *api, thread **found) {
  return RH_ENSURE(&f->threads, f->arena, rh_key_of(NULL, api ? api->when.thread : 0), *found);
}

// Takes in the wait calls that the host made before this op's.
static rh_status read_earlier_waits(finder *f, const rh_op_events *events) {
  const rh_kineto_events *c = f->timeline->capture;
  for (; events->api && c->api.items + f->next_api < events->api; f->next_api++) {
    const rh_api_event *api = &c->api.items[f->next_api];
    thread *caller;
    if (api->kind != RH_API_STREAM_WAIT)
      continue;
    RH_TRY(thread_of(f, api, &caller));
    caller->waits += !rh_is_inside_nccl_launch(c, api);
    f->waits_seen++;
  }
  for (; f->next_exact_wait < c->waits.count; f->next_exact_wait++) {
    const rh_exact_wait *wait = &c->waits.items[f->next_exact_wait];
    if (wait->correlation >= events->work->correlation)
      break;
    const uint32_t waiting =
        wait->stream < 0 ? RH_NONE : rh_timeline_stream(f->timeline, wait->stream);
    const uint32_t awaited = recorded_op(f, wait);
    if (waiting != RH_NONE && awaited != RH_NONE)
      RH_TRY(RH_PUSH(f->arena, f->streams[waiting].exact_waits, awaited));
  }
  return RH_OK;
}

static rh_key pair_key(uint32_t waiting, uint32_t awaited) {
  return (rh_key){waiting, awaited};
}

// Whether the op may have waited for that one, and its stream has not done so already.
static bool is_candidate(const finder *f, const rh_profile_op *op, uint32_t awaited) {
  if (awaited == RH_NONE || f->ops[awaited].stream == op->stream ||
      f->ops[awaited].timing.finished > op->timing.started + ROUNDING)
    return false;
  const rh_profile_op *known =
      rh_map_get(&f->awaited, pair_key(op->stream, f->ops[awaited].stream));
  return !known || known < &f->ops[awaited];
}

static rh_status add_wait(finder *f, const rh_profile_op *op, uint32_t awaited) {
  if (!is_candidate(f, op, awaited))
    return RH_OK;
  RH_TRY(rh_map_put(&f->awaited, f->arena, pair_key(op->stream, f->ops[awaited].stream),
                    &f->ops[awaited]));
  return RH_PUSH(f->arena, f->found, (rh_stream_edge){awaited, RH_NONE});
}

// Returns the candidate that ended last. With `prefers_nccl` any of NCCL's comes before all others.
static uint32_t best_candidate(const finder *f, const rh_profile_op *op, bool prefers_nccl) {
  uint32_t best = RH_NONE;
  for (uint32_t s = 0; s < f->stream_count; s++) {
    const uint32_t own = last_within(f, &f->streams[s], finish_of, op->timing.started + ROUNDING);
    if (!is_candidate(f, op, own))
      continue;
    const int by_kind =
        best != RH_NONE && prefers_nccl ? RH_ORDER(f->ops[own].kind, f->ops[best].kind) : 0;
    if (best == RH_NONE || by_kind > 0 || (!by_kind && finish_of(f, own) > finish_of(f, best)))
      best = own;
  }
  return best;
}

// Returns when the op's stream and the ops that it is known to wait for let it start.
static rh_nanoseconds unblocked_at(const finder *f, const rh_profile_op *op) {
  const uint32_t previous = last_of(&f->streams[op->stream]);
  rh_nanoseconds time = previous == RH_NONE ? INT64_MIN : finish_of(f, previous);
  for (size_t i = 0; i < f->found.count; i++)
    time = RH_MAX_OF(time, finish_of(f, f->found.items[i].op));
  return time;
}

// A delay that ends just as another stream's op does is a wait for it, if any call could have
// made that wait. A graph's edges need no call.
static rh_status explain_delay(finder *f, const rh_profile_op *op, const rh_op_events *events) {
  const bool may_wait = !f->has_wait_calls || !events->api ||
                        events->api->kind == RH_API_GRAPH_LAUNCH ||
                        f->streams[op->stream].waits_seen < f->waits_seen;
  const rh_nanoseconds free_at = RH_MAX_OF(unblocked_at(f, op), op->timing.launched);
  const uint32_t best = may_wait && op->timing.started > free_at + 2 * ROUNDING
                            ? best_candidate(f, op, false)
                            : RH_NONE;
  const bool explains = best != RH_NONE && finish_of(f, best) > free_at + ROUNDING &&
                        finish_of(f, best) + PROMPTLY >= op->timing.started;
  return explains ? add_wait(f, op, best) : RH_OK;
}

static rh_status find_stream_waits(finder *f, const rh_profile_op *op, const rh_op_events *events,
                                   thread *caller) {
  stream *own = &f->streams[op->stream];
  for (size_t i = own->exact_waits.count; i-- > 0;)
    RH_TRY(add_wait(f, op, own->exact_waits.items[i]));
  own->exact_waits.count = 0;
  // PyTorch makes a collective's stream wait for the caller's current one.
  if (op->kind == RH_PROFILE_NCCL && caller->stream)
    RH_TRY(add_wait(f, op, last_of(&f->streams[caller->stream - 1])));
  const size_t explicit_count = f->found.count;
  RH_TRY(explain_delay(f, op, events));
  // A wait that cost nothing in this run may cost on another machine. Each call stands for one.
  uint32_t calls =
      f->timeline->rank->has_exact_waits ? 0 : RH_MIN_OF(caller->waits, f->stream_count);
  for (calls -= calls && f->found.count > explicit_count; calls > 0; calls--)
    RH_TRY(add_wait(f, op, best_candidate(f, op, true)));
  // The caller's next kernel may be the one that those calls were made for.
  if (op->kind == RH_PROFILE_KERNEL) {
    caller->waits = 0;
    caller->stream = op->stream + 1;
  }
  own->waits_seen = f->waits_seen;
  return RH_OK;
}

// Time in a launch that a full queue blocked is not the host's own, and a faster GPU would save
// it. It counts again only at a launch that the GPU had to wait for.
static void track_lead(finder *f, const rh_profile_op *op, const rh_api_event *api) {
  if (op->timing.launched >= unblocked_at(f, op))
    f->lead = 0;
  const rh_nanoseconds excess = api ? api->when.end - api->when.start - SLOW_LAUNCH : 0;
  if (excess <= 0 || api->kind != RH_API_LAUNCH || op->timing.launched >= unblocked_at(f, op))
    return;
  size_t pending = 0;
  for (stream *s = f->streams; s < f->streams + f->stream_count; s++) {
    while (s->finished < s->ops.count &&
           finish_of(f, s->ops.items[s->finished]) <= op->timing.called)
      s->finished++;
    pending += s->ops.count - s->finished;
  }
  if (pending >= DEEP_QUEUE)
    f->lead += RH_MIN_OF(excess, RH_MAX_OF(op->timing.launched - op->timing.called, 0));
}

static bool had_ended(const finder *f, uint32_t awaited, const rh_profile_op *sync) {
  return awaited != RH_NONE && finish_of(f, awaited) <= sync->timing.finished + PROMPTLY / 4;
}

// Returns the op whose end let the sync return.
static uint32_t releasing_op(const finder *f, const rh_profile_op *sync) {
  uint32_t best = RH_NONE;
  for (uint32_t s = 0; s < f->stream_count; s++) {
    const uint32_t own =
        last_within(f, &f->streams[s], finish_of, sync->timing.finished + ROUNDING);
    if (own != RH_NONE && (best == RH_NONE || finish_of(f, own) > finish_of(f, best)))
      best = own;
  }
  return best != RH_NONE && finish_of(f, best) > sync->timing.started &&
                 finish_of(f, best) + PROMPTLY >= sync->timing.finished
             ? best
             : RH_NONE;
}

static uint32_t synced_op(const finder *f, const rh_profile_op *sync, const rh_api_event *api,
                          const thread *caller) {
  const rh_exact_wait *exact =
      rh_map_get(&f->host_waits, rh_key_of(NULL, (uint64_t)api->correlation));
  if (exact && had_ended(f, recorded_op(f, exact), sync))
    return recorded_op(f, exact);
  const uint32_t current = caller->stream ? last_of(&f->streams[caller->stream - 1]) : RH_NONE;
  const bool may_be_current = api->kind != RH_API_EVENT_SYNC && had_ended(f, current, sync);
  if (may_be_current && finish_of(f, current) + PROMPTLY >= sync->timing.finished)
    return current;
  const uint32_t releasing = releasing_op(f, sync);
  // A sync that returns at once says nothing of work that happened to end meanwhile.
  if (releasing != RH_NONE && sync->timing.finished - sync->timing.started > PROMPTLY / 4)
    return releasing;
  return may_be_current ? current : RH_NONE;
}

static rh_status find_host_waits(finder *f, rh_profile_op *sync, const rh_api_event *api,
                                 const thread *caller) {
  sync->syncs_device = api->kind == RH_API_DEVICE_SYNC;
  for (const stream *s = f->streams; sync->syncs_device && s < f->streams + f->stream_count; s++)
    sync->syncs_device = !s->ops.count || had_ended(f, last_of(s), sync);
  for (const stream *s = f->streams; sync->syncs_device && s < f->streams + f->stream_count; s++)
    if (s->ops.count)
      RH_TRY(RH_PUSH(f->arena, f->found, (rh_stream_edge){last_of(s), RH_NONE}));
  const uint32_t awaited = sync->syncs_device ? RH_NONE : synced_op(f, sync, api, caller);
  return awaited == RH_NONE ? RH_OK
                            : RH_PUSH(f->arena, f->found, (rh_stream_edge){awaited, RH_NONE});
}

static rh_status visit(finder *f, uint32_t index) {
  const rh_op_events *events = &f->timeline->events[index];
  rh_profile_op *op = &f->ops[index];
  thread *caller;
  f->found.count = 0;
  RH_TRY(thread_of(f, events->api, &caller));
  if (events->work) {
    RH_TRY(read_earlier_waits(f, events));
    RH_TRY(find_stream_waits(f, op, events, caller));
    track_lead(f, op, events->api);
    RH_TRY(RH_PUSH(f->arena, f->streams[op->stream].ops, index));
  } else {
    RH_TRY(find_host_waits(f, op, events->api, caller));
  }
  op->lead = f->lead;
  for (size_t i = 0; !events->work && i < f->found.count; i++)
    f->lead =
        RH_MIN_OF(f->lead, RH_MAX_OF(op->timing.finished - finish_of(f, f->found.items[i].op), 0));
  op->timing.wait_count = (uint32_t)f->found.count;
  if (!op->timing.wait_count)
    return RH_OK;
  RH_TRY(RH_NEW(f->timeline->capture->interner->arena, op->timing.waits, op->timing.wait_count));
  memcpy(op->timing.waits, f->found.items, op->timing.wait_count * sizeof *op->timing.waits);
  return RH_OK;
}

static int compare_exact_waits(const void *a, const void *b) {
  return RH_ORDER(((const rh_exact_wait *)a)->correlation, ((const rh_exact_wait *)b)->correlation);
}

rh_status rh_timeline_find_dependencies(rh_rank_timeline *timeline) {
  rh_kineto_events *c = timeline->capture;
  rh_profile_rank *rank = timeline->rank;
  finder f = {timeline, rank->ops, c->arena, .stream_count = rank->stream_count};
  RH_TRY(RH_NEW(f.arena, f.streams, f.stream_count));
  RH_SORT(c->waits, compare_exact_waits);
  for (rh_exact_wait *wait = c->waits.items;
       c->waits.count && wait < c->waits.items + c->waits.count; wait++) {
    rank->has_exact_waits |= wait->stream >= 0;
    RH_TRY(rh_map_put(&f.host_waits, f.arena, rh_key_of(NULL, (uint64_t)wait->correlation), wait));
  }
  for (size_t i = 0; i < c->api.count; i++)
    f.has_wait_calls |= c->api.items[i].kind == RH_API_STREAM_WAIT;
  for (uint32_t i = 0; i < rank->op_count; i++)
    RH_TRY(visit(&f, i));
  return rh_timeline_allocate_events(f.arena, rank);
}
