#include "store/profile.h"

#include "base/map.h"
#include "base/units.h"
#include "store/bulk_insert.h"
#include "store/edit_runs.h"
#include "store/fallback_store.h"

static rh_status bind_note(rh_statement *statement, void *state, size_t row) {
  const rh_profile_record *profile = state;
  rh_bind_integer(statement, (int64_t)row);
  rh_bind_static_text(statement, profile->notes[row]);
  return RH_OK;
}

static rh_status bind_step(rh_statement *statement, void *state, size_t row) {
  const rh_measured_step *step = &((const rh_profile_record *)state)->measured->steps.items[row];
  rh_bind_integer(statement, step->number);
  rh_bind_time(statement, step->time);
  return RH_OK;
}

static rh_status bind_transfer(rh_statement *statement, void *state, size_t row) {
  const rh_measured_transfer *transfer =
      &((const rh_profile_record *)state)->measured->transfers.items[row];
  rh_bind_integer(statement, (int64_t)row);
  rh_bind_static_text(statement, rh_thunk_kind_name(transfer->kind));
  rh_bind_static_text(statement, rh_type_name(transfer->type));
  rh_bind_integer(statement, (int64_t)transfer->bytes);
  rh_bind_integer(statement, transfer->ranks);
  rh_bind_integer(statement, transfer->ranks_per_node);
  rh_bind_integer(statement, transfer->gpus_per_node);
  rh_bind_integer(statement, (int64_t)transfer->calls);
  rh_bind_time(statement, transfer->time);
  return RH_OK;
}

static rh_status bind_arrivals(rh_statement *statement, void *state, size_t row) {
  const rh_arrivals *arrivals = &((const rh_profile_record *)state)->measured->arrivals.items[row];
  rh_bind_integer(statement, arrivals->device.value);
  rh_bind_integer(statement, (int64_t)arrivals->calls);
  rh_bind_integer(statement, (int64_t)arrivals->came_last);
  rh_bind_real(statement, arrivals->delay / 1000);
  rh_bind_real(statement, arrivals->waiting / 1000);
  return RH_OK;
}

rh_status rh_profile_insert(const rh_store *store, const char *id,
                            const rh_profile_record *profile) {
  rh_profile_record own = *profile;
  const rh_rows tables[] = {{"notes", 2, own.note_count, bind_note},
                            {"steps", 2, own.measured->steps.count, bind_step},
                            {"transfers", 9, own.measured->transfers.count, bind_transfer},
                            {"arrivals", 5, own.measured->arrivals.count, bind_arrivals}};
  return rh_insert_rows(store, id, tables, RH_LENGTH(tables), &own);
}

static rh_status renew_or_insert(const rh_store *store, const rh_run_record *record,
                                 const rh_uuid *id) {
  size_t renewed = 0;
  RH_TRY(rh_count_rows(
      store,
      "UPDATE runs SET recorded_at = strftime('%Y-%m-%dT%H:%M:%fZ') WHERE id = ?1 RETURNING 1",
      id->text, NULL, &renewed));
  return renewed ? rh_run_add_tags(store, id->text, record->tag)
                 : rh_store_insert(store, record, id);
}

static rh_status write_record(const rh_store *store, const void *subject) {
  const rh_named_record *named = subject;
  RH_TRY(rh_store_begin(store));
  return rh_store_end(store, renew_or_insert(store, named->record, named->id));
}

rh_status rh_profile_record_run(rh_store *store, const rh_run_record *record, rh_uuid *id) {
  uint64_t times = rh_key_of_text(record->tag ? record->tag : "").low;
  for (size_t i = 0; i < record->result->ops.count; i++)
    times = rh_mix(rh_mix(times + (uint64_t)record->result->ops.items[i].started) +
                   (uint64_t)record->result->ops.items[i].finished);
  const rh_key key = rh_key_of_bytes(record->source, record->source_size, times);
  *id = rh_uuid_of(key.high, key.low);
  return rh_store_write_or_fall_back(store, write_record, &(rh_named_record){record, id});
}

