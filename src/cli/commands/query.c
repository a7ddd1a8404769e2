#include "store/query.h"

#include "cli/commands/commands.h"
#include "cli/print/escape.h"
#include "cli/print/table.h"
#include <stdlib.h>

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

static rh_status query(rh_invocation *cli) {
  const char *sql = cli->operands.items[0];
  const bool is_csv = rh_option_value(cli, RH_OPT_CSV) != NULL;
  if (is_csv && cli->is_json)
    return RH_FAIL(RH_INVALID_ARGUMENT, "choose one of --csv and --json");
  RH_TRY(rh_invocation_open_store(cli, RH_STORE_READ));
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
    .operands = "SQL",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Runs one read-only SQL statement on the results",
    .example =
        "\"SELECT scenario, kind, bytes, busbw FROM bus_bandwidth WHERE clock = 'simulated'\"",
    .options = options,
    .run = query,
};
