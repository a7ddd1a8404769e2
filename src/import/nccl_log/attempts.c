// Tells a job's attempts apart. Processes that share a communicator are of one attempt, and an
// attempt is stale if a later one took one of its GPUs.
#include "base/paths.h"
#include "import/nccl_log/internal.h"

typedef struct rh_log_attempt {
  struct rh_log_attempt *merged; // into which, or NULL
  uint32_t size;                 // of its largest communicator; 0 with no init line
  uint32_t found;                // ranks of that size
  rh_nanoseconds oldest, newest; // of its files
  const rh_log_file *file;       // its only one, or NULL
  uint32_t first_line, last_line;
  bool is_measured;
  bool is_stale;
} attempt;

typedef struct finder {
  rh_logs *logs;
  rh_arena *arena;
  rh_map by_communicator;
  rh_map claims;
  rh_map holders; // the latest process on each GPU
  bool repeats_id;
  bool is_unsure; // of the order
} finder;

// The processes that were one rank of communicators of one id.
typedef struct claim {
  const rh_log_process *last;
  uint64_t count;
} claim;

typedef rh_status init_visitor(finder *f, rh_log_process *process, const rh_log_line *init);

static rh_status visit_inits(finder *f, init_visitor *visit) {
  for (size_t i = 0; i < f->logs->processes.count; i++) {
    rh_log_process *process = f->logs->processes.items[i];
    for (size_t p = 0; p < process->pieces.count; p++) {
      const rh_log_piece *piece = process->pieces.items[p];
      for (size_t r = 0; r < piece->records.count; r++)
        if (rh_log_record_is_root(&piece->records.items[r]))
          RH_TRY(visit(f, process, piece->records.items[r].line));
    }
  }
  return RH_OK;
}

static attempt *attempt_of(const rh_log_process *process) {
  attempt *a = process->attempt;
  for (; a->merged; a = a->merged)
    if (a->merged->merged)
      a->merged = a->merged->merged;
  return a;
}

static rh_key key_of_gpu(const rh_log_process *process, uint64_t bus) {
  return rh_key_with(rh_key_of_text(process->host), bus);
}

// Old releases log no id, and NCCL_COMM_ID repeats one, so a GPU's nth process is of the nth.
static rh_status merge(finder *f, rh_log_process *process, const rh_log_line *init) {
  const rh_key id = {init->id, init->size};
  claim *c;
  RH_TRY(RH_ENSURE(&f->claims, f->arena,
                   rh_key_with(rh_key_with(id, init->position), key_of_gpu(process, init->bus).low),
                   c));
  *c = (claim){process, c->count + (c->last != process)};
  f->repeats_id |= c->count > 1;
  const rh_log_process *peer = rh_map_get(&f->by_communicator, rh_key_with(id, c->count));
  attempt *own = attempt_of(process), *all = peer ? attempt_of(peer) : own;
  all->size = RH_MAX_OF(RH_MAX_OF(all->size, own->size), init->size);
  if (all != own)
    own->merged = all;
  return rh_map_put(&f->by_communicator, f->arena, rh_key_with(id, c->count), process);
}

static rh_status count_rank(finder *f, rh_log_process *process, const rh_log_line *init) {
  attempt *a = attempt_of(process);
  const rh_key rank = rh_key_of(a, init->position);
  a->found += init->size == a->size && !rh_map_get(&f->claims, rank);
  return init->size == a->size ? rh_map_put(&f->claims, f->arena, rank, a) : RH_OK;
}

static void measure(attempt *a, const rh_log_piece *piece) {
  const rh_nanoseconds modified = piece->file->modified;
  a->file = !a->is_measured || a->file == piece->file ? piece->file : NULL;
  a->oldest = a->is_measured ? RH_MIN_OF(a->oldest, modified) : modified;
  a->newest = RH_MAX_OF(a->newest, modified);
  a->first_line = a->is_measured ? RH_MIN_OF(a->first_line, piece->first_line) : piece->first_line;
  a->last_line = RH_MAX_OF(a->last_line, piece->last_line);
  a->is_measured = true;
}

static bool is_whole(const attempt *a) {
  return a->size && a->found == a->size;
}

// Gives 1 if all of the first attempt's files were written after the other's by `delay`, and -1
// for the opposite.
static int compare_files(const attempt *a, const attempt *b, rh_nanoseconds delay) {
  return (a->oldest - b->newest > delay) - (b->oldest - a->newest > delay);
}

