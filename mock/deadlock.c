#include "mock/deadlock.h"

#include "mock/plight.h"
#include "runtime/executor.h"
#include "runtime/finding.h"
#include "runtime/site.h"

enum {
  MOST_LINES = 12,
  MOST_HOPS = 5
};

typedef RH_VECTOR(rh_wait_node *) node_list;

// The nodes that are stuck in one way.
typedef struct crowd {
  node_list nodes;
  rh_device_set devices;
  rh_plight plight;
  rh_site last; // with the plight's site, the range of their iterations
} crowd;

typedef struct report {
  rh_wait_graph *graph;
  rh_arena *arena;
  node_list causes; // the absentees, or else the hosts and streams of one cycle
  rh_map crowds_by_plight;
  rh_map crowds_by_node;
  RH_VECTOR(crowd *) crowds; // nearest to the cause first
  rh_draft draft;
} report;

static bool is_junction(const rh_wait_node *node) {
  return node->kind == RH_NODE_ALL || node->kind == RH_NODE_ANY;
}

static rh_wait_node *first_stuck(rh_wait_node *const *nodes, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!nodes[i]->may_move)
      return nodes[i];
  return NULL;
}

// With no absentee, every stuck node needs another, so following needs must come full circle.
static rh_status find_cycle(report *r) {
  rh_wait_node *node = first_stuck(r->graph->nodes.items, r->graph->nodes.count);
  for (; node && node->mark != &r->causes; node = first_stuck(node->needs.items, node->needs.count))
    node->mark = &r->causes;
  for (; node && node->mark; node = first_stuck(node->needs.items, node->needs.count)) {
    node->mark = NULL;
    if (!is_junction(node))
      RH_TRY(RH_PUSH(r->arena, r->causes, node));
  }
  return r->causes.count
             ? RH_OK
             : RH_FAIL(RH_INTERNAL, "hosts wait for a call that their collectives never finished");
}

// The three ways of never arriving count as one.
static rh_absence gravity_of(const rh_wait_node *absentee) {
  return RH_GREATER(absentee->absence, RH_ABSENT_NOT_RUN);
}

// Of the absentees, those with the gravest reason. Where one was killed, others stay away for that.
static rh_status find_causes(report *r) {
  for (size_t i = 0; i < r->graph->nodes.count; i++) {
    rh_wait_node *node = r->graph->nodes.items[i];
    if (node->kind != RH_NODE_ABSENTEE ||
        (r->causes.count && gravity_of(node) < gravity_of(r->causes.items[0])))
      continue;
    if (r->causes.count && gravity_of(node) > gravity_of(r->causes.items[0]))
      r->causes.count = 0;
    RH_TRY(RH_PUSH(r->arena, r->causes, node));
  }
  return r->causes.count ? RH_OK : find_cycle(r);
}

static rh_status join_crowd(report *r, rh_wait_node *node) {
  rh_plight plight = {0};
  if (node->kind == RH_NODE_ABSENTEE)
    plight.waiting = rh_phrase_of("%s", rh_absence_phrase(node->absence, 1));
  else
    plight = rh_plight_of(node);
  const rh_key key = rh_key_of(plight.site.thunk, rh_key_of_text(plight.actor.text).low ^
                                                      rh_key_of_text(plight.waiting.text).high);
  crowd *c;
  RH_TRY(RH_ENSURE(&r->crowds_by_plight, r->arena, key, c));
  if (c->nodes.count == 0) {
    *c = (crowd){.plight = plight, .last = plight.site};
    RH_TRY(RH_PUSH(r->arena, r->crowds, c));
  }
  rh_site_widen(&c->plight.site, &c->last, plight.site);
  RH_TRY(RH_PUSH(r->arena, c->nodes, node));
  RH_TRY(RH_PUSH(r->arena, c->devices, node->device));
  RH_TRY(RH_PUSH(r->arena, r->draft.devices, node->device));
  return rh_map_put(&r->crowds_by_node, r->arena, rh_key_of(node, 0), c);
}

