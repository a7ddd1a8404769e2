// Reads the text that `ncclras` prints, in NCCL 2.24 and later. It lists only the ranks that stand
// out. Of several reports in a file, the last counts.
#include <inttypes.h>

#include "import/console/internal.h"
#include "import/console/ras.h"

typedef enum section {
  OTHER,
  SUMMARY,
  TABLE,
  SILENT_PROCESSES,
  DEAD_PROCESSES,
  MISSING_RANKS,
  ERRORS,
  STATUSES,
  COUNTS,
} section;

typedef struct process {
  rh_fact fact;
  bool is_named; // by the line of one of its ranks
} process;

typedef struct report {
  const char *start;
  section section;
  uint64_t gpus;            // in the job
  rh_map sizes;             // of the communicators of each row of the table
  rh_map ranks;             // see rh_ras_place
  rh_map by_id;             // processes that do not answer
  RH_VECTOR(process *) all; // the same
  rh_fact communicator;     // what the lines under the current heading share
  rh_short_string group;
  rh_short_string shared; // what the ranks of the current list have in common
  bool has_counts;
  bool is_lesser; // the communicator is not of the table's first row, which has the largest
  // Of the first counts of a communicator of all GPUs:
  uint32_t counted_heading; // its line
  rh_short_string counted_group;
  rh_fact majority; // what the ranks that are not listed have launched
  uint64_t counted; // ranks that are listed, or are of that majority
  rh_map listed;    // by position
} report;

static rh_status read_process(rh_console *c, report *r, const char *at) {
  rh_short_string host;
  uint64_t id;
  process *p;
  if (!rh_scan(&at, "Process %u on node %w managing", &id, &host))
    return RH_OK;
  RH_TRY(RH_ENSURE(&r->by_id, &c->scratch, rh_key_of_bytes(host.text, strlen(host.text), id), p));
  if (!p->fact.host)
    RH_TRY(RH_PUSH(&c->scratch, r->all, p));
  p->fact = rh_console_fact(c, RH_FACT_UNRESPONSIVE);
  p->fact.process = (uint32_t)id;
  p->fact.text = r->section == DEAD_PROCESSES ? RH_RAS_DEAD : RH_RAS_SILENT;
  return rh_arena_copy_string(&c->scratch, host.text, &p->fact.host);
}

// Reads "#0-1 (5c1e9a7d20b3f648) INCOMPLETE", whose first number is a row of the table.
static bool read_heading(rh_console *c, report *r, const char *at) {
  rh_short_string hash;
  uint64_t row, index;
  if (!rh_scan(&at, "#%u-%u (%w) ", &row, &index, &hash))
    return false;
  const uint64_t *size = rh_map_get(&r->sizes, rh_key_of(NULL, row));
  r->group = rh_ras_group(hash.text);
  r->communicator = rh_console_fact(c, RH_FACT_PRESENT);
  r->communicator.host = NULL;
  r->communicator.group = r->group.text;
  r->communicator.group_size = size && *size <= RH_MAX_DEVICES ? (uint32_t)*size : 0;
  r->communicator.is_world = r->communicator.group_size && *size == r->gpus;
  r->section = rh_scan(&at, "INCOMPLETE") ? MISSING_RANKS : rh_scan(&at, "ERROR") ? ERRORS : OTHER;
  r->has_counts = false;
  r->is_lesser = row > 0;
  return true;
}

// Reads what is said of one rank or of several: "has launched up to operation 7", "reported ...".
static void read_claim(report *r, rh_text_span claim) {
  const char *count = rh_span_after(claim, "up to operation");
  const char *error = rh_span_after(claim, "reported"), *status = rh_span_after(claim, "status");
  if (count)
    (void)rh_scan(&count, " %u", &r->communicator.sequence);
  else if (rh_span_after(claim, "not launched any"))
    r->communicator.sequence = 0;
  else if (error || status)
    r->shared = rh_format_span((rh_text_span){error ? error : status, claim.end});
}

static bool is_counted(const report *r) {
  return r->communicator.is_world && r->communicator.line == r->counted_heading;
}

static rh_status add_count(rh_console *c, report *r, rh_fact fact) {
  const rh_short_string text =
      rh_format("ncclras counts %" PRIu64 " launches on rank %u of %s, unlike on others",
                fact.sequence, fact.position, fact.group);
  fact.kind = RH_FACT_WARNED;
  fact.text = text.text;
  RH_TRY(rh_trace_add_fact(c->trace, &fact));
  if (is_counted(r)) {
    r->counted += !r->majority.group || r->majority.sequence != fact.sequence;
    RH_TRY(rh_map_put(&r->listed, &c->scratch, rh_key_of(NULL, fact.position), r));
  }
  fact.kind = RH_FACT_LAST_ISSUED;
  fact.text = NULL;
  return rh_trace_add_fact(c->trace, &fact);
}

// The ranks that are not listed are those of the majority, if the numbers add up.
static rh_status add_majority(rh_console *c, report *r) {
  rh_fact fact = r->majority;
  fact.kind = RH_FACT_LAST_ISSUED;
  fact.group = r->counted_group.text;
  if (!r->majority.group || r->counted != fact.group_size)
    return RH_OK;
  for (fact.position = 0; fact.position < fact.group_size; fact.position++)
    if (!rh_map_get(&r->listed, rh_key_of(NULL, fact.position)))
      RH_TRY(rh_trace_add_fact(c->trace, &fact));
  return RH_OK;
}

