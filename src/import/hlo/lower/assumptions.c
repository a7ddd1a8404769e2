// Names, notes and the parameters that stand for assumptions.
#include <ctype.h>

#include "import/hlo/lower/lowering.h"

rh_status rh_lowering_name(rh_lowering *l, const char *stem, const char *ending,
                           const char **name) {
  rh_short_string plain = rh_format(
      "%s%.80s%s", isalpha((unsigned char)*stem) || *stem == '_' ? "" : "_", stem, ending);
  for (char *at = plain.text; *at; at++)
    *at = isalnum((unsigned char)*at) ? *at : '_';
  uint64_t *uses;
  RH_TRY(RH_ENSURE(&l->cache, l->arena, rh_key_of_text(plain.text), uses));
  if (!(*uses)++)
    return rh_arena_copy_string(l->arena, plain.text, name);
  return rh_lowering_name(l, rh_format("%.60s", plain.text).text,
                          rh_format("_%zu", (size_t)*uses).text, name);
}

rh_status rh_lowering_note(rh_lowering *l, rh_short_string note) {
  bool *is_said;
  const char *kept;
  RH_TRY(RH_ENSURE(&l->cache, l->arena, rh_key_of_text(note.text), is_said));
  if (*is_said)
    return RH_OK;
  *is_said = true;
  rh_append(&l->heading, "\n%s", note.text);
  RH_TRY(rh_arena_copy_string(l->arena, note.text, &kept));
  return RH_PUSH(l->arena, l->imported->notes, kept);
}

rh_status rh_lowering_assume(rh_lowering *l, rh_key key, const char *stem, const char *ending,
                             double value, rh_short_string why, const char **name) {
  const char **known;
  RH_TRY(RH_ENSURE(&l->cache, l->arena, key, known));
  if (!*known) {
    const rh_short_string number = rh_format(value < 1e9 ? "%.0f" : "%.4e", value);
    RH_TRY(rh_lowering_name(l, stem, ending, known));
    rh_tree_comment(l->tree, rh_tree_put(l->tree, l->parameters, *known, "%s", number.text), "%s",
                    why.text);
    const char *said = rh_tree_text(l->tree, "Assumed %s=%s: %s", *known, number.text, why.text);
    RH_TRY(RH_PUSH(l->arena, l->imported->notes, said));
  }
  *name = *known;
  return RH_OK;
}
