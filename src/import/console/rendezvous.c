// Reads XLA's warnings of a rendezvous that does not complete. The threads that meet in one are
// those of one process, each with one device, and its ranks are those within the clique.
#include "import/console/internal.h"

typedef struct clique {
  rh_device_set devices; // empty if the list is shortened
  rh_device_set waiting; // positions
  uint64_t threads;
  bool is_being_created;
  size_t first_fact;
} clique;

typedef struct wait {
  size_t fact;
  clique *clique; // or NULL
} wait;

typedef RH_VECTOR(wait) wait_list;

typedef struct rendezvous {
  rh_map waits;               // of each writer, that have not ended
  RH_VECTOR(wait_list *) all; // the same
  rh_map cliques;
} rendezvous;

// Reads "[0,1,2,3]" or "4:[0,1,2,3]", and names the clique in the fact.
static rh_status read_clique(rh_console *c, rendezvous *r, rh_text_span list, rh_fact *fact,
                             rh_short_string *group, clique **found) {
  uint64_t size = 0, id;
  (void)rh_scan(&list.start, "%u:", &size);
  if (!rh_scan(&list.start, "[") || !(list.end = rh_span_after(list, "]")))
    return RH_OK;
  RH_TRY(RH_ENSURE(&r->cliques, &c->scratch,
                   rh_key_of_bytes(list.start, (size_t)(list.end - list.start), size), *found));
  rh_device_set *devices = &(*found)->devices;
  bool is_ascending = true;
  devices->count = 0;
  const char *at = list.start;
  for (; rh_scan(&at, " %u", &id) && id < RH_MAX_DEVICES; at += *at == ',') {
    is_ascending &= !devices->count || (uint64_t)devices->items[devices->count - 1].value < id;
    RH_TRY(RH_PUSH(&c->scratch, *devices, (rh_device_id){(int32_t)id}));
  }
  if (fact->position < devices->count)
    fact->rank = (uint32_t)devices->items[fact->position].value;
  size = *at == ']' ? devices->count : size;
  if (*at != ']' || !is_ascending)
    devices->count = 0;
  *group = rh_format("clique of %s",
                     devices->count ? rh_format_devices(devices).text
                                    : rh_format("devices [%s", rh_format_span(list).text).text);
  fact->group = group->text;
  fact->group_size = size <= RH_MAX_DEVICES ? (uint32_t)size : 0;
  fact->is_world = devices->count && (uint64_t)devices->items[size - 1].value == size - 1;
  return RH_OK;
}

static rh_status find_waits(rh_console *c, rendezvous *r, wait_list **waits) {
  const bool is_new = !rh_map_get(&r->waits, c->record.writer);
  RH_TRY(RH_ENSURE(&r->waits, &c->scratch, c->record.writer, *waits));
  return is_new ? RH_PUSH(&c->scratch, r->all, *waits) : RH_OK;
}

static rh_status read_wait(rh_console *c, rendezvous *r, rh_fact_kind kind, const char *name) {
  const rh_text_span body = c->record.body;
  rh_fact fact = rh_console_fact(c, kind);
  rh_short_string group;
  wait added = {0};
  uint64_t number;
  const char *at;
  if (((at = rh_span_after(body, "for rank ")) || (at = rh_span_after(body, "[rank="))) &&
      rh_scan(&at, "%u", &number) && *at)
    fact.position = rh_rank_or_none(number);
  if ((at = rh_span_after(body, "devices=")))
    RH_TRY(read_clique(c, r, (rh_text_span){at, body.end}, &fact, &group, &added.clique));
  const bool is_init = rh_span_after(body, "nitialize clique") != NULL;
  fact.has_call = true;
  fact.call = (rh_call_signature){RH_THUNK_ALL_REDUCE, is_init ? RH_CALL_INIT : RH_CALL_UNKNOWN};
  const char *end = rh_span_after((rh_text_span){name + 1, body.end}, "`");
  const rh_short_string text = rh_format(
      "XLA waits for %s", rh_format_span((rh_text_span){name, end ? end : body.end}).text);
  fact.text = added.clique && added.clique->devices.count ? NULL : text.text;
  RH_TRY(rh_trace_add_fact(c->trace, &fact));
  added.fact = rh_console_last_fact(c);
  if (added.clique) {
    added.clique->is_being_created = is_init;
    if ((at = rh_span_after(body, ". Expected ")) || (at = rh_span_after(body, ". All ")))
      (void)rh_scan(&at, "%u threads", &added.clique->threads);
  }
  wait_list *waits;
  RH_TRY(find_waits(c, r, &waits));
  return RH_PUSH(&c->scratch, *waits, added);
}

