#include "import/nccl_tests/shape_constraints.h"

#include <string.h>

#include "base/map.h"

static double rounding_of(double bandwidth) {
  return bandwidth >= 10000 ? 0.51 : bandwidth >= 1000 ? 0.051 : 0.0051;
}

static void narrow(rh_rank_bounds *factor, rh_timing timing) {
  const double algbw = rounding_of(timing.algbw);
  const double busbw = rounding_of(timing.busbw);
  if (timing.algbw > algbw && timing.busbw >= 0)
    *factor = (rh_rank_bounds){fmax(factor->least, (timing.busbw - busbw) / (timing.algbw + algbw)),
                               fmin(factor->most, (timing.busbw + busbw) / (timing.algbw - algbw))};
}

rh_row_constraints rh_row_constraints_of(const rh_measured_sweep *sweep) {
  rh_row_constraints e = {.bus_factor = {0, INFINITY}};
  bool shares_agree = true;
  for (size_t i = 0; i < sweep->rows.count; i++) {
    const rh_measured_row *row = &sweep->rows.items[i];
    const uint64_t shares = row->count ? row->bytes / rh_type_size(row->type) / row->count : 0;
    shares_agree &= !shares || !e.shares || shares == e.shares;
    e.shares = shares ? shares : e.shares;
    e.has_op |= row->op && strcmp(row->op, "none") != 0;
    e.has_blank_op |= !row->op;
    e.has_root |= row->root >= 0;
    narrow(&e.bus_factor, row->out_of_place);
    narrow(&e.bus_factor, row->in_place);
  }
  e.shares = shares_agree ? e.shares : 0;
  if (e.bus_factor.least > e.bus_factor.most)
    e.bus_factor = (rh_rank_bounds){0, INFINITY};
  return e;
}

static rh_status add_count(rh_arena *scratch, rh_map *map, rh_key key, uint32_t more,
                           uint32_t *count) {
  uint32_t *seen;
  RH_TRY(RH_ENSURE(map, scratch, key, seen));
  *count = *seen += more;
  return RH_OK;
}

rh_status rh_rank_list_read(rh_arena *scratch, const rh_raw_sweep *raw, rh_rank_list *r) {
  rh_map seen = {0};
  for (size_t i = 0; i < raw->listed.count; i++) {
    const rh_listed_rank *listed = &raw->listed.items[i];
    const rh_key host = rh_key_of_text(listed->host);
    uint32_t count;
    RH_TRY(add_count(scratch, &seen, (rh_key){1, listed->group}, 1, &count));
    r->groups += count == 1;
    if (listed->group != raw->listed.items[0].group)
      continue;
    RH_TRY(add_count(scratch, &seen, (rh_key){2, listed->rank}, 1, &count));
    if (count > 1)
      continue;
    const uint32_t ranks = 1 + listed->others;
    RH_TRY(add_count(scratch, &seen, host, ranks, &count));
    r->nodes += count == ranks;
    r->fullest_node = RH_MAX_OF(r->fullest_node, count);
    if (count == ranks && r->nodes == 2 && listed->rank == r->ranks)
      r->first_node = r->ranks;
    r->ranks += ranks;
    r->highest = RH_MAX_OF(r->highest, listed->rank + listed->others);
    if (listed->gpu)
      RH_TRY(add_count(scratch, &seen, rh_key_of_bytes(listed->gpu, strlen(listed->gpu), host.low),
                       1, &count));
    r->gpus += listed->gpu ? count == 1 : ranks;
  }
  return RH_OK;
}

rh_rank_bounds rh_ranks_allowed(const rh_row_constraints *e, rh_benchmark collective) {
  const rh_benchmark_traits *traits = &rh_benchmarks[collective];
  const double weight = traits->bus_weight;
  const rh_rank_bounds factor = e->bus_factor;
  rh_rank_bounds ranks = {1, RH_MAX_DEVICES};
  if (weight > 0 ? factor.least >= weight : factor.least > 1 || factor.most < 1)
    return (rh_rank_bounds){1, 0};
  if (weight > 0)
    ranks = (rh_rank_bounds){ceil(weight / (weight - factor.least) - 1e-9),
                             factor.most < weight ? floor(weight / (weight - factor.most))
                                                  : RH_MAX_DEVICES};
  if (e->shares && traits->is_split)
    ranks =
        (rh_rank_bounds){fmax(ranks.least, (double)e->shares), fmin(ranks.most, (double)e->shares)};
  ranks.most = fmin(ranks.most, RH_MAX_DEVICES);
  return e->shares > 1 && !traits->is_split ? (rh_rank_bounds){1, 0} : ranks;
}
