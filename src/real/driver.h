// What differs between the real backends: CUDA and NCCL, or CPU threads and MPI. Any call may
// block, and several threads call at once.
#ifndef RH_REAL_DRIVER_H
#define RH_REAL_DRIVER_H

#include "base/arena.h"
#include "real/kernels/arguments.h"
#include "rehearse/collectives.h"

typedef struct rh_driver rh_driver;

// One call of NCCL's or MPI's: a send, a recv, or a collective other than a permute or a ragged
// all-to-all. Those that reduce nothing move RH_U8.
typedef struct rh_transfer {
  rh_thunk_kind kind;
  rh_type type;
  rh_reduction op;
  int32_t peer; // or root
  uint64_t count;
  const void *in;
  void *out;
  const rh_communicator *communicator;
  void *handle; // the driver's own communicator
  void *stream;
} rh_transfer;

// As much as cuBLAS asks for since Hopper.
#define RH_MATMUL_WORKSPACE_BYTES ((uint64_t)32 << 20)

typedef struct rh_matmul_memory {
  const void *input;
  const void *weight;
  void *result;
  void *workspace;
} rh_matmul_memory;

// Streams, events and memory belong to the device that the calling thread has selected, and last
// until the driver is destroyed.
typedef struct rh_driver_table {
  void (*destroy)(rh_driver *driver);
  rh_status (*select)(rh_driver *driver, int ordinal);
  bool (*enable_peer_access)(rh_driver *driver, int peer);

  // Pinned memory is CPU memory that kernels can write.
  rh_status (*allocate)(rh_driver *driver, uint64_t bytes, bool is_pinned, void **address);

  // Leaves `kernels` NULL if the driver has none.
  rh_status (*load_kernels)(rh_driver *driver, const void *kernels[RH_KERNEL_COUNT]);
  rh_status (*create_stream)(rh_driver *driver, void **stream);
  rh_status (*create_event)(rh_driver *driver, void **event);

  // These five enqueue work on a stream, and do not wait for it.
  rh_status (*copy)(rh_driver *driver, void *stream, void *to, const void *from, uint64_t bytes);
  rh_status (*set)(rh_driver *driver, void *stream, void *to, uint8_t byte, uint64_t bytes);
  rh_status (*launch)(rh_driver *driver, void *stream, const void *kernel, rh_grid grid,
                      void *arguments);
  rh_status (*record)(rh_driver *driver, void *stream, void *event);
  rh_status (*wait)(rh_driver *driver, void *stream, void *event);

  // These two are called only if the driver `has_matmul`, and the first by one thread at a time.
  // `state` is the selected device's, and starts as NULL.
  rh_status (*plan_matmul)(rh_driver *driver, rh_arena *arena, const rh_kernel_shape *shape,
                           void **state, const void **plan);
  rh_status (*matmul)(rh_driver *driver, void *stream, const void *plan,
                      const rh_matmul_memory *memory);

  // All five are NULL where there are no graphs. In a capture, `record` only orders streams, and an
  // event that is to be timed takes `record_in_graph`. `end_capture` gets all of those, and each
  // launch gets as many others to record in their place. A graph may be destroyed while it runs.
  rh_status (*begin_capture)(rh_driver *driver, void *stream);
  rh_status (*record_in_graph)(rh_driver *driver, void *stream, void *event);
  rh_status (*end_capture)(rh_driver *driver, void *stream, void *const *events, size_t event_count,
                           void **graph);
  rh_status (*launch_graph)(rh_driver *driver, void *stream, void *graph, void *const *events);
  void (*destroy_graph)(rh_driver *driver, void *graph);

  // A NULL stream is the whole device.
  rh_status (*synchronize)(rh_driver *driver, void *stream);
  rh_status (*has_passed)(rh_driver *driver, void *event, bool *has_passed);
  rh_status (*elapsed)(rh_driver *driver, void *first, void *second, rh_nanoseconds *time);

  // The first two are NULL where there are no ids and no splits. `ordinals` and `handles` go by
  // local rank; for a split `handles` starts as the parents'.
  rh_status (*create_clique_id)(rh_driver *driver, rh_clique_id *id);
  rh_status (*split)(rh_driver *driver, const rh_clique_plan *plan, const int *ordinals,
                     void **handles);
  rh_status (*create)(rh_driver *driver, const rh_clique_plan *plan, const int *ordinals,
                      void **handles);

  bool (*can_reduce)(const rh_driver *driver, rh_type type, rh_reduction op);

  // Enqueues the transfers as one group.
  rh_status (*transfer)(rh_driver *driver, const rh_transfer *transfers, size_t count);
  rh_status (*check_health)(rh_driver *driver, void *handle);
  rh_status (*abort)(rh_driver *driver, void *handle);
  void (*destroy_communicator)(rh_driver *driver, void *handle);

  // Makes every call that blocks fail, now and later. NULL where only ending the process can do
  // that.
  void (*interrupt)(rh_driver *driver);
} rh_driver_table;

// The status of a call that was cut short because another failed.
#define RH_STOPPED RH_FAIL(RH_UNAVAILABLE, "the run was stopped")

struct rh_driver {
  const rh_driver_table *table;
  const char *name;
  bool has_matmul;
};

#endif
