#include "mock/checkers/race_detector.h"

#include <stdlib.h>

#include "mock/checkers/interval_map.h"
#include "mock/checkers/vector_clock.h"
#include "mock/engine/call.h"
#include "runtime/job/overlap.h"
#include "runtime/thunks/classes.h"

enum {
  FEWEST_COMPACTED = 8
};

// Everything has a clock of what has finished before it. A host or a lock also has one of what has
// been enqueued, since a device sync covers another program's work only if that surely came first.
enum {
  FINISHED,
  ENQUEUED
};

// The latest reads, or the latest writes, of one stream or host in one buffer. An access replaces
// those that it covers, since whatever comes after it comes after them. So memory follows the
// slices that are used, and not how often. An interval's mark is its tick.
typedef struct access_history {
  struct access_history *next;
  uint32_t timeline;
  bool writes;
  const char *stream;
  rh_tick latest;
  rh_interval_map intervals;
} access_history;

// What is known of one device, or of all if they share their buffers.
typedef struct memory_space {
  rh_clock_space clocks;
  rh_map histories; // the first of each buffer
} memory_space;

typedef RH_VECTOR(rh_memory_access) access_list;

// A host, with all that its accesses are checked against.
typedef struct view {
  rh_race_detector *detector;
  const rh_virtual_host *host;
  memory_space *space;
} view;

static rh_arena *arena_of(const rh_race_detector *detector) {
  return &detector->engine->state.arena;
}

static rh_status view_of(void *detector, const rh_virtual_host *host, view *v) {
  *v = (view){detector, host};
  const rh_key key = rh_key_of(v->detector->shares_buffers ? NULL : host->base.device, 0);
  RH_TRY(RH_ENSURE(&v->detector->spaces, arena_of(detector), key, v->space));
  v->space->clocks.arena = arena_of(detector);
  return RH_OK;
}

static rh_status clock_of(view v, const void *owner, rh_vector_clock **clock) {
  return rh_vector_clock_of(&v.space->clocks, rh_key_of(owner, FINISHED), clock);
}

static rh_status join_rows(view v, rh_key later, rh_key earlier) {
  rh_vector_clock *clock;
  const rh_vector_clock *other = rh_map_get(&v.space->clocks.by_owner, earlier);
  if (!other)
    return RH_OK;
  RH_TRY(rh_vector_clock_of(&v.space->clocks, later, &clock));
  return rh_vector_clock_join(&v.space->clocks, clock, other);
}

// Records that whatever has finished before `earlier` has also finished before `later`.
static rh_status order(view v, const void *earlier, const void *later) {
  return join_rows(v, rh_key_of(later, FINISHED), rh_key_of(earlier, FINISHED));
}

static rh_status add_race(void *state, const rh_memory_access *earlier,
                          const rh_memory_access *later) {
  const view *v = state;
  return rh_hazards_add(v->detector->hazards,
                        &(rh_hazard){earlier->call ? RH_HAZARD_IN_GROUP : RH_HAZARD_UNORDERED,
                                     v->host->base.device->id,
                                     v->detector->buffers.items[later->buffer].name, *earlier,
                                     *later});
}

static rh_memory_access access_of(const rh_call *call, const rh_region *region) {
  const bool is_with_itself = call->communicator && rh_call_is_message(call) &&
                              call->peer.value == call->communicator->base.rank.value;
  return (rh_memory_access){call,
                            call->op.site,
                            region->offset,
                            region->offset + region->count,
                            region->use.buffer,
                            region->use.access != RH_READ,
                            is_with_itself,
                            call,
                            call->op.stream};
}

static rh_status keep_until_launch(rh_race_detector *detector, const rh_call *call,
                                   const rh_region *region) {
  const rh_virtual_host *host = rh_virtual_host_of(&call->stream->base);
  if (region->count == 0)
    return RH_OK;
  const rh_watched_buffer *buffer = &detector->buffers.items[region->use.buffer];
  if (!buffer->races_across && !(buffer->races_in_group && host->group_end))
    return RH_OK;
  access_list *list;
  RH_TRY(RH_ENSURE(&detector->unlaunched, arena_of(detector), rh_key_of(host, 0), list));
  return RH_PUSH(arena_of(detector), *list, access_of(call, region));
}

