scenario: 1
description: >-
  Two devices swap a header and then a body, each sending first. The header fits in the
  transport's buffer, so the pattern looks safe until the body is sent.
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
  - send: {in: header, peer: 1 - rank}
  - recv: {out: their_header, peer: 1 - rank}
  - send: {in: body, peer: 1 - rank}
  - recv: {out: their_body, peer: 1 - rank}
expect: {outcome: deadlock, findings: [deadlock]}
