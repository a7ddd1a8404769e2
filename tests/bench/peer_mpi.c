// What `mock` compares with: peer_mpi out-of-place|in-place|memcpy BYTES ITERATIONS.
// It prints the microseconds of one iteration, in which every rank handles BYTES.
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  HUGE_PAGE = 2 << 20
};

// On huge pages and touched, as the mock's buffers are.
static float *allocate(size_t bytes) {
  const size_t whole = (bytes / HUGE_PAGE + 1) * HUGE_PAGE;
  float *memory = aligned_alloc(HUGE_PAGE, whole);
  if (!memory)
    exit(MPI_Abort(MPI_COMM_WORLD, 1));
  madvise(memory, whole, MADV_HUGEPAGE);
  return memset(memory, 0, whole);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const long bytes = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
  const long iterations = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
  if (bytes < 4 || iterations < 1) {
    fputs("Usage: peer_mpi out-of-place|in-place|memcpy BYTES ITERATIONS\n", stderr);
    return MPI_Abort(MPI_COMM_WORLD, 2);
  }
  const bool copies = strcmp(argv[1], "memcpy") == 0;
  const bool is_in_place = strcmp(argv[1], "in-place") == 0;
  float *in = allocate((size_t)bytes);
  float *out = allocate((size_t)bytes);
  double start = 0;
  for (long i = -1; i < iterations; i++) {
    if (copies)
      memcpy(out, in, (size_t)bytes);
    else
      MPI_Allreduce(is_in_place ? MPI_IN_PLACE : in, out, (int)(bytes / 4), MPI_FLOAT, MPI_SUM,
                    MPI_COMM_WORLD);
    // The first turn is a warm-up.
    if (i < 0) {
      MPI_Barrier(MPI_COMM_WORLD);
      start = MPI_Wtime();
    }
  }
  // Handing `out` to MPI keeps the compiler from dropping the copies.
  MPI_Allreduce(MPI_IN_PLACE, out, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  const double seconds = MPI_Wtime() - start;
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    printf("%.3f\n", seconds / (double)iterations * 1e6);
  free(in);
  free(out);
  return MPI_Finalize();
}
