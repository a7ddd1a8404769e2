// Runs on several nodes. Under mpirun or srun rank 0 is the supervisor and writes the database.
// Each other rank starts one worker, and relays its messages through MPI.
#ifndef RH_WORKERS_MPI_RELAY_H
#define RH_WORKERS_MPI_RELAY_H

#include "workers/local_workers.h"

// For ranks other than 0. Returns when rank 0 leaves.
rh_status rh_launcher_relay(const rh_mpi *mpi);

// Gives every rank the bytes that rank 0 has there.
rh_status rh_launcher_share_command(const rh_mpi *mpi, void *command, size_t size);

// Waits for all ranks, and returns their exit statuses as one, by `combine`.
int rh_launcher_leave(const rh_mpi *mpi, int exit, int (*combine)(int a, int b));

// Starts this rank's own worker.
rh_status rh_launcher_spawn(const rh_mpi *mpi, rh_local_workers *workers,
                            const rh_worker_request *request);

rh_status rh_launcher_send(const rh_mpi *mpi, int to, rh_message_kind kind, const void *payload,
                           size_t size);

// `*message` is NULL if none has come. The caller frees it.
rh_status rh_launcher_receive(const rh_mpi *mpi, rh_message **message);

// Waits for a message of this kind and drops the others. RH_MESSAGE_NONE stands for any.
rh_status rh_launcher_await(const rh_mpi *mpi, rh_message_kind kind, rh_message **message);

#endif
