#include "trace/dry_run.h"

typedef RH_VECTOR(const rh_trace_event *) call_list;

enum {
  ON_STREAM,
  ON_COMMUNICATOR,
  QUEUES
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
} pass;

static bool takes_part(const pass *p, const rh_trace_event *call) {
  return call->match && call->match->is_settled == p->takes_settled;
}

static const rh_trace_event *events_of(const pass *p, uint32_t rank) {
  return p->run->trace->ranks[rank].events.items;
}

static links *links_of(const pass *p, const rh_trace_event *call) {
  const rank_links *rank = &p->ranks[call->rank];
  return &rank->items[(size_t)(call - events_of(p, call->rank)) - rank->first];
}

// A call comes after the last on its stream, and the last on its communicator.
static rh_status link_calls(pass *p, uint32_t index) {
  const rh_trace_rank *rank = &p->run->trace->ranks[index];
  rh_map latest = {0};
  for (uint32_t i = 0; i < rank->events.count; i++) {
    const rh_trace_event *call = &rank->events.items[i];
    if (!takes_part(p, call))
      continue;
    if (!p->ranks[index].items) {
      p->ranks[index].first = i;
      RH_TRY(RH_NEW(&p->arena, p->ranks[index].items, rank->events.count - i));
    }
    const rh_key queues[QUEUES] = {{.low = p->run->interpretation.is_serial ? 0 : call->stream},
                                   rh_key_of(call->group, 0)};
    links *own = links_of(p, call);
    p->run->calls[index][i] = (rh_call_progress){call->launch & 0x3fffffffU};
    for (size_t q = 0; q < QUEUES; q++) {
      uint32_t *last;
      RH_TRY(RH_ENSURE(&latest, &p->arena, queues[q], last));
      own->previous[q] = *last;
      if (*last)
        links_of(p, &rank->events.items[*last - 1])->next[q] = i + 1;
      *last = i + 1;
    }
    if (!own->previous[ON_STREAM] && !own->previous[ON_COMMUNICATOR])
      RH_TRY(RH_PUSH(&p->arena, p->worklist, call));
  }
  return RH_OK;
}

// Whether the calls before it have retired. To start, it need not wait for those of its own launch.
static bool is_first_in_queues(const pass *p, const rh_trace_event *call, bool to_start) {
  const uint32_t *previous = links_of(p, call)->previous;
  const uint32_t launch = rh_dry_run_progress(p->run, call)->launch;
  for (size_t q = 0; q < QUEUES; q++) {
    const rh_call_progress *before =
        previous[q] ? &p->run->calls[call->rank][previous[q] - 1] : NULL;
    if (before && !before->has_retired &&
        !(to_start && before->has_started && before->launch == launch))
      return false;
  }
  return true;
}

static rh_status start(pass *p, const rh_trace_event *call) {
  const rh_trace_match *match = call->match;
  rh_match_progress *progress = &p->run->matches[match->index];
  rh_dry_run_progress(p->run, call)->has_started = true;
  RH_TRY(RH_PUSH(&p->arena, p->started, call));
  if (++progress->started < match->expected || match->disagrees ||
      (match->has_missing && p->run->interpretation.blames_missing && !p->takes_settled))
    return RH_OK;
  progress->has_ended = true;
  RH_EACH_MATCHED(matched, match)
    RH_TRY(RH_PUSH(&p->arena, p->worklist, matched));
  return RH_OK;
}

static rh_status advance(pass *p, const rh_trace_event *call) {
  rh_call_progress *progress = rh_dry_run_progress(p->run, call);
  if (!progress->has_started && is_first_in_queues(p, call, true))
    RH_TRY(start(p, call));
  else if (!progress->has_retired && p->run->matches[call->match->index].has_ended &&
           is_first_in_queues(p, call, false))
    progress->has_retired = true;
  else
    return RH_OK;
  const uint32_t *next = links_of(p, call)->next;
  for (size_t q = 0; q < QUEUES; q++)
    if (next[q])
      RH_TRY(RH_PUSH(&p->arena, p->worklist, &events_of(p, call->rank)[next[q] - 1]));
  return RH_OK;
}

// When nothing can run, each waiting launch takes in the next call, if the source allows that it
// had it. Settled calls always allow it, since they did not hang.
static rh_status widen_launch(pass *p, const rh_trace_event *call) {
  const rh_trace_rank *rank = &p->run->trace->ranks[call->rank];
  const rh_call_progress *progress = rh_dry_run_progress(p->run, call);
  const uint32_t after = links_of(p, call)->next[ON_STREAM];
  if (progress->has_retired || !after)
    return RH_OK;
  const rh_trace_event *next = &rank->events.items[after - 1];
  if (rh_dry_run_progress(p->run, next)->launch == progress->launch ||
      !(next->may_join || p->takes_settled))
    return RH_OK;
  for (const rh_trace_event *between = call + 1; between < next; between++)
    if (takes_part(p, between))
      return RH_OK;
  for (const rh_trace_event *joined = next;
       joined <= rh_last_event(rank) && joined->launch == next->launch; joined++)
    rh_dry_run_progress(p->run, joined)->launch = progress->launch;
  return RH_PUSH(&p->arena, p->worklist, next);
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
