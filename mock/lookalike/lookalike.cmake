# The look-alike has a folder to itself, which is on no library path until `rehearse exec` says so.
rehearse_layer(mock/lookalike rehearse_mock rehearse_nccl rehearse_recording)
set(symbols ${PROJECT_SOURCE_DIR}/mock/lookalike/symbols.map)
file(GLOB nccl_sources CONFIGURE_DEPENDS mock/lookalike/nccl/*.c)
# It reads its own recording for the lines of a finding. As an archive, only the objects that this
# takes are linked, and only the libraries that they need.
add_library(lookalike_reader STATIC)
target_link_libraries(lookalike_reader PRIVATE rehearse_recording rehearse_trace rehearse_scenario
                                               rehearse_yaml)
add_library(lookalike_cudart SHARED)
target_link_libraries(
  lookalike_cudart PRIVATE rehearse_lookalike rehearse_mock rehearse_runtime rehearse_cpu
                           rehearse_expression rehearse_base lookalike_reader)
# Its exit handler must outlive a dlclose.
target_link_options(lookalike_cudart PRIVATE
                    LINKER:--version-script=${symbols},-Bsymbolic,--as-needed,-z,nodelete)
add_library(lookalike_nccl SHARED ${nccl_sources})
target_include_directories(
  lookalike_nccl PRIVATE $<TARGET_PROPERTY:rehearse_lookalike,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(lookalike_nccl PUBLIC lookalike_cudart)
target_link_options(lookalike_nccl PRIVATE LINKER:--no-undefined)
set_target_properties(lookalike_cudart PROPERTIES OUTPUT_NAME cudart SOVERSION 13)
set_target_properties(lookalike_nccl PROPERTIES OUTPUT_NAME nccl SOVERSION 2 BUILD_RPATH_USE_ORIGIN ON
                                                INSTALL_RPATH $ORIGIN)
set_target_properties(lookalike_cudart lookalike_nccl PROPERTIES LIBRARY_OUTPUT_DIRECTORY lookalike)
add_dependencies(rehearse_program lookalike_nccl)
