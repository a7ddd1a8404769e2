#include "sim/gpu/occupancy.h"

#include <math.h>

#include "runtime/job/thunk.h"
#include "sim/cost/nccl_tuning.h"

// These are NCCL's defaults.
enum {
  NVLS_CHANNELS = 16,
  CHANNELS_PER_NETWORK_PEER = 2,
  LEAST_BYTES_PER_MESSAGE_CHANNEL = 64 << 10
};

typedef struct rh_latest_choice {
  rh_layout layout;
  uint64_t bytes;
  double channels;
} latest_choice;

static bool is_priced_kernel(const rh_thunk *thunk) {
  const rh_thunk_kind kind = thunk->info.kind;
  return kind == RH_THUNK_COMPUTE ? !thunk->amount : thunk->out && !thunk->class->communicates;
}

bool rh_job_may_share_gpu(const rh_job *job) {
  size_t streams = 0;
  for (size_t i = 0; i < job->programs.count; i++)
    streams += job->programs.items[i]->streams.count;
  for (size_t i = 0; streams > 1 && i < job->thunks.count; i++)
    if (is_priced_kernel(job->thunks.items[i]))
      return true;
  return false;
}

// A byte on a link is read from one GPU's memory, and written to another's.
rh_shared_gpus rh_gpus_of(rh_engine *engine, const rh_machine *machine) {
  return (rh_shared_gpus){engine, machine->sms_per_channel / machine->sms,
                          2 * machine->nvlink_bandwidth / machine->memory_bandwidth};
}

rh_gpu_share rh_kernel_share(const rh_kernel_price *price) {
  const double busy = price->time > price->latency ? 1 - price->latency / price->time : 0;
  return (rh_gpu_share){rh_share_of(busy * price->sm_share),
                        rh_share_of(busy * price->memory_share)};
}

rh_status rh_channel_counter_open(rh_channel_counter *counter, const rh_machine *machine,
                                  rh_arena *arena, const rh_job *job) {
  *counter = (rh_channel_counter){machine, arena};
  return RH_NEW(arena, counter->choices, job->thunks.count);
}

static double message_channels(const rh_machine *machine, bool is_near, double bytes) {
  const double most = is_near ? rh_domain_channels(machine) : CHANNELS_PER_NETWORK_PEER;
  return fmax(fmin(ceil(bytes / LEAST_BYTES_PER_MESSAGE_CHANNEL), most), 1);
}

static double collective_channels(const rh_machine *machine, const rh_layout *layout,
                                  const rh_call *call) {
  const rh_signature *signature = &call->signature;
  const double bytes = (double)call->op.bytes;
  if (layout->ranks == 1 || signature->kind == RH_THUNK_PERMUTE)
    return message_channels(machine, layout->domains == 1, bytes);
  if (signature->kind == RH_THUNK_ALL_TO_ALL || signature->kind == RH_THUNK_RAGGED_ALL_TO_ALL) {
    const double block = bytes / layout->ranks;
    return layout->max_ranks * message_channels(machine, true, block) +
           (layout->ranks - layout->max_ranks) * message_channels(machine, false, block);
  }
  const rh_call_tuning tuning =
      rh_tune_collective(machine, layout,
                         &(rh_collective_desc){signature->kind, signature->type, signature->op,
                                               bytes, signature->method});
  const bool is_nvls =
      tuning.method.algorithm == RH_NVLS || tuning.method.algorithm == RH_NVLS_TREE;
  return is_nvls ? fmin(tuning.channels, NVLS_CHANNELS) : tuning.channels;
}

static rh_status count_call(rh_channel_counter *counter, const rh_call *call, double *channels) {
  const rh_machine *machine = counter->machine;
  const rh_device_list *devices = call->communicator->base.key.devices;
  if (rh_call_is_message(call)) {
    const bool is_near = rh_position_of(machine, call->op.device).domain ==
                         rh_position_of(machine, devices->ids[call->peer.value]).domain;
    *channels = message_channels(machine, is_near, (double)call->op.bytes);
    return RH_OK;
  }
  rh_layout *layout;
  RH_TRY(RH_ENSURE(&counter->layouts, counter->arena, rh_key_of(devices, 0), layout));
  if (!layout->ranks)
    *layout = rh_layout_of(machine, devices, devices->count);
  latest_choice *latest = &counter->choices[call->op.site.thunk->info.index];
  if (latest->bytes != call->op.bytes || memcmp(&latest->layout, layout, sizeof *layout) != 0)
    *latest = (latest_choice){*layout, call->op.bytes, collective_channels(machine, layout, call)};
  *channels = latest->channels;
  return RH_OK;
}

rh_status rh_count_channels(rh_channel_counter *counter, const rh_call *launch,
                            uint32_t *channels) {
  const double most = rh_domain_channels(counter->machine);
  double sum = 0;
  for (const rh_call *call = launch; call && sum < most; call = call->sibling) {
    double own;
    RH_TRY(count_call(counter, call, &own));
    sum += own;
  }
  *channels = (uint32_t)fmin(sum, most);
  return RH_OK;
}

uint32_t rh_transfer_memory_share(const rh_machine *machine, const rh_match *match,
                                  const rh_transfer_cost *cost) {
  const rh_thunk_kind kind = match->signature.kind;
  const double passes = rh_is_message(kind) ? 1 : 2 * rh_ring_laps(kind);
  const double time = fmax(cost->latency + cost->wire_time, 1) / 1e9;
  return rh_share_of(passes * (double)match->calls[0]->op.bytes / time / machine->memory_bandwidth);
}
