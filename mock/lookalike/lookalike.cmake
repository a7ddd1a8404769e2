# The look-alike's libraries have a folder to themselves, which is on no library path until
# `rehearse exec` says so.
rehearse_layer(mock/lookalike/client rehearse_protocol)
add_library(lookalike_client SHARED)
target_link_libraries(lookalike_client PRIVATE rehearse_client rehearse_protocol Threads::Threads
                                               ${CMAKE_DL_LIBS})
# Its exit handler must outlive a dlclose.
target_link_options(lookalike_client PRIVATE LINKER:-Bsymbolic,--as-needed,-z,nodelete)
set_target_properties(lookalike_client PROPERTIES OUTPUT_NAME rehearse-client
                                                  LIBRARY_OUTPUT_DIRECTORY lookalike)
foreach(name cudart nccl)
  file(GLOB sources CONFIGURE_DEPENDS mock/lookalike/client/${name}/*.c)
  add_library(lookalike_${name} SHARED ${sources})
  target_include_directories(lookalike_${name} PRIVATE ${include_folders})
  target_link_libraries(lookalike_${name} PUBLIC lookalike_client PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(
    lookalike_${name} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY lookalike
                                 BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH $ORIGIN)
endforeach()
target_link_options(lookalike_cudart PRIVATE
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/mock/lookalike/client/cudart/symbols.map)
target_link_libraries(lookalike_nccl PUBLIC lookalike_cudart)
set_target_properties(lookalike_cudart PROPERTIES SOVERSION 13)
set_target_properties(lookalike_nccl PROPERTIES SOVERSION 2)
add_dependencies(rehearse_program lookalike_nccl)
