// Joins the dumps: finds their ranks and their groups' members, and makes sequence numbers
// comparable.
#include "import/flight_recorder/internal.h"
#include "import/flight_recorder/rank_from_path.h"

static rh_dump_group *dump_group_of(rh_trace_group *group) {
  return RH_CONTAINER(group, rh_dump_group, group);
}

static rh_status add_rank(rh_trace *trace, rh_dump *dump, const rh_dump_name *name) {
  dump->index = RH_NONE;
  if (name->rank < 0)
    return dump->rank.path
               ? rh_trace_skip_unreadable(
                     trace,
                     RH_FAIL(RH_INVALID_ARGUMENT,
                             "%s: a dump's name must hold its rank, as in trace_3", dump->path))
               : RH_OK;
  rh_trace_rank *rank = &trace->ranks[name->rank];
  if (rank->path && dump->rank.path)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s and %s are both dumps of rank %d; give the files of one job at a time",
                   rank->path, dump->path, (int)name->rank);
  if (!rank->path)
    *rank = dump->rank;
  rank->host = name->host;
  dump->index = (uint32_t)name->rank;
  for (size_t i = 0; i < dump->counts.count; i++)
    RH_TRY(RH_PUSH(trace->arena, dump->counts.items[i].group->users,
                   (rh_device_id){(int32_t)name->rank}));
  for (size_t i = 0; i < dump->groups.count; i++)
    RH_TRY(
        RH_PUSH(trace->arena, dump->groups.items[i]->users, (rh_device_id){(int32_t)name->rank}));
  return RH_OK;
}

static rh_status add_ranks(rh_dumps *dumps) {
  rh_trace *trace = dumps->trace;
  rh_dump_name *names;
  RH_TRY(RH_NEW(trace->arena, names, dumps->all.count));
  for (size_t i = 0; i < dumps->all.count; i++)
    names[i].path = dumps->all.items[i]->path;
  RH_TRY(rh_dump_names_read(trace->arena, names, dumps->all.count));
  for (size_t i = 0; i < dumps->all.count; i++)
    trace->rank_count = RH_MAX_OF(trace->rank_count, (uint32_t)(names[i].rank + 1));
  for (size_t g = 0; g < trace->groups.count; g++) {
    const rh_trace_group *group = trace->groups.items[g];
    for (size_t i = 0; i < group->members.count; i++)
      trace->rank_count = RH_MAX_OF(trace->rank_count, group->members.items[i].rank + 1);
  }
  RH_TRY(RH_NEW(trace->arena, trace->ranks, trace->rank_count));
  for (size_t i = 0; i < dumps->all.count; i++)
    RH_TRY(add_rank(trace, dumps->all.items[i], &names[i]));
  return RH_OK;
}

static rh_key key_of_member(const rh_trace_group *group, uint32_t rank) {
  return rh_key_of(group, rank);
}

// Sets each member's entry to its position plus 1, or back to 0. Returns false if a rank comes
// twice.
static bool mark_positions(const rh_trace_group *group, uint32_t *positions, bool sets) {
  bool are_distinct = true;
  for (uint32_t i = 0; i < group->members.count; i++) {
    are_distinct &= !positions[group->members.items[i].rank];
    positions[group->members.items[i].rank] = sets ? i + 1 : 0;
  }
  return are_distinct;
}

// Whether pg_config names each member once, and all who use the group. Some releases give a split
// group's ranks within its parent.
static bool is_list_sound(const rh_dump_group *found, uint32_t *positions) {
  bool is_sound = mark_positions(&found->group, positions, true) && found->is_listed;
  for (size_t i = 0; i < found->users.count; i++)
    is_sound &= positions[found->users.items[i].value] > 0;
  mark_positions(&found->group, positions, false);
  return is_sound;
}

// Puts those that use the group into `members`. `positions` has a zero for each rank.
static rh_status find_members(rh_trace *trace, rh_dump_group *found, uint32_t *positions,
                              rh_map *members) {
  rh_trace_group *group = &found->group;
  const rh_device_set *users = &found->users;
  rh_device_set_sort(&found->users);
  if (!is_list_sound(found, positions)) {
    const size_t count = found->is_default ? trace->rank_count : users->count;
    RH_TRY(rh_trace_admit_unseen(trace, count - users->count));
    RH_TRY(RH_NEW(trace->arena, group->members.items, count));
    group->is_inferred = !found->is_default;
    group->members.count = group->members.capacity = count;
    for (uint32_t i = 0; i < count; i++)
      group->members.items[i].rank = found->is_default ? i : (uint32_t)users->items[i].value;
  }
  mark_positions(group, positions, true);
  for (size_t i = 0; i < users->count; i++) {
    const uint32_t rank = (uint32_t)users->items[i].value;
    RH_TRY(rh_map_put(members, trace->arena, key_of_member(group, rank),
                      &group->members.items[positions[rank] - 1]));
  }
  mark_positions(group, positions, false);
  return RH_OK;
}

