# One static library, ridgebench::<name>, that may use the rooms in LINKS and no others.
function(ridgebench_room name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_library(ridgebench_${name} STATIC ${arg_SOURCES})
  add_library(ridgebench::${name} ALIAS ridgebench_${name})
  list(TRANSFORM arg_LINKS PREPEND ridgebench::)
  target_link_libraries(ridgebench_${name} PUBLIC ${arg_LINKS})
endfunction()

# Executables, plug-ins and the Python extension share one folder, built or installed, and find the
# libraries that the package carries in lib/ below it.
function(ridgebench_install target)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    INSTALL_RPATH "$ORIGIN/lib")
  install(TARGETS ${target} DESTINATION ridgebench)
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
  install(FILES ${location} DESTINATION ridgebench/lib RENAME ${CMAKE_MATCH_1})
endfunction()
