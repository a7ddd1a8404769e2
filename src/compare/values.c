#include "compare/values.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "backends/backends.h"
#include "base/map.h"
#include "compare/contents.h"
#include "store/record.h"

typedef struct side {
  rh_arena *arena;
  const json_t *run;
  RH_VECTOR(rh_buffer_record) buffers; // by name and device; stored contents lack their elements
} side;

typedef struct comparer {
  const rh_store *store;
  rh_arena *arena;
  json_t *comparison;
  rh_check *check;
  side sides[2];
  bool is_exact;
  double devices;
  rh_map seen; // pairs of contents
  size_t pairs;
  bool has_rounded;
  double widest;
} comparer;

static double real_of(sqlite3_stmt *handle, int column) {
  return sqlite3_column_type(handle, column) == SQLITE_NULL ? NAN
                                                            : sqlite3_column_double(handle, column);
}

static rh_status read_buffer(side *s, sqlite3_stmt *handle) {
  const char *name = (const char *)sqlite3_column_text(handle, 0);
  const char *type = (const char *)sqlite3_column_text(handle, 3);
  const char *digest = (const char *)sqlite3_column_text(handle, 4);
  rh_contents *contents;
  if (!name || !type || !digest)
    return RH_OUT_OF_MEMORY;
  RH_TRY(RH_NEW(s->arena, contents, 1));
  *contents = (rh_contents){.count = (uint64_t)sqlite3_column_int64(handle, 5),
                            .least = real_of(handle, 6),
                            .most = real_of(handle, 7)};
  snprintf(contents->digest, sizeof contents->digest, "%s", digest);
  RH_TRY(rh_type_parse(type, &contents->type));
  RH_TRY(rh_arena_copy_string(s->arena, name, &name));
  return RH_PUSH(
      s->arena, s->buffers,
      (rh_buffer_record){name, {sqlite3_column_int(handle, 1)}, real_of(handle, 2), contents});
}

static rh_status read_buffers(rh_statement *statement, void *state) {
  side *s = state;
  rh_bind_text(statement, rh_row_text(s->run, "run"));
  for (;;) {
    bool has_row;
    RH_TRY(rh_statement_step(statement, &has_row));
    if (!has_row)
      return RH_OK;
    RH_TRY(read_buffer(s, statement->handle));
  }
}

static int compare_places(const void *first, const void *second) {
  const rh_buffer_record *a = first, *b = second;
  const int order = strcmp(a->name, b->name);
  return order ? order : RH_ORDER(a->device.value, b->device.value);
}

static rh_status list_buffers(const rh_store *store, const rh_result *result, side *s) {
  for (size_t i = 0; result && i < result->buffers.count; i++)
    RH_TRY(RH_PUSH(s->arena, s->buffers, result->buffers.items[i]));
  if (!result)
    RH_TRY(rh_with_statement(
        store,
        "SELECT name, device, bound, type, digest, count, min, max FROM buffers WHERE run_id = ?",
        read_buffers, s));
  RH_SORT(s->buffers, compare_places);
  return RH_OK;
}

typedef struct loading {
  rh_arena *scratch;
  const char *name;
  rh_contents *contents;
} loading;

static rh_status copy_blob(rh_arena *arena, sqlite3_stmt *handle, int column, const void **copy,
                           size_t *size) {
  const char *bytes = sqlite3_column_blob(handle, column);
  *size = (size_t)sqlite3_column_bytes(handle, column);
  return rh_allocated(*copy = rh_arena_copy_text(arena, bytes ? bytes : "", *size));
}