// What one rank's calls say about a group.
typedef struct group_counts {
  uint32_t position;
  bool has_finished;
  uint64_t collectives;
  uint64_t finished;
} group_counts;

// Calls of a group end in order, but for Gloo's and for lone sends and receives. A call that a
// later one has overtaken is on another stream.
static rh_status infer_states_and_streams(rh_trace *trace, rh_arena *scratch, const rh_map *members,
                                          uint32_t index) {
  rh_trace_rank *rank = &trace->ranks[index];
  rh_map by_group = {0};
  const rh_trace_group *overtaker = NULL;
  for (size_t i = rank->events.count; i-- > 0;) {
    rh_trace_event *call = &rank->events.items[i];
    group_counts *counts;
    RH_TRY(RH_ENSURE(&by_group, scratch, rh_key_of(call->group, 0), counts));
    if (!counts->position) {
      const rh_trace_member *member = rh_map_get(members, key_of_member(call->group, index));
      counts->position = (uint32_t)(member - call->group->members.items) + 1;
    }
    if (rh_event_is_message(call) && call->position != counts->position - 1) {
      // The entry is wrong about its own rank, so its peer cannot be trusted either.
      rh_call_signature peerless = *call->signature;
      peerless.root = RH_NONE;
      RH_TRY(rh_trace_intern(trace, &peerless, &call->signature));
    }
    rh_event_set_position(call, counts->position - 1);
    if (!rank->hides_failure && (call->is_batched || !rh_event_is_message(call))) {
      counts->has_finished |= rh_event_is_finished(call);
      rh_event_advance(call, counts->has_finished ? RH_EVENT_FINISHED : RH_EVENT_ISSUED);
    }
    if (!rh_event_is_finished(call) && overtaker && overtaker != call->group)
      call->stream = call->group->role + 1;
    overtaker = call->state != RH_EVENT_ISSUED ? call->group : overtaker;
  }
  return RH_OK;
}

// Where PyTorch's numbers cannot be compared, collectives are counted: from the start, or, if that
// is lost on any rank, from the last that finished.
static rh_status renumber(rh_trace_rank *rank, rh_arena *scratch, bool counts_from_end) {
  rh_map by_group = {0};
  for (int pass = 0; pass < 2; pass++)
    for (size_t i = 0; i < rank->events.count; i++) {
      rh_trace_event *call = &rank->events.items[i];
      group_counts *counts;
      if (!call->group->is_renumbered || rh_event_is_message(call))
        continue;
      RH_TRY(RH_ENSURE(&by_group, scratch, rh_key_of(call->group, 0), counts));
      if (pass == 0)
        counts->finished += rh_event_is_finished(call);
      else
        call->sequence = ++counts->collectives +
                         (counts_from_end ? RH_TRACE_LAST_FINISHED - counts->finished : 0);
    }
  return RH_OK;
}

static void set_counts(const rh_dump *dump, const rh_map *members) {
  for (size_t i = 0; dump->index != RH_NONE && i < dump->counts.count; i++) {
    const rh_dump_count *count = &dump->counts.items[i];
    const rh_trace_group *group = &count->group->group;
    rh_trace_member *member = rh_map_get(members, key_of_member(group, dump->index));
    if (member && !group->is_renumbered && !(count->is_from_status && count->group->has_messages))
      member->finished = count->finished;
  }
}

rh_status rh_dumps_join(rh_dumps *dumps) {
  rh_trace *trace = dumps->trace;
  rh_map members = {0};
  bool is_inferred = false, has_only_active = false;
  RH_TRY(add_ranks(dumps));
  uint32_t *positions;
  RH_TRY(RH_NEW(trace->arena, positions, trace->rank_count));
  for (size_t i = 0; i < trace->groups.count; i++) {
    RH_TRY(find_members(trace, dump_group_of(trace->groups.items[i]), positions, &members));
    is_inferred |= trace->groups.items[i]->is_inferred;
  }
  for (uint32_t i = 0; i < trace->rank_count; i++)
    trace->is_wrapped |= trace->ranks[i].is_wrapped;
  for (uint32_t i = 0; i < trace->rank_count; i++) {
    RH_TRY(infer_states_and_streams(trace, trace->arena, &members, i));
    RH_TRY(renumber(&trace->ranks[i], trace->arena, trace->is_wrapped));
  }
  for (size_t i = 0; i < dumps->all.count; i++) {
    set_counts(dumps->all.items[i], &members);
    has_only_active |= dumps->all.items[i]->rank.has_only_active;
  }
  if (trace->is_wrapped)
    RH_TRY(rh_trace_note(
        trace, has_only_active ? "the dumps hold only the calls that had not finished"
                               : "the ring buffers have wrapped, so earlier calls are not seen"));
  return is_inferred
             ? rh_trace_note(trace, "pg_config lacks groups' members, so those are taken to "
                                    "be the ranks that use them")
             : RH_OK;
}
