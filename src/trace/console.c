#include "trace/console.h"

#include "trace/evidence.h"

enum {
  MOST_CALLS = 8 // of a group that become events: the earliest, on which the later ones wait
};

// Each group is on a stream of its own, since no line shows the order between groups.
const rh_trace_source rh_console_source = {.id = "console",
                                           .name = "console log",
                                           .file_noun = "report",
                                           .group_noun = "group",
                                           .setting = "TORCH_FR_BUFFER_SIZE=2000",
                                           .has_completion = true,
                                           .has_stream_edges = true,
                                           .is_sparse = true};

typedef struct console_group {
  rh_trace_group group;
  uint32_t size; // or 0
  bool is_world;
  bool has_ranks;        // a fact gives a global rank
  bool is_reordered;     // one gives a rank that differs from its position
  bool has_messages;     // so its counts may be those of messages
  uint32_t highest_rank; // that a fact gives with its position
  uint32_t reporters;    // the ranks that have a standing
  uint64_t least_issued, most_issued;
  uint64_t calls[MOST_CALLS]; // sequence numbers, ascending
  uint32_t call_count;
} console_group;

// What one rank says about one group. Counts are one more than a sequence number, so 0 is none.
typedef struct standing {
  console_group *group;
  uint32_t rank;
  uint32_t position;
  uint64_t issued;
  uint64_t finished;
  bool is_issued_last, is_finished_last;
  bool is_stuck;
} standing;

typedef struct builder {
  rh_trace *trace;
  rh_map groups; // by name
  RH_VECTOR(console_group *) named;
  rh_map by_rank; // standings, by group and rank
  RH_VECTOR(standing *) standings;
  rh_map calls; // facts with a call, by standing and sequence number
} builder;

static bool is_of_group(const rh_fact *fact) {
  return fact->group || rh_fact_is_of_call(fact);
}

// A numbered call of no known kind may be a batch of messages, which each rank counts for itself.
static bool is_message(const rh_fact *fact) {
  return fact->has_call &&
         (rh_is_message(fact->call.kind) ||
          (fact->call.variant == RH_CALL_UNKNOWN && fact->sequence != RH_NO_SEQUENCE));
}

static rh_key key_of_call(const rh_fact *fact) {
  return (rh_key){fact->rank != RH_NONE ? fact->rank : ~(uint64_t)fact->position, fact->sequence};
}

// The watchdog names a call on one line, and its group on the next.
static rh_status complete_groups(rh_trace *trace) {
  rh_map by_call = {0};
  for (size_t i = trace->facts.count; i-- > 0;) {
    rh_fact *fact = &trace->facts.items[i];
    if (fact->group && fact->kind == RH_FACT_ISSUED)
      RH_TRY(rh_map_put(&by_call, trace->arena, key_of_call(fact), fact));
    const rh_fact *next = rh_map_get(&by_call, key_of_call(fact));
    if (fact->group || !next || !rh_fact_is_of_call(fact))
      continue;
    fact->group = next->group;
    fact->is_world = next->is_world;
  }
  return RH_OK;
}

static rh_status add_group(builder *b, const char *name, console_group *group) {
  group->group.name = name;
  group->least_issued = UINT64_MAX;
  return RH_PUSH(b->trace->arena, b->named, group);
}

static rh_status group_of(builder *b, const rh_fact *fact, console_group **group) {
  const char *name = fact->group ? fact->group : "an unnamed group";
  RH_TRY(RH_ENSURE(&b->groups, b->trace->arena, rh_key_of_text(name), *group));
  return (*group)->group.name ? RH_OK : add_group(b, name, *group);
}

static rh_status survey_groups(builder *b) {
  RH_EACH_FACT(fact, b->trace) {
    console_group *group;
    if (fact->rank != RH_NONE)
      b->trace->rank_count = RH_MAX_OF(b->trace->rank_count, fact->rank + 1);
    if (!is_of_group(fact))
      continue;
    RH_TRY(group_of(b, fact, &group));
    group->size = RH_MAX_OF(group->size, fact->group_size);
    group->is_world |= fact->is_world;
    group->has_messages |= is_message(fact);
    group->has_ranks |= fact->rank != RH_NONE;
    if (fact->rank != RH_NONE && fact->position != RH_NONE)
      group->highest_rank = RH_MAX_OF(group->highest_rank, fact->rank);
    group->is_reordered |=
        fact->rank != RH_NONE && fact->position != RH_NONE && fact->position != fact->rank;
    // Lines with no group may be of several, if they differ from what one of all ranks would give.
    group->group.is_guessed = !fact->group && group->is_reordered;
  }
  return RH_OK;
}

