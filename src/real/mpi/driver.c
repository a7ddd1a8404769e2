#include "real/mpi/driver.h"

#include <stdlib.h>

#include "base/units.h"
#include "real/kernels/cpu.h"

// A sleep can overrun by this much, so the end of a compute is spent spinning.
#define SLEEP_MARGIN (200 * RH_MICROSECOND)

// How soon a compute notices that its run was stopped.
#define LONGEST_SLEEP (RH_SECOND / 20)

typedef struct kernel_work {
  const rh_mpi_device *device;
  rh_cpu_launch launch;
} kernel_work;

typedef struct event {
  rh_mpi_stream_point point;
  rh_nanoseconds time;
} event;

static rh_mpi_device *device_of(rh_driver *driver) {
  return &((rh_mpi_driver *)driver)->device;
}

static void destroy(rh_driver *driver) {
  rh_mpi_stop(device_of(driver));
  rh_arena_free(&device_of(driver)->arena);
}

static rh_status select_device(rh_driver *driver, int ordinal) {
  (void)driver;
  (void)ordinal;
  return RH_OK;
}

static bool enable_peer_access(rh_driver *driver, int peer) {
  (void)driver;
  (void)peer;
  return false;
}

static rh_status allocate(rh_driver *driver, uint64_t bytes, bool is_pinned, void **address) {
  (void)is_pinned;
  return rh_mpi_allocate(device_of(driver), bytes, address);
}

static rh_status create_stream(rh_driver *driver, void **stream) {
  rh_mpi_stream *created = NULL;
  RH_TRY(rh_mpi_stream_create(device_of(driver), &created));
  *stream = created;
  return RH_OK;
}

static rh_status create_event(rh_driver *driver, void **created) {
  return rh_mpi_allocate(device_of(driver), sizeof(event), created);
}

static rh_status copy(rh_driver *driver, void *stream, void *to, const void *from, uint64_t bytes) {
  (void)driver;
  return rh_mpi_enqueue(stream, (rh_mpi_work){.to = to, .from = from, .bytes = bytes}, NULL);
}

static rh_status set(rh_driver *driver, void *stream, void *to, uint8_t byte, uint64_t bytes) {
  (void)driver;
  return rh_mpi_enqueue(stream, (rh_mpi_work){.to = to, .byte = byte, .bytes = bytes}, NULL);
}

static rh_status load_kernels(rh_driver *driver, const void *kernels[RH_KERNEL_COUNT]) {
  (void)driver;
  for (size_t i = 0; i < RH_KERNEL_COUNT; i++)
    kernels[i] = &rh_cpu_kernels[i];
  return RH_OK;
}

static void spin_for(const rh_mpi_device *device, rh_nanoseconds left) {
  const rh_nanoseconds end = rh_time_after(rh_monotonic_time(), left);
  for (; left > 0 && !device->is_interrupted; left = end - rh_monotonic_time())
    if (left > SLEEP_MARGIN)
      nanosleep(&(struct timespec){0, RH_MIN_OF(left - SLEEP_MARGIN, LONGEST_SLEEP)}, NULL);
}

static void run_kernel(void *argument) {
  kernel_work *work = argument;
  if (work->launch.kernel == RH_KERNEL_SPIN)
    spin_for(work->device, work->launch.arguments.spin.time);
  else
    rh_cpu_launch_run(&work->launch);
  free(work);
}

static rh_status launch(rh_driver *driver, void *stream, const void *kernel, rh_grid grid,
                        void *arguments) {
  kernel_work *work = calloc(1, sizeof *work);
  RH_TRY(rh_allocated(work));
  work->device = device_of(driver);
  rh_cpu_launch_set(&work->launch, kernel, grid, arguments);
  const rh_status status =
      rh_mpi_enqueue(stream, (rh_mpi_work){.function = run_kernel, .argument = work}, NULL);
  if (rh_failed(status))
    free(work);
  return status;
}

static void set_event_time(void *stamped) {
  ((event *)stamped)->time = rh_monotonic_time();
}

static rh_status record(rh_driver *driver, void *stream, void *recorded) {
  (void)driver;
  return rh_mpi_enqueue(stream, (rh_mpi_work){.function = set_event_time, .argument = recorded},
                        &((event *)recorded)->point);
}

static rh_status wait_for_point(rh_driver *driver, void *stream, const rh_mpi_stream_point *point) {
  return rh_mpi_enqueue(stream, (rh_mpi_work){.after = rh_mpi_point_read(device_of(driver), point)},
                        NULL);
}

static rh_status wait(rh_driver *driver, void *stream, void *awaited) {
  return wait_for_point(driver, stream, &((event *)awaited)->point);
}

static rh_status synchronize(rh_driver *driver, void *stream) {
  return rh_mpi_synchronize(device_of(driver), stream);
}

