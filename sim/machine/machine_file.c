#include "sim/machine/machine_file.h"

#include "runtime/context/context.h"

// Byte order marks and the zeros of UTF-16 can come first. YAML's merge key is `<<`.
static bool is_xml(const rh_document *document) {
  size_t i = 0;
  while (i < document->size && strchr(" \t\r\n\xef\xbb\xbf\xfe\xff", document->source[i]))
    i++;
  return i < document->size && document->source[i] == '<' && document->source[i + 1] != '<';
}

// The file is read only once, since it may be a pipe.
rh_status rh_machine_file_read(const rh_context *context, const char *path, rh_document *document) {
  const rh_status status = rh_document_read(document, path);
  if (!is_xml(document))
    return status;
  rh_status_free(status);
  if (!context->machine_from_xml)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s: this is XML; 'rehearse import' makes a machine file of NCCL's topology",
                   path);
  const char *yaml;
  RH_TRY(
      context->machine_from_xml(&document->arena, path, document->source, document->size, &yaml));
  *document = (rh_document){document->arena};
  return rh_document_parse(document, path, yaml, strlen(yaml));
}
