// An op is a row of varints and then its stream's name. What grows from op to op is written as a
// difference, so the turns of a loop give the same bytes, which zlib then all but removes.
#include "store/timelines.h"

#include <zlib.h>

#include "runtime/job/thunk.h"
#include "store/statement.h"

enum field {
  THUNK,
  RANKS,
  BYTES,
  DEPTH, // of its loops
  HAS_STREAM,
  TURNS, // from here to STARTED, each is the difference from the previous op's
  ENQUEUED = TURNS + RH_SITE_LOOPS,
  STARTED,
  ARRIVED, // this and FINISHED are 1 more than the time since STARTED, or 0 for never
  FINISHED,
  FIELD_COUNT,
};

enum {
  LONGEST_VARINT = 10,
  BEST_RATIO = 1032, // that zlib can reach
};

static bool is_difference(size_t field) {
  return field >= TURNS && field <= STARTED;
}

static uint64_t time_since_start(const rh_op *op, rh_nanoseconds time) {
  return time == RH_NEVER ? 0 : (uint64_t)time - (uint64_t)op->started + 1;
}

static void read_fields(const rh_op *op, uint64_t fields[FIELD_COUNT]) {
  const rh_block *block = op->site.thunk->parent_block;
  size_t depth = 0;
  for (const rh_loop *loop = block ? block->loop : NULL; loop && depth < RH_SITE_LOOPS;
       loop = loop->outer)
    depth++;
  fields[THUNK] = op->site.thunk->info.index;
  fields[RANKS] = op->ranks;
  fields[BYTES] = op->bytes;
  fields[DEPTH] = depth;
  fields[HAS_STREAM] = op->stream != NULL;
  for (size_t i = 0; i < depth; i++)
    fields[TURNS + i] = op->site.iterations[depth - 1 - i];
  fields[ENQUEUED] = (uint64_t)op->enqueued;
  fields[STARTED] = (uint64_t)op->started;
  fields[ARRIVED] = time_since_start(op, op->arrived);
  fields[FINISHED] = time_since_start(op, op->finished);
}

typedef struct writer {
  const char *run_id;
  const rh_device_timeline *timelines;
  size_t count;
  rh_arena scratch;
  RH_VECTOR(unsigned char) bytes;
} writer;

static rh_status pack_op(writer *w, const rh_op *op, uint64_t fields[FIELD_COUNT]) {
  const size_t name_size = op->stream ? strlen(op->stream) + 1 : 0;
  uint64_t previous[FIELD_COUNT];
  memcpy(previous, fields, sizeof previous);
  read_fields(op, fields);
  while (w->bytes.capacity - w->bytes.count < (size_t)FIELD_COUNT * LONGEST_VARINT + name_size)
    if (!rh_vector_grow(&w->scratch, &w->bytes.items, &w->bytes.capacity, 1))
      return RH_OUT_OF_MEMORY;
  unsigned char *at = w->bytes.items + w->bytes.count;
  for (size_t i = 0; i < FIELD_COUNT; i++) {
    const uint64_t step = fields[i] - previous[i];
    uint64_t value = is_difference(i) ? step << 1 ^ -(step >> 63) : fields[i];
    for (; value >= 0x80; value >>= 7)
      *at++ = (unsigned char)(value | 0x80);
    *at++ = (unsigned char)value;
  }
  if (op->stream)
    memcpy(at, op->stream, name_size);
  w->bytes.count = (size_t)(at - w->bytes.items) + name_size;
  return RH_OK;
}

static rh_status insert_timeline(rh_statement *statement, writer *w, const rh_device_timeline *t) {
  uint64_t fields[FIELD_COUNT] = {0};
  w->bytes.count = 0;
  for (size_t i = 0; i < t->op_count; i++)
    RH_TRY(pack_op(w, t->ops[i], fields));
  uLongf size = compressBound(w->bytes.count);
  unsigned char *packed = malloc(size);
  const bool is_packed = packed && compress(packed, &size, w->bytes.items, w->bytes.count) == Z_OK;
  if (is_packed) {
    rh_bind_static_text(statement, w->run_id);
    rh_bind_integer(statement, t->device.value);
    rh_bind_static_text(statement, t->devices);
    rh_bind_integer(statement, (int64_t)t->op_count);
    rh_bind_integer(statement, (int64_t)w->bytes.count);
    rh_bind_blob(statement, packed, size);
  }
  free(packed);
  return is_packed ? rh_statement_run(statement) : RH_OUT_OF_MEMORY;
}

static rh_status insert_timelines(rh_statement *statement, void *state) {
  writer *w = state;
  for (size_t i = 0; i < w->count; i++)
    RH_TRY(insert_timeline(statement, w, &w->timelines[i]));
  return RH_OK;
}

