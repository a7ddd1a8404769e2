#include "import/nccl_tests/table_row.h"

#include <string.h>
#include <strings.h>

enum {
  PLAIN_WIDTH = 4,
  WIDTH_WITH_SPREAD = 8,       // under -I
  SMALLEST_WHOLE_TIME = 10000, // shorter times are printed with decimals
};

static bool is(const char *word, const char *expected) {
  return strcasecmp(word, expected) == 0;
}

// Also with its unit attached: `time(us)`.
static bool is_column(const char *word, const char *name) {
  return strcspn(word, "(") == strlen(name) && strncasecmp(word, name, strlen(name)) == 0;
}

bool rh_table_read_heading(const rh_line *line, rh_table_layout *layout, rh_raw_sweep *raw) {
  const size_t type = rh_line_find(line, "type");
  if (type == SIZE_MAX || type < 2)
    return false;
  rh_table_layout found = {.is_in_place_only = layout->is_in_place_only};
  bool has_op = false;
  bool is_cpu_time = false;
  size_t times = 0;
  for (size_t i = type + 1; i < line->count && times < 2; i++) {
    const char *word = line->words[i];
    is_cpu_time |= is_column(word, "cputime");
    times += is_column(word, "time") || is_column(word, "cputime");
    if (*word == '(' || times == 2)
      continue;
    has_op |= is(word, "redop");
    found.has_root |= is(word, "root");
    found.leading += !times && !is(word, "redop") && !is(word, "root");
    found.algbw = is_column(word, "algbw") ? found.width : found.algbw;
    found.busbw = is_column(word, "busbw") ? found.width : found.busbw;
    found.check = is(word, "wrong") || is(word, "error") ? found.width : found.check;
    found.has_largest_error |= is(word, "error");
    found.width += times;
  }
  if (!found.algbw || !found.busbw || 2 * found.width > RH_MOST_FIELDS)
    return false;
  *layout = found;
  raw->has_heading = true;
  raw->has_op_column = has_op;
  raw->sweep.method.is_cpu_time = is_cpu_time;
  return true;
}

static bool is_size(double number) {
  return number >= 0 && number < 0x1p62 && number == floor(number);
}

// The widest sizes touch a launcher's prefix.
static double size_in(const char *word) {
  const char *colon = strrchr(word, ':');
  return rh_word_number(colon ? colon + 1 : word);
}

bool rh_table_read_type(const char *word, rh_type *type) {
  // rccl-tests has its own names for these two.
  word = is(word, "fp8_e4m3") ? "f8e4m3" : is(word, "fp8_e5m2") ? "f8e5m2" : word;
  for (*type = 0; *type < RH_TYPE_COUNT; ++*type)
    if (rh_benchmark_type_name(*type) && is(word, rh_benchmark_type_name(*type)))
      return true;
  return false;
}

const char *rh_table_op_in(const char *word) {
  static const char *const ops[] = {"sum", "prod", "max", "min", "avg", "mulsum", "none"};
  for (size_t i = 0; i < RH_LENGTH(ops); i++)
    if (is(word, ops[i]))
      return ops[i];
  return NULL;
}

// A row of an unknown type is found by its op and root, so that it is not lost without a word.
size_t rh_table_row_find(const rh_line *line) {
  rh_type type;
  for (size_t i = 0; i + 2 < line->count; i++)
    if (is_size(rh_word_number(line->words[i + 1])) && is_size(size_in(line->words[i])) &&
        (rh_table_read_type(line->words[i + 2], &type) ||
         (rh_table_op_in(rh_line_word(line, i + 3)) &&
          rh_word_number(rh_line_word(line, i + 4)) >= -1)))
      return i;
  return SIZE_MAX;
}

// Whether an algbw is what the time makes it, or down to half of that for hypercube, which has no
// op.
static bool fits(const rh_table_row *row, double time_us, double algbw) {
  const double expected = (double)row->row.bytes / time_us / 1000;
  const double least = expected * (row->row.op ? 0.98 : 0.49);
  return time_us > 0 && algbw <= expected * 1.02 + 0.01 && algbw >= least - 0.01;
}

static bool is_field(const char *word) {
  return !isnan(rh_word_number(word)) || is(word, "N/A") || is(word, "inf") || is(word, "nan") ||
         is(word, "-nan");
}

// Columns of text are known only from a heading, and lie after the bandwidths.
static void take_fields(rh_table_row *row, const rh_table_layout *layout, const rh_line *line,
                        size_t at, size_t end) {
  for (; at < end && row->count < RH_MOST_FIELDS; at++) {
    const bool is_extra = layout->width && row->count % layout->width > layout->busbw;
    if (!is_field(line->words[at]) && !is_extra)
      return;
    row->fields[row->count++] = rh_word_number(line->words[at]);
  }
}

