#include "import/torch_profiler/profile/replay.h"

#include <assert.h>

#include "base/units.h"

// A shorter delay before an op starts is its own start-up, and counts as part of its time.
#define LONGEST_START_UP (50 * RH_MICROSECOND)

typedef struct stream_state {
  uint32_t head; // its first op that has not ended
  rh_nanoseconds free_at;
} stream_state;

typedef struct op_state {
  uint32_t open_calls;  // those that have not ended; RH_NONE before it starts
  rh_nanoseconds ready; // how far it has got
  rh_nanoseconds end;   // RH_NEVER until it has ended
} op_state;

typedef struct match_state {
  uint32_t started;       // of its calls
  rh_nanoseconds arrival; // when the latest of those did
} match_state;

typedef struct rank_state {
  const rh_profile_rank *rank;
  stream_state *streams;
  op_state *ops;
  uint32_t issued; // how many ops the host has got past
  rh_nanoseconds clock;
  bool is_in_sync;
  bool is_queued;
} rank_state;

typedef struct replay {
  rh_profile *profile;
  bool derives;
  rh_arena arena;
  rank_state *states;   // by rank
  match_state *matches; // by index
  rank_state **queue;   // those that may be able to go on
  size_t queued;
  rh_nanoseconds end;
} replay;

uint32_t rh_op_launches(const rh_profile_op *op) {
  if (op->kind == RH_PROFILE_SYNC)
    return op->timing.wait_count == 1 && op->timing.waits->event != RH_NONE;
  bool has_calls = false;
  for (uint32_t i = 0; i < op->call_count; i++)
    has_calls |= rh_call_is_written(&op->calls[i]);
  return op->timing.wait_count + has_calls + rh_op_holds_stream(op);
}

static op_state *state_of(const replay *r, const rh_profile_op *op) {
  const rank_state *state = &r->states[op->rank];
  return &state->ops[op - state->rank->ops];
}

static void wake(replay *r, uint32_t rank) {
  rank_state *state = &r->states[rank];
  if (!state->is_queued)
    r->queue[r->queued++] = state;
  state->is_queued = true;
}

// Returns how long a span lasts that begins at `now`, and really lasted until `real_end`.
static rh_nanoseconds span_of(const replay *r, rh_profile_op *op, rh_profile_span span,
                              rh_nanoseconds now, rh_nanoseconds real_end) {
  if (r->derives)
    op->spans[span] = RH_MAX_OF(real_end - now, 0);
  return r->derives ? op->spans[span] : op->written[span];
}

// Returns false if some awaited ops have not ended. Otherwise `time` is at least the last one's
// end.
static bool await_ops(const rank_state *state, const rh_profile_op *op, rh_nanoseconds *time) {
  rh_nanoseconds latest = *time;
  for (uint32_t i = 0; i < op->timing.wait_count; i++) {
    const rh_nanoseconds end = state->ops[op->timing.waits[i].op].end;
    if (end == RH_NEVER)
      return false;
    latest = RH_MAX_OF(latest, end);
  }
  *time = latest;
  return true;
}

static bool advance_host(replay *r, rank_state *state) {
  const uint32_t before = state->issued;
  for (; state->issued < state->rank->op_count; state->issued++) {
    rh_profile_op *op = &state->rank->ops[state->issued];
    const rh_nanoseconds launching = r->profile->launch_time * rh_op_launches(op);
    if (!state->is_in_sync)
      state->clock += launching + span_of(r, op, RH_SPAN_HOST, state->clock + launching,
                                          op->timing.launched - op->lead);
    state->ops[state->issued].ready = state->clock;
    state->is_in_sync = op->kind == RH_PROFILE_SYNC && !await_ops(state, op, &state->clock);
    if (state->is_in_sync)
      break;
  }
  r->end = RH_MAX_OF(r->end, state->clock);
  return state->issued > before;
}

static void finish(replay *r, rh_profile_op *op) {
  op_state *own = state_of(r, op);
  own->end = own->ready;
  if (rh_op_holds_stream(op))
    own->end += span_of(r, op, RH_SPAN_BUSY, own->ready, op->timing.finished);
  r->states[op->rank].streams[op->stream] = (stream_state){op->next, own->end};
  r->end = RH_MAX_OF(r->end, own->end);
}

static void end_call(replay *r, const rh_profile_call *call, rh_nanoseconds time) {
  op_state *own = state_of(r, call->op);
  assert(own->open_calls > 0 && own->open_calls != RH_NONE);
  own->ready = RH_MAX_OF(own->ready, time);
  if (--own->open_calls == 0)
    finish(r, call->op);
  wake(r, call->op->rank);
}

static void arrive(replay *r, const rh_trace_match *match, rh_nanoseconds time) {
  match_state *own = &r->matches[match->index];
  own->arrival = RH_MAX_OF(own->arrival, time);
  if (++own->started < match->arrived)
    return;
  rh_nanoseconds written = 0;
  RH_EACH_MATCHED(call, match)
    written = RH_MAX_OF(written, rh_profile_call_of(call)->written_transfer);
  RH_EACH_MATCHED(call, match)
    end_call(r, rh_profile_call_of(call), own->arrival + (r->derives ? match->transfer : written));
}

