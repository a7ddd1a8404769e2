scenario: 1
description: The sender says where its elements land, and the others stay as they were.
devices: 2
buffers:
  x: {type: i32, count: 3 + device, init: [[1, 2, 3], [6, 7, 8, 9]]}
  y: {type: i32, count: 5, init: -1}
  from: {type: i64, count: 2, init: [[0, 2], [1, 2]]}
  sent: {type: i64, count: 2, init: [[2, 1], [1, 2]]}
  to: {type: i64, count: 2, init: [[0, 3], [4, 0]]}
  received: {type: i64, count: 2, init: [[2, 1], [1, 2]]}
thunks:
  - ragged_all_to_all:
      {in: x, out: y, input_offsets: from, send_sizes: sent, output_offsets: to, recv_sizes: received}
expect:
  buffers:
    y: [[1, 2, -1, -1, 7], [8, 9, -1, 3, -1]]