void rh_table_row_start(rh_table_row *row, const rh_table_layout *layout, const rh_line *line,
                        size_t start, size_t end) {
  *row = (rh_table_row){{.line = line->number,
                         .bytes = (uint64_t)size_in(line->words[start]),
                         .count = (uint64_t)rh_word_number(line->words[start + 1]),
                         .root = -1}};
  rh_table_read_type(line->words[start + 2], &row->row.type);
  size_t at = start + 3;
  row->row.op = at < end ? rh_table_op_in(line->words[at]) : NULL;
  at += row->row.op != NULL;
  const char *word = at < end ? line->words[at] : "";
  const double root = strchr(word, '.') ? NAN : rh_word_number(word);
  const bool is_time =
      root >= SMALLEST_WHOLE_TIME ||
      (layout->width && fits(row, root, rh_word_number(rh_line_word(line, at + 1))));
  if (root >= -1 && root < RH_MAX_DEVICES && (layout->has_root || !is_time)) {
    row->row.root = (int32_t)root;
    row->has_root_field = true;
    at++;
  }
  take_fields(row, layout, line, at + layout->leading, end);
  // Figures without one decimal point have been cut at decimal commas.
  for (; at < end; at++)
    row->on_first_line = strchr(line->words[at], '.') ? row->count : row->on_first_line;
  row->count = row->on_first_line > 0 || row->count == 1 ? row->count : 0;
}

void rh_table_row_continue(rh_table_row *row, const rh_table_layout *layout, const rh_line *line,
                           size_t end, bool is_cpu_time) {
  const size_t width = layout->width ? layout->width : PLAIN_WIDTH;
  if (!row->row.line || row->count >= 2 * width)
    return;
  // A terminal or a mail program has wrapped the row.
  if (row->count % width != 0 && end == line->count && is_field(rh_line_word(line, 0))) {
    take_fields(row, layout, line, 0, end);
    return;
  }
  for (size_t at = 0; at + 2 < end; at++) {
    const double time_us = rh_word_number(line->words[at]);
    const char *algbw = rh_line_word(line, at + (layout->width ? layout->algbw : 1));
    if (time_us > 0 && strchr(algbw, '.') && is_field(line->words[at + 2]) &&
        (is_cpu_time || fits(row, time_us, rh_word_number(algbw)))) {
      while (row->count % width != 0)
        row->fields[row->count++] = NAN;
      take_fields(row, layout, line, at, end);
      return;
    }
  }
}

static rh_timing timing_at(const rh_table_row *row, const rh_table_layout *layout, size_t first,
                           bool is_cpu_time, bool *is_checked) {
  const double *fields = row->fields + first;
  if (first + RH_MAX_OF(layout->algbw, layout->busbw) >= row->count || !(fields[0] >= 0) ||
      (fields[0] == 0 && row->row.bytes))
    return RH_NO_TIMING;
  // Numbers from another line belong to the row only if its time and bandwidth agree.
  if (first + layout->busbw >= row->on_first_line && !is_cpu_time &&
      !fits(row, fields[0], fields[layout->algbw]))
    return RH_NO_TIMING;
  const double check =
      layout->check && first + layout->check < row->count ? fields[layout->check] : NAN;
  *is_checked = check >= 0;
  const bool is_count = !layout->has_largest_error && is_size(check);
  return (rh_timing){fields[0], fields[layout->algbw], fields[layout->busbw],
                     is_count ? check : NAN};
}

rh_status rh_table_row_finish(rh_table_row *row, const rh_table_layout *layout, rh_arena *arena,
                              rh_raw_sweep *raw) {
  if (!row->row.line)
    return RH_OK;
  const rh_table_layout usual = {
      .width = row->count >= 2 * (size_t)WIDTH_WITH_SPREAD ? WIDTH_WITH_SPREAD : PLAIN_WIDTH,
      .algbw = 1,
      .busbw = 2,
      .check = 3};
  layout = layout->width ? layout : &usual;
  const bool is_cpu_time = raw->sweep.method.is_cpu_time;
  bool is_checked[2] = {false, false};
  const rh_timing first = timing_at(row, layout, 0, is_cpu_time, &is_checked[0]);
  const rh_timing second = timing_at(row, layout, layout->width, is_cpu_time, &is_checked[1]);
  rh_measured_row whole = row->row;
  row->row.line = 0;
  whole.out_of_place = layout->is_in_place_only ? RH_NO_TIMING : first;
  whole.in_place = layout->is_in_place_only ? first : second;
  bool is_added;
  RH_TRY(rh_raw_sweep_add(arena, raw, whole, &is_added));
  if (!is_added)
    return RH_OK;
  raw->lacks_root_column = !row->has_root_field;
  raw->checks_in_place |= is_checked[1] && whole.bytes;
  raw->skips_in_place |=
      is_checked[0] && !is_checked[1] && row->count > layout->width + layout->check;
  return RH_OK;
}
