#include "scenario/reader.h"

#include "base/suggest.h"

rh_status rh_read_node_whole(const rh_reader *reader, const rh_node *node, rh_integer_range span,
                             uint32_t *value) {
  int64_t whole = 0;
  RH_TRY(rh_node_expect(reader->document, node, RH_SCALAR, span.what));
  RH_TRY_AT(reader, node, rh_read_whole(&reader->job->constants, node->text, span, &whole));
  *value = (uint32_t)whole;
  return RH_OK;
}

rh_status rh_read_texts(rh_reader *reader, const rh_node *node, const char *what, rh_texts *texts) {
  const char **items;
  texts->count = rh_node_item_count(node);
  RH_TRY(RH_NEW(&reader->scratch, items, texts->count));
  for (size_t i = 0; i < texts->count; i++) {
    RH_TRY(rh_node_expect(reader->document, rh_node_item(node, i), RH_SCALAR, what));
    items[i] = rh_node_item(node, i)->text;
  }
  texts->items = items;
  return RH_OK;
}

rh_status rh_read_values(rh_reader *reader, const rh_node *node, rh_values_spec *values) {
  if (node->form != RH_LIST) {
    RH_TRY(rh_node_expect(reader->document, node, RH_SCALAR, "the value"));
    values->expression = node->text;
    return RH_OK;
  }
  if (node->count == 0 || node->items[0]->form != RH_LIST)
    return rh_read_texts(reader, node, "this element", &values->list);
  rh_texts *lists;
  RH_TRY(RH_NEW(&reader->scratch, lists, node->count));
  for (size_t i = 0; i < node->count; i++) {
    RH_TRY(rh_node_expect(reader->document, node->items[i], RH_LIST, "this device's entry"));
    RH_TRY(rh_read_texts(reader, node->items[i], "this element", &lists[i]));
  }
  values->per_device = lists;
  values->device_count = node->count;
  return RH_OK;
}

rh_status rh_read_choice(const rh_reader *reader, const rh_node *node, const char *what,
                         const char *const *choices, size_t count, size_t *index) {
  if (!node)
    return RH_OK;
  RH_TRY(rh_node_expect(reader->document, node, RH_SCALAR, what));
  return rh_document_locate(reader->document, node,
                            rh_choose(node->text, what, choices, count, index));
}
