// bench_steps DATA_FOLDER [--rows]: how far `plan` is from published training steps. What a source
// does not give is searched, as `plan` would. It takes a minute.
#include <assert.h>
#include <math.h>
#include <stdio.h>

#include "planner/bounds.h"
#include "planner/ranking.h"
#include "steps_fit.h"

typedef RH_VECTOR(double) numbers;

typedef struct study {
  rh_arena arena;
  rh_cpu *cpu;
  bool prints_rows;
  published_steps steps;
  published_steps playbook;
  predictions predictions;
  size_t too_large;      // published steps that are predicted not to fit
  numbers losses;        // of the layout that is ranked first, against the measured best
  size_t verdicts[2][2]; // by whether a run of the Playbook ended, and whether it is said to fit
} study;

static rh_status open_target(const published_step *p, rh_target *target) {
  RH_TRY(rh_context_create(&target->context));
  RH_TRY(rh_document_parse(&target->file, "machine", p->machine, strlen(p->machine)));
  RH_TRY(
      rh_machine_read(target->context, &target->file, target->file.root, NULL, &target->machine));
  rh_target_place(target, p->workload.devices);
  return RH_OK;
}

static rh_llm_step step_of(const published_step *p) {
  return (rh_llm_step){&p->model, &p->framework, p->workload, p->layout};
}

static rh_status find_first(const study *s, const published_step *p, const rh_target *target,
                            const rh_layouts *layouts, rh_ranked *first, time_range *range) {
  const rh_llm_step step = step_of(p);
  rh_ranking ranking = {0};
  const rh_status status =
      rh_rank_layouts(&(rh_ranking_request){&step, layouts, target, 1, s->cpu}, &ranking);
  if (!rh_failed(status)) {
    *first = ranking.items[0];
    assert(first->trial);
    const rh_answers *answers = first->trial->result->answers;
    *range = (time_range){(double)answers->time_low / (double)first->time,
                          (double)answers->time_high / (double)first->time};
  }
  rh_ranking_release(&ranking);
  return status;
}

// Leaves `layouts` empty if `plan` would refuse the published one.
static rh_status list_layouts(study *s, const published_step *p, rh_layouts *layouts) {
  const rh_llm_layout *l = &p->layout;
  const uint32_t given[RH_AXIS_COUNT] = {l->tp, l->cp,          l->pp,       l->vpp,
                                         l->ep, l->micro_batch, l->sharding, l->recompute};
  rh_space space = {step_of(p)};
  for (size_t axis = 0; axis < RH_AXIS_COUNT; axis++)
    if (axis == RH_AXIS_RECOMPUTE ? p->is_recompute_known : given[axis] || axis == RH_AXIS_SHARDING)
      RH_TRY(RH_PUSH(&s->arena, space.given[axis], given[axis]));
  const rh_status status = rh_space_list(&s->arena, &space, layouts);
  if (status.code != RH_INVALID_ARGUMENT)
    return status;
  printf("left out: %s in %s: %s\n", p->model.name, p->source, rh_status_message(status));
  rh_status_free(status);
  return RH_OK;
}

// The part of a prediction that the figures can change. For a time that is the sum of the pieces.
static rh_status changing_part(rh_llm_step step, const figure_owners *owners, bool is_memory,
                               double *amount) {
  rh_llm_memory memory;
  rh_piece_bounds pieces;
  step.framework = &owners->framework;
  RH_TRY(is_memory ? rh_llm_peak_memory(&step, &memory)
                   : rh_time_pieces(&owners->machine, &step, &pieces));
  *amount = is_memory ? (double)memory.total : (double)rh_bound_by_sum(&step, &pieces) / 1e9;
  return RH_OK;
}

static rh_status add_prediction(study *s, const published_step *p, const rh_target *target,
                                const rh_llm_step *step, double predicted, bool is_memory) {
  const double measured = is_memory ? p->memory : p->seconds;
  const figure_owners shipped = {*target->machine, p->framework};
  prediction made = {p, is_memory, predicted / measured - 1};
  made.f8_ratio = shipped.machine.long_load.f8_slowdown / shipped.machine.long_load.slowdown;
  double before = 0;
  RH_TRY(changing_part(*step, &shipped, is_memory, &before));
  for (size_t f = 0; f < FIGURE_COUNT; f++) {
    figure_owners raised = shipped;
    const double share = raise_figure(f, p, &raised);
    double after = 0;
    if (share == 0)
      continue;
    RH_TRY(changing_part(*step, &raised, is_memory, &after));
    made.slopes[f] = (after - before) / share / measured;
  }
  return RH_PUSH(&s->arena, s->predictions, made);
}

