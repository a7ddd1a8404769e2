#include "results/record.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/element.h"
#include "base/ranges.h"
#include "base/text.h"
#include "results/measurement.h"
#include "results/record_answers.h"
#include "results/rows.h"
#include "results/spare.h"
#include "runtime/job.h"

enum {
  PREVIEW_ELEMENTS = 8
};

typedef struct writer {
  const rh_run_record *record;
  const rh_result *result;
  const char *id;
  rh_phrase scenario_hash;
  rh_arena scratch;
  rh_iteration_memo iteration;
} writer;

rh_uuid rh_uuid_of(uint64_t high, uint64_t low) {
  const uint64_t bits[] = {high, low};
  rh_uuid id;
  snprintf(id.text, sizeof id.text,
           "%08" PRIx64 "-%04" PRIx64 "-4%03" PRIx64 "-%04" PRIx64 "-%012" PRIx64, bits[0] >> 32,
           bits[0] >> 16 & 0xffff, bits[0] & 0xfff, 0x8000 | bits[1] >> 50,
           bits[1] & 0xffffffffffff);
  return id;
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
  for (size_t i = 0; i < job->parameter_count; i++) {
    const rh_constant *parameter = job->constants.all.items[i];
    rh_number number = parameter->value;
    rh_number_make_whole(&number);
    json_t *value = number.kind == RH_NUMBER_INTEGER ? json_integer(number.integer)
                    : number.kind == RH_NUMBER_REAL && isfinite(number.real)
                        ? json_real(number.real)
                        : json_string(rh_number_phrase(number, 17).text);
    if (json_object_set_new(parameters, parameter->name, value) != 0) {
      json_decref(parameters);
      return NULL;
    }
  }
  return parameters;
}

static json_t *hardware(void) {
  struct utsname system = {0};
  uname(&system);
  return json_pack("{s:s, s:s, s:s, s:I}", "system", system.sysname, "kernel", system.release,
                   "architecture", system.machine, "cores",
                   (json_int_t)sysconf(_SC_NPROCESSORS_ONLN));
}

static json_t *with_facts(json_t *own, const rh_run_record *record, const char *key) {
  json_object_update(own, json_object_get(record->facts, key));
  return own;
}

