ridgebench_test(cpu SOURCES cpu_test.cpp LINKS benches registry)
