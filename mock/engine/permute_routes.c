#include "mock/engine/permute_routes.h"

#include <inttypes.h>

#include "runtime/job/site.h"

rh_ragged_entry rh_ragged_entry_of(const rh_match *match, uint32_t rank, uint64_t entry) {
  const int64_t *const *tables = match->calls[rank]->operands->extra->tables;
  return (rh_ragged_entry){
      (uint32_t)(entry / match->signature.count), tables[RH_RAGGED_INPUT_OFFSETS][entry],
      tables[RH_RAGGED_OUTPUT_OFFSETS][entry], tables[RH_RAGGED_SEND_SIZES][entry]};
}

static rh_status check_fit(const rh_call *sender, const char *which, int64_t offset, int64_t count,
                           uint64_t room) {
  if (count == 0 || (count > 0 && offset >= 0 && (uint64_t)offset + (uint64_t)count <= room))
    return RH_OK;
  return rh_site_blame(RH_FAIL(RH_OUT_OF_RANGE,
                               "a piece of size %" PRId64 " at offset %" PRId64
                               " is out of range: %s has %" PRIu64,
                               count, offset, which, room),
                       sender->op.site, sender->op.device);
}

static rh_status check_ragged(rh_engine *engine, const rh_match *match) {
  const uint64_t per_rank = match->signature.count;
  for (uint32_t rank = 0; rank < match->size; rank++) {
    rh_call *sender = match->calls[rank];
    sender->op.bytes = 0;
    for (uint64_t entry = 0; entry < match->size * per_rank; entry++) {
      const rh_ragged_entry piece = rh_ragged_entry_of(match, rank, entry);
      const rh_call *receiver = match->calls[piece.target];
      const int64_t awaited =
          receiver->operands->extra
              ->tables[RH_RAGGED_RECV_SIZES][rank * per_rank + entry % per_rank];
      if (awaited != piece.count) {
        RH_NOTIFY(engine, sizes_differ, sender, piece.count, receiver, awaited);
        return RH_OK;
      }
      RH_TRY(check_fit(sender, "'in'", piece.from, piece.count, sender->operands->in.count));
      RH_TRY(check_fit(sender, rh_format("the 'out' of device %d", receiver->op.device.value).text,
                       piece.to, piece.count, receiver->operands->out.count));
      sender->op.bytes += (uint64_t)piece.count * rh_type_size(match->signature.type);
    }
  }
  return RH_OK;
}

// Leaves each call's `source` at the call that sends to it.
static rh_status check_permute(const rh_match *match) {
  for (uint32_t rank = 0; rank < match->size; rank++) {
    rh_call *sender = match->calls[rank];
    rh_call *receiver = sender->peer.value < 0
                            ? NULL
                            : match->calls[rh_position_of_peer(sender->communicator,
                                                               RH_THUNK_PERMUTE, sender->peer)];
    if (receiver && receiver->source)
      return rh_site_blame(
          RH_FAIL(RH_INVALID_ARGUMENT, "rank %d is the target of both rank %d and rank %u",
                  sender->peer.value, receiver->source->communicator->base.rank.value, rank),
          sender->op.site, sender->op.device);
    if (receiver)
      receiver->source = sender;
  }
  return RH_OK;
}

// A fold has looked at the routes of each permute, and not at those of several together.
static rh_status check_one_exchange(const rh_fold *fold, const rh_match *match) {
  const uint32_t first = fold->exchange_of[match->calls[0]->op.site.thunk->info.index];
  for (uint32_t i = 1; i < match->size; i++)
    if (fold->exchange_of[match->calls[i]->op.site.thunk->info.index] != first)
      return RH_FAIL(RH_UNIMPLEMENTED, "a fold cannot follow permutes of different thunks");
  return RH_OK;
}

rh_status rh_permute_routes_check(rh_engine *engine, const rh_match *match) {
  if (engine->state.fold)
    RH_TRY(check_one_exchange(engine->state.fold, match));
  return match->signature.kind == RH_THUNK_PERMUTE ? check_permute(match)
                                                   : check_ragged(engine, match);
}
