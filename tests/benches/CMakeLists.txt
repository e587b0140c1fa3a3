ridgebench_test(benches SOURCES runner_test.cpp LINKS benches registry)
