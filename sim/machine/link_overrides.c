#include "sim/machine/link_overrides.h"

#include <string.h>

#include "expression/expression.h"
#include "yaml/fields.h"

static const char *const link_keys[] = {[RH_LINK_NVLINK] = "device",
                                        [RH_LINK_NIC] = "node",
                                        [RH_LINK_LEAF] = "leaf",
                                        "nic",
                                        "factor",
                                        "bandwidth",
                                        NULL};

rh_status rh_read_rate(const rh_constants *constants, const char *text, const char *what,
                       bool may_be_zero, double *value) {
  const rh_status status = rh_read_amount(constants, text, what, value);
  // Data sheets give links in bits a second, and "did you mean GB" would be wrong eightfold.
  if (rh_failed(status) && (strstr(text, "Gb") || strstr(text, "B/s") || strstr(text, "b/s"))) {
    rh_status_free(status);
    return RH_FAIL_AT(text, "%s is in bytes a second, with no '/s'; write 400 Gb/s as 50GB", what);
  }
  RH_TRY(status);
  // A rate below this was meant in GB/s, and has lost its unit.
  if (*value < 1e5 && (*value > 0 || !may_be_zero))
    return RH_FAIL_AT(text, "%s is %g a second; write it in full, as in 50GB or 989e12", what,
                      *value);
  return RH_OK;
}

static rh_status read_number(const rh_machine_reader *r, const rh_node *node, rh_integer_range span,
                             uint32_t *number) {
  int64_t whole = 0;
  RH_TRY(rh_node_expect(r->document, node, RH_SCALAR, span.what));
  RH_TRY(
      rh_document_locate(r->document, node, rh_read_whole(r->constants, node->text, span, &whole)));
  *number = (uint32_t)whole;
  return RH_OK;
}

static rh_integer_range nic_span(const rh_machine *machine) {
  return (rh_integer_range){"the NIC", 0, (int64_t)machine->nic_count - 1};
}

static rh_status read_nics(const rh_machine_reader *r, const rh_node *list) {
  rh_link_overrides *overrides = &r->machine->overrides;
  RH_TRY(rh_node_expect(r->document, list, RH_LIST, "'of_gpu'"));
  if (rh_node_item_count(list) != (size_t)r->machine->gpus_per_node)
    return RH_FAIL_NODE(r->document, list, "'of_gpu' has %zu entries, but a node has %.0f GPUs",
                        rh_node_item_count(list), r->machine->gpus_per_node);
  overrides->nic_of_gpu.count = overrides->nic_of_gpu.capacity = list->count;
  RH_TRY(RH_NEW(r->arena, overrides->nic_of_gpu.items, list->count));
  for (size_t i = 0; i < list->count; i++)
    RH_TRY(read_number(r, list->items[i], nic_span(r->machine), &overrides->nic_of_gpu.items[i]));
  return RH_OK;
}

static rh_status read_link_id(const rh_machine_reader *r, const rh_node *map, rh_link_id *id) {
  const rh_node *nic = rh_node_get(map, "nic");
  size_t named = 0;
  for (rh_link_kind kind = RH_LINK_NVLINK; kind <= RH_LINK_LEAF; kind++)
    if (rh_node_get(map, link_keys[kind]) && ++named)
      id->kind = kind;
  if (named != 1 || (id->kind == RH_LINK_NIC) != (nic != NULL))
    return RH_FAIL_NODE(r->document, map,
                        "a link is named by 'device', by 'node' and 'nic', or by 'leaf'");
  RH_TRY(read_number(r, rh_node_get(map, link_keys[id->kind]),
                     (rh_integer_range){"the number", 0, INT32_MAX}, &id->number));
  return nic ? read_number(r, nic, nic_span(r->machine), &id->nic) : RH_OK;
}

static rh_status parse_speed(const rh_machine_reader *r, const char *factor, const char *bandwidth,
                             rh_link_override *link) {
  if (!factor == !bandwidth)
    return RH_FAIL(RH_INVALID_ARGUMENT, "a link needs either 'factor' or 'bandwidth'");
  if (bandwidth)
    return rh_read_rate(r->constants, bandwidth, "'bandwidth'", false, &link->bandwidth);
  RH_TRY(rh_read_amount(r->constants, factor, "'factor'", &link->factor));
  return link->factor > 0 ? RH_OK
                          : RH_FAIL_AT(factor, "'factor' must be above 0; 2 is twice as slow");
}

static rh_status read_link(const rh_machine_reader *r, const rh_node *map) {
  rh_link_override link = {0};
  const char *factor = NULL;
  const char *bandwidth = NULL;
  RH_TRY(rh_node_check_keys(r->document, map, "a link", link_keys));
  RH_TRY(read_link_id(r, map, &link.id));
  RH_TRY(rh_node_get_text(r->document, map, "factor", &factor));
  RH_TRY(rh_node_get_text(r->document, map, "bandwidth", &bandwidth));
  RH_TRY(rh_document_locate(r->document, map, parse_speed(r, factor, bandwidth, &link)));
  return RH_PUSH(r->arena, r->machine->overrides.links, link);
}

rh_status rh_link_overrides_read(const rh_machine_reader *r, const rh_node *map) {
  const rh_node *nics = rh_node_get(rh_node_get(map, "nic"), "of_gpu");
  const rh_node *links = rh_node_get(map, "links");
  if (nics)
    RH_TRY(read_nics(r, nics));
  for (size_t i = 0; i < rh_node_item_count(links); i++)
    RH_TRY(read_link(r, rh_node_item(links, i)));
  return RH_OK;
}

const char *rh_link_key(rh_link_kind kind) {
  return link_keys[kind];
}
