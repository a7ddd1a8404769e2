#include "yaml/fields.h"

#include <ctype.h>
#include <string.h>

#include "base/suggest.h"
#include "yaml/quoting_hints.h"

const rh_node *rh_node_get(const rh_node *map, const char *key) {
  for (size_t i = 0; map && map->form == RH_MAP && i < map->count; i++)
    if (strcmp(rh_node_key(map, i)->text, key) == 0)
      return rh_node_value(map, i);
  return NULL;
}

rh_status rh_node_expect(const rh_document *document, const rh_node *node, rh_node_form form,
                         const char *what) {
  static const char *const found[] = {"empty", "a single value", "a list", "a map"};
  static const char *const wanted[] = {"", "a single value",
                                       "a list, such as [a, b] or lines that start with '- '",
                                       "a map, such as {key: value}"};
  if (node->form == form || (node->form == RH_NULL && form != RH_SCALAR))
    return RH_OK;
  // In a flow list, `a ? b : c` reads as a map whose key is `a ? b`.
  if (node->form == RH_MAP && node->count == 1 && strchr(rh_node_key(node, 0)->text, '?'))
    return RH_FAIL_NODE(document, node, RH_QUOTE_CHOICES);
  return RH_FAIL_NODE(document, node, "%s is %s, but must be %s", what, found[node->form],
                      wanted[form]);
}

rh_status rh_node_check_comma(const rh_document *document, const rh_node *map, size_t index) {
  const rh_node *key = rh_node_key(map, index);
  const bool has_no_value = rh_node_value(map, index)->form == RH_NULL;
  if (index > 0 && has_no_value && key->is_in_flow && isdigit((unsigned char)*key->text))
    return RH_FAIL_NODE(
        document, key,
        "a comma ends the value before '%s'; write 1000 or 1_000, and 0.5 for a fraction",
        key->text);
  return RH_OK;
}

static rh_status refuse_key(const rh_document *document, const rh_node *map, size_t index,
                            const char *what, const char *const *known) {
  const rh_node *key = rh_node_key(map, index);
  RH_TRY(rh_node_check_comma(document, map, index));
  if (rh_node_value(map, index)->form == RH_NULL && strchr(key->text, ':'))
    return RH_FAIL_NODE(document, key, "unknown key '%s' in %s; put a space after the colon",
                        key->text, what);
  rh_suggester suggester = {.word = key->text};
  for (; *known; known++)
    rh_suggester_offer(&suggester, *known);
  return RH_FAIL_NODE(document, key, "unknown key '%s' in %s; %s", rh_format("%s", key->text).text,
                      what, rh_suggester_hint(&suggester).text);
}

rh_status rh_node_check_keys(const rh_document *document, const rh_node *map, const char *what,
                             const char *const *known) {
  RH_TRY(rh_node_expect(document, map, RH_MAP, what));
  for (size_t i = 0; i < map->count; i++) {
    const char *const *match = known;
    while (*match && strcmp(*match, rh_node_key(map, i)->text) != 0)
      match++;
    if (!*match)
      return refuse_key(document, map, i, what, known);
  }
  return RH_OK;
}

rh_status rh_node_require(const rh_document *document, const rh_node *map, const char *what,
                          const char *key, const rh_node **value) {
  *value = rh_node_get(map, key);
  return *value ? RH_OK : RH_FAIL_NODE(document, map, "%s needs the key '%s'; add it", what, key);
}

rh_status rh_node_get_text(const rh_document *document, const rh_node *map, const char *key,
                           const char **text) {
  const rh_node *value = rh_node_get(map, key);
  if (!value)
    return RH_OK;
  if (value->form != RH_SCALAR)
    return rh_node_expect(document, value, RH_SCALAR, rh_format("'%s'", key).text);
  *text = value->text;
  return RH_OK;
}
