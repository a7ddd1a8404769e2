#include "import/hlo/select_modules.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "import/hlo/hlo.h"
#include "import/hlo/lower/cliques.h"

enum {
  MOST_LEADING_LINES = 100
};

static bool is_mlir(const char *line) {
  return rh_starts_with(line, "module @") || rh_starts_with(line, "module attributes") ||
         rh_starts_with(line, "#loc");
}

// A module that is written by hand may start with a computation: "main {", and then an instruction
// such as "x = f32[".
static bool is_computation(const char *line) {
  const char *end = line + strcspn(line, "\r\n");
  while (end > line && strchr(" \t", end[-1]))
    end--;
  if (end - line < 2 || end[-1] != '{' || !(isalpha((unsigned char)*line) || strchr("%_", *line)))
    return false;
  const char *at = end + strspn(end, " \t\r\n");
  at += rh_starts_with(at, "ROOT ") ? strlen("ROOT ") : 0;
  at += strcspn(at, " =\r\n");
  at += strspn(at, " ");
  if (*at++ != '=')
    return false;
  at += strspn(at, " (");
  const size_t type = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789");
  return type && at[type] == '[';
}

// Comments and a Markdown fence may come first. NULL if no module does.
static const char *find_start(const char *text) {
  for (int line = 0; *text && line < MOST_LEADING_LINES; line++) {
    text += strspn(text, " \t\r\n");
    if (rh_starts_with(text, "HloModule ") || rh_starts_with(text, "ENTRY ") || is_mlir(text) ||
        is_computation(text))
      return text;
    if (!rh_starts_with(text, "//") && !rh_starts_with(text, "```") && !rh_starts_with(text, "# "))
      break;
    text += strcspn(text, "\r\n");
  }
  return NULL;
}

bool rh_hlo_recognise(const rh_source *source) {
  return find_start(source->text) != NULL;
}

bool rh_hlo_is_mlir(const rh_source *source) {
  const char *start = find_start(source->text);
  return start && is_mlir(start);
}

static rh_status read_modules(rh_lowering *l, const rh_source *source, rh_hlo_candidates *all) {
  const char *at = find_start(source->text);
  if (!at)
    return RH_FAIL_AT(source->text, "expected 'HloModule'%s",
                      *source->text ? "" : "; the file is empty");
  if (is_mlir(at))
    return RH_FAIL_AT(at, "this is MLIR, not HLO text; in JAX, take lowered.compile().as_text()");
  while (*at) {
    const char *start = at;
    rh_hlo_candidate read;
    RH_TRY(rh_hlo_parse(l->arena, &at, &read.module));
    RH_TRY(rh_hlo_count_devices(l, &read.module, &read.devices));
    read.module.path = source->path;
    read.size = (size_t)(at - start);
    RH_TRY(RH_PUSH(l->arena, *all, read));
  }
  return RH_OK;
}

static bool communicates(const rh_hlo_candidate *c) {
  return c->module.entry->collectives > 0;
}

static bool is_preferred(const rh_hlo_candidate *a, const rh_hlo_candidate *b) {
  const uint32_t devices[] = {a->devices.replicas * a->devices.partitions,
                              b->devices.replicas * b->devices.partitions};
  if (communicates(a) != communicates(b))
    return communicates(a);
  return devices[0] != devices[1] ? devices[0] > devices[1] : a->size > b->size;
}

static rh_status choose(rh_lowering *l, rh_hlo_candidates *all) {
  const rh_hlo_candidate *best = all->items;
  for (size_t i = 1; i < all->count; i++)
    best = is_preferred(&all->items[i], best) ? &all->items[i] : best;
  l->devices = best->devices;
  const size_t count = all->count;
  size_t silent = 0;
  all->count = 0;
  for (size_t i = 0; i < count; i++) {
    const rh_hlo_candidate c = all->items[i];
    const bool fits =
        c.devices.replicas == l->devices.replicas && c.devices.partitions == l->devices.partitions;
    if (!communicates(&c) && &all->items[i] != best) {
      silent++;
      continue;
    }
    if (fits)
      all->items[all->count++] = c;
    if (count > 1)
      RH_TRY(rh_lowering_note(
          l, fits ? rh_format("Took %s from %s", c.module.name, basename(c.module.path))
                  : rh_format("Left out %s, which has %u x %u devices; import %s by itself",
                              c.module.name, c.devices.replicas, c.devices.partitions,
                              basename(c.module.path))));
  }
  return silent ? rh_lowering_note(l, rh_format("Left out %zu module%s with no collective", silent,
                                                rh_plural(silent)))
                : RH_OK;
}

rh_status rh_hlo_select(rh_lowering *l, const rh_source *sources, size_t count,
                        rh_hlo_candidates *chosen) {
  for (size_t i = 0; i < count; i++)
    RH_TRY(read_modules(l, &sources[i], chosen));
  return chosen->count ? choose(l, chosen)
                       : RH_FAIL(RH_INVALID_ARGUMENT, "there is no module to import");
}
