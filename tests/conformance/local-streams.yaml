scenario: 1
description: A value crosses streams by an event, a wait for a stream and a sync, each after slow work.
devices: 1
buffers:
  x: {type: i32, count: 4, init: 0}
thunks:
  - compute: {time: 300us, out: ["x[0:1]"]}
  - fill: {out: "x[0:1]", value: 7}
  - record: {event: filled}
  - wait: {event: filled, stream: second}
  - copy: {in: "x[0:1]", out: "x[1:2]", stream: second}
  - wait: {for: second, stream: third}
  - copy: {in: "x[1:2]", out: "x[2:3]", stream: third}
  - sync: {stream: third}
  - copy: {in: "x[2:3]", out: "x[3:4]", stream: fourth}
expect:
  buffers: {x: 7}
