# Defines ridgebench_toml: toml++ as headers alone, so that the package needs no further shared
# library. Its own CMake package is not used, as that links one.
add_library(ridgebench_toml INTERFACE)
if(RIDGEBENCH_GPU_WORKER_ONLY)
  return()  # The worker reads no TOML, and GPU hosts often lack the library.
endif()
find_path(toml_include toml++/toml.h NO_CACHE)
if(NOT toml_include)
  ridgebench_missing("toml++ 3.3 or later" libtomlplusplus-dev)
endif()
target_include_directories(ridgebench_toml SYSTEM INTERFACE ${toml_include})
ridgebench_carry_licence(tomlplusplus ${toml_include}/../share/doc/libtomlplusplus-dev/copyright
                         ${toml_include}/../share/licenses/tomlplusplus/*)