// The watchdog's last enqueued and completed work may be a message, which has a number of its own.
// That shows where a rank's counts do not enclose the call that it timed out in.
static rh_status find_counts_of_messages(builder *b) {
  rh_map timeouts = {0};
  RH_EACH_FACT(fact, b->trace) {
    console_group *group;
    if (!fact->group || fact->rank == RH_NONE || fact->sequence == RH_NO_SEQUENCE)
      continue;
    RH_TRY(group_of(b, fact, &group));
    const rh_key key = rh_key_of(group, fact->rank);
    const rh_fact *timeout = rh_map_get(&timeouts, key);
    if (fact->kind == RH_FACT_TIMED_OUT || fact->kind == RH_FACT_ISSUED)
      RH_TRY(rh_map_put(&timeouts, b->trace->arena, key, fact));
    group->has_messages |=
        timeout && (fact->kind == RH_FACT_LAST_FINISHED
                        ? fact->sequence >= timeout->sequence
                        : fact->kind == RH_FACT_LAST_ISSUED && fact->sequence < timeout->sequence);
  }
  return RH_OK;
}

// With no global ranks at all, the largest group stands for the job.
static void choose_world(builder *b) {
  console_group *largest = NULL;
  bool has_rival = false;
  for (size_t i = 0; i < b->named.count; i++) {
    console_group *group = b->named.items[i];
    if (group->is_world)
      return;
    has_rival =
        largest && (group->size == largest->size || (has_rival && group->size < largest->size));
    largest = !largest || group->size > largest->size ? group : largest;
  }
  if (!largest || largest->has_ranks || (largest->size && largest->size < b->trace->rank_count))
    return;
  largest->is_world = true;
  largest->group.is_guessed = has_rival;
}

static rh_key key_of_process(const rh_fact *fact, bool has_device) {
  const uint64_t device = has_device ? fact->device : 0;
  return rh_key_of_bytes(fact->host, strlen(fact->host), device << 32 | fact->process);
}

// PyTorch orders a group by rank, so up to a member whose rank is its position, all members' are.
static void take_position(rh_fact *fact, console_group *group) {
  if (!group->is_world && (fact->group || !group->has_ranks || group->is_reordered))
    return;
  fact->rank = fact->position;
  group->group.is_guessed |= !group->is_world && fact->position > group->highest_rank;
}

static rh_status complete_ranks(builder *b) {
  rh_trace *trace = b->trace;
  rh_map by_process = {0};
  static rh_fact several = {.rank = RH_NONE};
  RH_EACH_FACT(fact, trace) {
    console_group *group = NULL;
    if (is_of_group(fact))
      RH_TRY(group_of(b, fact, &group));
    if (fact->rank == RH_NONE && group && fact->position != RH_NONE)
      take_position(fact, group);
    trace->rank_count = RH_MAX_OF(trace->rank_count, RH_MAX_OF(fact->rank + 1, fact->group_size));
    if (fact->rank == RH_NONE || !fact->host || !fact->process)
      continue;
    for (int has_device = 0; has_device < 2; has_device++) {
      const rh_key key = key_of_process(fact, has_device);
      const rh_fact *known = rh_map_get(&by_process, key);
      RH_TRY(rh_map_put(&by_process, trace->arena, key,
                        known && known->rank != fact->rank ? &several : fact));
    }
  }
  RH_EACH_FACT(fact, trace)
    for (int has_device = 0; has_device < 2 && fact->rank == RH_NONE; has_device++) {
      const rh_fact *known = fact->host && fact->process
                                 ? rh_map_get(&by_process, key_of_process(fact, has_device))
                                 : NULL;
      fact->rank = known ? known->rank : RH_NONE;
    }
  return RH_OK;
}

