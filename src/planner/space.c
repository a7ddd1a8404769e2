#include "planner/space.h"

enum {
  MOST_LAYOUTS = 2000000,
  // A GPU is fully used long before this, and larger micro-batches only take memory.
  MOST_SEARCHED_TOKENS = 1 << 18,
};

typedef struct lister {
  rh_arena *arena;
  const rh_space *space;
  rh_layouts *layouts;
  uint32_t values[RH_AXIS_COUNT];
  rh_llm_step nearest; // the invalid step that meets the most rules
  int64_t rules_met;
} lister;

static rh_status visit_layout(lister *l) {
  const uint32_t *v = l->values;
  rh_llm_step step = l->space->step;
  step.layout = (rh_llm_layout){.tp = v[RH_AXIS_TP],
                                .pp = v[RH_AXIS_PP],
                                .vpp = v[RH_AXIS_VPP],
                                .cp = v[RH_AXIS_CP],
                                .ep = v[RH_AXIS_EP],
                                .micro_batch = v[RH_AXIS_MICRO_BATCH],
                                .sharding = v[RH_AXIS_SHARDING],
                                .recompute = v[RH_AXIS_RECOMPUTE]};
  if (l->layouts->count == MOST_LAYOUTS)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "there are more layouts than the limit of %d; give some sizes", MOST_LAYOUTS);
  if (rh_llm_step_is_valid(&step, NULL))
    return RH_PUSH(l->arena, *l->layouts, step.layout);
  if (!l->layouts->count && rh_llm_rules_met(&step) > l->rules_met) {
    l->nearest = step;
    l->rules_met = rh_llm_rules_met(&step);
  }
  return RH_OK;
}

// The devices that the first axes leave, or 1 if they do not divide them.
static uint32_t devices_left(const lister *l, rh_layout_axis axes) {
  uint32_t left = l->space->step.workload.devices;
  for (rh_layout_axis axis = 0; axis < axes; axis++)
    left = left % l->values[axis] ? 1 : left / l->values[axis];
  return left;
}

// A searched axis takes the values from `first` to `last` that divide `whole`, unless that is 0.
typedef struct range {
  uint32_t first;
  uint32_t last;
  uint32_t whole;
} range;

static range range_of(const lister *l, rh_layout_axis axis) {
  const rh_llm_model *model = l->space->step.model;
  const rh_llm_workload *workload = &l->space->step.workload;
  const uint32_t left = devices_left(l, RH_MIN_OF(axis, RH_AXIS_PP + 1));
  const uint32_t pp = l->values[RH_AXIS_PP];
  switch (axis) {
  case RH_AXIS_TP:
    return (range){1, RH_MIN_OF(left, model->heads), left};
  case RH_AXIS_CP:
    return (range){1, RH_MIN_OF(left, workload->sequence), left};
  case RH_AXIS_PP:
    return (range){1, RH_MIN_OF(left, model->layers), left};
  case RH_AXIS_VPP:
    return (range){1, pp > 1 ? (model->layers + 2) / pp : 1};
  case RH_AXIS_EP:
    return (range){1, model->experts.count, model->experts.count};
  case RH_AXIS_MICRO_BATCH:
    return (range){
        1, RH_MIN_OF(MOST_SEARCHED_TOKENS / workload->sequence, workload->global_batch / left),
        workload->global_batch / left};
  case RH_AXIS_SHARDING:
    // With one replica there is nobody to share with.
    if (left == 1 && l->values[RH_AXIS_CP] == 1)
      return (range){0, RH_LLM_UNSHARDED};
    // Megatron and its like cannot launch a pipeline with ZeRO 2 or 3.
    return (range){0, pp == 1 || l->space->step.framework->pipeline_keeps_weights ? RH_LLM_ZERO3
                                                                                  : RH_LLM_ZERO1};
  default:
    return (range){0, RH_LLM_RECOMPUTE_COUNT - 1};
  }
}

// Virtual stages are searched where they leave the ranks at most one layer short on average. The
// counts between those differ too little to be worth a line each.
static bool is_nearly_even(const lister *l) {
  const uint64_t stages = (uint64_t)l->values[RH_AXIS_PP] * l->values[RH_AXIS_VPP];
  const uint64_t lacking = (stages - l->space->step.model->layers % stages) % stages;
  return l->values[RH_AXIS_VPP] == 1 || lacking <= l->values[RH_AXIS_PP];
}

static rh_status visit_axis(lister *l, rh_layout_axis axis) {
  if (axis == RH_AXIS_COUNT)
    return visit_layout(l);
  const rh_layout_axis_values *given = &l->space->given[axis];
  for (size_t i = 0; i < given->count; i++) {
    l->values[axis] = given->items[i];
    RH_TRY(visit_axis(l, axis + 1));
  }
  if (given->count)
    return RH_OK;
  const range r = range_of(l, axis);
  for (uint32_t value = r.first; value <= RH_MAX_OF(r.first, r.last); value++) {
    l->values[axis] = value;
    if (axis == RH_AXIS_VPP ? is_nearly_even(l) : !r.whole || r.whole % value == 0)
      RH_TRY(visit_axis(l, axis + 1));
  }
  return RH_OK;
}

rh_status rh_space_list(rh_arena *arena, const rh_space *space, rh_layouts *layouts) {
  lister l = {arena, space, layouts, .rules_met = -1};
  RH_TRY(visit_axis(&l, 0));
  if (layouts->count)
    return RH_OK;
  rh_short_string reason;
  const rh_llm_layout *n = &l.nearest.layout;
  rh_llm_step_is_valid(&l.nearest, &reason);
  return RH_FAIL(RH_INVALID_ARGUMENT,
                 "no layout is valid: %s (the nearest is tp=%u pp=%u vpp=%u cp=%u ep=%u "
                 "micro_batch=%u)",
                 reason.text, n->tp, n->pp, n->vpp, n->cp, n->ep, n->micro_batch);
}

rh_short_string rh_format_layout(const rh_llm_layout *l) {
  return rh_format("tp=%u pp=%u vpp=%u cp=%u ep=%u micro_batch=%u sharding=%s recompute=%s", l->tp,
                   l->pp, l->vpp, l->cp, l->ep, l->micro_batch, rh_llm_sharding_names[l->sharding],
                   rh_llm_recompute_names[l->recompute]);
}
