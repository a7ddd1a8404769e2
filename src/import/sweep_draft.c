// Works out a sweep's shape: from its header, from what its numbers prove, and only then from
// flags and hints.
#include "import/sweep_draft.h"

#include <string.h>

#include "base/map.h"

#define SHORTEST_TIME_US 1e-6

typedef struct span {
  double least;
  double most;
} span;

// What the rows show.
typedef struct evidence {
  uint64_t shares; // size / (count x element); 0 if no row tells, or they disagree
  span bus_factor;
  bool has_op;
  bool has_blank_op;
  bool has_root;
} evidence;

// What the list of ranks shows of its first group.
typedef struct roster {
  uint32_t ranks; // that it names
  uint32_t highest;
  uint32_t nodes;
  uint32_t fullest_node;
  uint32_t first_node; // its ranks, if the list is unbroken into the second; else 0
  uint32_t gpus;       // that it can tell apart
  uint32_t groups;
} roster;

typedef struct settler {
  rh_sweep_draft *draft;
  rh_sweep_shape *shape;
  rh_sweep_shape given;
  const char *path;
  rh_text *notes;
  rh_text needs;
  evidence evidence;
  roster roster;
} settler;

#define ADD_CLAUSE(text, ...) \
  (rh_text_add((text), "%s", (text)->length ? "; " : ""), rh_text_add((text), __VA_ARGS__))

static double rounding_of(double bandwidth) {
  return bandwidth >= 10000 ? 0.51 : bandwidth >= 1000 ? 0.051 : 0.0051;
}

static void narrow(span *factor, rh_timing timing) {
  const double algbw = rounding_of(timing.algbw);
  const double busbw = rounding_of(timing.busbw);
  if (timing.algbw > algbw && timing.busbw >= 0)
    *factor = (span){fmax(factor->least, (timing.busbw - busbw) / (timing.algbw + algbw)),
                     fmin(factor->most, (timing.busbw + busbw) / (timing.algbw - algbw))};
}

static evidence evidence_of(const rh_measured_sweep *sweep) {
  evidence e = {.bus_factor = {0, INFINITY}};
  bool shares_agree = true;
  for (size_t i = 0; i < sweep->rows.count; i++) {
    const rh_measured_row *row = &sweep->rows.items[i];
    const uint64_t shares = row->count ? row->bytes / rh_type_size(row->type) / row->count : 0;
    shares_agree &= !shares || !e.shares || shares == e.shares;
    e.shares = shares ? shares : e.shares;
    e.has_op |= row->op && strcmp(row->op, "none") != 0;
    e.has_blank_op |= !row->op;
    e.has_root |= row->root >= 0;
    narrow(&e.bus_factor, row->out_of_place);
    narrow(&e.bus_factor, row->in_place);
  }
  e.shares = shares_agree ? e.shares : 0;
  if (e.bus_factor.least > e.bus_factor.most)
    e.bus_factor = (span){0, INFINITY};
  return e;
}

static rh_status tally(rh_arena *scratch, rh_map *map, rh_key key, uint32_t more, uint32_t *count) {
  uint32_t *seen;
  RH_TRY(RH_ENSURE(map, scratch, key, seen));
  *count = *seen += more;
  return RH_OK;
}

static rh_status read_roster(rh_arena *scratch, const rh_sweep_draft *draft, roster *r) {
  rh_map seen = {0};
  for (size_t i = 0; i < draft->listed.count; i++) {
    const rh_listed_rank *listed = &draft->listed.items[i];
    const rh_key host = rh_key_of_text(listed->host);
    uint32_t count;
    RH_TRY(tally(scratch, &seen, (rh_key){1, listed->group}, 1, &count));
    r->groups += count == 1;
    if (listed->group != draft->listed.items[0].group)
      continue;
    RH_TRY(tally(scratch, &seen, (rh_key){2, listed->rank}, 1, &count));
    if (count > 1)
      continue;
    const uint32_t ranks = 1 + listed->others;
    RH_TRY(tally(scratch, &seen, host, ranks, &count));
    r->nodes += count == ranks;
    r->fullest_node = RH_GREATER(r->fullest_node, count);
    if (count == ranks && r->nodes == 2 && listed->rank == r->ranks)
      r->first_node = r->ranks;
    r->ranks += ranks;
    r->highest = RH_GREATER(r->highest, listed->rank + listed->others);
    if (listed->gpu)
      RH_TRY(tally(scratch, &seen, rh_key_of_bytes(listed->gpu, strlen(listed->gpu), host.low), 1,
                   &count));
    r->gpus += listed->gpu ? count == 1 : ranks;
  }
  return RH_OK;
}

