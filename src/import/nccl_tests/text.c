// Finds the sweeps in nccl-tests' text. Each line is known by words anywhere in it, so that no
// prefix matters.
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/map.h"
#include "import/nccl_tests/failure_line.h"
#include "import/nccl_tests/table_row.h"

// The parts of a sweep, in the order in which they are printed.
typedef enum part {
  PART_NONE,
  PART_VERSION,
  PART_PROGRAM,
  PART_SETTINGS,
  PART_RANKS,
  PART_TITLES,
  PART_HEADING,
  PART_ROWS,
  PART_FOOTER,
} part;

typedef struct reader {
  rh_arena *arena;
  rh_raw_sweeps *raws;
  rh_raw_sweep raw;
  part reached;
  bool has_header;
  rh_benchmark commanded;    // by a command line, for the next sweep
  unsigned failure_priority; // of the line that the sweep's failure comes from
  rh_map hosts;
  rh_table_layout layout;
  rh_table_row row;
  rh_line line;
} reader;

static rh_status finish_sweep(reader *r) {
  RH_TRY(rh_table_row_finish(&r->row, &r->layout, r->arena, &r->raw));
  if (r->raw.sweep.rows.count || r->raw.lost_rows || r->raw.sweep.failure.line ||
      r->raw.sizes.most > 0)
    RH_TRY(RH_PUSH(r->arena, *r->raws, r->raw));
  r->raw = rh_raw_sweep_start(r->line.number);
  r->layout = (rh_table_layout){0};
  r->reached = PART_NONE;
  r->has_header = false;
  r->failure_priority = 0;
  return RH_OK;
}

// A part that comes out of order belongs to the next sweep.
static rh_status enter(reader *r, part next) {
  const bool repeats = next == PART_RANKS || next >= PART_TITLES;
  if (next < r->reached || (next == r->reached && !repeats))
    RH_TRY(finish_sweep(r));
  if (r->reached == PART_NONE) {
    r->raw.sweep.line = r->line.number;
    r->raw.mentioned = r->commanded;
    r->commanded = RH_BENCH_NONE;
  }
  r->reached = next;
  r->has_header |= next <= PART_RANKS;
  return RH_OK;
}

static rh_status keep(const reader *r, const char *word, const char **kept) {
  return *word ? rh_arena_copy_string(r->arena, word, kept) : RH_OK;
}

static bool has(const reader *r, const char *phrase) {
  return rh_line_find(&r->line, phrase) != SIZE_MAX;
}

static uint32_t count_after(const reader *r, const char *phrase) {
  return rh_word_count(rh_line_after(&r->line, phrase));
}

static rh_status read_version(reader *r) {
  static const char library[] = "nccl-library=";
  RH_TRY(enter(r, PART_VERSION));
  for (size_t i = 0; i < r->line.count; i++)
    if (rh_starts_with(r->line.words[i], library))
      RH_TRY(keep(r, rh_format_nccl_version(rh_word_count(r->line.words[i] + strlen(library))).text,
                  &r->raw.sweep.nccl_version));
  return keep(r, rh_line_after(&r->line, "nccl-tests version"), &r->raw.sweep.tests_version);
}

static rh_status read_settings(reader *r) {
  RH_TRY(enter(r, PART_SETTINGS));
  rh_measured_sweep *sweep = &r->raw.sweep;
  const size_t warmups = rh_line_find(&r->line, "warmup iters:");
  const uint32_t aggregated = count_after(r, "agg iters:");
  sweep->shape.gpus_per_thread = rh_word_count(rh_line_setting(&r->line, "nGpus"));
  sweep->iterations = warmups == SIZE_MAX ? count_after(r, "iters:")
                                          : rh_word_count(rh_line_word(&r->line, warmups + 4));
  sweep->method.aggregated = aggregated > 1 ? aggregated : 0;
  sweep->method.graph_launches = count_after(r, "graph:");
  const char *step = rh_line_after(&r->line, "step:");
  r->raw.sizes =
      (rh_size_steps){rh_word_number(rh_line_setting(&r->line, "minBytes")),
                      rh_word_number(rh_line_setting(&r->line, "maxBytes")),
                      rh_word_number(rh_format("%.*s", (int)strcspn(step, "("), step).text),
                      strstr(step, "(factor)") != NULL};
  return RH_OK;
}

