#include "sweep/ranks.h"

#include <assert.h>
#include <poll.h>

#include "sweep/event_log.h"
#include "sweep/series.h"
#include "workers/mpi_relay.h"

// Finished members wait for their turn in rank 0's memory.
enum {
  MOST_AHEAD_A_RANK = 4
};

typedef struct entry {
  struct entry *next;
  rh_member member;
  FILE *stream; // it fills `log`, and is NULL once the member has run
  char *log;
  size_t size; // 0 if the member is left for rank 0 to run in its turn
} entry;

typedef struct leader {
  const rh_mpi *mpi;
  rh_member_walk walk;
  rh_store *store;
  rh_event_listener listener;
  rh_store scratch;
  rh_arena arena;
  RH_VECTOR(int) idle; // ranks
  entry **given;       // by rank
  entry *first, **end;
  size_t count;
} leader;

// Some fabrics forbid a fork after MPI has started, so a rank runs its members itself.
static void run_into_log(const rh_sweep *sweep, rh_store *scratch, rh_store *store, entry *e) {
  FILE *stream = open_memstream(&e->log, &e->size);
  const bool is_whole = stream &&
                        (scratch->db || rh_succeeds(rh_scratch_store_open(scratch, store))) &&
                        rh_succeeds(rh_event_log_series(sweep, &e->member, scratch, stream));
  if (!stream || fclose(stream) != 0 || !is_whole)
    e->size = 0;
}

// All zero stands for inputs that cannot be shared.
static rh_key inputs_of(const rh_sweep *sweep) {
  rh_key digest;
  return sweep && rh_sweep_digest_inputs(sweep, &digest) ? digest : (rh_key){0};
}

static rh_status gather_offers(leader *l) {
  const rh_key inputs = inputs_of(l->walk.sweep);
  for (int rank = 1; rank < l->mpi->size; rank++) {
    rh_message *offer;
    RH_TRY(rh_launcher_await(l->mpi, RH_MESSAGE_OFFER, &offer));
    const bool is_alike = inputs.low && memcmp(offer->payload, &inputs, sizeof inputs) == 0;
    const int sender = (int)offer->worker;
    free(offer);
    if (is_alike)
      RH_TRY(RH_PUSH(&l->arena, l->idle, sender));
  }
  return RH_OK;
}

static rh_status take_in(leader *l, const rh_message *message) {
  entry *e = l->given[message->worker];
  if (!e)
    return RH_OK;
  if (message->kind == RH_MESSAGE_EVENTS)
    return fwrite(message->payload, 1, message->size, e->stream) == message->size
               ? RH_OK
               : RH_OUT_OF_MEMORY;
  assert(message->kind == RH_MESSAGE_MEMBER_DONE);
  const bool is_whole = fclose(e->stream) == 0;
  e->stream = NULL;
  l->given[message->worker] = NULL;
  return is_whole ? RH_PUSH(&l->arena, l->idle, (int)message->worker) : RH_OUT_OF_MEMORY;
}

static rh_status hand_out_member(leader *l) {
  entry *e = calloc(1, sizeof *e);
  RH_TRY(rh_allocated(e));
  *l->end = e;
  l->end = &e->next;
  l->count++;
  RH_TRY(rh_member_walk_take(&l->walk, &e->member));
  if (!e->member.scenario || (!l->idle.count && e == l->first))
    return RH_OK;
  if (!l->idle.count) {
    run_into_log(l->walk.sweep, &l->scratch, l->store, e);
    return RH_OK;
  }
  const int rank = l->idle.items[--l->idle.count];
  l->given[rank] = e;
  RH_TRY(rh_allocated(e->stream = open_memstream(&e->log, &e->size)));
  return rh_launcher_send(l->mpi, rank, RH_MESSAGE_MEMBER, &e->member.number,
                          sizeof e->member.number);
}

static void drop_first(leader *l) {
  entry *e = l->first;
  l->first = e->next;
  l->end = l->first ? l->end : &l->first;
  l->count--;
  if (e->stream)
    fclose(e->stream);
  free(e->log);
  rh_member_release(&e->member);
  free(e);
}

