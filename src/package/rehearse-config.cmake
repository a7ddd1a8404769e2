# Defines rehearse::rehearse, the shared library, and rehearse::static. If the program was installed,
# it also defines rehearse::tools and rehearse::tools_static.
# By the real path, since a prefix worked out from /lib, a link to /usr/lib, would have no headers.
get_filename_component(rehearse_TARGETS "${CMAKE_CURRENT_LIST_DIR}/rehearse-targets.cmake" REALPATH)
include("${rehearse_TARGETS}")
unset(rehearse_TARGETS)
