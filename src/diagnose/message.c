#include "diagnose/message.h"

#include <inttypes.h>
#include <string.h>

#include "diagnose/wait_groups.h"
#include "runtime/thunks/classes.h"

enum {
  MOST_CULPRITS = 3,
  MOST_HOSTS = 4,
  MOST_WAITS = 5,
  MOST_HOPS = 6,
  MOST_COUNTS = 3,
  MOST_NODES = 16 // of the wait graph
};

typedef struct writer {
  const rh_diagnosis *diagnosis;
  rh_trace *trace;
  rh_diagnosis_message *message;
  rh_string_builder text;
  rh_waits waits;
  uint32_t cycle_start; // a rank
} writer;

// Gives "all_reduce #5 on group 3 (dp)" or "send to rank 2 on group 0".
static rh_short_string name_call(const rh_trace_event *call, const rh_call_signature *signature) {
  const rh_trace_group *group = call->group;
  rh_short_string which = {""};
  if (rh_event_is_message(call) && signature->root < group->members.count)
    which = rh_format(" %s rank %u", signature->kind == RH_THUNK_SEND ? "to" : "from",
                      rh_event_peer(call));
  else if (call->sequence && !group->is_renumbered)
    which = rh_format(" #%" PRIu64, call->sequence);
  const rh_short_string name =
      rh_format("%s%s %s %s%s", rh_call_name(signature), which.text,
                signature->variant == RH_CALL_INIT ? "of" : "on", group->name,
                group->description ? rh_format(" (%s)", group->description).text : "");
  return rh_one_line(name.text);
}

static void add_call(rh_string_builder *text, const rh_trace_event *call) {
  const rh_call_signature *signature =
      call->signature->variant == RH_CALL_UNKNOWN && call->match && !call->match->disagrees
          ? call->match->usual
          : call->signature;
  rh_append(text, "%s", name_call(call, signature).text);
  if (signature->count && signature->is_untyped)
    rh_append(text, ", %" PRIu64 " element%s", signature->count, rh_plural(signature->count));
  else if (signature->count)
    rh_append(text, ", %" PRIu64 " x %s", signature->count, rh_type_name(signature->type));
  if (signature->op != RH_SUM)
    rh_append(text, ", %s", rh_reduction_name(signature->op));
  if (signature->root && !rh_event_is_message(call))
    rh_append(text, ", root %u", signature->root);
  if (call->location)
    rh_append(text, ", at %s", rh_one_line(call->location).text);
}

static rh_status add_cycle(writer *w) {
  bool *is_seen;
  uint32_t start = (uint32_t)w->diagnosis->culprits.items[0].value;
  RH_TRY(RH_NEW(w->trace->arena, is_seen, w->trace->rank_count));
  for (; !is_seen[start]; start = rh_waits_next_in_cycle(w->diagnosis, &w->waits, start))
    is_seen[start] = true;
  size_t hops = 0;
  w->cycle_start = start;
  rh_append(&w->text, "wait cycle: ");
  for (uint32_t rank = start; hops == 0 || rank != start;
       rank = rh_waits_next_in_cycle(w->diagnosis, &w->waits, rank))
    if (hops++ < MOST_HOPS)
      rh_append(&w->text, "rank %u -> ", rank);
  if (hops > MOST_HOPS)
    rh_append(&w->text, "%zu more -> ", hops - MOST_HOPS);
  rh_append(&w->text, "rank %u", start);
  return RH_OK;
}

static const char *difference_of(const rh_trace_match *match) {
  const rh_trace_event *odd = match->calls;
  while (odd->next_in_match && rh_call_signatures_agree(odd->signature, match->usual))
    odd = odd->next_in_match;
  const rh_call_signature *a = odd->signature, *b = match->usual;
  if ((a->kind != b->kind || a->variant != b->variant) && !rh_is_message(a->kind))
    return "kind";
  if (a->count != b->count && (!a->is_uneven || a->type == b->type))
    return "count";
  return a->type != b->type ? "type" : a->op != b->op ? "op" : "root";
}

