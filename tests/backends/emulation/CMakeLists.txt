ridgebench_test(emulation SOURCES chips_test.cpp engine_test.cpp LINKS benches registry)
