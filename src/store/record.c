#include "store/record.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"
#include "runtime/job/job.h"
#include "store/bulk_insert.h"
#include "store/edit_runs.h"
#include "store/fallback_store.h"
#include "store/git/git_state.h"
#include "store/measurement.h"
#include "store/profile.h"
#include "store/record_breakdown.h"
#include "store/record_lists.h"
#include "store/record_ops.h"

typedef struct writer {
  const rh_run_record *record;
  const rh_result *result;
  const char *id;
  rh_short_string scenario_hash;
  rh_arena scratch;
  rh_kept_ops ops;
} writer;

rh_uuid rh_uuid_of(uint64_t high, uint64_t low) {
  rh_uuid id;
  snprintf(id.text, sizeof id.text,
           "%08" PRIx64 "-%04" PRIx64 "-4%03" PRIx64 "-%04" PRIx64 "-%012" PRIx64, high >> 32,
           high >> 16 & 0xffff, high & 0xfff, 0x8000 | low >> 50, low & 0xffffffffffff);
  return id;
}

rh_uuid rh_random_uuid(void) {
  uint64_t bits[2];
  sqlite3_randomness(sizeof bits, bits);
  return rh_uuid_of(bits[0], bits[1]);
}

// Takes ownership of `json`.
static void bind_json(rh_statement *statement, json_t *json) {
  char *text = json_dumps(json, JSON_SORT_KEYS | JSON_REAL_PRECISION(15));
  if (!text)
    statement->code = SQLITE_NOMEM;
  rh_bind_text(statement, text);
  free(text);
  json_decref(json);
}

static json_t *parameters_of(const rh_job *job) {
  json_t *parameters = json_object();
  for (size_t i = 0; job && i < job->parameter_count; i++) {
    const rh_constant *parameter = job->constants.all.items[i];
    rh_number number = parameter->value;
    rh_number_make_whole(&number);
    json_t *value = number.kind == RH_NUMBER_INTEGER ? json_integer(number.integer)
                    : number.kind == RH_NUMBER_REAL && isfinite(number.real)
                        ? json_real(number.real)
                        : json_string(rh_format_number(number, 17).text);
    if (json_object_set_new(parameters, parameter->name, value) != 0) {
      json_decref(parameters);
      return NULL;
    }
  }
  return parameters;
}

// Names the parameters that were set, or else those that were derived.
static json_t *parameter_names(const rh_job *job, bool wants_set) {
  json_t *names = json_array();
  for (size_t i = 0; job && i < job->parameter_count; i++) {
    const rh_constant *parameter = job->constants.all.items[i];
    if ((wants_set ? parameter->is_set : parameter->is_derived) &&
        json_array_append_new(names, json_string(parameter->name)) != 0) {
      json_decref(names);
      return NULL;
    }
  }
  return names;
}

static json_t *keys_of(json_t *object) {
  json_t *keys = json_array();
  for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
    if (json_array_append_new(keys, json_string(json_object_iter_key(at))) != 0) {
      json_decref(keys);
      return NULL;
    }
  }
  return keys;
}

static json_t *hardware(void) {
  struct utsname system = {0};
  uname(&system);
  return json_pack("{s:s, s:s, s:s, s:I}", "system", system.sysname, "kernel", system.release,
                   "architecture", system.machine, "cores",
                   (json_int_t)sysconf(_SC_NPROCESSORS_ONLN));
}

static json_t *with_environment(json_t *own, const rh_run_record *record, const char *key) {
  json_object_update(own, json_object_get(record->environment, key));
  return own;
}

static rh_status insert_scenario(rh_statement *statement, void *state) {
  const writer *w = state;
  rh_bind_text(statement, w->scenario_hash.text);
  RH_TRY(rh_store_check(
      statement->store,
      sqlite3_bind_text64(statement->handle, 2, w->record->source, w->record->source_size,
                          SQLITE_STATIC, w->record->source_is_utf16 ? SQLITE_UTF16 : SQLITE_UTF8)));
  return rh_statement_run(statement);
}