// A permute is a send and a receive, so its rank can have no send, or both with itself.
static rh_status check_overlap(const rh_race_detector *detector, const rh_call *call,
                               const rh_operation *operation) {
  const rh_rank rank = call->communicator->base.rank;
  const bool permutes = operation->kind == RH_THUNK_PERMUTE;
  const bool can_be_in_place = rh_can_be_in_place(operation->kind, call->op.ranks) ||
                               (permutes && call->peer.value == rank.value);
  const rh_range in = {operation->in.offset,
                       permutes && call->peer.value < 0 ? 0 : operation->in.count};
  const rh_range out = {operation->out.offset, operation->out.count};
  if (!rh_overlap_is_undefined(can_be_in_place, in, out, rank))
    return RH_OK;
  return rh_hazards_add(detector->hazards,
                        &(rh_hazard){RH_HAZARD_OVERLAP, call->op.device,
                                     detector->buffers.items[operation->in.use.buffer].name,
                                     access_of(call, &operation->in),
                                     access_of(call, &operation->out), rank, can_be_in_place});
}

static rh_status on_call_created(rh_observer *self, const rh_call *call,
                                 const rh_operation *operation) {
  rh_race_detector *detector = (rh_race_detector *)self;
  const rh_region *in = &operation->in;
  const rh_region *out = &operation->out;
  const bool has_one_buffer = in->use.buffer == out->use.buffer;
  const bool is_in_place = has_one_buffer && in->offset >= out->offset &&
                           in->offset + in->count <= out->offset + out->count;
  if (has_one_buffer && call->communicator && operation->site.thunk->may_overlap)
    RH_TRY(check_overlap(detector, call, operation));
  if (!is_in_place)
    RH_TRY(keep_until_launch(detector, call, in));
  for (size_t i = 0; i < operation->other_count; i++)
    RH_TRY(keep_until_launch(detector, call, &operation->others[i]));
  return keep_until_launch(detector, call, out);
}

static rh_status check(view v, const rh_memory_access *access, const rh_vector_clock *clock) {
  const rh_thunk_total *locations = v.detector->engine->state.setup.result->thunks.items;
  for (const access_history *h = rh_map_get(&v.space->histories, rh_key_of(NULL, access->buffer));
       h; h = h->next) {
    const rh_tick seen = rh_vector_clock_at(clock, h->timeline);
    if (h->latest <= seen || !(h->writes || access->writes))
      continue;
    for (size_t i = rh_interval_map_find(&h->intervals, access->low);
         i < h->intervals.count && h->intervals.items[i].low < access->high; i++) {
      const rh_map_interval *e = &h->intervals.items[i];
      if (e->mark > seen)
        RH_TRY(add_race(&v,
                        &(rh_memory_access){NULL,
                                            {locations[e->thunk].thunk},
                                            e->low,
                                            e->high,
                                            access->buffer,
                                            h->writes,
                                            .stream = h->stream},
                        access));
    }
  }
  return RH_OK;
}

// A loop that walks through a buffer leaves an interval for each iteration. Neighbours are merged
// as soon as no clock can tell which came first.
static void compact(const rh_clock_space *clocks, access_history *h) {
  rh_map_interval *kept = h->intervals.items;
  for (const rh_map_interval *e = kept + 1; e < h->intervals.items + h->intervals.count; e++) {
    if (kept->high == e->low && kept->thunk == e->thunk &&
        !rh_clock_space_tells_apart(clocks, h->timeline, kept->mark, e->mark)) {
      kept->high = e->high;
      kept->mark = RH_MAX_OF(kept->mark, e->mark);
    } else {
      *++kept = *e;
    }
  }
  h->intervals.count = (size_t)(kept + 1 - h->intervals.items);
}

static rh_status find_history(view v, const rh_memory_access *access, uint32_t timeline,
                              access_history **found) {
  const rh_key key = rh_key_of(NULL, access->buffer);
  access_history *last = NULL;
  for (*found = rh_map_get(&v.space->histories, key); *found; last = *found, *found = last->next)
    if ((*found)->timeline == timeline && (*found)->writes == access->writes)
      return RH_OK;
  RH_TRY(RH_NEW(arena_of(v.detector), *found, 1));
  **found = (access_history){NULL, timeline, access->writes, access->stream};
  if (!last)
    return rh_map_put(&v.space->histories, arena_of(v.detector), key, *found);
  last->next = *found;
  return RH_OK;
}

