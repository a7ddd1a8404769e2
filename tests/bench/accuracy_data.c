#include "accuracy_data.h"

#include <stdlib.h>
#include <string.h>

#include "import/archive.h"
#include "workloads/bench/calibration_rows.h"

#define MOST_FIELDS 16

typedef struct reading {
  rh_arena *arena;
  const char *folder;
  samples *all;
  const char *gpu;
  const char *source;
  kernel_samples *kernels;
} reading;

typedef rh_status line_reader(reading *r, char **fields);

static rh_status read_text(const reading *r, const char *name, rh_source *source) {
  rh_string_builder text = {.arena = r->arena};
  const char *path;
  rh_append(&text, "%s/%s", r->folder, name);
  RH_TRY(rh_string_finish(&text, &path));
  return rh_source_read(r->arena, path, source);
}

// Gives `read` each line after the heading.
static rh_status read_table(reading *r, const char *name, const char *separator, size_t columns,
                            line_reader *read) {
  rh_source source;
  RH_TRY(read_text(r, name, &source));
  char *rest = rh_arena_copy_text(r->arena, source.text, source.size);
  RH_TRY(rh_allocated(rest));
  strsep(&rest, "\n");
  for (char *line; (line = strsep(&rest, "\r\n"));) {
    char *fields[MOST_FIELDS] = {0};
    if (!*line)
      continue;
    for (size_t i = 0; i < columns; i++)
      fields[i] = strsep(&line, separator);
    if (!fields[columns - 1])
      return RH_FAIL(RH_INVALID_ARGUMENT, "%s has a line of fewer than %zu fields", name, columns);
    RH_TRY(read(r, fields));
  }
  return RH_OK;
}

static uint32_t count_of(const char *text) {
  return (uint32_t)strtoul(text, NULL, 10);
}

static rh_status add(reading *r, rh_measurement row, const char *collective, const char *type,
                     bool counts_elements) {
  rh_benchmark benchmark;
  RH_TRY(rh_benchmark_parse(collective, &benchmark));
  RH_TRY(rh_type_parse(type, &row.collective.type));
  row.collective.kind = rh_benchmark_kind(benchmark);
  row.collective.bytes *= counts_elements ? (double)rh_type_size(row.collective.type) : 1;
  return RH_PUSH(r->arena, *r->all, (sample){r->gpu, r->source, row});
}

// framework, version, device, op_name, kernel_source, nccl_dtype, num_gpus, message_size, latency
static rh_status read_aiconfigurator(reading *r, char **fields) {
  const uint32_t ranks = count_of(fields[6]);
  const rh_measurement row = {
      {.bytes = strtod(fields[7], NULL)}, ranks, ranks, 1, .time = strtod(fields[8], NULL) * 1e6};
  return add(r, row, fields[3], fields[5], true);
}

// run, repo, nodes, gpus_per_node, gpus_per_thread, collective, type, bytes, time_us
static rh_status read_polaris(reading *r, char **fields) {
  const rh_measurement row = {{.bytes = strtod(fields[7], NULL)},
                              count_of(fields[2]) * count_of(fields[3]),
                              count_of(fields[3]),
                              count_of(fields[4]),
                              .time = strtod(fields[8], NULL) * 1e3};
  return add(r, row, fields[5], fields[6], false);
}

// nodes, gpus_per_node, collective, type, bytes, time_us
static rh_status read_alps(reading *r, char **fields) {
  const rh_measurement row = {{.bytes = strtod(fields[4], NULL)},
                              count_of(fields[0]) * count_of(fields[1]),
                              count_of(fields[1]),
                              1,
                              .time = strtod(fields[5], NULL) * 1e3};
  return add(r, row, fields[2], fields[3], false);
}

