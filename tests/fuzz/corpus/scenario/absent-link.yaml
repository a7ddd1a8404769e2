scenario: 1
devices: 2
thunks: []
faults: [slow_link: {node: 5, nic: 0, factor: 2}]
