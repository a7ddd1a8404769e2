#include "diagnose/generated/job.h"

#include "mock/client.h"
#include "mock/engine/call.h"

#define FIRST_START (INT64_C(1773288000) * SECOND)

job_group group_of(const job *j, int rank, family f) {
  const int rows = j->size / j->columns, row = rank / j->columns, column = rank % j->columns;
  return f == WORLD ? (job_group){0, j->size, rank, 0, 1}
         : f == ROW ? (job_group){1 + row, j->columns, column, row * j->columns, 1}
                    : (job_group){1 + rows + column, rows, row, column, j->columns};
}

const job_call *stuck_call(const job *j, int rank) {
  const job_rank *r = &j->ranks[rank];
  return r->finished < r->issued ? &r->calls[r->finished] : NULL;
}

// Counts, of the rank's first calls, the family's collectives or its messages of one kind and peer.
static int count_alike(const job_rank *r, int first, const job_call *like) {
  int count = 0;
  for (const job_call *call = r->calls; call < r->calls + first; call++)
    count += call->family == like->family &&
             (is_message(like) ? call->kind == like->kind && call->peer == like->peer
                               : !is_message(call));
  return count;
}

bool is_ahead(const job *j, int rank) {
  const job_call *call = stuck_call(j, rank);
  if (!call)
    return false;
  const job_group g = group_of(j, rank, call->family);
  job_call partner = *call;
  if (is_message(call))
    partner.kind = call->kind == RH_THUNK_SEND ? RH_THUNK_RECV : RH_THUNK_SEND;
  partner.peer = g.position;
  const int ended = count_alike(&j->ranks[rank], j->ranks[rank].finished, call);
  for (int p = 0; p < g.size; p++) {
    const job_rank *other = &j->ranks[g.first + p * g.stride];
    if ((!is_message(call) || p == call->peer) &&
        count_alike(other, other->issued, &partner) <= ended)
      return true;
  }
  return false;
}

static bool awaits(const job *j, int rank, int other) {
  const job_call *call = stuck_call(j, rank), *theirs = stuck_call(j, other);
  if (!call || rank == other)
    return false;
  const job_group own = group_of(j, rank, call->family), g = group_of(j, other, call->family);
  const bool has_come = theirs && theirs->family == call->family &&
                        (is_message(call) ? is_message(theirs) && theirs->kind != call->kind &&
                                                theirs->peer == own.position
                                          : !is_message(theirs));
  return g.number == own.number && (!is_message(call) || call->peer == g.position) && !has_come;
}

bool waits_for(const job *j, int rank, int other) {
  uint32_t reached = 1U << rank;
  for (int pass = 0; pass < j->size; pass++)
    for (int from = 0; from < j->size; from++)
      for (int to = 0; reached >> from & 1 && to < j->size; to++)
        reached |= (uint32_t)awaits(j, from, to) << to;
  return reached >> other & 1;
}

// A send stands for a pipeline, in which each rank receives from the one before and sends on.
static void add_to_all(job *j, job_call call) {
  for (int rank = 0; rank < j->size; rank++) {
    job_rank *r = &j->ranks[rank];
    const job_group g = group_of(j, rank, call.family);
    job_call receive = call, send = call;
    receive.kind = RH_THUNK_RECV;
    receive.peer = g.position - 1;
    send.peer = g.position + 1;
    if (!is_message(&call))
      r->calls[r->count++] = call;
    if (is_message(&call) && receive.peer >= 0)
      r->calls[r->count++] = receive;
    if (is_message(&call) && send.peer < g.size)
      r->calls[r->count++] = send;
  }
}

static job *new_job(trial *t) {
  job *j;
  assert_ok(RH_NEW(&t->arena, j, 1));
  return j;
}

