#include "sim/calibration/discrete_search.h"

#include <math.h>

#include "sim/calibration/least_squares.h"
#include "sim/machine/parameters.h"

#define FINALISTS 8

typedef struct candidate {
  rh_machine prior; // the base, with this candidate's discrete parameters
  rh_machine machine;
  double loss;
} candidate;

typedef struct search {
  const rh_machine *base; // has the measured node size
  rh_fitter *fitter;
  bool spans_network;
  double least_bandwidth;         // what a node's NICs must have carried; 0 if no row shows it
  double most_bandwidth;          // the same, had all of the node's GPUs done likewise
  candidate finalists[FINALISTS]; // the best first
} search;

// The loss added for each difference from the base, so that a change needs evidence. A NIC that
// reaches half of its rate is far less likely than one of half that rate.
static double penalty(const search *s, const rh_machine *machine) {
  const rh_machine *base = s->base;
  const double shortfall = fmin(log(machine->nic_efficiency / fmin(base->nic_efficiency, 0.9)), 0);
  return 30 * shortfall * shortfall + 1.5 * (machine->nic_count != base->nic_count) +
         2.5 * (machine->nic_bandwidth != base->nic_bandwidth) +
         3 * (machine->nic_channels != base->nic_channels) +
         1.5 * (machine->nic_has_ll128 != base->nic_has_ll128) +
         1.0 * (machine->has_old_tuning != base->has_old_tuning) +
         0.5 * (machine->is_amd != base->is_amd) +
         3.0 * (machine->nic_reported_latency != base->nic_reported_latency) +
         3.0 *
             ((machine->switch_reduction_bandwidth > 0) != (base->switch_reduction_bandwidth > 0)) +
         6.0 * (machine->fabric != base->fabric);
}

// The tolerance starts wide, so that a start far from the rows does not take them all for outliers.
static void fit_roughly(const search *s, candidate *c) {
  rh_fit(s->fitter, &c->prior, 0.5, 3, &c->machine);
  rh_fit(s->fitter, &c->prior, 0.12, 3, &c->machine);
  c->loss =
      rh_fit(s->fitter, &c->prior, RH_FIT_TOLERANCE, 3, &c->machine) + penalty(s, &c->machine);
}

static void fit_closely(const search *s, candidate *c) {
  c->loss =
      rh_fit(s->fitter, &c->prior, RH_FIT_TOLERANCE, 25, &c->machine) + penalty(s, &c->machine);
}

static void add_finalist(search *s, candidate c) {
  for (size_t i = 0; i < FINALISTS; i++)
    if (c.loss < s->finalists[i].loss) {
      const candidate displaced = s->finalists[i];
      s->finalists[i] = c;
      c = displaced;
    }
}

// A maximum of two times has no gradient in the smaller, so a fit stays with the bottleneck that it
// starts from. Small rings are bound by latency or by NCCL's proxy threads, and this tries both.
static void try_both_starts(search *s, const rh_machine *prior) {
  for (int has_slow_proxies = 0; has_slow_proxies <= s->spans_network; has_slow_proxies++) {
    candidate c = {*prior, *prior};
    if (has_slow_proxies) {
      c.machine.nic_message_time *= 4;
      c.machine.nic_concurrency = fmin(1.2 / prior->nic_count, 1);
    }
    fit_roughly(s, &c);
    add_finalist(s, c);
  }
}

// These change the times of many rows, so they are tried with every set of NICs.
static void try_transports(search *s, rh_machine prior) {
  const rh_machine *base = s->base;
  for (unsigned bits = 0; bits < (base->switch_reduction_bandwidth > 0 ? 8U : 4U); bits++) {
    prior.nic_has_ll128 = (bits & 1) != 0;
    prior.nic_channels = bits & 2 ? (base->nic_channels > 0 ? 0 : 4) : base->nic_channels;
    prior.switch_reduction_bandwidth = bits & 4 ? 0 : base->switch_reduction_bandwidth;
    try_both_starts(s, &prior);
  }
}

// These only move the sizes at which NCCL switches, so they are tried with the finalists alone.
static void try_tunings(search *s, const candidate *rough) {
  for (unsigned bits = 0; bits < (s->spans_network ? 4U : 1U); bits++) {
    candidate c = *rough;
    c.machine.has_old_tuning = c.prior.has_old_tuning = (c.prior.has_old_tuning != 0) != (bits & 1);
    c.machine.is_amd = c.prior.is_amd = (c.prior.is_amd != 0) != (bits >> 1);
    fit_closely(s, &c);
    add_finalist(s, c);
  }
}

