#include "import/journal/job.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "import/input_file.h"
#include "import/journal/ordering.h"
#include "runtime/thunks/classes.h"

typedef struct racing_tensor {
  uint32_t number;
  bool is_typed;
  rh_type type;
} racing_tensor;

typedef struct condenser {
  rh_journal_job *job;
  rh_arena *scratch;
  rh_journal journal;
  rh_map tensors;
  rh_launch_list launches;
} condenser;

// Returns NULL if memory has run out. Objects of different sizes never meet.
static const void *intern(rh_journal_job *job, const void *object, size_t size) {
  void *kept =
      rh_map_ensure(&job->interned, job->names.arena, rh_key_of_bytes(object, size, 0), size);
  return kept ? memcpy(kept, object, size) : NULL;
}

// A buffer has one type, which is that of the first call that races on it.
static rh_status find_racing_tensors(condenser *c) {
  for (size_t e = 0; e < c->journal.entries.count; e++) {
    const rh_journal_entry *entry = &c->journal.entries.items[e];
    for (uint32_t i = 0; i < entry->access_count; i++) {
      const rh_journal_access *access = &c->journal.accesses.items[entry->first_access + i];
      racing_tensor *tensor;
      if (!access->races)
        continue;
      RH_TRY(RH_ENSURE(&c->tensors, c->scratch, rh_key_of(c, access->storage), tensor));
      if (!tensor->number)
        *tensor = (racing_tensor){c->tensors.count, .type = RH_U8};
      if (!tensor->is_typed && rh_communicates(entry->op.kind))
        *tensor = (racing_tensor){tensor->number, true, entry->op.elements};
    }
  }
  return RH_OK;
}

static rh_status add_uses(condenser *c, rh_journal_entry *entry) {
  for (uint32_t i = entry->access_count; i--;) {
    const rh_journal_access *access = &c->journal.accesses.items[entry->first_access + i];
    if (!access->races)
      continue;
    const racing_tensor *tensor = rh_map_get(&c->tensors, rh_key_of(c, access->storage));
    const uint64_t size = rh_type_size(tensor->type);
    rh_racing_use use = {NULL,         access->low / size, (access->high + size - 1) / size,
                         tensor->type, access->writes,     entry->op.uses};
    RH_TRY(rh_journal_intern(
        &c->job->names, rh_format("tensor%u_%s", tensor->number, rh_type_name(tensor->type)).text,
        &use.buffer));
    RH_TRY(rh_allocated(entry->op.uses = intern(c->job, &use, sizeof use)));
  }
  return RH_OK;
}

static bool only_moves_bytes(const rh_journal_op *op) {
  return op->kind == RH_THUNK_COMPUTE && !op->shape && !op->sizes[RH_SIZE_FLOPS] && !op->uses;
}

// Kernels of one line that only move bytes become so many of their mean size.
static void absorb_kernels(rh_journal_entry *first, const rh_journal_entry *end) {
  rh_journal_op *op = &first->op;
  double bytes = (double)op->sizes[RH_SIZE_BYTES];
  uint64_t times = 1;
  for (rh_journal_entry *next = first + 1; next < end; next++) {
    if (next->is_needless)
      continue;
    if (!only_moves_bytes(&next->op) || next->op.source != op->source ||
        next->op.stream != op->stream)
      break;
    bytes += (double)next->op.sizes[RH_SIZE_BYTES];
    times++;
    op->name = next->op.name == op->name ? op->name : NULL;
    next->is_needless = true;
  }
  op->sizes[RH_SIZE_BYTES] = (uint64_t)(bytes / (double)times);
  op->sizes[RH_SIZE_TIMES] = times;
}

// Ranks that split a group acquire their children after different splits, each of which is a
// barrier. They are alike if all do so after the last.
static void delay_acquires(rh_journal_entry *entries, size_t count) {
  for (size_t i = 0, first = 0; i < count; i++) {
    if (entries[i].op.kind == RH_THUNK_BARRIER) {
      const rh_journal_entry barrier = entries[i];
      memmove(entries + first + 1, entries + first, (i - first) * sizeof *entries);
      entries[first++] = barrier;
    } else if (entries[i].op.kind != RH_THUNK_ACQUIRE || !first ||
               entries[first - 1].op.kind != RH_THUNK_BARRIER) {
      first = i + 1;
    }
  }
}

// A call acquires its clique by itself.
static bool is_implied(const rh_journal_op *op, const rh_journal_op *next) {
  return next && op->kind == RH_THUNK_ACQUIRE && rh_communicates(next->kind) &&
         next->group == op->group;
}

