#include "allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <stdlib.h>
#include <string.h>

// The allocator beneath is AddressSanitizer's if it is there, or else the C library's.
#define BENEATH(result, name, ...)                                                            \
  result sanitizer_##name(__VA_ARGS__) __asm__("__interceptor_" #name) __attribute__((weak)); \
  result library_##name(__VA_ARGS__) __asm__("__libc_" #name)
#define PASS_ON(name, ...) (sanitizer_##name ? sanitizer_##name : library_##name)(__VA_ARGS__)

BENEATH(void *, malloc, size_t size);
BENEATH(void *, calloc, size_t count, size_t size);
BENEATH(void *, realloc, void *old, size_t size);
BENEATH(void *, memalign, size_t alignment, size_t size);
BENEATH(void, free, void *memory);

volatile allocator_state allocator;

// libarchive ends the process when some of its allocations fail, so none of them does.
static bool is_inside_libarchive(void) {
  void *frames[16];
  const int count = backtrace(frames, sizeof frames / sizeof *frames);
  Dl_info place;
  for (int i = 0; i < count; i++)
    if (dladdr(frames[i], &place) && strstr(place.dli_fname, "libarchive"))
      return true;
  return false;
}

void pause_leak_check(void) __asm__("__lsan_disable") __attribute__((weak));
void resume_leak_check(void) __asm__("__lsan_enable") __attribute__((weak));

// The first backtrace loads a library, which must not count as the test's own allocations. The
// loader keeps some of that memory, and LeakSanitizer cannot tell whose it is through this malloc.
__attribute__((constructor)) static void load_unwinder(void) {
  if (pause_leak_check)
    pause_leak_check();
  is_inside_libarchive();
  if (resume_leak_check)
    resume_leak_check();
}

static bool fails(void) {
  if (!allocator.is_counting || ++allocator.count != allocator.failing || is_inside_libarchive())
    return false;
  errno = ENOMEM;
  return true;
}

static void *counted(void *memory) {
  allocator.live += memory != NULL;
  return memory;
}

// The names of the parameters in the C library's headers are reserved.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *malloc(size_t size) {
  return fails() ? NULL : counted(PASS_ON(malloc, size));
}

void *calloc(size_t count, size_t size) {
  return fails() ? NULL : counted(PASS_ON(calloc, count, size));
}

void *realloc(void *old, size_t size) {
  if (!old)
    return malloc(size);
  return fails() ? NULL : PASS_ON(realloc, old, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
  return fails() ? NULL : counted(PASS_ON(memalign, alignment, size));
}

void free(void *memory) {
  allocator.live -= memory != NULL;
  PASS_ON(free, memory);
}

// AddressSanitizer's own versions of these would go around `malloc`.
char *strndup(const char *text, size_t most) {
  const size_t length = strnlen(text, most);
  char *copy = calloc(length + 1, 1);
  return copy ? memcpy(copy, text, length) : NULL;
}

char *strdup(const char *text) {
  return strndup(text, strlen(text));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
