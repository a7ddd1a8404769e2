// Reads the file that rccl-tests writes beside its table: CSV, a JSON array, or an object on each
// line. A record is one half of a row.
#include <string.h>
#include <strings.h>

#include "import/nccl_tests/json_values.h"
#include "import/nccl_tests/shape_constraints.h"
#include "import/nccl_tests/table_row.h"

enum {
  MOST_COLUMNS = 32,
  USUAL_NODE = 8 // GPUs
};

// What the records of one sweep share.
typedef struct launch {
  rh_short_string name;
  uint32_t processes;
  uint32_t group_size; // in processes
  uint32_t gpus;       // of each process
  bool has_mpi;
} launch;

typedef struct reader {
  rh_arena *arena;
  const char *path;
  rh_raw_sweeps *raws;
  rh_raw_sweep raw; // its line is 0 before the first record
  launch launch;
  RH_VECTOR(rh_measured_row) rows;
} reader;

// The column ranksPerNode has the size of the communicator, and `nodes` the number of groups under
// NCCL_TESTS_SPLIT. They are taken at their word only where the bandwidths allow it.
static void place_ranks(reader *r, rh_benchmark collective) {
  rh_raw_sweep *raw = &r->raw;
  const launch *l = &r->launch;
  rh_measured_sweep uncounted = {.rows = {r->rows.items, r->rows.count}};
  const rh_row_constraints constraints = rh_row_constraints_of(&uncounted);
  const rh_rank_bounds allowed = rh_ranks_allowed(&constraints, collective);
  const uint32_t all = l->processes * l->gpus, group = l->group_size * l->gpus;
  const bool is_split = group < all && all > allowed.most && group >= allowed.least;
  raw->logged_ranks = is_split ? group : all;
  raw->sweep.method.groups = is_split ? all / group : 0;
  raw->sweep.shape.gpus_per_thread = l->gpus;
  if (!l->has_mpi || l->processes == 1 || (group < all && !is_split))
    raw->logged_per_node = group;
  else if (all <= USUAL_NODE)
    raw->assumed_per_node = group;
}

static rh_status finish_sweep(reader *r) {
  if (!r->raw.sweep.line)
    return RH_OK;
  rh_benchmark collective = RH_BENCH_NONE;
  rh_status_free(rh_benchmark_parse(r->launch.name.text, &collective));
  RH_TRY(rh_arena_copy_string(r->arena, r->launch.name.text, &r->raw.program));
  place_ranks(r, collective);
  const uint32_t shares = rh_benchmarks[collective].is_split ? r->raw.logged_ranks : 1;
  for (size_t i = 0; i < r->rows.count; i++) {
    rh_measured_row row = r->rows.items[i];
    bool is_added;
    row.count = row.bytes / rh_type_size(row.type) / shares;
    RH_TRY(rh_raw_sweep_add(r->arena, &r->raw, row, &is_added));
  }
  r->rows.count = 0;
  return RH_PUSH(r->arena, *r->raws, r->raw);
}

static rh_status refuse(const reader *r, uint32_t line, const char *key, const char *wanted) {
  return RH_FAIL_IN_FILE(r->path, line, 0, "'%s' is missing, or is not %s", key, wanted);
}

static rh_status read_launch(const reader *r, const json_t *record, uint32_t line, launch *l) {
  const bool has_mpi = !json_object_get(record, "gpus");
  const char *name = rh_text_at(record, "name");
  *l = (launch){rh_format("%s", name ? name : ""), has_mpi ? rh_count_at(record, "ranks") : 1,
                has_mpi ? rh_count_at(record, "ranksPerNode") : 1,
                rh_count_at(record, has_mpi ? "gpusPerRank" : "gpus"), has_mpi};
  if (!*l->name.text)
    return refuse(r, line, "name", "a collective's");
  if (!l->gpus || !l->group_size || l->group_size > l->processes)
    return RH_FAIL_IN_FILE(r->path, line, 0, "its numbers of ranks and GPUs describe no job");
  if ((uint64_t)l->processes * l->gpus > RH_MAX_DEVICES)
    return RH_FAIL_IN_FILE(r->path, line, 0, "the sweep is past the limit of %d ranks",
                           RH_MAX_DEVICES);
  return RH_OK;
}

