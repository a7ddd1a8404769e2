// Imports small modules, and asks what their runs did.
#ifndef TESTS_HLO_MODULES_H
#define TESTS_HLO_MODULES_H

#include "support/database.h"
#include "support/json_match.h"

#define REDUCER(name, type, opcode)                                                      \
  name " {\n a = " type "[] parameter(0)\n b = " type "[] parameter(1)\n ROOT c = " type \
       "[] " opcode "(a, b)\n}\n"
#define SUM REDUCER("sum", "f32", "add")
#define HEADER(counts) "HloModule m, is_scheduled=true" counts "\n"
#define FOUR HEADER(", num_partitions=4")

// Leaves the scenario in s.yaml.
static inline reply import_module(const char *text) {
  write_file("m.hlo", text);
  return shell_expecting(0, "rehearse import m.hlo -o s.yaml --json");
}

static inline const char *scenario_text(void) {
  return shell_expecting(0, "cat s.yaml").out;
}

// Forgets earlier runs. A race or any other finding fails it.
static inline void run_scenario(const char *options) {
  shell_expecting(0, "rm -rf results; rehearse run s.yaml --record all %s", options);
}

#endif
