// How much of its GPU a kernel, a launch of NCCL or a transfer takes.
#ifndef RH_SIM_GPU_OCCUPANCY_H
#define RH_SIM_GPU_OCCUPANCY_H

#include "mock/engine/match.h"
#include "sim/cost/cost.h"
#include "sim/cost/kernel_cost.h"
#include "sim/gpu/sharing.h"

// Remembers what NCCL chose, since most thunks make the same call each time.
typedef struct rh_channel_counter {
  const rh_machine *machine;
  rh_arena *arena;
  rh_map layouts;                   // by device list
  struct rh_latest_choice *choices; // by thunk
} rh_channel_counter;

// Whether a kernel that the machine prices could run beside other work of its device.
bool rh_job_may_share_gpu(const rh_job *job);

rh_shared_gpus rh_gpus_of(rh_engine *engine, const rh_machine *machine);

// On average over its whole time.
rh_gpu_share rh_kernel_share(const rh_kernel_price *price);

rh_status rh_channel_counter_open(rh_channel_counter *counter, const rh_machine *machine,
                                  rh_arena *arena, const rh_job *job);

// Each channel is a thread block, which holds its SM from the start of the launch, even while it
// only waits for a peer.
rh_status rh_count_channels(rh_channel_counter *counter, const rh_call *launch, uint32_t *channels);

// The share of each rank's memory bandwidth, while the data moves.
uint32_t rh_transfer_memory_share(const rh_machine *machine, const rh_match *match,
                                  const rh_transfer_cost *cost);

#endif
