#include "runtime/thunks/classes.h"

#define DECLARATION(kind, name) extern const rh_thunk_class rh_##name##_class;
#define ENTRY(kind, name) [kind] = &rh_##name##_class,

RH_THUNK_KINDS(DECLARATION)

const rh_thunk_class *const rh_thunk_classes[RH_THUNK_KIND_COUNT] = {RH_THUNK_KINDS(ENTRY)};

const char *rh_thunk_kind_name(rh_thunk_kind kind) {
  return rh_thunk_classes[kind]->name;
}

const rh_argument *rh_argument_at(const rh_thunk_class *class, size_t offset) {
  for (const rh_argument *argument = class->arguments; argument->key; argument++)
    if (argument->offset == offset)
      return argument;
  return NULL;
}

static bool is_given(const rh_thunk_spec *spec, const rh_argument *argument) {
  const void *field = (const char *)spec + argument->offset;
  const rh_values_spec *values = field;
  switch (argument->type) {
  case RH_ARGUMENT_TEXT:
    return *(const char *const *)field != NULL;
  case RH_ARGUMENT_TEXTS:
  case RH_ARGUMENT_PAIRS:
    return ((const rh_texts *)field)->items != NULL;
  case RH_ARGUMENT_VALUES:
    return values->expression || values->list.items || values->per_device;
  case RH_ARGUMENT_MAP:
    return rh_is_any_given(spec, argument->members);
  case RH_ARGUMENT_REDUCTION:
    return *(const rh_reduction *)field != RH_SUM;
  default:
    return false;
  }
}

bool rh_is_any_given(const rh_thunk_spec *spec, const rh_argument *members) {
  while (members->key && !*(const char *const *)((const char *)spec + members->offset))
    members++;
  return members->key != NULL;
}

rh_status rh_thunk_spec_check(const rh_thunk_spec *spec) {
  if (spec->kind >= RH_THUNK_KIND_COUNT || spec->op >= RH_REDUCTION_COUNT)
    return RH_FAIL(RH_INVALID_ARGUMENT, "there is no such kind of thunk or op");
  const rh_thunk_class *class = rh_thunk_classes[spec->kind];
  bool is_taken[sizeof *spec] = {0}; // by offset
  for (const rh_argument *own = class->arguments; own->key; own++) {
    is_taken[own->offset] = true;
    if (own->is_required && own->offset && !is_given(spec, own))
      return RH_FAIL(RH_INVALID_ARGUMENT, "%s needs '%s'", class->name, own->key);
  }
  // Each field of the spec is an argument of some class.
  for (rh_thunk_kind kind = 0; kind < RH_THUNK_KIND_COUNT; kind++)
    for (const rh_argument *other = rh_thunk_classes[kind]->arguments; other->key; other++)
      if (!is_taken[other->offset] && is_given(spec, other))
        return RH_FAIL(RH_INVALID_ARGUMENT, "%s takes no '%s'", class->name, other->key);
  return RH_OK;
}
