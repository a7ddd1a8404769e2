// ring.yaml as an MPI program, for SimGrid's SMPI to simulate: ring_mpi CHUNK_BYTES.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

// SMPI neither stores nor copies what is in shared memory. Any other MPI gets the plain kind.
#ifndef SMPI_SHARED_MALLOC
#define SMPI_SHARED_MALLOC malloc
#define SMPI_SHARED_FREE free
#endif

int main(int argc, char **argv) {
  int rank;
  int ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int chunk = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;
  if (chunk < 1) {
    fputs("Usage: ring_mpi CHUNK_BYTES\n", stderr);
    return MPI_Abort(MPI_COMM_WORLD, 2);
  }
  void *outgoing = SMPI_SHARED_MALLOC((size_t)chunk);
  void *incoming = SMPI_SHARED_MALLOC((size_t)chunk);
  const int steps = 2 * (ranks - 1);
  for (int step = 0; step < steps; step++)
    MPI_Sendrecv(outgoing, chunk, MPI_BYTE, (rank + 1) % ranks, 0, incoming, chunk, MPI_BYTE,
                 (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 0)
    printf("%lld messages in %g simulated seconds\n", (long long)steps * ranks, MPI_Wtime());
  SMPI_SHARED_FREE(outgoing);
  SMPI_SHARED_FREE(incoming);
  return MPI_Finalize();
}
