// The cliques that a run asks for while it prepares: XLA's CollectiveCliqueRequests.
#ifndef REHEARSE_CLIQUE_REQUESTS_H
#define REHEARSE_CLIQUE_REQUESTS_H

#include "rehearse/clique_key.h"
#include "rehearse/groups.h"

RH_BEGIN_DECLARATIONS

typedef struct rh_clique_request {
  rh_clique_key key;
  const rh_device_groups *groups; // all the groups of the collective; NULL forbids automatic splits
  rh_clique_key parent;           // split from this clique, if it has devices
  uint32_t requirements;          // bits that the collectives define; repeated requests add theirs
} rh_clique_request;

typedef struct rh_clique_requests rh_clique_requests;

// The context owns the set.
rh_status rh_clique_requests_create(rh_context *context, rh_clique_requests **requests);

// A repeated key keeps its first place. It is RH_INVALID_ARGUMENT to repeat a key of several
// devices with other groups.
rh_status rh_clique_requests_add(rh_clique_requests *requests, const rh_clique_request *request);

size_t rh_clique_requests_count(const rh_clique_requests *requests);

// Request `index` in the order of acquisition: more devices first, then first asked for.
const rh_clique_request *rh_clique_requests_ordered(rh_clique_requests *requests, size_t index);

RH_END_DECLARATIONS

#endif
