#include "import/flight_recorder/progress.h"

#include <stdlib.h>
#include <sys/stat.h>

#define SECOND INT64_C(1000000000)
// Some file systems and archives round a file's time to seconds.
#define FRESH_FOR (2 * SECOND)
// The watchdog has all ranks write their dumps within this time of a timeout.
#define DUMPED_WITHIN (60 * SECOND)

// JSON has these numbers as texts.
static int64_t number_of(rh_dump_value value) {
  const rh_short_string text = rh_format_dump_value(value);
  const int64_t number = *text.text ? strtoll(text.text, NULL, 10) : -1;
  return number >= 0 && number < INT64_MAX / 4 ? number : -1;
}

static int compare_ids(const void *a, const void *b) {
  return RH_ORDER(((const rh_group_status *)a)->id, ((const rh_group_status *)b)->id);
}

static rh_status read_statuses(rh_entry_reader *reader, rh_dump_value root, rh_dump_progress *p) {
  const rh_container all =
      rh_dump_value_items(rh_dump_value_get(root, "pg_status"), RH_DUMP_VALUE_DICT);
  RH_TRY(RH_NEW(reader->scratch, p->statuses, all.count / 2));
  for (uint32_t i = 0; i + 1 < all.count; i += 2) {
    const rh_dump_value row = all.items[i + 1];
    RH_TRY(rh_entry_reader_spend(reader, 64 + rh_dump_value_items(row, RH_DUMP_VALUE_DICT).count));
    p->statuses[p->status_count++] = (rh_group_status){
        number_of(all.items[i]), number_of(rh_dump_value_get(row, "last_enqueued_collective")),
        number_of(rh_dump_value_get(row, "last_completed_collective"))};
  }
  if (p->status_count)
    qsort(p->statuses, p->status_count, sizeof *p->statuses, compare_ids);
  return RH_OK;
}

static rh_group_status status_of(const rh_dump_progress *p, const rh_dump_entry *entry) {
  const rh_group_status unknown = {entry->local_group, -1, -1};
  const rh_group_status *found =
      p->status_count ? bsearch(&unknown, p->statuses, p->status_count, sizeof unknown, compare_ids)
                      : NULL;
  return found ? *found : unknown;
}

static bool is_late(const rh_dump_entry *entry) {
  return entry->state == RH_EVENT_FINISHED && entry->created && entry->timeout &&
         entry->completed > entry->created + entry->timeout;
}

// PyTorch records a call before it launches it, and a CUDA event that was never recorded reads as
// completed. The watchdog has then not been told of the call.
static void find_launching(rh_dump_progress *p) {
  const rh_dump_entry *last = &p->entries[p->count - 1];
  const int64_t enqueued = status_of(p, last).enqueued;
  const bool follows =
      !last->message_number && enqueued > 0 && (uint64_t)enqueued + 1 == last->number;
  if (!follows || last->is_retired || last->is_closer || last->state != RH_EVENT_FINISHED)
    return;
  p->launching = last;
  p->has_waited_long = is_late(last);
  p->count--;
}

// An abort releases the stuck kernels, whose entries then read as completed, but too late. If
// calls were made and finished after that, the job has got over it.
static void undo_abort(rh_dump_progress *p) {
  uint32_t first = p->count;
  for (uint32_t i = 0; i < p->count; i++) {
    const rh_dump_entry *entry = &p->entries[i];
    if (first < i && entry->state == RH_EVENT_FINISHED && entry->is_retired &&
        entry->created > p->entries[first].completed)
      first = p->count;
    // With no watchdog, as under TORCH_NCCL_BLOCKING_WAIT, only the dump finds calls completed.
    if (first == p->count && is_late(entry) &&
        (entry->is_retired || status_of(p, entry).enqueued > 0))
      first = i;
  }
  for (uint32_t i = first; i < p->count; i++) {
    rh_dump_entry *entry = &p->entries[i];
    if (entry->completed <= p->entries[first].created + p->entries[first].timeout)
      continue;
    entry->state = RH_EVENT_ISSUED;
    entry->has_timed_out = true;
  }
}

