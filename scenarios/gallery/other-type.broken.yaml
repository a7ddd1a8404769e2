scenario: 1
description: >-
  A device with an empty batch makes its zeros as integers, while the others count in floats. The
  sizes agree, so NCCL would add the bits without a word.
devices: 3
buffers:
  tokens: {type: f32, count: 1, init: 100}
  zeros: {type: i32, count: 1, init: 0}
thunks:
  - all_reduce: {in: tokens, when: device != 2}
  - all_reduce: {in: zeros, when: device == 2}
expect: {outcome: mismatch, findings: [mismatch]}
