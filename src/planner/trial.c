#include "planner/trial.h"

#include <math.h>

#include "import/nccl_topology/machine.h"
#include "rehearse/run.h"
#include "runtime/job/job.h"
#include "scenario/builder.h"
#include "scenario/writer.h"
#include "sim/machine/machine_file.h"
#include "workloads/llm/scenario.h"

rh_status rh_target_open(rh_target *target, const char *name) {
  RH_TRY(rh_context_create(&target->context));
  if (!name)
    return rh_machine_read(target->context, NULL, NULL, NULL, &target->machine);
  rh_context_accept_topologies(target->context);
  RH_TRY(rh_machine_load(target->context, name, &target->machine));
  return rh_machine_is_preset(name) ? RH_OK
                                    : rh_machine_file_read(target->context, name, &target->file);
}

void rh_target_place(rh_target *target, uint32_t devices) {
  const double nodes = target->machine->nodes_per_domain;
  const double domain = nodes * rh_gpus_in_use(target->machine);
  const double taken = exp2(floor(log2(nodes)));
  if (devices <= domain || fmod(devices, domain) == 0 || taken == nodes)
    return;
  target->placed = *target->machine;
  target->placed.nodes_per_domain = taken;
  if (target->placed.nodes_per_leaf == nodes)
    target->placed.nodes_per_leaf = taken;
  target->machine = &target->placed;
}

void rh_target_close(rh_target *target) {
  rh_context_destroy(target->context);
  rh_arena_free(&target->file.arena);
}

static void put_node(rh_tree *tree, rh_part *parent, const char *key, const rh_node *node) {
  rh_part *part = rh_tree_add(tree, parent, key, node->form);
  if (node->form == RH_SCALAR)
    part->text = node->text;
  for (size_t i = 0; node->form == RH_LIST && i < node->count; i++)
    put_node(tree, part, "", node->items[i]);
  for (size_t i = 0; node->form == RH_MAP && i < node->count; i++)
    put_node(tree, part, rh_node_key(node, i)->text, rh_node_value(node, i));
}

// A machine file is copied in, so that the scenario gives the same time wherever it goes.
static void put_machine(rh_tree *tree, rh_part *root, const rh_target *target) {
  rh_part *own = rh_tree_ensure(tree, root, "machine", RH_MAP);
  if (target->machine == &target->placed) {
    rh_tree_put(tree, rh_tree_put_map(tree, own, "nvlink"), "nodes_per_domain", "%.0f",
                target->placed.nodes_per_domain);
    rh_tree_put(tree, rh_tree_put_map(tree, own, "network"), "nodes_per_leaf", "%.0f",
                target->placed.nodes_per_leaf);
  }
  const rh_node *file = target->file.root;
  if (!file) {
    rh_tree_put(tree, own, "preset", "%s", target->machine->name);
    return;
  }
  // A map that holds a comment is written with a line for each key.
  rh_tree_comment(tree, rh_tree_put(tree, own, "name", "%s", target->machine->name),
                  "its file is copied in as the preset");
  rh_part *preset = rh_tree_put_map(tree, own, "preset");
  rh_tree_comment(tree, rh_tree_put(tree, preset, "machine", "1"), "--machine replaces this map");
  for (size_t i = 0; i < file->count; i++)
    if (strcmp(rh_node_key(file, i)->text, "machine") != 0)
      put_node(tree, preset, rh_node_key(file, i)->text, rh_node_value(file, i));
}

static rh_status simulate(rh_trial *trial, const rh_cluster_options *options) {
  rh_backend *backend;
  RH_TRY(rh_sim_create(trial->context, trial->machine, &backend));
  const rh_status status = rh_run(trial->job, backend, options, NULL, &trial->result);
  rh_backend_destroy(backend);
  RH_TRY(status);
  const rh_result *result = trial->result;
  if (result->outcome == RH_OUTCOME_COMPLETED)
    return RH_OK;
  const char *cause = result->findings.count ? result->findings.items[0].message : "";
  return RH_FAIL(result->code ? result->code : RH_INTERNAL, "its simulation ended in %s: %s",
                 rh_outcome_name(result->outcome), result->message ? result->message : cause);
}

static rh_status build(rh_tree *tree, const char *name, bool with_text, rh_trial **made) {
  rh_trial *trial = *made = calloc(1, sizeof *trial);
  const rh_status status =
      trial ? rh_tree_to_scenario(tree, name, with_text, &trial->scenario) : RH_OUT_OF_MEMORY;
  rh_arena_free(&tree->arena);
  RH_TRY(status);
  RH_TRY(rh_context_create(&trial->context));
  return rh_scenario_build(trial->scenario, trial->context, NULL, 0, &trial->job);
}

static rh_status read_machine(rh_trial *trial) {
  const rh_document *document = &trial->scenario->document;
  return rh_machine_read(trial->context, document, rh_node_get(document->root, "machine"),
                         &trial->job->constants, &trial->machine);
}

rh_status rh_trial_of_step(const rh_target *target, const rh_llm_step *step, rh_trial **trial) {
  rh_tree tree = {0};
  rh_part *root = rh_llm_put_scenario(&tree, step);
  const char *name = rh_tree_put(&tree, root, "name", "%s", step->model->name)->text;
  put_machine(&tree, root, target);
  RH_TRY(build(&tree, name, true, trial));
  RH_TRY(read_machine(*trial));
  return simulate(*trial, &(rh_cluster_options){0});
}

rh_status rh_trial_of_tree(rh_tree *tree, const rh_machine *machine, rh_trial **trial) {
  RH_TRY(build(tree, "step", false, trial));
  rh_machine *loaded;
  RH_TRY(RH_NEW((*trial)->job->arena, loaded, 1));
  *loaded = *machine;
  loaded->long_load.applies = true; // as the scenario of a step asks
  (*trial)->machine = loaded;
  return simulate(*trial, &(rh_cluster_options){.skips_races = true, .skips_ops = true});
}

void rh_trial_destroy(rh_trial *trial) {
  if (!trial)
    return;
  rh_result_destroy(trial->result);
  rh_context_destroy(trial->context);
  rh_scenario_destroy(trial->scenario);
  free(trial);
}
