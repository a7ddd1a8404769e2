// Works out a sweep's shape: from its header, from what its numbers prove, and only then from
// flags and hints.
#include <string.h>

#include "import/nccl_tests/shape_constraints.h"

typedef struct shape_inference {
  rh_raw_sweep *raw;
  rh_sweep_shape *shape;
  rh_sweep_shape given;
  const char *path;
  rh_string_builder *notes;
  rh_string_builder needs;
  rh_row_constraints constraints;
  rh_rank_list rank_list;
} shape_inference;

#define ADD_CLAUSE(text, ...) \
  (rh_append((text), "%s", (text)->length ? "; " : ""), rh_append((text), __VA_ARGS__))

static bool holds(rh_rank_bounds range, double value) {
  return value >= range.least && value <= range.most;
}

static bool has_its_columns(const shape_inference *s, rh_benchmark collective) {
  const rh_benchmark_traits *traits = &rh_benchmarks[collective];
  const rh_raw_sweep *raw = s->raw;
  const rh_row_constraints *e = &s->constraints;
  // Since 2.13 sendrecv prints the op that it does not use.
  if (e->has_root != traits->has_root ||
      (e->has_op != traits->reduces && (collective != RH_BENCH_SENDRECV || raw->lacks_root_column)))
    return false;
  if (traits->checks_in_place ? raw->skips_in_place : raw->checks_in_place)
    return false;
  if (collective == RH_BENCH_HYPERCUBE)
    return e->has_blank_op && (raw->has_op_column || !raw->has_heading);
  if (collective == RH_BENCH_ALL_GATHER)
    return !(raw->has_op_column && e->has_blank_op);
  return collective != RH_BENCH_ALLTOALL || raw->has_op_column || !raw->has_heading;
}

// A bit for each collective that fits, and that fits `ranks` unless that is 0. No numbers tell
// an alltoallv from an alltoall.
static unsigned candidates_for(const shape_inference *s, uint32_t ranks) {
  unsigned candidates = 0;
  for (rh_benchmark c = RH_BENCH_NONE + 1; c < RH_BENCH_ALLTOALLV; c++) {
    const rh_rank_bounds allowed = rh_ranks_allowed(&s->constraints, c);
    if (has_its_columns(s, c) && holds(allowed, ranks ? ranks : allowed.least))
      candidates |= 1U << c;
  }
  return candidates;
}

static uint32_t stated_ranks(const shape_inference *s) {
  const rh_rank_list *r = &s->rank_list;
  if (!r->ranks)
    return s->raw->logged_ranks;
  return r->groups > 1 ? r->ranks : RH_MIN_OF(r->highest, RH_MAX_DEVICES) + 1;
}

static void infer_collective(shape_inference *s) {
  const rh_benchmark named = rh_benchmark_within(basename(s->path));
  unsigned candidates = candidates_for(s, stated_ranks(s) ? stated_ranks(s) : s->given.ranks);
  candidates = candidates ? candidates : candidates_for(s, 0);
  // Bandwidths that fit nothing have been edited, or are counted another way.
  if (!candidates) {
    s->constraints.bus_factor = (rh_rank_bounds){0, INFINITY};
    candidates = candidates_for(s, stated_ranks(s));
  }
  rh_short_string names = {""};
  for (rh_benchmark c = RH_BENCH_NONE + 1; c < RH_BENCH_COUNT; c++) {
    if (candidates == 1U << c)
      s->shape->collective = c;
    if (candidates & 1U << c)
      rh_join(&names, " or ", rh_benchmarks[c].name);
  }
  if (s->shape->collective) {
    if (s->shape->collective != s->given.collective)
      ADD_CLAUSE(s->notes, "%s, from its columns and numbers", names.text);
  } else if (s->given.collective && (!candidates || candidates & 1U << s->given.collective)) {
    s->shape->collective = s->given.collective;
  } else if (candidates & (1U << s->raw->mentioned | 1U << named)) {
    const bool is_mentioned = candidates & 1U << s->raw->mentioned;
    s->shape->collective = is_mentioned ? s->raw->mentioned : named;
    ADD_CLAUSE(s->notes, "%s, from %s, since the numbers fit %s",
               rh_benchmarks[s->shape->collective].name,
               is_mentioned ? "a command or log line" : "the file's name", names.text);
  } else {
    ADD_CLAUSE(&s->needs, "give --collective, since the numbers fit %s",
               candidates ? names.text : "none that is known");
  }
}

// The collective that a flag, a command line, a log line or the file's name suggests.
static rh_benchmark hinted_collective(const shape_inference *s) {
  if (s->given.collective)
    return s->given.collective;
  return s->raw->mentioned ? s->raw->mentioned : rh_benchmark_within(basename(s->path));
}

static void choose_collective(shape_inference *s) {
  const char *program = s->raw->program;
  if (!program) {
    const rh_benchmark hinted = hinted_collective(s);
    if (!s->raw->sweep.rows.count || (hinted == RH_BENCH_ALLTOALLV && has_its_columns(s, hinted)))
      s->shape->collective = hinted;
    else
      infer_collective(s);
    return;
  }
  rh_status_free(rh_benchmark_parse(program, &s->shape->collective));
  if (!s->shape->collective)
    s->shape->collective = s->given.collective;
  if (!s->shape->collective)
    ADD_CLAUSE(&s->needs, "'%s' is no known test; give --collective if it was only renamed",
               rh_format("%s", program).text);
}

