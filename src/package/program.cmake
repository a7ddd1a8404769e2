# Installs the program, and what people use with it.

# In a wheel the program lies in its Python package, and the rest under the environment's prefix.
if(SKBUILD)
  set(CMAKE_INSTALL_LIBDIR .)
  set(CMAKE_INSTALL_DATAROOTDIR ${SKBUILD_DATA_DIR}/share)
  set(CMAKE_INSTALL_DATADIR ${CMAKE_INSTALL_DATAROOTDIR})
  set(CMAKE_INSTALL_MANDIR ${CMAKE_INSTALL_DATAROOTDIR}/man)
  set(no_links NAMELINK_SKIP)
endif()

# The program looks beside itself for what it loads, as in the build folder. No loader searches here.
set(home ${CMAKE_INSTALL_LIBDIR}/rehearse)
install(TARGETS rehearse_program DESTINATION ${home})
install(TARGETS lookalike_client lookalike_cudart lookalike_nccl
        LIBRARY DESTINATION ${home}/lookalike ${no_links})
install(DIRECTORY src/adapter DESTINATION ${home} FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
if(mpi_modules)
  install(TARGETS ${mpi_modules} DESTINATION ${home})
endif()

# The link is relative, so that the tree can move.
if(NOT SKBUILD)
  file(RELATIVE_PATH program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/rehearse/rehearse)
  file(CREATE_LINK ${program} ${staging}/rehearse SYMBOLIC)
  install(FILES ${staging}/rehearse DESTINATION ${CMAKE_INSTALL_BINDIR})
endif()

set(data ${CMAKE_INSTALL_DATADIR}/rehearse)
install(DIRECTORY scenarios DESTINATION ${data} FILES_MATCHING PATTERN *.yaml)
install(DIRECTORY sim/machines DESTINATION ${data})
install(FILES src/scenario/scenario.schema.json DESTINATION ${data})
file(GLOB queries CONFIGURE_DEPENDS results/*.sql)
install(FILES ${queries} DESTINATION ${data}/queries)

# The pages link to the examples by their places in the repository. These are copies, because CPack
# 3.16 makes a broken package of a link to a folder.
set(manual ${CMAKE_INSTALL_DATAROOTDIR}/doc/rehearse)
install(FILES README.md CHANGELOG.md DESTINATION ${manual})
install(DIRECTORY docs DESTINATION ${manual})
install(DIRECTORY scenarios DESTINATION ${manual} FILES_MATCHING PATTERN *.yaml)
install(DIRECTORY sim/machines DESTINATION ${manual}/sim)
install(FILES ${queries} DESTINATION ${manual}/results)
install(FILES tests/example/all_reduce.c tests/example/tools.c DESTINATION ${manual}/tests/example)
install(FILES src/scenario/scenario.schema.json DESTINATION ${manual}/src/scenario)

# The program writes these, which it cannot where it is built for another machine.
install(FILES ${PROJECT_BINARY_DIR}/rehearse.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 OPTIONAL)
install(FILES ${PROJECT_BINARY_DIR}/rehearse.bash RENAME rehearse
        DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/bash-completion/completions OPTIONAL)

if(is_top_level AND NOT SKBUILD)
  include(${CMAKE_CURRENT_LIST_DIR}/deb.cmake)
endif()
