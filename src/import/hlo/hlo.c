#include "import/hlo/hlo.h"

#include <string.h>

#include "import/hlo/cost.h"
#include "import/hlo/select_modules.h"

static rh_status add_count(rh_lowering *l, rh_string_builder *text, const char *parameter,
                           uint32_t count, bool is_assumed) {
  const rh_short_string number = rh_format("%u", count);
  const char *value = number.text;
  if (is_assumed)
    RH_TRY(rh_lowering_assume(l, rh_key_of(parameter, 0), parameter, "", count,
                              rh_format("the header gives none, and the groups need this many"),
                              &value));
  rh_append(text, "%s", value);
  return RH_OK;
}

static rh_status settle_devices(rh_lowering *l, rh_string_builder *text) {
  const rh_hlo_devices *d = &l->devices;
  l->imported->devices = d->replicas * d->partitions;
  l->knower.replica = rh_symbolic_number(
      &l->knower, 0, d->assumes_replicas ? RH_MAX_DEVICES : d->replicas - 1, rh_format("replica"));
  l->knower.partition =
      rh_symbolic_number(&l->knower, 0, d->partitions - 1, rh_format("partition"));
  rh_append(text, "\ndevices: {replicas: ");
  RH_TRY(add_count(l, text, "replica_count", d->replicas, d->assumes_replicas));
  rh_append(text, ", partitions: ");
  RH_TRY(add_count(l, text, "num_partitions", d->partitions, d->assumes_partitions));
  rh_append(text, "}");
  return RH_OK;
}

static rh_status survey(rh_lowering *l, const rh_hlo_module *module) {
  bool is_sharded = false;
  for (size_t c = 0; c < module->computations.count; c++) {
    const rh_hlo_instructions *all = &module->computations.items[c]->instructions;
    for (size_t i = 0; i < all->count; i++) {
      const rh_hlo_instruction *each = all->items[i];
      const rh_string_view target = rh_hlo_target(each);
      is_sharded |= rh_string_view_is(target, "Sharding") ||
                    rh_string_view_starts(target, "xla.sdy.") ||
                    (module->entry->collectives < 1 &&
                     rh_string_view_after(rh_hlo_attribute_of(each, "sharding"), "devices=").start);
      if (each->collective)
        RH_TRY(rh_imported_count(l->arena, l->imported, each->collective, 1));
    }
  }
  if (module->is_scheduled)
    return RH_OK;
  return rh_lowering_note(
      l, is_sharded ? rh_format("%.40s is not partitioned yet, so it lacks the collectives that "
                                "XLA will add; import the optimised module",
                                module->name)
                    : rh_format("%.40s is not scheduled: it runs in the order written, with "
                                "chains of elementwise instructions fused",
                                module->name));
}

// Arguments live from the start, and results to the end.
static rh_status lower_module(rh_lowering *l, const rh_hlo_module *module) {
  const rh_hlo_computation *entry = module->entry;
  rh_hlo_value *arguments;
  rh_hlo_value *result;
  rh_leaves results = {0};
  l->module = module;
  l->place = entry->root->place;
  l->script.now++;
  RH_TRY(survey(l, module));
  RH_TRY(rh_hlo_measure(l->arena, module));
  RH_TRY(rh_hlo_value_tuple(l, (uint32_t)entry->parameters.count, &arguments));
  for (uint32_t i = 0; i < arguments->count; i++)
    RH_TRY(rh_hlo_value_new(l, &entry->parameters.items[i]->shape, false, &arguments->items[i]));
  RH_TRY(rh_lower_computation(l, entry, arguments, NULL, &result));
  RH_TRY(rh_async_ops_land(l, 0));
  RH_TRY(rh_hlo_value_leaves(l, &entry->root->shape, result, &results));
  for (size_t i = 0; i < results.count; i++)
    if (results.items[i].yield && results.items[i].yield->array)
      RH_TRY(rh_script_touch(&l->script, results.items[i].yield->array));
  return RH_OK;
}

static rh_status lower_programs(rh_lowering *l, const rh_candidates *chosen) {
  rh_string_builder *text = &l->script.text;
  const int indent = chosen->count > 1 ? 6 : 2;
  const char *previous = NULL;
  rh_append(text, "\n%s", chosen->count > 1 ? "programs:" : "thunks:");
  for (size_t i = 0; i < chosen->count; i++) {
    if (chosen->count > 1) {
      const char *name;
      RH_TRY(rh_lowering_name(l, chosen->items[i].module.name, "", &name));
      rh_append(text, "\n  - name: \"%s\"", name);
      if (previous)
        rh_append(text, "\n    after: [\"%s\"]", previous);
      rh_append(text, "\n    thunks:");
      previous = name;
    }
    const size_t mark = rh_script_open(&l->script, indent);
    RH_TRY(lower_module(l, &chosen->items[i].module));
    rh_script_close(&l->script, indent, mark);
  }
  return RH_OK;
}

