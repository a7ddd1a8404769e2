scenario: 1
description: >-
  Ten batches are dealt to four devices, so two devices take a step that the others never do.
params: {batches: 10}
devices: 4
buffers:
  gradient: {type: i32, count: 4}
thunks:
  - repeat:
      times: (batches + devices - 1 - device) / devices
      as: step
      do:
        - fill: {out: gradient, value: 1}
        - all_reduce: {in: gradient}
expect: {outcome: deadlock, findings: [deadlock]}
