#include "runtime/job/site.h"

#include <string.h>

#include "base/error_origin.h"
#include "runtime/job/thunk.h"

// A location that a client of the engine added is in no block.
static const rh_loop *loop_around(const rh_thunk *thunk) {
  return thunk->parent_block ? thunk->parent_block->loop : NULL;
}

rh_short_string rh_site_place(rh_site first, rh_site last) {
  rh_short_string loops = {""};
  if (!first.thunk->parent_block && !first.thunk->info.line && first.thunk->info.source)
    return rh_format("%s", rh_site_source(first.thunk).text + strlen(", from "));
  const rh_loop *loop = loop_around(first.thunk);
  for (size_t i = 0; loop && i < RH_SITE_LOOPS; i++, loop = loop->outer) {
    const rh_short_string name =
        loop->name ? rh_format("%s =", loop->name) : rh_format("iteration");
    const rh_short_string until = rh_format("..%u", last.iterations[i]);
    loops = rh_format(", %s %u%s%s", name.text, first.iterations[i],
                      last.iterations[i] == first.iterations[i] ? "" : until.text, loops.text);
  }
  return rh_format("%s%s%s", rh_site_line(first.thunk).text, loops.text,
                   rh_site_source(first.thunk).text);
}

rh_short_string rh_site_source(const rh_thunk *thunk) {
  enum {
    LONGEST_SHOWN = 80
  };
  const char *source = thunk->info.source;
  if (!source)
    return rh_format("%s", "");
  // The end of a long path says the most. The cut falls between characters.
  const size_t length = strlen(source);
  const char *shown = length > LONGEST_SHOWN ? source + length - LONGEST_SHOWN : source;
  while (shown > source && ((unsigned char)*shown & 0xc0) == 0x80)
    shown++;
  return rh_format(", from %s%s", shown > source ? "..." : "", rh_one_line(shown).text);
}

rh_short_string rh_site_line(const rh_thunk *thunk) {
  const rh_thunk_info *info = &thunk->info;
  return rh_format("%s %u", info->line ? "line" : "thunk", info->line ? info->line : info->index);
}

rh_short_string rh_site_thunk(const rh_thunk *thunk) {
  const rh_thunk_info *info = &thunk->info;
  return rh_format("%s%s%s%s", thunk->class->name,
                   info->name ? rh_format(" '%s'", rh_one_line(info->name).text).text : "",
                   info->clique ? " on " : "", info->clique ? rh_one_line(info->clique).text : "");
}

rh_short_string rh_site_iterations(rh_site site) {
  rh_short_string turns = {""};
  const rh_loop *loop = loop_around(site.thunk);
  for (size_t i = 0; loop && i < RH_SITE_LOOPS; i++, loop = loop->outer)
    turns = rh_format("%u%s%s", site.iterations[i], i ? "," : "", turns.text);
  return turns;
}

void rh_site_widen(rh_site *first, rh_site *last, rh_site site) {
  for (size_t i = 0; i < RH_SITE_LOOPS; i++) {
    first->iterations[i] = RH_MIN_OF(first->iterations[i], site.iterations[i]);
    last->iterations[i] = RH_MAX_OF(last->iterations[i], site.iterations[i]);
  }
}

rh_status rh_site_blame(rh_status status, rh_site site, rh_device_id device) {
  if (!rh_failed(status) || !status.detail)
    return status;
  if (!site.thunk)
    return RH_PREFIX(status, "device %d: ", device.value);
  status = rh_status_at_line(status, site.thunk->info.line);
  return RH_PREFIX(status, "%s, device %d, %s: ", rh_site_place(site, site).text, device.value,
                   rh_site_thunk(site.thunk).text);
}