static rh_status remember(view v, const rh_memory_access *access, uint32_t timeline,
                          const rh_vector_clock *clock) {
  access_history *h;
  RH_TRY(find_history(v, access, timeline, &h));
  rh_interval_map *intervals = &h->intervals;
  if (intervals->count == intervals->capacity && intervals->count >= FEWEST_COMPACTED) {
    compact(&v.space->clocks, h);
    // If that freed little, the next access would have to compact again.
    if (intervals->count > intervals->capacity / 2 &&
        !rh_vector_grow(arena_of(v.detector), &intervals->items, &intervals->capacity,
                        sizeof(rh_map_interval)))
      return RH_OUT_OF_MEMORY;
  }
  h->latest = rh_vector_clock_at(clock, timeline);
  return rh_interval_map_assign(
      intervals, arena_of(v.detector),
      (rh_map_interval){access->low, access->high, h->latest, access->site.thunk->info.index});
}

// A launch comes after all that its host has waited for, and after the work on its queues.
static rh_status order_before_launch(view v, const rh_call *launch) {
  RH_TRY(order(v, v.host, launch->stream));
  for (const rh_call *call = launch; call; call = call->sibling) {
    if (call->stream != launch->stream)
      RH_TRY(order(v, call->stream, launch->stream));
    if (call->communicator && call->op.site.thunk->shares_communicator)
      RH_TRY(order(v, call->communicator, launch->stream));
  }
  return RH_OK;
}

static rh_status order_after_launch(view v, const rh_call *launch) {
  for (const rh_call *call = launch; call; call = call->sibling) {
    if (call->stream != launch->stream)
      RH_TRY(order(v, launch->stream, call->stream));
    if (call->communicator && call->op.site.thunk->shares_communicator)
      RH_TRY(order(v, launch->stream, call->communicator));
  }
  return join_rows(v, rh_key_of(v.host, ENQUEUED), rh_key_of(launch->stream, FINISHED));
}

