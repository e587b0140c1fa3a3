# One static library, ridgebench::<name>, that may use the rooms in LINKS and no others.
function(ridgebench_room name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_library(ridgebench_${name} STATIC ${arg_SOURCES})
  add_library(ridgebench::${name} ALIAS ridgebench_${name})
  list(TRANSFORM arg_LINKS PREPEND ridgebench::)
  target_link_libraries(ridgebench_${name} PUBLIC ${arg_LINKS})
  set_property(GLOBAL APPEND PROPERTY RIDGEBENCH_ROOMS ridgebench_${name})
endfunction()