static rh_status add_mismatch(writer *w) {
  const rh_trace_match *match = w->diagnosis->mismatch;
  rh_append(&w->text, "matched calls on %s differ in %s", rh_one_line(match->group->name).text,
            difference_of(match));
  return rh_waits_gather_versions(w->diagnosis, &w->waits);
}

rh_short_string rh_format_place(const rh_fact *fact) {
  return rh_one_line(rh_format("%s%s", fact->path ? fact->path : "the input",
                               fact->line ? rh_format(":%u", fact->line).text : "")
                         .text);
}

static void add_report(writer *w) {
  const rh_fact *fact = w->diagnosis->reported;
  const rh_device_set *culprits = &w->diagnosis->culprits;
  const char *text = fact->text                     ? fact->text
                     : fact->kind == RH_FACT_FAILED ? "an error"
                                                    : "does not answer";
  const rh_short_string who =
      fact->rank == RH_NONE ? rh_format("a process") : rh_format("rank %u", fact->rank);
  if (fact->kind == RH_FACT_FAILED)
    rh_append(&w->text, "%s failed: %.400s", who.text, text);
  else
    rh_append(&w->text, "%s %s%s", who.text, rh_one_line(text).text,
              culprits->count > 1 ? ", and so do others" : "");
}

// Returns the call that is nearest to the cause, or NULL.
static const rh_trace_event *nearest_call(const writer *w) {
  const rh_diagnosis *d = w->diagnosis;
  const rh_trace_event *near = w->waits.all.count ? w->waits.all.items[0]->call : NULL;
  for (size_t i = w->waits.all.count; d->cause == RH_CAUSE_ABSENT && i-- > 0;)
    if (w->waits.all.items[i]->is_near && w->waits.all.items[i]->awaited.count)
      near = w->waits.all.items[i]->call;
  for (size_t i = d->culprits.count; d->cause == RH_CAUSE_UNFINISHED && i-- > 0;) {
    const rh_trace_event *own = rh_current_call(d, (uint32_t)d->culprits.items[i].value);
    near = own ? own : near;
  }
  return near;
}

static rh_status add_cause(writer *w) {
  const rh_diagnosis *d = w->diagnosis;
  const rh_short_string culprits =
      d->culprits.count ? rh_format_ranks(&d->culprits) : rh_format("the ranks");
  const rh_trace_event *near = nearest_call(w);
  const rh_short_string call = near ? name_call(near, near->match->usual) : rh_format("the last");
  bool is_shared = true;
  for (size_t i = 0; near && i < d->culprits.count; i++) {
    const rh_trace_event *own = rh_current_call(d, (uint32_t)d->culprits.items[i].value);
    is_shared &= own && own->match == near->match;
  }
  w->message->source = near ? near->location : NULL;
  if (d->reported)
    add_report(w);
  else if (d->cause == RH_CAUSE_CYCLE)
    return add_cycle(w);
  else if (d->cause == RH_CAUSE_MISMATCH)
    return add_mismatch(w);
  else if (d->cause == RH_CAUSE_MISSING && w->trace->source->is_sparse)
    rh_append(&w->text, "%s reported no wait, while others wait in %s", culprits.text, call.text);
  else if (d->cause == RH_CAUSE_MISSING)
    rh_append(&w->text, "%s left no readable %s, and nothing else explains why the job stopped",
              culprits.text, w->trace->source->file_noun);
  else if (near && d->cause == RH_CAUSE_ABSENT)
    rh_append(&w->text, "%s never arrived for %s%s", culprits.text,
              rh_event_is_message(near) ? rh_format("rank %u's ", near->rank).text : "", call.text);
  else if (near && !is_shared && near->match->is_settled)
    rh_append(&w->text, "%s never finished calls that the other members did", culprits.text);
  else if (near)
    rh_append(
        &w->text, "all calls match, but %s never finished %s", culprits.text,
        is_shared
            ? name_call(near, rh_event_is_message(near) ? near->signature : near->match->usual).text
            : "theirs");
  else
    rh_append(&w->text, "all calls match, but one timed out, and %s never finished", culprits.text);
  return RH_OK;
}