static rh_status add_section(rh_string_builder *text, const char *heading,
                             const rh_string_builder *entries) {
  const char *finished;
  RH_TRY(rh_string_finish(entries, &finished));
  rh_append(text, "%s%s", *finished ? heading : "", finished);
  return RH_OK;
}

static rh_status compose(rh_lowering *l, const rh_string_builder *devices, rh_arena *arena,
                         rh_hlo_import *result) {
  rh_string_builder text = {.arena = arena};
  rh_buffer_assignment placement;
  RH_TRY(rh_script_place(&l->script, &l->buffers, &placement));
  result->buffer_bytes = placement.bytes;
  result->live_bytes = placement.live_bytes;
  rh_append(&text, "# Written by `rehearse import`. Buffers are reused, and hold zeros.");
  for (size_t i = 0; i < l->imported->notes.count; i++) {
    if (strncmp(l->imported->notes.items[i], "Assumed ", 8) == 0)
      continue;
    rh_append(&text, "\n# ");
    rh_append_escaped(&text, l->imported->notes.items[i]);
  }
  rh_append(&text, "\nscenario: 1\ndescription: From the HLO of %s%s", result->modules.items[0],
            result->modules.count > 1 ? " and others" : "");
  rh_append(&text, "\nparams:\n  scale: 1 # divides every size and every kernel's work");
  RH_TRY(add_section(&text, "", &l->parameters));
  RH_TRY(add_section(&text, "", devices));
  RH_TRY(add_section(&text, "\ncliques:", &l->cliques));
  RH_TRY(add_section(&text, "\nbuffers:", &l->buffers));
  RH_TRY(rh_script_render(&l->script, &text));
  rh_append(&text, "\nassume: {runtime_connect: false, first_use_blocks_host: false} # a step of "
                   "a job that is under way\n");
  return rh_string_finish(&text, &l->imported->scenario);
}

static rh_status import(rh_lowering *l, const rh_source *sources, size_t count, rh_arena *arena,
                        rh_hlo_import *result) {
  rh_candidates all = {0};
  rh_string_builder devices = {.arena = l->arena};
  RH_TRY(rh_hlo_select(l, sources, count, &all));
  RH_TRY(settle_devices(l, &devices));
  RH_TRY(lower_programs(l, &all));
  for (size_t i = 0; i < all.count; i++) {
    const char *name;
    RH_TRY(rh_arena_keep(arena, all.items[i].module.name, &name));
    RH_TRY(RH_PUSH(arena, result->modules, name));
  }
  RH_TRY(compose(l, &devices, arena, result));
  const rh_imported *made = l->imported;
  result->imported = (rh_imported){made->scenario, made->devices};
  for (size_t i = 0; i < made->collectives.count; i++)
    RH_TRY(RH_PUSH(arena, result->imported.collectives, made->collectives.items[i]));
  for (size_t i = 0; i < made->notes.count; i++) {
    const char *note;
    RH_TRY(rh_arena_keep(arena, made->notes.items[i], &note));
    RH_TRY(RH_PUSH(arena, result->imported.notes, note));
  }
  return RH_OK;
}

// Puts the file, line and column of its culprit in front of a failure.
static rh_status locate(rh_status status, const rh_source *sources, size_t count) {
  const char *culprit = rh_status_culprit(status);
  for (size_t i = 0; culprit && i < count; i++) {
    if ((uintptr_t)culprit - (uintptr_t)sources[i].text > sources[i].size)
      continue;
    size_t line = 1;
    size_t column = 1;
    for (const char *at = sources[i].text; at < culprit; at++) {
      line += *at == '\n';
      column = *at == '\n' ? 1 : column + ((*at & 0xc0) != 0x80);
    }
    return RH_LOCATE(status, sources[i].path, line, column);
  }
  return status;
}

rh_status rh_hlo_import_sources(rh_arena *arena, const rh_source *sources, size_t count,
                                rh_hlo_import *result) {
  rh_arena scratch = {0};
  rh_imported imported = {0};
  const rh_string_builder empty = {.arena = &scratch};
  rh_lowering l = {.arena = &scratch,
                   .imported = &imported,
                   .script.text = empty,
                   .knower.arena = &scratch,
                   .parameters = empty,
                   .cliques = empty,
                   .buffers = empty,
                   .stream = "main"};
  *result = (rh_hlo_import){0};
  RH_TRY(rh_context_create(&l.context));
  const rh_status status = import(&l, sources, count, arena, result);
  rh_context_destroy(l.context);
  rh_arena_free(&scratch);
  return locate(status, sources, count);
}
