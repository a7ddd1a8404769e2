// Assertions that hold on both kinds of virtual GPU: the mock and the simulator.
#ifndef TESTS_SUPPORT_VIRTUAL_H
#define TESTS_SUPPORT_VIRTUAL_H

#include "support/rehearsal.h"

// A scenario whose `text` starts at line 4, with buffers to pass around. On each device, x starts
// as device + 1, and y and z as 0.
#define SCENARIO_ON(devices, text)                                                            \
  "scenario: 1\ndevices: " #devices "\n"                                                      \
  "buffers: {x: {type: i32, count: 2, init: device + 1}, y: {type: i32, count: 2, init: 0}, " \
  "z: {type: i32, count: 2, init: 0}}\n" text

// The same for a job whose connections are made, so that no first call blocks its host.
#define CONNECTED "runtime_connect: false, first_use_blocks_host: false"
#define WARM_SCENARIO_ON(devices, text) SCENARIO_ON(devices, text "\nassume: {" CONNECTED "}\n")

// Enough for small scenarios, so that a test that would run away fails soon.
extern const rh_limits small_limits;

// The run meets the scenario's `expect`, under several seeds and within `small_limits`.
void assert_always_passes(const char *scenario);

// The first finding of that kind, within `small_limits`, reads exactly `report`, which may leave
// out a hang's verdict.
void assert_report(const char *scenario, rh_finding_kind kind, const char *report);

// The run ends with that outcome, and `part` is in its message.
void assert_stops(const char *scenario, rh_limits limits, rh_outcome outcome, const char *part);

#endif
