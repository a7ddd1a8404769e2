# Hugging Face's nanotron, as in the Ultra-Scale Playbook (2025).
framework: 1
defaults: {tp_overlap: false, dp_overlap: true, sequence_parallel: true}
attention: {portable: true} # FlashAttention-2
bytes:
  qkv_copies: [10, 12, 0] # transposed into FlashAttention's layout, and back
  gated_activation: [10, 26, 8] # SiLU and the product are kernels of their own
  loss: [38, 14, 10] # a kernel for each step of the softmax, in f32
  weight: [0, 10, 2] # 16-bit gradients are added to those in f32
backward: {f32_gradients: true, fused_accumulation: false}
optimizer:
  update_bytes: 34 # Adam, and the 16-bit copy
  gradient_bytes: 64 # whole f32 gradients are flattened for the all-reduce, clipped and cleared; fitted
  zero1_all_reduces: true
pipeline: {balances_output_layer: true}
host: {layer_time: 4.4ms} # what a layer takes in the Playbook's runs when the GPU waits for its host
memory: {runtime: 0.5GB, fragmentation: 0.08} # fitted to what PyTorch reserves in those runs
