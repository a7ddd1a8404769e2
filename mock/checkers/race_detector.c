#include "mock/checkers/race_detector.h"

#include <stdlib.h>

#include "mock/checkers/vector_clock.h"
#include "mock/findings/race_report.h"
#include "runtime/executor/executor.h"
#include "runtime/job/overlap.h"
#include "runtime/thunks/classes.h"

enum {
  FEWEST_COMPACTED = 8
};

// The latest reads, or the latest writes, of one stream or host in one buffer. An access replaces
// those that it covers, since whatever comes after it comes after them. So memory follows the
// slices that are used, and not how often. A span's mark is its tick.
typedef struct rh_lane {
  struct rh_lane *next;
  uint32_t timeline;
  bool writes;
  rh_tick latest;
  rh_interval_map spans;
} lane;

static bool is_with_itself(const rh_call *call) {
  return rh_call_is_message(call) && call->peer.value == call->communicator->base.rank.value;
}

static rh_status note(rh_engine *engine, const rh_call *call, const rh_region *region) {
  if (region->count == 0)
    return RH_OK;
  const rh_buffer *buffer = engine->state.setup.job->buffers.items[region->use.buffer];
  rh_virtual_host *host = rh_virtual_host_of(&call->stream->base);
  if (!buffer->races_across && !(buffer->races_in_group && host->group_end))
    return RH_OK;
  return RH_PUSH(&engine->state.arena, host->touches,
                 (rh_memory_access){call, call->op.site, region->offset,
                                    region->offset + region->count, buffer->index,
                                    region->use.access != RH_READ, is_with_itself(call), call});
}

// A permute is a send and a receive, so its rank can have no send, or both with itself.
static rh_status check_overlap(const rh_call *call, const rh_operation *operation) {
  const rh_rank rank = call->communicator->base.rank;
  const bool permutes = operation->kind == RH_THUNK_PERMUTE;
  const bool can_be_in_place = rh_can_be_in_place(operation->kind, call->op.ranks) ||
                               (permutes && call->peer.value == rank.value);
  const rh_range in = {operation->in.offset,
                       permutes && call->peer.value < 0 ? 0 : operation->in.count};
  const rh_range out = {operation->out.offset, operation->out.count};
  return rh_overlap_is_undefined(can_be_in_place, in, out, rank)
             ? rh_report_overlap(call, can_be_in_place, in, out)
             : RH_OK;
}

rh_status rh_races_note(rh_engine *engine, const rh_call *call, const rh_operation *operation) {
  const rh_region *in = &operation->in;
  const rh_region *out = &operation->out;
  const bool is_in_place = in->use.buffer == out->use.buffer && in->offset >= out->offset &&
                           in->offset + in->count <= out->offset + out->count;
  if (operation->site.thunk->may_overlap)
    RH_TRY(check_overlap(call, operation));
  if (!is_in_place)
    RH_TRY(note(engine, call, in));
  for (size_t i = 0; i < operation->other_count; i++)
    RH_TRY(note(engine, call, &operation->others[i]));
  return note(engine, call, out);
}

static rh_status check(rh_virtual_host *host, const rh_memory_access *touch, const rh_tick *clock) {
  const rh_vector_clocks *ordering = ((rh_virtual_device *)host->base.device)->ordering;
  const rh_job *job = host->engine->state.setup.job;
  for (const lane *l = ordering->lanes[touch->buffer]; l; l = l->next) {
    if (l->latest <= clock[l->timeline] || !(l->writes || touch->writes))
      continue;
    const rh_map_interval *past_last = l->spans.items + l->spans.count;
    for (const rh_map_interval *e = l->spans.items + rh_interval_map_find(&l->spans, touch->low);
         e < past_last && e->low < touch->high; e++)
      if (e->mark > clock[l->timeline])
        RH_TRY(rh_report_race(
            host,
            &(rh_memory_access){
                NULL, {job->thunks.items[e->thunk]}, e->low, e->high, touch->buffer, l->writes},
            touch));
  }
  return RH_OK;
}

// A loop that walks through a buffer leaves a span for each turn. Neighbours become one as soon as
// no clock can tell which came first.
static void compact(const rh_vector_clocks *ordering, lane *l) {
  rh_map_interval *kept = l->spans.items;
  for (const rh_map_interval *e = kept + 1; e < l->spans.items + l->spans.count; e++) {
    if (kept->high == e->low && kept->thunk == e->thunk &&
        !rh_vector_clocks_tells_apart(ordering, l->timeline, kept->mark, e->mark)) {
      kept->high = e->high;
      kept->mark = RH_MAX_OF(kept->mark, e->mark);
    } else {
      *++kept = *e;
    }
  }
  l->spans.count = (size_t)(kept + 1 - l->spans.items);
}

