// The lines that NCCL, PyTorch and torchrun print, and the files that they go to.
#include <time.h>

#include "base/map.h"
#include "diagnose/generated/outputs.h"

typedef struct line {
  int64_t time;
  size_t order;
  int rank; // or -1 for the launcher
  bool is_nccl;
  const char *text;
} line;

typedef struct printer {
  trial *t;
  const job *j;
  const setup *s;
  RH_VECTOR(line) lines;
} printer;

call_names names_of(rh_thunk_kind kind) {
  static const call_names names[] = {
      [RH_THUNK_ALL_REDUCE] = {"AllReduce", "ALLREDUCE", "all_reduce"},
      [RH_THUNK_BROADCAST] = {"Broadcast", "BROADCAST", "broadcast"},
      [RH_THUNK_ALL_GATHER] = {"AllGather", "_ALLGATHER_BASE", "_all_gather_base"},
      [RH_THUNK_REDUCE_SCATTER] = {"ReduceScatter", "_REDUCE_SCATTER_BASE", "_reduce_scatter_base"},
      [RH_THUNK_SEND] = {"Send", "SEND", "send"},
      [RH_THUNK_RECV] = {"Recv", "RECV", "recv"}};
  return names[kind];
}

int elements_of(const job *j, const job_call *call, bool is_output) {
  const bool is_whole = call->kind == (is_output ? RH_THUNK_ALL_GATHER : RH_THUNK_REDUCE_SCATTER);
  return call->count * (is_whole ? group_of(j, 0, call->family).size : 1);
}

static void print(printer *p, int64_t time, int rank, const char *start, const char *format, ...)
    RH_PRINTF(5, 6);
static void print(printer *p, int64_t time, int rank, const char *start, const char *format, ...) {
  char text[512];
  const size_t used = (size_t)snprintf(text, sizeof text, "%s", start);
  line l = {time, p->lines.count, rank, strstr(start, "] NCCL ") || strstr(start, " NCCL WARN")};
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text + used, sizeof text - used, format, arguments);
  va_end(arguments);
  assert_ok(rh_arena_copy_string(&p->t->arena, text, &l.text));
  assert_ok(RH_PUSH(&p->t->arena, p->lines, l));
}

static rh_short_string host_of(const printer *p, int rank) {
  return p->s->shares_names ? rh_format("localhost")
                            : rh_format("node%02d", 1 + rank / p->s->gpus_per_host);
}

static rh_short_string nccl_start(const printer *p, int rank, const char *level) {
  const int process = process_of(p->j, p->s, rank);
  return rh_format("%s:%d:%d [%d] %s ", host_of(p, rank).text, process, process, gpu_of(p->s, rank),
                   level);
}

static struct tm date_of(int64_t time) {
  struct tm date;
  gmtime_r(&(time_t){time / SECOND}, &date);
  return date;
}

static rh_short_string torch_start(int64_t time, int rank, int source_line) {
  const struct tm d = date_of(time);
  return rh_format("[rank%d]:[E%d%02d %02d:%02d:%02d.%06d000 ProcessGroupNCCL.cpp:%d] ", rank,
                   d.tm_mon + 1, d.tm_mday, d.tm_hour, d.tm_min, d.tm_sec, (int)(time % SECOND),
                   source_line);
}

// Addresses are random, but containers that are alike may get the same.
static rh_short_string address_of(const printer *p, int rank, int object) {
  const bool is_alike = p->s->shares_names && p->s->layout != ONE_CONSOLE;
  return rh_format("0x55d%x%02x%02x7c0", p->j->attempt, is_alike ? 0 : rank, object);
}

static void print_life(printer *p, int64_t time, int rank, int f, const char *event) {
  const job_group g = group_of(p->j, rank, (family)f);
  const int gpu = gpu_of(p->s, rank), bus = 0x18 + 0x10 * (rank % p->s->gpus_per_host);
  const bool is_split = f != WORLD && p->s->splits;
  const rh_short_string start = nccl_start(p, rank, "NCCL INFO");
  const rh_short_string about = rh_format("comm %s rank %d nranks %d cudaDev %d",
                                          address_of(p, rank, f).text, g.position, g.size, gpu);
  const rh_short_string identity =
      is_split ? rh_format("parent %s splitCount %d color %d key %d", address_of(p, rank, 0).text,
                           f, g.number, g.position)
               : rh_format("commId 0x%" PRIx64, id_of(p->j, g.number));
  if (*event == 'I')
    print(p, time, rank, start.text, "%s %s nvmlDev %d busId %x000 %s - %s",
          is_split ? "ncclCommSplit" : "ncclCommInitRankConfig", about.text, gpu, bus,
          identity.text, event);
  else
    print(p, time, rank, start.text, "%s busId %x000 - %s", about.text, bus, event);
}

