# Hangs only in the order of locks.schedule. Do not edit either.
scenario: 1
devices: 1
programs:
  - name: early
    thunks: [lock: {mutex: a}, lock: {mutex: b}, unlock: {mutex: b}, unlock: {mutex: a}]
  - name: late
    thunks:
      [sleep: {time: 1ms}, lock: {mutex: b}, lock: {mutex: a}, unlock: {mutex: a}, unlock: {mutex: b}]