static bool is_same_launch(const launch *a, const launch *b) {
  return strcasecmp(a->name.text, b->name.text) == 0 && a->processes == b->processes &&
         a->group_size == b->group_size && a->gpus == b->gpus && a->has_mpi == b->has_mpi;
}

static rh_status read_half(const reader *r, const json_t *record, rh_measured_row *row) {
  const char *type = rh_text_at(record, "type"), *op = rh_text_at(record, "redop");
  const char *check = rh_text_at(record, "wrong");
  const double bytes = rh_number_at(record, "size"), in_place = rh_number_at(record, "inPlace");
  const rh_timing timing = {rh_number_at(record, "time"), rh_number_at(record, "algBw"),
                            rh_number_at(record, "busBw"), rh_number_at(record, "wrong")};
  if (!(bytes >= 0 && bytes < 0x1p62 && bytes == floor(bytes)))
    return refuse(r, row->line, "size", "a whole number of bytes");
  if (!type || !rh_table_read_type(type, &row->type))
    return refuse(r, row->line, "type", "a type of rccl-tests");
  if (in_place != 0 && in_place != 1)
    return refuse(r, row->line, "inPlace", "0 or 1");
  if (!(timing.time_us >= 0))
    return refuse(r, row->line, "time", "a number with a decimal point");
  if (!(timing.wrong >= 0) && !(check && (!*check || strcasecmp(check, "N/A") == 0)))
    return refuse(r, row->line, "wrong", "a count or N/A");
  row->bytes = (uint64_t)bytes;
  row->op = rh_table_op_in(op ? op : "");
  *(in_place == 1 ? &row->in_place : &row->out_of_place) = timing;
  return RH_OK;
}

static rh_status add_record(reader *r, const json_t *record, uint32_t line) {
  launch l;
  rh_measured_row row = {line, .root = -1, .out_of_place = RH_NO_TIMING, .in_place = RH_NO_TIMING};
  RH_TRY(read_launch(r, record, line, &l));
  RH_TRY(read_half(r, record, &row));
  if (!r->raw.sweep.line || !is_same_launch(&l, &r->launch)) {
    RH_TRY(finish_sweep(r));
    r->raw = rh_raw_sweep_start(line);
    r->launch = l;
  }
  rh_measured_row *last = r->rows.count ? &r->rows.items[r->rows.count - 1] : NULL;
  if (!last || !isnan(last->in_place.time_us) || isnan(row.in_place.time_us) ||
      last->bytes != row.bytes || last->type != row.type || last->op != row.op)
    return RH_PUSH(r->arena, r->rows, row);
  last->in_place = row.in_place;
  return RH_OK;
}

static rh_status read_json(reader *r, const char *text) {
  uint32_t line = 1;
  const char *counted = text;
  for (const char *at = text; (at = strchr(at, '{'));) {
    for (; counted < at; counted++)
      line += *counted == '\n';
    json_error_t error;
    json_t *record = json_loads(at, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &error);
    if (!record)
      return RH_FAIL_IN_FILE(r->path, line, 0, "this record is not valid JSON: %s", error.text);
    const rh_status status = add_record(r, record, line);
    json_decref(record);
    RH_TRY(status);
    at += error.position;
  }
  return RH_OK;
}

typedef struct cells {
  size_t count;
  rh_short_string items[MOST_COLUMNS];
} cells;

// Moves past the line. No cell of this format holds a separator or a quote.
static void split_line(const char **text, char separator, cells *row) {
  const char ends[] = {separator, '\r', '\n', '\0'};
  const char *at = *text;
  row->count = 0;
  do {
    const char *end = at + strcspn(at, ends);
    const char *last = end;
    at += strspn(at, " \"");
    while (last > at && strchr(" \"", last[-1]))
      last--;
    if (row->count < MOST_COLUMNS)
      row->items[row->count++] = rh_format("%.*s", (int)RH_MIN_OF(last - at, UINT8_MAX), at);
    at = end + (*end != '\0');
    *text = end;
  } while (**text == separator);
  while (row->count && !*row->items[row->count - 1].text)
    row->count--;
  *text += **text == '\r';
  *text += **text == '\n';
}

