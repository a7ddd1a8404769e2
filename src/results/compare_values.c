#include "results/compare_values.h"

#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "host/digest.h"

// One buffer on one device, in both runs.
typedef struct pair {
  rh_arena arena;
  const json_t *row;
  double bound;
  rh_contents sides[2];
  int loaded;
  bool was_sampled;
  json_t *difference;
} pair;

static json_int_t integer_of(const json_t *row, const char *column) {
  return json_integer_value(json_object_get(row, column));
}

static rh_status copy_blob(rh_arena *arena, sqlite3_stmt *handle, int column, const void **copy,
                           size_t *size) {
  const char *bytes = sqlite3_column_blob(handle, column);
  *size = (size_t)sqlite3_column_bytes(handle, column);
  return rh_allocated(*copy = rh_arena_copy_text(arena, bytes ? bytes : "", *size));
}

static rh_status load_side(rh_statement *statement, void *state) {
  pair *p = state;
  rh_contents *side = &p->sides[p->loaded];
  const void *stretches;
  size_t sizes[2];
  bool has_row;
  RH_TRY(rh_type_parse(rh_row_text(p->row, "a_type"), &side->type));
  rh_bind_text(statement, rh_row_text(p->row, p->loaded++ ? "b_digest" : "a_digest"));
  RH_TRY(rh_statement_step(statement, &has_row));
  side->count = (uint64_t)integer_of(p->row, "a_count");
  side->stride = (uint64_t)sqlite3_column_int64(statement->handle, 0);
  side->stretch_length = (uint64_t)sqlite3_column_int64(statement->handle, 2);
  RH_TRY(copy_blob(&p->arena, statement->handle, 1, &side->kept, &sizes[0]));
  RH_TRY(copy_blob(&p->arena, statement->handle, 3, &stretches, &sizes[1]));
  side->kept_count = sizes[0] / rh_type_size(side->type);
  side->stretches = stretches;
  side->stretch_count = sizes[1] / sizeof *side->stretches;
  if (side->stride == 0 || side->kept_count != (side->count + side->stride - 1) / side->stride)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: the contents of buffer %s are damaged",
                   statement->store->path, rh_row_text(p->row, "name"));
  return RH_OK;
}

static rh_status note_difference(pair *p, json_t *index, rh_phrase what) {
  p->difference = json_pack("{s:O, s:O, s:o, s:o}", "buffer", json_object_get(p->row, "name"),
                            "device", json_object_get(p->row, "device"), "index", index, "message",
                            json_sprintf("%s%s", rh_row_text(p->row, "name"), what.text));
  return rh_allocated(p->difference);
}

// Compares the kept elements from `first` up to `end`.
static rh_status compare_elements(pair *p, uint64_t first, uint64_t end) {
  const rh_contents *a = &p->sides[0];
  for (uint64_t k = (first + a->stride - 1) / a->stride; k < a->kept_count && k * a->stride < end;
       k++) {
    const rh_number one = rh_element_load(a->type, a->kept, k);
    const rh_number other = rh_element_load(a->type, p->sides[1].kept, k);
    if (rh_number_is_near(one, other, p->bound) || rh_number_is_near(other, one, p->bound))
      continue;
    const rh_phrase beyond = rh_phrase_of(", beyond the relative bound of %.2g", p->bound);
    return note_difference(
        p, json_integer((json_int_t)k * (json_int_t)a->stride),
        rh_phrase_of("[%" PRIu64 "] on device %lld is %s against %s%s%s", k * a->stride,
                     integer_of(p->row, "device"), rh_element_phrase(a->type, one).text,
                     rh_element_phrase(a->type, other).text, p->bound > 0 ? beyond.text : "",
                     a->stride > 1 ? " (the first in a sample)" : ""));
  }
  return RH_OK;
}

static bool stretches_agree(const pair *p, const rh_stretch *a, const rh_stretch *b) {
  // Adding up has a rounding error of its own.
  const double slack = (p->bound + 0x1p-44) * fmax(a->magnitude, b->magnitude);
  return p->bound > 0 && fabs(a->sum - b->sum) <= slack &&
         fabs(a->magnitude - b->magnitude) <= slack && isfinite(slack);
}

static rh_status compare_stretches(pair *p) {
  const rh_contents *a = &p->sides[0];
  const rh_contents *b = &p->sides[1];
  p->was_sampled = true;
  for (size_t s = 0; !p->difference && s < a->stretch_count && s < b->stretch_count; s++) {
    const uint64_t first = s * a->stretch_length;
    const uint64_t end = RH_LESSER(first + a->stretch_length, a->count);
    if (a->stretches[s].digest == b->stretches[s].digest)
      continue;
    RH_TRY(compare_elements(p, first, end));
    if (!p->difference && !stretches_agree(p, &a->stretches[s], &b->stretches[s]))
      return note_difference(
          p, json_null(),
          rh_phrase_of("[%" PRIu64 ":%" PRIu64
                       "] on device %lld differs; run with --record all to find the element",
                       first, end, integer_of(p->row, "device")));
  }
  return RH_OK;
}

