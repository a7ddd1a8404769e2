#include <string.h>

#include "base/atomic_write.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/output_paths.h"
#include "cli/print/output.h"
#include "cli/print/progress.h"
#include "report/html/page.h"

static void print_summary(rh_printer *print, const char *path, const json_t *summary) {
  const json_t *left_out = json_object_get(summary, "left_out");
  const json_int_t runs = rh_row_integer(summary, "runs");
  const json_int_t curves = rh_row_integer(summary, "curves");
  print("wrote %s (%s): %lld run%s and %lld bandwidth curve%s\n", path,
        rh_format_size(rh_row_number(summary, "bytes")).text, runs, rh_plural((uint64_t)runs),
        curves, rh_plural((uint64_t)curves));
  for (size_t i = 0; i < json_array_size(left_out); i++)
    print("  left out: %s\n", json_string_value(json_array_get(left_out, i)));
}

static bool is_piped(const char *path) {
  return strcmp(path, "-") == 0;
}

static rh_status deliver(const rh_invocation *cli, const char *path, const char *text,
                         json_t *summary) {
  if (is_piped(path)) {
    rh_print_data(text, true);
    print_summary(rh_print_error, "standard output", summary);
    return RH_OK;
  }
  RH_TRY(rh_replace_file(path, text));
  if (!cli->is_json) {
    print_summary(rh_print, path, summary);
    return RH_OK;
  }
  RH_TRY(rh_json_set(summary, "output", rh_json_string(path)));
  rh_print_json(summary);
  return RH_OK;
}

static rh_status report(rh_invocation *cli) {
  const char *path = rh_option_value(cli, RH_OPT_OUTPUT);
  const char *text;
  json_t *summary;
  if (!path)
    return RH_FAIL(RH_INVALID_ARGUMENT, "say where the page goes, as in '-o report.html'");
  if (is_piped(path) && cli->is_json)
    return RH_FAIL(RH_INVALID_ARGUMENT, "-o - and --json both want standard output");
  RH_TRY(rh_invocation_open_store(cli, RH_STORE_READ));
  if (!is_piped(path))
    RH_TRY(rh_check_output(cli, RH_OPT_OUTPUT, NULL, 0));
  rh_progress_show("writing %s", path);
  RH_TRY(rh_page_write(&cli->store, cli->operands.items, cli->operands.count, &cli->arena, &text,
                       &summary));
  const rh_status status = deliver(cli, path, text, summary);
  json_decref(summary);
  return status;
}

static const rh_option options[] = {
    {RH_OPT_OUTPUT, "OUT.html", "the page to write, or - for standard output", 'o'},
    {0},
};

const rh_command rh_report_command = {
    .name = "report",
    .operands = "[RUN]...",
    .most_operands = SIZE_MAX,
    .summary = "Writes one HTML page about runs, by id, tag or backend; with none, the latest",
    .example = "-o report.html",
    .options = options,
    .run = report,
};
