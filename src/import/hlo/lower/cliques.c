#include "import/hlo/lower/cliques.h"

#include "expression/expression.h"
#include "runtime/devices/replica_groups.h"

static bool has_pairs(const rh_hlo_instruction *each) {
  return each->kind == RH_THUNK_PERMUTE || each->kind == RH_THUNK_SEND ||
         each->kind == RH_THUNK_RECV;
}

static bool changes_size(const rh_hlo_instruction *each) {
  return each->kind == RH_THUNK_ALL_GATHER || each->kind == RH_THUNK_REDUCE_SCATTER;
}

static rh_status mode_of(const rh_hlo_instruction *each, rh_group_mode *mode) {
  const int64_t channel = rh_string_view_number(rh_hlo_attribute_of(each, "channel_id"), -1);
  const bool is_global = rh_string_view_is_true(rh_hlo_attribute_of(each, "use_global_device_ids"));
  const bool may_be_global = each->kind == RH_THUNK_ALL_REDUCE || changes_size(each);
  const rh_status status = rh_group_mode_of(channel >= rh_hlo_is(each, "send recv"),
                                            !may_be_global ? RH_GLOBAL_IDS_LACKING
                                            : is_global    ? RH_GLOBAL_IDS_TRUE
                                                           : RH_GLOBAL_IDS_FALSE,
                                            mode);
  return rh_blame(status, each->place);
}

static rh_key key_of(rh_string_view text, uint64_t seed) {
  return rh_key_of_bytes(text.start ? text.start : "", (size_t)(text.end - text.start), seed);
}

typedef struct parsed_groups {
  const char *text;
  rh_replica_groups groups;
  uint32_t id_count; // one more than the largest
} parsed_groups;

// A module repeats a few texts very often, and each can stand for many ids.
static rh_status read_groups(rh_lowering *l, const rh_hlo_instruction *each,
                             const parsed_groups **read) {
  const rh_string_view text =
      has_pairs(each) ? (rh_string_view){0} : rh_hlo_attribute_of(each, "replica_groups");
  parsed_groups *found;
  RH_TRY(RH_ENSURE(&l->cache, l->arena, key_of(text, 'g'), found));
  *read = found;
  if (found->text || !text.start)
    return RH_OK;
  found->text = rh_arena_copy_text(l->arena, text.start, (size_t)(text.end - text.start));
  RH_TRY(rh_allocated(found->text));
  const rh_status status = rh_replica_groups_read(l->arena, NULL, found->text, &found->groups);
  if (rh_status_culprit(status)) {
    const rh_status moved = RH_FAIL_AT(text.start + (rh_status_culprit(status) - found->text), "%s",
                                       rh_status_message(status));
    rh_status_free(status);
    return moved;
  }
  RH_TRY(status);
  const uint32_t total = found->groups.starts[found->groups.count];
  for (uint32_t i = 0; i < total; i++)
    found->id_count = RH_MAX_OF(found->id_count, found->groups.ids[i] + 1);
  l->place = text.start;
  return rh_lowering_spend(l, total / 4 + found->groups.count);
}

// Where no group is listed, the shapes may still tell how many take part.
static uint64_t ranks_by_shape(const rh_hlo_instruction *each) {
  const double in = each->operands[0]->shape.bytes;
  const rh_hlo_shape *result = each->result;
  const double out = result->is_tuple && result->count ? result->items[0].bytes : result->bytes;
  if (rh_hlo_is(each, "all-to-all"))
    return each->operand_count;
  if (!changes_size(each) || in < 1 || out < 1)
    return 1;
  return (uint64_t)RH_MIN_OF(RH_MAX_OF(in / out, out / in), RH_MAX_DEVICES + 1);
}

// Raises `needs[mode]` to the number of ids that the instruction takes for granted.
static rh_status count_ids(rh_lowering *l, const rh_hlo_instruction *each,
                           uint64_t needs[RH_GROUP_MODE_COUNT]) {
  rh_group_mode mode;
  const parsed_groups *read;
  RH_TRY(mode_of(each, &mode));
  RH_TRY(read_groups(l, each, &read));
  uint64_t count = read->id_count;
  rh_string_view pairs = rh_hlo_pairs_text(each);
  for (int64_t id; rh_string_view_next_number(&pairs, &id);)
    count = RH_MAX_OF(count, id < 0 ? 0 : (uint64_t)id + 1);
  if (!count && !has_pairs(each)) {
    count = ranks_by_shape(each);
    mode = mode == RH_CROSS_REPLICA_AND_PARTITION ? RH_FLATTENED_ID : mode;
  }
  if (count > RH_MAX_DEVICES)
    return RH_FAIL_AT(each->place, "this is past the device limit of %d", RH_MAX_DEVICES);
  mode = mode == RH_CROSS_REPLICA_AND_PARTITION ? RH_CROSS_REPLICA : mode;
  needs[mode] = RH_MAX_OF(needs[mode], count);
  return RH_OK;
}

