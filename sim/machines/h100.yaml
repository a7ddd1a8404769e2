# Eight H100 SXM GPUs a node on NVSwitch, each with a 400 Gb/s InfiniBand NIC of its own. This is the
# default machine. It gives every figure, and the other presets give what differs.
#
# "aiconfigurator" is a fit to that project's nccl-tests tables for 2, 4 and 8 H100s and H200s under
# NCCL 2.29.2 (ai-dynamo/aiconfigurator, Apache-2.0). They end at 512 MiB, so the fit also aimed at
# estimated bus bandwidths for 8 GiB: 363 GB/s for rings and 343 GB/s for all-to-all.
# "Polaris" and "Echo" are estimates guided by fits to those clusters of A100s
# (argonne-lcf/alcf-nccl-tests and NetX-lab/Echo). No figure for a network was measured on H100s.
# In every preset, bench_kernels fitted the kernels' figures to aiconfigurator's tables for SGLang.
machine: 1
name: h100
gpus_per_node: 8 # NVIDIA's DGX H100

host:
  launch_time: 4.2us # the floor of Echo's and SuperBench's runs with 2 to 8 A100s a thread
  message_launch_time: 0.2us # aiconfigurator: the most that its small all-to-alls allow
  gpus_per_thread: 1
  amd: false # the DGX H100 has Xeons

gpu:
  generation: hopper
  flops: 989e12 # NVIDIA's figure for dense bf16
  memory: 81559MiB # as nvidia-smi shows it
  memory_bandwidth: 3350GB # NVIDIA's figure for HBM3
  sms: 132 # NVIDIA's figure
  cache_size: 50MB # NVIDIA's figure
  boost_time: 800us # where the measured products slow down
  kernel_time: 1.89us # fitted
  memory_efficiency: 0.852 # fitted
  cache_speedup: 1.8 # fitted
  sustained_clock: 0.817 # fitted

long_load: # bench_steps fitted it to published training steps, and gives the range
  applies: false
  slowdown: 1.07
  f8_slowdown: 1.04
  range_low: 0.88
  range_high: 1.12

rates: {f8: 2, i8: 2, tf32: 0.5, f32: 0.068, f64: 0.068} # from NVIDIA's figures

matmul: # fitted
  efficiency: 0.899
  load_cost: 53.8
  store_cost: 174
  tile_time: 0.81us
  last_wave: 0.397
  overlap: 4.32
  split_time: 4.16us
  unaligned_efficiency: 0.2 # an estimate

f8_matmul: # fitted
  efficiency: 0.761
  load_cost: 31
  store_cost: 21.1
  tile_time: 0.254us
  last_wave: 0.757
  overlap: 1.65
  edge_cost: 1.31
  quantize_time: 2.94us
  quantize_efficiency: 0.844

attention: # fitted
  latency: 6.76us
  efficiency: 0.865
  tile_time: 3.3us
  last_wave: 0.225
  overlap: 2.97
  kv_passes: 1.75
  backward_efficiency: 0.85 # from the FlashAttention-3 paper
  portable_efficiency: 0.55 # the same: FlashAttention-2 on an H100

nvlink:
  fabric: switch
  latency: 4.49us # aiconfigurator
  channel_time: 0.02us # an estimate; Echo's older NCCL shows 1.4 us
  hop_latency: 0.828us # aiconfigurator
  bandwidth: 388GB # aiconfigurator; the links' raw rate is 450 GB/s
  crowding: 0
  switch_reduction_bandwidth: 273.5GB # aiconfigurator; NCCL's tuning model has 272 GB/s
  switch_reduction_latency: 20.3us # aiconfigurator
  switch_reduction_fill_time: 72.4us # aiconfigurator
  switch_reduction_fill_size: 13.8MB # aiconfigurator
  nodes_per_domain: 1

