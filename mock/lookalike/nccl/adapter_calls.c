// An adapter's calls for what its program does through a store or over Gloo.
#include "mock/lookalike/nccl/communicator.h"

// The barriers of one name among the same devices.
typedef struct barrier {
  const char *name;
  rh_device_set devices;
  uint32_t clique;
  uint64_t *arrivals; // by position
  uint64_t total;
} barrier;

typedef struct arrival {
  const barrier *barrier;
  uint64_t round;
} arrival;

// No device comes again before all have come.
static bool have_all_come(const rh_waiter *waiter) {
  const arrival *own = waiter->object;
  return own->barrier->total >= own->round * own->barrier->devices.count;
}

static void record_wait(rh_lookalike *state, const rh_waiter *waiter) {
  const arrival *own = waiter->object;
  const barrier *b = own->barrier;
  rh_recorded_event event = rh_plain_event(RH_THUNK_BARRIER, waiter->gpu->ordinal, RH_NONE);
  event.clique = b->clique;
  const rh_site site =
      rh_recorder_add_host_wait(state, event, b->name, waiter->since, have_all_come(waiter));
  rh_device_set absent = {0};
  for (size_t i = 0; !have_all_come(waiter) && i < b->devices.count; i++)
    if (b->arrivals[i] < own->round)
      RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, absent, b->devices.items[i]));
  rh_diagnosis_await_devices(state, waiter->gpu, (rh_blocked_on){RH_WAIT_PROGRAM, .site = site},
                             &absent);
}

int rh_host_barrier(const char *name, const int *devices, int count) {
  rh_lookalike *state = rh_lookalike_state();
  rh_named_members members;
  barrier *b;
  if (!rh_read_members(state, name, devices, count, &members))
    return cudaErrorInvalidValue;
  RH_CHECK_OR_EXIT(state, RH_ENSURE(&state->barriers, &state->arena, members.key, b));
  if (!b->arrivals) {
    *b = (barrier){members.name, rh_keep_devices(state, &members.devices),
                   .clique = rh_recorder_add_clique(state, name, &members.devices)};
    RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, b->arrivals, (size_t)count));
  }
  arrival own = {b, ++b->arrivals[members.position]};
  state->open_meetings += b->total++ % (uint64_t)count == 0;
  state->open_meetings -= b->total % (uint64_t)count == 0;
  rh_block_thread(state, (rh_waiter){"a barrier", rh_current_gpu(state), &own, have_all_come,
                                     .record = record_wait});
  return cudaSuccess;
}

// The ranks of a clique that is made whole when the first of them comes.
typedef struct joined_clique {
  rh_virtual_clique *clique;
  uint32_t number;
  rh_comm_shared shared;
} joined_clique;

static void make_clique(rh_lookalike *state, const rh_named_members *members, joined_clique *made) {
  const rh_device_list *devices;
  RH_CHECK_OR_EXIT(state, rh_device_list_intern(state->context, members->devices.items,
                                                members->devices.count, &devices));
  RH_CHECK_OR_EXIT(state, rh_client_add_clique(&state->client, devices, &made->clique));
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, made->shared.ranks, devices->count));
  made->number = rh_recorder_add_clique(state, members->name, &members->devices);
}

int rh_comm_join(ncclComm_t *comm, const char *name, const int *devices, int count) {
  rh_lookalike *state = rh_lookalike_state();
  rh_named_members members;
  joined_clique *joined;
  if (!comm || !rh_read_members(state, name, devices, count, &members))
    return ncclInvalidArgument;
  // A rank that comes again under a name gets the next clique.
  do {
    RH_CHECK_OR_EXIT(state, RH_ENSURE(&state->joined_cliques, &state->arena, members.key, joined));
    members.key.low++;
  } while (joined->clique && joined->shared.ranks[members.position]);
  if (!joined->clique)
    make_clique(state, &members, joined);
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, *comm, 1));
  **comm = (struct ncclComm){rh_current_gpu(state),
                             members.position,
                             count,
                             .ready = &joined->clique->ranks[members.position].base,
                             .clique = joined->number,
                             .shared = &joined->shared,
                             .has_collective_connections = true,
                             .has_peer_connections = true};
  memset(&(*comm)->tuning, UINT8_MAX, sizeof(rh_tuning));
  joined->shared.ranks[members.position] = *comm;
  rh_add_handle(state, RH_HANDLE_COMM, *comm);
  rh_this_process()->has_communicator = true;
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, (*comm)->local, 1));
  (*comm)->local->undestroyed = 1;
  return ncclSuccess;
}
