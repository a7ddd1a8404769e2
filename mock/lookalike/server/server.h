// The look-alike's server, which makes the calls of a program's processes on one engine. A process
// has only one, whose threads last as long as it does.
#ifndef RH_MOCK_LOOKALIKE_SERVER_SERVER_H
#define RH_MOCK_LOOKALIKE_SERVER_SERVER_H

#include "import/recording/recording.h"
#include "mock/lookalike/options.h"

// Starts to serve those who connect, on threads of its own.
rh_status rh_server_start(int listener, const rh_lookalike_options *options);

// Returns whether the run is over, though the program may not have ended.
bool rh_server_has_verdict(void);

typedef struct rh_server_clients {
  size_t all;
  size_t calling;         // those that have made a call
  bool has_lost_mpi_rank; // so mpirun is probably ending by itself
} rh_server_clients;

// Counts the processes that are connected.
rh_server_clients rh_server_count_clients(void);

// How the process that `exec` started has fared.
typedef struct rh_program_fate {
  int pid;
  bool has_ended;
  int ending;             // as waitpid gives it
  rh_nanoseconds overran; // the time limit, if it ran past that
} rh_program_fate;

// Ends the run, and gives its recording, which lasts as long as this process.
rh_status rh_server_finish(const rh_program_fate *fate, rh_recording *recording);

// The main function of a server for programs outside `exec`. A supervisor gives the count, and
// waits for it. A client gives NULL, and the server detaches from it.
_Noreturn void rh_server_main(const char *device_count);

#endif