// The rank counts for which this collective would print these numbers. There may be none.
static span ranks_allowed(const evidence *e, rh_benchmark collective) {
  const rh_benchmark_traits *traits = &rh_benchmarks[collective];
  const double weight = traits->bus_weight;
  const span factor = e->bus_factor;
  span ranks = {1, RH_MAX_DEVICES};
  if (weight > 0 ? factor.least >= weight : factor.least > 1 || factor.most < 1)
    return (span){1, 0};
  if (weight > 0)
    ranks = (span){ceil(weight / (weight - factor.least) - 1e-9),
                   factor.most < weight ? floor(weight / (weight - factor.most)) : RH_MAX_DEVICES};
  if (e->shares && traits->is_split)
    ranks = (span){fmax(ranks.least, (double)e->shares), fmin(ranks.most, (double)e->shares)};
  ranks.most = fmin(ranks.most, RH_MAX_DEVICES);
  return e->shares > 1 && !traits->is_split ? (span){1, 0} : ranks;
}

static bool holds(span range, double value) {
  return value >= range.least && value <= range.most;
}

static bool has_its_columns(const settler *s, rh_benchmark collective) {
  const rh_benchmark_traits *traits = &rh_benchmarks[collective];
  const rh_sweep_draft *draft = s->draft;
  const evidence *e = &s->evidence;
  // Since 2.13 sendrecv prints the op that it does not use.
  if (e->has_root != traits->has_root ||
      (e->has_op != traits->reduces &&
       (collective != RH_BENCH_SENDRECV || draft->lacks_root_column)))
    return false;
  if (traits->checks_in_place ? draft->skips_in_place : draft->checks_in_place)
    return false;
  if (collective == RH_BENCH_HYPERCUBE)
    return e->has_blank_op && (draft->has_op_column || !draft->has_heading);
  if (collective == RH_BENCH_ALL_GATHER)
    return !(draft->has_op_column && e->has_blank_op);
  return collective != RH_BENCH_ALLTOALL || draft->has_op_column || !draft->has_heading;
}

// A bit for each collective that fits, and that fits `ranks` unless that is 0.
static unsigned candidates_for(const settler *s, uint32_t ranks) {
  unsigned candidates = 0;
  for (rh_benchmark c = RH_BENCH_NONE + 1; c < RH_BENCH_COUNT; c++) {
    const span allowed = ranks_allowed(&s->evidence, c);
    if (has_its_columns(s, c) && holds(allowed, ranks ? ranks : allowed.least))
      candidates |= 1U << c;
  }
  return candidates;
}

static uint32_t stated_ranks(const settler *s) {
  const roster *r = &s->roster;
  if (!r->ranks)
    return s->draft->logged_ranks;
  return r->groups > 1 ? r->ranks : RH_LESSER(r->highest, RH_MAX_DEVICES) + 1;
}

