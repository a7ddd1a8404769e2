# Eight H200 SXM GPUs a node. Their links are the H100's, whose figures were fitted to both.
machine: 1
name: h200
preset: h100

gpu:
  memory: 143771MiB # as nvidia-smi shows it
  memory_bandwidth: 4800GB # NVIDIA's figure for HBM3e
  kernel_time: 2.26us # fitted
  memory_efficiency: 0.849 # fitted
  cache_speedup: 1.47 # fitted
  sustained_clock: 0.805 # fitted

matmul: # fitted
  efficiency: 0.824
  load_cost: 20.7
  store_cost: 140
  tile_time: 0.366us
  last_wave: 0.253
  overlap: 2.6
  split_time: 4.08us

f8_matmul: # fitted
  efficiency: 0.883
  load_cost: 41.9
  store_cost: 29.9
  tile_time: 0.405us
  last_wave: 0.912
  overlap: 1.6
  edge_cost: 1.34
  quantize_time: 2.38us
  quantize_efficiency: 0.765

attention: # fitted
  latency: 7.15us
  efficiency: 0.859
  tile_time: 2.51us
  last_wave: 0.144
  overlap: 1.53
  kv_passes: 1.53
