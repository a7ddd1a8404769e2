# A GB200 NVL72: 18 nodes of four GPUs make one NVLink domain. Its links are the B200's, whose
# figures were fitted to both, but only one node of it was measured.
machine: 1
name: gb200
preset: b200
gpus_per_node: 4 # NVIDIA's compute tray

gpu:
  flops: 2500e12 # NVIDIA's figure for dense bf16
  memory: 189471MiB # as nvidia-smi shows it
  sms: 152 # NVIDIA's figure
  kernel_time: 1.84us # fitted
  memory_efficiency: 0.84 # fitted
  cache_speedup: 1.35 # fitted
  sustained_clock: 0.784 # fitted

long_load: {slowdown: 1.09, f8_slowdown: 1} # fitted by bench_steps

matmul: # fitted
  efficiency: 0.736
  load_cost: 65.8
  store_cost: 58.3
  tile_time: 0.118us
  last_wave: 0.304
  overlap: 2.51
  split_time: 3.45us

f8_matmul: # fitted
  efficiency: 0.752
  load_cost: 65.3
  store_cost: 199
  tile_time: 0.221us
  last_wave: 0.661
  overlap: 1.6
  edge_cost: 0.093
  quantize_time: 3.17us
  quantize_efficiency: 0.735

nvlink:
  nodes_per_domain: 18 # one rack

nic:
  count: 4 # the tray's ConnectX-7s

network: {nodes_per_leaf: 18} # an estimate: a leaf for each rail of a rack

measured: {devices: 4, nodes: 1}
