# Megatron-Core or NeMo with Transformer Engine. This is the default framework. It gives every key,
# and the others give what differs.
framework: 1

defaults: {tp_overlap: true, dp_overlap: true, sequence_parallel: true}

attention:
  fused: true # if false, it is two matrix products with the kernels of `scores` between them
  portable: false # true for a kernel with only Ampere's instructions, such as FlashAttention-2
  efficiency: 1 # of the best kernel of its kind
  dropout_efficiency: 0.43 # a further factor if it also draws a random number for each score; fitted

# For each element, the bytes that kernels move in the forward pass and in the backward pass, and the
# bytes that are kept between the two. Reading or writing 16 bits is 2.
bytes:
  norm: [4, 6, 4] # of the hidden state; it keeps its input and its output
  residual: [6, 6, 0] # likewise
  dropout: [5, 5, 1] # likewise, in a model that has it; it keeps its mask
  rotary: [4, 4, 0] # of queries and keys
  qkv_copies: [0, 4, 0] # of queries, keys and values, whose gradients are joined
  scores: [9, 11, 5] # of unfused attention: softmax, and dropout with its mask
  activation: [4, 6, 4] # of the MLP's width
  gated_activation: [6, 10, 6] # likewise
  bias: [0, 2, 0] # of a linear layer's output, whose gradient is summed
  routing: [16, 18, 4] # of a token on its way to an expert: two permutations out and two back
  fp8_cast: [2, 4, 0] # of a linear layer's input forward, and of its output backward
  loss: [22, 6, 6] # of the logits, which compiled kernels turn into f32
  weight: [0, 2, 0] # of the weights, in each micro-batch, here to read the gradient's sum; what is kept is a further copy

backward:
  f32_gradients: false # NeMo's performance recipes accumulate and reduce them in 16 bits
  fused_accumulation: true # the matrix product adds to the gradient itself
  # In 16 bits that product also sums a bias's gradient, for which cuBLAS takes a slower kernel
  # (NVIDIA/CUDALibrarySamples, issue 90).
  bias_gradient_cost: 0.29 # the share by which it takes longer; fitted
  overlaps_weight_gradients: true # their products hide tensor parallelism's calls even with no overlap
  selects_matmuls: false # selective recomputation redoes attention, or a latent one's inputs; if true, every other product

optimizer:
  state_bytes: 12 # for each weight: its f32 copy and Adam's two moments
  update_bytes: 52 # the gradient's f32 copy 6, its norm 4, clipping 8, Adam 28, and the 16-bit copy 6
  gradient_bytes: 2 # moved once a step for each gradient that the device keeps, to clear it
  zero1_all_reduces: false # if true, ZeRO 1 reduces whole gradients, and overlaps nothing

pipeline:
  keeps_weights: false # if true, ZeRO 2 and 3 gather and reduce only once a step in a pipeline
  balances_output_layer: false # if true, the last stage gives up as many layers as that is worth

host:
  layer_time: 2ms # to launch one layer's forward and backward pass; an estimate
  routing_time: 1.6ms # that the GPU loses in those passes while the host routes tokens to experts; fitted
  expert_time: 55us # added for each of the device's experts, whose products are launched singly; an estimate
  step_time: 10ms # after the optimizer, until the next step's first kernel; an estimate

memory:
  runtime: 3GB # CUDA's context, NCCL's buffers and the libraries' workspaces; an estimate
  fragmentation: 0.02 # what the allocator holds beyond the tensors, as a share of them
