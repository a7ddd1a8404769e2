// MPI, behind one table in a module of its own, so that the program starts where there is no MPI.
#ifndef RH_REAL_MPI_MODULE_H
#define RH_REAL_MPI_MODULE_H

#include "rehearse/thunk.h"

// A send, a recv, or a collective other than a permute or a ragged all-to-all. A broadcast works in
// `out`.
typedef struct rh_mpi_call {
  rh_thunk_kind kind;
  rh_type type;    // RH_U8, or one of 32 bits or more
  rh_reduction op; // not RH_AVG
  int peer;
  int count;
  const void *in;
  void *out;
} rh_mpi_call;

// This process's place in the job.
typedef struct rh_mpi_place {
  int rank;
  int size;
  int rank_on_node;
  int size_on_node;
  bool allows_threads; // several may call MPI at once
} rh_mpi_place;

// Calls return 0 or an MPI error. Communicators and requests go by their Fortran handles.
typedef struct rh_mpi_table {
  int (*start)(rh_mpi_place *place);
  void (*finish)(void);
  void (*describe_error)(int error, char *text, size_t size);
  void (*describe_library)(char *text, size_t size);

  // Messages between the launched processes, apart from the communicators below.
  int (*send)(int to, const void *bytes, int size);
  int (*probe)(int *from, int *size); // `from` is negative if none has come
  int (*receive)(int from, void *bytes, int size);

  // Blocks until those world ranks have called it with that tag.
  int (*create)(const int *ranks, int count, int tag, int *communicator);
  int (*post)(int communicator, const rh_mpi_call *call, int *request);
  int (*test)(int request, bool *is_done);
} rh_mpi_table;

// The module's only symbol.
extern const rh_mpi_table rh_mpi_module;

#endif
