# Each type that cuBLAS multiplies, a batch, odd sizes, and a graph with two streams.
scenario: 1
devices: 1
thunks:
  - repeat:
      times: 3
      do:
        - compute: {name: bf16, matmul: {m: 8192, n: 8192, k: 8192}}
        - compute: {name: f16, matmul: {m: 4096, n: 4096, k: 4096}, type: f16}
        - compute: {name: e4m3, matmul: {m: 8192, n: 8192, k: 8192, quantize: false}, type: f8e4m3}
        - compute: {name: e5m2, matmul: {m: 4096, n: 4090, k: 4096}, type: f8e5m2}
        - compute: {name: i8, matmul: {m: 8192, n: 8192, k: 8192}, type: i8}
        - compute: {name: tf32, matmul: {m: 4096, n: 4096, k: 4096}, type: tf32}
        - compute: {name: f32, matmul: {m: 4096, n: 4096, k: 4096}, type: f32}
        - compute: {name: f64, matmul: {m: 4096, n: 4096, k: 4096}, type: f64}
        - compute: {name: c64, matmul: {m: 2048, n: 2048, k: 2048}, type: c64}
        - compute: {name: c128, matmul: {m: 2048, n: 2048, k: 2048}, type: c128}
        - compute: {name: batch, matmul: {m: 2048, n: 2048, k: 128, batch: 64}}
        - compute: {name: skinny, matmul: {m: 8, n: 28672, k: 8192}}
        - compute: {name: odd n, matmul: {m: 4096, n: 4097, k: 4096}}
        - compute: {name: even k, matmul: {m: 4096, n: 4096, k: 4098}}
        - graph:
            do:
              - compute: {name: in graph, matmul: {m: 4096, n: 14336, k: 4096}}
              - compute: {name: beside it, matmul: {m: 4096, n: 4096, k: 14336}, stream: side}
