# Eight L40S GPUs a node on PCIe 4, with no NVLink. The `nvlink` figures describe PCIe.
#
# "Fitted" is to ai-dynamo/aiconfigurator's table for 2, 4 and 8 GPUs (NCCL 2.27.3, Apache-2.0).
# That host slows sharply as more of its GPUs take part. PCIe hosts differ widely, so calibrate.
machine: 1
name: l40s
preset: h100

gpu:
  generation: ampere # NCCL tunes Ada as Ampere
  flops: 362e12 # NVIDIA's figure for dense bf16
  memory: 46068MiB # as nvidia-smi shows it
  memory_bandwidth: 864GB # NVIDIA's figure for GDDR6
  sms: 142 # NVIDIA's figure
  cache_size: 96MB # NVIDIA's figure
  kernel_time: 0.57us # fitted
  memory_efficiency: 0.754 # fitted
  cache_speedup: 14.6 # fitted
  sustained_clock: 0.726 # fitted

rates: {f32: 0.253, f64: 0.004} # from NVIDIA's figures

long_load: {f8_slowdown: 1.07} # an estimate: as in 16 bits

matmul: # fitted
  efficiency: 0.789
  load_cost: 65.9
  store_cost: 135
  tile_time: 1.42us
  last_wave: 0.684
  overlap: 3.45
  split_time: 2.33us
  unaligned_efficiency: 0.3 # an estimate

f8_matmul: # fitted
  efficiency: 0.639
  load_cost: 29.2
  store_cost: 117
  tile_time: 1.12us
  last_wave: 0.741
  overlap: 2.39
  edge_cost: 0.063
  quantize_time: 1.66us
  quantize_efficiency: 1

attention: # fitted
  latency: 2.78us
  efficiency: 0.87
  tile_time: 3.83us
  last_wave: 0.357
  overlap: 8.74
  kv_passes: 1.92
  portable_efficiency: 1 # it has no later instructions

nvlink:
  fabric: pcie
  latency: 4.2us # fitted
  hop_latency: 1.1us # fitted
  bandwidth: 20.8GB # fitted, for a pair of GPUs
  crowding: 2.015 # fitted
  switch_reduction_bandwidth: 0

nic: {count: 2, bandwidth: 25GB, ll128: false} # an estimate: 200 Gb/s for each socket

network: {rails: false, nodes_per_leaf: 16} # an estimate

# All fitted.
ll: {fill_time: 0.186us}
simple: {latency: 10.5us, hop_factor: 10.45, fill_time: 2.17us}
ring: {all_reduce_ends: 0.047, all_gather_ends: 0.063, reduce_scatter_ends: 0.101}
send: {latency: 4.57us, fill_time: 4.45us}
all_to_all:
  {peer_time: 0.167us, fill_time: 37us, fill_size: 89.3MB, own_block: 0.015, efficiency: 0.904}

# The kernels' are from bench_kernels. PCIe hosts differ more than others, and this one's transfers
# vary with no pattern.
range_low: {kernel: 0.84, nvlink_small: 0.7, nvlink_large: 0.8}
range_high: {kernel: 1.16, nvlink_small: 1.6, nvlink_large: 1.3}
