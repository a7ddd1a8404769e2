#include "store/record_lists.h"

#include <math.h>

#include "base/device_ranges.h"
#include "base/element.h"
#include "base/map.h"
#include "store/bulk_insert.h"

enum {
  PREVIEW_ELEMENTS = 8,
  KEPT_DEVICE_TOTALS = 1024
};

typedef struct writer {
  const rh_result *result;
  const rh_device_total *device_totals;
  rh_arena scratch;
  RH_VECTOR(rh_device_total) waits; // of the devices that get a row
} writer;

static rh_status bind_thunk(rh_statement *statement, void *state, size_t row) {
  const writer *w = state;
  const rh_thunk_total *total = &w->result->thunks.items[row];
  const rh_thunk_info *info = rh_thunk_get_info(total->thunk);
  const double calls = total->calls ? (double)total->calls : NAN;
  rh_bind_integer(statement, info->index);
  rh_bind_static_text(statement, info->program);
  rh_bind_integer(statement, info->line);
  rh_bind_static_text(statement, rh_thunk_kind_name(info->kind));
  rh_bind_static_text(statement, info->name);
  rh_bind_static_text(statement, info->clique);
  rh_bind_integer(statement, (int64_t)total->calls);
  rh_bind_real(statement, total->bytes / calls);
  rh_bind_real(statement, total->time / calls / 1000);
  rh_bind_real(statement, total->waiting / calls / 1000);
  rh_bind_time(statement, total->calls ? total->shortest : RH_NEVER);
  rh_bind_time(statement, total->calls ? total->longest : RH_NEVER);
  rh_bind_static_text(statement, info->source);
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

static rh_short_string preview_of(const rh_contents *contents) {
  const uint64_t shown = contents->stride == 1 ? RH_MIN_OF(contents->count, PREVIEW_ELEMENTS) : 1;
  rh_short_string preview = {""};
  for (uint64_t i = 0; i < shown; i++)
    rh_join(
        &preview, ", ",
        rh_format_element(contents->type, rh_element_load(contents->type, contents->kept, i)).text);
  return shown < contents->count ? rh_format("%s, ...", preview.text) : preview;
}

static rh_status bind_buffer(rh_statement *statement, void *state, size_t row) {
  const writer *w = state;
  const rh_buffer_record *buffer = &w->result->buffers.items[row];
  const rh_contents *contents = buffer->contents;
  rh_bind_static_text(statement, buffer->name);
  rh_bind_integer(statement, buffer->device.value);
  rh_bind_static_text(statement, rh_type_name(contents->type));
  rh_bind_integer(statement, (int64_t)contents->count);
  rh_bind_static_text(statement, contents->digest);
  rh_bind_real(statement, contents->least);
  rh_bind_real(statement, contents->most);
  rh_bind_real(statement, contents->sum);
  rh_bind_real(statement, buffer->bound);
  rh_bind_text(statement, preview_of(contents).text);
  return RH_OK;
}

static rh_status bind_ranges(rh_statement *statement, rh_arena *scratch,
                             const rh_device_list *devices) {
  rh_string_builder text = {.arena = scratch};
  const char *ranges;
  rh_append_ranges(&text, devices->ids, devices->count);
  RH_TRY(rh_string_finish(&text, &ranges));
  rh_bind_text(statement, ranges);
  return RH_OK;
}

static rh_status bind_finding(rh_statement *statement, void *state, size_t row) {
  writer *w = state;
  const rh_finding *finding = &w->result->findings.items[row];
  rh_bind_integer(statement, (int64_t)row);
  rh_bind_static_text(statement, rh_finding_kind_name(finding->kind));
  RH_TRY(bind_ranges(statement, &w->scratch, finding->devices));
  RH_TRY(bind_ranges(statement, &w->scratch, finding->culprits));
  rh_bind_positive(statement, finding->line);
  rh_bind_static_text(statement, finding->message);
  rh_bind_static_text(statement, finding->source);
  return RH_OK;
}

static rh_status bind_wait(rh_statement *statement, void *state, size_t row) {
  writer *w = state;
  const rh_wait_group *wait = &w->result->waits.items[row];
  rh_short_string awaits = {""};
  for (size_t i = 0; i < w->result->waits.count; i++)
    if (wait->awaits >> i & 1)
      rh_join(&awaits, ",", rh_format("%zu", i).text);
  rh_bind_integer(statement, (int64_t)row);
  RH_TRY(bind_ranges(statement, &w->scratch, wait->devices));
  rh_bind_static_text(statement, wait->actor);
  rh_bind_positive(statement, wait->line);
  rh_bind_static_text(statement, wait->doing);
  rh_bind_static_text(statement, wait->state);
  rh_bind_integer(statement, wait->is_cause);
  rh_bind_text(statement, rh_format("[%s]", awaits.text).text);
  return RH_OK;
}

static rh_status bind_expectation(rh_statement *statement, void *state, size_t row) {
  const writer *w = state;
  const rh_check *check = &w->result->checks.items[row];
  rh_bind_integer(statement, (int64_t)row);
  rh_bind_static_text(statement, check->subject);
  rh_bind_static_text(statement, rh_verdict_name(check->verdict));
  rh_bind_static_text(statement, check->detail);
  rh_bind_static_text(statement, check->buffer);
  return RH_OK;
}

static rh_status bind_involved_line(rh_statement *statement, void *state, size_t row) {
  rh_bind_integer(statement, ((const writer *)state)->result->involved_lines.items[row]);
  return RH_OK;
}

static int compare_waiting(const void *first, const void *second) {
  const rh_device_total *a = first, *b = second;
  return a->waiting != b->waiting ? RH_ORDER(a->waiting, b->waiting)
                                  : RH_ORDER(a->device.value, b->device.value);
}

static void keep_least_waiting(writer *w) {
  RH_SORT(w->waits, compare_waiting);
  w->waits.count = KEPT_DEVICE_TOTALS;
}

// Keeps the devices that waited least, which are the stragglers, and the one that waited most.
static rh_status choose_device_totals(writer *w) {
  const rh_device_total *totals = w->device_totals;
  const rh_device_total *most = NULL;
  bool has_dropped = false;
  for (uint32_t i = 0; totals && i < w->result->device_count; i++) {
    if (!totals[i].calls)
      continue;
    most = !most || compare_waiting(&totals[i], most) > 0 ? &totals[i] : most;
    if (has_dropped && compare_waiting(&totals[i], &w->waits.items[KEPT_DEVICE_TOTALS - 1]) > 0)
      continue;
    RH_TRY(RH_PUSH(&w->scratch, w->waits, totals[i]));
    if (w->waits.count == (size_t)2 * KEPT_DEVICE_TOTALS) {
      keep_least_waiting(w);
      has_dropped = true;
    }
  }
  if (!most || (!has_dropped && w->waits.count <= KEPT_DEVICE_TOTALS))
    return RH_OK;
  keep_least_waiting(w);
  w->waits.items[KEPT_DEVICE_TOTALS - 1] = *most;
  return RH_OK;
}

static rh_status bind_device_total(rh_statement *statement, void *state, size_t row) {
  const rh_device_total *total = &((const writer *)state)->waits.items[row];
  rh_bind_integer(statement, total->device.value);
  rh_bind_integer(statement, (int64_t)total->calls);
  rh_bind_text(statement, NULL);
  rh_bind_text(statement, NULL);
  rh_bind_real(statement, total->waiting / 1000);
  return RH_OK;
}

rh_status rh_record_lists(const rh_store *store, const char *run_id, const rh_result *result,
                          const rh_device_total *device_totals) {
  writer w = {result, device_totals};
  rh_status status = choose_device_totals(&w);
  const rh_rows tables[] = {
      {"thunks", 13, result->thunks.count, bind_thunk},
      {"buffers", 10, result->buffers.count, bind_buffer},
      {"findings", 7, result->findings.count, bind_finding},
      {"waits", 8, result->outcome == RH_OUTCOME_DEADLOCK ? result->waits.count : 0, bind_wait},
      {"involved_lines", 1, result->involved_lines.count, bind_involved_line},
      {"expectations", 5, result->checks.count, bind_expectation},
      {"arrivals", 5, w.waits.count, bind_device_total},
  };
  if (!rh_failed(status))
    status = rh_with_statement(
        store, "INSERT INTO contents VALUES (?, ?, ?, ?, ?)" RH_KEEP_FULLER_CONTENTS,
        insert_contents, &w);
  if (!rh_failed(status))
    status = rh_insert_rows(store, run_id, tables, RH_LENGTH(tables), &w);
  rh_arena_free(&w.scratch);
  return status;
}
