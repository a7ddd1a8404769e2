# What `cpack` needs to make a Debian package of all that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_VERSION ${version})
set(CPACK_PACKAGE_CONTACT "rehearse <nobody@rehearse.invalid>" CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "finds GPU collectives that hang, corrupt data or run slowly")
set(CPACK_PACKAGE_DESCRIPTION [[
Runs a job's collectives on a mock with real values, in a simulator, through
MPI or through NCCL, and records every outcome in SQLite. This package has the
program, the C libraries with their headers, examples and the manual.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libyaml-dev, libxxhash-dev") # to link the static library

set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/deb_depends.cmake)
# The database's SQL needs a later SQLite than the program's symbols do.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libsqlite3-0 (>= ${oldest_sqlite})")
# Only one backend loads MPI.
if(TARGET openmpi_module)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openmpi-bin)
endif()

# The shlibs that CPack would write offer the look-alike to other packages as NCCL and CUDA.
file(WRITE ${staging}/shlibs "librehearse ${abi_version} rehearse (>= ${version})\n"
                             "librehearse-tools ${abi_version} rehearse (>= ${version})\n")
file(WRITE ${staging}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${staging}/shlibs ${staging}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
