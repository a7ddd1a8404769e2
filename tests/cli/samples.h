// Small scenarios for the commands to work on.
#ifndef TESTS_CLI_SAMPLES_H
#define TESTS_CLI_SAMPLES_H

#include "support/database.h"
#include "support/json_match.h"

// sum.yaml passes, unless --set gives `sum` another value.
static inline void write_sum(void) {
  write_file("sum.yaml", "scenario: 1\n"
                         "params: {count: 4, sum: 3}\n"
                         "devices: 2\n"
                         "buffers: {x: {type: i32, count: count, init: device + 1}}\n"
                         "thunks:\n"
                         "  - all_reduce: {in: x, name: total}\n"
                         "expect: {buffers: {x: sum}}\n");
}

// hang.yaml deadlocks, which it does not expect.
static inline void write_hang(void) {
  write_file("hang.yaml", "scenario: 1\n"
                          "devices: 3\n"
                          "buffers: {x: {count: 1, init: 1}}\n"
                          "thunks:\n"
                          "  - all_reduce: {in: x, when: device != 1}\n");
}

#endif
