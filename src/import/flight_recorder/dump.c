// Turns one dump's entries into its rank's events.
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "import/flight_recorder/internal.h"
#include "import/flight_recorder/progress.h"
#include "runtime/thunks/classes.h"

// A dump names no streams. Its calls go on one, but for those that a later call has overtaken.
const rh_trace_source rh_dump_source = {.id = "flight-recorder",
                                        .name = "Flight Recorder dump",
                                        .file_noun = "dump",
                                        .group_noun = "group",
                                        .setting = "TORCH_FR_BUFFER_SIZE=2000",
                                        .has_completion = true,
                                        .has_stream_edges = true,
                                        .is_snapshot = true};

typedef struct reader {
  rh_dumps *dumps;
  rh_dump *dump;
  rh_entry_reader entries;
  rh_map groups; // that this dump has used so far
  rh_map named;  // or has named
  rh_dump_entry last;
  size_t batch; // the index of the first call that the next closer would end
  rh_dump_progress progress;
  rh_map by_local_id;
} reader;

bool rh_is_dump(rh_dump_value root) {
  return rh_dump_value_get(root, "pg_config").kind || rh_dump_value_get(root, "pg_status").kind ||
         (rh_dump_value_get(root, "version").kind && rh_dump_value_get(root, "entries").kind);
}

static uint64_t digest_of(rh_dump_value ranks) {
  const rh_container listed = rh_dump_value_items(ranks, RH_DUMP_VALUE_LIST);
  uint64_t digest = 0;
  for (uint32_t i = 0; i < listed.count; i++)
    digest =
        rh_mix(digest + 1 +
               (listed.items[i].kind == RH_DUMP_VALUE_WHOLE ? (uint64_t)listed.items[i].whole : 0));
  return ranks.kind == RH_DUMP_VALUE_TEXT && ranks.length > strlen("[]")
             ? rh_key_of_bytes(ranks.text, ranks.length, 0).low
             : digest;
}

// The groups of one split can share a name, so their ranks tell them apart.
static rh_status find_group(reader *r, rh_dump_value name, rh_dump_value description,
                            rh_dump_value ranks, rh_dump_group **found) {
  rh_dumps *dumps = r->dumps;
  rh_arena *arena = dumps->trace->arena;
  const rh_short_string key = rh_format_dump_value(name);
  const bool is_default = strcmp(key.text, "0") == 0 || rh_dump_value_is(description, "default_pg");
  if ((*found = rh_map_get(&r->named, rh_key_of_text(key.text))))
    return RH_OK;
  RH_TRY(RH_ENSURE(&dumps->groups, arena,
                   rh_key_of_bytes(key.text, strlen(key.text), is_default ? 0 : digest_of(ranks)),
                   *found));
  RH_TRY(rh_map_put(&r->named, r->entries.scratch, rh_key_of_text(key.text), *found));
  rh_trace_group *group = &(*found)->group;
  if (!group->name) {
    RH_TRY(rh_arena_copy_string(arena, rh_format("group %s", key.text).text, &group->name));
    RH_TRY(RH_PUSH(arena, dumps->trace->groups, group));
  }
  (*found)->is_default |= is_default;
  if (group->description || description.kind != RH_DUMP_VALUE_TEXT || description.length == 0 ||
      rh_dump_value_is(description, "undefined"))
    return RH_OK;
  return rh_arena_copy_string(arena, rh_format_dump_value(description).text, &group->description);
}

static rh_status add_member(rh_arena *arena, rh_trace_group *group, int64_t rank) {
  if (rank < 0 || rank >= RH_MAX_DEVICES || group->members.count == RH_MAX_DEVICES)
    return RH_FAIL(RH_INVALID_ARGUMENT, "pg_config: %s is past the limit of %d ranks", group->name,
                   RH_MAX_DEVICES);
  return RH_PUSH(arena, group->members, (rh_trace_member){(uint32_t)rank});
}