nic:
  count: 8 # the DGX H100
  hop_latency: 6us # Echo
  bandwidth: 50GB # the DGX H100's 400 Gb/s
  efficiency: 0.96 # NCCL's tuning model, which rates such a NIC at 48 GB/s
  fetch_time: 0.1us # an estimate
  rendezvous_time: 2us # Echo
  eager_size: 6KB # Polaris and Alps (boeschf/nccl-benchmark-on-alps-2025)
  message_time: 1.6us # Echo; the tuning model has 1 to 2 us
  concurrency: 0.8 # Echo
  channels: 0
  reported_latency: 0us # NCCL's own InfiniBand transport reports none
  ll128: true # NCCL's default where a NIC shares its GPU's PCIe switch

network: # NVIDIA's DGX SuperPOD reference design
  nodes_per_leaf: 32
  rails: true
  oversubscription: 1
  spine_latency: 1us # an estimate, for two more switches and their cables; Polaris agrees

ll:
  latency: 0us # `nvlink.latency` and the hop latencies are LL's
  hop_factor: 1
  fill_time: 0.515us # aiconfigurator
  efficiency: 1 # aiconfigurator
  network_latency: 0us
  network_hop_factor: 1
  network_efficiency: 0.4 # Polaris and Echo
  network_channel_bandwidth: 3GB # Polaris and Echo

ll128:
  latency: 5.45us # aiconfigurator
  hop_factor: 1.09 # aiconfigurator
  fill_time: 1.37us # aiconfigurator
  efficiency: 0.99 # aiconfigurator
  network_latency: 2us # an estimate
  network_hop_factor: 1.25 # Echo; the tuning model has 1.5 to 1.7
  network_efficiency: 1 # Echo
  network_channel_bandwidth: 25GB # Echo

simple:
  latency: 3.33us # aiconfigurator
  hop_factor: 8.23 # aiconfigurator
  fill_time: 9.8us # aiconfigurator
  efficiency: 1 # the links' bandwidths are Simple's
  network_latency: 10us # an estimate
  network_hop_factor: 1.6 # Polaris and Echo
  network_efficiency: 1
  network_channel_bandwidth: 30GB # Polaris and Echo

ring:
  all_reduce_ends: 0.35 # aiconfigurator
  all_gather_ends: 0.431 # aiconfigurator
  reduce_scatter_ends: 0.452 # aiconfigurator
  forwarding: 0.01 # SuperBench's broadcast and reduce on A100s (microsoft/superbenchmark, MIT)
  simple_message_factor: 1.5 # Polaris

tree:
  hop_factor: 1 # the tuning model
  efficiency: 0.85 # the tuning model has 0.72 to 0.92
  network_efficiency: 0.9 # Polaris and Echo; the tuning model has 0.92
  forwarding: 0.6 # Polaris and Echo
  branching: 1 # likewise

pat:
  rank_time: 2.8us # the tuning model
  efficiency: 0.75 # the tuning model

send:
  latency: 1.96us # aiconfigurator's all-to-all
  fill_time: 5.85us # likewise
  efficiency: 0.95 # an estimate, between a ring's and an all-to-all's
  network_efficiency: 0.95 # an estimate
  message_factor: 1.3 # Polaris
  tiny_factor: 1 # only Polaris showed more

all_to_all:
  peer_time: 0.145us # aiconfigurator
  fill_time: 105us # aiconfigurator
  fill_size: 143MB # aiconfigurator
  own_block: 0.05 # aiconfigurator
  efficiency: 0.894 # aiconfigurator
  network_efficiency: 0.9 # an estimate

nccl:
  old_tuning: false
  sms_per_channel: 1 # a channel is one thread block, which fills an SM

measured: {devices: 8, nodes: 1}

# Four in five real times lie between these factors on a prediction. They come from the errors on
# sources that a fit had not seen, and for the network from all the clusters of docs/accuracy.md.
range_low:
  kernel: 0.91 # from bench_kernels
  host: 0.6 # an estimate
  nvlink_small: 0.8
  nvlink_large: 0.95
  network_small: 0.9
  network_large: 0.92
  network_all_to_all: 0.92
range_high:
  kernel: 1.14 # from bench_kernels
  host: 2 # an estimate
  nvlink_small: 1.5
  nvlink_large: 1.06
  network_small: 4.5
  network_large: 2.7
  network_all_to_all: 4
