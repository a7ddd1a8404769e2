// The table of thunk classes, by kind. To add a thunk, define `rh_NAME_class` in a file of this
// folder, and add a row to RH_THUNK_KINDS.
#ifndef RH_RUNTIME_THUNKS_CLASSES_H
#define RH_RUNTIME_THUNKS_CLASSES_H

#include "runtime/job/thunk.h"

extern const rh_thunk_class *const rh_thunk_classes[RH_THUNK_KIND_COUNT];

// The class's argument for that field of rh_thunk_spec, or NULL if it takes none.
#define RH_ARGUMENT_FOR(class, field) rh_argument_at((class), offsetof(rh_thunk_spec, field))
const rh_argument *rh_argument_at(const rh_thunk_class *class, size_t offset);

// Refuses a spec that lacks an argument, or has one that its kind does not take.
rh_status rh_thunk_spec_check(const rh_thunk_spec *spec);

static inline bool rh_communicates(rh_thunk_kind kind) {
  return rh_thunk_classes[kind]->communicates;
}

static inline bool rh_is_message(rh_thunk_kind kind) {
  return rh_thunk_classes[kind]->is_message;
}

static inline bool rh_is_rooted(rh_thunk_kind kind) {
  return rh_thunk_classes[kind]->is_rooted;
}

static inline bool rh_is_routed(rh_thunk_kind kind) {
  return rh_thunk_classes[kind]->is_routed;
}

static inline bool rh_reduces(rh_thunk_kind kind) {
  return rh_thunk_classes[kind]->reduces;
}

static inline bool rh_is_reducing_collective(rh_thunk_kind kind) {
  return rh_communicates(kind) && rh_reduces(kind);
}

static inline uint32_t rh_algorithms_for(rh_thunk_kind kind) {
  return rh_thunk_classes[kind]->algorithms;
}

static inline bool rh_can_be_in_place(rh_thunk_kind kind, uint32_t ranks) {
  return ranks == 1 || !rh_thunk_classes[kind]->is_out_of_place;
}

// Whether the spec has any of the members of an argument that is a map.
bool rh_is_any_given(const rh_thunk_spec *spec, const rh_argument *members);

#endif
