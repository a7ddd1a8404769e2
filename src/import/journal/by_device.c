#include "import/journal/by_device.h"

#include <inttypes.h>

enum {
  LONGEST_CHAIN = 4 // of runs of equal values; a longer list is halved
};

// The values as a function of `device`, or of `device % period` if that is not 0.
typedef struct table {
  const rh_device_value *values;
  size_t count;
  uint32_t period;
} table;

static size_t run_length(table t, size_t start) {
  size_t end = start + 1;
  while (end < t.count && t.values[end].value == t.values[start].value)
    end++;
  return end - start;
}

static size_t count_runs(table t) {
  size_t runs = 0;
  for (size_t at = 0; at < t.count; at += run_length(t, at))
    runs++;
  return runs;
}

static bool repeats_after(table t, size_t length, uint32_t period) {
  if (t.values[0].device / period != t.values[length - 1].device / period)
    return false;
  for (size_t i = length; i < t.count; i++)
    if (t.values[i].value != t.values[i - length].value ||
        t.values[i].device != t.values[i - length].device + period)
      return false;
  return true;
}

// What follows one axis of a mesh is written for one period.
static table shorten(table t) {
  const bool is_short = count_runs(t) <= 3;
  for (size_t length = 2; !is_short && 2 * length <= t.count; length++) {
    const uint32_t period = t.values[length].device - t.values[0].device;
    if (t.count % length == 0 && repeats_after(t, length, period))
      return (table){t.values, length, period};
  }
  return t;
}

static void append_test(rh_string_builder *text, table t, const char *relation, size_t at) {
  const uint32_t device = t.values[at].device;
  if (t.period)
    rh_append(text, "device %% %u %s %u", t.period, relation, device % t.period);
  else
    rh_append(text, "device %s %u", relation, device);
}

static void append_run(rh_string_builder *text, table t, size_t start, size_t length) {
  if (length == 1) {
    append_test(text, t, "==", start);
    return;
  }
  if (start)
    append_test(text, t, ">=", start);
  rh_append(text, "%s", start && start + length < t.count ? " && " : "");
  if (start + length < t.count)
    append_test(text, t, "<=", start + length - 1);
}

static void append_choice(rh_string_builder *text, table t) {
  const uint64_t last = t.values[t.count - 1].value;
  if (count_runs(t) > LONGEST_CHAIN) {
    const size_t half = t.count / 2;
    append_test(text, t, "<", half);
    rh_append(text, " ? (");
    append_choice(text, (table){t.values, half, t.period});
    rh_append(text, ") : ");
    append_choice(text, (table){t.values + half, t.count - half, t.period});
    return;
  }
  for (size_t at = 0; at < t.count; at += run_length(t, at)) {
    if (t.values[at].value == last)
      continue;
    append_run(text, t, at, run_length(t, at));
    rh_append(text, " ? %" PRIu64 " : ", t.values[at].value);
  }
  rh_append(text, "%" PRIu64, last);
}

void rh_append_by_device(rh_string_builder *text, const rh_device_value *values, size_t count) {
  const table t = shorten((table){values, count});
  const bool varies = count_runs(t) > 1;
  rh_append(text, "%s", varies ? "(" : "");
  append_choice(text, t);
  rh_append(text, "%s", varies ? ")" : "");
}

void rh_append_where(rh_string_builder *text, const rh_device_value *values, size_t count) {
  const table t = shorten((table){values, count});
  size_t absent = 0, last_absent = 0;
  for (size_t i = 0; i < t.count; i++) {
    absent += !t.values[i].value;
    last_absent = t.values[i].value ? last_absent : i;
  }
  if (absent == 1 && t.count > 2) {
    append_test(text, t, "!=", last_absent);
    return;
  }
  if (count_runs(t) > (size_t)4 * LONGEST_CHAIN) {
    append_choice(text, t);
    return;
  }
  const char *joint = "";
  for (size_t at = 0; at < t.count; at += run_length(t, at)) {
    if (!t.values[at].value)
      continue;
    rh_append(text, "%s", joint);
    append_run(text, t, at, run_length(t, at));
    joint = " || ";
  }
}
