#include "trace/dry_run.h"

typedef struct call_id {
  uint32_t rank;
  uint32_t index; // among its events
} call_id;

typedef RH_VECTOR(call_id) call_list;

enum {
  ON_STREAM,
  ON_COMMUNICATOR,
  QUEUES,
  FEWEST_PRUNED = 1024
};

// A call's neighbours in each of its queues, as indices plus 1, so that 0 is none.
typedef struct links {
  uint32_t previous[QUEUES];
  uint32_t next[QUEUES];
} links;

typedef struct rank_links {
  size_t first; // the index of the first call that takes part
  links *items; // from there on
} rank_links;

typedef struct pass {
  rh_dry_run *run;
  bool takes_settled;
  rh_arena arena;
  rank_links *ranks;
  call_list worklist;
  call_list started; // since the last stall
  size_t prune_at;
} pass;

static bool takes_part(const pass *p, const rh_trace_event *call) {
  return call->match && call->match->is_settled == p->takes_settled;
}

static links *links_of(const pass *p, call_id id) {
  return &p->ranks[id.rank].items[id.index - p->ranks[id.rank].first];
}

// A call comes after the last on its stream, and the last on its communicator.
static rh_status link_calls(pass *p, uint32_t index) {
  const rh_trace_rank *rank = &p->run->trace->ranks[index];
  rh_map latest = {0};
  uint32_t *last[QUEUES] = {0};
  uint64_t queues[QUEUES] = {0}; // that `last` is of, which mostly stay the same
  for (uint32_t i = 0; i < rank->events.count; i++) {
    const rh_trace_event *call = &rank->events.items[i];
    if (!takes_part(p, call))
      continue;
    if (!p->ranks[index].items) {
      p->ranks[index].first = i;
      RH_TRY(RH_NEW(&p->arena, p->ranks[index].items, rank->events.count - i));
    }
    const uint64_t own_queues[QUEUES] = {p->run->interpretation.is_serial ? 0 : call->stream,
                                         (uintptr_t)call->group};
    links *own = links_of(p, (call_id){index, i});
    p->run->calls[index][i] = (rh_call_progress){call->launch & 0x3fffffffU};
    for (size_t q = 0; q < QUEUES; q++) {
      if (!last[q] || queues[q] != own_queues[q])
        RH_TRY(RH_ENSURE(&latest, &p->arena, ((rh_key){q, own_queues[q]}), last[q]));
      queues[q] = own_queues[q];
      own->previous[q] = *last[q];
      if (*last[q])
        links_of(p, (call_id){index, *last[q] - 1})->next[q] = i + 1;
      *last[q] = i + 1;
    }
    if (!own->previous[ON_STREAM] && !own->previous[ON_COMMUNICATOR])
      RH_TRY(RH_PUSH(&p->arena, p->worklist, (call_id){index, i}));
  }
  return RH_OK;
}

// Whether the calls before it have retired. To start, it need not wait for those of its own launch.
static inline bool is_first_in_queues(const pass *p, call_id id, bool to_start) {
  const rh_call_progress *calls = p->run->calls[id.rank];
  const uint32_t *previous = links_of(p, id)->previous;
  for (size_t q = 0; q < QUEUES; q++) {
    const rh_call_progress *before = previous[q] ? &calls[previous[q] - 1] : NULL;
    if (before && !before->has_retired &&
        !(to_start && before->has_started && before->launch == calls[id.index].launch))
      return false;
  }
  return true;
}

// Retired calls cannot widen their launch, so they are taken out whenever the list has doubled.
static rh_status note_started(pass *p, call_id id) {
  if (p->started.count >= p->prune_at) {
    size_t kept = 0;
    for (size_t i = 0; i < p->started.count; i++) {
      const call_id other = p->started.items[i];
      if (!p->run->calls[other.rank][other.index].has_retired)
        p->started.items[kept++] = other;
    }
    p->started.count = kept;
    p->prune_at = 2 * kept + FEWEST_PRUNED;
  }
  return RH_PUSH(&p->arena, p->started, id);
}

static rh_status arrive(pass *p, const rh_trace_match *match) {
  rh_match_progress *progress = &p->run->matches[match->index];
  if (++progress->started < match->expected || match->disagrees ||
      (match->has_missing && p->run->interpretation.blames_missing && !p->takes_settled))
    return RH_OK;
  progress->has_ended = true;
  RH_EACH_MATCHED(call, match) {
    const rh_trace_event *events = p->run->trace->ranks[call->rank].events.items;
    RH_TRY(RH_PUSH(&p->arena, p->worklist, (call_id){call->rank, (uint32_t)(call - events)}));
  }
  return RH_OK;
}