static rh_status attach_notes(json_t *run, json_t *rows) {
  json_t *notes = json_array();
  rh_status status = rh_json_set(run, "notes", notes);
  for (size_t i = 0; !rh_failed(status) && i < json_array_size(rows); i++)
    status = rh_json_append(notes, json_incref(json_object_get(json_array_get(rows, i), "note")));
  json_decref(rows);
  return status;
}

// The latest device is a straggler if it cost the run this share of its time, and this many times
// what the typical device did. Some device is always last.
#define STRAGGLER_SHARE 0.01
#define STRAGGLER_FACTOR 2

static double delay_of(const json_t *arrivals, size_t index) {
  return rh_row_number(json_array_get(arrivals, index), "delay_us");
}

static json_t *straggler_of(const json_t *run, const json_t *arrivals) {
  const double delay = delay_of(arrivals, 0);
  const bool stands_out =
      delay > STRAGGLER_SHARE * rh_row_number(run, "time_us") &&
      delay > STRAGGLER_FACTOR * delay_of(arrivals, json_array_size(arrivals) / 2);
  return stands_out ? json_incref(json_object_get(json_array_get(arrivals, 0), "device"))
                    : json_null();
}

rh_status rh_profile_attach(const rh_store *store, json_t *run) {
  const char *id = rh_row_text(run, "run");
  json_t *rows;
  RH_TRY(rh_select(store, "SELECT note FROM notes WHERE run_id = ?1 ORDER BY sequence", id, NULL,
                   &rows));
  RH_TRY(attach_notes(run, rows));
  RH_TRY(rh_select(store, "SELECT step, time_us FROM steps WHERE run_id = ?1 ORDER BY step", id,
                   NULL, &rows));
  RH_TRY(rh_json_set(run, "steps", rows));
  RH_TRY(rh_select(store,
                   "SELECT device, calls, came_last, delay_us, waiting_us FROM arrivals"
                   " WHERE run_id = ?1 ORDER BY delay_us DESC, device",
                   id, NULL, &rows));
  RH_TRY(rh_json_set(run, "arrivals", rows));
  return rh_json_set(run, "straggler", straggler_of(run, rows));
}

static uint64_t whole_of(const json_t *row, const char *column) {
  return (uint64_t)rh_row_integer(row, column);
}

static rh_status read_transfer(const json_t *row, rh_measured_transfer *transfer) {
  *transfer = (rh_measured_transfer){.bytes = whole_of(row, "bytes"),
                                     .ranks = (uint32_t)whole_of(row, "ranks"),
                                     .ranks_per_node = (uint32_t)whole_of(row, "ranks_per_node"),
                                     .gpus_per_node = (uint32_t)whole_of(row, "gpus_per_node"),
                                     .calls = whole_of(row, "calls"),
                                     .time = rh_time_of(1000 * rh_row_number(row, "time_us"))};
  while (transfer->kind < RH_THUNK_KIND_COUNT &&
         strcmp(rh_thunk_kind_name(transfer->kind), rh_row_text(row, "kind")) != 0)
    transfer->kind++;
  return transfer->kind < RH_THUNK_KIND_COUNT
             ? rh_type_parse(rh_row_text(row, "type"), &transfer->type)
             : RH_FAIL(RH_INVALID_ARGUMENT, "a row of 'transfers' has an unknown kind");
}

rh_status rh_profile_read_transfers(const rh_store *store, const char *id, rh_arena *arena,
                                    rh_measured_transfers *transfers) {
  json_t *rows;
  RH_TRY(rh_select(store,
                   "SELECT * FROM transfers WHERE run_id = ?1 AND time_us > 0 AND bytes > 0"
                   " AND ranks BETWEEN 2 AND 1048576 AND ranks_per_node BETWEEN 1 AND ranks"
                   " AND gpus_per_node BETWEEN ranks_per_node AND 1048576 ORDER BY sequence",
                   id, NULL, &rows));
  rh_status status = RH_OK;
  for (size_t i = 0; !rh_failed(status) && i < json_array_size(rows); i++) {
    rh_measured_transfer transfer;
    status = read_transfer(json_array_get(rows, i), &transfer);
    if (!rh_failed(status))
      status = RH_PUSH(arena, *transfers, transfer);
  }
  json_decref(rows);
  return status;
}