// Every digit is kept, so that the stored machine simulates the same.
static void bind_machine(rh_statement *statement, const json_t *machine) {
  char *text = machine ? json_dumps(machine, JSON_REAL_PRECISION(17)) : NULL;
  if (machine && !text)
    statement->code = SQLITE_NOMEM;
  rh_bind_text(statement, text);
  free(text);
}

static void bind_range(rh_statement *statement, const rh_run_record *record) {
  const rh_measurement_record *measured = record->measurement;
  const rh_result *result = record->result;
  const rh_answers *answers = result->outcome == RH_OUTCOME_COMPLETED ? result->answers : NULL;
  if (measured) {
    rh_bind_real(statement, measured->time_high_us > 0 ? measured->time_low_us : NAN);
    rh_bind_real(statement, measured->time_high_us > 0 ? measured->time_high_us : NAN);
    return;
  }
  rh_bind_time(statement, answers ? answers->time_low : RH_NEVER);
  rh_bind_time(statement, answers ? answers->time_high : RH_NEVER);
}

static rh_status insert_run(rh_statement *statement, void *state) {
  const writer *w = state;
  const rh_run_record *record = w->record;
  const rh_result *result = w->result;
  const rh_measurement_record *measured = record->measurement;
  const rh_labels *labels = &statement->store->labels;
  const rh_git_state git = rh_git_state_of(record->path);
  const rh_verdict verdict = record->search      ? record->search->conclusion
                             : record->diagnosis ? record->diagnosis->conclusion
                                                 : rh_result_verdict(result);
  rh_bind_text(statement, w->id);
  rh_bind_text(statement, labels->tag_count ? labels->tags[0] : record->tag);
  rh_bind_text(statement, record->scenario);
  rh_bind_text(statement, record->source ? w->scenario_hash.text : NULL);
  rh_bind_text(statement, record->path);
  bind_json(statement, measured         ? json_incref(measured->parameters)
                       : record->layout ? json_incref(record->layout->parameters)
                                        : parameters_of(record->job));
  rh_bind_text(statement, record->backend);
  rh_bind_integer(statement, record->seed);
  bind_machine(statement, record->machine);
  rh_bind_text(statement, record->machine_name);
  rh_bind_integer(statement, result->device_count);
  rh_bind_text(statement,
               record->diagnosis ? record->diagnosis->verdict : rh_outcome_name(result->outcome));
  rh_bind_text(statement, result->message);
  rh_bind_integer(statement, verdict == RH_PASSED);
  rh_bind_text(statement, rh_clock_name(result->clock));
  if (measured && !isnan(measured->time_us))
    rh_bind_real(statement, measured->time_us);
  else
    rh_bind_time(statement, rh_result_time(result));
  rh_bind_time(statement, result->first_start);
  rh_bind_integer(statement, (int64_t)result->op_total);
  rh_bind_text(statement, *w->ops.sample.text ? w->ops.sample.text : NULL);
  bind_json(statement, with_environment(json_pack("{s:s, s:s}", "rehearse", RH_VERSION, "sqlite",
                                                  sqlite3_libversion()),
                                        record, "versions"));
  const bool ran_here = record->source && !record->profile;
  bind_json(statement, with_environment(ran_here ? hardware() : json_object(), record, "hardware"));
  rh_bind_text(statement, rh_verdict_name(verdict));
  rh_bind_text(statement, record->file);
  bind_json(statement, record->options ? json_incref(record->options) : json_object());
  bind_range(statement, record);
  bind_json(statement,
            record->layout ? keys_of(record->layout->layout) : parameter_names(record->job, true));
  bind_json(statement, parameter_names(record->layout ? NULL : record->job, false));
  rh_bind_text(statement, *git.commit ? git.commit : NULL);
  rh_bind_real(statement, git.knows_dirty ? (double)git.is_dirty : NAN);
  rh_bind_text(statement, *labels->batch.text ? labels->batch.text : NULL);
  return rh_statement_run(statement);
}

