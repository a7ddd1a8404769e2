#include "mock/findings/mismatch_report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/job/method.h"
#include "runtime/job/site.h"
#include "runtime/result/finding.h"
#include "runtime/thunks/classes.h"

enum {
  MOST_VERSIONS_A_SIDE = 4,
  MOST_CROSSINGS = 20
};

// The devices that made one and the same call.
typedef struct version {
  const rh_call *call;
  size_t order;
  size_t *supporters; // how many devices agree with it, through whichever thunk
  rh_site first;
  rh_site last;
  rh_device_set devices;
} version;

typedef struct comparison {
  rh_arena *arena;
  RH_VECTOR(version *) versions;
  rh_device_set absent;
  rh_finding_builder finding;
  rh_mismatch mismatch;
} comparison;

static const char *label_of(const rh_call *call) {
  return call->op.site.thunk->info.label;
}

static int compare_by_support(const void *a, const void *b) {
  const version *first = *(version *const *)a;
  const version *second = *(version *const *)b;
  const int by_size = RH_ORDER(*second->supporters, *first->supporters);
  return by_size ? by_size : RH_ORDER(first->order, second->order);
}

static rh_key key_of_agreement(const comparison *c, const rh_call *call) {
  if (c->finding.kind == RH_FINDING_MISMATCH)
    return rh_key_of_bytes(&call->signature, sizeof call->signature, 0);
  return label_of(call) ? rh_key_of_text(label_of(call)) : rh_key_of(c, 0);
}

static rh_status count_versions(comparison *c, const rh_match *match) {
  rh_map by_call = {0};
  rh_map supporter_counts = {0};
  for (uint32_t i = 0; i < match->size; i++) {
    const rh_call *call = match->calls[i];
    if (!call) {
      RH_TRY(RH_PUSH(c->arena, c->absent, match->clique->key.devices->ids[i]));
      continue;
    }
    version *v;
    RH_TRY(RH_ENSURE(
        &by_call, c->arena,
        rh_key_of_bytes(&call->signature, sizeof call->signature, call->op.site.thunk->info.index),
        v));
    if (!v->call) {
      *v = (version){call, c->versions.count, NULL, call->op.site, call->op.site, {0}};
      RH_TRY(RH_ENSURE(&supporter_counts, c->arena, key_of_agreement(c, call), v->supporters));
      RH_TRY(RH_PUSH(c->arena, c->versions, v));
    }
    ++*v->supporters;
    rh_site_widen(&v->first, &v->last, call->op.site);
    RH_TRY(RH_PUSH(c->arena, v->devices, call->op.device));
    RH_TRY(RH_PUSH(c->arena, c->finding.devices, call->op.device));
  }
  if (c->versions.count < 2)
    return RH_FAIL(RH_INTERNAL, "calls that were found to differ are all the same");
  qsort(c->versions.items, c->versions.count, sizeof(version *), compare_by_support);
  return RH_OK;
}

static bool differs(const comparison *c, const rh_call *call, const rh_call *usual) {
  if (c->finding.kind == RH_FINDING_MISMATCH)
    return !rh_signatures_agree(&call->signature, &usual->signature);
  return label_of(call) && label_of(usual) && strcmp(label_of(call), label_of(usual)) != 0;
}

static rh_difference first_difference(const rh_signature *a, const rh_signature *b) {
  if (a->kind != b->kind && (a->kind != RH_THUNK_RECV && b->kind != RH_THUNK_RECV))
    return RH_DIFFERS_IN_KIND;
  if (a->count != b->count)
    return RH_DIFFERS_IN_COUNT;
  if (a->type != b->type)
    return RH_DIFFERS_IN_TYPE;
  if (a->op != b->op)
    return RH_DIFFERS_IN_OP;
  if (a->method.algorithm != b->method.algorithm)
    return RH_DIFFERS_IN_ALGORITHM;
  if (a->method.protocol != b->method.protocol)
    return RH_DIFFERS_IN_PROTOCOL;
  return a->root != b->root ? RH_DIFFERS_IN_ROOT : RH_DIFFERS_IN_LABEL;
}

