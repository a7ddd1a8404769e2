# Megatron-LM as in Korthikanti et al., "Reducing Activation Recomputation in Large Transformer
# Models" (2022): no fused attention, and dropout in every layer.
framework: 1
defaults: {tp_overlap: false, dp_overlap: false, sequence_parallel: true}
attention: {fused: false}
bytes:
  norm: [4, 10, 4] # Apex's backward pass reads twice
  residual: [13, 11, 1] # dropout and its mask
  dropout: [0, 0, 0]
  qkv_copies: [1, 5, 0]
  loss: [38, 14, 8] # a kernel for each step of the softmax, in f32
  weight: [0, 0, 0]
backward: {f32_gradients: true, bias_gradient_cost: 0}
optimizer: {update_bytes: 46, gradient_bytes: 4}
