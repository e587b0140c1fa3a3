ridgebench_test(benches SOURCES
  ceilings_test.cpp measurement_test.cpp metering_test.cpp predictions_test.cpp runner_test.cpp
  workload_runner_test.cpp
  LINKS benches registry)
