// The look-alike's calls that are neither CUDA's nor NCCL's. Each returns 0 or an error of CUDA's.
#ifndef RH_MOCK_LOOKALIKE_PROTOCOL_OWN_CALLS_H
#define RH_MOCK_LOOKALIKE_PROTOCOL_OWN_CALLS_H

#include <stdint.h>

#include "real/nccl/abi.h"

// These serve an adapter, which plays one rank of a job in each process and computes on the CPU.

// Makes this process that rank, before any other call. It sees one GPU, which is device `rank` of
// the run. Its threads that make no calls are ignored, and its memory is not checked for races.
int rh_attach(int rank, int world_size);

// Gives the thread's following calls a name and a source, such as "train.py:27". NULL is none.
void rh_annotate(const char *name, const char *source);

// These block until each of the devices has made the call with the same name and devices. The first
// returns an error of NCCL's.
int rh_comm_create(ncclComm_t *comm, const char *name, const int *devices, int count);
int rh_host_barrier(const char *name, const int *devices, int count);

// This is rh_comm_create for messages that are not NCCL's. It returns at once, and no first use of
// the communicator blocks.
int rh_comm_join(ncclComm_t *comm, const char *name, const int *devices, int count);

// Frees device memory without waiting for the device.
int rh_free(void *address);

// Waits for a value that a GPU's host would not wait for, so this is never part of a hang. It gives
// cudaErrorNotReady once nothing else makes progress.
int rh_await_event(cudaEvent_t event);

// A gate holds its stream until it is opened. If a stream is at one while a thread of the process
// waits or polls, that thread runs `compute`, and the gate opens.
typedef void (*rh_gate_function)(uint64_t gate);
int rh_hold_stream(cudaStream_t stream, uint64_t gate);
int rh_open_gate(uint64_t gate);
int rh_on_gate(rh_gate_function compute);

typedef enum rh_report_kind {
  RH_REPORT_RACE,        // the run goes on
  RH_REPORT_ERROR,       // this process is the cause of whatever follows
  RH_REPORT_INCONCLUSIVE // the run ends
} rh_report_kind;
int rh_report(rh_report_kind kind, const char *message);

// The client makes these for itself.
int rh_refuse(const char *call, const char *what);
int rh_copy_warning(char *text, size_t size);
int rh_run_host_functions(int unused);
int rh_announce_exit(int status);

// The thread is in this call of MPI's, which only other ranks can end. NULL says that it is over.
int rh_announce_mpi_wait(const char *call);

#endif