// The ranks are a text such as "[0, 1]", or a list.
static rh_status read_members(reader *r, rh_dump_value ranks, rh_trace_group *group) {
  rh_arena *arena = r->dumps->trace->arena;
  const rh_container listed = rh_dump_value_items(ranks, RH_DUMP_VALUE_LIST);
  const uint32_t length = ranks.kind == RH_DUMP_VALUE_TEXT ? ranks.length : 0;
  group->members.count = 0;
  for (uint32_t i = 0; i < listed.count; i++)
    RH_TRY(add_member(arena, group,
                      listed.items[i].kind == RH_DUMP_VALUE_WHOLE ? listed.items[i].whole : -1));
  for (uint32_t i = 0; i < length; i++) {
    int64_t rank = 0;
    const uint32_t start = i;
    for (; i < length && isdigit((unsigned char)ranks.text[i]) && rank < RH_MAX_DEVICES; i++)
      rank = 10 * rank + ranks.text[i] - '0';
    if (i > start)
      RH_TRY(add_member(arena, group, rank));
  }
  return RH_OK;
}

static rh_status read_configuration(reader *r, rh_dump_value configuration) {
  const rh_container all = rh_dump_value_items(configuration, RH_DUMP_VALUE_DICT);
  for (uint32_t i = 0; i < all.count; i += 2) {
    const rh_dump_value about = all.items[i + 1];
    const rh_dump_value ranks = rh_dump_value_get(about, "ranks");
    rh_dump_group *group;
    RH_TRY(rh_entry_reader_spend(
        &r->entries, (size_t)rh_dump_value_items(about, RH_DUMP_VALUE_DICT).count + ranks.length +
                         rh_dump_value_items(ranks, RH_DUMP_VALUE_LIST).count));
    if (rh_dump_value_is(all.items[i], ""))
      continue;
    RH_TRY(find_group(r, all.items[i], rh_dump_value_get(about, "desc"), ranks, &group));
    if (!group->is_listed)
      RH_TRY(read_members(r, ranks, &group->group));
    group->is_listed = group->group.members.count > 0;
  }
  return RH_OK;
}

static rh_status group_of(reader *r, const rh_dump_entry *entry, rh_dump_group **group) {
  const rh_key key =
      entry->group.kind == RH_DUMP_VALUE_TEXT
          ? rh_key_of_bytes(entry->group.text,
                            RH_MIN_OF(entry->group.length, sizeof(rh_short_string)), 0)
          : (rh_key){.low = (uint64_t)entry->group.whole};
  if ((*group = rh_map_get(&r->groups, key)))
    return RH_OK;
  RH_TRY(find_group(r, entry->group, entry->description, (rh_dump_value){0}, group));
  (*group)->group.role = (uint32_t)entry->local_group;
  (*group)->number = r->dump->rank.is_wrapped ? entry->number : 0;
  RH_TRY(RH_PUSH(r->dumps->trace->arena, r->dump->groups, *group));
  RH_TRY(rh_map_put(&r->by_local_id, r->entries.scratch,
                    (rh_key){.low = (uint64_t)entry->local_group}, *group));
  const uint64_t passed = entry->number + rh_is_message(entry->signature.kind);
  if (r->progress.has_only_active && !entry->is_closer)
    RH_TRY(RH_PUSH(r->dumps->trace->arena, r->dump->counts, (rh_dump_count){*group, passed}));
  return rh_map_put(&r->groups, r->entries.scratch, key, *group);
}

static void close_batch(reader *r, const rh_dump_entry *closer) {
  rh_trace_rank *rank = &r->dump->rank;
  for (; r->batch < rank->events.count; r->batch++) {
    rh_trace_event *call = &rank->events.items[r->batch];
    call->is_batched = true;
    rh_event_advance(call, closer->state);
  }
}

// The collectives of a batch share a number, so they count as one call of all their elements.
static rh_status merge(reader *r, rh_trace_event *call, const rh_dump_entry *entry) {
  rh_call_signature signature = *call->signature;
  call->is_batched = true;
  rh_event_advance(call, entry->state);
  signature.count = RH_MIN_OF(signature.count + entry->signature.count,
                              (uint64_t)1 << RH_TRACE_LARGEST_COUNT_BITS);
  return rh_trace_intern(r->dumps->trace, &signature, &call->signature);
}

