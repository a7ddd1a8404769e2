// How far the simulator's kernels are from measured ones. docs/accuracy.md has the method.
//
//   bench_kernels DATA_FOLDER [--quick | --fit]
//
// It judges the presets and then, unless it is quick, fits that each leave out a fifth of the
// shapes. With --fit it prints the presets' figures. Exits with 1 if a bar is missed, and with 77
// if there is no such folder.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel_fit.h"

#define PARTS 5
#define MATMUL_BAR 0.07
#define ATTENTION_BAR 0.10

typedef struct study {
  rh_arena arena;
  rh_context *context;
  kernel_samples all;
  bool has_missed;
} study;

// The rows of one GPU, each with its error.
typedef struct gpu_rows {
  const char *name;
  const rh_machine *preset;
  kernel_samples rows;
  double *errors;
} gpu_rows;

static int by_value(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double percentile(double *values, size_t count, size_t percent) {
  qsort(values, count, sizeof *values, by_value);
  return values[count * percent / 100];
}

static rh_status report(study *s, const gpu_rows *gpu, rh_shape_kind kind, rh_type type) {
  double *errors;
  size_t count = 0;
  RH_TRY(RH_NEW(&s->arena, errors, gpu->rows.count));
  for (size_t r = 0; r < gpu->rows.count; r++)
    if (gpu->rows.items[r].shape.kind == kind && gpu->rows.items[r].shape.type == type)
      errors[count++] = fabs(expm1(gpu->errors[r]));
  if (!count)
    return RH_OK;
  const double median = percentile(errors, count, 50);
  const bool is_missed = !(median <= (kind == RH_SHAPE_MATMUL ? MATMUL_BAR : ATTENTION_BAR));
  printf("%-6s %-9s %-7s %5zu %7.1f%% %7.1f%%%s\n", gpu->name,
         kind == RH_SHAPE_MATMUL ? "matmul" : "attention", rh_type_name(type), count, 100 * median,
         100 * percentile(errors, count, 90), is_missed ? "  MISSED" : "");
  s->has_missed |= is_missed;
  return RH_OK;
}

static rh_status report_all(study *s, const gpu_rows *gpu) {
  RH_TRY(report(s, gpu, RH_SHAPE_MATMUL, RH_BF16));
  RH_TRY(report(s, gpu, RH_SHAPE_MATMUL, RH_F8E4M3));
  return report(s, gpu, RH_SHAPE_ATTENTION, RH_BF16);
}

static rh_status judge_preset(study *s, gpu_rows *gpu) {
  for (size_t r = 0; r < gpu->rows.count; r++)
    gpu->errors[r] = kernel_error(gpu->preset, &gpu->rows.items[r]);
  return report_all(s, gpu);
}

// All rows of one weight, or of one layout of heads, are in the same part.
static uint64_t part_of(const rh_kernel_shape *shape) {
  const int64_t key = shape->kind == RH_SHAPE_MATMUL
                          ? shape->matmul.n << 24 | shape->matmul.k
                          : shape->attention.heads << 24 | shape->attention.kv_heads;
  return ((uint64_t)key * 0x9e3779b97f4a7c15U >> 40) % PARTS;
}

static rh_status judge_left_out(study *s, gpu_rows *gpu) {
  for (uint64_t part = 0; part < PARTS; part++) {
    kernel_samples kept = {0};
    rh_machine machine = *gpu->preset;
    for (size_t r = 0; r < gpu->rows.count; r++)
      if (part_of(&gpu->rows.items[r].shape) != part)
        RH_TRY(RH_PUSH(&s->arena, kept, gpu->rows.items[r]));
    RH_TRY(fit_kernels(&s->arena, &kept, &machine));
    for (size_t r = 0; r < gpu->rows.count; r++)
      if (part_of(&gpu->rows.items[r].shape) == part)
        gpu->errors[r] = kernel_error(&machine, &gpu->rows.items[r]);
  }
  RH_TRY(report_all(s, gpu));
  printf("%-6s four in five measured times are %.2f to %.2f of the predicted\n", gpu->name,
         exp(-percentile(gpu->errors, gpu->rows.count, 90)),
         exp(-percentile(gpu->errors, gpu->rows.count, 10)));
  return RH_OK;
}

static rh_status print_fit(study *s, gpu_rows *gpu) {
  rh_machine machine = *gpu->preset;
  RH_TRY(fit_kernels(&s->arena, &gpu->rows, &machine));
  for (const rh_parameter *parameter = rh_parameters; parameter->key; parameter++)
    if (is_fitted_to_kernels(parameter)) {
      const bool is_time = parameter->form == RH_PARAMETER_TIME;
      printf("%s %s %.3g%s\n", gpu->name, rh_parameter_name(parameter).text,
             rh_parameter_of(&machine, parameter) / (is_time ? 1e3 : 1), is_time ? "us" : "");
    }
  return RH_OK;
}

static rh_status for_each_gpu(study *s, rh_status (*act)(study *, gpu_rows *)) {
  static const char *const names[] = {"a100", "h100", "h200", "b200", "gb200", "l40s"};
  for (size_t i = 0; i < RH_LENGTH(names); i++) {
    gpu_rows gpu = {names[i]};
    RH_TRY(rh_machine_load(s->context, gpu.name, &gpu.preset));
    for (size_t r = 0; r < s->all.count; r++)
      if (strcmp(s->all.items[r].gpu, gpu.name) == 0)
        RH_TRY(RH_PUSH(&s->arena, gpu.rows, s->all.items[r]));
    if (!gpu.rows.count)
      return RH_FAIL(RH_NOT_FOUND, "the folder has no kernels for %s", gpu.name);
    RH_TRY(RH_NEW(&s->arena, gpu.errors, gpu.rows.count));
    RH_TRY(act(s, &gpu));
  }
  return RH_OK;
}

static void print_heading(const char *title) {
  printf("\n%-24s %5s %8s %8s\n", title, "rows", "median", "90th");
}

static rh_status run(study *s, const char *folder, const char *option) {
  RH_TRY(rh_context_create(&s->context));
  RH_TRY(read_kernel_samples(&s->arena, folder, &s->all));
  if (strcmp(option, "--fit") == 0)
    return for_each_gpu(s, print_fit);
  print_heading("Presets");
  RH_TRY(for_each_gpu(s, judge_preset));
  if (*option)
    return RH_OK;
  print_heading("Shapes left out");
  return for_each_gpu(s, judge_left_out);
}

int main(int argc, char **argv) {
  const char *option = argc == 3 ? argv[2] : "";
  if (argc != 2 && strcmp(option, "--quick") != 0 && strcmp(option, "--fit") != 0) {
    fprintf(stderr, "usage: bench_kernels DATA_FOLDER [--quick | --fit]\n");
    return 2;
  }
  if (access(argv[1], F_OK) != 0) {
    fprintf(stderr, "Skipped: %s is absent\n", argv[1]);
    return 77;
  }
  study s = {0};
  const rh_status status = run(&s, argv[1], option);
  const int code = rh_failed(status) ? 2 : s.has_missed;
  if (rh_failed(status))
    fprintf(stderr, "%s\n", rh_status_message(status));
  rh_status_free(status);
  rh_context_destroy(s.context);
  rh_arena_free(&s.arena);
  return code;
}
