// Reads a scenario's `devices` and `processes`.
#include "scenario/reader.h"

static rh_status read_count(const rh_reader *reader, const rh_node *node, const char *what,
                            uint32_t *count) {
  if (!node)
    return RH_OK;
  int64_t value = 0;
  RH_TRY(rh_node_expect(reader->document, node, RH_SCALAR, what));
  RH_TRY_AT(reader, node,
            rh_read_whole(&reader->job->constants, node->text,
                          (rh_integer_range){what, 1, INT64_MAX}, &value));
  if (value > RH_MAX_DEVICES)
    return RH_FAIL_NODE(reader->document, node, "%s is past the device limit of %d", what,
                        RH_MAX_DEVICES);
  *count = (uint32_t)value;
  return RH_OK;
}

static rh_status read_table(rh_reader *reader, const rh_node *rows, uint32_t replicas,
                            uint32_t partitions, rh_device_id **table) {
  RH_VECTOR(rh_device_id) ids = {0};
  rh_map seen = {0};
  if (rows->count != replicas)
    return RH_FAIL_NODE(reader->document, rows,
                        "'assignment' has %u rows, but needs one for each of the %u replicas",
                        rows->count, replicas);
  for (uint32_t r = 0; r < replicas; r++) {
    const rh_node *row = rows->items[r];
    RH_TRY(rh_node_expect(reader->document, row, RH_LIST, "a row of 'assignment'"));
    if (row->count != partitions)
      return RH_FAIL_NODE(reader->document, row,
                          "this row has %u devices, but needs one for each of the %u partitions",
                          row->count, partitions);
    for (uint32_t p = 0; p < partitions; p++) {
      uint32_t id;
      RH_TRY(rh_read_node_whole(reader, row->items[p],
                                (rh_integer_range){"a device id", 0, INT32_MAX}, &id));
      if (rh_map_get(&seen, rh_key_of(NULL, id)))
        return RH_FAIL_NODE(reader->document, row->items[p],
                            "device %u appears twice in the assignment; give each place its own",
                            id);
      RH_TRY(rh_map_put(&seen, &reader->scratch, rh_key_of(NULL, id), reader));
      RH_TRY(RH_PUSH(&reader->scratch, ids, (rh_device_id){(int32_t)id}));
    }
  }
  *table = ids.items;
  return RH_OK;
}

static rh_status read_assignment(rh_reader *reader, const rh_node *node,
                                 rh_assignment *assignment) {
  static const char *const keys[] = {"replicas", "partitions", "assignment", NULL};
  const rh_node *rows = rh_node_get(node, "assignment");
  uint32_t replicas = 1;
  uint32_t partitions = 1;
  rh_device_id *table = NULL;
  if (node->form == RH_MAP)
    RH_TRY(rh_node_check_keys(reader->document, node, "'devices'", keys));
  if (rows)
    RH_TRY(rh_node_expect(reader->document, rows, RH_LIST, "'assignment'"));
  if (rows && rows->count) {
    replicas = rows->count;
    partitions = rows->items[0]->count;
  }
  RH_TRY(node->form == RH_MAP
             ? read_count(reader, rh_node_get(node, "replicas"), "'replicas'", &replicas)
             : read_count(reader, node, "'devices'", &replicas));
  RH_TRY(read_count(reader, rh_node_get(node, "partitions"), "'partitions'", &partitions));
  if (rows)
    RH_TRY(read_table(reader, rows, replicas, partitions, &table));
  return rh_document_locate(
      reader->document, node,
      rh_assignment_create(reader->job->context, replicas, partitions, table, assignment));
}

rh_status rh_read_devices(rh_reader *reader) {
  const rh_node *devices;
  const rh_node *processes = rh_node_get(reader->root, "processes");
  rh_assignment assignment = {0};
  uint32_t process_count = 0;
  RH_TRY(rh_node_require(reader->document, reader->root, "the scenario", "devices", &devices));
  RH_TRY(read_assignment(reader, devices, &assignment));
  RH_TRY(rh_check_size_limits(reader, assignment.replicas * assignment.partitions));
  RH_TRY_AT(reader, devices, rh_job_set_devices(reader->job, &assignment));
  if (!processes)
    return RH_OK;
  RH_TRY(read_count(reader, processes, "'processes'", &process_count));
  return rh_document_locate(reader->document, processes,
                            rh_job_set_processes(reader->job, process_count));
}