static rh_status add_entry(reader *r, const rh_dump_entry *entry) {
  rh_trace_rank *rank = &r->dump->rank;
  rh_dump_group *group;
  RH_TRY(group_of(r, entry, &group));
  const size_t count = rank->events.count;
  const bool is_message = rh_is_message(entry->signature.kind);
  const bool continues =
      r->batch < count && rank->events.items[count - 1].group == &group->group && !entry->is_gloo &&
      (r->last.state != RH_EVENT_FINISHED || r->progress.has_only_active) &&
      entry->number == r->last.number && entry->message_number == r->last.message_number;
  // Some releases count sends and receives as collectives, so that ranks' numbers drift apart.
  const bool is_new_number = entry->number > group->number;
  group->group.is_renumbered |= is_message && is_new_number && !r->progress.has_only_active;
  group->number = RH_MAX_OF(group->number, entry->number);
  group->has_messages |= is_message || entry->message_number;
  r->last = *entry;
  if (!continues)
    r->batch = count;
  else if (r->progress.has_only_active)
    rank->events.items[count - 1].is_batched = true;
  if (entry->is_closer && (continues || !is_new_number)) {
    close_batch(r, entry);
    return RH_OK;
  }
  if (continues && !is_message && !rh_event_is_message(&rank->events.items[count - 1]))
    return merge(r, &rank->events.items[count - 1], entry);
  rh_trace_event call = {.group = &group->group,
                         .location = entry->location,
                         .sequence = entry->number,
                         .launch = (uint32_t)r->batch,
                         .state = entry->state,
                         .is_batched = continues && r->progress.has_only_active};
  // The position that the entry claims is checked once the group's members are known.
  rh_event_set_position(&call, RH_MIN_OF(entry->caller, RH_MAX_DEVICES));
  RH_TRY(rh_trace_intern(r->dumps->trace, &entry->signature, &call.signature));
  return RH_PUSH(r->dumps->trace->arena, rank->events, call);
}

// A ring buffer can begin in the middle of a batch, of which only a part is then left.
static void drop_lost_batch(reader *r) {
  rh_trace_rank *rank = &r->dump->rank;
  size_t lost = 0;
  while (lost < rank->events.count && rank->events.items[lost].is_batched &&
         rh_event_is_finished(&rank->events.items[lost]) && rank->events.items[lost].launch == 0)
    lost++;
  rank->events.items += lost;
  rank->events.count -= lost;
  rank->events.capacity -= lost;
}

static rh_status read_entries(reader *r, rh_container entries) {
  rh_dump_progress *progress = &r->progress;
  RH_TRY(RH_NEW(r->entries.scratch, progress->entries, entries.count));
  for (; progress->count < entries.count; progress->count++) {
    const uint32_t i = progress->count;
    const rh_status status =
        rh_dump_entry_read(&r->entries, entries.items[i], &progress->entries[i]);
    if (rh_failed(status))
      return RH_PREFIX(status, "entry %u: ", i);
    const rh_dump_entry *entry = &progress->entries[i];
    r->dump->first_time = i ? r->dump->first_time : entry->created;
    r->dump->last_time = RH_MAX_OF(r->dump->last_time, RH_MAX_OF(entry->created, entry->completed));
  }
  return RH_OK;
}

static rh_status add_entries(reader *r) {
  const rh_dump_progress *progress = &r->progress;
  rh_trace_rank *rank = &r->dump->rank;
  RH_TRY(RH_NEW(r->dumps->trace->arena, rank->events.items, progress->count));
  rank->events.capacity = progress->count;
  rank->is_wrapped =
      progress->has_only_active || (progress->count && progress->entries[0].record > 0);
  rank->is_fresh = progress->is_fresh;
  for (uint32_t i = 0; i < progress->count; i++) {
    rank->hides_failure |= progress->entries[i].is_gloo;
    rank->has_timed_out |= progress->entries[i].has_timed_out;
    RH_TRY(add_entry(r, &progress->entries[i]));
  }
  if (rank->is_wrapped && !progress->has_only_active)
    drop_lost_batch(r);
  if (!progress->launching)
    return RH_OK;
  return rh_arena_copy_string(r->dumps->trace->arena,
                              rh_format("the launch of %s #%" PRIu64 " on group %s",
                                        rh_call_name(&progress->launching->signature),
                                        progress->launching->number,
                                        rh_format_dump_value(progress->launching->group).text)
                                  .text,
                              &rank->doing);
}

