# Eight H200 SXM GPUs a node. Their links are the H100's, whose figures were fitted to both.
machine: 1
name: h200
preset: h100

gpu:
  memory: 143771MiB # as nvidia-smi shows it
  memory_bandwidth: 4800GB # NVIDIA's figure for HBM3e
