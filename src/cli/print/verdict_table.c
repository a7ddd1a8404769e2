#include "cli/print/verdict_table.h"

#include "base/map.h"
#include "cli/print/comparison.h"
#include "cli/print/run.h"
#include "cli/print/run_list.h"
#include "cli/print/sweep_comparison.h"
#include "cli/print/table.h"
#include "compare/compare.h"
#include "compare/noise.h"
#include "compare/selections.h"

typedef struct entry {
  const rh_pair_detail *worst; // the first of its pairs that have the worst verdict
  size_t pairs;
  size_t as_bad;
  RH_VECTOR(double) ratios;
} entry;

typedef RH_VECTOR(entry *) entries;

static int severity_of(const rh_pair_detail *detail) {
  return 2 * (detail->pair.verdict == RH_FAILED) + (detail->pair.verdict == RH_UNDECIDED);
}

static bool is_paired(const rh_pair_detail *detail) {
  return detail->pair.runs[0] && detail->pair.runs[1];
}

static rh_status key_of(const rh_pair_detail *detail, rh_key *key) {
  *key = rh_key_of(detail, 0);
  if (!detail->is_row_of_sweep)
    return RH_OK;
  json_t *name = is_paired(detail) ? rh_name_sweeps(detail->comparison)
                                   : rh_name_sweep(json_object_get(detail->comparison, "run"));
  RH_TRY(rh_allocated(name));
  *key = rh_key_of_bytes(json_string_value(name), json_string_length(name), !detail->pair.runs[0]);
  json_decref(name);
  return RH_OK;
}

static rh_status gather(rh_arena *arena, const rh_comparison *comparison, entries *all) {
  rh_map known = {0};
  for (size_t i = 0; i < comparison->pair_count; i++) {
    const rh_pair_detail *detail = rh_pair_detail_of(comparison->pairs[i]);
    rh_key key;
    entry *e;
    RH_TRY(key_of(detail, &key));
    RH_TRY(RH_ENSURE(&known, arena, key, e));
    if (!e->pairs++)
      RH_TRY(RH_PUSH(arena, *all, e));
    if (!e->worst || severity_of(detail) > severity_of(e->worst)) {
      e->worst = detail;
      e->as_bad = 0;
    }
    e->as_bad += severity_of(detail) == severity_of(e->worst);
    if (detail->pair.time_ratio > 0)
      RH_TRY(RH_PUSH(arena, e->ratios, detail->pair.time_ratio));
  }
  return RH_OK;
}

static rh_short_string remark_on(const entry *e) {
  const json_t *comparison = e->worst->comparison;
  rh_short_string remark = {""};
  if (e->pairs > 1)
    remark = e->as_bad < e->pairs ? rh_format("%zu of %zu sizes", e->as_bad, e->pairs)
                                  : rh_format("%zu sizes", e->pairs);
  if (!is_paired(e->worst))
    rh_join(&remark, ", ", e->worst->pair.runs[0] ? "only in A" : "only in B");
  else if (e->worst->pair.verdict != RH_PASSED)
    rh_join(&remark, ", ", e->worst->cause.subject);
  else if (*rh_format_judged(comparison).text)
    rh_join(&remark, ", ", rh_format_judged(comparison).text);
  if (e->ratios.count && rh_row_is(json_object_get(comparison, "a"), "clock", "host"))
    rh_join(&remark, ", ", "host clock");
  else if (e->pairs == 1 && *rh_format_noise(comparison).text)
    rh_join(&remark, ", ", rh_format_noise(comparison).text);
  return remark;
}

// Of a scenario's parameters, those that were set tell its rows apart.
static json_t *parameters_of(const entry *e) {
  const json_t *run = e->worst->run, *set = json_object_get(run, "set_parameters");
  json_t *all = json_object_get(run, "parameters");
  if (e->pairs == 1 && !json_array_size(set))
    return rh_json_string(rh_format_run_parameters(run).text);
  json_t *shown = e->pairs > 1 ? json_copy(all) : json_object();
  json_object_del(shown, "bytes");
  for (size_t i = 0; e->pairs == 1 && i < json_array_size(set); i++) {
    const char *name = json_string_value(json_array_get(set, i));
    json_object_set(shown, name, json_object_get(all, name));
  }
  json_t *text = shown ? rh_json_string(rh_format_parameters(shown).text) : NULL;
  json_decref(shown);
  return text;
}

static rh_status add_side(const entry *e, size_t side, json_t *row) {
  const char *id = e->worst->pair.runs[side];
  const json_t *run = json_object_get(e->worst->comparison, !is_paired(e->worst) ? "run"
                                                            : side               ? "b"
                                                                                 : "a");
  if (!id)
    return RH_OK;
  if (!json_object_get(row, "setup"))
    RH_TRY(rh_json_set(row, "setup", rh_json_string(rh_format_setup(run).text)));
  RH_TRY(rh_json_set(row, side ? "b" : "a",
                     rh_json_string(rh_format("%s %.*s", rh_row_text(run, "backend"),
                                              e->pairs == 1 ? RH_SHORT_ID : 0, id)
                                        .text)));
  return e->pairs == 1 && rh_row_is(run, "outcome", "completed")
             ? rh_json_set(row, side ? "b_time_us" : "a_time_us",
                           json_incref(json_object_get(run, "time_us")))
             : RH_OK;
}

static rh_status add_row(entry *e, json_t *rows) {
  json_t *row = json_object();
  RH_TRY(rh_json_append(rows, row));
  const bool is_allowed = e->worst->pair.verdict == RH_NOT_CHECKED;
  RH_TRY(rh_json_set(row, "verdict",
                     json_string(is_allowed ? "-" : rh_comparison_word(e->worst->comparison))));
  RH_TRY(rh_json_set(row, "scenario", json_string(e->worst->pair.scenario)));
  RH_TRY(rh_json_set(row, "parameters", parameters_of(e)));
  for (size_t side = 0; side < 2; side++)
    RH_TRY(add_side(e, side, row));
  if (e->ratios.count)
    RH_TRY(rh_json_set(
        row, "ratio",
        json_sprintf("%.3f", rh_times_of(e->ratios.items, e->ratios.count, true).median)));
  return rh_json_set(row, "remark", rh_json_string(remark_on(e).text));
}

rh_status rh_print_verdict_table(const rh_comparison *comparison) {
  static const char *const keys[] = {"verdict",   "scenario",  "a",     "b",
                                     "a_time_us", "b_time_us", "ratio", "parameters",
                                     "setup",     "remark",    NULL};
  rh_arena arena = {0};
  entries all = {0};
  json_t *rows = json_array();
  rh_status status = gather(&arena, comparison, &all);
  for (size_t i = 0; !rh_failed(status) && i < all.count; i++)
    status = add_row(all.items[i], rows);
  rh_drop_if_uniform(rows, json_array_size(rows), "setup");
  if (!rh_failed(status))
    status = rh_print_rows("", rows, keys);
  json_decref(rows);
  rh_arena_free(&arena);
  return status;
}
