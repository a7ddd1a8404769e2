scenario: 1
devices: 2
thunks: [fill: {out: x[0:1], value: min(1, 2)}]
