#include "diagnose/message.h"

#include <inttypes.h>
#include <string.h>

#include "diagnose/wait_groups.h"

enum {
  MOST_CULPRITS = 3,
  MOST_HOSTS = 4,
  MOST_WAITS = 5,
  MOST_HOPS = 6
};

typedef struct teller {
  const rh_diagnosis *diagnosis;
  rh_trace *trace;
  rh_diagnosis_message *account;
  rh_string_builder text;
  rh_waits waits;
} teller;

// "all_reduce #5 on group 3 (dp)" or "send to rank 2 on group 0".
static rh_short_string name_call(const rh_trace_call *call, const rh_call_signature *shape) {
  const rh_trace_group *group = call->group;
  rh_short_string which = {""};
  if (rh_trace_is_transfer(call) && shape->root < group->members.count)
    which =
        rh_format(" %s rank %u", shape->kind == RH_TRACE_SEND ? "to" : "from", rh_call_peer(call));
  else if (call->number && !group->is_renumbered)
    which = rh_format(" #%" PRIu64, call->number);
  const rh_short_string name =
      rh_format("%s%s %s %s%s", rh_trace_kind_name(shape->kind), which.text,
                shape->kind == RH_TRACE_INIT ? "of" : "on", group->name,
                group->description ? rh_format(" (%s)", group->description).text : "");
  return rh_one_line(name.text);
}

static void add_call(rh_string_builder *text, const rh_trace_call *call) {
  const rh_call_signature *shape = call->shape;
  rh_append(text, "%s", name_call(call, shape).text);
  if (shape->count)
    rh_append(text, ", %" PRIu64 " x %s", shape->count, rh_type_name(shape->type));
  if (shape->op != RH_SUM)
    rh_append(text, ", %s", rh_reduction_name(shape->op));
  if (shape->root && !rh_trace_is_transfer(call))
    rh_append(text, ", root %u", shape->root);
  if (call->site)
    rh_append(text, ", at %s", rh_one_line(call->site).text);
}

static rh_status tell_cycle(teller *t) {
  bool *is_seen;
  uint32_t start = (uint32_t)t->diagnosis->culprits.items[0].value;
  RH_TRY(RH_NEW(t->trace->arena, is_seen, t->trace->rank_count));
  for (; !is_seen[start]; start = rh_waits_next_in_cycle(t->diagnosis, &t->waits, start))
    is_seen[start] = true;
  size_t hops = 0;
  rh_append(&t->text, "wait cycle: ");
  for (uint32_t rank = start; hops == 0 || rank != start;
       rank = rh_waits_next_in_cycle(t->diagnosis, &t->waits, rank))
    if (hops++ < MOST_HOPS)
      rh_append(&t->text, "rank %u -> ", rank);
  if (hops > MOST_HOPS)
    rh_append(&t->text, "%zu more -> ", hops - MOST_HOPS);
  rh_append(&t->text, "rank %u", start);
  return RH_OK;
}

static const char *difference_of(const rh_matched_call *meeting) {
  const rh_trace_call *odd = meeting->calls;
  while (odd->next_in_match && rh_shapes_agree(odd->shape, meeting->usual))
    odd = odd->next_in_match;
  const rh_call_signature *a = odd->shape, *b = meeting->usual;
  if (a->kind != b->kind && a->kind < RH_TRACE_SEND)
    return "kind";
  if (a->count != b->count && !a->is_uneven)
    return "count";
  return a->type != b->type ? "type" : a->op != b->op ? "op" : "root";
}

static rh_status tell_mismatch(teller *t) {
  const rh_matched_call *meeting = t->diagnosis->mismatch;
  rh_append(&t->text, "matched calls on %s differ in %s", rh_one_line(meeting->group->name).text,
            difference_of(meeting));
  return rh_waits_gather_versions(t->diagnosis, &t->waits);
}

static rh_status tell_cause(teller *t) {
  const rh_diagnosis *d = t->diagnosis;
  const rh_short_string culprits = rh_format_ranks(&d->culprits);
  const rh_trace_call *near = t->waits.all.count ? t->waits.all.items[0]->call : NULL;
  for (size_t i = t->waits.all.count; d->cause == RH_CAUSE_ABSENT && i-- > 0;)
    if (t->waits.all.items[i]->is_near && t->waits.all.items[i]->awaited.count)
      near = t->waits.all.items[i]->call;
  t->account->source = near ? near->site : NULL;
  if (d->cause == RH_CAUSE_CYCLE)
    return tell_cycle(t);
  if (d->cause == RH_CAUSE_MISMATCH)
    return tell_mismatch(t);
  if (d->cause == RH_CAUSE_MISSING)
    rh_append(&t->text, "%s left no readable %s, and nothing else explains why the job stopped",
              culprits.text, t->trace->is_dumps ? "dump" : "log");
  else if (near && d->cause == RH_CAUSE_ABSENT)
    rh_append(&t->text, "%s never arrived for %s%s", culprits.text,
              rh_trace_is_transfer(near) ? rh_format("rank %u's ", near->rank).text : "",
              name_call(near, near->meeting->usual).text);
  else if (near)
    rh_append(&t->text, "all calls match, but %s never finished %s", culprits.text,
              name_call(near, near->shape).text);
  else
    rh_append(&t->text, "all calls match, but one timed out, and %s never finished", culprits.text);
  return RH_OK;
}

