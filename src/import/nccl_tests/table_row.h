// Gathers a row of an nccl-tests table, which is printed in pieces that other output can separate.
#ifndef RH_IMPORT_NCCL_TESTS_TABLE_ROW_H
#define RH_IMPORT_NCCL_TESTS_TABLE_ROW_H

#include "import/nccl_tests/raw_sweep.h"
#include "import/nccl_tests/tokens.h"

enum {
  RH_MOST_FIELDS = 64
};

// The columns of a table. A zeroed layout is that of a table without a heading.
typedef struct rh_table_layout {
  size_t leading; // unknown columns before the first time
  size_t width;   // of one half
  size_t algbw;   // these three count from the half's time
  size_t busbw;
  size_t check;
  bool has_root;
  bool has_largest_error; // in place of a count of wrong elements
  bool is_in_place_only;
} rh_table_layout;

typedef struct rh_table_row {
  rh_measured_row row; // its line is 0 if none is being gathered
  double fields[RH_MOST_FIELDS];
  size_t count;
  size_t on_first_line;
  bool has_root_field;
} rh_table_row;

// False, leaving both as they are, unless the line is a heading.
bool rh_table_read_heading(const rh_line *line, rh_table_layout *layout, rh_raw_sweep *raw);

// False, with RH_TYPE_COUNT, unless the word names a type.
bool rh_table_read_type(const char *word, rh_type *type);

// The op that the word names, as the same pointer each time; or NULL.
const char *rh_table_op_in(const char *word);

// Where in the line a row starts, or SIZE_MAX.
size_t rh_table_row_find(const rh_line *line);

// `end` is where NCCL's log takes the line over.
void rh_table_row_start(rh_table_row *row, const rh_table_layout *layout, const rh_line *line,
                        size_t start, size_t end);

// Takes the line's numbers, if they are the row's next.
void rh_table_row_continue(rh_table_row *row, const rh_table_layout *layout, const rh_line *line,
                           size_t end, bool is_cpu_time);

// Adds the row to the sweep, or counts it as lost.
rh_status rh_table_row_finish(rh_table_row *row, const rh_table_layout *layout, rh_arena *arena,
                              rh_raw_sweep *raw);

#endif
