// The JSON that a page carries: reading it from the store, and writing it so that it stays data.
#ifndef RH_REPORT_HTML_JSON_H
#define RH_REPORT_HTML_JSON_H

#include "base/text.h"
#include "store/statement.h"

// Sets `key` to the rows of `sql`, whose ?1 is `parameter`. A column that holds JSON is parsed;
// `machine` becomes its name and `is_beyond_scale`; `ranges` becomes `devices`, in words.
rh_status rh_page_select(const rh_store *store, const char *sql, const char *parameter,
                         json_t *object, const char *key);

// Appends JSON with every '<' escaped, so that nothing in it can end the element that holds it.
void rh_page_add_json(rh_string_builder *text, const json_t *json);

// Gives the number of bytes that rh_page_add_json would append.
size_t rh_page_size(const json_t *json);

// Drops the items that do not fit in `room`, and returns the size of the others.
size_t rh_page_trim(json_t *array, size_t room);

#endif
