// A text file that the build has put into the program: see rehearse_embed in CMakeLists.txt.
#ifndef RH_BASE_EMBEDDED_FILE_H
#define RH_BASE_EMBEDDED_FILE_H

typedef struct rh_embedded_file {
  const char *name; // without folder or ending
  const char *text;
} rh_embedded_file;

#endif