static rh_status insert_search(rh_statement *statement, void *state) {
  const writer *w = state;
  const rh_search_record *search = w->record->search;
  rh_bind_text(statement, w->id);
  rh_bind_text(statement, search->verdict);
  rh_bind_integer(statement, (int64_t)search->schedules);
  rh_bind_text(statement, search->caveat);
  bind_json(statement, search->warnings ? json_incref(search->warnings) : json_array());
  return rh_statement_run(statement);
}

static rh_status insert_layout(rh_statement *statement, void *state) {
  const writer *w = state;
  const rh_layout_record *layout = w->record->layout;
  rh_bind_text(statement, w->id);
  rh_bind_real(statement, layout->tokens_per_second);
  rh_bind_real(statement, layout->mfu);
  rh_bind_integer(statement, layout->peak_bytes);
  rh_bind_integer(statement, layout->gpu_bytes);
  return rh_statement_run(statement);
}

// Each table comes after those that it refers to.
static rh_status insert_all(const rh_store *store, writer *w) {
  const rh_result *result = w->result;
  RH_TRY(rh_choose_ops(&w->scratch, w->record, &w->ops));
  if (w->record->source)
    RH_TRY(rh_with_statement(store, "INSERT OR IGNORE INTO scenarios VALUES (?, ?)",
                             insert_scenario, w));
  RH_TRY(rh_with_statement(
      store,
      "INSERT INTO runs VALUES (?, strftime('%Y-%m-%dT%H:%M:%fZ'), ?, ?, ?, ?, ?, "
      "?, ?, json_set(?, '$.name', ?), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,"
      " ?, ?, ?)",
      insert_run, w));
  if (store->labels.tag_count)
    RH_TRY(rh_run_add_tags(store, w->id, w->record->tag));
  RH_TRY(rh_record_lists(store, w->id, result, w->ops.device_totals));
  RH_TRY(rh_record_ops(store, w->id, &w->ops));
  if (w->record->measurement)
    RH_TRY(rh_measurement_insert(store, w->id, w->record->measurement));
  if (w->record->profile)
    RH_TRY(rh_profile_insert(store, w->id, w->record->profile));
  if (w->record->layout)
    RH_TRY(
        rh_with_statement(store, "INSERT INTO layouts VALUES (?, ?, ?, ?, ?)", insert_layout, w));
  if (w->record->search)
    RH_TRY(
        rh_with_statement(store, "INSERT INTO searches VALUES (?, ?, ?, ?, ?)", insert_search, w));
  return result->answers ? rh_record_breakdown(store, w->id, result, w->record->keeps_all) : RH_OK;
}

rh_status rh_store_insert(const rh_store *store, const rh_run_record *record, const rh_uuid *id) {
  const rh_key hash = rh_key_of_bytes(record->source, record->source_size, 0);
  writer w = {record, record->result, id->text,
              .scenario_hash = rh_format("%016" PRIx64 "%016" PRIx64, hash.high, hash.low)};
  const rh_status status = insert_all(store, &w);
  rh_arena_free(&w.scratch);
  return status;
}

static rh_status write_record(const rh_store *store, const void *subject) {
  const rh_named_record *named = subject;
  // These rows refer only to what the same transaction wrote, so none needs looking up.
  sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_FKEY, false, NULL);
  rh_status status = rh_store_begin(store);
  if (!rh_failed(status))
    status = rh_store_end(store, rh_store_insert(store, named->record, named->id));
  sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_FKEY, true, NULL);
  return status;
}

rh_status rh_store_record(rh_store *store, const rh_run_record *record, rh_uuid *id) {
  *id = rh_random_uuid();
  return rh_store_write_or_fall_back(store, write_record, &(rh_named_record){record, id});
}
