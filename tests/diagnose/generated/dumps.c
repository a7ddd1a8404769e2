// The Flight Recorder's dumps, taken when the job had ended or had long been stuck.
#include "diagnose/generated/outputs.h"
#include "diagnose/pickle_writer.h"

static const char *const descriptions[] = {"default_pg", "TENSOR", "DATA"};

static json_t *entry_of(const job *j, const setup *s, int rank, int index) {
  const job_call *c = &j->ranks[rank].calls[index];
  const job_group g = group_of(j, rank, c->family);
  const bool is_first_stuck = c == stuck_call(j, rank);
  const rh_short_string peers =
      rh_format(" %d%s%d", g.position, c->kind == RH_THUNK_SEND ? "->" : "<-", c->peer);
  return json_pack(
      "{s:[{s:s, s:i}], s:i, s:i, s:[s, s], s:i, s:i, s:s++, s:I, s:[[i]], s:[s], s:[[i]], s:[s], "
      "s:s, s:I, s:b, s:i, s:b}",
      "frames", "filename", "train.py", "line", c->line, "record_id", index, "pg_id", c->family,
      "process_group", rh_format("%d", g.number).text, descriptions[c->family], "collective_seq_id",
      c->collectives, "p2p_seq_id", c->messages, "profiling_name", "nccl:", names_of(c->kind).dump,
      is_message(c) ? peers.text : "", "time_created_ns", (json_int_t)c->issued * 1000,
      "input_sizes", elements_of(j, c, false), "input_dtypes", "Float", "output_sizes",
      elements_of(j, c, true), "output_dtypes", "Float", "state",
      c->finished                         ? "completed"
      : is_first_stuck && s->shows_starts ? "started"
                                          : "scheduled",
      "time_discovered_completed_ns", (json_int_t)c->finished * 1000, "retired", c->finished != 0,
      "timeout_ms", TIMEOUT_SECONDS * 1000, "is_p2p", is_message(c));
}

// JSON has these numbers as texts. A message sets them to its own number.
static json_t *last_of(const setup *s, const job_rank *r, int count, int f) {
  while (count > 0 && r->calls[count - 1].family != (family)f)
    count--;
  const job_call *c = count ? &r->calls[count - 1] : NULL;
  const int number = !c ? -1 : is_message(c) ? c->messages : c->collectives;
  return s->is_json ? json_string(rh_format("%d", number).text) : json_integer(number);
}

static json_t *dump_of(const job *j, const setup *s, int rank) {
  const job_rank *r = &j->ranks[rank];
  json_t *entries = json_array(), *groups = json_object(), *status = json_object();
  // A ring buffer is longer than the launch queue, so it never loses an unfinished call.
  const int kept = s->dumps == ACTIVE_ONLY ? 0 : s->finished_entries;
  for (int i = RH_MAX_OF(r->finished - kept, 0); i < r->issued; i++)
    json_array_append_new(entries, entry_of(j, s, rank, i));
  for (int f = 0; f < j->family_count; f++) {
    const job_group g = group_of(j, rank, (family)f);
    const rh_short_string name = rh_format("%d", g.number);
    rh_short_string members = rh_format("[%d", g.first);
    bool is_used = false;
    for (int i = 0; i < r->issued; i++)
      is_used |= r->calls[i].family == (family)f;
    if (!is_used)
      continue;
    for (int p = 1; p < g.size; p++)
      members = rh_format("%s, %d", members.text, g.first + p * g.stride);
    json_object_set_new(groups, name.text,
                        json_pack("{s:s, s:s, s:s+}", "name", name.text, "desc", descriptions[f],
                                  "ranks", members.text, "]"));
    json_object_set_new(status, rh_format("%d", f).text,
                        json_pack("{s:o, s:o, s:o}", "last_enqueued_collective",
                                  last_of(s, r, r->issued, f), "last_started_collective",
                                  last_of(s, r, 0, f), "last_completed_collective",
                                  last_of(s, r, r->finished, f)));
  }
  json_t *root = json_pack("{s:s, s:o, s:o, s:o}", "version", "2.9", "pg_config", groups,
                           "pg_status", status, "entries", entries);
  if (s->dumps == ENTRIES_ONLY)
    json_object_del(root, "pg_status");
  return root;
}

void add_dumps(trial *t, const job *j, const setup *s, folder *f) {
  for (int rank = 0; rank < j->size; rank++) {
    if (is_dead(j, rank))
      continue;
    output file = {keep(t, rh_format("trace_%d%s", rank, s->is_json ? ".json" : "")), .rank = rank,
                   .time = j->end + (j->fault ? TIMEOUT_SECONDS + 2 : 1) * SECOND};
    json_t *root = dump_of(j, s, rank);
    char *data;
    FILE *stream = open_memstream(&data, &file.size);
    require(stream && root, "a dump cannot be written");
    if (s->is_json)
      json_dumpf(root, stream, JSON_COMPACT);
    else
      write_pickle(stream, root);
    fclose(stream);
    assert_ok(RH_NEW(&t->arena, file.data, file.size + 1));
    memcpy(file.data, data, file.size);
    add_output(f, file);
    free(data);
    json_decref(root);
  }
}
