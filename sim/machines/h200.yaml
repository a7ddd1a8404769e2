# Eight H200 SXM GPUs a node. Their links are the H100's, whose figures were fitted to both.
machine: 1
name: h200
preset: h100

gpu:
  memory: 143771MiB # as nvidia-smi shows it
  memory_bandwidth: 4800GB # NVIDIA's figure for HBM3e
  kernel_time: 2.28us # fitted
  memory_efficiency: 0.858 # fitted
  cache_speedup: 1.45 # fitted
  sustained_clock: 0.808 # fitted

long_load: {slowdown: 1.06, f8_slowdown: 1.24} # the H100's rates

matmul: # fitted
  efficiency: 0.822
  load_cost: 20.5
  store_cost: 134
  tile_time: 0.351us
  last_wave: 0.254
  overlap: 2.59
  split_time: 4.08us

f8_matmul: # fitted
  efficiency: 0.901
  load_cost: 38.9
  store_cost: 40.5
  tile_time: 0.354us
  last_wave: 0.892
  overlap: 1.44
  edge_cost: 1.52
  quantize_time: 2.41us
  quantize_efficiency: 0.742

attention: # fitted
  latency: 7.13us
  efficiency: 0.858
  tile_time: 2.5us
  last_wave: 0.14
  overlap: 1.52
  kv_passes: 1.54
