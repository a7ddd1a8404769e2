#include "mock/throttle/lookahead.h"

#include "mock/engine/fence.h"
#include "mock/throttle/throttle.h"
#include "runtime/job/graph.h"

// A bit for each stream, and then for as many events as fit. The last bit is left for UNUSED.
typedef uint64_t guard;

enum {
  BITS = 63
};

// The guard of a stream that gets no more work.
#define UNUSED UINT64_MAX

// The guard of each stream, at one point of a program.
typedef struct guards {
  guard of[BITS];
} guards;

// Equal guards are stored once. They are NULL in a program with no stream, or too many.
typedef struct point {
  const guard *before;
  const guard *inside; // wherever the host is when it comes back to a thunk that it has begun
  const rh_thunk *previous;
} point;

struct rh_lookahead {
  point *points; // by thunk
};

typedef struct analysis {
  rh_arena *arena;
  point *points;
  rh_map stored;
  uint32_t streams; // of the program at hand
  bool has_changed; // the guards of a loop, in this pass
} analysis;

static guard bit_of(uint64_t number) {
  return number < BITS ? (guard)1 << number : 0;
}

static guard event_bit(const analysis *a, uint32_t event) {
  return bit_of((uint64_t)a->streams + event);
}

static guard all_streams(const analysis *a) {
  return bit_of(a->streams) - 1;
}

// Each guard with a bit of `any` loses `lost` and gains `gained`.
static void rewrite(const analysis *a, guards *g, guard any, guard lost, guard gained) {
  for (uint32_t s = 0; s < a->streams; s++)
    if (g->of[s] != UNUSED && g->of[s] & any)
      g->of[s] = (g->of[s] & ~lost) | gained;
}

static void add_wait(const analysis *a, guards *g, uint32_t stream, guard awaited) {
  rewrite(a, g, bit_of(stream), 0, awaited);
}

static void add_record(const analysis *a, guards *g, const rh_thunk *thunk) {
  const guard event = event_bit(a, thunk->event);
  rewrite(a, g, event, event, bit_of(thunk->stream));
}

static void add_sync(const analysis *a, guards *g, guard streams) {
  rewrite(a, g, UINT64_MAX, 0, streams);
}

// Where the program may go either way, only what guards both ways counts.
static void meet(const analysis *a, guards *g, const guard *other) {
  for (uint32_t s = 0; s < a->streams; s++)
    g->of[s] &= other[s];
}

static rh_status store(analysis *a, const guards *g, const guard **stored) {
  const size_t size = a->streams * sizeof(guard);
  const rh_key key = rh_key_of_bytes(g->of, size, 0);
  if ((*stored = rh_map_get(&a->stored, key)))
    return RH_OK;
  guard *copy;
  RH_TRY(RH_NEW(a->arena, copy, a->streams));
  *stored = memcpy(copy, g->of, size);
  return rh_map_put(&a->stored, a->arena, key, copy);
}

// Turns the guards after the thunk into those at the end of its blocks.
static void backward_over_end(const analysis *a, const rh_thunk *thunk, guards *g) {
  const rh_thunk_kind kind = thunk->info.kind;
  const guard *next_iteration = a->points[thunk->info.index].before;
  if ((kind == RH_THUNK_REPEAT || kind == RH_THUNK_WHILE) && next_iteration)
    meet(a, g, next_iteration);
  if (kind == RH_THUNK_ASYNC_START)
    add_record(a, g, thunk);
  for (size_t i = 0; kind == RH_THUNK_GRAPH && i < thunk->graph->side_streams.count; i++)
    add_wait(a, g, thunk->stream, bit_of(thunk->graph->side_streams.items[i]));
}

static void backward_over_graph_start(const analysis *a, const rh_thunk *thunk, guards *g) {
  for (size_t i = 0; i < thunk->graph->side_streams.count; i++)
    add_wait(a, g, thunk->graph->side_streams.items[i], bit_of(thunk->stream));
  for (size_t i = 0; i < thunk->graph->events.count; i++)
    rewrite(a, g, UINT64_MAX, event_bit(a, thunk->graph->events.items[i]), 0);
}

// Turns the guards at the start of the thunk's blocks, or after it if it has none, into those
// before it.
static void backward_over_start(const analysis *a, const rh_thunk *thunk, guards *g) {
  switch (thunk->info.kind) {
  case RH_THUNK_RECORD:
    add_record(a, g, thunk);
    break;
  case RH_THUNK_WAIT:
  case RH_THUNK_ASYNC_DONE:
    add_wait(a, g, thunk->stream,
             thunk->subject ? event_bit(a, thunk->event) : bit_of(thunk->other_stream));
    break;
  case RH_THUNK_ASYNC_START:
    add_wait(a, g, thunk->stream, bit_of(thunk->other_stream));
    break;
  case RH_THUNK_GRAPH:
    backward_over_graph_start(a, thunk, g);
    break;
  case RH_THUNK_SYNC:
    add_sync(a, g, thunk->names_stream ? bit_of(thunk->stream) : all_streams(a));
    break;
  case RH_THUNK_WHILE:
  case RH_THUNK_CONDITIONAL:
    // A buffer that is read late may have changed, so the read counts as work.
    add_sync(a, g, bit_of(thunk->stream));
    g->of[thunk->stream] = bit_of(thunk->stream);
    break;
  default:
    if (thunk->class->place == RH_ON_STREAM)
      g->of[thunk->stream] = bit_of(thunk->stream);
  }
}

