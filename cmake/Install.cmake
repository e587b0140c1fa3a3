# One build has two installations. `cmake --install` makes the C++ library's, and the wheel takes
# the component "wheel".
include(GNUInstallDirs)
set(RIDGEBENCH_IN_WHEEL COMPONENT wheel EXCLUDE_FROM_ALL)

# Executables, plug-ins and the Python extension share one folder, built or in the wheel, and find
# the libraries that it carries in lib/ below it.
function(ridgebench_install target)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    INSTALL_RPATH "$ORIGIN/lib")
  install(TARGETS ${target} DESTINATION ridgebench ${RIDGEBENCH_IN_WHEEL})
endfunction()

# A plug-in lies beside whatever loads it, which may also be the C++ library.
function(ridgebench_install_plugin target)
  ridgebench_install(${target})
  install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

# Installs a shared library that users may lack, under the name by which it is loaded.
function(ridgebench_carry target)
  get_target_property(type ${target} TYPE)
  if(NOT type STREQUAL "SHARED_LIBRARY")
    return()
  endif()
  get_target_property(location ${target} LOCATION)
  file(REAL_PATH ${location} location)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${location} OUTPUT_VARIABLE headers
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "SONAME +([^\n]+)" _ "${headers}")
  install(FILES ${location} RENAME ${CMAKE_MATCH_1} DESTINATION ridgebench/lib ${RIDGEBENCH_IN_WHEEL})
  install(FILES ${location} RENAME ${CMAKE_MATCH_1} DESTINATION ${CMAKE_INSTALL_LIBDIR}/ridgebench)
endfunction()

# Installs the licence of a library that is carried or compiled in: the files that match the patterns.
function(ridgebench_carry_licence library)
  file(GLOB files ${ARGN})
  if(NOT files)
    message(STATUS "No licence of ${library} was found: add it if you pass this build on")
    return()
  endif()
  install(FILES ${files} DESTINATION ridgebench/licenses/${library} ${RIDGEBENCH_IN_WHEEL})
  install(FILES ${files} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses/${library})
endfunction()
