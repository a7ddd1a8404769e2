#include "runtime/fold/refinement.h"

#include "runtime/job/thunk.h"

// A difference spreads by a peer a round. One that is still spreading after this many, as round a
// long ring, would leave few devices alike.
enum {
  MOST_ROUNDS = 128,
  FIRST_SLOTS = 64
};

typedef struct refiner {
  rh_fold *fold;
  rh_arena *scratch;
  uint64_t *spare; // by block or by device
  RH_VECTOR(uint64_t) class_colors;
  uint32_t *slots; // a hash table of the classes' numbers, plus 1
  size_t slot_count;
} refiner;

static uint32_t *slot_of(const refiner *r, uint64_t color) {
  size_t at = color & (r->slot_count - 1);
  while (r->slots[at] && r->class_colors.items[r->slots[at] - 1] != color)
    at = (at + 1) & (r->slot_count - 1);
  return &r->slots[at];
}

static RH_COLD rh_status add_class(refiner *r, uint64_t color) {
  RH_TRY(RH_PUSH(r->scratch, r->class_colors, color));
  size_t first = r->class_colors.count - 1;
  if (2 * r->class_colors.count > r->slot_count) {
    r->slot_count *= 4;
    RH_TRY(RH_NEW(r->scratch, r->slots, r->slot_count));
    first = 0;
  }
  for (size_t i = first; i < r->class_colors.count; i++)
    *slot_of(r, r->class_colors.items[i]) = (uint32_t)i + 1;
  return RH_OK;
}

static rh_status number_classes(refiner *r) {
  rh_fold *fold = r->fold;
  r->class_colors.count = 0;
  memset(r->slots, 0, r->slot_count * sizeof *r->slots);
  for (uint32_t d = 0; d < fold->device_count; d++) {
    const uint32_t known = *slot_of(r, fold->colors[d]);
    fold->class_of[d] = known ? known - 1 : (uint32_t)r->class_colors.count;
    if (!known)
      RH_TRY(add_class(r, fold->colors[d]));
  }
  return RH_OK;
}

// The colors are hashes, so their sum stands for how many devices of each a block has.
static void take_in_blocks(const refiner *r, const rh_partition *partition) {
  uint64_t *restrict colors = r->fold->colors;
  uint64_t *restrict sums = r->spare;
  const uint32_t *block_of = partition->block_of;
  const uint32_t count = r->fold->device_count;
  if (partition->block_count == count)
    return;
  memset(sums, 0, partition->block_count * sizeof *sums);
  for (uint32_t d = 0; d < count; d++)
    if (block_of[d] != RH_NONE)
      sums[block_of[d]] += colors[d];
  for (uint32_t d = 0; d < count; d++)
    colors[d] = rh_color_with(colors[d], block_of[d] == RH_NONE ? 0 : sums[block_of[d]]);
}

static void take_in_peers(const refiner *r, const uint32_t *peer_of) {
  uint64_t *colors = r->fold->colors;
  memcpy(r->spare, colors, r->fold->device_count * sizeof *colors);
  for (uint32_t d = 0; d < r->fold->device_count; d++)
    colors[d] = rh_color_with(colors[d], peer_of[d] == RH_NONE ? 0 : r->spare[peer_of[d]]);
}

static void run_round(const refiner *r) {
  const rh_fold *fold = r->fold;
  for (size_t i = 0; i < fold->partitions.count; i++)
    take_in_blocks(r, fold->partitions.items[i]);
  for (size_t i = 0; i < fold->exchanges.count; i++) {
    const rh_exchange *exchange = &fold->exchanges.items[i];
    if (exchange->peer_of && !exchange->thunk->class->is_rooted)
      take_in_peers(r, exchange->peer_of);
    if (exchange->source_of)
      take_in_peers(r, exchange->source_of);
  }
}

rh_status rh_refine(rh_fold *fold, rh_arena *scratch, uint32_t *class_count) {
  refiner r = {fold, scratch, .slot_count = FIRST_SLOTS};
  RH_TRY(RH_NEW(scratch, r.spare, fold->device_count));
  RH_TRY(RH_NEW(scratch, r.slots, r.slot_count));
  RH_TRY(RH_NEW(&fold->arena, fold->class_of, fold->device_count));
  *class_count = 0;
  for (int round = 0;; round++) {
    RH_TRY(number_classes(&r));
    if (r.class_colors.count == *class_count)
      return RH_OK;
    *class_count = (uint32_t)r.class_colors.count;
    fold->is_refused = round == MOST_ROUNDS || *class_count > fold->device_count / 2;
    if (fold->is_refused)
      return RH_OK;
    run_round(&r);
  }
}
