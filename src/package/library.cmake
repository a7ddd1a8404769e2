# Defines rehearse_library, which makes a static and a shared library of the layers so far.
set(headers ${PROJECT_SOURCE_DIR}/src/include)
set(staging ${PROJECT_BINARY_DIR}/package)
file(MAKE_DIRECTORY ${staging})

file(STRINGS ${headers}/rehearse/types.h version REGEX "define RH_VERSION ")
string(REGEX MATCH "[0-9.]+" version ${version})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers}/rehearse/types.h)
# Callers allocate the public structs, and a minor release may add members to them.
string(REGEX MATCH "^[0-9]+\\.[0-9]+" abi_version ${version})

set(package_folder ${CMAKE_CURRENT_LIST_DIR})

if(REHEARSE_INSTALL)
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(
    ${staging}/rehearse-config-version.cmake VERSION ${version} COMPATIBILITY AnyNewerVersion)
  install(EXPORT rehearse-targets NAMESPACE rehearse::
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/rehearse)
  install(FILES ${package_folder}/rehearse-config.cmake ${staging}/rehearse-config-version.cmake
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/rehearse)
  file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
endif()

# Makes the targets NAME, which is static, and NAME_shared, and installs them with NAME.pc. Users know
# them as rehearse::STATIC and rehearse::SHARED. They export the functions of the headers in the
# FOLDERS of src/include, and need the pkg-config PACKAGES.
function(rehearse_library name)
  cmake_parse_arguments(PARSE_ARGV 1 its "" "SHARED;STATIC;DESCRIPTION" "FOLDERS;PACKAGES")
  set(public_headers "")
  foreach(folder ${its_FOLDERS})
    file(GLOB found CONFIGURE_DEPENDS ${headers}/${folder}/*.h)
    list(APPEND public_headers ${found})
    if(REHEARSE_INSTALL)
      install(FILES ${found} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder})
    endif()
  endforeach()

  # An archive cannot hide a name that two of its members share. So the layers become one object, in
  # which only the names of the public headers stay global. Both libraries are that object.
  list(TRANSFORM layers REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
  add_custom_command(
    OUTPUT ${staging}/${name}.o
    COMMAND sed -nEf ${package_folder}/public_names.sed ${public_headers} > ${name}.names
    COMMAND ${CMAKE_LINKER} -r -o ${name}.all.o ${objects}
    COMMAND ${CMAKE_OBJCOPY} --keep-global-symbols=${name}.names ${name}.all.o ${name}.o
    DEPENDS ${layers} ${objects} ${public_headers} ${package_folder}/public_names.sed
    WORKING_DIRECTORY ${staging}
    COMMENT "Hiding the private names of lib${name}"
    COMMAND_EXPAND_LISTS VERBATIM)

  add_library(${name} STATIC ${staging}/${name}.o)
  add_library(${name}_shared SHARED ${staging}/${name}.o)
  add_dependencies(${name}_shared ${name}) # or Make would run the command above twice at once
  foreach(library ${name} ${name}_shared)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${headers}>)
  endforeach()
  # The archive's needs are flags and not targets, so that an installed package has nothing to find.
  set(needs "")
  foreach(package ${its_PACKAGES})
    list(APPEND needs ${${package}_LDFLAGS})
    target_link_libraries(${name}_shared PRIVATE PkgConfig::${package})
  endforeach()
  list(APPEND needs -lm -pthread)
  target_link_libraries(${name} INTERFACE ${needs})
  target_link_libraries(${name}_shared PRIVATE m Threads::Threads)
  target_link_options(${name}_shared PRIVATE -Wl,--version-script=${package_folder}/symbols.map)
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${its_STATIC})
  set_target_properties(
    ${name}_shared PROPERTIES EXPORT_NAME ${its_SHARED} VERSION ${version} SOVERSION ${abi_version})
  # A parent project gets the archive under both names, and so has nothing of ours to ship.
  add_library(rehearse::${its_SHARED} ALIAS ${name})
  add_library(rehearse::${its_STATIC} ALIAS ${name})

  if(NOT REHEARSE_INSTALL)
    set_target_properties(${name}_shared PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
  endif()
  install(TARGETS ${name} ${name}_shared EXPORT rehearse-targets
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  list(JOIN needs " " needs)
  configure_file(${package_folder}/rehearse.pc.in ${staging}/${name}.pc @ONLY)
  install(FILES ${staging}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
