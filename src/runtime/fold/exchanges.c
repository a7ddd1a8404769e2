#include "runtime/fold/exchanges.h"

#include "runtime/job/thunk.h"

// Each of these takes memory for every device, and a job with more is seldom regular.
enum {
  MOST_GROUPINGS = 32,
  MOST_EXCHANGES = 96
};

uint64_t rh_expression_hash(const rh_expression *expression) {
  if (!expression)
    return 0;
  const uint64_t form = rh_color_with(1, expression->form);
  if (expression->form == RH_FORM_CONSTANT)
    return rh_color_with(form, rh_number_hash(expression->constant));
  if (expression->form == RH_FORM_VARIABLE)
    return rh_color_with(form, expression->variable);
  uint64_t hash = rh_color_with(form, expression->operation);
  for (size_t i = 0; i < rh_operand_count(expression); i++)
    hash = rh_color_with(hash, rh_expression_hash(expression->operands[i]));
  return hash;
}

static uint32_t find_grouping(const rh_fold *fold, const rh_clique_def *clique_def) {
  for (uint32_t i = 0; clique_def && i < fold->groupings.count; i++) {
    const rh_clique_def *known = fold->groupings.items[i].clique_def;
    if (known->id == clique_def->id &&
        known->groups->ranked_fingerprint == clique_def->groups->ranked_fingerprint)
      return i;
  }
  return RH_NONE;
}

uint32_t rh_grouping_of(const rh_fold *fold, const rh_thunk *thunk) {
  return find_grouping(fold, thunk->clique_def);
}

static const rh_device_list *group_of(const rh_grouping *grouping, uint32_t device) {
  const uint32_t block = grouping->partition->block_of[device];
  return block == RH_NONE ? NULL : grouping->clique_def->groups->groups[block];
}

bool rh_bind_rank(const rh_fold *fold, uint32_t grouping, uint32_t device, int64_t *variables) {
  if (grouping == RH_NONE)
    return true;
  const rh_device_list *group = group_of(&fold->groupings.items[grouping], device);
  variables[RH_VARIABLE_RANK] = fold->groupings.items[grouping].rank_of[device];
  variables[RH_VARIABLE_RANKS] = group ? group->count : 0;
  return group != NULL;
}

// Two cliques that have only some groups in common are one communicator only on some devices.
static bool shares_a_group(const rh_fold *fold, const rh_clique_def *clique_def) {
  const rh_device_groups *groups = clique_def->groups;
  for (size_t i = 0; i < fold->groupings.count; i++) {
    const rh_grouping *other = &fold->groupings.items[i];
    for (uint32_t g = 0; other->clique_def->id == clique_def->id && g < groups->count; g++)
      if (group_of(other, rh_fold_flatten(fold, groups->groups[g]->ids[0])) == groups->groups[g])
        return true;
  }
  return false;
}

static rh_status add_grouping(rh_fold *fold, const rh_clique_def *clique_def) {
  const rh_device_groups *groups = clique_def->groups;
  if (find_grouping(fold, clique_def) != RH_NONE)
    return RH_OK;
  fold->is_refused = fold->groupings.count == MOST_GROUPINGS || shares_a_group(fold, clique_def);
  if (fold->is_refused)
    return RH_OK;
  rh_grouping grouping = {clique_def};
  RH_TRY(rh_fold_add_partition(fold, &grouping.partition));
  RH_TRY(RH_NEW(&fold->arena, grouping.rank_of, fold->device_count));
  grouping.partition->block_count = groups->count;
  memset(grouping.partition->block_of, 0xff, fold->device_count * sizeof(uint32_t));
  for (uint32_t g = 0; g < groups->count; g++)
    for (uint32_t rank = 0; rank < groups->groups[g]->count; rank++) {
      const uint32_t device = rh_fold_flatten(fold, groups->groups[g]->ids[rank]);
      grouping.partition->block_of[device] = g;
      grouping.rank_of[device] = rank;
    }
  return RH_PUSH(&fold->arena, fold->groupings, grouping);
}

// The conditions of a thunk and of those around it, as far as no loop changes them.
typedef struct guard {
  const rh_expression *when;
  const struct guard *outer;
  uint64_t hash;
} guard;

// A condition that cannot be evaluated ends the run, so either answer will do.
static bool may_run(const guard *g, const int64_t *variables) {
  for (rh_number holds; g; g = g->outer)
    if (!rh_expression_try(g->when, variables, &holds) && !rh_number_is_true(holds))
      return false;
  return true;
}

