# A machine file as it was released, with every key, so that no preset decides a time. Every later
# release must read it. The figures are made up. Do not edit it.
machine: 1
name: every figure
preset: h100
gpus_per_node: 4
gpus_in_use: 2
host:
  launch_time: 3.5us
  message_launch_time: 0.26us
  gpus_per_thread: 2
  amd: true
gpu:
  generation: ampere
  flops: 3e14
  memory_bandwidth: 2700GB
  kernel_time: 0.9us
nvlink:
  fabric: mesh
  latency: 3.7us
  channel_time: 0.12us
  hop_latency: 0.76us
  bandwidth: 310GB
  crowding: 0.1
  switch_reduction_bandwidth: 220GB
  switch_reduction_latency: 16us
  switch_reduction_fill_time: 58us
  switch_reduction_fill_size: 11MB
  nodes_per_domain: 1
nic:
  count: 2
  hop_latency: 4.9us
  bandwidth: 40GB
  efficiency: 0.77
  rendezvous_time: 1.7us
  message_time: 1.4us
  concurrency: 0.64
  reported_latency: 0.1us
  ll128: false
  of_gpu: [0, 1, 0, 1]
network:
  nodes_per_leaf: 1
  rails: false
  oversubscription: 2
  spine_latency: 0.9us
ll:
  latency: 0.1us
  hop_factor: 0.8
  fill_time: 0.51us
  efficiency: 0.8
  network_latency: 0.1us
  network_hop_factor: 0.8
  network_efficiency: 0.32
  network_channel_bandwidth: 2.4GB
ll128:
  latency: 4.5us
  hop_factor: 0.87
  fill_time: 1.2us
  efficiency: 0.79
  network_latency: 1.7us
  network_hop_factor: 1
  network_efficiency: 0.8
  network_channel_bandwidth: 20GB
simple:
  latency: 2.8us
  hop_factor: 6.6
  fill_time: 7.9us
  efficiency: 0.8
  network_latency: 8.1us
  network_hop_factor: 1.3
  network_efficiency: 0.8
  network_channel_bandwidth: 24GB
ring:
  all_reduce_ends: 0.28
  all_gather_ends: 0.34
  reduce_scatter_ends: 0.36
  forwarding: 0.008
tree:
  hop_factor: 0.8
  efficiency: 0.68
  network_efficiency: 0.72
  forwarding: 0.48
send:
  latency: 1.7us
  fill_time: 4.8us
  efficiency: 0.76
  network_efficiency: 0.76
  message_factor: 1
  tiny_factor: 0.8
all_to_all:
  peer_time: 0.22us
  fill_time: 84us
  fill_size: 110MB
  own_block: 0.04
  efficiency: 0.72
  network_efficiency: 0.72
nccl:
  old_tuning: true
  algorithm: ring
  protocol: simple
measured:
  devices: 16
  nodes: 4
links:
  - {device: 1, factor: 2}
  - {node: 1, nic: 0, bandwidth: 10GB}
  - {leaf: 0, factor: 3}
