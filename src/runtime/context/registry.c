#include <string.h>
#include <strings.h>

#include "runtime/context/context.h"

static const char *canonical(const char *platform) {
  if (strcasecmp(platform, "cpu") == 0)
    return "host";
  return strcasecmp(platform, "gpu") == 0 ? "cuda" : platform;
}

rh_status rh_registry_add(rh_context *context, const char *platform, const char *name,
                          int32_t priority, rh_collectives *collectives) {
  return RH_PUSH(&context->arena, context->registry,
                 (rh_registration){canonical(platform), name, priority, collectives});
}

void rh_registry_remove(rh_context *context, const rh_collectives *collectives) {
  size_t kept = 0;
  for (size_t i = 0; i < context->registry.count; i++)
    if (context->registry.items[i].collectives != collectives)
      context->registry.items[kept++] = context->registry.items[i];
  context->registry.count = kept;
}

rh_status rh_registry_find(const rh_context *context, const char *platform, const char *name,
                           rh_collectives **collectives) {
  const rh_registration *best = NULL;
  for (size_t i = 0; i < context->registry.count; i++) {
    const rh_registration *entry = &context->registry.items[i];
    if (strcasecmp(entry->platform, canonical(platform)) != 0)
      continue;
    if (name ? !best && strcmp(entry->name, name) == 0 : !best || entry->priority >= best->priority)
      best = entry;
  }
  if (!best)
    return RH_FAIL(RH_INTERNAL, "no collectives%s%s are registered for the platform %s",
                   name ? " named " : "", name ? name : "", platform);
  *collectives = best->collectives;
  return RH_OK;
}

rh_status rh_registry_add_extension(rh_context *context, rh_backend_extension extension) {
  return RH_PUSH(&context->arena, context->extensions, extension);
}

void rh_registry_remove_extension(rh_context *context, const rh_backend *backend) {
  for (size_t i = context->extensions.count; i-- > 0;)
    if (context->extensions.items[i].backend == backend)
      context->extensions.items[i] = context->extensions.items[--context->extensions.count];
}

rh_backend_extension rh_registry_extension(const rh_context *context, const rh_backend *backend) {
  for (size_t i = 0; i < context->extensions.count; i++)
    if (context->extensions.items[i].backend == backend)
      return context->extensions.items[i];
  return (rh_backend_extension){0};
}
