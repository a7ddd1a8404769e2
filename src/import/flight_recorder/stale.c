// Finds the dumps that must be left out: copies, and those of an earlier moment or attempt.
#include "base/paths.h"
#include "import/file_age.h"
#include "import/flight_recorder/internal.h"
#include "import/flight_recorder/rank_from_path.h"

// Hosts' clocks differ by less, and a restart takes longer.
#define CLOCK_ERROR RH_SECOND

// A file server's clock may be further off.
#define FILE_CLOCK_ERROR (60 * RH_SECOND)

// The ranks of one job write their dumps within this time of each other.
#define LONGEST_DUMPING (900 * RH_SECOND)

static uint64_t digest_of(const rh_dump *dump) {
  uint64_t digest = (uint64_t)dump->first_time;
  for (size_t i = 0; i < dump->rank.events.count; i++) {
    const rh_trace_event *call = &dump->rank.events.items[i];
    digest = rh_mix(rh_mix(digest + (uintptr_t)call->signature) + 4 * call->sequence + call->state);
  }
  return digest;
}

static size_t count_finished(const rh_dump *dump) {
  size_t count = 0;
  for (size_t i = 0; i < dump->rank.events.count; i++)
    count += rh_event_is_finished(&dump->rank.events.items[i]);
  return count;
}

// Gives a positive number if the first is the later, and 0 if nothing shows which is.
static int compare_ages(const rh_dump *a, const rh_dump *b) {
  const rh_nanoseconds delay = a->modified - b->modified;
  if (!a->last_time || !b->last_time)
    return (delay >= RH_SURE_DELAY) - (delay <= -RH_SURE_DELAY);
  return a->last_time != b->last_time ? RH_ORDER(a->last_time, b->last_time)
                                      : RH_ORDER(count_finished(a), count_finished(b));
}

static bool has_locations(const rh_dump *dump) {
  return dump->rank.events.count && dump->rank.events.items[0].location;
}

static rh_key key_of_folder(const rh_dump *dump) {
  return rh_key_of_bytes(dump->path, (size_t)rh_folder_length(dump->path), 0);
}

typedef struct folder {
  bool has_earlier; // than another folder's dump of the same rank
  bool has_later;
} folder;

// A pickle has source lines, which the JSON of the same dump lacks.
static rh_status choose(rh_dumps *dumps, rh_map *folders, rh_dump **chosen, rh_dump *dump) {
  const bool is_copy = digest_of(*chosen) == digest_of(dump);
  const int order = is_copy ? 2 * (has_locations(dump) && !has_locations(*chosen)) - 1
                            : compare_ages(dump, *chosen);
  rh_dump *later = order > 0 ? dump : *chosen, *earlier = order > 0 ? *chosen : dump;
  folder *of_later, *of_earlier;
  RH_TRY(RH_ENSURE(folders, dumps->trace->arena, key_of_folder(later), of_later));
  RH_TRY(RH_ENSURE(folders, dumps->trace->arena, key_of_folder(earlier), of_earlier));
  dumps->trace->is_mixed |= of_later != of_earlier;
  if (!order)
    return RH_OK;
  *chosen = later;
  earlier->is_copy = is_copy;
  earlier->is_stale = !is_copy;
  of_later->has_later |= !is_copy;
  of_earlier->has_earlier |= !is_copy;
  return RH_OK;
}

// A link such as `latest` has no rank in its name.
static rh_status find_unnamed_copies(rh_dumps *dumps, const rh_dump_name *names) {
  rh_map digests = {0};
  for (size_t i = 0; i < 2 * dumps->all.count; i++) {
    const bool is_first_pass = i < dumps->all.count;
    const size_t index = is_first_pass ? i : i - dumps->all.count;
    rh_dump *dump = dumps->all.items[index];
    if (!dump->rank.path || is_first_pass != (names[index].rank >= 0))
      continue;
    const rh_key key = {.low = digest_of(dump)};
    if (is_first_pass)
      RH_TRY(rh_map_put(&digests, dumps->trace->arena, key, dump));
    else
      dump->is_copy = rh_map_get(&digests, key) != NULL;
  }
  return RH_OK;
}

static rh_status keep_one_for_each_rank(rh_dumps *dumps) {
  rh_arena *arena = dumps->trace->arena;
  rh_map by_rank = {0}, folders = {0};
  rh_dump_name *names;
  bool has_unnamed = false;
  RH_TRY(RH_NEW(arena, names, dumps->all.count));
  for (size_t i = 0; i < dumps->all.count; i++)
    names[i].path = dumps->all.items[i]->path;
  RH_TRY(rh_dump_names_read(arena, names, dumps->all.count));
  for (size_t i = 0; i < dumps->all.count; i++) {
    rh_dump *dump = dumps->all.items[i], **chosen;
    has_unnamed |= names[i].rank < 0;
    if (names[i].rank < 0 || !dump->rank.path || dump->is_stale)
      continue;
    RH_TRY(RH_ENSURE(&by_rank, arena, (rh_key){.low = (uint64_t)names[i].rank}, chosen));
    if (*chosen)
      RH_TRY(choose(dumps, &folders, chosen, dump));
    else
      *chosen = dump;
  }
  // A rank that wrote no dump the last time has only the one in the earlier folder.
  for (size_t i = 0; folders.count && i < dumps->all.count; i++) {
    const folder *f = rh_map_get(&folders, key_of_folder(dumps->all.items[i]));
    dumps->all.items[i]->is_stale |= f && f->has_earlier && !f->has_later;
  }
  return has_unnamed ? find_unnamed_copies(dumps, names) : RH_OK;
}

