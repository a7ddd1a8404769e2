// The layouts that a search chooses from.
#ifndef RH_PLANNER_SPACE_H
#define RH_PLANNER_SPACE_H

#include "workloads/llm/step.h"

typedef enum rh_layout_axis {
  RH_AXIS_TP,
  RH_AXIS_CP,
  RH_AXIS_PP,
  RH_AXIS_VPP,
  RH_AXIS_EP,
  RH_AXIS_MICRO_BATCH,
  RH_AXIS_SHARDING,
  RH_AXIS_RECOMPUTE,
  RH_AXIS_COUNT,
} rh_layout_axis;

typedef RH_VECTOR(uint32_t) rh_layout_axis_values;

typedef struct rh_space {
  rh_llm_step step;                           // its layout is not used
  rh_layout_axis_values given[RH_AXIS_COUNT]; // distinct values; an axis with none is searched
} rh_space;

typedef RH_VECTOR(rh_llm_layout) rh_layouts;

// Lists the valid layouts, the simpler ones first. If there is none, the failure names the rule
// that the nearest one breaks.
rh_status rh_space_list(rh_arena *arena, const rh_space *space, rh_layouts *layouts);

// "tp=8 pp=4 vpp=1 cp=1 ep=1 micro_batch=1 sharding=zero1 recompute=none"
rh_short_string rh_format_layout(const rh_llm_layout *layout);

#endif