rh_short_string rh_format_mismatch(const rh_mismatch *mismatch) {
  static const char *const fields[] = {"kind",      "count",    "type", "op",
                                       "algorithm", "protocol", "root"};
  const rh_device_set *culprits = &mismatch->culprits;
  const rh_short_string how =
      mismatch->difference == RH_DIFFERS_IN_LABEL
          ? rh_format("agree in shape, but carry different labels, so the wrong data meets")
          : rh_format("differ in %s", fields[mismatch->difference]);
  return 2 * culprits->count < mismatch->arrived
             ? rh_format("%s; the odd one%s out: %s", how.text, rh_plural(culprits->count),
                         rh_format_devices(culprits).text)
             : how;
}

static void add_version(rh_string_builder *text, version *v) {
  const rh_signature *signature = &v->call->signature;
  const rh_thunk *thunk = v->first.thunk;
  rh_device_set_sort(&v->devices);
  rh_append(text, "\n  %s: %s, %" PRIu64 " x %s", rh_format_devices(&v->devices).text,
            rh_site_thunk(thunk).text, signature->count, rh_type_name(signature->type));
  if (rh_reduces(signature->kind))
    rh_append(text, ", %s", rh_reduction_name(signature->op));
  if (signature->root >= 0)
    rh_append(text, ", root %d", signature->root);
  if (signature->method.algorithm != RH_ANY_ALGORITHM)
    rh_append(text, ", algorithm %s", rh_algorithm_name(signature->method.algorithm));
  if (signature->method.protocol != RH_ANY_PROTOCOL)
    rh_append(text, ", protocol %s", rh_protocol_name(signature->method.protocol));
  if (thunk->info.label)
    rh_append(text, ", label '%s'", rh_one_line(thunk->info.label).text);
  rh_append(text, " (%s)", rh_site_place(v->first, v->last).text);
}

// The odd calls have lines of their own, so that a majority spread over many thunks cannot hide
// them.
static void add_versions(comparison *c, const rh_call *usual) {
  size_t seen[2] = {0}; // that agree with the usual call, and that do not
  size_t left_out = 0;
  for (size_t v = 0; v < c->versions.count; v++) {
    if (seen[differs(c, c->versions.items[v]->call, usual)]++ < MOST_VERSIONS_A_SIDE) {
      add_version(&c->finding.message, c->versions.items[v]);
      rh_finding_builder_mention(&c->finding, c->versions.items[v]->first.thunk);
    } else {
      left_out++;
    }
  }
  if (left_out)
    rh_append(&c->finding.message, "\n  and %zu other version%s of the call", left_out,
              rh_plural(left_out));
}

static rh_status describe(comparison *c, const rh_match *match) {
  RH_TRY(count_versions(c, match));
  version **versions = c->versions.items;
  const rh_call *usual = NULL;
  const rh_call *odd = NULL;
  for (size_t v = 0; v < c->versions.count; v++) {
    const rh_call *call = versions[v]->call;
    assert(call);
    if (!usual && (c->finding.kind == RH_FINDING_MISMATCH || label_of(call)))
      usual = call;
    if (!usual || !differs(c, call, usual))
      continue;
    odd = odd ? odd : call;
    for (size_t d = 0; d < versions[v]->devices.count; d++)
      RH_TRY(RH_PUSH(c->arena, c->finding.culprits, versions[v]->devices.items[d]));
  }
  if (!odd)
    return RH_FAIL(RH_INTERNAL, "calls that were found to differ all agree");

  rh_string_builder *text = &c->finding.message;
  rh_device_set_sort(&c->finding.culprits);
  rh_finding_builder_locate(&c->finding, odd->op.site.thunk);
  const rh_difference difference = first_difference(&usual->signature, &odd->signature);
  c->mismatch =
      (rh_mismatch){match, difference, usual, odd, c->finding.culprits, c->finding.devices.count};
  RH_TRY(rh_finding_builder_add_cause(&c->finding, usual->op.site.thunk, difference));
  RH_TRY(rh_finding_builder_add_cause(&c->finding, odd->op.site.thunk, difference));
  const char *clique = odd->op.site.thunk->info.clique;
  rh_append(text, "matched calls %s%s",
            clique ? rh_format("on %s ", rh_one_line(clique).text).text : "",
            rh_format_mismatch(&c->mismatch).text);
  add_versions(c, usual);
  rh_device_set_sort(&c->absent);
  if (c->absent.count)
    rh_append(text, "\n  %s: never arrived", rh_format_devices(&c->absent).text);
  return RH_OK;
}