static void try_nics(search *s) {
  static const double speeds[] = {0.125e9, 1.25e9, 3.125e9, 5e9, 12.5e9, 25e9, 50e9, 100e9, 200e9};
  const rh_machine *base = s->base;
  try_transports(s, *base);
  for (uint32_t count = 1; count <= 16; count++) {
    if (count != base->nic_count && (rh_has_link_overrides(&base->overrides) ||
                                     count > base->gpus_per_node || (count & (count - 1)) != 0))
      continue;
    for (size_t i = 0; i < RH_LENGTH(speeds); i++) {
      rh_machine prior = *base;
      prior.nic_count = count;
      prior.nic_bandwidth = speeds[i];
      const double whole = speeds[i] * fmin(count, base->gpus_per_node) * rh_nics_per_link(&prior) *
                           base->nodes_per_domain;
      if (whole >= 0.95 * s->least_bandwidth && whole <= 4 * s->most_bandwidth &&
          (count != base->nic_count || speeds[i] != base->nic_bandwidth))
        try_transports(s, prior);
    }
  }
}

// Refits the best candidate with one parameter changed, both from its fit and from its prior.
static void try_change(search *s, size_t offset, double value) {
  const rh_parameter parameter = {.offset = offset};
  candidate c = s->finalists[0];
  if (rh_parameter_of(&c.prior, &parameter) == value)
    return;
  *rh_parameter_in(&c.prior, &parameter) = *rh_parameter_in(&c.machine, &parameter) = value;
  if (c.prior.fabric == RH_FABRIC_PCIE && s->base->fabric != RH_FABRIC_PCIE) {
    c.prior.nvlink_bandwidth = c.machine.nvlink_bandwidth = 20e9;
    c.prior.crowding = c.machine.crowding = 0.2;
  }
  candidate starts[] = {c, {c.prior, c.prior}};
  fit_roughly(s, &starts[1]);
  for (size_t i = 0; i < RH_LENGTH(starts); i++) {
    fit_closely(s, &starts[i]);
    add_finalist(s, starts[i]);
  }
}

// Small calls are bound by the GPU or by the host. This starts from the slowest host that the rows
// allow, for a call and then for the messages in one.
static void try_slow_host(search *s, const rh_measurements *rows) {
  candidate c = {s->finalists[0].prior, s->finalists[0].prior};
  double call = INFINITY;
  double message = INFINITY;
  for (size_t i = 0; i < rows->count; i++)
    if (rows->items[i].gpus_per_thread > 1)
      call = fmin(call, rows->items[i].time / rows->items[i].gpus_per_thread);
  if (isinf(call))
    return;
  for (size_t i = 0; i < rows->count; i++) {
    const rh_measurement *row = &rows->items[i];
    if (row->gpus_per_thread > 1 && row->collective.kind == RH_THUNK_ALL_TO_ALL)
      message = fmin(message, (row->time / row->gpus_per_thread - call) / (2.0 * row->ranks));
  }
  if (c.prior.launch_time > 0)
    c.machine.launch_time = call;
  if (c.prior.message_launch_time > 0 && isfinite(message) && message > 1)
    c.machine.message_launch_time = message;
  fit_roughly(s, &c);
  fit_closely(s, &c);
  add_finalist(s, c);
}

// A step has a slope only at the sizes next to it, so this starts it between each two.
static void try_eager_sizes(search *s) {
  const candidate best = s->finalists[0];
  for (unsigned size = 1500; size < 64000 && best.prior.nic_eager_size > 0; size *= 2) {
    candidate c = best;
    c.machine.nic_eager_size = size;
    rh_fit(s->fitter, &c.prior, 0.12, 3, &c.machine);
    fit_closely(s, &c);
    add_finalist(s, c);
  }
}

// Few rows show how many messages go at once, and what one costs under Simple. A fit that misses
// those rows takes them for outliers, so this starts again from each end, at the same rate in all.
static void try_proxies(search *s) {
  const candidate best = s->finalists[0];
  const double nics = best.machine.nic_count;
  for (unsigned bits = 0; bits < 4; bits++) {
    candidate c = best;
    c.machine.nic_concurrency = bits & 1 ? c.prior.nic_concurrency : fmin(1.05 / nics, 1);
    c.machine.nic_message_time *=
        fmax(nics * c.machine.nic_concurrency, 1) / fmax(nics * best.machine.nic_concurrency, 1);
    c.machine.ring.simple_message_factor =
        c.prior.ring.simple_message_factor * (bits & 2 ? 0.6 : 1);
    fit_closely(s, &c);
    add_finalist(s, c);
  }
}