static rh_status read_rank(reader *r, size_t end) {
  const rh_line *line = &r->line;
  const size_t pid = rh_line_find(line, "Pid");
  rh_listed_rank listed = {count_after(r, "Rank"), count_after(r, "Group"), ""};
  RH_TRY(enter(r, PART_RANKS));
  RH_TRY(keep(r, rh_line_word(line, pid + 3), &listed.host));
  RH_TRY(rh_map_put(&r->hosts, r->arena, rh_key_of_text(listed.host), r));
  const char *bus = rh_line_word(line, pid + 6);
  if (*bus == '[' && strchr(bus, ':'))
    RH_TRY(keep(r, rh_format("%s %s", rh_line_word(line, pid + 5), bus).text, &listed.gpu));
  rh_short_string name = {""};
  for (size_t i = pid + 6 + (*bus == '['); i < end; i++)
    rh_join(&name, " ", line->words[i]);
  RH_TRY(rh_raw_sweep_add_gpu(r->arena, &r->raw, name.text));
  return RH_PUSH(r->arena, r->raw.listed, listed);
}

static rh_status read_bench_header(reader *r) {
  if (count_after(r, "devices:")) {
    r->raw.logged_ranks = count_after(r, "devices:");
    r->raw.logged_per_node = count_after(r, "each node:");
  }
  RH_TRY(keep(r, rh_line_after(&r->line, "Forced algorithm:"), &r->raw.sweep.algorithm));
  return keep(r, rh_line_after(&r->line, "Forced protocol:"), &r->raw.sweep.protocol);
}

// `bench` names its clock above the table, in its heading and below it.
static rh_status read_clock(reader *r) {
  for (rh_clock clock = 0; clock <= RH_CLOCK_SHARED_GPU; clock++) {
    if (!has(r, rh_format("%s clock of rehearse's", rh_clock_name(clock)).text))
      continue;
    r->raw.sweep.clock = clock;
    return keep(r, rh_line_after(&r->line, "rehearse's"), &r->raw.sweep.backend);
  }
  return RH_OK;
}

// How much of `word`, which ends with a host's name, was there before the log line began.
static size_t length_before_host(const reader *r, const char *word) {
  static const char *const endings[] = {"-1",  "N/A", "none", "mulsum", "sum",    "prod",    "max",
                                        "min", "avg", "half", "float",  "double", "bfloat16"};
  for (size_t length = strlen(word) - RH_MIN_OF(strlen(word), UINT8_MAX); word[length]; length++)
    if (rh_map_get(&r->hosts, rh_key_of_text(word + length)))
      return length;
  for (size_t i = 0; i < RH_LENGTH(endings); i++)
    if (rh_starts_with(word, endings[i]))
      return strlen(endings[i]);
  const size_t digits = strspn(word, "0123456789");
  const bool has_exponent =
      digits && word[digits] == 'e' && word[digits + 1] && strchr("+-", word[digits + 1]);
  return has_exponent ? RH_MIN_OF(digits + 4, strlen(word)) : digits;
}

// NCCL's lines start with `host:pid:tid`, after a `[date time]` in later releases. Gives the number
// of words before that.
static size_t cut_at_log(reader *r) {
  for (size_t i = 0; i < r->line.count; i++) {
    char *word = r->line.words[i];
    char *date = strstr(word, "[20");
    if (date && strlen(date) == strlen("[2000-01-01") && date[5] == '-') {
      *date = '\0';
      return i + (*word != '\0');
    }
    char *colon = strchr(word, ':');
    if (colon && isdigit((unsigned char)colon[1]) && strchr(colon + 1, ':') &&
        (strcmp(rh_line_word(&r->line, i + 1), "NCCL") == 0 ||
         strcmp(rh_line_word(&r->line, i + 2), "NCCL") == 0)) {
      *colon = '\0';
      word[length_before_host(r, word)] = '\0';
      return i + (*word != '\0');
    }
  }
  return r->line.count;
}

