# Installs the program, and what people use with it.

# A relative link, so that the tree can move. Both paths are absolute, or from the prefix.
function(rehearse_install_link link target)
  get_filename_component(name ${link} NAME)
  get_filename_component(folder ${link} DIRECTORY)
  get_filename_component(from ${folder} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
  get_filename_component(to ${target} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH way ${from} ${to})
  file(CREATE_LINK ${way} ${staging}/${name} SYMBOLIC)
  install(FILES ${staging}/${name} DESTINATION ${folder})
endfunction()

# The program looks beside itself for what it loads, as in the build folder. No loader searches here.
set(home ${CMAKE_INSTALL_LIBDIR}/rehearse)
install(TARGETS rehearse_program DESTINATION ${home})
install(TARGETS lookalike_cudart lookalike_nccl DESTINATION ${home}/lookalike)
if(TARGET mpi_module)
  install(TARGETS mpi_module DESTINATION ${home})
endif()
rehearse_install_link(${CMAKE_INSTALL_BINDIR}/rehearse ${home}/rehearse)

set(data ${CMAKE_INSTALL_DATADIR}/rehearse)
install(DIRECTORY scenarios DESTINATION ${data} FILES_MATCHING PATTERN *.yaml)
install(DIRECTORY sim/machines DESTINATION ${data})
file(GLOB queries CONFIGURE_DEPENDS results/*.sql)
install(FILES ${queries} DESTINATION ${data}/queries)

# The pages link to the examples by their places in the repository.
set(manual ${CMAKE_INSTALL_DATAROOTDIR}/doc/rehearse)
install(FILES README.md DESTINATION ${manual})
install(DIRECTORY docs DESTINATION ${manual})
rehearse_install_link(${manual}/scenarios ${data}/scenarios)
rehearse_install_link(${manual}/results ${data}/queries)
rehearse_install_link(${manual}/sim/machines ${data}/machines)

# The program writes these, which it cannot where it is built for another machine.
install(FILES ${PROJECT_BINARY_DIR}/rehearse.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 OPTIONAL)
install(FILES ${PROJECT_BINARY_DIR}/rehearse.bash RENAME rehearse
        DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/bash-completion/completions OPTIONAL)

if(is_top_level)
  include(${CMAKE_CURRENT_LIST_DIR}/deb.cmake)
endif()
