# Gives `target` a generated `header` that defines ridgebench::<variable>: an array with the name
# (less its extension) and the text of each file that matches `pattern`.
function(ridgebench_embed target header variable pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  list(LENGTH files count)
  foreach(file IN LISTS files)
    cmake_path(GET file STEM LAST_ONLY name)
    file(READ ${file} text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/${header} @ONLY CONTENT [[
// Written by CMake from @pattern@.
#pragma once
#include <array>
#include <string_view>
#include <utility>

namespace ridgebench {
inline constexpr std::array<std::pair<std::string_view, std::string_view>, @count@> @variable@{{
@entries@}};
}  // namespace ridgebench
]])
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()
