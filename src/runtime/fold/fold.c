#include "runtime/fold/fold.h"

#include <assert.h>

#include "runtime/fold/exchanges.h"
#include "runtime/fold/refinement.h"
#include "runtime/fold/signature.h"
#include "runtime/job/thunk.h"

// Hosts that share a device or a mutex compete, and so does an abort or a loss with whatever else
// happens at its moment. Jitter and values differ from device to device.
static bool may_fold(const rh_job *job) {
  bool may = job->programs.count == 1 && job->assignment.devices->count > 1 &&
             !rh_job_has_contention(job) && !rh_job_has_teardown(job);
  for (size_t i = 0; i < job->faults.count; i++)
    may &= job->faults.items[i].kind != RH_FAULT_JITTER;
  for (size_t i = 0; i < job->buffers.count; i++)
    may &= !job->buffers.items[i]->affects_control_flow;
  return may;
}

static rh_status color(rh_fold *fold, rh_arena *scratch) {
  RH_TRY(RH_NEW(&fold->arena, fold->colors, fold->device_count));
  // A color is never 0, so that a block's sum counts its devices.
  memset(fold->colors, 0x5b, fold->device_count * sizeof *fold->colors);
  RH_TRY(rh_find_exchanges(fold, scratch));
  return fold->is_refused ? RH_OK : rh_color_by_work(fold, scratch);
}

rh_status rh_fold_begin(rh_fold *fold) {
  fold->device_count = fold->job->assignment.devices->count;
  fold->is_refused = !may_fold(fold->job);
  rh_arena scratch = {0};
  const rh_status status = fold->is_refused ? RH_OK : color(fold, &scratch);
  rh_arena_free(&scratch);
  return status;
}

rh_status rh_fold_add_partition(rh_fold *fold, rh_partition **partition) {
  RH_TRY(RH_NEW(&fold->arena, *partition, 1));
  RH_TRY(RH_NEW(&fold->arena, (*partition)->block_of, fold->device_count));
  return RH_PUSH(&fold->arena, fold->partitions, *partition);
}

static rh_status list_classes(rh_fold *fold, uint32_t count) {
  RH_TRY(RH_NEW(&fold->arena, fold->classes.items, count));
  fold->classes.count = count;
  for (uint32_t d = 0; d < fold->device_count; d++) {
    rh_fold_class *class = &fold->classes.items[fold->class_of[d]];
    if (class->size++ == 0)
      class->representative = d;
  }
  for (uint32_t c = 0; c < count; c++)
    RH_TRY(RH_NEW(&fold->arena, fold->classes.items[c].members, fold->groupings.count));
  return RH_OK;
}

static rh_status classify_blocks(rh_fold *fold, rh_arena *scratch, rh_partition *partition) {
  uint32_t *classes; // by block
  RH_TRY(RH_NEW(scratch, classes, partition->block_count));
  RH_TRY(RH_NEW(&fold->arena, partition->block_class_of, fold->classes.count));
  RH_TRY(RH_NEW(&fold->arena, partition->class_sizes, fold->classes.count));
  memset(classes, 0xff, partition->block_count * sizeof *classes);
  for (uint32_t d = 0; d < fold->device_count; d++) {
    const uint32_t block = partition->block_of[d];
    if (block != RH_NONE)
      classes[block] = RH_MIN_OF(classes[block], fold->class_of[d]);
  }
  for (uint32_t block = 0; block < partition->block_count; block++)
    partition->class_sizes[classes[block]]++;
  for (size_t c = 0; c < fold->classes.count; c++) {
    const uint32_t block = partition->block_of[fold->classes.items[c].representative];
    partition->block_class_of[c] = block == RH_NONE ? RH_NONE : classes[block];
  }
  return RH_OK;
}