// Each thread that warned says so when its wait ends, without naming it.
static rh_status end_wait(rh_console *c, rendezvous *r) {
  wait_list *waits;
  RH_TRY(find_waits(c, r, &waits));
  if (waits->count == 0)
    return RH_OK;
  rh_fact *fact = rh_console_fact_at(c, waits->items[--waits->count].fact);
  fact->kind = RH_FACT_WARNED;
  fact->text = "XLA waited long at a rendezvous, and then went on";
  return RH_OK;
}

static rh_status read_record(rh_console *c, void *state) {
  const rh_text_span body = c->record.body;
  const char *at;
  if (rh_span_after(body, "is unstuck!"))
    return end_wait(c, state);
  if ((at = rh_span_after(body, "Termination timeout for ")))
    return read_wait(c, state, RH_FACT_TIMED_OUT, at);
  at = rh_span_after(body, "has been waiting for ");
  return at && rh_span_after(body, "may be stuck") ? read_wait(c, state, RH_FACT_WAITING, at)
                                                   : RH_OK;
}

// A process's devices have consecutive ids, so one thread that waits shows which those are.
static rh_status sort_devices(rh_console *c, clique *q, rh_device_set sets[3]) {
  const size_t size = q->devices.count;
  const size_t block = q->threads && size % q->threads == 0 ? q->threads : 1;
  rh_fact present = *rh_console_fact_at(c, q->first_fact);
  present.kind = RH_FACT_PRESENT;
  present.host = NULL;
  present.process = 0;
  present.has_call = false;
  rh_device_set_sort(&q->waiting);
  for (size_t i = 0, next = 0, local_end = 0; i < size; i++) {
    const size_t waiter = next < q->waiting.count ? (size_t)q->waiting.items[next].value : SIZE_MAX;
    if (waiter / block == i / block)
      local_end = (i / block + 1) * block;
    next += waiter == i;
    RH_TRY(RH_PUSH(&c->scratch, sets[i < local_end ? 0 : 2], q->devices.items[i]));
    if (waiter == i || i >= local_end)
      continue;
    RH_TRY(RH_PUSH(&c->scratch, sets[1], q->devices.items[i]));
    present.rank = (uint32_t)q->devices.items[i].value;
    present.position = (uint32_t)i;
    RH_TRY(rh_trace_add_fact(c->trace, &present));
  }
  return RH_OK;
}

static rh_status describe(rh_console *c, clique *q) {
  rh_device_set sets[3] = {0};
  const rh_device_set *local = &sets[0], *silent = &sets[1], *remote = &sets[2];
  rh_string_builder text = {.arena = c->trace->arena};
  RH_TRY(sort_devices(c, q, sets));
  rh_fact *fact = rh_console_fact_at(c, q->first_fact);
  rh_append(&text, "XLA is stuck %s the %s",
            q->is_being_created ? "creating" : "at a rendezvous of", fact->group);
  if (local->count && q->threads)
    rh_append(&text, "; %s %s",
              local->count > q->threads ? "these processes hold" : "this process holds",
              rh_format_ranks(local).text);
  if (silent->count)
    rh_append(&text, ", of which %s gave no warning (%s, or not there yet)",
              rh_format_ranks(silent).text,
              q->is_being_created ? "inside NCCL's init" : "leading the rendezvous");
  if (local->count && remote->count && q->threads)
    rh_append(&text, "; look at the process of %s", rh_format_ranks(remote).text);
  return rh_string_finish(&text, &fact->text);
}

static rh_status finish(rh_console *c, void *state) {
  const rendezvous *r = state;
  RH_VECTOR(clique *) stuck = {0};
  for (size_t i = 0; i < r->all.count; i++)
    for (size_t k = 0; k < r->all.items[i]->count; k++) {
      const wait w = r->all.items[i]->items[k];
      const uint32_t position = rh_console_fact_at(c, w.fact)->position;
      if (!w.clique || !w.clique->devices.count)
        continue;
      if (!w.clique->first_fact) {
        w.clique->first_fact = w.fact;
        RH_TRY(RH_PUSH(&c->scratch, stuck, w.clique));
      }
      if (position < w.clique->devices.count)
        RH_TRY(RH_PUSH(&c->scratch, w.clique->waiting, (rh_device_id){(int32_t)position}));
    }
  for (size_t i = 0; i < stuck.count; i++)
    RH_TRY(describe(c, stuck.items[i]));
  return RH_OK;
}

const rh_console_reader rh_rendezvous_reader = {"XLA's warnings",
                                                {"may be stuck", "Termination timeout for "},
                                                sizeof(rendezvous),
                                                read_record,
                                                finish};