// Returns -1 unless the expression gives a rank. With no expression it is rank 0.
static int64_t evaluate_rank(const rh_expression *expression, const int64_t *variables) {
  rh_number rank = rh_integer(0);
  if (expression &&
      (rh_expression_try(expression, variables, &rank) || !rh_number_make_whole(&rank)))
    return -1;
  return rank.integer >= 0 && rank.integer < variables[RH_VARIABLE_RANKS] ? rank.integer : -1;
}

// A permute that fails on one device must not pass for one that sends nothing.
static int64_t evaluate_target(rh_fold *fold, const rh_thunk *thunk, const int64_t *variables) {
  rh_number to;
  if (!rh_expression_try(thunk->peer, variables, &to) && rh_number_make_whole(&to) &&
      to.integer < variables[RH_VARIABLE_RANKS])
    return to.integer;
  fold->is_refused = true;
  return -1;
}

static void find_peers(rh_fold *fold, const rh_exchange *exchange, const guard *g) {
  const rh_thunk *thunk = exchange->thunk;
  const rh_grouping *grouping = &fold->groupings.items[exchange->grouping];
  for (uint32_t d = 0; d < fold->device_count; d++) {
    int64_t variables[RH_VARIABLE_LOOPS];
    rh_job_bind_device(fold->job, d, variables);
    if (!rh_bind_rank(fold, exchange->grouping, d, variables) || !may_run(g, variables))
      continue;
    const int64_t rank = exchange->source_of ? evaluate_target(fold, thunk, variables)
                                             : evaluate_rank(thunk->peer, variables);
    if (rank >= 0)
      exchange->peer_of[d] = rh_fold_flatten(fold, group_of(grouping, d)->ids[rank]);
  }
}

// The pairs may differ by the size of a group, and by nothing else.
static void find_pairs(rh_fold *fold, const rh_exchange *exchange) {
  const rh_device_groups *groups = fold->groupings.items[exchange->grouping].clique_def->groups;
  const rh_value_list *pairs = &exchange->thunk->pairs;
  for (size_t i = 0; i < pairs->count; i++)
    fold->is_refused |= (pairs->items[i]->reads & ~(1U << RH_VARIABLE_RANKS)) != 0;
  for (uint32_t g = 0; g < groups->count; g++) {
    const rh_device_list *group = groups->groups[g];
    const int64_t variables[RH_VARIABLE_LOOPS] = {[RH_VARIABLE_RANKS] = group->count};
    for (size_t i = 0; i < pairs->count && !fold->is_refused; i += 2) {
      const int64_t from = evaluate_rank(pairs->items[i], variables);
      const int64_t to = evaluate_rank(pairs->items[i + 1], variables);
      fold->is_refused = from < 0 || to < 0;
      if (fold->is_refused)
        return;
      uint32_t *target = &exchange->peer_of[rh_fold_flatten(fold, group->ids[from])];
      fold->is_refused = *target != RH_NONE;
      *target = rh_fold_flatten(fold, group->ids[to]);
    }
  }
}

static void find_sources(rh_fold *fold, const rh_exchange *exchange) {
  for (uint32_t d = 0; d < fold->device_count; d++) {
    if (exchange->peer_of[d] == RH_NONE)
      continue;
    fold->is_refused |= exchange->source_of[exchange->peer_of[d]] != RH_NONE;
    exchange->source_of[exchange->peer_of[d]] = d;
  }
}

static rh_status new_peers(rh_fold *fold, uint32_t **peers) {
  RH_TRY(RH_NEW(&fold->arena, *peers, fold->device_count));
  memset(*peers, 0xff, fold->device_count * sizeof **peers);
  return RH_OK;
}

static bool has_peers(const rh_thunk *thunk) {
  return thunk->class->is_message || thunk->class->is_rooted || thunk->class->is_routed;
}

static rh_status add_exchange(rh_fold *fold, const rh_thunk *thunk, const guard *g) {
  rh_exchange exchange = {thunk, rh_grouping_of(fold, thunk)};
  fold->is_refused =
      fold->exchanges.count == MOST_EXCHANGES || (thunk->peer && thunk->peer->reads & RH_BY_LOOP);
  if (fold->is_refused || !has_peers(thunk))
    return RH_PUSH(&fold->arena, fold->exchanges, exchange);
  RH_TRY(new_peers(fold, &exchange.peer_of));
  if (thunk->class->is_routed)
    RH_TRY(new_peers(fold, &exchange.source_of));
  if (thunk->class->is_routed && !thunk->peer)
    find_pairs(fold, &exchange);
  else
    find_peers(fold, &exchange, g);
  if (exchange.source_of)
    find_sources(fold, &exchange);
  return RH_PUSH(&fold->arena, fold->exchanges, exchange);
}