// The list is built from its end, since a call of a group points to the next.
static rh_status list_launches(condenser *c) {
  rh_journal_entry *entries = c->journal.entries.items;
  const size_t count = c->journal.entries.count;
  for (size_t i = 0; i < count; i++) {
    RH_TRY(add_uses(c, &entries[i]));
    entries[i].is_needless |= entries[i].is_on_host && !entries[i].op.uses;
  }
  delay_acquires(entries, count);
  for (size_t i = 0; i < count; i++)
    if (!entries[i].is_needless && only_moves_bytes(&entries[i].op))
      absorb_kernels(&entries[i], entries + count);
  RH_TRY(RH_NEW(c->scratch, c->launches.items, count));
  c->launches.items += count;
  for (size_t i = count; i--;) {
    const rh_journal_op *op;
    if (entries[i].is_needless ||
        is_implied(&entries[i].op, c->launches.count ? *c->launches.items : NULL))
      continue;
    RH_TRY(rh_allocated(op = intern(c->job, &entries[i].op, sizeof *op)));
    if (entries[i].joins_group) {
      entries[i - 1].op.next = op;
    } else {
      *--c->launches.items = op;
      c->launches.count++;
    }
  }
  return RH_OK;
}

static rh_status keep_rank(condenser *c, rh_journal_rank *rank) {
  rh_arena *arena = c->job->names.arena;
  const size_t size = c->launches.count * sizeof *c->launches.items;
  rh_launch_list *list;
  rh_membership *groups;
  RH_TRY(RH_ENSURE(&c->job->interned, arena, rh_key_of_bytes(c->launches.items, size, 1), list));
  if (!list->items) {
    RH_TRY(RH_NEW(arena, list->items, c->launches.count));
    memcpy(list->items, c->launches.items, size);
    list->count = c->launches.count;
  }
  RH_TRY(RH_NEW(arena, groups, c->journal.groups.count));
  for (size_t i = 0; i < c->journal.groups.count; i++)
    groups[i] = c->journal.groups.items[i];
  *rank = (rh_journal_rank){list, groups, c->journal.groups.count, c->journal.memory,
                            c->journal.world_size};
  return RH_OK;
}

static rh_status keep_remark(rh_journal_job *job, uint32_t rank, const rh_remark *remark) {
  const uint64_t fields[] = {remark->kind, (uintptr_t)remark->source, (uintptr_t)remark->text};
  rh_shared_remark *shared;
  RH_TRY(RH_ENSURE(&job->interned, job->names.arena, rh_key_of_bytes(fields, sizeof fields, 2),
                   shared));
  if (!shared->ranks.count)
    RH_TRY(RH_PUSH(job->names.arena, job->remarks, shared));
  shared->remark = *remark;
  return RH_PUSH(job->names.arena, shared->ranks, (rh_device_id){(int32_t)rank});
}

static rh_status add(condenser *c, uint32_t rank, FILE *file) {
  rh_journal_job *job = c->job;
  RH_TRY(rh_journal_read(&job->names, c->scratch, file, &c->journal));
  while (job->ranks.count <= rank)
    RH_TRY(RH_PUSH(job->names.arena, job->ranks, (rh_journal_rank){0}));
  RH_TRY(rh_journal_find_order(&job->names, c->scratch, &c->journal));
  RH_TRY(find_racing_tensors(c));
  RH_TRY(list_launches(c));
  for (size_t i = 0; i < c->journal.remarks.count; i++)
    RH_TRY(keep_remark(job, rank, &c->journal.remarks.items[i]));
  return keep_rank(c, &job->ranks.items[rank]);
}

rh_status rh_journal_job_add(rh_journal_job *job, uint32_t rank, FILE *journal) {
  rh_arena scratch = {0};
  const rh_status status = add(&(condenser){job, &scratch}, rank, journal);
  rh_arena_free(&scratch);
  return rh_failed(status) ? RH_PREFIX(status, "rank %u: ", rank) : RH_OK;
}

static rh_status collect(rh_journal_job *job, DIR *folder, const char *name) {
  char *end;
  const unsigned long rank = strtoul(name, &end, 10);
  if (end == name || *end || rank >= RH_MAX_DEVICES)
    return RH_OK;
  const int descriptor = openat(dirfd(folder), name, O_RDONLY | O_CLOEXEC);
  FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
  if (!file)
    return rh_input_failure("a rank's journal", errno);
  unlinkat(dirfd(folder), name, 0);
  const rh_status status = rh_journal_job_add(job, (uint32_t)rank, file);
  fclose(file);
  return status;
}

rh_status rh_journal_job_collect(rh_journal_job *job, const char *folder) {
  DIR *opened = opendir(folder);
  if (!opened)
    return rh_input_failure(folder, errno);
  rh_status status = RH_OK;
  for (const struct dirent *file; !rh_failed(status) && (file = readdir(opened));)
    status = collect(job, opened, file->d_name);
  closedir(opened);
  return status;
}
