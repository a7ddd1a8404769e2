#include "import/nccl_tests/programs.h"

#include <ctype.h>
#include <string.h>

#include "base/suggest.h"

enum {
  SHARE_ALIGNMENT = 16
};

const rh_benchmark_traits rh_benchmarks[RH_BENCH_COUNT] = {
    [RH_BENCH_NONE] = {""},
    [RH_BENCH_ALL_REDUCE] = {"all_reduce", .reduces = true, .checks_in_place = true,
                             .bus_weight = 2},
    [RH_BENCH_ALL_GATHER] = {"all_gather", .is_split = true, .checks_in_place = true,
                             .bus_weight = 1},
    [RH_BENCH_REDUCE_SCATTER] = {"reduce_scatter", .is_split = true, .reduces = true,
                                 .checks_in_place = true, .bus_weight = 1},
    [RH_BENCH_ALLTOALL] = {"alltoall", .is_split = true, .bus_weight = 1},
    [RH_BENCH_BROADCAST] = {"broadcast", .has_root = true, .checks_in_place = true},
    [RH_BENCH_REDUCE] = {"reduce", .reduces = true, .has_root = true, .checks_in_place = true},
    [RH_BENCH_SENDRECV] = {"sendrecv"},
    [RH_BENCH_GATHER] = {"gather", .is_split = true, .has_root = true, .checks_in_place = true,
                         .bus_weight = 1},
    [RH_BENCH_SCATTER] = {"scatter", .is_split = true, .has_root = true, .checks_in_place = true,
                          .bus_weight = 1},
    [RH_BENCH_HYPERCUBE] = {"hypercube", .is_split = true, .checks_in_place = true},
    [RH_BENCH_ALLTOALLV] = {"alltoallv", .is_split = true, .bus_weight = 1},
};

static rh_short_string without_separators(const char *text) {
  rh_short_string bare = {""};
  for (size_t length = 0; *text && length + 1 < sizeof bare.text; text++)
    if (*text != '_' && *text != '-')
      bare.text[length++] = (char)tolower((unsigned char)*text);
  return bare;
}

rh_status rh_benchmark_parse(const char *text, rh_benchmark *benchmark) {
  const rh_short_string bare = without_separators(text);
  rh_suggester suggester = {.word = text};
  for (rh_benchmark known = RH_BENCH_NONE + 1; known < RH_BENCH_COUNT; known++) {
    const rh_short_string name = without_separators(rh_benchmarks[known].name);
    const size_t length = strlen(name.text);
    if (strncmp(bare.text, name.text, length) == 0 &&
        (!bare.text[length] || rh_starts_with(bare.text + length, "perf"))) {
      *benchmark = known;
      return RH_OK;
    }
    rh_suggester_offer(&suggester, rh_benchmarks[known].name);
  }
  return RH_FAIL_UNKNOWN(&suggester, "collective");
}

rh_benchmark rh_benchmark_within(const char *text) {
  const rh_short_string bare = without_separators(text);
  rh_benchmark found = RH_BENCH_NONE;
  for (rh_benchmark known = RH_BENCH_NONE + 1; known < RH_BENCH_COUNT; known++)
    if (strlen(rh_benchmarks[known].name) > strlen(rh_benchmarks[found].name) &&
        strstr(bare.text, without_separators(rh_benchmarks[known].name).text))
      found = known;
  return found;
}

double rh_benchmark_bus_factor(rh_benchmark benchmark, uint32_t ranks) {
  const double weight = rh_benchmarks[benchmark].bus_weight;
  return weight > 0 ? weight * (ranks - 1) / ranks : 1;
}

uint64_t rh_benchmark_bytes(rh_benchmark benchmark, uint32_t ranks, rh_type type, uint64_t bytes) {
  const uint64_t unit =
      rh_benchmarks[benchmark].is_split ? (uint64_t)ranks * SHARE_ALIGNMENT : rh_type_size(type);
  return bytes / unit * unit;
}

const char *rh_benchmark_type_name(rh_type type) {
  static const char *const names[RH_TYPE_COUNT] = {
      [RH_I8] = "int8",    [RH_U8] = "uint8",      [RH_I32] = "int32",     [RH_U32] = "uint32",
      [RH_I64] = "int64",  [RH_U64] = "uint64",    [RH_F16] = "half",      [RH_F32] = "float",
      [RH_F64] = "double", [RH_BF16] = "bfloat16", [RH_F8E4M3] = "f8e4m3", [RH_F8E5M2] = "f8e5m2",
  };
  return names[type];
}
