// Segments of random tracks, against what happens in each nanosecond.
#include "report/html/segments.h"

#include "base/map.h"
#include "support/database.h"

enum {
  LENGTH = 200,
  MOST_TRACKS = 4,
  NOTHING = -1,
};

typedef struct example {
  rh_timeline timeline;
  rh_track tracks[MOST_TRACKS];
  size_t track_count;
  int kinds[LENGTH]; // the last of those that run in each nanosecond
  uint64_t random;
} example;

static int64_t below(example *e, int64_t limit) {
  return (int64_t)(rh_mix(++e->random) % (uint64_t)limit);
}

static void add_bars(example *e, rh_track *track) {
  static const int kinds[] = {RH_SEGMENT_COMPUTE, RH_SEGMENT_TRANSFER, RH_SEGMENT_IDLE,
                              RH_SEGMENT_WAITING, RH_SEGMENT_HOST};
  for (rh_nanoseconds now = below(e, 9); now < LENGTH - 30; now += below(e, 2) * below(e, 9)) {
    rh_bar bar = {.thunk = (uint32_t)below(e, RH_LENGTH(kinds)), .started = now};
    bar.arrived = now + (kinds[bar.thunk] == RH_SEGMENT_TRANSFER ? below(e, 9) : 0);
    for (bar.finished = bar.arrived + below(e, 20); now < bar.finished; now++)
      e->kinds[now] =
          RH_MAX_OF(e->kinds[now], now < bar.arrived ? RH_SEGMENT_WAITING : kinds[bar.thunk]);
    assert_ok(RH_PUSH(&e->timeline.arena, track->bars, bar));
  }
}

static void make_example(example *e, uint64_t seed) {
  *e = (example){.random = seed << 32, .track_count = 1 + seed % MOST_TRACKS};
  e->timeline.thunks = json_pack("[{s:s}, {s:s}, {s:s, s:s}, {s:s, s:s}, {s:s}]", "role", "compute",
                                 "role", "communication", "role", "waiting", "kind", "sync", "role",
                                 "waiting", "kind", "barrier", "role", "host");
  for (size_t i = 0; i < LENGTH; i++)
    e->kinds[i] = NOTHING;
  for (size_t t = 0; t < e->track_count; t++)
    add_bars(e, &e->tracks[t]);
}

static void assert_times(const example *e, const rh_segment *segment) {
  rh_nanoseconds times[RH_SEGMENT_KINDS] = {0};
  for (rh_nanoseconds now = segment->start; now < segment->end; now++)
    if (e->kinds[now] != NOTHING)
      times[e->kinds[now]]++;
  assert_memory_equal(times, segment->times, sizeof times);
}

static void summaries_hold_all_of_the_time(void **state) {
  for (uint64_t seed = 0; seed < 400; seed++) {
    example e;
    rh_segments segments;
    make_example(&e, seed);
    assert_ok(rh_segments_of(&e.timeline, e.tracks, e.track_count, &segments));
    const rh_nanoseconds span = below(&e, 2) ? below(&e, LENGTH) : -1;
    rh_nanoseconds now = 0;
    rh_nanoseconds count = 0;
    for (size_t at = 0; at < segments.count; count++) {
      const rh_segment summary = rh_summarise(&segments, &at, span);
      assert_true(summary.start >= now);
      assert_true(summary.count == 1 || summary.end - summary.start <= span);
      assert_times(&e, &(rh_segment){.start = now, .end = summary.start});
      assert_times(&e, &summary);
      now = summary.end;
    }
    assert_times(&e, &(rh_segment){.start = now, .end = LENGTH});
    assert_true(span <= 0 || count <= 2 * (LENGTH / span + 1));
    rh_timeline_free(&e.timeline);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(summaries_hold_all_of_the_time)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