job *generate_job(trial *t) {
  static const int meshes[][2] = {{1, 2}, {1, 3}, {1, 4}, {1, 8}, {2, 2}, {2, 2},
                                  {2, 3}, {2, 4}, {4, 2}, {3, 3}, {3, 4}, {4, 4}};
  static const rh_thunk_kind kinds[] = {RH_THUNK_ALL_REDUCE, RH_THUNK_ALL_REDUCE,
                                        RH_THUNK_ALL_GATHER, RH_THUNK_REDUCE_SCATTER,
                                        RH_THUNK_BROADCAST,  RH_THUNK_SEND};
  static const int counts[] = {256, 4096, 65536, 2359296, 7340032};
  job *j = new_job(t);
  const int *mesh = PICK(t, meshes);
  j->columns = mesh[1];
  j->size = mesh[0] * mesh[1];
  j->family_count = mesh[0] == 1 ? 1 : FAMILY_COUNT;
  job_call body[5];
  const int length = 1 + (int)below(t, RH_LENGTH(body)), steps = 2 + (int)below(t, 6);
  for (int i = 0; i < length; i++) {
    body[i] = (job_call){PICK(t, kinds), .line = 20 + i};
    body[i].family = (family)below(t, (size_t)j->family_count);
    body[i].count = PICK(t, counts);
    body[i].blocks_host = one_in(t, i == length - 1 ? 1 + below(t, 2) : 4);
  }
  add_to_all(j, (job_call){RH_THUNK_BROADCAST, WORLD, 1024, .line = 10, .blocks_host = true});
  for (int i = 0; i < steps * length; i++) {
    body[i % length].step = 1 + i / length;
    add_to_all(j, body[i % length]);
  }
  add_to_all(j, (job_call){RH_THUNK_ALL_REDUCE, WORLD, 1, .line = 40, .blocks_host = true});
  return j;
}

// Returns the number of calls after which the culprit's fault shows. Its last call stays as it is.
static int plant(trial *t, job *j) {
  job_rank *r = &j->ranks[j->culprit];
  const int at = 1 + (int)below(t, (size_t)r->count - 2);
  const job_call call = r->calls[at];
  if (j->fault == SKIPS) {
    memmove(&r->calls[at], &r->calls[at + 1], (size_t)(--r->count - at) * sizeof call);
  } else if (j->fault == SWAPS) {
    r->calls[at] = r->calls[at + 1];
    r->calls[at + 1] = call;
  } else if (j->fault == CHANGES) {
    r->calls[at].count /= 2;
  } else if (j->fault != LOSES_NETWORK) {
    r->count = at;
  }
  return at;
}

typedef struct run {
  job *job;
  rh_context *context;
  rh_client client;
  rh_virtual_host *hosts[MOST_RANKS];
  rh_stream *streams[MOST_RANKS];
  rh_virtual_clique *cliques[1 + MOST_RANKS]; // by a group's number
  rh_site sites[RH_THUNK_KIND_COUNT];
} run;

static void add_clique(run *r, job_group g) {
  rh_device_id ids[MOST_RANKS];
  const rh_device_list *devices;
  for (int p = 0; p < g.size; p++)
    ids[p].value = g.first + p * g.stride;
  assert_ok(rh_device_list_intern(r->context, ids, (size_t)g.size, &devices));
  assert_ok(rh_client_add_clique(&r->client, devices, &r->cliques[g.number]));
}

// Each rank has one stream, as PyTorch's blocking calls in effect do.
static void open_run(run *r) {
  static const rh_observer_hooks no_hooks;
  rh_client_options options = {(uint32_t)r->job->size};
  options.assumptions.values[RH_KERNEL_OVERLAP] = true;
  options.assumptions.values[RH_LAUNCH_QUEUE] = RH_UNLIMITED;
  assert_ok(rh_context_create(&r->context));
  assert_ok(rh_client_open(&r->client, r->context, &options));
  // A report would end the run. Without one, calls that differ hang while other ranks go on.
  r->client.mismatches.observer.hooks = &no_hooks;
  for (int rank = 0; rank < r->job->size; rank++) {
    assert_ok(rh_client_add_host(&r->client, (rh_device_id){rank}, NULL, &r->hosts[rank]));
    assert_ok(rh_stream_create(&r->hosts[rank]->base, "main", &r->streams[rank]));
  }
  for (int rank = 0; rank < r->job->size; rank++)
    for (int f = 0; f < r->job->family_count; f++)
      if (group_of(r->job, rank, (family)f).position == 0)
        add_clique(r, group_of(r->job, rank, (family)f));
}

