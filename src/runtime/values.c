#include "runtime/values.h"

#include <inttypes.h>
#include <string.h>

#include "base/element.h"

const char *rh_values_spec_text(const rh_values_spec *spec, uint32_t flattened_id) {
  if (spec->expression)
    return spec->expression;
  const rh_texts *list =
      flattened_id < spec->device_count ? &spec->per_device[flattened_id] : &spec->list;
  return list->items && list->count ? list->items[0] : NULL;
}

rh_status rh_values_parse(rh_arena *arena, rh_names names, const rh_assignment *assignment,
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

rh_status rh_value_reader_get(rh_value_reader *reader, uint64_t index, rh_number *number) {
  reader->variables[RH_VARIABLE_INDEX] = (int64_t)(reader->offset + index);
  return rh_evaluate(reader->list ? reader->list->items[index] : reader->expression,
                     reader->variables, number);
}

static rh_status store(rh_value_reader *reader, uint64_t index, rh_type type, void *element) {
  rh_number number;
  RH_TRY(rh_value_reader_get(reader, index, &number));
  if (!rh_element_store(type, element, 0, number))
    return RH_FAIL(RH_OUT_OF_RANGE, "element %" PRIu64 " is to be %s, which %s cannot hold",
                   reader->offset + index, rh_number_phrase(number, 17).text, rh_type_name(type));
  return RH_OK;
}

rh_status rh_fill_try(const rh_fill *fill, rh_type type, const rh_region *region) {
  rh_value_reader reader;
  rh_element element;
  RH_TRY(rh_value_reader_open(&reader, fill, region));
  for (uint64_t i = 0; i < (reader.list ? region->count : RH_LESSER(region->count, 1)); i++)
    RH_TRY(store(&reader, i, type, &element));
  return RH_OK;
}

// Repeats the first `filled` bytes until there are `size`.
static void repeat_bytes(char *bytes, size_t filled, size_t size) {
  enum {
    IN_CACHE = 1 << 15
  };
  while (filled < size) {
    const size_t step = RH_LESSER(RH_LESSER(filled, IN_CACHE), size - filled);
    memcpy(bytes + filled, bytes, step);
    filled += step;
  }
}

rh_status rh_fill_write(const rh_fill *fill, rh_type type, const rh_region *region,
                        void *destination) {
  rh_value_reader reader;
  RH_TRY(rh_value_reader_open(&reader, fill, region));
  const uint64_t distinct =
      rh_value_reader_is_uniform(&reader) ? RH_LESSER(region->count, 1) : region->count;
  for (uint64_t i = 0; i < distinct; i++)
    RH_TRY(store(&reader, i, type, (char *)destination + i * rh_type_size(type)));
  repeat_bytes(destination, distinct * rh_type_size(type), region->count * rh_type_size(type));
  return RH_OK;
}
