#include "planner/layout_record.h"

#include "base/units.h"
#include "planner/megatron_flags.h"
#include "record/record.h"
#include "store/read_runs.h"
#include "store/statement.h"

static json_t *layout_json(const rh_llm_step *step) {
  const rh_llm_layout *l = &step->layout;
  return json_pack("{s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:s, s:s}", "tp", (int)l->tp, "pp",
                   (int)l->pp, "vpp", (int)l->vpp, "cp", (int)l->cp, "ep", (int)l->ep, "dp",
                   (int)rh_llm_dp(step), "micro_batch", (int)l->micro_batch, "sharding",
                   rh_llm_sharding_names[l->sharding], "recompute",
                   rh_llm_recompute_names[l->recompute]);
}

static json_t *sizes_json(const rh_llm_workload *w) {
  return json_pack("{s:i, s:i, s:i}", "devices", (int)w->devices, "sequence", (int)w->sequence,
                   "global_batch", (int)w->global_batch);
}

// These are the run's options and not its parameters, so that `compare` pairs a layout across them.
static json_t *options_json(const rh_llm_step *step) {
  static const char *const overlaps[2][2] = {{"none", "dp"}, {"tp", "tp,dp"}};
  const rh_llm_workload *w = &step->workload;
  return json_pack("{s:o, s:s, s:s, s:s}", "framework", rh_json_string(step->framework->name.text),
                   "precision", rh_llm_precision_names[w->precision], "overlap",
                   overlaps[w->overlap.tp][w->overlap.dp], "sequence_parallel",
                   w->sequence_parallel ? "on" : "off");
}

// Takes ownership of `more`.
static rh_status add_all(json_t *object, json_t *more) {
  return json_object_update_new(object, more) == 0 ? RH_OK : RH_OUT_OF_MEMORY;
}

static rh_layout_record figures_of(const rh_ranked *layout) {
  const rh_llm_workload *w = &layout->step.workload;
  const rh_machine *machine = layout->trial->machine;
  const double sequences_per_second = w->global_batch / ((double)layout->time / RH_SECOND);
  return (rh_layout_record){.tokens_per_second = sequences_per_second * w->sequence,
                            .mfu = sequences_per_second *
                                   rh_llm_model_flops(layout->step.model, w->sequence) /
                                   (w->devices * machine->flops),
                            .peak_bytes = (int64_t)layout->memory.total,
                            .gpu_bytes = (int64_t)RH_MIN_OF(machine->memory, 0x1p62)};
}

static rh_status record(rh_store *store, const rh_ranked *layout, const char *tag, bool keeps_ops,
                        rh_layout_record *figures, rh_uuid *id) {
  const rh_trial *trial = layout->trial;
  rh_result kept = *trial->result;
  if (!keeps_ops)
    kept.ops.count = 0;
  RH_TRY(rh_allocated(figures->layout = layout_json(&layout->step)));
  RH_TRY(rh_allocated(figures->options = options_json(&layout->step)));
  RH_TRY(rh_allocated(figures->parameters = sizes_json(&layout->step.workload)));
  RH_TRY(add_all(figures->parameters, json_incref(figures->layout)));
  return rh_record_prepared_run(store,
                                &(rh_prepared_run){&(rh_run_setup){.tag = tag}, trial->scenario,
                                                   .job = trial->job, .machine = trial->machine},
                                &rh_backends[RH_SIM_BACKEND],
                                (rh_run_record){.result = &kept, .layout = figures}, id);
}

static rh_status add_memory_parts(const rh_llm_memory *memory, json_t *row) {
  json_t *parts = json_object();
  RH_TRY(rh_json_set(row, "memory_parts", parts));
  for (rh_llm_memory_part part = 0; part < RH_LLM_MEMORY_PART_COUNT; part++)
    RH_TRY(rh_json_set(parts, rh_llm_memory_part_names[part],
                       json_integer((json_int_t)memory->parts[part])));
  return RH_OK;
}

static rh_status add_megatron_flags(const rh_ranked *layout, json_t *row) {
  const char *obstacle = rh_megatron_obstacle(&layout->step);
  const char *environment = layout->trial->machine->generation < RH_BLACKWELL
                                ? rh_megatron_environment(&layout->step)
                                : NULL;
  rh_arena arena = {0};
  rh_string_builder text = {.arena = &arena};
  rh_append_megatron_flags(&text, &layout->step);
  json_t *flags =
      text.failed ? NULL
                  : json_pack("{s:s?, s:s?, s:s?}", "megatron_flags", obstacle ? NULL : text.data,
                              "megatron_environment", environment, "megatron_obstacle", obstacle);
  rh_arena_free(&arena);
  return add_all(row, flags);
}

static rh_status copy_keys(const json_t *run, json_t *row, const char *const *keys) {
  for (; *keys; keys++)
    RH_TRY(rh_json_set(row, *keys, json_incref(json_object_get(run, *keys))));
  return RH_OK;
}

static rh_status describe(const rh_store *store, const rh_ranked *layout,
                          const rh_layout_record *figures, const json_t *run, json_t *row) {
  RH_TRY(add_all(row, json_incref(figures->layout)));
  RH_TRY(
      copy_keys(run, row, (const char *const[]){"time_us", "time_low_us", "time_high_us", NULL}));
  RH_TRY(add_all(row, json_pack("{s:f, s:f, s:I, s:b, s:I}", "tokens_per_second",
                                figures->tokens_per_second, "mfu", figures->mfu, "memory_bytes",
                                (json_int_t)figures->peak_bytes, "fits", layout->fits,
                                "gpu_memory_bytes", (json_int_t)figures->gpu_bytes)));
  RH_TRY(copy_keys(run, row,
                   (const char *const[]){"run", "compute_us", "communication_us", "waiting_us",
                                         "beyond_measured_scale", NULL}));
  RH_TRY(add_memory_parts(&layout->memory, row));
  json_t *path;
  RH_TRY(
      rh_select(store,
                "SELECT iif(activity = 'host', 'host', coalesce(name, kind || coalesce(' on ' ||"
                " clique, ''))) AS work, activity, sum(time_us) AS time_us, sum(share_percent) AS"
                " share_percent FROM critical_thunks WHERE run_id = ?1 GROUP BY 1, 2"
                " ORDER BY 3 DESC, 1",
                rh_row_text(run, "run"), NULL, &path));
  RH_TRY(rh_json_set(row, "critical_work", path));
  RH_TRY(add_megatron_flags(layout, row));
  RH_TRY(add_all(row, json_pack("{s:o, s:I}", "model", rh_json_string(layout->step.model->name),
                                "model_parameters",
                                (json_int_t)rh_llm_parameter_count(layout->step.model))));
  RH_TRY(add_all(row, sizes_json(&layout->step.workload)));
  return add_all(row, json_incref(figures->options));
}

rh_status rh_record_layout(rh_store *store, const rh_ranked *layout, const char *tag,
                           bool keeps_ops, json_t **row) {
  rh_layout_record figures = figures_of(layout);
  json_t *run = NULL;
  rh_uuid id;
  RH_TRY(rh_allocated(*row = json_object()));
  rh_status status = record(store, layout, tag, keeps_ops, &figures, &id);
  if (!rh_failed(status))
    status = rh_run_describe(store, id.text, &run);
  if (!rh_failed(status))
    status = describe(store, layout, &figures, run, *row);
  json_decref(run);
  json_decref(figures.layout);
  json_decref(figures.parameters);
  json_decref(figures.options);
  return status;
}
