#include "report/html/segments.h"

#include <assert.h>
#include <stdlib.h>

#include "base/units.h"

static rh_segment_kind kind_of(const rh_timeline *timeline, const rh_track *track,
                               const rh_bar *bar) {
  const json_t *thunk = json_array_get(timeline->thunks, bar->thunk);
  const char *role = rh_row_text(thunk, "role");
  if (bar->finished == RH_NEVER)
    return RH_SEGMENT_STUCK;
  if (strcmp(role, "communication") == 0)
    return bar->arrived == RH_NEVER && track != &timeline->path ? RH_SEGMENT_CALL
                                                                : RH_SEGMENT_TRANSFER;
  if (strcmp(role, "waiting") == 0)
    return rh_row_is(thunk, "kind", "barrier") || rh_row_is(thunk, "kind", "lock")
               ? RH_SEGMENT_WAITING
               : RH_SEGMENT_IDLE;
  return strcmp(role, "host") == 0 ? RH_SEGMENT_HOST : RH_SEGMENT_COMPUTE;
}

static rh_segment segment_of(const rh_bar *bar, rh_segment_kind kind, rh_nanoseconds start,
                             rh_nanoseconds end) {
  rh_segment segment = {bar, kind, 1, bar->is_critical, start, end};
  segment.times[kind] = end - start;
  return segment;
}

// With `is_divided`, a call's waiting is a segment of its own.
static rh_status add_track(rh_timeline *timeline, const rh_track *track, bool is_divided,
                           rh_segments *segments) {
  for (size_t i = 0; i < track->bars.count && track->bars.items[i].started != RH_NEVER; i++) {
    const rh_bar *bar = &track->bars.items[i];
    const rh_segment_kind kind = kind_of(timeline, track, bar);
    const rh_nanoseconds end =
        kind == RH_SEGMENT_STUCK ? timeline->horizon : RH_MAX_OF(bar->finished, bar->started);
    const rh_nanoseconds arrived = kind == RH_SEGMENT_TRANSFER
                                       ? RH_MIN_OF(RH_MAX_OF(bar->arrived, bar->started), end)
                                       : bar->started;
    rh_segment segment = segment_of(bar, kind, arrived, end);
    if (arrived > bar->started && is_divided) {
      RH_TRY(RH_PUSH(&timeline->arena, *segments,
                     segment_of(bar, RH_SEGMENT_WAITING, bar->started, arrived)));
    } else if (arrived > bar->started) {
      segment.start = bar->started;
      segment.times[RH_SEGMENT_WAITING] = arrived - bar->started;
    }
    if ((kind != RH_SEGMENT_WAITING && kind != RH_SEGMENT_IDLE) || end > bar->started)
      RH_TRY(RH_PUSH(&timeline->arena, *segments, segment));
  }
  return RH_OK;
}

static int compare_starts(const void *first, const void *second) {
  const rh_segment *a = first, *b = second;
  return a->start != b->start ? RH_ORDER(a->start, b->start)
                              : RH_ORDER(a->bar->thunk, b->bar->thunk);
}

static rh_status show_until(rh_arena *arena, const rh_segment *shown, rh_nanoseconds start,
                            rh_nanoseconds end, rh_segments *flat) {
  if (flat->count) {
    rh_segment *last = &flat->items[flat->count - 1];
    if (last->bar == shown->bar && last->kind == shown->kind && last->end == start) {
      *last = segment_of(last->bar, last->kind, last->start, end);
      return RH_OK;
    }
  }
  return RH_PUSH(arena, *flat, segment_of(shown->bar, shown->kind, start, end));
}

// Of the segments of a kind that have started, the one that ends last runs for as long as any does.
static rh_status flatten(rh_arena *arena, const rh_segments *all, rh_segments *flat) {
  const rh_segment *latest[RH_SEGMENT_KINDS] = {0};
  size_t next = 0;
  for (rh_nanoseconds now = 0;;) {
    for (; next < all->count && all->items[next].start <= now; next++) {
      const rh_segment *started = &all->items[next];
      if (!latest[started->kind] || latest[started->kind]->end < started->end)
        latest[started->kind] = started;
    }
    const rh_segment *shown = NULL;
    for (int kind = 0; kind < RH_SEGMENT_KINDS; kind++)
      shown = latest[kind] && latest[kind]->end > now ? latest[kind] : shown;
    if (!shown && next == all->count)
      return RH_OK;
    rh_nanoseconds until = next < all->count ? all->items[next].start : INT64_MAX;
    if (shown) {
      until = RH_MIN_OF(until, shown->end);
      RH_TRY(show_until(arena, shown, now, until, flat));
    }
    now = until;
  }
}

rh_status rh_segments_of(rh_timeline *timeline, const rh_track *tracks, size_t track_count,
                         rh_segments *segments) {
  *segments = (rh_segments){0};
  if (track_count == 1)
    return add_track(timeline, tracks, false, segments);
  rh_segments all = {0};
  for (size_t t = 0; t < track_count; t++)
    RH_TRY(add_track(timeline, &tracks[t], true, &all));
  RH_SORT(all, compare_starts);
  return flatten(&timeline->arena, &all, segments);
}

rh_segment rh_summarise(const rh_segments *segments, size_t *at, rh_nanoseconds span) {
  assert(*at < segments->count);
  rh_segment summary = segments->items[(*at)++];
  rh_nanoseconds longest = summary.end - summary.start;
  for (; *at < segments->count; ++*at) {
    const rh_segment *next = &segments->items[*at];
    if (next->end - summary.start > span ||
        (next->kind == RH_SEGMENT_STUCK && *at + 1 == segments->count))
      break;
    if (next->end - next->start > longest) {
      longest = next->end - next->start;
      summary.bar = next->bar;
      summary.kind = next->kind;
    }
    summary.count++;
    summary.end = next->end;
    summary.is_critical |= next->is_critical;
    for (int kind = 0; kind < RH_SEGMENT_KINDS; kind++)
      summary.times[kind] += next->times[kind];
  }
  return summary;
}