static rh_status add_hosts(writer *w) {
  const rh_device_set *culprits = &w->diagnosis->culprits;
  rh_trace_texts *hosts = &w->message->hosts;
  rh_map seen = {0};
  const rh_fact *reported = w->diagnosis->reported;
  if (!culprits->count && reported && reported->host) {
    rh_append(&w->text, "\n  culprit: a process on %s", rh_one_line(reported->host).text);
    return RH_PUSH(w->trace->arena, *hosts, reported->host);
  }
  if (rh_is_tied_hang(w->diagnosis))
    rh_append(&w->text, "\n  no side has a majority, and nothing shows which is wrong");
  if (!culprits->count || rh_is_tied_hang(w->diagnosis))
    return RH_OK;
  rh_append(&w->text, "\n  %s%s: %s", w->diagnosis->doubt ? "suspect" : "culprit",
            rh_plural(culprits->count), rh_format_ranks(culprits).text);
  for (size_t i = 0; i < culprits->count; i++) {
    const char *host = w->trace->ranks[culprits->items[i].value].host;
    if (!host || rh_map_get(&seen, rh_key_of_text(host)))
      continue;
    RH_TRY(rh_map_put(&seen, w->trace->arena, rh_key_of_text(host), w));
    RH_TRY(RH_PUSH(w->trace->arena, *hosts, host));
    if (hosts->count <= MOST_HOSTS)
      rh_append(&w->text, "%s%s", hosts->count == 1 ? ", on " : ", ", rh_one_line(host).text);
  }
  if (hosts->count > MOST_HOSTS)
    rh_append(&w->text, " and %zu more hosts", hosts->count - MOST_HOSTS);
  return RH_OK;
}

// Says how far a rank came, of which only counts are left.
static bool add_counts(writer *w, uint32_t rank) {
  size_t shown = 0, hidden = 0;
  const rh_trace_event *near = nearest_call(w);
  for (size_t g = 0; g <= w->trace->groups.count; g++) {
    const rh_trace_group *first = near ? near->group : NULL;
    const rh_trace_group *group = g ? w->trace->groups.items[g - 1] : first;
    for (size_t i = 0; group && (!g || group != first) && i < group->members.count; i++) {
      const rh_trace_member *member = &group->members.items[i];
      if (member->rank != rank || member->finished < 2)
        continue;
      if (shown == MOST_COUNTS)
        hidden++;
      else
        rh_append(&w->text, "%s#%" PRIu64 " on %s", shown++ ? ", " : "it had finished ",
                  member->finished - 1, rh_one_line(group->name).text);
    }
  }
  if (hidden)
    rh_append(&w->text, " and its calls on %zu more", hidden);
  return shown > 0;
}

// Culprits that are in a call have a line among the waits.
static void add_culprits(writer *w) {
  const rh_diagnosis *d = w->diagnosis;
  for (size_t i = 0; i < RH_MIN_OF(d->culprits.count, MOST_CULPRITS); i++) {
    const uint32_t index = (uint32_t)d->culprits.items[i].value;
    const rh_trace_rank *rank = &w->trace->ranks[index];
    const rh_trace_event *call = rh_current_call(d, index);
    if (i == 0 && call && call->location)
      w->message->source = call->location;
    if (rank->doing)
      rh_append(&w->text, "\n  rank %u: was in %s", index, rh_one_line(rank->doing).text);
    if (call || d->cause != RH_CAUSE_ABSENT)
      continue;
    rh_append(&w->text, "%s", rank->doing ? "; " : rh_format("\n  rank %u: ", index).text);
    if (rank->events.count) {
      rh_append(&w->text, "its last %s was ", rank->has_only_active ? "entry" : "call");
      add_call(&w->text, rh_last_event(rank));
    } else if (!add_counts(w, index)) {
      rh_append(&w->text, w->trace->source->is_sparse ? "has not made that call"
                          : rank->is_wrapped          ? "is in no call"
                                                      : "made no call");
    }
    if (rank->has_closed)
      rh_append(&w->text, "; it closed a communicator");
  }
}

