# What find_package(ridgebench) gives: one shared library, made of the rooms' own objects, that
# brings all it needs with it.
get_property(rooms GLOBAL PROPERTY RIDGEBENCH_ROOMS)
list(TRANSFORM rooms REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(ridgebench SHARED ${objects})
target_link_libraries(ridgebench PRIVATE ${rooms})
target_link_options(ridgebench PRIVATE LINKER:-z,defs)
target_compile_features(ridgebench INTERFACE cxx_std_20)
set_target_properties(ridgebench PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  INSTALL_RPATH "$ORIGIN/ridgebench")

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ridgebench)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(ridgebenchConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS ridgebench EXPORT ridgebench INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT ridgebench NAMESPACE ridgebench:: FILE ridgebenchConfig.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/ridgebenchConfigVersion.cmake DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)

install(CODE "set(sources [[${PROJECT_SOURCE_DIR}]])
              set(staging [[${PROJECT_BINARY_DIR}/include/ridgebench]])")
install(SCRIPT cmake/StageHeaders.cmake)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ridgebench TYPE INCLUDE)