static rh_status submit(const rh_engine *engine, comparison *c) {
  return rh_finding_builder_submit(&c->finding, engine->context, engine->state.setup.result);
}

rh_status rh_report_mismatch(rh_mismatch_reporter *reporter, const rh_match *match) {
  rh_arena *arena = &reporter->engine->state.arena;
  comparison c = {arena, .finding = {RH_FINDING_MISMATCH, .message.arena = arena}};
  RH_TRY(describe(&c, match));
  reporter->mismatch = c.mismatch;
  return submit(reporter->engine, &c);
}

static rh_status on_calls_differ(rh_observer *self, const rh_match *match) {
  return rh_report_mismatch((rh_mismatch_reporter *)self, match);
}

static rh_status add_side(comparison *c, const rh_call *call, const char *verb, int64_t count,
                          const rh_call *other) {
  rh_append(&c->finding.message,
            "\n  device %d: %s %" PRId64 " element%s, with device %d as the peer (%s)",
            call->op.device.value, verb, count, rh_plural((uint64_t)count), other->op.device.value,
            rh_site_place(call->op.site, call->op.site).text);
  rh_finding_builder_mention(&c->finding, call->op.site.thunk);
  RH_TRY(RH_PUSH(c->arena, c->finding.culprits, call->op.device));
  return RH_PUSH(c->arena, c->finding.devices, call->op.device);
}

static rh_status on_sizes_differ(rh_observer *self, const rh_call *sender, int64_t sent,
                                 const rh_call *receiver, int64_t expected) {
  rh_mismatch_reporter *reporter = (rh_mismatch_reporter *)self;
  const rh_thunk *thunk = sender->op.site.thunk;
  rh_arena *arena = &reporter->engine->state.arena;
  comparison c = {arena, .finding = {RH_FINDING_MISMATCH, .message.arena = arena}};
  rh_finding_builder_locate(&c.finding, thunk);
  rh_append(&c.finding.message, "send_sizes and recv_sizes of %s differ in count",
            rh_site_thunk(thunk).text);
  RH_TRY(add_side(&c, sender, "sends", sent, receiver));
  RH_TRY(add_side(&c, receiver, "expects", expected, sender));
  rh_device_set_sort(&c.finding.culprits);
  reporter->mismatch =
      (rh_mismatch){NULL, RH_DIFFERS_IN_COUNT, sender, receiver, c.finding.culprits, 2};
  return submit(reporter->engine, &c);
}

static rh_status report_crossed(rh_mismatch_reporter *reporter, const rh_match *match) {
  rh_arena scratch = {0};
  comparison c = {&scratch, .finding = {RH_FINDING_CROSSED, .message.arena = &scratch}};
  rh_status status = describe(&c, match);
  if (!rh_failed(status))
    status = submit(reporter->engine, &c);
  rh_arena_free(&scratch);
  return status;
}

// Each pair of locations is reported once, however often they cross.
static rh_status on_labels_met(rh_observer *self, const rh_match *match) {
  rh_mismatch_reporter *reporter = (rh_mismatch_reporter *)self;
  const rh_thunk *labelled = NULL;
  for (uint32_t i = 0; i < match->size; i++) {
    const rh_thunk *thunk = match->calls[i]->op.site.thunk;
    if (!labelled && thunk->info.label)
      labelled = thunk;
    if (thunk == labelled || !thunk->info.label ||
        strcmp(thunk->info.label, labelled->info.label) == 0)
      continue;
    const rh_key pair = {RH_MIN_OF(thunk->info.index, labelled->info.index),
                         RH_MAX_OF(thunk->info.index, labelled->info.index)};
    if (rh_map_get(&reporter->crossings, pair) || reporter->crossings.count == MOST_CROSSINGS)
      return RH_OK;
    RH_TRY(rh_map_put(&reporter->crossings, &reporter->engine->state.arena, pair, reporter));
    return report_crossed(reporter, match);
  }
  return RH_OK;
}

void rh_mismatch_reporter_attach(rh_mismatch_reporter *reporter, rh_engine *engine) {
  static const rh_observer_hooks hooks = {.calls_differ = on_calls_differ,
                                          .sizes_differ = on_sizes_differ,
                                          .labels_met = on_labels_met};
  *reporter = (rh_mismatch_reporter){.engine = engine};
  rh_engine_observe(engine, &reporter->observer, &hooks);
}
