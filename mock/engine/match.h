// Which calls meet. The nth collective that each rank starts on a communicator meets the others'
// nth. A send meets the earliest receive of its peer that names it. Nothing else is looked at, as
// in NCCL.
#ifndef RH_MOCK_ENGINE_MATCH_H
#define RH_MOCK_ENGINE_MATCH_H

#include "mock/engine/call.h"

struct rh_match {
  rh_task end;
  rh_virtual_clique *clique;
  rh_signature signature; // of the first to arrive; a pair's kind is RH_THUNK_SEND
  bool disagrees;
  bool is_mixed; // its calls come from several thunks
  bool has_operands;
  bool is_abandoned; // it is known that each rank that is missing has aborted or is lost
  uint32_t size;
  uint32_t arrived;
  rh_nanoseconds duration; // the longest that any of its calls was given, or RH_NEVER
  const rh_call *latest;   // the last call to start
  void *model;             // for the model's own use
  uint32_t memory_share;   // likewise
  rh_call *calls[];        // by position, or a send and its receive; NULL for those yet to start
};

// The call has started. If it is the last of its match, the match is timed and scheduled.
rh_status rh_match_arrive(rh_engine *engine, rh_call *call);

// Times and schedules a complete match, unless it has lost a device.
rh_status rh_match_begin(rh_engine *engine, rh_match *match);

// Moves the data and finishes the calls. The task is the match's `end`.
rh_status rh_match_end(rh_engine *engine, rh_task *task);

// Ends the calls of an aborted communicator that wait for others, with their outputs unwritten.
rh_status rh_match_withdraw(rh_engine *engine, rh_virtual_communicator *communicator);

// How many transfers of the job the match stands for. It is complete.
static inline uint32_t rh_match_weight(const rh_engine *engine, const rh_match *match) {
  const rh_fold *fold = engine->state.fold;
  if (!fold)
    return 1;
  const rh_fold_member *member = match->calls[0]->communicator->member;
  return match->signature.kind == RH_THUNK_SEND ? fold->classes.items[member->class_number].size
                                                : member->group->size;
}

// A receive's kind counts as a send's.
bool rh_signatures_agree(const rh_signature *a, const rh_signature *b);

#endif
