// Picks from an entry's stack the line that a user wants to see.
#include "import/flight_recorder/entry.h"
#include "import/flight_recorder/torch_names.h"

// A frame, which is parsed once for each file.
typedef struct parsed {
  bool is_known;
  const char *location;
  int priority;
} parsed;

static rh_status parse_frame(rh_entry_reader *r, rh_dump_value frame, parsed *m) {
  RH_TRY(rh_entry_reader_spend(r, frame.container->count));
  rh_dump_value file = rh_dump_value_get(frame, "filename");
  // The end of a long path says the most.
  const uint32_t excess =
      file.kind == RH_DUMP_VALUE_TEXT && file.length > 140 ? file.length - 140 : 0;
  if (excess)
    file = (rh_dump_value){RH_DUMP_VALUE_TEXT, file.length - excess, .text = file.text + excess};
  const rh_short_string path = rh_format_dump_value(file);
  *m = (parsed){true, .priority = rh_torch_frame_priority(path.text)};
  if (!m->priority)
    return RH_OK;
  const rh_short_string location =
      rh_format("%s%s:%s", excess ? "..." : "", path.text,
                rh_format_dump_value(rh_dump_value_get(frame, "line")).text);
  const char **kept;
  RH_TRY(RH_ENSURE(r->locations, r->trace->arena, rh_key_of_text(location.text), kept));
  if (!*kept)
    RH_TRY(rh_arena_copy_string(r->trace->arena, location.text, kept));
  m->location = *kept;
  return RH_OK;
}

// Frames are keyed by their file and line, since only PyTorch's own pickler shares them.
static rh_key key_of_frame(rh_container members) {
  rh_key key = {0};
  for (uint32_t i = 1; i < RH_MIN_OF(members.count, 8); i += 2) {
    const rh_dump_value value = members.items[i];
    key.low = rh_mix(key.low + (value.kind == RH_DUMP_VALUE_TEXT    ? (uintptr_t)value.text
                                : value.kind == RH_DUMP_VALUE_WHOLE ? (uint64_t)value.whole
                                                                    : 0));
  }
  return key;
}

rh_status rh_dump_location_read(rh_entry_reader *r, rh_dump_value stack, const char **location) {
  const rh_container frames = rh_dump_value_items(stack, RH_DUMP_VALUE_LIST);
  int best = 0;
  for (uint32_t i = 0; best < 2 && i < frames.count; i++) {
    RH_TRY(rh_entry_reader_spend(r, 1));
    if (frames.items[i].kind != RH_DUMP_VALUE_DICT)
      continue;
    parsed *m;
    RH_TRY(RH_ENSURE(&r->parsed_by_key, r->scratch, key_of_frame(*frames.items[i].container), m));
    if (!m->is_known)
      RH_TRY(parse_frame(r, frames.items[i], m));
    if (m->priority > best)
      *location = m->location;
    best = RH_MAX_OF(best, m->priority);
  }
  return RH_OK;
}