// The collectives that the dump which begins last shows of one group.
typedef struct latest_view {
  const rh_dump *dump;
  uint64_t first;
  uint64_t finished; // the last that had
} latest_view;

static bool is_timed(const rh_dump *dump) {
  return dump->first_time && !dump->is_stale && !dump->is_copy;
}

static rh_status add_view(rh_arena *arena, rh_map *views, const rh_dump *dump) {
  for (size_t i = 0; i < dump->rank.events.count; i++) {
    const rh_trace_event *call = &dump->rank.events.items[i];
    latest_view *view;
    if (rh_event_is_message(call))
      continue;
    RH_TRY(RH_ENSURE(views, arena, rh_key_of(call->group, 0), view));
    if (!view->dump || dump->first_time > view->dump->first_time)
      *view = (latest_view){dump, call->sequence};
    if (view->dump == dump && rh_event_is_finished(call))
      view->finished = call->sequence;
  }
  return RH_OK;
}

// Within one attempt, no rank finishes a call before another has issued it.
static bool contradicts_later_dump(const rh_map *views, const rh_dump *dump) {
  bool is_last = true;
  for (size_t i = dump->rank.events.count; i-- > 0;) {
    const rh_trace_event *call = &dump->rank.events.items[i];
    const latest_view *view = rh_map_get(views, rh_key_of(call->group, 0));
    if (rh_event_is_message(call) || !view ||
        view->dump->first_time - dump->last_time <= CLOCK_ERROR)
      continue;
    // Gloo shows the calls that timed out as finished, so the other dump must be well ahead.
    if ((rh_event_is_finished(call) && view->first <= call->sequence) ||
        (is_last && view->finished > call->sequence + 2))
      return true;
    is_last = false;
  }
  return false;
}

// The first call that had not finished, or NULL.
static const rh_trace_event *awaited_call(const rh_dump *dump) {
  for (size_t i = 0; i < dump->rank.events.count; i++)
    if (!rh_event_is_finished(&dump->rank.events.items[i]))
      return &dump->rank.events.items[i];
  return NULL;
}

static rh_key key_of_call(const rh_trace_event *call) {
  const rh_key key = rh_key_of(call->group, call->sequence);
  return (rh_key){key.high ^ rh_mix((uintptr_t)call->signature), key.low};
}

bool rh_predates_dump(const rh_dump *dump, rh_nanoseconds modified) {
  return dump && modified &&
         RH_MIN_OF(dump->first_time, dump->modified) - modified > FILE_CLOCK_ERROR;
}

const rh_dump *rh_dump_that_begins_last(const rh_dumps *dumps) {
  const rh_dump *latest = NULL;
  for (size_t i = 0; i < dumps->all.count; i++)
    if (is_timed(dumps->all.items[i]) &&
        (!latest || dumps->all.items[i]->first_time > latest->first_time))
      latest = dumps->all.items[i];
  return latest;
}

static rh_status find_earlier_attempts(rh_dumps *dumps, const rh_dump *latest) {
  rh_arena *arena = dumps->trace->arena;
  rh_map views = {0}, awaited = {0};
  RH_VECTOR(rh_dump *) early = {0};
  for (size_t i = 0; i < dumps->all.count; i++)
    if (is_timed(dumps->all.items[i]))
      RH_TRY(add_view(arena, &views, dumps->all.items[i]));
  for (size_t i = 0; i < dumps->all.count; i++) {
    rh_dump *dump = dumps->all.items[i];
    const rh_trace_event *call = awaited_call(dump);
    if (!dump->rank.path || dump->is_stale || dump->is_copy)
      continue;
    // Copying makes a file's time later, never earlier.
    if (dump->modified >= dump->last_time && rh_predates_dump(latest, dump->modified))
      dump->is_stale = true;
    else if (is_timed(dump) && contradicts_later_dump(&views, dump))
      RH_TRY(RH_PUSH(arena, early, dump));
    else if (call)
      RH_TRY(rh_map_put(&awaited, arena, key_of_call(call), dump));
  }
  // A rank that waits where the later ones do more likely has a clock that is behind.
  for (size_t i = 0; i < early.count; i++) {
    const rh_trace_event *call = awaited_call(early.items[i]);
    early.items[i]->is_stale = !call || !rh_map_get(&awaited, key_of_call(call));
  }
  return RH_OK;
}

// A dump with no entries has only its file's time, which may be that of a copy. So a much older
// dump is not known to be stale.
bool rh_dumps_have_older(const rh_dumps *dumps) {
  rh_nanoseconds newest = 0, oldest = INT64_MAX;
  for (size_t i = 0; i < dumps->all.count; i++) {
    const rh_dump *dump = dumps->all.items[i];
    if (!dump->rank.events.count)
      newest = RH_MAX_OF(newest, dump->modified);
    if (dump->modified)
      oldest = RH_MIN_OF(oldest, dump->modified);
  }
  return newest - oldest > LONGEST_DUMPING;
}

rh_status rh_dumps_find_stale(rh_dumps *dumps) {
  RH_TRY(keep_one_for_each_rank(dumps));
  const rh_dump *latest = rh_dump_that_begins_last(dumps);
  for (size_t i = 0; latest && i < dumps->all.count; i++)
    if (latest->first_time - dumps->all.items[i]->last_time > CLOCK_ERROR)
      return find_earlier_attempts(dumps, latest);
  return RH_OK;
}