static size_t find_cell(const cells *row, const char *text) {
  size_t i = 0;
  while (i < row->count && strcasecmp(row->items[i].text, text) != 0)
    i++;
  return i;
}

static const char *key_of_column(const char *column) {
  static const char *const keys[] = {"ranks", "ranksPerNode", "gpusPerRank", "gpus",
                                     "size",  "type",         "redop",       "inPlace",
                                     "time",  "algBw",        "busBw",       "wrong"};
  for (size_t i = 0; i < RH_LENGTH(keys); i++)
    if (strcasecmp(column + (*column == '#'), keys[i]) == 0)
      return keys[i];
  return strcasecmp(column, "collective") == 0 ? "name" : NULL;
}

// Under MPI a row has `nodes` before `ranks`, and the heading does not. That moves the type, which
// is the first word after the sizes.
static rh_status add_csv_row(reader *r, const cells *heading, const cells *row, uint32_t line) {
  const size_t ranks = find_cell(heading, "ranks"), type = find_cell(heading, "type");
  const bool has_nodes =
      ranks < type && type < row->count && !isnan(rh_word_number(row->items[type].text));
  if (row->count != heading->count + has_nodes)
    return RH_FAIL_IN_FILE(r->path, line, 0, "this row has %zu cell%s, where %zu are expected",
                           row->count, rh_plural(row->count), heading->count + has_nodes);
  json_t *record = json_object();
  rh_status status = rh_allocated(record);
  for (size_t i = 0; !rh_failed(status) && i < heading->count; i++) {
    const char *key = key_of_column(heading->items[i].text);
    const char *cell = row->items[i + (has_nodes && i >= ranks)].text;
    if (key && json_object_set_new(record, key, json_string_nocheck(cell)) != 0)
      status = RH_OUT_OF_MEMORY;
  }
  if (!rh_failed(status))
    status = add_record(r, record, line);
  json_decref(record);
  return status;
}

// Gives the separator if the line is the heading of the CSV, and else 0.
static char separator_of_heading(const char *line) {
  const rh_short_string start =
      rh_lower_case(rh_format("%.*s", (int)RH_MIN_OF(strcspn(line, "\r\n"), UINT8_MAX), line).text);
  const char *separator = strpbrk(start.text, ",;\t|");
  if (separator && strstr(start.text, "collective") && strstr(start.text, "inplace") &&
      strstr(start.text, "busbw") && strstr(start.text, "gpus"))
    return *separator;
  return '\0';
}

static rh_status read_csv(reader *r, const char *text) {
  cells heading = {0}, row;
  char separator = ',';
  for (uint32_t line = 1; *text; line++) {
    const char found = separator_of_heading(text);
    if (found)
      separator = found;
    split_line(&text, separator, found ? &heading : &row);
    // A row that was cut after its first cell is still a row, and a title or a fence is none.
    if (!found && heading.count && row.count && *row.items[0].text != '#' &&
        (row.count > 1 || !isnan(rh_word_number(row.items[0].text))))
      RH_TRY(add_csv_row(r, &heading, &row, line));
  }
  return RH_OK;
}

static bool is_json(const char *text) {
  return strstr(text, "\"inPlace\"") && strstr(text, "\"busBw\"") && strchr(text, '{');
}

bool rh_rccl_report_recognise(const rh_source *source) {
  if (!strcasestr(source->text, "inplace"))
    return false;
  for (const char *at = source->text; *at; at += strspn(at, "\r\n")) {
    if (separator_of_heading(at))
      return true;
    at += strcspn(at, "\r\n");
  }
  return is_json(source->text);
}

rh_status rh_raw_sweeps_from_rccl_report(rh_arena *arena, const rh_source *source,
                                         rh_raw_sweeps *raws) {
  reader r = {arena, source->path, raws};
  RH_TRY(is_json(source->text) ? read_json(&r, source->text) : read_csv(&r, source->text));
  return finish_sweep(&r);
}
