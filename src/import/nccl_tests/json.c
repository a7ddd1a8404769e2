// Reads what nccl-tests writes under -J. Its `env` holds secrets, and is never looked at.
#include <jansson.h>
#include <string.h>

#include "import/nccl_tests/json_values.h"
#include "import/nccl_tests/raw_sweep.h"

static rh_timing timing_of(const json_t *half, rh_sweep_method *method) {
  const bool is_cpu_time = json_object_get(half, "cpu_time");
  const double time_us = rh_number_at(half, is_cpu_time ? "cpu_time" : "time");
  method->is_cpu_time |= is_cpu_time;
  return time_us > 0 ? (rh_timing){time_us, rh_number_at(half, "alg_bw"),
                                   rh_number_at(half, "bus_bw"), rh_number_at(half, "nwrong")}
                     : RH_NO_TIMING;
}

static rh_status read_result(rh_arena *arena, const json_t *result, rh_raw_sweep *raw) {
  const double bytes = rh_number_at(result, "size");
  const double count = rh_number_at(result, "count");
  const double root = rh_number_at(result, "root");
  const char *type = rh_text_at(result, "type");
  const char *op = rh_text_at(result, "redop");
  rh_measured_row row = {
      .line = raw->sweep.line,
      .root = root >= 0 && root < RH_MAX_DEVICES ? (int32_t)root : -1,
      .out_of_place = timing_of(json_object_get(result, "out_of_place"), &raw->sweep.method),
      .in_place = timing_of(json_object_get(result, "in_place"), &raw->sweep.method)};
  rh_status_free(rh_type_parse(type ? type : "", &row.type));
  if (bytes >= 0 && bytes < 0x1p62 && count >= 0 && count < 0x1p62) {
    row.bytes = (uint64_t)bytes;
    row.count = (uint64_t)count;
  } else {
    row.type = RH_TYPE_COUNT;
  }
  bool is_added;
  RH_TRY(rh_arena_copy_string(arena, op && *op ? op : NULL, &row.op));
  RH_TRY(rh_raw_sweep_add(arena, raw, row, &is_added));
  if (!is_added)
    return RH_OK;
  raw->checks_in_place |= row.in_place.wrong >= 0 && row.bytes;
  raw->skips_in_place |=
      row.out_of_place.wrong >= 0 && row.in_place.time_us > 0 && isnan(row.in_place.wrong);
  return RH_OK;
}

// Only the first GPU of each process is there.
static rh_status read_devices(rh_arena *arena, const json_t *config, rh_raw_sweep *raw) {
  const json_t *devices = json_object_get(config, "devices");
  const uint64_t each = (uint64_t)rh_count_at(config, "nthreads") * rh_count_at(config, "ngpus");
  const uint32_t capped = (uint32_t)RH_MIN_OF(each, RH_MAX_DEVICES + 1);
  for (size_t i = 0; capped && i < json_array_size(devices) && i * capped <= RH_MAX_DEVICES; i++) {
    const json_t *device = json_array_get(devices, i);
    const char *host = rh_text_at(device, "hostname");
    rh_listed_rank listed = {(uint32_t)i * capped, rh_count_at(device, "group"),
                             .others = capped - 1};
    RH_TRY(rh_arena_copy_string(arena, host ? host : "", &listed.host));
    RH_TRY(RH_PUSH(arena, raw->listed, listed));
  }
  for (size_t i = 0; i < json_array_size(devices); i++)
    RH_TRY(rh_raw_sweep_add_gpu(arena, raw, rh_text_at(json_array_get(devices, i), "device_info")));
  return RH_OK;
}