// Names, process ids and close times can each mislead, so they vote.
static int guess_order(finder *f, const rh_log_process *p, const rh_log_process *q) {
  const rh_log_file *x = p->pieces.items[0]->file, *y = q->pieces.items[0]->file;
  const int by_time = compare_files(attempt_of(p), attempt_of(q), 0);
  const int length = rh_folder_length(x->path);
  const bool is_one_folder =
      length == rh_folder_length(y->path) && strncmp(x->path, y->path, (size_t)length) == 0;
  if (x->rotation.log.low == y->rotation.log.low && !x->rotation.order != !y->rotation.order)
    return RH_ORDER(x->rotation.order, y->rotation.order);
  if (by_time && is_one_folder)
    return by_time;
  // Containers have the same id in each attempt, and a folder's name alone is too little.
  f->is_unsure |= !by_time && !is_one_folder && p->id == q->id;
  const bool is_one_host = strcmp(p->host, q->host) == 0;
  const int by_name = is_one_host || !is_one_folder ? strverscmp(x->path, y->path) : 0;
  const int votes = by_time + RH_ORDER(by_name, 0) + (is_one_host ? RH_ORDER(p->id, q->id) : 0);
  f->is_unsure |= !votes;
  return votes ? votes : p->id > q->id ? 1 : -1;
}

// Where one process is read from a copy, the file that holds both still shows their order.
static void find_pieces_in_one_file(const rh_log_piece **x, const rh_log_piece **y) {
  const rh_log_writer *first = (*x)->writer, *second = (*y)->writer;
  for (size_t i = 0; (*x)->file != (*y)->file && i < first->pieces.count; i++) {
    const rh_log_piece *a = first->pieces.items[i];
    for (size_t k = 0; a->process == (*x)->process && k < second->pieces.count; k++) {
      const rh_log_piece *b = second->pieces.items[k];
      if (b->process == (*y)->process && a->file == b->file) {
        *x = a;
        *y = b;
        return;
      }
    }
  }
}

// Gives a positive number if the first process ran later, and 0 if both ran at once.
static int compare_processes(finder *f, const rh_log_process *p, const rh_log_process *q) {
  const rh_log_piece *x = p->pieces.items[0], *y = q->pieces.items[0];
  const rh_nanoseconds delay = attempt_of(p)->newest - attempt_of(q)->newest;
  if (x->file == y->file && x->first_line <= y->last_line && y->first_line <= x->last_line)
    return 0;
  if (x->time && y->time && x->time != y->time)
    return RH_ORDER(x->time, y->time);
  find_pieces_in_one_file(&x, &y);
  if (x->file == y->file && (x->last_line < y->first_line || y->last_line < x->first_line))
    return RH_ORDER(x->first_line, y->first_line);
  return delay >= RH_SURE_DELAY ? 1 : delay <= -RH_SURE_DELAY ? -1 : guess_order(f, p, q);
}

// Attempts on different GPUs could also be jobs that ran side by side, unless both lack ranks.
static int compare_apart(finder *f, const rh_log_process *p, const rh_log_process *q) {
  const attempt *a = attempt_of(p), *b = attempt_of(q);
  if (a->file && a->file == b->file)
    return (a->first_line > b->last_line) - (b->first_line > a->last_line);
  return is_whole(a) || is_whole(b) ? compare_files(a, b, RH_SURE_DELAY)
                                    : compare_processes(f, p, q);
}

typedef int comparison(finder *f, const rh_log_process *p, const rh_log_process *q);

static rh_status contend(finder *f, rh_key key, rh_log_process *process, comparison *compare) {
  const rh_log_process *holder = rh_map_get(&f->holders, key);
  if (holder && attempt_of(holder) == attempt_of(process))
    return RH_OK;
  const int order = holder ? compare(f, process, holder) : 0;
  if (order)
    attempt_of(order > 0 ? holder : process)->is_stale = true;
  return order < 0 ? RH_OK : rh_map_put(&f->holders, f->arena, key, process);
}

static rh_status take_gpu(finder *f, rh_log_process *process, const rh_log_line *init) {
  return contend(f, key_of_gpu(process, init->bus), process, compare_processes);
}

