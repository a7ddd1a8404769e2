#include "import/torch_profiler/to_scenario/programs.h"

#include "import/torch_profiler/profile/groups.h"

typedef struct finder {
  const rh_profile *profile;
  rh_arena *arena;
  rh_loop_reroller reroller;
  rh_map leaves;
  rh_map classes;
  rh_loop_nodes step; // the one at hand
} finder;

static uint64_t extend(uint64_t hash, uint64_t value) {
  return rh_mix(hash + value) + 1;
}

// The hash is equal for ops that one set of thunks can stand for. What an op waited for is left
// out, since that can differ by chance, and so is an all-to-all's size, which follows the data.
static uint64_t hash_of_op(const rh_profile_op *op) {
  uint64_t hash = extend(extend(extend(op->kind, op->stream), (uintptr_t)op->name), op->call_count);
  for (const rh_profile_call *call = op->calls; op->call_count && call < op->calls + op->call_count;
       call++) {
    hash = extend(extend(extend(hash, call->event.signature->kind), call->event.signature->variant),
                  (uintptr_t)(call->event.group ? call->event.group->clique : NULL));
    hash = extend(hash, call->event.signature->kind == RH_THUNK_ALL_TO_ALL
                            ? call->event.signature->count > 0
                            : call->event.signature->count);
    hash = extend(extend(hash, call->event.signature->count ? call->event.signature->type : RH_U8),
                  call->event.match ? call->event.signature->root : 0);
  }
  return hash;
}

static rh_status end_step(finder *f, rh_rank_class *class, uint32_t number) {
  const rh_loop_node *step;
  RH_TRY(rh_reroll_loops(&f->reroller, &f->step));
  RH_TRY(rh_loop_node_of_list(&f->reroller, f->step.items, f->step.count, 0, &step));
  f->step.count = 0;
  if (!class->steps.count || class->steps.items[class->steps.count - 1].step != step)
    return RH_PUSH(f->arena, class->steps, (rh_step_run){step, 1, number});
  class->steps.items[class->steps.count - 1].count++;
  return RH_OK;
}

// Each step is rerolled by itself, so that no loop straddles two.
static rh_status reroll_steps(finder *f, const rh_profile_rank *rank, rh_rank_class *class) {
  for (uint32_t i = 0; i < rank->op_count; i++) {
    const rh_profile_op *op = &rank->ops[i];
    rh_loop_node *leaf;
    RH_TRY(RH_ENSURE(&f->leaves, f->arena, ((rh_key){hash_of_op(op), 0}), leaf));
    leaf->leaf = op;
    RH_TRY(RH_PUSH(f->arena, f->step, leaf));
    if (i + 1 == rank->op_count || op[1].step != op->step)
      RH_TRY(end_step(f, class, op->step));
  }
  return RH_OK;
}

static rh_status add_rank(finder *f, rh_profile_rank *rank, rh_programs *programs) {
  rh_key key = {0, rank->op_count};
  for (uint32_t i = 0; i < rank->op_count; i++)
    key.high = extend(key.high, hash_of_op(&rank->ops[i]));
  rh_rank_class *class;
  RH_TRY(RH_ENSURE(&f->classes, f->arena, key, class));
  if (!class->ranks.count) {
    RH_TRY(reroll_steps(f, rank, class));
    RH_TRY(RH_PUSH(f->arena, programs->traced, class));
  }
  RH_TRY(RH_PUSH(f->arena, class->ranks, rank));
  RH_TRY(RH_PUSH(f->arena, class->labels, (rh_device_id){(int32_t)rank->rank}));
  class->devices = class->labels;
  return RH_OK;
}

static bool can_copy(const rh_profile *profile) {
  bool can = profile->traced.count == 1;
  for (size_t g = 0; can && g < profile->trace.groups.count; g++)
    can = rh_tiling_stride(profile->trace.groups.items[g], profile->trace.rank_count) &&
          profile->trace.groups.items[g]->clique->groups.count == 1;
  return can;
}

// Copies the calls of a traced member, batched as they were, with nothing between them.
static rh_status copy_calls(finder *f, const rh_call_list *list, rh_profile_rank *rank) {
  rh_profile_call *calls;
  const rh_profile_op *source = NULL;
  RH_TRY(RH_NEW(f->arena, calls, list->calls.count));
  RH_TRY(RH_NEW(f->arena, rank->ops, list->calls.count));
  for (size_t i = 0; i < list->calls.count; i++) {
    const rh_profile_call *call = list->calls.items[i];
    if (!rh_call_is_written(call))
      continue;
    if (call->op != source)
      rank->ops[rank->op_count++] = (rh_profile_op){RH_PROFILE_NCCL, .step = call->op->step,
                                                    .event = RH_NONE, .calls = calls};
    source = call->op;
    *calls++ = *call;
    rank->ops[rank->op_count - 1].call_count++;
  }
  return RH_OK;
}

static rh_status add_stand_in(finder *f, const rh_profile_group *group, rh_programs *programs) {
  rh_rank_class *class;
  rh_profile_rank *rank;
  RH_TRY(RH_NEW(f->arena, class, 1));
  RH_TRY(RH_NEW(f->arena, rank, 1));
  RH_TRY(copy_calls(f, &group->lists[0], rank));
  if (!rank->op_count)
    return RH_OK;
  RH_TRY(RH_NEW(f->arena, rank->streams, 1));
  RH_TRY(rh_arena_copy_string(f->arena, rh_format("for_%s", group->base.clique->name).text,
                              rank->streams));
  for (size_t i = 0; i < group->base.members.count; i++)
    if (!f->profile->ranks[group->base.members.items[i].rank])
      RH_TRY(RH_PUSH(f->arena, class->devices,
                     (rh_device_id){(int32_t)group->base.members.items[i].rank}));
  rh_device_set_sort(&class->devices);
  class->labels = (rh_device_set){class->devices.items, 1};
  RH_TRY(RH_PUSH(f->arena, class->ranks, rank));
  RH_TRY(reroll_steps(f, rank, class));
  return RH_PUSH(f->arena, programs->stand_ins, class);
}

rh_status rh_programs_find(const rh_profile *profile, rh_programs *programs) {
  finder f = {profile, profile->trace.arena, {profile->trace.arena}};
  *programs = (rh_programs){.copies_traced_rank = can_copy(profile)};
  for (size_t i = 0; i < profile->traced.count; i++)
    RH_TRY(add_rank(&f, profile->traced.items[i], programs));
  for (size_t g = 0; !programs->copies_traced_rank && g < profile->trace.groups.count; g++) {
    const rh_profile_group *group = rh_profile_group_at(profile, g);
    if (group->base.present && group->base.present < group->base.members.count)
      RH_TRY(add_stand_in(&f, group, programs));
  }
  return RH_OK;
}
