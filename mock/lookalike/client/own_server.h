// Starts a server for a program that does not run under `rehearse exec`.
#ifndef RH_MOCK_LOOKALIKE_CLIENT_OWN_SERVER_H
#define RH_MOCK_LOOKALIKE_CLIENT_OWN_SERVER_H

// The server is no child of this process, and ends with its last client. Returns 0 or an errno,
// which is EADDRINUSE if another has the address.
int rh_start_own_server(const char *address);

#endif
