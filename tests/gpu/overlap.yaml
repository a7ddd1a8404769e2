scenario: 1
description: Computes hold their streams for their time, beside each other, in a graph and outside one.
devices: 1
thunks:
  - compute: {time: 600ms, stream: alone}
  - repeat:
      times: 2
      do:
        - graph: {do: [compute: {time: 300ms}, compute: {time: 300ms, stream: side}]}
expect:
  time: {min: 600ms, max: 1100ms}