static void issue(run *r, int rank, int64_t now) {
  job_rank *own = &r->job->ranks[rank];
  job_call *call = &own->calls[own->issued++];
  const job_group g = group_of(r->job, rank, call->family);
  rh_site *site = &r->sites[call->kind];
  call->issued = now;
  for (const job_call *other = own->calls; other <= call; other++) {
    call->collectives += other->family == call->family && !is_message(other);
    call->messages += other->family == call->family && is_message(other);
  }
  if (!site->thunk)
    assert_ok(rh_client_add_location(&r->client, &(rh_thunk_info){call->kind}, site));
  // No partner has a call of another type, so this one never ends, as on a broken network.
  const bool is_lost =
      r->job->fault == LOSES_NETWORK && r->job->fault_time && rank == r->job->culprit;
  assert_ok(rh_launch_call(&r->cliques[g.number]->ranks[g.position].base, r->streams[rank],
                           &(rh_operation){call->kind, *site, is_lost ? RH_F64 : RH_F32,
                                           .peer = {call->peer}, .count = (uint64_t)call->count}));
  if (call->blocks_host)
    assert_ok(rh_client_synchronize(r->hosts[rank], (rh_site){0}, NULL));
}

static void note_finished(run *r, int64_t now) {
  assert_ok(rh_engine_run_tasks(&r->client.engine));
  for (int rank = 0; rank < r->job->size; rank++) {
    job_rank *own = &r->job->ranks[rank];
    while (own->finished < own->issued - (int)r->hosts[rank]->pending)
      own->calls[own->finished++].finished = now;
  }
}

// Hosts take turns at random, until none can go on.
static void run_hosts(trial *t, run *r, int fault_place) {
  job *j = r->job;
  for (j->end = j->start + 5 * SECOND;; j->end += 500 + below(t, 2000)) {
    int ready[MOST_RANKS];
    size_t count = 0;
    if (j->fault && !j->fault_time && j->ranks[j->culprit].issued == fault_place &&
        !rh_client_is_blocked(r->hosts[j->culprit])) {
      rh_engine *engine = &r->client.engine;
      j->fault_time = j->end;
      if (is_dead(j, j->culprit))
        assert_ok(rh_engine_lose_device(
            engine, rh_engine_device(engine, (rh_device_id){j->culprit}), RH_DEVICE_FROZEN));
    }
    for (int rank = 0; rank < j->size; rank++)
      if (j->ranks[rank].issued < j->ranks[rank].count && !rh_client_is_blocked(r->hosts[rank]))
        ready[count++] = rank;
    if (count == 0)
      return;
    issue(r, ready[below(t, count)], j->end);
    note_finished(r, j->end + 300);
  }
}

job *run_job(trial *t, const job *program, job_fault fault, int attempt) {
  job *j = new_job(t);
  run r = {j};
  *j = *program;
  j->attempt = attempt;
  j->start = FIRST_START + SECOND * 3600 * attempt;
  j->fault = fault;
  j->culprit = (int)below(t, (size_t)j->size);
  open_run(&r);
  run_hosts(t, &r, fault ? plant(t, j) : 0);
  rh_client_close(&r.client);
  rh_context_destroy(r.context);
  bool has_ended = true;
  for (int rank = 0; rank < j->size; rank++)
    has_ended &= j->ranks[rank].finished == j->ranks[rank].count;
  require(has_ended ? fault <= CHANGES : fault != NO_FAULT, "seed %" PRIu64 ": the mock is wrong",
          t->seed);
  j->fault = has_ended ? NO_FAULT : fault;
  j->culprit = has_ended ? -1 : j->culprit;
  return j;
}