rh_status rh_hlo_count_devices(rh_lowering *l, const rh_hlo_module *module,
                               rh_hlo_devices *devices) {
  uint64_t needs[RH_GROUP_MODE_COUNT] = {0};
  for (size_t c = 0; c < module->computations.count; c++) {
    const rh_hlo_instructions *all = &module->computations.items[c]->instructions;
    for (size_t i = 0; i < all->count; i++)
      RH_TRY(all->items[i]->is_collective ? count_ids(l, all->items[i], needs) : RH_OK);
  }
  uint64_t replicas = module->replicas ? module->replicas : RH_MAX_OF(needs[RH_CROSS_REPLICA], 1);
  uint64_t partitions = module->partitions;
  if (!partitions)
    partitions = RH_MAX_OF(RH_MAX_OF(needs[RH_CROSS_PARTITION], 1),
                           (needs[RH_FLATTENED_ID] + replicas - 1) / replicas);
  else if (!module->replicas && needs[RH_FLATTENED_ID] % partitions == 0)
    replicas = RH_MAX_OF(replicas, needs[RH_FLATTENED_ID] / partitions);
  if (replicas * partitions > RH_MAX_DEVICES)
    return RH_FAIL_AT(module->entry->root->place,
                      "%zu replicas of %zu partitions are past the device limit of %d",
                      (size_t)replicas, (size_t)partitions, RH_MAX_DEVICES);
  const bool is_unstated = replicas * partitions == 1 && module->entry->collectives > 0 &&
                           !module->replicas && !module->partitions;
  *devices = (rh_hlo_devices){(uint32_t)replicas, (uint32_t)partitions,
                              !module->replicas && (replicas > 1 || is_unstated),
                              !module->partitions && partitions > 1};
  return RH_OK;
}

// Whether it cuts all the devices into equal runs.
static bool is_consecutive(const rh_hlo_clique *clique) {
  const rh_device_groups *groups = clique->groups;
  for (uint32_t g = 0; g < groups->count; g++)
    for (uint32_t i = 0; i < groups->groups[g]->count; i++)
      if ((uint32_t)groups->groups[g]->ids[i].value != g * groups->largest + i)
        return false;
  return groups->is_even && !clique->is_partial;
}

// As in XLA, permutes, sends and receives have communicators of their own.
static rh_status declare(rh_lowering *l, const rh_hlo_instruction *each, const parsed_groups *read,
                         rh_group_mode mode, rh_hlo_clique *clique) {
  const rh_device_groups *groups = clique->groups;
  const bool is_assumed = l->devices.assumes_replicas || l->devices.assumes_partitions;
  const rh_short_string stem = rh_format("groups_%ux%u", groups->count, groups->largest);
  if (!has_pairs(each) && groups->count == 1 && is_consecutive(clique))
    return RH_OK;
  RH_TRY(rh_lowering_name(l, has_pairs(each) ? "peers" : stem.text, "", &clique->name));
  if (read->groups.count && is_assumed && is_consecutive(clique)) {
    rh_tree_put(l->tree, l->cliques, clique->name, "[devices/%u,%u]<=[devices]", groups->largest,
                groups->largest);
    return RH_OK;
  }
  rh_part *entry = rh_tree_put_map(l->tree, l->cliques, clique->name);
  rh_tree_put_kept(l->tree, entry, "mode", rh_group_mode_names[mode]);
  if (has_pairs(each))
    rh_tree_put_kept(l->tree, entry, "id", "1");
  if (read->groups.count)
    rh_tree_put(l->tree, entry, "groups", "%s", read->text);
  return RH_OK;
}

rh_status rh_hlo_clique_of(rh_lowering *l, const rh_hlo_instruction *collective,
                           const rh_hlo_clique **clique) {
  rh_group_mode mode;
  const parsed_groups *read;
  RH_TRY(mode_of(collective, &mode));
  RH_TRY(read_groups(l, collective, &read));
  if (mode == RH_FLATTENED_ID && !read->groups.count)
    mode = RH_CROSS_REPLICA_AND_PARTITION;
  const rh_key spelling = rh_key_of(read, 2 * (uint64_t)mode + has_pairs(collective));
  if ((*clique = rh_map_get(&l->cache, spelling)))
    return RH_OK;
  rh_assignment assignment;
  const rh_device_groups *groups;
  RH_TRY(rh_assignment_create(l->context, l->devices.replicas, l->devices.partitions, NULL,
                              &assignment));
  RH_TRY(rh_lowering_spend(l, assignment.devices->count / 4));
  RH_TRY(rh_blame(rh_device_groups_create(l->context, &assignment, &read->groups, mode, &groups),
                  collective->place));
  // The mode can repeat each listed group for every replica or partition.
  RH_TRY(rh_lowering_spend(l, groups->count - RH_MIN_OF(read->groups.count, groups->count)));
  rh_hlo_clique *made;
  const rh_key meaning = {groups->ranked_fingerprint, has_pairs(collective) ? mode + 1 : 0};
  RH_TRY(RH_ENSURE(&l->cache, l->arena, meaning, made));
  if (!made->groups) {
    *made = (rh_hlo_clique){NULL, groups, groups->members->count < assignment.devices->count};
    RH_TRY(declare(l, collective, read, mode, made));
  }
  *clique = made;
  return rh_map_put(&l->cache, l->arena, spelling, made);
}