rh_status rh_timelines_insert(const rh_store *store, const char *run_id,
                              const rh_device_timeline *timelines, size_t count) {
  writer w = {run_id, timelines, count};
  const rh_status status =
      count ? rh_with_statement(store, "INSERT INTO timelines VALUES (?, ?, ?, ?, ?, ?)",
                                insert_timelines, &w)
            : RH_OK;
  rh_arena_free(&w.scratch);
  return status;
}

enum column {
  SEQUENCE_COLUMN,
  DEVICE_COLUMN,
  STREAM_COLUMN,
  THUNK_COLUMN,
  ITERATION_COLUMN,
  RANKS_COLUMN,
  BYTES_COLUMN,
  ENQUEUED_COLUMN,
  STARTED_COLUMN,
  ARRIVED_COLUMN,
  FINISHED_COLUMN,
  RUN_COLUMN,
};

typedef struct table {
  sqlite3_vtab base;
  sqlite3 *db;
} table;

typedef struct cursor {
  sqlite3_vtab_cursor base;
  sqlite3_stmt *devices; // on the row that is being unpacked
  bool has_ended;
  unsigned char *bytes;
  size_t size;
  size_t at;
  int64_t sequence;
  uint64_t fields[FIELD_COUNT];
  const char *stream;
} cursor;

static int connect_table(sqlite3 *db, void *state, int count, const char *const *words,
                         sqlite3_vtab **made, char **error) {
  (void)state, (void)count, (void)words, (void)error;
  const int code = sqlite3_declare_vtab(
      db, "CREATE TABLE x (sequence INTEGER, device INTEGER, stream TEXT, thunk INTEGER,"
          " iteration TEXT, ranks INTEGER, bytes INTEGER, enqueued_us REAL, started_us REAL,"
          " arrived_us REAL, finished_us REAL, run_id TEXT HIDDEN)");
  table *t = code == SQLITE_OK ? calloc(1, sizeof *t) : NULL;
  if (!t)
    return code == SQLITE_OK ? SQLITE_NOMEM : code;
  t->db = db;
  *made = &t->base;
  return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *t) {
  free(t);
  return SQLITE_OK;
}

// The cost is high, so that a join unpacks a run once and looks its other tables up.
static int choose_plan(sqlite3_vtab *t, sqlite3_index_info *plan) {
  (void)t;
  plan->estimatedCost = 1e9;
  plan->estimatedRows = RH_OP_ROWS;
  for (int i = 0; i < plan->nConstraint; i++) {
    if (plan->aConstraint[i].iColumn == RUN_COLUMN && plan->aConstraint[i].usable &&
        plan->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ) {
      plan->aConstraintUsage[i].argvIndex = 1;
      plan->aConstraintUsage[i].omit = true;
      return SQLITE_OK;
    }
  }
  return SQLITE_CONSTRAINT;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
  cursor *c = (cursor *)base;
  sqlite3_finalize(c->devices);
  free(c->bytes);
  free(c);
  return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *t, sqlite3_vtab_cursor **made) {
  cursor *c = calloc(1, sizeof *c);
  if (!c)
    return SQLITE_NOMEM;
  const int code = sqlite3_prepare_v2(((table *)t)->db,
                                      "SELECT run_id, device, unpacked_size, packed FROM timelines "
                                      "WHERE run_id = ? ORDER BY device",
                                      -1, &c->devices, NULL);
  if (code == SQLITE_OK)
    *made = &c->base;
  else
    close_cursor(&c->base);
  return code;
}

static int unpack_next_device(cursor *c) {
  const int code = sqlite3_step(c->devices);
  c->has_ended = code != SQLITE_ROW;
  if (c->has_ended)
    return code == SQLITE_DONE ? SQLITE_OK : code;
  const int64_t stated = sqlite3_column_int64(c->devices, 2);
  const unsigned char *packed = sqlite3_column_blob(c->devices, 3);
  const int64_t packed_size = sqlite3_column_bytes(c->devices, 3);
  if (sqlite3_errcode(sqlite3_db_handle(c->devices)) == SQLITE_NOMEM)
    return SQLITE_NOMEM;
  if (!packed || stated <= 0 || stated > BEST_RATIO * packed_size)
    return SQLITE_CORRUPT;
  uLongf size = (uLongf)stated;
  free(c->bytes);
  c->bytes = malloc(size);
  const int outcome =
      c->bytes ? uncompress(c->bytes, &size, packed, (uLong)packed_size) : Z_MEM_ERROR;
  c->size = size;
  c->at = 0;
  memset(c->fields, 0, sizeof c->fields);
  return outcome == Z_OK ? SQLITE_OK : outcome == Z_MEM_ERROR ? SQLITE_NOMEM : SQLITE_CORRUPT;
}

