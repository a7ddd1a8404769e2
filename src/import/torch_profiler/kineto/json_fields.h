// Streams a trace's JSON, and hands over the few fields of each object that the importer reads.
#ifndef RH_IMPORT_TORCH_PROFILER_KINETO_JSON_FIELDS_H
#define RH_IMPORT_TORCH_PROFILER_KINETO_JSON_FIELDS_H

#include "import/archive.h"

typedef enum rh_kineto_object {
  RH_KINETO_TRACE, // with its `distributedInfo`; it comes last
  RH_KINETO_EVENT, // with its `args`
  RH_KINETO_GROUP, // of `pg_config`
  RH_KINETO_DEVICE,
} rh_kineto_object;

typedef enum rh_kineto_field {
  RH_FIELD_BASE_TIME,
  RH_FIELD_HOST_NAME,
  RH_FIELD_OWN_RANK,
  RH_FIELD_WORLD_SIZE,
  RH_FIELD_NCCL_VERSION,

  RH_FIELD_PHASE,
  RH_FIELD_CATEGORY,
  RH_FIELD_NAME,
  RH_FIELD_THREAD,
  RH_FIELD_TIME,
  RH_FIELD_DURATION,
  RH_FIELD_DEVICE,
  RH_FIELD_STREAM,
  RH_FIELD_CORRELATION,
  RH_FIELD_AWAITED_STREAM,
  RH_FIELD_AWAITED_RECORD,
  RH_FIELD_INPUT_DIMS,
  RH_FIELD_INPUT_TYPE,
  RH_FIELD_COLLECTIVE,
  RH_FIELD_IN_COUNT,
  RH_FIELD_OUT_COUNT,
  RH_FIELD_TYPE,
  RH_FIELD_IN_SPLITS,
  RH_FIELD_GROUP_SIZE,
  RH_FIELD_GROUP_NAME,
  RH_FIELD_GROUP_DESCRIPTION,
  RH_FIELD_GROUP_RANKS,
  RH_FIELD_FIRST_RANK,
  RH_FIELD_RANK_STRIDE,
  RH_FIELD_ROOT,
  RH_FIELD_PEER,
  RH_FIELD_SEQUENCE,
  RH_FIELD_COUNT,
} rh_kineto_field;

// Each field is a text, since Kineto writes a number or a list now as such and now as a string.
// A list is written "[1,2,]". An absent field is empty.
typedef struct rh_kineto_fields {
  const char *texts[RH_FIELD_COUNT];
} rh_kineto_fields;

// A failure's message gets the place in the file put in front.
typedef rh_status rh_kineto_visitor(void *state, rh_kineto_object object,
                                    const rh_kineto_fields *fields);

// Whether `text`, the start of a file, is that of a trace.
bool rh_kineto_recognise(const char *text);

rh_status rh_kineto_read(rh_archive_member *member, rh_kineto_visitor *visit, void *state);

#endif
