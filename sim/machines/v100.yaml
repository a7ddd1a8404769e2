# Eight V100 SXM2 GPUs a node in a mesh of NVLinks, with four 100 Gb/s InfiniBand NICs (NVIDIA's
# DGX-1).
#
# "Fitted" is to one node of 8 GPUs from Panlichen/nccl-tests (BSD-3-Clause), which has no
# all-to-all and no smaller groups. No kernel was measured, so those have the A100's efficiencies.
machine: 1
name: v100
preset: a100

host: {amd: false} # the DGX-1 has Xeons

gpu:
  generation: volta
  flops: 125e12 # NVIDIA's figure for f16 on tensor cores
  memory: 32768MiB # as nvidia-smi shows it for the 32 GB model
  memory_bandwidth: 900GB # NVIDIA's figure for HBM2
  sms: 80 # NVIDIA's figure
  cache_size: 6MB # NVIDIA's figure

rates: {i8: 0.5, tf32: 0.126, f32: 0.126, f64: 0.0624} # from NVIDIA's figures

nvlink:
  fabric: mesh
  latency: 14.4us # fitted
  hop_latency: 2.97us # fitted
  bandwidth: 135.1GB # fitted; the raw rate of six links is 150 GB/s

nic: {count: 4, bandwidth: 12.5GB} # the DGX-1

network: {nodes_per_leaf: 18} # an estimate: half of a 36-port switch

# All fitted.
ll: {fill_time: 1.41us, efficiency: 0.331}
ll128: {latency: 13.7us, hop_factor: 1.28, fill_time: 2.06us, efficiency: 1}
simple: {latency: 6.03us, hop_factor: 3.83, fill_time: 1.94us}
ring: {all_reduce_ends: 0.104, all_gather_ends: 0.054, reduce_scatter_ends: 0.558, forwarding: 0.5}

all_to_all: {efficiency: 0.35} # an estimate: three peers of seven are reached through another GPU