static void infer_collective(settler *s) {
  const rh_benchmark named = rh_benchmark_within(basename(s->path));
  unsigned candidates = candidates_for(s, stated_ranks(s) ? stated_ranks(s) : s->given.ranks);
  candidates = candidates ? candidates : candidates_for(s, 0);
  // Bandwidths that fit nothing have been edited, or are counted another way.
  if (!candidates) {
    s->evidence.bus_factor = (span){0, INFINITY};
    candidates = candidates_for(s, stated_ranks(s));
  }
  rh_phrase names = {""};
  for (rh_benchmark c = RH_BENCH_NONE + 1; c < RH_BENCH_COUNT; c++) {
    if (candidates == 1U << c)
      s->shape->collective = c;
    if (candidates & 1U << c)
      names = rh_phrase_of("%s%s%s", names.text, *names.text ? " or " : "", rh_benchmarks[c].name);
  }
  if (s->shape->collective) {
    if (s->shape->collective != s->given.collective)
      ADD_CLAUSE(s->notes, "%s, from its columns and numbers", names.text);
  } else if (s->given.collective && (!candidates || candidates & 1U << s->given.collective)) {
    s->shape->collective = s->given.collective;
  } else if (candidates & (1U << s->draft->mentioned | 1U << named)) {
    const bool is_mentioned = candidates & 1U << s->draft->mentioned;
    s->shape->collective = is_mentioned ? s->draft->mentioned : named;
    ADD_CLAUSE(s->notes, "%s, from %s, since the numbers fit %s",
               rh_benchmarks[s->shape->collective].name,
               is_mentioned ? "a command or log line" : "the file's name", names.text);
  } else {
    ADD_CLAUSE(&s->needs, "give --collective, since the numbers fit %s",
               candidates ? names.text : "none that is known");
  }
}

static void settle_collective(settler *s) {
  const char *program = s->draft->program;
  if (!program) {
    infer_collective(s);
    return;
  }
  rh_status_free(rh_benchmark_parse(program, &s->shape->collective));
  if (!s->shape->collective)
    s->shape->collective = s->given.collective;
  if (!s->shape->collective)
    ADD_CLAUSE(&s->needs, "give --collective, since '%s' is no known test",
               rh_phrase_of("%s", program).text);
}

static void settle_ranks(settler *s) {
  const rh_benchmark collective = s->shape->collective;
  const uint32_t stated = stated_ranks(s);
  span allowed = {1, RH_MAX_DEVICES};
  if (collective)
    allowed = ranks_allowed(&s->evidence, collective);
  else if (s->evidence.shares > 1 && s->evidence.shares <= RH_MAX_DEVICES)
    allowed = (span){(double)s->evidence.shares, (double)s->evidence.shares};
  // A list can have lost ranks on its way here, but not gained any.
  if (allowed.least > allowed.most || (stated > allowed.most && s->evidence.shares <= 1))
    allowed = (span){1, RH_MAX_DEVICES};
  if (holds(allowed, stated) || holds(allowed, s->given.ranks)) {
    s->shape->ranks = holds(allowed, stated) ? stated : s->given.ranks;
  } else if (allowed.least == allowed.most) {
    s->shape->ranks = (uint32_t)allowed.least;
    ADD_CLAUSE(s->notes, "%u rank%s, from %s", s->shape->ranks, rh_plural(s->shape->ranks),
               s->evidence.shares > 1 ? "size / count" : "busbw / algbw");
  } else if (allowed.most < RH_MAX_DEVICES) {
    ADD_CLAUSE(&s->needs, "give --devices, which busbw / algbw puts between %.0f and %.0f",
               allowed.least, allowed.most);
  } else {
    ADD_CLAUSE(&s->needs, "give --devices%s",
               allowed.least > 1
                   ? rh_phrase_of(", which busbw / algbw puts at %.0f or more", allowed.least).text
                   : ", since it has no Rank lines");
  }
}

static void settle_nodes(settler *s) {
  rh_measured_sweep *sweep = &s->draft->sweep;
  const roster *r = &s->roster;
  const uint32_t ranks = s->shape->ranks;
  const uint32_t logged = s->draft->logged_ranks == ranks ? s->draft->logged_per_node : 0;
  uint32_t each = s->given.gpus_per_node;
  if (ranks && r->ranks == ranks && r->nodes == 1 && r->gpus > 1 && r->gpus < ranks) {
    each = r->gpus;
    ADD_CLAUSE(s->notes, "%u GPUs a node, since the one host's name comes with repeated GPUs",
               each);
  } else if (ranks && r->ranks == ranks) {
    each = r->fullest_node;
    sweep->nodes = r->nodes;
    if (r->gpus == 1 && ranks > 1 && sweep->clock == RH_CLOCK_GPU)
      sweep->clock = RH_CLOCK_SHARED_GPU;
  } else if (r->first_node || logged || ranks == 1) {
    each = r->first_node ? r->first_node : RH_GREATER(logged, 1);
  } else if (!each) {
    ADD_CLAUSE(&s->needs, "give --gpus-per-node, since %s",
               r->ranks ? "its Rank lines are not all there" : "no Rank lines name the hosts");
  }
  s->shape->gpus_per_node = RH_LESSER(each, ranks);
  if (!sweep->nodes && each)
    sweep->nodes = (ranks + each - 1) / each;
  sweep->method.groups = r->groups > 1 ? r->groups : 0;
}

