// Runs the program as a user would, in a folder of the test's own.
#ifndef TESTS_SUPPORT_SHELL_H
#define TESTS_SUPPORT_SHELL_H

#include <jansson.h>

#include "support/check.h"

// A test that starts in an empty folder, which is removed afterwards.
#define shell_test(test) \
  cmocka_unit_test_setup_teardown(test, enter_scratch_folder, leave_scratch_folder)

int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);

void write_file(const char *path, const char *text);

// For other projects' files, which lie in ../shared and not in the checkout.
void skip_without_shared(const char *path);

// Valid until the test ends.
typedef struct reply {
  int status;
  const char *out;
  const char *err;
} reply;

// Runs a line of sh, in which `rehearse` is the program that was built and $SOURCE is the checkout.
reply shell(const char *format, ...) RH_PRINTF(1, 2);

// The same, and the test fails unless it exits with `status`.
reply shell_expecting(int status, const char *format, ...) RH_PRINTF(2, 3);

// An array of the objects that it printed, one a line. Valid until the test ends.
json_t *json_lines(reply printed);

#endif
