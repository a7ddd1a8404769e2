#include "rehearse/groups.h"

#include "base/device_ranges.h"
#include "runtime/context/context.h"

rh_status rh_group_mode_of(bool has_channel_id, rh_global_ids global_ids, rh_group_mode *mode) {
  if (!has_channel_id && global_ids == RH_GLOBAL_IDS_TRUE)
    return RH_FAIL(RH_INVALID_ARGUMENT, "use_global_device_ids needs a channel id");
  if (!has_channel_id)
    *mode = RH_CROSS_REPLICA;
  else if (global_ids == RH_GLOBAL_IDS_LACKING)
    *mode = RH_CROSS_PARTITION;
  else
    *mode = global_ids == RH_GLOBAL_IDS_TRUE ? RH_FLATTENED_ID : RH_CROSS_REPLICA_AND_PARTITION;
  return RH_OK;
}

// A mode as arithmetic: in copy c of a group, id g stands for the `width` flattened ids from
// g * id_stride + c * copy_stride.
typedef struct expansion {
  const char *noun;
  uint32_t id_count;
  uint32_t id_stride;
  uint32_t copies;
  uint32_t copy_stride;
  uint32_t width;
} expansion;

static expansion expansion_of(const rh_assignment *assignment, rh_group_mode mode) {
  const uint32_t replicas = assignment->replicas;
  const uint32_t partitions = assignment->partitions;
  switch (mode) {
  case RH_CROSS_REPLICA:
    return (expansion){"replica", replicas, partitions, partitions, 1, 1};
  case RH_CROSS_PARTITION:
    return (expansion){"partition", partitions, 1, replicas, partitions, 1};
  case RH_CROSS_REPLICA_AND_PARTITION:
    return (expansion){"replica", replicas, partitions, 1, 0, partitions};
  default:
    return (expansion){"device", replicas * partitions, 1, 1, 0, 1};
  }
}

static rh_status verify(rh_arena *scratch, const rh_replica_groups *groups, const expansion *mode) {
  // In bits, since a job of a million devices may have thousands of small cliques.
  uint8_t *seen;
  RH_TRY(RH_NEW(scratch, seen, mode->id_count / 8 + 1));
  for (uint32_t g = 0; g < groups->count; g++) {
    if (groups->starts[g] == groups->starts[g + 1])
      return RH_FAIL(RH_INVALID_ARGUMENT, "group %u is empty; remove it", g);
    for (uint32_t i = groups->starts[g]; i < groups->starts[g + 1]; i++) {
      const uint32_t id = groups->ids[i];
      if (id >= mode->id_count)
        return RH_FAIL(RH_INVALID_ARGUMENT, "group %u names %s %u, but the ids run from 0 to %u", g,
                       mode->noun, id, mode->id_count - 1);
      if (seen[id / 8] >> id % 8 & 1)
        return RH_FAIL(RH_INVALID_ARGUMENT,
                       "%s %u is listed twice; each belongs to at most one group of a clique",
                       mode->noun, id);
      seen[id / 8] |= (uint8_t)(1U << id % 8);
    }
  }
  return RH_OK;
}

static rh_status group_of_all(rh_arena *scratch, uint32_t count, rh_replica_groups *groups) {
  uint32_t *ids;
  uint32_t *starts;
  RH_TRY(RH_NEW(scratch, ids, count));
  RH_TRY(RH_NEW(scratch, starts, 2));
  for (uint32_t i = 0; i < count; i++)
    ids[i] = i;
  starts[1] = count;
  *groups = (rh_replica_groups){ids, starts, 1};
  return RH_OK;
}

// Fills in all that follows from the groups. `members` has their devices, in any order.
static rh_status summarize(rh_context *context, const rh_device_list *all, rh_device_set *members,
                           rh_device_groups *result) {
  uint32_t *group_of_member;
  result->members = all;
  // Most cliques cover the job, whose devices are in order already.
  if (members->count != all->count || all->by_id) {
    rh_device_set_sort(members);
    RH_TRY(rh_device_list_intern(context, members->items, members->count, &result->members));
  }
  RH_TRY(RH_NEW(&context->arena, group_of_member, members->count));
  result->is_even = true;
  for (uint32_t g = 0; g < result->count; g++) {
    const rh_device_list *group = result->groups[g];
    uint64_t sum = 0;
    for (uint32_t i = 0; i < group->count; i++) {
      group_of_member[rh_device_list_find(result->members, group->ids[i])] = g;
      sum += rh_mix((uint64_t)group->ids[i].value + 1);
    }
    result->fingerprint += rh_mix(sum);
    result->ranked_fingerprint += group->hash;
    result->largest = RH_MAX_OF(result->largest, group->count);
    result->is_even &= group->count == result->groups[0]->count;
  }
  result->group_of_member = group_of_member;
  return RH_OK;
}

static rh_status expand(rh_context *context, rh_arena *scratch, const rh_assignment *assignment,
                        rh_replica_groups groups, expansion mode, rh_device_groups *result) {
  if (groups.count == 0)
    RH_TRY(group_of_all(scratch, mode.id_count, &groups));
  RH_TRY(verify(scratch, &groups, &mode));
  const rh_device_list **lists;
  rh_device_set members = {0};
  result->count = groups.count * mode.copies;
  RH_TRY(RH_NEW(&context->arena, lists, result->count));
  RH_TRY(RH_NEW(scratch, members.items,
                (size_t)groups.starts[groups.count] * mode.copies * mode.width));
  for (uint32_t l = 0; l < result->count; l++) {
    const uint32_t g = l / mode.copies;
    const size_t start = members.count;
    for (uint32_t i = groups.starts[g]; i < groups.starts[g + 1]; i++) {
      const uint32_t first = groups.ids[i] * mode.id_stride + l % mode.copies * mode.copy_stride;
      for (uint32_t w = 0; w < mode.width; w++)
        members.items[members.count++] = assignment->devices->ids[first + w];
    }
    RH_TRY(rh_device_list_intern(context, members.items + start, members.count - start, &lists[l]));
  }
  result->groups = lists;
  return summarize(context, assignment->devices, &members, result);
}

rh_status rh_device_groups_create(rh_context *context, const rh_assignment *assignment,
                                  const rh_replica_groups *groups, rh_group_mode mode,
                                  const rh_device_groups **device_groups) {
  if (mode == RH_FLATTENED_ID && groups->count == 0)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "mode flattened_id needs at least one group; for all devices, use world");
  rh_device_groups *result;
  RH_TRY(RH_NEW(&context->arena, result, 1));
  rh_arena scratch = {0};
  const rh_status status =
      expand(context, &scratch, assignment, *groups, expansion_of(assignment, mode), result);
  rh_arena_free(&scratch);
  *device_groups = result;
  return status;
}

const rh_device_list *rh_device_groups_find(const rh_device_groups *groups, rh_device_id device) {
  const int32_t member = rh_device_list_find(groups->members, device);
  return member < 0 ? NULL : groups->groups[groups->group_of_member[member]];
}
