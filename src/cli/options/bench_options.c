#include "cli/options/bench_options.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/suggest.h"

enum {
  MOST_ROWS = 100000,
  MOST_ITERATIONS = 1000000,
  USUAL_BYTES = 32 << 20,
  USUAL_STEP = 1 << 20,
  USUAL_ITERATIONS = 20,
};

const rh_option rh_bench_options[] = {
    {RH_OPT_DEVICES, "N", "the number of ranks (default: processes x threads x GPUs)"},
    {RH_OPT_GPUS_PER_NODE, "G", "how many of them share a node (default on sim: the machine's)"},
    {RH_OPT_GPUS_PER_THREAD, "T", "how many one host thread launches on (default 1)"},
    {RH_OPT_BACKEND, "B", "mock (default), sim, nccl, mpi, lookalike or stub"},
    RH_MACHINE_OPTIONS,
    {RH_OPT_SET, "K=V[,V..]", "override a figure of the machine, such as nic.count"},
    {RH_OPT_MINBYTES, "SIZE", "the first size; K, M and G are binary (default 32M)", 'b'},
    {RH_OPT_MAXBYTES, "SIZE", "the last size (default 32M)", 'e'},
    {RH_OPT_STEPBYTES, "SIZE", "add this between sizes (default 1M)", 'i'},
    {RH_OPT_STEPFACTOR, "F", "multiply by this instead", 'f'},
    {RH_OPT_ITERS, "N", "timed calls for each size (default 20)", 'n'},
    {RH_OPT_WARMUP_ITERS, "N", "untimed calls before them (default 1)", 'w'},
    {RH_OPT_AGG_ITERS, "N", "make each of them a group of N calls (default 1)", 'm'},
    {RH_OPT_CUDAGRAPH, "N", "capture the timed calls in a CUDA graph, and launch it N times", 'G'},
    {RH_OPT_REPORT_CPUTIME, "0|1", "show the host's time to enqueue a call (default 0)", 'C'},
    {RH_OPT_DATATYPE, "TYPE", "float (default), half, bfloat16, int8 and so on, or all", 'd'},
    {RH_OPT_OP, "OP", "sum (default), prod, min, max, avg or all", 'o'},
    {RH_OPT_ROOT, "RANK", "of broadcast and reduce (default 0), or all", 'r'},
    {RH_OPT_CHECK, "0|1", "count wrong values (default 1)", 'c'},
    {RH_OPT_BLOCKING, "0|1", "wait after each call (default 0)", 'z'},
    {RH_OPT_AVERAGE, "0..3", "show the time of rank 0, the mean (default), the least or the most",
     'a'},
    {RH_OPT_RUN_CYCLES, "N", "run the sizes N times (default 1)", 'N'},
    {RH_OPT_NTHREADS, "N", "threads in a process (default 1)", 't'},
    {RH_OPT_NGPUS, "T", "the same as --gpus-per-thread", 'g'},
    {RH_OPT_TIMEOUT, "T", "end a size after this long (default on real backends: 30s)", 'T'},
    {RH_OPT_SHARE_GPU, NULL, "run every rank of the nccl backend on one GPU"},
    RH_TAG_OPTION,
    {RH_OPT_RECORD, "all", "keep each run's ops, values and answers too"},
    {RH_OPT_TIMING, "WHAT",
     "what else a real backend times: each op, each graph, or none (default)"},
    RH_LIMIT_OPTIONS,
    {0},
};

static rh_short_string without_underscores(const char *text) {
  rh_short_string bare = {""};
  for (size_t length = 0; *text && length + 1 < sizeof bare.text; text++)
    if (*text != '_')
      bare.text[length++] = *text;
  return bare;
}

