ridgebench_test(benches SOURCES
  ceilings_test.cpp measurement_test.cpp metering_test.cpp predictions_test.cpp runner_test.cpp
  evaluate_test.cpp
  LINKS benches registry)