static rh_short_string state_of(const rh_diagnosis *d, const rh_stuck_ranks *group) {
  if (group->awaited.count)
    return rh_format("waits for %s", rh_format_ranks(&group->awaited).text);
  return rh_format("is unfinished%s", group->call->match->is_settled ? ", though others finished it"
                                      : d->fronts[group->call->match->index].has_started &&
                                              group->call->state == RH_EVENT_ISSUED
                                          ? ", and not started"
                                          : "");
}

static bool have_common_rank(rh_rank_set few, const rh_device_set *sorted) {
  for (size_t i = 0; i < few.count; i++)
    if (rh_ranks_have(sorted, (uint32_t)few.items[i].value))
      return true;
  return false;
}

// Moves the calls of a cycle to the front, in its order, and returns how many they are.
static size_t lead_with_cycle(writer *w) {
  const rh_diagnosis *d = w->diagnosis;
  rh_stuck_ranks **all = w->waits.all.items;
  size_t placed = 0;
  for (uint32_t rank = w->cycle_start; d->cause == RH_CAUSE_CYCLE && placed < MOST_NODES;
       rank = rh_waits_next_in_cycle(d, &w->waits, rank)) {
    size_t at = placed;
    while (at < w->waits.all.count && !rh_ranks_have(&all[at]->ranks, rank))
      at++;
    if (at == w->waits.all.count)
      break;
    rh_stuck_ranks *next = all[at];
    all[at] = all[placed];
    all[placed++] = next;
  }
  return placed;
}

static rh_status add_graph(writer *w) {
  const rh_diagnosis *d = w->diagnosis;
  rh_arena *arena = w->trace->arena;
  rh_device_set idle = {0};
  const size_t on_cycle = lead_with_cycle(w);
  for (size_t i = 0; i < d->culprits.count; i++)
    if (!rh_current_call(d, (uint32_t)d->culprits.items[i].value))
      RH_TRY(RH_PUSH(arena, idle, d->culprits.items[i]));
  if (idle.count)
    RH_TRY(RH_PUSH(
        arena, w->message->graph,
        (rh_rank_wait){{idle.items, idle.count},
                       NULL,
                       d->cause == RH_CAUSE_MISSING ? "left no sign of life" : "never arrived",
                       .is_cause = true}));
  const size_t first = w->message->graph.count, count = RH_MIN_OF(w->waits.all.count, MOST_NODES);
  for (size_t i = 0; i < count; i++) {
    rh_stuck_ranks *group = w->waits.all.items[i];
    rh_string_builder call = {.arena = arena};
    rh_rank_wait node = {{group->ranks.items, group->ranks.count}};
    node.is_cause = on_cycle ? i < on_cycle : have_common_rank(node.ranks, &d->culprits);
    add_call(&call, group->call);
    RH_TRY(rh_string_finish(&call, &node.call));
    RH_TRY(rh_arena_copy_string(arena, state_of(d, group).text, &node.state));
    RH_TRY(RH_PUSH(arena, w->message->graph, node));
  }
  rh_rank_wait *nodes = w->message->graph.items;
  for (size_t from = first; from < first + count; from++)
    for (size_t to = 0; to < first + count; to++)
      if (to != from &&
          have_common_rank(nodes[to].ranks, &w->waits.all.items[from - first]->awaited))
        nodes[from].awaits |= 1U << to;
  return RH_OK;
}

