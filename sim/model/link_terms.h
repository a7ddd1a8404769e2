// Which links a collective loads, whatever its size. Each term is one member's part in the load on
// one direction of one link.
#ifndef RH_SIM_MODEL_LINK_TERMS_H
#define RH_SIM_MODEL_LINK_TERMS_H

#include "sim/model/ring_order.h"

typedef enum rh_term_kind {
  RH_TERM_PORT,       // a port's bytes, less one part in `factor` unless that is 0
  RH_TERM_NICS,       // this share of the bytes that leave a domain
  RH_TERM_BLOCKS,     // this many blocks of an all-to-all
  RH_TERM_NIC_BLOCKS, // the same, each as a message
  RH_TERM_MESSAGE,    // the bytes of a send or a permute
} rh_term_kind;

typedef struct rh_load_term {
  rh_term_kind kind;
  double factor;
} rh_load_term;

// The function is a constant wherever a walk begins, so that each walk is compiled for its caller.
typedef struct rh_term_walk {
  void (*visit)(void *state, const rh_ring_member *member, rh_link_kind link, bool is_in,
                rh_load_term term);
  void *state;
  const rh_ring_order *order;
  bool has_spine_links;
} rh_term_walk;

#define RH_WALK static inline __attribute__((always_inline)) void

RH_WALK rh_walk_both_ways(rh_term_walk w, const rh_ring_member *member, rh_link_kind link,
                          rh_load_term term) {
  w.visit(w.state, member, link, false, term);
  w.visit(w.state, member, link, true, term);
}

// With rails, NCCL reaches another rail of the same pod over NVLink, and not over the spine.
RH_WALK rh_walk_spine(rh_term_walk w, const rh_ring_member *from, const rh_ring_member *to,
                      rh_load_term term) {
  if (!w.has_spine_links || from->position.pod == to->position.pod)
    return;
  w.visit(w.state, from, RH_LINK_LEAF, false, term);
  w.visit(w.state, to, RH_LINK_LEAF, true, term);
}

RH_WALK rh_walk_all_to_all(rh_term_walk w) {
  const uint32_t ranks = w.order->layout.ranks;
  for (const rh_ring_member *member = w.order->members; member < w.order->members + ranks;
       member++) {
    const uint32_t inter_domain = ranks - member->domain.count;
    rh_walk_both_ways(w, member, RH_LINK_NVLINK,
                      (rh_load_term){RH_TERM_BLOCKS, member->domain.count - 1});
    rh_walk_both_ways(w, member, RH_LINK_NIC, (rh_load_term){RH_TERM_NIC_BLOCKS, inter_domain});
    if (w.has_spine_links)
      rh_walk_both_ways(
          w, member, RH_LINK_LEAF,
          (rh_load_term){RH_TERM_BLOCKS, RH_MIN_OF(inter_domain, ranks - member->in_pod)});
  }
}

// Parallel rings leave a domain at different GPUs, so each GPU sends a part through its NIC and the
// rest over NVLink. Trees are spread likewise.
RH_WALK rh_walk_rings(rh_term_walk w, rh_ring_ends ends) {
  const bool leaves_domain = w.order->layout.domains > 1;
  for (uint32_t i = 0; i < w.order->layout.ranks; i++) {
    const rh_ring_member *member = &w.order->members[i];
    const rh_load_term port = {RH_TERM_PORT, leaves_domain ? member->domain.count : 0};
    const rh_load_term nics = {RH_TERM_NICS, member->nic_share};
    if (leaves_domain ? member->domain.count > 1 : member != ends.last)
      w.visit(w.state, member, RH_LINK_NVLINK, false, port);
    if (leaves_domain ? member->domain.count > 1 : member != ends.first)
      w.visit(w.state, member, RH_LINK_NVLINK, true, port);
    if (!leaves_domain)
      continue;
    if (!ends.first || ends.first->domain.first != member->domain.first)
      w.visit(w.state, member, RH_LINK_NIC, true, nics);
    if (ends.last && ends.last->domain.first == member->domain.first)
      continue;
    w.visit(w.state, member, RH_LINK_NIC, false, nics);
    if (w.has_spine_links)
      rh_walk_spine(w, member, rh_ring_successor(w.order, i), nics);
  }
}

// `root` is a rank, or negative for a kind that has none.
RH_WALK rh_walk_collective(rh_term_walk w, rh_thunk_kind kind, int32_t root) {
  if (kind == RH_THUNK_ALL_TO_ALL)
    rh_walk_all_to_all(w);
  else if (w.order->layout.ranks > 1)
    rh_walk_rings(w, rh_ring_ends_of(w.order, kind, root));
}

#endif
