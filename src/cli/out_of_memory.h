// Makes the program fail cleanly when memory runs out or a file reaches its size limit.
#ifndef RH_CLI_OUT_OF_MEMORY_H
#define RH_CLI_OUT_OF_MEMORY_H

// Call it first. A file that reaches `ulimit -f` then fails as on a full disk, and the program ends
// with a message and RH_EXIT_FAILED when there is no memory for JSON.
void rh_handle_exhausted_resources(void);

#endif
