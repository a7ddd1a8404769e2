# Read by `cpack`, which has no setting to leave a file or a package out of its search for Depends.
find_program(shlibdeps dpkg-shlibdeps)
if(CPACK_GENERATOR STREQUAL "DEB" AND NOT shlibdeps)
  message(FATAL_ERROR "Making a .deb needs dpkg-shlibdeps; install dpkg-dev")
endif()
set(SHLIBDEPS_EXECUTABLE ${CMAKE_CURRENT_LIST_DIR}/shlibdeps)
