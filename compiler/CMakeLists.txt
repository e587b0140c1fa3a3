ridgebench_room(compiler SOURCES
  compile.cpp fusion.cpp gradients.cpp kernel.cpp layer_gradients.cpp places.cpp plan.cpp
  memory.cpp precision.cpp sharding.cpp stored_graph.cpp
  patterns/activation.cpp patterns/around_attention.cpp patterns/attention.cpp patterns/caches.cpp
  patterns/norm.cpp patterns/operands.cpp patterns/recognise.cpp patterns/region.cpp
  patterns/rewriter.cpp patterns/rotary.cpp patterns/tables.cpp
  LINKS models)

# Apart, so that the GPU check builds on a host without toml++.
ridgebench_room(runtimes SOURCES runtime.cpp workload.cpp LINKS compiler)
ridgebench_embed(ridgebench_runtimes runtime_texts.hpp kRuntimeTexts runtimes/*.toml)
target_link_libraries(ridgebench_runtimes PRIVATE ridgebench_toml)