static void print_info(printer *p, int rank) {
  const job *j = p->j;
  const job_rank *r = &j->ranks[rank];
  const rh_short_string start = nccl_start(p, rank, "NCCL INFO");
  print(p, j->start, rank, start.text, "cudaDriverVersion 12080");
  for (int f = 0; f < j->family_count; f++) {
    print_life(p, j->start + f * SECOND + 1, rank, f, "Init START");
    print_life(p, j->start + f * SECOND + SECOND / 2, rank, f, "Init COMPLETE");
    if (!j->fault && p->s->closes)
      print_life(p, j->end + SECOND + f, rank, f, "Destroy COMPLETE");
  }
  for (const job_call *c = r->calls; c < r->calls + r->issued; c++)
    print(p, c->issued, rank, start.text,
          "%s: opCount %x sendbuff 0x7f3a02200000 recvbuff 0x7f3a02200000 count %d datatype 7 op 0 "
          "root %d comm %s [nranks=%d] stream %s",
          names_of(c->kind).nccl, p->s->counts_launches ? c->collectives + c->messages - 1 : 0,
          c->count, c->peer, address_of(p, rank, (int)c->family).text,
          group_of(j, rank, c->family).size,
          address_of(p, rank, 8 + (p->s->has_many_streams ? (int)c->family : 0)).text);
}

static int sequence_of(const job_call *call) {
  return is_message(call) ? call->messages : call->collectives;
}

// The sequence number of the last of the rank's first `count` calls that is in the family, or -1.
static int last_in(const job_rank *r, int count, family f) {
  while (count > 0 && r->calls[count - 1].family != f)
    count--;
  return count ? sequence_of(&r->calls[count - 1]) : -1;
}

static void print_watchdog(printer *p, int rank) {
  const job_rank *r = &p->j->ranks[rank];
  const job_call *call = stuck_call(p->j, rank);
  const family f = call ? call->family : WORLD;
  const job_group g = group_of(p->j, rank, f);
  const int64_t time = (call ? call->issued : p->j->end + SECOND) + TIMEOUT_SECONDS * SECOND;
  const rh_short_string name = rh_format("[PG ID %d PG GUID %d%s Rank %d]", f, g.number,
                                         f == WORLD ? "(default_pg)" : "", g.position);
  if (!call && p->s->dumps)
    print(p, time, rank, torch_start(time, rank, 1746).text,
          "%s Received a dump signal due to a collective timeout from rank %d and we will try our "
          "best to dump the debug info. Last enqueued NCCL work: %d, last completed NCCL work: %d.",
          name.text, (rank + 1) % p->j->size, last_in(r, r->issued, f), last_in(r, r->finished, f));
  if (!call)
    return;
  print(p, time, rank, torch_start(time, rank, 632).text,
        "[Rank %d] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=%d, OpType=%s, "
        "NumelIn=%d, NumelOut=%d, Timeout(ms)=600000) ran for 600032 milliseconds before timing "
        "out.",
        g.position, sequence_of(call), names_of(call->kind).watchdog,
        elements_of(p->j, call, false), elements_of(p->j, call, true));
  print(p, time, rank, torch_start(time, rank, 2271).text,
        "%s  failure detected by watchdog at work sequence id: %d PG status: last enqueued work: "
        "%d, last completed work: %d",
        name.text, sequence_of(call), last_in(r, r->issued, f), last_in(r, r->finished, f));
}

static void print_errors(printer *p) {
  const job *j = p->j;
  const int rank = j->culprit, next = (rank + 1) % j->size;
  const rh_short_string python = rh_format("[rank%d]: ", rank);
  if (j->fault == LOSES_NETWORK)
    print(p, j->end + 20 * SECOND, rank,
          nccl_start(p, rank, "transport/net_ib.cc:2453 NCCL WARN").text,
          "NET/IB: Got completion from peer 192.0.2.12<41873> with status=12 opcode=0 len=0 vendor "
          "err 129 (Recv) hca mlx5_1");
  if (j->fault == RAISES) {
    print(p, j->fault_time, rank, python.text, "Traceback (most recent call last):");
    print(p, j->fault_time, rank, python.text, "  File \"/work/train.py\", line 18, in <module>");
    print(p, j->fault_time, rank, python.text, "    batch = next(loader)");
    print(p, j->fault_time, rank, python.text, "ValueError: the batch is empty");
  }
  if (!is_dead(j, rank))
    return;
  if (one_in(p->t, 2))
    print(p, j->end + SECOND, next, nccl_start(p, next, "misc/socket.cc:50 NCCL WARN").text,
          "socketProgress: Connection closed by remote peer %s<52114>", host_of(p, rank).text);
  const struct tm d = date_of(j->end + 2 * SECOND);
  if (one_in(p->t, 2))
    print(p, j->end + 2 * SECOND, -1, "",
          "E%02d%02d %02d:%02d:%02d.000000 4000 torch/distributed/elastic/multiprocessing/api.py:"
          "874] failed (exitcode: %d) local_rank: %d (pid: %d) of binary: /usr/bin/python3",
          d.tm_mon + 1, d.tm_mday, d.tm_hour, d.tm_min, d.tm_sec, j->fault == RAISES ? 1 : -9,
          gpu_of(p->s, rank), process_of(j, p->s, rank));
}