static rh_status advance(pass *p, call_id id) {
  rh_call_progress *progress = &p->run->calls[id.rank][id.index];
  if (progress->has_retired || !is_first_in_queues(p, id, !progress->has_started))
    return RH_OK;
  const rh_trace_match *match = p->run->trace->ranks[id.rank].events.items[id.index].match;
  if (!progress->has_started) {
    progress->has_started = true;
    RH_TRY(note_started(p, id));
    RH_TRY(arrive(p, match));
  } else if (p->run->matches[match->index].has_ended) {
    progress->has_retired = true;
  } else {
    return RH_OK;
  }
  const uint32_t *next = links_of(p, id)->next;
  for (size_t q = 0; q < QUEUES; q++)
    if (next[q] && (q == 0 || next[q] != next[0]))
      RH_TRY(RH_PUSH(&p->arena, p->worklist, (call_id){id.rank, next[q] - 1}));
  return RH_OK;
}

// When nothing can run, each waiting launch takes in the next call, if the source allows that it
// had it. Settled calls always allow it, since they did not hang.
static rh_status widen_launch(pass *p, call_id id) {
  const rh_trace_rank *rank = &p->run->trace->ranks[id.rank];
  const rh_trace_event *events = rank->events.items;
  rh_call_progress *calls = p->run->calls[id.rank];
  if (calls[id.index].has_retired || !links_of(p, id)->next[ON_STREAM])
    return RH_OK;
  const uint32_t next = links_of(p, id)->next[ON_STREAM] - 1;
  const bool may_join = events[next].may_join && !p->run->interpretation.is_ungrouped;
  if (calls[next].launch == calls[id.index].launch || !(may_join || p->takes_settled))
    return RH_OK;
  for (uint32_t between = id.index + 1; between < next; between++)
    if (takes_part(p, &events[between]))
      return RH_OK;
  for (uint32_t i = next; i < rank->events.count && events[i].launch == events[next].launch; i++)
    calls[i].launch = calls[id.index].launch;
  return RH_PUSH(&p->arena, p->worklist, (call_id){id.rank, next});
}

static rh_status run_pass(pass *p) {
  const rh_trace *trace = p->run->trace;
  RH_TRY(RH_NEW(&p->arena, p->ranks, trace->rank_count));
  for (size_t i = 0; i < trace->matches.count; i++)
    if (trace->matches.items[i]->is_settled == p->takes_settled)
      p->run->matches[trace->matches.items[i]->index] = (rh_match_progress){0};
  for (uint32_t i = 0; i < trace->rank_count; i++)
    RH_TRY(link_calls(p, i));
  while (p->worklist.count) {
    while (p->worklist.count)
      RH_TRY(advance(p, p->worklist.items[--p->worklist.count]));
    for (size_t i = 0; i < p->started.count; i++)
      RH_TRY(widen_launch(p, p->started.items[i]));
    p->started.count = 0;
  }
  return RH_OK;
}

static rh_status run_matches(rh_dry_run *run, bool takes_settled) {
  pass p = {run, takes_settled};
  const rh_status status = run_pass(&p);
  rh_arena_free(&p.arena);
  return status;
}

rh_status rh_dry_run_unsettled(rh_dry_run *run, rh_interpretation interpretation) {
  const rh_trace *trace = run->trace;
  if (!run->calls) {
    RH_TRY(RH_NEW(trace->arena, run->matches, trace->matches.count));
    RH_TRY(RH_NEW(trace->arena, run->calls, trace->rank_count));
    for (uint32_t i = 0; i < trace->rank_count; i++)
      RH_TRY(RH_NEW(trace->arena, run->calls[i], trace->ranks[i].events.count));
  }
  run->interpretation = interpretation;
  return run_matches(run, false);
}

rh_status rh_dry_run_settled(rh_dry_run *run) {
  return run_matches(run, true);
}

const rh_trace_event *rh_dry_run_stuck_call(const rh_dry_run *run, uint32_t rank) {
  const rh_trace_rank *own = &run->trace->ranks[rank];
  for (size_t i = 0; i < own->events.count; i++)
    if (rh_dry_run_is_stuck(run, &own->events.items[i]))
      return &own->events.items[i];
  return NULL;
}

void rh_dry_run_drop_open(const rh_dry_run *run) {
  rh_trace *trace = run->trace;
  for (size_t i = 0; i < trace->matches.count; i++)
    if (rh_dry_run_is_open(run, trace->matches.items[i]))
      rh_trace_match_drop(trace->matches.items[i]);
  rh_trace_prune_matches(trace);
}