static rh_status predict_step(study *s, const published_step *p, const rh_target *target) {
  rh_layouts layouts = {0};
  rh_ranked first = {0};
  time_range range = {0};
  RH_TRY(list_layouts(s, p, &layouts));
  if (!layouts.count)
    return RH_OK;
  RH_TRY(find_first(s, p, target, &layouts, &first, &range));
  const double seconds = (double)first.time / 1e9;
  s->too_large += !first.fits;
  if (s->prints_rows)
    printf("%s %s %s on %u x %s, %s: %.3f s, predicted %+.1f%%%s\n", p->source, p->model.name,
           rh_llm_precision_names[p->workload.precision], p->workload.devices,
           target->machine->name, rh_format_layout(&first.step.layout).text, p->seconds,
           100 * (seconds / p->seconds - 1), first.fits ? "" : " and not to fit");
  RH_TRY(add_prediction(s, p, target, &first.step, seconds, false));
  s->predictions.items[s->predictions.count - 1].range = range;
  return RH_OK;
}

static rh_status predict_memory(study *s, const published_step *p, const rh_target *target) {
  const rh_llm_step step = step_of(p);
  rh_llm_memory memory;
  if (!rh_llm_step_is_valid(&step, NULL))
    return RH_OK;
  RH_TRY(rh_llm_peak_memory(&step, &memory));
  s->verdicts[p->seconds > 0][(double)memory.total <= target->machine->memory]++;
  return p->seconds > 0 ? add_prediction(s, p, target, &step, (double)memory.total, true) : RH_OK;
}

static bool is_rival(const published_step *p, const published_step *other) {
  return other->seconds > 0 && strcmp(p->model.name, other->model.name) == 0 &&
         p->workload.devices == other->workload.devices;
}

// The measured best of a model on some GPUs has all the layouts that were run there ranked.
static rh_status rank_rivals(study *s, const published_step *p, const rh_target *target) {
  const published_step *end = s->playbook.items + s->playbook.count;
  rh_layouts layouts = {0};
  rh_ranked first = {0};
  double seconds = INFINITY;
  for (const published_step *other = s->playbook.items; other < end; other++)
    if (is_rival(p, other) && (other->seconds < p->seconds || !is_rival(p, p)))
      return RH_OK;
  for (const published_step *other = s->playbook.items; other < end; other++)
    if (is_rival(p, other))
      RH_TRY(RH_PUSH(&s->arena, layouts, other->layout));
  if (!layouts.count)
    return RH_OK;
  RH_TRY(find_first(s, p, target, &layouts, &first, &(time_range){0}));
  for (const published_step *other = s->playbook.items; other < end; other++)
    if (is_rival(p, other) && memcmp(&other->layout, &first.step.layout, sizeof other->layout) == 0)
      seconds = fmin(seconds, other->seconds);
  if (s->prints_rows)
    printf("playbook %s on %u: %s took %+.1f%% of the best\n", p->model.name, p->workload.devices,
           rh_format_layout(&first.step.layout).text, 100 * (seconds / p->seconds - 1));
  return RH_PUSH(&s->arena, s->losses, seconds / p->seconds - 1);
}

typedef rh_status step_action(study *s, const published_step *p, const rh_target *target);

static rh_status for_each(study *s, const published_steps *steps, step_action *act) {
  for (const published_step *p = steps->items; p < steps->items + steps->count; p++) {
    rh_target target = {0};
    rh_status status = open_target(p, &target);
    if (!rh_failed(status))
      status = act(s, p, &target);
    rh_target_close(&target);
    RH_TRY(status);
  }
  return RH_OK;
}

static int ascending(const void *a, const void *b) {
  return RH_ORDER(*(const double *)a, *(const double *)b);
}

static double percentile(numbers *values, double share) {
  RH_SORT(*values, ascending);
  return values->count ? values->items[lround(share * (double)(values->count - 1))] : NAN;
}

static double mean(const numbers *values) {
  double sum = 0;
  for (size_t i = 0; i < values->count; i++)
    sum += values->items[i];
  return sum / (double)values->count;
}

static bool is_in_range(const prediction *p) {
  const double ratio = 1 / (1 + p->left_out_error);
  return ratio >= p->range.low && ratio <= p->range.high;
}