static rh_status check_across(view v, const rh_call *launch, const rh_memory_access *accesses,
                              size_t count) {
  rh_vector_clock *clock;
  rh_vector_clock *owner;
  RH_TRY(order_before_launch(v, launch));
  RH_TRY(clock_of(v, launch->stream, &clock));
  for (size_t i = 0; i < count; i++)
    RH_TRY(check(v, &accesses[i], clock));
  RH_TRY(rh_vector_clock_advance(&v.space->clocks, clock, clock));
  for (const rh_call *call = launch; call; call = call->sibling) {
    if (call->stream == launch->stream)
      continue;
    RH_TRY(clock_of(v, call->stream, &owner));
    RH_TRY(rh_vector_clock_advance(&v.space->clocks, clock, owner));
  }
  for (size_t i = 0; i < count; i++) {
    if (!v.detector->buffers.items[accesses[i].buffer].races_across)
      continue;
    RH_TRY(clock_of(v, accesses[i].call->stream, &owner));
    RH_TRY(remember(v, &accesses[i], owner->timeline, clock));
  }
  return order_after_launch(v, launch);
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

static bool collides(const rh_memory_access *earlier, const rh_memory_access *access) {
  return earlier && earlier->buffer == access->buffer && earlier->high > access->low &&
         access->high > earlier->low && earlier->operation != access->operation &&
         (earlier->writes || access->writes) && !is_skipped(earlier, access);
}

// Each access is compared with the read and the write that reach furthest among those that start
// before it.
rh_status rh_accesses_collide(rh_memory_access *accesses, size_t count,
                              rh_collision_function *report, void *state) {
  const rh_memory_access *furthest[2] = {0};
  if (count > 2)
    qsort(accesses, count, sizeof *accesses, compare_by_start);
  for (const rh_memory_access *access = accesses; access < accesses + count; access++) {
    for (size_t i = 0; i < RH_LENGTH(furthest); i++)
      if (collides(furthest[i], access))
        RH_TRY(report(state, furthest[i], access));
    const rh_memory_access **own = &furthest[access->writes];
    if (!*own || (*own)->buffer != access->buffer || (*own)->high < access->high)
      *own = access;
  }
  return RH_OK;
}

// Removes the launch's accesses from the list, and leaves them just past its end. The others belong
// to an open group, or to that group's other launches.
static size_t take_accesses(access_list *list, const rh_call *launch) {
  const size_t all = list->count;
  for (size_t i = all; i-- > 0;) {
    if (list->items[i].call->launch != launch)
      continue;
    const rh_memory_access own = list->items[i];
    list->items[i] = list->items[--list->count];
    list->items[list->count] = own;
  }
  return all - list->count;
}

static rh_status on_launch_enqueued(rh_observer *self, const rh_call *launch) {
  view v;
  RH_TRY(view_of(self, rh_virtual_host_of(&launch->stream->base), &v));
  access_list *list = rh_map_get(&v.detector->unlaunched, rh_key_of(v.host, 0));
  const size_t count = list ? take_accesses(list, launch) : 0;
  rh_memory_access *own = count ? list->items + list->count : &(rh_memory_access){0};
  if (launch->sibling)
    RH_TRY(rh_accesses_collide(own, count, add_race, &v));
  return v.detector->keeps_clocks ? check_across(v, launch, own, count) : RH_OK;
}

static rh_status on_event_recorded(rh_observer *self, const rh_virtual_stream *stream,
                                   const rh_virtual_event *event) {
  view v;
  rh_vector_clock *clock;
  if (!((rh_race_detector *)self)->keeps_clocks)
    return RH_OK;
  RH_TRY(view_of(self, rh_virtual_host_of(&stream->base), &v));
  RH_TRY(order(v, v.host, stream));
  RH_TRY(clock_of(v, event, &clock));
  clock->ticks.count = 0;
  return order(v, stream, event);
}

static rh_status on_event_awaited(rh_observer *self, const rh_virtual_stream *stream,
                                  const rh_virtual_event *event) {
  view v;
  if (!((rh_race_detector *)self)->keeps_clocks)
    return RH_OK;
  RH_TRY(view_of(self, rh_virtual_host_of(&stream->base), &v));
  RH_TRY(order(v, v.host, stream));
  return order(v, event, stream);
}

static rh_status on_synchronized(rh_observer *self, const rh_virtual_host *host,
                                 const rh_virtual_stream *stream) {
  view v;
  if (!((rh_race_detector *)self)->keeps_clocks)
    return RH_OK;
  RH_TRY(view_of(self, host, &v));
  return stream ? order(v, stream, host)
                : join_rows(v, rh_key_of(host, FINISHED), rh_key_of(host, ENQUEUED));
}

void rh_race_detector_attach(rh_race_detector *detector, rh_engine *engine, rh_hazards *hazards) {
  static const rh_observer_hooks hooks = {.call_created = on_call_created,
                                          .launch_enqueued = on_launch_enqueued,
                                          .event_recorded = on_event_recorded,
                                          .event_awaited = on_event_awaited,
                                          .synchronized = on_synchronized};
  *detector = (rh_race_detector){.engine = engine, .hazards = hazards};
  engine->state.watches_groups = true;
  rh_engine_observe(engine, &detector->observer, &hooks);
}

void rh_race_detector_reset(rh_race_detector *detector) {
  detector->spaces = (rh_map){0};
}

rh_status rh_race_detector_read(rh_race_detector *detector, const rh_virtual_host *host,
                                rh_site site, const rh_region *region) {
  const rh_memory_access access = {NULL, site, region->offset, region->offset + 1,
                                   region->use.buffer};
  view v;
  rh_vector_clock *clock;
  if (!detector->keeps_clocks || !detector->buffers.items[access.buffer].races_across)
    return RH_OK;
  RH_TRY(view_of(detector, host, &v));
  RH_TRY(clock_of(v, host, &clock));
  RH_TRY(check(v, &access, clock));
  RH_TRY(rh_vector_clock_advance(&v.space->clocks, clock, clock));
  return remember(v, &access, clock->timeline, clock);
}

static rh_status pass_on(rh_race_detector *detector, const rh_virtual_host *host, const void *from,
                         const void *to) {
  view v;
  if (!detector->keeps_clocks ||
      (!detector->shares_buffers && rh_virtual_device_of(host)->hosts.count == 1))
    return RH_OK;
  RH_TRY(view_of(detector, host, &v));
  RH_TRY(order(v, from, to));
  return join_rows(v, rh_key_of(to, ENQUEUED), rh_key_of(from, ENQUEUED));
}

rh_status rh_race_detector_release(rh_race_detector *detector, const rh_virtual_host *host,
                                   const void *lock) {
  return pass_on(detector, host, host, lock);
}

rh_status rh_race_detector_acquire(rh_race_detector *detector, const rh_virtual_host *host,
                                   const void *lock) {
  return pass_on(detector, host, lock, host);
}
