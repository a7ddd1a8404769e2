#include "import/journal/ordering.h"

#include <assert.h>

#include "runtime/thunks/classes.h"

enum {
  MOST_STREAMS = 256,
  MOST_RACES = 20 // pairs of lines, as many as the engine reports
};

// A vector clock has, for each stream, how many of its launches are known to have ended.
typedef uint32_t *vector_clock;

typedef struct stream {
  uint32_t index;
  vector_clock clock;
  size_t changed_at;        // the last entry that gave it work or a wait
  RH_VECTOR(size_t) events; // for each of its events' names, the last entry that needs it
} stream;

typedef struct record {
  size_t entry;
  const stream *stream;
  vector_clock clock;
} record;

typedef struct past_access {
  rh_journal_access *access;
  const char *source;
  uint32_t time;
  const struct past_access *earlier;
} past_access;

// One stream's reads and writes of one storage, from the latest back.
typedef struct history {
  const stream *stream;
  const past_access *latest[2];
  struct history *next;
} history;

typedef struct finder {
  rh_journal_names *names;
  rh_arena *arena;
  rh_journal *journal;
  rh_map streams;
  RH_VECTOR(stream *) all;
  vector_clock host;
  vector_clock *communicators;
  rh_map records;
  rh_map histories;
  rh_map races;
  size_t *partners; // by entry: a wait's record, and a record's last wait
} finder;

static stream *stream_of(const finder *f, const rh_journal_entry *entry) {
  return entry->op.stream ? rh_map_get(&f->streams, rh_key_of(entry->op.stream, 0)) : NULL;
}

// Returns whether `clock` has learned anything.
static bool merge(const finder *f, vector_clock clock, const uint32_t *other) {
  bool has_changed = false;
  for (size_t i = 0; i < f->all.count; i++) {
    has_changed |= other[i] > clock[i];
    clock[i] = RH_MAX_OF(clock[i], other[i]);
  }
  return has_changed;
}

static rh_status prepare(finder *f) {
  const rh_journal *journal = f->journal;
  for (size_t i = 0; i < journal->entries.count; i++) {
    const rh_journal_entry *entry = &journal->entries.items[i];
    stream *s;
    if (!entry->op.stream || stream_of(f, entry))
      continue;
    if (f->all.count == MOST_STREAMS)
      return RH_FAIL(RH_OUT_OF_RANGE, "it uses more than %d streams", MOST_STREAMS);
    RH_TRY(RH_ENSURE(&f->streams, f->arena, rh_key_of(entry->op.stream, 0), s));
    s->index = (uint32_t)f->all.count;
    RH_TRY(RH_PUSH(f->arena, f->all, s));
  }
  for (size_t i = 0; i < f->all.count; i++)
    RH_TRY(RH_NEW(f->arena, f->all.items[i]->clock, f->all.count));
  RH_TRY(RH_NEW(f->arena, f->communicators, journal->groups.count));
  for (size_t i = 0; i < journal->groups.count; i++)
    RH_TRY(RH_NEW(f->arena, f->communicators[i], f->all.count));
  RH_TRY(RH_NEW(f->arena, f->partners, journal->entries.count));
  return RH_NEW(f->arena, f->host, f->all.count);
}

static bool overlap(const rh_journal_access *a, const rh_journal_access *b) {
  return a->storage == b->storage && a->low < b->high && b->low < a->high;
}

// Looks among the accesses from `past` back to those that had ended by `known`.
static rh_status find_race(finder *f, const past_access *past, uint32_t known,
                           const past_access *now) {
  while (past && past->time > known && !overlap(past->access, now->access))
    past = past->earlier;
  if (!past || past->time <= known)
    return RH_OK;
  const rh_key lines = rh_key_of(past->source, (uintptr_t)now->source);
  if (f->races.count == MOST_RACES || rh_map_get(&f->races, lines))
    return RH_OK;
  past->access->races = now->access->races = true;
  return rh_map_put(&f->races, f->arena, lines, f);
}

// Calls that share a group share a time, and are not ordered among themselves.
static rh_status check_access(finder *f, const stream *s, const past_access *now) {
  const history *h = rh_map_get(&f->histories, rh_key_of(f, now->access->storage));
  for (; h; h = h->next) {
    const uint32_t known = s->clock[h->stream->index] - (h->stream == s);
    RH_TRY(find_race(f, h->latest[true], known, now));
    if (now->access->writes)
      RH_TRY(find_race(f, h->latest[false], known, now));
  }
  return RH_OK;
}

static rh_status keep_access(finder *f, const stream *s, past_access *now) {
  history *h;
  RH_TRY(RH_ENSURE(&f->histories, f->arena, rh_key_of(f, now->access->storage), h));
  for (; h->stream && h->stream != s; h = h->next)
    if (!h->next)
      RH_TRY(RH_NEW(f->arena, h->next, 1));
  h->stream = s;
  now->earlier = h->latest[now->access->writes];
  h->latest[now->access->writes] = now;
  return RH_OK;
}