static rh_status tell_first(leader *l) {
  entry *e = l->first;
  rh_log_reader reader = {&e->member, l->store, l->listener};
  RH_TRY(e->size ? rh_event_log_read(&reader, e->log, e->size)
                 : rh_series_run(l->walk.sweep, &e->member, l->store, l->listener));
  assert(!e->size || reader.has_ended);
  drop_first(l);
  return RH_OK;
}

// Rank 0 keeps the others busy before it records, and records before it runs a member itself.
static rh_status take_step(leader *l) {
  rh_message *message;
  rh_status status = rh_launcher_receive(l->mpi, &message);
  if (message || rh_failed(status)) {
    status = rh_failed(status) ? status : take_in(l, message);
    free(message);
    return status;
  }
  const bool can_tell = l->first && !l->first->stream;
  const bool has_room =
      rh_member_walk_has_more(&l->walk) && l->count < MOST_AHEAD_A_RANK * (size_t)l->mpi->size;
  if (has_room && (l->idle.count || !can_tell))
    return hand_out_member(l);
  if (can_tell)
    return tell_first(l);
  poll(NULL, 0, 1);
  return RH_OK;
}

rh_status rh_sweep_lead_ranks(const rh_mpi *mpi, const rh_sweep *sweep, rh_store *store,
                              rh_event_listener listener) {
  leader l = {mpi, {sweep}, store, listener, .end = &l.first};
  rh_status status =
      rh_allocated(l.given = rh_arena_allocate(&l.arena, (size_t)mpi->size, sizeof(entry *)));
  if (!rh_failed(status) && rh_sweep_most_members(sweep) > 1)
    status = gather_offers(&l);
  while (!rh_failed(status) && (l.first || rh_member_walk_has_more(&l.walk)))
    status = take_step(&l);
  while (l.first)
    drop_first(&l);
  rh_member_walk_end(&l.walk);
  rh_store_close(&l.scratch);
  rh_arena_free(&l.arena);
  return status;
}

// Whatever keeps this rank from running the member leaves it to rank 0.
static rh_status serve_member(const rh_mpi *mpi, rh_member_walk *walk, rh_store *scratch,
                              rh_store *store, uint64_t number) {
  entry e = {0};
  while (walk->next.number <= number && rh_member_walk_has_more(walk)) {
    if (rh_succeeds(rh_member_walk_take(walk, &e.member)) && e.member.number == number)
      run_into_log(walk->sweep, scratch, store, &e);
    rh_member_release(&e.member);
  }
  rh_status status = RH_OK;
  for (size_t sent = 0; !rh_failed(status) && sent < e.size; sent += RH_LARGEST_PART)
    status = rh_launcher_send(mpi, 0, RH_MESSAGE_EVENTS, e.log + sent,
                              RH_MIN_OF(e.size - sent, RH_LARGEST_PART));
  free(e.log);
  return rh_failed(status) ? status : rh_launcher_send(mpi, 0, RH_MESSAGE_MEMBER_DONE, NULL, 0);
}

rh_status rh_sweep_serve(const rh_mpi *mpi, const rh_sweep *sweep, rh_store *store) {
  const rh_key inputs = inputs_of(sweep);
  rh_member_walk walk = {sweep};
  rh_store scratch = {0};
  rh_status status = rh_launcher_send(mpi, 0, RH_MESSAGE_OFFER, &inputs, sizeof inputs);
  for (bool has_ended = !sweep; !has_ended && !rh_failed(status);) {
    rh_message *message;
    uint64_t number;
    status = rh_launcher_await(mpi, RH_MESSAGE_NONE, &message);
    has_ended = rh_failed(status) || message->kind == RH_MESSAGE_END;
    if (!has_ended) {
      memcpy(&number, message->payload, sizeof number);
      status = serve_member(mpi, &walk, &scratch, store, number);
    }
    free(message);
  }
  rh_member_walk_end(&walk);
  rh_store_close(&scratch);
  return status;
}
