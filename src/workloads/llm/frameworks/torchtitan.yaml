# PyTorch's torchtitan, on FSDP2 with torch.compile.
framework: 1
defaults: {tp_overlap: false, dp_overlap: true, sequence_parallel: true}
attention: {portable: true} # the FlashAttention-2 inside scaled_dot_product_attention
bytes:
  residual: [2, 2, 0] # compiled into the norm
  fp8_cast: [6, 8, 0] # dynamic scaling reads each tensor once more, for its maximum
  loss: [4, 6, 4] # compiled
  weight: [4, 10, 0] # gathered weights are copied out, and gradients copied in
backward:
  f32_gradients: true
  fused_accumulation: false
  overlaps_weight_gradients: false
  selects_matmuls: true
optimizer: {state_bytes: 10} # with the weight's 16 bits, that is three f32 shards
pipeline: {keeps_weights: true}
