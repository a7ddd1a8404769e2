// A few lines of a file can stand for work on each of a million devices, which is done before any
// step is counted. So it is added up first, and too much is refused before any of it is begun.
#include <inttypes.h>
#include <strings.h>

#include "scenario/reader.h"

#define MOST_CLIQUE_MEMBERS (UINT64_C(1) << 28)
#define MOST_VALUES (UINT64_C(1) << 32)

// Numbers and operators under `node`. The sum has a bound, since the text of a file has one.
static uint64_t count_terms(const rh_node *node) {
  uint64_t terms = node && node->form == RH_SCALAR;
  if (terms)
    for (const char *at = node->text; (at = strpbrk(at, "+-*/%<>=!&|^~?,")); at++)
      terms++;
  else if (node && node->form != RH_NULL)
    for (size_t i = 0; i < node->count; i++)
      terms += count_terms(node->form == RH_MAP ? rh_node_value(node, i) : node->items[i]);
  return terms;
}

static bool is_list_of_lists(const rh_node *node) {
  return node->form == RH_LIST && node->count && node->items[0]->form == RH_LIST;
}

// How many terms each device evaluates, on average.
static uint64_t terms_of_values(const rh_node *values) {
  return count_terms(values) / (values && is_list_of_lists(values) ? values->count : 1);
}

static uint64_t terms_of_buffers(const rh_node *buffers) {
  uint64_t terms = 0;
  for (size_t i = 0; buffers && buffers->form == RH_MAP && i < buffers->count; i++)
    terms += count_terms(rh_node_get(rh_node_value(buffers, i), "count")) +
             terms_of_values(rh_node_get(rh_node_value(buffers, i), "init"));
  return terms;
}

// The values themselves are evaluated only where `where` holds, and only if the run completes.
static uint64_t terms_of_expectations(const rh_node *buffers) {
  uint64_t terms = 0;
  for (size_t i = 0; buffers && buffers->form == RH_MAP && i < buffers->count; i++) {
    const rh_node *value = rh_node_value(buffers, i);
    const bool has_cases = rh_has_cases(value);
    const uint64_t slice_terms = count_terms(rh_node_key(buffers, i));
    for (size_t c = 0; c < (has_cases ? value->count : 1); c++)
      terms += slice_terms + count_terms(rh_node_get(has_cases ? value->items[c] : value, "where"));
  }
  return terms;
}

static uint64_t terms_of_programs(const rh_node *programs) {
  uint64_t terms = 0;
  for (size_t i = 0; i < rh_node_item_count(programs); i++)
    terms += RH_MAX_OF(count_terms(rh_node_get(rh_node_item(programs, i), "where")), 1);
  return terms;
}

// Whether each member is written out, so that the clique is no larger than its text.
static bool lists_its_members(const rh_node *clique) {
  const rh_node *mode = rh_node_get(clique, "mode");
  const rh_node *groups = clique->form == RH_MAP ? rh_node_get(clique, "groups") : clique;
  if (!groups || (mode && mode->form == RH_SCALAR && strcasecmp(mode->text, "flattened_id") != 0))
    return false;
  return groups->form != RH_SCALAR || *groups->text == '{';
}

static rh_status check_cliques(const rh_reader *reader, uint32_t device_count) {
  const rh_node *cliques = rh_node_get(reader->root, "cliques");
  uint32_t count = 0;
  for (size_t i = 0; cliques && cliques->form == RH_MAP && i < cliques->count; i++)
    count += !lists_its_members(rh_node_value(cliques, i));
  if ((uint64_t)count * device_count <= MOST_CLIQUE_MEMBERS)
    return RH_OK;
  return RH_FAIL_NODE(reader->document, cliques,
                      "%u cliques of %u devices are past the limit of 2^28 members in all; let "
                      "thunks share a clique, or use fewer devices",
                      count, device_count);
}

rh_status rh_check_size_limits(const rh_reader *reader, uint32_t device_count) {
  const rh_node *root = reader->root;
  const uint64_t terms = terms_of_buffers(rh_node_get(root, "buffers")) +
                         terms_of_programs(rh_node_get(root, "programs")) +
                         terms_of_expectations(rh_node_get(rh_node_get(root, "expect"), "buffers"));
  if (terms * device_count <= MOST_VALUES)
    return check_cliques(reader, device_count);
  return RH_FAIL_NODE(reader->document, rh_node_get(root, "devices"),
                      "buffers, programs and expected buffers have %" PRIu64
                      " terms to evaluate on each of %u devices, past the limit of 2^32 in all; "
                      "use fewer of either",
                      terms, device_count);
}
