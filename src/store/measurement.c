#include "store/measurement.h"

#include "base/map.h"
#include "store/statement.h"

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

#define OF_FINGERPRINT " id IN (SELECT run_id FROM measurements WHERE fingerprint = ?1)"

rh_status rh_measurement_import(const rh_store *store, const rh_run_record *record, bool *is_new) {
  const char *fingerprint = record->measurement->fingerprint;
  // The id follows from the row, so that merging two databases that have it does not double it.
  const rh_key key = rh_key_of_text(fingerprint);
  const rh_key tag = rh_key_of_text(record->tag ? record->tag : "");
  const rh_uuid id = rh_uuid_of(key.high ^ tag.high, key.low ^ tag.low);
  size_t known = 0;
  RH_TRY(rh_count_rows(store,
                       "SELECT 1 FROM runs WHERE (?2 IS NULL OR tag = ?2) AND" OF_FINGERPRINT,
                       fingerprint, record->tag, &known));
  RH_TRY(rh_count_rows(store, "SELECT 1 FROM runs WHERE id = ?1", id.text, NULL, &known));
  if (!known)
    RH_TRY(rh_count_rows(
        store, "UPDATE runs SET tag = ?2 WHERE tag IS NULL AND" OF_FINGERPRINT " RETURNING 1",
        fingerprint, record->tag, &known));
  *is_new = !known;
  return known ? RH_OK : rh_store_insert(store, record, &id);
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