static rh_status read_sweeps(reading *r, char **fields) {
  rh_sweep_shape given = {.ranks = count_of(fields[6]) * count_of(fields[7]),
                          .gpus_per_node = count_of(fields[7])};
  rh_source source;
  rh_nccl_tests tests = {0};
  rh_measurements rows = {0};
  const char *omission;
  RH_TRY(rh_benchmark_parse(fields[10], &given.collective));
  RH_TRY(read_text(r, fields[0], &source));
  RH_TRY(rh_nccl_tests_read(r->arena, &source, given, &tests));
  for (size_t i = 0; i < tests.sweeps.count; i++)
    RH_TRY(rh_sweep_measurements(r->arena, &tests.sweeps.items[i], &rows, &omission));
  if (!rows.count)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s has no usable row", source.path);
  for (size_t i = 0; i < rows.count; i++)
    RH_TRY(RH_PUSH(r->arena, *r->all, (sample){r->gpu, r->source, rows.items[i]}));
  return RH_OK;
}

// A line of sources.tsv. Its file is called FOLDER/GPU-...-SOURCE.EXTENSION.
static rh_status read_source(reading *r, char **fields) {
  const char *path = fields[0];
  const bool is_table = strncmp(path, "measured/", strlen("measured/")) == 0;
  if (!strrchr(path, '-') ||
      (!is_table && strncmp(path, "nccl-tests/", strlen("nccl-tests/")) != 0))
    return RH_OK;
  const char *gpu = strchr(path, '/') + 1;
  const char *source = strrchr(path, '-') + 1;
  RH_TRY(rh_allocated(r->gpu = rh_arena_copy_text(r->arena, gpu, strcspn(gpu, "_-"))));
  RH_TRY(rh_allocated(r->source = rh_arena_copy_text(r->arena, source, strcspn(source, "."))));
  return is_table ? read_table(r, path, ",", 9, read_aiconfigurator) : read_sweeps(r, fields);
}

rh_status read_samples(rh_arena *arena, const char *folder, samples *all) {
  reading r = {arena, folder, all, "a100", "polaris"};
  RH_TRY(read_table(&r, "measured/a100-polaris.csv", ",", 9, read_polaris));
  r = (reading){arena, folder, all, "gh200", "alps"};
  RH_TRY(read_table(&r, "scale-out/gh200-alps.csv", ",", 6, read_alps));
  return read_table(&r, "sources.tsv", "\t", 11, read_source);
}

// machine, type, m, n, k, us
static rh_status read_matmul(reading *r, char **fields) {
  const rh_matmul matmul = {count_of(fields[2]), count_of(fields[3]), count_of(fields[4]), 1, true};
  kernel_sample row = {
      fields[0], {RH_SHAPE_MATMUL, .matmul = matmul}, strtod(fields[5], NULL) * 1e3};
  RH_TRY(rh_type_parse(fields[1], &row.shape.type));
  return RH_PUSH(r->arena, *r->kernels, row);
}

// machine, batch, length, heads, kv_heads, head_size, us
//
// The B200's times grow only linearly with the length, and as full attention they would reach eight
// times its peak. They fit a window of 128 keys, which the source also measures.
static rh_status read_attention(reading *r, char **fields) {
  const rh_attention attention = {.batch = count_of(fields[1]),
                                  .length = count_of(fields[2]),
                                  .kv_length = count_of(fields[2]),
                                  .heads = count_of(fields[3]),
                                  .kv_heads = count_of(fields[4]),
                                  .head_size = count_of(fields[5]),
                                  .value_size = count_of(fields[5]),
                                  .window = strcmp(fields[0], "b200") == 0 ? 128 : 0,
                                  .efficiency = 1,
                                  .is_causal = true};
  const kernel_sample row = {fields[0],
                             {RH_SHAPE_ATTENTION, RH_BF16, .attention = attention},
                             strtod(fields[6], NULL) * 1e3};
  return RH_PUSH(r->arena, *r->kernels, row);
}

rh_status read_kernel_samples(rh_arena *arena, const char *folder, kernel_samples *all) {
  reading r = {arena, folder, .kernels = all};
  RH_TRY(read_table(&r, "kernels/matmul.csv", ",", 6, read_matmul));
  return read_table(&r, "kernels/attention.csv", ",", 7, read_attention);
}
