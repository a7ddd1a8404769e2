#include "store/record_breakdown.h"

#include <math.h>

#include "base/text.h"
#include "store/bulk_insert.h"

enum {
  SAMPLED_DEVICES = 1024,
  PARTS = 3,
};

typedef struct writer {
  const rh_answers *answers;
  uint32_t classes;
  size_t stride;
  RH_VECTOR(const rh_device_split *) devices; // those that get a row
  rh_arena scratch;
  rh_iteration_memo iteration;
} writer;

static double part_of(const rh_time_split *split, size_t part) {
  return (const double[PARTS]){split->compute, split->communication, split->waiting}[part];
}

// The first device with the most of a part or, if `sign` is -1, the least.
static size_t extreme_of(const rh_answers *answers, size_t part, double sign) {
  const rh_device_split *devices = answers->devices.items;
  size_t extreme = 0;
  for (size_t i = 1; i < answers->devices.count; i++)
    if (sign * part_of(&devices[i].split, part) > sign * part_of(&devices[extreme].split, part))
      extreme = i;
  return extreme;
}

// The stride is odd, so that it does not pick the same rank of every group of 2, 4 or 8.
static rh_status choose_devices(writer *w, bool keeps_all) {
  const size_t count = w->answers->devices.count;
  size_t extremes[2 * PARTS];
  for (size_t i = 0; i < RH_LENGTH(extremes); i++)
    extremes[i] = extreme_of(w->answers, i / 2, i % 2 ? 1 : -1);
  w->stride = keeps_all ? 1 : (count + SAMPLED_DEVICES - 1) / SAMPLED_DEVICES | 1;
  for (size_t device = 0; device < count; device++) {
    bool is_kept = device % w->stride == 0;
    for (size_t i = 0; i < RH_LENGTH(extremes); i++)
      is_kept |= extremes[i] == device;
    if (is_kept)
      RH_TRY(RH_PUSH(&w->scratch, w->devices, &w->answers->devices.items[device]));
  }
  return RH_OK;
}

static void bind_split(rh_statement *statement, const rh_time_split *split) {
  for (size_t part = 0; part < PARTS; part++)
    rh_bind_real(statement, part_of(split, part) / 1000);
}

static void bind_memory(rh_statement *statement, double bytes) {
  rh_bind_real(statement, bytes > 0 ? bytes : NAN);
}

static rh_status bind_mean(rh_statement *statement, void *state, size_t row) {
  const writer *w = state;
  const rh_short_string sample =
      rh_format("one device in %zu, and those with the least and most of each part", w->stride);
  (void)row;
  bind_split(statement, &w->answers->mean);
  rh_bind_text(statement, w->stride > 1 ? sample.text : NULL);
  rh_bind_integer(statement, w->classes);
  bind_memory(statement, w->answers->most_memory);
  return RH_OK;
}

static rh_status bind_device(rh_statement *statement, void *state, size_t row) {
  const writer *w = state;
  rh_bind_integer(statement, w->devices.items[row]->device.value);
  bind_split(statement, &w->devices.items[row]->split);
  bind_memory(statement, w->devices.items[row]->memory);
  return RH_OK;
}

static rh_status bind_step(rh_statement *statement, void *state, size_t row) {
  static const char *const activities[] = {[RH_ACTIVITY_COMPUTE] = "compute",
                                           [RH_ACTIVITY_COMMUNICATION] = "communication",
                                           [RH_ACTIVITY_HOST] = "host"};
  writer *w = state;
  const rh_path_step *step = &w->answers->critical_path.items[row];
  rh_bind_integer(statement, (int64_t)row);
  rh_bind_integer(statement, rh_thunk_get_info(step->site.thunk)->index);
  RH_TRY(rh_bind_iteration(statement, &w->iteration, step->site));
  rh_bind_integer(statement, step->device.value);
  rh_bind_static_text(statement, activities[step->activity]);
  rh_bind_integer(statement, (int64_t)step->calls);
  rh_bind_time(statement, step->started);
  rh_bind_time(statement, step->time);
  return RH_OK;
}

static rh_status bind_link(rh_statement *statement, void *state, size_t row) {
  const writer *w = state;
  const rh_link_use *link = &w->answers->links.items[row];
  rh_bind_integer(statement, (int64_t)row);
  rh_bind_static_text(statement, link->name);
  rh_bind_real(statement, link->bytes);
  rh_bind_real(statement, 100 * link->utilisation);
  rh_bind_time(statement, link->shared);
  return RH_OK;
}

static rh_status bind_algorithm(rh_statement *statement, void *state, size_t row) {
  const writer *w = state;
  const rh_algorithm_use *use = &w->answers->algorithms.items[row];
  rh_bind_integer(statement, (int64_t)row);
  rh_bind_integer(statement, rh_thunk_get_info(use->thunk)->index);
  rh_bind_static_text(statement, use->algorithm);
  rh_bind_static_text(statement, use->protocol);
  rh_bind_integer(statement, (int64_t)use->transfers);
  return RH_OK;
}

rh_status rh_record_breakdown(const rh_store *store, const char *run_id, const rh_result *result,
                              bool keeps_all) {
  const rh_answers *answers = result->answers;
  writer w = {answers, result->classes, .iteration = {&w.scratch}};
  rh_status status = choose_devices(&w, keeps_all);
  const rh_rows tables[] = {
      {"time_splits", 6, 1, bind_mean},
      {"device_splits", 5, w.devices.count, bind_device},
      {"critical_path", 8, answers->critical_path.count, bind_step},
      {"links", 5, answers->links.count, bind_link},
      {"algorithms", 5, answers->algorithms.count, bind_algorithm},
  };
  if (!rh_failed(status))
    status = rh_insert_rows(store, run_id, tables, RH_LENGTH(tables), &w);
  rh_arena_free(&w.scratch);
  return status;
}
