#include "runtime/job/values.h"

#include <inttypes.h>
#include <string.h>

const char *rh_values_spec_text(const rh_values_spec *spec, uint32_t flattened_id) {
  if (spec->expression)
    return spec->expression;
  const rh_texts *list =
      flattened_id < spec->device_count ? &spec->per_device[flattened_id] : &spec->list;
  return list->items && list->count ? list->items[0] : NULL;
}

rh_status rh_values_parse(rh_arena *arena, rh_scope names, const rh_assignment *assignment,
                          const rh_values_spec *spec, const rh_values **values) {
  *values = NULL;
  if (!spec->expression && !spec->list.items && !spec->per_device)
    return RH_OK;
  names.variables |= RH_BY_INDEX;
  rh_values *parsed;
  RH_TRY(RH_NEW(arena, parsed, 1));
  *values = parsed;
  if (spec->expression)
    return rh_expression_parse(arena, &names, spec->expression, &parsed->expression);

  if (spec->per_device && spec->device_count != assignment->devices->count)
    return RH_FAIL_AT(rh_values_spec_text(spec, 0),
                      "%zu list%s of values for %u device%s; give one list "
                      "per device, or one flat list for all",
                      spec->device_count, rh_plural(spec->device_count), assignment->devices->count,
                      rh_plural(assignment->devices->count));
  const rh_texts *lists = spec->per_device ? spec->per_device : &spec->list;
  const size_t list_count = spec->per_device ? spec->device_count : 1;
  parsed->partitions = spec->per_device ? assignment->partitions : 0;
  RH_TRY(RH_NEW(arena, parsed->lists, list_count));
  for (size_t l = 0; l < list_count; l++) {
    rh_value_list *list = &parsed->lists[l];
    list->count = lists[l].count;
    RH_TRY(RH_NEW(arena, list->items, list->count));
    for (size_t i = 0; i < list->count; i++)
      RH_TRY(rh_expression_parse(arena, &names, lists[l].items[i], &list->items[i]));
  }
  return RH_OK;
}

rh_status rh_value_reader_open(rh_value_reader *reader, const rh_fill *fill,
                               const rh_region *region) {
  const rh_values *values = fill->values;
  reader->expression = values->expression;
  reader->list = values->lists;
  reader->offset = region->offset;
  memcpy(reader->variables, fill->variables, fill->variable_count * sizeof *fill->variables);
  if (values->partitions)
    reader->list += fill->variables[RH_VARIABLE_REPLICA] * values->partitions +
                    fill->variables[RH_VARIABLE_PARTITION];
  if (reader->list && reader->list->count != region->count)
    return RH_FAIL(RH_OUT_OF_RANGE, "the list has %zu value%s for %" PRIu64 " element%s",
                   reader->list->count, rh_plural(reader->list->count), region->count,
                   rh_plural(region->count));
  return RH_OK;
}

bool rh_value_reader_is_uniform(const rh_value_reader *reader) {
  return reader->expression && !(reader->expression->reads & RH_BY_INDEX);
}

void rh_value_reader_seek(rh_value_reader *reader, uint64_t index) {
  reader->variables[RH_VARIABLE_INDEX] = (int64_t)(reader->offset + index);
}

static const rh_expression *expression_at(rh_value_reader *reader, uint64_t index) {
  rh_value_reader_seek(reader, index);
  return reader->list ? reader->list->items[index] : reader->expression;
}

rh_status rh_value_reader_get(rh_value_reader *reader, uint64_t index, rh_number *number) {
  return rh_evaluate(expression_at(reader, index), reader->variables, number);
}

bool rh_value_reader_get_batch(rh_value_reader *reader, const rh_loops *loops, uint64_t index,
                               rh_batch *batch) {
  return !reader->list && loops->evaluate(expression_at(reader, index), reader->variables, batch);
}
