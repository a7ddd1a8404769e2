// What one row of a page's timeline draws: ops, or summaries of those that are too many to draw.
#ifndef RH_REPORT_HTML_SEGMENTS_H
#define RH_REPORT_HTML_SEGMENTS_H

#include "report/timeline.h"

// Where a row has several of these at once, it shows the last. scripts/timeline.js has this order.
typedef enum rh_segment_kind {
  RH_SEGMENT_IDLE, // until other work of its own device has ended
  RH_SEGMENT_HOST,
  RH_SEGMENT_WAITING, // for other devices
  RH_SEGMENT_STUCK,
  RH_SEGMENT_CALL, // a transfer and its waiting, which a real backend cannot tell apart
  RH_SEGMENT_TRANSFER,
  RH_SEGMENT_COMPUTE,
  RH_SEGMENT_KINDS,
} rh_segment_kind;

typedef struct rh_segment {
  const rh_bar *bar;    // of a summary, its longest op
  rh_segment_kind kind; // in which that op ends
  uint32_t count;       // of ops; a summary has more than one
  bool is_critical;
  rh_nanoseconds start;
  rh_nanoseconds end;
  rh_nanoseconds times[RH_SEGMENT_KINDS];
} rh_segment;

// They are in order, and none overlaps another.
typedef RH_VECTOR(rh_segment) rh_segments;

// Gives a segment for each op of one track that started, but for waits that took no time. Of
// several tracks it gives what they mainly did at each moment. All lives in the timeline's arena.
rh_status rh_segments_of(rh_timeline *timeline, const rh_track *tracks, size_t track_count,
                         rh_segments *segments);

// Sums up the segments from `*at` on that lie within `span`, or takes just one, and moves `*at`
// past them. An op that never finished stays apart.
rh_segment rh_summarise(const rh_segments *segments, size_t *at, rh_nanoseconds span);

#endif
