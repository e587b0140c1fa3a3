ridgebench_room(compiler SOURCES
  compile.cpp fusion.cpp gradients.cpp kernel.cpp layer_gradients.cpp patterns.cpp places.cpp plan.cpp
  sharding.cpp stored_graph.cpp
  LINKS models)

# Apart, so that the GPU check builds on a host without toml++.
ridgebench_room(runtimes SOURCES runtime.cpp workload.cpp LINKS compiler)
ridgebench_embed(ridgebench_runtimes runtime_texts.hpp kRuntimeTexts runtimes/*.toml)
target_link_libraries(ridgebench_runtimes PRIVATE ridgebench_toml)