static bool has_only_active(const rh_dump_progress *p, rh_dump_value root) {
  bool has_left_out = false;
  for (uint32_t i = 0; i < p->count; i++) {
    if (p->entries[i].state == RH_EVENT_FINISHED || p->entries[i].is_gloo)
      return false;
    has_left_out |= p->entries[i].record > i;
  }
  bool is_idle = true;
  for (uint32_t i = 0; i < p->status_count; i++) {
    has_left_out |= p->statuses[i].completed > 0;
    is_idle &= p->statuses[i].completed == p->statuses[i].enqueued;
  }
  // A dump can also be asked to leave out all entries, and then shows no more than its counts.
  return has_left_out && (is_idle || rh_dump_value_get(root, "entries").kind);
}

static bool is_same_batch(const rh_dump_entry *a, const rh_dump_entry *b) {
  return a->local_group == b->local_group && a->number == b->number &&
         a->message_number == b->message_number && b->record > 0 && a->record == b->record - 1;
}

// Whether the entry after a batch's last, which would close it, was left out.
static bool lacks_closer(const rh_dump_progress *p, uint32_t last) {
  const rh_dump_entry *entry = &p->entries[last];
  if (entry->is_closer)
    return false;
  if (last + 1 < p->count)
    return entry[1].record > 0 && entry[1].record - 1 > entry->record;
  // The host may instead be inside the batch, of which the watchdog has then not been told.
  const int64_t completed = status_of(p, entry).completed;
  const uint64_t own = rh_is_message(entry->signature.kind) ? entry->message_number : entry->number;
  return completed > 0 && ((uint64_t)completed == own ||
                           ((uint64_t)completed > entry->number && (uint64_t)completed + 1 != own));
}

// A batch's entries stay scheduled for ever, and only the one that closes it completes. A lone
// message looks like a batch of one, so it counts as such only in a group that has larger batches.
static rh_status finish_batches(rh_arena *scratch, rh_dump_progress *p) {
  rh_map batched = {0};
  for (uint32_t i = 1; i < p->count; i++)
    if (is_same_batch(&p->entries[i - 1], &p->entries[i]))
      RH_TRY(
          rh_map_put(&batched, scratch, (rh_key){.low = (uint64_t)p->entries[i].local_group}, p));
  for (uint32_t first = 0, last = 0; first < p->count; first = ++last) {
    const rh_dump_entry *entry = &p->entries[first];
    while (last + 1 < p->count && is_same_batch(&p->entries[last], &p->entries[last + 1]))
      last++;
    const bool is_batch =
        last > first || (rh_is_message(entry->signature.kind) &&
                         rh_map_get(&batched, (rh_key){.low = (uint64_t)entry->local_group}));
    for (uint32_t i = first; is_batch && i <= last && lacks_closer(p, last); i++)
      p->entries[i].state = RH_EVENT_FINISHED;
  }
  return RH_OK;
}

// A dump does not say when it was taken. A file's time does, unless it is that of a copy, which
// seldom falls just after the call or just after its timeout.
static void compare_with_file_time(const char *path, rh_dump_progress *p) {
  struct stat about;
  const rh_dump_entry *first = NULL;
  for (uint32_t i = 0; !first && i < p->count; i++) {
    const rh_dump_entry *entry = &p->entries[i];
    if (entry->state != RH_EVENT_FINISHED && !(i + 1 < p->count && is_same_batch(entry, entry + 1)))
      first = entry;
  }
  if (!first || !first->created || stat(path, &about) != 0 || about.st_mtime < 0 ||
      about.st_mtime > INT64_MAX / 4 / SECOND)
    return;
  const int64_t waited = about.st_mtim.tv_sec * SECOND + about.st_mtim.tv_nsec - first->created;
  p->is_fresh = waited > -FRESH_FOR && waited < FRESH_FOR;
  p->has_waited_long |=
      first->timeout && waited >= first->timeout && waited < first->timeout + DUMPED_WITHIN;
}

rh_status rh_dump_progress_find(rh_entry_reader *reader, rh_dump_value root, const char *path,
                                rh_dump_progress *p) {
  RH_TRY(read_statuses(reader, root, p));
  if (p->count)
    find_launching(p);
  p->has_only_active = has_only_active(p, root);
  if (p->has_only_active)
    RH_TRY(finish_batches(reader->scratch, p));
  else
    undo_abort(p);
  compare_with_file_time(path, p);
  return RH_OK;
}