// A call's input and output may overlap only in NCCL's in-place form.
static void check_in_place(const finder *f, const rh_journal_entry *call) {
  rh_journal_access *in = &f->journal->accesses.items[call->first_access], *out = in + 1;
  const rh_journal_access *part = call->op.kind == RH_THUNK_ALL_GATHER ? in : out;
  const rh_journal_access *whole = part == in ? out : in;
  const uint64_t size = part->high - part->low;
  const uint64_t block =
      size == whole->high - whole->low ? 0 : f->journal->groups.items[call->op.group - 1].position;
  if (overlap(in, out) &&
      (call->op.kind == RH_THUNK_ALL_TO_ALL || part->low != whole->low + block * size))
    in->races = out->races = true;
}

static rh_status launch(finder *f, size_t at) {
  const rh_journal_entry *entry = &f->journal->entries.items[at];
  stream *s = stream_of(f, entry);
  vector_clock communicator = entry->op.group ? f->communicators[entry->op.group - 1] : NULL;
  merge(f, s->clock, f->host);
  if (communicator)
    merge(f, s->clock, communicator);
  s->clock[s->index] += !entry->joins_group || entry[-1].op.stream != entry->op.stream;
  s->changed_at = at;
  if (communicator || entry->is_on_host)
    merge(f, communicator ? communicator : f->host, s->clock);
  if (communicator && entry->access_count == 2)
    check_in_place(f, entry);
  past_access *accesses;
  RH_TRY(RH_NEW(f->arena, accesses, entry->access_count));
  for (uint32_t i = 0; i < entry->access_count; i++) {
    accesses[i] = (past_access){&f->journal->accesses.items[entry->first_access + i],
                                entry->op.source, s->clock[s->index]};
    RH_TRY(check_access(f, s, &accesses[i]));
  }
  for (uint32_t i = 0; i < entry->access_count; i++)
    RH_TRY(keep_access(f, s, &accesses[i]));
  return RH_OK;
}

static rh_status note_record(finder *f, size_t at) {
  rh_journal_entry *entry = &f->journal->entries.items[at];
  record *r;
  RH_TRY(RH_ENSURE(&f->records, f->arena, rh_key_of(f, entry->event), r));
  *r = (record){at, stream_of(f, entry)};
  assert(r->stream);
  RH_TRY(RH_NEW(f->arena, r->clock, f->all.count));
  merge(f, r->clock, r->stream->clock);
  entry->is_needless = true;
  return RH_OK;
}

static void note_wait(finder *f, size_t at) {
  rh_journal_entry *entries = f->journal->entries.items, *wait = &entries[at];
  const record *r = rh_map_get(&f->records, rh_key_of(f, wait->event));
  stream *s = stream_of(f, wait);
  wait->is_needless = !r || !merge(f, s->clock, r->clock);
  if (wait->is_needless)
    return;
  s->changed_at = at;
  if (r->stream->changed_at < r->entry) {
    wait->op.awaited_stream = entries[r->entry].op.stream;
    return;
  }
  entries[r->entry].is_needless = false;
  f->partners[r->entry] = at;
  f->partners[at] = r->entry;
}

static void note_sync(finder *f, const stream *awaited) {
  for (size_t i = 0; i < f->all.count; i++)
    if (!awaited || awaited == f->all.items[i])
      merge(f, f->host, f->all.items[i]->clock);
}

// A record takes the first name of its stream that no later wait needs, so that layers are alike.
static rh_status name_event(finder *f, size_t at) {
  rh_journal_entry *entry = &f->journal->entries.items[at];
  stream *s = stream_of(f, entry);
  size_t slot = 0;
  while (slot < s->events.count && s->events.items[slot] > at)
    slot++;
  if (slot == s->events.count)
    RH_TRY(RH_PUSH(f->arena, s->events, 0));
  s->events.items[slot] = f->partners[at];
  return rh_journal_intern(f->names, rh_format("%.99s_%zu", entry->op.stream, slot).text,
                           &entry->op.event);
}

rh_status rh_journal_find_order(rh_journal_names *names, rh_arena *scratch, rh_journal *journal) {
  finder f = {names, scratch, journal};
  rh_journal_entry *entries = journal->entries.items;
  RH_TRY(prepare(&f));
  for (size_t i = 0; i < journal->entries.count; i++) {
    const rh_thunk_kind kind = entries[i].op.kind;
    if (kind == RH_THUNK_COMPUTE || rh_communicates(kind))
      RH_TRY(launch(&f, i));
    else if (kind == RH_THUNK_RECORD)
      RH_TRY(note_record(&f, i));
    else if (kind == RH_THUNK_WAIT)
      note_wait(&f, i);
    else if (kind == RH_THUNK_SYNC)
      note_sync(&f, stream_of(&f, &entries[i]));
  }
  for (size_t i = 0; i < journal->entries.count; i++) {
    rh_journal_op *op = &entries[i].op;
    if (op->kind == RH_THUNK_RECORD && !entries[i].is_needless)
      RH_TRY(name_event(&f, i));
    else if (op->kind == RH_THUNK_WAIT && !entries[i].is_needless && !op->awaited_stream)
      op->event = entries[f.partners[i]].op.event;
  }
  return RH_OK;
}
