// Reads a scenario's `expect`.
#include "runtime/job/job.h"
#include "scenario/reader.h"

static rh_status read_set(const rh_reader *reader, const rh_node *node, const char *what,
                          const char *const *names, size_t count, uint32_t *set) {
  *set = 0;
  for (size_t i = 0; i < rh_node_item_count(node); i++) {
    size_t index = 0;
    RH_TRY(rh_read_choice(reader, rh_node_item(node, i), what, names, count, &index));
    *set |= 1U << index;
  }
  return RH_OK;
}

static rh_status read_outcomes(const rh_reader *reader, const rh_node *node) {
  const char *names[RH_OUTCOME_COUNT];
  uint32_t outcomes;
  for (rh_outcome outcome = 0; outcome < RH_OUTCOME_COUNT; outcome++)
    names[outcome] = rh_outcome_name(outcome);
  RH_TRY(read_set(reader, node, "outcome", names, RH_OUTCOME_COUNT, &outcomes));
  if (!outcomes)
    return RH_FAIL_NODE(reader->document, node,
                        "'outcome' is empty, so no run could pass; name one, such as completed");
  rh_job_expect_outcomes(reader->job, outcomes);
  return RH_OK;
}

static rh_status read_findings(const rh_reader *reader, const rh_node *node) {
  const char *names[RH_FINDING_KIND_COUNT];
  uint32_t kinds;
  for (rh_finding_kind kind = 0; kind < RH_FINDING_KIND_COUNT; kind++)
    names[kind] = rh_finding_kind_name(kind);
  RH_TRY(read_set(reader, node, "finding", names, RH_FINDING_KIND_COUNT, &kinds));
  rh_job_expect_findings(reader->job, kinds);
  return RH_OK;
}

static rh_status read_expected_value(rh_reader *reader, const rh_node *key, const rh_node *node) {
  static const char *const keys[] = {"equals", "where", "tolerance", NULL};
  rh_expected_buffer_spec spec = {.slice = key->text, .line = key->line};
  const rh_node *equals = node;
  if (node->form == RH_MAP) {
    RH_TRY(rh_node_check_keys(reader->document, node, "an expected value", keys));
    RH_TRY(rh_node_require(reader->document, node, "an expected value", "equals", &equals));
    RH_TRY(rh_node_get_text(reader->document, node, "where", &spec.where));
    RH_TRY(rh_node_get_text(reader->document, node, "tolerance", &spec.tolerance));
  }
  RH_TRY(rh_read_values(reader, equals, &spec.equals));
  return rh_document_locate(reader->document, key, rh_job_expect_buffer(reader->job, &spec));
}

bool rh_has_cases(const rh_node *entry) {
  const rh_node *first = entry->form == RH_LIST && entry->count ? entry->items[0] : NULL;
  return rh_node_get(first, "equals") || rh_node_get(first, "where");
}

static rh_status read_expected_buffers(rh_reader *reader, const rh_node *map) {
  RH_TRY(rh_node_expect(reader->document, map, RH_MAP, "'buffers'"));
  for (size_t i = 0; i < map->count; i++) {
    const rh_node *value = rh_node_value(map, i);
    const bool has_cases = rh_has_cases(value);
    for (size_t c = 0; c < (has_cases ? value->count : 1); c++)
      RH_TRY(read_expected_value(reader, rh_node_key(map, i), has_cases ? value->items[c] : value));
  }
  return RH_OK;
}

static rh_status read_time(const rh_reader *reader, const rh_node *map) {
  static const char *const keys[] = {"min", "max", NULL};
  const char *least = NULL;
  const char *most = NULL;
  RH_TRY(rh_node_check_keys(reader->document, map, "the expected 'time'", keys));
  RH_TRY(rh_node_get_text(reader->document, map, "min", &least));
  RH_TRY(rh_node_get_text(reader->document, map, "max", &most));
  if (!least && !most)
    return RH_FAIL_NODE(reader->document, map,
                        "'time' has no 'min' or 'max', so nothing would be checked");
  return rh_document_locate(reader->document, map, rh_job_expect_time(reader->job, least, most));
}

rh_status rh_read_expectations(rh_reader *reader) {
  static const char *const keys[] = {"outcome", "findings", "buffers", "time", NULL};
  const rh_node *expect = rh_node_get(reader->root, "expect");
  if (!expect)
    return RH_OK;
  RH_TRY(rh_node_check_keys(reader->document, expect, "'expect'", keys));
  const rh_node *outcome = rh_node_get(expect, "outcome");
  const rh_node *findings = rh_node_get(expect, "findings");
  const rh_node *buffers = rh_node_get(expect, "buffers");
  const rh_node *time = rh_node_get(expect, "time");
  RH_TRY(outcome ? read_outcomes(reader, outcome) : RH_OK);
  const rh_node *of_completed = buffers && buffers->count ? buffers : time;
  if (of_completed && !(reader->job->expected.outcomes & 1U << RH_OUTCOME_COMPLETED))
    return RH_FAIL_NODE(reader->document, of_completed,
                        "only a completed run has %s to check, and 'outcome' does not allow one",
                        of_completed == time ? "a time" : "buffers");
  RH_TRY(findings ? read_findings(reader, findings) : RH_OK);
  RH_TRY(buffers ? read_expected_buffers(reader, buffers) : RH_OK);
  return time ? read_time(reader, time) : RH_OK;
}
