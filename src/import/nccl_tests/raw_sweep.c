#include "import/nccl_tests/raw_sweep.h"

#include <string.h>

#include "import/gpu_name.h"

#define SHORTEST_TIME_US 1e-6

enum {
  MOST_EQUAL_SIZES = 64 // that round down to one
};

// Whether its type is known, and its size a multiple of its count of elements. The size of an
// alltoallv is a sum of shares that were each rounded, or were read from a file.
static bool has_sizes(const rh_raw_sweep *raw, const rh_measured_row *row) {
  const bool is_uneven = raw->program && strcasestr(raw->program, "alltoallv");
  return row->type < RH_TYPE_COUNT && (!row->bytes || is_uneven ||
                                       (row->count && row->bytes % row->count == 0 &&
                                        row->bytes / row->count % rh_type_size(row->type) == 0));
}

// A row of no bytes can take no time. Any other gets a bandwidth from it.
static rh_timing if_usable(rh_timing timing, uint64_t bytes) {
  return timing.time_us >= (bytes ? SHORTEST_TIME_US : 0) ? timing : RH_NO_TIMING;
}

rh_status rh_raw_sweep_add(rh_arena *arena, rh_raw_sweep *raw, rh_measured_row row,
                           bool *is_added) {
  row.out_of_place = if_usable(row.out_of_place, row.bytes);
  row.in_place = if_usable(row.in_place, row.bytes);
  raw->last_begun = has_sizes(raw, &row) ? row : (rh_measured_row){0};
  *is_added =
      has_sizes(raw, &row) && !(isnan(row.out_of_place.time_us) && isnan(row.in_place.time_us));
  if (*is_added)
    return RH_PUSH(arena, raw->sweep.rows, row);
  if (raw->lost_rows++ == 0)
    raw->first_lost_line = row.line;
  return RH_OK;
}

// nccl-tests prints a row's size before it runs it, and each half as it ends.
static bool ends_inside_row(const rh_raw_sweep *raw) {
  const rh_measured_row *last = &raw->last_begun;
  const rh_measured_sweep *sweep = &raw->sweep;
  return last->line && isnan(last->in_place.time_us) &&
         (isnan(last->out_of_place.time_us) || sweep->rows.count == 1 ||
          !isnan(sweep->rows.items[0].in_place.time_us));
}

// The first size of the header's that would have given a larger row, or 0.
static uint64_t size_after(const rh_raw_sweep *raw, const rh_measured_row *last) {
  const rh_size_steps *sizes = &raw->sizes;
  const rh_sweep_shape *shape = &raw->sweep.shape;
  if (!(sizes->least >= 0 && sizes->most < 0x1p62 && sizes->step >= (sizes->is_factor ? 2 : 1)))
    return 0;
  // An alltoallv can fall short of the size that was asked for by more than rounding explains.
  const uint64_t done = last->bytes + (shape->collective == RH_BENCH_ALLTOALLV) * (last->bytes / 4);
  const uint64_t least = (uint64_t)sizes->least;
  const double skipped = sizes->is_factor || done < least ? 0 : (double)(done - least);
  double size = sizes->least + floor(skipped / sizes->step) * sizes->step;
  for (int tries = 0; tries < MOST_EQUAL_SIZES && size <= sizes->most; tries++) {
    const uint64_t bytes =
        rh_benchmark_bytes(shape->collective, shape->ranks, last->type, (uint64_t)size);
    if (bytes > done)
      return bytes;
    size = sizes->is_factor ? size * sizes->step : size + sizes->step;
  }
  return 0;
}

void rh_raw_sweep_find_end(rh_raw_sweep *raw) {
  rh_measured_sweep *sweep = &raw->sweep;
  const rh_benchmark_traits *traits = &rh_benchmarks[sweep->shape.collective];
  rh_measured_row *row = &sweep->unfinished;
  *row = (rh_measured_row){.type = RH_TYPE_COUNT, .root = -1};
  if (!raw->has_footer && sweep->failure.line && ends_inside_row(raw)) {
    *row = raw->last_begun;
    row->op = traits->reduces ? row->op : NULL;
    row->root = traits->has_root ? row->root : -1;
    raw->lost_rows -= isnan(row->out_of_place.time_us) ? 1 : 0;
  } else if (!raw->has_footer && sweep->rows.count) {
    const rh_measured_row *last = &sweep->rows.items[sweep->rows.count - 1];
    const uint64_t next = size_after(raw, last);
    *row = next ? *last : *row;
    row->bytes = next;
  }
  sweep->stops_early =
      !raw->has_footer && (row->bytes || (!sweep->rows.count && raw->sizes.most > 0));
  row->out_of_place = row->in_place = RH_NO_TIMING;
}

rh_status rh_raw_sweep_add_gpu(rh_arena *arena, rh_raw_sweep *raw, const char *name) {
  rh_measured_sweep *sweep = &raw->sweep;
  if (!name || !*name || sweep->other_gpu ||
      (sweep->gpu && rh_may_be_same_gpu_model(sweep->gpu, name)))
    return RH_OK;
  return rh_arena_copy_string(arena, name, sweep->gpu ? &sweep->other_gpu : &sweep->gpu);
}

rh_short_string rh_format_nccl_version(uint32_t code) {
  // Up to 2.8 the minor number had one digit.
  const uint32_t major = code < 10000 ? 1000 : 10000;
  return rh_format("%u.%u.%u", code / major, code % major / 100, code % 100);
}