static void try_changes(search *s) {
  // These are the latencies that network plugins are known to report.
  static const double reported_latencies[] = {0, 35e3, 75e3, 150e3};
  const rh_machine *best = &s->finalists[0].machine;
  try_change(s, offsetof(rh_machine, switch_reduction_bandwidth), 0);
  try_change(s, offsetof(rh_machine, fabric), RH_FABRIC_PCIE);
  if (!s->spans_network)
    return;
  for (size_t i = 0; i < RH_LENGTH(reported_latencies); i++)
    try_change(s, offsetof(rh_machine, nic_reported_latency), reported_latencies[i]);
  for (unsigned channels = 0; channels <= 4; channels = channels ? 2 * channels : 1)
    try_change(s, offsetof(rh_machine, nic_channels), channels);
  try_change(s, offsetof(rh_machine, nic_has_ll128), 1 - best->nic_has_ll128);
  try_change(s, offsetof(rh_machine, has_old_tuning), 1 - best->has_old_tuning);
  try_change(s, offsetof(rh_machine, is_amd), 1 - best->is_amd);
  try_eager_sizes(s);
  try_proxies(s);
}

static void find_best(search *s, const rh_measurements *rows) {
  candidate rough[FINALISTS];
  for (size_t i = 0; i < FINALISTS; i++)
    s->finalists[i] = (candidate){*s->base, *s->base, INFINITY};
  if (s->spans_network)
    try_nics(s);
  else
    try_both_starts(s, s->base);
  for (size_t i = 0; i < FINALISTS; i++) {
    rough[i] = s->finalists[i];
    s->finalists[i].loss = INFINITY;
  }
  for (size_t i = 0; i < FINALISTS && isfinite(rough[i].loss); i++)
    try_tunings(s, &rough[i]);
  try_slow_host(s, rows);
  try_changes(s);
}

// Returns the fewest bytes that any algorithm sends out of a domain.
static double least_traffic(const rh_measurement *row, const rh_layout *layout) {
  const double share = 1 - 1.0 / layout->domains;
  switch (row->collective.kind) {
  case RH_THUNK_ALL_TO_ALL:
    return row->collective.bytes * share * layout->min_ranks;
  case RH_THUNK_ALL_REDUCE:
    return row->collective.bytes * share * 2;
  default:
    return row->collective.bytes * (1 - 1.0 / row->ranks);
  }
}

// Takes the second fastest row, in case the fastest is wrong.
static rh_status find_least_bandwidth(search *s, rh_arena *arena, const rh_measurements *rows) {
  rh_row_tuning *tunings;
  double fastest[2] = {0};
  double most_ranks = 1;
  RH_TRY(RH_NEW(arena, tunings, rows->count));
  rh_lay_out_rows(s->base, rows, tunings);
  for (size_t i = 0; i < rows->count; i++) {
    const rh_measurement *row = &rows->items[i];
    const rh_layout *layout = &tunings[i].layout;
    s->spans_network |= layout->domains > 1;
    if (layout->domains == 1 || row->collective.bytes < RH_LARGE_BYTES / 4)
      continue;
    const double rate = least_traffic(row, layout) / row->time * 1e9;
    fastest[1] = fmax(fastest[1], fmin(fastest[0], rate));
    fastest[0] = fmax(fastest[0], rate);
    most_ranks = fmax(most_ranks, layout->min_ranks);
  }
  s->least_bandwidth = fastest[fastest[1] > 0];
  // A group with a part of each node shows only its own NICs.
  s->most_bandwidth =
      s->least_bandwidth * fmax(1, s->base->gpus_per_node * s->base->nodes_per_domain / most_ranks);
  return RH_OK;
}

rh_status rh_discrete_search(rh_arena *arena, const rh_machine *base, const rh_measurements *all,
                             const rh_measurements *sample, rh_machine *prior,
                             rh_machine *machine) {
  search *s;
  RH_TRY(RH_NEW(arena, s, 1));
  s->base = base;
  RH_TRY(find_least_bandwidth(s, arena, all));
  RH_TRY(rh_fitter_create(arena, sample, &s->fitter));
  find_best(s, sample);
  *prior = s->finalists[0].prior;
  *machine = s->finalists[0].machine;
  return RH_OK;
}