static rh_status read_log(reader *r) {
  rh_raw_sweep *raw = &r->raw;
  rh_measured_sweep *sweep = &raw->sweep;
  const char *version = rh_line_after(&r->line, "NCCL version");
  const size_t call = rh_line_find(&r->line, "opCount");
  if (r->reached == PART_FOOTER)
    return RH_OK;
  if (!sweep->nccl_version && isdigit((unsigned char)*version))
    RH_TRY(
        keep(r, rh_format("%.*s", (int)strcspn(version, "+"), version).text, &sweep->nccl_version));
  if (!sweep->algorithm)
    RH_TRY(keep(r, rh_line_after(&r->line, "NCCL_ALGO set by environment to"), &sweep->algorithm));
  if (!sweep->protocol)
    RH_TRY(keep(r, rh_line_after(&r->line, "NCCL_PROTO set by environment to"), &sweep->protocol));
  if (!raw->mentioned && call != SIZE_MAX && call > 0)
    raw->mentioned = rh_benchmark_within(r->line.words[call - 1]);
  if (!raw->logged_per_node && count_after(r, "nNodes")) {
    raw->logged_ranks = count_after(r, "nRanks");
    raw->logged_per_node = (raw->logged_ranks - 1) / count_after(r, "nNodes") + 1;
  }
  return RH_OK;
}

static rh_status read_row(reader *r, size_t start, size_t end) {
  RH_TRY(rh_table_row_finish(&r->row, &r->layout, r->arena, &r->raw));
  // Without a header, only sizes that start again tell two tables apart.
  const size_t count = r->raw.sweep.rows.count;
  const double bytes = rh_word_number(r->line.words[start]);
  if (r->reached == PART_ROWS && !r->has_header && count &&
      bytes < (double)r->raw.sweep.rows.items[count - 1].bytes) {
    rh_raw_sweep next = r->raw;
    next.sweep.line = r->line.number;
    memset(&next.sweep.rows, 0, sizeof next.sweep.rows);
    next.lost_rows = 0;
    next.sweep.failure = (rh_sweep_failure){0};
    next.has_unmeasured_rows = next.checks_in_place = next.skips_in_place = false;
    RH_TRY(RH_PUSH(r->arena, *r->raws, r->raw));
    r->raw = next;
  }
  RH_TRY(enter(r, PART_ROWS));
  r->raw.has_unmeasured_rows |= r->line.is_unmeasured;
  rh_table_row_start(&r->row, &r->layout, &r->line, start, start < end ? end : r->line.count);
  return RH_OK;
}

static bool is_heading(const reader *r) {
  rh_table_layout layout = {0};
  rh_raw_sweep raw;
  return rh_table_read_heading(&r->line, &layout, &raw);
}

static void read_other(reader *r, size_t end) {
  for (size_t i = 0; i < end && !has(r, "test concluded:"); i++)
    if (strstr(r->line.words[i], "_perf") && (r->reached == PART_NONE || r->reached >= PART_ROWS))
      r->commanded = rh_benchmark_within(basename(r->line.words[i]));
  if (has(r, "Reducing maxBytes to"))
    r->raw.sizes.most = rh_word_number(rh_line_after(&r->line, "maxBytes to"));
  r->raw.sweep.method.is_blocking |= has(r, "Blocking Enabled:");
  rh_table_row_continue(&r->row, &r->layout, &r->line, end, r->raw.sweep.method.is_cpu_time);
}

static rh_status read_footer(reader *r) {
  rh_measured_sweep *sweep = &r->raw.sweep;
  RH_TRY(rh_table_row_finish(&r->row, &r->layout, r->arena, &r->raw));
  r->reached = PART_FOOTER;
  r->raw.has_footer = true;
  if (has(r, "FAILED") && has(r, "bounds"))
    sweep->has_wrong_values = true;
  else if (has(r, "FAILED") && !sweep->failure.line)
    sweep->failure = (rh_sweep_failure){r->line.number, RH_OUTCOME_ERROR, .error = RH_TOO_SLOW};
  return RH_OK;
}

