// Scenarios that several suites of this folder run.
#ifndef TESTS_REAL_SAMPLES_H
#define TESTS_REAL_SAMPLES_H

#include "support/virtual.h"

#define SUM SCENARIO_ON(2, "thunks: [all_reduce: {in: x}]\nexpect: {buffers: {x: 3}}\n")

#define SEND_SEND                                       \
  SCENARIO_ON(2, "thunks:\n"                            \
                 "  - send: {in: x, peer: 1 - rank}\n"  \
                 "  - recv: {out: y, peer: 1 - rank}\n" \
                 "expect: {outcome: deadlock}\n")

// Past one part of a message, and no multiple of it. A part in the wrong place changes the values.
#define LARGE                                                   \
  "scenario: 1\ndevices: 2\n"                                   \
  "buffers: {x: {type: i64, count: device * (2MiB + 3) + 1}}\n" \
  "thunks:\n"                                                   \
  "  - fill: {out: x, value: 7}\n"                              \
  "  - fill: {out: \"x[2MiB - 1:]\", value: i, when: device == 1}\n"

#endif
