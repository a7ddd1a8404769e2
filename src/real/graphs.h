// A `graph` is captured once and then launched as a whole. Where the driver has no graphs, its
// work is enqueued as it comes.
#ifndef RH_REAL_GRAPHS_H
#define RH_REAL_GRAPHS_H

#include "real/internal.h"

typedef struct rh_real_graph rh_real_graph;

// Entries of the backend table.
rh_status rh_real_begin_graph(rh_stream *stream, const rh_site *site, bool may_replay,
                              bool *has_launched);
rh_status rh_real_end_graph(rh_stream *stream);

// Call it for each command that goes into a capture.
rh_status rh_capture_note(rh_real_backend *real, rh_real_graph *graph,
                          const rh_stream_command *command);

// Lets a host replay what was captured in an earlier pass, so that a warm-up keeps capturing out of
// the times.
void rh_real_inherit_graphs(const rh_real_host *host);

// NCCL's abort and destroy both wait until every graph that has a call of the communicator is gone.
// The first of these is for a host, and the second for when all hosts have ended.
rh_status rh_real_drop_graphs_of(rh_real_backend *real, const rh_real_communicator *communicator);
void rh_real_destroy_graphs(rh_real_backend *real);

#endif
