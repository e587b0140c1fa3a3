find_package(GTest QUIET)
if(NOT GTest_FOUND)
  ridgebench_missing("GoogleTest for its tests" libgtest-dev)
endif()

add_custom_target(tests)

# One executable, and one CTest entry, for a room's tests.
function(ridgebench_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_executable(test_${name} ${arg_SOURCES})
  list(TRANSFORM arg_LINKS PREPEND ridgebench::)
  target_link_libraries(test_${name} PRIVATE ${arg_LINKS} GTest::gtest_main)
  target_compile_options(test_${name} PRIVATE ${RIDGEBENCH_QUICK_TO_COMPILE})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_dependencies(tests test_${name})
  add_test(NAME ${name} COMMAND test_${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "RIDGEBENCH_CACHE=${PROJECT_BINARY_DIR}/cache;UBSAN_OPTIONS=print_stacktrace=1")
endfunction()

file(GLOB_RECURSE folder_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder_list IN LISTS folder_lists)
  cmake_path(GET folder_list PARENT_PATH folder)
  if(NOT folder STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    add_subdirectory(${folder})
  endif()
endforeach()
