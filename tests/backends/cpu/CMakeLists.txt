ridgebench_test(cpu SOURCES attention_test.cpp cpu_test.cpp dtypes_test.cpp powercap_test.cpp
  LINKS benches registry)
