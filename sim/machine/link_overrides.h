// The lists in a machine file that override its uniform topology: `nic.of_gpu` and `links`.
#ifndef RH_SIM_MACHINE_LINK_OVERRIDES_H
#define RH_SIM_MACHINE_LINK_OVERRIDES_H

#include "sim/machine/machine.h"

typedef struct rh_machine_reader {
  rh_arena *arena;
  const rh_document *document;
  const rh_constants *constants;
  rh_machine *machine;
  const rh_context *context;
} rh_machine_reader;

// Reads a rate per second, which must be above 0 unless `may_be_zero`. `what` names it in messages.
rh_status rh_read_rate(const rh_constants *constants, const char *text, const char *what,
                       bool may_be_zero, double *value);

// Call it once the parameters of `map` are read, since it checks the lists against them.
rh_status rh_link_overrides_read(const rh_machine_reader *r, const rh_node *map);

// The key under which an entry of `links` has the number of a link of this kind.
const char *rh_link_key(rh_link_kind kind);

#endif
