#include "cli/print/layouts.h"

#include "base/units.h"
#include "cli/print/run.h"
#include "cli/print/table.h"

enum {
  SHOWN_WORK = 8,
  LINE_WIDTH = 100,
};

static rh_short_string format_count(double count) {
  return count >= 999.5e9   ? rh_format("%.3gT", count / 1e12)
         : count >= 999.5e6 ? rh_format("%.3gB", count / 1e9)
         : count >= 999.5e3 ? rh_format("%.3gM", count / 1e6)
                            : rh_format("%.0f", count);
}

static void print_heading(const json_t *best, const char *machine, size_t shown, size_t valid) {
  const long long batch = rh_row_integer(best, "global_batch");
  const long long sequence = rh_row_integer(best, "sequence");
  rh_print_styled(RH_HEADING, rh_row_text(best, "model"));
  rh_print(" (%s parameters) on %lld x %s: %lld sequence%s of %lld token%s a step\n",
           format_count(rh_row_number(best, "model_parameters")).text,
           rh_row_integer(best, "devices"), machine, batch, rh_plural((uint64_t)batch), sequence,
           rh_plural((uint64_t)sequence));
  rh_print("%s in %s, overlap %s, sequence parallelism %s; %s%zu valid layout%s\n\n",
           rh_row_text(best, "framework"), rh_row_text(best, "precision"),
           rh_row_text(best, "overlap"), rh_row_text(best, "sequence_parallel"),
           shown < valid ? rh_format("the best %zu of ", shown).text : "", valid, rh_plural(valid));
}

static rh_status add_line(json_t *lines, const json_t *row) {
  json_t *line = json_deep_copy(row);
  RH_TRY(rh_json_append(lines, line));
  const rh_short_string memory = rh_format_size(rh_row_number(row, "memory_bytes"));
  json_t *cells = json_pack("{s:I, s:f, s:s, s:s, s:s#}", "tokens/s",
                            (json_int_t)(rh_row_number(row, "tokens_per_second") + 0.5),
                            "mfu_percent", 100 * rh_row_number(row, "mfu"), "memory", memory.text,
                            "fits", json_is_true(json_object_get(row, "fits")) ? "yes" : "no",
                            "run", rh_row_text(row, "run"), RH_SHORT_ID);
  return json_object_update_new(line, cells) == 0 ? RH_OK : RH_OUT_OF_MEMORY;
}

static rh_status print_table(const json_t *rows) {
  static const char *const keys[] = {"tp",        "pp",      "vpp",         "cp",
                                     "ep",        "dp",      "micro_batch", "sharding",
                                     "recompute", "time_us", "tokens/s",    "mfu_percent",
                                     "memory",    "fits",    "run",         NULL};
  json_t *lines = json_array();
  rh_status status = rh_allocated(lines);
  for (size_t i = 0; !rh_failed(status) && i < json_array_size(rows); i++)
    status = add_line(lines, json_array_get(rows, i));
  if (!rh_failed(status))
    status = rh_print_rows("", lines, keys);
  json_decref(lines);
  return status;
}

static void print_memory(const json_t *row) {
  json_t *parts = json_object_get(row, "memory_parts");
  rh_print("\npeak memory: %s of %s\n", rh_format_size(rh_row_number(row, "memory_bytes")).text,
           rh_format_size(rh_row_number(row, "gpu_memory_bytes")).text);
  for (void *at = json_object_iter(parts); at; at = json_object_iter_next(parts, at))
    if (json_integer_value(json_object_iter_value(at)))
      rh_print("  %-11s  %9s\n", json_object_iter_key(at),
               rh_format_size(json_number_value(json_object_iter_value(at))).text);
}

static rh_status print_time(const json_t *row) {
  static const char *const keys[] = {"share_percent", "time_us", "activity", "work", NULL};
  const double percent = rh_row_number(row, "time_us") / 100;
  const json_t *work = json_object_get(row, "critical_work");
  rh_print("\na device's time: %.1f%% compute, %.1f%% communication, %.1f%% waiting\n",
           rh_row_number(row, "compute_us") / percent,
           rh_row_number(row, "communication_us") / percent,
           rh_row_number(row, "waiting_us") / percent);
  rh_print("critical path:\n");
  RH_TRY(rh_print_first_rows("  ", work, SHOWN_WORK, keys));
  double rest = 0;
  for (size_t i = SHOWN_WORK; i < json_array_size(work); i++)
    rest += rh_row_number(json_array_get(work, i), "share_percent");
  if (json_array_size(work) > SHOWN_WORK)
    rh_print("  and %.1f%% in %zu more\n", rest, json_array_size(work) - SHOWN_WORK);
  return RH_OK;
}

// Gives those of the first layout that has any. Lines break before a flag, and continue as in a
// shell.
static void print_flags(const json_t *rows) {
  size_t first = 0;
  while (first < json_array_size(rows) &&
         !rh_row_text(json_array_get(rows, first), "megatron_flags"))
    first++;
  rh_print("\n");
  if (first)
    rh_print("Megatron-LM cannot run it: %s\n",
             rh_row_text(json_array_get(rows, 0), "megatron_obstacle"));
  if (first == json_array_size(rows))
    return;
  const char *flags = rh_row_text(json_array_get(rows, first), "megatron_flags");
  const char *environment = rh_row_text(json_array_get(rows, first), "megatron_environment");
  rh_print("%sin Megatron-LM%s%s:\n", first ? rh_format("row %zu ", first + 1).text : "",
           environment ? ", with " : "", environment ? environment : "");
  while (strlen(flags) > LINE_WIDTH - strlen("   \\")) {
    const char *end = strstr(flags, " --");
    for (const char *next = end; next && (size_t)(next - flags) <= LINE_WIDTH - strlen("   \\");
         next = strstr(next + 1, " --"))
      end = next;
    if (!end)
      break;
    rh_print("  %.*s \\\n", (int)(end - flags), flags);
    flags = end + 1;
  }
  rh_print("  %s\n", flags);
}

rh_status rh_print_layouts(const json_t *rows, const char *machine_name, const json_t *machine,
                           size_t valid_layouts) {
  const json_t *best = json_array_get(rows, 0);
  print_heading(best, machine_name, json_array_size(rows), valid_layouts);
  RH_TRY(print_table(rows));
  rh_print("\n%s takes %s a step%s\n", json_array_size(rows) > 1 ? "the first" : "it",
           rh_format_time(1000 * rh_row_number(best, "time_us")).text,
           rh_format_run_range(best).text);
  rh_print_scale(machine, rh_row_integer(best, "devices"), rh_print, " ");
  RH_TRY(print_time(best));
  print_memory(best);
  print_flags(rows);
  return RH_OK;
}
