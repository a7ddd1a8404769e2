#include "runtime/executor/clique_requests.h"

#include "runtime/context/context.h"

rh_status rh_clique_requests_create(rh_context *context, rh_clique_requests **requests) {
  RH_TRY(RH_NEW(&context->arena, *requests, 1));
  (*requests)->arena = &context->arena;
  return RH_OK;
}

static rh_status merge(rh_clique_request *first, const rh_clique_request *again) {
  // Ranks that disagree on the groups would disagree on whether to split.
  if (first->groups && again->groups && first->groups->fingerprint != again->groups->fingerprint &&
      first->key.devices->count > 1)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "a clique of %u devices is requested twice, with different groups",
                   first->key.devices->count);
  first->requirements |= again->requirements;
  if (!first->parent.devices)
    first->parent = again->parent;
  return RH_OK;
}

rh_status rh_clique_requests_add(rh_clique_requests *requests, const rh_clique_request *request) {
  rh_request_entry *entries;
  RH_TRY(RH_ENSURE(&requests->by_key, requests->arena, rh_key_of_clique(&request->key, NULL),
                   entries));
  if (entries->request.key.devices)
    return merge(&entries->request, request);
  *entries = (rh_request_entry){*request, requests->entries.count};
  requests->is_ordered = false;
  return RH_PUSH(requests->arena, requests->entries, entries);
}

size_t rh_clique_requests_count(const rh_clique_requests *requests) {
  return requests->entries.count;
}

// Large cliques come first so that small ones can be split from them. Ties go by program order,
// which all devices share. By key, two devices could enter the splits of two collectives in
// opposite orders, and each would wait for the other.
static int compare_for_acquisition(const void *a, const void *b) {
  const rh_request_entry *first = *(rh_request_entry *const *)a;
  const rh_request_entry *second = *(rh_request_entry *const *)b;
  const int by_size =
      RH_ORDER(second->request.key.devices->count, first->request.key.devices->count);
  return by_size ? by_size : RH_ORDER(first->number, second->number);
}

const rh_clique_request *rh_clique_requests_ordered(rh_clique_requests *requests, size_t index) {
  if (!requests->is_ordered)
    RH_SORT(requests->entries, compare_for_acquisition);
  requests->is_ordered = true;
  return &requests->entries.items[index]->request;
}
