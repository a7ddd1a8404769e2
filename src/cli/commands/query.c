#include "store/query.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/embedded_file.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "cli/commands/commands.h"
#include "cli/print/escape.h"
#include "cli/print/table.h"
#include "import/input_file.h"

// The files of results/. Each opens with a comment on what it gives.
extern const rh_embedded_file rh_named_queries[];

enum {
  LARGEST_FILE = 1 << 20
};

typedef struct table {
  json_t *columns;
  json_t *rows;
} table;

static rh_status gather_row(void *state, json_t *columns, json_t *row) {
  table *t = state;
  if (!row)
    t->columns = json_incref(columns);
  return row ? rh_json_append(t->rows, json_incref(row)) : RH_OK;
}

static rh_status print_json_row(void *state, json_t *columns, json_t *row) {
  (void)state;
  if (!row)
    return RH_OK;
  json_t *object = json_object();
  rh_status status = RH_OK;
  for (size_t c = 0; !rh_failed(status) && c < json_array_size(columns); c++) {
    // A join can give two columns one name, and an object would keep only the last.
    const char *name = json_string_value(json_array_get(columns, c));
    const rh_short_string numbered = rh_format("%s:%zu", name, c + 1);
    status = rh_json_set(object, json_object_get(object, name) ? numbered.text : name,
                         json_incref(json_array_get(row, c)));
  }
  if (!rh_failed(status))
    rh_print_json(object);
  json_decref(object);
  return status;
}

// SQL's printf gives numbers as text, and a negative one is no formula.
static bool is_negative_number(const char *text) {
  char *end;
  strtod(text, &end);
  return *text == '-' && !*end && !text[strspn(text, "0123456789.eE+-")];
}

// Whether a spreadsheet would run the text as a formula. Some trim it first.
static bool is_formula(const char *text) {
  const char first = text[strspn(text, " \n")];
  return first && strchr("=+-@\t\r", first) && !is_negative_number(text);
}

static void print_field(const char *text) {
  const bool is_guarded = is_formula(text);
  if (!is_guarded && !strpbrk(text, ",;\"\t\r\n")) {
    rh_print_data(text, false);
    return;
  }
  rh_print_data(is_guarded ? "\"'" : "\"", false);
  while (*text) {
    char character[sizeof "\U0010ffff"] = "";
    const size_t length = rh_glyph_at(text).length;
    rh_print_data(*text == '"' ? "\"\"" : memcpy(character, text, length), false);
    text += length;
  }
  rh_print_data("\"", false);
}

static rh_status print_csv_row(void *state, json_t *columns, json_t *row) {
  (void)state;
  row = row ? row : columns;
  for (size_t c = 0; c < json_array_size(row); c++) {
    rh_short_string digits;
    print_field(rh_json_text(json_array_get(row, c), &digits));
    rh_print_data(c + 1 < json_array_size(row) ? "," : "\n", true);
  }
  return RH_OK;
}

static rh_status read_query_file(rh_arena *arena, const char *path, const char **sql) {
  char *bytes;
  RH_TRY(RH_NEW(arena, bytes, LARGEST_FILE + 2));
  FILE *file = fopen(path, "rbe");
  if (!file)
    return rh_input_failure(path, errno);
  const size_t size = fread(bytes, 1, LARGEST_FILE + 1, file);
  const int error = ferror(file) ? errno : 0;
  fclose(file);
  if (error)
    return rh_input_failure(path, error);
  if (size > LARGEST_FILE)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: a query may have at most 1 MiB", path);
  if (strlen(bytes) < size)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: this is not SQL in UTF-8, since it has a NUL byte",
                   path);
  *sql = bytes;
  return RH_OK;
}

static rh_status find_named_query(const char *word, const char **sql) {
  rh_suggester suggester = {.word = word};
  rh_short_string name = rh_lower_case(word);
  for (char *at = name.text; (at = strchr(at, '_'));)
    *at = '-';
  for (const rh_embedded_file *query = rh_named_queries; query->name; query++) {
    *sql = query->text;
    if (strcmp(name.text, query->name) == 0)
      return RH_OK;
    rh_suggester_offer(&suggester, query->name);
  }
  return RH_FAIL_UNKNOWN(&suggester, "query");
}

// No statement that reads is a single word.
static rh_status find_sql(rh_arena *arena, const char *operand, const char **sql) {
  const bool is_one_word = *operand && !strpbrk(operand, " \t\r\n(*;'\"[`");
  *sql = operand;
  if (is_one_word && sqlite3_keyword_check(operand, (int)strlen(operand)))
    return RH_OK;
  if (is_one_word && !strpbrk(operand, "./"))
    return find_named_query(operand, sql);
  return is_one_word || rh_is_plain_file(operand) ? read_query_file(arena, operand, sql) : RH_OK;
}

// Gives the SQL that lists the named queries, so that the list comes in any form that rows do.
static rh_status list_named_queries(rh_arena *arena, const char **sql) {
  rh_string_builder text = {.arena = arena};
  for (const rh_embedded_file *query = rh_named_queries; query->name; query++) {
    const char *about = query->text + strlen("-- ");
    char *row = sqlite3_mprintf("SELECT %Q AS name, %.*Q AS gives", query->name,
                                (int)strcspn(about, ".\n"), about);
    text.failed |= !row;
    rh_append(&text, "%s%s", text.length ? " UNION ALL " : "", row ? row : "");
    sqlite3_free(row);
  }
  return rh_string_finish(&text, sql);
}

static rh_status query(rh_invocation *cli) {
  const char *sql;
  RH_TRY(cli->operands.count ? find_sql(&cli->arena, cli->operands.items[0], &sql)
                             : list_named_queries(&cli->arena, &sql));
  const bool is_csv = rh_option_value(cli, RH_OPT_CSV) != NULL;
  if (is_csv && cli->is_json)
    return RH_FAIL(RH_INVALID_ARGUMENT, "choose one of --csv and --json");
  RH_TRY(cli->operands.count ? rh_invocation_open_store(cli, RH_STORE_READ)
                             : rh_store_open_memory(&cli->store, "the named queries"));
  if (is_csv || cli->is_json)
    return rh_store_query(&cli->store, sql, is_csv ? print_csv_row : print_json_row, NULL);
  table t = {.rows = json_array()};
  rh_status status = rh_store_query(&cli->store, sql, gather_row, &t);
  if (!rh_failed(status))
    status = rh_print_table("", t.columns, t.rows, false);
  json_decref(t.columns);
  json_decref(t.rows);
  return status;
}

static const rh_option options[] = {{RH_OPT_CSV, NULL, "print comma-separated values"}, {0}};

const rh_command rh_query_command = {
    .name = "query",
    .operands = "[SQL|NAME|FILE]",
    .most_operands = 1,
    .summary = "Runs read-only SQL, a named query or a file's; with none, lists the names",
    .example =
        "\"SELECT scenario, kind, bytes, busbw FROM bus_bandwidth WHERE clock = 'simulated'\"",
    .options = options,
    .run = query,
};
