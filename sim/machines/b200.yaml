# Eight B200 GPUs a node on NVSwitch, each with a 400 Gb/s InfiniBand NIC of its own (NVIDIA's DGX
# B200).
#
# "Fitted" is to ai-dynamo/aiconfigurator's tables for 2, 4 and 8 B200s and 2 and 4 GB200s (NCCL
# 2.29.2, Apache-2.0). They end at 512 MiB, so the fit also aimed at estimated bus bandwidths for
# 8 GiB: 660 GB/s for rings and 630 GB/s for all-to-all.
machine: 1
name: b200
preset: h100

gpu:
  generation: blackwell
  flops: 2250e12 # NVIDIA's figure for dense bf16
  memory: 183359MiB # as nvidia-smi shows it
  memory_bandwidth: 8000GB # NVIDIA's figure for HBM3e
  sms: 148 # NVIDIA's figure
  cache_size: 126MB # NVIDIA's figure
  kernel_time: 1.93us # fitted
  memory_efficiency: 0.823 # fitted
  cache_speedup: 1.46 # fitted
  sustained_clock: 0.84 # fitted

rates: {f32: 0.0333, f64: 0.0164} # from NVIDIA's figures

long_load: {slowdown: 1.34, f8_slowdown: 0.88} # fitted by bench_steps

matmul: # fitted
  efficiency: 0.71
  load_cost: 57
  store_cost: 41.5
  tile_time: 0.104us
  last_wave: 0.164
  overlap: 2.94
  split_time: 4.69us
  unaligned_efficiency: 0.1 # an estimate

f8_matmul: # fitted
  efficiency: 0.688
  load_cost: 61.9
  store_cost: 157
  tile_time: 0.296us
  last_wave: 0.334
  overlap: 1.74
  edge_cost: 0.0968
  quantize_time: 3.06us
  quantize_efficiency: 0.74

attention: # fitted to the GB200
  latency: 11us
  efficiency: 0.829
  tile_time: 2.03us
  last_wave: 1.46
  overlap: 4.19
  kv_passes: 1.84
  portable_efficiency: 0.35 # an estimate

nvlink:
  latency: 7.91us # fitted
  hop_latency: 1.24us # fitted
  bandwidth: 724GB # fitted; NCCL's tuning model has 722 GB/s
  switch_reduction_bandwidth: 474GB # the tuning model, for 8 channels of 80 GB/s
  switch_reduction_latency: 30.8us # fitted
  switch_reduction_fill_time: 138us # fitted
  switch_reduction_fill_size: 40.2MB # fitted

# All fitted.
ll: {fill_time: 0.47us}
simple: {latency: 2.63us, hop_factor: 9.27, fill_time: 2.75us}
ring: {all_reduce_ends: 0.652, all_gather_ends: 0.626, reduce_scatter_ends: 0.682}
send: {latency: 1.18us, fill_time: 6.4us}
all_to_all:
  {peer_time: 0.427us, fill_time: 83.7us, fill_size: 194MB, own_block: 0.907, efficiency: 0.99}
