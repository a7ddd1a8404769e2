// Happens-before race detection. Each stream and each host has a vector clock, and each launch is
// one tick. Events, syncs, locks and shared communicators join clocks. An access races with one in
// the buffer's history if they overlap, either writes, and its clock has not seen the other's tick.
// The calls of one launch share a tick, so they are compared with each other directly.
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

// The clocks and access histories of one device, or of all if they share their buffers.
typedef struct memory_space {
  rh_clock_space clocks;
  RH_VECTOR(access_history *) histories; // the first of each buffer
} memory_space;

// The work that happens before a host's next action, or before the next use of a lock or a
// communicator. A device sync waits for another program's work only if that has surely been
// enqueued, so it joins `enqueued` into `finished`.
typedef struct clock_pair {
  rh_vector_clock finished;
  rh_vector_clock enqueued;
} clock_pair;

typedef RH_VECTOR(rh_memory_access) access_list;

// The detector's state for one host.
typedef struct rh_race_host_state {
  rh_race_detector *detector;
  const rh_virtual_host *host;
  memory_space *space;
  clock_pair clocks;
  RH_VECTOR(rh_vector_clock *) streams; // by index
  access_list unlaunched;               // of the calls that have not been enqueued
} host_state;

static rh_arena *arena_of(const rh_race_detector *detector) {
  return &detector->engine->state.arena;
}

static rh_status add_clock(const host_state *h, rh_vector_clock **clock) {
  RH_TRY(RH_NEW(arena_of(h->detector), *clock, 1));
  return rh_clock_space_add(&h->space->clocks, *clock);
}

static rh_status add_clock_pair(memory_space *space, const clock_pair *pair) {
  RH_TRY(rh_clock_space_add(&space->clocks, &pair->finished));
  return rh_clock_space_add(&space->clocks, &pair->enqueued);
}

// Finds the clocks of a lock or a communicator, as the host's device sees it.
static rh_status find_object_clocks(const host_state *h, const void *object, clock_pair **pair) {
  rh_map *shared = &h->detector->known.shared;
  const uint32_t count = shared->count;
  RH_TRY(RH_ENSURE(shared, arena_of(h->detector), rh_key_of(object, (uintptr_t)h->space), *pair));
  return shared->count > count ? add_clock_pair(h->space, *pair) : RH_OK;
}

// Where buffers are shared, rh_race_detector_happens_before can name a stream's clock by its
// address.
static rh_status add_stream_clock(const host_state *h, const rh_virtual_stream *stream,
                                  rh_vector_clock **clock) {
  clock_pair *pair;
  if (!h->detector->shares_buffers)
    return add_clock(h, clock);
  RH_TRY(find_object_clocks(h, stream, &pair));
  *clock = &pair->finished;
  return RH_OK;
}

// Makes the state of a host that is new, and the clocks of its streams that are.
static RH_COLD rh_status update_host(rh_race_detector *detector, const rh_virtual_host *host) {
  rh_arena *arena = arena_of(detector);
  while (detector->known.hosts.count <= host->number)
    RH_TRY(RH_PUSH(arena, detector->known.hosts, NULL));
  host_state *h = detector->known.hosts.items[host->number];
  if (!h) {
    RH_TRY(RH_NEW(arena, h, 1));
    *h = (host_state){detector, host};
    RH_TRY(RH_ENSURE(&detector->known.spaces, arena,
                     rh_key_of(detector->shares_buffers ? NULL : host->base.device, 0), h->space));
    h->space->clocks.arena = arena;
    RH_TRY(add_clock_pair(h->space, &h->clocks));
    detector->known.hosts.items[host->number] = h;
  }
  while (h->streams.count < host->streams.count) {
    rh_vector_clock *clock;
    RH_TRY(add_stream_clock(h, host->streams.items[h->streams.count], &clock));
    RH_TRY(RH_PUSH(arena, h->streams, clock));
  }
  return RH_OK;
}

static inline rh_status find_host(void *self, const rh_virtual_host *host, host_state **h) {
  rh_race_detector *detector = self;
  *h =
      host->number < detector->known.hosts.count ? detector->known.hosts.items[host->number] : NULL;
  if (*h && (*h)->streams.count == host->streams.count)
    return RH_OK;
  RH_TRY(update_host(detector, host));
  *h = detector->known.hosts.items[host->number];
  return RH_OK;
}