static rh_status read_elements(rh_statement *statement, void *state) {
  const loading *l = state;
  rh_contents *c = l->contents;
  const void *stretches;
  size_t sizes[2];
  bool has_row;
  rh_bind_text(statement, c->digest);
  RH_TRY(rh_statement_step(statement, &has_row));
  c->stride = (uint64_t)sqlite3_column_int64(statement->handle, 0);
  c->stretch_length = (uint64_t)sqlite3_column_int64(statement->handle, 2);
  RH_TRY(copy_blob(l->scratch, statement->handle, 1, &c->kept, &sizes[0]));
  RH_TRY(copy_blob(l->scratch, statement->handle, 3, &stretches, &sizes[1]));
  c->kept_count = sizes[0] / rh_type_size(c->type);
  c->stretches = stretches;
  c->stretch_count = sizes[1] / sizeof *c->stretches;
  if (c->stride == 0 || c->kept_count != (c->count + c->stride - 1) / c->stride)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: the contents of buffer %s are damaged",
                   statement->store->path, l->name);
  return RH_OK;
}

static rh_status compare_elements(const comparer *c, rh_arena *scratch,
                                  const rh_buffer_record *const buffers[2], double bound,
                                  rh_contents_verdict *judged) {
  rh_contents contents[2];
  for (size_t i = 0; i < 2; i++) {
    contents[i] = *buffers[i]->contents;
    if (!contents[i].kept)
      RH_TRY(rh_with_statement(
          c->store,
          "SELECT stride, elements, stretch_length, stretches FROM contents WHERE digest = ?",
          read_elements, &(loading){scratch, buffers[i]->name, &contents[i]}));
  }
  const rh_status status = rh_compare_contents(scratch, contents[0], contents[1], bound, judged);
  return rh_failed(status) ? RH_PREFIX(status, "%s: buffer %s: ", c->store->path, buffers[0]->name)
                           : RH_OK;
}

// A difference replaces an undecided verdict. Otherwise the first of each is kept.
static rh_status note(comparer *c, const rh_buffer_record *buffer,
                      const rh_contents_verdict *judged) {
  if (judged->verdict == RH_PASSED || judged->verdict == c->check->verdict)
    return RH_OK;
  rh_string_builder text = {.arena = c->arena};
  rh_append(&text, "%s%s on device %d %s", buffer->name, judged->place.text, buffer->device.value,
            judged->what.text);
  RH_TRY(rh_string_finish(&text, &c->check->detail));
  c->check->verdict = judged->verdict;
  if (judged->verdict != RH_FAILED)
    return RH_OK;
  return rh_json_set(
      c->comparison, "first_difference",
      json_pack(
          "{s:s, s:i, s:o, s:s}", "buffer", buffer->name, "device", buffer->device.value, "index",
          judged->index == RH_NO_INDEX ? json_null() : json_integer((json_int_t)judged->index),
          "message", c->check->detail));
}

static rh_short_string shape_of(const rh_buffer_record *buffer) {
  return buffer ? rh_format("%" PRIu64 " x %s", buffer->contents->count,
                            rh_type_name(buffer->contents->type))
                : rh_format("absent");
}

// One of the buffers may be NULL.
static rh_status compare_buffers(comparer *c, const rh_buffer_record *a,
                                 const rh_buffer_record *b) {
  assert(a || b);
  rh_contents_verdict judged = {RH_FAILED, RH_NO_INDEX};
  c->pairs++;
  if (!a || !b || a->contents->type != b->contents->type ||
      a->contents->count != b->contents->count) {
    judged.what = rh_format("is %s against %s", shape_of(a).text, shape_of(b).text);
    return note(c, a ? a : b, &judged);
  }
  if (strcmp(a->contents->digest, b->contents->digest) == 0)
    return RH_OK;
  const double bound = c->is_exact ? 0 : a->bound + b->bound;
  const rh_key key =
      rh_key_of_text(rh_format("%s%s%a", a->contents->digest, b->contents->digest, bound).text);
  if (rh_map_get(&c->seen, key))
    return RH_OK;
  RH_TRY(rh_map_put(&c->seen, c->arena, key, c));
  c->has_rounded = true;
  c->widest = fmax(c->widest, bound);
  rh_arena scratch = {0};
  const rh_status status =
      compare_elements(c, &scratch, (const rh_buffer_record *[]){a, b}, bound, &judged);
  rh_arena_free(&scratch);
  RH_TRY(status);
  // Each of n devices gives an nth of a sum, so a bound near that would hide a lost one.
  if (judged.verdict == RH_PASSED && 2 * bound * c->devices >= 1)
    judged = (rh_contents_verdict){
        RH_UNDECIDED, RH_NO_INDEX,
        .what = rh_format("differs within a bound of %.2g, which is wide enough to hide a lost "
                          "rank; use values whose sums are exact, or a wider type",
                          bound)};
  return note(c, a, &judged);
}

