# MosaicML's Composer with llm-foundry, on PyTorch's first FSDP, as of 2023.
framework: 1
defaults: {tp_overlap: false, dp_overlap: true, sequence_parallel: false}
attention: {portable: true, efficiency: 0.6} # FlashAttention in Triton; fitted
bytes:
  norm: [4, 10, 4] # PyTorch's backward pass reads twice
  fp8_cast: [4, 4, 0]
  loss: [20, 4, 4] # a fused cross entropy, and again unfused in f32 for the training metrics; fitted
  weight: [0, 6, 0] # gradients are joined into a flat one, and scaled
backward: {fused_accumulation: false, overlaps_weight_gradients: false}
optimizer: {update_bytes: 80} # a kernel for each step of AdamW