// After an error nccl-tests closes what is open, so the JSON is valid but has no footer.
static void read_footer(const json_t *document, rh_raw_sweep *raw) {
  const json_t *bounds = json_object_get(document, "out_of_bounds");
  const json_t *bandwidth = json_object_get(document, "average_bus_bandwidth");
  const json_t *okay = json_object_get(bandwidth, "okay");
  const char *word = json_string_value(okay);
  const char *error = NULL;
  raw->has_footer = bounds != NULL;
  raw->sweep.has_wrong_values = rh_count_at(bounds, "count") > 0;
  if (json_is_false(okay) || (word && strcmp(word, "false") == 0))
    error = RH_TOO_SLOW;
  else if (!bounds && raw->sizes.most > 0)
    error = "the JSON was closed with no out_of_bounds; the text output has the error";
  if (error)
    raw->sweep.failure = (rh_sweep_failure){raw->sweep.line, RH_OUTCOME_ERROR, .error = error};
}

static rh_status read_document(rh_arena *arena, const json_t *document, uint32_t line,
                               rh_raw_sweeps *raws) {
  const json_t *config = json_object_get(document, "config");
  const json_t *results = json_object_get(document, "results");
  const char *program = json_string_value(json_array_get(json_object_get(document, "args"), 0));
  const uint32_t aggregated = rh_count_at(config, "aggregated_iterations");
  const uint32_t version = rh_count_at(document, "nccl_version");
  rh_raw_sweep raw = rh_raw_sweep_start(line);
  rh_measured_sweep *sweep = &raw.sweep;
  sweep->shape.gpus_per_thread = rh_count_at(config, "ngpus");
  sweep->iterations = rh_count_at(config, "iterations");
  sweep->method = (rh_sweep_method){.aggregated = aggregated > 1 ? aggregated : 0,
                                    .graph_launches = rh_count_at(config, "graph"),
                                    .is_blocking = rh_count_at(config, "blocking_collectives") > 0};
  const bool is_factor = json_object_get(config, "step_factor");
  raw.sizes =
      (rh_size_steps){rh_number_at(config, "minimum_bytes"), rh_number_at(config, "maximum_bytes"),
                      rh_number_at(config, is_factor ? "step_factor" : "step_bytes"), is_factor};
  read_footer(document, &raw);
  if (version)
    RH_TRY(rh_arena_copy_string(arena, rh_format_nccl_version(version).text, &sweep->nccl_version));
  RH_TRY(rh_arena_copy_string(arena, program ? basename(program) : NULL, &raw.program));
  RH_TRY(read_devices(arena, config, &raw));
  for (size_t i = 0; i < json_array_size(results); i++)
    RH_TRY(read_result(arena, json_array_get(results, i), &raw));
  return json_array_size(results) || sweep->failure.line ? RH_PUSH(arena, *raws, raw) : RH_OK;
}

const char *rh_find_json_object(const char *text) {
  for (; text; text = strchr(text, '\n')) {
    text += strspn(text, " \t\r\n");
    if (*text == '{')
      break;
  }
  return text;
}

// The library's own message would quote the file, and so perhaps the environment.
static const char *cause_of(const json_error_t *error) {
  switch (json_error_code(error)) {
  case json_error_premature_end_of_input:
    return "the JSON stops short, as when its run is killed; import the text instead";
  case json_error_invalid_utf8:
    return "this is not UTF-8";
  case json_error_stack_overflow:
    return "the JSON is past the nesting limit of 2048";
  default:
    return "this is not valid JSON";
  }
}

rh_status rh_raw_sweeps_from_json(rh_arena *arena, const rh_source *source, rh_raw_sweeps *raws) {
  uint32_t line = 1;
  const char *counted = source->text;
  for (const char *at = source->text; (at = rh_find_json_object(at));) {
    for (; counted < at; counted++)
      line += *counted == '\n';
    json_error_t error;
    json_t *document = json_loads(at, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &error);
    if (!document)
      return RH_FAIL_IN_FILE(source->path, line + (uint32_t)RH_MAX_OF(error.line, 1) - 1,
                             (uint64_t)RH_MAX_OF(error.column, 0), "%s", cause_of(&error));
    const rh_status status = read_document(arena, document, line, raws);
    json_decref(document);
    RH_TRY(status);
    at += error.position;
  }
  return RH_OK;
}
