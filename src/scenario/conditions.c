// Reads a scenario's `assume` and `faults`.
#include "scenario/reader.h"

static rh_status read_assumptions(const rh_reader *reader, const rh_node *map) {
  const char *keys[RH_ASSUMPTION_COUNT + 1] = {0};
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++)
    keys[a] = rh_assumption_name(a);
  RH_TRY(rh_node_check_keys(reader->document, map, "'assume'", keys));
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++) {
    const char *value = NULL;
    RH_TRY(rh_node_get_text(reader->document, map, keys[a], &value));
    if (value)
      RH_TRY_AT(reader, map, rh_job_assume(reader->job, keys[a], value));
  }
  return RH_OK;
}

static rh_status read_fault(const rh_reader *reader, const rh_node *node) {
  static const char *const keys[RH_FAULT_KIND_COUNT][4] = {
      [RH_FAULT_KILL] = {"device", "at", "before"},
      [RH_FAULT_FREEZE] = {"device", "at", "before"},
      [RH_FAULT_SLOW_DEVICE] = {"device", "factor"},
      [RH_FAULT_SLOW_LINK] = {"node", "nic", "factor"},
      [RH_FAULT_JITTER] = {"compute"},
  };
  const char *kinds[RH_FAULT_KIND_COUNT];
  size_t kind = 0;
  for (rh_fault_kind k = 0; k < RH_FAULT_KIND_COUNT; k++)
    kinds[k] = rh_fault_name(k);
  if (node->form != RH_MAP || node->count != 1)
    return RH_FAIL_NODE(reader->document, node,
                        "a fault is a map with one key, such as '- kill: {device: 1, at: 5ms}'");
  RH_TRY(rh_read_choice(reader, rh_node_key(node, 0), "fault", kinds, RH_LENGTH(kinds), &kind));
  const rh_node *map = rh_node_value(node, 0);
  RH_TRY(rh_node_check_keys(reader->document, map, kinds[kind], keys[kind]));
  rh_fault_spec spec = {(rh_fault_kind)kind, .line = node->line};
  const struct {
    const char *key;
    const char **text;
  } fields[] = {{"device", &spec.device},  {"at", &spec.at},   {"before", &spec.before},
                {"node", &spec.node},      {"nic", &spec.nic}, {"factor", &spec.factor},
                {"compute", &spec.compute}};
  for (size_t i = 0; i < RH_LENGTH(fields); i++)
    RH_TRY(rh_node_get_text(reader->document, map, fields[i].key, fields[i].text));
  return rh_document_locate(reader->document, node, rh_job_add_fault(reader->job, &spec));
}

rh_status rh_read_conditions(const rh_reader *reader) {
  const rh_node *assume = rh_node_get(reader->root, "assume");
  const rh_node *faults = rh_node_get(reader->root, "faults");
  if (assume)
    RH_TRY(read_assumptions(reader, assume));
  if (faults)
    RH_TRY(rh_node_expect(reader->document, faults, RH_LIST, "'faults'"));
  for (size_t i = 0; i < rh_node_item_count(faults); i++)
    RH_TRY(read_fault(reader, faults->items[i]));
  return RH_OK;
}
