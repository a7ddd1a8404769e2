#include "runtime/fill.h"

#include <inttypes.h>

#include "base/element.h"
#include "host/bytes.h"
#include "host/loops.h"

typedef struct filling {
  const rh_loops *loops;
  const rh_value_reader *reader;
  rh_type type;
  char *destination;
  _Atomic uint64_t first_fault;
} filling;

static rh_status store(rh_value_reader *reader, uint64_t index, rh_type type, void *element) {
  rh_number number;
  RH_TRY(rh_value_reader_get(reader, index, &number));
  if (!rh_element_store(type, element, 0, number))
    return RH_FAIL(RH_OUT_OF_RANGE, "element %" PRIu64 " is to be %s, which %s cannot hold",
                   reader->offset + index, rh_number_phrase(number, 17).text, rh_type_name(type));
  return RH_OK;
}

rh_status rh_fill_try(const rh_fill *fill, rh_type type, const rh_region *region) {
  rh_value_reader reader;
  rh_element element;
  RH_TRY(rh_value_reader_open(&reader, fill, region));
  for (uint64_t i = 0; i < (reader.list ? region->count : RH_LESSER(region->count, 1)); i++)
    RH_TRY(store(&reader, i, type, &element));
  return RH_OK;
}

static void fill_part(void *job, uint64_t first, uint64_t count) {
  filling *f = job;
  const size_t size = rh_type_size(f->type);
  rh_value_reader reader = *f->reader;
  for (uint64_t at = first; at < first + count; at += RH_BATCH) {
    const uint64_t end = RH_LESSER(at + RH_BATCH, first + count);
    rh_batch batch;
    if (end - at == RH_BATCH && rh_value_reader_get_batch(&reader, f->loops, at, &batch) &&
        f->loops->store(f->type, &batch, f->destination + at * size))
      continue;
    for (uint64_t i = at; i < end; i++) {
      const rh_status status = store(&reader, i, f->type, f->destination + i * size);
      if (rh_failed(status)) {
        rh_status_free(status);
        rh_lower(&f->first_fault, i);
        return;
      }
    }
  }
}

rh_status rh_fill_write_on(rh_cpu *cpu, const rh_fill *fill, rh_type type, const rh_region *region,
                           void *destination) {
  rh_value_reader reader;
  rh_element element;
  RH_TRY(rh_value_reader_open(&reader, fill, region));
  if (rh_value_reader_is_uniform(&reader) && region->count) {
    RH_TRY(store(&reader, 0, type, &element));
    rh_repeat_element(cpu, destination, &element, rh_type_size(type), region->count);
    return RH_OK;
  }
  filling f = {rh_cpu_loops(cpu), &reader, type, destination, region->count};
  rh_cpu_share(cpu, fill_part, &f, region->count, rh_grain_of(RH_COST_OF_VALUE));
  // Only the first fault is reported, so the message does not depend on the threads.
  return f.first_fault < region->count ? store(&reader, f.first_fault, type, &element) : RH_OK;
}

rh_status rh_fill_write(const rh_fill *fill, rh_type type, const rh_region *region,
                        void *destination) {
  return rh_fill_write_on(NULL, fill, type, region, destination);
}