static rh_status find_event(const host_state *h, const rh_virtual_event *event,
                            rh_vector_clock **clock) {
  rh_race_detector *detector = h->detector;
  while (detector->known.events.count <= event->number)
    RH_TRY(RH_PUSH(arena_of(detector), detector->known.events, NULL));
  if (!detector->known.events.items[event->number])
    RH_TRY(add_clock(h, &detector->known.events.items[event->number]));
  *clock = detector->known.events.items[event->number];
  return RH_OK;
}

static rh_vector_clock *clock_of(const host_state *h, const rh_virtual_stream *stream) {
  return h->streams.items[stream->index];
}

// Records that whatever comes before `earlier` also comes before `later`.
static inline rh_status happens_before(const host_state *h, const rh_vector_clock *earlier,
                                       rh_vector_clock *later) {
  return rh_vector_clock_join(&h->space->clocks, later, earlier);
}

static rh_status add_race(void *state, const rh_memory_access *earlier,
                          const rh_memory_access *later) {
  const host_state *h = state;
  return rh_hazards_add(h->detector->hazards,
                        &(rh_hazard){earlier->call ? RH_HAZARD_IN_GROUP : RH_HAZARD_UNORDERED,
                                     h->host->base.device->id,
                                     h->detector->buffers.items[later->buffer].name, *earlier,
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
  host_state *h;
  RH_TRY(find_host(detector, host, &h));
  return RH_PUSH(arena_of(detector), h->unlaunched, access_of(call, region));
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

static rh_status check_access(host_state *h, const rh_memory_access *access,
                              const rh_vector_clock *clock) {
  const rh_thunk_total *locations = h->detector->engine->state.setup.result->thunks.items;
  const memory_space *space = h->space;
  for (const access_history *history =
           access->buffer < space->histories.count ? space->histories.items[access->buffer] : NULL;
       history; history = history->next) {
    const rh_tick seen = rh_vector_clock_at(clock, history->timeline);
    if (history->latest <= seen || !(history->writes || access->writes))
      continue;
    for (size_t i = rh_interval_map_find(&history->intervals, access->low);
         i < history->intervals.count && history->intervals.items[i].low < access->high; i++) {
      const rh_map_interval *e = &history->intervals.items[i];
      if (e->mark > seen)
        RH_TRY(add_race(h,
                        &(rh_memory_access){NULL,
                                            {locations[e->thunk].thunk},
                                            e->low,
                                            e->high,
                                            access->buffer,
                                            history->writes,
                                            .stream = history->stream},
                        access));
    }
  }
  return RH_OK;
}

// A loop that walks through a buffer leaves an interval for each iteration. Neighbours are merged
// as soon as no clock can tell which came first.
static void compact(const rh_clock_space *clocks, access_history *history) {
  rh_map_interval *kept = history->intervals.items;
  for (const rh_map_interval *e = kept + 1; e < history->intervals.items + history->intervals.count;
       e++) {
    if (kept->high == e->low && kept->thunk == e->thunk &&
        !rh_clock_space_tells_apart(clocks, history->timeline, kept->mark, e->mark)) {
      kept->high = e->high;
      kept->mark = RH_MAX_OF(kept->mark, e->mark);
    } else {
      *++kept = *e;
    }
  }
  history->intervals.count = (size_t)(kept + 1 - history->intervals.items);
}

static rh_status find_history(const host_state *h, const rh_memory_access *access,
                              uint32_t timeline, access_history **found) {
  while (h->space->histories.count <= access->buffer)
    RH_TRY(RH_PUSH(arena_of(h->detector), h->space->histories, NULL));
  access_history **link = &h->space->histories.items[access->buffer];
  while (*link && ((*link)->timeline != timeline || (*link)->writes != access->writes))
    link = &(*link)->next;
  if (!*link) {
    RH_TRY(RH_NEW(arena_of(h->detector), *link, 1));
    **link = (access_history){NULL, timeline, access->writes, access->stream};
  }
  *found = *link;
  return RH_OK;
}

static rh_status add_to_history(const host_state *h, const rh_memory_access *access,
                                uint32_t timeline, const rh_vector_clock *clock) {
  access_history *history;
  RH_TRY(find_history(h, access, timeline, &history));
  rh_interval_map *intervals = &history->intervals;
  if (intervals->count == intervals->capacity && intervals->count >= FEWEST_COMPACTED) {
    compact(&h->space->clocks, history);
    // If that freed little, the next access would have to compact again.
    if (intervals->count > intervals->capacity / 2 &&
        !rh_vector_grow(arena_of(h->detector), &intervals->items, &intervals->capacity,
                        sizeof(rh_map_interval)))
      return RH_OUT_OF_MEMORY;
  }
  history->latest = rh_vector_clock_at(clock, timeline);
  return rh_interval_map_assign(intervals, arena_of(h->detector),
                                (rh_map_interval){access->low, access->high, history->latest,
                                                  access->site.thunk->info.index});
}

// Orders the launch with its other streams and its communicators: after the work that they have, or
// else before the work that they will get.
static rh_status order_queues(const host_state *h, const rh_call *launch, bool is_after) {
  rh_vector_clock *own = clock_of(h, launch->stream);
  for (const rh_call *call = launch; call; call = call->sibling) {
    rh_vector_clock *stream = clock_of(h, call->stream);
    clock_pair *shared;
    if (stream != own)
      RH_TRY(is_after ? happens_before(h, stream, own) : happens_before(h, own, stream));
    if (!call->communicator || !call->op.site.thunk->shares_communicator)
      continue;
    RH_TRY(find_object_clocks(h, call->communicator, &shared));
    RH_TRY(is_after ? happens_before(h, &shared->finished, own)
                    : happens_before(h, own, &shared->finished));
  }
  return RH_OK;
}

// Checks the launch's accesses against other streams and hosts, and records them at a new tick.
static rh_status check_and_tick(host_state *h, const rh_call *launch,
                                const rh_memory_access *accesses, size_t count) {
  rh_vector_clock *clock = clock_of(h, launch->stream);
  RH_TRY(happens_before(h, &h->clocks.finished, clock));
  if (launch->communicator)
    RH_TRY(order_queues(h, launch, true));
  for (size_t i = 0; i < count; i++)
    RH_TRY(check_access(h, &accesses[i], clock));
  for (const rh_call *call = launch; call; call = call->sibling)
    if (call == launch || call->stream != launch->stream)
      RH_TRY(rh_vector_clock_advance(&h->space->clocks, clock, clock_of(h, call->stream)));
  for (const rh_memory_access *access = accesses; access < accesses + count; access++)
    if (h->detector->buffers.items[access->buffer].races_across)
      RH_TRY(add_to_history(h, access, clock_of(h, access->call->stream)->timeline, clock));
  if (launch->communicator)
    RH_TRY(order_queues(h, launch, false));
  return happens_before(h, clock, &h->clocks.enqueued);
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
rh_status rh_find_access_collisions(rh_memory_access *accesses, size_t count,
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
  host_state *h;
  RH_TRY(find_host(self, rh_virtual_host_of(&launch->stream->base), &h));
  const size_t count = take_accesses(&h->unlaunched, launch);
  rh_memory_access none;
  rh_memory_access *own = count ? h->unlaunched.items + h->unlaunched.count : &none;
  if (launch->sibling)
    RH_TRY(rh_find_access_collisions(own, count, add_race, h));
  return h->detector->keeps_clocks ? check_and_tick(h, launch, own, count) : RH_OK;
}

static rh_status use_event(rh_observer *self, const rh_virtual_stream *stream,
                           const rh_virtual_event *event, bool records) {
  host_state *h;
  rh_vector_clock *clock;
  if (!((rh_race_detector *)self)->keeps_clocks)
    return RH_OK;
  RH_TRY(find_host(self, rh_virtual_host_of(&stream->base), &h));
  RH_TRY(find_event(h, event, &clock));
  rh_vector_clock *own = clock_of(h, stream);
  RH_TRY(happens_before(h, &h->clocks.finished, own));
  if (!records)
    return happens_before(h, clock, own);
  for (size_t i = 0; i < clock->ticks.count; i++)
    clock->ticks.items[i] = 0;
  return happens_before(h, own, clock);
}

static rh_status on_event_recorded(rh_observer *self, const rh_virtual_stream *stream,
                                   const rh_virtual_event *event) {
  return use_event(self, stream, event, true);
}

static rh_status on_event_awaited(rh_observer *self, const rh_virtual_stream *stream,
                                  const rh_virtual_event *event) {
  return use_event(self, stream, event, false);
}

static rh_status on_synchronized(rh_observer *self, const rh_virtual_host *host,
                                 const rh_virtual_stream *stream) {
  host_state *h;
  host_state *owner;
  if (!((rh_race_detector *)self)->keeps_clocks)
    return RH_OK;
  RH_TRY(find_host(self, host, &h));
  RH_TRY(find_host(self, stream ? rh_virtual_host_of(&stream->base) : host, &owner));
  return happens_before(h, stream ? clock_of(owner, stream) : &h->clocks.enqueued,
                        &h->clocks.finished);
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

rh_status rh_race_detector_watch_job(rh_race_detector *detector, rh_engine *engine,
                                     rh_hazards *hazards, const rh_job *job) {
  if (!job->may_race_across && !job->may_overlap)
    return RH_OK;
  rh_race_detector_attach(detector, engine, hazards);
  detector->keeps_clocks = job->may_race_across;
  for (size_t i = 0; i < job->buffers.count; i++) {
    const rh_buffer *buffer = job->buffers.items[i];
    RH_TRY(
        RH_PUSH(&engine->state.arena, detector->buffers,
                (rh_watched_buffer){buffer->name, buffer->races_across, buffer->races_in_group}));
  }
  return RH_OK;
}

void rh_race_detector_reset(rh_race_detector *detector) {
  memset(&detector->known, 0, sizeof detector->known);
}

rh_status rh_race_detector_read(rh_race_detector *detector, const rh_virtual_host *host,
                                rh_site site, const rh_region *region) {
  const rh_memory_access access = {NULL, site, region->offset, region->offset + 1,
                                   region->use.buffer};
  host_state *h;
  if (!detector->keeps_clocks || !detector->buffers.items[access.buffer].races_across)
    return RH_OK;
  RH_TRY(find_host(detector, host, &h));
  rh_vector_clock *clock = &h->clocks.finished;
  RH_TRY(check_access(h, &access, clock));
  RH_TRY(rh_vector_clock_advance(&h->space->clocks, clock, clock));
  return add_to_history(h, &access, clock->timeline, clock);
}

rh_status rh_race_detector_await(rh_race_detector *detector, const rh_virtual_host *host,
                                 const rh_virtual_event *event) {
  host_state *h;
  rh_vector_clock *clock;
  if (!detector->keeps_clocks)
    return RH_OK;
  RH_TRY(find_host(detector, host, &h));
  RH_TRY(find_event(h, event, &clock));
  return happens_before(h, clock, &h->clocks.finished);
}

static rh_status use_lock(rh_race_detector *detector, const rh_virtual_host *host, const void *lock,
                          bool releases) {
  host_state *h;
  clock_pair *shared;
  if (!detector->keeps_clocks ||
      (!detector->shares_buffers && rh_virtual_device_of(host)->hosts.count == 1))
    return RH_OK;
  RH_TRY(find_host(detector, host, &h));
  RH_TRY(find_object_clocks(h, lock, &shared));
  const clock_pair *from = releases ? &h->clocks : shared;
  clock_pair *to = releases ? shared : &h->clocks;
  RH_TRY(happens_before(h, &from->finished, &to->finished));
  return happens_before(h, &from->enqueued, &to->enqueued);
}

rh_status rh_race_detector_release(rh_race_detector *detector, const rh_virtual_host *host,
                                   const void *lock) {
  return use_lock(detector, host, lock, true);
}

rh_status rh_race_detector_acquire(rh_race_detector *detector, const rh_virtual_host *host,
                                   const void *lock) {
  return use_lock(detector, host, lock, false);
}

static rh_status order_objects(rh_race_detector *detector, const void *earlier, const void *later,
                               bool forgets) {
  host_state *any;
  clock_pair *from;
  clock_pair *to;
  if (!detector->shares_buffers)
    return RH_OK;
  RH_TRY(find_host(detector, *detector->engine->state.hosts.items, &any));
  RH_TRY(find_object_clocks(any, earlier, &from));
  RH_TRY(find_object_clocks(any, later, &to));
  for (size_t i = 0; forgets && i < to->finished.ticks.count; i++)
    to->finished.ticks.items[i] = 0;
  return happens_before(any, &from->finished, &to->finished);
}

rh_status rh_race_detector_happens_before(rh_race_detector *detector, const void *earlier,
                                          const void *later) {
  return order_objects(detector, earlier, later, false);
}

rh_status rh_race_detector_snapshot(rh_race_detector *detector, const void *earlier,
                                    const void *later) {
  return order_objects(detector, earlier, later, true);
}