static void add_call_of_interest(console_group *group, uint64_t sequence) {
  uint32_t at = 0;
  while (at < group->call_count && group->calls[at] < sequence)
    at++;
  if (at == MOST_CALLS || (at < group->call_count && group->calls[at] == sequence))
    return;
  group->call_count = RH_MIN_OF(group->call_count + 1, MOST_CALLS);
  memmove(&group->calls[at + 1], &group->calls[at], (group->call_count - at - 1) * sizeof sequence);
  group->calls[at] = sequence;
}

// A message's peer is unknown, so it stands in a group of its own, of which others may be members.
static rh_status group_of_message(builder *b, const rh_fact *fact, console_group **group) {
  const console_group *shared = *group;
  RH_TRY(RH_ENSURE(&b->groups, b->trace->arena, rh_key_of(shared, fact->rank), *group));
  (*group)->group.description =
      rh_is_message(fact->call.kind) ? rh_call_name(&fact->call) : "a batch";
  return (*group)->group.name ? RH_OK : add_group(b, shared->group.name, *group);
}

static rh_status add_fact(builder *b, rh_fact *fact) {
  rh_trace *trace = b->trace;
  console_group *group;
  standing *s;
  RH_TRY(group_of(b, fact, &group));
  if (fact->rank == RH_NONE) {
    trace->is_partial |= rh_fact_is_of_call(fact);
    return RH_OK;
  }
  if (fact->kind > RH_FACT_TIMED_OUT)
    return RH_OK;
  trace->ranks[fact->rank].path = fact->path ? fact->path : "";
  if (is_message(fact))
    RH_TRY(group_of_message(b, fact, &group));
  RH_TRY(RH_ENSURE(&b->by_rank, trace->arena, rh_key_of(group, fact->rank), s));
  if (!s->group) {
    *s = (standing){group, fact->rank};
    group->reporters++;
    RH_TRY(RH_PUSH(trace->arena, b->standings, s));
  }
  const bool is_count = fact->kind == RH_FACT_LAST_ISSUED || fact->kind == RH_FACT_FINISHED ||
                        fact->kind == RH_FACT_LAST_FINISHED;
  const bool is_stuck = fact->kind >= RH_FACT_WAITING;
  const uint64_t sequence = fact->sequence < RH_TRACE_LAST_FINISHED ? fact->sequence : 0;
  if (fact->kind == RH_FACT_PRESENT || (group->has_messages && !fact->has_call) ||
      (sequence != fact->sequence && !is_stuck))
    return RH_OK;
  s->issued = RH_MAX_OF(s->issued, sequence + 1);
  s->is_issued_last |= fact->kind == RH_FACT_LAST_ISSUED;
  s->is_finished_last |= fact->kind == RH_FACT_LAST_FINISHED;
  s->is_stuck |= is_stuck;
  if (is_count && fact->kind != RH_FACT_LAST_ISSUED)
    s->finished = RH_MAX_OF(s->finished, sequence + 1);
  if (!is_count)
    add_call_of_interest(group, sequence);
  return fact->has_call ? rh_map_put(&b->calls, trace->arena, rh_key_of(s, sequence), fact) : RH_OK;
}

// Counts show calls too: the first that a rank has not finished, and the first that one lacks.
static void add_counted_calls(builder *b) {
  for (size_t i = 0; i < b->standings.count; i++) {
    const standing *s = b->standings.items[i];
    if (s->is_finished_last && s->finished < s->issued)
      add_call_of_interest(s->group, s->finished);
    if (s->is_issued_last)
      s->group->least_issued = RH_MIN_OF(s->group->least_issued, s->issued);
    s->group->most_issued = RH_MAX_OF(s->group->most_issued, s->issued);
  }
  for (size_t i = 0; i < b->named.count; i++)
    if (b->named.items[i]->least_issued < b->named.items[i]->most_issued)
      add_call_of_interest(b->named.items[i], b->named.items[i]->least_issued);
}