static rh_status reach(report *r, node_list *reached, rh_wait_node *node) {
  if (node->mark == r || node->may_move)
    return RH_OK;
  node->mark = r;
  return RH_PUSH(r->arena, *reached, node);
}

// Walks outward from the causes, and then from whatever is stuck for another reason.
static rh_status gather_crowds(report *r) {
  node_list reached = {0};
  for (size_t i = 0; i < r->causes.count; i++)
    RH_TRY(reach(r, &reached, r->causes.items[i]));
  for (size_t next = 0, other = 0; next < reached.count; next++) {
    rh_wait_node *node = reached.items[next];
    if (!is_junction(node))
      RH_TRY(join_crowd(r, node));
    for (size_t i = 0; i < node->needed_by.count; i++)
      RH_TRY(reach(r, &reached, node->needed_by.items[i]));
    while (next + 1 == reached.count && other < r->graph->nodes.count)
      RH_TRY(reach(r, &reached, r->graph->nodes.items[other++]));
  }
  for (size_t i = 0; i < r->crowds.count; i++)
    rh_device_set_sort(&r->crowds.items[i]->devices);
  return RH_OK;
}

static crowd *crowd_of(const report *r, const rh_wait_node *node) {
  return rh_map_get(&r->crowds_by_node, rh_key_of(node, 0));
}

// Junctions nest two deep at most.
static rh_status collect_awaited(report *r, const crowd *c, const rh_wait_node *node,
                                 rh_device_set *awaited) {
  for (size_t i = 0; i < node->needs.count; i++) {
    rh_wait_node *needed = node->needs.items[i];
    if (needed->mark == c)
      continue;
    needed->mark = c;
    RH_TRY(is_junction(needed) ? collect_awaited(r, c, needed, awaited)
                               : RH_PUSH(r->arena, *awaited, needed->device));
  }
  return RH_OK;
}

static rh_phrase doing_where(const rh_plight *plight, rh_site last) {
  return plight->site.thunk
             ? rh_phrase_of("%s (%s)", plight->doing.text, rh_site_place(plight->site, last).text)
             : plight->doing;
}

static rh_status add_line(report *r, const crowd *c) {
  rh_text *text = &r->draft.message;
  rh_text_add(text, "\n  %s", rh_devices_phrase(&c->devices).text);
  if (c->nodes.items[0]->kind == RH_NODE_ABSENTEE) {
    rh_text_add(text, ": %s", rh_absence_phrase(c->nodes.items[0]->absence, c->devices.count));
    return RH_OK;
  }
  rh_text_add(text, ", %s: %s %s", c->plight.actor.text, doing_where(&c->plight, c->last).text,
              c->plight.waiting.text);
  if (!c->plight.names_devices)
    return RH_OK;
  rh_device_set awaited = {0};
  for (size_t i = 0; i < c->nodes.count; i++)
    RH_TRY(collect_awaited(r, c, c->nodes.items[i], &awaited));
  rh_device_set_sort(&awaited);
  const bool is_vague = c->plight.awaits_peers && c->devices.count > 1 && awaited.count > 1;
  rh_text_add(text, "%s %s", is_vague ? " a peer among" : "", rh_devices_phrase(&awaited).text);
  return RH_OK;
}

static rh_status add_lines(report *r) {
  rh_device_set others = {0};
  for (size_t i = 0; i < r->crowds.count; i++) {
    const crowd *c = r->crowds.items[i];
    if (i < MOST_LINES)
      RH_TRY(add_line(r, c));
    for (size_t d = 0; i >= MOST_LINES && d < c->devices.count; d++)
      RH_TRY(RH_PUSH(r->arena, others, c->devices.items[d]));
  }
  rh_device_set_sort(&others);
  if (others.count)
    rh_text_add(&r->draft.message, "\n  and %zu more waits, on %s", r->crowds.count - MOST_LINES,
                rh_devices_phrase(&others).text);
  return RH_OK;
}

// The low byte says what a host or a stream waits for.
static uint32_t way_of(const rh_wait_node *node) {
  if (!node->stream)
    return node->host->base.executor->wait.kind;
  return rh_stream_current_call(node->stream)->launch->places_behind ? 0xfe : 0xff;
}

