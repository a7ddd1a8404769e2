#include "mock/lookalike/shared_memory.h"

#include <sys/mman.h>
#include <unistd.h>

// Loaders, allocators and AddressSanitizer all leave this part of an address space alone.
#define FIRST_ADDRESS ((uintptr_t)(UINT64_C(1) << 45))

enum {
  SMALLEST_CLASS = 8,
  SMALLEST_MAPPING = 1 << 20,
  FIRST_STEP = 64 << 20,
  MOST_ATTEMPTS = 16
};

static void *map_at(uintptr_t hint, size_t bytes, int file) {
  void *address;
  memcpy(&address, &hint, sizeof address);
  return mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

// Where the client has something else, the kernel chooses, and then ever lower addresses are tried.
static char *map_in_both(rh_lookalike *state, size_t bytes, int file) {
  uintptr_t hint = FIRST_ADDRESS + state->mapped_bytes;
  state->mapped_bytes += bytes;
  for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    char *start = map_at(hint, bytes, file);
    if (start == MAP_FAILED)
      return NULL;
    if (rh_give_order(state, (rh_order){RH_ORDER_MAP, .value = bytes, .address = start}, file))
      return start;
    munmap(start, bytes);
    hint = attempt ? (uintptr_t)start - bytes - ((uintptr_t)FIRST_STEP << attempt) : 0;
  }
  return NULL;
}

static char *add_mapping(rh_lookalike *state, size_t bytes) {
  const int file = memfd_create("rehearse", MFD_CLOEXEC);
  if (file < 0)
    return NULL;
  char *start = ftruncate(file, (off_t)bytes) == 0 ? map_in_both(state, bytes, file) : NULL;
  close(file);
  if (start)
    RH_CHECK_OR_EXIT(
        state, RH_PUSH(&state->arena, rh_this_process()->mappings, (rh_mapping){start, bytes}));
  return start;
}

char *rh_shared_memory_take(rh_lookalike *state, size_t bytes) {
  const uint8_t class = rh_size_class(bytes, SMALLEST_CLASS);
  assert(class < RH_SIZE_CLASSES);
  const size_t size = (size_t)1 << class;
  rh_spare_memory *spare = &rh_this_process()->spares[class];
  if (spare->freed.count)
    return spare->freed.items[--spare->freed.count];
  if (!spare->left) {
    char *start = add_mapping(state, RH_MAX_OF(size, SMALLEST_MAPPING));
    if (!start)
      return NULL;
    spare->next = start;
    spare->left = RH_MAX_OF(size, SMALLEST_MAPPING);
  }
  spare->left -= size;
  spare->next += size;
  return spare->next - size;
}

void rh_shared_memory_give(rh_lookalike *state, rh_client_process *process, char *start,
                           size_t bytes) {
  const uint8_t class = rh_size_class(bytes, SMALLEST_CLASS);
  if (bytes > SMALLEST_MAPPING)
    madvise(start, (size_t)1 << class, MADV_REMOVE);
  RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, process->spares[class].freed, start));
}

void rh_shared_memory_release(rh_client_process *process) {
  assert(process->is_gone && rh_process_is_idle(process));
  for (size_t i = 0; i < process->mappings.count; i++)
    munmap(process->mappings.items[i].start, process->mappings.items[i].bytes);
  process->mappings.count = 0;
}
