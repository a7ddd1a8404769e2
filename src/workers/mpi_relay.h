// Runs on several nodes. Under mpirun or srun every process runs the same command. Rank 0 is the
// supervisor and writes the database. Each other rank starts one worker, and relays its messages
// through MPI.
#ifndef RH_WORKERS_MPI_RELAY_H
#define RH_WORKERS_MPI_RELAY_H

#include "workers/local_workers.h"

// For ranks other than 0. Returns when rank 0 leaves.
rh_status rh_launcher_relay(const rh_mpi *mpi);

void rh_launcher_leave(const rh_mpi *mpi);

// Starts this rank's own worker.
rh_status rh_launcher_spawn(const rh_mpi *mpi, rh_local_workers *workers,
                            const rh_worker_request *request);

rh_status rh_launcher_send(const rh_mpi *mpi, int to, rh_message_kind kind, const void *payload,
                           size_t size);

// `*message` is NULL if none has come. The caller frees it.
rh_status rh_launcher_receive(const rh_mpi *mpi, rh_message **message);

#endif
