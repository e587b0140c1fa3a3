file(GLOB sources CONFIGURE_DEPENDS *.cpp patterns/*.cpp)
ridgebench_room(compiler SOURCES ${sources} LINKS models)

# Apart, so that the GPU check builds on a host without toml++.
ridgebench_room(runtimes SOURCES runtimes/runtime.cpp runtimes/workload.cpp LINKS compiler)
ridgebench_embed(ridgebench_runtimes runtime_texts.hpp kRuntimeTexts runtimes/*.toml)
target_link_libraries(ridgebench_runtimes PRIVATE ridgebench_toml)