// A size is not read as a scenario's number is, since to nccl-tests 1M and 1MB are both 2^20.
static rh_status read_size(const rh_invocation *cli, rh_option_id name, uint64_t *bytes) {
  static const char units[] = "KMGT";
  const char *text = rh_option_value(cli, name);
  if (!text)
    return RH_OK;
  const rh_short_string bare = without_underscores(text);
  char *end;
  double size = strtod(bare.text, &end);
  end += strspn(end, " ");
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  size = unit ? ldexp(size, 10 * (int)(unit - units + 1)) : size;
  end += unit ? 1 + (toupper((unsigned char)end[1]) == 'I') : 0;
  if (!isdigit((unsigned char)*text) || (*end && strcasecmp(end, "B") != 0) || size > 0x1p50)
    return RH_FAIL(RH_INVALID_ARGUMENT, "--%s %s: give a size up to 1024T, such as 8, 64K or 1.5G",
                   rh_option_name(name), text);
  *bytes = (uint64_t)size;
  return RH_OK;
}

static bool wants_all(const rh_invocation *cli, rh_option_id name) {
  const char *text = rh_option_value(cli, name);
  return text && strcasecmp(text, "all") == 0;
}

rh_status rh_sweep_shape_read(const rh_invocation *cli, rh_sweep_shape *given) {
  const char *collective = rh_option_value(cli, RH_OPT_COLLECTIVE);
  *given = (rh_sweep_shape){0};
  if (collective)
    RH_TRY(rh_benchmark_parse(collective, &given->collective));
  RH_TRY(rh_option_between(cli, RH_OPT_DEVICES, 1, RH_MAX_DEVICES, &given->ranks));
  RH_TRY(rh_option_between(cli, RH_OPT_GPUS_PER_NODE, 1, RH_MAX_DEVICES, &given->gpus_per_node));
  return rh_option_between(cli, RH_OPT_GPUS_PER_THREAD, 1, RH_MAX_DEVICES, &given->gpus_per_thread);
}

static rh_status read_shape(const rh_invocation *cli, const rh_mpi *launcher,
                            rh_bench_setup *setup) {
  rh_sweep_shape *shape = &setup->sweep.shape;
  RH_TRY(rh_sweep_shape_read(cli, shape));
  RH_TRY(rh_benchmark_parse(cli->operands.items[0], &shape->collective));
  if (shape->collective > RH_BENCH_SENDRECV)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "bench has no %s; it runs all_reduce, all_gather, reduce_scatter, alltoall, "
                   "broadcast, reduce and sendrecv",
                   rh_benchmarks[shape->collective].name);
  RH_TRY(rh_option_between(cli, RH_OPT_NGPUS, 1, RH_MAX_DEVICES, &shape->gpus_per_thread));
  RH_TRY(rh_option_between(cli, RH_OPT_NTHREADS, 1, RH_MAX_DEVICES, &setup->threads));
  const uint64_t each = (uint64_t)setup->threads * RH_MAX_OF(shape->gpus_per_thread, 1);
  const bool is_implied =
      launcher || rh_option_value(cli, RH_OPT_NTHREADS) || shape->gpus_per_thread;
  const double implied = (double)each * (launcher ? launcher->size : 1);
  if (!shape->ranks && (!is_implied || implied > RH_MAX_DEVICES))
    return RH_FAIL(RH_INVALID_ARGUMENT, "give the number of ranks, up to %d, as in --devices 8",
                   RH_MAX_DEVICES);
  shape->ranks = shape->ranks ? shape->ranks : (uint32_t)implied;
  shape->gpus_per_node = RH_MIN_OF(shape->gpus_per_node, shape->ranks);
  if (shape->gpus_per_thread > (shape->gpus_per_node ? shape->gpus_per_node : shape->ranks))
    return RH_FAIL(RH_INVALID_ARGUMENT, "a thread cannot have %u GPUs, since %s has only %u",
                   shape->gpus_per_thread, shape->gpus_per_node ? "a node" : "the job",
                   shape->gpus_per_node ? shape->gpus_per_node : shape->ranks);
  setup->processes = shape->ranks % each ? shape->ranks : (uint32_t)(shape->ranks / each);
  return RH_OK;
}