// An error can follow a row on its line. Leaves the words before it, and gives the host's alone.
static rh_status cut_at_failure(reader *r, const rh_failure_line *found,
                                rh_sweep_failure *failure) {
  rh_line *line = &r->line;
  const size_t first = RH_MIN_OF(found->host, found->start);
  const bool follows_row =
      first > 0 && first == found->host &&
      (rh_table_row_find(line) < first || !isnan(rh_word_number(line->words[first - 1])));
  RH_TRY(rh_failure_line_read(r->arena, line, found, failure));
  const size_t glued = follows_row && failure->host ? length_before_host(r, failure->host) : 0;
  line->count = first + (glued > 0);
  if (glued) {
    line->words[first][glued] = '\0';
    failure->host = failure->host[glued] ? failure->host + glued : NULL;
  }
  return RH_OK;
}

// An error with no header before it, or with only a command line, is that of a launch of its own.
static rh_status read_failure(reader *r, const rh_failure_line *found) {
  rh_measured_sweep *sweep = &r->raw.sweep;
  rh_sweep_failure failure;
  RH_TRY(cut_at_failure(r, found, &failure));
  if (r->reached == PART_FOOTER && r->commanded && !sweep->failure.line)
    RH_TRY(finish_sweep(r));
  if (r->reached == PART_NONE)
    RH_TRY(enter(r, PART_FOOTER));
  if ((found->is_exit && sweep->has_wrong_values) ||
      (sweep->failure.line && found->priority >= r->failure_priority))
    return RH_OK;
  sweep->failure = failure;
  r->failure_priority = found->priority;
  return RH_OK;
}

static rh_status read_line(reader *r) {
  rh_failure_line failure;
  if (rh_failure_line_find(&r->line, &failure))
    RH_TRY(read_failure(r, &failure));
  const size_t end = cut_at_log(r);
  const size_t start = rh_table_row_find(&r->line);
  const size_t pid = rh_line_find(&r->line, "Pid");
  if (start != SIZE_MAX) {
    RH_TRY(read_row(r, start, end));
  } else if (has(r, "nccl-tests version")) {
    RH_TRY(read_version(r));
  } else if (has(r, "Collective test starting:")) {
    RH_TRY(enter(r, PART_PROGRAM));
    RH_TRY(keep(r, rh_line_after(&r->line, "starting:"), &r->raw.program));
  } else if ((has(r, "nThread") && has(r, "nGpus")) || (has(r, "nGpus:") && has(r, "minBytes:"))) {
    RH_TRY(read_settings(r));
  } else if (pid < end && has(r, "Rank") && !strcasecmp(rh_line_word(&r->line, pid + 2), "on")) {
    RH_TRY(read_rank(r, end));
  } else if (has(r, "Using devices:") || has(r, "Forced")) {
    RH_TRY(read_bench_header(r));
  } else if (is_heading(r)) {
    RH_TRY(enter(r, PART_HEADING));
    rh_table_read_heading(&r->line, &r->layout, &r->raw);
  } else if (end > 0 && end <= 4 && strcasecmp(r->line.words[end - 1], "in-place") == 0) {
    RH_TRY(enter(r, PART_TITLES));
    r->layout.is_in_place_only = !has(r, "out-of-place");
  } else if (has(r, "Out of bounds values") || has(r, "Avg bus bandwidth")) {
    RH_TRY(read_footer(r));
  } else {
    read_other(r, end);
  }
  return has(r, "rehearse's") ? read_clock(r) : has(r, "NCCL") ? read_log(r) : RH_OK;
}

rh_status rh_raw_sweeps_from_text(rh_arena *arena, const rh_source *source, rh_raw_sweeps *raws) {
  reader r = {arena, raws, rh_raw_sweep_start(1)};
  for (const char *text = source->text; rh_line_next(&r.line, &text);)
    RH_TRY(read_line(&r));
  return finish_sweep(&r);
}