static bool unpack_varint(cursor *c, uint64_t *value) {
  *value = 0;
  for (unsigned shift = 0; shift < 64 && c->at < c->size; shift += 7) {
    *value |= (uint64_t)(c->bytes[c->at] & 0x7f) << shift;
    if (c->bytes[c->at++] < 0x80)
      return true;
  }
  return false;
}

static bool unpack_op(cursor *c) {
  for (size_t i = 0; i < FIELD_COUNT; i++) {
    uint64_t value;
    if (!unpack_varint(c, &value))
      return false;
    c->fields[i] = is_difference(i) ? c->fields[i] + (value >> 1 ^ -(value & 1)) : value;
  }
  c->stream = c->fields[HAS_STREAM] ? (const char *)c->bytes + c->at : NULL;
  if (c->stream)
    c->at += strnlen(c->stream, c->size - c->at) + 1;
  return c->at <= c->size && c->fields[DEPTH] <= RH_SITE_LOOPS;
}

static int advance(sqlite3_vtab_cursor *base) {
  cursor *c = (cursor *)base;
  const int code = c->at < c->size ? SQLITE_OK : unpack_next_device(c);
  c->sequence++;
  return code != SQLITE_OK || c->has_ended || unpack_op(c) ? code : SQLITE_CORRUPT;
}

static int start(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int count,
                 sqlite3_value **values) {
  (void)plan, (void)plan_text, (void)count;
  cursor *c = (cursor *)base;
  sqlite3_reset(c->devices);
  c->at = c->size = 0;
  c->sequence = -1;
  const int code = sqlite3_bind_value(c->devices, 1, values[0]);
  return code == SQLITE_OK ? advance(base) : code;
}

static int has_ended(sqlite3_vtab_cursor *base) {
  return ((cursor *)base)->has_ended;
}

static void give_time(sqlite3_context *context, uint64_t time) {
  if ((rh_nanoseconds)time != RH_NEVER)
    sqlite3_result_double(context, (double)(rh_nanoseconds)time / 1000);
}

static void give_iteration(sqlite3_context *context, const uint64_t fields[FIELD_COUNT]) {
  rh_short_string turns = {""};
  for (size_t i = 0; i < fields[DEPTH]; i++)
    rh_join(&turns, ",", rh_format("%u", (unsigned)fields[TURNS + i]).text);
  if (fields[DEPTH])
    sqlite3_result_text(context, turns.text, -1, SQLITE_TRANSIENT);
}

// A column that is given no value is NULL.
static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
  const cursor *c = (cursor *)base;
  const uint64_t *fields = c->fields;
  const uint64_t since_start = fields[column == ARRIVED_COLUMN ? ARRIVED : FINISHED];
  if (column == RUN_COLUMN || column == DEVICE_COLUMN)
    sqlite3_result_value(context, sqlite3_column_value(c->devices, column == DEVICE_COLUMN));
  else if (column == SEQUENCE_COLUMN)
    sqlite3_result_int64(context, c->sequence);
  else if (column == STREAM_COLUMN)
    sqlite3_result_text(context, c->stream, -1, SQLITE_TRANSIENT);
  else if (column == THUNK_COLUMN || column == BYTES_COLUMN)
    sqlite3_result_int64(context, (int64_t)fields[column == THUNK_COLUMN ? THUNK : BYTES]);
  else if (column == ITERATION_COLUMN)
    give_iteration(context, fields);
  else if (column == RANKS_COLUMN && fields[RANKS])
    sqlite3_result_int64(context, (int64_t)fields[RANKS]);
  else if (column == ENQUEUED_COLUMN || column == STARTED_COLUMN)
    give_time(context, fields[column == ENQUEUED_COLUMN ? ENQUEUED : STARTED]);
  else if (column != RANKS_COLUMN && since_start)
    give_time(context, fields[STARTED] + since_start - 1);
  return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
  *rowid = ((cursor *)base)->sequence;
  return SQLITE_OK;
}

int rh_timelines_attach(sqlite3 *db) {
  static const sqlite3_module module = {
      .xConnect = connect_table,
      .xBestIndex = choose_plan,
      .xDisconnect = disconnect_table,
      .xOpen = open_cursor,
      .xClose = close_cursor,
      .xFilter = start,
      .xNext = advance,
      .xEof = has_ended,
      .xColumn = give_column,
      .xRowid = give_rowid,
  };
  return sqlite3_create_module(db, "timeline_ops", &module, NULL);
}