static void add_waits(writer *w) {
  const bool is_mismatch = w->diagnosis->cause == RH_CAUSE_MISMATCH;
  for (size_t i = 0; i < w->waits.all.count; i++) {
    rh_stuck_ranks *group = w->waits.all.items[i];
    // The last of a mismatch's versions is the majority's, or near it.
    if (i >= MOST_WAITS && !(is_mismatch && i + 1 == w->waits.all.count))
      continue;
    rh_device_set_sort(&group->ranks);
    rh_append(&w->text, "\n  %s: ", rh_format_ranks(&group->ranks).text);
    add_call(&w->text, group->call);
    if (!is_mismatch)
      rh_append(&w->text, ", %s", state_of(w->diagnosis, group).text);
  }
  const size_t shown = (size_t)MOST_WAITS + is_mismatch;
  if (w->waits.all.count > shown)
    rh_append(&w->text, "\n  and %zu more %s", w->waits.all.count - shown,
              is_mismatch ? "versions of the call" : "calls that ranks are stuck in");
  const size_t others = w->diagnosis->waiting.count;
  if (others && w->diagnosis->culprits.count)
    rh_append(&w->text, "\n  %zu other rank%s merely wait%s", others, rh_plural(others),
              others == 1 ? "s" : "");
}

static void add_health(writer *w) {
  const rh_diagnosis *d = w->diagnosis;
  const size_t calls = rh_trace_event_count(w->trace);
  if (calls == 0) {
    rh_append(&w->text,
              d->doubt ? "there are no calls to compare" : "every rank finished all its calls");
    return;
  }
  rh_append(&w->text, "all calls match: %zu on %zu rank%s", calls,
            w->trace->rank_count - d->missing.count,
            rh_plural(w->trace->rank_count - d->missing.count));
  if (d->unfinished.count == 0 && d->missing.count == 0)
    rh_append(&w->text, ", and every rank finished");
  else if (d->unfinished.count && w->trace->source->has_completion)
    rh_append(&w->text, "\n  %s had not finished a call when last seen",
              rh_format_ranks(&d->unfinished).text);
  else if (d->unfinished.count)
    rh_append(&w->text, "\n  %s did not close the communicators of the last calls",
              rh_format_ranks(&d->unfinished).text);
}

static rh_status write_message(const rh_diagnosis *d, rh_diagnosis_message *message) {
  writer w = {d, d->trace, message, {.arena = d->trace->arena}};
  *message = (rh_diagnosis_message){0};
  if (d->cause == RH_CAUSE_NONE) {
    add_health(&w);
    return rh_string_finish(&w.text, &message->message);
  }
  RH_TRY(rh_waits_gather(d, &w.waits));
  RH_TRY(add_cause(&w));
  RH_TRY(add_hosts(&w));
  if (d->reported)
    rh_append(&w.text, "\n  seen at %s", rh_format_place(d->reported).text);
  add_culprits(&w);
  if (d->cause != RH_CAUSE_ERROR)
    add_waits(&w);
  if (d->cause != RH_CAUSE_ERROR && d->cause != RH_CAUSE_MISMATCH)
    RH_TRY(add_graph(&w));
  return rh_string_finish(&w.text, &message->message);
}

rh_status rh_diagnosis_headline(const rh_diagnosis *diagnosis, const char **headline) {
  rh_diagnosis_message message;
  RH_TRY(write_message(diagnosis, &message));
  return rh_allocated(*headline = rh_arena_copy_text(diagnosis->trace->arena, message.message,
                                                     strcspn(message.message, "\n")));
}

rh_status rh_diagnosis_message_write(const rh_diagnosis *diagnosis, rh_diagnosis_message *message) {
  RH_TRY(write_message(diagnosis, message));
  return rh_diagnosis_message_advise(diagnosis, message);
}