static rh_status has_passed(rh_driver *driver, void *asked, bool *passed) {
  *passed = rh_mpi_has_passed(device_of(driver), &((event *)asked)->point);
  return RH_OK;
}

static rh_status elapsed(rh_driver *driver, void *first, void *second, rh_nanoseconds *time) {
  (void)driver;
  *time = ((event *)second)->time - ((event *)first)->time;
  return RH_OK;
}

static rh_status create(rh_driver *driver, const rh_clique_plan *plan, const int *ordinals,
                        void **handles) {
  (void)ordinals;
  const rh_mpi_driver *own = (rh_mpi_driver *)driver;
  const rh_device_list *members = plan->key.devices;
  void *memory;
  RH_TRY(rh_mpi_allocate(device_of(driver), members->count * sizeof(int), &memory));
  RH_TRY(rh_mpi_allocate(device_of(driver), sizeof(rh_mpi_communicator), handles));
  int *ranks = memory;
  for (uint32_t i = 0; i < members->count; i++)
    ranks[i] = rh_device_list_find(own->devices, members->ids[i]);
  const int tag = (int)(rh_clique_key_hash(&plan->key) & INT32_MAX);
  return rh_mpi_check(own->mpi,
                      own->mpi->table->create(ranks, (int)members->count, tag,
                                              &((rh_mpi_communicator *)*handles)->handle));
}

static bool can_reduce(const rh_driver *driver, rh_type type, rh_reduction op) {
  (void)driver;
  (void)type;
  (void)op;
  return true;
}

// The group runs on its first stream. As in NCCL, it follows the earlier work of all its streams
// and communicators, and their later work follows it.
static rh_status transfer(rh_driver *driver, const rh_transfer *transfers, size_t count) {
  rh_mpi_stream *stream = transfers[0].stream;
  rh_mpi_stream_point point;
  for (size_t i = 0; i < count; i++) {
    if (i == 0 || transfers[i].handle != transfers[i - 1].handle)
      RH_TRY(wait_for_point(driver, stream, &((rh_mpi_communicator *)transfers[i].handle)->last));
    if (transfers[i].stream == stream)
      continue;
    RH_TRY(rh_mpi_enqueue(transfers[i].stream, (rh_mpi_work){0}, &point));
    RH_TRY(wait_for_point(driver, stream, &point));
  }
  rh_mpi_work work;
  RH_TRY(rh_mpi_transfers_create(((rh_mpi_driver *)driver)->mpi, device_of(driver), transfers,
                                 count, &work));
  RH_TRY(rh_mpi_enqueue(stream, work, &point));
  for (size_t i = 0; i < count; i++)
    if (i == 0 || transfers[i].handle != transfers[i - 1].handle ||
        transfers[i].stream != transfers[i - 1].stream)
      RH_TRY(rh_mpi_enqueue(transfers[i].stream, (rh_mpi_work){.after = point},
                            &((rh_mpi_communicator *)transfers[i].handle)->last));
  return RH_OK;
}

static rh_status check_health(rh_driver *driver, void *handle) {
  const int error = ((rh_mpi_communicator *)handle)->error;
  return error < 0 ? RH_OUT_OF_MEMORY : rh_mpi_check(((rh_mpi_driver *)driver)->mpi, error);
}

static rh_status abort_communicator(rh_driver *driver, void *handle) {
  (void)driver;
  ((rh_mpi_communicator *)handle)->is_aborted = true;
  return RH_OK;
}

// MPI_Comm_free is collective, and another rank may have been lost. MPI_Finalize frees what is
// left.
static void destroy_communicator(rh_driver *driver, void *handle) {
  (void)driver;
  (void)handle;
}

static void interrupt(rh_driver *driver) {
  rh_mpi_interrupt(device_of(driver));
}

static const rh_driver_table table = {
    .destroy = destroy,
    .select = select_device,
    .enable_peer_access = enable_peer_access,
    .allocate = allocate,
    .load_kernels = load_kernels,
    .create_stream = create_stream,
    .create_event = create_event,
    .copy = copy,
    .set = set,
    .launch = launch,
    .record = record,
    .wait = wait,
    .synchronize = synchronize,
    .has_passed = has_passed,
    .elapsed = elapsed,
    .create = create,
    .can_reduce = can_reduce,
    .transfer = transfer,
    .check_health = check_health,
    .abort = abort_communicator,
    .destroy_communicator = destroy_communicator,
    .interrupt = interrupt,
};

void rh_mpi_driver_open(const rh_mpi *mpi, const rh_device_list *devices, rh_mpi_driver *driver) {
  *driver = (rh_mpi_driver){{&table, "mpi"}, mpi, devices, RH_MPI_DEVICE_INITIALIZER};
}
