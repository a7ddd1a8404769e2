// What the parts of the scenario reader share. Each maps one top-level key onto calls of job.h,
// which does the checking, and gives what that refuses its place in the file.
#ifndef RH_SCENARIO_READER_H
#define RH_SCENARIO_READER_H

#include "runtime/job/job.h"
#include "scenario/scenario.h"

typedef struct rh_reader {
  const rh_document *document;
  const rh_node *root;
  rh_job *job;
  rh_arena scratch;
} rh_reader;

// Like RH_TRY, for a call that was handed texts under `node`.
#define RH_TRY_AT(reader, node, call) RH_TRY(rh_document_locate((reader)->document, (node), (call)))

rh_status rh_read_devices(rh_reader *reader);
rh_status rh_check_size_limits(const rh_reader *reader, uint32_t device_count);
rh_status rh_read_cliques(rh_reader *reader);
rh_status rh_read_buffers(rh_reader *reader);
rh_status rh_read_programs(rh_reader *reader);
rh_status rh_read_conditions(const rh_reader *reader);
rh_status rh_read_expectations(rh_reader *reader);
rh_status rh_read_thunks(rh_reader *reader, const rh_node *list, rh_block *block);

rh_status rh_read_node_whole(const rh_reader *reader, const rh_node *node, rh_integer_range span,
                             uint32_t *value);

// A list of single values, or one of them alone.
rh_status rh_read_texts(rh_reader *reader, const rh_node *node, const char *what, rh_texts *texts);

rh_status rh_read_values(rh_reader *reader, const rh_node *node, rh_values_spec *values);

// Whether an expected buffer's entry is a list of `{equals, where}`, and not one of values.
bool rh_has_cases(const rh_node *entry);

// Leaves `*index` as it is if `node` is NULL.
rh_status rh_read_choice(const rh_reader *reader, const rh_node *node, const char *what,
                         const char *const *choices, size_t count, size_t *index);

#endif
