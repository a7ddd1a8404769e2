#include "diagnose/pattern_break.h"

enum {
  SHORTEST_CONTEXT = 3,
  LONGEST_CONTEXT = 32,
  FARTHEST_BACK = 4096
};

static bool is_alike(const rh_trace_event *a, const rh_trace_event *b) {
  return a->group == b->group && a->signature->kind == b->signature->kind &&
         a->signature->variant == b->signature->variant && a->signature->root == b->signature->root;
}

bool rh_breaks_pattern(const rh_trace *trace, const rh_trace_event *call, bool compares_sizes) {
  const rh_trace_event *calls = trace->ranks[call->rank].events.items;
  const size_t now = (size_t)(call - calls);
  size_t best = 0;
  bool has_precedent = false, has_repeated = false;
  for (size_t then = now; then-- > 1 && now - then < FARTHEST_BACK;) {
    size_t context = 0;
    while (context < RH_MIN_OF(then, LONGEST_CONTEXT) &&
           calls[then - 1 - context].group == calls[now - 1 - context].group &&
           calls[then - 1 - context].signature == calls[now - 1 - context].signature)
      context++;
    const bool is_same = is_alike(&calls[then], call) &&
                         (!compares_sizes || calls[then].signature == call->signature);
    if (context >= best)
      has_precedent = is_same || (context == best && has_precedent);
    // A few calls in a row come again by chance. A pattern is a whole step that came again.
    has_repeated |= context >= RH_MAX_OF(SHORTEST_CONTEXT, RH_MIN_OF(now - then, LONGEST_CONTEXT));
    best = RH_MAX_OF(best, context);
  }
  return has_repeated && !has_precedent;
}
