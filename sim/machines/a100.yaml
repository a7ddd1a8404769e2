# Eight A100 SXM GPUs a node on NVSwitch, each with a 200 Gb/s InfiniBand NIC of its own.
#
# "Fitted" is to single nodes of 2, 4 and 8 GPUs from ai-dynamo/aiconfigurator (NCCL 2.27.3,
# Apache-2.0), NetX-lab/Echo and microsoft/superbenchmark (both MIT).
machine: 1
name: a100
preset: h100

host:
  message_launch_time: 0.42us # fitted
  amd: true # NVIDIA's DGX A100 has EPYCs

gpu:
  generation: ampere
  flops: 312e12 # NVIDIA's figure for dense bf16
  memory: 81920MiB # as nvidia-smi shows it for the 80 GB model
  memory_bandwidth: 2039GB # NVIDIA's figure for the 80 GB model
  sms: 108 # NVIDIA's figure
  cache_size: 40MB # NVIDIA's figure
  kernel_time: 2.35us # fitted
  memory_efficiency: 0.736 # fitted
  cache_speedup: 1.26 # fitted
  sustained_clock: 0.898 # fitted

rates: {f8: 1, i8: 2, tf32: 0.5, f32: 0.0625, f64: 0.0625} # from NVIDIA's figures

long_load: {slowdown: 1.04, f8_slowdown: 1.04} # fitted by bench_steps

matmul: # fitted
  efficiency: 1
  load_cost: 64.4
  store_cost: 151
  tile_time: 1.46us
  last_wave: 0.974
  overlap: 3.72
  split_time: 2.21us
  unaligned_efficiency: 0.3 # an estimate

attention: # fitted
  latency: 12.3us
  efficiency: 0.917
  tile_time: 1.79us
  last_wave: 1.28
  overlap: 5.75
  kv_passes: 2.08
  portable_efficiency: 1 # it has no later instructions

nvlink:
  latency: 7.97us # fitted
  hop_latency: 0.906us # fitted
  bandwidth: 239.7GB # fitted; NCCL's tuning model has 240 GB/s
  switch_reduction_bandwidth: 0 # this NVSwitch does not reduce

nic:
  hop_latency: 8us # Echo's runs on 2 to 16 nodes
  bandwidth: 25GB # the DGX A100's 200 Gb/s

network: {nodes_per_leaf: 20} # the DGX SuperPOD reference design

# All fitted.
ll: {fill_time: 1.31us}
ll128: {latency: 4.97us, hop_factor: 1.84, fill_time: 1.83us, efficiency: 0.775}
simple: {latency: 24.4us, hop_factor: 4.67, fill_time: 12.8us}
ring: {all_reduce_ends: 0.268, all_gather_ends: 0.533, reduce_scatter_ends: 0.272}
send: {latency: 3.07us, fill_time: 6.15us}
all_to_all:
  {peer_time: 0.269us, fill_time: 137us, fill_size: 62.4MB, own_block: 0.243, efficiency: 0.968}
