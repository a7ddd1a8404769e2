scenario: 1
description: >-
  Every device takes as many steps as the busiest, and adds zeros once its batches have run out.
params: {batches: 10}
devices: 4
buffers:
  gradient: {type: i32, count: 4}
thunks:
  - repeat:
      times: (batches + devices - 1) / devices
      as: step
      do:
        - fill: {out: gradient, value: step * devices + device < batches}
        - all_reduce: {in: gradient}
expect:
  buffers: {gradient: (batches - 1) % devices + 1}
