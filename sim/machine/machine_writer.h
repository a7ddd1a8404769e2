// Lists the contents of a machine in the order of its file, and writes that file.
#ifndef RH_SIM_MACHINE_MACHINE_WRITER_H
#define RH_SIM_MACHINE_MACHINE_WRITER_H

#include "sim/machine/parameters.h"

// Receives the entries of the top-level map, but for `machine` and `name`. In a list the key is
// NULL.
typedef struct rh_machine_visitor {
  void (*open)(void *state, const char *key, rh_node_form form);
  void (*close)(void *state, rh_node_form form);
  void (*parameter)(void *state, const rh_parameter *parameter);
  void (*number)(void *state, const char *key, double value);
  void (*text)(void *state, const char *key, const char *value);
} rh_machine_visitor;

void rh_machine_visit(const rh_machine *machine, const rh_machine_visitor *visitor, void *state);

// The machine's file, in `arena`. A parameter that differs from `base` has a comment that says so.
// `heading` is as for rh_emitter_start.
rh_status rh_machine_write(rh_arena *arena, const rh_machine *machine, const rh_machine *base,
                           const char *heading, const char **text);

#endif