static rh_status fold_groups(rh_fold *fold, uint32_t number) {
  const rh_grouping *grouping = &fold->groupings.items[number];
  const rh_partition *partition = grouping->partition;
  for (uint32_t c = 0; c < fold->classes.count; c++) {
    const uint32_t first = partition->block_class_of[c];
    const uint32_t device = fold->classes.items[c].representative;
    if (first == RH_NONE)
      continue;
    rh_folded_group *group = fold->classes.items[first].members[number].group;
    if (first == c) {
      RH_TRY(RH_NEW(&fold->arena, group, 1));
      *group = (rh_folded_group){.grouping = number, .size = partition->class_sizes[c]};
    }
    rh_fold_member *member = &fold->classes.items[c].members[number];
    *member = (rh_fold_member){
        group, (uint32_t)group->members.count, c, fold->job->assignment.devices->ids[device],
        .key = {.devices = grouping->clique_def->groups->groups[partition->block_of[device]],
                .local_count = 1,
                .communication_id = grouping->clique_def->id}};
    RH_TRY(RH_PUSH(&fold->arena, group->members, member));
  }
  return RH_OK;
}

// A route has the number of the first exchange by which its receiver receives on it.
static rh_status add_channels(rh_fold *fold, const rh_exchange *exchange) {
  const rh_thunk_kind kind = exchange->thunk->info.kind;
  const uint32_t number = exchange->grouping;
  for (size_t c = 0; c < fold->classes.count; c++) {
    const uint32_t device = fold->classes.items[c].representative;
    const uint32_t peer = exchange->peer_of[device];
    if (peer == RH_NONE)
      continue;
    const bool sends = kind == RH_THUNK_SEND;
    const rh_channel channel = {kind,
                                {(int32_t)fold->groupings.items[number].rank_of[peer]},
                                fold->classes.items[fold->class_of[peer]].members[number].position,
                                (int32_t)rh_first_exchange(fold, number, RH_THUNK_RECV,
                                                           sends ? peer : device,
                                                           sends ? device : peer)};
    RH_TRY(RH_PUSH(&fold->arena, fold->classes.items[c].members[number].channels, channel));
  }
  return RH_OK;
}

static rh_status classify(rh_fold *fold, rh_arena *scratch) {
  uint32_t count;
  RH_TRY(rh_refine(fold, scratch, &count));
  if (fold->is_refused)
    return RH_OK;
  RH_TRY(list_classes(fold, count));
  for (size_t i = 0; i < fold->partitions.count; i++)
    RH_TRY(classify_blocks(fold, scratch, fold->partitions.items[i]));
  for (uint32_t i = 0; i < fold->groupings.count; i++)
    RH_TRY(fold_groups(fold, i));
  for (size_t i = 0; i < fold->exchanges.count; i++) {
    const rh_exchange *exchange = &fold->exchanges.items[i];
    if (exchange->peer_of && !exchange->thunk->class->is_rooted)
      RH_TRY(add_channels(fold, exchange));
  }
  return RH_OK;
}

rh_status rh_fold_finish(rh_fold *fold) {
  rh_arena scratch = {0};
  const rh_status status = classify(fold, &scratch);
  rh_arena_free(&scratch);
  return status;
}

void rh_fold_release(rh_fold *fold) {
  rh_arena_free(&fold->arena);
}

const rh_fold_member *rh_fold_member_of(const rh_fold *fold, rh_device_id device,
                                        const rh_clique_key *key) {
  const rh_fold_member *first = rh_fold_class_of(fold, device)->members;
  const rh_fold_member *member = first;
  while (member->key.devices != key->devices ||
         member->key.communication_id != key->communication_id) {
    member++;
    assert(member < first + fold->groupings.count);
  }
  return member;
}

const rh_channel *rh_fold_channel_of(const rh_fold_member *member, rh_thunk_kind kind,
                                     rh_rank peer) {
  const rh_channel *channel = member->channels.items;
  assert(channel);
  while (channel->kind != kind || channel->peer.value != peer.value) {
    channel++;
    assert(channel < member->channels.items + member->channels.count);
  }
  return channel;
}
