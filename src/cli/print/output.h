// All that the program prints goes through here, so that a name cannot steer the terminal or forge
// a line. Only a format's own line ends are kept; what else could steer comes out as \x1b, \n and
// the like.
#ifndef RH_CLI_PRINT_OUTPUT_H
#define RH_CLI_PRINT_OUTPUT_H

#include "store/json.h"

// Decides whether to use colour. Output before this call has none.
void rh_output_start(bool is_json);

// Fails, once, if some output was lost.
rh_status rh_output_flush(void);

// Until this is called with NULL, text for standard output goes to `text`, with no colour.
void rh_output_capture(rh_string_builder *text);

typedef void rh_printer(const char *format, ...) RH_PRINTF(1, 2);

void rh_print(const char *format, ...) RH_PRINTF(1, 2);
void rh_print_error(const char *format, ...) RH_PRINTF(1, 2);

// Prints text for a program to read. It is not escaped, unless standard output is a terminal.
void rh_print_data(const char *text, bool keeps_lines);

// Prints spaces and tabs as they are.
void rh_print_blanks(const char *blanks);

// Prints a message whose further lines are indented, such as a finding's, and ends its last line.
void rh_print_message(rh_printer *print, const char *message);

typedef enum rh_style {
  RH_PLAIN,
  RH_HEADING,
  RH_GOOD,
  RH_BAD,
  RH_DOUBTFUL,
} rh_style;

void rh_print_styled(rh_style style, const char *text);

// Prints the JSON on a line of its own.
void rh_print_json(const json_t *json);

#endif
