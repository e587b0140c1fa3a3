ridgebench_test(emulation
  SOURCES ascend_test.cpp attention_test.cpp chips_test.cpp engine_test.cpp systolic_test.cpp tpu_test.cpp
  LINKS benches registry)
set_tests_properties(emulation PROPERTIES COST 2)  # The longest suites start first.
