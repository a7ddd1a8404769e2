// The mock's collectives, with a log of the cliques that each device had made.
#ifndef TESTS_RUNTIME_SPY_H
#define TESTS_RUNTIME_SPY_H

#include "stage.h"

typedef struct spy {
  rh_collectives collectives;
  rh_collectives_table table;
  rh_run_options options;  // these choose the spy
  rh_short_string logs[8]; // by device: "create [0,1,2,3]; split [0,1]"
  size_t id_count;         // of the latest making, and the first byte of its first id
  uint8_t id_byte;
} spy;

static inline void note_making(spy *agent, const char *verb, const rh_clique_plan *plan) {
  agent->id_count = plan->ids.count;
  agent->id_byte = plan->ids.count ? plan->ids.ids[0].bytes[0] : 0;
  for (uint32_t i = 0; i < plan->key.local_count; i++) {
    rh_short_string *made = &agent->logs[plan->ranks[i].device->id.value];
    *made = rh_format("%s%s%s %s", made->text, *made->text ? "; " : "", verb,
                      list_phrase(plan->key.devices).text);
  }
}

static inline rh_status spy_on_create(rh_collectives *collectives, const rh_clique_plan *plan,
                                      rh_completion *done) {
  note_making(collectives->state, "create", plan);
  return rh_collectives_create(mock_collectives(), plan, done);
}

static inline rh_status spy_on_split(rh_collectives *collectives, const rh_clique_plan *plan,
                                     rh_completion *done) {
  note_making(collectives->state, "split", plan);
  return rh_collectives_split(mock_collectives(), plan, done);
}

static inline void plant(spy *agent) {
  *agent = (spy){.collectives = {&agent->table, "spy", stage.backend, agent},
                 .table = *mock_collectives()->table,
                 .options.collectives = &agent->collectives};
  agent->table.create = spy_on_create;
  agent->table.split = spy_on_split;
}

#define assert_cliques_made(agent, device, expected) \
  assert_string_equal((agent).logs[device].text, expected)

#endif