// Other runs keep some buffers or none, so what they lack is no difference. A program under `exec`
// has no file of its own, and its values are not seen.
static bool keeps_every_buffer(const side *s) {
  return rh_row_is(s->run, "outcome", "completed") && !rh_row_is(s->run, "clock", "simulated") &&
         !rh_row_is(s->run, "backend", RH_SEARCH_BACKEND) &&
         (s->buffers.count || rh_row_text(s->run, "scenario_file"));
}

static rh_status compare_sides(comparer *c) {
  const side *sides = c->sides;
  size_t at[2] = {0, 0};
  while (c->check->verdict != RH_FAILED &&
         (at[0] < sides[0].buffers.count || at[1] < sides[1].buffers.count)) {
    const rh_buffer_record *next[2];
    for (size_t i = 0; i < 2; i++)
      next[i] = at[i] < sides[i].buffers.count ? &sides[i].buffers.items[at[i]] : NULL;
    const int order = next[0] && next[1] ? compare_places(next[0], next[1]) : 0;
    if (order)
      next[order < 0] = NULL;
    at[0] += next[0] != NULL;
    at[1] += next[1] != NULL;
    if ((next[0] || keeps_every_buffer(&sides[0])) && (next[1] || keeps_every_buffer(&sides[1])))
      RH_TRY(compare_buffers(c, next[0], next[1]));
  }
  return RH_OK;
}

// The mock does the same sums in the same order each time, so rounding explains nothing.
static bool have_same_arithmetic(const json_t *a, const json_t *b) {
  static const char *const columns[] = {"backend", "scenario_hash", "parameters",
                                        "seed",    "options",       "versions"};
  for (size_t i = 0; i < RH_LENGTH(columns); i++)
    if (!json_equal(json_object_get(a, columns[i]), json_object_get(b, columns[i])))
      return false;
  // Jobs that a program built have no source, so nothing shows that they are the same.
  return rh_row_text(a, "scenario_hash") &&
         rh_backend_has(rh_backend_named(rh_row_text(a, "backend")), RH_REPEATS_ROUNDING);
}

rh_status rh_compare_values(const rh_store *store, rh_arena *arena, rh_compared_run a,
                            rh_compared_run b, rh_check *check, json_t *comparison) {
  comparer c = {store,
                arena,
                comparison,
                check,
                {{arena, a.run}, {arena, b.run}},
                have_same_arithmetic(a.run, b.run),
                rh_row_number(a.run, "devices")};
  *check = (rh_check){"values", RH_PASSED};
  RH_TRY(rh_json_set(comparison, "first_difference", json_null()));
  RH_TRY(list_buffers(store, a.result, &c.sides[0]));
  RH_TRY(list_buffers(store, b.result, &c.sides[1]));
  RH_TRY(compare_sides(&c));
  if (c.pairs == 0)
    *check = (rh_check){"values", RH_NOT_CHECKED, "one of the runs has no values"};
  if (check->verdict != RH_PASSED)
    return RH_OK;
  const bool is_partial =
      rh_row_is(a.run, "clock", "simulated") || rh_row_is(b.run, "clock", "simulated");
  const rh_short_string within = rh_format("within a relative bound of %.2g", c.widest);
  return rh_arena_copy_string(
      arena,
      rh_format("%s%s", c.has_rounded ? within.text : "bit for bit",
                is_partial ? ", in the few buffers that the simulator holds" : "")
          .text,
      &check->detail);
}
