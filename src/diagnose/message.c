#include "diagnose/message.h"

#include <inttypes.h>
#include <string.h>

#include "diagnose/wait_groups.h"
#include "runtime/thunks/classes.h"

enum {
  MOST_CULPRITS = 3,
  MOST_HOSTS = 4,
  MOST_WAITS = 5,
  MOST_HOPS = 6
};

typedef struct writer {
  const rh_diagnosis *diagnosis;
  rh_trace *trace;
  rh_diagnosis_message *message;
  rh_string_builder text;
  rh_waits waits;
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
  const rh_call_signature *signature = call->signature;
  rh_append(text, "%s", name_call(call, signature).text);
  if (signature->count)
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
  if (a->count != b->count && !a->is_uneven)
    return "count";
  return a->type != b->type ? "type" : a->op != b->op ? "op" : "root";
}

static rh_status add_mismatch(writer *w) {
  const rh_trace_match *match = w->diagnosis->mismatch;
  rh_append(&w->text, "matched calls on %s differ in %s", rh_one_line(match->group->name).text,
            difference_of(match));
  return rh_waits_gather_versions(w->diagnosis, &w->waits);
}

static rh_status add_cause(writer *w) {
  const rh_diagnosis *d = w->diagnosis;
  const rh_short_string culprits = rh_format_ranks(&d->culprits);
  const rh_trace_event *near = w->waits.all.count ? w->waits.all.items[0]->call : NULL;
  for (size_t i = w->waits.all.count; d->cause == RH_CAUSE_ABSENT && i-- > 0;)
    if (w->waits.all.items[i]->is_near && w->waits.all.items[i]->awaited.count)
      near = w->waits.all.items[i]->call;
  w->message->source = near ? near->location : NULL;
  if (d->cause == RH_CAUSE_CYCLE)
    return add_cycle(w);
  if (d->cause == RH_CAUSE_MISMATCH)
    return add_mismatch(w);
  if (d->cause == RH_CAUSE_MISSING)
    rh_append(&w->text, "%s left no readable %s, and nothing else explains why the job stopped",
              culprits.text, w->trace->source->file_noun);
  else if (near && d->cause == RH_CAUSE_ABSENT)
    rh_append(&w->text, "%s never arrived for %s%s", culprits.text,
              rh_event_is_message(near) ? rh_format("rank %u's ", near->rank).text : "",
              name_call(near, near->match->usual).text);
  else if (near)
    rh_append(&w->text, "all calls match, but %s never finished %s", culprits.text,
              name_call(near, near->signature).text);
  else
    rh_append(&w->text, "all calls match, but one timed out, and %s never finished", culprits.text);
  return RH_OK;
}

static rh_status add_hosts(writer *w) {
  const rh_device_set *culprits = &w->diagnosis->culprits;
  rh_trace_texts *hosts = &w->message->hosts;
  rh_map seen = {0};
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

// Culprits that are in a call have a line among the waits.
static void add_culprits(writer *w) {
  const rh_diagnosis *d = w->diagnosis;
  for (size_t i = 0; i < RH_MIN_OF(d->culprits.count, MOST_CULPRITS); i++) {
    const uint32_t index = (uint32_t)d->culprits.items[i].value;
    const rh_trace_rank *rank = &w->trace->ranks[index];
    const rh_trace_event *call = rh_current_call(d, index);
    if (i == 0 && call && call->location)
      w->message->source = call->location;
    if (call || d->cause != RH_CAUSE_ABSENT)
      continue;
    rh_append(&w->text, "\n  rank %u: %s", index,
              rank->events.count ? "its last call was " : "made no call");
    if (rank->events.count)
      add_call(&w->text, rh_last_event(rank));
    if (rank->has_closed)
      rh_append(&w->text, "; it closed a communicator");
  }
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
    if (group->awaited.count)
      rh_append(&w->text, ", waits for %s", rh_format_ranks(&group->awaited).text);
    else if (!is_mismatch)
      rh_append(&w->text, ", is unfinished%s",
                group->call->match->is_settled ? ", though others finished it"
                : w->diagnosis->fronts[group->call->match->index].has_started &&
                        group->call->state == RH_EVENT_ISSUED
                    ? ", and not started"
                    : "");
  }
  const size_t shown = (size_t)MOST_WAITS + is_mismatch;
  if (w->waits.all.count > shown)
    rh_append(&w->text, "\n  and %zu more %s", w->waits.all.count - shown,
              is_mismatch ? "versions of the call" : "calls that ranks are stuck in");
  const size_t others = w->diagnosis->waiting.count;
  if (others)
    rh_append(&w->text, "\n  %zu other rank%s merely wait%s", others, rh_plural(others),
              others == 1 ? "s" : "");
}

static void add_health(writer *w) {
  const rh_diagnosis *d = w->diagnosis;
  const size_t calls = rh_trace_event_count(w->trace);
  if (calls == 0) {
    rh_append(&w->text, "there are no calls to compare");
    return;
  }
  rh_append(&w->text, "all calls match: %zu on %zu rank%s", calls,
            w->trace->rank_count - d->missing.count,
            rh_plural(w->trace->rank_count - d->missing.count));
  if (d->unfinished.count == 0)
    rh_append(&w->text, ", and every rank finished");
  else if (w->trace->source->has_completion)
    rh_append(&w->text, "\n  %s had not finished a call when dumped",
              rh_format_ranks(&d->unfinished).text);
  else
    rh_append(&w->text,
              "\n  %s closed no communicator, so the logs do not show that the last calls finished",
              rh_format_ranks(&d->unfinished).text);
}

rh_status rh_diagnosis_message_write(const rh_diagnosis *diagnosis, rh_diagnosis_message *message) {
  writer w = {diagnosis, diagnosis->trace, message, {.arena = diagnosis->trace->arena}};
  *message = (rh_diagnosis_message){0};
  if (diagnosis->cause == RH_CAUSE_NONE) {
    add_health(&w);
  } else {
    RH_TRY(rh_waits_gather(diagnosis, &w.waits));
    RH_TRY(add_cause(&w));
    RH_TRY(add_hosts(&w));
    add_culprits(&w);
    add_waits(&w);
  }
  RH_TRY(rh_string_finish(&w.text, &message->message));
  return rh_diagnosis_message_advise(diagnosis, message);
}