// The members are all ranks, or the first ranks if each has its own position, or else those who
// reported.
static rh_status add_members(builder *b, bool is_count_known) {
  rh_trace *trace = b->trace;
  for (size_t g = 0; g < b->named.count; g++) {
    console_group *group = b->named.items[g];
    const bool is_first =
        !group->is_reordered && group->reporters > 1 && group->size == trace->rank_count;
    group->is_world = (group->is_world || is_first) && group->reporters;
    group->group.is_inferred = group->is_world ? !is_count_known && group->size != trace->rank_count
                                               : group->size != group->reporters;
    group->group.role = (uint32_t)g;
    RH_TRY(
        rh_trace_admit_unseen(trace, group->is_world ? trace->rank_count - group->reporters : 0));
    for (uint32_t i = 0; group->is_world && i < trace->rank_count; i++)
      RH_TRY(RH_PUSH(trace->arena, group->group.members, (rh_trace_member){i}));
    if (group->reporters)
      RH_TRY(RH_PUSH(trace->arena, trace->groups, &group->group));
  }
  for (size_t i = 0; i < b->standings.count; i++) {
    standing *s = b->standings.items[i];
    rh_trace_group *group = &s->group->group;
    s->position = s->group->is_world ? s->rank : (uint32_t)group->members.count;
    if (!s->group->is_world)
      RH_TRY(RH_PUSH(trace->arena, group->members, (rh_trace_member){s->rank}));
    group->members.items[s->position].finished = s->finished;
  }
  return RH_OK;
}

static rh_call_signature signature_of(const rh_fact *fact) {
  if (!fact || is_message(fact))
    return (rh_call_signature){RH_THUNK_ALL_REDUCE, RH_CALL_UNKNOWN};
  rh_call_signature call = fact->call;
  call.root = 0;
  call.count = call.count >> RH_TRACE_LARGEST_COUNT_BITS ? 0 : call.count;
  call.is_uneven |= !call.count;
  call.is_untyped = !fact->has_type;
  call.type = fact->has_type ? call.type : RH_U8;
  return call;
}

static rh_status add_events(builder *b, const standing *s) {
  rh_trace *trace = b->trace;
  rh_trace_rank *rank = &trace->ranks[s->rank];
  for (uint32_t i = 0; i < s->group->call_count; i++) {
    const uint64_t sequence = s->group->calls[i];
    rank->is_behind |= s->is_issued_last && s->issued <= sequence;
    if (sequence < s->finished || sequence >= s->issued)
      continue;
    const rh_call_signature signature = signature_of(rh_map_get(&b->calls, rh_key_of(s, sequence)));
    rh_trace_event call = {.group = &s->group->group,
                           .sequence = sequence,
                           .stream = s->group->group.role,
                           .launch = (uint32_t)rank->events.count};
    rh_event_set_position(&call, s->position);
    RH_TRY(rh_trace_intern(trace, &signature, &call.signature));
    RH_TRY(RH_PUSH(trace->arena, rank->events, call));
  }
  return RH_OK;
}

static rh_status count_files(rh_trace *trace) {
  rh_map paths = {0};
  RH_EACH_FACT(fact, trace)
    if (fact->path && fact->kind < RH_FACT_CUT_AT_START)
      RH_TRY(rh_map_put(&paths, trace->arena, rh_key_of_text(fact->path), fact));
  trace->file_count = paths.count;
  return RH_OK;
}

rh_status rh_console_build(rh_trace *trace) {
  builder b = {trace};
  const uint32_t known_count = trace->rank_count;
  if (!trace->facts.count)
    return RH_NEW(trace->arena, trace->ranks, trace->rank_count);
  RH_TRY(count_files(trace));
  RH_TRY(complete_groups(trace));
  RH_TRY(survey_groups(&b));
  choose_world(&b);
  RH_TRY(complete_ranks(&b));
  RH_TRY(find_counts_of_messages(&b));
  RH_TRY(RH_NEW(trace->arena, trace->ranks, trace->rank_count));
  RH_EACH_FACT(fact, trace)
    if (is_of_group(fact))
      RH_TRY(add_fact(&b, fact));
  add_counted_calls(&b);
  RH_TRY(add_members(&b, known_count == trace->rank_count));
  // A rank's first event is taken for the call that it is in.
  for (int pass = 0; pass < 2; pass++)
    for (size_t i = 0; i < b.standings.count; i++)
      if (b.standings.items[i]->is_stuck == (pass == 0))
        RH_TRY(add_events(&b, b.standings.items[i]));
  return RH_OK;
}
