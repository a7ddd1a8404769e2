scenario: 1
description: >
  Two programs share a clique at once, which its lock makes safe within one process. Others follow
  them on some devices, alone on the GPU, or without collectives.
devices: 2
processes: 1
buffers:
  x: {type: i32, count: 2, init: device + 1}
  y: {count: 3, init: device + 1}
programs:
  - name: sum
    thunks:
      - all_reduce: {in: x}
  - name: maximum
    thunks:
      - all_reduce: {in: y, op: max}
  - name: square
    where: device == 1
    after: [sum, maximum]
    exclusive_lock: true
    thunks:
      - combine: {in: "x[0:1]", out: "x[1:2]", op: prod}
  - name: dry_run
    after: [sum, maximum, square]
    skip_collectives: true
    thunks:
      - all_reduce: {in: y}
expect:
  buffers:
    x: [[3, 3], [3, 9]]
    y: 2
