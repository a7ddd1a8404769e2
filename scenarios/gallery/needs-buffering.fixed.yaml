scenario: 1
description: >-
  Each swap is a group, which works at any size and with no buffering.
devices: 2
assume: {send_buffering: 4KiB}
buffers:
  header: {type: i32, count: 4, init: device}
  body: {type: i32, count: 4096, init: device}
  their_header: {type: i32, count: 4}
  their_body: {type: i32, count: 4096}
thunks:
  # The first calls make the connections.
  - group: {do: [send: {in: header, peer: 1 - rank}, recv: {out: their_header, peer: 1 - rank}]}
  - group:
      do:
        - send: {in: header, peer: 1 - rank}
        - recv: {out: their_header, peer: 1 - rank}
  - group:
      do:
        - send: {in: body, peer: 1 - rank}
        - recv: {out: their_body, peer: 1 - rank}
expect:
  buffers: {their_header: 1 - device, their_body: 1 - device}
