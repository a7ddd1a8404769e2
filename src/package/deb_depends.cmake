# Read by `cpack`. Depends is what dpkg-shlibdeps finds, with two corrections.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

find_program(shlibdeps dpkg-shlibdeps)
if(NOT shlibdeps)
  message(FATAL_ERROR "Making a .deb needs dpkg-shlibdeps; install dpkg-dev")
endif()

# The database's SQL needs a later SQLite than the program's symbols do. CPack has no variable for
# the tool's options, but takes a command with them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libsqlite3-0 (>= ${CPACK_REHEARSE_SQLITE_VERSION})")
set(SHLIBDEPS_EXECUTABLE ${shlibdeps} -xlibsqlite3-0)

# Only one backend loads MPI. One that is in no package adds nothing to Depends anyway.
if(CPACK_REHEARSE_MPI_LIBRARY)
  execute_process(COMMAND dpkg-query --search ${CPACK_REHEARSE_MPI_LIBRARY}
                  OUTPUT_VARIABLE owner ERROR_QUIET)
endif()
if(owner MATCHES "^[^:]+")
  list(APPEND SHLIBDEPS_EXECUTABLE -x${CMAKE_MATCH_0})
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ${CMAKE_MATCH_0})
  if(owner MATCHES "openmpi")
    string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", openmpi-bin")
  endif()
endif()