static rh_status read_sizes(const rh_invocation *cli, rh_bench_setup *setup) {
  RH_TRY(read_size(cli, RH_OPT_MINBYTES, &setup->least_bytes));
  RH_TRY(read_size(cli, RH_OPT_MAXBYTES, &setup->most_bytes));
  RH_TRY(read_size(cli, RH_OPT_STEPBYTES, &setup->step_bytes));
  RH_TRY(rh_option_between(cli, RH_OPT_STEPFACTOR, 1, 1 << 12, &setup->step_factor));
  if (setup->least_bytes > setup->most_bytes)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "-b (%llu bytes) is more than -e (%llu); both are 32M unless they are given",
                   (unsigned long long)setup->least_bytes, (unsigned long long)setup->most_bytes);
  if (setup->step_factor > 1 ? setup->least_bytes == 0 : setup->step_bytes == 0)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the sizes would never grow; give %s more than 0",
                   setup->step_factor > 1 ? "-b" : "-i");
  return RH_OK;
}

static rh_status read_method(const rh_invocation *cli, rh_bench_setup *setup) {
  uint32_t checks = 1;
  uint32_t blocks = 0;
  uint32_t average = RH_AVERAGE_MEAN;
  RH_TRY(rh_option_between(cli, RH_OPT_ITERS, 1, MOST_ITERATIONS, &setup->sweep.iterations));
  RH_TRY(rh_option_between(cli, RH_OPT_WARMUP_ITERS, 0, MOST_ITERATIONS, &setup->warmups));
  RH_TRY(rh_option_between(cli, RH_OPT_CHECK, 0, MOST_ITERATIONS, &checks));
  RH_TRY(rh_option_between(cli, RH_OPT_BLOCKING, 0, 1, &blocks));
  RH_TRY(rh_option_between(cli, RH_OPT_AVERAGE, 0, RH_AVERAGE_MOST, &average));
  setup->checks = checks > 0;
  setup->sweep.method.is_blocking = blocks > 0;
  setup->average = (rh_average)average;
  return RH_OK;
}

static rh_status read_launching(const rh_invocation *cli, rh_measured_sweep *sweep) {
  rh_sweep_method *method = &sweep->method;
  uint32_t aggregated = 1;
  uint32_t is_cpu_time = 0;
  RH_TRY(rh_option_between(cli, RH_OPT_AGG_ITERS, 1, MOST_ITERATIONS, &aggregated));
  RH_TRY(rh_option_between(cli, RH_OPT_CUDAGRAPH, 0, MOST_ITERATIONS, &method->graph_launches));
  RH_TRY(rh_option_between(cli, RH_OPT_REPORT_CPUTIME, 0, 1, &is_cpu_time));
  method->aggregated = aggregated > 1 ? aggregated : 0;
  method->is_cpu_time = is_cpu_time > 0;
  if (method->graph_launches && method->is_blocking)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "-z 1 waits after each call, which the graph of -G cannot capture; drop one");
  if ((uint64_t)sweep->iterations * aggregated * RH_MAX_OF(method->graph_launches, 1) >
      MOST_ITERATIONS)
    return RH_FAIL(RH_INVALID_ARGUMENT, "-n times -m times -G is over %d calls for each size",
                   MOST_ITERATIONS);
  return RH_OK;
}

static rh_status add_sizes(rh_arena *arena, rh_bench_setup *setup, rh_measured_row row) {
  const rh_sweep_shape *shape = &setup->sweep.shape;
  const bool is_split = rh_benchmarks[shape->collective].is_split;
  const uint64_t element = rh_type_size(row.type);
  for (uint64_t size = setup->least_bytes; size <= setup->most_bytes;
       size = setup->step_factor > 1 ? size * setup->step_factor : size + setup->step_bytes) {
    if (setup->sweep.rows.count == MOST_ROWS)
      return RH_FAIL(RH_INVALID_ARGUMENT, "that is over %d rows; -f 2 doubles the size each time",
                     MOST_ROWS);
    row.bytes = rh_benchmark_bytes(shape->collective, shape->ranks, row.type, size);
    row.count = row.bytes / element / (is_split ? shape->ranks : 1);
    RH_TRY(RH_PUSH(arena, setup->sweep.rows, row));
  }
  return RH_OK;
}