static rh_status backward_over_block(analysis *a, const rh_block *block, guards *g);

static rh_status backward_over_thunk(analysis *a, const rh_thunk *thunk, guards *g) {
  point *p = &a->points[thunk->info.index];
  const bool is_loop = thunk->info.kind == RH_THUNK_REPEAT || thunk->info.kind == RH_THUNK_WHILE;
  const guard *earlier_pass = p->before;
  const guards after = *g;
  backward_over_end(a, thunk, g);
  guards inside = *g;
  for (size_t i = 0; i < thunk->blocks.count; i++) {
    guards branch = inside;
    RH_TRY(backward_over_block(a, thunk->blocks.items[i], &branch));
    if (i == 0)
      *g = branch;
    meet(a, g, branch.of);
  }
  if (is_loop)
    meet(a, g, after.of);
  backward_over_start(a, thunk, g);
  meet(a, &inside, g->of);
  if (thunk->when)
    meet(a, g, after.of);
  RH_TRY(store(a, g, &p->before));
  a->has_changed |= is_loop && p->before != earlier_pass;
  return store(a, &inside, &p->inside);
}

static rh_status backward_over_block(analysis *a, const rh_block *block, guards *g) {
  for (const rh_thunk *thunk = block->last; thunk; thunk = a->points[thunk->info.index].previous)
    RH_TRY(backward_over_thunk(a, thunk, g));
  return RH_OK;
}

// Guards only lose bits from one pass to the next, so the passes end.
static rh_status analyze(analysis *a, const rh_program *program) {
  a->streams = (uint32_t)program->streams.count;
  for (a->has_changed = a->streams && a->streams < BITS; a->has_changed;) {
    guards g;
    memset(&g, 0xff, sizeof g);
    a->has_changed = false;
    RH_TRY(backward_over_block(a, &program->block, &g));
  }
  return RH_OK;
}

rh_status rh_lookahead_prepare(rh_map *lookaheads, rh_virtual_host *host) {
  rh_engine_state *state = &host->engine->state;
  rh_throttled_host *own = (rh_throttled_host *)host;
  const rh_job *job = host->base.executor->program->job;
  RH_TRY(RH_ENSURE(lookaheads, &state->arena, rh_key_of(job, 0), own->lookahead));
  if (own->lookahead->points)
    return RH_OK;
  analysis a = {&state->arena};
  RH_TRY(RH_NEW(a.arena, a.points, job->thunks.count + 1));
  for (size_t i = 0; i < job->thunks.count; i++)
    if (job->thunks.items[i]->next)
      a.points[job->thunks.items[i]->next->info.index].previous = job->thunks.items[i];
  for (size_t i = 0; i < job->programs.count; i++)
    RH_TRY(analyze(&a, job->programs.items[i]));
  own->lookahead->points = a.points;
  return RH_OK;
}

static bool is_pending(const rh_virtual_host *host, size_t bit) {
  if (bit < host->streams.count)
    return host->streams.items[bit]->queue.first;
  const rh_executor *executor = host->base.executor;
  const size_t event = bit - host->streams.count;
  return executor->is_recorded[event] &&
         !((const rh_virtual_event *)executor->events[event])->fence->is_passed;
}

static bool is_pending_any(const rh_virtual_host *host, guard g) {
  if (g == UNUSED)
    return true;
  for (; g; g &= g - 1)
    if (is_pending(host, (size_t)__builtin_ctzll(g)))
      return true;
  return false;
}

bool rh_lookahead_is_guarded(const rh_virtual_host *host) {
  const rh_executor *executor = host->base.executor;
  // The calls of an open group, and of a graph in its dry run, are behind it but yet to come.
  if (executor->phase != RH_PHASE_EXECUTE || executor->group_depth || executor->is_dry_run)
    return false;
  // With nothing pending its program could end at once, and the next on its device begin.
  if (!host->pending && ((const rh_virtual_device *)host->base.device)->hosts.count > 1)
    return false;
  if (host->busy_streams == host->streams.count)
    return true;
  const rh_frame *frame = &executor->frames[executor->depth - 1];
  const point *p = &((const rh_throttled_host *)host)->lookahead->points[frame->thunk->info.index];
  const guard *g = frame->stage ? p->inside : p->before;
  for (size_t s = 0; g && s < host->streams.count; s++)
    if (!is_pending_any(host, g[s]))
      return false;
  return g != NULL;
}
