// The mock's engine for a client that has no job and no executors, such as a program under `exec`
// or a replay of logs. The client plays the hosts itself:
//
//   1. It opens the engine, and adds locations, hosts and cliques. rh_stream_create and
//      rh_event_create make a host's streams and events.
//   2. It enqueues with rh_launch_call, rh_launch_kernel, rh_record_event and rh_launch_wait,
//      perhaps between rh_group_begin and rh_group_end. Each operation's site has a location.
//   3. It says what a host blocks on, or that it has ended: with rh_host_finish, or by setting its
//      `stage` to RH_HOST_ISSUED_ALL. Any other host may still issue any call.
//   4. It calls rh_engine_run_tasks, after which rh_client_is_blocked says who may go on.
//   5. It calls rh_client_conclude for the findings.
#ifndef RH_MOCK_CLIENT_H
#define RH_MOCK_CLIENT_H

#include "mock/checkers/race_detector.h"
#include "mock/engine/host_thread.h"
#include "mock/findings/mismatch_report.h"
#include "mock/findings/wait_groups.h"
#include "mock/payload/payload.h"

typedef struct rh_client_options {
  uint32_t device_count; // their ids count from 0
  rh_assumptions assumptions;
  bool finds_races; // then each region that has a count must name a buffer of the client
  const char *noun; // what reports call a device; NULL is "device"
} rh_client_options;

typedef struct rh_client {
  rh_engine engine;
  rh_result *result; // has the outcome, the ops and the findings in words

  // The findings as data.
  rh_mismatch_reporter mismatches; // its `mismatch`, if that is the outcome
  rh_wait_graph graph;             // as rh_client_conclude last built it
  rh_stuck_groups stuck;           // with the culprits, if the outcome is a deadlock
  rh_hazards hazards;              // the races

  rh_race_detector races;
  rh_payload payload;
  rh_budget budget;
} rh_client;

// The client must not move afterwards. Close it even if opening fails, and before the context.
rh_status rh_client_open(rh_client *client, rh_context *context, const rh_client_options *options);
void rh_client_close(rh_client *client);

// Adds an entry to the table of locations: a kind of call, and perhaps its name, line, clique and
// source text, which are copied. The entry's `index` is its position in the table.
rh_status rh_client_add_location(rh_client *client, const rh_thunk_info *location, rh_site *site);

// Adds an allocation, for a region's `use.buffer`. The name must outlive the client.
rh_status rh_client_add_buffer(rh_client *client, const char *name, uint32_t *buffer);

// Reports show the name only if the device has several hosts. It must outlive the client.
rh_status rh_client_add_host(rh_client *client, rh_device_id device, const char *name,
                             rh_virtual_host **host);

// Adds a clique that all its ranks have joined. Each has the communicator `&ranks[rank].base`.
rh_status rh_client_add_clique(rh_client *client, const rh_device_list *devices,
                               rh_virtual_clique **clique);

// Each of the next four blocks a host that is not blocked. The site may have no location.

// ncclCommInitRank, or ncclCommSplit if there is a parent. Ranks meet if they give the same devices
// and id. The name must outlive the client, and the communicator is usable once the host may go on.
typedef struct rh_client_init {
  const char *name;
  const rh_device_list *devices;
  uint32_t id;
  rh_communicator *parent;
} rh_client_init;
rh_status rh_client_init_rank(rh_virtual_host *host, rh_site site, const rh_client_init *init,
                              rh_communicator **communicator);

// cudaStreamSynchronize for a stream of any device, or cudaDeviceSynchronize if it is NULL.
rh_status rh_client_synchronize(rh_virtual_host *host, rh_site site, rh_stream *stream);

// cudaEventSynchronize.
rh_status rh_client_await_event(rh_virtual_host *host, rh_site site, const rh_event *event);

// A wait that the client keeps itself, and ends with rh_client_unblock. It is for all of `awaited`,
// of which there is at least one, and which are copied. The kind chooses the report's words:
// RH_WAIT_CREATE, RH_WAIT_SPLIT or RH_WAIT_MUTEX with a name, RH_WAIT_CONNECTION with the site of
// the call that connects, or RH_WAIT_PROGRAM for any other wait for hosts.
rh_status rh_client_block(rh_virtual_host *host, rh_blocked_on blocked_on,
                          const rh_awaited *awaited, size_t count);
void rh_client_unblock(rh_virtual_host *host);

// Under assumptions by which NCCL connects lazily, a launch can block its host too.
bool rh_client_is_blocked(rh_virtual_host *host);

// Runs the tasks that are left, and adds to the result the races so far. If some wait can never
// end, whatever the hosts that may go on would do, the outcome becomes a deadlock, or a mismatch if
// calls that have met differ. Until the outcome changes, it may be called again.
rh_status rh_client_conclude(rh_client *client);

#endif
