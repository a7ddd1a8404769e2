#include "report/html/predictions.h"

#include "compare/transfers.h"
#include "report/html/json.h"
#include "store/profile.h"

enum {
  TRANSFERS_ROOM = 24 << 10
};

// Jobs in folders of one name share it, so a simulated run takes the real one whose scenario it
// has word for word, if there is one. Those with the real run's own parameters come first.
static const char select_pairs[] =
    "WITH chosen AS MATERIALIZED (SELECT *, rowid AS place FROM runs WHERE outcome = 'completed'"
    " AND id IN (SELECT value FROM json_each(?1))),"
    " real AS MATERIALIZED (SELECT * FROM chosen WHERE backend = '" RH_PROFILER_BACKEND "')"
    " SELECT measured, predicted, scenario, parameters, machine, measured_us, predicted_us, "
    "is_edited FROM"
    " (SELECT real.id AS measured, sim.id AS predicted, substr(scenario, 1, 200) AS scenario,"
    " sim.parameters, sim.machine, real.time_us AS measured_us, sim.time_us AS predicted_us,"
    " real.scenario_hash IS NOT sim.scenario_hash AS is_edited, sim.place,"
    " real.parameters = sim.parameters AS is_plain, row_number() OVER (PARTITION BY sim.id"
    " ORDER BY real.scenario_hash IS sim.scenario_hash DESC, real.recorded_at DESC) AS closeness"
    " FROM real JOIN chosen AS sim USING (scenario) WHERE sim.clock = 'simulated')"
    " WHERE closeness = 1 ORDER BY is_plain DESC, place DESC LIMIT 6";

rh_status rh_page_add_predictions(const rh_store *store, const char *ids, json_t *data) {
  RH_TRY(rh_page_select(store, select_pairs, ids, data, "predictions"));
  const json_t *pairs = json_object_get(data, "predictions");
  for (size_t i = 0; i < json_array_size(pairs); i++) {
    json_t *pair = json_array_get(pairs, i);
    RH_TRY(rh_compare_transfers(store, rh_row_text(pair, "measured"),
                                rh_row_text(pair, "predicted"), pair));
    json_t *transfers = json_object_get(pair, "transfers");
    RH_TRY(
        rh_json_set(pair, "transfer_count", json_integer((json_int_t)json_array_size(transfers))));
    rh_page_trim(transfers, TRANSFERS_ROOM);
  }
  return RH_OK;
}