static int compare_lines(const void *a, const void *b) {
  const line *x = a, *y = b;
  return x->time != y->time ? RH_ORDER(x->time, y->time) : RH_ORDER(x->order, y->order);
}

// Ray takes lines for the same if they are so without their words that have digits.
static uint64_t pattern_of(const char *text) {
  uint64_t pattern = 0;
  for (size_t length; *text; text += length + strspn(text + length, " ")) {
    length = strcspn(text, " ");
    if (strcspn(text, "0123456789") >= length)
      pattern = rh_mix(pattern + rh_key_of_bytes(text, length, 0).low);
  }
  return pattern;
}

// Ray prints a pattern's lines until a second process has it too. Then it holds them back for five
// seconds, and prints the last with their number.
static void deduplicate(printer *p) {
  line *lines = p->lines.items;
  uint64_t *patterns;
  assert_ok(RH_NEW(&p->t->arena, patterns, p->lines.count));
  for (size_t i = 0; i < p->lines.count; i++)
    patterns[i] = pattern_of(lines[i].text);
  for (size_t i = 0; i < p->lines.count; i++) {
    line *last = NULL;
    int held = 0;
    for (size_t k = i + 1;
         patterns[i] && k < p->lines.count && lines[k].time < lines[i].time + 5 * SECOND; k++) {
      if (patterns[k] != patterns[i])
        continue;
      patterns[k] = 0;
      if (!held && lines[k].rank == lines[i].rank)
        continue;
      if (held++)
        last->text = NULL;
      last = &lines[k];
    }
    if (!last)
      continue;
    rh_string_builder text = {&p->t->arena};
    rh_append(&text, "%s%s", last->text,
              held > 1 ? rh_format(" [repeated %dx across cluster]", held).text : "");
    *last = (line){lines[i].time + 5 * SECOND, last->order, last->rank, .text = text.data};
  }
  qsort(lines, p->lines.count, sizeof *lines, compare_lines);
}

static rh_short_string path_of(const printer *p, int rank) {
  return rank < 0 ? rh_format("console.log")
         : p->s->layout == CONSOLE_BY_RANK || p->s->shares_names
             ? rh_format("worker-%d.log", rank)
             : rh_format("nccl.%s.%d.log", host_of(p, rank).text, process_of(p->j, p->s, rank));
}

static void add_files(const printer *p, folder *f) {
  for (int rank = -1; rank < p->j->size; rank++) {
    rh_string_builder text = {&p->t->arena};
    int64_t time = 0;
    for (const line *l = p->lines.items; l < p->lines.items + p->lines.count; l++) {
      const bool is_own =
          p->s->layout == CONSOLE_BY_RANK || (p->s->layout == NCCL_DEBUG_FILES && l->is_nccl);
      if (!l->text || rank != (is_own ? l->rank : -1))
        continue;
      if (p->s->is_deduplicated && l->rank >= 0)
        rh_append(&text, "(RayTrainWorker pid=%d) ", process_of(p->j, p->s, l->rank));
      rh_append(&text, "%s\n", l->text);
      time = l->time;
    }
    if (text.length)
      add_output(f,
                 (output){keep(p->t, path_of(p, rank)), text.data, text.length, rank, true, time});
  }
}

void add_logs(trial *t, const job *j, const setup *s, folder *f) {
  printer p = {t, j, s};
  const job_call *calls = j->ranks[0].calls;
  print(&p, j->start, 0, "", "training on %d GPUs", j->size);
  for (int i = 1; i < j->ranks[0].issued; i++)
    if (calls[i].step != calls[i - 1].step)
      print(&p, calls[i].issued, 0, "", "step %d loss 2.41", calls[i - 1].step);
  for (int rank = 0; rank < j->size; rank++) {
    if (s->has_info)
      print_info(&p, rank);
    if (s->has_watchdog && j->fault && !is_dead(j, rank))
      print_watchdog(&p, rank);
  }
  if (s->has_warnings && j->fault)
    print_errors(&p);
  qsort(p.lines.items, p.lines.count, sizeof(line), compare_lines);
  if (s->is_deduplicated)
    deduplicate(&p);
  add_files(&p, f);
}
