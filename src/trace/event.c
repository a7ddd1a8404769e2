#include "trace/event.h"

#include "base/arena.h"
#include "runtime/thunks/classes.h"

const char *rh_call_name(const rh_call_signature *signature) {
  static const char *const variants[] = {[RH_CALL_BARRIER] = "barrier",
                                         [RH_CALL_INIT] = "init",
                                         [RH_CALL_UNKNOWN] = "call",
                                         [RH_CALL_GATHER] = "gather",
                                         [RH_CALL_SCATTER] = "scatter"};
  return signature->variant ? variants[signature->variant] : rh_thunk_kind_name(signature->kind);
}

bool rh_call_reduces(const rh_call_signature *signature) {
  const rh_thunk_kind kind = signature->kind;
  return signature->variant == RH_CALL_PLAIN &&
         (kind == RH_THUNK_ALL_REDUCE || kind == RH_THUNK_REDUCE_SCATTER ||
          kind == RH_THUNK_REDUCE);
}

bool rh_call_has_blocks(const rh_call_signature *signature) {
  const rh_thunk_kind kind = signature->kind;
  return kind == RH_THUNK_ALL_GATHER || kind == RH_THUNK_REDUCE_SCATTER ||
         kind == RH_THUNK_ALL_TO_ALL || signature->variant == RH_CALL_GATHER ||
         signature->variant == RH_CALL_SCATTER;
}

// Returns one rank's share of a gather or a scatter, or 0. The root's other side has all shares.
static uint64_t share_of(const rh_call_signature *s) {
  if (s->variant != RH_CALL_GATHER && s->variant != RH_CALL_SCATTER)
    return 0;
  return s->in && s->out ? RH_MIN_OF(s->in, s->out) : s->in + s->out;
}

bool rh_call_signatures_agree(const rh_call_signature *a, const rh_call_signature *b) {
  const bool are_messages = rh_is_message(a->kind) && rh_is_message(b->kind);
  if (a == b || a->variant == RH_CALL_UNKNOWN || b->variant == RH_CALL_UNKNOWN)
    return true;
  if (!are_messages && (a->kind != b->kind || a->variant != b->variant || a->root != b->root))
    return false;
  if (a->is_untyped || b->is_untyped)
    return a->is_uneven || b->is_uneven || a->count == b->count;
  if (share_of(a) && share_of(b) && share_of(a) != share_of(b))
    return false;
  if (a->is_uneven || b->is_uneven)
    return !a->count || !b->count || rh_type_size(a->type) == rh_type_size(b->type);
  if (rh_call_reduces(a))
    return a->count == b->count && a->type == b->type && a->op == b->op;
  return a->count * rh_type_size(a->type) == b->count * rh_type_size(b->type);
}