// If only some of a group's steps count in the fit, those get a line of their own.
static rh_status print_group(study *s, const char *group, bool is_of_fitted, bool *is_mixed) {
  size_t fitted = 0;
  numbers shipped = {0};
  numbers left_out = {0};
  for (size_t i = 0; i < s->predictions.count; i++) {
    const prediction *p = &s->predictions.items[i];
    if (strcmp(p->published->group, group) != 0 || (is_of_fitted && !p->published->is_fitted))
      continue;
    fitted += p->published->is_fitted;
    RH_TRY(RH_PUSH(&s->arena, shipped, fabs(p->error)));
    RH_TRY(RH_PUSH(&s->arena, left_out, fabs(p->left_out_error)));
  }
  printf("%-26s %5zu %7.1f%% %7.1f%% %7.1f%% %9.1f%% %7.1f%%\n",
         is_of_fitted ? "  with a known framework" : group, shipped.count,
         100 * percentile(&left_out, 0.5), 100 * mean(&left_out), 100 * percentile(&left_out, 0.9),
         100 * percentile(&shipped, 0.5), 100 * mean(&shipped));
  *is_mixed = fitted && fitted < shipped.count;
  return RH_OK;
}

static rh_status print_groups(study *s) {
  printf("\n%-32s %26s %18s\n", "", "each model left out", "as shipped");
  printf("%-26s %5s %8s %8s %8s %10s %8s\n", "Steps; the Playbook's memory", "rows", "median",
         "mean", "90th", "median", "mean");
  const prediction *all = s->predictions.items;
  for (size_t i = 0; i < s->predictions.count; i++) {
    size_t first = 0;
    while (strcmp(all[first].published->group, all[i].published->group) != 0)
      first++;
    bool is_mixed = false;
    if (first == i)
      RH_TRY(print_group(s, all[i].published->group, false, &is_mixed));
    if (is_mixed)
      RH_TRY(print_group(s, all[i].published->group, true, &is_mixed));
  }
  return RH_OK;
}

static rh_status print_summary(study *s) {
  numbers ratios = {0};
  numbers widths = {0};
  double inside = 0;
  double changes[FIGURE_COUNT];
  for (size_t i = 0; i < s->predictions.count; i++) {
    const prediction *p = &s->predictions.items[i];
    if (p->is_memory)
      continue;
    RH_TRY(RH_PUSH(&s->arena, ratios, 1 / (1 + p->left_out_error)));
    RH_TRY(RH_PUSH(&s->arena, widths, p->range.high / p->range.low));
    inside += is_in_range(p);
  }
  printf("\nFour in five steps that were left out took from %.2f to %.2f times their prediction.\n",
         percentile(&ratios, 0.1), percentile(&ratios, 0.9));
  printf("%.0f%% lie in their range, whose ends differ by a median factor of %.2f; the 90th "
         "percentile is %.2f.\n",
         100 * inside / (double)ratios.count, percentile(&widths, 0.5), percentile(&widths, 0.9));
  printf("%zu of the %zu steps are predicted not to fit.\n", s->too_large, ratios.count);
  printf("In %zu cases of the Playbook, the first layout is a median %.1f%% slower than the best; "
         "the 75th percentile is %.1f%%.\n",
         s->losses.count, 100 * percentile(&s->losses, 0.5), 100 * percentile(&s->losses, 0.75));
  for (int has_ended = 1; has_ended >= 0; has_ended--)
    printf("Of its runs that %s, %zu are predicted to fit and %zu not to.\n",
           has_ended ? "ended" : "crashed or ran out of memory", s->verdicts[has_ended][1],
           s->verdicts[has_ended][0]);
  RH_TRY(fit_figures(&s->arena, &s->predictions, NULL, changes));
  printf("\nA fit to all models would multiply the figures by:\n");
  for (size_t f = 0; f < FIGURE_COUNT; f++)
    printf("  %-28s %.3f\n", figure_name(f), 1 + changes[f]);
  return RH_OK;
}

static rh_status run(study *s, const char *folder) {
  rh_cpu_options cores;
  RH_TRY(rh_cpu_options_from_environment(&cores));
  RH_TRY(rh_cpu_create(cores, &s->cpu));
  RH_TRY(read_steps(&s->arena, folder, &s->steps));
  RH_TRY(read_playbook(&s->arena, folder, &s->playbook));
  RH_TRY(for_each(s, &s->steps, predict_step));
  RH_TRY(for_each(s, &s->playbook, predict_memory));
  RH_TRY(for_each(s, &s->playbook, rank_rivals));
  RH_TRY(leave_models_out(&s->arena, &s->predictions));
  RH_TRY(print_groups(s));
  return print_summary(s);
}

int main(int argc, char **argv) {
  study s = {.prints_rows = argc == 3 && strcmp(argv[2], "--rows") == 0};
  if (argc != 2 && !s.prints_rows) {
    fprintf(stderr, "usage: bench_steps DATA_FOLDER [--rows]\n");
    return 2;
  }
  const rh_status status = run(&s, argv[1]);
  const bool has_failed = rh_failed(status);
  if (has_failed)
    fprintf(stderr, "%s\n", rh_status_message(status));
  rh_status_free(status);
  rh_cpu_destroy(s.cpu);
  rh_arena_free(&s.arena);
  return has_failed ? 2 : 0;
}
