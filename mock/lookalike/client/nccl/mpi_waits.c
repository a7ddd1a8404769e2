// Tells `exec` while a thread is in a call of MPI's that only other ranks can end. Such a thread
// spins, and would otherwise pass for one that computes. A program gets these definitions if it
// names libnccl before MPI's library, as mpicc does.
#include <dlfcn.h>
#include <stdlib.h>

#include "mock/lookalike/client/connection.h"

enum {
  MOST_ELEMENTS = 4096 // a call that moves more may only be slow
};

// MPI's handles are ints or pointers, and the calling conventions give either a word.
typedef int mpi_call(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                     uintptr_t);

// A module that was loaded with its own MPI does not show that to this library.
static mpi_call *find(const char *name, const char *profiled_name, const void *caller) {
  union {
    void *symbol;
    mpi_call *call;
  } found = {dlsym(RTLD_NEXT, name)};
  Dl_info module;
  void *handle = !found.symbol && dladdr(caller, &module)
                     ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                     : NULL;
  if (handle)
    found.symbol = dlsym(handle, profiled_name);
  if (!found.symbol)
    rh_refuse(name, "find MPI's library");
  return found.call;
}

// `count` is how many elements the call moves. Only the
// first six arguments are sure to be in registers, so the others are read only if they exist.
#define FORWARD(name, count, g, h, ...)                                                    \
  int name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, __VA_ARGS__);  \
  int name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, __VA_ARGS__) { \
    mpi_call *call = find(#name, "P" #name, __builtin_return_address(0));                  \
    const bool is_told = rh_is_under_exec() && (int)(count) <= MOST_ELEMENTS;              \
    if (is_told)                                                                           \
      rh_announce_mpi_wait(#name);                                                         \
    const int result = call(a, b, c, d, e, f, g, h);                                       \
    if (is_told)                                                                           \
      rh_announce_mpi_wait(NULL);                                                          \
    return result;                                                                         \
  }

FORWARD(MPI_Finalize, 0, 0, 0, uintptr_t f)
FORWARD(MPI_Barrier, 0, 0, 0, uintptr_t f)
FORWARD(MPI_Bcast, b, 0, 0, uintptr_t f)
FORWARD(MPI_Allreduce, c, 0, 0, uintptr_t f)
FORWARD(MPI_Reduce, c, g, 0, uintptr_t f, uintptr_t g)
FORWARD(MPI_Recv, b, g, 0, uintptr_t f, uintptr_t g)
FORWARD(MPI_Allgather, e, g, 0, uintptr_t f, uintptr_t g)
FORWARD(MPI_Gather, b, g, h, uintptr_t f, uintptr_t g, uintptr_t h)