static rh_phrase shape_of(const json_t *row, const char *count, const char *type) {
  return rh_row_text(row, type)
             ? rh_phrase_of("%lld x %s", integer_of(row, count), rh_row_text(row, type))
             : rh_phrase_of("absent");
}

static rh_status compare_pair(const rh_store *store, pair *p) {
  const json_t *row = p->row;
  if (!json_equal(json_object_get(row, "a_type"), json_object_get(row, "b_type")) ||
      integer_of(row, "a_count") != integer_of(row, "b_count"))
    return note_difference(p, json_null(),
                           rh_phrase_of(" on device %lld is %s against %s",
                                        integer_of(row, "device"),
                                        shape_of(row, "a_count", "a_type").text,
                                        shape_of(row, "b_count", "b_type").text));
  while (p->loaded < 2)
    RH_TRY(rh_with_statement(
        store, "SELECT stride, elements, stretch_length, stretches FROM contents WHERE digest = ?",
        load_side, p));
  if (p->sides[0].stride == 1 && p->sides[1].stride == 1)
    return compare_elements(p, 0, p->sides[0].count);
  for (rh_contents *side = p->sides; side < p->sides + 2; side++)
    if (side->stride == 1)
      RH_TRY(rh_summarize(NULL, &p->arena, (rh_array){side->type, side->kept, side->count}, false,
                          side));
  if (p->sides[0].stride != p->sides[1].stride)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: the samples of buffer %s do not line up", store->path,
                   rh_row_text(row, "name"));
  return compare_stretches(p);
}

static rh_status conclude(json_t *comparison, json_t *agree, const char *words,
                          json_t *difference) {
  RH_TRY(rh_json_set(comparison, "first_difference", difference));
  RH_TRY(rh_json_set(comparison, "values_agree", agree));
  return rh_json_set(comparison, "values", json_string(words));
}

static rh_status compare_unequal(const rh_store *store, const json_t *rows, bool is_partial,
                                 json_t *comparison) {
  double widest = 0;
  bool was_sampled = false;
  for (size_t i = 0; i < json_array_size(rows); i++) {
    const json_t *row = json_array_get(rows, i);
    pair p = {.row = row, .bound = json_number_value(json_object_get(row, "bound"))};
    const rh_status status = compare_pair(store, &p);
    rh_arena_free(&p.arena);
    RH_TRY(status);
    if (p.difference)
      return conclude(comparison, json_false(), rh_row_text(p.difference, "message"), p.difference);
    widest = fmax(widest, p.bound);
    was_sampled |= p.was_sampled;
  }
  const rh_phrase within =
      rh_phrase_of("within a relative bound of %.2g%s", widest,
                   was_sampled ? ", by samples and sums of the large buffers" : "");
  const rh_phrase words =
      rh_phrase_of("%s%s", json_array_size(rows) ? within.text : "bit for bit",
                   is_partial ? ", in the few buffers that the simulator holds" : "");
  return conclude(comparison, json_true(), words.text, json_null());
}

// A simulated run keeps only some buffers, so what it lacks is no difference.
#define PAIRED_BUFFERS                                                                    \
  "WITH simulated AS (SELECT id FROM runs WHERE id IN (?1, ?2) AND clock = 'simulated')," \
  " paired AS (SELECT name, device, max(bound) AS bound,"                                 \
  " max(type) FILTER (WHERE run_id = ?1) AS a_type,"                                      \
  " max(type) FILTER (WHERE run_id = ?2) AS b_type,"                                      \
  " max(count) FILTER (WHERE run_id = ?1) AS a_count,"                                    \
  " max(count) FILTER (WHERE run_id = ?2) AS b_count,"                                    \
  " max(digest) FILTER (WHERE run_id = ?1) AS a_digest,"                                  \
  " max(digest) FILTER (WHERE run_id = ?2) AS b_digest"                                   \
  " FROM buffers WHERE run_id IN (?1, ?2) GROUP BY name, device"                          \
  " HAVING (a_type IS NOT NULL OR ?1 NOT IN simulated)"                                   \
  " AND (b_type IS NOT NULL OR ?2 NOT IN simulated)) "

rh_status rh_compare_values(const rh_store *store, const char *a, const char *b,
                            json_t *comparison) {
  json_t *rows;
  RH_TRY(rh_select(store,
                   PAIRED_BUFFERS "SELECT min(count(a_type), count(b_type)) AS held,"
                                  " EXISTS (SELECT * FROM simulated) AS is_partial FROM paired",
                   a, b, &rows));
  const bool have_values = integer_of(json_array_get(rows, 0), "held") > 0;
  const bool is_partial = integer_of(json_array_get(rows, 0), "is_partial");
  json_decref(rows);
  if (!have_values)
    return conclude(comparison, json_null(), "one of the runs has no values", json_null());
  RH_TRY(rh_select(
      store,
      PAIRED_BUFFERS
      "SELECT name, min(device) AS device, bound, a_type, b_type, a_count, b_count, a_digest, "
      "b_digest FROM paired"
      " WHERE a_digest IS NOT b_digest GROUP BY name, a_digest, b_digest ORDER BY name, 2",
      a, b, &rows));
  const rh_status status = compare_unequal(store, rows, is_partial, comparison);
  json_decref(rows);
  return status;
}