static rh_status take_device(finder *f, rh_log_process *process, const rh_log_line *init) {
  const attempt *a = attempt_of(process);
  return a->is_stale || !is_whole(a)
             ? RH_OK
             : rh_map_put(&f->holders, f->arena, key_of_gpu(process, ~(uint64_t)init->device),
                          process);
}

// A process with no init line is of another attempt if a whole one has its device.
static void place_without_init(finder *f, const rh_log_process *process) {
  const uint32_t device = process->pieces.items[0]->records.items[0].device;
  const rh_log_process *holder = rh_map_get(&f->holders, key_of_gpu(process, ~(uint64_t)device));
  const int order = holder ? compare_processes(f, process, holder) : 0;
  if (order)
    attempt_of(order > 0 ? holder : process)->is_stale = true;
}

static rh_status find_stale(finder *f) {
  rh_log_process **processes = f->logs->processes.items;
  const size_t count = f->logs->processes.count;
  for (size_t i = 0; i < count; i++)
    RH_TRY(RH_NEW(f->arena, processes[i]->attempt, 1));
  RH_TRY(visit_inits(f, merge));
  RH_TRY(visit_inits(f, count_rank));
  for (size_t i = 0; i < count; i++)
    for (size_t p = 0; p < processes[i]->pieces.count; p++)
      measure(attempt_of(processes[i]), processes[i]->pieces.items[p]);
  RH_TRY(visit_inits(f, take_gpu));
  for (size_t i = 0; i < count; i++) {
    const attempt *a = attempt_of(processes[i]);
    if (a == processes[i]->attempt && a->size > 1 && !a->is_stale)
      RH_TRY(contend(f, (rh_key){.low = a->size}, processes[i], compare_apart));
  }
  RH_TRY(visit_inits(f, take_device));
  for (size_t i = 0; i < count; i++)
    if (!attempt_of(processes[i])->size)
      place_without_init(f, processes[i]);
  return RH_OK;
}

static rh_short_string format_process(const rh_log_process *process) {
  const rh_log_piece *piece = process->pieces.items[0];
  return rh_one_line(rh_format("%s:%u", piece->file->path, piece->first_line).text);
}

rh_status rh_logs_find_attempts(rh_logs *logs) {
  finder f = {logs, logs->trace->arena};
  const rh_log_process *stale = NULL, *latest = NULL;
  size_t stale_count = 0;
  bool are_files_apart = true;
  RH_TRY(find_stale(&f));
  for (size_t i = 0; i < logs->processes.count; i++) {
    rh_log_process *process = logs->processes.items[i];
    const attempt *a = attempt_of(process);
    stale_count += process->is_stale = a->is_stale;
    stale = !stale && a->is_stale ? process : stale;
    latest = !latest && !a->is_stale ? process : latest;
    f.is_unsure |= !a->is_stale && (!a->size || (f.repeats_id && !is_whole(a)));
    are_files_apart &= a->file && is_whole(a);
  }
  if (!stale)
    return RH_OK;
  // The GPUs disagree on the order.
  for (size_t i = 0; !latest && i < logs->processes.count; i++)
    logs->processes.items[i]->is_stale = attempt_of(logs->processes.items[i]) != attempt_of(stale);
  rh_string_builder note = {.arena = f.arena};
  if ((logs->is_unsure = f.is_unsure || !latest)) {
    rh_append(&note, "the logs are of several attempts, and do not show which lines are of the "
                     "latest; give that one's files alone");
  } else {
    logs->trace->is_mixed = are_files_apart && attempt_of(stale)->file != attempt_of(latest)->file;
    rh_append(&note,
              "only the latest attempt counts, as at %s; %zu earlier process%s left out, as at %s",
              format_process(latest).text, stale_count, stale_count == 1 ? " is" : "es are",
              format_process(stale).text);
  }
  return rh_string_finish(&note, &logs->attempts_note);
}

// A line belongs to the process whose piece began last before it, or else to the file's first.
bool rh_log_line_is_stale(const rh_log_file *file, uint32_t line) {
  size_t low = 0;
  for (size_t high = file->pieces.count; low + 1 < high;) {
    const size_t middle = (low + high) / 2;
    *(file->pieces.items[middle]->first_line <= line ? &low : &high) = middle;
  }
  const rh_log_process *process = file->pieces.count ? file->pieces.items[low]->process : NULL;
  return process && process->is_stale;
}
