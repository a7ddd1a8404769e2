// The report of `ncclras`, as text or JSON, on a job that has long been stuck or has just ended.
#include <jansson.h>
#include <time.h>

#include "diagnose/generated/outputs.h"

static const rh_thunk_kind counted[] = {RH_THUNK_BROADCAST, RH_THUNK_ALL_GATHER,
                                        RH_THUNK_REDUCE_SCATTER, RH_THUNK_ALL_REDUCE};

typedef struct communicator {
  const job *j;
  const setup *s;
  family family;
  job_group group;
  uint64_t hash;
} communicator;

static int member(const communicator *c, int position) {
  return c->group.first + position * c->group.stride;
}

// It is -1 for a rank that does not answer.
static int launches(const communicator *c, int position, rh_thunk_kind kind) {
  const job_rank *r = &c->j->ranks[member(c, position)];
  int count = 0;
  for (int i = 0; i < r->issued; i++)
    count += r->calls[i].family == c->family && r->calls[i].kind == kind;
  return is_dead(c->j, member(c, position)) ? -1 : count;
}

static rh_short_string node_of(const setup *s, int rank) {
  return rh_format("192.0.2.%d", 11 + (s->shares_names ? rank : rank / s->gpus_per_host));
}

static rh_short_string place_of(const communicator *c, int position) {
  const int rank = member(c, position);
  return rh_format("GPU %d managed by process %d on node %s", gpu_of(c->s, rank),
                   process_of(c->j, c->s, rank), node_of(c->s, rank).text);
}

static bool has_error(const communicator *c, int position) {
  return c->j->fault == LOSES_NETWORK && member(c, position) == c->j->culprit &&
         stuck_call(c->j, c->j->culprit)->family == c->family;
}

static json_t *json_of(const communicator *c) {
  json_t *ranks = json_array(), *missing = json_array();
  for (int p = 0; p < c->group.size; p++) {
    const int rank = member(c, p), gpu = gpu_of(c->s, rank);
    json_t *counts = json_pack("{s:i}", "Reduce", 0);
    for (size_t k = 0; k < RH_LENGTH(counted); k++)
      json_object_set_new(counts, names_of(counted[k]).nccl,
                          json_integer(launches(c, p, counted[k])));
    json_t *about =
        json_pack("{s:i, s:s, s:i, s:i, s:i}", "rank", p, "host", node_of(c->s, rank).text, "pid",
                  process_of(c->j, c->s, rank), "cuda_dev", gpu, "nvml_dev", gpu);
    json_object_set_new(about, "status",
                        is_dead(c->j, rank)
                            ? json_pack("{s:b, s:b}", "unresponsive", true, "considered_dead", true)
                            : json_pack("{s:i, s:i, s:b, s:b, s:b}", "init_state", 0, "async_error",
                                        has_error(c, p) ? 6 : 0, "finalize_called", false,
                                        "destroy_flag", false, "abort_flag", false));
    if (!is_dead(c->j, rank))
      json_object_set(about, "collective_counts", counts);
    json_array_append_new(is_dead(c->j, rank) ? missing : ranks, about);
    json_decref(counts);
  }
  return json_pack("{s:s, s:i, s:i, s:i, s:o, s:o}", "hash",
                   rh_format("0x%016" PRIx64, c->hash).text, "size", c->group.size, "ranks_count",
                   (int)json_array_size(ranks), "missing_ranks_count",
                   (int)json_array_size(missing), "ranks", ranks, "missing_ranks", missing);
}

// Says nothing if the counts agree. Only the ranks of a rare count are listed.
static void add_counts(rh_string_builder *text, const communicator *c, rh_thunk_kind kind) {
  int ranks_at[MOST_CALLS] = {0}, values = 0;
  for (int p = 0; p < c->group.size; p++)
    if (launches(c, p, kind) >= 0)
      values += ranks_at[launches(c, p, kind)]++ == 0;
  if (values < 2)
    return;
  rh_append(text, "  Communicator ranks have different %s operation counts\n", names_of(kind).nccl);
  for (int ranks = c->group.size; ranks > 0; ranks--)
    for (int count = MOST_CALLS - 1; count >= 0; count--) {
      if (ranks_at[count] != ranks)
        continue;
      const rh_short_string deed = count ? rh_format("launched up to operation %d", count)
                                         : rh_format("not launched any operations");
      if (ranks > 1)
        rh_append(text, "  %d ranks have %s\n", ranks, deed.text);
      for (int p = 0; p < c->group.size; p++)
        if (launches(c, p, kind) == count && ranks == 1)
          rh_append(text, "  Rank %d has %s -- %s\n", p, deed.text, place_of(c, p).text);
        else if (launches(c, p, kind) == count && 4 * ranks <= c->group.size)
          rh_append(text, "  Rank %d -- %s\n", p, place_of(c, p).text);
    }
}

