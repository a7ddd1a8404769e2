// A fold is a job's devices sorted into classes that must behave alike, so that a run needs only
// one device of each class, its representative.
//
// Two devices are of one class only if
//   - every expression of the program gives them the same work (signature.h);
//   - their groups hold equally many devices of each class, in every clique;
//   - their peers are of one class, call by call (exchanges.h);
//   - and their backend can tell neither them nor the links that they share apart.
// By induction over time, they then do the same at the same moments.
//
// A run on a fold shows only that nothing goes wrong. Whatever does is left to a run on all
// devices.
#ifndef RH_RUNTIME_FOLD_FOLD_H
#define RH_RUNTIME_FOLD_FOLD_H

#include "runtime/job/job.h"

// Stands for no device, group or block.
#define RH_NONE UINT32_MAX

// Sorts devices into blocks that share something, such as a group or a NIC. Here and below, a
// device is its flattened id.
typedef struct rh_partition {
  uint32_t *block_of; // by device, or RH_NONE
  uint32_t block_count;

  // A class of blocks has the number of the first class of devices in it.
  uint32_t *block_class_of; // by class of devices, or RH_NONE
  uint32_t *class_sizes;    // in blocks
} rh_partition;

// The groups of the cliques that are one communicator.
typedef struct rh_grouping {
  const rh_clique_def *clique_def;
  rh_partition *partition;
  uint32_t *rank_of; // by device
} rh_grouping;

// Stands for all the thunks that move data between the same devices in the same way.
typedef struct rh_exchange {
  const rh_thunk *thunk;
  uint32_t grouping;
  uint32_t *peer_of;   // by device: its peer, root or target, or RH_NONE; NULL for other kinds
  uint32_t *source_of; // likewise, of a permute
} rh_exchange;

// Where a representative's send, receive or permute leads.
typedef struct rh_channel {
  rh_thunk_kind kind;
  rh_rank peer;
  uint32_t position; // of the peer's class in the folded group
  int32_t route;     // is the same for a send and the receive that it meets
} rh_channel;

// A representative's place in a folded group.
typedef struct rh_fold_member {
  struct rh_folded_group *group;
  uint32_t position;
  uint32_t class_number;
  rh_device_id device;
  rh_clique_key key; // of its own group, which need not hold the other representatives
  RH_VECTOR(rh_channel) channels;
} rh_fold_member;

// A class of groups. Its members are the classes of the devices in each.
typedef struct rh_folded_group {
  RH_VECTOR(rh_fold_member *) members;
  uint32_t grouping;
  uint32_t size; // in groups
} rh_folded_group;

typedef struct rh_fold_class {
  uint32_t representative; // its first device
  uint32_t size;
  rh_fold_member *members; // by grouping; one has no group if the devices have none
} rh_fold_class;

// Start with the job, which is sealed.
typedef struct rh_fold {
  const rh_job *job;
  rh_arena arena;
  uint32_t device_count;
  bool is_refused; // the job has something for which folding is not known to be exact
  RH_VECTOR(rh_grouping) groupings;
  RH_VECTOR(rh_exchange) exchanges;
  uint32_t *exchange_of; // by thunk, if it communicates
  RH_VECTOR(rh_partition *) partitions;
  uint64_t *colors; // by device, until the classes are found: a hash of all that tells it apart
  uint32_t *class_of;
  RH_VECTOR(rh_fold_class) classes; // in the order of their representatives
  void *model;                      // the backend's own data
} rh_fold;

// The first step: colors the devices by all that the job says of them, or sets `is_refused`.
rh_status rh_fold_begin(rh_fold *fold);

// Between the steps, a backend colors the devices further and adds partitions. The caller fills in
// `block_of` and `block_count`.
rh_status rh_fold_add_partition(rh_fold *fold, rh_partition **partition);

static inline uint64_t rh_color_with(uint64_t color, uint64_t fact) {
  return rh_mix(color * 0x9e3779b97f4a7c15U + fact + 1);
}

// The second step: finds the classes, or sets `is_refused` if there are too many to gain by it.
rh_status rh_fold_finish(rh_fold *fold);

void rh_fold_release(rh_fold *fold);

static inline uint32_t rh_fold_flatten(const rh_fold *fold, rh_device_id device) {
  const rh_device_list *all = fold->job->assignment.devices;
  const uint32_t guess = (uint32_t)device.value;
  return guess < all->count && all->ids[guess].value == device.value
             ? guess
             : (uint32_t)rh_device_list_find(all, device);
}

static inline const rh_fold_class *rh_fold_class_of(const rh_fold *fold, rh_device_id device) {
  return &fold->classes.items[fold->class_of[rh_fold_flatten(fold, device)]];
}

// `device` is a representative, and `key` is of a clique that the program names on it.
const rh_fold_member *rh_fold_member_of(const rh_fold *fold, rh_device_id device,
                                        const rh_clique_key *key);

// The member must have a call of that kind with that peer.
const rh_channel *rh_fold_channel_of(const rh_fold_member *member, rh_thunk_kind kind,
                                     rh_rank peer);

#endif
