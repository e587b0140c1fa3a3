ridgebench_test(fuzz SOURCES layer_text_fuzzer.cpp layer_text_test.cpp LINKS compiler)
target_compile_definitions(test_fuzz
  PRIVATE RIDGEBENCH_SEED_LAYERS="${CMAKE_CURRENT_SOURCE_DIR}/layers.txt")