// All collectives that go round rings or trees load the same links.
static rh_key key_of_exchange(const rh_fold *fold, const rh_thunk *thunk, const guard *g) {
  const bool is_plain = !has_peers(thunk) && thunk->info.kind != RH_THUNK_ALL_TO_ALL;
  uint64_t hash = rh_color_with(rh_expression_hash(thunk->peer), g ? g->hash : 0);
  for (size_t i = 0; i < thunk->pairs.count; i++)
    hash = rh_color_with(hash, rh_expression_hash(thunk->pairs.items[i]));
  return (rh_key){hash, (uint64_t)rh_grouping_of(fold, thunk) << 32 |
                            (is_plain ? RH_THUNK_ALL_REDUCE : thunk->info.kind)};
}

typedef struct finder {
  rh_fold *fold;
  rh_arena *scratch;
  rh_map numbers; // of the exchanges, plus 1
} finder;

static rh_status note_call(finder *f, const rh_thunk *thunk, const guard *g) {
  uint32_t *number;
  g = has_peers(thunk) && !thunk->class->is_rooted ? g : NULL;
  RH_TRY(RH_ENSURE(&f->numbers, f->scratch, key_of_exchange(f->fold, thunk, g), number));
  if (!*number) {
    RH_TRY(add_exchange(f->fold, thunk, g));
    *number = (uint32_t)f->fold->exchanges.count;
  }
  f->fold->exchange_of[thunk->info.index] = *number - 1;
  return RH_OK;
}

static rh_status note_block(finder *f, const rh_block *block, const guard *outer) {
  for (const rh_thunk *thunk = block->first; thunk && !f->fold->is_refused; thunk = thunk->next) {
    const guard own = {thunk->when, outer,
                       rh_color_with(outer ? outer->hash : 0, rh_expression_hash(thunk->when))};
    const guard *g = thunk->when && !(thunk->when->reads & RH_BY_LOOP) ? &own : outer;
    if (thunk->class->communicates)
      RH_TRY(note_call(f, thunk, g));
    for (size_t i = 0; i < thunk->blocks.count; i++)
      RH_TRY(note_block(f, thunk->blocks.items[i], g));
  }
  return RH_OK;
}

uint32_t rh_first_exchange(const rh_fold *fold, uint32_t grouping, rh_thunk_kind kind,
                           uint32_t device, uint32_t peer) {
  for (uint32_t e = 0; e < fold->exchanges.count; e++) {
    const rh_exchange *exchange = &fold->exchanges.items[e];
    if (exchange->grouping == grouping && exchange->thunk->info.kind == kind &&
        exchange->peer_of[device] == peer)
      return e;
  }
  return RH_NONE;
}

// Messages between two devices meet in order whatever their thunks, so the color says which
// exchanges share a route, at both of its ends.
static uint64_t describe_peer(rh_fold *fold, const rh_exchange *exchange, uint32_t device) {
  const rh_thunk_kind kind = exchange->thunk->info.kind;
  const uint32_t peer = exchange->peer_of[device];
  if (peer == RH_NONE)
    return 0;
  const uint64_t fact = 1 + (peer == device);
  if (exchange->thunk->class->is_rooted)
    return fact | (uint64_t)fold->groupings.items[exchange->grouping].rank_of[peer] << 32;
  const uint64_t own = rh_first_exchange(fold, exchange->grouping, kind, device, peer);
  if (kind == RH_THUNK_PERMUTE)
    return fact | own << 16;
  const uint64_t other =
      rh_first_exchange(fold, exchange->grouping,
                        kind == RH_THUNK_SEND ? RH_THUNK_RECV : RH_THUNK_SEND, peer, device);
  fold->is_refused |= other == RH_NONE;
  return fact | own << 16 | other << 32;
}

rh_status rh_find_exchanges(rh_fold *fold, rh_arena *scratch) {
  const rh_program *program = fold->job->programs.items[0];
  for (size_t i = 0; i < program->slots.count && !fold->is_refused; i++)
    RH_TRY(add_grouping(fold, program->slots.items[i].clique_def));
  RH_TRY(RH_NEW(&fold->arena, fold->exchange_of, fold->job->thunks.count));
  RH_TRY(note_block(&(finder){fold, scratch}, &program->block, NULL));
  for (size_t e = 0; e < fold->exchanges.count && !fold->is_refused; e++) {
    const rh_exchange *exchange = &fold->exchanges.items[e];
    for (uint32_t d = 0; exchange->peer_of && d < fold->device_count; d++)
      fold->colors[d] = rh_color_with(fold->colors[d], describe_peer(fold, exchange, d));
  }
  return RH_OK;
}