static void infer_ranks(shape_inference *s) {
  const rh_benchmark collective = s->shape->collective;
  const uint32_t stated = stated_ranks(s);
  rh_rank_bounds allowed = {1, RH_MAX_DEVICES};
  if (collective)
    allowed = rh_ranks_allowed(&s->constraints, collective);
  else if (s->constraints.shares > 1 && s->constraints.shares <= RH_MAX_DEVICES)
    allowed = (rh_rank_bounds){(double)s->constraints.shares, (double)s->constraints.shares};
  // A list can have lost ranks on its way here, but not gained any.
  if (allowed.least > allowed.most || (stated > allowed.most && s->constraints.shares <= 1))
    allowed = (rh_rank_bounds){1, RH_MAX_DEVICES};
  if (holds(allowed, stated) || holds(allowed, s->given.ranks)) {
    s->shape->ranks = holds(allowed, stated) ? stated : s->given.ranks;
  } else if (allowed.least == allowed.most) {
    s->shape->ranks = (uint32_t)allowed.least;
    ADD_CLAUSE(s->notes, "%u rank%s, from %s", s->shape->ranks, rh_plural(s->shape->ranks),
               s->constraints.shares > 1 ? "size / count" : "busbw / algbw");
  } else if (allowed.most < RH_MAX_DEVICES) {
    ADD_CLAUSE(&s->needs, "give --devices, which busbw / algbw puts between %.0f and %.0f",
               allowed.least, allowed.most);
  } else {
    ADD_CLAUSE(&s->needs, "give --devices%s",
               allowed.least > 1
                   ? rh_format(", which busbw / algbw puts at %.0f or more", allowed.least).text
                   : ", since it has no Rank lines");
  }
}

static void infer_nodes(shape_inference *s) {
  rh_measured_sweep *sweep = &s->raw->sweep;
  const rh_rank_list *r = &s->rank_list;
  const uint32_t ranks = s->shape->ranks;
  const uint32_t logged = s->raw->logged_ranks == ranks ? s->raw->logged_per_node : 0;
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
    each = r->first_node ? r->first_node : RH_MAX_OF(logged, 1);
  } else if (!each && s->raw->assumed_per_node) {
    each = s->raw->assumed_per_node;
    ADD_CLAUSE(s->notes, "one node is assumed, unless --gpus-per-node says otherwise");
  } else if (!each) {
    ADD_CLAUSE(&s->needs, "give --gpus-per-node, since %s",
               r->ranks ? "its Rank lines are not all there" : "no Rank lines name the hosts");
  }
  s->shape->gpus_per_node = RH_MIN_OF(each, ranks);
  if (!sweep->nodes && each)
    sweep->nodes = (ranks + each - 1) / each;
  if (r->groups > 1)
    sweep->method.groups = r->groups;
}

static rh_status infer(shape_inference *s) {
  rh_measured_sweep *sweep = &s->raw->sweep;
  RH_TRY(rh_rank_list_read(s->needs.arena, s->raw, &s->rank_list));
  if (stated_ranks(s) > RH_MAX_DEVICES)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the sweep is past the limit of %d ranks", RH_MAX_DEVICES);
  choose_collective(s);
  if (s->shape->collective == RH_BENCH_ALLTOALLV)
    s->constraints.shares = 0;
  infer_ranks(s);
  infer_nodes(s);
  // A failure is worth recording with whatever is known of it.
  if (!sweep->rows.count)
    return RH_OK;
  if (s->needs.length || s->needs.failed) {
    const char *needs;
    RH_TRY(rh_string_finish(&s->needs, &needs));
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s", needs);
  }
  if (!s->shape->gpus_per_thread && !s->given.gpus_per_thread)
    ADD_CLAUSE(s->notes, "1 GPU a thread is assumed, unless --gpus-per-thread says otherwise");
  if (!s->shape->gpus_per_thread)
    s->shape->gpus_per_thread = RH_MAX_OF(s->given.gpus_per_thread, 1);
  s->shape->gpus_per_thread = RH_MIN_OF(s->shape->gpus_per_thread, s->shape->gpus_per_node);
  const rh_benchmark_traits *traits = &rh_benchmarks[s->shape->collective];
  for (size_t i = 0; i < sweep->rows.count; i++) {
    rh_measured_row *row = &sweep->rows.items[i];
    row->op = !traits->reduces ? NULL : s->constraints.has_op && row->op ? row->op : "sum";
    row->root = traits->has_root ? RH_MAX_OF(row->root, 0) : -1;
  }
  return RH_OK;
}

rh_status rh_raw_sweep_infer_shape(rh_raw_sweep *raw, const char *path, rh_sweep_shape given,
                                   rh_string_builder *notes) {
  rh_arena scratch = {0};
  shape_inference s = {raw,
                       &raw->sweep.shape,
                       given,
                       path,
                       notes,
                       {.arena = &scratch},
                       rh_row_constraints_of(&raw->sweep)};
  const rh_status status = infer(&s);
  rh_arena_free(&scratch);
  return status;
}
