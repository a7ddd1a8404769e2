#include "import/gpu_name.h"

#include <string.h>
#include <strings.h>

#include "base/arena.h"

static const char *without_brand(const char *name) {
  static const char *const brands[] = {"NVIDIA ", "Tesla "};
  for (size_t i = 0; i < RH_LENGTH(brands); i++)
    if (strncasecmp(name, brands[i], strlen(brands[i])) == 0)
      name += strlen(brands[i]);
  return name;
}

bool rh_is_same_gpu_model(const char *a, const char *b) {
  return strcasecmp(without_brand(a), without_brand(b)) == 0;
}

static bool starts_with_words(const char *text, const char *words) {
  const size_t length = strlen(words);
  return strncasecmp(text, words, length) == 0 && (!text[length] || text[length] == ' ');
}

bool rh_may_be_same_gpu_model(const char *a, const char *b) {
  return starts_with_words(a, b) || starts_with_words(b, a) || rh_is_same_gpu_model(a, b);
}