static rh_status settle(settler *s) {
  rh_measured_sweep *sweep = &s->draft->sweep;
  RH_TRY(read_roster(s->needs.arena, s->draft, &s->roster));
  if (stated_ranks(s) > RH_MAX_DEVICES)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the sweep is past the limit of %d ranks", RH_MAX_DEVICES);
  settle_collective(s);
  settle_ranks(s);
  settle_nodes(s);
  if (s->needs.length || s->needs.failed) {
    const char *needs;
    RH_TRY(rh_text_finish(&s->needs, &needs));
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s", needs);
  }
  if (!s->shape->gpus_per_thread && !s->given.gpus_per_thread)
    ADD_CLAUSE(s->notes, "1 GPU a thread is assumed, unless --gpus-per-thread says otherwise");
  if (!s->shape->gpus_per_thread)
    s->shape->gpus_per_thread = RH_GREATER(s->given.gpus_per_thread, 1);
  s->shape->gpus_per_thread = RH_LESSER(s->shape->gpus_per_thread, s->shape->gpus_per_node);
  const rh_benchmark_traits *traits = &rh_benchmarks[s->shape->collective];
  for (size_t i = 0; i < sweep->rows.count; i++) {
    rh_measured_row *row = &sweep->rows.items[i];
    row->op = !traits->reduces ? NULL : s->evidence.has_op && row->op ? row->op : "sum";
    row->root = traits->has_root ? RH_GREATER(row->root, 0) : -1;
  }
  return RH_OK;
}

rh_status rh_sweep_draft_settle(rh_sweep_draft *draft, const char *path, rh_sweep_shape given,
                                rh_text *notes) {
  rh_arena scratch = {0};
  settler s = {draft,
               &draft->sweep.shape,
               given,
               path,
               notes,
               {.arena = &scratch},
               evidence_of(&draft->sweep)};
  const rh_status status = settle(&s);
  rh_arena_free(&scratch);
  return status;
}

// Whether its type is known, and its size a multiple of its count of elements.
static bool has_sizes(const rh_measured_row *row) {
  return row->type < RH_TYPE_COUNT &&
         (!row->bytes || (row->count && row->bytes % row->count == 0 &&
                          row->bytes / row->count % rh_type_size(row->type) == 0));
}

// A row of no bytes can take no time. Any other gets a bandwidth from it.
static rh_timing if_usable(rh_timing timing, uint64_t bytes) {
  return timing.time_us >= (bytes ? SHORTEST_TIME_US : 0) ? timing : RH_NO_TIMING;
}

rh_status rh_sweep_draft_add(rh_arena *arena, rh_sweep_draft *draft, rh_measured_row row,
                             bool *is_added) {
  row.out_of_place = if_usable(row.out_of_place, row.bytes);
  row.in_place = if_usable(row.in_place, row.bytes);
  *is_added = has_sizes(&row) && !(isnan(row.out_of_place.time_us) && isnan(row.in_place.time_us));
  if (*is_added)
    return RH_PUSH(arena, draft->sweep.rows, row);
  if (draft->lost_rows++ == 0)
    draft->first_lost_line = row.line;
  return RH_OK;
}

rh_phrase rh_nccl_version_phrase(uint32_t code) {
  // Up to 2.8 the minor number had one digit.
  const uint32_t major = code < 10000 ? 1000 : 10000;
  return rh_phrase_of("%u.%u.%u", code / major, code % major / 100, code % 100);
}