static rh_status tell_absence(report *r, rh_plight *nearest) {
  for (size_t i = 0; i < r->causes.count; i++)
    RH_TRY(RH_PUSH(r->arena, r->draft.culprits, r->causes.items[i]->device));
  rh_device_set_sort(&r->draft.culprits);
  const rh_wait_node *waiter = r->causes.items[0];
  do
    waiter = waiter->needed_by.items[0];
  while (is_junction(waiter));
  *nearest = rh_plight_of(waiter);
  const rh_absence absence = r->causes.items[0]->absence;
  // Whether a device that has issued everything has also finished is no part of the fault.
  RH_TRY(rh_draft_add_cause(&r->draft, nearest->site.thunk,
                            way_of(waiter) | RH_GREATER(absence, RH_ABSENT_ISSUED_ALL) << 8));
  const char *advice = rh_absence_advice(absence, waiter);
  nearest->advice = advice ? advice : nearest->advice;
  rh_text_add(&r->draft.message, "%s %s", rh_devices_phrase(&r->draft.culprits).text,
              rh_omission_phrase(absence, r->draft.culprits.count, waiter).text);
  if (nearest->site.thunk)
    rh_text_add(&r->draft.message, " (%s)", rh_site_place(nearest->site, nearest->site).text);
  return RH_OK;
}

// The culprits of a cycle are those on it whose way of being stuck is the rarest.
static rh_status tell_cycle(report *r, rh_plight *nearest) {
  size_t rarest = SIZE_MAX;
  for (size_t i = 0; i < r->causes.count; i++)
    rarest = RH_LESSER(rarest, crowd_of(r, r->causes.items[i])->devices.count);
  rh_text_add(&r->draft.message, "wait cycle: ");
  for (size_t i = 0; i < r->causes.count; i++) {
    const rh_wait_node *node = r->causes.items[i];
    const crowd *c = crowd_of(r, node);
    RH_TRY(rh_draft_add_cause(&r->draft, c->plight.site.thunk, way_of(node)));
    if (c->devices.count == rarest)
      RH_TRY(RH_PUSH(r->arena, r->draft.culprits, node->device));
    if (!nearest->site.thunk && c->devices.count == rarest)
      nearest->site = c->plight.site;
    // A host's wait is the rarer part of a cycle, and says more about its cause.
    if (c->plight.advice && (!nearest->advice || !node->stream || !c->plight.names_devices))
      nearest->advice = c->plight.advice;
    if (i < MOST_HOPS)
      rh_text_add(&r->draft.message, "device %d %s -> ", node->device.value, c->plight.actor.text);
  }
  if (r->causes.count > MOST_HOPS)
    rh_text_add(&r->draft.message, "%zu more -> ", r->causes.count - MOST_HOPS);
  const rh_wait_node *first = r->causes.items[0];
  rh_text_add(&r->draft.message, "device %d %s", first->device.value,
              crowd_of(r, first)->plight.actor.text);
  return RH_OK;
}

rh_status rh_report_deadlock(rh_world *world, rh_wait_graph *graph) {
  report r = {graph, &graph->arena, .draft = {RH_FINDING_DEADLOCK, .message.arena = &graph->arena}};
  rh_plight nearest = {0};
  RH_TRY(find_causes(&r));
  RH_TRY(gather_crowds(&r));
  RH_TRY(r.causes.items[0]->kind == RH_NODE_ABSENTEE ? tell_absence(&r, &nearest)
                                                     : tell_cycle(&r, &nearest));
  RH_TRY(add_lines(&r));
  if (nearest.advice)
    rh_text_add(&r.draft.message, "\n  hint: %s", nearest.advice);
  for (size_t i = 0; !nearest.site.thunk && i < r.crowds.count; i++)
    nearest.site = r.crowds.items[i]->plight.site;
  r.draft.line = nearest.site.thunk ? rh_thunk_get_info(nearest.site.thunk)->line : 0;
  return rh_draft_submit(&r.draft, world->context, world->state.setup.result);
}
