#include "import/hlo/hlo.h"

#include "import/hlo/analysis/cost.h"
#include "import/hlo/select_modules.h"
#include "scenario/writer.h"

static rh_status put_count(rh_lowering *l, rh_part *devices, const char *key, const char *parameter,
                           uint32_t count, bool is_assumed) {
  const rh_short_string number = rh_format("%u", count);
  const char *value = number.text;
  if (is_assumed)
    RH_TRY(rh_lowering_assume(l, rh_key_of(parameter, 0), parameter, "", count,
                              rh_format("the header gives none, and the groups need this many"),
                              &value));
  rh_tree_put(l->tree, devices, key, "%s", value);
  return RH_OK;
}

static rh_status put_devices(rh_lowering *l, rh_part *root) {
  const rh_hlo_devices *d = &l->devices;
  l->imported->devices = d->replicas * d->partitions;
  l->evaluator.replica =
      rh_symbolic_number(&l->evaluator, 0, d->assumes_replicas ? RH_MAX_DEVICES : d->replicas - 1,
                         rh_format("replica"));
  l->evaluator.partition =
      rh_symbolic_number(&l->evaluator, 0, d->partitions - 1, rh_format("partition"));
  rh_part *devices = rh_tree_put_map(l->tree, root, "devices");
  RH_TRY(put_count(l, devices, "replicas", "replica_count", d->replicas, d->assumes_replicas));
  return put_count(l, devices, "partitions", "num_partitions", d->partitions,
                   d->assumes_partitions);
}

static rh_status count_collectives(rh_lowering *l, const rh_hlo_module *module) {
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
      if (each->is_collective)
        RH_TRY(rh_imported_count(l->arena, l->imported, each->kind, 0,
                                 rh_thunk_kind_name(each->kind)));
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
  rh_hlo_leaves results = {0};
  l->module = module;
  l->place = entry->root->place;
  l->thunks.now++;
  RH_TRY(count_collectives(l, module));
  RH_TRY(rh_hlo_measure(l->arena, module));
  RH_TRY(rh_hlo_value_tuple(l, (uint32_t)entry->parameters.count, &arguments));
  for (uint32_t i = 0; i < arguments->count; i++)
    RH_TRY(rh_hlo_value_new(l, &entry->parameters.items[i]->shape, false, &arguments->items[i]));
  RH_TRY(rh_lower_computation(l, entry, arguments, NULL, &result));
  rh_async_ops_finish(l, 0);
  RH_TRY(rh_hlo_value_leaves(l, &entry->root->shape, result, &results));
  for (size_t i = 0; i < results.count; i++)
    if (results.items[i].value && results.items[i].value->array)
      RH_TRY(rh_thunk_list_keep_alive(&l->thunks, results.items[i].value->array));
  return RH_OK;
}

// Several modules become programs that run one after another.
static rh_status lower_programs(rh_lowering *l, rh_part *root, const rh_hlo_candidates *chosen) {
  rh_part *programs = chosen->count > 1 ? rh_tree_put_list(l->tree, root, "programs") : NULL;
  const char *previous = NULL;
  for (size_t i = 0; i < chosen->count; i++) {
    rh_part *program = programs ? rh_tree_put_map(l->tree, programs, "") : root;
    if (programs) {
      const char *name;
      RH_TRY(rh_lowering_name(l, chosen->items[i].module.name, "", &name));
      rh_tree_put_kept(l->tree, program, "name", name);
      if (previous)
        rh_tree_put_kept(l->tree, rh_tree_put_list(l->tree, program, "after"), "", previous);
      previous = name;
    }
    rh_thunk_list_open(&l->thunks, program, "thunks");
    RH_TRY(lower_module(l, &chosen->items[i].module));
  }
  return RH_OK;
}

static rh_part *begin_scenario(rh_lowering *l) {
  rh_tree *tree = l->tree;
  rh_part *root = rh_tree_begin(tree);
  rh_append(&l->heading, "Written by `rehearse import`. Buffers are reused, and hold zeros.");
  l->parameters = rh_tree_put_map(tree, root, "params");
  l->cliques = rh_tree_put_map(tree, root, "cliques");
  l->buffers = rh_tree_put_map(tree, root, "buffers");
  rh_tree_comment(tree, rh_tree_put_kept(tree, l->parameters, "scale", "1"),
                  "divides every size and every kernel's work");
  rh_part *assume = rh_tree_put_map(tree, root, "assume");
  rh_tree_put_kept(tree, assume, "runtime_connect", "false");
  rh_tree_put_kept(tree, assume, "first_use_blocks_host", "false");
  rh_tree_comment(tree, assume, "a step of a job that is under way");
  return root;
}

// XLA orders a module so that it fits, and the order written may need far more.
static void put_memory(rh_tree *tree, rh_part *root, const rh_hlo_candidates *all, double live) {
  bool is_known = true;
  for (size_t i = 0; i < all->count; i++)
    is_known &= all->items[i].module.is_scheduled;
  rh_part *memory = is_known ? rh_tree_put(tree, root, "memory", "%.0f/scale", live)
                             : rh_tree_put_kept(tree, root, "memory", "0");
  rh_tree_comment(tree, memory,
                  is_known ? "the most that is live at once" : "only a scheduled module shows it");
}

static rh_status import(rh_lowering *l, const rh_source *sources, size_t count, rh_arena *arena,
                        rh_hlo_import *result) {
  rh_hlo_candidates all = {0};
  rh_buffer_assignment assignment;
  rh_part *root = begin_scenario(l);
  RH_TRY(rh_hlo_select(l, sources, count, &all));
  RH_TRY(put_devices(l, root));
  RH_TRY(lower_programs(l, root, &all));
  RH_TRY(rh_assign_buffers(&l->thunks, l->buffers, &assignment));
  result->buffer_bytes = assignment.bytes;
  result->live_bytes = assignment.live_bytes;
  put_memory(l->tree, root, &all, assignment.live_bytes);
  for (size_t i = 0; i < all.count; i++) {
    const char *name;
    RH_TRY(rh_arena_copy_string(arena, all.items[i].module.name, &name));
    RH_TRY(RH_PUSH(arena, result->modules, name));
  }
  rh_tree_put(l->tree, root, "description", "From the HLO of %s%s", all.items[0].module.name,
              all.count > 1 ? " and others" : "");
  root->comment = rh_tree_keep(l->tree, &l->heading);
  RH_TRY(rh_tree_write(l->tree, arena, &l->imported->scenario));
  const rh_imported *made = l->imported;
  result->imported = (rh_imported){made->scenario, made->devices};
  for (size_t i = 0; i < made->collectives.count; i++)
    RH_TRY(RH_PUSH(arena, result->imported.collectives, made->collectives.items[i]));
  for (size_t i = 0; i < made->notes.count; i++) {
    const char *note;
    RH_TRY(rh_arena_copy_string(arena, made->notes.items[i], &note));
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
  rh_lowering l = {.arena = &scratch,
                   .imported = &imported,
                   .evaluator.arena = &scratch,
                   .tree = &l.thunks.tree,
                   .heading.arena = &scratch,
                   .stream = "main"};
  *result = (rh_hlo_import){0};
  RH_TRY(rh_context_create(&l.context));
  const rh_status status = import(&l, sources, count, arena, result);
  rh_context_destroy(l.context);
  rh_arena_free(&l.tree->arena);
  rh_arena_free(&scratch);
  return locate(status, sources, count);
}
