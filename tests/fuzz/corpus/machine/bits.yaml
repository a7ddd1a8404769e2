nic: {bandwidth: 400 Gb/s}
