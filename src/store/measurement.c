#include "store/measurement.h"

#include "base/map.h"
#include "store/edit_runs.h"

// These parameters shift a time, but runs that differ in them are still worth comparing.
#define CIRCUMSTANCES                                                                    \
  "'$.gpus_per_node', '$.gpus_per_thread', '$.algorithm', '$.protocol', '$.aggregated'," \
  " '$.graph_launches', '$.blocking'"

typedef struct insertion {
  const char *id;
  const rh_measurement_record *measurement;
} insertion;

static rh_status insert(rh_statement *statement, void *state) {
  const insertion *in = state;
  const rh_measurement_record *m = in->measurement;
  rh_bind_integer(statement, (int64_t)m->bytes);
  rh_bind_real(statement, m->algbw);
  rh_bind_real(statement, m->busbw);
  rh_bind_real(statement, m->in_place_us);
  rh_bind_real(statement, m->wrong);
  rh_bind_positive(statement, m->iterations);
  rh_bind_text(statement, m->algorithm);
  rh_bind_text(statement, m->protocol);
  rh_bind_text(statement, m->fingerprint);
  rh_bind_text(statement, in->id);
  return rh_statement_run(statement);
}

rh_status rh_measurement_insert(const rh_store *store, const char *id,
                                const rh_measurement_record *measurement) {
  return rh_with_statement(
      store,
      "INSERT INTO measurements SELECT id, json_remove(parameters, " CIRCUMSTANCES
      "), ?, ?, ?, ?, CAST(? AS INTEGER), ?, ?, ?, ? FROM runs WHERE id = ?",
      insert, &(insertion){id, measurement});
}

rh_status rh_measurement_import(const rh_store *store, const rh_run_record *record, bool *is_new) {
  const char *fingerprint = record->measurement->fingerprint;
  // The id follows from the row, so that merging two databases that have it does not double it.
  const rh_key key = rh_key_of_text(fingerprint);
  const rh_key tag = rh_key_of_text(record->tag ? record->tag : "");
  const rh_uuid id = rh_uuid_of(key.high ^ tag.high, key.low ^ tag.low);
  json_t *known;
  RH_TRY(rh_select_with(
      store,
      "SELECT id, id = ?3 OR (id, ?2) IN (SELECT run_id, tag FROM tags WHERE run_id = id)"
      " AS is_same FROM runs WHERE (?2 IS NULL OR tag IS NULL OR is_same)"
      " AND id IN (SELECT run_id FROM measurements WHERE fingerprint = ?1)"
      " ORDER BY is_same DESC LIMIT 1",
      (const char *[]){fingerprint, record->tag, id.text}, 3, &known));
  const char *known_id = rh_row_text(json_array_get(known, 0), "id");
  *is_new = !known_id;
  const rh_status status = known_id ? rh_run_add_tags(store, known_id, record->tag)
                                    : rh_store_insert(store, record, &id);
  json_decref(known);
  return status;
}

rh_status rh_measurement_attach(const rh_store *store, json_t *run) {
  json_t *rows;
  RH_TRY(rh_select(store,
                   "SELECT subject, bytes, algbw, busbw, in_place_us, wrong, iterations, algorithm,"
                   " protocol FROM measurements WHERE run_id = ?1",
                   rh_row_text(run, "run"), NULL, &rows));
  json_t *measurement = json_incref(json_array_get(rows, 0));
  json_decref(rows);
  return measurement ? rh_json_set(run, "measurement", measurement) : RH_OK;
}