static rh_status tell_hosts(teller *t) {
  const rh_device_set *culprits = &t->diagnosis->culprits;
  rh_trace_texts *hosts = &t->account->hosts;
  rh_map seen = {0};
  rh_append(&t->text, "\n  %s%s: %s", t->diagnosis->doubt ? "suspect" : "culprit",
            rh_plural(culprits->count), rh_format_ranks(culprits).text);
  for (size_t i = 0; i < culprits->count; i++) {
    const char *host = t->trace->ranks[culprits->items[i].value].host;
    if (!host || rh_map_get(&seen, rh_key_of_text(host)))
      continue;
    RH_TRY(rh_map_put(&seen, t->trace->arena, rh_key_of_text(host), t));
    RH_TRY(RH_PUSH(t->trace->arena, *hosts, host));
    if (hosts->count <= MOST_HOSTS)
      rh_append(&t->text, "%s%s", hosts->count == 1 ? ", on " : ", ", rh_one_line(host).text);
  }
  if (hosts->count > MOST_HOSTS)
    rh_append(&t->text, " and %zu more hosts", hosts->count - MOST_HOSTS);
  return RH_OK;
}

// Culprits that are in a call have a line among the waits.
static void tell_culprits(teller *t) {
  const rh_diagnosis *d = t->diagnosis;
  for (size_t i = 0; i < RH_MIN_OF(d->culprits.count, MOST_CULPRITS); i++) {
    const uint32_t index = (uint32_t)d->culprits.items[i].value;
    const rh_trace_rank *rank = &t->trace->ranks[index];
    const rh_trace_call *call = rh_present_call(t->trace, index);
    if (i == 0 && call && call->site)
      t->account->source = call->site;
    if (call || d->cause != RH_CAUSE_ABSENT)
      continue;
    rh_append(&t->text, "\n  rank %u: %s", index,
              rank->calls.count ? "its last call was " : "made no call");
    if (rank->calls.count)
      add_call(&t->text, &rank->calls.items[rank->calls.count - 1]);
    if (rank->has_closed)
      rh_append(&t->text, "; it closed a communicator");
  }
}

static void tell_waits(teller *t) {
  const bool is_mismatch = t->diagnosis->cause == RH_CAUSE_MISMATCH;
  for (size_t i = 0; i < t->waits.all.count; i++) {
    rh_stuck_ranks *w = t->waits.all.items[i];
    // The last of a mismatch's versions is the majority's, or near it.
    if (i >= MOST_WAITS && !(is_mismatch && i + 1 == t->waits.all.count))
      continue;
    rh_device_set_sort(&w->ranks);
    rh_append(&t->text, "\n  %s: ", rh_format_ranks(&w->ranks).text);
    add_call(&t->text, w->call);
    if (w->awaited.count)
      rh_append(&t->text, ", waits for %s", rh_format_ranks(&w->awaited).text);
    else if (!is_mismatch)
      rh_append(&t->text, ", is unfinished%s",
                w->call->meeting->is_settled ? ", though others finished it"
                : w->call->meeting->has_begun && !w->call->is_started ? ", and not started"
                                                                      : "");
  }
  const size_t shown = (size_t)MOST_WAITS + is_mismatch;
  if (t->waits.all.count > shown)
    rh_append(&t->text, "\n  and %zu more %s", t->waits.all.count - shown,
              is_mismatch ? "versions of the call" : "calls that ranks are stuck in");
  const size_t others = t->diagnosis->waiting.count;
  if (others)
    rh_append(&t->text, "\n  %zu other rank%s merely wait%s", others, rh_plural(others),
              others == 1 ? "s" : "");
}

static void tell_health(teller *t) {
  const rh_diagnosis *d = t->diagnosis;
  size_t calls = 0;
  for (uint32_t i = 0; i < t->trace->rank_count; i++)
    calls += t->trace->ranks[i].calls.count;
  if (calls == 0) {
    rh_append(&t->text, "there are no calls to compare");
    return;
  }
  rh_append(&t->text, "all calls match: %zu on %zu rank%s", calls,
            t->trace->rank_count - d->missing.count,
            rh_plural(t->trace->rank_count - d->missing.count));
  if (d->unfinished.count == 0)
    rh_append(&t->text, ", and every rank finished");
  else if (t->trace->is_dumps)
    rh_append(&t->text, "\n  %s had not finished a call when dumped",
              rh_format_ranks(&d->unfinished).text);
  else
    rh_append(&t->text,
              "\n  %s closed no communicator, so the logs do not show that the last calls finished",
              rh_format_ranks(&d->unfinished).text);
}

rh_status rh_diagnosis_message_write(const rh_diagnosis *diagnosis, rh_diagnosis_message *account) {
  teller t = {diagnosis, diagnosis->trace, account, {.arena = diagnosis->trace->arena}};
  *account = (rh_diagnosis_message){0};
  if (diagnosis->cause == RH_CAUSE_NONE) {
    tell_health(&t);
  } else {
    RH_TRY(rh_waits_gather(diagnosis, &t.waits));
    RH_TRY(tell_cause(&t));
    RH_TRY(tell_hosts(&t));
    tell_culprits(&t);
    tell_waits(&t);
  }
  RH_TRY(rh_string_finish(&t.text, &account->message));
  return rh_diagnosis_message_advise(diagnosis, account);
}