static rh_phrase sample_of(const rh_result *result) {
  if (result->ops.count == 0)
    return rh_phrase_of("none");
  if (result->ops_cut_short)
    return rh_phrase_of("the first %zu ops of the first device", result->ops.count);
  return rh_phrase_of("the ops of one device in %u", result->device_stride);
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

static rh_status insert_run(rh_statement *statement, void *state) {
  const writer *w = state;
  const rh_run_record *record = w->record;
  const rh_result *result = w->result;
  const rh_measurement_record *measured = record->measurement;
  const rh_phrase sample = sample_of(result);
  rh_bind_text(statement, w->id);
  rh_bind_text(statement, record->tag);
  rh_bind_text(statement, record->scenario);
  rh_bind_text(statement, record->source ? w->scenario_hash.text : NULL);
  rh_bind_text(statement, record->path);
  bind_json(statement, measured ? json_incref(measured->parameters) : parameters_of(record->job));
  rh_bind_text(statement, record->backend);
  rh_bind_integer(statement, record->seed);
  rh_bind_text(statement, record->machine_figures);
  rh_bind_text(statement, record->machine_name);
  rh_bind_integer(statement, result->device_count);
  rh_bind_text(statement, rh_outcome_name(result->outcome));
  rh_bind_text(statement, result->message);
  rh_bind_integer(statement, result->passed);
  rh_bind_text(statement, rh_clock_name(result->clock));
  if (measured && !isnan(measured->time_us))
    rh_bind_real(statement, measured->time_us);
  else
    rh_bind_time(statement, rh_result_time(result));
  rh_bind_time(statement, result->first_start);
  rh_bind_integer(statement, (int64_t)result->op_total);
  rh_bind_text(statement, result->ops.count < result->op_total ? sample.text : NULL);
  bind_json(statement, with_facts(json_pack("{s:s, s:s}", "rehearse", RH_VERSION, "sqlite",
                                            sqlite3_libversion()),
                                  record, "versions"));
  bind_json(statement, with_facts(record->source ? hardware() : json_object(), record, "hardware"));
  return rh_statement_run(statement);
}

static rh_status bind_thunk(rh_statement *statement, void *state, size_t row) {
  const writer *w = state;
  const rh_thunk_total *total = &w->result->thunks.items[row];
  const rh_thunk_info *info = rh_thunk_get_info(total->thunk);
  const double calls = total->calls ? (double)total->calls : NAN;
  rh_bind_integer(statement, info->index);
  rh_bind_lasting_text(statement, info->program);
  rh_bind_integer(statement, info->line);
  rh_bind_lasting_text(statement, rh_thunk_kind_name(info->kind));
  rh_bind_lasting_text(statement, info->name);
  rh_bind_lasting_text(statement, info->clique);
  rh_bind_integer(statement, (int64_t)total->calls);
  rh_bind_real(statement, total->bytes / calls);
  rh_bind_real(statement, total->time / calls / 1000);
  rh_bind_real(statement, total->waiting / calls / 1000);
  rh_bind_time(statement, total->calls ? total->shortest : RH_NEVER);
  rh_bind_time(statement, total->calls ? total->longest : RH_NEVER);
  return RH_OK;
}

static rh_status bind_op(rh_statement *statement, void *state, size_t row) {
  writer *w = state;
  const rh_op *op = &w->result->ops.items[row];
  const rh_thunk_info *info = rh_thunk_get_info(op->site.thunk);
  rh_bind_integer(statement, (int64_t)row);
  rh_bind_integer(statement, op->device.value);
  rh_bind_lasting_text(statement, op->stream);
  rh_bind_integer(statement, info->index);
  rh_bind_integer(statement, info->line);
  rh_bind_lasting_text(statement, rh_thunk_kind_name(info->kind));
  rh_bind_lasting_text(statement, info->name);
  RH_TRY(rh_bind_iteration(statement, &w->iteration, op->site));
  rh_bind_lasting_text(statement, info->clique);
  rh_bind_positive(statement, op->ranks);
  rh_bind_integer(statement, (int64_t)op->bytes);
  rh_bind_time(statement, op->enqueued);
  rh_bind_time(statement, op->started);
  rh_bind_time(statement, op->arrived);
  rh_bind_time(statement, op->finished);
  return RH_OK;
}

static rh_status insert_contents(rh_statement *statement, void *state) {
  writer *w = state;
  rh_map written = {0};
  for (size_t i = 0; i < w->result->buffers.count; i++) {
    const rh_contents *contents = w->result->buffers.items[i].contents;
    if (rh_map_get(&written, rh_key_of(contents, 0)))
      continue;
    RH_TRY(rh_map_put(&written, &w->scratch, rh_key_of(contents, 0), w));
    rh_bind_text(statement, contents->digest);
    rh_bind_integer(statement, (int64_t)contents->stride);
    rh_bind_blob(statement, contents->kept, contents->kept_count * rh_type_size(contents->type));
    rh_bind_positive(statement, (int64_t)contents->stretch_length);
    rh_bind_blob(statement, contents->stretches,
                 contents->stretch_count * sizeof *contents->stretches);
    RH_TRY(rh_statement_run(statement));
  }
  return RH_OK;
}

static rh_phrase preview_of(const rh_contents *contents) {
  const uint64_t shown = contents->stride == 1 ? RH_LESSER(contents->count, PREVIEW_ELEMENTS) : 1;
  rh_phrase preview = {""};
  for (uint64_t i = 0; i < shown; i++)
    preview = rh_phrase_of(
        "%s%s%s", preview.text, i ? ", " : "",
        rh_element_phrase(contents->type, rh_element_load(contents->type, contents->kept, i)).text);
  return shown < contents->count ? rh_phrase_of("%s, ...", preview.text) : preview;
}

static rh_status bind_buffer(rh_statement *statement, void *state, size_t row) {
  const writer *w = state;
  const rh_buffer_record *buffer = &w->result->buffers.items[row];
  const rh_contents *contents = buffer->contents;
  rh_bind_lasting_text(statement, buffer->name);
  rh_bind_integer(statement, buffer->device.value);
  rh_bind_lasting_text(statement, rh_type_name(contents->type));
  rh_bind_integer(statement, (int64_t)contents->count);
  rh_bind_lasting_text(statement, contents->digest);
  rh_bind_real(statement, contents->least);
  rh_bind_real(statement, contents->most);
  rh_bind_real(statement, contents->sum);
  rh_bind_real(statement, buffer->bound);
  rh_bind_text(statement, preview_of(contents).text);
  return RH_OK;
}

static rh_status bind_ranges(rh_statement *statement, rh_arena *scratch,
                             const rh_device_list *devices) {
  rh_text text = {.arena = scratch};
  const char *ranges;
  rh_text_add_ranges(&text, devices->ids, devices->count);
  RH_TRY(rh_text_finish(&text, &ranges));
  rh_bind_text(statement, ranges);
  return RH_OK;
}

static rh_status bind_finding(rh_statement *statement, void *state, size_t row) {
  writer *w = state;
  const rh_finding *finding = &w->result->findings.items[row];
  rh_bind_integer(statement, (int64_t)row);
  rh_bind_lasting_text(statement, rh_finding_kind_name(finding->kind));
  RH_TRY(bind_ranges(statement, &w->scratch, finding->devices));
  RH_TRY(bind_ranges(statement, &w->scratch, finding->culprits));
  rh_bind_positive(statement, finding->line);
  rh_bind_lasting_text(statement, finding->message);
  return RH_OK;
}

static rh_status bind_wait(rh_statement *statement, void *state, size_t row) {
  writer *w = state;
  const rh_wait_group *wait = &w->result->waits.items[row];
  rh_phrase awaits = {""};
  for (size_t i = 0; i < w->result->waits.count; i++)
    if (wait->awaits >> i & 1)
      awaits = rh_phrase_of("%s%s%zu", awaits.text, *awaits.text ? "," : "", i);
  rh_bind_integer(statement, (int64_t)row);
  RH_TRY(bind_ranges(statement, &w->scratch, wait->devices));
  rh_bind_lasting_text(statement, wait->actor);
  rh_bind_positive(statement, wait->line);
  rh_bind_lasting_text(statement, wait->doing);
  rh_bind_lasting_text(statement, wait->state);
  rh_bind_integer(statement, wait->is_cause);
  rh_bind_text(statement, rh_phrase_of("[%s]", awaits.text).text);
  return RH_OK;
}

static rh_status bind_expectation(rh_statement *statement, void *state, size_t row) {
  static const char *const verdicts[] = {
      [RH_PASSED] = "passed", [RH_FAILED] = "failed", [RH_NOT_CHECKED] = "not checked"};
  const writer *w = state;
  const rh_check *check = &w->result->checks.items[row];
  rh_bind_integer(statement, (int64_t)row);
  rh_bind_lasting_text(statement, check->subject);
  rh_bind_lasting_text(statement, verdicts[check->verdict]);
  rh_bind_lasting_text(statement, check->detail);
  return RH_OK;
}

// Each table after those that it refers to.
static rh_status insert_all(const rh_store *store, writer *w) {
  const rh_result *result = w->result;
  const rh_rows tables[] = {
      {"thunks", 12, result->thunks.count, bind_thunk},
      {"ops", 15, result->ops.count, bind_op},
      {"buffers", 10, result->buffers.count, bind_buffer},
      {"findings", 6, result->findings.count, bind_finding},
      {"waits", 8, result->outcome == RH_OUTCOME_DEADLOCK ? result->waits.count : 0, bind_wait},
      {"expectations", 4, result->checks.count, bind_expectation},
  };
  if (w->record->source)
    RH_TRY(rh_with_statement(store, "INSERT OR IGNORE INTO scenarios VALUES (?, ?)",
                             insert_scenario, w));
  RH_TRY(rh_with_statement(
      store,
      "INSERT INTO runs VALUES (?, strftime('%Y-%m-%dT%H:%M:%fZ'), ?, ?, ?, ?, ?, "
      "?, ?, json_set(?, '$.name', ?), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      insert_run, w));
  RH_TRY(rh_with_statement(store,
                           "INSERT INTO contents VALUES (?, ?, ?, ?, ?)" RH_KEEP_FULLER_CONTENTS,
                           insert_contents, w));
  RH_TRY(rh_insert_rows(store, w->id, tables, RH_LENGTH(tables), w));
  if (w->record->measurement)
    RH_TRY(rh_measurement_insert(store, w->id, w->record->measurement));
  return result->answers ? rh_record_answers(store, w->id, result->answers, w->record->keeps_all)
                         : RH_OK;
}

rh_status rh_store_insert(const rh_store *store, const rh_run_record *record, const rh_uuid *id) {
  const rh_key hash = rh_key_of_bytes(record->source, record->source_size, 0);
  writer w = {record, record->result, id->text,
              .scenario_hash = rh_phrase_of("%016" PRIx64 "%016" PRIx64, hash.high, hash.low),
              .iteration = {&w.scratch}};
  const rh_status status = insert_all(store, &w);
  rh_arena_free(&w.scratch);
  return status;
}

typedef struct named_record {
  const rh_run_record *record;
  const rh_uuid *id;
} named_record;

static rh_status write_record(const rh_store *store, const void *state) {
  const named_record *named = state;
  // These rows refer only to what the same transaction wrote, so none needs looking up.
  sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_FKEY, false, NULL);
  rh_status status = rh_store_begin(store);
  if (!rh_failed(status))
    status = rh_store_end(store, rh_store_insert(store, named->record, named->id));
  sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_FKEY, true, NULL);
  return status;
}

rh_status rh_store_record(rh_store *store, const rh_run_record *record, rh_uuid *id) {
  uint64_t bits[2];
  sqlite3_randomness(sizeof bits, bits);
  *id = rh_uuid_of(bits[0], bits[1]);
  return rh_store_write_or_spare(store, write_record, &(named_record){record, id});
}