static rh_status add_roots(rh_invocation *cli, rh_bench_setup *setup, rh_measured_row row) {
  const bool has_root = rh_benchmarks[setup->sweep.shape.collective].has_root;
  const bool is_all = wants_all(cli, RH_OPT_ROOT);
  const uint32_t last = setup->sweep.shape.ranks - 1;
  uint32_t first = 0;
  uint32_t cycles = 1;
  if (!is_all)
    RH_TRY(rh_option_between(cli, RH_OPT_ROOT, 0, last, &first));
  RH_TRY(rh_option_between(cli, RH_OPT_RUN_CYCLES, 1, MOST_ROWS, &cycles));
  for (uint32_t root = first; root <= (is_all && has_root ? last : first); root++) {
    row.root = has_root ? (int32_t)root : -1;
    for (uint32_t cycle = 0; cycle < cycles; cycle++)
      RH_TRY(add_sizes(&cli->arena, setup, row));
  }
  return RH_OK;
}

static rh_status add_ops(rh_invocation *cli, rh_bench_setup *setup, rh_type type) {
  const bool reduces = rh_benchmarks[setup->sweep.shape.collective].reduces;
  const bool is_all = wants_all(cli, RH_OPT_OP);
  const char *text = rh_option_value(cli, RH_OPT_OP);
  rh_reduction first = RH_SUM;
  if (text && !is_all)
    RH_TRY(rh_option_blame(rh_reduction_parse(text, &first), RH_OPT_OP, text));
  for (rh_reduction op = first; op <= (is_all && reduces ? RH_AVG : first); op++)
    RH_TRY(add_roots(
        cli, setup, (rh_measured_row){.type = type, .op = reduces ? rh_reduction_name(op) : NULL}));
  return RH_OK;
}

static rh_status add_types(rh_invocation *cli, rh_bench_setup *setup) {
  const char *text = rh_option_value(cli, RH_OPT_DATATYPE);
  const bool is_all = wants_all(cli, RH_OPT_DATATYPE);
  rh_type chosen = RH_TYPE_COUNT;
  rh_suggester suggester = {.word = text ? text : "float"};
  rh_status_free(rh_type_parse(suggester.word, &chosen));
  for (rh_type type = 0; type < RH_TYPE_COUNT; type++) {
    if (!rh_benchmark_type_name(type))
      continue;
    rh_suggester_offer(&suggester, rh_benchmark_type_name(type));
    if (is_all || type == chosen)
      RH_TRY(add_ops(cli, setup, type));
  }
  return setup->sweep.rows.count ? RH_OK
                                 : rh_option_blame(RH_FAIL_UNKNOWN(&suggester, "type"),
                                                   RH_OPT_DATATYPE, suggester.word);
}

rh_status rh_bench_setup_read(rh_invocation *cli, const rh_mpi *launcher, rh_run_setup *run,
                              rh_bench_setup *setup) {
  *setup = (rh_bench_setup){.sweep.iterations = USUAL_ITERATIONS,
                            .threads = 1,
                            .least_bytes = USUAL_BYTES,
                            .most_bytes = USUAL_BYTES,
                            .step_bytes = USUAL_STEP,
                            .warmups = 1};
  RH_TRY(rh_run_setup_read_options(cli, launcher, run));
  if (run->backends.count > 1)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "bench takes one backend; run it once for each, and then 'rehearse compare'");
  // Events between the calls would slow them, so they are there only if the ops are asked for.
  if (!rh_option_value(cli, RH_OPT_TIMING) && !run->options.record_all)
    run->timing = RH_TIME_NOTHING;
  RH_TRY(read_shape(cli, launcher, setup));
  RH_TRY(read_sizes(cli, setup));
  RH_TRY(read_method(cli, setup));
  RH_TRY(read_launching(cli, &setup->sweep));
  return add_types(cli, setup);
}
