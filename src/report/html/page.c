#include "report/html/page.h"

#include "base/embedded_file.h"
#include "report/html/data.h"
#include "report/html/json.h"

extern const rh_embedded_file rh_page_styles[], rh_page_scripts[];

// Users' text is only ever data, which the scripts set as text. Should that fail, the policy still
// forbids every request, and any handler or style in an attribute.
static const char head[] =
    "<!DOCTYPE html>\n"
    "<html lang=\"en\">\n"
    "<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:;"
    " script-src 'nonce-rehearse'; style-src 'nonce-rehearse'; base-uri 'none';"
    " form-action 'none'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>rehearse report</title>\n"
    "<link rel=\"icon\" href=\"data:,\">\n";

static void add_files(rh_string_builder *text, const rh_embedded_file *files) {
  for (; files->name; files++)
    rh_append(text, "%s", files->text);
}

static rh_status add_page(rh_string_builder *text, const json_t *data, const char **finished) {
  rh_append(text, "%s<style nonce=\"rehearse\">\n", head);
  add_files(text, rh_page_styles);
  rh_append(text, "</style>\n<body>\n"
                  "<noscript>This report is drawn by a script. Open it in a browser that allows"
                  " JavaScript; it makes no request.</noscript>\n"
                  "<script type=\"application/json\" id=\"data\">");
  rh_page_add_json(text, data);
  rh_append(text, "</script>\n<script nonce=\"rehearse\">\n'use strict';\n");
  add_files(text, rh_page_scripts);
  rh_append(text, "</script>\n</body>\n</html>\n");
  return rh_string_finish(text, finished);
}

static json_t *summary_of(const json_t *data, size_t bytes) {
  return json_pack("{s:I, s:I, s:I, s:I, s:O}", "bytes", (json_int_t)bytes, "runs",
                   (json_int_t)json_array_size(json_object_get(data, "runs")), "timelines",
                   (json_int_t)json_object_size(json_object_get(data, "details")), "curves",
                   (json_int_t)json_array_size(json_object_get(data, "curves")), "left_out",
                   json_object_get(data, "left_out"));
}

rh_status rh_page_write(const rh_store *store, const char *const *selectors, size_t selector_count,
                        rh_arena *arena, const char **text, json_t **summary) {
  rh_string_builder page = {.arena = arena};
  RH_TRY(rh_store_begin_reading(store));
  json_t *data = json_object();
  rh_status status = rh_store_end(store, rh_page_fill(store, selectors, selector_count, data));
  if (!rh_failed(status))
    status = add_page(&page, data, text);
  if (!rh_failed(status))
    status = rh_allocated(*summary = summary_of(data, page.length));
  json_decref(data);
  return status;
}
