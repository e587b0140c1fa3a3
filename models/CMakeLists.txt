ridgebench_room(models SOURCES
  counts.cpp dtype.cpp error.cpp fusion.cpp layer.cpp layer_rules.cpp layer_text.cpp problem.cpp
  stencil_weights.cpp workload.cpp
  catalog/catalog.cpp catalog/cnn.cpp catalog/dense.cpp
  reference/collector.cpp reference/grids.cpp reference/pointwise.cpp reference/recurrent.cpp
  reference/rowwise.cpp)
target_include_directories(ridgebench_models PUBLIC ${PROJECT_SOURCE_DIR})