static rh_status add_rank(rh_console *c, report *r, rh_fact fact) {
  rh_short_string text;
  if (r->section == MISSING_RANKS) {
    process *p = fact.host ? rh_map_get(&r->by_id,
                                        rh_key_of_bytes(fact.host, strlen(fact.host), fact.process))
                           : NULL;
    if (p)
      p->is_named = true;
    fact.kind = RH_FACT_UNRESPONSIVE;
    fact.text = p ? p->fact.text : RH_RAS_SILENT;
  } else if (r->section == ERRORS) {
    rh_ras_set_error(&fact, r->shared.text, &text);
  } else if (r->section == STATUSES && strcmp(r->shared.text, "RUNNING") != 0) {
    rh_ras_set_status(&fact, r->shared.text, &text);
  } else if (r->section == COUNTS && fact.sequence != RH_NO_SEQUENCE) {
    return add_count(c, r, fact);
  }
  // In a part of a report, the position would pass for the rank.
  if (r->is_lesser && !fact.group_size)
    fact.position = RH_NONE;
  return rh_trace_add_fact(c->trace, &fact);
}

static rh_status read_rank(rh_console *c, report *r, const char *at) {
  const rh_text_span line = {at, c->record.body.end};
  rh_short_string device, host;
  uint64_t number, id;
  if (rh_scan(&at, "%u ranks", &number)) {
    read_claim(r, line);
    if (r->section == COUNTS && is_counted(r) && 2 * number > r->gpus) {
      r->majority = r->communicator;
      r->counted += number;
    }
    return RH_OK;
  }
  // A web page may have made a dash of the two hyphens.
  const char *place = rh_span_after(line, " GPU ");
  if (!rh_scan(&at, "Rank %u", &number) || !*at)
    return RH_OK;
  const char *dashes = rh_span_after(line, " --");
  read_claim(r, (rh_text_span){at, dashes  ? dashes - strlen(" --")
                                   : place ? place - strlen(" GPU ")
                                           : line.end});
  rh_fact fact = r->communicator;
  fact.line = c->record.line;
  fact.position = rh_rank_or_none(number);
  const char *owner = rh_span_after(line, "managed by process");
  if (place && owner && rh_scan(&place, "%w", &device) &&
      rh_scan(&owner, " %u on node %w", &id, &host)) {
    fact.host = host.text;
    fact.process = (uint32_t)id;
    RH_TRY(rh_ras_place(&c->scratch, &r->ranks, device.text, &fact));
  }
  return add_rank(c, r, fact);
}

// The last number of the summary's last row is the job's count of GPUs.
static void read_summary(report *r, rh_text_span line) {
  uint64_t number;
  for (const char *at = line.start; at < line.end && rh_scan(&at, "%u", &number);
       at += strspn(at, " \t"))
    r->gpus = number;
  if (rh_span_after(line, "The outlier"))
    r->section = OTHER;
}

static rh_status read_row(rh_console *c, report *r, const char *at) {
  rh_short_string per_node;
  uint64_t row, count, nodes, size, ranks, *kept;
  if (!rh_scan(&at, "%u %u %u %w %u %u", &row, &count, &nodes, &per_node, &size, &ranks))
    return RH_OK;
  RH_TRY(RH_ENSURE(&r->sizes, &c->scratch, rh_key_of(NULL, row), kept));
  *kept = size;
  // The job has at least the ranks of this communicator.
  rh_fact last = rh_console_fact(c, RH_FACT_PRESENT);
  last.rank = rh_rank_or_none(RH_MAX_OF(size, r->gpus) - 1);
  last.host = NULL;
  return rh_trace_add_fact(c->trace, &last);
}

static rh_status read_record(rh_console *c, void *state) {
  report *r = state;
  const char *at = c->record.body.start + strspn(c->record.body.start, " \t");
  const rh_text_span line = {at, c->record.body.end};
  if (!r->start) {
    const char *last =
        rh_span_after_last((rh_text_span){at, c->source->text + c->source->size}, "Job summary");
    r->start = last ? last : at;
  }
  if (line.end < r->start || at >= line.end || read_heading(c, r, at))
    return RH_OK;
  if (rh_scan(&at, "Job summary")) {
    r->section = SUMMARY;
  } else if (rh_scan(&at, "Group Comms Nodes")) {
    r->section = TABLE;
  } else if (rh_span_after(line, "job process")) {
    r->section = rh_span_after(line, "dead") ? DEAD_PROCESSES : SILENT_PROCESSES;
  } else if (r->communicator.group && rh_scan(&at, "Communicator ranks have different ")) {
    // Each kind of collective has its own count, and a rank has one last call.
    r->section = rh_scan(&at, "status") ? STATUSES : r->has_counts ? OTHER : COUNTS;
    r->has_counts |= r->section == COUNTS;
    if (r->section == COUNTS && r->communicator.is_world && !r->counted_heading) {
      r->counted_heading = r->communicator.line;
      r->counted_group = r->group;
    }
  } else if (r->section == SUMMARY) {
    read_summary(r, line);
  } else if (r->section == TABLE) {
    return read_row(c, r, at);
  } else if (r->section == SILENT_PROCESSES || r->section == DEAD_PROCESSES) {
    return read_process(c, r, at);
  } else if (r->section != OTHER) {
    return read_rank(c, r, at);
  }
  return RH_OK;
}

static rh_status finish(rh_console *c, void *state) {
  report *r = state;
  RH_TRY(add_majority(c, r));
  for (size_t i = 0; i < r->all.count; i++)
    if (!r->all.items[i]->is_named)
      RH_TRY(rh_trace_add_fact(c->trace, &r->all.items[i]->fact));
  return RH_OK;
}

const rh_console_reader rh_ras_text_reader = {
    "ncclras",
    {"per comm", "communicator data", "Communicator ranks have", "managed by process"},
    sizeof(report),
    read_record,
    finish};
