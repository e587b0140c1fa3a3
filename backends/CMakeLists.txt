ridgebench_room(backend SOURCES backend.hpp cache_entry.cpp control_groups.cpp memory_limits.cpp
  LINKS roofline)
set_source_files_properties(cache_entry.cpp PROPERTIES COMPILE_DEFINITIONS
  RIDGEBENCH_VERSION="${PROJECT_VERSION}")

# A back end is a folder whose CMakeLists.txt calls this, and whose sources define
# ridgebench::<folder>::devices(). It may link shared code, but no other back end.
function(ridgebench_backend folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  ridgebench_room(${folder} SOURCES ${arg_SOURCES} LINKS backend ${arg_LINKS})
  set_property(GLOBAL APPEND PROPERTY RIDGEBENCH_BACKENDS ${folder})
endfunction()

file(GLOB folder_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder_list IN LISTS folder_lists)
  cmake_path(GET folder_list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

get_property(backends GLOBAL PROPERTY RIDGEBENCH_BACKENDS)
foreach(folder IN LISTS backends)
  string(APPEND BACKEND_DECLARATIONS "namespace ${folder} { std::vector<DeviceEntry> devices(); }\n")
  string(APPEND BACKEND_FUNCTIONS "&${folder}::devices, ")
endforeach()
configure_file(backend_folders.hpp.in generated/backend_folders.hpp @ONLY)

ridgebench_room(registry SOURCES registry.cpp LINKS ${backends})
target_include_directories(ridgebench_registry SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