typedef struct named_group {
  int64_t name;
  rh_dump_group *group;
} named_group;

static int compare_names(const void *a, const void *b) {
  return RH_ORDER(((const named_group *)a)->name, ((const named_group *)b)->name);
}

// pg_status knows a group only by an id of the process's own. Ids and names both rise in the order
// of creation, so they pair up if pg_config has the same groups. Gives NULL if it has not.
static rh_status pair_groups(reader *r, rh_container configured, named_group **paired) {
  const uint32_t count = r->progress.status_count;
  named_group *groups;
  *paired = NULL;
  if (configured.count / 2 != count)
    return RH_OK;
  RH_TRY(RH_NEW(r->entries.scratch, groups, count));
  for (size_t i = 0; i < count; i++) {
    const rh_short_string name = rh_format_dump_value(configured.items[2 * i]);
    char *end;
    groups[i] = (named_group){strtoll(name.text, &end, 10),
                              rh_map_get(&r->named, rh_key_of_text(name.text))};
    if (*end || !groups[i].group)
      return RH_OK;
  }
  qsort(groups, count, sizeof *groups, compare_names);
  for (uint32_t i = 0; i < count; i++) {
    const rh_dump_group *used =
        rh_map_get(&r->by_local_id, (rh_key){.low = (uint64_t)r->progress.statuses[i].id});
    if (used && used != groups[i].group)
      return RH_OK;
  }
  *paired = groups;
  return RH_OK;
}

// In a group of which the dump has no entry, pg_status alone shows how far the rank came.
static rh_status add_counts(reader *r, rh_dump_value configuration) {
  named_group *paired;
  if (!r->dump->rank.is_wrapped || r->dump->rank.hides_failure || !r->progress.status_count)
    return RH_OK;
  RH_TRY(pair_groups(r, rh_dump_value_items(configuration, RH_DUMP_VALUE_DICT), &paired));
  for (uint32_t i = 0; i < r->progress.status_count; i++) {
    const rh_group_status *status = &r->progress.statuses[i];
    rh_dump_group *group = paired            ? paired[i].group
                           : status->id == 0 ? rh_map_get(&r->named, rh_key_of_text("0"))
                                             : NULL;
    if (!group || status->completed < 1 ||
        rh_map_get(&r->by_local_id, (rh_key){.low = (uint64_t)status->id}))
      continue;
    // The dump is newer than the watchdog's count, and has every call that had not ended.
    const int64_t last = r->progress.has_only_active
                             ? RH_MAX_OF(status->enqueued, status->completed)
                             : status->completed;
    RH_TRY(RH_PUSH(r->dumps->trace->arena, r->dump->counts,
                   (rh_dump_count){group, (uint64_t)last + 1, true}));
  }
  return RH_OK;
}

rh_status rh_dump_read(rh_dumps *dumps, rh_dump *dump, rh_arena *scratch, rh_dump_value root,
                       size_t size) {
  reader r = {
      dumps, dump, {dumps->trace, &dumps->locations, scratch, .allowance = 64 * size + 4096}};
  const rh_dump_value configuration = rh_dump_value_get(root, "pg_config");
  RH_TRY(read_configuration(&r, configuration));
  const rh_container entries =
      rh_dump_value_items(rh_dump_value_get(root, "entries"), RH_DUMP_VALUE_LIST);
  // Each takes memory, and a pickle can refer to one with two bytes.
  RH_TRY(rh_entry_reader_spend(&r.entries, 1024 * (size_t)entries.count));
  RH_TRY(read_entries(&r, entries));
  RH_TRY(rh_dump_progress_find(&r.entries, root, dump->path, &r.progress));
  RH_TRY(add_entries(&r));
  RH_TRY(add_counts(&r, configuration));
  dump->rank.has_only_active = r.progress.has_only_active;
  dumps->trace->has_timeout |= dump->rank.has_timed_out || r.progress.has_waited_long;
  return RH_OK;
}
