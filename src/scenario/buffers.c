// Reads a scenario's `buffers`.
#include "scenario/reader.h"

static rh_status read_buffer(rh_reader *reader, const rh_node *key, const rh_node *map) {
  static const char *const keys[] = {"type", "count", "init", NULL};
  const rh_document *document = reader->document;
  const rh_short_string what = rh_format("the buffer '%s'", key->text);
  const rh_node *init = rh_node_get(map, "init");
  const rh_node *count;
  const char *type = "f32";
  rh_buffer_spec spec = {.name = key->text};
  RH_TRY(rh_node_check_keys(document, map, what.text, keys));
  RH_TRY(rh_node_require(document, map, what.text, "count", &count));
  RH_TRY(rh_node_get_text(document, map, "count", &spec.count));
  RH_TRY(rh_node_get_text(document, map, "type", &type));
  RH_TRY_AT(reader, map, rh_type_parse(type, &spec.type));
  if (init)
    RH_TRY(rh_read_values(reader, init, &spec.init));
  return rh_document_locate(document, init ? init : key, rh_job_add_buffer(reader->job, &spec));
}

static rh_status read_memory(const rh_reader *reader) {
  const rh_node *memory = rh_node_get(reader->root, "memory");
  if (!memory)
    return RH_OK;
  RH_TRY(rh_node_expect(reader->document, memory, RH_SCALAR, "'memory'"));
  RH_TRY_AT(reader, memory, rh_job_set_memory(reader->job, memory->text));
  return RH_OK;
}

rh_status rh_read_buffers(rh_reader *reader) {
  RH_TRY(read_memory(reader));
  const rh_node *buffers = rh_node_get(reader->root, "buffers");
  if (!buffers)
    return RH_OK;
  RH_TRY(rh_node_expect(reader->document, buffers, RH_MAP, "'buffers'"));
  for (size_t i = 0; i < buffers->count; i++)
    RH_TRY(read_buffer(reader, rh_node_key(buffers, i), rh_node_value(buffers, i)));
  return RH_OK;
}
