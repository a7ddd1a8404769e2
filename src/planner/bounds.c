#include "planner/bounds.h"

#include <assert.h>
#include <math.h>

#include "base/units.h"
#include "runtime/job/thunk.h"

// Shorter kernels can make two transfers meet on a link that they would have used in turn, so an
// outline can lose a little time that its step does not.
#define OUTLINE_MARGIN 0.005

// Times are rounded to nanoseconds, in a step at other places than in its pieces.
#define ROUNDING_MARGIN 0.0005

rh_piece_kind rh_piece_kind_of(const rh_llm_step *step) {
  const rh_llm_layout *l = &step->layout;
  return (rh_piece_kind){{l->tp, l->cp, l->ep, rh_llm_expert_tp(step), l->micro_batch}};
}

// The same pieces on the fewest devices that hold one group of each of their cliques.
static rh_llm_step smallest_step(const rh_llm_step *step) {
  rh_llm_step small = *step;
  rh_llm_layout *layout = &small.layout;
  layout->pp = layout->vpp = 1;
  layout->sharding = RH_LLM_UNSHARDED;
  small.workload.devices = layout->tp * layout->cp;
  while (rh_llm_expert_tp(&small) != rh_llm_expert_tp(step))
    small.workload.devices += layout->tp * layout->cp;
  small.workload.global_batch = rh_llm_dp(&small) * layout->micro_batch;
  assert(rh_llm_step_is_valid(&small, NULL));
  return small;
}

// Whether no later run of that many devices has better links than the first. One that is split
// between nodes can beat one on PCIe, but not one on an NVLink switch.
static bool is_first_placed_best(const rh_machine *machine, uint32_t devices) {
  const uint32_t domain = (uint32_t)(rh_gpus_in_use(machine) * machine->nodes_per_domain);
  return domain % devices == 0 || devices % domain == 0 ||
         (devices < domain && (rh_fabric)machine->fabric == RH_FABRIC_SWITCH);
}

static bool has_faster_link(const rh_machine *machine) {
  for (size_t i = 0; i < machine->overrides.links.count; i++)
    if (rh_link_slowness(machine, machine->overrides.links.items[i].id) < 1)
      return true;
  return false;
}

static void make_transfers_free(rh_tree *tree, rh_part *part) {
  if (part->role == RH_ROLE_ARGUMENTS && rh_part_get(part, "clique"))
    rh_part_set_text(rh_tree_ensure(tree, part, "time", RH_SCALAR), "0");
  for (rh_part *item = part->first; item; item = item->next)
    make_transfers_free(tree, item);
}

// The host takes no time, so each `sync` lasts as long as the piece before it.
static void read_times(const rh_result *result, rh_llm_piece_times *times) {
  size_t found = 0;
  for (size_t i = 0; i < result->thunks.count; i++) {
    const rh_thunk_total *total = &result->thunks.items[i];
    if (total->thunk->info.kind != RH_THUNK_SYNC)
      continue;
    assert(found < (size_t)2 * RH_LLM_PIECE_COUNT);
    times->of[found / 2][found % 2] = total->shortest;
    found++;
  }
  assert(found == (size_t)2 * RH_LLM_PIECE_COUNT);
}

static rh_status simulate_pieces(const rh_machine *machine, const rh_llm_step *step,
                                 bool has_free_transfers, rh_llm_piece_times *times) {
  rh_tree tree = {0};
  rh_part *root = rh_llm_put_pieces(&tree, step);
  if (has_free_transfers)
    make_transfers_free(&tree, root);
  rh_trial *trial = NULL;
  const rh_status status = rh_trial_of_tree(&tree, machine, &trial);
  if (!rh_failed(status))
    read_times(trial->result, times);
  rh_trial_destroy(trial);
  return status;
}

rh_status rh_time_pieces(const rh_machine *machine, const rh_llm_step *step,
                         rh_piece_bounds *pieces) {
  const rh_llm_step small = smallest_step(step);
  rh_machine unhindered = *machine;
  unhindered.launch_time = unhindered.message_launch_time = 0;
  RH_TRY(simulate_pieces(&unhindered, &small, false, &pieces->on_first_rank));
  const bool has_better_place =
      has_faster_link(machine) || !is_first_placed_best(machine, small.workload.devices);
  pieces->on_any_rank = pieces->on_first_rank;
  unhindered.overrides.links.count = 0;
  return has_better_place || machine->overrides.links.count
             ? simulate_pieces(&unhindered, &small, has_better_place, &pieces->on_any_rank)
             : RH_OK;
}

static double both_passes(const rh_llm_piece_times *times, rh_llm_piece piece) {
  return (double)times->of[piece][0] + (double)times->of[piece][1];
}

static double time_of_stage(const rh_llm_step *step, const rh_llm_piece_times *times,
                            uint32_t index, uint32_t *layers) {
  const rh_llm_experts *experts = &step->model->experts;
  const rh_llm_stage stage = rh_llm_stage_at(step, index);
  const uint32_t first_mixture = experts->count ? experts->dense_layers : step->model->layers;
  const double dense = fmin(fmax((double)first_mixture - stage.first_layer, 0), stage.layers);
  *layers += stage.layers;
  return dense * both_passes(times, RH_LLM_DENSE_LAYER) +
         (stage.layers - dense) * both_passes(times, RH_LLM_MIXTURE) +
         (index == 0) * both_passes(times, RH_LLM_EMBEDDING) +
         (index == step->layout.pp * step->layout.vpp - 1) *
             both_passes(times, RH_LLM_OUTPUT_LAYER);
}

// Before a rank's first pass a micro-batch goes forward through the earlier ranks, and after its
// last pass one goes back through them.
rh_nanoseconds rh_bound_by_sum(const rh_llm_step *step, const rh_piece_bounds *pieces) {
  const double micro_batches = rh_llm_micro_batches(step);
  double earlier_ranks = 0;
  double bound = 0;
  for (uint32_t rank = 0; rank < step->layout.pp; rank++) {
    const rh_llm_piece_times *times = rank ? &pieces->on_any_rank : &pieces->on_first_rank;
    uint32_t layers = 0;
    const double first_stage = time_of_stage(step, times, rank, &layers);
    double all_stages = first_stage;
    for (uint32_t chunk = 1; chunk < step->layout.vpp; chunk++)
      all_stages += time_of_stage(step, times, chunk * step->layout.pp + rank, &layers);
    bound = fmax(bound, earlier_ranks + micro_batches * all_stages);
    bound = fmax(bound, micro_batches * layers * (double)step->framework->layer_time);
    earlier_ranks += first_stage;
  }
  return rh_time_of(bound * (1 - ROUNDING_MARGIN));
}

rh_status rh_bound_by_outline(const rh_machine *machine, const rh_llm_step *step,
                              const rh_piece_bounds *pieces, rh_nanoseconds *bound) {
  rh_tree tree = {0};
  rh_trial *trial = NULL;
  rh_llm_put_outline(&tree, step, &pieces->on_any_rank);
  const rh_status status = rh_trial_of_tree(&tree, machine, &trial);
  if (!rh_failed(status))
    *bound = rh_time_of((double)rh_result_time(trial->result) * (1 - OUTLINE_MARGIN));
  rh_trial_destroy(trial);
  return status;
}
