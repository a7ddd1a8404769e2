# Makes librehearse, static and shared, from the objects of `layers`, and installs it.
set(headers ${PROJECT_SOURCE_DIR}/src/include)
set(staging ${PROJECT_BINARY_DIR}/package)
file(MAKE_DIRECTORY ${staging})

file(STRINGS ${headers}/rehearse/types.h version REGEX "define RH_VERSION ")
string(REGEX MATCH "[0-9.]+" version ${version})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers}/rehearse/types.h)
# Callers allocate the public structs, and a minor release may add members to them.
string(REGEX MATCH "^[0-9]+\\.[0-9]+" abi_version ${version})

# An archive cannot hide a name that two of its members share. So the layers become one object, in
# which only the names of the public headers stay global. Both libraries are that object.
file(GLOB public_headers CONFIGURE_DEPENDS ${headers}/rehearse/*.h)
list(TRANSFORM layers REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
add_custom_command(
  OUTPUT ${staging}/rehearse.o
  COMMAND sed -nEf ${CMAKE_CURRENT_LIST_DIR}/public_names.sed ${public_headers} > public_names
  COMMAND ${CMAKE_LINKER} -r -o layers.o ${objects}
  COMMAND ${CMAKE_OBJCOPY} --keep-global-symbols=public_names layers.o rehearse.o
  DEPENDS ${layers} ${objects} ${public_headers} ${CMAKE_CURRENT_LIST_DIR}/public_names.sed
  WORKING_DIRECTORY ${staging}
  COMMENT "Hiding the library's private names"
  COMMAND_EXPAND_LISTS VERBATIM)

# As flags and not as targets, so that an installed package has nothing to find.
set(needs ${REHEARSE_YAML_LDFLAGS} ${REHEARSE_XXHASH_LDFLAGS} -lm -pthread)
add_library(rehearse STATIC ${staging}/rehearse.o)
add_library(rehearse_shared SHARED ${staging}/rehearse.o)
add_dependencies(rehearse_shared rehearse) # or Make would run the command above twice at once
foreach(library rehearse rehearse_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME rehearse LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${headers}>)
endforeach()
target_link_libraries(rehearse INTERFACE ${needs})
target_link_libraries(
  rehearse_shared PRIVATE PkgConfig::REHEARSE_YAML PkgConfig::REHEARSE_XXHASH m Threads::Threads)
target_link_options(
  rehearse_shared PRIVATE -Wl,--version-script=${CMAKE_CURRENT_LIST_DIR}/symbols.map)
set_target_properties(rehearse PROPERTIES EXPORT_NAME static)
set_target_properties(
  rehearse_shared PROPERTIES EXPORT_NAME rehearse VERSION ${version} SOVERSION ${abi_version})
# A parent project gets the archive under both names, and so has nothing of ours to ship.
add_library(rehearse::rehearse ALIAS rehearse)
add_library(rehearse::static ALIAS rehearse)

if(NOT REHEARSE_INSTALL)
  set_target_properties(rehearse_shared PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

include(GNUInstallDirs)
install(TARGETS rehearse rehearse_shared EXPORT rehearse-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${public_headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rehearse)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(
  ${staging}/rehearse-config-version.cmake VERSION ${version} COMPATIBILITY AnyNewerVersion)
install(EXPORT rehearse-targets NAMESPACE rehearse::
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/rehearse)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/rehearse-config.cmake ${staging}/rehearse-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/rehearse)

file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN needs " " needs)
configure_file(${CMAKE_CURRENT_LIST_DIR}/rehearse.pc.in ${staging}/rehearse.pc @ONLY)
install(FILES ${staging}/rehearse.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