typedef struct sections {
  rh_string_builder table, errors, warnings;
} sections;

// Each communicator has a row of its own, which NCCL would merge with those that are alike.
static void add_text(sections *out, const communicator *c, int row) {
  const rh_short_string title = rh_format("#%d-0 (%016" PRIx64 ")", row, c->hash);
  rh_string_builder counts = {out->table.arena};
  const char *problem = "OK";
  for (size_t k = 0; k < RH_LENGTH(counted); k++)
    add_counts(&counts, c, counted[k]);
  if (counts.length) {
    rh_append(&out->warnings, "%s MISMATCH\n%s\n", title.text, counts.data);
    problem = "MISMATCH";
  }
  for (int p = 0; p < c->group.size; p++)
    if (is_dead(c->j, member(c, p))) {
      rh_append(&out->errors,
                "%s INCOMPLETE\n  Missing communicator data from 1 rank\n  Rank %d -- %s\n\n",
                title.text, p, place_of(c, p).text);
      problem = "INCOMPLETE";
    } else if (has_error(c, p)) {
      rh_append(&out->errors,
                "%s ERROR\n  Asynchronous error on 1 rank\n  Rank %d has error Remote process "
                "error -- %s\n\n",
                title.text, p, place_of(c, p).text);
      problem = "ERROR";
    }
  rh_append(&out->table, "%5d  %8d  %8d  %8d  %8d  %8d  %8s  %6s\n", row, 1, 1, c->group.size,
            c->group.size, c->group.size, "RUNNING", problem);
}

void add_ras_report(trial *t, const job *j, const setup *s, folder *f) {
  const int64_t time = j->end + (j->fault ? 300 * SECOND : 0);
  const int hosts = (j->size + s->gpus_per_host - 1) / s->gpus_per_host;
  sections out = {{&t->arena}, {&t->arena}, {&t->arena}};
  rh_string_builder text = {&t->arena};
  json_t *all = json_array();
  rh_append(&out.errors, "\nErrors\n======\n\n");
  rh_append(&out.warnings, "Warnings\n========\n\n");
  if (j->fault && is_dead(j, j->culprit))
    rh_append(&out.errors,
              "DEAD\n  1 job process is considered dead (unreachable via the RAS network)\n"
              "  Process %d on node %s managing GPU %d\n\n",
              process_of(j, s, j->culprit), node_of(s, j->culprit).text, gpu_of(s, j->culprit));
  for (int kind = 0; kind < j->family_count; kind++)
    for (int rank = 0; rank < j->size; rank++) {
      communicator c = {j, s, (family)kind, group_of(j, rank, (family)kind)};
      c.hash = id_of(j, c.group.number);
      if (c.group.position > 0)
        continue;
      add_text(&out, &c, (int)json_array_size(all));
      json_array_append_new(all, json_of(&c));
    }
  char date[32];
  strftime(date, sizeof date, "%F %T", gmtime_r(&(time_t){time / SECOND}, &(struct tm){0}));
  json_t *root = json_pack("{s:s, s:s, s:i, s:o, s:{s:i}}", "nccl_version", "2.29.2", "timestamp",
                           date, "communicators_count", (int)json_array_size(all), "communicators",
                           all, "ras", "timeouts_count", 0);
  char *json = json_dumps(root, JSON_INDENT(2));
  if (s->is_json)
    rh_append(&text, "%s\n", json);
  else
    rh_append(&text,
              "NCCL version 2.27.5 compiled with CUDA 12.8\n"
              "CUDA runtime version 12080, driver version 12080\n\nJob summary\n===========\n\n"
              "  Nodes  Processes         GPUs  Processes     GPUs\n"
              "(total)   per node  per process    (total)  (total)\n%7d  %9d  %11d  %9d  %7d\n\n"
              "Communicators... (0.03s)\n=============\n\n"
              "Group     Comms     Nodes     Ranks     Ranks     Ranks    Status  Errors\n"
              "    #  in group  per comm  per node  per comm  in group\n%s%s%s",
              hosts, j->size / hosts, 1, j->size, j->size, out.table.data, out.errors.data,
              out.warnings.data);
  add_output(
      f, (output){s->is_json ? "ras.json" : "ras.txt", text.data, text.length, -1, false, time});
  free(json);
  json_decref(root);
}