static bool start_head(replay *r, rank_state *state, const stream_state *stream) {
  if (stream->head >= state->issued)
    return false;
  rh_profile_op *op = &state->rank->ops[stream->head];
  op_state *own = &state->ops[stream->head];
  if (own->open_calls != RH_NONE || !await_ops(state, op, &own->ready))
    return false;
  own->ready = RH_MAX_OF(own->ready, stream->free_at);
  const bool is_late = op->timing.started > own->ready + LONGEST_START_UP;
  own->ready +=
      span_of(r, op, RH_SPAN_UNTRACED, own->ready, is_late ? op->timing.started : own->ready);
  // Its own start counts as open, so that no call can finish it before all have been started.
  own->open_calls = 1;
  const rh_nanoseconds start = own->ready;
  for (uint32_t i = 0; i < op->call_count; i++) {
    own->open_calls += rh_call_is_written(&op->calls[i]);
    if (rh_call_is_written(&op->calls[i]))
      arrive(r, op->calls[i].event.match, start);
  }
  if (--own->open_calls == 0)
    finish(r, op);
  return true;
}

static void advance(replay *r, rank_state *state) {
  for (bool has_moved = true; has_moved;) {
    has_moved = advance_host(r, state);
    for (uint32_t s = 0; s < state->rank->stream_count; s++)
      while (start_head(r, state, &state->streams[s]))
        has_moved = true;
  }
}

static void run_until_stuck(replay *r) {
  while (r->queued) {
    rank_state *state = r->queue[--r->queued];
    state->is_queued = false;
    advance(r, state);
  }
}

static bool is_waiting(const replay *r, const rh_profile_call *call) {
  const rh_trace_match *match = call->event.match;
  return rh_call_is_written(call) && r->matches[match->index].started < match->arrived;
}

// Of the calls that wait for their peers, returns the one that really ended first, or NULL.
static const rh_profile_call *first_stuck_call(const replay *r) {
  const rh_profile_call *first = NULL;
  for (size_t t = 0; t < r->profile->traced.count; t++) {
    const rank_state *state = &r->states[r->profile->traced.items[t]->rank];
    for (const stream_state *s = state->streams; s < state->streams + state->rank->stream_count;
         s++) {
      const rh_profile_op *op = s->head == RH_NONE ? NULL : &state->rank->ops[s->head];
      for (uint32_t i = 0; op && state->ops[s->head].open_calls != RH_NONE && i < op->call_count;
           i++)
        if (is_waiting(r, &op->calls[i]) &&
            (!first || op->timing.finished < first->op->timing.finished))
          first = &op->calls[i];
    }
  }
  return first;
}

// NCCL buffers small sends and broadcasts, so a real job can get past what the rules cannot.
static void hold_match(replay *r, const rh_trace_match *match) {
  rh_profile_hold_match(match);
  RH_EACH_MATCHED(call, match)
    if (state_of(r, rh_profile_call_of(call)->op)->open_calls != RH_NONE)
      end_call(r, rh_profile_call_of(call), 0);
}

static rh_status reset_rank(replay *r, const rh_profile_rank *rank) {
  rank_state *state = &r->states[rank->rank];
  state->rank = rank;
  RH_TRY(RH_NEW(&r->arena, state->streams, rank->stream_count));
  RH_TRY(RH_NEW(&r->arena, state->ops, rank->op_count));
  for (uint32_t i = rank->op_count; i-- > 0;) {
    state->ops[i] = (op_state){RH_NONE, .end = RH_NEVER};
    if (rank->ops[i].stream != RH_NONE)
      state->streams[rank->ops[i].stream].head = i;
  }
  wake(r, rank->rank);
  return RH_OK;
}

static rh_status run(replay *r, bool *has_held) {
  const rh_profile *profile = r->profile;
  RH_TRY(RH_NEW(&r->arena, r->states, profile->trace.rank_count));
  RH_TRY(RH_NEW(&r->arena, r->queue, profile->traced.count));
  for (size_t i = 0; i < profile->traced.count; i++)
    RH_TRY(reset_rank(r, profile->traced.items[i]));
  RH_TRY(RH_NEW(&r->arena, r->matches, profile->trace.matches.count));
  run_until_stuck(r);
  for (const rh_profile_call *stuck; (stuck = first_stuck_call(r)); *has_held = true) {
    hold_match(r, stuck->event.match);
    run_until_stuck(r);
  }
  return RH_OK;
}

static rh_status replay_once(rh_profile *profile, bool derives, bool *has_held,
                             rh_nanoseconds *time) {
  replay r = {profile, derives};
  const rh_status status = run(&r, has_held);
  rh_arena_free(&r.arena);
  *time = r.end;
  return status;
}

rh_status rh_replay_derive_spans(rh_profile *profile, rh_nanoseconds *time) {
  bool has_held = false;
  RH_TRY(replay_once(profile, true, &has_held, time));
  return has_held ? replay_once(profile, true, &has_held, time) : RH_OK;
}

rh_status rh_replay_written(rh_profile *profile, rh_nanoseconds *time) {
  bool has_held = false;
  RH_TRY(replay_once(profile, false, &has_held, time));
  assert(!has_held);
  return RH_OK;
}