static rh_status remember(rh_virtual_host *host, const rh_memory_access *touch, uint32_t timeline,
                          rh_tick tick) {
  rh_arena *arena = &host->engine->state.arena;
  const rh_vector_clocks *ordering = ((rh_virtual_device *)host->base.device)->ordering;
  lane **link = &ordering->lanes[touch->buffer];
  while (*link && ((*link)->timeline != timeline || (*link)->writes != touch->writes))
    link = &(*link)->next;
  if (!*link) {
    RH_TRY(RH_NEW(arena, *link, 1));
    **link = (lane){.timeline = timeline, .writes = touch->writes};
  }
  lane *l = *link;
  if (l->spans.count == l->spans.capacity && l->spans.count >= FEWEST_COMPACTED) {
    compact(ordering, l);
    // With little gained, the next access would compact again.
    if (l->spans.count > l->spans.capacity / 2 &&
        !rh_vector_grow(arena, &l->spans.items, &l->spans.capacity, sizeof(rh_map_interval)))
      return RH_OUT_OF_MEMORY;
  }
  l->latest = tick;
  return rh_interval_map_assign(
      &l->spans, arena,
      (rh_map_interval){touch->low, touch->high, tick, touch->site.thunk->info.index});
}

static bool races_across(const rh_engine *engine, const rh_memory_access *touch) {
  return engine->state.setup.job->buffers.items[touch->buffer]->races_across;
}

static rh_status check_across(rh_virtual_host *host, const rh_call *launch,
                              const rh_memory_access *touches, size_t count) {
  rh_tick *clock;
  RH_TRY(rh_vector_clocks_enter(host->engine, launch, &clock));
  for (size_t i = 0; i < count; i++)
    RH_TRY(check(host, &touches[i], clock));
  for (const rh_call *call = launch; call; call = call->sibling)
    clock[rh_timeline_of(call->stream)] += call == launch || call->stream != launch->stream;
  for (const rh_memory_access *touch = touches; touch < touches + count; touch++) {
    const uint32_t timeline = rh_timeline_of(touch->call->stream);
    if (races_across(host->engine, touch))
      RH_TRY(remember(host, touch, timeline, clock[timeline]));
  }
  return rh_vector_clocks_leave(launch, clock);
}

static int compare_by_start(const void *a, const void *b) {
  const rh_memory_access *first = a;
  const rh_memory_access *second = b;
  if (first->buffer != second->buffer)
    return RH_ORDER(first->buffer, second->buffer);
  return first->low != second->low
             ? RH_ORDER(first->low, second->low)
             : RH_ORDER(first->site.thunk->info.index, second->site.thunk->info.index);
}

// NCCL skips a message from a slice to itself, as in a gather in place.
static bool is_skipped(const rh_memory_access *a, const rh_memory_access *b) {
  return a->low == b->low && a->writes != b->writes && a->is_with_itself && b->is_with_itself;
}

static bool collides(const rh_memory_access *earlier, const rh_memory_access *touch) {
  return earlier && earlier->buffer == touch->buffer && earlier->high > touch->low &&
         touch->high > earlier->low && earlier->operation != touch->operation &&
         (earlier->writes || touch->writes) && !is_skipped(earlier, touch);
}

// Each access is held against the read and the write that reach furthest among those that start
// before it.
rh_status rh_accesses_collide(rh_memory_access *touches, size_t count,
                              rh_collision_function *report, void *state) {
  const rh_memory_access *furthest[2] = {0};
  if (count > 2)
    qsort(touches, count, sizeof *touches, compare_by_start);
  for (const rh_memory_access *touch = touches; touch < touches + count; touch++) {
    for (size_t i = 0; i < RH_LENGTH(furthest); i++)
      if (collides(furthest[i], touch))
        RH_TRY(report(state, furthest[i], touch));
    const rh_memory_access **own = &furthest[touch->writes];
    if (!*own || (*own)->buffer != touch->buffer || (*own)->high < touch->high)
      *own = touch;
  }
  return RH_OK;
}

static rh_status report_within(void *host, const rh_memory_access *earlier,
                               const rh_memory_access *later) {
  return rh_report_race(host, earlier, later);
}

rh_status rh_races_check_launch(const rh_call *launch) {
  rh_virtual_host *host = rh_virtual_host_of(&launch->stream->base);
  // Those of this launch go to the end. The others are of an open group, or of its other launches.
  rh_memory_access *touches = host->touches.items;
  const size_t all = host->touches.count;
  for (size_t i = all; i-- > 0;) {
    if (touches[i].call->launch != launch)
      continue;
    const rh_memory_access own = touches[i];
    touches[i] = touches[--host->touches.count];
    touches[host->touches.count] = own;
  }
  const size_t count = all - host->touches.count;
  rh_memory_access *own = count ? touches + host->touches.count : &(rh_memory_access){0};
  if (launch->sibling)
    RH_TRY(rh_accesses_collide(own, count, report_within, host));
  return host->known ? check_across(host, launch, own, count) : RH_OK;
}

rh_status rh_races_check_look(rh_virtual_host *host, const rh_thunk *thunk,
                              const rh_region *region) {
  const rh_memory_access touch = {NULL, rh_executor_site(host->base.executor, thunk),
                                  region->offset, region->offset + 1, region->use.buffer};
  if (!host->known || !races_across(host->engine, &touch))
    return RH_OK;
  RH_TRY(check(host, &touch, host->known));
  return remember(host, &touch, host->timeline, ++host->known[host->timeline]);
}
