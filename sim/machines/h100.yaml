# Eight H100 SXM GPUs a node on NVSwitch, each with a 400 Gb/s NIC of its own.
machine: 1
name: h100
gpus_per_node: 8

host:
  launch_time: 2us # an estimate
  gpus_per_thread: 1

gpu:
  flops: 989e12 # NVIDIA's figure for dense bf16; real kernels reach less
  memory_bandwidth: 3350GB # NVIDIA's figure for HBM3
  kernel_time: 1us # an estimate

nvlink:
  latency: 6.6us # NCCL 2.28's tuning model: the base of a ring with the LL protocol
  hop_latency: 0.6us # the same model's NVLink hop
  bandwidth: 360GB # the same model's ring: 12 channels of 30 GB/s
  switch_reduction_bandwidth: 272GB # the same model's NVLS all-reduce
  switch_reduction_latency: 25us # likewise
  nodes_per_domain: 1

nic:
  count: 8
  hop_latency: 2.7us # the same model's network hop
  bandwidth: 50GB # 400 Gb/s

network: # NVIDIA's DGX SuperPOD reference design
  nodes_per_leaf: 32
  rails: true
  oversubscription: 1

measured: {devices: 8, nodes: 1}
